#pragma once

#include <cmath>

#include "kernels/terms.hpp"
#include "objectives/objective.hpp"
#include "support/cached.hpp"
#include "support/scalars.hpp"

namespace finitesum {

struct LinearOptions {
  double l1 = 0;
  double l2 = 0;
  bool fit_intercept = true;
  double loss_parameter = 0;
  size_t n_classes = 0;  // for class labels; 0 means the largest label plus one
};

// Restrictions that a coordinate method may put on the argument.
struct Constraints {
  bool positive = false;    // weights stay at or above zero
  bool skip_first = false;  // intercepts keep their start
};

// The weighted mean and standard deviation of each column of a table.
struct Moments {
  Vector<double> mean;
  Vector<double> deviation;
  // For a column that is mostly zero, about what that would be if its other cells were all of their mean
  // size. Otherwise zero; it may be left empty.
  Vector<double> even_deviation{};
};

struct DataMoments {
  Moments columns;
  Moments targets;  // for class labels, of each class's indicator
};

// The units in which the stop test measures.
struct Units {
  Vector<double> centre;       // of each column; zero without an intercept
  Vector<double> offset;       // without an intercept, the mean that the centre cannot remove
  Vector<double> spread;       // about the centre; never zero
  Vector<double> bulk;         // the part of the spread that bends the loss; zero for a column of zeros
  Vector<double> derivative;   // for each output, the rms of the loss's derivative under the intercept alone
  Vector<double> target;       // for each output, the rms of a real target
  Vector<double> target_mean;  // for each output; of a class, its share
  double curvature;            // of the loss, under the intercept alone
  bool is_empty(size_t column) const { return bulk[column] == 0; }
};

// Rough times in nanoseconds. Only their ratios matter, and they depend on the shape alone.
struct Costs {
  double pass;  // for a gradient
  double hessian_row;
};

// A loss of linear margins, plus (l2 / 2) |w|^2 + l1 |w|_1. The argument holds, for each output, an intercept
// and then a weight for each column. Subclasses say where the rows are.
class LinearModel : public Objective {
 public:
  size_t n_columns() const { return n_columns_; }
  size_t n_outputs() const { return n_outputs_; }
  const Loss& loss() const { return loss_; }
  const LinearOptions& options() const { return options_; }
  const Units& units() const;

  void evaluate(const double* theta, Rows batch, Arithmetic arithmetic, double* value,
                double* gradient) const final;
  Vector<double> hessian(const double* theta, Rows batch) const final;
  void hessian_product(const double* theta, Rows batch, const double* direction, double* product) const final;

  void require_hessian() const final { require_smooth("a Hessian"); }
  bool is_smooth() const final { return loss_.smoothness != Smoothness::kinked; }
  double lipschitz_constant() const final;

  bool has_nonsmooth_part() const final { return options_.l1 > 0; }
  double nonsmooth_value(const double* theta) const final;
  void prox(double* theta, const Vector<double>& steps) const final;
  Optimality optimality(const Point& point, double threshold) const final;
  bool tests_value() const final { return true; }
  Vector<double> constant_model(const Vector<double>& theta) const final;

  // The curvature of F that a row of this squared norm can cause.
  double curvature_of(double squared_norm) const;

  // Adds the L2 term to the value and gradient of the loss. Either may be null.
  void add_l2(const double* theta, double* value, double* gradient) const;

  // These are without the penalty. The Hessian is that of columns less `centre`, unless that is null.
  virtual void evaluate_loss(const double* theta, Rows batch, Arithmetic arithmetic, double* value,
                             double* gradient) const = 0;
  virtual Vector<double> loss_hessian(const double* theta, Rows batch, Arithmetic arithmetic,
                                      const double* centre) const = 0;
  virtual void loss_hessian_product(const double* theta, Rows batch, const double* direction,
                                    double* product) const = 0;
  // The same Hessian, in double, from so many rows spread evenly over all.
  virtual Vector<double> spread_hessian(const double* theta, size_t n_rows, const double* centre) const = 0;
  virtual Costs costs() const = 0;
  virtual DataMoments measure() const = 0;
  // The largest weighted squared norm of a row, with its 1 for the intercept.
  virtual double largest_row() const = 0;
  // See wild_cells.hpp. It needs the rows at hand.
  virtual double hidden_descent(const Vector<double>&, Constraints, double) const { return 0; }

  void make_feasible(Constraints constraints, Vector<double>& theta) const {
    if (constraints.positive) for_each_weight([&](size_t i) { theta[i] = theta[i] > 0 ? theta[i] : 0; });
  }

  // Calls body(i) for each entry of the argument that is not an intercept.
  template <class Body>
  void for_each_weight(Body&& body) const {
    for (size_t first = 0; first < dimension(); first += n_columns_ + 1) {
      for (size_t i = first + 1; i <= first + n_columns_; ++i) body(i);
    }
  }

 protected:
  LinearModel(size_t n_terms, size_t n_columns, size_t n_outputs, const Loss& loss,
              const LinearOptions& options, double precision);

 private:
  size_t n_columns_;
  size_t n_outputs_;
  const Loss& loss_;
  LinearOptions options_;

  Cached<Units> units_;
};

}  // namespace finitesum
