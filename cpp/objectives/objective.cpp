#include "objectives/objective.hpp"

#include "kernels/vectors.hpp"
#include "support/errors.hpp"

namespace finitesum {

double Objective::value(const double* theta, Rows batch) const {
  double smooth = 0;
  evaluate(theta, batch, Arithmetic::data, &smooth, nullptr);
  return smooth + nonsmooth_value(theta);
}

void Objective::require_smooth(const char* user) const {
  if (!is_smooth())
    refuse(user, " needs a smooth loss, but this one has a kink; AdaGrad and SGD can minimise it");
}

Point::Point(const Objective& objective, Vector<double> argument, bool with_value, Arithmetic arithmetic)
    : theta(std::move(argument)), gradient(unfilled<double>(theta.size())) {
  objective.evaluate(theta.data(), objective.all_terms(), arithmetic, with_value ? &value : nullptr,
                     gradient.data());
  if (with_value) value += objective.nonsmooth_value(theta.data());
}

bool Point::is_finite() const { return std::isfinite(value) && all_finite(gradient); }

}  // namespace finitesum
