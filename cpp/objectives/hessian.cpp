#include "objectives/hessian.hpp"

#include "kernels/vectors.hpp"
#include "objectives/term_sums.hpp"

namespace finitesum {
namespace {

// One over the weight of each row of a block, which is what the curvatures of coupled outputs add up to.
template <class C>
void invert_weights(const C* curvatures, size_t n_outputs, size_t count, C* inverse) {
  std::fill_n(inverse, count, C(0));
  for (size_t k = 0; k < n_outputs; ++k) {
    for (size_t i = 0; i < count; ++i) inverse[i] += curvatures[k * max_block + i];
  }
  for (size_t i = 0; i < count; ++i) inverse[i] = inverse[i] > 0 ? 1 / inverse[i] : 0;
}

// The pairs of outputs (k, l), l <= k, whose block of the Hessian is not zero.
using Pairs = std::vector<std::pair<size_t, size_t>>;

Pairs output_pairs(size_t n_outputs, bool coupled) {
  Pairs pairs;
  for (size_t k = 0; k < n_outputs; ++k) {
    for (size_t l = coupled ? 0 : k; l <= k; ++l) pairs.emplace_back(k, l);
  }
  return pairs;
}

// Sums the blocks of a Hessian. add(block, factors, extra_room, sum) gets each pair's curvature of each row,
// pair after pair, max_block apart.
template <class T, class C, class Add>
Vector<double> sum_pairs(const Terms<T>& terms, const double* theta, Rows batch, const Pairs& pairs,
                         size_t size, size_t row_work, size_t extra_room, Add&& add) {
  const Vector<C> argument = packing_of(terms.features).template packed<C>(theta);
  Vector<double> total(pairs.size() * size);
  TermSums<T, C> sums(terms, batch.count, {total.size(), pairs.size() * row_work, max_block});
  sums.sum(batch, total.data(), [&](TermBlocks<T, C>& blocks, Block block, double* value, C* sum) {
    if (terms.loss->smoothness != Smoothness::quadratic) blocks.find_margins(block, argument.data());
    blocks.apply_loss(block, 1 / static_cast<C>(batch.count), value, Order::curvatures);
    C inverse_weight[max_block] = {};
    if (terms.loss->couples_outputs())
      invert_weights(blocks.curvatures(), terms.features.n_outputs, block.count, inverse_weight);
    C* factors = blocks.spare(pairs.size() * max_block + extra_room);
    C* next = factors;
    for (const auto& [k, l] : pairs) {
      const C *of_k = blocks.curvatures() + k * max_block, *of_l = blocks.curvatures() + l * max_block;
      for (size_t i = 0; i < block.count; ++i) next[i] = of_k[i] * (C(k == l) - of_l[i] * inverse_weight[i]);
      next += max_block;
    }
    add(block, factors, next, sum);
  });
  return total;
}

// Lays out the whole matrix from entry(pair, a, b), which is only asked for b <= a.
template <class Entry>
Vector<double> assemble(const Pairs& pairs, size_t n_outputs, size_t width, Entry&& entry) {
  const size_t dimension = n_outputs * width;
  Vector<double> hessian(dimension * dimension);
  for (size_t pair = 0; pair < pairs.size(); ++pair) {
    const auto [k, l] = pairs[pair];
    double *lower = &hessian[k * width * dimension + l * width],
           *upper = &hessian[l * width * dimension + k * width];
    for (size_t a = 0; a < width; ++a) {
      if (a % 64 == 63) poll_interrupt();
      for (size_t b = 0; b <= a; ++b) {
        lower[a * dimension + b] = lower[b * dimension + a] = upper[a * dimension + b] =
            upper[b * dimension + a] = entry(pair, a, b);
      }
    }
  }
  return hessian;
}

template <class T, class C>
Vector<double> dense_hessian(const Terms<T>& terms, const double* theta, Rows batch, const Pairs& pairs,
                             const double* centre) {
  const size_t p = terms.features.table.n_columns, width = p + 1, stride = gram_stride<C>(width),
               size = stride * stride;
  Vector<C> centres(stride);
  if (centre) std::copy_n(centre, p, centres.begin());

  const auto& gram = kernels().get<GramKernels<T, C>>();
  const Vector<double> sums = sum_pairs<T, C>(
      terms, theta, batch, pairs, size, width * width / 8, max_block * stride,
      [&](Block block, const C* factors, C* rows, C* sum) {
        gram.centred_copy(terms.features, block, centres.data(), rows);
        for (size_t pair = 0; pair < pairs.size(); ++pair) {
          gram.add_gram(rows, factors + pair * max_block, block.count, width, sum + pair * size);
        }
      });
  return assemble(pairs, terms.features.n_outputs, width, [&](size_t pair, size_t a, size_t b) {
    // In the sums, the constant comes last.
    const size_t row = b ? a - 1 : p, column = b ? b - 1 : a ? a - 1 : p, within = column & (gram.panel - 1);
    return sums[pair * size + (column - within) * stride + row * gram.panel + within];
  });
}

template <class T>
Vector<double> sparse_hessian(const Terms<T>& terms, const double* theta, Rows batch, const Pairs& pairs,
                              const double* centre) {
  const Table<T>& table = terms.features.table;
  const size_t width = table.n_columns + 1, n_pairs = pairs.size(),
               cells = ceil_div(table.n_stored(), table.n_rows);
  const auto add_sparse_gram = kernels().get<StatisticsKernels<T>>().add_sparse_gram;
  const Vector<double> sums =
      sum_pairs<T, double>(terms, theta, batch, pairs, width * width, 2 * cells * cells, n_pairs,
                           [&](Block block, const double* factors, double* of_row, double* sum) {
                             for (size_t i = 0; i < block.count; ++i) {
                               for (size_t pair = 0; pair < n_pairs; ++pair)
                                 of_row[pair] = factors[pair * max_block + i];
                               add_sparse_gram(terms.features, block[i], of_row, n_pairs, sum);
                             }
                           });
  return assemble(pairs, terms.features.n_outputs, width, [&](size_t pair, size_t a, size_t b) {
    const auto raw = [&](size_t i, size_t j) {
      return sums[(i * width + j) * n_pairs + pair] + (i == j ? 0 : sums[(j * width + i) * n_pairs + pair]);
    };
    // Centring the cells themselves would make them dense.
    const double from_a = centre && a ? centre[a - 1] : 0, from_b = centre && b ? centre[b - 1] : 0;
    if (from_a == 0 && from_b == 0) return raw(a, b);
    const double entry = (raw(a, b) - from_a * raw(0, b)) - from_b * (raw(a, 0) - from_a * raw(0, 0));
    return a == b && pairs[pair].first == pairs[pair].second ? std::max(entry, 0.0) : entry;
  });
}

}  // namespace

template <class T>
Vector<double> loss_hessian(const Terms<T>& terms, const double* theta, Rows batch, Arithmetic arithmetic,
                            const double* centre) {
  const Pairs pairs = output_pairs(terms.features.n_outputs, terms.loss->couples_outputs());
  if (terms.features.table.is_sparse()) return sparse_hessian(terms, theta, batch, pairs, centre);
  if (arithmetic == Arithmetic::exact) return dense_hessian<T, double>(terms, theta, batch, pairs, centre);
  return dense_hessian<T, T>(terms, theta, batch, pairs, centre);
}

template <class T>
void loss_hessian_product(const Terms<T>& terms, const double* theta, Rows batch, const double* direction,
                          double* product) {
  const Packing packing = packing_of(terms.features);
  const size_t n_outputs = terms.features.n_outputs;
  const Vector<double> argument = packing.packed<double>(theta), along = packing.packed<double>(direction);
  Vector<double> total(packing.size());
  TermSums<T, double>(terms, batch.count)
      .sum(batch, total.data(), [&](TermBlocks<T, double>& blocks, Block block, double* value, double* sum) {
        blocks.find_margins(block, argument.data());
        blocks.apply_loss(block, 1 / static_cast<double>(batch.count), value, Order::curvatures);
        blocks.find_margins(block, along.data());
        const double *curvatures = blocks.curvatures(), *change = blocks.margins();
        double inverse_weight[max_block], mean_change[max_block] = {};
        const auto for_each_entry = [&](auto&& body) {
          for (size_t k = 0; k < n_outputs; ++k) {
            for (size_t i = 0; i < block.count; ++i) body(i, k * max_block + i);
          }
        };
        if (terms.loss->couples_outputs()) {
          invert_weights(curvatures, n_outputs, block.count, inverse_weight);
          for_each_entry([&](size_t i, size_t at) {
            mean_change[i] += curvatures[at] * inverse_weight[i] * change[at];
          });
        }
        for_each_entry([&](size_t i, size_t at) {
          blocks.derivatives()[at] = curvatures[at] * (change[at] - mean_change[i]);
        });
        blocks.accumulate(block, sum);
      });
  packing.unpack(total.data(), product);
}

template Vector<double> loss_hessian(const Terms<float>&, const double*, Rows, Arithmetic, const double*);
template Vector<double> loss_hessian(const Terms<double>&, const double*, Rows, Arithmetic, const double*);
template void loss_hessian_product(const Terms<float>&, const double*, Rows, const double*, double*);
template void loss_hessian_product(const Terms<double>&, const double*, Rows, const double*, double*);

}  // namespace finitesum
