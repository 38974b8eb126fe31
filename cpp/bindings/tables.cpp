#include "bindings/bindings.hpp"
#include "tables/by_rows.hpp"
#include "tables/checks.hpp"

namespace finitesum::bindings {

namespace {

Sparsity sparsity_of(const py::array& columns, const py::array& row_starts) {
  return {columns.data(), row_starts.data(), columns.itemsize() == 8, size_t(columns.size())};
}

template <class T>
BoundTable sparse_table(const py::array& values, const py::array& columns, const py::array& row_starts,
                        size_t n_columns) {
  Table<T> table{static_cast<const T*>(values.data()), size_t(row_starts.size()) - 1, n_columns,
                 sparsity_of(columns, row_starts)};
  table.sparsity.n_stored =
      table.sparsity.visit([&](auto*, auto* starts) { return size_t(starts[table.n_rows]); });
  return {table, py::make_tuple(values, columns, row_starts)};
}

template <class T>
bool is_finite(const py::array& array) {
  const auto values = py::cast<Array<T>>(array);
  const ExecutionScope one_thread(1);  // the caller's limit is not known here
  return all_finite(values.data(), size_t(values.size()));
}

template <class T>
py::array by_rows(const py::array& matrix) {
  const auto n_rows = size_t(matrix.shape(0)), n_columns = size_t(matrix.shape(1)),
             pitch = size_t(matrix.strides(1)) / sizeof(T);
  Array<T> rows({n_rows, n_columns});
  const T* from = static_cast<const T*>(matrix.data());
  T* to = rows.mutable_data();
  without_gil(0, [&] { copy_by_rows(from, pitch, n_rows, n_columns, to); });
  return std::move(rows);
}

}  // namespace

void bind_tables(py::module_& module) {
  module.def("is_finite", [](const py::array& values) {
    return values.itemsize() == sizeof(float) ? is_finite<float>(values) : is_finite<double>(values);
  });
  module.def("by_rows", [](const py::array& matrix) {
    return matrix.itemsize() == sizeof(float) ? by_rows<float>(matrix) : by_rows<double>(matrix);
  });
  module.def("check_sparsity",
             [](const py::array& columns, const py::array& row_starts, size_t n_columns, const char* name) {
               const Sparsity sparsity = sparsity_of(columns, row_starts);
               const size_t n_rows = size_t(row_starts.size()) - 1;
               return without_gil(0, [&] { return check_sparsity(sparsity, n_rows, n_columns, name); });
             });
  py::class_<BoundTable>(module, "Table", py::buffer_protocol())
      .def(py::init([](const py::array& matrix) {
        if (matrix.itemsize() == sizeof(float)) return BoundTable{view_of<float>(matrix), matrix};
        return BoundTable{view_of<double>(matrix), matrix};
      }))
      .def(py::init([](const py::array& values, const py::array& columns, const py::array& row_starts,
                       size_t n_columns) {
        return (values.itemsize() == sizeof(float)
                    ? sparse_table<float>
                    : sparse_table<double>)(values, columns, row_starts, n_columns);
      }))
      .def_property_readonly(
          "is_sparse", [](const BoundTable& table) { return py::isinstance<py::tuple>(table.owner); },
          "Whether it is CSR.")
      .def_property_readonly(
          "shape",
          [](const BoundTable& table) {
            return std::visit([](const auto& view) { return std::pair(view.n_rows, view.n_columns); },
                              table.view);
          },
          "The numbers of rows and of columns.")
      .def_property_readonly(
          "dtype",
          [](const BoundTable& table) {
            return table.view.index() == 0 ? py::dtype::of<float>() : py::dtype::of<double>();
          },
          "float32 or float64.")
      .def_buffer([](const BoundTable& table) {
        if (py::isinstance<py::tuple>(table.owner)) throw py::buffer_error("a sparse table has no buffer");
        py::buffer_info buffer = py::buffer(table.owner).request();
        buffer.readonly = true;
        return buffer;
      });
}

}  // namespace finitesum::bindings
