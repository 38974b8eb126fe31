#pragma once

#include <numeric>

#include "kernels/terms.hpp"
#include "scaling/column_scales.hpp"

namespace finitesum {

// The rows that have weight, in a fixed order that follows no order the table could be in.
template <class W>
Vector<Index> scrambled_rows(size_t n_rows, const W* weights) {
  constexpr double golden_ratio = 0.6180339887498949;
  auto stride = static_cast<size_t>(golden_ratio * static_cast<double>(n_rows));
  while (std::gcd(stride, n_rows) != 1) ++stride;
  Vector<Index> rows;
  rows.reserve(n_rows);
  for (size_t i = 0, row = 0; i < n_rows; ++i, row += stride, row -= row >= n_rows ? n_rows : 0) {
    if (!weights || weights[row] > 0) rows.push_back(row);
  }
  return rows;
}

// The scales of X, and of y if that is real.
struct DataScales {
  ColumnScales columns, targets;

  DataScales(size_t n_columns, size_t n_outputs, const Loss& loss, bool has_intercept, double precision,
             double target_precision)
      : columns(n_columns, has_intercept, precision),
        // A robust loss promises to bear many outliers: here a quarter of the targets.
        targets(loss.target_kind == TargetKind::real ? n_outputs : 0, has_intercept, target_precision,
                loss.smoothness == Smoothness::quadratic ? ColumnScales::usual_limit : 2) {
    for (size_t k = 0; k < targets.n_columns(); ++k) targets.place(k);
  }

  // Takes in all rows that have weight.
  template <class T, class Y>
  void survey(const Table<T>& X, const Table<Y>& y, const Y* weights) {
    RowBuffer scaled;
    std::vector<Revision> revisions;
    const Vector<Index> rows = scrambled_rows(X.n_rows, weights);
    const size_t size = stage_rows(X);
    for (size_t first = 0; first < rows.size(); first += size) {
      poll_interrupt();
      const Rows part = list_of(rows).slice(first, std::min(size, rows.size() - first));
      columns.take_in(X, part, scaled, revisions);
      if (targets.n_columns()) targets.take_in(y, part, scaled, revisions);
    }
  }

  void merge(const DataScales& other) {
    columns.merge(other.columns);
    targets.merge(other.targets);
  }

  ColumnRecord target(size_t output) const { return targets[ColumnScales::first_slot + output]; }
};

// How far margins have to move, and the derivative's size before they have.
struct MarginUnits {
  double margin = 1.5, derivative = 0.5;  // for classes, in logits

  MarginUnits() = default;
  MarginUnits(const Loss& loss, double parameter, double inverse_target_scale)
      : margin(inverse_target_scale > 0 ? 1 / inverse_target_scale : 0),
        derivative(std::abs(loss.in_double.derivative(margin, 0, parameter))) {}
};

}  // namespace finitesum
