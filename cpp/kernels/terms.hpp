// How the terms of a linear model look to the kernels.
#pragma once

#include "tables/table.hpp"

namespace finitesum {

// Losses see the margins of up to this many rows at once: output k of row i is at [k * max_block + i].
inline constexpr size_t max_block = 64;

// Kernels take this many rows through each pass over the argument.
inline constexpr size_t tile_rows = 4;

// Dense rows of up to so many bytes are fetched ahead whole. Of longer ones, only the start is.
inline constexpr size_t longest_fetched_row = 2048;

// A loss on a block of rows. Outputs that are not wanted are null. All come out times the row's weight, and
// as zero up to the next whole vector, where the weights must be zero.
template <class C>
struct LossBlock {
  size_t count;
  size_t n_outputs;
  C parameter;
  const C* margins;
  const C* targets;
  const C* weights;
  C* derivatives;
  double* value_sum;
  C* curvatures;                  // needs value_sum
  bool wants_derivatives = true;  // if not, their array is only room to work in
};

template <class C>
struct LossKernels {
  void (*evaluate)(const LossBlock<C>&);
  C (*derivative)(C margin, C target, C parameter);  // one row and output; null where outputs are coupled
};

enum class TargetKind { real, binary, classes };

enum class Smoothness { quadratic, smooth, kinked };

struct Loss {
  const char* name;
  TargetKind target_kind;
  Smoothness smoothness;
  double curvature_bound;  // on the second derivative by the margins
  LossKernels<float> in_float;
  LossKernels<double> in_double;

  FINITESUM_INLINE bool couples_outputs() const { return target_kind == TargetKind::classes; }
  FINITESUM_INLINE const LossKernels<float>& in(float) const { return in_float; }
  FINITESUM_INLINE const LossKernels<double>& in(double) const { return in_double; }
};

// The rows of a table, each followed by a constant that carries the intercept. Kernels hold an argument
// "packed" to match, with intercepts after weights. For a dense table each output is a run of its own, padded
// with zeros to whole vectors; for a sparse one the outputs of a column lie side by side.
template <class T>
struct Features {
  Table<T> table;
  T constant;  // 1, or 0 without an intercept
  size_t n_outputs;
};

// Term i is weights[i] * loss(features[i] . argument, targets[i]).
template <class T>
struct Terms {
  Features<T> features;
  Table<T> targets;
  const T* weights;  // null means ones
  const Loss* loss;
  double loss_parameter;
};

// Up to max_block rows, and as many that will be read next. If `next` is `index`, there is nothing to fetch.
struct Block {
  const Index* index;
  const Index* next;
  size_t count;

  FINITESUM_INLINE size_t operator[](size_t i) const { return static_cast<size_t>(index[i]); }
  FINITESUM_INLINE size_t upcoming(size_t i) const { return static_cast<size_t>(next[i]); }
};

// Products with a block of rows, stored as T, in arithmetic of type C. They also fetch the next block.
template <class T, class C>
struct Products {
  void (*margins)(const Features<T>&, Block, const C* argument, C* margins);
  // Adds factors[k][i] * row i to output k. The factors must be zero up to the next whole tile.
  void (*accumulate)(const Features<T>&, Block, const C* factors, C* sum);
};

template <class T, class C>
struct ProductKernels {
  Products<T, C> dense, sparse;
};

}  // namespace finitesum
