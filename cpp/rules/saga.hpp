#pragma once

#include "rules/rule.hpp"

namespace finitesum {

// Defazio, Bach and Lacoste-Julien (2014). The gradient it is given is a term's change since its last visit.
struct SagaRule : RuleDefaults {
  enum Slot { theta, mean, mean_error, n_slots };
  static constexpr bool remembers_terms = true;
  static constexpr OwnTest own_test = OwnTest::change;
  static constexpr Idling idling = Idling::linear;

  double share;  // of one term in the mean
  double gain;   // on the change

  template <class T>
  static FINITESUM_INLINE T idle_gradient(T* const* slots, size_t i) {
    return slots[mean][i];
  }

  template <class V>
  FINITESUM_INLINE void apply(V* slots, const Coordinates<V>& at) const {
    const V direction = fma(splat<V>(gain), at.gradient, fma(at.l2, slots[theta], slots[mean]));
    slots[theta] = at.shrunk(fnma(at.rate, direction, slots[theta]));
    if constexpr (sizeof(typename V::value_type) == sizeof(double)) {
      slots[mean] = fma(splat<V>(share), at.gradient, slots[mean]);
    } else {
      // Kahan's sum: in plain float the mean would drift from the table, and the minimum with it.
      const V addend = fms(splat<V>(share), at.gradient, slots[mean_error]), sum = slots[mean] + addend;
      slots[mean_error] = (sum - slots[mean]) - addend;
      slots[mean] = sum;
    }
  }
};

}  // namespace finitesum
