#pragma once

#include "sampling/sampler.hpp"
#include "solvers/solver.hpp"

namespace finitesum {

struct SagaOptions : SolverOptions {
  std::vector<double> learning_rate;  // used in turn; empty means automatic
  BatchIndices batch_indices;         // one column
  double correction_weight = 1;       // oneDAL's is 1 + 1 / n
};

template <class T = float>
struct SAGA : SagaOptions {
  struct State : Position {
    // For each term, its derivative by each margin if the model is linear, and otherwise its whole gradient.
    Vector<T> gradient_table;
    Vector<T> gradient_mean;
    Vector<T> gradient_mean_error;
    Vector<double> scaled_variables;  // see ScaledStepper

    template <class Visitor>
    void visit(Visitor&& f) {
      Position::visit(f);
      f("gradient_table", gradient_table);
      f("gradient_mean", gradient_mean);
      f("gradient_mean_error", gradient_mean_error);
      f("scaled_variables", scaled_variables);
    }
  };

  Result<T, State> minimize(const Objective& objective, Vector<T> start = {}, State state = {}) const;
};

}  // namespace finitesum
