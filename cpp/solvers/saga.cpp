#include "solvers/saga.hpp"

#include "solvers/first_order/method.hpp"
#include "solvers/scaled/stepper.hpp"

namespace finitesum {
namespace {

// Each returns the mean of the table's gradients, after filling the table at `theta` unless that is null.
template <class T>
Vector<double> survey_linear(const Terms<T>& terms, const double* theta, T* table) {
  const Packing packing = packing_of(terms.features);
  const size_t n = terms.features.table.n_rows, n_outputs = terms.features.n_outputs;
  const Vector<double> argument = theta ? packing.packed<double>(theta) : Vector<double>();
  Vector<double> sum(packing.size()), mean(packing.dimension());
  TermSums<T, double>(terms, n).sum(
      {nullptr, n, n}, sum.data(), [&](TermBlocks<T, double>& blocks, Block block, double*, double* part) {
        if (theta) {
          blocks.find_margins(block, argument.data());
          blocks.apply_loss(block, 1, nullptr);
        }
        for (size_t k = 0; k < n_outputs; ++k) {
          double* derivatives = blocks.derivatives() + k * max_block;
          for (size_t i = 0; i < block.count; ++i) {
            T& entry = table[block[i] * n_outputs + k];
            if (theta) entry = static_cast<T>(derivatives[i]);
            derivatives[i] = entry / static_cast<double>(n);
          }
          std::fill(derivatives + block.count, derivatives + round_up(block.count, tile_rows), 0.0);
        }
        blocks.accumulate(block, part);
      });
  packing.unpack(sum.data(), mean.data());
  return mean;
}

template <class T>
Vector<double> survey_any(const Objective& objective, const double* theta, T* table) {
  const size_t n = objective.n_terms(), dimension = objective.dimension();
  Vector<double> gradient(dimension), mean(dimension);
  for (Index term = 0; static_cast<size_t>(term) < n; ++term, table += dimension) {
    if (theta) {
      objective.evaluate(theta, {&term, 1, 1}, Arithmetic::data, nullptr, gradient.data());
      std::copy(gradient.begin(), gradient.end(), table);
    }
    for (size_t j = 0; j < dimension; ++j) mean[j] += table[j] / static_cast<double>(n);
  }
  return mean;
}

// Makes what the state lacks. The table starts from the gradients at the start.
template <class T>
void complete(const Objective& objective, const Vector<T>& start, typename SAGA<T>::State& state) {
  const auto* linear = dynamic_cast<const TableObjective<T>*>(&objective);
  const size_t size = objective.n_terms() * (linear ? linear->n_outputs() : objective.dimension());
  require_size(state.gradient_table.size(), size, "state.gradient_table");
  const bool fresh = state.gradient_table.empty();
  if (!fresh && !state.gradient_mean.empty()) return;

  Vector<double> theta = start_in_double(objective, start);
  state.gradient_table.resize(size);
  const double* at = fresh ? theta.data() : nullptr;
  T* table = state.gradient_table.data();
  const Vector<double> mean =
      linear ? survey_linear(linear->terms(), at, table) : survey_any(objective, at, table);
  state.gradient_mean = converted<T>(mean);
  state.gradient_mean_error = converted<T>(difference(converted<double>(state.gradient_mean), mean));
  if (!all_finite(mean)) objective.blame_data();
}

// The table starts from zeros, since the gradient of an outlier at the start would swamp the mean.
template <class T>
Summary run_scaled(const SagaOptions& options, const TableObjective<T>& objective, Vector<T>& start,
                   typename SAGA<T>::State& state) {
  FirstOrderMethod<T, SgdRule> method(objective, options, {1, options.batch_indices}, {}, start, state);
  method.end_at_plateau(false);
  const size_t size = objective.n_terms() * objective.n_outputs();
  require_size(state.gradient_table.size(), size, "state.gradient_table");
  const bool is_new = state.gradient_table.empty();
  state.gradient_table.resize(size);
  T* table = state.gradient_table.data();
  ScaledStepper<T> stepper(objective, options, 1, SagaRule::own_test, method.sample_heavy_terms_more(),
                           state.scaled_variables);
  stepper.remember(table, is_new, [&] { return survey_linear(objective.terms(), nullptr, table); });
  const Summary summary = method.run({{1}}, &stepper);
  state.scaled_variables = stepper.save();
  state.gradient_mean.clear();
  state.gradient_mean_error.clear();
  return summary;
}

}  // namespace

template <class T>
auto SAGA<T>::minimize(const Objective& objective, Vector<T> start, State state) const -> Result<T, State> {
  if (batch_indices.values && batch_indices.n_columns != 1) {
    refuse("batch_indices has ", batch_indices.n_columns, " columns, but SAGA takes one term at a time");
  }
  objective.require_smooth("SAGA");
  if (const auto* table = dynamic_cast<const TableObjective<T>*>(&objective); table && learning_rate.empty())
    return {run_scaled(*this, *table, start, state), std::move(start), std::move(state)};
  state.scaled_variables.clear();
  const SamplingOptions sampling{1, batch_indices};
  const SagaRule rule{{}, 1 / static_cast<double>(objective.n_terms()), correction_weight};
  FirstOrderMethod<T, SagaRule> method(objective, *this, sampling, rule, start, state);
  if (learning_rate.empty()) method.end_at_plateau(false);
  const Schedule rates{learning_rate.empty() ? std::vector{0.5 / objective.lipschitz_constant()}
                                             : learning_rate};
  complete(objective, start, state);

  method.bind(SagaRule::mean, state.gradient_mean, "state.gradient_mean");
  method.bind(SagaRule::mean_error, state.gradient_mean_error, "state.gradient_mean_error");
  method.step_plan().step.remembered = state.gradient_table.data();
  return {method.run(rates), std::move(start), std::move(state)};
}

template struct SAGA<float>;
template struct SAGA<double>;

}  // namespace finitesum
