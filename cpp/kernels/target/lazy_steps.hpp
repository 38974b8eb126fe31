// A lazy step gathers the cells that its batch touches into short dense vectors, brings them up to date,
// takes the ordinary step on them, and scatters them back.
#pragma once

#include "kernels/target/bounded_math.hpp"
#include "kernels/target/cells.hpp"
#include "kernels/target/row_steps.hpp"
#include "kernels/target/sparse_products.hpp"

namespace finitesum::FINITESUM_TARGET {

struct IdleMath {
  // log(1 + top / bottom)
  template <class V>
  static FINITESUM_INLINE V log1p_of_ratio(V top, V bottom) {
    const V ratio = top / (bottom + bottom + top);
    return __builtin_expect(any(ratio > splat<V>(0.17)), 0) ? log1p(top / bottom)
                                                            : twice_atanh(ratio);
  }

  template <class V>
  static FINITESUM_INLINE V expm1_of_minus(V a) {
    const Decay<V> decay(a);
    return fma(decay.scale, decay.excess, decay.scale - V(1));
  }
};

// Gathering comes in two loops. One loop would be a chain too long for the processor to overlap its turns.

// Copies one vector of cells into the variables at `offset`, and notes what is pending for them.
template <class T, class Rule, class Cell>
FINITESUM_INLINE void gather_vector(const Step<T, Rule>& step, const Cells<T>& cells, T rate, Cell&& cell,
                                    const Variables<T, Rule>& variables, size_t offset) {
  Vec<T> values[cell_size];
  load_cells<T>(cell, values);
  unrolled<Rule::n_slots>([&](auto s) FINITESUM_LAMBDA { store(variables.slots[s] + offset, values[s]); });
  if (!cells.drift) return;
  if constexpr (Rule::idling == Idling::own) {
    const Vec<T> n_missed = T(int(cells.now)) - values[cell_time];
    store(cells.pending + offset,
          n_missed * step.rule.idle_dose(values, Vec<T>(rate), step.l1, step.l2, IdleMath()));
  } else {
    store(cells.pending + offset, values[cell_time]);
    unrolled<lanes<T>>(
        [&](auto lane) FINITESUM_LAMBDA { prefetch(cells.ticks + static_cast<int>(cell(lane)[cell_time])); });
  }
}

template <class T, class Rule>
FINITESUM_INLINE void catch_up(const Step<T, Rule>& step, const Cells<T>& cells,
                               const Variables<T, Rule>& variables) {
  if (!cells.drift) return;
  T* theta = variables.slots[0];
  if constexpr (Rule::idling == Idling::own) {
    for (size_t i = 0; i < variables.length; i += lanes<T>) {
      store(theta + i,
            Rule::after_dose(load(theta + i), load(cells.pending + i), step.l1, step.l2, IdleMath()));
    }
  } else {
    const auto drift_all = [&](double l1) FINITESUM_LAMBDA {
      for (size_t i = 0; i < variables.length; ++i) {
        const auto then = static_cast<size_t>(static_cast<int>(cells.pending[i]));
        theta[i] =
            T(drifted(theta[i], Rule::idle_gradient(variables.slots, i), l1, cells.ticks, then, cells.now));
      }
    };
    step.l1 == 0 ? drift_all(0) : drift_all(step.l1);
  }
}

template <class T, class Rule, class Cell>
FINITESUM_INLINE void scatter_vector(size_t time, Cell&& cell, const Variables<T, Rule>& variables,
                                     size_t offset) {
  Vec<T> values[cell_size] = {T(0), T(0), T(0), T(int(time))};
  unrolled<Rule::n_slots>([&](auto s) FINITESUM_LAMBDA { values[s] = load(variables.slots[s] + offset); });
  store_cells<T>(cell, values);
}

template <class T, class Rule>
void gather(const Step<T, Rule>& shared_step, const Cells<T>& shared_cells, T rate, const size_t* places,
            const Variables<T, Rule>& shared_variables) {
  const Step<T, Rule> step = shared_step;
  const Cells<T> cells = shared_cells;
  const Variables<T, Rule> variables = shared_variables;
  for (size_t i = 0; i < variables.length; i += lanes<T>) {
    gather_vector(
        step, cells, rate,
        [&](size_t lane) FINITESUM_LAMBDA { return cells.data + places[i + lane] * cell_size; }, variables,
        i);
  }
  catch_up(step, cells, variables);
}

template <class T, class Rule>
void scatter(const Cells<T>& shared_cells, const size_t* places, const Variables<T, Rule>& shared_variables) {
  const Cells<T> cells = shared_cells;
  const Variables<T, Rule> variables = shared_variables;
  for (size_t i = 0; i < variables.length; i += lanes<T>) {
    if (const size_t later = i + 32; later < variables.length) {
      unrolled<lanes<T>>([&](auto lane)
                             FINITESUM_LAMBDA { prefetch(cells.data + places[later + lane] * cell_size); });
    }
    scatter_vector(
        cells.now, [&](size_t lane) FINITESUM_LAMBDA { return cells.data + places[i + lane] * cell_size; },
        variables, i);
  }
}

template <class T, class Rule, class I>
Steps lazy_steps_with(Step<T, Rule> step, Variables<T, Rule> variables, Cells<T> cells, const T* rates,
                      Terms<T> terms, Rows rows, T* scratch, const I* all_columns, const I* starts) {
  const Table<T> table = terms.features.table;
  const size_t reach = prefetch_reach(table);
  const bool cells_are_far = table.n_columns * cell_size * sizeof(T) > 1 << 18;
  for (size_t i = 0; i < rows.count; ++i) {
    // Each of these fetches needs what the one before brought.
    prefetch(starts + rows.clamped(i + 10));
    prefetch_term(step, terms, rows.clamped(i + 4));
    prefetch_sparse_row(table.values, all_columns, starts, rows.clamped(i + 5), reach);
    const size_t soon = rows.clamped(i + 2);
    const I *ahead = all_columns + starts[soon],
            *ahead_end = cells_are_far ? all_columns + starts[soon + 1] : ahead;
    // Spread over the arithmetic, these fetches cost no time of their own.
    const auto fetch_cells = [&]() FINITESUM_LAMBDA {
      constexpr size_t group = lanes<T> / 2;
      if (ahead + group > all_columns + table.sparsity.n_stored) ahead = ahead_end;
      if (ahead >= ahead_end) return;
      unrolled<group>(
          [&](auto k) FINITESUM_LAMBDA { prefetch(cells.data + static_cast<size_t>(ahead[k]) * cell_size); });
      ahead += group;
    };

    const I* columns = all_columns + starts[rows[i]];
    const T* row = table.values + starts[rows[i]];
    const auto count = static_cast<size_t>(starts[rows[i] + 1] - starts[rows[i]]),
               last_at = count / lanes<T> * lanes<T>;
    // After the row's columns come the intercept's cell and then the spare one, which stays zero.
    I last[2 * lanes<T> + 1];
    if (columns + last_at + lanes<T> <= all_columns + table.sparsity.n_stored) {
      __builtin_memcpy(last, columns + last_at, lanes<T> * sizeof(I));
    } else {
      for (size_t j = last_at; j < count; ++j) last[j - last_at] = columns[j];
    }
    for (size_t lane = 0; lane < lanes<T>; ++lane)
      last[count - last_at + lane] = I(table.n_columns + (lane > 0));
    const auto for_each_vector = [&](auto&& body) FINITESUM_LAMBDA {
      for (size_t j = 0; j <= last_at; j += lanes<T>) {
        const I* places = j < last_at ? columns + j : last;
        fetch_cells();
        body([&](size_t lane)
                 FINITESUM_LAMBDA { return cells.data + static_cast<size_t>(places[lane]) * cell_size; },
             j);
      }
    };

    variables.n_penalised = count;
    variables.length = count + 1;
    for_each_vector([&](auto&& cell, size_t j)
                        FINITESUM_LAMBDA { gather_vector(step, cells, rates[i], cell, variables, j); });
    catch_up(step, cells, variables);
    const RowReader<T, T> reader(count, terms.features.constant);
    const StepEnd end = step_on_row(step, variables, rates[i], terms, rows[i], reader, row, row, scratch);
    if (end != StepEnd::stepped) return {i, end};
    ++cells.now;
    for_each_vector([&](auto&& cell, size_t j)
                        FINITESUM_LAMBDA { scatter_vector(cells.now, cell, variables, j); });
    while (ahead < ahead_end) fetch_cells();
  }
  return {rows.count, StepEnd::stepped};
}

template <class T, class Rule>
Steps lazy_steps_from_rows(const Step<T, Rule>& step, const Variables<T, Rule>& variables,
                           const Cells<T>& cells, const T* rates, const Terms<T>& terms, Rows rows,
                           T* scratch) {
  return terms.features.table.sparsity.visit([&](auto* columns, auto* starts) FINITESUM_LAMBDA {
    return lazy_steps_with(step, variables, cells, rates, terms, rows, scratch, columns, starts);
  });
}

}  // namespace finitesum::FINITESUM_TARGET
