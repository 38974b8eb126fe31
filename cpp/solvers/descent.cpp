#include "solvers/descent.hpp"

#include "kernels/vectors.hpp"
#include "objectives/common_shifts.hpp"
#include "objectives/optimality.hpp"
#include "solvers/line_search.hpp"
#include "support/execution.hpp"

namespace finitesum {
// Only the penalty pulls on what coupled outputs have in common, so steps would take ages to remove it.
void DescentMethod::remove_common_shifts() {
  if (!precondition_ || !model_ || !model_->loss().couples_outputs()) return;
  CommonShifts shifts = find_common_shifts(*model_, point().theta, constraints_);
  const bool spoils_rounding = shifts.largest_margin * model_->precision() > 1e-5;
  if (shifts.gain > 1e-10 * point().value || spoils_rounding) move_to(evaluate(std::move(shifts.remainder)));
}

Method::Outcome DescentMethod::advance(size_t) {
  if (!point().is_finite()) return Outcome::non_finite;
  if (position_.iteration == 0) remove_common_shifts();
  // While rounding leaves no way down, iterations are empty.
  const Outcome outcome = stalled_with_ == patience() ? Outcome::running : descend();
  if (outcome != Outcome::running) return outcome;
  ++position_.iteration;
  const ExecutionScope uninterrupted(thread_limit());  // the iteration is counted, so this must follow
  remove_common_shifts();
  return outcome;
}

Optimality DescentMethod::test(const Objective&, double threshold) {
  if (!model_) return objective_.optimality(point(), threshold);
  return judge(*model_, point(), threshold, constraints_, [&] { return estimate_gap(); });
}

std::optional<Point> DescentMethod::approach(const Vector<double>& target) {
  const Point& from = point();
  // A model's minimum may lie far out along a flat shift, where the slope is all rounding.
  Vector<double> sloping = difference(target, from.theta);
  if (model_->loss().couples_outputs()) remove_flat_shifts(*model_, sloping);
  double growth = 0;
  model_->for_each_weight([&](size_t i) { growth += std::abs(target[i]) - std::abs(from.theta[i]); });
  // Along the way, L1 stays under its chord.
  const auto slope_at = [&](const Point& at) {
    return dot(at.gradient, sloping) + model_->options().l1 * growth;
  };
  const double slope = slope_at(from);
  Point next;
  const bool found = search_line(from.value, slope, 1, value_noise, Acceptance::decrease, [&](double length) {
    Vector<double> theta = copy_of(length == 1 ? target : from.theta);
    if (length != 1) add_multiple(length, difference(target, from.theta), theta);
    next = evaluate(std::move(theta));
    return Trial{next.value, slope_at(next), length * slope};
  });
  return found ? std::optional(std::move(next)) : std::nullopt;
}

Vector<double> DescentMethod::loss_gradient() {
  const Point& at = point();
  Vector<double> gradient = copy_of(at.gradient);
  if (const double l2 = model_->options().l2; l2 > 0)
    model_->for_each_weight([&](size_t i) { gradient[i] -= l2 * at.theta[i]; });
  return gradient;
}

const Point& DescentMethod::point() {
  if (point_.theta.empty()) point_ = evaluate(position_.iterate);
  return point_;
}

void DescentMethod::move_to(Point next) {
  point_ = std::move(next);
  copy_entries(point_.theta.data(), point_.theta.size(), position_.iterate.data());
}

}  // namespace finitesum
