#pragma once

#include "kernels/vectors.hpp"
#include "objectives/objective.hpp"
#include "solvers/first_order/stepper.hpp"

namespace finitesum {

// Every step visits every coordinate.
template <class T, class Rule>
class EagerStepper final : public Stepper<T> {
 public:
  EagerStepper(const Objective& objective, StepPlan<T, Rule> plan)
      : objective_(objective),
        plan_(std::move(plan)),
        packing_(plan_.terms ? packing_of(plan_.terms->features) : Packing::plain(objective.dimension())),
        kernels_(kernels().get<StepKernels<T, Rule>>()),
        storage_((Rule::n_slots + 1) * packing_.size()),
        variables_{{}, packing_.n_segments(), packing_.stride(), packing_.n_penalised(), packing_.length()},
        iterate_sum_(plan_.averages ? packing_.size() : 0) {
    for (size_t s = 0; s < Rule::n_slots; ++s) variables_.slots[s] = storage_.data() + s * packing_.size();
    if (!plan_.terms) return;
    if (kernels_.from_rows && plan_.batch_size == 1 && plan_.n_repeats == 1 &&
        !plan_.terms->features.table.is_sparse()) {
      row_scratch_.resize(2 * max_block * (plan_.terms->features.n_outputs + 1));
    } else if (Rule::remembers_terms) {
      blocks_.emplace(*plan_.terms);
    } else {
      sums_.emplace(*plan_.terms, plan_.batch_size);
    }
  }

  void load(size_t slot, const T* values) override { packing_.pack(values, variables_.slots[slot]); }

  void read(T* const* slots) override {
    for (size_t s = 0; s < Rule::n_slots; ++s) {
      if (slots[s]) packing_.unpack(variables_.slots[s], slots[s]);
    }
  }

  void load_iterate_sum(const double* sum) override { packing_.pack(sum, iterate_sum_.data()); }
  void read_iterate_sum(double* sum) override { packing_.unpack(iterate_sum_.data(), sum); }

  size_t work() const override {
    constexpr size_t unknown = 1 << 16;
    const size_t step =
        plan_.terms ? plan_.batch_size * row_work(plan_.terms->features) + 4 * packing_.size() : unknown;
    return std::min(plan_.n_repeats, unknown) * step;
  }

  StepEnd run(Rows batches, const T* rates, size_t iteration, size_t& done) override {
    if (!row_scratch_.empty() && !plan_.averages) {
      const Steps steps = step_on_rows(batches, rates);
      done = steps.count;
      return steps.end;
    }
    StepEnd end = StepEnd::stepped;
    const size_t size = plan_.batch_size;

    while (end == StepEnd::stepped && done * size < batches.count) {
      end = iterate(batches.index ? batches.slice(done * size, size) : objective_.all_terms(), rates + done,
                    iteration + done);
      if (end != StepEnd::stepped && end != StepEnd::passed_after_step) break;
      ++done;
      if (plan_.averages)
        vector_kernels<T>().add_multiple(1, theta(), nullptr, iterate_sum_.data(), iterate_sum_.size());
    }
    return end;
  }

 private:
  T* theta() { return variables_.slots[0]; }
  T* gradient() { return storage_.data() + Rule::n_slots * packing_.size(); }

  Steps step_on_rows(Rows rows, const T* rates) {
    return kernels_.from_rows(plan_.step, variables_, rates, *plan_.terms, rows, row_scratch_.data());
  }

  StepEnd iterate(Rows batch, const T* rate, size_t iteration) {
    if (!row_scratch_.empty()) return step_on_rows(batch, rate).end;
    Step<T, Rule> step = plan_.step;
    StepEnd end = StepEnd::stepped;
    for (size_t inner = 0; inner < plan_.n_repeats && end == StepEnd::stepped;
         ++inner, step.own_test = false) {
      if (plan_.prepare) plan_.prepare(step.rule, iteration, inner);
      // Stopping within an iteration costs the exact resume, so only long ones allow it.
      if (inner * (packing_.size() * plan_.batch_size + 1024) > 1 << 26) poll_interrupt();
      end = plan_.terms ? step_on_table(step, batch, *rate) : step_on_any(step, batch, *rate);
    }
    return end;
  }

  StepEnd step_on_table(Step<T, Rule>& step, Rows batch, T rate) {
    if constexpr (Rule::remembers_terms) {
      const size_t n_outputs = plan_.terms->features.n_outputs;
      add_gradient_change(*blocks_, batch.index, theta(), step.remembered + batch[0] * n_outputs, n_outputs,
                          gradient());
    } else {
      sums_->mean_loss(batch, theta(), nullptr, gradient());
    }
    return kernels_.from_gradient(step, variables_, rate, gradient());
  }

  StepEnd step_on_any(const Step<T, Rule>& step, Rows batch, T rate) {
    const Vector<double> before(theta(), theta() + objective_.dimension());
    Vector<double> slope(before.size());
    objective_.evaluate(before.data(), batch, Arithmetic::data, nullptr, slope.data());
    if constexpr (Rule::remembers_terms) {
      exchange_derivatives(step.remembered + batch[0] * slope.size(), slope.size(), slope.data(), 1);
    }
    packing_.pack(slope.data(), gradient());
    const StepEnd end = kernels_.from_gradient(step, variables_, rate, gradient());
    if (end == StepEnd::non_finite || end == StepEnd::passed_before_step || !objective_.has_nonsmooth_part())
      return end;

    Vector<double> after(theta(), theta() + before.size()), steps(Rule::has_own_steps ? before.size() : 1);
    for (size_t i = 0; i < steps.size(); ++i) steps[i] = step.rule.prox_step(variables_.slots, i, rate);
    objective_.prox(after.data(), steps);
    packing_.pack(after.data(), theta());
    if (!all_finite(after)) return StepEnd::non_finite;
    // The kernel judged the change before the prox.
    const auto settled = [&](double now, double then) { return has_settled(now, then, step.threshold); };
    const bool passed = Rule::own_test == OwnTest::change && step.own_test &&
                        std::equal(after.begin(), after.end(), before.begin(), settled);
    return passed ? StepEnd::passed_after_step : StepEnd::stepped;
  }

  const Objective& objective_;
  StepPlan<T, Rule> plan_;
  Packing packing_;
  StepKernels<T, Rule> kernels_;
  Vector<T> storage_;
  Variables<T, Rule> variables_;
  Vector<double> iterate_sum_;
  // One of these serves an objective over a table.
  Vector<T> row_scratch_;
  std::optional<TermBlocks<T, T>> blocks_;
  std::optional<TermSums<T, T>> sums_;
};

}  // namespace finitesum
