#include "objectives/wild_columns.hpp"

#include <algorithm>
#include <cmath>

#include "support/execution.hpp"

namespace finitesum {

template <class T>
std::vector<WildColumn> find_wild_columns(const Table<T>& table, const Vector<double>& spread) {
  constexpr size_t most_columns = 16, sampled_cells = 8192;
  // Below this, a cell among tiny ones is more likely an honest value among rounded zeros.
  constexpr double least_wild = 10;
  const size_t n = table.n_rows;
  // No cell is larger than about the spread times this root, and one near the limit hides nothing.
  const auto may_hide = [&, root = std::sqrt(n)](size_t j, double limit) {
    return spread[j] * root > 30 * limit;
  };
  Vector<size_t> large;
  for (size_t j = 0; j < table.n_columns; ++j) {
    if (may_hide(j, least_wild)) large.push_back(j);
  }
  if (large.empty()) return {};

  size_t n_sampled = std::min(n, std::max({size_t{8}, n / 128, sampled_cells * n / (table.n_stored() + 1)}));
  const auto for_each_sampled = [&](auto&& body) {
    for (size_t i = 0; i < n_sampled; ++i) {
      if (i % 1024 == 1023) poll_interrupt();
      table.for_each_in_row(task_begin(n, i, n_sampled), body);
    }
  };
  // Logarithms are slow, so they are taken only of columns in which over a tenth of the cells are small.
  Vector<double> votes;
  const auto vote = [&] {
    votes = Vector<double>(table.n_columns);
    for_each_sampled([&](size_t j, T x) {
      votes[j] += x == 0 ? 0 : std::abs(x) < 1e-3 * spread[j] ? 9 : -1;
    });
  };
  vote();
  // The sample may hold next to nothing of a rare column.
  if (n_sampled < n &&
      std::any_of(large.begin(), large.end(), [&](size_t j) { return votes[j] == 0 || votes[j] == -1; })) {
    n_sampled = n;
    vote();
  }
  if (std::none_of(large.begin(), large.end(), [&](size_t j) { return votes[j] > 0; })) return {};
  Vector<double> counts(table.n_columns), logarithms(table.n_columns);
  for_each_sampled([&](size_t j, T x) {
    if (votes[j] > 0 && x != 0 && std::abs(x) < 1e-3 * spread[j])
      ++counts[j], logarithms[j] += std::log(std::abs(x));
  });
  std::vector<WildColumn> columns;
  for (const size_t j : large) {
    if (counts[j] == 0) continue;
    const double limit = std::max(1e4 * std::exp(logarithms[j] / counts[j]), least_wild);
    if (may_hide(j, limit)) columns.push_back({j, limit});
  }
  std::stable_sort(columns.begin(), columns.end(), [&](const WildColumn& a, const WildColumn& b) {
    return a.limit / spread[a.number] < b.limit / spread[b.number];
  });
  columns.resize(std::min(columns.size(), most_columns));
  return columns;
}

template std::vector<WildColumn> find_wild_columns(const Table<float>&, const Vector<double>&);
template std::vector<WildColumn> find_wild_columns(const Table<double>&, const Vector<double>&);

}  // namespace finitesum
