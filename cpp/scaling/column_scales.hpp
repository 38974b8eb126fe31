#pragma once

#include <vector>

#include "scaling/row_buffer.hpp"

namespace finitesum {

// The sums are in scaled units, over the current epoch's inliers.
struct ColumnRecord {
  double centre, inverse_scale;  // the inverse is 0 until the column has a spread
  double sum, square_sum;
  std::uint64_t n_cells, n_zeros;  // zeros are cells only while the column is centred
  std::uint32_t inlier_origin;     // n_cells less the inliers, modulo 2^32
  std::uint32_t n_outliers;
  float least_outlier;
  std::uint32_t centred;  // 0, or else 1 plus the parity of the last row that it took in

  double n_nonzero() const { return double(n_cells - n_zeros); }
  void add_ones(std::int64_t count) {
    n_cells += static_cast<std::uint64_t>(count);
    sum += double(count);
    square_sum += double(count);
  }
};

// A column's centre or scale changed as it took in a cell.
struct Revision {
  std::uint32_t row, slot;  // the row is counted within its buffer
  double old_inverse_scale, inverse_scale;
  double centre, shift;  // the new centre, and how far it moved
  double distance;       // of the cell from the old centre
};

// A centre and a scale for each column, from the rows so far, in time and memory that follow their non-zeros.
//
// A column that is mostly zero keeps its zeros, and its scale is the rms of the other cells. Any other has
// its mean and standard deviation. They are renewed whenever the column's count of cells doubles, from the
// cells of that epoch that lie within `limit` scales of the centre. So outliers never enter, and one among
// the first cells is soon forgotten. A scale that is too small does harm, so it grows at once if the column
// is young, or if more than 1 / limit^2 of the cells lie outside.
class alignas(cache_line) ColumnScales {
 public:
  // Slot 0 is the intercept's, and the next pads sparse rows. A column gets its slot when it first occurs.
  static constexpr std::uint32_t spare_slot = 1, first_slot = 2;
  static constexpr double usual_limit = 6;

  // `precision` is the machine epsilon of the cells. Without an intercept, nothing is centred.
  ColumnScales(size_t n_columns, bool has_intercept, double precision, double limit = usual_limit);

  size_t n_columns() const { return slots_.size(); }
  size_t n_rows() const { return n_rows_; }
  size_t n_slots() const { return records_.size(); }
  bool has_intercept() const { return has_intercept_; }
  ColumnRecord operator[](size_t slot) const {
    ColumnRecord record = records_[slot];
    record.add_ones(-credits_[slot]);
    return record;
  }
  size_t column(size_t slot) const { return columns_[slot]; }
  // Zero for a column that has not occurred.
  const std::uint32_t* slots() const { return slots_.data(); }
  const std::vector<std::uint32_t>& centred_slots() const { return centred_; }
  size_t place(size_t column) { return slots_[column] ? slots_[column] : add_slot(column); }

  void reserve(size_t n_slots);

  // Takes in each row, and then scales it. Throws if a cell is not finite. The revisions
  // are in the order of their rows.
  template <class T>
  void take_in(const Table<T>& table, Rows rows, RowBuffer& scaled, std::vector<Revision>& revisions);

  // Pools these with the scales of other rows.
  void merge(const ColumnScales& other);
  // For scales that have seen nothing: makes them those of `n_rows` with these figures for each column.
  void assume(size_t n_rows, const double* n_nonzero, const double* means, const double* deviations);

  Vector<double> save() const;
  void load(const Vector<double>& saved, const char* name);

 private:
  struct Moments {
    double n_nonzero, mean, deviation;
  };

  size_t add_slot(size_t column);
  Moments moments(size_t column) const;
  void set_moments(size_t column, Moments moments);
  bool resolves(double spread, double centre) const;

  template <class T>
  void take_in_dense(const Table<T>& table, Rows rows, RowBuffer& scaled);
  template <class T>
  void take_in_sparse(const Table<T>& table, Rows rows, RowBuffer& scaled);
  double take_in(ColumnRecord& record, double cell, double limit);
  double take_in_stored(std::uint32_t slot, double cell, std::uint32_t now);
  double take_in_unusual(ColumnRecord& record, double cell);
  void grow(ColumnRecord& record, double distance) const;
  void end_epoch(ColumnRecord& record) const;
  void list_centred();
  std::uint32_t stamp() const { return 1 + (n_rows_ & 1); }

  bool has_intercept_;
  double precision_, least_scale_, limit_;
  std::uint64_t n_rows_ = 0;
  Vector<std::uint32_t> slots_, columns_;
  Vector<ColumnRecord> records_;
  // The record of an indicator column already counts so many more ones, which spares those a cache miss.
  Vector<std::uint16_t> credits_;
  std::vector<std::uint32_t> centred_;  // in order
  bool is_in_order_ = true;             // the slots follow the columns

  // Of the current call.
  std::vector<Revision>* revisions_ = nullptr;
  std::uint64_t first_row_ = 0;
  std::vector<std::uint32_t> switched_;  // slots that this row has centred, or the reverse
  Vector<std::uint32_t> cell_slots_;
  Vector<double> cell_values_, findings_;
  std::vector<size_t> row_ends_;
};

}  // namespace finitesum
