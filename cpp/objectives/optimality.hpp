// The full stop test for linear models. docs/mathematics.md gives the reasoning.
#pragma once

#include <functional>

#include "objectives/linear_model.hpp"

namespace finitesum {

// Estimates K - min K from what a method knows of the curvature, or gives NaN to leave that to the test.
using GapEstimate = std::function<double()>;

Optimality judge(const LinearModel& model, const Point& point, double threshold, Constraints constraints = {},
                 const GapEstimate& estimate_gap = {});

// Its first part alone, which leaves out the gap.
Optimality judge_slopes(const LinearModel& model, const Point& point, double threshold);

}  // namespace finitesum
