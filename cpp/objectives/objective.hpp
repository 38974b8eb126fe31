#pragma once

#include <cmath>

#include "support/vector.hpp"
#include "tables/table.hpp"

namespace finitesum {

inline constexpr size_t max_hessian_dimension = 16384;

enum class Arithmetic {
  data,   // the type of the data, with long sums in double
  exact,  // double throughout, as line searches and stop tests need
};

// How far an argument is from the minimum, in a measure that a threshold can be put on.
struct Optimality {
  double residual;
  bool met;
  double gap = NAN;  // an estimate of K - min K, where there is one
};

class Objective;

// An argument, with K and the gradient of F there, on all terms.
struct Point {
  Vector<double> theta;
  double value = 0;
  Vector<double> gradient;
  // Only where asked for: each term's share of the second derivative by its margins, output after output.
  Vector<double> curvatures;

  Point() = default;
  Point(const Objective& objective, Vector<double> argument, bool with_value = true,
        Arithmetic arithmetic = Arithmetic::exact);

  bool is_finite() const;
};

// K = F + M, where F is the mean of smooth terms and M is convex. Arguments and gradients have dimension()
// entries. Rows with a null index stand for all terms. Any number of threads may share an objective.
class Objective {
 public:
  virtual ~Objective() = default;

  size_t n_terms() const { return n_terms_; }
  size_t dimension() const { return dimension_; }
  // The machine epsilon of the type in which callers hold the argument.
  double precision() const { return precision_; }
  Rows all_terms() const { return {nullptr, n_terms_, n_terms_}; }

  // The value and gradient of F on a batch. Either output may be null.
  virtual void evaluate(const double* theta, Rows batch, Arithmetic arithmetic, double* value,
                        double* gradient) const = 0;

  // Of F on a batch: the dense Hessian, and its product with a direction.
  virtual Vector<double> hessian(const double* theta, Rows batch) const = 0;
  virtual void hessian_product(const double* theta, Rows batch, const double* direction,
                               double* product) const = 0;
  // Throws unless those two exist.
  virtual void require_hessian() const = 0;

  // Whether F has a continuous gradient. Without one there is no full stop test either.
  virtual bool is_smooth() const { return true; }
  void require_smooth(const char* user) const;

  // A bound on the curvature of every term of F.
  virtual double lipschitz_constant() const = 0;

  virtual bool has_nonsmooth_part() const = 0;
  virtual double nonsmooth_value(const double* theta) const = 0;
  // Replaces theta by the prox of M there. `steps` holds one step, or one for each coordinate.
  virtual void prox(double* theta, const Vector<double>& steps) const = 0;

  // The full stop test. The residual is NaN if the point is not finite.
  virtual Optimality optimality(const Point& point, double threshold) const = 0;
  // Whether that test reads the point's value.
  virtual bool tests_value() const = 0;

  // Whether K can be computed.
  virtual bool has_value() const { return true; }
  // Whether a full-batch descent can lower it.
  virtual bool allows_descent() const { return is_smooth(); }
  // About the best argument without weights, or nothing if there is no such thing. Theta is near the minimum.
  virtual Vector<double> constant_model(const Vector<double>&) const { return {}; }

  // Called once a result is not finite. Throws if the data is to blame.
  virtual void blame_data() const {}

  // K on a batch.
  double value(const double* theta, Rows batch) const;

 protected:
  Objective(size_t n_terms, size_t dimension, double precision)
      : n_terms_(n_terms), dimension_(dimension), precision_(precision) {}

 private:
  size_t n_terms_;
  size_t dimension_;
  double precision_;
};

}  // namespace finitesum
