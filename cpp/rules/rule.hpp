// What update rules are built from. V is a vector type whose functions are found by argument-dependent
// lookup.
#pragma once

#include "support/basics.hpp"

namespace finitesum {

// What a rule is told about one vector of coordinates. The penalties are zero in the lanes of intercepts.
template <class V>
struct Coordinates {
  V gradient;  // of the loss alone
  V rate;
  V l1;
  V l2;
  bool has_l1;

  FINITESUM_INLINE V with_l2(V theta) const { return fma(l2, theta, gradient); }
  // The prox of L1 for a step of `rate`.
  FINITESUM_INLINE V shrunk(V theta) const {
    return has_l1 ? theta - max(min(theta, rate * l1), -(rate * l1)) : theta;
  }
};

// The specification's stop rules: on the gradient before a step, or on the change that the step made.
enum class OwnTest { gradient_below, gradient_at_most, change };

// How a coordinate catches up on steps that gave it no gradient.
enum class Idling {
  none,    // it cannot, so sparse steps visit every coordinate
  linear,  // see Tick; the rule gives idle_gradient(slots, i)
  own,     // the rule gives the idle_dose of one step, at a constant rate, and w after_dose
};

// A rule has an enum Slot from `theta` to `n_slots`, and apply(slots, coordinates). It overrides what it
// needs here.
struct RuleDefaults {
  static constexpr OwnTest own_test = OwnTest::gradient_below;
  static constexpr bool remembers_terms = false;
  static constexpr bool has_own_steps = false;
  static constexpr bool serves_tables = true;  // if not, it needs no kernels for rows
  static constexpr Idling idling = Idling::none;

  // Linear idle steps must not flip the sign.
  bool can_idle(double largest_rate, double l2) const { return largest_rate * l2 < 0.99; }

  // The step that a user's prox gets for coordinate i.
  template <class T>
  double prox_step(T* const*, size_t, T rate) const {
    return rate;
  }
};

}  // namespace finitesum
