#pragma once

#include "kernels/scaled_rows.hpp"
#include "kernels/target/cells.hpp"
#include "kernels/target/dense_row.hpp"

namespace finitesum::FINITESUM_TARGET {

// A vector of columns goes down all the rows, so that its sums stay in registers.
template <class T>
void scale_dense_rows(const Table<T>& table, Rows rows, const DenseScaling& shared) {
  using V = Vec<double>;
  const DenseScaling scaling = shared;
  const size_t n_columns = table.n_columns;
  const PartialLoad<T, double> load_rest(n_columns % V::size);
  for (size_t j = 0; j < n_columns; j += V::size) {
    const bool is_whole = j + V::size <= n_columns, starts_line = j * sizeof(T) % cache_line == 0;
    V record[cell_size], n_nonzero(0), furthest(0);
    load_cells<double>(
        [&](size_t lane) FINITESUM_LAMBDA {
          return scaling.records + (j + lane < n_columns ? j + lane : j) * scaling.record_size;
        },
        record);
    const auto there = load(lane_number<double>) < V(double(n_columns - j));
    const V centre = record[0], inverse = select(there, record[1], V(0));
    for (size_t i = 0; i < rows.count; ++i) {
      double* to = scaling.values + i * scaling.row_size + j;
      if (starts_line) prefetch(dense_row(table, rows.clamped(rows.count + i)) + j);  // for the next call
      if (j % row_padding == 0) prefetch_to_write(to + 2 * row_padding, 1);
      const T* from = dense_row(table, rows[i]) + j;
      const V cell = is_whole ? load_as<double>(from) : load_rest(from), scaled = (cell - centre) * inverse;
      store(to, scaled);
      record[2] += scaled;
      record[3] += in_register(scaled * scaled);  // unfused, as for a single cell
      n_nonzero += select(cell == V(0), V(0), V(1));
      furthest = max(furthest, abs(cell - centre));
    }
    store(scaling.sums + j, record[2]);
    store(scaling.square_sums + j, record[3]);
    store(scaling.n_nonzero + j, n_nonzero);
    store(scaling.furthest + j, furthest);
  }
}

template <class T>
void scale_dense_row(const T* cells, const T* upcoming, size_t n_columns, const double* centres,
                     const double* factors, double* scaled) {
  using V = Wide<double>;
  size_t j = 0;
  for (; j + V::size <= n_columns; j += V::size) {
    prefetch(upcoming + j);
    prefetch_to_write(scaled + j + 4 * slot_lead, 1);
    store(scaled + j, (load_vector<V>(cells + j) - load_wide(centres + j)) * load_wide(factors + j));
  }
  prefetch(upcoming + n_columns - 1);
  for (; j < n_columns; ++j) scaled[j] = (cells[j] - centres[j]) * factors[j];
}

}  // namespace finitesum::FINITESUM_TARGET
