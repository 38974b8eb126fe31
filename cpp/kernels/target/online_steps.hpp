// The loops of online AdaGrad (see solvers/online/model.hpp) over the cells of one row.
#pragma once

#include "kernels/scaled_rows.hpp"
#include "kernels/target/cells.hpp"

namespace finitesum::FINITESUM_TARGET::online {

using V = Vec<double>;

// The row's cells, gathered, and then what is made of them.
struct Planes {
  double *unshrunk, *square_sum, *step, *inverse_scale, *shrink, *new_step;

  FINITESUM_INLINE explicit Planes(const OnlineWeights& w)
      : unshrunk(w.scratch),
        square_sum(unshrunk + w.pitch),
        step(square_sum + w.pitch),
        inverse_scale(step + w.pitch),
        shrink(inverse_scale + w.pitch),
        new_step(shrink + w.pitch) {}
};

// Calls body(slot, is_penalised) with a function from a place in the row to its slot, and a constant.
template <class Body>
FINITESUM_INLINE auto specialised(const OnlineWeights& w, const ScaledRow& row, Body&& body) {
  const auto with = [&](auto slot) FINITESUM_LAMBDA {
    return w.l1 + w.l2 > 0 ? body(slot, std::true_type()) : body(slot, std::false_type());
  };
  if (!row.slots) return with([](size_t i) FINITESUM_LAMBDA { return i; });
  return with([slots = row.slots](size_t i) FINITESUM_LAMBDA { return size_t(slots[i]); });
}

FINITESUM_INLINE V shrunk(V unshrunk, V cut, V shrink) {
  return (unshrunk - max(min(unshrunk, cut), -cut)) * shrink;
}

// The unshrunk weight that stands for the same weight once the step has changed by `ratio`.
FINITESUM_INLINE V restated(V unshrunk, V cut, V shrink, V ratio) {
  const V weight = shrunk(unshrunk, cut, shrink);
  return fma(unshrunk - weight, ratio, weight);
}

template <class Slot, class Penalised>
FINITESUM_INLINE void add_margins(const OnlineWeights& w, const ScaledRow& row, Slot slot,
                                  Penalised penalised, double* margins, double* responses) {
  const Planes planes(w);
  for (size_t k = 0; k < w.stride; k += row_padding) {
    V sums[row_padding / V::size], response_sums[row_padding / V::size];
    unrolled<row_padding / V::size>([&](auto part)
                                        FINITESUM_LAMBDA { sums[part] = response_sums[part] = V(0); });
    for (size_t i = 0; i < row.count; ++i) {
      const double* from = w.unshrunk + slot(i) * w.stride + k;
      if (row.slots) prefetch(w.unshrunk + size_t(row.slots[i + slot_lead / 2]) * w.stride + k);
      unrolled<row_padding / V::size>([&](auto part) FINITESUM_LAMBDA {
        V weight = load(from + part * V::size);
        if constexpr (penalised) {
          weight = shrunk(weight, V(planes.step[i] * w.l1 * planes.inverse_scale[i]), V(planes.shrink[i]));
          response_sums[part] = fma(V(row.values[i] * planes.shrink[i]), weight, response_sums[part]);
        }
        sums[part] = fma(V(row.values[i]), weight, sums[part]);
      });
    }
    unrolled<row_padding / V::size>([&](auto part) FINITESUM_LAMBDA {
      store(margins + k + part * V::size, sums[part]);
      if constexpr (penalised) store(responses + k + part * V::size, response_sums[part]);
    });
  }
}

inline RowSize find_margins(const OnlineWeights& shared_weights, const ScaledRow& shared_row, double clip,
                            double* margins, double* responses) {
  const OnlineWeights w = shared_weights;
  const ScaledRow row = shared_row;
  const Planes planes(w);
  return specialised(w, row, [&](auto slot, auto penalised) FINITESUM_LAMBDA {
    V margin(0), response(0), norm(0), largest(0);
    for (size_t i = 0; i < row.count; i += V::size) {
      if (row.slots) {
        unrolled<V::size>([&](auto lane) FINITESUM_LAMBDA {
          prefetch_to_write(w.cells + row.slots[i + slot_lead + lane], 1);
        });
        prefetch(row.slots + i + 4 * slot_lead);
      }
      prefetch(row.values + i + 4 * slot_lead);  // another core wrote them
      V cell[cell_size];
      load_cells<double>([&](size_t lane) FINITESUM_LAMBDA { return &w.cells[slot(i + lane)].unshrunk; },
                         cell);
      unrolled<cell_size>([&](auto s) FINITESUM_LAMBDA { store(w.scratch + s * w.pitch + i, cell[s]); });
      const V x = load(row.values + i), clipped = min(abs(x), V(clip));
      V weight = cell[0];
      if constexpr (penalised) {
        const Shrinkage<V> shrinkage(cell[2], cell[3], w.l1, w.l2);
        store(planes.shrink + i, shrinkage.shrink);
        weight = shrunk(weight, shrinkage.cut, shrinkage.shrink);
        response = fma(x * shrinkage.shrink, weight, response);
      }
      margin = fma(x, weight, margin);
      norm = fma(clipped, clipped, norm);
      largest = max(largest, abs(x));
    }
    margins[0] = reduce_add(margin);
    if constexpr (penalised) responses[0] = reduce_add(response);
    if (w.unshrunk) add_margins(w, row, slot, penalised, margins, responses);
    return RowSize{reduce_add(norm), reduce_max(largest)};
  });
}

inline double adapt_steps(const OnlineWeights& w, const ScaledRow& shared_row, double derivative_square,
                          double prior, double rate) {
  const ScaledRow row = shared_row;
  const Planes planes(w);
  const bool penalised = w.l1 + w.l2 > 0;
  V reach(0);
  for (size_t i = 0; i < row.count; i += V::size) {
    const V x = load(row.values + i), square = x * x;
    const V before = load(planes.square_sum + i);
    const auto waits = before < V(0), is_absent = x == V(0);
    const V sum = select(waits, select(is_absent, before, V(0)), fma(square, V(derivative_square), before));
    const V step = select(is_absent, load(planes.step + i),
                          select(waits, V(0), V(rate) / (V(prior) + sqrt(max(sum, V(0))))));
    store(planes.square_sum + i, sum);
    store(planes.new_step + i, step);
    reach = fma(square, penalised ? step * load(planes.shrink + i) : step, reach);
  }
  return reduce_add(reach);
}

inline void descend(const OnlineWeights& shared_weights, const ScaledRow& shared_row,
                    const double* derivatives) {
  const OnlineWeights w = shared_weights;
  const ScaledRow row = shared_row;
  const Planes planes(w);
  specialised(w, row, [&](auto slot, auto penalised) FINITESUM_LAMBDA {
    const V derivative(w.unshrunk ? 0 : derivatives[0]);
    for (size_t i = 0; i < row.count; i += V::size) {
      V cell[cell_size] = {load(planes.unshrunk + i), load(planes.square_sum + i), load(planes.new_step + i),
                           load(planes.inverse_scale + i)};
      if constexpr (penalised) {
        const V old = load(planes.step + i), cut = old * w.l1 * cell[3];
        const V ratio = select(old > V(0), cell[2] / old, V(0));
        cell[0] = restated(cell[0], cut, load(planes.shrink + i), ratio);
        // For the loop over outputs.
        store(planes.unshrunk + i, cut);
        store(planes.step + i, ratio);
      }
      cell[0] = fnma(cell[2] * load(row.values + i), derivative, cell[0]);
      store_cells<double>([&](size_t lane) FINITESUM_LAMBDA { return &w.cells[slot(i + lane)].unshrunk; },
                          cell);
    }
    for (size_t i = 0; w.unshrunk && i < row.count; ++i) {
      double* to = w.unshrunk + slot(i) * w.stride;
      const V length(planes.new_step[i] * row.values[i]);
      for (size_t k = 0; k < w.stride; k += V::size) {
        V unshrunk = load(to + k);
        if constexpr (penalised)
          unshrunk = restated(unshrunk, V(planes.unshrunk[i]), V(planes.shrink[i]), V(planes.step[i]));
        store(to + k, fnma(length, load(derivatives + k), unshrunk));
      }
    }
  });
}

}  // namespace finitesum::FINITESUM_TARGET::online
