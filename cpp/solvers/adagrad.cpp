#include "solvers/adagrad.hpp"

#include "solvers/first_order/method.hpp"
#include "solvers/online/stepper.hpp"

namespace finitesum {

template <class T>
auto AdaGrad<T>::minimize(const Objective& objective, Vector<T> start, State state) const
    -> Result<T, State> {
  // With an epsilon of 0, a coordinate without a gradient would become 0 / 0.
  constexpr double least_epsilon = std::numeric_limits<T>::min();
  const auto* table = dynamic_cast<const TableObjective<T>*>(&objective);
  if (half_life && (learning_rate || !table))
    refuse("half_life needs learning_rate='auto' and a built-in objective");
  const auto run = [&](auto& method) {
    method.bind(AdaGradRule::square_sum, state.gradient_square_sum, "state.gradient_square_sum");
    return method.run({{learning_rate.value_or(1)}});
  };
  if (learning_rate) {
    FirstOrderMethod<T, AdaGradRule> method(
        objective, *this, {{}, std::max(epsilon, least_epsilon), proximal_l2}, start, state);
    return {run(method), std::move(start), std::move(state)};
  }

  if (table) {
    FirstOrderMethod<T, SgdRule> method(objective, *this, {}, start, state);
    method.end_at_plateau(true);
    // Lengths take a scan, which only a run that goes on to the minimum is sure to repay. Long rows that come
    // often also widen the running scales, which suits only a loss that never goes flat.
    const bool is_open_ended = !n_iterations && !n_passes && !batch_indices.values;
    method.sample_heavy_terms_more(is_open_ended && table->loss().smoothness == Smoothness::quadratic);
    OnlineStepper<T> stepper(*table, *this, method.sampler().batch_size(), method.step_plan().terms->weights,
                             half_life.value_or(INFINITY), state.learner);
    const Summary summary = method.run({{1}}, &stepper);
    state.learner = stepper.save();
    return {summary, std::move(start), std::move(state)};
  }

  // Any other epsilon would bring the gradient's units back in.
  FirstOrderMethod<T, DistanceRule> method(objective, *this, {{{}, least_epsilon, proximal_l2}}, start,
                                           state);
  method.end_at_plateau(!method.sampler().takes_all_terms() && objective.n_terms() > 1);
  if (state.origin.empty()) state.origin = start;
  method.bind(DistanceRule::origin, state.origin, "state.origin");
  method.bind(DistanceRule::distance, state.rates, "state.rates");
  return {run(method), std::move(start), std::move(state)};
}

template struct AdaGrad<float>;
template struct AdaGrad<double>;

}  // namespace finitesum
