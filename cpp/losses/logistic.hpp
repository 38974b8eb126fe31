#pragma once

#include "losses/loss.hpp"

namespace finitesum::FINITESUM_TARGET {

// log(1 + exp(-s z)). Only exp(-|z|) is ever formed, so
// nothing overflows or cancels at any margin.
struct LogisticLoss : LossDefaults {
  static constexpr const char* name = "logistic";
  static constexpr TargetKind target_kind = TargetKind::binary;
  static constexpr double curvature_bound = 0.25;

  template <class V>
  static FINITESUM_INLINE V value(V z, V y, V) {
    return max(-label_sign(y) * z, V(0)) + log1p_of_positive(odds(z));
  }
  template <class V>
  static FINITESUM_INLINE V derivative(V z, V y, V) {
    const V s = label_sign(y), e = odds(z);
    return -s * choose(s * z > V(0), e, V(1)) / (V(1) + e);
  }
  template <class V>
  static FINITESUM_INLINE V curvature(V z, V, V) {
    const V e = odds(z);
    return e / ((V(1) + e) * (V(1) + e));
  }

 private:
  template <class V>
  static FINITESUM_INLINE V odds(V z) {
    return exp_of_minus(abs(z));
  }
};

}  // namespace finitesum::FINITESUM_TARGET
