#pragma once

#include "losses/loss.hpp"

namespace finitesum::FINITESUM_TARGET {

// -log softmax(z)[y]. Its outputs are coupled, so it sees all the margins of its rows. The curvatures it
// gives are the probabilities P, from which the Hessian is diag(P) - P P'.
struct CrossEntropyLoss : LossDefaults {
  static constexpr const char* name = "cross_entropy";
  static constexpr TargetKind target_kind = TargetKind::classes;
  static constexpr double curvature_bound = 0.5;

  template <class Rows>
  static FINITESUM_INLINE void evaluate(Rows& rows, size_t n_classes) {
    using V = typename Rows::V;
    const V label = rows.target(0), zero(0), one(1);
    V top = rows.margin(0);
    for (size_t k = 1; k < n_classes; ++k) top = max(top, rows.margin(k));

    // The label's term is kept apart from the others, so that 1 - P does not cancel.
    V own = zero, own_gap = zero, others = zero, poison = zero, number = zero;
    for (size_t k = 0; k < n_classes; ++k, number = number + one) {
      const V gap = top - rows.margin(k), term = exp_of_minus(gap);
      rows.remember(k, term);
      own = select(number == label, term, own);
      own_gap = select(number == label, gap, own_gap);
      others = others + select(number == label, zero, term);
      if constexpr (Rows::wants_value) poison = poison + (gap - gap);
    }
    if constexpr (Rows::wants_value)
      rows.add_value(log1p_of_positive(others + (own - one)) + own_gap + poison);
    if constexpr (!Rows::wants_derivative) return;

    const V share = one / (own + others);
    number = zero;
    for (size_t k = 0; k < n_classes; ++k, number = number + one) {
      const V term = rows.recall(k);
      rows.set_derivative(k, share * select(number == label, -others, term));
      if constexpr (Rows::wants_curvature) rows.set_curvature(k, share * term);
    }
  }
};

}  // namespace finitesum::FINITESUM_TARGET
