// exp and log1p on the ranges that losses need. Without the special cases of the general functions they take
// fewer instructions. Their series are cut off where the next term is about the rounding error.
#pragma once

#include "kernels/target/wide.hpp"

namespace finitesum::FINITESUM_TARGET {

template <class V>
inline constexpr bool is_float = sizeof(typename V::value_type) == sizeof(float);

// The sum of coefficient(i) x^i over `count` terms from `first`, as a tree, which keeps the latency short.
template <size_t first, size_t count, class V, class Coefficient>
FINITESUM_INLINE V polynomial(V x, Coefficient coefficient) {
  if constexpr (count == 1) {
    constexpr double value = coefficient(first);
    return splat<V>(value);
  } else {
    constexpr size_t low = count > 8 ? 8 : count > 4 ? 4 : count > 2 ? 2 : 1;
    // A trace, far below rounding, keeps the higher powers out of the slow subnormal numbers.
    V power = low == 1 ? x : fma(x, x, splat<V>(is_float<V> ? 1e-10 : 1e-20));
    for (size_t exponent = 2; exponent < low; exponent *= 2) power = power * power;
    return fma(polynomial<first + low, count - low>(x, coefficient), power,
               polynomial<first, low>(x, coefficient));
  }
}

// exp(-a) as scale * (1 + excess), for a >= 0. Results below the normal numbers become zero.
template <class V>
struct Decay {
  V scale, excess;

  FINITESUM_INLINE explicit Decay(V a) {
    using T = typename V::value_type;
    constexpr int digits = is_float<V> ? 23 : 52, bias = is_float<V> ? 127 : 1023;
    // This many halvings leave an exponent, and so a scale, of zero. NaN passes.
    const V capped = select(a > splat<V>((bias - 2) * 0.693), splat<V>(bias * 0.6931471805599453), a);
    // Adding this rounds to a whole number, and leaves that number plus the exponent's bias in the lowest
    // bits.
    const V rounder = splat<V>(1.5 * double(std::int64_t{1} << digits) + bias);
    const V shifted = fma(capped, splat<V>(-1.4426950408889634), rounder), halvings = rounder - shifted;
    // ln 2 in two parts, of which the first multiplies exactly.
    const V rest =
        fma(halvings, splat<V>(1.4286068203094173e-06), fms(halvings, splat<V>(0.693145751953125), capped));
    const auto inverse_factorial = [](size_t n) {
      double value = 1;
      for (; n > 1; --n) value /= static_cast<double>(n);
      return value;
    };
    scale = on_registers(shifted, [](Vec<T> x) FINITESUM_LAMBDA {
      return xsimd::bitwise_cast<T>(xsimd::bitwise_cast<xsimd::as_unsigned_integer_t<T>>(x) << digits);
    });
    excess = rest * polynomial<1, (is_float<V> ? 7 : 12)>(rest, inverse_factorial);
  }
};

// exp(-a) for a >= 0.
template <class V>
FINITESUM_INLINE V exp_of_minus(V a) {
  if constexpr (std::is_floating_point_v<V>) {
    return xsimd::exp(-a);
  } else {
    const Decay<V> decay(a);
    return fma(decay.scale, decay.excess, decay.scale);
  }
}

// log((1 + x) / (1 - x)) for small x.
template <size_t n_terms, class V>
FINITESUM_INLINE V twice_atanh(V x) {
  return x * polynomial<0, n_terms>(x * x, [](size_t n) { return 2 / (2 * static_cast<double>(n) + 1); });
}

// log(1 + x) for x >= 0, expanded around the nearest power of two.
template <class V>
FINITESUM_INLINE V log1p_of_positive(V x) {
  using T = typename V::value_type;
  using Bits = xsimd::as_unsigned_integer_t<T>;
  constexpr int digits = is_float<V> ? 23 : 52, bias = is_float<V> ? 127 : 1023;
  const V raised = fma(x, splat<V>(1.4142135623730951), splat<V>(1.4142135623730951));
  const V power =
      on_registers(raised, [](Vec<T> y) FINITESUM_LAMBDA { return y & Vec<T>(T(__builtin_inf())); });
  // The exponent's bits, as the lowest of a number whose last digit is worth one.
  constexpr T whole = T(std::int64_t{1} << digits);
  const V exponent = on_registers(power, [](Vec<T> y) FINITESUM_LAMBDA {
    return (xsimd::bitwise_cast<T>(xsimd::bitwise_cast<Bits>(y) >> digits) | Vec<T>(whole)) - (whole + bias);
  });
  return fma(exponent, splat<V>(0.6931471805599453),
             twice_atanh<(is_float<V> ? 5 : 10)>((x - (power - V(1))) / (x + (power + V(1)))));
}

}  // namespace finitesum::FINITESUM_TARGET
