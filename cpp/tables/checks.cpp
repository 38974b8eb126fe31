#include "tables/checks.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/kernels.hpp"
#include "support/errors.hpp"
#include "support/pieces.hpp"

namespace finitesum {
namespace {

template <class I>
void require_row_starts(const I* starts, size_t n_rows, size_t n_stored, const char* name) {
  if (starts[0] != 0) refuse(name, ".indptr starts at ", starts[0], ", not at 0");
  const I* fall = std::is_sorted_until(starts, starts + n_rows + 1);
  if (fall != starts + n_rows + 1)
    refuse(name, ".indptr falls from ", fall[-1], " to ", *fall, " at entry ", fall - starts);
  if (static_cast<size_t>(starts[n_rows]) > n_stored) {
    refuse(name, ".indptr ends at ", starts[n_rows], ", but only ", n_stored, " cells are stored");
  }
}

template <class I>
bool repeats_a_column(const I* columns, const I* starts, size_t first_row, size_t last_row,
                      size_t n_columns) {
  // A few rows must not cost all columns.
  if (static_cast<size_t>(starts[last_row] - starts[first_row]) < n_columns / 64) {
    std::vector<I> sorted;
    for (size_t row = first_row; row < last_row; ++row) {
      sorted.assign(columns + starts[row], columns + starts[row + 1]);
      std::sort(sorted.begin(), sorted.end());
      if (std::adjacent_find(sorted.begin(), sorted.end()) != sorted.end()) return true;
    }
    return false;
  }
  Vector<std::uint32_t> last_seen(n_columns);
  bool repeats = false;
  for (size_t row = first_row; row < last_row; ++row) {
    const auto mark = static_cast<std::uint32_t>(row + 1);
    for (const I *at = columns + starts[row], *end = columns + starts[row + 1]; at != end; ++at) {
      repeats |= std::exchange(last_seen[static_cast<size_t>(*at)], mark) == mark;
    }
  }
  return repeats;
}

}  // namespace

template <class T>
bool all_finite(const T* values, size_t size) {
  return 0 == reduce_pieces(size, [=](size_t first, size_t count) {
           T poison = 0;
#pragma omp simd reduction(+ : poison) simdlen(16)
           for (size_t i = first; i < first + count; ++i) poison += values[i] - values[i];
           return poison;
         });
}

template <class T>
void require_finite(const Table<T>& table, const char* name) {
  for (size_t row = 0; row < table.n_rows; ++row) {
    if (row % 1024 == 0) poll_interrupt();
    table.for_each_in_row(row, [&](size_t column, T value) {
      if (!std::isfinite(value))
        refuse(name, "[", row, ", ", column, "] is ", number(value),
               "; every cell must be finite, without NaN or inf");
    });
  }
}

template <class T>
void require_squarable(const Table<T>& table, const char* name) {
  constexpr auto limit = static_cast<T>(std::min<double>(1e140, std::numeric_limits<T>::max()));
  const T n_bad = reduce_pieces(table.n_stored(), [values = table.values](size_t first, size_t count) {
    T found = 0;
#pragma omp simd reduction(+ : found) simdlen(16)
    for (size_t i = first; i < first + count; ++i) found += std::abs(values[i]) <= limit ? T(0) : T(1);
    return found;
  });
  if (n_bad == 0) return;
  require_finite(table, name);
  for (size_t row = 0; row < table.n_rows; ++row) {
    table.for_each_in_row(row, [&](size_t column, T value) {
      if (std::abs(value) > limit)
        refuse(name, "[", row, ", ", column, "] is ", number(value),
               ", which is too large to square; rescale the data");
    });
  }
}

void require_indices(const Table<Index>& indices, size_t n_terms, const char* name) {
  const Index* end = indices.values + indices.n_stored();
  const Index* bad =
      std::find_if(indices.values, end, [&](Index i) { return static_cast<size_t>(i) >= n_terms; });
  if (bad != end) refuse(name, " holds ", *bad, ", but the terms are numbered from 0 to ", n_terms - 1);
}

bool check_sparsity(const Sparsity& sparsity, size_t n_rows, size_t n_columns, const char* name) {
  return sparsity.visit([&](auto* columns, auto* starts) {
    require_row_starts(starts, n_rows, sparsity.n_stored, name);
    const size_t n_tasks = count_tasks(sparsity.n_stored / 4, n_columns / 4);
    Vector<char> repeats(n_tasks);
    parallel_for(n_tasks, [&](size_t task) {
      const size_t first = task_begin(n_rows, task, n_tasks), last = task_begin(n_rows, task + 1, n_tasks);
      const ColumnScan scan = kernels().scan_columns(sparsity, first, last);
      if (scan.largest >= n_columns && starts[first] != starts[last]) {
        const auto* bad = std::find_if(columns, columns + starts[last],
                                       [&](auto j) { return static_cast<size_t>(j) >= n_columns; });
        refuse(name, ".indices[", bad - columns, "] is ", *bad, ", but there are ", n_columns, " columns");
      }
      repeats[task] = !scan.ascending && repeats_a_column(columns, starts, first, last, n_columns);
    });
    return std::count(repeats.begin(), repeats.end(), 1) == 0;
  });
}

template bool all_finite(const float*, size_t);
template bool all_finite(const double*, size_t);
template void require_squarable(const Table<float>&, const char*);
template void require_squarable(const Table<double>&, const char*);
template void require_finite(const Table<float>&, const char*);
template void require_finite(const Table<double>&, const char*);

}  // namespace finitesum
