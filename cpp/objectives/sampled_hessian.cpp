#include "objectives/sampled_hessian.hpp"

#include <algorithm>

namespace finitesum {

size_t hessian_sample_size(const LinearModel& model, double n_doublings) {
  // With 30 rows a column, a step leaves about a thirtieth of the gap. Up to ten times more are taken while
  // they cost little.
  const Costs costs = model.costs();
  // A quadratic's whole Hessian ends the run in one step, which saves more than two passes.
  const bool is_cheap = static_cast<double>(model.n_terms()) * costs.hessian_row < 2 * costs.pass;
  if (is_cheap && model.loss().smoothness == Smoothness::quadratic) return model.n_terms();
  const auto width = static_cast<double>(model.n_columns() + 1);
  const double first = std::clamp(costs.pass / costs.hessian_row / 2, 30 * width, 300 * width);
  const double size = first * std::exp2(n_doublings);
  return 2 * size < static_cast<double>(model.n_terms()) ? static_cast<size_t>(size) : model.n_terms();
}

double hessian_cost(const LinearModel& model, size_t n_rows) {
  const Costs costs = model.costs();
  const auto d = static_cast<double>(model.dimension());
  // Too short to matter beside a call from Python, so tiny problems simply get Newton's method.
  constexpr double negligible = 3e5;
  const double cost = static_cast<double>(n_rows) * costs.hessian_row + d * d * (16 + d / 16);
  return cost < negligible ? 0 : cost / costs.pass;
}

SampledHessian sampled_hessian(const LinearModel& model, const double* theta, size_t n_rows,
                               const double* centre) {
  Vector<double> hessian = model.spread_hessian(theta, n_rows, centre);
  if (n_rows == model.n_terms()) return {std::move(hessian)};
  bool has_guesses = false;
  const Units& units = model.units();
  const size_t width = model.n_columns() + 1, dimension = model.dimension();
  model.for_each_weight([&](size_t i) {
    const size_t j = i % width - 1, intercept = i - j - 1;
    const double row_curvature =
        model.options().fit_intercept ? hessian[intercept * (dimension + 1)] : units.curvature;
    // For a column that is mostly zero, the square of this is about the share of the rest.
    const double density = units.centre[j] / units.spread[j];
    if (density * density * static_cast<double>(n_rows) > 10) return;
    double& diagonal = hessian[i * (dimension + 1)];
    const double guess = 0.1 * row_curvature * units.spread[j] * units.spread[j];
    has_guesses = has_guesses || (guess > 100 * (diagonal + model.options().l2) && !units.is_empty(j));
    diagonal = std::max(diagonal, guess);
  });
  return {std::move(hessian), has_guesses};
}

}  // namespace finitesum
