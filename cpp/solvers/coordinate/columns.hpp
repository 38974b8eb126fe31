#pragma once

#include "kernels/vectors.hpp"
#include "tables/table.hpp"

namespace finitesum {

// A copy of some columns of a table, each contiguous, after a column of constants. Those of a sparse table
// stay sparse unless they are centred.
template <class T>
class Columns {
 public:
  // Of a sparse table, all must be chosen. `centre` has a value to subtract for each column of the table, or
  // is null.
  Columns(const Table<T>& table, T constant, const Vector<Index>& chosen, const double* centre);

  size_t n_rows() const { return n_rows_; }
  size_t size() const { return starts_.size() - 1; }
  size_t n_stored(size_t column) const { return starts_[column + 1] - starts_[column]; }

  // Asks for the start of a column, after which the hardware takes over.
  void fetch(size_t column) const {
    for (size_t line = 0; line < 4; ++line) prefetch(at(column) + line * cache_line / sizeof(T));
    for (size_t line = 0; line < 2 && !is_full(column); ++line)
      prefetch(rows_of(column) + line * cache_line / 4);
  }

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
    const T* x = at(column);
    for_each_index(
        rows_of(column), n_stored(column),
        [=](size_t, size_t k, size_t i) { y[i] += factor * x[k] * weights[i]; }, [](size_t) {});
  }

 private:
  void copy_dense(const Table<T>& table, const Vector<Index>& chosen, const double* centre);
  void copy_sparse(const Table<T>& table, const double* centre);

  bool is_full(size_t column) const { return n_stored(column) == n_rows_; }
  const T* at(size_t column) const { return values_.data() + starts_[column]; }
  const std::uint32_t* rows_of(size_t column) const { return rows_.data() + starts_[column]; }

  template <class Term>
  double sum_over(size_t column, Term term) const {
    return sum_over_indices<double>(rows_of(column), n_stored(column),
                                    [term, x = at(column)](size_t k, size_t i) { return term(i, x[k]); });
  }

  VectorKernels<T> kernels_;
  size_t n_rows_;
  Vector<size_t> starts_;
  Vector<T> values_;
  Vector<std::uint32_t> rows_;  // unused by full columns
};

}  // namespace finitesum
