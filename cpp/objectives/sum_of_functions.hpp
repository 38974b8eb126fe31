#pragma once

#include <functional>
#include <limits>
#include <optional>

#include "objectives/objective.hpp"
#include "support/cached.hpp"

namespace finitesum {

// What a user supplies. Only the gradient is required. Those that take a batch give means over it, without M.
struct UserFunctions {
  std::function<void(const double* theta, Rows batch, double* gradient)> gradient;
  std::function<double(const double* theta, Rows batch)> value;
  std::function<void(double* theta, const Vector<double>& steps)> prox;
  std::function<double(const double* theta)> nonsmooth_value;
  std::function<Vector<double>(const double* theta, Rows batch)> hessian;
  std::optional<double> lipschitz_constant;
};

class SumOfFunctions final : public Objective {
 public:
  SumOfFunctions(size_t n_terms, size_t dimension, UserFunctions functions,
                 double precision = std::numeric_limits<double>::epsilon());

  void evaluate(const double* theta, Rows batch, Arithmetic, double* value, double* gradient) const override;
  Vector<double> hessian(const double* theta, Rows batch) const override;
  void hessian_product(const double* theta, Rows batch, const double* direction,
                       double* product) const override;
  void require_hessian() const override;
  double lipschitz_constant() const override;
  bool has_nonsmooth_part() const override { return bool(functions_.prox); }
  double nonsmooth_value(const double* theta) const override;
  void prox(double* theta, const Vector<double>& steps) const override;
  Optimality optimality(const Point& point, double threshold) const override;
  bool tests_value() const override { return false; }
  bool has_value() const override { return bool(functions_.value); }
  bool allows_descent() const override { return has_value() && !functions_.prox; }

 private:
  double mapping_size(const double* theta, const double* gradient) const;

  UserFunctions functions_;
  Cached<double> typical_size_;
};

}  // namespace finitesum
