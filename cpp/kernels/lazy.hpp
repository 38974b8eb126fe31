// Lazy steps on sparse rows: a coordinate is left alone while no row touches it, and catches up when one
// does.
#pragma once

#include "support/scalars.hpp"

namespace finitesum {

// A coordinate's cell holds the rule's slots and, last, the time at which they were current. It never
// straddles a cache line.
inline constexpr size_t cell_size = 4, cell_time = 3;

// Columns are numbered, and have a cell for each output. Number 0 is the intercepts'. The next is spare: its
// cells stay zero, and serve the lanes of a vector that have no coordinate.
inline constexpr size_t spare_number = 1;

// For rules whose idle step is w = soft((1 - rate l2) w - rate m, rate l1), with any sequence of rates. Over
// the product of the factors so far, such steps only add.
struct Tick {
  double scale;  // that product
  double inverse_scale;
  double elapsed;  // the sum of rate / scale
};

template <class T>
struct Cells {
  T* data;
  size_t now;
  bool drift;         // idle coordinates move
  const Tick* ticks;  // for each time up to now, if the rule's idle steps are linear
  T* pending;         // room for a value for each gathered coordinate
};

// Cells are fetched up to so many entries before their use, so lists of them have room for that.
inline constexpr size_t cell_lead = 144;

// Sparse rows, end to end. Each goes on with the intercept's column and the constant, and then with the spare
// cell's and zeros up to a whole cache line of values.
template <class T>
struct PaddedRows {
  const std::uint32_t* columns;
  const T* values;
  const std::uint32_t* counts;  // of each row's own cells
};

// The value of w after the linear idle steps from time `then` to `now`.
FINITESUM_INLINE double drifted(double w, double m, double l1, const Tick* ticks, size_t then, size_t now) {
  const double start = w * ticks[then].inverse_scale, span = ticks[now].elapsed - ticks[then].elapsed;
  if (l1 == 0) return (start - span * m) * ticks[now].scale;
  // From here on, as if w were positive.
  const double sign = __builtin_copysign(1.0, w), size = sign * start, push = sign * m;
  double end = soft_threshold(size - span * push, span * l1);
  if ((size > 0) & (push > l1) & (size - span * (push + l1) < 0)) {
    // It passes through zero, where L1 changes sides. Find the step that takes it there.
    const double arrival = ticks[then].elapsed + size / (push + l1);
    size_t before = then, after = now;
    while (after - before > 1)
      (ticks[(before + after) / 2].elapsed < arrival ? before : after) = (before + after) / 2;
    const double last = size - (ticks[before].elapsed - ticks[then].elapsed) * (push + l1);
    const double step = ticks[after].elapsed - ticks[before].elapsed;
    end = soft_threshold(last - step * push, step * l1) -
          (ticks[now].elapsed - ticks[after].elapsed) * (push - l1);
  }
  return sign * end * ticks[now].scale + 0.0;  // the sum turns -0 into 0
}

}  // namespace finitesum
