#pragma once

#include <functional>

#include "objectives/table_objective.hpp"

namespace finitesum {

// The variables in which stochastic L-BFGS takes automatic steps. For a table they are those of its scaled
// columns, each over the root of its curvature; for any other objective, its own.
struct StandardVariables {
  using Map = std::function<Vector<double>(Vector<double>)>;

  static Vector<double> same(Vector<double> values) { return values; }

  Map gradient = same;                           // from one by the argument
  Map change = same, change_of_argument = same;  // from one of the argument, and back

  StandardVariables(const Objective& objective, size_t batch_size) {
    if (const auto* table = dynamic_cast<const TableObjective<float>*>(&objective)) fit(*table, batch_size);
    if (const auto* table = dynamic_cast<const TableObjective<double>*>(&objective)) fit(*table, batch_size);
  }

 private:
  template <class T>
  void fit(const TableObjective<T>& table, size_t batch_size) {
    const FixedScales<T>* scales = &table.fixed_scales();
    // A batch that happens to hold a rare column must not throw that column's weight far.
    const double least_share = std::min(1.0, 16 / static_cast<double>(batch_size));
    const auto roots = std::make_shared<Vector<double>>(tabulate(table.dimension(), [&](size_t at) {
      const size_t slot = at / table.n_outputs();
      const double rarity = scales->rarities()[slot],
                   share = std::max(rarity > 0 ? 1 / rarity : 0, least_share);
      return root_sum_of_squares(
          std::sqrt(table.loss().curvature_bound * share *
                    (slot ? 1 : scales->constant() * scales->constant() + !table.options().fit_intercept)),
          std::sqrt(table.options().l2) * scales->inverse_scales()[slot]);
    }));
    const auto divided = [roots](Vector<double> values) {
      for (size_t at = 0; at < values.size(); ++at) values[at] /= (*roots)[at];
      return values;
    };
    gradient = [=](Vector<double> slopes) { return divided(scales->scaled_gradient(slopes.data())); };
    change = [=](Vector<double> values) {
      values = scales->scaled_argument(values.data());
      for (size_t at = 0; at < values.size(); ++at) values[at] *= (*roots)[at];
      return values;
    };
    change_of_argument = [=](Vector<double> values) {
      Vector<double> argument(values.size());
      scales->write_argument(divided(std::move(values)).data(), argument.data());
      return argument;
    };
  }
};

}  // namespace finitesum
