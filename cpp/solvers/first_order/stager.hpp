#pragma once

#include <optional>

#include "solvers/first_order/numbering.hpp"
#include "solvers/first_order/row_copy.hpp"

namespace finitesum {

// A batch of sparse rows as a small table of its own, which has only the columns that they touch.
template <class T>
struct alignas(cache_line) CompactBatch {
  Terms<T> terms;
  Vector<size_t> places;  // the cell of each packed coordinate of those terms, as `gather` takes them
  RowCopy<T> rows;
};

// Makes sparse rows ready for lazy steps. It needs nothing from those, so it can work ahead of them.
template <class T>
class Stager {
 public:
  explicit Stager(const Terms<T>& all_terms);

  // It numbers each column that it meets; see CellStore.
  Numbering& columns() { return columns_; }

  void stage(Rows rows, RowCopy<T>& padded_rows);
  void stage(Rows rows, CompactBatch<T>& batch);

 private:
  Numbering columns_;
  std::optional<Numbering> in_batch_;  // of those numbers
  Terms<T> all_;
};

}  // namespace finitesum
