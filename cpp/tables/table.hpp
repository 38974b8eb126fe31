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
