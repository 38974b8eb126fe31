// What every solver takes and returns.
#pragma once

#include <functional>
#include <optional>

#include "objectives/objective.hpp"
#include "sampling/mt19937.hpp"
#include "support/errors.hpp"
#include "support/pieces.hpp"
#include "tables/checks.hpp"

namespace finitesum {

enum class StopRule {
  full,   // one test for all solvers, on all terms
  batch,  // the specification's test, on what the step itself has seen
};

struct Progress {
  size_t iteration;
  const Vector<double>& minimum;
  std::optional<double> value;  // if records are kept
  std::optional<double> residual;
  double seconds;
};

// Ways to watch a run. None changes its iterates.
struct Watch {
  size_t record_every = 0;
  // Called at each record, or else once a pass, and after the last iteration. Returning true stops the run.
  std::function<bool(const Progress&)> callback;
  // Called some times a second with the iterations made, their limit, and a recent value of K if there is
  // one.
  std::function<void(size_t done, size_t limit, std::optional<double> value, std::optional<double> residual)>
      show_progress;
};

struct History {
  Vector<std::int64_t> iteration;
  Vector<double> value;
  Vector<double> seconds;
  Vector<double> passes;
};

struct SolverOptions {
  std::optional<size_t> n_iterations;  // if absent: until converged, up to a cap
  std::optional<double> n_passes;      // in place of that
  double accuracy_threshold = 1e-5;
  StopRule stop_on = StopRule::full;
  MT19937 engine;
  Watch watch;
};

template <class T>
Vector<double> start_in_double(const Objective& objective, const Vector<T>& start) {
  require_size(start.size(), objective.dimension(), "start");
  return start.empty() ? Vector<double>(objective.dimension()) : converted<double>(start);
}

// What every solver's state holds. visit(f) calls f(name, member) on each member.
struct Position {
  size_t iteration = 0;
  size_t next_test = 0;           // the iteration of the next full test, or 0 if that is yet to be set
  std::optional<MT19937> engine;  // if absent: the solver's

  MT19937& engine_or(const MT19937& seeded) { return engine ? *engine : engine.emplace(seeded); }

  template <class Visitor>
  void visit(Visitor&& f) {
    f("iteration", iteration);
    f("next_test", next_test);
    f("engine", engine);
  }
};

// For solvers that keep their iterate in double, whatever type the caller holds it in.
struct ExactPosition : Position {
  Vector<double> iterate;

  // Goes on from `start`, with the digits that rounding it lost if it is this iterate.
  template <class T>
  void adopt(const Objective& objective, const Vector<T>& start) {
    require_size(iterate.size(), objective.dimension(), "state.iterate");
    if (iterate.empty() || converted<T>(iterate) != start) iterate = start_in_double(objective, start);
  }

  template <class T>
  Vector<T> rounded() const {
    Vector<T> minimum = converted<T>(iterate);
    if (!all_finite(minimum.data(), minimum.size()))
      refuse("the minimum is too large for float32; rescale the data, or use float64");
    return minimum;
  }

  template <class Visitor>
  void visit(Visitor&& f) {
    Position::visit(f);
    f("iterate", iterate);
  }
};

enum class Status { converged, max_iterations, batch_threshold, stopped, plateau };

struct Summary {
  size_t n_iterations = 0;
  Status status = Status::max_iterations;
  std::optional<double> residual;  // of the last full test
  std::optional<double> gap;       // its estimate of K - min K
  std::optional<double> value;     // K at the minimum, if the run has it
  bool gave_up = false;            // the run was meant to converge, and did not
  History history;
};

template <class T, class State>
struct Result : Summary {
  Vector<T> minimum;
  State state;
};

}  // namespace finitesum
