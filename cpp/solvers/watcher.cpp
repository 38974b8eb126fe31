#include "solvers/watcher.hpp"

namespace finitesum {

Watcher::Watcher(Method& method, const Objective& objective, const Watch& watch, const Position& position,
                 Summary& summary, size_t last_iteration, const Method::Plan& plan)
    : method_(method),
      objective_(objective),
      watch_(watch),
      iteration_(position.iteration),
      summary_(summary),
      first_(position.iteration),
      last_(last_iteration),
      interval_(watch.record_every ? watch.record_every
                : watch.callback   ? plan.iterations_per_pass
                                   : 0),
      observed_(position.iteration),
      origin_(Clock::now()),
      passes_per_iteration_(plan.passes_per_iteration) {}

void Watcher::begin() {
  if (watch_.record_every) observe(false);
}

bool Watcher::look() {
  if (watch_.show_progress && Clock::now() - shown_ > std::chrono::milliseconds(100)) show_progress(false);
  return interval_ && iteration_ != observed_ && iteration_ % interval_ == 0 && observe(true);
}

void Watcher::end() {
  if (interval_ && iteration_ != observed_) observe(true);
  if (watch_.record_every) summary_.value = summary_.history.value.back();
  if (watch_.show_progress) show_progress(true);
}

size_t Watcher::next_look() const { return interval_ ? (iteration_ / interval_ + 1) * interval_ : last_; }

Vector<double> Watcher::minimum() const {
  Vector<double> theta(objective_.dimension());
  method_.read_minimum(theta.data());
  return theta;
}

bool Watcher::observe(bool calls_back) {
  const Clock::time_point paused = Clock::now();
  observed_ = iteration_;
  const Vector<double> minimum = this->minimum();
  Progress progress{
      iteration_, minimum, {}, summary_.residual, std::chrono::duration<double>(paused - origin_).count()};
  if (watch_.record_every) {
    progress.value = objective_.value(minimum.data(), objective_.all_terms());
    summary_.history.iteration.push_back(iteration_);
    summary_.history.value.push_back(*progress.value);
    summary_.history.seconds.push_back(progress.seconds);
    summary_.history.passes.push_back(static_cast<double>(iteration_) * passes_per_iteration_);
  }
  const bool stops = calls_back && watch_.callback && watch_.callback(progress);
  origin_ += Clock::now() - paused;
  return stops;
}

void Watcher::show_progress(bool is_last) {
  const Clock::time_point paused = Clock::now();
  const size_t done = iteration_ - first_;
  // A value costs a pass, so the bar spends at most a tenth of the time on them.
  if (objective_.has_value() && (is_last || (done && paused >= next_valuation_))) {
    shown_value_ = objective_.value(minimum().data(), objective_.all_terms());
    next_valuation_ = paused + 10 * (Clock::now() - paused);
  }
  const bool is_complete = is_last && summary_.status != Status::stopped;
  watch_.show_progress(done, is_complete ? done : last_ - first_, shown_value_, summary_.residual);
  shown_ = Clock::now();
  origin_ += shown_ - paused;
}

}  // namespace finitesum
