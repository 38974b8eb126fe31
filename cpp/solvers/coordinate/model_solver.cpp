// Sweeps of coordinate descent find which weights are zero, and the signs of the others. With those fixed the
// problem is a plain quadratic, on which conjugate gradients need far fewer rounds than sweeps would.
#include "solvers/coordinate/model_solver.hpp"

#include "support/execution.hpp"

namespace finitesum {
namespace {

class ModelSolver {
 public:
  ModelSolver(QuadraticModel& model, const Penalty& penalty, Vector<double>& values)
      : model_(model),
        penalty_(penalty),
        values_(values),
        has_kinks_(penalty.l1 > 0 || penalty.constraints.positive) {}

  struct Coordinate {
    size_t at, output, j;
  };

  // Returns the gain, or a bound from below on it.
  double sweep(const std::vector<Coordinate>& coordinates) {
    double gain = 0;
    for (const Coordinate& c : coordinates) {
      if ((&c - coordinates.data()) % 256 == 255) poll_interrupt();
      fetch_after(coordinates, size_t(&c - coordinates.data()));
      const double change = step_coordinate(model_, penalty_, c.output, c.j, values_[c.at]);
      gain += curvature(c) * change * change / 2;
    }
    return gain;
  }

  // Runs conjugate gradients on the coordinates that are off their kinks, until more than `patience` steps
  // have gained under `enough`.
  double refine(const std::vector<Coordinate>& coordinates, double enough, size_t patience) {
    free_.clear();
    size_t work = 0;
    for (const Coordinate& c : coordinates) {
      if (!(curvature(c) > 0) || is_stuck(c)) continue;
      free_.push_back(c);
      work += model_.work(c.j);
    }
    n_tasks_ = count_tasks(work, std::max<size_t>(model_.response.size(), 1 << 14));
    const size_t n = free_.size();
    Vector<double> slopes = free_slopes(), direction(n), scaled(n);
    double gain = 0, size = 0;
    for (size_t step = 0; step < std::min(2 * n + 5, 100 + 10 * patience); ++step) {
      poll_interrupt();
      const double overlap = dot(slopes, scaled);
      for (size_t i = 0; i < n; ++i) scaled[i] = is_stuck(free_[i]) ? 0 : slopes[i] / curvature(free_[i]);
      const double before = std::exchange(size, dot(slopes, scaled));
      const double carry = step ? std::max((size - overlap) / before, 0.0) : 0;
      for (size_t i = 0; i < n; ++i) direction[i] = is_stuck(free_[i]) ? 0 : carry * direction[i] - scaled[i];
      const double gained = step_along(direction, slopes);
      gain += gained;
      if (!(gained > enough) && (!(gained > 1e-12 * enough) || patience-- == 0)) break;
    }
    return gain;
  }

 private:
  void fetch_after(const std::vector<Coordinate>& coordinates, size_t i) const {
    if (i + 2 < coordinates.size()) model_.fetch(coordinates[i + 2].j);
  }

  double l2_of(const Coordinate& c) const { return c.j ? penalty_.l2 : 0; }
  double curvature(const Coordinate& c) const { return model_.curvatures[c.at] + l2_of(c); }
  bool is_stuck(const Coordinate& c) const { return has_kinks_ && c.j && values_[c.at] == 0; }

  // Of the model and the penalty, on the side of zero where `side` is.
  double slope(const Coordinate& c, double side) const {
    return model_.slope(c.output, c.j) + l2_of(c) * values_[c.at] +
           (c.j ? std::copysign(penalty_.l1, side) : 0);
  }

  Vector<double> free_slopes() const {
    Vector<double> slopes(free_.size());
    share_columns(free_.size(), n_tasks_, [&](size_t, size_t i) {
      fetch_after(free_, i);
      slopes[i] = slope(free_[i], values_[free_[i].at]);
    });
    return slopes;
  }

  Vector<double> response_to(const Vector<double>& direction) const {
    std::vector<Vector<double>> parts(n_tasks_);
    share_columns(free_.size(), n_tasks_, [&](size_t task, size_t i) {
      parts[task].resize(model_.response.size());
      fetch_after(free_, i);
      if (direction[i] != 0) model_.respond(free_[i].output, free_[i].j, direction[i], parts[task].data());
    });
    for (size_t task = 1; task < n_tasks_; ++task) add_multiple(1, parts[task], parts[0]);
    return std::move(parts[0]);
  }

  // Takes the best step along a direction, keeps `slopes` current, and returns the gain.
  double step_along(const Vector<double>& direction, Vector<double>& slopes) {
    const size_t n = free_.size();
    const double descent = -dot(slopes, direction);
    if (!(descent > 0)) return 0;
    // The model responds linearly, so one trial move from rest tells the response to any length.
    const Vector<double> response = std::exchange(model_.response, response_to(direction));
    Vector<double> origin(n), bend(n);
    double room = INFINITY;
    for (size_t i = 0; i < n; ++i) {
      const Coordinate& c = free_[i];
      origin[i] = values_[c.at];

      if (has_kinks_ && c.j && origin[i] * direction[i] < 0) room = std::min(room, -origin[i] / direction[i]);
    }
    share_columns(n, n_tasks_, [&](size_t, size_t i) {
      fetch_after(free_, i);
      // A trace of curvature keeps rounding from driving the weights along a flat direction.
      const Coordinate& c = free_[i];
      bend[i] = is_stuck(c) ? 0
                            : model_.slope_change(c.output, c.j) +
                                  (l2_of(c) + model_.least_curvatures[c.at] / 10) * direction[i];
    });
    const Vector<double> change = std::move(model_.response);
    const double curving = dot(bend, direction), best = curving > 0 ? descent / curving : room;
    const auto go = [&](double length) {
      model_.response = response;
      add_multiple(length, change, model_.response);
      for (size_t i = 0; i < n; ++i) values_[free_[i].at] = origin[i] + length * direction[i];
      return length * (descent - length * curving / 2);
    };
    if (!std::isfinite(best)) return go(0);
    double gain = go(best);
    if (best < room) {
      add_multiple(best, bend, slopes);
      return gain;
    }
    // Weights that crossed zero go back to it. If that spoils the step, it ends where the first one arrives.
    gain -= return_to_zero(origin);
    if (const double safe = room * (descent - room * curving / 2); !(gain >= safe)) {
      gain = go(room * (1 + 1e-12));
      gain -= return_to_zero(origin);
    }
    slopes = free_slopes();
    return gain;
  }

  // Returns what it costs.
  double return_to_zero(const Vector<double>& origin) {
    double cost = 0;
    for (size_t i = 0; i < free_.size(); ++i) {
      const Coordinate& c = free_[i];
      const double change = -values_[c.at];
      if (c.j == 0 || !(origin[i] * change > 0)) continue;
      cost += change * (slope(c, origin[i]) + curvature(c) * change / 2);
      model_.move(c.output, c.j, change);
      values_[c.at] = 0;
    }
    return cost;
  }

  QuadraticModel& model_;
  const Penalty& penalty_;
  Vector<double>& values_;
  bool has_kinks_;
  std::vector<Coordinate> free_;
  size_t n_tasks_ = 1;  // for work on all of those
};

}  // namespace

double minimise_model(QuadraticModel& model, const Penalty& penalty, const Vector<size_t>& places,
                      double tolerance, size_t patience, Vector<double>& values) {
  constexpr int most_rounds = 30;
  std::vector<ModelSolver::Coordinate> coordinates;
  for (const size_t at : places) coordinates.push_back({at, at / model.width, at % model.width});
  ModelSolver solver(model, penalty, values);
  double total = solver.sweep(coordinates), last = total;
  for (int round = 0; round < most_rounds; ++round) {
    double gain = solver.sweep(coordinates);
    // Sweeps cost less, as long as they converge briskly.
    if (patience || gain > last / 3)
      gain += solver.refine(coordinates, std::max(tolerance * (total + gain), gain / 10) / 10, patience);
    total += last = gain;
    if (!(gain > tolerance * total)) break;
  }
  return total;
}

}  // namespace finitesum
