// Types and helpers that both the kernels and the portable code use.
#pragma once

#include <cstddef>
#include <cstdint>

// Anything that a kernel shares with portable code must leave no symbol behind: the linker could pick the
// copy that was compiled for an instruction set the CPU lacks.
#define FINITESUM_INLINE inline __attribute__((always_inline))
#define FINITESUM_LAMBDA __attribute__((always_inline))

namespace finitesum {

using std::size_t;

// The number of a term. The specification makes it 32 bits wide.
using Index = std::int32_t;
inline constexpr size_t max_terms = 0x7fffffff;

inline constexpr size_t cache_line = 64;

FINITESUM_INLINE constexpr size_t ceil_div(size_t count, size_t divisor) {
  return (count + divisor - 1) / divisor;
}

FINITESUM_INLINE constexpr size_t round_up(size_t count, size_t multiple) {
  return ceil_div(count, multiple) * multiple;
}

// A length that whole vectors cover, on any instruction set and for either type.
FINITESUM_INLINE constexpr size_t padded(size_t count) { return round_up(count, cache_line / sizeof(float)); }

FINITESUM_INLINE void prefetch(const void* address) { __builtin_prefetch(address); }

// Takes memory from the core that last read it. Otherwise writes wait for that, one after another.
template <class T>
FINITESUM_INLINE void prefetch_to_write(const T* values, size_t count) {
  for (size_t at = 0; at < count; at += cache_line / sizeof(T)) {
#ifdef __x86_64__
    asm("prefetchw (%0)" : : "r"(values + at));  // the builtin would fetch to read, short of a compiler flag
#else
    __builtin_prefetch(values + at, 1);
#endif
  }
}

// A vector of any kind with `value` in every lane.
template <class V>
FINITESUM_INLINE V splat(double value) {
  return V(static_cast<typename V::value_type>(value));
}

template <class... Types>
struct TypeList {};

}  // namespace finitesum
