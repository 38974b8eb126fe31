#include "bindings/bindings.hpp"
#include "kernels/dispatch.hpp"
#include "support/errors.hpp"
#include "support/huge_pages.hpp"

namespace finitesum::bindings {

std::function<void()> signal_check() {
  // Only the main thread gets signals, and the others should not queue for the GIL.
  static const py::handle main_thread =
      py::object(py::module_::import("threading").attr("main_thread")).release();
  if (main_thread().attr("ident").cast<unsigned long>() != PyThread_get_thread_ident()) return {};
  return [] {
    const py::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals() != 0) throw Interrupted();
  };
}

PYBIND11_MODULE(_core, module) {
  kernels();       // a bad FINITESUM_ISA fails the import
  signal_check();  // its static is set up while no other thread can be in here

  auto& divergence =
      py::register_exception<DivergenceError>(module, "DivergenceError", PyExc_ArithmeticError);
  divergence.attr("__module__") = "finitesum";
  divergence.attr("__doc__") = "A run left the finite numbers although its data is finite.";
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Interrupted&) {  // the Python exception is already set
    }
  });

  module.def("instruction_set", [] { return kernels().instruction_set; });
  module.def("instruction_sets", instruction_sets);
  module.def("release_spare_memory", release_spare_memory,
             "Return to the system the freed memory, at most 128 MiB, that is kept for the next run.");
  module.def("thread_limit", thread_limit);
  module.def("with_thread_limit", [](size_t n_threads, const py::function& work) {
    const ExecutionScope scope(n_threads);
    return work();
  });
  module.def("has_openmp", has_openmp);
  module.attr("compiler") = FINITESUM_COMPILER;

  bind_tables(module);
  bind_engine(module);
  bind_objectives(module);
  bind_solvers(module);
  bind_blocks(module);
  bind_streams(module);
}

}  // namespace finitesum::bindings
