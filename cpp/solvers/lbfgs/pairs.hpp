#pragma once

#include <deque>
#include <functional>

#include "solvers/lbfgs.hpp"

namespace finitesum {

// The newest changes of the argument and of the gradient, which stand for an inverse Hessian (Nocedal 1980).
class CorrectionPairs {
 public:
  // Applies the inverse of the initial Hessian in place. An empty one is the identity.
  using Initial = std::function<void(Vector<double>&)>;

  CorrectionPairs(const LbfgsOptions& options, const LbfgsState& state);
  // Frees each pair once it is copied, so that they are never held twice.
  void move_into(LbfgsState& state);

  bool empty() const { return pairs_.empty(); }
  // Its norm, or 0 without a pair.
  double last_gradient_change() const { return empty() ? 0 : std::sqrt(pairs_.back().y_dot_y); }
  void clear() { pairs_.clear(); }
  // Ignores a pair without positive curvature.
  void add(Vector<double> argument_change, Vector<double> gradient_change);

  // The pairs as they are among the coordinates where `mask` is 1.
  CorrectionPairs restricted_to(const Vector<double>& mask) const;

  // An initial Hessian after the BFGS update by each pair.
  Vector<double> updated(Vector<double> hessian) const;

  void apply_inverse_hessian(Vector<double>& vector, const Initial& initial = {}) const;

 private:
  struct Pair {
    Vector<double> s, y;
    double s_dot_y, y_dot_y;
  };

  CorrectionPairs(size_t capacity, bool scales) : capacity_(capacity), scales_(scales) {}

  size_t capacity_;
  bool scales_;
  std::deque<Pair> pairs_;
};

}  // namespace finitesum
