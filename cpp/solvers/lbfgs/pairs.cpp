#include "solvers/lbfgs/pairs.hpp"

#include "kernels/vectors.hpp"
#include "support/errors.hpp"
#include "support/execution.hpp"

namespace finitesum {

CorrectionPairs::CorrectionPairs(const LbfgsOptions& options, const LbfgsState& state)
    : CorrectionPairs(options.memory, options.scale_initial_hessian) {
  const size_t dimension = state.iterate.size(), size = state.argument_changes.size();
  if (size % dimension || state.gradient_changes.size() != size) {
    refuse("state.argument_changes and state.gradient_changes must both be rows of ", dimension,
           " entries, but hold ", size, " and ", state.gradient_changes.size());
  }
  for (size_t first = 0; first < size; first += dimension) {
    const double *s = state.argument_changes.data() + first, *y = state.gradient_changes.data() + first;
    add({s, s + dimension}, {y, y + dimension});
  }
}

void CorrectionPairs::move_into(LbfgsState& state) {
  const size_t dimension = state.iterate.size();
  state.argument_changes = unfilled<double>(pairs_.size() * dimension);
  state.gradient_changes = unfilled<double>(pairs_.size() * dimension);
  // Each matrix is a task of its own, so that no two threads wait for the same new page.
  const auto copy = [&](size_t task) {
    double* to = (task ? state.gradient_changes : state.argument_changes).data();
    for (Pair& pair : pairs_) {
      const Vector<double> change = std::move(task ? pair.y : pair.s);
      to = std::copy(change.begin(), change.end(), to);
    }
  };
  const ExecutionScope scope(pairs_.size() * dimension > 1 << 16 ? thread_limit() : 1);
  parallel_for(2, copy);
  clear();
}

void CorrectionPairs::add(Vector<double> s, Vector<double> y) {
  const double s_dot_y = dot(s, y), y_dot_y = dot(y, y);
  if (!(s_dot_y > 1e-10 * norm(s) * std::sqrt(y_dot_y) && y_dot_y > 0)) return;
  pairs_.push_back({std::move(s), std::move(y), s_dot_y, y_dot_y});
  if (pairs_.size() > capacity_) pairs_.pop_front();
}

CorrectionPairs CorrectionPairs::restricted_to(const Vector<double>& mask) const {
  const auto masked = [&](const Vector<double>& values) {
    Vector<double> kept(values.size());
    vector_kernels().add_multiple(1, values.data(), mask.data(), kept.data(), kept.size());
    return kept;
  };
  CorrectionPairs restricted(capacity_, scales_);
  for (const Pair& pair : pairs_) restricted.add(masked(pair.s), masked(pair.y));
  return restricted;
}

Vector<double> CorrectionPairs::updated(Vector<double> hessian) const {
  const VectorKernels<double>& kernels = vector_kernels();
  for (const Pair& pair : pairs_) {
    const size_t d = pair.s.size();
    Vector<double> predicted(d);
    for (size_t i = 0; i < d; ++i) predicted[i] = kernels.dot(&hessian[i * d], pair.s.data(), d);
    const double curvature = dot(predicted, pair.s);
    for (size_t i = 0; i < d; ++i) {
      if (curvature > 0)
        kernels.add_multiple(-predicted[i] / curvature, predicted.data(), nullptr, &hessian[i * d], d);
      kernels.add_multiple(pair.y[i] / pair.s_dot_y, pair.y.data(), nullptr, &hessian[i * d], d);
    }
  }
  return hessian;
}

// The two-loop recursion, with each update fused into the next product.
void CorrectionPairs::apply_inverse_hessian(Vector<double>& vector, const Initial& initial) const {
  const auto update = [&](double factor, const Vector<double>& along, const Vector<double>& next) {
    if (vector.size() > 1 << 16) poll_interrupt();
    return add_multiple_then_dot(factor, along.data(), vector.data(), next.data(), vector.size());
  };
  const size_t count = pairs_.size();
  Vector<double> shares(count);
  double product = count ? dot(pairs_.back().s, vector) : 0;
  for (size_t i = count; i-- > 0;) {
    shares[i] = product / pairs_[i].s_dot_y;
    product = update(-shares[i], pairs_[i].y, i ? pairs_[i - 1].s : pairs_[0].y);
  }
  if (initial) initial(vector);
  if (!count) return;
  if (initial) product = dot(pairs_[0].y, vector);
  if (scales_) {
    const Pair& newest = pairs_.back();
    Vector<double> solved = initial ? copy_of(newest.y) : Vector<double>();
    if (initial) initial(solved);
    const double scale = newest.s_dot_y / (initial ? dot(newest.y, solved) : newest.y_dot_y);
    for_each_entry(vector.size(), [scale, entries = vector.data()](size_t i) { entries[i] *= scale; });
    product *= scale;
  }
  for (size_t i = 0; i < count; ++i) {
    product = update(shares[i] - product / pairs_[i].s_dot_y, pairs_[i].s,
                     i + 1 < count ? pairs_[i + 1].y : pairs_[i].s);
  }
}

}  // namespace finitesum
