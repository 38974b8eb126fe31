#include "objectives/common_shifts.hpp"

#include <algorithm>

namespace finitesum {
namespace {

// The amount that is best subtracted from the entry at `place` in each output's block.
double best_common_shift(const LinearModel& model, const Vector<double>& theta, size_t place,
                         Constraints constraints) {
  const size_t width = model.n_columns() + 1, count = model.n_outputs();
  double sum = 0, least = theta[place];
  size_t n_above = 0, n_below = 0;
  for (size_t i = place; i < theta.size(); i += width) {
    sum += theta[i];
    least = std::min(least, theta[i]);
    n_above += theta[i] > 0;
    n_below += theta[i] < 0;
  }
  const auto n = static_cast<double>(count);
  if (place == 0) return model.options().fit_intercept && !constraints.skip_first ? sum / n : 0;
  const auto [l1, l2] = std::pair(model.options().l1, model.options().l2);
  double shift = sum / n;
  if (l1 > 0) {
    // The penalty's slope by the shift, where so many weights lie below it.
    const auto slope = [&](double at, size_t below) {
      return l2 * (n * at - sum) + l1 * (2 * static_cast<double>(below) - n);
    };
    if (slope(0, n_below) <= 0 && slope(0, count - n_above) >= 0) return 0;
    Vector<double> sorted;
    for (size_t i = place; i < theta.size(); i += width) sorted.push_back(theta[i]);
    std::sort(sorted.begin(), sorted.end());
    size_t k = 0;
    while (k + 1 < count && slope(sorted[k], k + 1) < 0) ++k;
    shift = sorted[k] - (l2 > 0 ? std::max(slope(sorted[k], k), 0.0) / (l2 * n) : 0);
  }
  return constraints.positive ? std::min(shift, least) : shift;
}

}  // namespace

CommonShifts find_common_shifts(const LinearModel& model, const Vector<double>& theta,
                                Constraints constraints) {
  const auto [l1, l2] = std::pair(model.options().l1, model.options().l2);
  const Units& units = model.units();
  const size_t width = model.n_columns() + 1;
  CommonShifts shifts{theta};
  for (size_t j = 0; j < width; ++j) {
    const double shift = best_common_shift(model, theta, j, constraints);
    if (shift == 0) continue;
    const double size = j ? std::abs(units.centre[j - 1]) + units.spread[j - 1] : 1;
    shifts.largest_margin = std::max(shifts.largest_margin, std::abs(shift) * size);
    for (size_t i = j; i < theta.size(); i += width) {
      shifts.remainder[i] -= shift;
      if (j)
        shifts.gain +=
            l1 * (std::abs(theta[i]) - std::abs(theta[i] - shift)) + l2 * shift * (theta[i] - shift / 2);
    }
  }
  return shifts;
}

void remove_flat_shifts(const LinearModel& model, Vector<double>& direction) {
  const size_t width = model.n_columns() + 1, n_flat = model.options().l2 > 0 ? 1 : width;
  for (size_t j = 0; j < n_flat; ++j) {
    double sum = 0;
    for (size_t i = j; i < direction.size(); i += width) sum += direction[i];
    const double shift = sum / static_cast<double>(model.n_outputs());
    for (size_t i = j; i < direction.size(); i += width) direction[i] -= shift;
  }
}

}  // namespace finitesum
