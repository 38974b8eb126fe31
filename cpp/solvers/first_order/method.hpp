// What AdaGrad, SGD and SAGA share: draw batches ahead, then step through them with an update rule.
#pragma once

#include <memory>

#include "objectives/table_objective.hpp"
#include "solvers/driver.hpp"
#include "solvers/first_order/eager_stepper.hpp"
#include "solvers/first_order/lazy_stepper.hpp"
#include "solvers/first_order/state.hpp"
#include "solvers/schedule.hpp"
#include "support/errors.hpp"

namespace finitesum {

template <class T, class Rule>
class FirstOrderMethod final : public Method {
 public:
  // Moves `argument`, which may be empty for zeros, and leaves the minimum there.
  FirstOrderMethod(const Objective& objective, const SolverOptions& options, const SamplingOptions& sampling,
                   const Rule& rule, Vector<T>& argument, Position& position)
      : objective_(objective),
        table_(dynamic_cast<const TableObjective<T>*>(&objective)),
        options_(options),
        position_(position),
        sampler_(sampling, objective.n_terms(), position.engine_or(options.engine)),
        plan_{{rule, 0, 0, options.stop_on == StopRule::batch, options.accuracy_threshold},
              {},
              sampler_.batch_size()} {
    bind(0, argument, "start");
    if (!table_) return;
    plan_.terms = table_->terms();
    plan_.step.l1 = T(table_->options().l1);
    plan_.step.l2 = T(table_->options().l2);
  }

  // The same, with epochs and averaging.
  FirstOrderMethod(const Objective& objective, const StochasticOptions& options, const Rule& rule,
                   Vector<T>& argument, StochasticPosition<T>& position)
      : FirstOrderMethod(objective, options, options, rule, argument, position) {
    sampler_.place_in_epochs(position.iteration, position.epoch_engine);
    require_size(position.iterate.size(), objective.dimension(), "state.iterate");
    require_size(position.iterate_sum.size(), objective.dimension(), "state.iterate_sum");
    // The state goes on only from the minimum that it belongs to.
    Vector<T> iterate = std::exchange(position.iterate, {});
    const bool belongs = !iterate.empty() && position.n_averaged &&
                         converted<T>(mean_of(position.iterate_sum, position.n_averaged)) == argument;
    if (belongs) argument = std::move(iterate);
    if (!options.average || !belongs) {
      position.iterate_sum = Vector<double>(options.average ? objective.dimension() : 0);
      position.n_averaged = 0;
    }
    plan_.averages = options.average;
    if (options.average) averaged_ = &position;
  }

  const Sampler& sampler() const { return sampler_; }
  StepPlan<T, Rule>& step_plan() { return plan_; }

  // Makes `values`, which may be empty for zeros, the rule's `slot`. It is updated when the run ends.
  void bind(size_t slot, Vector<T>& values, const char* name) {
    require_size(values.size(), objective_.dimension(), name);
    bound_[slot] = &values;
  }

  // For an automatic rate, if the draws are uniform and rows differ in weight, or in length where that
  // counts. The plan's weights then make up for it. Returns the factors by which they do, or null.
  const double* sample_heavy_terms_more(bool counts_length = true) {
    const T* weights = table_->terms().weights;
    const T* by_length = counts_length ? table_->fixed_scales().demands() : nullptr;
    const T* demands = by_length ? by_length : weights;
    const ImportanceSampling* importance = demands ? sampler_.prefer_heavy_terms(demands) : nullptr;
    if (!importance) return nullptr;
    const Vector<double>& gains = importance->gains();
    for (size_t i = 0; i < gains.size(); ++i) reweighted_.push_back(gains[i] * (weights ? weights[i] : 1));
    plan_.terms->weights = reweighted_.data();
    return gains.data();
  }

  // Lets a run with an automatic rate end near the minimum.
  void end_at_plateau(bool is_noisy) { is_noisy_ = is_noisy; }

  // Without a stepper, it steps by the rule.
  Summary run(Schedule schedule, Stepper<T>* stepper = nullptr) {
    schedule_ = std::move(schedule);
    start_stepper(stepper);
    const Summary summary = drive(*this, objective_, options_, position_);
    Vector<double> average(averaged_ ? objective_.dimension() : 0);
    if (averaged_) {
      read_minimum(average.data());
      stepper_->read_iterate_sum(averaged_->iterate_sum.data());
    }
    T* slots[Rule::n_slots] = {};
    for (size_t s = 0; s < Rule::n_slots; ++s) {
      if (!bound_[s]) continue;
      if (bound_[s]->empty()) *bound_[s] = Vector<T>(objective_.dimension());
      slots[s] = bound_[s]->data();
    }
    stepper_->read(slots);
    if (averaged_) averaged_->iterate = std::exchange(*bound_[0], converted<T>(average));
    return summary;
  }

  Plan plan() const override {
    Plan plan = sampling_plan(sampler_, "try a smaller learning_rate, or rescale the data");
    if (is_noisy_) plan.allow_plateau(*is_noisy_);
    plan.averages = averaged_;
    return plan;
  }

  void adopt(const Vector<double>& theta) override {
    *bound_[0] = converted<T>(theta);
    stepper_->load(0, bound_[0]->data());
  }

  Outcome advance(size_t limit) override {
    // Enough steps to hide the cost of a draw, yet few enough to keep the indices in cache and answer Ctrl-C.
    constexpr size_t most_indices = 16384, most_work = size_t{1} << 24;
    const size_t affordable = std::min(most_indices / sampler_.batch_size(), most_work / stepper_->work());
    const size_t count = std::clamp<size_t>(affordable, 1, limit);
    rates_.resize(count);
    for (size_t i = 0; i < count; ++i) rates_[i] = static_cast<T>(schedule_.at(position_.iteration + i));

    size_t done = 0;
    StepEnd end = StepEnd::stepped;
    const auto settle = [&] {
      sampler_.keep(done + (end == StepEnd::passed_before_step));
      position_.iteration += done;
      if (averaged_) averaged_->n_averaged += done;
    };
    try {
      end = stepper_->run(sampler_.draw(count), rates_.data(), position_.iteration, done);
    } catch (const Interrupted&) {
      settle();
      throw;
    }
    settle();
    if (end == StepEnd::non_finite) return Outcome::non_finite;
    return end == StepEnd::stepped ? Outcome::running : Outcome::passed_own_test;
  }

  void read_minimum(double* theta) override {
    const size_t size = objective_.dimension();
    if (averaged_ && averaged_->n_averaged) {
      Vector<double> sum(size);
      stepper_->read_iterate_sum(sum.data());
      sum = mean_of(std::move(sum), averaged_->n_averaged);
      std::copy(sum.begin(), sum.end(), theta);
      return;
    }
    Vector<T> argument = bound_[0]->empty() ? Vector<T>(size) : *bound_[0];
    T* slots[Rule::n_slots] = {argument.data()};
    stepper_->read(slots);
    std::copy(argument.begin(), argument.end(), theta);
  }

 private:
  // Rounded as the caller will get it.
  static Vector<double> mean_of(Vector<double> sum, size_t count) {
    for (double& entry : sum) entry = static_cast<T>(entry / static_cast<double>(count));
    return sum;
  }

  void start_stepper(Stepper<T>* given) {
    if constexpr (Rule::idling != Idling::none) {
      const double largest_rate = *std::max_element(schedule_.values.begin(), schedule_.values.end());
      if (!given && LazyStepper<T, Rule>::suits(plan_, largest_rate))
        own_stepper_ = std::make_unique<LazyStepper<T, Rule>>(plan_);
    }
    if (!given && !own_stepper_) own_stepper_ = std::make_unique<EagerStepper<T, Rule>>(objective_, plan_);
    stepper_ = given ? given : own_stepper_.get();
    for (size_t s = 0; s < Rule::n_slots; ++s) {
      if (bound_[s] && !bound_[s]->empty()) stepper_->load(s, bound_[s]->data());
    }
    if (averaged_) stepper_->load_iterate_sum(averaged_->iterate_sum.data());
  }

  const Objective& objective_;
  const TableObjective<T>* table_;
  const SolverOptions& options_;
  Position& position_;
  StochasticPosition<T>* averaged_ = nullptr;
  Sampler sampler_;
  StepPlan<T, Rule> plan_;
  Vector<T> reweighted_;
  std::unique_ptr<Stepper<T>> own_stepper_;
  Stepper<T>* stepper_ = nullptr;
  std::optional<bool> is_noisy_;
  Schedule schedule_;
  Vector<T> rates_;
  Vector<T>* bound_[Rule::n_slots] = {};
};

}  // namespace finitesum
