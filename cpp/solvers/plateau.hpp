#pragma once

#include "solvers/driver.hpp"

namespace finitesum {

// The share of the possible gain over a constant that a linear model's argument misses, as far as a short
// full-batch descent can tell.
double shortfall(const Objective& objective, const Vector<double>& theta);

// Ends a sampling run near the minimum, where its noise keeps it from the stop test.
//
// Between checks it averages some iterates, which takes out most of that noise, and it keeps the best point
// that it has seen. The gain is how far that lies below the best constant, or else the start. The run is near
// if it has levelled off, and a full-batch descent finds at most sqrt(threshold) of the gain.
class Plateau {
 public:
  Plateau(Method& method, const Objective& objective, const Method::Plan& plan, double threshold,
          size_t iteration);

  size_t next_look() const { return next_look_; }
  void look(size_t iteration);

  // At the last check, the run is near if it is within a few times as much.
  bool is_reached(size_t iteration, bool is_last);
  // Moves the method to the best point, and reports what is known of that.
  void finish(Summary& summary);

 private:
  struct Check {
    size_t iteration;
    double value;
  };

  // Otherwise only the gradient can tell how near a point is.
  bool has_values() const { return objective_.allows_descent() || !objective_.is_smooth(); }
  Vector<double> current();
  double consider(Vector<double> theta);
  bool has_levelled(double allowed) const;

  Method& method_;
  const Objective& objective_;
  Method::Plan plan_;
  double tolerance_;
  size_t first_, next_look_;
  Vector<double> sum_;
  size_t n_summed_ = 0;

  Vector<double> best_;
  double best_value_ = INFINITY, baseline_ = -INFINITY;
  double lowest_ = INFINITY;  // that a descent has found
  std::vector<Check> checks_;
};

}  // namespace finitesum
