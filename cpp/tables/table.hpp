#pragma once

#include "support/basics.hpp"

namespace finitesum {

// Where the stored cells of a CSR matrix lie. Within a row, columns may come in any order, but only once.
struct Sparsity {
  const void* columns = nullptr;
  const void* row_starts = nullptr;  // null for a dense matrix
  bool is_wide = false;              // both arrays hold int64 rather than int32
  size_t n_stored = 0;

  // Calls body(columns, row_starts) with their true type.
  template <class Body>
  FINITESUM_INLINE auto visit(Body&& body) const {
    using Wide = const std::int64_t*;
    using Narrow = const std::int32_t*;
    if (is_wide) return body(static_cast<Wide>(columns), static_cast<Wide>(row_starts));
    return body(static_cast<Narrow>(columns), static_cast<Narrow>(row_starts));
  }
};

// A view of somebody else's matrix, row after row. A sparse one must have passed check_sparsity.
template <class T = float>
struct Table {
  const T* values = nullptr;
  size_t n_rows = 0;
  size_t n_columns = 0;
  Sparsity sparsity{};

  FINITESUM_INLINE bool is_sparse() const { return sparsity.row_starts; }
  FINITESUM_INLINE size_t n_stored() const { return is_sparse() ? sparsity.n_stored : n_rows * n_columns; }
  FINITESUM_INLINE size_t n_stored(size_t row) const {
    if (!is_sparse()) return n_columns;
    return sparsity.visit([&](auto*, auto* starts)
                              FINITESUM_LAMBDA { return size_t(starts[row + 1] - starts[row]); });
  }

  // Calls body(column, value) for each stored cell of a row.
  template <class Body>
  FINITESUM_INLINE void for_each_in_row(size_t row, Body&& body) const {
    if (!is_sparse()) {
      for (size_t j = 0; j < n_columns; ++j) body(j, values[row * n_columns + j]);
      return;
    }
    sparsity.visit([&](auto* columns, auto* starts) FINITESUM_LAMBDA {
      const auto end = static_cast<size_t>(starts[row + 1]);
      for (auto at = static_cast<size_t>(starts[row]); at < end; ++at)
        body(static_cast<size_t>(columns[at]), values[at]);
    });
  }
};

// Calls body(lane, at, indices[at]) for each `at` below `count`, and pace(at) before each whole run of eight.
// Sums by `lane`, which is below 4, need not wait for each other. Such loops are bound by their loads, so
// narrow indices are loaded in pairs.
template <class I, class Body, class Pace>
FINITESUM_INLINE void for_each_index(const I* indices, size_t count, Body&& body, Pace&& pace) {
  const auto two = [&](size_t lane, size_t at) FINITESUM_LAMBDA {
    constexpr bool in_pairs = sizeof(I) == 4 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
    std::uint64_t word;
    __builtin_memcpy(&word, indices + at, sizeof(word));
    body(lane, at, in_pairs ? size_t(word & 0xffffffff) : size_t(indices[at]));
    body(lane + 1, at + 1, in_pairs ? size_t(word >> 32) : size_t(indices[at + 1]));
  };
  size_t at = 0;
  for (; at + 8 <= count; at += 8) {
    pace(at);
    two(0, at), two(2, at + 2), two(0, at + 4), two(2, at + 6);
  }
  if (count & 4) two(0, at), two(2, at + 2), at += 4;
  if (count & 2) two(0, at), at += 2;
  if (count & 1) body(2, at, size_t(indices[at]));
}

// The sum of term(at, indices[at]).
template <class Sum, class I, class Term>
FINITESUM_INLINE Sum sum_over_indices(const I* indices, size_t count, Term&& term) {
  Sum sums[4] = {};
  for_each_index(
      indices, count,
      [&](size_t lane, size_t at, size_t index) FINITESUM_LAMBDA { sums[lane] += term(at, index); },
      [](size_t) FINITESUM_LAMBDA {});
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// How many cells of a row to fetch. It is the same for all rows, which keeps the loop predictable; beyond 128
// the hardware has taken over.
template <class T>
FINITESUM_INLINE size_t prefetch_reach(const Table<T>& table) {
  const size_t mean = table.n_stored() / table.n_rows;
  return mean < 128 ? mean : 128;
}

template <class T, class I>
FINITESUM_INLINE void prefetch_sparse_row(const T* values, const I* columns, const I* starts, size_t row,
                                          size_t reach) {
  const auto fetch = [&](const auto* cells) FINITESUM_LAMBDA {
    for (size_t at = 0; at < reach; at += cache_line / sizeof(*cells)) prefetch(cells + starts[row] + at);
    prefetch(cells + starts[row + 1]);
  };
  fetch(values);
  fetch(columns);
}

// Some rows of a table. The list goes on to `n_known`, so that kernels can fetch ahead.
struct Rows {
  const Index* index;
  size_t count;
  size_t n_known;

  FINITESUM_INLINE size_t operator[](size_t i) const { return static_cast<size_t>(index[i]); }
  FINITESUM_INLINE size_t clamped(size_t i) const { return (*this)[i < n_known ? i : n_known - 1]; }
  FINITESUM_INLINE Rows slice(size_t first, size_t length) const {
    return {index + first, length, n_known - first};
  }
};

}  // namespace finitesum
