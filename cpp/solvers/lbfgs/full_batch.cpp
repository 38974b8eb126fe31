// L-BFGS on all terms, with a line search. Under L1 it keeps each step within one orthant, as OWL-QN does
// (Andrew and Gao 2007). Once it has a Hessian, whose long steps an orthant would cut short, it minimises the
// model with L1 instead. Directions and pairs are in standard variables.
#include <numeric>

#include "kernels/vectors.hpp"
#include "objectives/optimality.hpp"
#include "objectives/standardiser.hpp"
#include "objectives/table_objective.hpp"
#include "solvers/coordinate/model_solver.hpp"
#include "solvers/descent.hpp"
#include "solvers/lbfgs/pairs.hpp"
#include "solvers/lbfgs/preconditioner.hpp"
#include "solvers/line_search.hpp"
#include "support/errors.hpp"

namespace finitesum {
namespace {

// Passes in float take about half the time. They suit dense float data, unless a column's offset or size, or
// a wild start, would leave them few digits.
bool suits_float(const LinearModel* model, const LbfgsOptions& options, const LbfgsState& state) {
  const auto* table = dynamic_cast<const TableObjective<float>*>(model);
  if (!table || table->terms().features.table.is_sparse() || table->has_nonsmooth_part()) return false;
  if (!options.precondition || options.stop_on == StopRule::batch) return false;
  if (state.iteration == 0 && norm(state.iterate) > 0) return false;
  const Units& units = table->units();
  for (size_t j = 0; j < table->n_columns(); ++j) {
    const double spread = units.spread[j];
    if (std::abs(units.centre[j]) > 30 * spread || spread < 1e-10 || spread > 1e10) return false;
  }
  return true;
}

class FullLbfgs final : public DescentMethod {
 public:
  FullLbfgs(const Objective& objective, const LbfgsOptions& options, LbfgsState& state)
      : DescentMethod(objective, state, options.precondition),
        options_(options),
        state_(state),
        l1_(model_ ? model_->options().l1 : 0),
        standardiser_(options.precondition ? model_ : nullptr),
        preconditioner_(options.precondition ? model_ : nullptr, standardiser_, state),
        pairs_(options, state) {
    if (!model_ && objective.has_nonsmooth_part())
      refuse("LBFGS cannot apply a custom prox; use SAGA, SGD or AdaGrad");
    if (!suits_float(model_, options, state)) state.in_double = 1;
  }

  CorrectionPairs& pairs() { return pairs_; }

  // Only a pass in double may declare convergence.
  Optimality test(const Objective& objective, double threshold) override {
    if (!state_.in_double) {
      const Optimality slopes = judge_slopes(*model_, point(), threshold);
      if (!slopes.met) return {slopes.residual, false};
      leave_float();
    }
    return DescentMethod::test(objective, threshold);
  }

 private:
  Point evaluate(Vector<double> theta) const override {
    if (!state_.in_double) {
      if (Point rough(objective_, theta, true, Arithmetic::data); rough.is_finite()) return rough;
    }
    return {objective_, std::move(theta)};
  }

  void leave_float() {
    move_to({objective_, point().theta});
    state_.in_double = 1;
  }

  Outcome descend() override {
    if (gradient_passes_own_test(options_, point().gradient, point().theta)) return Outcome::passed_own_test;
    const Vector<double> gradient = standardiser_.gradient(point().gradient);
    const bool is_brisk = 4 * norm(gradient) < pairs_.last_gradient_change();
    if (preconditioner_.renew_if_due(point().theta, is_brisk)) {
      pairs_.clear();
      is_stuck_ = false;
    }
    if (is_stuck_) return Outcome::running;
    // Along a flat direction a gradient in float is all rounding, which a Newton step would blow up.
    if (!state_.in_double && preconditioner_.has_hessian() && preconditioner_.least_pivot() < 1e-4) {
      leave_float();
      return descend();
    }
    // Close to the minimum, rounding in L1's chord can hide the model's descent. The subgradient still shows
    // one.
    if ((l1_ > 0 && preconditioner_.has_hessian() && step_by_model(gradient)) || step(gradient))
      return Outcome::running;
    if (!state_.in_double) {
      leave_float();
      return descend();
    }
    // The pairs may be what misleads. Without them, only a new Hessian can help.
    is_stuck_ = pairs_.empty();
    pairs_.clear();
    return Outcome::running;
  }

  double estimate_gap() override {
    if (!preconditioner_.has_hessian()) return NAN;
    if (l1_ > 0) return preconditioner_.has_all_rows() ? 2 * model_minimum().second : NAN;
    const Vector<double> gradient = standardiser_.gradient(point().gradient);
    // Twice what the model promises, since its Hessian is not quite the present one.
    const double promise = -dot(gradient, direction_from(gradient));
    return preconditioner_.is_sharp() ? promise : NAN;
  }

  // In centred variables, and how far below K it lies.
  std::pair<Vector<double>, double> model_minimum() {
    const size_t d = objective_.dimension();
    Vector<double> hessian = pairs_.updated(preconditioner_.hessian()), gradient = point().gradient,
                   target = point().theta;
    for (size_t i = 0; i < d; ++i) {
      for (size_t j = 0; j < d; ++j) hessian[i * d + j] *= standardiser_.scale(i) * standardiser_.scale(j);
    }
    standardiser_.centring().centre_gradient(gradient);
    GramModel model(std::move(gradient), std::move(hessian), model_->n_columns() + 1);
    model.add_least_curvature(*model_);
    Vector<size_t> all(d);
    std::iota(all.begin(), all.end(), 0);
    const double gain = minimise_model(model, {l1_, 0, {}}, all, 1e-4, 10, target);
    return {std::move(target), gain};
  }

  bool step_by_model(const Vector<double>& gradient) {
    auto next = approach(standardiser_.centring().uncentred(point().theta, model_minimum().first));
    if (!next) return false;
    pairs_.add(standardiser_.standard_change(difference(next->theta, point().theta)),
               difference(standardiser_.gradient(next->gradient), gradient));
    move_to(std::move(*next));
    return true;
  }

  // The least subgradient of K.
  Vector<double> with_l1(Vector<double> gradient, const Vector<double>& theta) const {
    model_->for_each_weight([&](size_t i) {
      gradient[i] = least_subgradient(gradient[i], theta[i], l1_ / standardiser_.scale(i));
    });
    return gradient;
  }

  Vector<double> direction_from(const Vector<double>& steepest) {
    Vector<double> direction = scaled(-1, steepest);
    CorrectionPairs::Initial initial;
    if (!preconditioner_.is_identity())
      initial = [&](Vector<double>& vector) { preconditioner_.solve(vector); };
    if (l1_ == 0) {
      pairs_.apply_inverse_hessian(direction, initial);
      return direction;
    }
    // Weights that rest at zero take no part, and those that leave it must go downhill.
    const Vector<double>& theta = point().theta;
    Vector<double> moves(steepest.size(), 1.0);
    model_->for_each_weight([&](size_t i) { moves[i] = theta[i] != 0 || steepest[i] != 0; });

    pairs_.restricted_to(moves).apply_inverse_hessian(direction);
    model_->for_each_weight([&](size_t i) {
      if (theta[i] == 0 && direction[i] * steepest[i] >= 0) direction[i] = 0;
    });
    return direction;
  }

  bool step(const Vector<double>& gradient) {
    const Vector<double>& theta = point().theta;
    const Vector<double> kinked = l1_ > 0 ? with_l1(gradient, theta) : Vector<double>();
    const Vector<double>& steepest = l1_ > 0 ? kinked : gradient;
    const Vector<double> direction = direction_from(steepest);
    const double slope = dot(steepest, direction);
    Point next;
    Vector<double> change, next_gradient;
    const auto try_step = [&](double length) {
      change = scaled(length, direction);
      // A weight that would cross zero stops there, and no longer counts in the slope.
      std::vector<size_t> stopped;
      if (l1_ > 0) {
        model_->for_each_weight([&](size_t i) {
          const double to_zero = -theta[i] * standardiser_.scale(i);
          if (theta[i] == 0 || change[i] / to_zero < 1) return;
          change[i] = to_zero;
          stopped.push_back(i);
        });
      }
      Vector<double> argument = standardiser_.change(change);
      add_multiple(1, theta, argument);
      for (const size_t i : stopped) argument[i] = 0;
      next = evaluate(std::move(argument));
      next_gradient = standardiser_.gradient(next.gradient);
      if (l1_ == 0) return Trial{next.value, dot(next_gradient, direction), length * slope};
      Vector<double> next_steepest = with_l1(next_gradient, next.theta);
      for (const size_t i : stopped) next_steepest[i] = 0;
      return Trial{next.value, dot(next_steepest, direction), dot(steepest, change)};
    };
    // Without pairs or standard variables, nothing says how long a step should be.
    const bool has_scale = !pairs_.empty() || (model_ && options_.precondition);
    const double length = has_scale ? 1 : 1 / norm(direction);
    const double noise = model_ ? value_noise : std::max(value_noise, 16 * objective_.precision());

    // Float gets only steps whose gain is far above its rounding, and which are found at once.
    if (!state_.in_double && !(-slope * length > 1e-6 * point().value)) return false;
    if (!search_line(point().value, slope, length, noise, Acceptance::wolfe, try_step,
                     state_.in_double ? 60 : 4))
      return false;
    add_multiple(-1, gradient, next_gradient);
    pairs_.add(std::move(change), std::move(next_gradient));
    move_to(std::move(next));
    return true;
  }

  const LbfgsOptions& options_;
  LbfgsState& state_;
  double l1_;
  Standardiser standardiser_;
  Preconditioner preconditioner_;
  CorrectionPairs pairs_;
  bool is_stuck_ = false;
};

}  // namespace

Summary run_full_lbfgs(const Objective& objective, const LbfgsOptions& options, LbfgsState& state) {
  FullLbfgs method(objective, options, state);
  const Summary summary = drive(method, objective, options, state);
  if (summary.status == Status::converged && !options.keep_pairs) method.pairs().clear();
  method.pairs().move_into(state);
  return summary;
}

}  // namespace finitesum
