#pragma once

#include "kernels/kernels.hpp"
#include "objectives/table_objective.hpp"
#include "solvers/row_loss.hpp"

namespace finitesum {

// Stochastic steps on centred and scaled rows, for SGD, SAGA and AdaGrad over blocks.
//
// A step moves only the weights whose cells are not zero, and gives them the penalty and the mean gradient
// times their column's rarity, which keeps it unbiased (Pedregosa, Leblond and Lacoste-Julien 2017). The rate
// suits the mean row, and a row that is too long for it is damped.
template <class T>
class ScaledDescent {
 public:
  ScaledDescent(const TableObjective<T>& objective, const FixedScales<T>& scales, size_t batch_size,
                const double* gains);

  // The arrays are scaled arguments. All but the weights may stay empty.
  Vector<double> weights;
  // Each row's gradient is taken less that in the table, or else at the anchor, and this mean of those is
  // added.
  Vector<double> mean, anchor;
  T* table = nullptr;
  // The sum of each change times the number of steps before it.
  Vector<double> lags;
  size_t n_steps = 0;
  double l1, l2;  // the objective's, unless the caller applies them

  // The rate that is stable on the mean row.
  double unit_rate() const { return unit_rate_; }
  // Limits each column's rate as AdaGrad does, where margins have to move this far.
  void adapt_rates(double margin);
  // Under a penalty, the weights that no row has a say in belong at zero.
  void clear_unused_weights();

  // A step on each batch of the rows, at rates[i] * unit_rate(). Returns whether all margins were finite.
  bool run(Rows rows, const T* rates);

 private:
  ScaledWeights view(Vector<double>& values);
  void take_row(const ScaledRow& row, size_t term, double rate);
  void finish_batch(double rate);
  void update(size_t slot, double rate);

  const TableObjective<T>& objective_;
  const Terms<T>& terms_;
  const FixedScales<T>& scales_;
  size_t batch_size_, n_outputs_;
  const double* gains_;
  double unit_rate_, stiffest_, adagrad_rate_ = 0;
  ScaledStepKernels kernels_;
  RowLoss loss_;
  Vector<double> changes_, sums_, exposures_, square_sums_;
  Vector<std::uint32_t> touched_;
  bool touches_all_ = false, is_finite_ = true;
  RowBuffer stages_[2];
};

}  // namespace finitesum
