#include "solvers/online/model.hpp"

#include <cstring>

namespace finitesum {
namespace {

// A weight is trusted on cells up to so many times those that it was learnt on.
constexpr double trusted_growth = 2;
// The scales of short epochs vary by chance, but not this much.
constexpr double spoilt_ratio = 16;
// The first step of the multiplier's log. Half or twice this changes the mean loss over data sets little.
constexpr double multiplier_rate = 0.1;

}  // namespace

OnlineModel::OnlineModel(size_t n_outputs)
    : n_outputs_(n_outputs),
      stride_(n_outputs == 1 ? 0 : round_up(n_outputs, row_padding)),
      kernels_(kernels().online),
      loss_(n_outputs),
      responses_(round_up(n_outputs, row_padding)),
      lost_margins_(n_outputs) {
  make_room(ColumnScales::first_slot);
}

void OnlineModel::make_room(size_t n_slots) {
  if (n_slots <= n_slots_) return;
  n_slots_ = n_slots;
  cells_.resize(n_slots + row_padding);
  unshrunk_.resize(n_slots * stride_);
}

void OnlineModel::set_scaled_weight(size_t slot, size_t output, double weight) {
  const auto [cut, shrink] = shrinkage(slot);
  double& value = unshrunk(slot)[output];
  if (weight == 0 || shrink == 0) {
    if (std::abs(value) > cut) value = 0;
  } else {
    value = weight / (totals_.multiplier * shrink) + std::copysign(cut, weight);
  }
}

void OnlineModel::set_weight(size_t slot, size_t output, double weight) {
  if (slot == 0) return set_scaled_weight(0, output, weight - totals_.offset);
  OnlineCell& cell = cells_[slot];
  if (cell.inverse_scale == 0 && weight == 0) return;
  // Until its column has a scale and a step, any will do, so that the penalty can act.
  if (cell.inverse_scale == 0) cell.inverse_scale = 1;
  if (cell.step == 0) cell.step = 1;
  set_scaled_weight(slot, output, weight / cell.inverse_scale);
}

MarginUnits OnlineModel::units(const OnlineOptions& options) const {
  if (options.loss->target_kind != TargetKind::real) return {};
  // While all targets are the same, only a start or the lack of an intercept leaves something to learn.
  const double inverse = totals_.inverse_target_scale;
  return {*options.loss, options.loss_parameter, inverse > 0 ? inverse : 1};
}

void OnlineModel::assume_experience(const ColumnScales& columns, const ColumnRecord& target,
                                    const OnlineOptions& options) {
  make_room(columns.n_slots());
  totals_.offset = target.centre;
  totals_.inverse_target_scale = target.inverse_scale;
  const double n = double(columns.n_rows()), square = std::pow(units(options).derivative, 2);
  totals_.n_rows = totals_.emphasis_squares = totals_.norm_sum = totals_.multiplier_squares = n;
  totals_.derivative_squares = totals_.residual_squares = cells_[0].square_sum = n * square;
  for (size_t slot = ColumnScales::first_slot; slot < columns.n_slots(); ++slot) {
    const double count = columns[slot].inverse_scale > 0 ? double(columns[slot].n_cells) : 0;
    cells_[slot] = {0, count > 1 ? count * square : -1, 0, columns[slot].inverse_scale};
    totals_.norm_sum += count;
  }
}

// Keeps the model's predictions, unless a scale has grown beyond trust. Returns whether it has.
bool OnlineModel::follow(const Revision& revision) {
  OnlineCell& cell = cells_[revision.slot];
  const double old = cell.inverse_scale, fresh = revision.inverse_scale > 0 ? revision.inverse_scale : old;
  cell.inverse_scale = fresh;
  // One cell says little of a scale, and a weight that fits a tiny one would be huge.
  if (revision.old_inverse_scale == 0) cell.square_sum = -1;
  if (old == 0) return false;
  const double kept =
      revision.old_inverse_scale > 0 ? std::min(1.0, trusted_growth * fresh / revision.old_inverse_scale) : 1;
  for (size_t k = 0; k < n_outputs_; ++k) {
    cell.inverse_scale = old;
    const double before = weight(revision.slot, k), after = kept * before;
    cell.inverse_scale = fresh;
    // Within L1's dead zone, the sum of gradients keeps its place.
    if (before == 0) unshrunk(revision.slot)[k] *= fresh / old;
    set_scaled_weight(revision.slot, k, after / fresh);
    unshrunk(0)[k] += after * revision.shift / totals_.multiplier;
    lost_margins_[k] += (before - after) * revision.distance;
  }
  return kept < 1;
}

// Keeps the predictions, unless the scale falls so far that an outlier must have spoilt it, and with it all
// steps.
void OnlineModel::follow_target(const Revision& revision) {
  if (totals_.n_rows > 0) unshrunk(0)[0] -= revision.shift / totals_.multiplier;
  if (revision.old_inverse_scale > 0 && revision.inverse_scale > spoilt_ratio * revision.old_inverse_scale) {
    totals_ = {};
    for (OnlineCell& cell : cells_) cell = {0, std::min(cell.square_sum, 0.0), 0, cell.inverse_scale};
  }
  totals_.inverse_target_scale = revision.inverse_scale;
  totals_.offset = revision.centre;
}

OnlineWeights OnlineModel::view(size_t row_length) {
  if (const size_t needed = online_planes * round_up(row_length, row_padding); scratch_.size() < needed)
    scratch_.resize(2 * needed);
  return {cells_.data(),
          stride_ ? unshrunk_.data() : nullptr,
          stride_,
          totals_.l1,
          totals_.l2 * totals_.multiplier,
          scratch_.data(),
          round_up(row_length, row_padding)};
}

RowSize OnlineModel::find_margins(const ScaledRow& row) {
  double* margins = loss_.margins();
  const RowSize size =
      kernels_.find_margins(view(row.count), row, ColumnScales::usual_limit, margins, responses_.data());
  for (size_t k = 0; k < n_outputs_; ++k) margins[k] = totals_.multiplier * margins[k] + totals_.offset;
  return size;
}

double OnlineModel::learn(const ScaledRow& row, double target, double weight, const Revision* revisions,
                          size_t n_revisions, const Revision* of_target, const OnlineOptions& options) {
  const auto evaluate = [&] { return loss_.evaluate(*options.loss, options.loss_parameter, &target, true); };
  bool has_changed = of_target;
  for (size_t i = 0; i < n_revisions; ++i) has_changed |= follow(revisions[i]);
  RowSize size = find_margins(row);
  for (size_t k = 0; has_changed && k < n_outputs_; ++k)
    loss_.margins()[k] += std::exchange(lost_margins_[k], 0);
  const double loss = evaluate();
  if (has_changed) {
    if (of_target) follow_target(*of_target);
    size = find_margins(row);
    evaluate();
  }
  step(row, size, target, weight, options);
  return loss;
}

void OnlineModel::step(const ScaledRow& row, RowSize size, double target, double weight,
                       const OnlineOptions& options) {
  Totals& t = totals_;
  if (options.half_life != half_life_) growth_ = std::exp2(1 / (half_life_ = options.half_life));
  t.emphasis *= growth_;
  t.emphasis_squares += t.emphasis * t.emphasis;
  t.n_rows += 1;
  t.norm_sum += size.squared_norm;
  weight *= t.emphasis;

  // The bar for an outlier rises with the rows, so whatever recurs comes to count in full.
  const double bar = 4 * std::sqrt(std::sqrt(t.n_rows));
  const double trust = size.largest > bar ? std::pow(bar / size.largest, 3) : 1;
  const MarginUnits unit = units(options);
  const double* margins = loss_.margins();
  double* derivatives = loss_.derivatives();
  double influence = weight * trust, square = 0, largest = 0, along = 0, curvature;
  for (size_t k = 0; k < n_outputs_; ++k) {
    square += derivatives[k] * derivatives[k];
    largest = std::max(largest, std::abs(derivatives[k]));
    along += derivatives[k] * (t.l1 + t.l2 > 0 ? t.multiplier * responses_[k] : margins[k] - t.offset);
  }
  if (options.loss->target_kind == TargetKind::real) {
    const double most = bar * std::max(std::sqrt(t.residual_squares / t.n_rows), unit.derivative);
    const double share = most / std::max(trust * largest, most);
    t.residual_squares += std::pow(share * trust * largest, 2);
    influence *= share;
    curvature = largest > 0 ? largest / std::abs(margins[0] - target) : 0;  // the secant to the minimum
  } else {
    // That of the logistic loss, but a badly wrong row must not seem flat.
    curvature = largest * std::max(1 - largest, 0.25);
  }
  square *= influence * influence;
  t.derivative_squares += square;

  // The prior on each sum is in units of a typical derivative.
  const double typical = t.emphasis * std::sqrt(t.derivative_squares / t.emphasis_squares);
  if (typical > 0 && t.norm_sum > 0) {
    const OnlineWeights weights = view(row.count);
    // The classes share their sums, in which about two of them have a part in each row.
    const double rate =
        unit.margin * std::sqrt(std::max(1.0, double(n_outputs_) / 2) * t.n_rows / t.norm_sum);
    const double reach = t.multiplier * kernels_.adapt_steps(weights, row, square, typical / 2, rate);
    // An implicit step, which cannot overshoot the row's own minimum (Toulis and Airoldi 2017).
    const double damped = influence / (1 + influence * curvature * reach);
    for (size_t k = 0; k < n_outputs_; ++k) derivatives[k] *= damped;
    kernels_.descend(weights, row, derivatives);
    adapt_rate((influence * along + weight * t.penalty_slope) / (typical * unit.margin), growth_, options);
  }
  t.l1 += weight * options.l1;
  t.l2 += weight * options.l2;
  if (t.emphasis > 0x1p64) rebase_emphasis();
}

// AdaGrad on the log of the multiplier.
void OnlineModel::adapt_rate(double slope, double fading, const OnlineOptions& options) {
  Totals& t = totals_;
  t.multiplier_squares =
      (fading == 1 ? t.multiplier_squares : t.multiplier_squares / (fading * fading)) + slope * slope;
  const double change = multiplier_rate * slope / std::sqrt(1 + t.multiplier_squares);
  // exp(-change), with an error of third order.
  t.multiplier = std::clamp(t.multiplier * (2 - change) / (2 + change), 1e-3, options.largest_multiplier);

  const bool is_penalised = options.l1 + options.l2 > 0;
  if (is_penalised && t.n_rows < t.next_penalty_row) return;
  t.penalty_slope = 0;
  double n_met = 1;
  for (size_t slot = ColumnScales::first_slot; is_penalised && slot < n_slots_; ++slot) {
    n_met += cells_[slot].inverse_scale > 0;
    for (size_t k = 0; k < n_outputs_; ++k) {
      const double size = std::abs(weight(slot, k));
      t.penalty_slope += shrinkage(slot).shrink * size * (options.l1 + options.l2 * size);
    }
  }
  // That visits all slots, so it comes only as often as keeps it to a small part of the work.
  if (is_penalised) t.next_penalty_row = t.n_rows + 16 * n_met * t.n_rows / t.norm_sum;
}

// Divides the emphasis and all that counts with it, which changes no weight.
void OnlineModel::rebase_emphasis() {
  const double factor = 1 / std::exchange(totals_.emphasis, 1);
  for (double* sum : {&totals_.emphasis_squares, &totals_.derivative_squares}) *sum *= factor * factor;
  for (double* sum : {&totals_.l1, &totals_.l2}) *sum *= factor;
  for (OnlineCell& cell : cells_) {
    cell.square_sum *= factor * factor;
    cell.step = std::min(cell.step / factor, 1e100);
  }
}

size_t OnlineModel::saved_size() const {
  return sizeof(Totals) / sizeof(double) + n_slots_ * (3 + n_outputs_);
}

// The totals, and then for each slot its sum, step and inverse scale, and its unshrunk weights.
void OnlineModel::save(Vector<double>& saved) const {
  double totals[sizeof(Totals) / sizeof(double)];
  std::memcpy(totals, &totals_, sizeof(totals));
  saved.insert(saved.end(), std::begin(totals), std::end(totals));
  for (size_t slot = 0; slot < n_slots_; ++slot) {
    saved.insert(saved.end(), {cells_[slot].square_sum, cells_[slot].step, cells_[slot].inverse_scale});
    saved.insert(saved.end(), unshrunk(slot), unshrunk(slot) + n_outputs_);
  }
}

void OnlineModel::load(const double* saved) {
  std::memcpy(static_cast<void*>(&totals_), saved, sizeof(Totals));
  saved += sizeof(Totals) / sizeof(double);
  for (size_t slot = 0; slot < n_slots_; ++slot, saved += 3 + n_outputs_) {
    cells_[slot] = {0, saved[0], saved[1], saved[2]};
    std::copy_n(saved + 3, n_outputs_, unshrunk(slot));
  }
}

}  // namespace finitesum
