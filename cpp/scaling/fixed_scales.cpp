#include "scaling/fixed_scales.hpp"

#include <cmath>

namespace finitesum {

template <class T>
FixedScales<T>::FixedScales(const Terms<T>& terms, const ColumnScales& scales)
    : features_(terms.features),
      centres_(scales.n_columns() + 1),
      factors_(n_slots()),
      inverse_scales_(n_slots()),
      rarities_(n_slots()),
      centred_place_(n_slots()),
      constant_(features_.constant) {
  for (size_t slot = 1; slot < n_slots(); ++slot) {
    const ColumnRecord record = scales[scales.slots()[slot - 1]];
    centres_[slot] = record.centre;
    factors_[slot] = record.inverse_scale;
    inverse_scales_[slot] = record.inverse_scale > 0 ? record.inverse_scale : 1;
    if (record.centre == 0) continue;
    centred_.push_back(slot);
    centred_place_[slot] = static_cast<std::uint32_t>(centred_.size());
  }

  const Table<T>& table = features_.table;
  Vector<Index> rows;
  for (size_t i = 0; i < table.n_rows; ++i) {
    if (!terms.weights || terms.weights[i] > 0) rows.push_back(i);
  }
  constexpr double clip = ColumnScales::usual_limit * ColumnScales::usual_limit;
  const auto count = [&, counts = rarities_.data()](Rows part, const RowBuffer& scaled) {
    for (size_t i = 0; i < part.count; ++i) {
      const auto [slots, x, length] = scaled[i];
      double norm = 0;
      for (size_t at = 0; at < length; ++at) {
        counts[slots ? slots[at] : at] += x[at] != 0;
        norm += std::min(x[at] * x[at], clip * clip);
      }
      mean_norm_ += norm * (terms.weights ? terms.weights[part[i]] : 1) / double(table.n_rows);
    }
  };
  RowBuffer stages[2];
  in_parts(table, 1, list_of(rows), [&](Rows some) {
    in_stages(table, some, stages, [&](Rows part, RowBuffer& scaled) { scale(part, scaled); }, count);
  });
  for (double& rarity : rarities_) rarity = rarity > 0 ? double(table.n_rows) / rarity : 0;
  // As one column among many, the intercept would be the slowest.
  constant_ *= std::max(1.0, std::sqrt(mean_norm_ / 16));
  mean_norm_ += constant_ * constant_ - features_.constant;
}

template <class T>
void FixedScales<T>::scale(Rows rows, RowBuffer& scaled) const {
  const Table<T> table = features_.table;
  const double *centres = centres_.data(), *factors = factors_.data();
  scaled.clear(table.is_sparse());
  for (size_t i = 0; i < rows.count; ++i) {
    prefetch_row(table, rows, i + row_lead);
    scaled.open(1 + table.n_stored(rows[i]) + centred_.size());
    double* values = scaled.values();
    values[0] = constant_;
    if (!table.is_sparse()) {
      const T* cells = table.values + rows[i] * table.n_columns;
#pragma omp simd
      for (size_t j = 0; j < table.n_columns; ++j)
        values[j + 1] = (cells[j] - centres[j + 1]) * factors[j + 1];
      scaled.close(n_slots(), 0);
      continue;
    }
    // The centred columns come first, as zeros unless the row has them.
    std::uint32_t* slots = scaled.slots();
    size_t count = 1;
    slots[0] = 0;
    for (const std::uint32_t slot : centred_) {
      slots[count] = slot;
      values[count++] = -centres[slot] * factors[slot];
    }
    table.for_each_in_row(rows[i], [&](size_t j, T cell) {
      const size_t place = centred_.empty() ? 0 : centred_place_[j + 1];
      if (place) {
        values[place] = (cell - centres[j + 1]) * factors[j + 1];
      } else {
        slots[count] = static_cast<std::uint32_t>(j + 1);
        values[count++] = cell * factors[j + 1];
      }
    });
    scaled.close(count, 0);
  }
}

template <class T>
Vector<double> FixedScales<T>::scaled_argument(const double* theta) const {
  const size_t n_outputs = features_.n_outputs;
  Vector<double> scaled(n_slots() * n_outputs);
  for (size_t k = 0; k < n_outputs; ++k, theta += n_slots()) {
    for (size_t slot = 1; slot < n_slots(); ++slot)
      scaled[slot * n_outputs + k] = theta[slot] / inverse_scales_[slot];
    scaled[k] = theta[0] * features_.constant;
    for (const size_t slot : centred_) scaled[k] += theta[slot] * centres_[slot];
    if (constant_ != 0) scaled[k] /= constant_;
  }
  return scaled;
}

template <class T>
Vector<double> FixedScales<T>::scaled_gradient(const double* gradient) const {
  const size_t n_outputs = features_.n_outputs;
  Vector<double> scaled(n_slots() * n_outputs);
  for (size_t k = 0; k < n_outputs; ++k, gradient += n_slots()) {
    scaled[k] = gradient[0] * constant_;
    for (size_t slot = 1; slot < n_slots(); ++slot)
      scaled[slot * n_outputs + k] = (gradient[slot] - centres_[slot] * gradient[0]) * factors_[slot];
  }
  return scaled;
}

template <class T>
void FixedScales<T>::write_argument(const double* scaled, double* theta) const {
  const size_t n_outputs = features_.n_outputs;
  for (size_t k = 0; k < n_outputs; ++k, theta += n_slots()) {
    for (size_t slot = 1; slot < n_slots(); ++slot)
      theta[slot] = scaled[slot * n_outputs + k] * inverse_scales_[slot];
    if (constant_ != 0) theta[0] = scaled[k] * constant_;
    for (const size_t slot : centred_) theta[0] -= theta[slot] * centres_[slot];
  }
}

template class FixedScales<float>;
template class FixedScales<double>;

}  // namespace finitesum
