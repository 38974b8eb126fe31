// How the running statistics of AdaGrad's automatic rate look to the kernels.
#pragma once

#include "support/basics.hpp"

namespace finitesum {

// For each column, over the cells of some rows that are not zero: their number, the sums of their distances
// from `origin` and of the squares of those, and their extremes.
template <class T>
struct RowSummary {
  const T* origin;
  T *n_nonzero, *sum, *square_sum, *least, *greatest;
};

// The same over all rows so far: for each column the number, sum, least and greatest of its cells, or zeros.
struct ColumnRecords {
  double* data;
  const std::uint32_t* columns;  // that the summary is of, or null for all
  size_t n_columns;
  double n_rows_before, n_new_rows;
  bool has_intercept;
};

template <class V>
FINITESUM_INLINE auto is_centred(V n_nonzero, V n_rows) {
  return n_nonzero + n_nonzero > n_rows;
}

// What follows for each column of a summary.
struct ColumnFindings {
  double* relative_rates;  // negative if the rows say nothing of it
  double* shrinks;         // of its weight, as its range has grown
  double* centres;         // NaN unless it is centred
  // From these columns on, all shrinks are 1, and none is centred.
  size_t shrinks_end = 0, centres_end = 0;
  double norm_sum = 0;  // of the rows' squared norms, once they are centred and scaled
};

}  // namespace finitesum
