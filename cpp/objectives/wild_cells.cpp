#include "objectives/wild_cells.hpp"

#include "kernels/vectors.hpp"
#include "objectives/wild_columns.hpp"
#include "support/errors.hpp"

namespace finitesum {
namespace {

bool is_smaller(double a, double b) { return std::abs(a) < std::abs(b); }

size_t largest_of(const Vector<double>& values) {
  return size_t(std::max_element(values.begin(), values.end(), is_smaller) - values.begin());
}

// Removes from a vector its parts along orthonormal ones.
void project_off(const std::vector<Vector<double>>& basis, Vector<double>& vector) {
  for (const Vector<double>& unit : basis) add_multiple(-dot(unit, vector), unit, vector);
}

// Steps on the suspect columns, in the units that the tame rows give them.
template <class T>
class Probe {
 public:
  Probe(const LinearModel& model, const Terms<T>& terms, std::vector<WildColumn> columns,
        const Vector<double>& theta, Constraints constraints)
      : model_(model),
        terms_(terms),
        columns_(std::move(columns)),
        theta_(theta),
        constraints_(constraints),
        place_of_(model.n_columns()),
        gradient_(theta.size()) {
    for (size_t c = 0; c < columns_.size(); ++c) place_of_[columns_[c].number] = static_cast<char>(c + 1);
    sort_rows();
    if (wild_.empty() || tame_.empty()) return;
    measure_tame_rows();
    for (size_t i = 0; i < wild_.size() && basis_.size() < columns_.size(); ++i)
      extend_basis(size_t(wild_[i]));
    model.evaluate_loss(theta.data(), {tame_.data(), tame_.size(), tame_.size()}, Arithmetic::exact, nullptr,
                        gradient_.data());
    gradient_ = scaled(share_of(tame_), gradient_);
    model.add_l2(theta.data(), nullptr, gradient_.data());
  }

  double find_descent(double allowed) const {
    const size_t m = columns_.size();
    for (size_t k = 0; !basis_.empty() && k < model_.n_outputs(); ++k) {
      // Columns that are wild in the same rows can move together and leave those rows' margins as they are.
      const Vector<double> all_slopes = slopes(k), all_steps = steps(k, all_slopes);
      Vector<double> free_steps = scaled(1 / static_cast<double>(m), all_steps);
      project_off(basis_, free_steps);
      const Move joint = step_down(k, free_steps, all_slopes);
      if (basis_.size() < m && joint.gain > allowed) {
        refuse_if_hopeless(largest_of(free_steps));
        return joint.gain;
      }
      // A column can move alone if that lets the loss of its wild rows die away.
      for (size_t c = 0; c < m; ++c) {
        Vector<double> alone(m);
        alone[c] = all_steps[c];
        Move move = step_down(k, alone, all_slopes);
        if (move.gain > allowed) move.gain += wild_loss(theta_) - wild_loss(move.theta);
        if (!(move.gain > allowed)) continue;
        refuse_if_hopeless(c);
        return move.gain;
      }
    }
    return 0;
  }

 private:
  struct Move {
    Vector<double> theta;
    double gain;  // at least, of the tame rows and the penalty
  };

  double weight(size_t row) const { return terms_.weights ? terms_.weights[row] : 1; }
  double share_of(const Vector<Index>& rows) const { return double(rows.size()) / double(model_.n_terms()); }
  bool centres() const { return model_.options().fit_intercept && !constraints_.skip_first; }

  void read_row(size_t row, Vector<double>& cells) const {
    cells.assign(columns_.size(), 0);
    if (row % 1024 == 0) poll_interrupt();
    const Table<T>& table = terms_.features.table;
    for (size_t c = 0; !table.is_sparse() && c < cells.size(); ++c)
      cells[c] = table.values[row * table.n_columns + columns_[c].number];
    if (!table.is_sparse()) return;
    table.for_each_in_row(row, [&](size_t j, T x) {
      if (place_of_[j]) cells[size_t(place_of_[j] - 1)] = x;
    });
  }

  void sort_rows() {
    Vector<double> cells;
    for (size_t row = 0; row < model_.n_terms(); ++row) {
      if (weight(row) == 0) continue;
      read_row(row, cells);
      bool is_wild = false;
      for (size_t c = 0; c < cells.size(); ++c) is_wild |= std::abs(cells[c]) > columns_[c].limit;
      (is_wild ? wild_ : tame_).push_back(static_cast<Index>(row));
    }
  }

  // Afterwards, a unit move along a column bends K by at most 1.
  void measure_tame_rows() {
    Vector<double> cells;
    double total = 0;
    for (const Index row : tame_) {
      read_row(size_t(row), cells);
      const double own = weight(size_t(row));
      total += own;
      for (size_t c = 0; c < cells.size(); ++c) {
        WildColumn& column = columns_[c];
        const double distance = cells[c] - column.centre;
        if (centres()) column.centre += distance * own / total;
        column.scale += own * distance * (cells[c] - column.centre);
      }
    }
    for (WildColumn& column : columns_) {
      const double curvature = model_.curvature_of(column.scale / double(model_.n_terms()));
      column.scale = curvature > 0 ? std::sqrt(curvature) : column.limit;
    }
  }

  // By elimination, which unlike projection keeps a row's tame cells exact beside its wild ones.
  void extend_basis(size_t row) {
    Vector<double> cells;
    read_row(row, cells);
    for (size_t c = 0; c < cells.size(); ++c) cells[c] = (cells[c] - columns_[c].centre) / columns_[c].scale;
    for (const auto& [pivot, earlier] : echelon_) {
      const double multiple = cells[pivot];
      for (size_t c = 0; c < cells.size(); ++c) {
        const double taken = multiple * earlier[c], left = cells[c] - taken;
        cells[c] = std::abs(left) > 1e-13 * std::abs(taken) ? left : 0;
      }
    }
    const size_t pivot = largest_of(cells);
    if (cells[pivot] == 0) return;
    cells = scaled(1 / cells[pivot], cells);
    echelon_.emplace_back(pivot, cells);
    project_off(basis_, cells);
    basis_.push_back(scaled(1 / norm(cells), cells));
  }

  Vector<double> slopes(size_t output) const {
    const double* by = &gradient_[output * (model_.n_columns() + 1)];
    return tabulate(columns_.size(), [&](size_t c) {
      return (by[columns_[c].number + 1] - columns_[c].centre * by[0]) / columns_[c].scale;
    });
  }

  // What a proximal gradient step would take off each column alone.
  Vector<double> steps(size_t output, const Vector<double>& all_slopes) const {
    return tabulate(columns_.size(), [&](size_t c) {
      const WildColumn& column = columns_[c];
      const double from = theta_[output * (model_.n_columns() + 1) + column.number + 1] * column.scale,
                   to = soft_threshold(from - all_slopes[c], model_.options().l1 / column.scale);
      return from - (constraints_.positive ? std::max(to, 0.0) : to);
    });
  }

  Move step_down(size_t output, const Vector<double>& step, const Vector<double>& all_slopes) const {
    Move move{theta_, dot(step, all_slopes)};
    double *block = &move.theta[output * (model_.n_columns() + 1)], reach = 0;
    for (size_t c = 0; c < step.size(); ++c) {
      const double change = -step[c] / columns_[c].scale;
      double& w = block[columns_[c].number + 1];
      move.gain -= model_.options().l1 * (std::abs(w + change) - std::abs(w));
      w += change;
      block[0] -= columns_[c].centre * change;
      reach += std::abs(step[c]);
      if (constraints_.positive && w < 0) move.gain = -INFINITY;
    }
    move.gain -= reach * reach / 2;
    return move;
  }

  double wild_loss(const Vector<double>& theta) const {
    double value = 0;
    model_.evaluate_loss(theta.data(), {wild_.data(), wild_.size(), wild_.size()}, Arithmetic::exact, &value,
                         nullptr);
    return value * share_of(wild_);
  }

  void refuse_if_hopeless(size_t c) const {
    Vector<double> cells;
    std::pair<Index, double> worst{0, 0};
    for (const Index row : wild_) {
      read_row(size_t(row), cells);
      if (is_smaller(worst.second, cells[c])) worst = {row, cells[c]};
    }
    // Up to 1e10 times the typical cell, further iterations may get there.
    if (std::abs(worst.second) < 1e6 * columns_[c].limit) return;
    refuse(
        "X[", worst.first, ", ", columns_[c].number, "] is ", number(worst.second),
        ", so far beyond the rest of its column that it hides the minimum; if it stands for a missing value, "
        "drop or impute it, and otherwise rescale the column, as a logarithm would");
  }

  const LinearModel& model_;
  const Terms<T>& terms_;
  std::vector<WildColumn> columns_;
  const Vector<double>& theta_;
  Constraints constraints_;
  Vector<char> place_of_;  // among the suspects, from 1
  Vector<Index> tame_, wild_;
  // Both span the wild rows. The first has a pivot for each vector, and the second is orthonormal.
  std::vector<std::pair<size_t, Vector<double>>> echelon_;
  std::vector<Vector<double>> basis_;
  Vector<double> gradient_;  // of the tame rows' share of F
};

}  // namespace

template <class T>
double hidden_descent(const LinearModel& model, const Terms<T>& terms, const Vector<double>& theta,
                      Constraints constraints, double allowed) {
  std::vector<WildColumn> columns = find_wild_columns(terms.features.table, model.units().spread);
  if (columns.empty()) return 0;
  return Probe<T>(model, terms, std::move(columns), theta, constraints).find_descent(allowed);
}

template double hidden_descent(const LinearModel&, const Terms<float>&, const Vector<double>&, Constraints,
                               double);
template double hidden_descent(const LinearModel&, const Terms<double>&, const Vector<double>&, Constraints,
                               double);

}  // namespace finitesum
