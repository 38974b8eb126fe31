// A lazy step gathers the cells that its batch touches into short dense vectors, brings them up to date,
// takes the ordinary step on them, and scatters them back.
#pragma once

#include "kernels/target/bounded_math.hpp"
#include "kernels/target/cells.hpp"
#include "kernels/target/row_steps.hpp"

namespace finitesum::FINITESUM_TARGET {

struct IdleMath {
  // log(1 + top / bottom), which is nearly always small.
  template <class V>
  static FINITESUM_INLINE V log1p_of_ratio(V top, V bottom) {
    const V ratio = top / (bottom + bottom + top);
    if (__builtin_expect(!any(ratio > splat<V>(0.01)), 1)) return twice_atanh<(is_float<V> ? 2 : 4)>(ratio);
    return log1p_of_positive(min(top / bottom, splat<V>(1e30)));
  }

  template <class V>
  static FINITESUM_INLINE V expm1_of_minus(V a) {
    const Decay<V> decay(a);
    return fma(decay.scale, decay.excess, decay.scale - V(1));
  }
};

// Gathering comes in two loops. One loop would be a chain too long for the processor to overlap its turns.

// Notes what is pending for one vector of coordinates, whose slots and time are `values`.
template <class T, class Rule>
FINITESUM_INLINE void note_pending(const Step<T, Rule>& step, const Cells<T>& cells, T rate,
                                   const Wide<T> (&values)[cell_size], size_t offset) {
  using V = Wide<T>;
  if constexpr (Rule::idling == Idling::own) {
    const V n_missed = V(T(int(cells.now))) - values[cell_time];
    store(cells.pending + offset,
          n_missed * step.rule.idle_dose(values, V(rate), step.l1, step.l2, IdleMath()));
  } else {
    store(cells.pending + offset, values[cell_time]);
  }
}

// Copies one vector of cells into the variables at `offset`.
template <class T, class Rule, class Cell>
FINITESUM_INLINE void gather_vector(const Step<T, Rule>& step, const Cells<T>& cells, T rate, Cell&& cell,
                                    const Variables<T, Rule>& variables, size_t offset) {
  Wide<T> values[cell_size];
  load_cells<T>(cell, values);
  unrolled<Rule::n_slots>([&](auto s) FINITESUM_LAMBDA { store(variables.slots[s] + offset, values[s]); });
  if (!cells.drift) return;
  note_pending(step, cells, rate, values, offset);
  if constexpr (Rule::idling == Idling::linear) {
    unrolled<Wide<T>::size>(
        [&](auto lane) FINITESUM_LAMBDA { prefetch(cells.ticks + static_cast<int>(cell(lane)[cell_time])); });
  }
}

// Calls then(offset, theta) for each vector once it is up to date.
template <class T, class Rule, class Then>
FINITESUM_INLINE void catch_up(const Step<T, Rule>& step, const Cells<T>& cells,
                               const Variables<T, Rule>& variables, Then&& then) {
  T* theta = variables.slots[0];
  if constexpr (Rule::idling == Idling::linear) {
    const auto drift_all = [&](double l1) FINITESUM_LAMBDA {
      for (size_t i = 0; i < variables.length; ++i) {
        const auto time = static_cast<size_t>(static_cast<int>(cells.pending[i]));
        theta[i] =
            T(drifted(theta[i], Rule::idle_gradient(variables.slots, i), l1, cells.ticks, time, cells.now));
      }
    };
    if (cells.drift) step.l1 == 0 ? drift_all(0) : drift_all(step.l1);
  }
  for (size_t i = 0; i < variables.length; i += Wide<T>::size) {
    Wide<T> current = load_wide(theta + i);
    if constexpr (Rule::idling == Idling::own) {
      if (cells.drift) {
        current = Rule::after_dose(current, load_wide(cells.pending + i), step.l1, step.l2, IdleMath());
        store(theta + i, current);
      }
    }
    then(i, current);
  }
}

template <class T, class Rule, class Cell>
FINITESUM_INLINE void scatter_vector(size_t time, Cell&& cell, const Variables<T, Rule>& variables,
                                     size_t offset) {
  Wide<T> values[cell_size] = {T(0), T(0), T(0), T(int(time))};
  unrolled<Rule::n_slots>([&](auto s)
                              FINITESUM_LAMBDA { values[s] = load_wide(variables.slots[s] + offset); });
  store_cells<T>(cell, values);
}

template <class T, class Rule>
void gather(const Step<T, Rule>& shared_step, const Cells<T>& shared_cells, T rate, const size_t* places,
            const Variables<T, Rule>& shared_variables) {
  const Step<T, Rule> step = shared_step;
  const Cells<T> cells = shared_cells;
  const Variables<T, Rule> variables = shared_variables;
  for (size_t i = 0; i < 64 && i < variables.length; ++i) prefetch(cells.data + places[i] * cell_size);
  for (size_t i = 0; i < variables.length; i += Wide<T>::size) {
    unrolled<Wide<T>::size>(
        [&](auto lane) FINITESUM_LAMBDA { prefetch(cells.data + places[i + 64 + lane] * cell_size); });
    gather_vector(
        step, cells, rate,
        [&](size_t lane) FINITESUM_LAMBDA { return cells.data + places[i + lane] * cell_size; }, variables,
        i);
  }
  catch_up(step, cells, variables, [](size_t, Wide<T>) FINITESUM_LAMBDA {});
}

template <class T, class Rule>
void idle_from_start(const Step<T, Rule>& shared_step, const Cells<T>& shared_cells, T rate,
                     const Variables<T, Rule>& shared_variables) {
  const Step<T, Rule> step = shared_step;
  const Cells<T> cells = shared_cells;
  const Variables<T, Rule> variables = shared_variables;
  for (size_t i = 0; i < variables.length; i += Wide<T>::size) {
    Wide<T> values[cell_size] = {T(0), T(0), T(0), T(0)};
    unrolled<Rule::n_slots>([&](auto s) FINITESUM_LAMBDA { values[s] = load_wide(variables.slots[s] + i); });
    note_pending(step, cells, rate, values, i);
  }
  catch_up(step, cells, variables, [](size_t, Wide<T>) FINITESUM_LAMBDA {});
}

template <class T, class Rule>
void scatter(const Cells<T>& shared_cells, const size_t* places, const Variables<T, Rule>& shared_variables) {
  const Cells<T> cells = shared_cells;
  const Variables<T, Rule> variables = shared_variables;
  for (size_t i = 0; i < variables.length; i += Wide<T>::size) {
    unrolled<Wide<T>::size>(
        [&](auto lane) FINITESUM_LAMBDA { prefetch(cells.data + places[i + 32 + lane] * cell_size); });
    scatter_vector(
        cells.now, [&](size_t lane) FINITESUM_LAMBDA { return cells.data + places[i + lane] * cell_size; },
        variables, i);
  }
}

template <class T, class Rule>
Steps lazy_steps_from_rows(const Step<T, Rule>& shared_step, const Variables<T, Rule>& shared_variables,
                           const Cells<T>& shared_cells, const T* rates, const Terms<T>& shared_terms,
                           const PaddedRows<T>& padded_rows, Rows rows) {
  using V = Wide<T>;
  constexpr size_t lead = cell_lead - V::size;
  Step<T, Rule> step = shared_step;
  Variables<T, Rule> variables = shared_variables;
  Cells<T> cells = shared_cells;
  const Terms<T> terms = shared_terms;
  const std::uint32_t* columns = padded_rows.columns;
  const T* values = padded_rows.values;
  const auto cell = [&](size_t j) FINITESUM_LAMBDA { return cells.data + size_t(columns[j]) * cell_size; };
  const auto cells_from = [&](size_t j) FINITESUM_LAMBDA {
    return [&cell, j](size_t lane) FINITESUM_LAMBDA { return cell(j + lane); };
  };
  // Each of a step's three loops fetches a third of the later cells. In bursts, fetches would stall.
  const auto fetch = [&](size_t j, size_t third) FINITESUM_LAMBDA {
    unrolled<V::size>([&](auto lane) FINITESUM_LAMBDA {
      if (lane % 3 == third) prefetch(cell(j + lead + lane));
    });
  };
  for (size_t j = 0; j < lead; ++j) prefetch(cell(j));

  for (size_t i = 0; i < rows.count; ++i, ++cells.now) {
    prefetch_memory(step, rows.clamped(i + 4), 1);
    variables.n_penalised = padded_rows.counts[i];
    variables.length = variables.n_penalised + 1;
    for (size_t j = 0; j < variables.length; j += V::size) {
      fetch(j, 0);
      prefetch(columns + j + 4 * lead);
      gather_vector(step, cells, rates[i], cells_from(j), variables, j);
    }
    V margin(0);
    catch_up(step, cells, variables, [&](size_t j, V theta) FINITESUM_LAMBDA {
      fetch(j, 1);
      prefetch(values + j + 2 * lead);
      margin = fma(load_wide(values + j), theta, margin);
    });
    T derivative = term_derivative(terms, i, 0, reduce_add(margin));
    remember_term(step, rows[i], 1, &derivative);
    const StepEnd end = take_step(
        step, variables, rates[i],
        [&](size_t, size_t j, auto) FINITESUM_LAMBDA { return V(derivative) * load_wide(values + j); },
        [&](size_t j) FINITESUM_LAMBDA {
          fetch(j, 2);
          scatter_vector(cells.now + 1, cells_from(j), variables, j);
        });
    if (end != StepEnd::stepped) return {i, end};
    const size_t taken = round_up(variables.length, cache_line / sizeof(T));
    columns += taken;
    values += taken;
  }
  return {rows.count, StepEnd::stepped};
}

}  // namespace finitesum::FINITESUM_TARGET
