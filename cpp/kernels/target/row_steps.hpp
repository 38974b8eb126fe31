// Steps of batch size 1 on dense rows. The gradient is a multiple of the row, so it is never stored.
#pragma once

#include "kernels/target/dense_row.hpp"
#include "kernels/target/update.hpp"

namespace finitesum::FINITESUM_TARGET {

template <class T>
FINITESUM_INLINE T row_margin(const RowReader<T, T>& reader, const T* row, const T* argument) {
  // Two sums that trade places halve the chain of dependent additions.
  Vec<T> sum = zeros<T>(), other = zeros<T>();
  reader.for_each_vector([](size_t) FINITESUM_LAMBDA {},
                         [&](size_t column, auto read) FINITESUM_LAMBDA {
                           const Vec<T> next = fma(read(row), load(argument + column), other);
                           other = sum;
                           sum = next;
                         });
  return reduce_add(sum + other);
}

template <class T, class Rule>
FINITESUM_INLINE void prefetch_memory(const Step<T, Rule>& step, size_t term, size_t n_outputs) {
  if constexpr (Rule::remembers_terms) prefetch(step.remembered + term * n_outputs);
}

// The derivative by one margin of a loss whose outputs are not coupled.
template <class T>
FINITESUM_INLINE T term_derivative(const Terms<T>& terms, size_t term, size_t output, T margin) {
  const T slope =
      terms.loss->in(T()).derivative(margin, dense_row(terms.targets, term)[output], T(terms.loss_parameter));
  return terms.weights ? terms.weights[term] * slope : slope;
}

template <class T, class Rule>
FINITESUM_INLINE void remember_term(Step<T, Rule>& step, size_t term, size_t n_outputs, T* derivatives) {
  if constexpr (Rule::remembers_terms)
    exchange_derivatives(step.remembered + term * n_outputs, n_outputs, derivatives);
}

// One step on term `term`, whose features are `row`.
template <class T, class Rule>
FINITESUM_INLINE StepEnd step_on_row(Step<T, Rule>& step, const Variables<T, Rule>& variables, T rate,
                                     const Terms<T>& terms, size_t term, const RowReader<T, T>& reader,
                                     const T* row, const T* upcoming, T* derivatives) {
  const LossKernels<T>& loss = terms.loss->in(T());
  const size_t n_outputs = variables.n_segments;
  T* margins = derivatives + n_outputs * max_block;
  for (size_t k = 0; k < n_outputs; ++k) {
    const T margin = row_margin(reader, row, variables.slots[0] + k * variables.stride);
    if (loss.derivative) {
      derivatives[k * max_block] = term_derivative(terms, term, k, margin);
    } else {
      store(margins + k * max_block, Vec<T>(margin));
    }
  }
  if (!loss.derivative) {
    T *label = margins + n_outputs * max_block, *weights = label + max_block;
    store(label, Vec<T>(terms.targets.values[term]));
    store(weights, Vec<T>(terms.weights ? terms.weights[term] : T(1)));
    loss.evaluate(
        {1, n_outputs, T(terms.loss_parameter), margins, label, weights, derivatives, nullptr, nullptr});
  }
  remember_term(step, term, n_outputs, derivatives);
  const T* __restrict factors = derivatives;
  // Steps of their own are bound by roots and divisions, and gain nothing from wide vectors.
  using V = std::conditional_t<Rule::has_own_steps, Vec<T>, Wide<T>>;
  return take_step(
      step, variables, rate,
      [&](size_t k, size_t column, auto is_last) FINITESUM_LAMBDA {
        prefetch(upcoming + column);  // here, the fetches are spread over the most time
        return V(factors[k * max_block]) * from_registers<V>([&](size_t at) FINITESUM_LAMBDA {
                 return is_last ? reader.near_end(row, column + at) : load(row + column + at);
               });
      },
      [](size_t) FINITESUM_LAMBDA {});
}

template <class T, class Rule>
Steps steps_from_rows(const Step<T, Rule>& shared_step, const Variables<T, Rule>& shared_variables,
                      const T* rates, const Terms<T>& shared_terms, Rows rows, T* scratch) {
  Step<T, Rule> step = shared_step;
  const Variables<T, Rule> variables = shared_variables;
  const Terms<T> terms = shared_terms;
  const Table<T> table = terms.features.table;
  const RowReader<T, T> reader(table.n_columns, terms.features.constant);
  // Far enough ahead to cover the memory's latency, near enough to stay in the first-level cache.
  const size_t lead = 1 + 3072 / (table.n_columns * sizeof(T) + 128);
  for (size_t i = 0; i < rows.count; ++i) {
    const size_t later = rows.clamped(i + lead);
    prefetch(dense_row(terms.targets, later));
    if (terms.weights) prefetch(terms.weights + later);
    prefetch_memory(step, later, terms.features.n_outputs);
    prefetch(dense_row(table, later + 1) - 1);
    // Two lines of a still later row set the hardware's own prefetcher going.
    const T* latest = dense_row(table, rows.clamped(i + lead + 6));
    prefetch(latest);
    prefetch(latest + (table.n_columns * sizeof(T) > cache_line ? cache_line / sizeof(T) : 0));
    const StepEnd end = step_on_row(step, variables, rates[i], terms, rows[i], reader,
                                    dense_row(table, rows[i]), dense_row(table, later), scratch);
    if (end != StepEnd::stepped) return {i + (end == StepEnd::passed_after_step), end};
  }
  return {rows.count, StepEnd::stepped};
}

}  // namespace finitesum::FINITESUM_TARGET
