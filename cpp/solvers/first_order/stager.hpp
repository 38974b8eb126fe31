#pragma once

#include <optional>

#include "solvers/first_order/numbering.hpp"
#include "solvers/first_order/row_copy.hpp"
#include "solvers/first_order/scaler.hpp"

namespace finitesum {

// A batch of sparse rows as a small table of its own, which has only the columns that they touch.
template <class T>
struct alignas(cache_line) CompactBatch {
  Terms<T> terms;
  Vector<size_t> places;  // the cell of each packed coordinate of those terms, as `gather` takes them
  Scaling<T> scaling;     // if there is a scaler
  RowCopy<T> rows;
};

// Makes sparse rows ready for lazy steps. It needs nothing from those, so it can work ahead of them.
//
// Columns get their cells in the order in which they first occur. The common ones thus lie together, on few cache
// lines and pages, and those that never occur take no memory.
template <class T>
class Stager {
 public:
  // Its cells follow those of the intercepts, and stay zero.
  static constexpr size_t spare_number = 1;

  // `scaler` may be null. It takes in each batch.
  Stager(const Terms<T>& all_terms, Scaler<T>* scaler);

  // The number of a column, or of the one after the last for the intercepts. It has a cell for each output.
  Numbering& columns() { return columns_; }

  void stage(Rows rows, RowCopy<T>& padded_rows);
  void stage(Rows rows, CompactBatch<T>& batch);

 private:
  Numbering columns_;
  std::optional<Numbering> in_batch_;  // of those numbers
  Terms<T> all_;
  Scaler<T>* scaler_;
  Vector<std::uint32_t> touched_;
};

}  // namespace finitesum
