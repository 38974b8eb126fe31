#include "scaling/column_scales.hpp"

#include <cmath>
#include <limits>

#include "kernels/kernels.hpp"
#include "support/errors.hpp"
#include "tables/checks.hpp"

namespace finitesum {
namespace {

// With fewer cells, a large one cannot be told from an outlier. The scale then keeps all within two of it.
constexpr std::uint64_t young_cells = 32;
constexpr double young_limit = 2;

constexpr size_t saved_width = 11;

struct NotFinite {};

bool is_power_of_two(std::uint64_t count) { return (count & (count - 1)) == 0; }

// Copies the cells that are not zero, and returns their number.
template <class T>
size_t copy_row(const Table<T>& table, size_t row, std::uint32_t* columns, double* values) {
  size_t count = table.n_stored(row);
  const auto copy_whole = [&](auto* from_columns, auto* starts) {
    const T* from = table.values + starts[row];
    from_columns += starts[row];
    double n_zeros = 0;
#pragma omp simd reduction(+ : n_zeros)
    for (size_t at = 0; at < count; ++at) {
      columns[at] = static_cast<std::uint32_t>(from_columns[at]);
      values[at] = from[at];
      n_zeros += values[at] == 0 ? 1.0 : 0.0;
    }
    return n_zeros == 0;
  };
  if (table.is_sparse() && table.sparsity.visit(copy_whole)) return count;
  count = 0;
  table.for_each_in_row(row, [&](size_t column, T cell) {
    columns[count] = static_cast<std::uint32_t>(column);
    values[count] = cell;
    count += cell != 0;
  });
  return count;
}

}  // namespace

ColumnScales::ColumnScales(size_t n_columns, bool has_intercept, double precision, double limit)
    : has_intercept_(has_intercept),
      precision_(precision),
      // The weight of a smaller column would overflow in float, or its penalty in double.
      least_scale_(precision > 1e-10 ? 1e-30 : 1e-150),
      limit_(limit),
      slots_(n_columns),
      columns_(first_slot),
      records_(first_slot),
      credits_(first_slot) {}

void ColumnScales::reserve(size_t n_slots) {
  records_.reserve(n_slots);
  credits_.reserve(n_slots);
}

size_t ColumnScales::add_slot(size_t column) {
  is_in_order_ = is_in_order_ && column + first_slot == n_slots();
  columns_.push_back(column);
  records_.push_back(ColumnRecord{});
  credits_.push_back(0);
  return slots_[column] = static_cast<std::uint32_t>(n_slots() - 1);
}

// A spread that rounding could make is none.
bool ColumnScales::resolves(double spread, double centre) const {
  return spread > std::max(16 * precision_ * std::abs(centre), least_scale_);
}

void ColumnScales::grow(ColumnRecord& record, double distance) const {
  const double size = distance * record.inverse_scale, old = record.inverse_scale;
  if (old == 0) {
    if (resolves(distance, record.centre)) record.inverse_scale = 1 / distance;
  } else if (record.n_cells < young_cells) {
    if (size > young_limit) record.inverse_scale = young_limit / distance;
  } else if (size > limit_) {
    const auto outlier = static_cast<float>(std::min<double>(size, std::numeric_limits<float>::max()));
    record.least_outlier = record.n_outliers++ ? std::min(record.least_outlier, outlier) : outlier;
    // An epoch is half of the cells.
    if (record.n_outliers > 1 + static_cast<double>(record.n_cells) / (2 * limit_ * limit_))
      record.inverse_scale *= limit_ / 2 / record.least_outlier;
  }
  if (record.inverse_scale == old || old == 0) return;
  const double factor = record.inverse_scale / old;
  record.sum *= factor;
  record.square_sum *= factor * factor;
  record.n_outliers = 0;
}

void ColumnScales::end_epoch(ColumnRecord& record) const {
  const double count = std::max(std::uint32_t(record.n_cells) - record.inlier_origin, 1u),
               share = record.n_nonzero() / double(n_rows_);
  const double scale = record.inverse_scale > 0 ? 1 / record.inverse_scale : 0;
  double mean = record.sum / count, square = record.square_sum / count, spread = 0;
  record.sum = record.square_sum = record.n_outliers = 0;
  // The two shares differ, so that a column between them does not switch to and fro.
  if (record.centred && share < 1.0 / 3) {
    spread = std::max(std::abs(record.centre), scale);
    record.centre = record.centred = 0;
    record.n_cells -= std::exchange(record.n_zeros, 0);
  } else {
    if (!record.centred && has_intercept_ && share > 0.5) {
      mean *= share;
      square *= share;
      record.centred = stamp();
      // The zeros so far become cells. The next epoch ends when that count reaches a power of two.
      record.n_zeros = n_rows_ - record.n_cells;
      record.n_cells = n_rows_;
    }
    const double variance = record.centred ? square - mean * mean : square;
    if (record.centred) record.centre += mean * scale;
    // If the variance has cancelled, the next epoch finds it about the better centre.
    if (variance > 1e-6 * square) spread = std::sqrt(variance) * scale;
  }
  if (resolves(spread, record.centre)) record.inverse_scale = 1 / spread;
  record.inlier_origin = std::uint32_t(record.n_cells);
}

double ColumnScales::take_in_unusual(ColumnRecord& record, double cell) {
  const auto slot = static_cast<std::uint32_t>(&record - records_.data());
  const ColumnRecord old = record;
  if (n_rows_ == 1 && has_intercept_) {
    record.centre = cell;
    record.centred = stamp();
  }
  const double distance = cell - record.centre;
  if (!std::isfinite(distance)) throw NotFinite();
  grow(record, std::abs(distance));
  if (const double scaled = distance * record.inverse_scale; std::abs(scaled) <= limit_ * (1 + 1e-9)) {
    record.sum += scaled;
    record.square_sum += scaled * scaled;
  } else {
    ++record.inlier_origin;
  }
  if (record.n_cells >= 4 && is_power_of_two(record.n_cells)) end_epoch(record);

  if (!record.centred != !old.centred) {
    const bool switches_back = !switched_.empty() && switched_.back() == slot;
    switches_back ? switched_.pop_back() : switched_.push_back(slot);
  }
  if (record.centre != old.centre || record.inverse_scale != old.inverse_scale) {
    revisions_->push_back({static_cast<std::uint32_t>(n_rows_ - 1 - first_row_), slot, old.inverse_scale,
                           record.inverse_scale, record.centre, record.centre - old.centre,
                           cell - old.centre});
  }
  // Far beyond this, squares would overflow. Such a row is ignored either way.
  return std::clamp((cell - record.centre) * record.inverse_scale, -1e50, 1e50);
}

FINITESUM_INLINE double ColumnScales::take_in(ColumnRecord& record, double cell, double limit) {
  const double distance = cell - record.centre, scaled = distance * record.inverse_scale,
               square = scaled * scaled;
  const std::uint64_t count = ++record.n_cells;
  const bool is_inlier =
      square <= young_limit * young_limit || (square <= limit * limit && count >= young_cells);
  if (__builtin_expect(!is_inlier || is_power_of_two(count) || (square <= 0 && distance != 0), 0))
    return take_in_unusual(record, cell);
  record.sum += scaled;
  record.square_sum += square;
  return scaled;
}

FINITESUM_INLINE double ColumnScales::take_in_stored(std::uint32_t slot, double cell, std::uint32_t now) {
  ColumnRecord& record = records_[slot];
  if (credits_[slot]) record.add_ones(-std::exchange(credits_[slot], 0));
  record.centred = now & -std::uint32_t(record.centred != 0);
  const double scaled = take_in(record, cell, limit_);
  // With whole sums, taking a credit back is exact. It ends short of the next epoch.
  const auto count = double(std::uint32_t(record.n_cells) - record.inlier_origin);
  if (cell == 1 && record.inverse_scale == 1 && !record.centred && record.sum == count &&
      record.square_sum == count) {
    const std::uint64_t end = ~std::uint64_t{0} >> __builtin_clzll(record.n_cells);
    record.add_ones(credits_[slot] =
                        static_cast<std::uint16_t>(std::min<std::uint64_t>(end - record.n_cells, 65535)));
  }
  return scaled;
}

void ColumnScales::list_centred() {
  if (switched_.empty()) return;
  std::sort(switched_.begin(), switched_.end());
  std::vector<std::uint32_t> centred;
  std::set_symmetric_difference(centred_.begin(), centred_.end(), switched_.begin(), switched_.end(),
                                std::back_inserter(centred));
  centred_ = std::move(centred);
  switched_.clear();
}

// All columns go through a kernel. The few for which these rows hold an unusual cell are then done again.
template <class T>
void ColumnScales::take_in_dense(const Table<T>& table, Rows rows, RowBuffer& scaled) {
  size_t row_size = 0;
  double* values = scaled.lay_out(rows.count, n_slots(), row_size);
  const size_t plane = round_up(n_columns(), row_padding);
  findings_.resize(4 * plane);
  double* found = findings_.data();
  const DenseScaling scaling{&records_[first_slot].centre,
                             sizeof(ColumnRecord) / sizeof(double),
                             values + first_slot,
                             row_size,
                             found,
                             found + plane,
                             found + 2 * plane,
                             found + 3 * plane};
  kernels().get<StatisticsKernels<T>>().scale_dense_rows(table, rows, scaling);
  for (size_t i = 0; i < rows.count; ++i) {
    values[i * row_size] = has_intercept_;
    values[i * row_size + spare_slot] = 0;
  }

  for (size_t j = 0, slot = first_slot; j < n_columns(); ++j, ++slot) {
    ColumnRecord& record = records_[slot];
    const auto n_nonzero = static_cast<std::uint64_t>(scaling.n_nonzero[j]);
    const std::uint64_t count = record.centred ? rows.count : n_nonzero, n_cells = record.n_cells + count;
    const double size = scaling.furthest[j] * record.inverse_scale;
    const bool ends_epoch = (n_cells ^ record.n_cells) > record.n_cells;
    if (!ends_epoch && size < (record.n_cells < young_cells ? young_limit : limit_) &&
        (size > 0 || scaling.furthest[j] == 0) && std::isfinite(scaling.square_sums[j])) {
      record.n_cells = n_cells;
      record.n_zeros += count - n_nonzero;
      record.sum = scaling.sums[j];
      record.square_sum = scaling.square_sums[j];
      continue;
    }
    for (size_t i = 0; i < rows.count; ++i) {
      n_rows_ = first_row_ + i + 1;
      const double cell = table.values[rows[i] * table.n_columns + j];
      if (cell == 0) record.n_zeros += record.centred != 0;
      values[i * row_size + slot] = cell != 0 || record.centred ? take_in(record, cell, limit_) : 0;
    }
  }
  n_rows_ = first_row_ + rows.count;
  list_centred();
  std::stable_sort(revisions_->begin(), revisions_->end(),
                   [](const Revision& a, const Revision& b) { return a.row < b.row; });
}

template <class T>
void ColumnScales::take_in_sparse(const Table<T>& table, Rows rows, RowBuffer& scaled) {
  // The cells are first laid end to end, so that each look-up can be started a fixed distance ahead.
  constexpr size_t lead = 32;
  size_t end = 0;
  row_ends_.clear();
  for (size_t i = 0; i < rows.count; ++i) {
    if (const size_t needed = end + table.n_stored(rows[i]) + 3 * lead; cell_slots_.size() < needed) {
      cell_slots_.resize(2 * needed);
      cell_values_.resize(2 * needed);
    }
    end += copy_row(table, rows[i], cell_slots_.data() + end, cell_values_.data() + end);
    row_ends_.push_back(end);
  }
  std::uint32_t* cell_slots = cell_slots_.data();
  std::fill_n(cell_slots + end, 3 * lead, 0);
  if (const size_t most = std::min(n_slots() + end, first_slot + n_columns());
      std::min(records_.capacity(), credits_.capacity()) < most)
    reserve(std::min(2 * most, first_slot + n_columns()));
  const double* cells = cell_values_.data();
  const std::uint32_t* known = slots_.data();
  ColumnRecord* records = records_.data();
  std::uint16_t* credits = credits_.data();
  // Replaces a column by its slot.
  const auto look_up = [=](size_t at) FINITESUM_LAMBDA {
    prefetch(known + cell_slots[at + lead]);
    if (at >= end) return;
    const std::uint32_t slot = known[cell_slots[at]];
    cell_slots[at] = slot ? slot : static_cast<std::uint32_t>(add_slot(cell_slots[at]));
    prefetch(credits + slot);
  };
  for (size_t at = 0; at < 2 * lead; ++at) look_up(at);

  for (const std::uint32_t slot : centred_) records[slot].centred = stamp();
  size_t at = 0;
  for (size_t i = 0; i < rows.count; ++i) {
    const size_t row_end = row_ends_[i];
    prefetch_row(table, rows, rows.count + i);  // for the next call
    ++n_rows_;
    scaled.open(1 + row_end - at + centred_.size());
    std::uint32_t* slots = scaled.slots();
    double* values = scaled.values();
    slots[0] = 0;
    values[0] = has_intercept_;
    size_t count = 1;
    const std::uint32_t now = stamp();
    for (; at < row_end; ++at, ++count) {
      look_up(at + 2 * lead);
      const std::uint32_t later = cell_slots[at + lead], slot = slots[count] = cell_slots[at];
      prefetch(records + (later & std::uint32_t(std::int32_t(credits[later] - 1) >> 16)));  // if it has none
      if (cells[at] == 1 && credits[slot]) {
        --credits[slot];
        values[count] = 1;
      } else {
        values[count] = take_in_stored(slot, cells[at], now);
      }
    }
    for (const std::uint32_t slot : centred_) {
      if (records[slot].centred != 3 - now) continue;
      records[slot].centred = now;
      ++records[slot].n_zeros;
      slots[count] = slot;
      values[count++] = take_in(records[slot], 0, limit_);
    }
    scaled.close(count, spare_slot);
    list_centred();
  }
}

template <class T>
void ColumnScales::take_in(const Table<T>& table, Rows rows, RowBuffer& scaled,
                           std::vector<Revision>& revisions) {
  revisions.clear();
  revisions_ = &revisions;
  first_row_ = n_rows_;
  if (!table.is_sparse() && is_in_order_) {
    while (n_slots() < n_columns() + first_slot) add_slot(n_slots() - first_slot);
  }
  const bool needs_slots = table.is_sparse() || !is_in_order_;
  scaled.clear(needs_slots);
  for (size_t slot = 0; !needs_slots && slot < n_slots(); ++slot)
    records_[slot].add_ones(-std::exchange(credits_[slot], 0));
  try {
    needs_slots ? take_in_sparse(table, rows, scaled) : take_in_dense(table, rows, scaled);
  } catch (const NotFinite&) {
    require_finite(table, "X");
    refuse("the cells of a column lie too far apart to subtract; rescale the data");
  }
}

ColumnScales::Moments ColumnScales::moments(size_t column) const {
  const ColumnRecord record = (*this)[slots_[column]];
  const double count = record.n_nonzero(), scale = record.inverse_scale > 0 ? 1 / record.inverse_scale : 0;
  return {count, record.centre,
          record.centred || count == 0 ? scale : scale * std::sqrt(count / double(n_rows_))};
}

void ColumnScales::set_moments(size_t column, Moments moments) {
  const size_t slot = place(column);
  ColumnRecord& record = records_[slot] = ColumnRecord{};
  const double share = moments.n_nonzero / double(n_rows_);
  const auto n_nonzero = static_cast<std::uint64_t>(moments.n_nonzero);
  record.centred = has_intercept_ && share > 0.5;
  record.n_cells = record.centred ? n_rows_ : n_nonzero;
  record.n_zeros = record.n_cells - n_nonzero;
  record.inlier_origin = std::uint32_t(record.n_cells);
  record.centre = record.centred ? moments.mean : 0;
  const double spread =
      record.centred ? moments.deviation : std::hypot(moments.mean, moments.deviation) / std::sqrt(share);
  if (resolves(spread, record.centre)) record.inverse_scale = 1 / spread;
  if (record.centred) switched_.push_back(static_cast<std::uint32_t>(slot));
}

void ColumnScales::assume(size_t n_rows, const double* n_nonzero, const double* means,
                          const double* deviations) {
  n_rows_ = n_rows;
  for (size_t j = 0; j < n_columns(); ++j) {
    if (n_nonzero[j] > 0) set_moments(j, {n_nonzero[j], means[j], deviations[j]});
  }
  list_centred();
}

void ColumnScales::merge(const ColumnScales& other) {
  require_size(other.n_columns(), n_columns(), "the other scales");
  if (other.n_rows_ == 0) return;
  ColumnScales pooled(n_columns(), has_intercept_, precision_, limit_);
  for (size_t slot = first_slot; slot < n_slots(); ++slot) pooled.place(columns_[slot]);
  pooled.n_rows_ = n_rows_ + other.n_rows_;
  const double share = double(other.n_rows_) / double(pooled.n_rows_);
  const double own = std::sqrt(1 - share), theirs = std::sqrt(share);
  for (size_t j = 0; j < n_columns(); ++j) {
    const Moments a = moments(j), b = other.moments(j);
    if (a.n_nonzero + b.n_nonzero == 0) continue;
    const double shift = b.mean - a.mean, within = std::hypot(own * a.deviation, theirs * b.deviation);
    pooled.set_moments(
        j, {a.n_nonzero + b.n_nonzero, a.mean + share * shift, std::hypot(within, own * theirs * shift)});
  }
  pooled.list_centred();
  *this = std::move(pooled);
}

// The numbers of columns and of rows, and then for each slot its column and its record.
Vector<double> ColumnScales::save() const {
  Vector<double> saved{double(n_columns()), double(n_rows_)};
  saved.reserve(2 + saved_width * n_slots());
  for (size_t slot = first_slot; slot < n_slots(); ++slot) {
    const ColumnRecord r = (*this)[slot];
    saved.insert(saved.end(), {double(columns_[slot]), r.centre, r.inverse_scale, r.sum, r.square_sum,
                               double(r.n_cells), double(r.n_zeros), double(r.inlier_origin),
                               double(r.n_outliers), double(r.least_outlier), double(r.centred != 0)});
  }
  return saved;
}

void ColumnScales::load(const Vector<double>& saved, const char* name) {
  const auto whole = [&](double value, double end) {
    if (!(value >= 0 && value < end)) refuse(name, " is damaged: it holds the count or column ", value);
    return static_cast<std::uint64_t>(value);
  };
  if (saved.size() % saved_width != 2) refuse(name, " is damaged: it has ", saved.size(), " entries");
  if (saved[0] != double(n_columns())) refuse(name, " is of ", saved[0], " columns, not ", n_columns());
  if (n_slots() > first_slot) *this = ColumnScales(n_columns(), has_intercept_, precision_, limit_);
  n_rows_ = whole(saved[1], 0x1p63);
  for (const double* v = saved.data() + 2; v != saved.data() + saved.size(); v += saved_width) {
    const size_t column = whole(v[0], double(n_columns()));
    if (slots_[column]) refuse(name, " is damaged: it holds column ", column, " twice");
    const size_t slot = add_slot(column);
    records_[slot] = {v[1],
                      v[2],
                      v[3],
                      v[4],
                      whole(v[5], 0x1p62),
                      whole(v[6], 0x1p63),
                      std::uint32_t(whole(v[7], 0x1p32)),
                      std::uint32_t(whole(v[8], 0x1p32)),
                      float(v[9]),
                      v[10] != 0};
    if (records_[slot].centred && !has_intercept_) refuse(name, " is of an objective with an intercept");
    if (records_[slot].centred) centred_.push_back(static_cast<std::uint32_t>(slot));
  }
}

template void ColumnScales::take_in(const Table<float>&, Rows, RowBuffer&, std::vector<Revision>&);
template void ColumnScales::take_in(const Table<double>&, Rows, RowBuffer&, std::vector<Revision>&);

}  // namespace finitesum
