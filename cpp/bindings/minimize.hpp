// Runs any solver for Python. A state crosses as a dict of its members.
#pragma once

#include "bindings/bindings.hpp"
#include "solvers/driver.hpp"

namespace finitesum::bindings {

template <class Value>
void read_member(py::handle from, Value& member, size_t) {
  member = from.cast<Value>();
}

template <class T>
void read_member(py::handle from, Vector<T>& member, size_t n_threads) {
  member = to_vector<T>(from, n_threads);
}

template <class Value>
py::object give_member(Value& member) {
  return py::cast(member);
}

template <class T>
py::object give_member(Vector<T>& member) {
  return member.empty() ? py::object(py::none()) : to_array(std::move(member));
}

// `watch` is the Python side's Watch, which outlives the run.
inline Watch watch_through(py::handle watch) {
  Watch native{watch.attr("record_every").cast<size_t>(), {}, {}};
  if (!watch.attr("callback").is_none()) {
    native.callback = [=](const Progress& at) {
      return with_gil([&] {
        return watch.attr("call")(at.iteration, to_array(at.minimum), at.value, at.residual, at.seconds)
            .cast<bool>();
      });
    };
  }
  if (watch.attr("progress").cast<bool>()) {
    native.show_progress = [=](size_t done, size_t limit, std::optional<double> value,
                               std::optional<double> residual) {
      with_gil([&] { watch.attr("show")(done, limit, value, residual); });
    };
  }
  return native;
}

// Returns the minimum, the state, the fields of the summary, and the exception that interrupted the run or
// None.
template <class Solver, class Options>
py::tuple minimize_as(const Options& options, const Objective& objective, const py::object& start,
                      const py::dict& members, size_t n_threads, const py::object& watch) {
  Solver solver{options};
  if (!watch.is_none()) solver.watch = watch_through(watch);
  decltype(solver.minimize(objective).minimum) argument;
  if (!start.is_none()) read_member(start, argument, n_threads);
  typename Solver::State state;
  state.visit([&](const char* name, auto& member) {
    if (!members.empty() && members.contains(name)) read_member(members[name], member, n_threads);
  });

  auto result = without_gil(
      n_threads, [&] { return solver.minimize(objective, std::move(argument), std::move(state)); });

  py::object interruption = py::none();
  if (PyErr_Occurred()) {
    const py::error_already_set error;
    interruption = error.value().attr("with_traceback")(error.trace() ? error.trace() : py::none());
  }
  py::dict final_members;
  result.state.visit([&](const char* name, auto& member) { final_members[name] = give_member(member); });
  py::object history = py::none();
  if (auto& [iteration, value, seconds, passes] = result.history; !iteration.empty()) {
    history =
        py::make_tuple(give_member(iteration), give_member(value), give_member(seconds), give_member(passes));
  }
  constexpr const char* statuses[] = {"converged", "max_iterations", "batch_threshold", "stopped", "plateau"};
  return py::make_tuple(to_array(std::move(result.minimum)), final_members, result.n_iterations,
                        statuses[static_cast<size_t>(result.status)], result.residual, result.gap, history,
                        result.value, result.gave_up, interruption);
}

// Binds a solver's options, with `minimize` in either precision. The caller adds the solver's own fields.
template <template <class> class Solver, class Options>
py::class_<Options> bind_solver(py::module_& module, const char* name) {
  return py::class_<Options>(module, name)
      .def(py::init())
      .def("copy", [](const Options& options) { return options; })
      .def_readwrite("n_iterations", &Options::n_iterations)
      .def_readwrite("n_passes", &Options::n_passes)
      .def_readwrite("accuracy_threshold", &Options::accuracy_threshold)
      .def_readwrite("stop_on", &Options::stop_on)
      .def_readwrite("seed", &Options::engine)
      .def("minimize",
           [](const Options& options, const Objective& objective, bool in_float, const py::object& start,
              const py::dict& state, size_t n_threads, const py::object& watch) {
             const auto run =
                 in_float ? minimize_as<Solver<float>, Options> : minimize_as<Solver<double>, Options>;
             return run(options, objective, start, state, n_threads, watch);
           });
}

}  // namespace finitesum::bindings
