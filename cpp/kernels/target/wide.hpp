// A vector of two registers. A processor overlaps little of one long chain of operations with the next, but
// two chains whose operations alternate take hardly longer than one.
#pragma once

#include "kernels/target/simd.hpp"

namespace finitesum::FINITESUM_TARGET {

// So that formulas also find them for scalars.
using xsimd::abs;
using xsimd::max;
using xsimd::min;

template <class Half>
struct Twin {
  using value_type = typename Half::value_type;
  static constexpr size_t size = 2 * Half::size;

  Half low, high;

  Twin() = default;
  FINITESUM_INLINE Twin(Half first, Half second) : low(first), high(second) {}
  FINITESUM_INLINE Twin(value_type value) : low(value), high(value) {}
  // g++ would make the implicit copies through memory.
  FINITESUM_INLINE Twin(const Twin& other) : low(other.low.data), high(other.high.data) {}
  FINITESUM_INLINE Twin& operator=(const Twin& other) {
    low.data = other.low.data;
    high.data = other.high.data;
    return *this;
  }
};

#define FINITESUM_ON_HALVES(function)                                                   \
  template <class... Half>                                                              \
  FINITESUM_INLINE auto function(Twin<Half>... x) {                                     \
    return Twin<decltype(function(x.low...))>(function(x.low...), function(x.high...)); \
  }
FINITESUM_ON_HALVES(abs)
FINITESUM_ON_HALVES(copysign)
FINITESUM_ON_HALVES(fma)
FINITESUM_ON_HALVES(fms)
FINITESUM_ON_HALVES(fnma)

FINITESUM_ON_HALVES(max)
FINITESUM_ON_HALVES(min)
FINITESUM_ON_HALVES(select)
FINITESUM_ON_HALVES(sqrt)
#undef FINITESUM_ON_HALVES

#define FINITESUM_ON_HALVES(symbol)                                                      \
  template <class Half>                                                                  \
  FINITESUM_INLINE auto operator symbol(Twin<Half> a, Twin<Half> b) {                    \
    return Twin<decltype(a.low symbol b.low)>(a.low symbol b.low, a.high symbol b.high); \
  }
FINITESUM_ON_HALVES(+)
FINITESUM_ON_HALVES(-)
FINITESUM_ON_HALVES(*)
FINITESUM_ON_HALVES(/)
FINITESUM_ON_HALVES(|)
FINITESUM_ON_HALVES(&)
FINITESUM_ON_HALVES(<)
FINITESUM_ON_HALVES(<=)
FINITESUM_ON_HALVES(>)
FINITESUM_ON_HALVES(==)
#undef FINITESUM_ON_HALVES

template <class Half>
FINITESUM_INLINE Twin<Half> operator-(Twin<Half> x) {
  return {-x.low, -x.high};
}

template <class Half>
FINITESUM_INLINE bool any(Twin<Half> x) {
  return any(x.low | x.high);
}

template <class Half>
FINITESUM_INLINE auto reduce_add(Twin<Half> x) {
  return reduce_add(x.low + x.high);
}

template <class T, class Half>
FINITESUM_INLINE void store(T* values, Twin<Half> x) {
  store(values, x.low);
  store(values + Half::size, x.high);
}

template <class T>
using Wide = std::conditional_t<2 * sizeof(Vec<T>) <= cache_line, Twin<Vec<T>>, Vec<T>>;

// Makes a vector from its registers, which part(offset) gives.
template <class V, class Part>
FINITESUM_INLINE V from_registers(Part&& part) {
  if constexpr (V::size == lanes<typename V::value_type>) {
    return part(0);
  } else {
    return {part(0), part(V::size / 2)};
  }
}

template <class V, class Function>
FINITESUM_INLINE V on_registers(V x, Function&& function) {
  if constexpr (V::size == lanes<typename V::value_type>) {
    return function(x);
  } else {
    return {function(x.low), function(x.high)};
  }
}

template <class V, class T>
FINITESUM_INLINE V load_vector(const T* values) {
  return from_registers<V>([&](size_t at)
                               FINITESUM_LAMBDA { return load_as<typename V::value_type>(values + at); });
}

template <class T>
FINITESUM_INLINE Wide<T> load_wide(const T* values) {
  return load_vector<Wide<T>>(values);
}

}  // namespace finitesum::FINITESUM_TARGET
