// The running statistics of AdaGrad's automatic rate.
#pragma once

#include "kernels/summaries.hpp"
#include "kernels/target/cells.hpp"
#include "kernels/target/dense_row.hpp"

namespace finitesum::FINITESUM_TARGET {

template <class T>
void summarise_rows(const Table<T>& table, Rows rows, const RowSummary<T>& shared_summary) {
  const RowSummary<T> summary = shared_summary;
  const Vec<T> zero = zeros<T>(), far = T(__builtin_inf());
  const size_t n_full = table.n_columns / lanes<T> * lanes<T>;
  const PartialLoad<T, T> load_rest(table.n_columns - n_full);
  // A band of rows stays in cache while each vector of columns goes down it in registers.
  constexpr size_t band = 32;
  for (size_t top = 0; top == 0 || (top < rows.count && !table.is_sparse()); top += band) {
    const size_t bottom = table.is_sparse() ? 0 : top + band < rows.count ? top + band : rows.count;
    for (size_t j = 0; j < table.n_columns; j += lanes<T>) {
      const auto so_far = [&](const T* plane, Vec<T> at_first)
                              FINITESUM_LAMBDA { return top ? load(plane + j) : at_first; };
      Vec<T> n_nonzero = so_far(summary.n_nonzero, zero), sum = so_far(summary.sum, zero),
             square_sum = so_far(summary.square_sum, zero), least = so_far(summary.least, far),
             greatest = so_far(summary.greatest, -far);
      const Vec<T> origin = load(summary.origin + j);
      for (size_t i = top; i < bottom; ++i) {
        const T* cells = dense_row(table, rows[i]) + j;
        const Vec<T> x = j < n_full ? load(cells) : load_rest(cells);
        const auto counts = x != zero;
        const Vec<T> distance = select(counts, x - origin, zero);
        n_nonzero += select(counts, Vec<T>(T(1)), zero);
        sum += distance;
        square_sum = fma(distance, distance, square_sum);
        least = min(least, select(counts, x, far));
        greatest = max(greatest, select(counts, x, -far));
      }
      store(summary.n_nonzero + j, n_nonzero);
      store(summary.sum + j, sum);
      store(summary.square_sum + j, square_sum);
      store(summary.least + j, least);
      store(summary.greatest + j, greatest);
    }
  }
  for (size_t i = 0; table.is_sparse() && i < rows.count; ++i) {
    table.for_each_in_row(rows[i], [&](size_t j, T x) FINITESUM_LAMBDA {
      if (x == 0) return;
      const T distance = x - summary.origin[j];
      summary.n_nonzero[j] += 1;
      summary.sum[j] += distance;
      summary.square_sum[j] += distance * distance;
      summary.least[j] = x < summary.least[j] ? x : summary.least[j];
      summary.greatest[j] = x > summary.greatest[j] ? x : summary.greatest[j];
    });
  }
}

template <class T>
void merge_summary(const RowSummary<T>& shared_summary, const ColumnRecords& shared_records,
                   ColumnFindings& shared_found) {
  using V = Wide<double>;
  // A column reaches its full rate only after about so many cells. AdaGrad's first step is as long as any,
  // and on rare columns it would be all noise.
  constexpr double warm_up = 15;
  const RowSummary<T> summary = shared_summary;
  const ColumnRecords records = shared_records;
  ColumnFindings found = shared_found;
  const double n_after = records.n_rows_before + records.n_new_rows;
  const V zero(0), one(1), count(records.n_new_rows), share(1 / n_after);
  // Without an intercept nothing is centred, and every range includes zero.
  const V before(records.has_intercept ? records.n_rows_before : __builtin_inf()),
      after(records.has_intercept ? n_after : __builtin_inf());
  double spare[cell_size] = {};
  V norms(0);
  constexpr size_t lead = 96;
  for (size_t c = 0; records.columns && c < lead; ++c)
    prefetch(records.data + size_t(records.columns[c]) * cell_size);
  for (size_t j = 0; j < records.n_columns; j += V::size) {
    double* addresses[V::size];
    unrolled<V::size>([&](auto lane) FINITESUM_LAMBDA {
      const size_t c = j + lane;
      if (records.columns) prefetch(records.data + size_t(records.columns[c + lead]) * cell_size);
      addresses[lane] = c < records.n_columns
                            ? records.data + (records.columns ? records.columns[c] : c) * cell_size
                            : spare;
    });
    const auto record_of = [&](size_t lane) FINITESUM_LAMBDA { return addresses[lane]; };
    V record[cell_size];
    load_cells<double>(record_of, record);
    V &n_nonzero = record[0], &sum = record[1], &least = record[2], &greatest = record[3];
    const auto range = [&](V n_rows) FINITESUM_LAMBDA {
      return select(n_nonzero == n_rows, greatest - least, max(greatest, zero) - min(least, zero));
    };
    const auto read = [&](const T* plane) FINITESUM_LAMBDA { return load_vector<V>(plane + j); };
    const V origin = read(summary.origin),
            n_new = select(load_wide(lane_number<double>) < V(double(records.n_columns - j)),
                           read(summary.n_nonzero), zero);
    const auto has_cells = n_new > zero, is_new = n_nonzero == zero,
               has_news = has_cells | is_centred(n_nonzero, before);
    const V old_range = range(before);
    least = select(has_cells, select(is_new, read(summary.least), min(least, read(summary.least))), least);
    greatest = select(
        has_cells, select(is_new, read(summary.greatest), max(greatest, read(summary.greatest))), greatest);
    sum = select(has_cells, sum + (read(summary.sum) + n_new * origin), sum);
    n_nonzero = n_nonzero + n_new;

    const V extent = range(after), inverse = select(extent > zero, one / extent, zero);
    const auto shrinks = has_news & (old_range > zero) & (old_range < extent),
               centred = is_centred(n_nonzero, after);
    store(found.relative_rates + j,
          select(has_news, sqrt(n_nonzero / (n_nonzero + V(warm_up))) * inverse, -one));
    store(found.shrinks + j, select(shrinks, old_range * inverse, one));
    store(found.centres + j, select(centred, sum * share, V(__builtin_nan(""))));
    found.shrinks_end = any(shrinks) ? j + V::size : found.shrinks_end;
    found.centres_end = any(centred) ? j + V::size : found.centres_end;
    // No row lies further than the range from its centre; only a first batch, which had no centre, seems to.
    const V squares = (read(summary.square_sum) + (count - n_new) * origin * origin) * inverse * inverse;
    norms = norms + select(has_news & (extent > zero), select(squares < count, squares, count), zero);
    store_cells<double>(record_of, record);
  }
  found.norm_sum = reduce_add(norms);
  shared_found = found;
}

}  // namespace finitesum::FINITESUM_TARGET
