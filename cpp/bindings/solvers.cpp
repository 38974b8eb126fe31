#include "bindings/minimize.hpp"
#include "finitesum.hpp"

namespace finitesum::bindings {
namespace {

// The Python solver keeps the array of indices alive.
template <class Options, class Base>
auto indices_setter(BatchIndices Base::* member) {
  return [=](Options& options, const py::array& indices) { options.*member = view_of<Index>(indices); };
}

template <class Options>
py::class_<Options> with_sampling(py::class_<Options> solver) {
  return solver.def_readwrite("batch_size", &Options::batch_size)
      .def_property("batch_indices", nullptr, indices_setter<Options>(&Options::batch_indices));
}

template <class Options>
py::class_<Options> with_epochs(py::class_<Options> solver) {
  return with_sampling(solver)
      .def_readwrite("sampling", &Options::sampling)
      .def_readwrite("average", &Options::average);
}

}  // namespace

void bind_solvers(py::module_& module) {
  py::enum_<StopRule>(module, "StopRule").value("full", StopRule::full).value("batch", StopRule::batch);

  py::enum_<Sampling>(module, "Sampling")
      .value("uniform", Sampling::uniform)
      .value("shuffle", Sampling::shuffle)
      .value("sequential", Sampling::sequential);

  with_epochs(bind_solver<AdaGrad, AdaGradOptions>(module, "AdaGrad"))
      .def_readwrite("learning_rate", &AdaGradOptions::learning_rate)
      .def_readwrite("half_life", &AdaGradOptions::half_life)
      .def_readwrite("epsilon", &AdaGradOptions::epsilon)
      .def_readwrite("proximal_l2", &AdaGradOptions::proximal_l2);

  with_epochs(bind_solver<SGD, SgdOptions>(module, "SGD"))
      .def_readwrite("learning_rate", &SgdOptions::learning_rate)
      .def_readwrite("momentum", &SgdOptions::momentum)
      .def_readwrite("inner_iterations", &SgdOptions::inner_iterations)
      .def_readwrite("conservative", &SgdOptions::conservative);

  bind_solver<SAGA, SagaOptions>(module, "SAGA")
      .def_readwrite("learning_rate", &SagaOptions::learning_rate)
      .def_property("batch_indices", nullptr, indices_setter<SagaOptions>(&SagaOptions::batch_indices))
      .def_readwrite("_correction_weight", &SagaOptions::correction_weight);

  with_sampling(bind_solver<LBFGS, LbfgsOptions>(module, "LBFGS"))
      .def_readwrite("memory", &LbfgsOptions::memory)
      .def_readwrite("scale_initial_hessian", &LbfgsOptions::scale_initial_hessian)
      .def_readwrite("precondition", &LbfgsOptions::precondition)
      .def_readwrite("keep_pairs", &LbfgsOptions::keep_pairs)
      .def_readwrite("pair_interval", &LbfgsOptions::pair_interval)
      .def_readwrite("pair_batch_size", &LbfgsOptions::pair_batch_size)
      .def_property("pair_indices", nullptr, indices_setter<LbfgsOptions>(&LbfgsOptions::pair_indices))
      .def_readwrite("step_length", &LbfgsOptions::step_length);

  bind_solver<ProximalNewton, ProximalNewtonOptions>(module, "ProximalNewton")
      .def_readwrite("positive", &ProximalNewtonOptions::positive);

  py::enum_<Selection>(module, "Selection")
      .value("cyclic", Selection::cyclic)
      .value("random", Selection::random);
  bind_solver<CoordinateDescent, CoordinateDescentOptions>(module, "CoordinateDescent")
      .def_readwrite("selection", &CoordinateDescentOptions::selection)
      .def_readwrite("precondition", &CoordinateDescentOptions::precondition)
      .def_readwrite("positive", &CoordinateDescentOptions::positive)
      .def_readwrite("skip_first", &CoordinateDescentOptions::skip_first);
}

}  // namespace finitesum::bindings
