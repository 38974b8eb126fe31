#include "solvers/scaled/descent.hpp"

namespace finitesum {

template <class T>
ScaledDescent<T>::ScaledDescent(const TableObjective<T>& objective, const FixedScales<T>& scales,
                                size_t batch_size, const double* gains)
    : weights(objective.dimension()),
      l1(objective.options().l1),
      l2(objective.options().l2),
      objective_(objective),
      terms_(objective.terms()),
      scales_(scales),
      batch_size_(batch_size),
      n_outputs_(objective.n_outputs()),
      gains_(gains),
      unit_rate_(1 / (objective.loss().curvature_bound * (scales.mean_norm() > 0 ? scales.mean_norm() : 1))),
      // The long rows of a batch add up. By importance half of it may be such, and otherwise a few in a
      // hundred.
      stiffest_(std::min(1.0, (gains ? 2 : 32) / double(batch_size))),
      kernels_(kernels().scaled),
      loss_(n_outputs_),
      changes_(n_outputs_) {}

template <class T>
void ScaledDescent<T>::adapt_rates(double margin) {
  adagrad_rate_ = margin / std::sqrt(scales_.mean_norm());
  square_sums_ = Vector<double>(scales_.n_slots());
}

template <class T>
void ScaledDescent<T>::clear_unused_weights() {
  if (objective_.options().l1 + objective_.options().l2 == 0) return;
  for (size_t slot = 1; slot < scales_.n_slots(); ++slot) {
    if (scales_.rarities()[slot] == 0) std::fill_n(&weights[slot * n_outputs_], n_outputs_, 0.0);
  }
}

template <class T>
ScaledWeights ScaledDescent<T>::view(Vector<double>& values) {
  return {values.data(),
          mean.empty() ? nullptr : mean.data(),
          scales_.inverse_scales(),
          scales_.rarities(),
          n_outputs_,
          l1,
          l2};
}

template <class T>
void ScaledDescent<T>::take_row(const ScaledRow& row, size_t term, double rate) {
  const double weight = terms_.weights ? terms_.weights[term] : 1;
  if (weight == 0) return;
  const double* derivatives = loss_.derivatives();
  const auto differentiate = [&](Vector<double>& at) {
    const double norm = kernels_.find_margins(view(at), row, loss_.margins());
    is_finite_ &= std::isfinite(loss_.margins()[0]);
    loss_.evaluate(*terms_.loss, terms_.loss_parameter,
                   terms_.targets.values + term * terms_.targets.n_columns, false);
    return norm;
  };
  const double share = (gains_ ? gains_[term] : 1) / double(batch_size_);
  const double stiffness = differentiate(weights) * weight * share * rate * terms_.loss->curvature_bound;
  // With a mean, damping moves no fixed point. Without one it is a bias, so it spares all that is stable.
  const double damping = 1 / (mean.empty() ? std::max(stiffness / stiffest_, 1.0) : 1 + stiffness);
  double* changes = changes_.data();
  for (size_t k = 0; k < n_outputs_; ++k) changes[k] = damping * weight * derivatives[k];
  for (size_t k = 0; table && k < n_outputs_; ++k) {
    T& entry = table[term * n_outputs_ + k];
    const double old = entry;
    entry = static_cast<T>(old + changes[k] - damping * old);
    changes[k] = entry - old;
  }
  if (!anchor.empty()) {
    differentiate(anchor);
    for (size_t k = 0; k < n_outputs_; ++k) changes[k] -= damping * weight * derivatives[k];
  }

  if (sums_.empty())
    return kernels_.descend(view(weights), row, changes, rate * share,
                            table ? 1 / double(objective_.n_terms()) : 0);
  for (size_t k = 0; k < n_outputs_; ++k) changes[k] *= share;
  kernels_.accumulate(row, changes, n_outputs_, share, sums_.data(), exposures_.data());
  touches_all_ |= !row.slots || touched_.size() > scales_.n_slots();
  if (!touches_all_) touched_.insert(touched_.end(), row.slots, row.slots + row.count);
}

template <class T>
FINITESUM_INLINE void ScaledDescent<T>::update(size_t slot, double rate) {
  const double exposure = std::exchange(exposures_[slot], 0) * scales_.rarities()[slot];
  if (exposure == 0) return;
  const size_t first = slot * n_outputs_, last = first + n_outputs_;
  for (size_t at = first; !mean.empty() && at < last; ++at) sums_[at] += exposure * mean[at];
  if (!square_sums_.empty()) {
    for (size_t at = first; at < last; ++at) square_sums_[slot] += sums_[at] * sums_[at];
    rate *= std::min(1.0, adagrad_rate_ / (unit_rate_ * std::sqrt(square_sums_[slot])));
  }
  for (size_t at = first; at < last; ++at) {
    const double old = weights[at];
    weights[at] = scaled_prox(old - rate * std::exchange(sums_[at], 0), rate * exposure,
                              scales_.inverse_scales()[slot], l1, l2);
    if (!lags.empty()) lags[at] += double(n_steps) * (weights[at] - old);
  }
}

template <class T>
void ScaledDescent<T>::finish_batch(double rate) {
  for (size_t slot = 0; touches_all_ && slot < scales_.n_slots(); ++slot) update(slot, rate);
  for (const size_t slot : touched_) update(slot, rate);
  touched_.clear();
  touches_all_ = false;
  ++n_steps;
}

template <class T>
bool ScaledDescent<T>::run(Rows rows, const T* rates) {
  // The plain step on a single row needs no sums.
  if (sums_.empty() && (batch_size_ > 1 || !lags.empty() || !square_sums_.empty())) {
    sums_.resize(weights.size());
    exposures_.resize(scales_.n_slots());
  }
  size_t in_batch = 0;
  const auto use = [&](Rows part, const RowBuffer& scaled) {
    for (size_t i = 0; i < part.count; ++i) {
      const size_t later = part.clamped(i + 8);
      prefetch(terms_.targets.values + later * terms_.targets.n_columns);
      if (table) prefetch(table + later * n_outputs_);
      take_row(scaled[i], part[i], *rates * unit_rate_);
      if (++in_batch < batch_size_) continue;
      finish_batch(*rates++ * unit_rate_);
      in_batch = 0;
    }
  };
  const Table<T>& X = terms_.features.table;
  const auto take = [&](Rows some) {
    in_stages(X, some, stages_, [&](Rows part, RowBuffer& scaled) { scales_.scale(part, scaled); }, use);
  };
  // Within one batch, an interrupt leaves the weights as they were.
  rows.count == batch_size_ ? in_parts(X, n_outputs_, rows, take) : take(rows);
  return is_finite_;
}

template class ScaledDescent<float>;
template class ScaledDescent<double>;

}  // namespace finitesum
