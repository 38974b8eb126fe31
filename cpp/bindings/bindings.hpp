// What the binding files share. The Python layer has already given every array its type and layout.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>
#include <variant>

#include "objectives/objective.hpp"
#include "support/pieces.hpp"

namespace finitesum::bindings {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

struct BoundTable {
  std::variant<Table<float>, Table<double>> view;
  py::object owner;
};

template <class T>
Table<T> view_of(const py::array& matrix) {
  if (matrix.ndim() != 2 || !Array<T>::check_(matrix)) throw py::type_error("expected a C-contiguous matrix");
  return {static_cast<const T*>(matrix.data()), size_t(matrix.shape(0)), size_t(matrix.shape(1))};
}

template <class T>
Vector<T> to_vector(py::handle values, size_t n_threads = 1) {
  const auto array = py::cast<Array<T>>(values);
  const ExecutionScope scope(n_threads);
  return converted<T>(array.data(), size_t(array.size()));
}

// Hands the memory over to NumPy.
template <class T>
py::array to_array(Vector<T> values) {
  auto* owned = new Vector<T>(std::move(values));
  const py::capsule owner(owned, [](void* vector) { delete static_cast<Vector<T>*>(vector); });
  return py::array_t<T>(py::ssize_t(owned->size()), owned->data(), owner);
}

// Runs Python's signal handlers. If one raises, its exception stays set and Interrupted is thrown.
std::function<void()> signal_check();

// Runs native work with the GIL released, answering Ctrl-C.
template <class Work>
auto without_gil(size_t n_threads, Work&& work) {
  const ExecutionScope scope(n_threads, signal_check());
  const py::gil_scoped_release release;
  return work();
}

// Calls back into Python from native work. KeyboardInterrupt ends a run as a signal does; any other exception
// passes through the core unchanged.
template <class Work>
auto with_gil(Work&& work) {
  const py::gil_scoped_acquire acquire;
  try {
    return work();
  } catch (py::error_already_set& error) {
    if (!error.matches(PyExc_KeyboardInterrupt)) throw;
    error.restore();
    throw Interrupted();
  }
}

void bind_tables(py::module_& module);
void bind_engine(py::module_& module);
void bind_objectives(py::module_& module);
void bind_solvers(py::module_& module);
void bind_streams(py::module_& module);
void bind_blocks(py::module_& module);

}  // namespace finitesum::bindings
