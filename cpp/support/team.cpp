#include "support/team.hpp"

#include <algorithm>
#include <utility>

namespace finitesum {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// A helper offers its core to others this often, between tasks, so that it is seldom pushed off within one.
// If somebody takes it, the helper stays away for a while. Without work it soon sleeps.
constexpr auto offer_interval = 100us, taken_after = 500us;
constexpr auto absence = 10ms, wakefulness = 2ms;

thread_local const Team* current_team = nullptr;

// Spins for a few microseconds at most, and returns whether the condition came true.
template <class Condition>
bool soon(Condition&& condition) {
  for (int turn = 0; turn < 256; ++turn) {
    if (condition()) return true;
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
  return false;
}

}  // namespace

const Team* Team::current() { return current_team; }

Team::~Team() {
  board_.dismissed = true;
  for (Helper& helper : helpers_) {
    const std::lock_guard lock(helper.mutex);
    helper.call.notify_one();
  }
  for (Helper& helper : helpers_) helper.thread.join();
}

void Team::hire(size_t n_helpers) {
  while (helpers_.size() < n_helpers) {
    Helper& helper = helpers_.emplace_back();
    try {
      helper.thread = std::thread(&Team::help, this, std::ref(helper), helpers_.size());
    } catch (const std::system_error&) {  // the process may have no more
      return helpers_.pop_back();
    }
  }
}

bool Team::run(size_t n_tasks, size_t n_threads, Task task) {
  hire(n_threads - 1);
  const auto first = helpers_.begin(),
             last = first + std::ptrdiff_t(std::min(helpers_.size(), n_threads - 1));
  // A short round is better off without a helper that may come back at any time. A long one is not.
  if (n_tasks == 2 && std::all_of(first, last, [](Helper& helper) { return helper.mood == Mood::away; }))
    return false;
  const Round round{2 * ++n_rounds_, n_tasks, n_threads};
  board_.task = task;
  board_.round.store(round, std::memory_order_release);
  std::for_each(first, last, [](Helper& helper) {
    if (helper.mood != Mood::asleep) return;
    std::unique_lock lock(helper.mutex);
    helper.mood = Mood::ready;
    lock.unlock();
    helper.call.notify_one();
  });

  perform(0, round);
  take_tasks(1, round);
  for (size_t i = 1; i < n_tasks; ++i) {
    const auto is_done = [&] { return slots_[i].state.load(std::memory_order_acquire) == round.number + 1u; };
    while (!soon(is_done)) std::this_thread::yield();
  }
  if (!has_failed()) return true;
  board_.failed = false;
  std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Team::help(Helper& self, size_t number) {
  Round round{};
  const auto is_called = [&] {
    const std::uint64_t seen = round.number;
    round = board_.round.load(std::memory_order_acquire);
    return round.number != seen && number < round.n_threads;
  };
  Clock::time_point worked = Clock::now(), offered{};
  while (!board_.dismissed) {
    const auto now = Clock::now();
    if (now - offered > offer_interval) {
      std::this_thread::yield();
      offered = Clock::now();
      if (offered - now > taken_after) {
        std::unique_lock lock(self.mutex);
        self.mood = Mood::away;
        self.call.wait_for(lock, absence, [&] { return board_.dismissed.load(); });
        self.mood = Mood::ready;
        continue;
      }
    }
    bool has_work = soon(is_called);
    if (!has_work && now - worked > wakefulness) {
      std::unique_lock lock(self.mutex);
      self.mood = Mood::asleep;
      // The leader may have looked just before, and so not know that it has to call.
      has_work = soon(is_called);
      if (!has_work) self.call.wait(lock, [&] { return self.mood == Mood::ready || board_.dismissed; });
      self.mood = Mood::ready;
      worked = Clock::now();
    }
    if (!has_work) continue;
    // Each starts at a task of its own, which keeps that task's buffers in its cache.
    take_tasks(task_begin(round.n_tasks, number, round.n_threads), round);
    worked = Clock::now();
  }
}

// Task 0 is the leader's, and needs no claim.
void Team::take_tasks(size_t first_task, Round round) {
  for (size_t i = 0; i < round.n_tasks; ++i) {
    const size_t task = (first_task + i) % round.n_tasks;
    if (task == 0) continue;
    std::atomic<std::uint64_t>& state = slots_[task].state;
    std::uint64_t before = state.load(std::memory_order_relaxed);
    if (before >= round.number || !state.compare_exchange_strong(before, round.number)) continue;
    perform(task, round);
    state.store(round.number + 1u, std::memory_order_release);
  }
}

void Team::perform(size_t task, Round round) {
  current_team = this;
  try {
    if (!has_failed()) board_.task(task);
    if (round.n_tasks > 2) poll_interrupt();
  } catch (...) {
    if (!board_.failed.exchange(true)) failure_ = std::current_exception();
  }
  current_team = nullptr;
}

}  // namespace finitesum
