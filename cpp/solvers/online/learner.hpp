#pragma once

#include "solvers/online/model.hpp"

namespace finitesum {

// Rows to learn from. A row's weight is weights[i] * weight_unit; without weights, it is the unit.
template <class T, class Y>
struct Examples {
  Table<T> X;
  Table<Y> y;
  const Y* weights;
  double weight_unit = 1;
};

// A learner as flat arrays. Without a model, the scales are those of rows that a start was fitted to.
struct SavedLearner {
  Vector<double> column_scales, target_scales, model;
};

// The weighted sum of the losses that rows had before they were learnt.
struct ProgressiveLoss {
  double sum = 0, weight = 0;

  void operator+=(ProgressiveLoss more) { *this = {sum + more.sum, weight + more.weight}; }
};

// AdaGrad with an automatic rate: running scales, and the models that learn from the scaled rows.
class Learner {
 public:
  Learner(size_t n_outputs, DataScales scales);

  DataScales& scales() { return scales_; }
  size_t n_columns() const { return scales_.columns.n_columns(); }
  size_t n_outputs() const { return n_outputs_; }
  bool is_fresh() const { return is_fresh_; }
  bool is_finite() const {
    return std::all_of(models_.begin(), models_.end(),
                       [](const OnlineModel& model) { return model.is_finite(); });
  }
  // About how many numbers it holds.
  size_t size() const { return n_columns() + scales_.columns.n_slots() * (12 + n_outputs_); }

  // Spares the copies of growing for up to so many new columns. Unused fresh pages are never touched.
  void reserve(size_t n_new_columns) {
    const size_t n_slots =
        std::min(scales_.columns.n_slots() + n_new_columns, ColumnScales::first_slot + n_columns());
    scales_.columns.reserve(n_slots);
    for (OnlineModel& model : models_) model.reserve(n_slots);
  }

  // Takes on this argument. If it has learnt nothing yet, it steps as if the rows of its scales had led
  // there.
  void start_from(const double* theta, const OnlineOptions& options);
  // Both touch only the intercepts, if there are any, and the weights of the columns that have occurred.
  void read(double* theta) const;
  void add_argument(double factor, double* sum) const;
  // Of sparse rows, row after row.
  template <class T>
  void find_margins(const Table<T>& X, T* margins) const;

  // Makes a step on each row, all of which must have weight. It does not poll for interrupts.
  template <class T, class Y>
  ProgressiveLoss learn(const Examples<T, Y>& examples, Rows rows, const OnlineOptions& options);

  SavedLearner save() const;
  void load(const SavedLearner& saved);

 private:
  struct alignas(cache_line) Stage {
    RowBuffer rows, scaled_targets;
    std::vector<Revision> revisions, target_revisions;
    std::vector<double> targets, weights;
    size_t n_slots = 0;
  };

  ProgressiveLoss learn(const Stage& stage, const OnlineOptions& options);
  Vector<double> intercepts() const;
  template <class Body>
  void for_each_entry(Body&& body) const;

  size_t n_outputs_;
  DataScales scales_;
  std::vector<OnlineModel> models_;  // one for each real target, or one for all classes
  double reference_weight_ = 0;      // the first that it met, so that the weights' units play no part
  bool is_fresh_ = true;
  Stage stages_[2];
};

}  // namespace finitesum
