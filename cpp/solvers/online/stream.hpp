#pragma once

#include "sampling/epochs.hpp"
#include "solvers/online/learner.hpp"
#include "support/errors.hpp"
#include "tables/checks.hpp"

namespace finitesum {

struct PassOptions : OnlineOptions {
  bool shuffles = true;
  bool rows_are_new = true;  // so that their losses are honest
};

// A learner that takes whole chunks of rows, each entirely or not at all.
struct Stream {
  Learner learner;
  MT19937 engine;
  ProgressiveLoss progressive{};  // of all new rows

  // Makes a pass over the rows that have weight, and returns their loss. If `mean` is not null, it must hold
  // zeros, and gets the mean of the arguments at some points along the pass.
  template <class T>
  ProgressiveLoss learn(const Examples<T, double>& chunk, const PassOptions& options,
                        double* mean = nullptr) {
    require_squarable(chunk.X, "X");
    require_squarable(chunk.y, "y");
    // An interrupt needs a copy to go back to. A pass that is brief, or short beside that copy, is completed.
    const size_t work = (chunk.X.n_stored() + 16 * chunk.X.n_rows) * learner.n_outputs();
    const bool is_long = work >= 1 << 21;
    if (work < 1 << 17 || work < (is_long ? learner.size() / 2 : 4 * learner.size())) {
      const ExecutionScope uninterrupted(thread_limit());
      return make_pass(chunk, options, mean);
    }
    Stream before = *this;
    try {
      learner.reserve(chunk.X.n_stored());
      const ProgressiveLoss loss = make_pass(chunk, options, mean);
      check_interrupt_now();
      return loss;
    } catch (...) {
      *this = std::move(before);
      throw;
    }
  }

 private:
  template <class T>
  ProgressiveLoss make_pass(const Examples<T, double>& chunk, const PassOptions& options, double* mean) {
    Vector<Index> order;
    order.reserve(chunk.X.n_rows);
    for (size_t i = 0; i < chunk.X.n_rows; ++i) {
      if (!chunk.weights || chunk.weights[i] > 0) order.push_back(i);
    }
    if (options.shuffles) shuffle(engine, order);

    ProgressiveLoss loss;
    const size_t n_points = mean ? 16 : 1;
    // Early in the first pass, the arguments are far from where it ends.
    const size_t n_skipped = learner.is_fresh() ? n_points / 2 : 0;
    for (size_t point = 0; point < n_points; ++point) {
      const size_t first = task_begin(order.size(), point, n_points);
      const Rows rows = list_of(order).slice(first, task_begin(order.size(), point + 1, n_points) - first);
      in_parts(chunk.X, learner.n_outputs(), rows,
               [&](Rows part) { loss += learner.learn(chunk, part, options); });
      if (mean && point >= n_skipped)
        learner.add_argument(1 / static_cast<double>(n_points - n_skipped), mean);
    }
    if (options.rows_are_new) progressive += loss;
    return loss;
  }
};

}  // namespace finitesum
