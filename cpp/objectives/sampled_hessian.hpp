// A Hessian from a sample of the rows serves a Newton-like step almost as well as the whole one, at a
// fraction of its cost (Erdogdu and Montanari 2015). The sample grows, so that hard problems end with the
// whole.
#pragma once

#include "objectives/linear_model.hpp"

namespace finitesum {

// The rows to use once the sample has doubled so many times.
size_t hessian_sample_size(const LinearModel& model, double n_doublings);

// What such a Hessian and its factorisation cost, in passes for the gradient.
double hessian_cost(const LinearModel& model, size_t n_rows);

struct SampledHessian {
  Vector<double> matrix;
  // The sample missed nearly all of some column's spread, and a guess stands in for its curvature. Steps are
  // then safe, but may be far too short, so their gain says nothing of the gap.
  bool has_guesses = false;
};

// Of the loss, for columns less `centre`.
SampledHessian sampled_hessian(const LinearModel& model, const double* theta, size_t n_rows,
                               const double* centre);

}  // namespace finitesum
