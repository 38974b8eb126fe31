#include "objectives/standardiser.hpp"

#include "kernels/vectors.hpp"

namespace finitesum {

namespace {

// Rare columns are coupled by the rows that they share, and bend K by about a row's squared norm over n, or
// else by the penalty alone. Scaling each by its own curvature would spread those two eigenvalues over many
// (Hsia, Chiang and Lin 2018), so only columns well above them are scaled. The factors gave the fewest
// iterations over nine sets of text, power-law and wide dense data.
double least_curvature(const LinearModel& model) {
  const Units& units = model.units();
  const double l2 = model.options().l2;
  double floor = 1000 * l2;
  // The norm leaves out what is scaled away, so it depends on the answer.
  for (int round = 0; l2 > 0 && round < 4; ++round) {
    const double sum = reduce_pieces(model.n_columns(), [&units, floor](size_t first, size_t count) {
      double part = 0;
#pragma omp simd reduction(+ : part) simdlen(8)
      for (size_t j = first; j < first + count; ++j)
        part += std::min(units.curvature * units.bulk[j] * units.bulk[j], floor);
      return part;
    });
    floor = std::min(floor, 3 * l2 + 12 * sum / static_cast<double>(model.n_terms()));
  }
  return floor;
}

}  // namespace

Centring::Centring(const LinearModel& model, double ratio) {
  if (!model.options().fit_intercept) return;
  const Units& units = model.units();
  for (size_t j = 0; j < model.n_columns(); ++j) {
    if (units.centre[j] == 0 || (std::abs(units.centre[j]) < ratio * units.spread[j])) continue;
    centres_.resize(model.n_columns());
    centres_[j] = units.centre[j];
  }
}

void Centring::centre_gradient(Vector<double>& gradient, double sign) const {
  const size_t p = centres_.size();
  for (size_t first = 0; p && first < gradient.size(); first += p + 1) {
    add_multiple(-sign * gradient[first], centres(), &gradient[first + 1], p);
  }
}

void Centring::shift_intercepts(double sign, Vector<double>& values) const {
  const size_t p = centres_.size();
  for (size_t first = 0; p && first < values.size(); first += p + 1) {
    values[first] += sign * dot(centres(), &values[first + 1], p);
  }
}

Vector<double> Centring::uncentred(const Vector<double>& from, Vector<double> moved) const {
  if (centres_.empty()) return moved;
  Vector<double> change = difference(moved, from);
  shift_intercepts(-1, change);
  for (size_t i = 0; i < moved.size(); i += centres_.size() + 1) moved[i] = from[i] + change[i];
  return moved;
}

Standardiser::Standardiser(const LinearModel* model, bool centres) {
  if (!model) return;
  if (centres) centring_ = Centring(*model, 0);
  const Units& units = model->units();
  const double root = std::sqrt(units.curvature);
  const size_t width = model->n_columns() + 1;
  const double floor = std::sqrt(least_curvature(*model));
  scales_.resize(model->dimension());
  scales_[0] = root;
  for_each_entry(model->n_columns(), [&](size_t j) {
    scales_[j + 1] = root_sum_of_squares(root * (units.is_empty(j) ? 1 : units.bulk[j]), floor);
  });
  for (size_t i = width; i < scales_.size(); ++i) scales_[i] = scales_[i - width];
}

Vector<double> Standardiser::unscaled(const Vector<double>& values) const {
  if (scales_.empty()) return copy_of(values);
  return tabulate(values.size(),
                  [from = values.data(), by = scales_.data()](size_t i) { return from[i] / by[i]; });
}

Vector<double> Standardiser::gradient(const Vector<double>& by_argument) const {
  if (!centring_.centres()) return unscaled(by_argument);
  Vector<double> centred = copy_of(by_argument);
  centring_.centre_gradient(centred);
  return unscaled(centred);
}

Vector<double> Standardiser::change(const Vector<double>& standard) const {
  Vector<double> values = unscaled(standard);
  centring_.shift_intercepts(-1, values);
  return values;
}

Vector<double> Standardiser::standard_change(Vector<double> values) const {
  centring_.shift_intercepts(1, values);
  for (size_t i = 0; i < scales_.size(); ++i) values[i] *= scales_[i];
  return values;
}

}  // namespace finitesum
