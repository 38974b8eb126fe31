// Byrd, Hansen, Nocedal and Singer (2016): steps on sampled gradients, and every so often a correction pair
// from averaged iterates and a sampled Hessian-vector product.
//
// With an automatic step, it works on standardised columns, and the pairs are in those variables.
#include "kernels/vectors.hpp"
#include "solvers/driver.hpp"
#include "solvers/lbfgs/pairs.hpp"
#include "solvers/lbfgs/variables.hpp"
#include "solvers/schedule.hpp"
#include "support/errors.hpp"
#include "support/execution.hpp"

namespace finitesum {
namespace {

class StochasticLbfgs final : public Method {
 public:
  StochasticLbfgs(const Objective& objective, const LbfgsOptions& options, LbfgsState& state)
      : objective_(objective),
        options_(options),
        state_(state),
        sampler_(options, objective.n_terms(), state.engine_or(options.engine)),
        pair_sampler_({options.pair_batch_size, options.pair_indices}, objective.n_terms(), *state.engine,
                      "pair_indices"),
        pairs_(options, state),
        lengths_{options.step_length},
        direction_(objective.dimension()) {
    require_size(state.average_sum.size(), objective.dimension(), "state.average_sum");
    require_size(state.previous_average.size(), objective.dimension(), "state.previous_average");
    require_size(state.step_scale.size(), 1, "state.step_scale");
    if (is_automatic() && state.step_scale.empty()) state.step_scale.push_back(1);
    state.average_sum.resize(objective.dimension());
  }

  Plan plan() const override {
    Plan plan = sampling_plan(sampler_, "try a smaller step_length or a larger batch_size");
    if (is_automatic()) plan.allow_plateau(!sampler_.takes_all_terms());
    return plan;
  }

  void adopt(const Vector<double>& theta) override { state_.iterate = theta; }

  Outcome advance(size_t limit) override {
    // Pairs draw from the same stream, so batches can be drawn ahead only as far as the next pair.
    const size_t size = sampler_.batch_size(), interval = options_.pair_interval;
    const size_t count = std::min({limit, interval - state_.iteration % interval, 1 + 4096 / size});
    const Rows batches = sampler_.draw(count);
    Outcome outcome = Outcome::running;
    size_t used = 0;
    try {
      for (; used < count && outcome == Outcome::running; ++used) {
        poll_interrupt();
        outcome = step(batches.index ? batches.slice(used * size, size) : objective_.all_terms());
      }
    } catch (const Interrupted&) {
      sampler_.keep(used);
      throw;
    }
    sampler_.keep(used);
    if (outcome == Outcome::running && state_.iteration % interval == 0) return end_interval();
    return outcome;
  }

  void read_minimum(double* theta) override {
    std::copy(state_.iterate.begin(), state_.iterate.end(), theta);
  }

  CorrectionPairs& pairs() { return pairs_; }

 private:
  bool is_automatic() const { return options_.step_length.empty(); }

  // A length that decays as sampling noise calls for, and does not pass the batch's own minimum along the
  // direction. That needs only gradients: the slope rises from -fall, and must not get far above zero.
  double safe_length(Rows batch, double fall) {
    if (!(fall > 0)) return fall;  // zero, or NaN to be reported
    const double passes =
        static_cast<double>(state_.iteration * batch.count) / static_cast<double>(objective_.n_terms());
    const double decay = sampler_.takes_all_terms() ? 1 : 1 / (2 * std::sqrt(1 + passes));
    double& scale = state_.step_scale[0];
    const double planned = scale * decay;
    double length = planned;
    Vector<double> trial, gradient(direction_.size());
    for (int attempt = 0; attempt < 100; ++attempt) {
      trial = copy_of(state_.iterate);
      add_multiple(-length, direction_, trial);
      objective_.evaluate(trial.data(), batch, Arithmetic::data, nullptr, gradient.data());
      const double slope = -dot(gradient, direction_);
      if (slope <= 0.1 * fall) break;
      length *= std::isfinite(slope) ? std::clamp(fall / (fall + slope), 0.01, 0.5) : 0.01;
    }
    // A length that depends on its batch is a bias, so the scale makes that rarer as the run goes on.
    scale = length < planned ? scale * 0.8 : std::min(scale * (1 + 0.05 * decay), 1.0);
    return length;
  }

  Outcome step(Rows batch) {
    Vector<double>& theta = state_.iterate;
    objective_.evaluate(theta.data(), batch, Arithmetic::data, nullptr, direction_.data());
    if (gradient_passes_own_test(options_, direction_, theta)) return Outcome::passed_own_test;
    double length = 0;
    if (is_automatic()) {
      if (!variables_) variables_.emplace(objective_, batch.count);
      const Vector<double> gradient = direction_;
      direction_ = variables_->gradient(gradient);
      pairs_.apply_inverse_hessian(direction_);
      direction_ = variables_->change_of_argument(std::move(direction_));
      length = safe_length(batch, dot(gradient, direction_));
    } else {
      pairs_.apply_inverse_hessian(direction_);
      length = lengths_.at(state_.iteration);
    }
    add_multiple(1, theta, state_.average_sum);
    add_multiple(-length, direction_, theta);
    if (!all_finite(theta)) return Outcome::non_finite;
    ++state_.iteration;
    return Outcome::running;
  }

  Outcome end_interval() {
    const ExecutionScope uninterrupted(thread_limit());  // the step is counted, so its pair must follow
    Vector<double> average(objective_.dimension());
    add_multiple(1 / static_cast<double>(options_.pair_interval), state_.average_sum, average);
    if (!state_.previous_average.empty()) {
      if (pair_sampler_.n_left() == 0u) {
        refuse("pair_indices has only ", options_.pair_indices.n_rows,
               " rows, but this run makes more pairs");
      }
      Vector<double> change = difference(average, state_.previous_average), response(average.size());
      objective_.hessian_product(average.data(), pair_sampler_.draw(1), change.data(), response.data());
      if (!all_finite(response)) return Outcome::non_finite;
      if (is_automatic()) {
        // The inverse of a sampled Hessian would magnify the noise of all later gradients, so it is damped.
        constexpr double damping = 0.3;
        change = variables_->change(std::move(change));
        response = variables_->gradient(std::move(response));
        add_multiple(damping * norm(response) / norm(change), change, response);
      }
      pairs_.add(std::move(change), std::move(response));
    }
    state_.previous_average = std::move(average);
    std::fill(state_.average_sum.begin(), state_.average_sum.end(), 0.0);
    return Outcome::running;
  }

  const Objective& objective_;
  const LbfgsOptions& options_;
  LbfgsState& state_;
  Sampler sampler_;
  Sampler pair_sampler_;
  CorrectionPairs pairs_;
  Schedule lengths_;
  std::optional<StandardVariables> variables_;
  Vector<double> direction_;
};

}  // namespace

Summary run_stochastic_lbfgs(const Objective& objective, const LbfgsOptions& options, LbfgsState& state) {
  if (objective.has_nonsmooth_part())
    refuse("stochastic LBFGS cannot apply l1 or a prox; use SAGA or AdaGrad");
  objective.require_hessian();
  StochasticLbfgs method(objective, options, state);
  const Summary summary = drive(method, objective, options, state);
  method.pairs().move_into(state);
  return summary;
}

}  // namespace finitesum
