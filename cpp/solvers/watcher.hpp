#pragma once

#include <chrono>

#include "solvers/driver.hpp"

namespace finitesum {

// Keeps a run's history, and calls its callback and progress display when they are due.
class Watcher {
 public:
  Watcher(Method& method, const Objective& objective, const Watch& watch, const Position& position,
          Summary& summary, size_t last_iteration, const Method::Plan& plan);

  void begin();
  // Returns whether the callback has asked to stop.
  bool look();
  void end();

  // The iteration at which look() next has work.
  size_t next_look() const;

 private:
  using Clock = std::chrono::steady_clock;

  Vector<double> minimum() const;
  bool observe(bool calls_back);
  void show_progress(bool is_last);

  Method& method_;
  const Objective& objective_;
  const Watch& watch_;
  const size_t& iteration_;
  Summary& summary_;
  size_t first_, last_, interval_, observed_;
  Clock::time_point origin_;  // moves on by the time that watching takes
  Clock::time_point shown_{}, next_valuation_{};
  double passes_per_iteration_;
  std::optional<double> shown_value_;
};

}  // namespace finitesum
