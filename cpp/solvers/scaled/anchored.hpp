#pragma once

#include "sampling/sampler.hpp"
#include "solvers/scaled/descent.hpp"

namespace finitesum {

// AdaGrad's local steps on one block of a larger objective (AdaSVRG; Dubois-Taine et al. 2022). Each row's
// gradient is taken less that at `theta`, plus the whole loss's `gradient` there. So the steps head for the
// whole objective's minimum, however unlike the others this block is. Returns the argument after them.
template <class T>
Vector<double> anchored_steps(const TableObjective<T>& block, const DataScales& scales, Vector<double> theta,
                              const Vector<double>& gradient, double rate, Sampler& sampler, size_t n_steps) {
  const FixedScales<T> fixed(block.terms(), scales.columns);
  const T* weights = block.terms().weights;
  const ImportanceSampling* importance = weights ? sampler.prefer_heavy_terms(weights) : nullptr;
  ScaledDescent<T> descent(block, fixed, 1, importance ? importance->gains().data() : nullptr);
  descent.weights = descent.anchor = fixed.scaled_argument(theta.data());
  descent.mean = fixed.scaled_gradient(gradient.data());
  double margin = scales.targets.n_columns() ? 0 : MarginUnits().margin;
  for (size_t k = 0; k < scales.targets.n_columns(); ++k) {
    const MarginUnits units(block.loss(), block.options().loss_parameter, scales.target(k).inverse_scale);
    margin = std::max(margin, units.margin);
  }
  descent.adapt_rates(margin > 0 ? margin : INFINITY);

  const Vector<T> rates(std::min<size_t>(n_steps, 4096), static_cast<T>(rate));
  for (size_t done = 0; done < n_steps; done += rates.size()) {
    poll_interrupt();
    descent.run(sampler.draw(std::min(rates.size(), n_steps - done)), rates.data());
  }
  fixed.write_argument(descent.weights.data(), theta.data());
  return theta;
}

}  // namespace finitesum
