#include "solvers/plateau.hpp"

#include "kernels/vectors.hpp"
#include "solvers/lbfgs.hpp"

namespace finitesum {

namespace {

double value_at(const Objective& objective, const Vector<double>& theta) {
  return objective.value(theta.data(), objective.all_terms());
}

double value_after_descent(const Objective& objective, const Vector<double>& theta) {
  LbfgsOptions options;
  options.n_iterations = 20;
  options.accuracy_threshold = 0;
  options.memory = 5;
  LbfgsState state;
  state.iterate = copy_of(theta);
  if (run_full_lbfgs(objective, options, state).status == Status::stopped) throw Interrupted();
  return value_at(objective, state.iterate);
}

// With next to nothing to gain, a share of K stands in.
double gain(double baseline, double value) { return std::max(baseline - value, 0.01 * std::abs(value)); }

}  // namespace

double shortfall(const Objective& objective, const Vector<double>& theta) {
  if (!objective.allows_descent()) return 0;
  const double value = value_at(objective, theta), lowest = value_after_descent(objective, theta);
  return lowest < value
             ? (value - lowest) / gain(value_at(objective, objective.constant_model(theta)), lowest)
             : 0;
}

Plateau::Plateau(Method& method, const Objective& objective, const Method::Plan& plan, double threshold,
                 size_t iteration)
    : method_(method),
      objective_(objective),
      plan_(plan),
      tolerance_(std::sqrt(threshold)),
      first_(iteration),
      next_look_(plan.averages ? SIZE_MAX : iteration + 1),
      sum_(objective.dimension()) {}

Vector<double> Plateau::current() {
  Vector<double> theta(objective_.dimension());
  method_.read_minimum(theta.data());
  return theta;
}

void Plateau::look(size_t iteration) {
  if (iteration == first_ && has_values() && !plan_.averages) baseline_ = consider(current());
  if (iteration < next_look_) return;
  add_multiple(1, current(), sum_);
  ++n_summed_;
  // Each costs all columns, so they thin out.
  next_look_ = iteration + std::max({size_t{1}, plan_.iterations_per_pass / 8, (iteration - first_) / 256});
}

double Plateau::consider(Vector<double> theta) {
  const double value = value_at(objective_, theta);
  if (value < best_value_) {
    best_value_ = value;
    best_ = std::move(theta);
  }
  return value;
}

// Where no descent can confirm it, that must hold since the middle of the run.
bool Plateau::has_levelled(double allowed) const {
  const Check now = checks_.back();
  const size_t then = objective_.is_smooth() ? now.iteration - 1 : first_ + (now.iteration - first_) / 2;
  const auto earlier =
      std::find_if(checks_.rbegin(), checks_.rend(), [&](Check check) { return check.iteration <= then; });
  return earlier != checks_.rend() && std::abs(earlier->value - now.value) <= allowed;
}

bool Plateau::is_reached(size_t iteration, bool is_last) {
  const double tolerance = tolerance_ * (is_last ? 3 : 1);
  const bool may_end = is_last || iteration - first_ >= *plan_.plateau_from;
  Vector<double> mean = n_summed_ ? scaled(1 / static_cast<double>(n_summed_), sum_) : current();
  std::fill(sum_.begin(), sum_.end(), 0.0);
  n_summed_ = 0;
  if (!has_values()) {
    best_ = mean;
    return may_end && objective_.optimality({objective_, std::move(mean), false}, tolerance).met;
  }

  // A run that reports its own average cannot be moved to another point.
  if (plan_.averages) best_value_ = INFINITY;
  if (Vector<double> constant = objective_.constant_model(mean); !constant.empty()) {
    baseline_ = plan_.averages ? value_at(objective_, constant) : consider(std::move(constant));
  }
  const double of_last = plan_.averages ? INFINITY : consider(current());
  checks_.push_back({iteration, std::min(of_last, consider(std::move(mean)))});
  if (!std::isfinite(baseline_)) baseline_ = checks_[0].value;
  const double allowed = tolerance * gain(baseline_, best_value_);
  if (!objective_.is_smooth()) return may_end && has_levelled(allowed);
  if (!is_last && !(may_end && has_levelled(allowed) && best_value_ - lowest_ <= allowed)) return false;
  lowest_ = std::min(lowest_, value_after_descent(objective_, best_));
  return best_value_ - lowest_ <= allowed;
}

void Plateau::finish(Summary& summary) {
  if (!plan_.averages && !best_.empty()) method_.adopt(best_);
  if (std::isfinite(lowest_)) summary.gap = std::max(best_value_ - lowest_, 0.0);
}

}  // namespace finitesum
