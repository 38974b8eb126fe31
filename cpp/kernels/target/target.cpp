// Compiled once for each instruction set, into the namespace FINITESUM_TARGET.
//
// Code reached from here may use no standard container and no global that needs initialising: the linker
// could hand such code to a CPU that cannot run it. tests/test_cpp.py checks the object files for both.
#include "kernels/target/dense_products.hpp"
#include "kernels/target/gram.hpp"
#include "kernels/target/lazy_steps.hpp"
#include "kernels/target/linear_algebra.hpp"
#include "kernels/target/loss_blocks.hpp"
#include "kernels/target/online_steps.hpp"
#include "kernels/target/random.hpp"
#include "kernels/target/row_steps.hpp"
#include "kernels/target/scale_rows.hpp"
#include "kernels/target/scaled_steps.hpp"
#include "kernels/target/sparse_products.hpp"
#include "kernels/target/statistics.hpp"
#include "losses/all.hpp"

#define FINITESUM_QUOTE(name) #name
#define FINITESUM_NAME(name) FINITESUM_QUOTE(name)

namespace finitesum::FINITESUM_TARGET {
namespace {

template <class T, class C>
constexpr ProductKernels<T, C> product_kernels() {
  return {{dense_margins<T, C>, dense_accumulate<T, C>}, {sparse_margins<T, C>, sparse_accumulate<T, C>}};
}

template <class T>
constexpr StatisticsKernels<T> statistics_kernels() {
  return {scale_dense_rows<T>, scale_dense_row<T>, add_column_sums<T>, largest_row<T>, add_sparse_gram<T>};
}

template <class T>
constexpr VectorKernels<T> vector_kernels() {
  return {dot<T>, weighted_square<T>, weighted_dot<T>, add_multiple<T>};
}

template <class T, class C>
constexpr GramKernels<T, C> gram_kernels() {
  return {centred_copy<T, C>, add_gram<C>, 2 * lanes<C>};
}

template <class T, class Rule>
constexpr StepKernels<T, Rule> rule_kernels() {
  StepKernels<T, Rule> kernels{step_from_gradient<T, Rule>, nullptr};
  if constexpr (Rule::serves_tables) kernels.from_rows = steps_from_rows<T, Rule>;
  if constexpr (Rule::idling != Idling::none) {
    kernels.gather = gather<T, Rule>;
    kernels.scatter = scatter<T, Rule>;
    kernels.idle_from_start = idle_from_start<T, Rule>;
    kernels.lazy_from_rows = lazy_steps_from_rows<T, Rule>;
  }
  return kernels;
}

template <class T, class... Rule>
constexpr AllStepKernels<T, Rules> step_kernels(TypeList<Rule...>) {
  return {rule_kernels<T, Rule>()...};
}

}  // namespace

extern constexpr Kernels table{product_kernels<float, float>(),
                               product_kernels<float, double>(),
                               product_kernels<double, double>(),
                               statistics_kernels<float>(),
                               statistics_kernels<double>(),
                               vector_kernels<float>(),
                               vector_kernels<double>(),
                               gram_kernels<float, float>(),
                               gram_kernels<float, double>(),
                               gram_kernels<double, double>(),
                               step_kernels<float>(Rules()),
                               step_kernels<double>(Rules()),
                               FINITESUM_NAME(FINITESUM_TARGET),
                               {twist, temper, choose_places},
                               {online::find_margins, online::adapt_steps, online::descend},
                               {scaled::find_margins, scaled::accumulate, scaled::descend},
                               LossTable<Losses>::entries,
                               LossTable<Losses>::size,
                               scan_columns,
                               add_multiple_then_dot};

}  // namespace finitesum::FINITESUM_TARGET
