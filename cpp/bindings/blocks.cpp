// What finitesum.dask needs: the sums of one block of rows, a linear model whose sums Python gathers from
// many, and a solver whose iterations Python makes.
#include "bindings/minimize.hpp"
#include "kernels/dispatch.hpp"
#include "objectives/linear_model.hpp"
#include "solvers/rounds.hpp"
#include "support/errors.hpp"

namespace finitesum::bindings {
namespace {

py::object copy_of(const double* values, size_t count) {
  return values ? py::object(Array<double>(py::ssize_t(count), values)) : py::none();
}

Vector<double> sized(py::handle values, size_t size) {
  Vector<double> vector = to_vector<double>(values);
  if (vector.size() != size) refuse("expected ", size, " values, but got ", vector.size());
  return vector;
}

// `source` has a method for each sum (see _core.pyi), and outlives this.
class GatheredModel final : public LinearModel {
 public:
  GatheredModel(py::handle source, size_t n_terms, size_t n_columns, size_t n_outputs, const Loss& loss,
                const LinearOptions& options, double precision, Costs costs)
      : LinearModel(n_terms, n_columns, n_outputs, loss, options, precision),
        source_(source),
        costs_(costs) {}

  void evaluate_loss(const double* theta, Rows batch, Arithmetic, double* value,
                     double* gradient) const override {
    require_all(batch);
    with_gil([&] {
      const py::tuple sums = source_.attr("loss_and_gradient")(copy_of(theta, dimension()));
      if (value) *value = sums[0].cast<double>();
      if (gradient) std::copy_n(sized(sums[1], dimension()).data(), dimension(), gradient);
    });
  }

  Vector<double> loss_hessian(const double* theta, Rows batch, Arithmetic,
                              const double* centre) const override {
    require_all(batch);
    return spread_hessian(theta, n_terms(), centre);
  }

  Vector<double> spread_hessian(const double* theta, size_t n_rows, const double* centre) const override {
    return with_gil([&] {
      const py::object hessian =
          source_.attr("spread_hessian")(copy_of(theta, dimension()), n_rows, copy_of(centre, n_columns()));
      return sized(hessian, dimension() * dimension());
    });
  }

  void loss_hessian_product(const double* theta, Rows batch, const double* direction,
                            double* product) const override {
    require_all(batch);
    with_gil([&] {
      const py::object sums =
          source_.attr("loss_hessian_product")(copy_of(theta, dimension()), copy_of(direction, dimension()));
      std::copy_n(sized(sums, dimension()).data(), dimension(), product);
    });
  }

  DataMoments measure() const override {
    return with_gil([&] {
      const py::tuple parts = source_.attr("moments")();
      return DataMoments{{sized(parts[0], n_columns()), sized(parts[1], n_columns())},
                         {sized(parts[2], n_outputs()), sized(parts[3], n_outputs())}};
    });
  }

  double largest_row() const override {
    return with_gil([&] { return source_.attr("largest_row")().cast<double>(); });
  }
  void blame_data() const override {
    with_gil([&] { source_.attr("blame_data")(); });
  }
  Costs costs() const override { return costs_; }

 private:
  static void require_all(Rows batch) {
    if (batch.index)
      refuse(
          "an objective over blocks has no batches; use full-batch LBFGS, ProximalNewton or "
          "finitesum.dask.AdaGrad");
  }

  py::handle source_;
  Costs costs_;
};

}  // namespace

void bind_blocks(py::module_& module) {
  py::class_<LinearModel, Objective>(module, "LinearModel")
      .def("loss_and_gradient",
           [](const LinearModel& self, const py::array& theta) {
             const Vector<double> argument = sized(theta, self.dimension());
             Vector<double> gradient(argument.size());
             double value = 0;
             without_gil(0, [&] {
               self.evaluate_loss(argument.data(), self.all_terms(), Arithmetic::exact, &value,
                                  gradient.data());
             });
             return py::make_tuple(value, to_array(std::move(gradient)));
           })
      .def("spread_hessian",
           [](const LinearModel& self, const py::array& theta, size_t n_rows, const py::object& centre) {
             const Vector<double> argument = sized(theta, self.dimension());
             const Vector<double> centres =
                 centre.is_none() ? Vector<double>(self.n_columns()) : sized(centre, self.n_columns());
             return to_array(without_gil(0, [&] {
               return self.spread_hessian(argument.data(), std::max<size_t>(n_rows, 1), centres.data());
             }));
           })
      .def("loss_hessian_product",
           [](const LinearModel& self, const py::array& theta, const py::array& direction) {
             const Vector<double> argument = sized(theta, self.dimension()),
                                  along = sized(direction, self.dimension());
             Vector<double> product(along.size());
             without_gil(0, [&] {
               self.loss_hessian_product(argument.data(), self.all_terms(), along.data(), product.data());
             });
             return to_array(std::move(product));
           })
      .def("moments",
           [](const LinearModel& self) {
             DataMoments data = without_gil(0, [&] { return self.measure(); });
             return py::make_tuple(to_array(data.columns.mean), to_array(data.columns.deviation),
                                   to_array(data.targets.mean), to_array(data.targets.deviation));
           })
      .def("largest_row",
           [](const LinearModel& self) { return without_gil(0, [&] { return self.largest_row(); }); })
      .def("costs",
           [](const LinearModel& self) { return std::pair(self.costs().pass, self.costs().hessian_row); });

  module.def("gathered_model",
             [](py::handle source, const std::string& loss, size_t n_terms, size_t n_columns,
                size_t n_outputs, double l1, double l2, bool fit_intercept, double loss_parameter,
                double precision, std::pair<double, double> costs) -> std::unique_ptr<LinearModel> {
               return std::make_unique<GatheredModel>(source, n_terms, n_columns, n_outputs, find_loss(loss),
                                                      LinearOptions{l1, l2, fit_intercept, loss_parameter},
                                                      precision, Costs{costs.first, costs.second});
             });

  bind_solver<Rounds, RoundsOptions>(module, "Rounds")
      .def_property(
          "step", nullptr,
          [](RoundsOptions& options, py::handle step) {
            options.step = [step](const Vector<double>& theta, size_t iteration) {
              return with_gil([&] { return sized(step(to_array(theta), iteration), theta.size()); });
            };
          })
      .def_readwrite("ends_at_plateau", &RoundsOptions::ends_at_plateau)
      .def_readwrite("rounds_per_pass", &RoundsOptions::rounds_per_pass);
}

}  // namespace finitesum::bindings
