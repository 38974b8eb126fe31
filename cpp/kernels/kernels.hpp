// The table of hot loops. target.cpp fills one for each instruction set, and kernels() picks among them.
#pragma once

#include "kernels/scaled_rows.hpp"
#include "kernels/steps.hpp"
#include "rules/all.hpp"

namespace finitesum {

inline constexpr size_t twister_size = 624;

struct RandomKernels {
  void (*twist)(std::uint32_t* key);
  void (*temper)(const std::uint32_t* key, size_t count, std::uint32_t* words);
  // Maps word i to a place from i * shrink to n - 1.
  void (*choose_places)(std::uint32_t* words, size_t count, std::uint32_t n, std::uint32_t shrink);
};

// Weighted sums over rows, for each column, of its distance from `origin`.
struct ColumnSums {
  const double* origin;
  double* signed_sum;
  double* absolute_sum;
  double* square_sum;
  double* nonzero_weight;  // of the rows whose cell is not zero
};

template <class T>
struct StatisticsKernels {
  void (*scale_dense_rows)(const Table<T>&, Rows, const DenseScaling&);
  // It fetches the upcoming row meanwhile.
  void (*scale_dense_row)(const T* cells, const T* upcoming, size_t n_columns, const double* centres,
                          const double* factors, double* scaled);
  void (*add_column_sums)(const Table<T>&, const T* weights, size_t first, size_t last, const ColumnSums&);
  // The largest weighted squared norm of a row, constant included.
  double (*largest_row)(const Features<T>&, const T* weights, size_t first, size_t last);
  // Adds each factor times the products of a sparse row's cells, constant first, to gram[a][b][factor]. Each
  // product goes to only one side of the diagonal.
  void (*add_sparse_gram)(const Features<T>&, size_t row, const double* factors, size_t n_factors,
                          double* gram);
};

struct ColumnScan {
  size_t largest;  // as an unsigned number
  bool ascending;  // within every row
};

// Operations between a vector of T and vectors of doubles.
template <class T>
struct VectorKernels {
  double (*dot)(const T* x, const double* y, size_t count);
  double (*weighted_square)(const T* x, const double* weights, size_t count);
  double (*weighted_dot)(const T* x, const double* weights, const double* y, size_t count);
  // y += factor * weights * x, where null weights are ones.
  void (*add_multiple)(double factor, const T* x, const double* weights, double* y, size_t count);
};

// An odd number of cache lines, so that the rows of a block do not crowd into a few cache sets.
template <class C>
FINITESUM_INLINE constexpr size_t gram_stride(size_t width) {
  return round_up(width, 2 * cache_line / sizeof(C)) + cache_line / sizeof(C);
}

template <class T, class C>
struct GramKernels {
  // Copies rows less a padded centre, each followed by the constant, to gram_stride apart.
  void (*centred_copy)(const Features<T>&, Block, const C* centre, C* out);
  // Adds factors[i] * rows[i] rows[i]' to the lower triangle of a square of gram_stride, for up to max_block
  // rows that lie gram_stride apart. The square is stored in panels of `panel` columns, each row after row.
  void (*add_gram)(const C* rows, const C* factors, size_t count, size_t width, C* gram);
  size_t panel;
};

template <class T, class RuleList>
struct AllStepKernels;
template <class T, class... Rule>
struct AllStepKernels<T, TypeList<Rule...>> : StepKernels<T, Rule>... {};

// Look a group up by its type: kernels().get<ProductKernels<float, double>>().
struct Kernels : ProductKernels<float, float>,
                 ProductKernels<float, double>,
                 ProductKernels<double, double>,
                 StatisticsKernels<float>,
                 StatisticsKernels<double>,
                 VectorKernels<float>,
                 VectorKernels<double>,
                 GramKernels<float, float>,
                 GramKernels<float, double>,
                 GramKernels<double, double>,
                 AllStepKernels<float, Rules>,
                 AllStepKernels<double, Rules> {
  const char* instruction_set;
  RandomKernels random;
  OnlineKernels online;
  ScaledStepKernels scaled;
  const Loss* losses;
  size_t n_losses;
  ColumnScan (*scan_columns)(const Sparsity&, size_t first_row, size_t last_row);
  // y += factor * x; returns y . other
  double (*add_multiple_then_dot)(double factor, const double* x, double* y, const double* other,
                                  size_t count);

  template <class Group>
  FINITESUM_INLINE const Group& get() const {
    return *this;
  }
};

// Those of the best instruction set this CPU has, or of the one that FINITESUM_ISA names.
const Kernels& kernels();

}  // namespace finitesum
