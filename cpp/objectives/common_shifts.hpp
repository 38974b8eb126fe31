// A loss with coupled outputs ignores what their weights for a column have in common.
#pragma once

#include "objectives/linear_model.hpp"

namespace finitesum {

struct CommonShifts {
  Vector<double> remainder;   // the argument with the same loss and the least penalty
  double gain = 0;            // how much less penalty that has
  double largest_margin = 0;  // that one column's shift accounts for
};

CommonShifts find_common_shifts(const LinearModel& model, const Vector<double>& theta,
                                Constraints constraints);

// Removes from a direction the shifts along which the smooth part has no slope.
void remove_flat_shifts(const LinearModel& model, Vector<double>& direction);

}  // namespace finitesum
