// Each iteration minimises the loss's second-order model plus the penalty (Lee, Sun and Saunders 2014), over
// a working set of the weights that are not zero and those that most want to leave it (Johnson and Guestrin
// 2015).
#include "solvers/proximal_newton.hpp"

#include "objectives/sampled_hessian.hpp"
#include "objectives/standardiser.hpp"
#include "objectives/table_objective.hpp"
#include "solvers/coordinate/column_model.hpp"
#include "solvers/coordinate/model_solver.hpp"
#include "solvers/descent.hpp"
#include "support/errors.hpp"

namespace finitesum {
namespace {

template <class T>
class NewtonSteps final : public DescentMethod {
 public:
  NewtonSteps(const LinearModel& model, Constraints constraints, ExactPosition& state)
      : DescentMethod(model, state, true, constraints),
        table_(dynamic_cast<const TableObjective<T>*>(&model)),
        penalty_{model.options().l1, model.options().l2, constraints},
        width_(model.n_columns() + 1),
        uses_gram_(!table_ || prefers_gram(model)),
        // Centring a sparse column fills it, which is affordable only if it is half full already.
        centring_(model, uses_gram_ ? 0 : 1) {}

 private:
  struct Proposal {
    Vector<double> from, target;
    double gain = 0;
    bool is_complete = false;  // no weight that wants to move was left out
  };

  // A dense Hessian makes the model's sweeps free, but has to be paid for in each iteration.
  static bool prefers_gram(const LinearModel& model) {
    return model.dimension() <= 2000 && hessian_cost(model, hessian_sample_size(model, 0)) < 12;
  }

  Point evaluate(Vector<double> theta) const override {
    return uses_gram_ ? Point(objective_, std::move(theta)) : table_->point_with_curvatures(std::move(theta));
  }

  Outcome descend() override {
    if (auto next = approach(proposal().target)) {
      move_to(std::move(*next));
    } else if (!uses_gram_ || hessian_rows_ == model_->n_terms()) {
      stall();
    }
    return Outcome::running;
  }

  // A rough solve is enough at first. A run that drags on is ill-conditioned, and gets more patience, in
  // powers of two so that a stall is seldom retried.
  size_t patience() const override {
    size_t extra = 0;
    while (12 + extra < position_.iteration) extra = std::max<size_t>(2 * extra, 1);
    return uses_gram_ ? 16 + extra : extra;
  }

  double estimate_gap() override {
    return proposal().is_complete && !hessian_.has_guesses ? 2 * proposal().gain : NAN;
  }

  const Proposal& proposal() {
    if (proposal_.from == point().theta && proposed_at_ == position_.iteration) return proposal_;
    Proposal next{copy_of(point().theta), copy_of(point().theta)};
    Vector<double> gradient = loss_gradient();
    centring_.centre_gradient(gradient);
    const Vector<size_t> working = working_set(gradient, next.is_complete);
    next.gain = uses_gram_ ? solve_by_gram(std::move(gradient), working, next.target)
                           : solve_by_columns(gradient, working, next.target);
    next.target = centring_.uncentred(next.from, std::move(next.target));
    proposed_at_ = position_.iteration;
    return proposal_ = std::move(next);
  }

  // How far the slope of a weight at zero exceeds what L1 holds back.
  double urge(double slope) const { return (constraints_.positive ? -slope : std::abs(slope)) - penalty_.l1; }

  Vector<size_t> working_set(const Vector<double>& gradient, bool& is_complete) {
    const Vector<double>& theta = point().theta;
    const double* spread = model_->units().spread.data();
    Vector<size_t> working;
    std::vector<std::pair<double, size_t>> waiting;
    for (size_t first = 0; first < theta.size(); first += width_) {
      if (model_->options().fit_intercept) working.push_back(first);
      for (size_t j = 1, i = first + 1; j < width_; ++j, ++i) {
        if (theta[i] != 0 || uses_gram_) {
          working.push_back(i);
        } else if (urge(gradient[i]) > 0) {
          waiting.emplace_back(-urge(gradient[i]) / spread[j - 1], i);
        }
      }
    }
    // The set grows geometrically, and at once to a size whose sweeps cost little beside a pass.
    const size_t n_new =
        penalty_.l1 == 0
            ? waiting.size()
            : std::max({size_t{50}, working.size(), std::min(theta.size(), model_->n_terms()) / 16});
    is_complete = waiting.size() <= n_new;
    if (!is_complete) {
      std::nth_element(waiting.begin(), waiting.begin() + static_cast<std::ptrdiff_t>(n_new), waiting.end());
      waiting.resize(n_new);
    }
    for (const auto& entry : waiting) working.push_back(entry.second);
    std::sort(working.begin(), working.end());
    return working;
  }

  double solve_by_gram(Vector<double> gradient, const Vector<size_t>& working, Vector<double>& target) {
    const size_t n_rows = hessian_sample_size(*model_, static_cast<double>(position_.iteration) / 3);
    if (n_rows != hessian_rows_ || model_->loss().smoothness != Smoothness::quadratic) {
      hessian_ = sampled_hessian(*model_, point().theta.data(), n_rows, centring_.centres());
      hessian_rows_ = n_rows;
    }
    GramModel model(std::move(gradient), hessian_.matrix, width_);
    model.add_least_curvature(*model_);
    return minimise_model(model, penalty_, working, 1e-6, patience(), target);
  }

  // Copying columns takes a pass, so the copy also holds those that may soon be wanted. In a sparse table
  // those have most of the cells, so it takes all.
  void copy_columns_for(const Vector<size_t>& working, const Vector<double>& gradient) {
    const auto is_copied = [&](size_t i) { return i % width_ == 0 || number_of_[i % width_] != 0; };
    if (columns_ && std::all_of(working.begin(), working.end(), is_copied)) return;
    const Features<T>& features = table_->terms().features;
    Vector<Index> numbers(width_, features.table.is_sparse()), chosen;
    for (const size_t i : working) numbers[i % width_] = 1;
    std::vector<std::pair<double, size_t>> near;
    model_->for_each_weight([&](size_t i) {
      if (!numbers[i % width_] && urge(gradient[i]) > -penalty_.l1 * 0.75)
        near.emplace_back(-urge(gradient[i]), i);
    });
    const size_t n_near = std::min(near.size(), 5 * working.size());
    std::nth_element(near.begin(), near.begin() + static_cast<std::ptrdiff_t>(n_near), near.end());
    for (size_t k = 0; k < n_near; ++k) numbers[near[k].second % width_] = 1;
    numbers[0] = 0;
    for (size_t j = 1; j < width_; ++j) {
      if (!numbers[j]) continue;
      chosen.push_back(static_cast<Index>(j - 1));
      numbers[j] = static_cast<Index>(chosen.size());
    }
    columns_.reset();
    columns_.emplace(features.table, features.constant, chosen, centring_.centres());
    number_of_ = std::move(numbers);
  }

  double solve_by_columns(const Vector<double>& gradient, const Vector<size_t>& working,
                          Vector<double>& target) {
    copy_columns_for(working, gradient);
    // The model has only the columns of the working set.
    Vector<Index> used(1), numbers, in_table;
    for (const size_t i : working) used.push_back(static_cast<Index>(i % width_));
    std::sort(used.begin(), used.end());
    used.erase(std::unique(used.begin(), used.end()), used.end());
    for (const Index j : used) {
      numbers.push_back(number_of_[size_t(j)]);
      if (j) in_table.push_back(j - 1);
    }
    Vector<size_t> places;
    Vector<double> slopes(model_->n_outputs() * used.size()), values(slopes.size());
    for (const size_t i : working) {
      const auto found = std::lower_bound(used.begin(), used.end(), static_cast<Index>(i % width_));
      places.push_back(i / width_ * used.size() + size_t(found - used.begin()));
      slopes[places.back()] = gradient[i];
      values[places.back()] = target[i];
    }
    ColumnModel<T> model(*table_, *columns_, std::move(numbers), point().curvatures, std::move(slopes),
                         &places);
    model.add_least_curvature(*model_, in_table.data());
    const double gain = minimise_model(model, penalty_, places, 0.1, patience(), values);
    for (size_t k = 0; k < working.size(); ++k) target[working[k]] = values[places[k]];
    return gain;
  }

  const TableObjective<T>* table_;
  Penalty penalty_;
  size_t width_;
  bool uses_gram_;
  Centring centring_;
  Proposal proposal_;
  size_t proposed_at_ = 0;

  SampledHessian hessian_;
  size_t hessian_rows_ = 0;

  std::optional<Columns<T>> columns_;
  Vector<Index> number_of_;  // among the copies, for each place in an output's block
};

}  // namespace

template <class T>
auto ProximalNewton<T>::minimize(const Objective& objective, Vector<T> start, State state) const
    -> Result<T, State> {
  const auto* model = dynamic_cast<const LinearModel*>(&objective);
  if (!model) refuse("ProximalNewton needs the columns of a built-in objective; use LBFGS, SAGA or AdaGrad");
  if (stop_on == StopRule::batch)
    refuse("ProximalNewton has no test of its own for stop_on='batch'; use 'full'");
  objective.require_smooth("ProximalNewton");
  state.adopt(objective, start);
  model->make_feasible({positive, false}, state.iterate);
  NewtonSteps<T> method(*model, {positive, false}, state);
  return {drive(method, objective, *this, state), state.template rounded<T>(), std::move(state)};
}

template struct ProximalNewton<float>;
template struct ProximalNewton<double>;

}  // namespace finitesum
