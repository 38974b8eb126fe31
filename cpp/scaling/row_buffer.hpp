#pragma once

#include <algorithm>

#include "kernels/scaled_rows.hpp"
#include "support/execution.hpp"
#include "support/vector.hpp"
#include "tables/table.hpp"

namespace finitesum {

// Scaled rows, end to end.
class alignas(cache_line) RowBuffer {
 public:
  void clear(bool has_slots) {
    has_slots_ = has_slots;
    extents_.clear();
    end_ = 0;
  }

  // Room for the next row with slots, which `close` then ends.
  void open(size_t most) {
    if (const size_t needed = end_ + most + 2 * row_padding + slot_lead; slots_.size() < needed) {
      values_.resize(std::max(values_.size(), 2 * needed));
      slots_.resize(2 * needed);
    }
    // Another core read this memory last.
    constexpr size_t lead = 128;
    if (end_ + lead + most > slots_.size()) return;
    prefetch_to_write(values() + lead, most);
    prefetch_to_write(slots() + lead, most);
  }
  double* values() { return values_.data() + end_; }
  std::uint32_t* slots() { return slots_.data() + end_; }

  void close(size_t count, std::uint32_t spare_slot) {
    std::fill_n(values() + count, row_padding, 0.0);
    std::fill_n(slots() + count, row_padding, spare_slot);
    extents_.push_back({end_, count});
    end_ += round_up(count, row_padding);
  }

  // Room for rows of one length without slots, which lie `row_size` apart. Their padding is zeros.
  double* lay_out(size_t n_rows, size_t count, size_t& row_size) {
    row_size = round_up(count, row_padding) + row_padding;
    values_.resize(std::max(values_.size(), (n_rows + 1) * row_size));
    for (size_t i = 0; i < n_rows; ++i, end_ += row_size) {
      std::fill_n(values() + count, row_padding, 0.0);
      extents_.push_back({end_, count});
    }
    return values_.data();
  }

  size_t size() const { return extents_.size(); }
  ScaledRow operator[](size_t i) const {
    const auto [first, count] = extents_[i];
    return {has_slots_ ? slots_.data() + first : nullptr, values_.data() + first, count};
  }

 private:
  struct Extent {
    size_t first, count;
  };

  Vector<double> values_;
  Vector<std::uint32_t> slots_;
  std::vector<Extent> extents_;
  size_t end_ = 0;
  bool has_slots_ = false;
};

// How many rows ahead to fetch.
inline constexpr size_t row_lead = 5;

// Fetches sparse row `i` of a list, and the place of a later one. If it were not inlined, g++ would drop it
// as idle.
template <class T>
FINITESUM_INLINE void prefetch_row(const Table<T>& table, Rows rows, size_t i) {
  if (!table.is_sparse()) return;
  table.sparsity.visit([&](auto* columns, auto* starts) FINITESUM_LAMBDA {
    prefetch(starts + rows.clamped(i + row_lead));
    prefetch_sparse_row(table.values, columns, starts, rows.clamped(i), prefetch_reach(table));
  });
}

// Enough rows to pay for a hand-over between threads, and few enough to stay in cache.
template <class T>
size_t stage_rows(const Table<T>& table) {
  return std::max<size_t>(ceil_div(8192, table.n_stored() / table.n_rows + 16), 8);
}

// Cuts rows into parts, and calls prepare(part, stage) and then use(part, stage) on each. The next part is
// prepared meanwhile, on a second thread.
template <class T, class Stage, class Prepare, class Use>
void in_stages(const Table<T>& table, Rows rows, Stage (&stages)[2], Prepare&& prepare, Use&& use) {
  const size_t size = stage_rows(table);
  const auto part = [&](size_t i) { return rows.slice(i * size, std::min(size, rows.count - i * size)); };
  if (rows.count == 0) return;
  run_pipeline(
      ceil_div(rows.count, size), [&](size_t i) { prepare(part(i), stages[i % 2]); },
      [&](size_t i) {
        use(part(i), stages[i % 2]);
        return true;
      });
}

// Calls body(part) on parts of some milliseconds' work, and answers Ctrl-C between them.
template <class T, class Body>
void in_parts(const Table<T>& table, size_t n_outputs, Rows rows, Body&& body) {
  const size_t size = ceil_div(size_t{1} << 21, (table.n_stored() / table.n_rows + 16) * n_outputs);
  for (size_t first = 0; first < rows.count; first += size) {
    poll_interrupt();
    body(rows.slice(first, std::min(size, rows.count - first)));
  }
}

inline Rows list_of(const Vector<Index>& rows) { return {rows.data(), rows.size(), rows.size()}; }

}  // namespace finitesum
