#pragma once

#include "rules/rule.hpp"

namespace finitesum {

// Duchi, Hazan and Singer (2011): G += g^2, a step of rate / sqrt(G + epsilon), and then the penalty's prox
// with each coordinate's own step.
struct AdaGradRule : RuleDefaults {
  enum Slot { theta, square_sum, n_slots };
  static constexpr OwnTest own_test = OwnTest::gradient_at_most;
  static constexpr bool has_own_steps = true;
  static constexpr Idling idling = Idling::own;

  double epsilon;  // above zero
  bool proximal_l2;

  template <class V>
  FINITESUM_INLINE V root(V squares) const {
    return sqrt(squares + splat<V>(epsilon));
  }

  template <class T>
  double prox_step(T* const* slots, size_t i, T rate) const {
    return rate / __builtin_sqrt(slots[square_sum][i] + epsilon);
  }

  template <class V>
  FINITESUM_INLINE void apply(V* slots, const Coordinates<V>& at) const {
    const V zero(0), w = slots[theta];
    const V whole = at.with_l2(w);
    const V seen = proximal_l2 ? at.gradient : whole;
    slots[square_sum] = fma(seen, seen, slots[square_sum]);
    // The step and the prox, arranged to share one division.
    const V scale = root(slots[square_sum]);
    const V divisor = proximal_l2 ? fma(at.rate, at.l2, scale) : scale;
    if (!at.has_l1) {
      slots[theta] = w - at.rate * whole / divisor;
      return;
    }
    const V target = fms(w, scale, at.rate * seen), cut = at.rate * at.l1;
    slots[theta] = select(abs(target) < cut, zero, w - fma(at.rate, whole, copysign(cut, target)) / divisor);
  }

  bool can_idle(double, double l2) const { return proximal_l2 || l2 == 0; }

  // An idle step is the prox alone, with a step that stays the same. Under L2 it shrinks |w| + l1 / l2 by a
  // constant factor, and the dose is the logarithm of that; otherwise it is what comes off |w|.
  template <class V, class T, class Math>
  FINITESUM_INLINE V idle_dose(const V* slots, V rate, T l1, T l2, Math) const {
    const V scale = root(slots[square_sum]);
    return l2 == 0 ? rate * V(l1) / scale
                   : Math::log1p_of_ratio(select(slots[theta] == V(0), V(0), rate * V(l2)), scale);
  }

  template <class V, class T, class Math>
  static FINITESUM_INLINE V after_dose(V w, V dose, T l1, T l2, Math) {
    if (l1 == 0) return fma(w, Math::expm1_of_minus(dose), w);
    const V size = abs(w),
            left = l2 == 0 ? size - dose : fma(size + V(l1 / l2), Math::expm1_of_minus(dose), size);
    return select(left > V(0), copysign(left, w), V(0));
  }
};

// The automatic rate where there are no columns to measure. A coordinate's rate is the furthest that it has
// been from its start (Ivgi, Hinder and Carmon 2023), so it grows from a tiny value until it fits.
struct DistanceRule : AdaGradRule {
  enum Slot { theta, square_sum, origin, distance, n_slots };
  static constexpr bool serves_tables = false;
  static constexpr Idling idling = Idling::none;

  template <class T>
  double prox_step(T* const* slots, size_t i, T) const {
    return AdaGradRule::prox_step(slots, i, slots[distance][i]);
  }

  template <class V>
  FINITESUM_INLINE void apply(V* slots, Coordinates<V> at) const {
    const V first = splat<V>(1e-4) * max(abs(slots[origin]), V(1));
    at.rate = slots[distance] = max(max(slots[distance], first), abs(slots[theta] - slots[origin]));
    AdaGradRule::apply(slots, at);
  }
};

}  // namespace finitesum
