#pragma once

#include "kernels/target/simd.hpp"
#include "kernels/terms.hpp"

namespace finitesum::FINITESUM_TARGET {

template <size_t value>
using Constant = std::integral_constant<size_t, value>;

// Reads dense rows as whole vectors. The last vector holds the remaining columns and then the constant, so
// neither the remainder nor the intercept needs code of its own. If the number of vectors is known, loops
// over them unroll.
template <class T, class C, size_t known_vectors = 0>
class RowReader {
 public:
  static constexpr bool is_unrolled = known_vectors > 0;

  FINITESUM_INLINE RowReader(size_t n_columns, T constant)
      : n_columns_(n_columns),
        last_at_(is_unrolled ? (known_vectors - 1) * lanes<C> : n_columns / lanes<C> * lanes<C>),
        load_remainder_(n_columns - last_at_),
        constant_(select(load(lane_number<C>) == C(n_columns - last_at_), Vec<C>(C(constant)), zeros<C>())) {}

  FINITESUM_INLINE Vec<C> last(const T* row) const { return load_remainder_(row + last_at_) | constant_; }

  // The vector at a column that may be the last, or just before or after it.
  FINITESUM_INLINE Vec<C> near_end(const T* row, size_t column) const {
    return column == last_at_ ? last(row) : column < last_at_ ? load_as<C>(row + column) : zeros<C>();
  }

  // Calls body(column, read) for each vector, where read(row) gives that vector of a row. Meanwhile it calls
  // fetch(column) for each cache line's worth, so that other rows can be fetched at an even pace.
  template <class Fetch, class Body>
  FINITESUM_INLINE void for_each_vector(Fetch&& fetch, Body&& body) const {
    constexpr size_t line = cache_line / sizeof(T);
    const auto visit = [&](size_t column) FINITESUM_LAMBDA {
      body(column, [&](const T* row) FINITESUM_LAMBDA { return load_as<C>(row + column); });
    };
    if constexpr (is_unrolled) {
      unrolled<ceil_div(known_vectors * lanes<C>, line)>([&](auto i) FINITESUM_LAMBDA { fetch(i * line); });
      fetch(n_columns_ - 1);
      unrolled<known_vectors - 1>([&](auto i) FINITESUM_LAMBDA { visit(i * lanes<C>); });
    } else {
      size_t column = 0;
      for (; column + line <= last_at_; column += line) {
        fetch(column);
        unrolled<line / lanes<C>>([&](auto i) FINITESUM_LAMBDA { visit(column + i * lanes<C>); });
      }
      fetch(column - (column == n_columns_));
      fetch(n_columns_ - 1);
      for (; column < last_at_; column += lanes<C>) visit(column);
    }
    body(last_at_, [&](const T* row) FINITESUM_LAMBDA { return last(row); });
  }

 private:
  size_t n_columns_;
  size_t last_at_;
  PartialLoad<T, C> load_remainder_;
  Vec<C> constant_;
};

// A `fetch` for that.
template <class T, size_t count>
FINITESUM_INLINE auto fetching(const T* const (&rows)[count]) {
  return [&rows](size_t column) FINITESUM_LAMBDA {
    unrolled<count>([&](auto i) FINITESUM_LAMBDA { prefetch(rows[i] + column); });
  };
}

template <class T>
FINITESUM_INLINE const T* dense_row(const Table<T>& table, size_t row) {
  return table.values + row * table.n_columns;
}

}  // namespace finitesum::FINITESUM_TARGET
