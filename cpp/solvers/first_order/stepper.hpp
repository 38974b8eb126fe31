#pragma once

#include <functional>
#include <optional>

#include "objectives/term_sums.hpp"

namespace finitesum {

template <class T, class Rule>
struct StepPlan {
  Step<T, Rule> step;
  std::optional<Terms<T>> terms;  // if the objective is over a table
  size_t batch_size = 1;
  bool averages = false;
  // An iteration is so many steps on its batch. prepare(rule, iteration, step) runs before each.
  size_t n_repeats = 1;
  std::function<void(Rule&, size_t, size_t)> prepare{};
};

// Holds the variables of an update rule in some layout, and takes steps on them. Arrays come and go in the
// user's order.
template <class T>
class Stepper {
 public:
  virtual ~Stepper() = default;

  // The values must stay as they are until the last `read`.
  virtual void load(size_t slot, const T* values) = 0;
  // For each slot that is wanted, `slots` has an array of the values that were loaded, or else of zeros,
  // which it brings up to date. In the last read, those may be the loaded arrays themselves. The others are
  // null.
  virtual void read(T* const* slots) = 0;
  // The sum of the iterates after each iteration, if the plan averages.
  virtual void load_iterate_sum(const double* sum) = 0;
  virtual void read_iterate_sum(double* sum) = 0;

  // About how many multiplications an iteration takes.
  virtual size_t work() const = 0;
  // Makes an iteration for each batch, from number `iteration` on, and counts them in `done` as it goes.
  virtual StepEnd run(Rows batches, const T* rates, size_t iteration, size_t& done) = 0;
};

// oneDAL's test on the change of one coordinate.
inline bool has_settled(double now, double then, double threshold) {
  return std::abs(now - then) < threshold * std::max(1.0, std::abs(now));
}

// Adds the change of one row's gradient since it was last remembered.
template <class T>
void add_gradient_change(TermBlocks<T, T>& blocks, const Index* row, const T* argument, T* remembered,
                         size_t n_outputs, T* gradient) {
  const Block block{row, row, 1};
  blocks.find_margins(block, argument);
  blocks.apply_loss(block, 1, nullptr);
  exchange_derivatives(remembered, n_outputs, blocks.derivatives());
  blocks.accumulate(block, gradient);
}

}  // namespace finitesum
