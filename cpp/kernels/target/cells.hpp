// Moves between cells, which hold four values for one coordinate, and vectors, which hold one value for many.
#pragma once

#include "kernels/lazy.hpp"
#include "kernels/target/wide.hpp"

namespace finitesum::FINITESUM_TARGET {

#if XSIMD_WITH_AVX2
// Each of these handles as many cells as a 256-bit register has lanes, from number `first` on.

FINITESUM_INLINE void transpose_within_halves(__m256 (&rows)[4]) {
  const __m256 a = _mm256_unpacklo_ps(rows[0], rows[1]), b = _mm256_unpacklo_ps(rows[2], rows[3]);
  const __m256 c = _mm256_unpackhi_ps(rows[0], rows[1]), d = _mm256_unpackhi_ps(rows[2], rows[3]);
  rows[0] = _mm256_shuffle_ps(a, b, 0x44);
  rows[1] = _mm256_shuffle_ps(a, b, 0xee);
  rows[2] = _mm256_shuffle_ps(c, d, 0x44);
  rows[3] = _mm256_shuffle_ps(c, d, 0xee);
}

template <class Cell>
FINITESUM_INLINE void load_some_cells(Cell&& cell, size_t first, __m256 (&values)[4]) {
  unrolled<4>([&](auto i)
                  FINITESUM_LAMBDA { values[i] = _mm256_loadu2_m128(cell(first + i + 4), cell(first + i)); });
  transpose_within_halves(values);
}

template <class Cell>
FINITESUM_INLINE void store_some_cells(Cell&& cell, size_t first, __m256 (&values)[4]) {
  transpose_within_halves(values);
  unrolled<4>([&](auto i)
                  FINITESUM_LAMBDA { _mm256_storeu2_m128(cell(first + i + 4), cell(first + i), values[i]); });
}

template <class Cell>
FINITESUM_INLINE void load_some_cells(Cell&& cell, size_t first, __m256d (&values)[4]) {
  unrolled<2>([&](auto half) FINITESUM_LAMBDA {
    const __m256d even = _mm256_loadu2_m128d(cell(first + 2) + 2 * half, cell(first) + 2 * half);
    const __m256d odd = _mm256_loadu2_m128d(cell(first + 3) + 2 * half, cell(first + 1) + 2 * half);
    values[2 * half] = _mm256_unpacklo_pd(even, odd);
    values[2 * half + 1] = _mm256_unpackhi_pd(even, odd);
  });
}

template <class Cell>
FINITESUM_INLINE void store_some_cells(Cell&& cell, size_t first, __m256d (&values)[4]) {
  double* const cells[] = {cell(first), cell(first + 1), cell(first + 2), cell(first + 3)};
  unrolled<2>([&](auto half) FINITESUM_LAMBDA {
    const __m256d a = values[2 * half], b = values[2 * half + 1];
    _mm256_storeu2_m128d(cells[2] + 2 * half, cells[0] + 2 * half, _mm256_unpacklo_pd(a, b));
    _mm256_storeu2_m128d(cells[3] + 2 * half, cells[1] + 2 * half, _mm256_unpackhi_pd(a, b));
  });
}
#endif

#if XSIMD_WITH_AVX512F
FINITESUM_INLINE __m512 joined(__m256 low, __m256 high) {
  return _mm512_insertf32x8(_mm512_castps256_ps512(low), high, 1);
}
FINITESUM_INLINE __m512d joined(__m256d low, __m256d high) {
  return _mm512_insertf64x4(_mm512_castpd256_pd512(low), high, 1);
}
#endif

// cell(lane) is the address of that lane's cell.
template <class T, class Cell>
FINITESUM_INLINE void load_cells(Cell&& cell, Vec<T> (&values)[cell_size]) {
#if XSIMD_WITH_AVX512F
  decltype(low_half(values[0])) low[4], high[4];
  load_some_cells(cell, 0, low);
  load_some_cells(cell, lanes<T> / 2, high);
  unrolled<4>([&](auto s) FINITESUM_LAMBDA { values[s] = joined(low[s], high[s]); });
#elif XSIMD_WITH_AVX2
  decltype(values[0].data) registers[4];
  load_some_cells(cell, 0, registers);
  unrolled<4>([&](auto s) FINITESUM_LAMBDA { values[s] = registers[s]; });
#else
  unrolled<cell_size>(
      [&](auto i) FINITESUM_LAMBDA { values[i] = load(cell(i % lanes<T>) + i / lanes<T> * lanes<T>); });
  for (size_t first = 0; first < cell_size; first += lanes<T>)
    xsimd::transpose(values + first, values + first + lanes<T>);
#endif
}

template <class T, class Cell>
FINITESUM_INLINE void store_cells(Cell&& cell, Vec<T> (&values)[cell_size]) {
#if XSIMD_WITH_AVX512F
  decltype(low_half(values[0])) low[4], high[4];
  unrolled<4>([&](auto s) FINITESUM_LAMBDA {
    low[s] = low_half(values[s]);
    high[s] = high_half(values[s]);
  });
  store_some_cells(cell, 0, low);
  store_some_cells(cell, lanes<T> / 2, high);
#elif XSIMD_WITH_AVX2
  decltype(values[0].data) registers[4] = {values[0], values[1], values[2], values[3]};
  store_some_cells(cell, 0, registers);
#else
  for (size_t first = 0; first < cell_size; first += lanes<T>)
    xsimd::transpose(values + first, values + first + lanes<T>);
  unrolled<cell_size>(
      [&](auto i) FINITESUM_LAMBDA { store(cell(i % lanes<T>) + i / lanes<T> * lanes<T>, values[i]); });
#endif
}

template <class T, class Cell>
FINITESUM_INLINE void load_cells(Cell&& cell, Twin<Vec<T>> (&values)[cell_size]) {
  Vec<T> low[cell_size], high[cell_size];
  load_cells<T>(cell, low);
  load_cells<T>([&](size_t lane) FINITESUM_LAMBDA { return cell(lanes<T> + lane); }, high);
  unrolled<cell_size>([&](auto s) FINITESUM_LAMBDA { values[s] = {low[s], high[s]}; });
}

template <class T, class Cell>
FINITESUM_INLINE void store_cells(Cell&& cell, Twin<Vec<T>> (&values)[cell_size]) {
  Vec<T> low[] = {values[0].low, values[1].low, values[2].low, values[3].low};
  Vec<T> high[] = {values[0].high, values[1].high, values[2].high, values[3].high};
  store_cells<T>(cell, low);
  store_cells<T>([&](size_t lane) FINITESUM_LAMBDA { return cell(lanes<T> + lane); }, high);
}

}  // namespace finitesum::FINITESUM_TARGET
