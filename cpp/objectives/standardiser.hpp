// Changes of a linear model's variables that act as if its columns had been transformed. The data stays as it
// is.
#pragma once

#include "objectives/linear_model.hpp"

namespace finitesum {

// Subtracts a value from each column, which the intercepts make up for.
class Centring {
 public:
  Centring() = default;  // subtracts nothing
  // Centres the columns whose mean is at least `ratio` times their spread.
  Centring(const LinearModel& model, double ratio);

  const double* centres() const { return centres_.empty() ? nullptr : centres_.data(); }

  // Turns a gradient by the argument into one by the centred variables, or back if `sign` is -1.
  void centre_gradient(Vector<double>& gradient, double sign = 1) const;
  // Adds `sign` * centres . weights to each intercept: 1 leads to the centred variables, and -1 back.
  void shift_intercepts(double sign, Vector<double>& values) const;

  // The argument that a step in the centred variables leads to, where `moved` is `from` plus that step.
  Vector<double> uncentred(const Vector<double>& from, Vector<double> moved) const;

 private:
  Vector<double> centres_;
};

// Centres every column, and scales so that the Hessian's diagonal is about 1. L1 stays separable. For a null
// model it is the identity.
class Standardiser {
 public:
  explicit Standardiser(const LinearModel* model, bool centres = true);

  // A gradient by the argument, as one by the standard variables.
  Vector<double> gradient(const Vector<double>& by_argument) const;

  // A change of the standard variables, as one of the argument, and back.
  Vector<double> change(const Vector<double>& standard) const;
  Vector<double> standard_change(Vector<double> of_argument) const;

  // The change of standard variable i for a unit change of weight i.
  double scale(size_t i) const { return scales_.empty() ? 1 : scales_[i]; }
  const Centring& centring() const { return centring_; }

 private:
  Vector<double> unscaled(const Vector<double>& values) const;

  Centring centring_;
  Vector<double> scales_;
};

}  // namespace finitesum
