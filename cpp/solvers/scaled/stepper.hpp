#pragma once

#include "solvers/first_order/row_stepper.hpp"
#include "solvers/scaled/descent.hpp"
#include "solvers/schedule.hpp"

namespace finitesum {

// SGD's and SAGA's automatic rate on a built-in objective. The rates that it gets are relative to
// ScaledDescent's unit.
template <class T>
class ScaledStepper final : public RowStepper<T> {
 public:
  // `saved` holds the scaled argument, and then SAGA's mean or SGD's velocity if there is one. It may be
  // empty.
  ScaledStepper(const TableObjective<T>& objective, const SolverOptions& options, size_t batch_size,
                OwnTest own_test, const double* gains, const Vector<double>& saved)
      : RowStepper<T>(objective, options, batch_size, own_test),
        scales_(objective.fixed_scales()),
        descent_(objective, scales_, batch_size, gains),
        has_variables_(!saved.empty()) {
    const size_t size = objective.dimension();
    if (saved.size() != 2 * size) require_size(saved.size(), size, "state.scaled_variables");
    if (has_variables_) descent_.weights.assign(saved.data(), saved.data() + size);
    if (saved.size() > size) second_.assign(saved.data() + size, saved.data() + 2 * size);
  }

  // SAGA. find_mean() gives the mean of the table's gradients.
  void remember(T* table, bool is_new, std::function<Vector<double>()> find_mean) {
    descent_.table = table;
    find_mean_ = std::move(find_mean);
    descent_.mean = std::exchange(second_, {});
    if (is_new) descent_.mean = Vector<double>(descent_.weights.size());
    has_new_table_ = is_new;
  }

  // SGD's heavy ball, and its inner steps.
  void shape_steps(double momentum, size_t n_repeats, Schedule pulls) {
    momentum_ = momentum;
    n_repeats_ = n_repeats;
    pulls_ = std::move(pulls);
    if (!is_plain()) descent_.l1 = descent_.l2 = 0;
    second_.resize(momentum > 0 ? descent_.weights.size() : 0);
  }

  Vector<double> save() const {
    Vector<double> saved = copy_of(descent_.weights);
    const Vector<double>& second = descent_.table ? descent_.mean : second_;
    saved.insert(saved.end(), second.begin(), second.end());
    return saved;
  }

  size_t work() const override {
    return std::min<size_t>(n_repeats_, 1 << 16) *
           (RowStepper<T>::work() + (is_plain() ? 0 : 4 * descent_.weights.size()));
  }

  void read_iterate_sum(double* sum) override {
    RowStepper<T>::read_iterate_sum(sum);
    if (descent_.lags.empty()) return;
    // The iterates add up to their number times the last one, less each change times the iterates before it.
    const auto count = static_cast<double>(descent_.n_steps);
    Vector<double> added = scaled(count, this->start_);
    scales_.write_argument(difference(scaled(count, descent_.weights), descent_.lags).data(), added.data());
    add_multiple(1, added.data(), sum, added.size());
  }

 private:
  bool is_plain() const { return momentum_ == 0 && n_repeats_ == 1; }
  bool has_lags() const { return is_plain() && this->objective_.terms().features.table.is_sparse(); }
  bool sums_each() const override { return !this->iterate_sum_.empty() && !has_lags(); }

  bool has_variables() const override { return has_variables_; }
  void write(double* theta) const override { scales_.write_argument(descent_.weights.data(), theta); }

  void adopt(const Vector<double>& theta) override {
    descent_.weights = scales_.scaled_argument(theta.data());
    // What was saved may be of other scales.
    if (!has_begun_ && !has_new_table_) descent_.mean.clear();
    second_ = Vector<double>(second_.size());
  }

  void begin() {
    descent_.clear_unused_weights();
    if (descent_.table && descent_.mean.empty()) descent_.mean = scales_.scaled_gradient(find_mean_().data());
    if (!this->iterate_sum_.empty() && has_lags()) descent_.lags.resize(descent_.weights.size());
    has_begun_ = true;
  }

  bool iterate(Rows rows, const T* rates, size_t iteration) override {
    if (!has_begun_) begin();
    if (is_plain()) return descent_.run(rows, rates);
    const size_t size = this->batch_size_;
    Vector<double>& weights = descent_.weights;
    for (size_t i = 0; i * size < rows.count; ++i) {
      const Vector<double> anchor = weights;
      for (size_t inner = 0; inner < n_repeats_; ++inner) {
        // Stopping within an iteration costs the exact resume, so only long ones allow it.
        if (inner * (weights.size() * size + 1024) > 1 << 26) poll_interrupt();
        const ExecutionScope uninterrupted(thread_limit());
        const Vector<double> before = weights;
        if (!descent_.run(rows.slice(i * size, size), rates + i)) return false;
        finish_step(before, anchor, rates[i] * descent_.unit_rate(), inner ? pulls_.at(iteration + i) : 0);
      }
    }
    return true;
  }

  // Adds the momentum, and applies the prox of the pull and of the penalty. Momentum would magnify a penalty
  // that came only now and then.
  void finish_step(const Vector<double>& before, const Vector<double>& anchor, double rate, double pull) {
    const size_t n_outputs = this->objective_.n_outputs();
    const LinearOptions& penalty = this->objective_.options();
    for (size_t slot = 0, at = 0; slot < scales_.n_slots(); ++slot) {
      const double inverse = scales_.inverse_scales()[slot];
      const double stiffness = rate * pull * (slot ? inverse * inverse : 1), share = 1 / (1 + stiffness);
      for (size_t k = 0; k < n_outputs; ++k, ++at) {
        double& w = descent_.weights[at];
        if (momentum_ > 0) w += momentum_ * second_[at];
        w = scaled_prox(anchor[at] + (w - anchor[at]) * share, rate * share, inverse, penalty.l1, penalty.l2);
        if (momentum_ > 0) second_[at] = w - before[at];
      }
    }
  }

  const FixedScales<T>& scales_;
  ScaledDescent<T> descent_;
  Vector<double> second_;
  std::function<Vector<double>()> find_mean_;
  double momentum_ = 0;
  size_t n_repeats_ = 1;
  Schedule pulls_;
  bool has_variables_, has_new_table_ = false, has_begun_ = false;
};

}  // namespace finitesum
