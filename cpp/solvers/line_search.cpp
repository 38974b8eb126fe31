#include "solvers/line_search.hpp"

#include <algorithm>
#include <cmath>

#include "support/execution.hpp"

namespace finitesum {
namespace {

// The usual constants for quasi-Newton methods (Nocedal and Wright, chapter 3).
constexpr double enough_decrease = 1e-4, flat_enough = 0.9;
constexpr int most_level_trials = 6;

struct Probe {
  double step, value, slope;
};

// The minimum of the cubic through two points, as a share of the way between them.
double interpolate(const Probe& low, const Probe& high) {
  const double width = high.step - low.step;
  const double excess = low.slope + high.slope - 3 * (high.value - low.value) / width;
  const double root = std::sqrt(excess * excess - low.slope * high.slope);
  const double share = 1 - (high.slope + root - excess) / (high.slope - low.slope + 2 * root);
  return std::isfinite(share) ? std::clamp(share, low.step == 0 ? 1e-3 : 0.1, 0.9) : 0.1;
}

}  // namespace

bool search_line(double value, double slope, double step, double noise, Acceptance acceptance,
                 const std::function<Trial(double)>& try_step, int most_trials) {
  if (!(slope < 0)) return false;
  Probe low{0, value, slope}, high{0, 0, 0};
  for (int n_trials = 0, n_level = 0; n_trials < most_trials; ++n_trials) {
    poll_interrupt();
    const Trial trial = try_step(step);
    // Near the minimum, values differ only by rounding, but slopes still tell (Hager and Zhang 2005).
    const bool level = std::abs(trial.value - value) <= noise * std::abs(value);
    const bool decreased = std::isfinite(trial.slope) && trial.linear_change < 0 &&
                           (level ? trial.slope < -flat_enough * slope
                                  : trial.value <= value + enough_decrease * trial.linear_change);
    // A step cut back from a wall, such as a wild row makes, may be far shorter than it need be.
    const bool is_long_enough = acceptance == Acceptance::wolfe
                                    ? std::abs(trial.slope) <= -flat_enough * slope
                                    : n_trials == 0 || trial.slope >= flat_enough * slope;
    if (decreased && is_long_enough) return true;
    (decreased && trial.slope < 0 ? low : high) = {step, trial.value, trial.slope};
    if (high.step == 0) {
      step *= std::clamp(slope / std::min(slope - trial.slope, slope * 1e-3), 2.0, 1e3);
      continue;
    }
    if (high.step - low.step <= 1e-12 * high.step || (level && ++n_level == most_level_trials)) break;
    step = low.step + (level ? 0.5 : interpolate(low, high)) * (high.step - low.step);
  }
  // A kink can leave no flat point, yet the best step so far is progress.
  return low.step > 0 && try_step(low.step).value < value;
}

}  // namespace finitesum
