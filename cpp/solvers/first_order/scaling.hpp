#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "kernels/vectors.hpp"

namespace finitesum {

// What a Scaler has made of one batch, and the parts of its step that come before and after the gradient and
// the update. Columns are numbered as in the batch's table, and arrays are packed for it.
template <class T>
struct Scaling {
  struct Shrink {
    size_t column;
    double old_centre, factor;
  };
  struct Output {
    double rate, target_shift;
  };

  size_t n_columns = 0, column_pitch = 1, output_pitch = 0;
  std::vector<Output> outputs;    // none until a row has had weight
  Vector<double> relative_rates;  // negative where a column keeps its rate
  std::vector<Shrink> shrinks;
  Vector<T> centres;  // up to the last that is not zero
  T reweight = 0, intercept_reweight = 0;

  void before_gradient(T* all_theta, T* all_rates) const {
    for (size_t k = 0; k < outputs.size(); ++k) {
      T *theta = all_theta + k * output_pitch, *rates = all_rates + k * output_pitch;
      for_columns(0, n_columns,
                  [=, rate = outputs[k].rate, relative = relative_rates.data()](size_t c, size_t at) {
                    const T old = rates[at], fresh = static_cast<T>(rate * relative[c]);
                    rates[at] = std::copysign(T(1), fresh) < 0 ? old : fresh;
                  });
      double shift = outputs[k].target_shift;
      for (const Shrink& shrink : shrinks) {
        T& w = theta[shrink.column * column_pitch];
        const double before = w;
        w = static_cast<T>(before * shrink.factor);
        // Rows near the old centre keep their margin. The new one may be an outlier's doing.
        shift += shrink.old_centre * (before - w);
      }
      rates[intercept()] = static_cast<T>(outputs[k].rate);
      theta[intercept()] += static_cast<T>(shift);
    }
  }

  // Turns the gradient into that by the centred variables.
  void centre_gradient(size_t output, const T* all_rates, T* gradient) const {
    T* slopes = gradient + output * output_pitch;
    const T* rates = all_rates + output * output_pitch;
    // AdaGrad would make a full step of mere rounding, which is all there is without a range, or if the
    // batch's derivatives are equal.
    const auto centre = [=, factor = reweight](size_t at, T shift) {
      const T slope = slopes[at] - shift;
      const bool counts =
          (rates[at] > 0) & (std::abs(slope) > 16 * std::numeric_limits<T>::epsilon() * std::abs(shift));
      slopes[at] = slope * (counts ? factor : 0);
    };
    for_columns(0, centres.size(),
                [=, by_intercept = slopes[intercept()], of = centres.data()](size_t c, size_t at) {
                  centre(at, of[c] * by_intercept);
                });
    for_columns(centres.size(), n_columns, [=](size_t, size_t at) { centre(at, 0); });
    slopes[intercept()] *= intercept_reweight;
  }

  // The margin of a row at the centres, without the intercept.
  double margin_at_centres(size_t output, const T* all_theta) const {
    const T* theta = all_theta + output * output_pitch;
    double sum = 0;
    if (column_pitch == 1) {
#pragma omp simd reduction(+ : sum) simdlen(8)
      for (size_t c = 0; c < centres.size(); ++c) sum += double(centres[c]) * theta[c];
      return sum;
    }
    for (size_t c = 0; c < centres.size(); ++c) sum += double(centres[c]) * theta[c * column_pitch];
    return sum;
  }

  void add_to_intercept(size_t output, double shift, T* all_theta) const {
    all_theta[output * output_pitch + intercept()] += static_cast<T>(shift);
  }

 private:
  size_t intercept() const { return n_columns * column_pitch; }

  // Calls body(column, place within an output), in a loop that vectorises where those are the same.
  template <class Body>
  void for_columns(size_t first, size_t last, Body body) const {
    if (column_pitch == 1) {
      for (size_t c = first; c < last; ++c) body(c, c);
    } else {
      for (size_t c = first; c < last; ++c) body(c, c * column_pitch);
    }
  }
};

}  // namespace finitesum
