// A solver whose iterations the caller makes, and which the driver stops and watches like any other.
#pragma once

#include "kernels/vectors.hpp"
#include "solvers/driver.hpp"

namespace finitesum {

struct RoundsOptions : SolverOptions {
  std::function<Vector<double>(const Vector<double>& theta, size_t iteration)>
      step;  // returns the next theta
  size_t rounds_per_pass = 1;
  bool ends_at_plateau = false;
};

class RoundsMethod final : public Method {
 public:
  RoundsMethod(const RoundsOptions& options, ExactPosition& position)
      : options_(options), position_(position) {}

  Plan plan() const override {
    const size_t per_pass = options_.rounds_per_pass;
    Plan plan{per_pass,
              false,
              false,
              100 * per_pass,
              {},
              "try a smaller learning_rate",
              1 / static_cast<double>(per_pass)};
    if (options_.ends_at_plateau) plan.allow_plateau(true);
    return plan;
  }

  void adopt(const Vector<double>& theta) override { position_.iterate = theta; }

  Outcome advance(size_t) override {
    Vector<double>& theta = position_.iterate;
    const size_t size = theta.size();
    theta = options_.step(theta, position_.iteration);
    require_size(theta.size(), size, "the result of a step");
    if (!all_finite(theta)) return Outcome::non_finite;
    ++position_.iteration;
    return Outcome::running;
  }

  void read_minimum(double* theta) override {
    std::copy(position_.iterate.begin(), position_.iterate.end(), theta);
  }

 private:
  const RoundsOptions& options_;
  ExactPosition& position_;
};

template <class T>
struct Rounds : RoundsOptions {
  using State = ExactPosition;

  Result<T, State> minimize(const Objective& objective, Vector<T> start = {}, State state = {}) const {
    state.adopt(objective, start);
    RoundsMethod method(*this, state);
    return {drive(method, objective, *this, state), state.template rounded<T>(), std::move(state)};
  }
};

}  // namespace finitesum
