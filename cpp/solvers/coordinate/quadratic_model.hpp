// The second-order model of a linear model's loss around a point, as coordinate methods use it.
#pragma once

#include "kernels/vectors.hpp"
#include "objectives/linear_model.hpp"
#include "support/execution.hpp"

namespace finitesum {

// Its coordinates are laid out like an argument: for each output an intercept, and then `width` - 1 weights.
class QuadraticModel {
 public:
  virtual ~QuadraticModel() = default;

  // The derivative by a coordinate, after the moves so far.
  double slope(size_t output, size_t j) const {
    return gradient_[output * width + j] + slope_change(output, j);
  }
  virtual double slope_change(size_t output, size_t j) const = 0;
  void move(size_t output, size_t j, double change) { respond(output, j, change, response.data()); }
  // Adds what a move changes to `sum`, which is laid out like the response.
  virtual void respond(size_t output, size_t j, double change, double* sum) const = 0;
  // About how many multiplications that takes.
  virtual size_t work(size_t j) const = 0;
  // Says that a coordinate's turn is near.
  virtual void fetch(size_t) const {}

  // Where a loss is flat, its model would step without bound. This adds a trace of curvature to each
  // coordinate, in proportion to its column. `columns` says which those are, if they are not all.
  void add_least_curvature(const LinearModel& model, const Index* columns = nullptr) {
    const double* spread = model.units().spread.data();
    least_curvatures.resize(curvatures.size());
    for (size_t first = 0; first < curvatures.size(); first += width) {
      for (size_t j = 0; j < width; ++j) {
        const double size = j == 0 ? 1 : spread[columns ? size_t(columns[j - 1]) : j - 1];
        curvatures[first + j] += least_curvatures[first + j] =
            1e-12 * model.loss().curvature_bound * size * size;
      }
    }
  }

  size_t width = 0;
  Vector<double> least_curvatures;
  Vector<double> curvatures;  // of each coordinate
  Vector<double> response;    // all that moves change, which is linear in them

 protected:
  Vector<double> gradient_;
};

// From the dense Hessian. A move costs one of its rows, however many terms there are.
class GramModel final : public QuadraticModel {
 public:
  GramModel(Vector<double> gradient, Vector<double> hessian, size_t block_width)
      : hessian_(std::move(hessian)) {
    gradient_ = std::move(gradient);
    width = block_width;
    response.resize(gradient_.size());
    for (size_t i = 0; i < gradient_.size(); ++i) curvatures.push_back(hessian_[i * gradient_.size() + i]);
  }

  double slope_change(size_t output, size_t j) const override { return response[output * width + j]; }

  void respond(size_t output, size_t j, double change, double* sum) const override {
    const double* row = hessian_.data() + (output * width + j) * response.size();
    vector_kernels().add_multiple(change, row, nullptr, sum, response.size());
  }

  size_t work(size_t) const override { return response.size() / 8; }

 private:
  Vector<double> hessian_;
};

// Calls body(task, i) for each i below `count`. The tasks take turns at short runs, since columns of like
// size often lie together.
template <class Body>
void share_columns(size_t count, size_t n_tasks, Body&& body) {
  constexpr size_t run = 8;
  parallel_for(n_tasks, [&](size_t task) {
    for (size_t first = task * run, turn = 1; first < count; first += n_tasks * run, ++turn) {
      if (turn % 8 == 0) poll_interrupt();
      for (size_t i = first; i < std::min(first + run, count); ++i) body(task, i);
    }
  });
}

struct Penalty {
  double l1;
  double l2;
  Constraints constraints;
};

// Minimises the model plus the penalty along one coordinate, whose value is `value`. Returns the change.
inline double step_coordinate(QuadraticModel& model, const Penalty& penalty, size_t output, size_t j,
                              double& value) {
  const double curvature = model.curvatures[output * model.width + j];
  double best = value;
  if (j == 0) {
    if (curvature > 0 && !penalty.constraints.skip_first) best -= model.slope(output, 0) / curvature;
  } else if (curvature + penalty.l2 == 0) {
    if (penalty.l1 > 0) best = 0;
  } else {
    const double pull = curvature * value - model.slope(output, j);
    best = penalty.constraints.positive && pull < 0
               ? 0
               : soft_threshold(pull, penalty.l1) / (curvature + penalty.l2);
  }
  const double change = best - value;
  if (change != 0) model.move(output, j, change);
  value = best;
  return change;
}

}  // namespace finitesum
