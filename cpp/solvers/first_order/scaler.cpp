#include "solvers/first_order/scaler.hpp"

#include "support/errors.hpp"

namespace finitesum {
namespace {

// A first step moves a margin by about this much: in logits, or in mean distances of the target from its
// mean.
constexpr double class_step = 3, real_step = 0.6;

}  // namespace

template <class T>
Scaler<T>::Scaler(const Terms<T>& terms, double mean_weight, StreamStatistics& statistics)
    : statistics_(statistics), mean_weight_(mean_weight), has_intercept_(terms.features.constant != 0) {
  const size_t p = terms.features.table.n_columns,
               n_totals_and_targets = n_totals + 2 * terms.features.n_outputs;
  require_size(statistics.columns.size(), 4 * p, "state.column_statistics");
  require_size(statistics.totals.size(), n_totals_and_targets, "state.stream_statistics");
  if (statistics.columns.empty() != statistics.totals.empty())
    refuse("state.column_statistics and state.stream_statistics go together");
  const bool is_fresh = statistics.totals.empty();
  statistics.columns.resize(4 * p);
  statistics.totals.resize(n_totals_and_targets);
  const double n = statistics.totals[n_rows];
  for (size_t j = 0; has_intercept_ && !is_fresh && j < p; ++j) {
    if (!is_centred(column(j).n_nonzero, n)) continue;
    centred_.push_back(j);
    centres_.push_back(column(j).sum * (1 / n));
  }
}

template <class T>
RowSummary<T> Scaler<T>::summarise(const Terms<T>& terms, const std::uint32_t* columns, Rows batch) {
  rows_.clear();
  for (size_t i = 0; i < batch.count; ++i) {
    const size_t row = batch.index ? batch[i] : i;
    const double weight = terms.weights ? terms.weights[row] : 1;
    statistics_.totals[weight_sum] += weight * mean_weight_;
    if (weight > 0) rows_.push_back(row);
  }
  statistics_.totals[n_drawn] += static_cast<double>(batch.count);
  const size_t stride = padded(terms.features.table.n_columns + 1);
  summary_.resize(std::max(summary_.size(), 6 * stride));
  const auto plane = [&](size_t i) { return summary_.data() + i * stride; };
  std::fill_n(plane(0), stride, T(0));
  for (size_t c = 0; c < centred_.size(); ++c) plane(0)[columns ? c : centred_[c]] = centres_[c];
  const RowSummary<T> summary{plane(0), plane(1), plane(2), plane(3), plane(4), plane(5)};
  kernels().get<StatisticsKernels<T>>().summarise_rows(terms.features.table,
                                                       {rows_.data(), rows_.size(), rows_.size()}, summary);
  return summary;
}

template <class T>
void Scaler<T>::take_in_columns(const RowSummary<T>& summary, const std::uint32_t* columns,
                                Scaling<T>& scaling) {
  const size_t p = scaling.n_columns, stride = padded(p);
  findings_.resize(std::max(findings_.size(), 2 * stride));
  scaling.relative_rates.resize(std::max(scaling.relative_rates.size(), stride));
  ColumnFindings found{scaling.relative_rates.data(), findings_.data(), findings_.data() + stride};
  const auto count = static_cast<double>(rows_.size());
  kernels().get<StatisticsKernels<T>>().merge_summary(
      summary, {statistics_.columns.data(), columns, p, statistics_.totals[n_rows], count, has_intercept_},
      found);
  statistics_.totals[n_rows] += count;
  statistics_.totals[norm_sum] += found.norm_sum;

  scaling.shrinks.clear();
  for (size_t c = 0; c < std::min(found.shrinks_end, p); ++c) {
    if (found.shrinks[c] != 1) scaling.shrinks.push_back({c, summary.origin[c], found.shrinks[c]});
  }
  const size_t end = std::min(found.centres_end, p);
  scaling.centres.resize(end);
  centred_.resize(end);
  centres_.resize(end);
  size_t n_centred = 0;
  for (size_t c = 0; c < end; ++c) {
    const bool centred = !std::isnan(found.centres[c]);
    centres_[n_centred] = scaling.centres[c] = centred ? static_cast<T>(found.centres[c]) : 0;
    centred_[n_centred] = columns ? columns[c] : static_cast<std::uint32_t>(c);
    n_centred += centred;
  }
  centred_.resize(n_centred);
}

// Returns how far their mean has moved.
template <class T>
double Scaler<T>::take_in_targets(const Terms<T>& terms, size_t output) {
  const Table<T>& y = terms.targets;
  double &mean = statistics_.totals[n_totals + 2 * output],
         &distances = statistics_.totals[n_totals + 2 * output + 1];
  // Under a robust loss, an outlier counts for no more than a few of the distances so far.
  const double n_before = statistics_.totals[n_rows] - static_cast<double>(rows_.size());
  const bool clips = terms.loss->smoothness != Smoothness::quadratic && distances > 0;
  const double limit = clips ? 3 * distances / n_before : INFINITY;
  const auto from_mean = [&](Index row) {
    return std::clamp(y.values[size_t(row) * y.n_columns + output] - mean, -limit, limit);
  };
  double sum = 0;
  for (const Index row : rows_) sum += from_mean(row);
  const double shift = has_intercept_ ? sum / statistics_.totals[n_rows] : 0;
  mean += shift;
  for (const Index row : rows_) distances += std::abs(from_mean(row));
  return shift;
}

template <class T>
void Scaler<T>::take_in(const Terms<T>& terms, const std::uint32_t* columns, Rows batch,
                        Scaling<T>& scaling) {
  const Features<T>& features = terms.features;
  scaling.n_columns = features.table.n_columns;
  scaling.column_pitch = features.table.is_sparse() ? features.n_outputs : 1;
  scaling.output_pitch = features.table.is_sparse() ? 1 : padded(scaling.n_columns + 1);
  take_in_columns(summarise(terms, columns, batch), columns, scaling);

  const Vector<double>& totals = statistics_.totals;
  const double n = totals[n_rows];
  scaling.reweight =
      static_cast<T>(totals[weight_sum] > 0 ? mean_weight_ * totals[n_drawn] / totals[weight_sum] : 0);
  // The first batch sets the intercept to its mean, which leaves only rounding for a slope.
  const bool is_first = n == static_cast<double>(rows_.size());
  scaling.intercept_reweight =
      is_first && terms.loss->smoothness == Smoothness::quadratic ? 0 : scaling.reweight;
  scaling.outputs.clear();
  for (size_t k = 0; n > 0 && k < features.n_outputs; ++k) {
    const bool real = terms.loss->target_kind == TargetKind::real;
    const double shift = real ? take_in_targets(terms, k) : 0;
    const double step = real ? real_step * totals[n_totals + 2 * k + 1] / n : class_step;
    scaling.outputs.push_back({step / std::sqrt(has_intercept_ + totals[norm_sum] / n + 1e-9), shift});
  }
}

template <class T>
void Scaler<T>::survey(const Terms<T>& terms, T* start) {
  const size_t n = terms.features.table.n_rows, p = terms.features.table.n_columns;
  // The first row gives the others a centre.
  const Index first_row = 0;
  Scaling<T> scaling;
  take_in(terms, nullptr, {&first_row, 1, 1}, scaling);
  take_in(terms, nullptr, {nullptr, n, n}, scaling);
  // A constant column never gets a step, so its weight moves to the intercept, where it costs no penalty.
  for (T* block = start; block != start + terms.features.n_outputs * (p + 1); block += p + 1) {
    for (size_t j = 0; j < p; ++j) {
      if (scaling.relative_rates[j] > 0) continue;
      block[0] += static_cast<T>(column(j).least * std::exchange(block[j + 1], T(0)));
    }
  }
}

template class Scaler<float>;
template class Scaler<double>;

}  // namespace finitesum
