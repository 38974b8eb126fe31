#pragma once

#include <algorithm>

#include "kernels/kernels.hpp"
#include "objectives/packing.hpp"
#include "support/vector.hpp"

namespace finitesum {

template <class T>
Packing packing_of(const Features<T>& features) {
  return (features.table.is_sparse() ? Packing::sparse : Packing::dense)(features.table.n_columns,
                                                                         features.n_outputs);
}

// About how many multiplications the margins of one row take.
template <class T>
size_t row_work(const Features<T>& features) {
  constexpr size_t loss_work = 12;
  const Table<T>& table = features.table;
  // A sparse cell costs several dense ones.
  const size_t cells = table.is_sparse() ? 4 * ceil_div(table.n_stored(), table.n_rows) : table.n_columns;
  return (cells + loss_work) * features.n_outputs;
}

// The last that is wanted of a loss.
enum class Order { value, derivatives, curvatures };

// One thread's walk over terms in blocks, each small enough to stay in the first-level cache from its margins
// to its share of the gradient. Rows are stored as T; the arithmetic is in C.
template <class T, class C>
class TermBlocks {
 public:
  // With `block_rows` 0, blocks are sized for the cache.
  explicit TermBlocks(const Terms<T>& terms, size_t block_rows = 0)
      : terms_(terms),
        products_(terms.features.table.is_sparse() ? kernels().get<ProductKernels<T, C>>().sparse
                                                   : kernels().get<ProductKernels<T, C>>().dense),
        block_rows_(block_rows ? block_rows : rows_per_block(terms.features.table)),
        plane_(terms.features.n_outputs * max_block),
        scratch_(4 * plane_ + max_block) {}

  // Goes on with other terms of the same kind.
  void use(const Terms<T>& terms) { terms_ = terms; }

  // Calls body(block) for terms `first` to `last` of a batch. This thread will go on at `then`.
  template <class Body>
  void for_each(Rows batch, size_t first, size_t last, size_t then, Body&& body) {
    if (!batch.index) return for_each_in_table(first, last, body);
    for (; first < last; first += block_rows_) {
      const size_t count = std::min(block_rows_, last - first);
      size_t next = first + count < last ? first + count : then;
      if (next + count > batch.n_known) next = first;
      body(Block{batch.index + first, batch.index + next, count});
    }
  }

  C* margins() { return scratch_.data(); }
  C* derivatives() { return margins() + plane_; }
  C* curvatures() { return margins() + 2 * plane_; }

  // Room of this thread's own, zero at first.
  C* spare(size_t size) {
    spare_.resize(size);
    return spare_.data();
  }

  void find_margins(Block block, const C* argument) {
    products_.margins(terms_.features, block, argument, margins());
  }

  // From the margins, finds what is asked for, times `scale` and the row's weight.
  void apply_loss(Block block, C scale, double* value_sum, Order order = Order::derivatives) {
    C* targets = margins() + 3 * plane_;
    C* weights = targets + plane_;
    const Table<T> y = terms_.targets;
    const auto gather = [&](size_t n_columns) {
      for (size_t k = 0; k < n_columns; ++k) {
#pragma GCC unroll 8
        for (size_t i = 0; i < block.count; ++i)
          targets[k * max_block + i] = y.values[block[i] * n_columns + k];
      }
    };
    y.n_columns == 1 ? gather(1) : gather(y.n_columns);
    if (block.next != block.index && y.n_rows * sizeof(T) > 1 << 18) {
      for (size_t i = 0; i < block.count; ++i) prefetch(y.values + block.upcoming(i) * y.n_columns);
    }
    if (terms_.weights) {
      for (size_t i = 0; i < block.count; ++i) weights[i] = scale * terms_.weights[block[i]];
    } else if (scale != filled_scale_ || block.count != n_filled_) {
      std::fill_n(weights, block.count, scale);
    }
    if (block.count < n_filled_) std::fill(weights + block.count, weights + n_filled_, C(0));
    filled_scale_ = scale;
    n_filled_ = block.count;
    terms_.loss->in(C()).evaluate({block.count, terms_.features.n_outputs, C(terms_.loss_parameter),
                                   margins(), targets, weights, derivatives(), value_sum,
                                   order == Order::curvatures ? curvatures() : nullptr,
                                   order != Order::value});
  }

  // Adds each row, times its derivatives, to a packed sum.
  void accumulate(Block block, C* sum) { products_.accumulate(terms_.features, block, derivatives(), sum); }

  // Adds a block's share of the mean loss of `batch_size` rows, and of its gradient. Either may be null.
  void add_mean_loss(Block block, const C* argument, size_t batch_size, double* value, C* gradient) {
    // The hardware keeps up with a steady stream, but not with one that pauses for the gradient.
    if (!gradient) block.next = block.index;
    find_margins(block, argument);
    apply_loss(block, C(1) / static_cast<C>(batch_size), value, gradient ? Order::derivatives : Order::value);
    if (gradient) accumulate(block, gradient);
  }

 private:
  // Each tile of dense rows takes one from each quarter of the range. The hardware follows four such streams
  // at twice the speed of four neighbouring rows.
  template <class Body>
  void for_each_in_table(size_t first, size_t last, Body&& body) {
    const size_t quarter = terms_.features.table.is_sparse() ? 0 : (last - first) / tile_rows,
                 step = block_rows_ / tile_rows;
    // It needs no help with short rows, or with a table that may be in cache.
    const Table<T>& table = terms_.features.table;
    const bool fetches = table.n_columns * sizeof(T) > 256 && table.n_stored() * sizeof(T) > 1 << 23;
    Index now[max_block], next[max_block];
    for (size_t i = 0; quarter && i < block_rows_; ++i)
      next[i] = static_cast<Index>(first + i % tile_rows * quarter + i / tile_rows);
    for (size_t done = 0; done < quarter; done += step) {
      const auto advance = static_cast<std::uint32_t>(step);
      for (size_t i = 0; i < block_rows_; ++i)
        next[i] = static_cast<Index>(static_cast<std::uint32_t>(now[i] = next[i]) + advance);
      body(Block{now, fetches && done + 2 * step <= quarter ? next : now,
                 std::min(step, quarter - done) * tile_rows});
    }
    for (first += tile_rows * quarter; first < last; first += block_rows_) {
      const size_t count = std::min(block_rows_, last - first);
      for (size_t i = 0; i < count; ++i) now[i] = static_cast<Index>(first + i);
      body(Block{now, now, count});
    }
  }

  static size_t rows_per_block(const Table<T>& table) {
    // The block being read and the one being fetched share the cache with the argument and the gradient.
    constexpr size_t block_bytes = 8192;
    size_t rows = max_block;
    const size_t row_bytes = ceil_div(table.n_stored(), table.n_rows) * sizeof(T);
    const size_t least = table.is_sparse() ? 16 : row_bytes <= longest_fetched_row ? 8 : tile_rows;
    while (rows > least && rows * row_bytes > block_bytes) rows /= 2;
    return rows;
  }

  Terms<T> terms_;
  Products<T, C> products_;
  size_t block_rows_;
  size_t plane_;
  Vector<C> scratch_;
  Vector<C> spare_;
  C filled_scale_ = 0;
  size_t n_filled_ = 0;
};

}  // namespace finitesum
