// Applies an update rule to every coordinate. Each way of stepping ends up here.
#pragma once

#include "kernels/steps.hpp"
#include "kernels/target/wide.hpp"

namespace finitesum::FINITESUM_TARGET {

// gradient(segment, column, is_last) gives a vector of the loss's gradient, and so sets the kind of vector
// that a step works in. is_last is a constant that says whether it may hold intercepts.
template <class Gradient>
using VectorOf = std::invoke_result_t<Gradient, size_t, size_t, std::false_type>;

// Calls body(offset, coordinates) for each vector of the variables.
template <class T, class Rule, class Gradient, class Body>
FINITESUM_INLINE void for_each_coordinate(const Step<T, Rule>& step, const Variables<T, Rule>& variables,
                                          T rate, Gradient&& gradient, Body&& body) {
  using V = VectorOf<Gradient>;
  const V rates(rate), l1(step.l1), l2(step.l2);
  const bool has_l1 = step.l1 != 0;
  const size_t all_penalised = variables.n_penalised / V::size * V::size;
  for (size_t segment = 0; segment < variables.n_segments; ++segment) {
    const size_t first = segment * variables.stride;
    size_t column = 0;
    for (; column < all_penalised; column += V::size)
      body(first + column,
           Coordinates<V>{gradient(segment, column, std::false_type()), rates, l1, l2, has_l1});
    for (T n_left = T(int(variables.n_penalised - column)); column < variables.length;
         column += V::size, n_left -= V::size) {
      const auto penalised = load_vector<V>(lane_number<T>) < V(n_left);
      body(first + column, Coordinates<V>{gradient(segment, column, std::true_type()), rates,
                                          select(penalised, l1, V(0)), select(penalised, l2, V(0)), has_l1});
    }
  }
}

// The specification's test: the batch gradient is small beside the argument.
template <class T, class Rule, class Gradient>
FINITESUM_INLINE bool gradient_is_small(const Step<T, Rule>& step, const Variables<T, Rule>& variables,
                                        Gradient&& gradient) {
  using V = VectorOf<Gradient>;
  V gradient_squares(0), argument_squares(0);
  for_each_coordinate(step, variables, T(0), gradient, [&](size_t offset, const auto& at) FINITESUM_LAMBDA {
    const V theta = load_vector<V>(variables.slots[0] + offset), whole = at.with_l2(theta);
    gradient_squares = fma(whole, whole, gradient_squares);
    argument_squares = fma(theta, theta, argument_squares);
  });
  const double size = reduce_add(gradient_squares),
               argument = reduce_add(argument_squares) + step.other_squares;
  const double bound = step.threshold * step.threshold * (argument > 1 ? argument : 1);
  return __builtin_isfinite(argument) &&
         (size < bound || (Rule::own_test == OwnTest::gradient_at_most && size == bound));
}

template <class T, class Rule, class Gradient, class Done>
FINITESUM_INLINE StepEnd take_step(const Step<T, Rule>& step, const Variables<T, Rule>& variables, T rate,
                                   Gradient&& gradient, Done&& done_with) {
  using V = VectorOf<Gradient>;
  constexpr bool tests_change = Rule::own_test == OwnTest::change;
  if constexpr (!tests_change) {
    if (step.own_test && gradient_is_small(step, variables, gradient)) return StepEnd::passed_before_step;
  }
  bool settled = tests_change && step.own_test;
  Vec<T> poison = zeros<T>();
  for_each_coordinate(step, variables, rate, gradient, [&](size_t offset, const auto& at) FINITESUM_LAMBDA {
    V slots[Rule::n_slots];
    unrolled<Rule::n_slots>([&](auto s)
                                FINITESUM_LAMBDA { slots[s] = load_vector<V>(variables.slots[s] + offset); });
    const V before = slots[0];
    step.rule.apply(slots, at);
    if (settled)
      settled = !any(splat<V>(step.threshold) * max(abs(slots[0]), V(1)) <= abs(slots[0] - before));
    unrolled<Rule::n_slots>([&](auto s) FINITESUM_LAMBDA {
      store(variables.slots[s] + offset, slots[s]);
      on_registers(slots[s],
                   [&](Vec<T> x) FINITESUM_LAMBDA { return poison |= x - x; });  // NaN unless finite
    });
    done_with(offset);
  });
  if (any(isnan(poison))) return StepEnd::non_finite;
  return settled ? StepEnd::passed_after_step : StepEnd::stepped;
}

template <class T, class Rule>
StepEnd step_from_gradient(const Step<T, Rule>& shared_step, const Variables<T, Rule>& shared_variables,
                           T rate, T* gradient) {
  // Copies, which the stores in the loop cannot alias.
  const Step<T, Rule> step = shared_step;
  const Variables<T, Rule> variables = shared_variables;
  return take_step(
      step, variables, rate,
      [&](size_t segment, size_t column, auto)
          FINITESUM_LAMBDA { return load_wide(gradient + segment * variables.stride + column); },
      [&](size_t offset) FINITESUM_LAMBDA { store(gradient + offset, Wide<T>(T(0))); });
}

}  // namespace finitesum::FINITESUM_TARGET
