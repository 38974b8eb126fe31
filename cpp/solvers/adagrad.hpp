#pragma once

#include "solvers/first_order/state.hpp"
#include "solvers/online/learner.hpp"

namespace finitesum {

struct AdaGradOptions : StochasticOptions {
  AdaGradOptions() { batch_size = 128; }

  std::optional<double> learning_rate;  // if absent: automatic, for data in any units
  double epsilon = 1e-8;
  bool proximal_l2 = true;          // false puts L2 into the gradient and the accumulator, as oneDAL does
  std::optional<double> half_life;  // of old rows, under the automatic rate
};

template <class T = float>
struct AdaGrad : AdaGradOptions {
  struct State : StochasticPosition<T> {
    Vector<T> gradient_square_sum;
    // With an automatic rate: for a built-in objective, and for any other.
    SavedLearner learner;
    Vector<T> origin, rates;

    template <class Visitor>
    void visit(Visitor&& f) {
      StochasticPosition<T>::visit(f);
      f("gradient_square_sum", gradient_square_sum);
      f("column_scales", learner.column_scales);
      f("target_scales", learner.target_scales);
      f("online_model", learner.model);
      f("origin", origin);
      f("rates", rates);
    }
  };

  // An empty start means zeros. To resume, pass a result's minimum and state.
  Result<T, State> minimize(const Objective& objective, Vector<T> start = {}, State state = {}) const;
};

}  // namespace finitesum
