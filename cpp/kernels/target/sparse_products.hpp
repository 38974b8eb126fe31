// Products of a packed argument with a block of sparse rows. Several outputs go as vectors, since they lie
// side by side.
#pragma once

#include "kernels/kernels.hpp"
#include "kernels/target/simd.hpp"

namespace finitesum::FINITESUM_TARGET {

// Calls body(i, values, columns, count) for each row of the block.
template <class T, class Body>
FINITESUM_INLINE void for_each_sparse_row(const Table<T>& table, Block rows, bool fetches_cells,
                                          Body&& body) {
  const T* values = table.values;
  const size_t reach = fetches_cells && rows.next != rows.index ? prefetch_reach(table) : 0;
  table.sparsity.visit([&](auto* columns, auto* starts) FINITESUM_LAMBDA {
    for (size_t i = 0; i < rows.count; ++i) {
      // One phase fetches where the next rows start, and the other what they hold.
      if (rows.next != rows.index) {
        fetches_cells ? prefetch_sparse_row(values, columns, starts, rows.upcoming(i), reach)
                      : prefetch(starts + rows.upcoming(i));
      }
      const auto first = starts[rows[i]];
      body(i, values + first, columns + first, static_cast<size_t>(starts[rows[i] + 1] - first));
    }
  });
}

template <class T, class C>
void sparse_margins(const Features<T>& features, Block rows, const C* argument, C* margins) {
  const size_t n_outputs = features.n_outputs;
  const C* intercepts = argument + features.table.n_columns * n_outputs;
  const C constant = features.constant;
  if (n_outputs == 1) {
    return for_each_sparse_row(
        features.table, rows, false, [&](size_t i, auto* x, auto* columns, size_t count) FINITESUM_LAMBDA {
          const auto term = [&](size_t at, size_t j) FINITESUM_LAMBDA { return C(x[at]) * argument[j]; };
          margins[i] = constant * intercepts[0] + sum_over_indices<C>(columns, count, term);
        });
  }
  for_each_sparse_row(
      features.table, rows, false, [&](size_t i, auto* x, auto* columns, size_t count) FINITESUM_LAMBDA {
        for (size_t k = 0; k < n_outputs; k += lanes<C>) {
          const auto weights = [&](size_t at) FINITESUM_LAMBDA {
            return load(argument + static_cast<size_t>(columns[at]) * n_outputs + k);
          };
          Vec<C> even = load(intercepts + k) * constant, odd = count % 2 ? weights(0) * C(x[0]) : zeros<C>();
          for (size_t at = count % 2; at < count; at += 2) {
            even = fma(Vec<C>(C(x[at])), weights(at), even);
            odd = fma(Vec<C>(C(x[at + 1])), weights(at + 1), odd);
          }
          C sums[lanes<C>];
          store(sums, even + odd);
          for (size_t lane = 0; lane < lanes<C> && k + lane < n_outputs; ++lane)
            margins[(k + lane) * max_block + i] = sums[lane];
        }
      });
}

template <class T, class C>
void sparse_accumulate(const Features<T>& features, Block rows, const C* factors, C* sum) {
  const size_t n_outputs = features.n_outputs;
  C* intercepts = sum + features.table.n_columns * n_outputs;
  const C constant = features.constant;
  if (n_outputs == 1) {
    // Rows in order are followed by the next block, which the hardware would not fetch meanwhile.
    const size_t first = rows[0], end = rows[rows.count - 1] + 1;
    const size_t lead = features.table.sparsity.visit([&](auto*, auto* starts) FINITESUM_LAMBDA {
      return end == first + rows.count ? static_cast<size_t>(starts[end] - starts[first]) : 0;
    });
    C total = 0;
    for_each_sparse_row(
        features.table, rows, true, [&](size_t i, auto* x, auto* columns, size_t count) FINITESUM_LAMBDA {
          const C factor = factors[i];
          total += factor;
          for_each_index(
              columns, count,
              [&](size_t, size_t at, size_t j) FINITESUM_LAMBDA { sum[j] += factor * C(x[at]); },
              [&](size_t at) FINITESUM_LAMBDA { prefetch(x + lead + at), prefetch(columns + lead + at); });
        });
    intercepts[0] += constant * total;
    return;
  }
  for_each_sparse_row(
      features.table, rows, true, [&](size_t i, auto* x, auto* columns, size_t count) FINITESUM_LAMBDA {
        for (size_t k = 0; k < n_outputs; k += lanes<C>) {
          // Lanes beyond the last output add zeros to the next column's.
          C by_lane[lanes<C>] = {};
          for (size_t lane = 0; lane < lanes<C> && k + lane < n_outputs; ++lane)
            by_lane[lane] = factors[(k + lane) * max_block + i];
          const Vec<C> factor = load(by_lane);
          const auto add = [&](C* to, C multiple)
                               FINITESUM_LAMBDA { store(to, fma(factor, Vec<C>(multiple), load(to))); };
          for (size_t at = 0; at < count; ++at)
            add(sum + static_cast<size_t>(columns[at]) * n_outputs + k, x[at]);
          add(intercepts + k, constant);
        }
      });
}

inline ColumnScan scan_columns(const Sparsity& sparsity, size_t first_row, size_t last_row) {
  return sparsity.visit([&](auto* columns, auto* starts) FINITESUM_LAMBDA {
    using Unsigned = std::make_unsigned_t<std::decay_t<decltype(*columns)>>;
    const auto begin = starts[first_row], end = starts[last_row];
    // Counts the falls in one flat, vectorised loop, and then excuses those between rows.
    Unsigned largest = begin < end ? Unsigned(columns[begin]) : 0, n_falls = 0;
    for (auto at = static_cast<size_t>(begin) + 1; at < static_cast<size_t>(end); ++at) {
      largest = Unsigned(columns[at]) > largest ? Unsigned(columns[at]) : largest;
      n_falls += columns[at] <= columns[at - 1];
    }
    for (size_t row = first_row + 1; row < last_row; ++row) {
      const auto at = starts[row];
      if (at != starts[row - 1] && at < end) n_falls -= columns[at] <= columns[at - 1];
    }
    return ColumnScan{largest, n_falls == 0};
  });
}

}  // namespace finitesum::FINITESUM_TARGET
