#pragma once

#include "solvers/first_order/row_stepper.hpp"
#include "solvers/online/learner.hpp"

namespace finitesum {

// AdaGrad's automatic rate on a built-in objective. Each row of a batch is a step of its own.
template <class T>
class OnlineStepper final : public RowStepper<T> {
 public:
  // `weights` are those of the terms, as they are sampled.
  OnlineStepper(const TableObjective<T>& objective, const SolverOptions& options, size_t batch_size,
                const T* weights, double half_life, const SavedLearner& saved)
      : RowStepper<T>(objective, options, batch_size, OwnTest::gradient_at_most),
        examples_{objective.terms().features.table, objective.terms().targets, weights,
                  objective.mean_weight()},
        options_{&objective.loss(), objective.options().loss_parameter, objective.options().l1,
                 objective.options().l2, half_life},
        learner_(objective.n_outputs(), objective.empty_scales()) {
    if (!saved.column_scales.empty() || !saved.model.empty()) learner_.load(saved);
  }

  SavedLearner save() const { return learner_.save(); }

 private:
  bool has_variables() const override { return !learner_.is_fresh(); }
  void write(double* theta) const override { learner_.read(theta); }

  void adopt(const Vector<double>& theta) override {
    if (learner_.scales().columns.n_rows() == 0) {
      if (learner_.is_fresh() && std::all_of(theta.begin(), theta.end(), [](double x) { return x == 0; }))
        return;
      // Scales that were yet to settle would take the start's weights for noise.
      learner_.scales() = this->objective_.scales();
    }
    learner_.start_from(theta.data(), options_);
  }

  bool iterate(Rows rows, const T*, size_t) override {
    if (examples_.weights) {
      with_weight_.clear();
      std::copy_if(rows.index, rows.index + rows.count, std::back_inserter(with_weight_),
                   [&](Index row) { return examples_.weights[row] > 0; });
      rows = list_of(with_weight_);
    }
    learner_.learn(examples_, rows, options_);
    return learner_.is_finite();
  }

  Examples<T, T> examples_;
  OnlineOptions options_;
  Learner learner_;
  Vector<Index> with_weight_;
};

}  // namespace finitesum
