// Turns the formulas in losses/ into kernels.
#pragma once

#include "kernels/target/wide.hpp"
#include "kernels/terms.hpp"

namespace finitesum::FINITESUM_TARGET {

// One vector of rows of a LossBlock, as a loss sees it.
template <class C, bool with_value, bool with_derivative, bool with_curvature>
struct LossRows {
  using V = Wide<C>;
  static constexpr bool wants_value = with_value;
  static constexpr bool wants_derivative = with_derivative;
  static constexpr bool wants_curvature = with_curvature;

  const LossBlock<C>& block;
  size_t first;
  V value;

  FINITESUM_INLINE size_t at(size_t output) const { return output * max_block + first; }
  FINITESUM_INLINE V margin(size_t output) const { return load_wide(block.margins + at(output)); }
  FINITESUM_INLINE V target(size_t column) const { return load_wide(block.targets + at(column)); }
  // A row without weight counts as zero even where its loss overflows.
  FINITESUM_INLINE V weighted(V x) const {
    const V weight = load_wide(block.weights + first);
    return select(weight == V(0), V(0), weight * x);
  }
  // Room for one vector per output, until its derivative is set.
  FINITESUM_INLINE void remember(size_t output, V x) { store(block.derivatives + at(output), x); }
  FINITESUM_INLINE V recall(size_t output) const { return load_wide(block.derivatives + at(output)); }
  FINITESUM_INLINE void add_value(V x) { value = value + weighted(x); }
  FINITESUM_INLINE void set_derivative(size_t output, V x) {
    store(block.derivatives + at(output), weighted(x));
  }
  FINITESUM_INLINE void set_curvature(size_t output, V x) {
    store(block.curvatures + at(output), weighted(x));
  }
};

template <class Formula>
inline constexpr bool is_coupled = Formula::target_kind == TargetKind::classes;

template <class Formula, class C, bool with_value, bool with_derivative, bool with_curvature>
FINITESUM_INLINE void evaluate_rows(const LossBlock<C> block) {
  using V = Wide<C>;
  [[maybe_unused]] const V parameter(block.parameter);
  LossRows<C, with_value, with_derivative, with_curvature> rows{block, 0, V(0)};
  for (; rows.first < block.count; rows.first += V::size) {
    if constexpr (is_coupled<Formula>) {
      Formula::evaluate(rows, block.n_outputs);
    } else {
      for (size_t k = 0; k < block.n_outputs; ++k) {
        const V margin = rows.margin(k), target = rows.target(k);
        if constexpr (with_derivative) rows.set_derivative(k, Formula::derivative(margin, target, parameter));
        // An infinite margin may have a loss of zero, which would hide the infinite cell behind it.
        if constexpr (with_value)
          rows.add_value(Formula::value(margin, target, parameter) + (margin - margin));
        if constexpr (with_curvature) rows.set_curvature(k, Formula::curvature(margin, target, parameter));
      }
    }
  }
  if constexpr (with_value) *block.value_sum += double(reduce_add(rows.value));
}

template <class Formula, class C>
void evaluate_block(const LossBlock<C>& block) {
  if (block.curvatures) return evaluate_rows<Formula, C, true, true, true>(block);
  if (!block.value_sum) return evaluate_rows<Formula, C, false, true, false>(block);
  if (block.wants_derivatives) return evaluate_rows<Formula, C, true, true, false>(block);
  evaluate_rows<Formula, C, true, false, false>(block);
}

template <class Formula, class C>
constexpr LossKernels<C> loss_kernels() {
  if constexpr (is_coupled<Formula>) {
    return {evaluate_block<Formula, C>, nullptr};
  } else {
    return {evaluate_block<Formula, C>, Formula::template derivative<C>};
  }
}

template <class List>
struct LossTable;

template <class... Formula>
struct LossTable<TypeList<Formula...>> {
  static constexpr size_t size = sizeof...(Formula);
  static constexpr Loss entries[] = {{Formula::name, Formula::target_kind, Formula::smoothness,
                                      Formula::curvature_bound, loss_kernels<Formula, float>(),
                                      loss_kernels<Formula, double>()}...};
};

}  // namespace finitesum::FINITESUM_TARGET
