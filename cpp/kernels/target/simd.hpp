// Vectors of the instruction set being compiled, and the few operations that xsimd lacks.
#pragma once

#include <type_traits>
#include <xsimd/xsimd.hpp>

#include "support/basics.hpp"

namespace finitesum::FINITESUM_TARGET {

template <class T>
using Vec = xsimd::batch<T>;

template <class T>
inline constexpr size_t lanes = Vec<T>::size;

template <class T>
FINITESUM_INLINE Vec<T> zeros() {
  return Vec<T>(T(0));
}

// Loads a vector of C from values stored as T.
template <class C, class T>
FINITESUM_INLINE Vec<C> load_as(const T* values) {
  if constexpr (std::is_same_v<C, T>) {
    return Vec<C>::load_unaligned(values);
  } else {
#if XSIMD_WITH_AVX512F
    return _mm512_cvtps_pd(_mm256_loadu_ps(values));
#elif XSIMD_WITH_AVX2
    return _mm256_cvtps_pd(_mm_loadu_ps(values));
#else
    return Vec<C>::load_unaligned(values);
#endif
  }
}

template <class T>
FINITESUM_INLINE Vec<T> load(const T* values) {
  return load_as<T>(values);
}

template <class T>
FINITESUM_INLINE void store(T* values, Vec<T> vector) {
  vector.store_unaligned(values);
}

// Keeps the compiler from loading a vector again at each use.
template <class T>
FINITESUM_INLINE Vec<T> in_register(Vec<T> vector) {
#if XSIMD_WITH_AVX2
  asm("" : "+v"(vector.data));
#endif
  return vector;
}

template <class T>
inline constexpr T lane_number[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

// select for vectors and scalars alike. On scalars it avoids a branch, which labels would mispredict.
template <class Condition, class V>
FINITESUM_INLINE V choose(Condition condition, V if_true, V if_false) {
  if constexpr (std::is_floating_point_v<V>) {
    const V options[] = {if_false, if_true};
    return options[condition];
  } else {
    return select(condition, if_true, if_false);
  }
}

// Loads fewer values than a vector holds, as zeros beyond them, without touching the memory there.
template <class T, class C>
class PartialLoad {
 public:
  FINITESUM_INLINE explicit PartialLoad(size_t count) {
#if XSIMD_WITH_AVX512F
    mask_ = static_cast<__mmask16>((1u << count) - 1);
#elif XSIMD_WITH_AVX2
    const auto words = static_cast<int>(count * sizeof(T) / 4);
    mask_ = _mm256_cmpgt_epi32(_mm256_set1_epi32(words), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
#else
    count_ = count;
#endif
  }

  FINITESUM_INLINE Vec<C> operator()(const T* values) const {
#if XSIMD_WITH_AVX512F
    if constexpr (sizeof(T) == 8) {
      return _mm512_maskz_loadu_pd(static_cast<__mmask8>(mask_), values);
    } else if constexpr (sizeof(C) == 4) {
      return _mm512_maskz_loadu_ps(mask_, values);
    } else {
      return _mm512_cvtps_pd(_mm256_maskz_loadu_ps(static_cast<__mmask8>(mask_), values));
    }
#elif XSIMD_WITH_AVX2
    if constexpr (sizeof(T) == 8) {
      return _mm256_maskload_pd(values, mask_);
    } else if constexpr (sizeof(C) == 4) {
      return _mm256_maskload_ps(values, mask_);
    } else {
      return _mm256_cvtps_pd(_mm_maskload_ps(values, _mm256_castsi256_si128(mask_)));
    }
#else
    return by_lane(values, std::make_index_sequence<lanes<C> >());
#endif
  }

 private:
#if XSIMD_WITH_AVX512F
  __mmask16 mask_;
#elif XSIMD_WITH_AVX2
  __m256i mask_;
#else
  template <size_t... lane>
  FINITESUM_INLINE Vec<C> by_lane(const T* values, std::index_sequence<lane...>) const {
    return Vec<C>((lane < count_ ? C(values[lane]) : C(0))...);
  }

  size_t count_;
#endif
};

#if XSIMD_WITH_AVX512F
FINITESUM_INLINE __m256 low_half(Vec<float> x) { return _mm512_castps512_ps256(x); }
FINITESUM_INLINE __m256 high_half(Vec<float> x) { return _mm512_extractf32x8_ps(x, 1); }
FINITESUM_INLINE __m256d low_half(Vec<double> x) { return _mm512_castpd512_pd256(x); }
FINITESUM_INLINE __m256d high_half(Vec<double> x) { return _mm512_extractf64x4_pd(x, 1); }
#endif

// Stores the sum of each of four vectors, with the shuffles shared among them.
template <class T>
FINITESUM_INLINE void store_four_sums(T* sums, const Vec<T> (&vectors)[4]) {
#if XSIMD_WITH_AVX2
  const auto half = [&](size_t i) FINITESUM_LAMBDA {
#if XSIMD_WITH_AVX512F
    return low_half(vectors[i]) + high_half(vectors[i]);
#else
    return vectors[i].data;
#endif
  };
  const auto a = half(0), b = half(1), c = half(2), d = half(3);
  if constexpr (sizeof(T) == 4) {
    const __m256 ab = _mm256_unpacklo_ps(a, b) + _mm256_unpackhi_ps(a, b);
    const __m256 cd = _mm256_unpacklo_ps(c, d) + _mm256_unpackhi_ps(c, d);
    const __m256 all = _mm256_shuffle_ps(ab, cd, 0x44) + _mm256_shuffle_ps(ab, cd, 0xee);
    _mm_storeu_ps(sums, _mm256_castps256_ps128(all) + _mm256_extractf128_ps(all, 1));
  } else {
    const __m256d ab = _mm256_unpacklo_pd(a, b) + _mm256_unpackhi_pd(a, b);
    const __m256d cd = _mm256_unpacklo_pd(c, d) + _mm256_unpackhi_pd(c, d);
    _mm256_storeu_pd(sums, _mm256_blend_pd(ab, cd, 0xc) + _mm256_permute2f128_pd(ab, cd, 0x21));
  }
#else
  for (size_t i = 0; i < 4; ++i) sums[i] = xsimd::reduce_add(vectors[i]);
#endif
}

// Calls body(0), body(1), ... with constants, so that arrays of vectors stay in registers.
template <class Body, size_t... i>
FINITESUM_INLINE void unrolled(Body&& body, std::index_sequence<i...>) {
  (body(std::integral_constant<size_t, i>()), ...);
}

template <size_t count, class Body>
FINITESUM_INLINE void unrolled(Body&& body) {
  unrolled(body, std::make_index_sequence<count>());
}

}  // namespace finitesum::FINITESUM_TARGET
