#pragma once

#include "losses/loss.hpp"

namespace finitesum::FINITESUM_TARGET {

// max(0, 1 - s z). Its derivative is a subgradient, and its curvature bound only sizes automatic steps.
struct HingeLoss : LossDefaults {
  static constexpr const char* name = "hinge";
  static constexpr TargetKind target_kind = TargetKind::binary;
  static constexpr Smoothness smoothness = Smoothness::kinked;
  static constexpr double curvature_bound = 1;

  template <class V>
  static FINITESUM_INLINE V value(V z, V y, V) {
    return max(V(1) - label_sign(y) * z, V(0));
  }
  template <class V>
  static FINITESUM_INLINE V derivative(V z, V y, V) {
    return choose(label_sign(y) * z < V(1), -label_sign(y), V(0));
  }
  template <class V>
  static FINITESUM_INLINE V curvature(V, V, V) {
    return V(0);
  }
};

}  // namespace finitesum::FINITESUM_TARGET
