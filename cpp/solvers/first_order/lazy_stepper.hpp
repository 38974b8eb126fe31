#pragma once

#include <numeric>

#include "kernels/vectors.hpp"
#include "solvers/first_order/stager.hpp"
#include "solvers/first_order/stepper.hpp"

namespace finitesum {

// A step on sparse rows visits only the coordinates that they touch (see kernels/lazy.hpp).
template <class T, class Rule>
class LazyStepper final : public Stepper<T> {
  static_assert(Rule::n_slots <= cell_time, "a cell has room for three slots");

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
        n_columns_(terms_.features.table.n_columns),
        n_outputs_(terms_.features.n_outputs),
        kernels_(kernels().get<StepKernels<T, Rule>>()),
        storage_((n_columns_ + 2) * n_outputs_ * cell_size),
        stager_(terms_, plan_.scaler),
        cells_{storage_.data(), 0, drifts(plan_.step), nullptr, nullptr},
        blocks_(terms_),
        lags_(plan_.averages ? storage_.size() / cell_size : 0) {
    restart_clock();
  }

  void load(size_t slot, const T* values) override {
    for_each_nonzero(values, [&](T value, size_t place) {
      storage_[place * cell_size + slot] = value;
      if (slot == 0) squares_ += double(value) * double(value);
    });
  }

  void read(T* const* slots) override {
    for_each_live_group([&](size_t first, size_t count, const size_t*) {
      for (size_t s = 0; s < Rule::n_slots; ++s) {
        for (size_t i = 0; slots[s] && i < count; ++i) slots[s][origin(first + i)] = variables_.slots[s][i];
      }
    });
  }

  void load_iterate_sum(const double* sum) override {
    for_each_nonzero(sum, [&](double value, size_t place) { lags_[place] = -value; });
  }

  // The iterates add up to their number times the last one, less each change times the iterates before it.
  void read_iterate_sum(double* sum) override {
    for (const auto& [first, last] : live_places()) {
      for (size_t at = first; at < last; ++at)
        sum[origin(at)] = static_cast<double>(n_steps_) * storage_[at * cell_size] - lags_[at];
    }
  }

  size_t work() const override { return 8 * plan_.batch_size * row_work(terms_.features); }

  StepEnd run(Rows batches, const T* rates, size_t, size_t& done) override {
    rate_ = rates[0];
    const size_t size = plan_.batch_size, count = batches.count / size;
    StepEnd end = StepEnd::stepped;
    while (end == StepEnd::stepped && done < count) {
      // A scaler must not take in batches that the specification's test may leave unused.
      const size_t allowed = wind_clock(rates + done, plan_.step.own_test ? 1 : count - done);
      end = take_steps(batches.slice(done * size, allowed * size), rates + done, done);
    }
    return end;
  }

 private:
  // What the steps work on while the next one is made ready: single rows, or else batches.
  struct alignas(cache_line) Stage {
    RowCopy<T> rows;
    std::vector<CompactBatch<T>> batches;
  };

  static bool drifts(const Step<T, Rule>& step) {
    return step.l1 > 0 || step.l2 > 0 || Rule::remembers_terms;
  }

  // Calls body(value, its cell's place) for an array in the user's order. Zeros need no cell.
  template <class Value, class Body>
  void for_each_nonzero(const Value* values, Body&& body) {
    for (size_t k = 0; k < n_outputs_; ++k, values += n_columns_ + 1) {
      if (values[0] != 0) body(values[0], k);
      for (size_t j = 0; j < n_columns_; ++j) {
        if (values[j + 1] != 0) body(values[j + 1], stager_.columns().number(j) * n_outputs_ + k);
      }
    }
  }

  // Where a cell's coordinate is in the user's order.
  size_t origin(size_t place) {
    const size_t number = n_outputs_ == 1 ? place : place / n_outputs_;
    return (place - number * n_outputs_) * (n_columns_ + 1) + (number ? stager_.columns().keys()[number] + 1 : 0);
  }

  size_t spare_place() const { return Stager<T>::spare_number * n_outputs_; }

  std::array<std::pair<size_t, size_t>, 2> live_places() {
    return {{{0, spare_place()}, {spare_place() + n_outputs_, stager_.columns().size() * n_outputs_}}};
  }

  // Gathers the cells in use, a group at a time, and calls body(first place, count, places). The cells stay as
  // they are.
  template <class Body>
  void for_each_live_group(Body&& body) {
    constexpr size_t group = 512;
    size_t places[group + cell_lead] = {};
    for (auto [first, last] : live_places()) {
      for (; first < last; first += group) {
        const size_t count = std::min(group, last - first);
        std::iota(places, places + count, first);
        std::fill_n(places + count, padded(1), spare_place());
        storage_[spare_place() * cell_size + cell_time] = 0;
        make_room(count, count);
        kernels_.gather(plan_.step, cells_, rate_, places, variables_);
        body(first, count, places);
      }
    }
  }

  void restart_clock() {
    cells_.now = 0;
    ticks_.assign(1, Tick{1, 1, 0});
    cells_.ticks = ticks_.data();
  }

  // Prepares the clock for up to `count` steps, and returns for how many. It restarts before times stop being
  // exact in float, its ticks outgrow the cells, or their scale nears the end of double.
  size_t wind_clock(const T* rates, size_t count) {
    constexpr size_t exact_in_float = size_t{1} << 24;
    constexpr double least_scale = 1e-150;
    const bool ticks = Rule::idling == Idling::linear && cells_.drift;
    const size_t last =
        ticks ? std::clamp<size_t>((n_columns_ + 1) * n_outputs_, 1 << 16, exact_in_float) : exact_in_float;
    if (cells_.now == last || ticks_.back().scale < least_scale) {
      Cells<T> restarted = cells_;
      restarted.now = 0;
      for_each_live_group([&](size_t, size_t, const size_t* places) { kernels_.scatter(restarted, places, variables_); });
      restart_clock();
    }
    count = std::min(count, last - cells_.now);
    if (!ticks) return count;
    for (size_t i = 0; i < count; ++i) {
      const Tick tick = ticks_.back();
      if (tick.scale < least_scale) count = i;
      if (i == count) break;
      const double scale = tick.scale * (1 - double(rates[i]) * double(plan_.step.l2));
      ticks_.push_back(Tick{scale, 1 / scale, tick.elapsed + rates[i] / scale});
    }
    cells_.ticks = ticks_.data();
    return count;
  }

  // Makes room for so many gathered coordinates. The gradient is zero between steps.
  void make_room(size_t n_penalised, size_t length) {
    if (const size_t needed = padded(length) + padded(1); gradient_.size() < needed) {
      gradient_ = Vector<T>(2 * needed + padded(1));
      gathered_ = Vector<T>((Rule::n_slots + 1) * gradient_.size());
      cells_.pending = gathered_.data() + Rule::n_slots * gradient_.size();
    }
    variables_ = {{}, 1, 0, n_penalised, length};
    for (size_t s = 0; s < Rule::n_slots; ++s) variables_.slots[s] = gathered_.data() + s * gradient_.size();
  }

  StepEnd take_steps(Rows batches, const T* rates, size_t& done) {
    // Enough to outweigh a word between threads, and few enough to leave the cache to the cells.
    constexpr size_t entries_per_stage = 12288;
    const Table<T>& table = terms_.features.table;
    const size_t size = plan_.batch_size, count = batches.count / size,
                 per_stage = ceil_div(entries_per_stage, size * (table.n_stored() / table.n_rows + 16));
    const bool by_rows = kernels_.lazy_from_rows && size == 1 && n_outputs_ == 1 && !plan_.averages && !plan_.step.own_test;
    const auto rows_of = [=](size_t number) {
      return batches.slice(number * per_stage * size, std::min(per_stage, count - number * per_stage) * size);
    };
    const auto prepare = [=](size_t number) {
      Stage& stage = stages_[number % 2];
      const Rows rows = rows_of(number);
      if (by_rows) return stager_.stage(rows, stage.rows);
      stage.batches.resize(std::max(stage.batches.size(), rows.count / size));
      for (size_t i = 0; i * size < rows.count; ++i) stager_.stage(rows.slice(i * size, size), stage.batches[i]);
    };
    StepEnd end = StepEnd::stepped;
    run_pipeline(ceil_div(count, per_stage), prepare, [&](size_t number) {
      const Stage& stage = stages_[number % 2];
      const Rows rows = rows_of(number);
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
    make_room(0, copy.longest() + 1);
    const Steps steps = kernels_.lazy_from_rows(plan_.step, variables_, cells_, rates, copy.terms(0), copy.padded_rows(), rows);
    cells_.now += steps.count;
    return steps;
  }

  Steps step_on_batch(const CompactBatch<T>& batch, size_t first_term, T rate) {
    const Table<T>& table = batch.terms.features.table;
    const size_t* places = batch.places.data();
    make_room(table.n_columns * n_outputs_, (table.n_columns + 1) * n_outputs_);
    kernels_.gather(plan_.step, cells_, rate, places, variables_);
    const T* theta = variables_.slots[0];

    Step<T, Rule> step = plan_.step;
    blocks_.use(batch.terms);
    if (step.own_test) step.other_squares = std::max(squares_ - gathered_squares(), 0.0);
    const StepEnd end = step_on_gradient(step, variables_, rate, batch.scaling, scratch_, gradient_.data(), [&] {
      if constexpr (Rule::remembers_terms) {
        const Index only_row = 0;
        step.rule.meet(first_term);
        add_gradient_change(blocks_, &only_row, theta, step.remembered + first_term * n_outputs_, n_outputs_, gradient_.data());
      } else {
        blocks_.for_each({nullptr, table.n_rows, table.n_rows}, 0, table.n_rows, 0, [&](Block block) {
          blocks_.add_mean_loss(block, theta, table.n_rows, nullptr, gradient_.data());
        });
      }
    });
    if (end != StepEnd::stepped) {
      kernels_.scatter(cells_, places, variables_);
      return {0, end};
    }
    if (step.own_test) squares_ = step.other_squares + gathered_squares();
    for (size_t i = 0; plan_.averages && i < variables_.length; ++i) {
      lags_[places[i]] +=
          static_cast<double>(n_steps_) * (double(theta[i]) - double(storage_[places[i] * cell_size]));
    }
    ++cells_.now;
    kernels_.scatter(cells_, places, variables_);
    return {1, end};
  }

  double gathered_squares() const {
    double sum = 0;
    for (size_t i = 0; i < variables_.length; ++i)
      sum += double(variables_.slots[0][i]) * double(variables_.slots[0][i]);
    return sum;
  }

  StepPlan<T, Rule> plan_;
  const Terms<T>& terms_;
  size_t n_columns_, n_outputs_;
  StepKernels<T, Rule> kernels_;
  Vector<T> storage_;
  Stager<T> stager_;
  Stage stages_[2];

  Cells<T> cells_;
  Vector<Tick> ticks_;
  T rate_ = 0;  // of the idle steps of a rule with its own form of them
  TermBlocks<T, T> blocks_;
  Vector<T> gathered_, gradient_;
  Variables<T, Rule> variables_{};

  size_t n_steps_ = 0;
  double squares_ = 0;  // of the whole argument, for the specification's test
  Vector<double> lags_, scratch_;
};

}  // namespace finitesum
