// The Python objective owns the arrays and functions that the native one refers to.
#include <algorithm>
#include <numeric>

#include "bindings/bindings.hpp"
#include "objectives/sum_of_functions.hpp"
#include "objectives/table_objective.hpp"
#include "solvers/plateau.hpp"
#include "tables/checks.hpp"

namespace finitesum::bindings {
namespace {

using Indices = std::optional<Array<Index>>;

Vector<double> argument_of(const Objective& objective, const py::array& theta) {
  Vector<double> values = to_vector<double>(theta);
  if (values.size() != objective.dimension()) throw py::value_error("theta has the wrong size");
  return values;
}

Rows batch_of(const Objective& objective, const Indices& indices) {
  if (!indices) return objective.all_terms();
  const auto count = size_t(indices->size());
  require_indices({indices->data(), 1, count}, objective.n_terms(), "indices");
  return {indices->data(), count, count};
}

std::unique_ptr<LinearModel> table_objective(const std::string& loss, const BoundTable& X, const py::array& y,
                                             double l1, double l2, bool fit_intercept, size_t n_classes,
                                             double loss_parameter,
                                             const std::optional<Array<double>>& weights) {
  return std::visit(
      [&](const auto& table) -> std::unique_ptr<LinearModel> {
        using T = std::decay_t<decltype(*table.values)>;
        return std::make_unique<TableObjective<T>>(
            loss, table, view_of<T>(y), LinearOptions{l1, l2, fit_intercept, loss_parameter, n_classes},
            weights ? weights->data() : nullptr);
      },
      X.view);
}

std::unique_ptr<Objective> sum_of_functions(size_t n_terms, size_t dimension, double precision,
                                            py::handle gradient, py::handle value, py::handle prox,
                                            py::handle nonsmooth_value, py::handle hessian,
                                            std::optional<double> lipschitz_constant) {
  // Functions get fresh arrays, which they may keep or change.
  const auto copy = [=](const double* values) { return Array<double>(py::ssize_t(dimension), values); };
  const auto take = [=](const py::object& result, double* values) {
    std::copy_n(result.cast<Array<double>>().data(), dimension, values);
  };
  const auto numbers = [](Rows batch) {
    Array<py::ssize_t> indices(py::ssize_t(batch.count));
    py::ssize_t* out = indices.mutable_data();
    if (batch.index) std::copy_n(batch.index, batch.count, out);
    if (!batch.index) std::iota(out, out + batch.count, 0);
    return indices;
  };
  UserFunctions functions;
  functions.gradient = [=](const double* theta, Rows batch, double* out) {
    with_gil([&] { take(gradient(copy(theta), numbers(batch)), out); });
  };
  if (!value.is_none()) {
    functions.value = [=](const double* theta, Rows batch) {
      return with_gil([&] { return value(copy(theta), numbers(batch)).cast<double>(); });
    };
  }
  if (!prox.is_none()) {
    functions.prox = [=](double* theta, const Vector<double>& steps) {
      with_gil([&] {
        take(steps.size() == 1 ? prox(copy(theta), steps[0]) : prox(copy(theta), copy(steps.data())), theta);
      });
    };
  }
  if (!nonsmooth_value.is_none()) {
    functions.nonsmooth_value = [=](const double* theta) {
      return with_gil([&] { return nonsmooth_value(copy(theta)).cast<double>(); });
    };
  }
  if (!hessian.is_none()) {
    functions.hessian = [=](const double* theta, Rows batch) {
      return with_gil([&] { return to_vector<double>(hessian(copy(theta), numbers(batch))); });
    };
  }
  functions.lipschitz_constant = lipschitz_constant;
  return std::make_unique<SumOfFunctions>(n_terms, dimension, std::move(functions), precision);
}

}  // namespace

void bind_objectives(py::module_& module) {
  py::class_<Objective>(module, "Objective")
      .def_property_readonly("n_terms", &Objective::n_terms)
      .def_property_readonly("dimension", &Objective::dimension)
      .def_property_readonly("has_value", &Objective::has_value)
      .def("shortfall",
           [](const Objective& self, const py::array& theta) {
             const auto argument = argument_of(self, theta);
             return without_gil(0, [&] { return shortfall(self, argument); });
           })
      .def("blame_data", &Objective::blame_data)
      .def("value",
           [](const Objective& self, const py::array& theta, const Indices& indices) {
             const auto argument = argument_of(self, theta);
             const Rows batch = batch_of(self, indices);
             return without_gil(0, [&] { return self.value(argument.data(), batch); });
           })
      .def("gradient",
           [](const Objective& self, const py::array& theta, const Indices& indices) {
             const auto argument = argument_of(self, theta);
             const Rows batch = batch_of(self, indices);
             Vector<double> gradient(argument.size());
             without_gil(0, [&] {
               self.evaluate(argument.data(), batch, Arithmetic::data, nullptr, gradient.data());
             });
             return to_array(std::move(gradient));
           })
      .def("hessian",
           [](const Objective& self, const py::array& theta, const Indices& indices) {
             const auto argument = argument_of(self, theta);
             const Rows batch = batch_of(self, indices);
             return to_array(without_gil(0, [&] { return self.hessian(argument.data(), batch); }));
           })
      .def("lipschitz_constant",
           [](const Objective& self) { return without_gil(0, [&] { return self.lipschitz_constant(); }); })
      .def("nonsmooth_value",
           [](const Objective& self, const py::array& theta) {
             return self.nonsmooth_value(argument_of(self, theta).data());
           })
      .def("prox", [](const Objective& self, const py::array& theta, const py::array& steps) {
        auto argument = argument_of(self, theta);
        self.prox(argument.data(), steps.size() == 1 ? to_vector<double>(steps) : argument_of(self, steps));
        return to_array(std::move(argument));
      });

  module.def("table_objective", table_objective);
  module.def("sum_of_functions", sum_of_functions);
}

}  // namespace finitesum::bindings
