#pragma once

#include "objectives/standardiser.hpp"
#include "solvers/lbfgs.hpp"

namespace finitesum {

// The initial Hessian of full-batch L-BFGS, in standard variables. It is a sampled Hessian once the
// iterations have cost as much as that would, and is renewed by the same rule. Easy problems thus never pay
// for one, and hard ones pay at most half of their time. Until then it is the identity, plus the curvature
// along the columns' means if there is no intercept to take those up.
class Preconditioner {
 public:
  // For a null model it stays the identity.
  Preconditioner(const LinearModel* model, const Standardiser& standardiser, LbfgsState& state);

  // Returns whether it took a new Hessian, at theta. `is_brisk` says that the last step removed most of the
  // gradient, so that only a very cheap one is worth having.
  bool renew_if_due(const Vector<double>& theta, bool is_brisk);

  bool has_hessian() const { return !state_.hessian_point.empty(); }
  bool is_identity() const { return !has_hessian() && offset_.empty(); }
  bool has_all_rows() const { return sample_size(state_.hessian_iteration) == model_->n_terms(); }
  // Whether it resolves even the flattest direction, so that it can tell how far the minimum is.
  bool is_sharp() const { return is_sharp_; }

  // Of its factorisation: about the curvature of the flattest direction.
  double least_pivot();

  const Vector<double>& hessian();
  void solve(Vector<double>& vector);

 private:
  size_t sample_size(size_t iteration) const;
  Vector<double> hessian_at(const Vector<double>& theta, size_t iteration);
  void factorise();

  const LinearModel* model_;
  const Standardiser& standardiser_;
  LbfgsState& state_;
  Vector<double> offset_;
  double offset_share_ = 0;
  Vector<double> hessian_;

  Vector<double> factor_;  // Cholesky's, with the inverse of each root on the diagonal
  double least_pivot_ = 0;
  bool has_guesses_ = false, is_sharp_ = false;
};

}  // namespace finitesum
