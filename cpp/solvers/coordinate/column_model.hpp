#pragma once

#include "solvers/coordinate/columns.hpp"
#include "solvers/coordinate/quadratic_model.hpp"

namespace finitesum {

// From the columns themselves. The response is the change of each row's derivatives, so a move costs one
// column.
template <class T>
class ColumnModel final : public QuadraticModel {
 public:
  // The model has the columns with these `numbers`, the constant first. `gradient` is that of the loss, by
  // the model's coordinates. Only those at `places` will move, or all if that is null.
  ColumnModel(const LinearModel& objective, const Columns<T>& columns, Vector<Index> numbers,
              Vector<double> row_curvatures, Vector<double> gradient, const Vector<size_t>* places = nullptr)
      : columns_(columns),
        numbers_(std::move(numbers)),
        n_(columns.n_rows()),
        rows_(std::move(row_curvatures)) {
    const size_t n_outputs = objective.n_outputs();
    const bool coupled = objective.loss().couples_outputs();
    gradient_ = std::move(gradient);
    width = numbers_.size();
    // With coupled outputs, one more vector holds the mean change of each row's margins under its
    // probabilities.
    response.resize((n_outputs + coupled) * n_);
    if (coupled) find_probabilities(n_outputs);
    Vector<double> own(coupled ? rows_.size() : 0);
    for (size_t i = 0; i < own.size(); ++i) own[i] = rows_[i] * (1 - probabilities_[i]);
    curvatures.resize(n_outputs * width);
    const size_t count = places ? places->size() : curvatures.size();
    const auto place = [&](size_t c) { return places ? (*places)[c] : c; };
    size_t n_cells = 0;
    for (size_t c = 0; c < count; ++c) n_cells += work(place(c) % width);
    share_columns(count, count_tasks(n_cells, 1 << 14), [&](size_t, size_t c) {
      const size_t at = place(c);
      curvatures[at] =
          columns.weighted_square(column(at % width), (coupled ? own : rows_).data() + at / width * n_);
    });
  }

  double slope_change(size_t output, size_t j) const override {
    const double slope = columns_.dot(column(j), response.data() + output * n_);
    return probabilities_.empty()
               ? slope
               : slope - columns_.weighted_dot(column(j), of(output), response.data() + rows_.size());
  }

  void respond(size_t output, size_t j, double change, double* sum) const override {
    columns_.add_multiple(change, column(j), of(output), sum + output * n_);
    if (probabilities_.empty()) return;
    columns_.add_multiple(change, column(j), probabilities_.data() + output * n_, sum + rows_.size());
  }

  size_t work(size_t j) const override { return columns_.n_stored(column(j)); }

  void fetch(size_t j) const override { columns_.fetch(column(j)); }

 private:
  size_t column(size_t j) const { return size_t(numbers_[j]); }
  const double* of(size_t output) const { return rows_.data() + output * n_; }

  void find_probabilities(size_t n_outputs) {
    Vector<double> weights(n_);
    for (size_t k = 0; k < n_outputs; ++k)
      vector_kernels().add_multiple(1, of(k), nullptr, weights.data(), n_);
    probabilities_.resize(rows_.size());
    for (size_t k = 0; k < n_outputs; ++k) {
      for (size_t i = 0; i < n_; ++i) probabilities_[k * n_ + i] = weights[i] > 0 ? of(k)[i] / weights[i] : 0;
    }
  }

  const Columns<T>& columns_;
  Vector<Index> numbers_;
  size_t n_;
  Vector<double> rows_;  // the curvature of each row, output after output
  Vector<double> probabilities_;
};

}  // namespace finitesum
