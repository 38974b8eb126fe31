#pragma once

#include "kernels/terms.hpp"
#include "scaling/column_scales.hpp"

namespace finitesum {

// A table seen through scales that stay as they are. Column j has slot j + 1. A scaled argument holds the
// margins at the centres over a constant, and then the weights times their scales, with the outputs of a slot
// side by side.
template <class T>
class FixedScales {
 public:
  // It reads all rows that have weight.
  FixedScales(const Terms<T>& terms, const ColumnScales& scales);

  size_t n_slots() const { return centres_.size(); }
  // The intercept's cell in every row, or 0 without one.
  double constant() const { return constant_; }
  // 0 for the intercept, which has no penalty.
  const double* inverse_scales() const { return inverse_scales_.data(); }
  // The number of rows over that of those whose scaled cell is not zero, or 0 if there are none.
  const double* rarities() const { return rarities_.data(); }
  // The weighted mean of the scaled rows' squared norms, without what outliers would add.
  double mean_norm() const { return mean_norm_; }
  // How often each row should be drawn, with mean 1, if some are far longer than that. Otherwise null.
  const T* demands() const { return demands_.empty() ? nullptr : demands_.data(); }

  void scale(Rows rows, RowBuffer& scaled) const;

  Vector<double> scaled_argument(const double* theta) const;
  Vector<double> scaled_gradient(const double* gradient) const;
  // Without an intercept, its entry of theta stays as it is.
  void write_argument(const double* scaled, double* theta) const;

 private:
  void find_demands(Vector<double> norms, const T* weights);

  Features<T> features_;
  Vector<double> centres_, factors_;  // a factor is 0 for a column without a spread
  Vector<double> inverse_scales_, rarities_;
  Vector<std::uint32_t> centred_, centred_place_;  // slots, and each slot's place among them plus 1
  std::vector<bool> is_centred_;                   // which, unlike the places, stays in cache
  Vector<T> demands_;
  double mean_norm_ = 0, constant_;
};

}  // namespace finitesum
