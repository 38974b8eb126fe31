#include "objectives/linear_model.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/vectors.hpp"
#include "objectives/optimality.hpp"
#include "support/errors.hpp"

namespace finitesum {
namespace {

double first_positive(double preferred, double fallback) {
  return preferred > 0 ? preferred : fallback > 0 ? fallback : 1;
}

}  // namespace

LinearModel::LinearModel(size_t n_terms, size_t n_columns, size_t n_outputs, const Loss& loss,
                         const LinearOptions& options, double precision)
    : Objective(n_terms, n_outputs * (n_columns + 1), precision),
      n_columns_(n_columns),
      n_outputs_(n_outputs),
      loss_(loss),
      options_(options) {
  if (n_columns > max_terms) refuse("X has ", n_columns, " columns, and the limit is ", max_terms);
  if (n_terms == 0 || n_columns == 0) {
    refuse("X has shape (", n_terms, ", ", n_columns, "), but needs at least one row and one column");
  }
}

const Units& LinearModel::units() const {
  return units_.get([&] {
    DataMoments data = measure();
    Units units{std::move(data.columns.mean),
                {},
                std::move(data.columns.deviation),
                Vector<double>(n_columns_),
                {},
                {},
                data.targets.mean,
                0};
    // Only a classifier's loss soon goes flat on a row with an outlying cell.
    const double* even = loss_.target_kind == TargetKind::real || data.columns.even_deviation.empty()
                             ? nullptr
                             : data.columns.even_deviation.data();
    for_each_entry(n_columns_, [&](size_t j) {
      const double rms = root_sum_of_squares(units.centre[j], units.spread[j]);
      // A column that varies only in its last digits is a constant, and is measured by its size.
      const bool centred = options_.fit_intercept && units.spread[j] > 1e-13 * rms;

      const double evenness = even && even[j] > 0 ? even[j] / units.spread[j] : 1;
      if (!centred) units.spread[j] = rms > 0 ? rms : 1;
      units.bulk[j] = rms > 0 ? std::clamp(evenness, 0.1, 1.0) * units.spread[j] : rms;
    });
    if (!all_finite(units.bulk)) {
      blame_data();
      const auto bad =
          std::find_if(units.bulk.begin(), units.bulk.end(), [](double x) { return !std::isfinite(x); });
      refuse("column ", bad - units.bulk.begin(), " of X is too large to sum; rescale it");
    }
    if (!options_.fit_intercept) units.offset = std::exchange(units.centre, Vector<double>(n_columns_));
    for (size_t k = 0; k < n_outputs_; ++k) {
      const double mean = data.targets.mean[k], deviation = data.targets.deviation[k];
      const bool real = loss_.target_kind == TargetKind::real;
      const double at_zero = real ? root_sum_of_squares(mean, deviation) : 0.5;
      // A target that varies only in its last digits is a constant too.
      const double typical =
          first_positive(options_.fit_intercept && deviation > 1e-15 * at_zero ? deviation : 0, at_zero);
      if (typical < 1e-150)
        refuse("y varies by only ", typical, ", which is too small to square; rescale it");
      units.derivative.push_back(
          real ? std::abs(loss_.in_double.derivative(typical, 0, options_.loss_parameter)) : typical);
      // A classifier's curvature is the variance of its derivative.
      units.curvature +=
          (real ? units.derivative[k] / typical : typical * typical) / static_cast<double>(n_outputs_);
      units.target.push_back(real ? at_zero : 0);
    }
    return units;
  });
}

void LinearModel::evaluate(const double* theta, Rows batch, Arithmetic arithmetic, double* value,
                           double* gradient) const {
  evaluate_loss(theta, batch, arithmetic, value, gradient);
  add_l2(theta, value, gradient);
}

void LinearModel::add_l2(const double* theta, double* value, double* gradient) const {
  const double l2 = options_.l2;
  if (l2 == 0) return;
  for (size_t first = 1; first < dimension(); first += n_columns_ + 1) {
    if (gradient) add_multiple(l2, theta + first, gradient + first, n_columns_);
    if (value) *value += l2 / 2 * dot(theta + first, theta + first, n_columns_);
  }
}

Vector<double> LinearModel::hessian(const double* theta, Rows batch) const {
  require_hessian();
  if (dimension() > max_hessian_dimension) {
    refuse("the Hessian would have ", dimension(), " rows, and the limit is ", max_hessian_dimension);
  }
  Vector<double> matrix = loss_hessian(theta, batch, Arithmetic::data, nullptr);
  for_each_weight([&](size_t i) { matrix[i * dimension() + i] += options_.l2; });
  return matrix;
}

void LinearModel::hessian_product(const double* theta, Rows batch, const double* direction,
                                  double* product) const {
  loss_hessian_product(theta, batch, direction, product);
  add_l2(direction, nullptr, product);
}

double LinearModel::lipschitz_constant() const {
  require_smooth("a Lipschitz constant");
  return curvature_of(largest_row());
}

double LinearModel::curvature_of(double squared_norm) const {
  if (!std::isfinite(squared_norm)) {
    blame_data();
    refuse("a row of X is too large to square; rescale the data");
  }
  return loss_.curvature_bound * squared_norm + options_.l2;
}

double LinearModel::nonsmooth_value(const double* theta) const {
  double sum = 0;
  for (size_t first = 1; options_.l1 > 0 && first < dimension(); first += n_columns_ + 1) {
#pragma omp simd reduction(+ : sum)
    for (size_t j = 0; j < n_columns_; ++j) sum += std::abs(theta[first + j]);
  }
  return options_.l1 * sum;
}

void LinearModel::prox(double* theta, const Vector<double>& steps) const {
  const bool shared = steps.size() == 1;
  for_each_weight(
      [&](size_t i) { theta[i] = soft_threshold(theta[i], steps[shared ? 0 : i] * options_.l1); });
}

Vector<double> LinearModel::constant_model(const Vector<double>& theta) const {
  Vector<double> constant(dimension());
  for (size_t k = 0, first = 0; k < n_outputs_; ++k, first += n_columns_ + 1) {
    const double mean = units().target_mean[k], share = std::clamp(mean, 1e-15, 1 - 1e-15);
    double& intercept = constant[first] = theta[first];
    if (!options_.fit_intercept) continue;
    if (loss_.target_kind == TargetKind::classes) {
      intercept = std::log(share);
    } else if (loss_.target_kind == TargetKind::binary) {
      intercept = is_smooth() ? std::log(share / (1 - share)) : std::copysign(1.0, share - 0.5);
    } else if (loss_.smoothness == Smoothness::quadratic) {
      intercept = mean;
    } else {  // the mean margin is as robust as the loss
      intercept += dot(units().centre.data(), &theta[first + 1], n_columns_);
    }
  }
  return constant;
}

Optimality LinearModel::optimality(const Point& point, double threshold) const {
  return judge(*this, point, threshold);
}

}  // namespace finitesum
