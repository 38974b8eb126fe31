// Sums over rows and columns that set the scale of steps and stop tests.
#pragma once

#include "kernels/kernels.hpp"
#include "kernels/target/dense_row.hpp"
#include "kernels/target/linear_algebra.hpp"

namespace finitesum::FINITESUM_TARGET {

// Calls body(tile, upcoming, weights) for tiles that hold a row from each quarter of the range, since memory
// streams fastest so. Rows that fill up the last tiles have no weight.
template <class T, class Body>
FINITESUM_INLINE void for_each_spread_tile(const Table<T>& table, const T* weights, size_t first, size_t last,
                                           Body&& body) {
  const size_t quarter = ceil_div(last - first, tile_rows), lead = 1 + 1024 / (table.n_columns * sizeof(T));
  const auto row_at = [&](size_t i) FINITESUM_LAMBDA { return dense_row(table, i < last ? i : last - 1); };
  for (size_t i = first; i < first + quarter; ++i) {
    const T *tile[tile_rows], *upcoming[tile_rows];
    double weight[tile_rows];
    unrolled<tile_rows>([&](auto r) FINITESUM_LAMBDA {
      const size_t row = i + r * quarter;
      tile[r] = row_at(row);
      upcoming[r] = lead > 1 ? row_at(row + lead) : tile[r];
      weight[r] = row >= last ? 0.0 : weights ? double(weights[row]) : 1.0;
    });
    body(tile, upcoming, weight);
  }
}

// For a single column, whose vectors go along the rows.
template <class T>
void add_sums_along(const T* cells, const T* weights, size_t count, const ColumnSums& sums) {
  const auto total = [&](auto&& term) FINITESUM_LAMBDA {
    return sum_over(count, [&](auto read, auto) FINITESUM_LAMBDA {
      using V = decltype(read(cells));
      return term(read(cells), read(cells) - V(*sums.origin), weights ? read(weights) : V(1));
    });
  };
  *sums.signed_sum +=
      total([](auto, auto distance, auto weight) FINITESUM_LAMBDA { return weight * distance; });
  *sums.absolute_sum +=
      total([](auto, auto distance, auto weight) FINITESUM_LAMBDA { return xsimd::abs(weight * distance); });
  *sums.square_sum +=
      total([](auto, auto distance, auto weight) FINITESUM_LAMBDA { return weight * distance * distance; });
  *sums.nonzero_weight += total([](auto x, auto, auto weight)
                                    FINITESUM_LAMBDA { return choose(x == 0.0, decltype(x)(0), weight); });
}

template <class T>
void add_column_sums(const Table<T>& table, const T* weights, size_t first, size_t last,
                     const ColumnSums& sums) {
  if (table.n_columns == 1)
    return add_sums_along(table.values + first, weights ? weights + first : nullptr, last - first, sums);
  const RowReader<T, double> reader(table.n_columns, 0);
  for_each_spread_tile(
      table, weights, first, last, [&](auto& tile, auto& upcoming, auto& weight) FINITESUM_LAMBDA {
        reader.for_each_vector(fetching(upcoming), [&, sums](size_t column, auto read) FINITESUM_LAMBDA {
          if (column == table.n_columns) return;
          const Vec<double> origin = load(sums.origin + column);
          Vec<double> signed_sum = load(sums.signed_sum + column),
                      absolute_sum = load(sums.absolute_sum + column),
                      square_sum = load(sums.square_sum + column),
                      nonzero_weight = load(sums.nonzero_weight + column);
          unrolled<tile_rows>([&](auto r) FINITESUM_LAMBDA {
            const Vec<double> x = read(tile[r]), distance = x - origin, weighted = weight[r] * distance;
            nonzero_weight += select(x == 0.0, zeros<double>(), Vec<double>(weight[r]));
            signed_sum += weighted;
            absolute_sum += abs(weighted);
            square_sum = fma(weighted, distance, square_sum);
          });
          store(sums.signed_sum + column, signed_sum);
          store(sums.absolute_sum + column, absolute_sum);
          store(sums.square_sum + column, square_sum);
          store(sums.nonzero_weight + column, nonzero_weight);
        });
      });
}

template <class T>
double largest_row(const Features<T>& features, const T* weights, size_t first, size_t last) {
  double largest = 0;
  const auto consider = [&](double norm) FINITESUM_LAMBDA {
    if (norm > largest || norm != norm) largest = norm;
  };
  if (features.table.is_sparse()) {
    features.table.sparsity.visit([&](auto*, auto* starts) FINITESUM_LAMBDA {
      for (size_t i = first; i < last; ++i) {
        const T* x = features.table.values + starts[i];
        const double squares = sum_over(size_t(starts[i + 1] - starts[i]),
                                        [&](auto read, auto) FINITESUM_LAMBDA { return read(x) * read(x); });
        consider((squares + features.constant) * (weights ? double(weights[i]) : 1.0));
      }
    });
    return largest;
  }
  const RowReader<T, double> reader(features.table.n_columns, features.constant);
  for_each_spread_tile(
      features.table, weights, first, last, [&](auto& tile, auto& upcoming, auto& weight) FINITESUM_LAMBDA {
        Vec<double> sums[tile_rows] = {0.0, 0.0, 0.0, 0.0};
        reader.for_each_vector(fetching(upcoming), [&](size_t, auto read) FINITESUM_LAMBDA {
          unrolled<tile_rows>([&](auto r)
                                  FINITESUM_LAMBDA { sums[r] = fma(read(tile[r]), read(tile[r]), sums[r]); });
        });
        double norms[tile_rows];
        store_four_sums(norms, sums);
        unrolled<tile_rows>([&](auto r) FINITESUM_LAMBDA { consider(norms[r] * weight[r]); });
      });
  return largest;
}

}  // namespace finitesum::FINITESUM_TARGET
