#pragma once

#include "objectives/linear_model.hpp"
#include "solvers/driver.hpp"

namespace finitesum {

// A full-batch method that goes from point to point, each better than the last.
class DescentMethod : public Method {
 public:
  DescentMethod(const Objective& objective, ExactPosition& position, bool precondition,
                Constraints constraints = {})
      : objective_(objective),
        model_(dynamic_cast<const LinearModel*>(&objective)),
        position_(position),
        constraints_(constraints),
        precondition_(precondition) {}

  Plan plan() const override { return full_batch_plan(); }
  Outcome advance(size_t) final;
  void read_minimum(double* theta) final {
    std::copy(position_.iterate.begin(), position_.iterate.end(), theta);
  }
  Optimality test(const Objective&, double threshold) override;

 protected:
  // Makes one iteration.
  virtual Outcome descend() = 0;
  // K - min K, if the method has an estimate that costs no pass.
  virtual double estimate_gap() { return NAN; }
  // How hard this iteration tries. A stall lasts until that changes, since a resumed run, which knows of no
  // stall, may then find a way down.
  virtual size_t patience() const { return 0; }

  virtual Point evaluate(Vector<double> theta) const { return {objective_, std::move(theta)}; }

  // Goes towards `target`, the minimum of a model, as far as K keeps falling as it should (Tseng and Yun
  // 2009).
  std::optional<Point> approach(const Vector<double>& target);
  // The gradient of the loss alone.
  Vector<double> loss_gradient();

  const Point& point();

  void move_to(Point next);
  void stall() { stalled_with_ = patience(); }

  const Objective& objective_;
  const LinearModel* model_;  // the objective, if it is one
  ExactPosition& position_;
  Constraints constraints_;

 private:
  void remove_common_shifts();

  bool precondition_;
  Point point_;
  std::optional<size_t> stalled_with_;
};

}  // namespace finitesum
