#include "solvers/driver.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/vectors.hpp"
#include "solvers/plateau.hpp"
#include "solvers/watcher.hpp"
#include "support/errors.hpp"
#include "support/execution.hpp"

namespace finitesum {
namespace {

// A test costs up to a pass. They come often at first and then thin out, to a dozen in 100 passes.
size_t next_test_after(size_t iteration, const Method::Plan& plan) {
  if (plan.tests_are_free) return iteration + 1;
  const size_t iterations_per_pass = plan.iterations_per_pass;
  const size_t passes = iteration / iterations_per_pass;
  const size_t gap = std::max({size_t{1}, std::min<size_t>(passes / 2, 16), passes / 4});
  return iteration + gap * iterations_per_pass;
}

class Run {
 public:
  Run(Method& method, const Objective& objective, const SolverOptions& options, Position& position)
      : method_(method),
        objective_(objective),
        options_(options),
        position_(position),
        plan_(method.plan()),
        limit_(options.n_iterations) {
    if (options.n_passes) {
      // Rounding must not add an iteration.
      const double count = *options.n_passes / plan_.passes_per_iteration * (1 - 1e-14);
      limit_ = static_cast<size_t>(std::min(std::ceil(count), 0x1p62));
    }
    if (limit_ && plan_.n_available && *limit_ > *plan_.n_available) {
      refuse(options.n_passes ? "n_passes asks for " : "n_iterations is ", *limit_,
             ", but batch_indices has only ", *plan_.n_available, " rows");
    }
    if (!limit_) limit_ = plan_.n_available;
    if (!limit_ && plan_.plateau_from && options.accuracy_threshold > 0 &&
        options.stop_on == StopRule::full) {
      plateau_.emplace(method, objective, plan_, options.accuracy_threshold, position.iteration);
      plan_.cap *= 10;  // it will seldom be needed
    }
  }

  Summary finish() {
    const size_t first = position_.iteration, last = first + limit_.value_or(plan_.cap);
    Watcher watcher(method_, objective_, options_.watch, position_, summary_, last, plan_);
    try {
      watcher.begin();
      summary_.status = iterate(last, watcher);
      watcher.end();
    } catch (const Interrupted&) {
      summary_.status = Status::stopped;
    }
    summary_.n_iterations = position_.iteration - first;
    summary_.gave_up = !limit_ && summary_.status == Status::max_iterations && can_end();
    return std::move(summary_);
  }

 private:
  bool can_end() const {
    return options_.accuracy_threshold > 0 &&
           (objective_.is_smooth() || options_.stop_on == StopRule::batch || plateau_);
  }

  Status iterate(size_t last, Watcher& watcher) {
    const bool tests = options_.stop_on == StopRule::full && can_end();
    size_t& iteration = position_.iteration;
    size_t& next_test = position_.next_test;
    if (tests && (next_test < iteration || next_test == 0)) {
      next_test = plan_.tests_start ? iteration : next_test_after(iteration, plan_);
    }
    for (;; poll_interrupt()) {
      if (plateau_) plateau_->look(iteration);
      if (tests && (iteration == next_test || (iteration == last && !limit_))) {
        if (objective_.is_smooth() && passes_full_test()) return Status::converged;
        if (iteration == next_test) next_test = next_test_after(iteration, plan_);
        const bool is_near = plateau_ && plateau_->is_reached(iteration, iteration == last);
        if (is_near || (plateau_ && iteration == last)) {
          plateau_->finish(summary_);
          return is_near ? Status::plateau : Status::max_iterations;
        }
      }
      if (watcher.look()) return Status::stopped;
      if (iteration == last) return Status::max_iterations;
      const size_t pause = std::min(
          {tests ? next_test : last, watcher.next_look(), plateau_ ? plateau_->next_look() : last, last});
      const Method::Outcome outcome = method_.advance(pause - iteration);
      if (outcome == Method::Outcome::non_finite) diverge(iteration + 1);
      if (outcome == Method::Outcome::passed_own_test) return Status::batch_threshold;
    }
  }

  bool passes_full_test() {
    const Optimality optimality = method_.test(objective_, options_.accuracy_threshold);
    if (std::isnan(optimality.residual)) diverge(position_.iteration);
    summary_.residual = optimality.residual;
    if (!std::isnan(optimality.gap)) summary_.gap = optimality.gap;
    return optimality.met;
  }

  [[noreturn]] void diverge(size_t iteration) const {
    objective_.blame_data();
    throw DivergenceError(
        message("the run left the finite numbers at iteration ", iteration, "; ", plan_.advice));
  }

  Method& method_;
  const Objective& objective_;
  const SolverOptions& options_;
  Position& position_;
  Method::Plan plan_;
  std::optional<size_t> limit_;  // on the iterations of this call
  std::optional<Plateau> plateau_;
  Summary summary_;
};

}  // namespace

Optimality Method::test(const Objective& objective, double threshold) {
  return objective.optimality(minimum_point(objective), threshold);
}

Point Method::minimum_point(const Objective& objective) {
  Vector<double> theta(objective.dimension());
  read_minimum(theta.data());
  return {objective, std::move(theta), objective.tests_value()};
}

Method::Plan Method::sampling_plan(const Sampler& sampler, const char* advice) {
  const size_t per_pass = ceil_div(sampler.n_terms(), sampler.batch_size());
  return {per_pass,
          sampler.takes_all_terms(),
          false,
          std::max<size_t>(100 * per_pass, 10000),
          sampler.n_left(),
          advice,
          static_cast<double>(sampler.batch_size()) / static_cast<double>(sampler.n_terms())};
}

Method::Plan Method::full_batch_plan() {
  return {1, true, true, 1000, {}, "rescale the data, or start nearer zero"};
}

bool gradient_passes_own_test(const SolverOptions& options, const Vector<double>& gradient,
                              const Vector<double>& theta) {
  if (options.stop_on != StopRule::batch) return false;
  const double size = norm(theta);
  return std::isfinite(size) && norm(gradient) < options.accuracy_threshold * std::max(1.0, size);
}

Summary drive(Method& method, const Objective& objective, const SolverOptions& options, Position& position) {
  return Run(method, objective, options, position).finish();
}

}  // namespace finitesum
