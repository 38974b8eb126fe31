// Sums of outer products of rows, from which Hessians are made.
#pragma once

#include "kernels/kernels.hpp"
#include "kernels/target/dense_row.hpp"

namespace finitesum::FINITESUM_TARGET {

template <class T, class C>
void centred_copy(const Features<T>& features, Block rows, const C* __restrict centre, C* __restrict out) {
  const RowReader<T, C> reader(features.table.n_columns, features.constant);
  const size_t stride = gram_stride<C>(features.table.n_columns + 1);
  for (size_t i = 0; i < rows.count; ++i, out += stride) {
    const T *row = dense_row(features.table, rows[i]),
            *upcoming[] = {dense_row(features.table, rows.upcoming(i))};
    reader.for_each_vector(fetching(upcoming), [&](size_t column, auto read) FINITESUM_LAMBDA {
      store(out + column, read(row) - load(centre + column));
    });
  }
}

template <class T>
void add_sparse_gram(const Features<T>& features, size_t row, const double* factors, size_t n_factors,
                     double* gram) {
  const size_t width = features.table.n_columns + 1;
  features.table.sparsity.visit([&](auto* all_columns, auto* starts) FINITESUM_LAMBDA {
    const T* x = features.table.values + starts[row];
    const auto* columns = all_columns + starts[row];
    const auto count = static_cast<size_t>(starts[row + 1] - starts[row]);
    const auto add_products = [&](size_t n, auto&& add) FINITESUM_LAMBDA {
      add(gram, features.constant, 1);
      for (size_t a = 0; a < count; ++a) {
        double* line = gram + (static_cast<size_t>(columns[a]) + 1) * width * n;
        const double along = x[a];
        add(line, along, features.constant);
        for (size_t b = 0; b <= a; ++b) add(line + (static_cast<size_t>(columns[b]) + 1) * n, along, x[b]);
      }
    };
    if (n_factors == 1) {
      return add_products(1, [factor = factors[0]](double* to, double u, double v)
                                 FINITESUM_LAMBDA { *to += factor * u * v; });
    }
    add_products(n_factors, [&](double* __restrict to, double u, double v) FINITESUM_LAMBDA {
      for (size_t i = 0; i < n_factors; ++i) to[i] += factors[i] * (u * v);
    });
  });
}

// Tiles of six rows by two vectors fill twelve registers with sums.
template <class C>
void add_gram(const C* rows, const C* factors, size_t count, size_t width, C* gram) {
  using V = Vec<C>;
  constexpr size_t gram_rows = 6, half = lanes<C>;
  const size_t stride = gram_stride<C>(width);
  alignas(cache_line) C panel[max_block][2 * half];
  for (size_t b = 0; b < width; b += 2 * half) {
    for (size_t i = 0; i < count; ++i) {
      unrolled<2>([&](auto h) FINITESUM_LAMBDA {
        store(panel[i] + h * half, load(rows + i * stride + b + h * half) * factors[i]);
      });
    }
    for (size_t a = b; a < width; a += gram_rows) {
      C* tile = gram + b * stride + a * 2 * half;
      V sums[2 * gram_rows];
      unrolled<2 * gram_rows>([&](auto s) FINITESUM_LAMBDA { sums[s] = load(tile + s * half); });
      const C* column = rows + a;
#pragma GCC unroll 2
      for (size_t i = 0; i < count; ++i, column += stride) {
        const V low = load(panel[i]), high = load(panel[i] + half);
        unrolled<gram_rows>([&](auto r) FINITESUM_LAMBDA {
          const V x(column[r]);
          sums[2 * r] = fma(x, low, sums[2 * r]);
          sums[2 * r + 1] = fma(x, high, sums[2 * r + 1]);
        });
      }
      unrolled<2 * gram_rows>([&](auto s) FINITESUM_LAMBDA { store(tile + s * half, sums[s]); });
    }
  }
}

}  // namespace finitesum::FINITESUM_TARGET
