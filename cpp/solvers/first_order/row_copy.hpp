#pragma once

#include "kernels/lazy.hpp"
#include "kernels/terms.hpp"
#include "solvers/first_order/numbering.hpp"

namespace finitesum {

// Some terms of a sparse table, copied end to end. Fetching them from all over memory is thus work of its
// own, which another thread can do.
template <class T>
class RowCopy {
 public:
  // The copies have their columns' numbers. With `is_padded`, they are laid out as PaddedRows.
  void take(const Terms<T>& all, Rows rows, Numbering& numbering, bool is_padded);

  // The copies, as a table of so many columns. Of padded ones, only the targets and weights are of use.
  Terms<T> terms(size_t n_columns) const;
  PaddedRows<T> padded_rows() const { return {columns_.data(), values_.data(), counts_.data()}; }

  size_t n_stored() const { return static_cast<size_t>(starts_.back()); }
  size_t longest() const { return longest_; }
  // They go on for cell_lead entries.
  std::uint32_t* columns() { return columns_.data(); }

 private:
  template <class I>
  void copy_cells(Rows rows, Numbering& numbering, bool is_padded, const I* columns, const I* starts);

  Terms<T> all_{};
  Vector<T> values_, targets_, weights_;
  Vector<std::uint32_t> columns_, counts_;
  Vector<Index> starts_;
  size_t longest_ = 0;
};

}  // namespace finitesum
