#include "objectives/table_objective.hpp"

#include <limits>

#include "kernels/dispatch.hpp"
#include "objectives/hessian.hpp"
#include "objectives/moments.hpp"
#include "objectives/targets.hpp"
#include "objectives/term_sums.hpp"
#include "objectives/wild_cells.hpp"
#include "support/errors.hpp"
#include "tables/checks.hpp"

namespace finitesum {
namespace {

template <class T, class C>
void mean_loss(const Terms<T>& terms, const double* theta, Rows batch, double* value, double* gradient) {
  const Packing packing = packing_of(terms.features);
  const Vector<C> argument = packing.packed<C>(theta);
  Vector<double> sum = tabulate(gradient ? packing.size() : 0, [](size_t) { return 0; });
  TermSums<T, C>(terms, batch.count)
      .mean_loss(batch, argument.data(), value, gradient ? sum.data() : nullptr);
  if (gradient) packing.unpack(sum.data(), gradient);
}

// The weights over their mean, or nothing if they are all the same.
template <class T>
Vector<T> relative_weights(const double* weights, size_t n, double& mean) {
  if (!weights) return {};
  const double* bad =
      std::find_if(weights, weights + n, [](double s) { return !(s >= 0 && std::isfinite(s)); });
  if (bad != weights + n)
    refuse("sample_weight[", bad - weights, "] is ", number(*bad),
           "; weights must be finite and not negative");
  const auto [least, largest] = std::minmax_element(weights, weights + n);
  if (*largest == 0) refuse("sample_weight is zero for every row; at least one weight must be above zero");
  mean = *largest;
  if (*least == *largest) return {};
  double sum = 0;
  for (size_t i = 0; i < n; ++i) sum += weights[i] / *largest;
  mean *= sum / static_cast<double>(n);
  Vector<T> relative(n);
  for (size_t i = 0; i < n; ++i)
    relative[i] = static_cast<T>(weights[i] / *largest * (static_cast<double>(n) / sum));
  return relative;
}

}  // namespace

template <class T>
TableObjective<T>::TableObjective(const std::string& loss_name, const Table<T>& X, const Table<T>& y,
                                  const LinearOptions& options, const double* weights)
    : LinearModel(X.n_rows, X.n_columns,
                  count_outputs(y, find_loss(loss_name).target_kind, options.n_classes), find_loss(loss_name),
                  options, std::numeric_limits<T>::epsilon()),
      weights_(relative_weights<T>(weights, X.n_rows, mean_weight_)),
      terms_{{X, T(options.fit_intercept), n_outputs()},
             y,
             weights_.empty() ? nullptr : weights_.data(),
             &loss(),
             options.loss_parameter} {
  if (X.n_rows > max_terms) refuse("X has ", X.n_rows, " rows, and the limit is ", max_terms);
  if (y.n_rows != X.n_rows) refuse("y has ", y.n_rows, " rows, but X has ", X.n_rows);
}

template <class T>
DataScales TableObjective<T>::empty_scales() const {
  return {n_columns(), n_outputs(), loss(), options().fit_intercept, precision(), precision()};
}

template <class T>
const DataScales& TableObjective<T>::scales() const {
  return scales_.get([&] {
    DataScales scales = empty_scales();
    scales.survey(terms_.features.table, terms_.targets, terms_.weights);
    return scales;
  });
}

template <class T>
const FixedScales<T>& TableObjective<T>::fixed_scales() const {
  return fixed_scales_.get([&] { return FixedScales<T>(terms_, scales().columns); });
}

template <class T>
Point TableObjective<T>::point_with_curvatures(Vector<double> theta) const {
  const size_t n = n_terms();
  const Packing packing = packing_of(terms_.features);
  const Vector<double> argument = packing.packed<double>(theta.data());
  Vector<double> sum(packing.size());
  Point point;
  point.curvatures.resize(n_outputs() * n);
  point.value = TermSums<T, double>(terms_, n).sum(
      all_terms(), sum.data(), [&](TermBlocks<T, double>& blocks, Block block, double* value, double* part) {
        blocks.find_margins(block, argument.data());
        blocks.apply_loss(block, 1 / static_cast<double>(n), value, Order::curvatures);
        blocks.accumulate(block, part);
        for (size_t k = 0; k < n_outputs(); ++k) {
          for (size_t i = 0; i < block.count; ++i)
            point.curvatures[k * n + block[i]] = blocks.curvatures()[k * max_block + i];
        }
      });
  point.gradient.resize(dimension());
  packing.unpack(sum.data(), point.gradient.data());
  add_l2(theta.data(), &point.value, point.gradient.data());
  point.value += nonsmooth_value(theta.data());
  point.theta = std::move(theta);
  return point;
}

template <class T>
void TableObjective<T>::evaluate_loss(const double* theta, Rows batch, Arithmetic arithmetic, double* value,
                                      double* gradient) const {
  // Sparse products gain nothing from float.
  if (arithmetic == Arithmetic::exact || terms_.features.table.is_sparse())
    return mean_loss<T, double>(terms_, theta, batch, value, gradient);
  mean_loss<T, T>(terms_, theta, batch, value, gradient);
}

template <class T>
Vector<double> TableObjective<T>::loss_hessian(const double* theta, Rows batch, Arithmetic arithmetic,
                                               const double* centre) const {
  return finitesum::loss_hessian(terms_, theta, batch, arithmetic, centre);
}

template <class T>
void TableObjective<T>::loss_hessian_product(const double* theta, Rows batch, const double* direction,
                                             double* product) const {
  finitesum::loss_hessian_product(terms_, theta, batch, direction, product);
}

template <class T>
Vector<double> TableObjective<T>::spread_hessian(const double* theta, size_t n_rows,
                                                 const double* centre) const {
  if (n_rows >= n_terms()) return loss_hessian(theta, all_terms(), Arithmetic::exact, centre);
  // One row from each stretch, at a place that follows no period the data could have.
  constexpr double golden_ratio = 0.6180339887498949;
  const double stretch = static_cast<double>(n_terms()) / static_cast<double>(n_rows);
  Vector<Index> rows(n_rows);
  double offset = 0;
  for (size_t i = 0; i < n_rows; ++i, offset += offset < 1 - golden_ratio ? golden_ratio : golden_ratio - 1) {
    rows[i] = static_cast<Index>(
        std::min(static_cast<size_t>((static_cast<double>(i) + offset) * stretch), n_terms() - 1));
  }
  return loss_hessian(theta, {rows.data(), n_rows, n_rows}, Arithmetic::exact, centre);
}

template <class T>
Costs TableObjective<T>::costs() const {
  // As for dense rows, so that a solver takes the same path whatever the storage.
  const auto k = static_cast<double>(n_outputs()), width = static_cast<double>(n_columns() + 1);
  const double pairs = loss().couples_outputs() ? k * (k + 1) / 2 : k, row = width * (0.2 + 0.15 * k) + 8 * k;
  return {static_cast<double>(n_terms()) * row + 20 * k * width, row + width * width * pairs / 22};
}

template <class T>
double TableObjective<T>::largest_row() const {
  return largest_row_.get([&] { return finitesum::largest_row(terms_.features, terms_.weights); });
}

template <class T>
DataMoments TableObjective<T>::measure() const {
  return {column_moments(terms_.features.table, terms_.weights), target_moments(terms_)};
}

template <class T>
double TableObjective<T>::hidden_descent(const Vector<double>& theta, Constraints constraints,
                                         double allowed) const {
  return finitesum::hidden_descent(*this, terms_, theta, constraints, allowed);
}

template <class T>
void TableObjective<T>::blame_data() const {
  require_finite(terms_.features.table, "X");
}

template class TableObjective<float>;
template class TableObjective<double>;

}  // namespace finitesum
