#include "solvers/first_order/stager.hpp"

#include <numeric>

namespace finitesum {

template <class T>
Stager<T>::Stager(const Terms<T>& all_terms)
    : columns_(all_terms.features.table.n_columns + 2), all_(all_terms) {
  columns_.number(all_.features.table.n_columns);
  columns_.number(all_.features.table.n_columns + spare_number);
}

template <class T>
void Stager<T>::stage(Rows rows, RowCopy<T>& padded_rows) {
  padded_rows.take(all_, rows, columns_, true);
}

template <class T>
void Stager<T>::stage(Rows rows, CompactBatch<T>& batch) {
  Numbering& local = in_batch_ ? *in_batch_ : in_batch_.emplace(all_.features.table.n_columns + 2);
  local.restart();
  batch.rows.take(all_, rows, columns_, false);
  prefetch_to_write(batch.places.data(), batch.places.size());
  local.apply(batch.rows.columns(), batch.rows.n_stored());
  const size_t n_touched = local.size(), n_outputs = all_.features.n_outputs;
  const std::uint32_t* numbers = local.keys();
  batch.terms = batch.rows.terms(n_touched);

  const size_t n_penalised = n_touched * n_outputs;
  batch.places.resize(std::max(batch.places.size(), n_penalised + n_outputs + cell_lead));
  size_t* places = batch.places.data();
  if (n_outputs == 1) std::copy_n(numbers, n_touched, places);
  for (size_t c = 0; n_outputs > 1 && c < n_touched; ++c)
    std::iota(places + c * n_outputs, places + (c + 1) * n_outputs, numbers[c] * n_outputs);
  std::iota(places + n_penalised, places + n_penalised + n_outputs, 0);
  std::fill_n(places + n_penalised + n_outputs, padded(1), spare_number * n_outputs);
}

template class Stager<float>;
template class Stager<double>;

}  // namespace finitesum
