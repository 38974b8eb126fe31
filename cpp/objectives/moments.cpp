#include "objectives/moments.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "kernels/kernels.hpp"
#include "support/pieces.hpp"

namespace finitesum {

namespace {

// For each column, the weighted sums of the distance from the origin, of its size and of its square, and the
// weight of the cells other than zero.
struct Sums {
  double distance, size, square, weight;

  void add(double share, double from_origin) {
    distance += share * from_origin;
    size += share * std::abs(from_origin);
    square += share * from_origin * from_origin;
    weight += share;
  }
};

template <class T>
Vector<Sums> column_sums(const Table<T>& table, const T* weights, size_t first, size_t last,
                         const Vector<double>& origin) {
  Vector<Sums> sums(table.n_columns);
  if (table.is_sparse()) {
    table.sparsity.visit([&](auto* columns, auto* starts) {
      constexpr size_t lead = 24;
      const auto end = static_cast<size_t>(starts[last]);
      for (size_t i = first, at = static_cast<size_t>(starts[first]); i < last; ++i) {
        if (i % 1024 == 0) poll_interrupt();
        const double weight = weights ? weights[i] : 1;
        for (const auto row_end = static_cast<size_t>(starts[i + 1]); at < row_end; ++at) {
          const auto j = size_t(columns[at]), later = size_t(columns[std::min(at + lead, end - 1)]);
          prefetch(&sums[later]);
          prefetch(&origin[later]);
          if (table.values[at] != 0) sums[j].add(weight, table.values[at] - origin[j]);
        }
      }
    });
    return sums;
  }
  const size_t stride = origin.size();
  Vector<double> planes(4 * stride);
  kernels().get<StatisticsKernels<T>>().add_column_sums(
      table, weights, first, last,
      {origin.data(), &planes[0], &planes[stride], &planes[2 * stride], &planes[3 * stride]});
  for (size_t j = 0; j < sums.size(); ++j)
    sums[j] = {planes[j], planes[stride + j], planes[2 * stride + j], planes[3 * stride + j]};
  return sums;
}

}  // namespace

template <class T>
Moments column_moments(const Table<T>& table, const T* weights) {
  const size_t n = table.n_rows, p = table.n_columns;
  // Distances from a row that counts, so that an offset costs no digits and a constant comes out exact.
  const size_t typical = weights ? static_cast<size_t>(std::max_element(weights, weights + n) - weights) : 0;
  Vector<double> origin(padded(p + 1));
  table.for_each_in_row(typical, [&](size_t j, T value) { origin[j] = value; });

  std::vector<Vector<Sums>> parts(std::min(count_tasks(table.n_stored(), p), n));
  parallel_for(parts.size(), [&](size_t i) {
    parts[i] = column_sums(table, weights, task_begin(n, i, parts.size()), task_begin(n, i + 1, parts.size()),
                           origin);
  });
  const double total = weights ? std::accumulate(weights, weights + n, 0.0) : static_cast<double>(n);

  Moments moments{Vector<double>(p), Vector<double>(p), Vector<double>(p)};
  const double share = 1 / total;
  for_each_entry(p, [&](size_t j) {
    Sums sums{};
    for (const auto& part : parts) {
      sums = {sums.distance + part[j].distance, sums.size + part[j].size, sums.square + part[j].square,
              sums.weight + part[j].weight};
    }
    const double density = sums.weight * share;
    // The zeros of a sparse table, unless only rounding says that there are any.
    if (table.is_sparse() && total - sums.weight > 1e-12 * total) sums.add(total - sums.weight, -origin[j]);
    if (sums.size == 0 && origin[j] == 0) return;
    const double shift = sums.distance * share, distance = sums.size * share, square = sums.square * share;
    moments.mean[j] = origin[j] + shift;
    // Where squares leave the range of double, the mean distance stands in.
    const bool in_range = square > 1e-290 && square < 1e290;
    moments.deviation[j] = in_range ? std::sqrt(std::max(square - shift * shift, 0.0)) : distance;
    if (density > 0 && density < 0.5) moments.even_deviation[j] = distance / std::sqrt(density);
  });
  return moments;
}

template <class T>
double largest_row(const Features<T>& features, const T* weights) {
  const size_t n = features.table.n_rows;
  Vector<double> parts(std::min(count_tasks(features.table.n_stored()), n));
  parallel_for(parts.size(), [&](size_t i) {
    parts[i] = kernels().get<StatisticsKernels<T>>().largest_row(
        features, weights, task_begin(n, i, parts.size()), task_begin(n, i + 1, parts.size()));
  });
  return *std::max_element(parts.begin(), parts.end(),
                           [](double a, double b) { return a < b || std::isnan(b); });
}

template <class T>
Moments target_moments(const Terms<T>& terms) {
  const Table<T>& y = terms.targets;
  if (terms.loss->target_kind == TargetKind::real) return column_moments(y, terms.weights);
  const bool binary = terms.loss->target_kind == TargetKind::binary;
  Vector<double> shares(terms.features.n_outputs + binary);
  double total = 0;
  for (size_t i = 0; i < y.n_rows; ++i) {
    const double weight = terms.weights ? terms.weights[i] : 1;
    shares[binary ? y.values[i] <= 0 : static_cast<size_t>(y.values[i])] += weight;
    total += weight;
  }
  Moments moments;
  for (size_t k = 0; k < terms.features.n_outputs; ++k) {
    const double share = shares[k] / total;
    moments.mean.push_back(share);
    moments.deviation.push_back(std::sqrt(share * (1 - share)));
  }
  return moments;
}

template Moments column_moments(const Table<float>&, const float*);
template Moments column_moments(const Table<double>&, const double*);
template double largest_row(const Features<float>&, const float*);
template double largest_row(const Features<double>&, const double*);
template Moments target_moments(const Terms<float>&);
template Moments target_moments(const Terms<double>&);

}  // namespace finitesum
