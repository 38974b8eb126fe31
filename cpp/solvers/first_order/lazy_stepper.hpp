#pragma once

#include <numeric>

#include "solvers/first_order/cell_store.hpp"
#include "solvers/first_order/stager.hpp"
#include "solvers/first_order/stepper.hpp"

namespace finitesum {

// A step on sparse rows visits only the coordinates that they touch (see kernels/lazy.hpp).
template <class T, class Rule>
class LazyStepper final : public Stepper<T> {
 public:
  // Whether lazy steps can follow this plan, and are the faster way.
  static bool suits(const StepPlan<T, Rule>& plan, double largest_rate) {
    if (!plan.terms || !plan.terms->features.table.is_sparse()) return false;
    const Table<T>& table = plan.terms->features.table;
    const Step<T, Rule>& step = plan.step;
    if (plan.n_repeats > 1 || !step.rule.can_idle(largest_rate, step.l2)) return false;
    if (drifts(step) && (step.own_test || plan.averages)) return false;
    const size_t touched = plan.batch_size * ceil_div(table.n_stored(), table.n_rows);
    return plan.batch_size == 1 ? table.n_columns > 2 * touched
                                : table.n_columns > 8 * touched && plan.batch_size < table.n_rows;
  }

  explicit LazyStepper(StepPlan<T, Rule> plan)
      : plan_(std::move(plan)),
        terms_(*plan_.terms),
        n_outputs_(terms_.features.n_outputs),
        kernels_(kernels().get<StepKernels<T, Rule>>()),
        stager_(terms_),
        cells_(plan_.step, terms_.features, stager_.columns(), drifts(plan_.step)),
        blocks_(terms_),
        lags_(plan_.averages ? cells_.size() : 0) {}

  void load(size_t slot, const T* values) override {
    cells_.start_from(slot, values);
    for (size_t i = 0; slot == 0 && plan_.step.own_test && i < cells_.dimension(); ++i)
      squares_ += double(values[i]) * double(values[i]);
  }

  void read(T* const* slots) override { cells_.read(slots); }

  void load_iterate_sum(const double* sum) override {
    cells_.place_nonzeros(sum, [&](double value, size_t place) { lags_[place] = -value; });
    cells_.fill_all();
  }

  // The iterates add up to their number times the last one, less each change times the iterates before it.
  void read_iterate_sum(double* sum) override {
    cells_.for_each_place([&](size_t place, size_t origin) {
      sum[origin] = static_cast<double>(n_steps_) * cells_.stored_theta(place) - lags_[place];
    });
  }

  size_t work() const override { return 8 * plan_.batch_size * row_work(terms_.features); }

  StepEnd run(Rows batches, const T* rates, size_t, size_t& done) override {
    const size_t size = plan_.batch_size, count = batches.count / size;
    StepEnd end = StepEnd::stepped;
    while (end == StepEnd::stepped && done < count) {
      const size_t allowed = cells_.wind_clock(rates + done, plan_.step.own_test ? 1 : count - done);
      end = take_steps(batches.slice(done * size, allowed * size), rates + done, done);
    }
    return end;
  }

 private:
  // What the steps work on while the next one is made ready: single rows, or else batches.
  struct alignas(cache_line) Stage {
    RowCopy<T> rows;
    std::vector<CompactBatch<T>> batches;
    size_t n_numbered = 0;  // columns, by the time it was ready
  };

  static bool drifts(const Step<T, Rule>& step) {
    return step.l1 > 0 || step.l2 > 0 || Rule::remembers_terms;
  }

  StepEnd take_steps(Rows batches, const T* rates, size_t& done) {
    // Enough to outweigh a word between threads, and few enough to leave the cache to the cells.
    constexpr size_t entries_per_stage = 12288;
    const Table<T>& table = terms_.features.table;
    const size_t size = plan_.batch_size, count = batches.count / size,
                 per_stage = ceil_div(entries_per_stage, size * (table.n_stored() / table.n_rows + 16));
    const bool by_rows = size == 1 && n_outputs_ == 1 && !plan_.averages && !plan_.step.own_test;
    const auto rows_of = [=](size_t number) {
      return batches.slice(number * per_stage * size, std::min(per_stage, count - number * per_stage) * size);
    };
    const auto prepare = [=](size_t number) {
      Stage& stage = stages_[number % 2];
      const Rows rows = rows_of(number);
      if (by_rows) {
        stager_.stage(rows, stage.rows);
      } else {
        stage.batches.resize(std::max(stage.batches.size(), rows.count / size));
        for (size_t i = 0; i * size < rows.count; ++i)
          stager_.stage(rows.slice(i * size, size), stage.batches[i]);
      }
      stage.n_numbered = stager_.columns().size();
    };
    StepEnd end = StepEnd::stepped;
    run_pipeline(ceil_div(count, per_stage), prepare, [&](size_t number) {
      const Stage& stage = stages_[number % 2];
      const Rows rows = rows_of(number);
      cells_.fill(stage.n_numbered);
      for (size_t i = 0; end == StepEnd::stepped && i * size < rows.count;) {
        const Steps steps = by_rows ? step_on_rows(stage.rows, rows, rates)
                                    : step_on_batch(stage.batches[i], rows[i * size], *rates);
        i += steps.count;
        rates += steps.count;
        done += steps.count;
        n_steps_ += steps.count;
        end = steps.end;
      }
      return end == StepEnd::stepped;
    });
    return end;
  }

  Steps step_on_rows(const RowCopy<T>& copy, Rows rows, const T* rates) {
    const Variables<T, Rule> room = cells_.make_room(0, copy.longest() + 1);
    const Steps steps = kernels_.lazy_from_rows(plan_.step, room, cells_.view(), rates, copy.terms(0),
                                                copy.padded_rows(), rows);
    cells_.tick(steps.count);
    return steps;
  }

  Steps step_on_batch(const CompactBatch<T>& batch, size_t first_term, T rate) {
    const Table<T>& table = batch.terms.features.table;
    const size_t* places = batch.places.data();
    const Variables<T, Rule> variables =
        cells_.make_room(table.n_columns * n_outputs_, (table.n_columns + 1) * n_outputs_);
    kernels_.gather(plan_.step, cells_.view(), rate, places, variables);
    const T* theta = variables.slots[0];
    const auto squares = [&] {
      return std::accumulate(theta, theta + variables.length, 0.0,
                             [](double sum, double x) { return sum + x * x; });
    };
    // It is zero between steps.
    if (const size_t needed = padded(variables.length) + padded(1); gradient_.size() < needed)
      gradient_ = Vector<T>(2 * needed);

    Step<T, Rule> step = plan_.step;
    blocks_.use(batch.terms);
    if (step.own_test) step.other_squares = std::max(squares_ - squares(), 0.0);
    if constexpr (Rule::remembers_terms) {
      const Index only_row = 0;
      add_gradient_change(blocks_, &only_row, theta, step.remembered + first_term * n_outputs_, n_outputs_,
                          gradient_.data());
    } else {
      blocks_.for_each({nullptr, table.n_rows, table.n_rows}, 0, table.n_rows, 0, [&](Block block) {
        blocks_.add_mean_loss(block, theta, table.n_rows, nullptr, gradient_.data());
      });
    }
    const StepEnd end = kernels_.from_gradient(step, variables, rate, gradient_.data());
    const bool stepped = end == StepEnd::stepped;
    if (stepped && step.own_test) squares_ = step.other_squares + squares();
    for (size_t i = 0; stepped && plan_.averages && i < variables.length; ++i)
      lags_[places[i]] +=
          static_cast<double>(n_steps_) * (double(theta[i]) - double(cells_.stored_theta(places[i])));
    cells_.tick(stepped);
    kernels_.scatter(cells_.view(), places, variables);
    return {stepped, end};
  }

  StepPlan<T, Rule> plan_;
  const Terms<T>& terms_;
  size_t n_outputs_;
  StepKernels<T, Rule> kernels_;
  Stager<T> stager_;
  Stage stages_[2];

  CellStore<T, Rule> cells_;
  TermBlocks<T, T> blocks_;
  Vector<T> gradient_;
  size_t n_steps_ = 0;
  double squares_ = 0;  // of the whole argument, for the specification's test
  Vector<double> lags_;
};

}  // namespace finitesum
