#include "solvers/lbfgs/preconditioner.hpp"

#include "kernels/vectors.hpp"
#include "objectives/sampled_hessian.hpp"
#include "support/execution.hpp"

namespace finitesum {
namespace {

// In iterations. However cheap they are, a run has only so many.
constexpr double longest_wait = 60;

// 72 MB a matrix. Under L1, each iteration also works on the whole matrix many times.
bool fits(const LinearModel& model) {
  return model.dimension() <= (model.has_nonsmooth_part() ? 1000 : 3000);
}

}  // namespace

Preconditioner::Preconditioner(const LinearModel* model, const Standardiser& standardiser, LbfgsState& state)
    : model_(model && fits(*model) ? model : nullptr), standardiser_(standardiser), state_(state) {
  require_size(state.hessian_point.size(), state.iterate.size(), "state.hessian_point");
  if (!model_ || state.hessian_iteration > state.iteration) state.hessian_point = {};
  if (!model || model->options().fit_intercept || model->has_nonsmooth_part()) return;
  const Units& units = model->units();
  offset_.resize(model->n_columns() + 1);
  const double root = std::sqrt(units.curvature);
  for (size_t j = 1; j < offset_.size(); ++j) offset_[j] = root * units.offset[j - 1] / standardiser.scale(j);
  offset_share_ = 1 / (1 + dot(offset_, offset_));
}

size_t Preconditioner::sample_size(size_t iteration) const {
  return hessian_sample_size(*model_, static_cast<double>(iteration) / 5);
}

bool Preconditioner::renew_if_due(const Vector<double>& theta, bool is_brisk) {
  if (!model_) return false;
  const size_t now = state_.iteration, n_rows = sample_size(now);
  // Hardly any problem is solved in two iterations.
  const size_t spent = has_hessian() ? now - state_.hessian_iteration : now + 2;
  const double cost = hessian_cost(*model_, n_rows);
  if (spent == 0 || static_cast<double>(spent) < std::min(cost, longest_wait)) return false;
  if (has_hessian() && is_brisk && cost > 0.25) return false;
  if (has_hessian() &&
      (model_->loss().smoothness == Smoothness::quadratic || theta == state_.hessian_point)) {
    // The Hessian has not changed, so only a much larger sample is news.
    const size_t n_before = sample_size(state_.hessian_iteration);
    if (n_before == n_rows || n_rows < std::min(2 * n_before, model_->n_terms())) return false;
  }
  hessian_ = hessian_at(theta, now);
  factor_ = {};
  state_.hessian_point = theta;
  state_.hessian_iteration = now;
  return true;
}

Vector<double> Preconditioner::hessian_at(const Vector<double>& theta, size_t iteration) {
  const size_t d = theta.size();
  SampledHessian sampled =
      sampled_hessian(*model_, theta.data(), sample_size(iteration), standardiser_.centring().centres());
  has_guesses_ = sampled.has_guesses;
  Vector<double> hessian = std::move(sampled.matrix);
  model_->for_each_weight([&](size_t i) { hessian[i * (d + 1)] += model_->options().l2; });
  Vector<double> inverse(d);
  for (size_t i = 0; i < d; ++i) inverse[i] = 1 / standardiser_.scale(i);
  for (size_t i = 0; i < d; ++i) {
    if (i % 256 == 255) poll_interrupt();
    for (size_t j = 0; j < d; ++j) hessian[i * d + j] = hessian[i * d + j] * inverse[i] * inverse[j];
  }
  return hessian;
}

const Vector<double>& Preconditioner::hessian() {
  if (hessian_.empty()) hessian_ = hessian_at(state_.hessian_point, state_.hessian_iteration);
  return hessian_;
}

void Preconditioner::factorise() {
  const size_t d = model_->dimension(), width = model_->n_columns() + 1;
  Vector<double> factor = hessian();
  // Coupled outputs ignore a common intercept, and some models any. No gradient points that way, so any
  // curvature will do.
  for (size_t a = 0; a < d; a += width) {
    if (!model_->options().fit_intercept) factor[a * (d + 1)] = 1;
    for (size_t b = 0; model_->loss().couples_outputs() && b <= a; b += width)
      factor[a * d + b] += 1 / static_cast<double>(model_->n_outputs());
  }
  // A sample can miss the few rows that bend a direction, so it gets the curvature of a fraction of a row
  // everywhere.
  const size_t n_rows = sample_size(state_.hessian_iteration);
  const bool sampled = n_rows < model_->n_terms();
  const double damping = sampled ? 0.01 / static_cast<double>(n_rows) : 1e-13;
  const auto dot = vector_kernels().dot;
  is_sharp_ = !has_guesses_;
  least_pivot_ = INFINITY;
  for (size_t a = 0; a < d; ++a) {
    if (a % 4 == 3) poll_interrupt();
    double* row = &factor[a * d];
    for (size_t b = 0; b < a; ++b) row[b] = (row[b] - dot(row, &factor[b * d], b)) * factor[b * (d + 1)];
    const double least = damping * std::max(row[a], 1e-3), pivot = row[a] + least - dot(row, row, a);
    // A pivot that is negative or NaN is all rounding, so its coordinate is left uncoupled.
    const bool is_sound = pivot > least / 2;
    least_pivot_ = std::min(least_pivot_, is_sound ? pivot : 0);
    if (!is_sound) std::fill_n(row, a, 0.0);
    row[a] = is_sound ? 1 / std::sqrt(pivot) : 1;
    is_sharp_ = is_sharp_ && is_sound && (!sampled || pivot > 10 * least);
  }
  factor_ = std::move(factor);
}

double Preconditioner::least_pivot() {
  if (factor_.empty()) factorise();
  return least_pivot_;
}

void Preconditioner::solve(Vector<double>& vector) {
  const size_t d = vector.size();
  const VectorKernels<double>& kernels = vector_kernels();
  double* x = vector.data();
  if (!has_hessian()) {
    // The inverse of I + offset offset', for each output.
    for (const size_t width = offset_.size(); x != vector.data() + d; x += width)
      add_multiple(-offset_share_ * dot(offset_.data(), x, width), offset_.data(), x, width);
    return;
  }
  if (factor_.empty()) factorise();
  for (size_t a = 0; a < d; ++a) x[a] = (x[a] - kernels.dot(&factor_[a * d], x, a)) * factor_[a * (d + 1)];
  for (size_t a = d; a-- > 0;)
    kernels.add_multiple(-(x[a] *= factor_[a * (d + 1)]), &factor_[a * d], nullptr, x, a);
}

}  // namespace finitesum
