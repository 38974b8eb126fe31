// How the steps of a first-order solver look to the kernels.
#pragma once

#include "kernels/lazy.hpp"
#include "kernels/terms.hpp"
#include "rules/rule.hpp"

namespace finitesum {

// The argument (slot 0) and what an update rule keeps for each coordinate, all packed alike. A segment is a
// run of penalised coordinates followed by free ones.
template <class T, class Rule>
struct Variables {
  T* slots[Rule::n_slots];
  size_t n_segments;
  size_t stride;
  size_t n_penalised;
  size_t length;
};

template <class T, class Rule>
struct Step {
  Rule rule;
  T l1;
  T l2;
  bool own_test;  // apply the specification's stop rule
  double threshold;
  T* remembered = nullptr;   // if the rule remembers terms: the last derivatives of each
  double other_squares = 0;  // of the coordinates that the variables leave out
};

// Remembers a term's derivatives, which lie `stride` apart, and leaves their change since the last time.
template <class T, class C>
FINITESUM_INLINE void exchange_derivatives(T* remembered, size_t count, C* derivatives,
                                           size_t stride = max_block) {
  for (size_t k = 0; k < count; ++k) {
    const T fresh = static_cast<T>(derivatives[k * stride]);
    derivatives[k * stride] = C(fresh) - C(remembered[k]);
    remembered[k] = fresh;
  }
}

enum class StepEnd {
  stepped,
  passed_before_step,  // the stop rule held, and nothing moved
  passed_after_step,
  non_finite,
};

struct Steps {
  size_t count;  // that were completed
  StepEnd end;
};

template <class T, class Rule>
struct StepKernels {
  // One step from a packed gradient, which it leaves as zeros.
  StepEnd (*from_gradient)(const Step<T, Rule>&, const Variables<T, Rule>&, T rate, T* gradient);
  // A step for each of some dense rows. `scratch` holds 2 * max_block * (outputs + 1) values.
  Steps (*from_rows)(const Step<T, Rule>&, const Variables<T, Rule>&, const T* rates, const Terms<T>&, Rows,
                     T* scratch);

  // For rules that can idle. These move between the variables and the cells at `places`, which go on with the
  // spare cell to a whole vector, and have room for cell_lead in all.
  void (*gather)(const Step<T, Rule>&, const Cells<T>&, T rate, const size_t* places,
                 const Variables<T, Rule>&) = nullptr;
  void (*scatter)(const Cells<T>&, const size_t* places, const Variables<T, Rule>&) = nullptr;
  // Brings variables up to date that no row has touched since time 0.
  void (*idle_from_start)(const Step<T, Rule>&, const Cells<T>&, T rate, const Variables<T, Rule>&) = nullptr;
  // A step for each of some sparse rows with one output. The terms have the targets and weights of just
  // these, and Rows has their numbers. The variables are room for the longest.
  Steps (*lazy_from_rows)(const Step<T, Rule>&, const Variables<T, Rule>&, const Cells<T>&, const T* rates,
                          const Terms<T>&, const PaddedRows<T>&, Rows) = nullptr;
};

}  // namespace finitesum
