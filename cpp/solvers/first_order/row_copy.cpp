#include "solvers/first_order/row_copy.hpp"

#include <algorithm>

#include "support/errors.hpp"

namespace finitesum {

template <class T>
void RowCopy<T>::take(const Terms<T>& all, Rows rows, Numbering& numbering, bool is_padded) {
  all_ = all;
  prefetch_to_write(counts_.data(), counts_.size());
  prefetch_to_write(targets_.data(), targets_.size());
  all.features.table.sparsity.visit(
      [&](auto* columns, auto* starts) { copy_cells(rows, numbering, is_padded, columns, starts); });
  const size_t n_targets = all.targets.n_columns;
  targets_.resize(rows.count * n_targets);
  weights_.resize(all.weights ? rows.count : 0);
  for (size_t k = 0; k < n_targets; ++k) {
    for (size_t i = 0; i < rows.count; ++i)
      targets_[i * n_targets + k] = all.targets.values[rows[i] * n_targets + k];
  }
  for (size_t i = 0; i < weights_.size(); ++i) weights_[i] = all.weights[rows[i]];
}

template <class T>
template <class I>
void RowCopy<T>::copy_cells(Rows rows, Numbering& numbering, bool is_padded, const I* columns,
                            const I* starts) {
  constexpr size_t line = cache_line / sizeof(T), lead = 6, claim_lead = 192;
  const Table<T> table = all_.features.table;
  starts_.resize(rows.count + 1);
  counts_.resize(rows.count);
  size_t total = longest_ = 0;
  for (size_t i = 0; i < rows.count; ++i) {
    const auto count = static_cast<size_t>(starts[rows[i] + 1] - starts[rows[i]]);
    longest_ = std::max(longest_, count);
    total += is_padded ? round_up(count + 1, line) : count;
    counts_[i] = static_cast<std::uint32_t>(count);
    starts_[i + 1] = static_cast<Index>(total);
  }
  if (total > max_terms) refuse("a batch holds ", total, " non-zeros; use a smaller batch_size");
  if (values_.size() < total + cell_lead) {
    values_.resize(total + total / 4 + cell_lead);
    columns_.resize(values_.size());
  }

  const auto intercept = static_cast<std::uint32_t>(table.n_columns);
  const size_t reach = prefetch_reach(table);
  size_t n_numbered = 0, n_claimed = 0;
  for (size_t i = 0; i < rows.count; ++i) {
    for (; n_claimed < std::min(size_t(starts_[i + 1]) + claim_lead, total); n_claimed += padded(1)) {
      prefetch_to_write(values_.data() + n_claimed, padded(1));
      prefetch_to_write(columns_.data() + n_claimed, padded(1));
    }
    // Numbering follows close behind, so that its cache misses overlap with those of the rows.
    for (; n_numbered + 2 * Numbering::group <= size_t(starts_[i]); n_numbered += Numbering::group)
      numbering.apply(columns_.data() + n_numbered, Numbering::group);
    prefetch_sparse_row(table.values, columns, starts, rows.clamped(i + lead), reach);
    prefetch(starts + rows.clamped(i + rows.count + lead));
    prefetch(all_.targets.values + rows[i] * all_.targets.n_columns);
    const size_t count = counts_[i];
    std::uint32_t* to_columns = columns_.data() + starts_[i];
    T* to_values = values_.data() + starts_[i];
    std::copy_n(reinterpret_cast<const std::make_unsigned_t<I>*>(columns) + starts[rows[i]], count,
                to_columns);
    std::copy_n(table.values + starts[rows[i]], count, to_values);
    if (!is_padded) continue;
    std::fill_n(to_columns + count, line, intercept + 1);
    std::fill_n(to_values + count, line, T(0));
    to_columns[count] = intercept;
    to_values[count] = all_.features.constant;
  }
  numbering.apply(columns_.data() + n_numbered, total - n_numbered);
}

template <class T>
Terms<T> RowCopy<T>::terms(size_t n_columns) const {
  Terms<T> terms = all_;
  terms.features.table = {
      values_.data(), counts_.size(), n_columns, {columns_.data(), starts_.data(), false, n_stored()}};
  terms.targets = {targets_.data(), counts_.size(), all_.targets.n_columns};
  if (all_.weights) terms.weights = weights_.data();
  return terms;
}

template class RowCopy<float>;
template class RowCopy<double>;

}  // namespace finitesum
