#include "solvers/coordinate/columns.hpp"

#include "support/execution.hpp"

namespace finitesum {

template <class T>
Columns<T>::Columns(const Table<T>& table, T constant, const Vector<Index>& chosen, const double* centre)
    : kernels_(vector_kernels<T>()), n_rows_(table.n_rows), starts_(chosen.size() + 2) {
  table.is_sparse() ? copy_sparse(table, centre) : copy_dense(table, chosen, centre);
  std::fill_n(values_.data(), n_rows_, constant);
}

// A counting sort, in which each task has its own stretch of every column.
template <class T>
void Columns<T>::copy_sparse(const Table<T>& table, const double* centre) {
  std::vector<Vector<size_t>> next(std::min(count_tasks(table.n_stored(), size()), n_rows_));
  // Calls body(row, column, value, its place, the place of a later cell).
  const auto for_each_cell = [&](auto&& body) {
    parallel_for(next.size(), [&](size_t task) {
      constexpr size_t lead = 16;
      next[task].resize(size());
      size_t* places = next[task].data() + 1;
      const size_t first = task_begin(n_rows_, task, next.size()),
                   last = task_begin(n_rows_, task + 1, next.size());
      table.sparsity.visit([&](auto* columns, auto* starts) {
        const auto place = [=, end = size_t(starts[last])](size_t at) {
          return places + columns[std::min(at, end - 1)];
        };
        for (size_t row = first; row < last; ++row) {
          if (row % 1024 == 0) poll_interrupt();
          for (auto at = size_t(starts[row]), end = size_t(starts[row + 1]); at < end; ++at) {
            prefetch(place(at + 2 * lead));
            body(row, size_t(columns[at]) + 1, table.values[at], places[columns[at]], *place(at + lead));
          }
        }
      });
    });
  };
  for_each_cell([](size_t, size_t, T, size_t& count, size_t) { ++count; });

  const auto shift_of = [&](size_t c) { return centre && c ? centre[c - 1] : 0.0; };
  constexpr size_t filled = ~size_t{0};
  for (size_t c = 0; c < size(); ++c) {
    const bool fills = c == 0 || shift_of(c) != 0;
    size_t end = starts_[c];
    for (auto& places : next) end += std::exchange(places[c], fills ? filled : end);
    starts_[c + 1] = fills ? starts_[c] + n_rows_ : end;
  }
  values_.resize(starts_.back());
  rows_.resize(starts_.back());
  for (size_t c = 1; c < size(); ++c) {
    if (shift_of(c) != 0) std::fill_n(&values_[starts_[c]], n_rows_, static_cast<T>(-shift_of(c)));
  }
  for_each_cell([&](size_t row, size_t c, T value, size_t& place, size_t later) {
    if (later != filled) prefetch(values_.data() + later), prefetch(rows_.data() + later);
    if (place == filled) {
      values_[starts_[c] + row] = static_cast<T>(value - shift_of(c));
    } else {
      rows_[place] = static_cast<std::uint32_t>(row);
      values_[place++] = value;
    }
  });
}

template <class T>
void Columns<T>::copy_dense(const Table<T>& table, const Vector<Index>& chosen, const double* centre) {
  for (size_t c = 0; c <= size(); ++c) starts_[c] = c * n_rows_;
  values_.resize(starts_.back());
  // A band of rows stays in cache while its columns are written one after another.
  constexpr size_t band = 128;
  const size_t n_tasks = count_tasks(values_.size());
  const bool by_rows = n_rows_ >= n_tasks * band;
  parallel_for(n_tasks, [&](size_t task) {
    const auto share = [&](size_t count, bool split) {
      return split ? std::pair(task_begin(count, task, n_tasks), task_begin(count, task + 1, n_tasks))
                   : std::pair(size_t{0}, count);
    };
    const auto [first_row, last_row] = share(n_rows_, by_rows);
    const auto [first_column, last_column] = share(chosen.size(), !by_rows);
    for (size_t top = first_row; top < last_row; top += band) {
      const size_t bottom = std::min(top + band, last_row);
      for (size_t c = first_column; c < last_column; ++c) {
        const T* from = table.values + chosen[c];
        const double shift = centre ? centre[chosen[c]] : 0;
        T* to = values_.data() + (c + 1) * n_rows_;
        for (size_t i = top; i < bottom; ++i) to[i] = static_cast<T>(from[i * table.n_columns] - shift);
      }
    }
  });
}

template class Columns<float>;
template class Columns<double>;

}  // namespace finitesum
