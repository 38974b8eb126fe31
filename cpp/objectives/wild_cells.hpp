// A wild cell, such as a code of 1e20 for a missing value, sets the units of its column. The slopes that the
// other cells cause then vanish in the stop test, which may pass far from the minimum.
#pragma once

#include "objectives/linear_model.hpp"

namespace finitesum {

// Looks for a step from theta that such cells hide and that lowers K by more than `allowed`. Returns a bound
// from below on its gain, or 0. Throws instead, naming the cell, if that is too wild for any solver to get
// past.
template <class T>
double hidden_descent(const LinearModel& model, const Terms<T>& terms, const Vector<double>& theta,
                      Constraints constraints, double allowed);

}  // namespace finitesum
