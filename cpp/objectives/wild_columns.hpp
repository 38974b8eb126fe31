#pragma once

#include "support/vector.hpp"
#include "tables/table.hpp"

namespace finitesum {

struct WildColumn {
  size_t number;
  double limit;                  // cells of a greater size are wild
  double centre = 0, scale = 0;  // of the rows without any
};

// The few columns whose spread most exceeds their typical cell, the geometric mean of the small ones in a
// sample.
template <class T>
std::vector<WildColumn> find_wild_columns(const Table<T>& table, const Vector<double>& spread);

}  // namespace finitesum
