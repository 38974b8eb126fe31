#pragma once

#include "kernels/vectors.hpp"
#include "tables/table.hpp"

namespace finitesum {

// A copy of some columns of a table, each contiguous, after a column of constants. Those of a sparse table
// stay sparse unless they are centred.
template <class T>
class Columns {
 public:
  // `centre` has a value to subtract for each column of the table, or is null.
  Columns(const Table<T>& table, T constant, const Vector<Index>& chosen, const double* centre);

  size_t n_rows() const { return n_rows_; }
  size_t size() const { return starts_.size() - 1; }
  size_t n_stored() const { return starts_.back(); }
  size_t n_stored(size_t column) const { return starts_[column + 1] - starts_[column]; }

  // These take vectors with an entry for each row.
  double dot(size_t column, const double* y) const {
    if (is_full(column)) return kernels_.dot(at(column), y, n_rows_);
    return sum_over(column, [&](size_t i, double x) { return x * y[i]; });
  }
  double weighted_square(size_t column, const double* weights) const {
    if (is_full(column)) return kernels_.weighted_square(at(column), weights, n_rows_);
    return sum_over(column, [&](size_t i, double x) { return x * x * weights[i]; });
  }
  double weighted_dot(size_t column, const double* weights, const double* y) const {
    if (is_full(column)) return kernels_.weighted_dot(at(column), weights, y, n_rows_);
    return sum_over(column, [&](size_t i, double x) { return x * weights[i] * y[i]; });
  }
  void add_multiple(double factor, size_t column, const double* weights, double* y) const {
    if (is_full(column)) return kernels_.add_multiple(factor, at(column), weights, y, n_rows_);
    const size_t end = starts_[column + 1];
#pragma GCC unroll 4
    for (size_t k = starts_[column]; k < end; ++k) y[rows_[k]] += factor * values_[k] * weights[rows_[k]];
  }

 private:
  void copy_dense(const Table<T>& table, const Vector<Index>& chosen, const double* centre);
  void copy_sparse(const Table<T>& table, const Vector<Index>& chosen, const double* centre);

  bool is_full(size_t column) const { return n_stored(column) == n_rows_; }
  const T* at(size_t column) const { return values_.data() + starts_[column]; }

  template <class Term>
  double sum_over(size_t column, Term term) const {
    double sums[4] = {};
    size_t k = starts_[column];
    for (const size_t end = starts_[column + 1]; k + 4 <= end; k += 4) {
      for (size_t u = 0; u < 4; ++u) sums[u] += term(rows_[k + u], values_[k + u]);
    }
    for (; k < starts_[column + 1]; ++k) sums[0] += term(rows_[k], values_[k]);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  VectorKernels<T> kernels_;
  size_t n_rows_;
  Vector<size_t> starts_;
  Vector<T> values_;
  Vector<std::uint32_t> rows_;  // unused by full columns
};

}  // namespace finitesum
