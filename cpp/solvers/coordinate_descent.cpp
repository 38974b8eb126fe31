#include "solvers/coordinate_descent.hpp"

#include <memory>

#include "objectives/optimality.hpp"
#include "objectives/standardiser.hpp"
#include "objectives/table_objective.hpp"
#include "solvers/coordinate/column_model.hpp"
#include "solvers/descent.hpp"
#include "support/errors.hpp"
#include "support/execution.hpp"

namespace finitesum {
namespace {

Vector<Index> numbers_below(size_t count) {
  return tabulate<Index>(count, [](size_t i) { return i; });
}

template <class T>
Columns<T> all_columns(const TableObjective<T>& objective, const Centring& centring) {
  const Features<T>& features = objective.terms().features;
  return {features.table, features.constant, numbers_below(objective.n_columns()), centring.centres()};
}

// One step on each coordinate, and the specification's test on what they changed.
class Sweeper {
 public:
  Sweeper(const LinearModel& objective, const CoordinateDescentOptions& options, Position& position)
      : options_(options),
        penalty_{objective.options().l1, objective.options().l2, options},
        engine_(position.engine_or(options.engine)),
        order_(numbers_below(objective.n_columns() + 1)) {
    if (options.precondition && !options.skip_first) centring_ = Centring(objective, 2);
    if (options.selection == Selection::random) shuffler_.emplace(order_.size(), order_.size());
  }

  const Centring& centring() const { return centring_; }

  // Returns where a sweep leads from theta. The model is of the centred columns. An interrupt leaves only it
  // changed.
  Vector<double> sweep(QuadraticModel& model, Vector<double> theta) {
    centring_.shift_intercepts(1, theta);
    std::optional<MT19937> engine;
    if (shuffler_) shuffler_->draw(engine.emplace(engine_), 1, order_.data());
    for (size_t k = 0, count = 0; k * model.width < theta.size(); ++k) {
      for (const Index j : order_) {
        if (++count % 64 == 0) poll_interrupt();
        step_coordinate(model, penalty_, k, size_t(j), theta[k * model.width + size_t(j)]);
      }
    }
    centring_.shift_intercepts(-1, theta);
    if (engine) engine_ = *engine;
    return theta;
  }

  bool passes_own_test(const Vector<double>& before, const Vector<double>& after) const {
    if (options_.stop_on != StopRule::batch) return false;
    double change = 0, size = 0;
    for (size_t first = 0; first < after.size(); first += order_.size()) {
      for (size_t i = first + options_.skip_first; i < first + order_.size(); ++i) {
        change = std::max(change, std::abs(after[i] - before[i]));
        size = std::max(size, std::abs(after[i]));
      }
    }
    return change <= options_.accuracy_threshold * size;
  }

 private:
  const CoordinateDescentOptions& options_;
  Penalty penalty_;
  Centring centring_;
  MT19937& engine_;
  Vector<Index> order_;
  std::optional<UniformBatches> shuffler_;
};

// Squared error is its own model, so one model around zero serves the whole run.
template <class T>
class ExactSweeps final : public Method {
 public:
  using State = typename CoordinateDescent<T>::State;

  ExactSweeps(const TableObjective<T>& objective, const CoordinateDescentOptions& options, State& state)
      : objective_(objective), options_(options), state_(state), sweeper_(objective, options, state) {}

  Plan plan() const override {
    Plan plan = full_batch_plan();
    plan.tests_are_free = uses_gram();
    return plan;
  }

  Outcome advance(size_t) override {
    const Vector<double> before = state_.iterate;
    Vector<double> response = model().response;
    try {
      state_.iterate = sweeper_.sweep(*model_, before);
    } catch (const Interrupted&) {
      model_->response = std::move(response);
      throw;
    }
    if (!all_finite(state_.iterate)) return Outcome::non_finite;
    ++state_.iteration;
    return sweeper_.passes_own_test(before, state_.iterate) ? Outcome::passed_own_test : Outcome::running;
  }

  void read_minimum(double* theta) override {
    std::copy(state_.iterate.begin(), state_.iterate.end(), theta);
  }

  Optimality test(const Objective&, double threshold) override {
    if (model_ && uses_gram()) {
      // The model's gradient costs no pass, but only the true one may declare convergence.
      Point modelled;
      modelled.theta = state_.iterate;
      for (size_t i = 0; i < objective_.dimension(); ++i) modelled.gradient.push_back(model_->slope(0, i));
      sweeper_.centring().centre_gradient(modelled.gradient, -1);
      objective_.add_l2(modelled.theta.data(), nullptr, modelled.gradient.data());
      Optimality optimality = judge(objective_, modelled, threshold, options_);
      optimality.gap = NAN;
      if (!optimality.met) return optimality;
    }
    return judge(objective_, minimum_point(objective_), threshold, options_);
  }

  void save() {
    if (model_) state_.residuals = std::move(model_->response);
  }

 private:
  // The Hessian costs about as much as one sweep for every 32 columns, and then makes sweeps free.
  bool uses_gram() const {
    return objective_.dimension() <= 1024 && objective_.n_terms() >= objective_.dimension();
  }

  QuadraticModel& model() {
    if (model_) return *model_;
    const Vector<double> zero(objective_.dimension());
    Point origin = uses_gram() ? Point(objective_, zero, false) : objective_.point_with_curvatures(zero);
    Vector<double>& gradient = origin.gradient;
    const Centring& centring = sweeper_.centring();
    centring.centre_gradient(gradient);
    const size_t width = objective_.n_columns() + 1;
    if (uses_gram()) {
      model_ = std::make_unique<GramModel>(
          std::move(gradient),
          objective_.loss_hessian(zero.data(), objective_.all_terms(), Arithmetic::exact, centring.centres()),
          width);
    } else {
      model_ = std::make_unique<ColumnModel<T>>(
          objective_, columns_.emplace(all_columns(objective_, centring)), numbers_below(width),
          std::move(origin.curvatures), std::move(gradient));
    }
    Vector<double> start = state_.iterate;
    centring.shift_intercepts(1, start);
    for (size_t i = 0; i < zero.size(); ++i) {
      if (start[i] != 0) model_->move(i / width, i % width, start[i]);
    }
    // The saved sums make a resumed run exact, but belong to it only if they agree with these.
    Vector<double>& fresh = model_->response;
    if (state_.residuals.size() == fresh.size() &&
        norm(difference(state_.residuals, fresh)) <= 1e-11 * norm(fresh)) {
      fresh = state_.residuals;
    }
    return *model_;
  }

  const TableObjective<T>& objective_;
  const CoordinateDescentOptions& options_;
  State& state_;
  Sweeper sweeper_;
  std::optional<Columns<T>> columns_;
  std::unique_ptr<QuadraticModel> model_;
};

// Any other loss gets a new model for each sweep, and a line search after it.
template <class T>
class ModelSweeps final : public DescentMethod {
 public:
  ModelSweeps(const TableObjective<T>& objective, const CoordinateDescentOptions& options,
              ExactPosition& state)
      : DescentMethod(objective, state, options.precondition, options),
        table_(objective),
        options_(options),
        sweeper_(objective, options, state) {}

 private:
  Point evaluate(Vector<double> theta) const override {
    return table_.point_with_curvatures(std::move(theta));
  }

  Outcome descend() override {
    if (!columns_) columns_.emplace(all_columns(table_, sweeper_.centring()));
    Vector<double> gradient = loss_gradient();
    sweeper_.centring().centre_gradient(gradient);
    ColumnModel<T> model(table_, *columns_, numbers_below(columns_->size()), point().curvatures,
                         std::move(gradient));
    model.add_least_curvature(table_);
    const Vector<double> before = point().theta;
    const Vector<double> target = sweeper_.sweep(model, before);
    if (auto next = approach(target)) {
      move_to(std::move(*next));
    } else if (options_.selection == Selection::cyclic) {
      stall();
    }
    if (!sweeper_.passes_own_test(before, point().theta)) return Outcome::running;
    ++position_.iteration;
    return Outcome::passed_own_test;
  }

  const TableObjective<T>& table_;
  const CoordinateDescentOptions& options_;
  Sweeper sweeper_;
  std::optional<Columns<T>> columns_;
};

}  // namespace

template <class T>
auto CoordinateDescent<T>::minimize(const Objective& objective, Vector<T> start, State state) const
    -> Result<T, State> {
  const auto* table = dynamic_cast<const TableObjective<T>*>(&objective);
  if (!table)
    refuse("CoordinateDescent needs the columns of a built-in objective; use LBFGS, SAGA or AdaGrad");
  objective.require_smooth("CoordinateDescent");
  state.adopt(objective, start);
  table->make_feasible(*this, state.iterate);
  Summary summary;
  if (table->loss().smoothness == Smoothness::quadratic) {
    ExactSweeps<T> method(*table, *this, state);
    summary = drive(method, objective, *this, state);
    method.save();
  } else {
    ModelSweeps<T> method(*table, *this, state);
    summary = drive(method, objective, *this, state);
  }
  return {summary, state.template rounded<T>(), std::move(state)};
}

template struct CoordinateDescent<float>;
template struct CoordinateDescent<double>;

}  // namespace finitesum
