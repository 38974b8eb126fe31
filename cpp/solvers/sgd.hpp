#pragma once

#include "solvers/first_order/state.hpp"

namespace finitesum {

struct SgdOptions : StochasticOptions {
  std::vector<double> learning_rate;  // used in turn; empty means automatic
  double momentum = 0;
  size_t inner_iterations = 1;  // steps on each batch, which together are one iteration
  std::vector<double> conservative{0.0};
};

template <class T = float>
struct SGD : SgdOptions {
  struct State : StochasticPosition<T> {
    Vector<T> velocity;
    Vector<double> scaled_variables;  // see ScaledStepper

    template <class Visitor>
    void visit(Visitor&& f) {
      StochasticPosition<T>::visit(f);
      f("velocity", velocity);
      f("scaled_variables", scaled_variables);
    }
  };

  Result<T, State> minimize(const Objective& objective, Vector<T> start = {}, State state = {}) const;
};

}  // namespace finitesum
