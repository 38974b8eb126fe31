#pragma once

#include <type_traits>
#include <vector>

#include "objectives/term_blocks.hpp"
#include "support/pieces.hpp"

namespace finitesum {

// Sums over batches of one size, shared among threads. The batch is cut by its shape alone and the parts are
// added in order, so the sum does not depend on the number of threads.
template <class T, class C>
class TermSums {
 public:
  // What is summed, if it is not a packed gradient.
  struct Shape {
    size_t size;
    size_t extra_row_work;
    size_t block_rows;
  };

  TermSums(const Terms<T>& terms, size_t batch_size)
      : TermSums(terms, batch_size, {packing_of(terms.features).size(), 0, 0}) {}

  TermSums(const Terms<T>& terms, size_t batch_size, Shape shape)
      : size_(shape.size),
        row_work_(row_work(terms.features) + shape.extra_row_work),
        run_rows_(std::max({longest_run, 16 * shape.block_rows, 4 * size_ / row_work_})) {
    const size_t n_parts = std::min(count_tasks(batch_size * row_work_, size_), batch_size);
    is_long_ = !std::is_same_v<C, double> && batch_size > n_parts * longest_part;
    parts_.reserve(n_parts);
    for (size_t i = 0; i < n_parts; ++i)
      parts_.push_back({TermBlocks<T, C>(terms, shape.block_rows), 0, {}, {}});
  }

  // Calls body(blocks, block, value_sum, packed_sum) for each block of the batch. Adds the packed sums to
  // `total`, unless that is null, and returns the sum of the values.
  template <class Total, class Body>
  double sum(Rows batch, Total* total, Body&& body) {
    // The first part needs no buffer of its own if `total` can serve.
    C* direct = nullptr;
    if constexpr (std::is_same_v<Total, C>) direct = is_long_ ? nullptr : total;
    const auto run_part = [&](size_t i) {
      Part& part = parts_[i];
      part.value = 0;
      C* packed = !total ? nullptr : i == 0 && direct ? direct : zeroed(part.run);
      double* long_sum = total && is_long_ ? zeroed(part.long_sum) : nullptr;
      const size_t last = task_begin(batch.count, i + 1, parts_.size());
      const size_t first = task_begin(batch.count, i, parts_.size());
      // Beside other threads, this one probably gets the same part of the next batch.
      const size_t then = in_parallel() ? first + batch.count : last;
      size_t in_run = 0, unpolled = 0;
      part.blocks.for_each(batch, first, last, then, [&](Block block) {
        if ((unpolled += block.count * row_work_) > 1 << 20) {
          unpolled = 0;
          poll_interrupt();
        }
        body(part.blocks, block, &part.value, packed);
        if (!long_sum || (in_run += block.count) < run_rows_) return;
        add(packed, long_sum);
        std::fill_n(packed, size_, C(0));
        in_run = 0;
      });
      if (long_sum) add(packed, long_sum);
    };
    parallel_for(parts_.size(), run_part);

    double value = 0;
    for (size_t i = 0; i < parts_.size(); ++i) {
      value += parts_[i].value;
      if (!total || (i == 0 && direct)) continue;
      if (!is_long_) add(parts_[i].run.data(), total);
      if (is_long_ && i > 0) add(parts_[i].long_sum.data(), parts_[0].long_sum.data());
    }
    if (total && is_long_) add(parts_[0].long_sum.data(), total);
    return value;
  }

  // Adds the batch's mean gradient to `gradient` and stores its mean loss in `value`. Either may be null.
  template <class Total>
  void mean_loss(Rows batch, const C* argument, double* value, Total* gradient) {
    const double mean =
        sum(batch, gradient, [&](TermBlocks<T, C>& blocks, Block block, double* value_sum, C* packed) {
          blocks.add_mean_loss(block, argument, batch.count, value ? value_sum : nullptr, packed);
        });
    if (value) *value = mean;
  }

 private:
  // A part longer than this moves its float sum to double after every run of rows, or as often as that is
  // cheap.
  static constexpr size_t longest_part = 1024, longest_run = 128;

  // The leader reads the buffers' addresses in every round, so they share no cache line with what a helper
  // writes.
  struct Part {
    alignas(cache_line) TermBlocks<T, C> blocks;
    double value;
    alignas(cache_line) Vector<C> run;
    Vector<double> long_sum;
  };

  template <class S>
  S* zeroed(Vector<S>& buffer) const {
    std::fill(buffer.begin(), buffer.end(), S(0));
    buffer.resize(size_);
    return buffer.data();
  }

  template <class From, class To>
  void add(const From* from, To* to) const {
    for_each_entry(size_, [=](size_t j) { to[j] += static_cast<To>(from[j]); });
  }

  size_t size_;
  size_t row_work_;
  size_t run_rows_;
  bool is_long_;
  std::vector<Part> parts_;
};

}  // namespace finitesum
