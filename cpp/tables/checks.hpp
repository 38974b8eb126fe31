#pragma once

#include "tables/table.hpp"

namespace finitesum {

template <class T>
bool all_finite(const T* values, size_t size);

// Throws, naming the first cell that is NaN or infinite.
template <class T>
void require_finite(const Table<T>& table, const char* name);

// The same, and also for a cell whose square would overflow in double.
template <class T>
void require_squarable(const Table<T>& table, const char* name);

// Throws, naming the first cell that is not the number of a term.
void require_indices(const Table<Index>& indices, size_t n_terms, const char* name);

// Throws if following the indices would leave the matrix or its `n_stored` cells. Returns whether no row
// repeats a column.
bool check_sparsity(const Sparsity& sparsity, size_t n_rows, size_t n_columns, const char* name);

}  // namespace finitesum
