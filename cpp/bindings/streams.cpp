// The scales and the learner of AdaGrad's automatic rate, for the estimators and for finitesum.dask.
#include <mutex>
#include <shared_mutex>

#include "bindings/bindings.hpp"
#include "kernels/dispatch.hpp"
#include "solvers/online/stream.hpp"
#include "solvers/scaled/anchored.hpp"

namespace finitesum::bindings {
namespace {

// The loss, the numbers of columns and of outputs, whether there is an intercept, and X's machine epsilon.
using Shape = std::tuple<std::string, size_t, size_t, bool, double>;

struct Scales {
  Shape shape;
  DataScales data;

  using Saved = std::optional<Array<double>>;

  explicit Scales(const Shape& given, const Saved& columns = {}, const Saved& targets = {})
      : shape(given), data(std::apply(empty, given)) {
    if (columns) data.columns.load(to_vector<double>(*columns), "the scales of X");
    if (targets) data.targets.load(to_vector<double>(*targets), "the scales of y");
  }

  static DataScales empty(const std::string& loss, size_t n_columns, size_t n_outputs, bool has_intercept,
                          double precision) {
    return {n_columns,     n_outputs, find_loss(loss),
            has_intercept, precision, std::numeric_limits<double>::epsilon()};
  }
};

// Calls body(objective) with the type that a built-in local objective has.
template <class Body>
auto with_table(const Objective& objective, Body&& body) {
  if (const auto* table = dynamic_cast<const TableObjective<float>*>(&objective)) return body(*table);
  return body(dynamic_cast<const TableObjective<double>&>(objective));
}

void assume(ColumnScales& scales, size_t n_rows, const Array<double>& moments) {
  const size_t count = scales.n_columns();
  if (size_t(moments.size()) != 3 * count) refuse("expected 3 rows of ", count, " figures");
  scales.assume(n_rows, moments.data(), moments.data() + count, moments.data() + 2 * count);
}

// Python's threads may share one. They wait for its lock without the GIL, which its holder may need.
struct SharedStream {
  Shape shape;
  Stream stream;
  std::unique_ptr<std::shared_mutex> mutex = std::make_unique<std::shared_mutex>();

  SharedStream(const Scales& scales, const MT19937& engine)
      : shape(scales.shape), stream{{std::get<2>(shape), scales.data}, engine} {}

  size_t dimension() const { return stream.learner.n_outputs() * (stream.learner.n_columns() + 1); }

  template <class Work>
  auto reading(Work&& work) const {
    return without_gil(0, [&] { return std::shared_lock(*mutex), work(stream); });
  }

  template <class Work>
  auto writing(Work&& work) {
    return without_gil(0, [&] { return std::unique_lock(*mutex), work(stream); });
  }

  template <class T>
  void require_width(const Table<T>& X) const {
    if (X.n_rows == 0 || X.n_columns != stream.learner.n_columns())
      refuse("X has shape (", X.n_rows, ", ", X.n_columns, "), but the model has ",
             stream.learner.n_columns(), " columns");
  }
};

// The loss's name and parameter, l1, l2, and the half-life.
using Settings = std::tuple<std::string, double, double, double, double>;

OnlineOptions options_of(const Settings& settings) {
  const auto& [loss, parameter, l1, l2, half_life] = settings;
  return {&find_loss(loss), parameter, l1, l2, half_life};
}

// Appends the chunk's loss to `losses` before Python can act on a signal, so that the two stay in step.
py::object learn(SharedStream& self, const BoundTable& X, const Array<double>& y,
                 const std::optional<Array<double>>& weights, const Settings& settings, bool shuffles,
                 bool is_gentle, bool averages, bool rows_are_new, py::list losses) {
  PassOptions options{options_of(settings), shuffles, rows_are_new};
  // The rate that suits one pass fits each row at once, and later passes would never undo the marks of their
  // order.
  if (is_gentle) options.largest_multiplier = 0.5;
  Vector<double> mean(averages ? self.dimension() : 0);
  const ProgressiveLoss loss = std::visit(
      [&](const auto& table) {
        self.require_width(table);
        if (size_t(y.size()) != table.n_rows || (weights && weights->size() != y.size()))
          refuse("y and the weights need an entry for each of ", table.n_rows, " rows");
        using T = std::decay_t<decltype(*table.values)>;
        const Examples<T, double> chunk{
            table, {y.data(), table.n_rows, 1}, weights ? weights->data() : nullptr};
        return self.writing(
            [&](Stream& stream) { return stream.learn(chunk, options, averages ? mean.data() : nullptr); });
      },
      X.view);
  if (loss.weight > 0) losses.append(loss.sum / loss.weight);
  return averages ? py::object(to_array(std::move(mean))) : py::none();
}

py::object margins(const SharedStream& self, const BoundTable& X) {
  return std::visit(
      [&](const auto& table) -> py::object {
        self.require_width(table);
        Array<std::decay_t<decltype(*table.values)>> found({table.n_rows, self.stream.learner.n_outputs()});
        self.reading(
            [&, to = found.mutable_data()](const Stream& stream) { stream.learner.find_margins(table, to); });
        return std::move(found);
      },
      X.view);
}

py::tuple save(const SharedStream& self) {
  auto [saved, engine, progressive] = self.reading([](const Stream& stream) {
    return std::tuple(stream.learner.save(), stream.engine, stream.progressive);
  });
  return py::make_tuple(self.shape, engine, progressive.sum, progressive.weight,
                        to_array(std::move(saved.column_scales)), to_array(std::move(saved.target_scales)),
                        to_array(std::move(saved.model)));
}

SharedStream load(const py::tuple& saved) {
  SharedStream self(Scales(saved[0].cast<Shape>()), saved[1].cast<MT19937>());
  self.stream.progressive = {saved[2].cast<double>(), saved[3].cast<double>()};
  self.stream.learner.load(
      {to_vector<double>(saved[4]), to_vector<double>(saved[5]), to_vector<double>(saved[6])});
  return self;
}

}  // namespace

void bind_streams(py::module_& module) {
  const auto arrays = [](const Scales& self) {
    return py::make_tuple(to_array(self.data.columns.save()), to_array(self.data.targets.save()));
  };
  py::class_<Scales>(module, "Scales")
      .def(py::init<Shape>())
      .def(py::init<Shape, Scales::Saved, Scales::Saved>())
      .def_static("of",
                  [](const Objective& objective) {
                    return with_table(objective, [](const auto& table) {
                      Scales scales({table.loss().name, table.n_columns(), table.n_outputs(),
                                     table.options().fit_intercept, table.precision()});
                      without_gil(0, [&] { scales.data = table.scales(); });
                      return scales;
                    });
                  })
      .def("merged",
           [](Scales self, const Scales& other) {
             self.data.merge(other.data);
             return self;
           })
      .def("assume",
           [](Scales& self, size_t n_rows, const Array<double>& columns, const Array<double>& targets) {
             assume(self.data.columns, n_rows, columns);
             assume(self.data.targets, n_rows, targets);
           })
      .def("arrays", arrays)
      .def(py::pickle([=](const Scales& self) { return py::make_tuple(self.shape, arrays(self)); },
                      [](const py::tuple& saved) {
                        const auto parts = saved[1].cast<std::pair<Array<double>, Array<double>>>();
                        return Scales(saved[0].cast<Shape>(), parts.first, parts.second);
                      }));

  py::class_<SharedStream>(module, "Stream")
      .def(py::init<const Scales&, const MT19937&>())
      .def("learn", learn)
      .def("margins", margins)
      .def("argument",
           [](const SharedStream& self) {
             Vector<double> theta(self.dimension());
             self.reading([&](const Stream& stream) { stream.learner.add_argument(1, theta.data()); });
             return to_array(std::move(theta));
           })
      .def("start_from",
           [](SharedStream& self, const Array<double>& theta, const Settings& settings) {
             if (size_t(theta.size()) != self.dimension()) refuse("theta has the wrong size");
             self.writing(
                 [&](Stream& stream) { stream.learner.start_from(theta.data(), options_of(settings)); });
           })
      .def_property_readonly("progressive_loss",
                             [](const SharedStream& self) {
                               return self.reading([](const Stream& stream) {
                                 return stream.progressive.sum / stream.progressive.weight;
                               });
                             })
      .def(py::pickle(&save, &load));

  module.def("anchored_steps", [](const Objective& objective, const Scales& scales, const py::array& theta,
                                  const py::array& gradient, double rate, Sampling sampling, MT19937 engine,
                                  size_t first_step, size_t n_steps) {
    Vector<double> anchor = to_vector<double>(theta), slopes = to_vector<double>(gradient);
    if (anchor.size() != objective.dimension() || slopes.size() != anchor.size())
      refuse("theta has the wrong size");
    return to_array(without_gil(0, [&] {
      Sampler sampler({1, {}, sampling}, objective.n_terms(), engine);
      std::optional<MT19937> epoch_engine;
      sampler.place_in_epochs(first_step, epoch_engine);
      return with_table(objective, [&](const auto& block) {
        return anchored_steps(block, scales.data, std::move(anchor), slopes, rate, sampler, n_steps);
      });
    }));
  });
}

}  // namespace finitesum::bindings
