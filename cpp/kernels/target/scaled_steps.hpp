// The loops of SGD and SAGA on scaled rows (see solvers/scaled/descent.hpp).
#pragma once

#include "kernels/scaled_rows.hpp"
#include "kernels/target/wide.hpp"

namespace finitesum::FINITESUM_TARGET::scaled {

// Calls body(slot, cell, output, place of that output's variable), in a loop that vectorises where it can.
template <class Body>
FINITESUM_INLINE void for_each_variable(const ScaledRow row, size_t n_outputs, Body&& body) {
  if (n_outputs == 1 && !row.slots) {
#pragma omp simd
    for (size_t j = 0; j < row.count; ++j) body(j, row.values[j], 0, j);
  } else if (n_outputs == 1) {
#pragma omp simd
    for (size_t i = 0; i < row.count; ++i) body(row.slots[i], row.values[i], 0, row.slots[i]);
  } else {
    for (size_t i = 0; i < row.count; ++i) {
      const size_t j = row.slots ? row.slots[i] : i;
      const double x = row.values[i];
      if (x == 0) continue;
#pragma omp simd
      for (size_t k = 0; k < n_outputs; ++k) body(j, x, k, j * n_outputs + k);
    }
  }
}

inline double find_margins(const ScaledWeights& w, const ScaledRow& row, double* margins) {
  const double *x = row.values, *weights = w.weights;
  const size_t n_outputs = w.n_outputs;
  double margin = 0;
  Wide<double> squares(0);
  for (size_t i = 0; i < row.count; i += Wide<double>::size) {
    prefetch(x + i + 4 * slot_lead);  // another core wrote them
    squares = fma(load_wide(x + i), load_wide(x + i), squares);
  }
  const double norm = reduce_add(squares);
  if (n_outputs > 1) {
    for (size_t k = 0; k < n_outputs; ++k) margins[k] = 0;
    for_each_variable(row, n_outputs, [=](size_t, double cell, size_t k, size_t at) FINITESUM_LAMBDA {
      margins[k] += cell * weights[at];
    });
    return norm;
  }
  if (row.slots) {
    for (size_t i = 0; i < row.count; ++i) {
      const size_t later = row.slots[i + slot_lead];
      prefetch(weights + later);
      prefetch(w.rarities + later);
      prefetch(w.inverse_scales + later);
      if (w.mean) prefetch(w.mean + later);
      margin += x[i] * weights[row.slots[i]];
    }
  } else {
#pragma omp simd reduction(+ : margin) simdlen(8)
    for (size_t j = 0; j < row.count; ++j) margin += x[j] * weights[j];
  }
  margins[0] = margin;
  return norm;
}

inline void accumulate(const ScaledRow& row, const double* factors, size_t n_outputs, double exposure,
                       double* sums, double* exposures) {
  for_each_variable(row, n_outputs, [=](size_t, double x, size_t k, size_t at) FINITESUM_LAMBDA {
    sums[at] += x * factors[k];
  });
  for_each_variable(row, 1, [=](size_t j, double x, size_t, size_t) FINITESUM_LAMBDA {
    exposures[j] += x != 0 ? exposure : 0;
  });
}

inline void descend(const ScaledWeights& shared_weights, const ScaledRow& row, const double* changes,
                    double rate, double share) {
  const ScaledWeights w = shared_weights;
  const auto step = [&](auto has_mean, auto penalised) FINITESUM_LAMBDA {
    for_each_variable(row, w.n_outputs, [=](size_t j, double x, size_t k, size_t at) FINITESUM_LAMBDA {
      const double gradient = x * changes[k], rarity = w.rarities[j], exposed = (x != 0 ? rate : 0) * rarity;
      double moved = w.weights[at] - rate * gradient;
      if constexpr (has_mean) {
        moved -= exposed * w.mean[at];
        w.mean[at] += share * gradient;
      }
      w.weights[at] = penalised ? scaled_prox(moved, exposed, w.inverse_scales[j], w.l1, w.l2) : moved;
    });
  };
  const auto with = [&](auto has_mean) FINITESUM_LAMBDA {
    w.l1 + w.l2 > 0 ? step(has_mean, std::true_type()) : step(has_mean, std::false_type());
  };
  w.mean ? with(std::true_type()) : with(std::false_type());
}

}  // namespace finitesum::FINITESUM_TARGET::scaled
