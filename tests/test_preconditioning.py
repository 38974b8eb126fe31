"""Full-batch L-BFGS needs few iterations on wide data, and loses nothing by its shortcuts."""

import finitesum as fs
import numpy as np
import pytest
from problems import assert_identical, build, make_data, make_sparse_data


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_wide_data_with_common_and_rare_columns(fit_intercept):
    X, y = make_sparse_data("logistic", n=1000, p=4000, per_row=40)
    objective = fs.LogisticLoss(abs(X) / 6, y, l2=1e-3, fit_intercept=fit_intercept)
    result, plain = (fs.LBFGS(precondition=on).minimize(objective) for on in (True, False))
    assert result.converged
    assert result.n_iterations <= 0.6 * plain.n_iterations
    assert objective.value(result.minimum) == pytest.approx(objective.value(plain.minimum), rel=1e-6)


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (20, 1), (3000, 1), (0, 1e-20), (0, 1e15)])
def test_float32_passes_end_at_the_float64_minimum(offset, scale):
    X, y = make_data("logistic", 500, 6, np.float32)
    X = (X + offset) * np.float32(scale)
    exact = fs.LogisticLoss(X, y, dtype=np.float64)
    result = fs.LBFGS().minimize(fs.LogisticLoss(X, y))
    least = exact.value(fs.LBFGS(accuracy_threshold=1e-9).minimize(exact).minimum)
    assert result.converged and result.state.in_double
    assert exact.value(result.state.iterate) == pytest.approx(least, rel=1e-5)


@pytest.mark.parametrize("loss", ["squared", "logistic", "softmax"])
def test_float32_rounding_does_not_drive_weights_along_flat_directions(loss):
    X, y = make_data(loss, 1000, 3, np.float32)
    one_hot = np.eye(5, dtype=np.float32)[np.arange(1000) % 5]
    result = fs.LBFGS().minimize(build(loss, np.hstack([X, one_hot]), y))
    assert result.converged
    assert np.abs(result.minimum).max() < 10


def test_a_run_resumes_exactly_on_either_side_of_the_change_to_float64():
    objective = fs.LogisticLoss(*make_data("logistic", 500, 6, np.float32))
    whole, sides = fs.LBFGS(accuracy_threshold=0, n_iterations=8).minimize(objective), set()
    for count in range(1, 8):
        first = fs.LBFGS(accuracy_threshold=0, n_iterations=count).minimize(objective)
        sides.add(first.state.in_double)
        rest = fs.LBFGS(accuracy_threshold=0, n_iterations=8 - count).minimize(objective, resume=first)
        assert_identical(rest, whole)
    assert sides == {0, 1}
