// Products of a packed argument with a block of dense rows, in tiles of rows by outputs.
#pragma once

#include "kernels/target/dense_row.hpp"

namespace finitesum::FINITESUM_TARGET {

enum class Phase { margins, accumulate };

// Calls sweep(reader, n_outputs, output) for groups of up to three outputs: with a tile's rows they make
// twelve sums, which is what sixteen registers can hold.
template <class T, class C, class Sweep>
FINITESUM_INLINE void for_each_group(const Features<T>& features, Sweep&& sweep) {
  // Up to so many vectors, a row costs little more than a loop's upkeep.
  constexpr size_t most_unrolled = 6;
  const size_t n_columns = features.table.n_columns, n_full = n_columns / lanes<C>;
  if (features.n_outputs == 1 && n_full < most_unrolled) {
    return unrolled<most_unrolled>([&](auto known) FINITESUM_LAMBDA {
      if (n_full == known) sweep(RowReader<T, C, known + 1>(n_columns, features.constant), Constant<1>(), 0);
    });
  }
  const RowReader<T, C> reader(n_columns, features.constant);
  size_t output = 0;
  // Four outputs go better as two and two than as three and one.
  for (; output + 3 <= features.n_outputs && output + 4 != features.n_outputs; output += 3)
    sweep(reader, Constant<3>(), output);
  for (; output + 2 <= features.n_outputs; output += 2) sweep(reader, Constant<2>(), output);
  if (output < features.n_outputs) sweep(reader, Constant<1>(), output);
}

// Calls body(i, tile, for_each_vector) for each tile of rows from i. A short last tile repeats its last row.
template <class T, class Reader, class Body>
FINITESUM_INLINE void for_each_tile(const Table<T> table, const Reader& reader, Block rows, Phase phase,
                                    bool fetches, Body&& body) {
  // Short rows are fetched line by line, half of the next block in each phase, so that memory is never idle.
  // Long rows only need a start: the hardware then streams them faster than instructions can ask.
  const size_t row_bytes = table.n_columns * sizeof(T), half = phase == Phase::margins ? 0 : 2;
  fetches = fetches && rows.next != rows.index;
  const bool by_line = fetches && (Reader::is_unrolled || row_bytes <= longest_fetched_row);
  for (size_t i = 0; i < rows.count; i += tile_rows) {
    const T* tile[tile_rows];
    const T* upcoming[2] = {};

    const auto find = [&](auto within) FINITESUM_LAMBDA {
      const auto later = [&](size_t r)
                             FINITESUM_LAMBDA { return dense_row(table, rows.upcoming(within(i + r))); };
      unrolled<tile_rows>([&](auto r) FINITESUM_LAMBDA { tile[r] = dense_row(table, rows[within(i + r)]); });
      if (by_line) unrolled<2>([&](auto r) FINITESUM_LAMBDA { upcoming[r] = later(half + r); });
      if (Reader::is_unrolled || !fetches) return;
      // The hardware fetches on from the start of a row, also for those that the other phase will ask for.
      if (by_line && row_bytes > 256 && phase == Phase::margins) {
        unrolled<4>([&](auto k)
                        FINITESUM_LAMBDA { prefetch(later(2 + k / 2) + k % 2 * cache_line / sizeof(T)); });
      }
      if (by_line || phase == Phase::margins) return;
      for (size_t column = 0; column * sizeof(T) < 512; column += cache_line / sizeof(T))
        unrolled<tile_rows>([&](auto r) FINITESUM_LAMBDA { prefetch(later(r) + column); });
    };
    if (__builtin_expect(i + tile_rows <= rows.count, 1)) {
      find([](size_t at) FINITESUM_LAMBDA { return at; });
    } else {
      find([&](size_t at) FINITESUM_LAMBDA { return at < rows.count ? at : rows.count - 1; });
    }
    const auto fetch = [&](size_t column) FINITESUM_LAMBDA {
      if (by_line) fetching(upcoming)(column);
    };
    body(i, tile, [&](auto&& visit) FINITESUM_LAMBDA { reader.for_each_vector(fetch, visit); });
  }
}

template <class T, class C>
void dense_margins(const Features<T>& features, Block rows, const C* __restrict argument,
                   C* __restrict margins) {
  const size_t stride = padded(features.table.n_columns + 1);
  for_each_group<T, C>(features, [&](const auto& reader, auto n_outputs, size_t output) FINITESUM_LAMBDA {
    constexpr size_t n = decltype(n_outputs)::value;
    const auto multiply = [&](size_t i, auto& tile, auto for_each_vector) FINITESUM_LAMBDA {
      Vec<C> sums[n][tile_rows];
      unrolled<n * tile_rows>([&](auto at)
                                  FINITESUM_LAMBDA { sums[at / tile_rows][at % tile_rows] = zeros<C>(); });
      for_each_vector([&](size_t column, auto read) FINITESUM_LAMBDA {
        Vec<C> weights[n];
        unrolled<n>([&](auto k) FINITESUM_LAMBDA {
          weights[k] = in_register(load(argument + (output + k) * stride + column));
        });
        unrolled<tile_rows>([&](auto r) FINITESUM_LAMBDA {
          const Vec<C> x = n > 1 ? in_register(read(tile[r])) : read(tile[r]);
          unrolled<n>([&](auto k) FINITESUM_LAMBDA { sums[k][r] = fma(x, weights[k], sums[k][r]); });
        });
      });
      unrolled<n>([&](auto k)
                      FINITESUM_LAMBDA { store_four_sums(margins + (output + k) * max_block + i, sums[k]); });
    };
    for_each_tile(features.table, reader, rows, Phase::margins, output == 0, multiply);
  });
}

template <class T, class C>
void dense_accumulate(const Features<T>& features, Block rows, const C* __restrict factors,
                      C* __restrict sum) {
  const size_t stride = padded(features.table.n_columns + 1);
  for_each_group<T, C>(features, [&](const auto& reader, auto n_outputs, size_t output) FINITESUM_LAMBDA {
    constexpr size_t n = decltype(n_outputs)::value;
    // With few vectors, each tile would wait for the last one's sums, so it adds those only at its end.
    constexpr bool adds_last = std::decay_t<decltype(reader)>::is_unrolled;
    const auto add = [&](size_t i, auto& tile, auto for_each_vector) FINITESUM_LAMBDA {
      Vec<C> factor[n][tile_rows];
      unrolled<n * tile_rows>([&](auto at) FINITESUM_LAMBDA {
        factor[at / tile_rows][at % tile_rows] =
            Vec<C>(factors[(output + at / tile_rows) * max_block + i + at % tile_rows]);
      });
      for_each_vector([&](size_t column, auto read) FINITESUM_LAMBDA {
        C* first = sum + output * stride + column;
        Vec<C> totals[n];
        unrolled<n>([&](auto k)
                        FINITESUM_LAMBDA { totals[k] = adds_last ? zeros<C>() : load(first + k * stride); });
        unrolled<tile_rows>([&](auto r) FINITESUM_LAMBDA {
          const Vec<C> x = n > 1 ? in_register(read(tile[r])) : read(tile[r]);
          unrolled<n>([&](auto k) FINITESUM_LAMBDA { totals[k] = fma(x, factor[k][r], totals[k]); });
        });
        if constexpr (adds_last) totals[0] += load(first);
        unrolled<n>([&](auto k) FINITESUM_LAMBDA { store(first + k * stride, totals[k]); });
      });
    };
    for_each_tile(features.table, reader, rows, Phase::accumulate, output == 0, add);
  });
}

}  // namespace finitesum::FINITESUM_TARGET
