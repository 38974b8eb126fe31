// Threads and interrupts, as the rest of the library sees them.
#pragma once

#include <chrono>
#include <functional>

#include "support/basics.hpp"

namespace finitesum {

// Thrown by an interrupt check to end a run early. The driver returns the result so far.
struct Interrupted {};

// Sets how the calling thread runs the library's work, for as long as it lives.
class ExecutionScope {
 public:
  // With n_threads 0, the enclosing scope's limit applies, or else OpenMP's current one.
  explicit ExecutionScope(size_t n_threads = 0, std::function<void()> check_interrupt = {});
  ~ExecutionScope();
  ExecutionScope(const ExecutionScope&) = delete;
  ExecutionScope& operator=(const ExecutionScope&) = delete;

 private:
  friend void poll_interrupt();
  friend void check_interrupt_now();
  friend size_t thread_limit();

  size_t n_threads_;
  std::function<void()> check_interrupt_;
  std::chrono::steady_clock::time_point next_check_;
  ExecutionScope* outer_;
};

// Runs the scope's interrupt check if it is due. Call it where the state of a run is consistent. In a task it
// also gives up once another task has.
void poll_interrupt();
// The same, whether or not it is due.
void check_interrupt_now();

size_t thread_limit();
bool in_parallel();
bool has_openmp();

// Refers to a function of a task's number. Another thread reaches it in fewer cache misses than a
// std::function.
class Task {
 public:
  Task() = default;
  template <class Function>
  Task(const Function& function)
      : function_(&function), call_([](const void* f, size_t i) { (*static_cast<const Function*>(f))(i); }) {}

  void operator()(size_t number) const { call_(function_, number); }

 private:
  const void* function_ = nullptr;
  void (*call_)(const void*, size_t) = nullptr;
};

inline constexpr size_t most_tasks = 64;

// Runs up to most_tasks tasks of about equal size, in any order and on any number of threads, and polls for
// interrupts between them if they are more than two. A result that depends only on the tasks is thus the same
// for every thread count.
void parallel_for(size_t n_tasks, Task task);

// Calls use(0), use(1), ... up to `count`, for as long as they return true. prepare(i) comes before use(i),
// and may run on another thread beside use(i - 1). It never polls for interrupts, so all that is prepared
// gets used.
template <class Prepare, class Use>
void run_pipeline(size_t count, Prepare&& prepare, Use&& use) {
  bool goes_on = true;
  prepare(size_t{0});
  for (size_t i = 0; goes_on && i < count; ++i) {
    parallel_for(i + 1 < count ? 2 : 1,
                 [&, i](size_t task) { task ? prepare(i + 1) : void(goes_on = use(i)); });
  }
}

// Into how many tasks to cut `work` (in table cells) when each task also costs `overhead`.
size_t count_tasks(size_t work, size_t overhead = 0);

// Where task `task` of `n_tasks` begins in a range of `count` items.
inline size_t task_begin(size_t count, size_t task, size_t n_tasks) { return count * task / n_tasks; }

}  // namespace finitesum
