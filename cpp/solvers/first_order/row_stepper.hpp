#pragma once

#include "kernels/vectors.hpp"
#include "objectives/table_objective.hpp"
#include "solvers/driver.hpp"
#include "solvers/first_order/stepper.hpp"

namespace finitesum {

// Lets a method that keeps variables of its own, on scaled rows, serve as a Stepper. It sees to what is
// defined on the user's argument: the start, the sum of the iterates, and oneDAL's tests.
template <class T>
class RowStepper : public Stepper<T> {
 public:
  void load(size_t, const T* values) final {
    // The variables go on only from the argument that they belong to.
    Vector<double> theta = converted<double>(values, start_.size());
    start_ = copy_of(theta);
    write(theta.data());
    if (!has_variables() || converted<T>(theta) != converted<T>(start_)) adopt(start_);
    has_moved_ = false;
  }

  void read(T* const* slots) final {
    const Vector<double> theta = argument();
    copy_entries(theta.data(), theta.size(), slots[0]);
  }

  void load_iterate_sum(const double* sum) final { iterate_sum_ = converted<double>(sum, start_.size()); }
  void read_iterate_sum(double* sum) override { std::copy(iterate_sum_.begin(), iterate_sum_.end(), sum); }

  size_t work() const override {
    return 4 * batch_size_ * row_work(objective_.terms().features) + (looks_at_each() ? start_.size() : 0);
  }

  StepEnd run(Rows batches, const T* rates, size_t iteration, size_t& done) final {
    const size_t count = batches.count / batch_size_, stride = batches.index && !looks_at_each() ? count : 1;
    if (!batches.index && all_rows_.empty()) all_rows_ = scrambled_rows<T>(batch_size_, nullptr);
    while (done < count) {
      const Rows rows =
          batches.index ? batches.slice(done * batch_size_, stride * batch_size_) : list_of(all_rows_);
      const Vector<double> before = tests_ ? argument() : Vector<double>();
      if (tests_ && own_test_ != OwnTest::change && gradient_passes(before, rows))
        return StepEnd::passed_before_step;
      if (!iterate(rows, rates + done, iteration + done)) return StepEnd::non_finite;
      has_moved_ = true;
      done += stride;
      if (sums_each()) add_multiple(1, argument(), iterate_sum_);
      if (tests_ && own_test_ == OwnTest::change && change_passes(before)) return StepEnd::passed_after_step;
    }
    return StepEnd::stepped;
  }

 protected:
  RowStepper(const TableObjective<T>& objective, const SolverOptions& options, size_t batch_size,
             OwnTest own_test)
      : objective_(objective),
        batch_size_(batch_size),
        start_(objective.dimension()),
        options_(options),
        own_test_(own_test),
        tests_(options.stop_on == StopRule::batch) {}

  virtual bool has_variables() const = 0;
  virtual void adopt(const Vector<double>& theta) = 0;
  // Writes the entries that the variables stand for.
  virtual void write(double* theta) const = 0;
  // Makes an iteration on each batch of the rows. Returns whether all stayed finite.
  virtual bool iterate(Rows rows, const T* rates, size_t iteration) = 0;
  virtual bool sums_each() const { return !iterate_sum_.empty(); }

  const TableObjective<T>& objective_;
  size_t batch_size_;
  Vector<double> start_, iterate_sum_;

 private:
  bool looks_at_each() const { return tests_ || sums_each(); }

  Vector<double> argument() const {
    Vector<double> theta = copy_of(start_);
    if (has_moved_) write(theta.data());
    return theta;
  }

  bool gradient_passes(const Vector<double>& theta, Rows batch) const {
    Vector<double> gradient(theta.size());
    objective_.evaluate(theta.data(), batch, Arithmetic::data, nullptr, gradient.data());
    return gradient_passes_own_test(options_, gradient, theta);
  }

  bool change_passes(const Vector<double>& before) const {
    const Vector<double> after = argument();
    return std::equal(after.begin(), after.end(), before.begin(), [&](double now, double then) {
      return has_settled(now, then, options_.accuracy_threshold);
    });
  }

  const SolverOptions& options_;
  OwnTest own_test_;
  bool tests_, has_moved_ = false;
  Vector<Index> all_rows_;
};

}  // namespace finitesum
