#pragma once

#include "kernels/scaled_rows.hpp"
#include "kernels/terms.hpp"
#include "support/vector.hpp"

namespace finitesum {

// A loss on one row at a time. A binary loss with several outputs sets each class against the rest.
class RowLoss {
 public:
  explicit RowLoss(size_t n_outputs)
      : n_outputs_(n_outputs),
        stride_(round_up(n_outputs, row_padding)),
        compact_(2 * stride_),
        block_((3 * n_outputs + 1) * max_block) {
    block_[3 * n_outputs * max_block] = 1;  // the weight
  }

  // Both go on with zeros to a multiple of row_padding.
  double* margins() { return compact_.data(); }
  double* derivatives() { return compact_.data() + stride_; }

  // Sets the derivatives at the margins, and returns the value if that is wanted.
  template <class Y>
  double evaluate(const Loss& loss, double parameter, const Y* targets, bool wants_value) {
    const LossKernels<double>& kernels = loss.in_double;
    const bool has_label = loss.target_kind != TargetKind::real && n_outputs_ > 1;
    const auto target = [&](size_t k) -> double {
      return !has_label ? targets[k] : loss.couples_outputs() ? targets[0] : targets[0] == Y(k);
    };
    if (kernels.derivative && !wants_value) {
      for (size_t k = 0; k < n_outputs_; ++k)
        derivatives()[k] = kernels.derivative(margins()[k], target(k), parameter);
      return 0;
    }
    const size_t plane = n_outputs_ * max_block;
    double *z = block_.data(), *y = z + plane, *slopes = y + plane, value = 0;
    for (size_t k = 0; k < n_outputs_; ++k) z[k * max_block] = margins()[k];
    for (size_t k = 0; k < (loss.couples_outputs() ? 1 : n_outputs_); ++k) y[k * max_block] = target(k);
    kernels.evaluate(
        {1, n_outputs_, parameter, z, y, slopes + plane, slopes, wants_value ? &value : nullptr, nullptr});
    for (size_t k = 0; k < n_outputs_; ++k) derivatives()[k] = slopes[k * max_block];
    return value;
  }

 private:
  size_t n_outputs_, stride_;
  Vector<double> compact_, block_;
};

}  // namespace finitesum
