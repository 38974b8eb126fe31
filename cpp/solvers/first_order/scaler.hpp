#pragma once

#include "kernels/terms.hpp"
#include "solvers/first_order/scaling.hpp"

namespace finitesum {

// What AdaGrad's automatic rate knows of the rows so far.
struct StreamStatistics {
  // For each: how many cells were not zero, their sum, and the least and greatest of them.
  Vector<double> columns;
  // See Scaler::Total; then each output's mean target, and the sum of its distances from that.
  Vector<double> totals;
};

// Makes AdaGrad step as if each column had been divided by its range so far, and centred if over half of it
// is not zero. When a range grows, the weight shrinks to match (Ross, Mineiro and Langford 2013). The
// argument stays in the user's units, so penalties keep their meaning.
template <class T>
class alignas(cache_line) Scaler {
 public:
  // `mean_weight` turns the terms' weights back into the user's.
  Scaler(const Terms<T>& terms, double mean_weight, StreamStatistics& statistics);

  // Takes in all rows without a step, so that a start in the user's order is not mistaken for one that needs
  // shrinking.
  void survey(const Terms<T>& terms, T* start);

  // A batch's table must have these columns first.
  const Vector<std::uint32_t>& centred_columns() const { return centred_; }

  // Takes in a batch, and says how to step on it. `columns` says which columns its table has, if not all, and
  // goes on for cell_lead entries. Rows with a null index are the first `count`.
  void take_in(const Terms<T>& terms, const std::uint32_t* columns, Rows batch, Scaling<T>& scaling);

 private:
  enum Total { n_rows, n_drawn, weight_sum, norm_sum, n_totals };

  struct Column {
    double n_nonzero, sum, least, greatest;
  };

  const Column& column(size_t j) const {
    return reinterpret_cast<const Column*>(statistics_.columns.data())[j];
  }
  RowSummary<T> summarise(const Terms<T>& terms, const std::uint32_t* columns, Rows batch);
  void take_in_columns(const RowSummary<T>& summary, const std::uint32_t* columns, Scaling<T>& scaling);
  double take_in_targets(const Terms<T>& terms, size_t output);

  StreamStatistics& statistics_;
  double mean_weight_;
  bool has_intercept_;
  Vector<std::uint32_t> centred_;
  Vector<T> centres_;  // of those

  // Of the current batch.
  Vector<Index> rows_;  // that have weight
  Vector<T> summary_;
  Vector<double> findings_;
};

}  // namespace finitesum
