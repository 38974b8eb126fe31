// The one loop that every solver runs in. It owns stopping, watching and interrupts.
#pragma once

#include <algorithm>

#include "sampling/sampler.hpp"
#include "solvers/solver.hpp"

namespace finitesum {

// A solver in mid-run.
class Method {
 public:
  enum class Outcome { running, passed_own_test, non_finite };

  struct Plan {
    size_t iterations_per_pass = 1;
    bool tests_start = false;
    bool tests_are_free = false;        // so every iteration has one
    size_t cap = 0;                     // on iterations when the options give no limit
    std::optional<size_t> n_available;  // iterations that the given batch indices allow
    const char* advice = "";            // for when the run diverges
    double passes_per_iteration = 1;
    // With an automatic rate, a run without a limit may end near the minimum, after so many iterations.
    std::optional<size_t> plateau_from{};
    bool averages = false;  // the minimum is the mean of the iterates

    // A run without noise can converge, so it gets its usual cap for that before it settles for being near.
    void allow_plateau(bool is_noisy) { plateau_from = is_noisy ? 0 : cap; }
  };

  virtual ~Method() = default;
  virtual Plan plan() const = 0;
  // Makes at most `limit` iterations, in some milliseconds if it can, and counts them in the position.
  virtual Outcome advance(size_t limit) = 0;
  virtual void read_minimum(double* theta) = 0;
  // Goes on from another argument. Only a plan with a plateau needs it.
  virtual void adopt(const Vector<double>&) {}
  // The full stop test. The residual is NaN if the run has left the finite numbers.
  virtual Optimality test(const Objective& objective, double threshold);

 protected:
  static Plan sampling_plan(const Sampler& sampler, const char* advice);
  static Plan full_batch_plan();
  Point minimum_point(const Objective& objective);
};

Summary drive(Method& method, const Objective& objective, const SolverOptions& options, Position& position);

// The specification's test, if the options ask for it.
bool gradient_passes_own_test(const SolverOptions& options, const Vector<double>& gradient,
                              const Vector<double>& theta);

}  // namespace finitesum
