#include "support/execution.hpp"

#include <pthread.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "support/team.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace finitesum {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// A check may have to wait 5 ms for Python's lock, so it must stay rare.
constexpr auto interrupt_interval = 50ms;

thread_local ExecutionScope* current_scope = nullptr;

thread_local std::unique_ptr<Team> own_team;

Team& team() {
  // Threads do not survive a fork, so they end before it. The next round starts new ones.
  [[maybe_unused]] static const int registered = pthread_atfork(
      [] {
        if (!Team::current()) own_team.reset();
      },
      nullptr, nullptr);
  if (!own_team) own_team = std::make_unique<Team>();
  return *own_team;
}

}  // namespace

ExecutionScope::ExecutionScope(size_t n_threads, std::function<void()> check_interrupt)
    : n_threads_(n_threads == 0 && current_scope ? current_scope->n_threads_ : n_threads),
      check_interrupt_(std::move(check_interrupt)),
      next_check_(Clock::now() + interrupt_interval),
      outer_(std::exchange(current_scope, this)) {}

ExecutionScope::~ExecutionScope() { current_scope = outer_; }

void poll_interrupt() {
  if (const Team* team = Team::current(); team && team->has_failed()) throw Interrupted();
  ExecutionScope* scope = current_scope;
  if (!scope || !scope->check_interrupt_ || Clock::now() < scope->next_check_) return;
  scope->check_interrupt_();
  scope->next_check_ = Clock::now() + interrupt_interval;
}

void check_interrupt_now() {
  if (current_scope) current_scope->next_check_ = {};
  poll_interrupt();
}

size_t thread_limit() {
#ifdef _OPENMP
  if (current_scope && current_scope->n_threads_) return current_scope->n_threads_;
  return static_cast<size_t>(omp_get_max_threads());
#else
  return 1;
#endif
}

bool in_parallel() { return Team::current(); }

bool has_openmp() {
#ifdef _OPENMP
  return true;
#else
  return false;
#endif
}

void parallel_for(size_t n_tasks, Task task) {
  if (n_tasks == 1) return task(0);
  const size_t n_threads = in_parallel() ? 1 : std::min(thread_limit(), n_tasks);
  if (n_threads > 1 && team().run(n_tasks, n_threads, task)) return;
  for (size_t i = 0; i < n_tasks; ++i) {
    task(i);
    if (n_tasks > 2) poll_interrupt();
  }
}

size_t count_tasks(size_t work, size_t overhead) {
  // A task must outweigh waking a thread. Two tasks may spend more on overhead than many may.
  constexpr size_t least_work = 4096;
  if (work < 2 * std::max(least_work, 2 * overhead)) return 1;
  const size_t affordable = std::min(work / std::max(16 * least_work, 64 * overhead), most_tasks);
  size_t n_tasks = 2;
  while (2 * n_tasks <= affordable) n_tasks *= 2;
  return n_tasks;
}

}  // namespace finitesum
