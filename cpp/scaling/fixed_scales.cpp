#include "scaling/fixed_scales.hpp"

#include <cmath>

#include "kernels/kernels.hpp"

namespace finitesum {

template <class T>
FixedScales<T>::FixedScales(const Terms<T>& terms, const ColumnScales& scales)
    : features_(terms.features),
      centres_(scales.n_columns() + 1),
      factors_(n_slots()),
      inverse_scales_(n_slots()),
      rarities_(n_slots()),
      centred_place_(n_slots()),
      is_centred_(n_slots()),
      constant_(features_.constant) {
  for (size_t slot = 1; slot < n_slots(); ++slot) {
    const ColumnRecord record = scales[scales.slots()[slot - 1]];
    centres_[slot] = record.centre;
    factors_[slot] = record.inverse_scale;
    inverse_scales_[slot] = record.inverse_scale > 0 ? record.inverse_scale : 1;
    if (record.centre == 0) continue;
    centred_.push_back(slot);
    centred_place_[slot] = static_cast<std::uint32_t>(centred_.size());
    is_centred_[slot] = true;
  }

  const Table<T>& table = features_.table;
  Vector<Index> rows;
  for (size_t i = 0; i < table.n_rows; ++i) {
    if (!terms.weights || terms.weights[i] > 0) rows.push_back(i);
  }
  constexpr double clip = ColumnScales::usual_limit * ColumnScales::usual_limit;
  Vector<double> norms(table.n_rows);
  const auto count = [&, counts = rarities_.data()](Rows part, const RowBuffer& scaled) {
    for (size_t i = 0; i < part.count; ++i) {
      const std::uint32_t* slots = scaled[i].slots;
      const size_t length = scaled[i].count;
      double norm = 0, whole = 0;
      const double* cells = scaled[i].values;
#pragma omp simd reduction(+ : norm, whole) simdlen(8)
      for (size_t at = 0; at < length; ++at) {
        const double square = cells[at] * cells[at];
        norm += square < clip * clip ? square : clip * clip;
        whole += square;
      }
      norms[part[i]] = whole;
      for (size_t at = 0; slots && at < length; ++at) counts[slots[at]] += cells[at] != 0;
      if (!slots) {
#pragma omp simd
        for (size_t at = 0; at < length; ++at) counts[at] += cells[at] != 0 ? 1.0 : 0.0;
      }
      mean_norm_ += norm * (terms.weights ? terms.weights[part[i]] : 1) / double(table.n_rows);
    }
  };
  RowBuffer stages[2];
  in_parts(table, 1, list_of(rows), [&](Rows some) {
    in_stages(table, some, stages, [&](Rows part, RowBuffer& scaled) { scale(part, scaled); }, count);
  });
  for (double& rarity : rarities_) rarity = rarity > 0 ? double(table.n_rows) / rarity : 0;
  find_demands(std::move(norms), terms.weights);
  // As one column among many, the intercept would be the slowest.
  constant_ *= std::max(1.0, std::sqrt(mean_norm_ / 16));
  mean_norm_ += constant_ * constant_ - features_.constant;
}

// A long row is damped, so it has its full say only if it comes more often, with less weight.
template <class T>
void FixedScales<T>::find_demands(Vector<double> norms, const T* weights) {
  if (!(*std::max_element(norms.begin(), norms.end()) > 64 * mean_norm_)) return;
  double mean = 0;
  for (size_t i = 0; i < norms.size(); ++i) {
    norms[i] = std::clamp(norms[i] / (2 * mean_norm_), 1.0, 1e30) * (weights ? weights[i] : 1);
    mean += norms[i] / double(norms.size());
  }
  // No row with weight may round to none.
  for (const double demand : norms) demands_.push_back(demand > 0 ? std::max(demand / mean, 1e-30) : 0);
}

template <class T>
void FixedScales<T>::scale(Rows rows, RowBuffer& scaled) const {
  const Table<T> table = features_.table;
  const double *centres = centres_.data(), *factors = factors_.data();
  scaled.clear(table.is_sparse());
  if (!table.is_sparse()) {
    size_t row_size = 0;
    double* values = scaled.lay_out(rows.count, n_slots(), row_size);
    const auto scale_row = kernels().get<StatisticsKernels<T>>().scale_dense_row;
    const size_t p = table.n_columns, lead = 1 + 4096 / (p * sizeof(T) + 256);
    for (size_t i = 0; i < rows.count; ++i, values += row_size) {
      values[0] = constant_;
      scale_row(table.values + rows[i] * p, table.values + rows.clamped(i + lead) * p, p, centres + 1,
                factors + 1, values + 1);
    }
    return;
  }
  for (size_t i = 0; i < rows.count; ++i) {
    prefetch_row(table, rows, i + 2 * row_lead);
    table.for_each_in_row(rows.clamped(i + 2),
                          [&](size_t j, T) FINITESUM_LAMBDA { prefetch(factors + j + 1); });
    scaled.open(1 + table.n_stored(rows[i]) + centred_.size());
    double* values = scaled.values();
    values[0] = constant_;
    // The centred columns come first, as zeros unless the row has them.
    std::uint32_t* slots = scaled.slots();
    size_t count = 1;
    slots[0] = 0;
    for (const std::uint32_t slot : centred_) {
      slots[count] = slot;
      values[count++] = -centres[slot] * factors[slot];
    }
    table.for_each_in_row(rows[i], [&](size_t j, T cell) {
      if (is_centred_[j + 1]) {
        values[centred_place_[j + 1]] = (cell - centres[j + 1]) * factors[j + 1];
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
