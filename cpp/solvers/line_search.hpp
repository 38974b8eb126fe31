#pragma once

#include <functional>

namespace finitesum {

// The objective at one step along a descent direction.
struct Trial {
  double value;
  double slope;          // by the step
  double linear_change;  // of the value, as the slopes at step 0 predict it
};

enum class Acceptance {
  wolfe,     // enough decrease, and a flatter slope; the step may grow
  decrease,  // enough decrease; a step that had to be cut must also reach a less steep fall
};

// Of values that are summed in double.
inline constexpr double value_noise = 1e-11;

// Tries steps from `step` on until one is acceptable, which is then the last one tried. Returns whether it
// found one. `noise` is the relative error of a value.
bool search_line(double value, double slope, double step, double noise, Acceptance acceptance,
                 const std::function<Trial(double)>& try_step, int most_trials = 60);

}  // namespace finitesum
