// Operations on whole vectors of doubles, for portable code.
#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/kernels.hpp"
#include "support/pieces.hpp"
#include "tables/checks.hpp"

namespace finitesum {

template <class T = double>
const VectorKernels<T>& vector_kernels() {
  return kernels().get<VectorKernels<T>>();
}

inline double dot(const double* x, const double* y, size_t size) {
  return reduce_pieces(
      size, [=](size_t first, size_t count) { return vector_kernels().dot(x + first, y + first, count); });
}

inline double dot(const Vector<double>& x, const Vector<double>& y) {
  return dot(x.data(), y.data(), x.size());
}

inline double norm(const Vector<double>& x) { return std::sqrt(dot(x, x)); }

// y += factor * x
inline void add_multiple(double factor, const double* x, double* y, size_t size) {
  for_each_piece(size, [=](size_t first, size_t count) {
    vector_kernels().add_multiple(factor, x + first, nullptr, y + first, count);
  });
}

inline void add_multiple(double factor, const Vector<double>& x, Vector<double>& y) {
  add_multiple(factor, x.data(), y.data(), x.size());
}

// The same, and then y . other
inline double add_multiple_then_dot(double factor, const double* x, double* y, const double* other,
                                    size_t size) {
  return reduce_pieces(size, [=](size_t first, size_t count) {
    return kernels().add_multiple_then_dot(factor, x + first, y + first, other + first, count);
  });
}

inline Vector<double> scaled(double factor, const Vector<double>& x) {
  return tabulate(x.size(), [factor, from = x.data()](size_t i) { return factor * from[i]; });
}

inline Vector<double> difference(const Vector<double>& x, const Vector<double>& y) {
  return tabulate(x.size(), [from = x.data(), less = y.data()](size_t i) { return from[i] - less[i]; });
}

template <class T>
bool all_finite(const Vector<T>& x) {
  return all_finite(x.data(), x.size());
}

}  // namespace finitesum
