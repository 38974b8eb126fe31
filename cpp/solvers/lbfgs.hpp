#pragma once

#include "sampling/sampler.hpp"
#include "solvers/solver.hpp"

namespace finitesum {

struct LbfgsOptions : SolverOptions, SamplingOptions {
  LbfgsOptions() { batch_size = 0; }  // 0, without batch indices, is the full-batch method

  size_t memory = 10;
  bool scale_initial_hessian = true;

  // Full batch only.
  bool precondition = true;
  bool keep_pairs = true;  // in the state of a run that converged

  // Stochastic only.
  size_t pair_interval = 10;
  size_t pair_batch_size = 100;
  BatchIndices pair_indices;
  std::vector<double> step_length;  // used in turn; empty means automatic
};

struct LbfgsState : ExactPosition {
  // The correction pairs, oldest first.
  Vector<double> argument_changes;
  Vector<double> gradient_changes;
  // The sum of the iterates since the last pair, and their mean in the interval before.
  Vector<double> average_sum;
  Vector<double> previous_average;
  Vector<double> step_scale;  // of the automatic step: one number
  // Where and when the preconditioner's Hessian was taken.
  Vector<double> hessian_point;
  size_t hessian_iteration = 0;
  size_t in_double = 0;  // 1 once passes in float no longer serve

  template <class Visitor>
  void visit(Visitor&& f) {
    ExactPosition::visit(f);
    f("argument_changes", argument_changes);
    f("gradient_changes", gradient_changes);
    f("average_sum", average_sum);
    f("previous_average", previous_average);
    f("step_scale", step_scale);
    f("hessian_point", hessian_point);
    f("hessian_iteration", hessian_iteration);
    f("in_double", in_double);
  }
};

// Each moves state.iterate.
Summary run_full_lbfgs(const Objective& objective, const LbfgsOptions& options, LbfgsState& state);
Summary run_stochastic_lbfgs(const Objective& objective, const LbfgsOptions& options, LbfgsState& state);

template <class T = float>
struct LBFGS : LbfgsOptions {
  using State = LbfgsState;

  Result<T, State> minimize(const Objective& objective, Vector<T> start = {}, State state = {}) const {
    objective.require_smooth("LBFGS");
    state.adopt(objective, start);
    const auto run = batch_size || batch_indices.values ? run_stochastic_lbfgs : run_full_lbfgs;
    return {run(objective, *this, state), state.template rounded<T>(), std::move(state)};
  }
};

}  // namespace finitesum
