#pragma once

#include <cmath>

#include "kernels/kernels.hpp"
#include "scaling/data_scales.hpp"
#include "solvers/row_loss.hpp"

namespace finitesum {

// What may change from one chunk of a stream to the next.
struct OnlineOptions {
  const Loss* loss = nullptr;
  double loss_parameter = 0, l1 = 0, l2 = 0;
  double half_life = INFINITY;      // in rows
  double largest_multiplier = 1e6;  // rows that were learnt before ask for a rate that overfits
};

// The weights of one real target, or of all classes, which learn from one scaled row at a time.
//
// The rule is AdaGrad as FTRL-proximal (McMahan et al. 2013): a weight is a closed form in its column's sums
// and the penalty so far, so idle columns need no update, and L1 leaves exact zeros. All weights are
// proportional to the rate. The derivative of a new row's loss by the log of the rate is thus known, and the
// rate is learnt as one more parameter, the multiplier (as in Cutkosky, Defazio and Mehta 2023).
class alignas(cache_line) OnlineModel {
 public:
  explicit OnlineModel(size_t n_outputs);

  size_t n_outputs() const { return n_outputs_; }
  size_t n_slots() const { return n_slots_; }
  bool is_finite() const { return std::isfinite(totals_.derivative_squares + totals_.multiplier); }
  void reserve(size_t n_slots) { cells_.reserve(n_slots + row_padding); }
  void make_room(size_t n_slots);

  // A weight in the user's units. That of slot 0 is the margin at the columns' centres.
  double weight(size_t slot, size_t output) const {
    return slot ? scaled_weight(slot, output) * cells_[slot].inverse_scale
                : scaled_weight(0, output) + totals_.offset;
  }
  void set_weight(size_t slot, size_t output, double weight);
  FINITESUM_INLINE void prefetch_slot(size_t slot) const {
    prefetch(&cells_[slot]);
    if (stride_) prefetch(&unshrunk_[slot * stride_]);
  }
  // The sum of cell(i) * weight(slot(i)), for a single output.
  template <class Slot, class Cell>
  double margin(size_t first, size_t last, Slot&& slot, Cell&& cell) const {
    double sum = 0;
    const OnlineCell* cells = cells_.data();
    if (totals_.l1 + totals_.l2 > 0) {
      for (size_t i = first; i < last; ++i) add_margins(slot(i), cell(i), &sum);
      return sum;
    }
    for (size_t i = first; i < last; ++i) {
      const OnlineCell& at = cells[slot(i)];
      sum += cell(i) * at.inverse_scale * at.unshrunk;
    }
    return sum * totals_.multiplier;
  }
  // Adds cell * weight to the margins.
  void add_margins(size_t slot, double cell, double* margins) const {
    const OnlineCell& at = cells_[slot];
    const double* from = unshrunk(slot);
    const double factor = cell * at.inverse_scale * totals_.multiplier;
    if (totals_.l1 + totals_.l2 == 0) {
      for (size_t k = 0; k < n_outputs_; ++k) margins[k] += factor * from[k];
      return;
    }
    const auto [cut, shrink] = shrinkage(slot);
    for (size_t k = 0; k < n_outputs_; ++k) margins[k] += factor * shrink * soft_threshold(from[k], cut);
  }

  // Takes on the sums that learning the rows behind these scales would have left.
  void assume_experience(const ColumnScales& columns, const ColumnRecord& target,
                         const OnlineOptions& options);

  // Follows the revisions that the row caused, and learns it. Returns its loss before any of that.
  double learn(const ScaledRow& row, double target, double weight, const Revision* revisions,
               size_t n_revisions, const Revision* of_target, const OnlineOptions& options);

  void save(Vector<double>& saved) const;
  size_t saved_size() const;
  void load(const double* saved);

 private:
  struct Totals {
    double multiplier = 1, multiplier_squares = 0;
    double n_rows = 0, norm_sum = 0, residual_squares = 0;
    // Old rows fade as the weight of new ones grows. The other sums here count with it.
    double emphasis = 1, emphasis_squares = 0, derivative_squares = 0, l1 = 0, l2 = 0;
    double penalty_slope = 0, next_penalty_row = 0;  // by the log of the multiplier, and when it is due again
    double offset = 0, inverse_target_scale = 0;
  };

  const double* unshrunk(size_t slot) const {
    return n_outputs_ == 1 ? &cells_[slot].unshrunk : &unshrunk_[slot * stride_];
  }
  double* unshrunk(size_t slot) { return const_cast<double*>(std::as_const(*this).unshrunk(slot)); }
  Shrinkage<double> shrinkage(size_t slot) const {
    return {cells_[slot].step, cells_[slot].inverse_scale, totals_.l1, totals_.l2 * totals_.multiplier};
  }
  double scaled_weight(size_t slot, size_t output) const {
    if (totals_.l1 + totals_.l2 == 0) return totals_.multiplier * unshrunk(slot)[output];
    const auto [cut, shrink] = shrinkage(slot);
    return totals_.multiplier * shrink * soft_threshold(unshrunk(slot)[output], cut);
  }
  void set_scaled_weight(size_t slot, size_t output, double weight);
  MarginUnits units(const OnlineOptions& options) const;
  OnlineWeights view(size_t row_length);

  bool follow(const Revision& revision);
  void follow_target(const Revision& revision);
  RowSize find_margins(const ScaledRow& row);
  void step(const ScaledRow& row, RowSize size, double target, double weight, const OnlineOptions& options);
  void adapt_rate(double slope, double fading, const OnlineOptions& options);
  void rebase_emphasis();

  size_t n_outputs_, stride_, n_slots_ = 0;
  Totals totals_;
  Vector<OnlineCell> cells_;
  Vector<double> unshrunk_;

  OnlineKernels kernels_;
  RowLoss loss_;
  Vector<double> scratch_, responses_, lost_margins_;
  double half_life_ = INFINITY, growth_ = 1;  // of the emphasis in a row
};

}  // namespace finitesum
