#include "objectives/optimality.hpp"

#include <limits>
#include <utility>

#include "kernels/vectors.hpp"
#include "objectives/common_shifts.hpp"
#include "objectives/standardiser.hpp"
#include "support/execution.hpp"

namespace finitesum {
namespace {

// The least subgradient of K by the centred variables.
Vector<double> centred_subgradient(const LinearModel& model, const Point& point, Constraints constraints) {
  Vector<double> slopes = copy_of(point.gradient);
  const size_t p = model.n_columns();
  const double* centre = model.units().centre.data();
  const double l1 = model.options().l1;
  for (size_t first = 0; first < slopes.size(); first += p + 1) {
    if (constraints.skip_first) slopes[first] = 0;
    if (slopes[first] != 0) add_multiple(-slopes[first], centre, &slopes[first + 1], p);
    if (l1 == 0 && !constraints.positive) continue;
    for_each_entry(p, [=, slope = &slopes[first + 1], w = &point.theta[first + 1]](size_t j) {
      slope[j] = least_subgradient(slope[j], w[j], l1, constraints.positive);
    });
  }
  return slopes;
}

// Unlike std::max, it vectorises.
double larger(double a, double b) { return a > b ? a : b; }

struct Extremes {
  double slope, swing, offset;
};

// Every column's slope, as it would be for a standardised column, is small beside the loss's typical
// derivative.
Optimality test_columns(const LinearModel& model, const Point& point, const Vector<double>& slopes,
                        double threshold) {
  const Units& units = model.units();
  const size_t p = model.n_columns();
  const double *centre = units.centre.data(), *spread = units.spread.data();
  Optimality result{0, true};
  for (size_t k = 0; k < model.n_outputs(); ++k) {
    const double *w = &point.theta[k * (p + 1) + 1], *slope = &slopes[k * (p + 1) + 1];
    const auto extremes = [=](size_t first, size_t count) {
      double steepest = 0, swing = 0, offset = 0;
#pragma omp simd reduction(max : steepest, swing, offset)
      for (size_t j = first; j < first + count; ++j) {
        steepest = larger(std::abs(slope[j]) / spread[j], steepest);
        swing = larger(std::abs(w[j]) * spread[j], swing);
        offset = larger(std::abs(w[j] * centre[j]), offset);
      }
      return Extremes{steepest, swing, offset};
    };
    auto [worst, largest_swing, largest_offset] = reduce_pieces(p, extremes, [](Extremes a, Extremes b) {
      return Extremes{larger(a.slope, b.slope), larger(a.swing, b.swing), larger(a.offset, b.offset)};
    });
    if (model.options().fit_intercept) largest_offset = larger(largest_offset, std::abs(w[-1]));
    // Rounding the argument to its type leaves a residual that no solver can remove. The allowance for it is
    // capped, or a wild argument would excuse itself. What shifts all margins alike excuses only the
    // intercept.
    const double typical = units.derivative[k],
                 rounding = 2 * model.precision() * model.loss().curvature_bound;
    const double for_weights = std::min(rounding * largest_swing, 1e-3 * typical);
    const double for_intercept = std::min(rounding * (largest_swing + largest_offset),
                                          1e-3 * typical + model.precision() * units.target[k]);
    result.residual = std::max({result.residual, worst / typical, std::abs(slope[-1]) / typical});
    result.met = result.met && worst <= std::max(threshold * typical, for_weights) &&
                 std::abs(slope[-1]) <= std::max(threshold * typical, for_intercept);
  }
  return result;
}

// The duality gap that a penalty gives. Under L2, K is strongly convex in the weights. Under L1, no minimum
// lies beyond |w|_1 = K / l1.
double gap_from_penalty(const LinearModel& model, const Point& point, const Vector<double>& slopes) {
  const auto [l1, l2] = std::pair(model.options().l1, model.options().l2);
  double intercepts = 0;
  for (size_t i = 0; i < slopes.size(); i += model.n_columns() + 1) intercepts += slopes[i] * slopes[i];
  double gap = l2 > 0 ? std::max(dot(slopes, slopes) - intercepts, 0.0) / (2 * l2) : point.value;
  if (l1 > 0) {
    double along = 0, steepest = 0;
    model.for_each_weight([&](size_t i) {
      along += slopes[i] * point.theta[i];
      steepest = std::max(steepest, std::abs(slopes[i]));
    });
    gap = std::min(gap, std::max(along + steepest * point.value / l1, 0.0));
  }
  return std::min(gap + intercepts / model.units().curvature, point.value);
}

// The fall of K that a Newton step promises, by conjugate gradients on the coordinates that are free to move.
// It returns as soon as it is clear on which side of `allowed` that lies.
double newton_decrease(const LinearModel& model, const Point& point, Vector<double> residual,
                       Constraints constraints, double allowed) {
  // Curvatures in standard variables: the least that rounding resolves, and the least that is searched for.
  constexpr double resolved = 1e-15, sought = 1e-12;
  constexpr int most_steps = 20;
  const Standardiser standardiser(&model, !constraints.skip_first);
  Vector<double> moves(residual.size(), constraints.skip_first ? 0.0 : 1.0);
  const bool has_kinks = model.options().l1 > 0 || constraints.positive;
  model.for_each_weight([&](size_t i) { moves[i] = !has_kinks || point.theta[i] != 0 || residual[i] != 0; });
  for (size_t i = 0; i < residual.size(); ++i) residual[i] /= standardiser.scale(i);

  // What is still to be found, at most.
  const double l2 = model.options().l2;
  const auto remaining = [&] {
    double sum = 0;
    for (size_t i = 0; i < residual.size(); ++i) {
      const double flattest = l2 / (standardiser.scale(i) * standardiser.scale(i));
      sum += residual[i] * residual[i] / std::max(flattest, sought);
    }
    return sum / 2;
  };
  Vector<double> direction = residual;
  double decrease = 0, squares = dot(residual, residual);
  for (int step = 0; step < most_steps && decrease <= allowed && decrease + remaining() > allowed; ++step) {
    poll_interrupt();
    Vector<double> response(direction.size());
    model.hessian_product(point.theta.data(), model.all_terms(), standardiser.change(direction).data(),
                          response.data());
    response = standardiser.gradient(response);
    for (size_t i = 0; i < response.size(); ++i)
      response[i] = response[i] * moves[i] + resolved * direction[i];
    const double length = squares / std::max(dot(direction, response), resolved * squares);
    decrease += length * squares / 2;
    add_multiple(-length, response, residual);
    const double before = std::exchange(squares, dot(residual, residual));
    for (size_t i = 0; i < direction.size(); ++i)
      direction[i] = residual[i] + squares / before * direction[i];
  }
  return decrease;
}

}  // namespace

Optimality judge_slopes(const LinearModel& model, const Point& point, double threshold) {
  if (!point.is_finite()) return {NAN, false};
  return test_columns(model, point, centred_subgradient(model, point, {}), threshold);
}

Optimality judge(const LinearModel& model, const Point& point, double threshold, Constraints constraints,
                 const GapEstimate& estimate_gap) {
  if (!point.is_finite()) return {NAN, false};
  const Vector<double> slopes = centred_subgradient(model, point, constraints);
  poll_interrupt();
  Optimality result = test_columns(model, point, slopes, threshold);

  // A loss of the typical derivative's size, and the one that rounding the targets to their type makes.
  const Units& units = model.units();
  const double typical = dot(units.derivative, units.derivative) / units.curvature;
  const double noise = dot(units.target, units.target) * std::pow(model.precision(), 2) / 2;
  // The gap is relative to K. Without a penalty, K may well go to zero.
  const bool is_penalised = model.options().l1 + model.options().l2 > 0;
  const double scale = std::max(point.value, (is_penalised ? 1e-7 : 0.1) * threshold * typical) +
                       std::numeric_limits<double>::min();
  const double allowed = std::max({0.1 * threshold * scale, 10 * model.precision() * point.value, noise,
                                   typical * std::pow(100 * model.precision(), 2)});

  // Small slopes still leave a large gap where columns are nearly parallel. A loose threshold asks for no
  // more than small slopes.
  double gap = gap_from_penalty(model, point, slopes);
  if (result.met && gap > allowed && threshold < 1e-3) {
    // An outlying row can hold all of a direction's curvature until its loss has died away, and so hide a
    // long descent. A method that knows the Hessian can afford the few steps that settle it.
    const double caution = model.loss().smoothness == Smoothness::quadratic ? 1 : 1e3;
    double estimate = estimate_gap ? caution * estimate_gap() : NAN;
    if (std::isnan(estimate)) estimate = newton_decrease(model, point, slopes, constraints, allowed);
    if (model.loss().couples_outputs())
      estimate = std::max(estimate, find_common_shifts(model, point.theta, constraints).gain);
    gap = std::min(gap, estimate);
    if (gap <= allowed) gap = std::max(gap, model.hidden_descent(point.theta, constraints, allowed));
    result.met = gap <= allowed;
    if (!result.met) result.residual = std::max(result.residual, 10 * gap / scale);
  }
  result.gap = gap;
  return result;
}

}  // namespace finitesum
