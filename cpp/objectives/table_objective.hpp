#pragma once

#include <string>

#include "objectives/linear_model.hpp"
#include "scaling/data_scales.hpp"
#include "scaling/fixed_scales.hpp"

namespace finitesum {

// A linear model over a table in memory. It keeps views of X and y, which must outlive it and not change.
template <class T = float>
class TableObjective final : public LinearModel {
 public:
  // `loss` is the name of one in losses/. y has a row for each row of X, and so has `weights` unless it is
  // null.
  TableObjective(const std::string& loss, const Table<T>& X, const Table<T>& y,
                 const LinearOptions& options = {}, const double* weights = nullptr);

  const Terms<T>& terms() const { return terms_; }
  // Of the weights as they were given. Those of the terms have mean 1.
  double mean_weight() const { return mean_weight_; }

  // For the automatic rates: scales that have seen no row, those of all rows, and the table through those.
  DataScales empty_scales() const;
  const DataScales& scales() const;
  const FixedScales<T>& fixed_scales() const;

  Point point_with_curvatures(Vector<double> theta) const;

  void evaluate_loss(const double* theta, Rows batch, Arithmetic arithmetic, double* value,
                     double* gradient) const override;
  Vector<double> loss_hessian(const double* theta, Rows batch, Arithmetic arithmetic,
                              const double* centre) const override;
  void loss_hessian_product(const double* theta, Rows batch, const double* direction,
                            double* product) const override;
  Vector<double> spread_hessian(const double* theta, size_t n_rows, const double* centre) const override;
  Costs costs() const override;
  DataMoments measure() const override;
  double largest_row() const override;
  double hidden_descent(const Vector<double>& theta, Constraints constraints, double allowed) const override;
  void blame_data() const override;

 private:
  double mean_weight_ = 1;
  Vector<T> weights_;
  Terms<T> terms_;
  Cached<double> largest_row_;
  Cached<DataScales> scales_;
  Cached<FixedScales<T>> fixed_scales_;
};

}  // namespace finitesum
