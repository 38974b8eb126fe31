#include "solvers/online/learner.hpp"

#include "support/errors.hpp"

namespace finitesum {

Learner::Learner(size_t n_outputs, DataScales scales) : n_outputs_(n_outputs), scales_(std::move(scales)) {
  const size_t n_targets = scales_.targets.n_columns();
  models_.assign(std::max<size_t>(n_targets, 1), OnlineModel(n_targets ? 1 : n_outputs));
}

void Learner::start_from(const double* theta, const OnlineOptions& options) {
  ColumnScales& columns = scales_.columns;
  const size_t width = n_columns() + 1;
  for (size_t j = 0; j < n_columns(); ++j) {
    for (size_t k = 0; k < n_outputs_; ++k) {
      if (theta[k * width + j + 1] != 0) columns.place(j);
    }
  }
  for (size_t m = 0; m < models_.size(); ++m) {
    OnlineModel& model = models_[m];
    model.make_room(columns.n_slots());
    if (is_fresh_)
      model.assume_experience(columns, scales_.targets.n_columns() ? scales_.target(m) : ColumnRecord{},
                              options);
    for (size_t k = 0; k < model.n_outputs(); ++k, theta += width) {
      double at_centres = theta[0];
      for (size_t slot = ColumnScales::first_slot; slot < columns.n_slots(); ++slot) {
        const double weight = theta[columns.column(slot) + 1];
        model.set_weight(slot, k, weight);
        at_centres += weight * columns[slot].centre;
      }
      if (columns.has_intercept()) model.set_weight(0, k, at_centres);
    }
  }
  is_fresh_ = false;
}

Vector<double> Learner::intercepts() const {
  Vector<double> found(n_outputs_);
  double* to = found.data();
  for (const OnlineModel& model : models_) {
    for (size_t k = 0; k < model.n_outputs(); ++k) to[k] = model.weight(0, k);
    for (const size_t slot : scales_.columns.centred_slots()) {
      if (slot < model.n_slots()) model.add_margins(slot, -scales_.columns[slot].centre, to);
    }
    to += model.n_outputs();
  }
  return found;
}

// Calls body(place in the argument, value).
template <class Body>
void Learner::for_each_entry(Body&& body) const {
  const ColumnScales& columns = scales_.columns;
  const size_t width = n_columns() + 1;
  const Vector<double> first = intercepts();
  for (size_t k = 0; columns.has_intercept() && k < n_outputs_; ++k) body(k * width, first[k]);
  size_t block = 0;
  for (const OnlineModel& model : models_) {
    for (size_t slot = ColumnScales::first_slot; slot < model.n_slots(); ++slot) {
      for (size_t k = 0; k < model.n_outputs(); ++k)
        body(block + k * width + columns.column(slot) + 1, model.weight(slot, k));
    }
    block += model.n_outputs() * width;
  }
}

void Learner::read(double* theta) const {
  for_each_entry([=](size_t at, double value) { theta[at] = value; });
}

void Learner::add_argument(double factor, double* sum) const {
  for_each_entry([=](size_t at, double value) { sum[at] += factor * value; });
}

template <class T>
void Learner::find_margins(const Table<T>& X, T* margins) const {
  const Vector<double> first = intercepts();
  const std::uint32_t* slots = scales_.columns.slots();
  const size_t n_tasks = std::min(count_tasks(X.n_stored() * n_outputs_), X.n_rows);
  const auto run = [&](size_t first_row, size_t last_row, auto* columns, auto* starts) {
    const OnlineModel& model = models_[0];
    Vector<double> sums(n_outputs_);
    // A column that has not occurred has slot 0, whose inverse scale is 0.
    const auto slot = [&, end = size_t(starts[last_row])](size_t at) FINITESUM_LAMBDA {
      constexpr size_t lead = 48;
      if (at + 2 * lead < end) {
        prefetch(slots + columns[at + 2 * lead]);
        model.prefetch_slot(slots[columns[at + lead]]);
      }
      return slots[columns[at]];
    };
    const auto cell = [values = X.values](size_t at) { return double(values[at]); };
    for (size_t i = first_row; i < last_row; ++i) {
      const auto begin = size_t(starts[i]), end = size_t(starts[i + 1]);
      if (n_outputs_ == 1) {
        margins[i] = static_cast<T>(first[0] + model.margin(begin, end, slot, cell));
        continue;
      }
      std::copy(first.begin(), first.end(), sums.begin());
      for (size_t at = begin; at < end; ++at) model.add_margins(slot(at), cell(at), sums.data());
      std::copy(sums.begin(), sums.end(), margins + i * n_outputs_);
    }
  };
  if (!X.is_sparse() || models_.size() > 1)
    refuse("the learner predicts only sparse rows, and one real target");
  parallel_for(n_tasks, [&](size_t task) {
    X.sparsity.visit([&](auto* columns, auto* starts) {
      run(task_begin(X.n_rows, task, n_tasks), task_begin(X.n_rows, task + 1, n_tasks), columns, starts);
    });
  });
}

ProgressiveLoss Learner::learn(const Stage& stage, const OnlineOptions& options) {
  ProgressiveLoss progressive;
  for (OnlineModel& model : models_) model.make_room(stage.n_slots);
  const Revision *next = stage.revisions.data(), *const end = next + stage.revisions.size();
  auto next_of_target = stage.target_revisions.begin();
  for (size_t i = 0; i < stage.rows.size(); ++i) {
    const Revision* first = next;
    while (next != end && next->row == i) ++next;
    for (size_t m = 0; m < models_.size(); ++m) {
      const bool revises = next_of_target != stage.target_revisions.end() && next_of_target->row == i &&
                           next_of_target->slot == ColumnScales::first_slot + m;
      progressive.sum +=
          stage.weights[i] * models_[m].learn(stage.rows[i], stage.targets[i * models_.size() + m],
                                              stage.weights[i], first, size_t(next - first),
                                              revises ? &*next_of_target++ : nullptr, options);
    }
    progressive.weight += stage.weights[i];
  }
  return progressive;
}

template <class T, class Y>
ProgressiveLoss Learner::learn(const Examples<T, Y>& examples, Rows rows, const OnlineOptions& options) {
  ProgressiveLoss progressive;
  if (rows.count == 0) return progressive;
  const auto weight = [&](size_t row) -> double { return examples.weights ? examples.weights[row] : 1; };
  if (reference_weight_ == 0) reference_weight_ = weight(rows[0]) * examples.weight_unit;
  const double unit = examples.weight_unit / reference_weight_;
  const Table<Y>& y = examples.y;
  is_fresh_ = false;
  const auto prepare = [&](Rows part, Stage& stage) {
    for (size_t i = 0; i < part.count; ++i) prefetch(y.values + part[i] * y.n_columns);
    scales_.columns.take_in(examples.X, part, stage.rows, stage.revisions);
    if (scales_.targets.n_columns())
      scales_.targets.take_in(y, part, stage.scaled_targets, stage.target_revisions);
    stage.n_slots = scales_.columns.n_slots();
    stage.targets.resize(part.count * y.n_columns);
    stage.weights.resize(part.count);
    for (size_t i = 0; i < part.count; ++i) {
      for (size_t k = 0; k < y.n_columns; ++k)
        stage.targets[i * y.n_columns + k] = y.values[part[i] * y.n_columns + k];
      stage.weights[i] = weight(part[i]) * unit;
    }
  };
  in_stages(examples.X, rows, stages_, prepare,
            [&](Rows, const Stage& stage) { progressive += learn(stage, options); });
  return progressive;
}

SavedLearner Learner::save() const {
  SavedLearner saved{scales_.columns.save(), scales_.targets.save(), {}};
  if (is_fresh_) return saved;
  saved.model.reserve(1 + models_.size() * models_[0].saved_size());
  saved.model.push_back(reference_weight_);
  for (const OnlineModel& model : models_) model.save(saved.model);
  return saved;
}

void Learner::load(const SavedLearner& saved) {
  scales_.columns.load(saved.column_scales, "state.column_scales");
  if (!saved.target_scales.empty()) scales_.targets.load(saved.target_scales, "state.target_scales");
  for (size_t k = 0; k < scales_.targets.n_columns(); ++k) {
    if (scales_.targets.place(k) != ColumnScales::first_slot + k) refuse("state.target_scales is damaged");
  }
  if (saved.model.empty()) return;
  for (OnlineModel& model : models_) model.make_room(scales_.columns.n_slots());
  const size_t size = models_[0].saved_size();
  require_size(saved.model.size(), 1 + models_.size() * size, "state.online_model");
  reference_weight_ = saved.model[0];
  for (size_t m = 0; m < models_.size(); ++m) models_[m].load(saved.model.data() + 1 + m * size);
  is_fresh_ = false;
}

template void Learner::find_margins(const Table<float>&, float*) const;
template void Learner::find_margins(const Table<double>&, double*) const;
template ProgressiveLoss Learner::learn(const Examples<float, float>&, Rows, const OnlineOptions&);
template ProgressiveLoss Learner::learn(const Examples<float, double>&, Rows, const OnlineOptions&);
template ProgressiveLoss Learner::learn(const Examples<double, double>&, Rows, const OnlineOptions&);

}  // namespace finitesum
