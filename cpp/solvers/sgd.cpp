#include "solvers/sgd.hpp"

#include "solvers/first_order/method.hpp"
#include "solvers/scaled/stepper.hpp"

namespace finitesum {
namespace {

// From the step that is stable on a batch. Sampling noise calls for less: half at batch size 1, and a decay
// over `settling_rows`.
template <class Run>
Schedule automatic_rates(double stable, const SgdOptions& options, const Objective& objective, Run& method,
                         double settling_rows) {
  const double rate = (1 - options.momentum) * stable;
  const Sampler& sampler = method.sampler();
  method.end_at_plateau(!sampler.takes_all_terms() || !objective.is_smooth());
  if (sampler.takes_all_terms()) return {{rate}, objective.is_smooth() ? 0.0 : 1.0};
  const auto batch_size = static_cast<double>(sampler.batch_size());
  return {{rate / (1 + 1 / batch_size)}, batch_size / settling_rows};
}

template <class Run>
Schedule rates_of(const SgdOptions& options, const Objective& objective, Run& method) {
  if (!options.learning_rate.empty()) return {options.learning_rate};
  const auto& pulls = options.conservative;
  const double pull = options.inner_iterations > 1 ? *std::max_element(pulls.begin(), pulls.end()) : 0;
  return automatic_rates(1 / (objective.lipschitz_constant() + pull), options, objective, method,
                         static_cast<double>(objective.n_terms()));
}

}  // namespace

template <class T>
auto SGD<T>::minimize(const Objective& objective, Vector<T> start, State state) const -> Result<T, State> {
  if (momentum > 0 && objective.has_nonsmooth_part()) {
    refuse("momentum=", momentum,
           " with l1 or a prox converges to the wrong point; use momentum=0, SAGA or AdaGrad");
  }
  if (const auto* table = dynamic_cast<const TableObjective<T>*>(&objective);
      table && learning_rate.empty()) {
    FirstOrderMethod<T, SgdRule> method(objective, *this, {}, start, state);
    ScaledStepper<T> stepper(*table, *this, method.sampler().batch_size(), SgdRule::own_test,
                             method.sample_heavy_terms_more(), state.scaled_variables);
    stepper.shape_steps(momentum, inner_iterations, {conservative});
    // The stable step falls with the number of weights that share a row's loss, so those take longer to
    // settle.
    const double n_shared = table->fixed_scales().mean_norm() *
                            static_cast<double>(table->loss().couples_outputs() ? 2 * table->n_outputs() : 1);
    const double settling_rows = std::max(static_cast<double>(objective.n_terms()) / 4, 8 * n_shared);
    const Summary summary = method.run(automatic_rates(1, *this, objective, method, settling_rows), &stepper);
    state.scaled_variables = stepper.save();
    state.velocity.clear();
    return {summary, std::move(start), std::move(state)};
  }
  state.scaled_variables.clear();
  if (momentum == 0 && inner_iterations == 1) {
    FirstOrderMethod<T, SgdRule> method(objective, *this, {}, start, state);
    return {method.run(rates_of(*this, objective, method)), std::move(start), std::move(state)};
  }
  FirstOrderMethod<T, MomentumRule> method(objective, *this, {{}, momentum, 0, true}, start, state);
  method.bind(MomentumRule::velocity, state.velocity, "state.velocity");
  method.step_plan().n_repeats = inner_iterations;
  method.step_plan().prepare = [pulls = Schedule{conservative}](MomentumRule& rule, size_t iteration,
                                                                size_t inner) {
    rule.pull = pulls.at(iteration);
    rule.starts_batch = inner == 0;
  };
  return {method.run(rates_of(*this, objective, method)), std::move(start), std::move(state)};
}

template struct SGD<float>;
template struct SGD<double>;

}  // namespace finitesum
