#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "support/execution.hpp"

namespace finitesum {

// The threads that help one leader with rounds of tasks. An OpenMP region would wait for all of its threads
// at both ends, which takes a time slice whenever another process holds a core. Here the leader waits only
// for tasks that have begun, and a helper that has to share its core stays away.
class Team {
 public:
  ~Team();

  // Runs all tasks and rethrows the first failure. Returns false, and runs none, if no helper can come.
  bool run(size_t n_tasks, size_t n_threads, Task task);

  // The team whose task this thread is running, if any.
  static const Team* current();
  bool has_failed() const { return board_.failed.load(std::memory_order_relaxed); }

 private:
  // One word, so that a late helper never mixes two rounds.
  struct alignas(8) Round {
    std::uint64_t number : 48, n_tasks : 8, n_threads : 8;
  };

  // Its state is the number of the last round that claimed it, plus one once it is done.
  struct alignas(cache_line) Slot {
    std::atomic<std::uint64_t> state{1};
  };

  enum class Mood { ready, asleep, away };

  struct alignas(cache_line) Helper {
    std::atomic<Mood> mood{Mood::ready};
    std::mutex mutex;
    std::condition_variable call;
    std::thread thread;
  };

  void hire(size_t n_helpers);
  void help(Helper& self, size_t number);
  void perform(size_t task, Round round);
  void take_tasks(size_t first_task, Round round);

  struct alignas(cache_line) {
    std::atomic<Round> round{Round{}};
    Task task;
    std::atomic<bool> failed{false}, dismissed{false};
  } board_;
  Slot slots_[most_tasks];
  std::uint64_t n_rounds_ = 0;
  std::deque<Helper> helpers_;
  std::exception_ptr failure_;
};

}  // namespace finitesum
