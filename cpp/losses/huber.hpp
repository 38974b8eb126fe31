#pragma once

#include "losses/loss.hpp"

namespace finitesum::FINITESUM_TARGET {

// Huber (1964): (z - y)^2 / 2 up to a distance of delta, and straight from there on.
struct HuberLoss : LossDefaults {
  static constexpr const char* name = "huber";
  static constexpr double curvature_bound = 1;

  template <class V>
  static FINITESUM_INLINE V value(V z, V y, V delta) {
    const V slope = derivative(z, y, delta);
    return slope * (z - y - V(0.5) * slope);
  }
  template <class V>
  static FINITESUM_INLINE V derivative(V z, V y, V delta) {
    return max(min(z - y, delta), -delta);
  }
  template <class V>
  static FINITESUM_INLINE V curvature(V z, V y, V delta) {
    return choose(abs(z - y) <= delta, V(1), V(0));
  }
};

}  // namespace finitesum::FINITESUM_TARGET
