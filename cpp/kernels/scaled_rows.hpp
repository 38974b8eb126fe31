// How the steps of the automatic rates look to the kernels. They work on centred and scaled rows, in double.
#pragma once

#include "support/scalars.hpp"

namespace finitesum {

// A slot is the place of a column's variables. The intercept has slot 0, and comes first in a row.
struct ScaledRow {
  const std::uint32_t* slots;  // null means 0, 1, 2, ...
  const double* values;
  size_t count;
};

// A row goes on with zeros to a multiple of this, and so do the outputs of a slot if there are several.
inline constexpr size_t row_padding = cache_line / sizeof(double);
// Lists of slots can be read so far beyond a row, to fetch ahead.
inline constexpr size_t slot_lead = 48;

// Dense rows, scaled as if no column's centre or scale changed among them.
struct DenseScaling {
  const double* records;  // each begins with the centre, the inverse scale, and the two sums so far
  size_t record_size;
  double* values;  // of the first row; whole vectors are written
  size_t row_size;
  // For each column, with room for a whole vector.
  double *sums, *square_sums, *n_nonzero, *furthest;
};

// What online AdaGrad keeps for a slot. It is a cell as in lazy.hpp.
struct OnlineCell {
  double unshrunk;    // the weight before the penalty and the multiplier, if there is one output
  double square_sum;  // if negative, the next cell makes no step
  double step, inverse_scale;
};

struct OnlineWeights {
  OnlineCell* cells;
  double* unshrunk;  // `stride` for each slot, if there are several outputs
  size_t stride;
  double l1, l2;  // their sums over the rows so far; l2 times the multiplier
  double* scratch;
  size_t pitch;  // the scratch has online_planes of this length
};

inline constexpr size_t online_planes = 6;

// FTRL-proximal's weight is soft(unshrunk, cut) * shrink, times the multiplier.
template <class V>
struct Shrinkage {
  V cut, shrink;

  FINITESUM_INLINE Shrinkage(V step, V inverse_scale, double l1, double l2)
      : cut(step * l1 * inverse_scale), shrink(1.0 / (1.0 + step * l2 * inverse_scale * inverse_scale)) {}
};

struct RowSize {
  double squared_norm;  // with each cell clipped
  double largest;
};

// One row's step is these three in turn, which hand on their findings in the scratch.
struct OnlineKernels {
  // Under a penalty, `responses` gets the margins' derivatives by the log of the multiplier. Both lack its
  // factor.
  RowSize (*find_margins)(const OnlineWeights&, const ScaledRow&, double clip, double* margins,
                          double* responses);
  // Adds derivative_square * x^2 to the sums G, and sets the steps to rate / (prior + sqrt(G)). Returns how
  // far a unit derivative then moves the margin.
  double (*adapt_steps)(const OnlineWeights&, const ScaledRow&, double derivative_square, double prior,
                        double rate);
  void (*descend)(const OnlineWeights&, const ScaledRow&, const double* derivatives);
};

// The variables of SGD and SAGA on scaled rows, with the outputs of a slot side by side.
struct ScaledWeights {
  double* weights;
  double* mean;  // SAGA's mean gradient, or null
  const double* inverse_scales;
  const double* rarities;  // the inverse of the share of rows whose cell is not zero
  size_t n_outputs;
  double l1, l2;
};

// The prox of the penalty on a scaled weight.
FINITESUM_INLINE double scaled_prox(double w, double step, double inverse_scale, double l1, double l2) {
  const double reach = step * inverse_scale;
  return soft_threshold(w, reach * l1) / (1 + reach * l2 * inverse_scale);
}

struct ScaledStepKernels {
  // Returns the row's squared norm.
  double (*find_margins)(const ScaledWeights&, const ScaledRow&, double* margins);
  // sums += row * factors', and exposures += exposure where the row is not zero.
  void (*accumulate)(const ScaledRow&, const double* factors, size_t n_outputs, double exposure, double* sums,
                     double* exposures);
  // A step on the gradient row * changes', of which `share` joins the mean.
  void (*descend)(const ScaledWeights&, const ScaledRow&, const double* changes, double rate, double share);
};

}  // namespace finitesum
