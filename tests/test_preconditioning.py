"""Full-batch L-BFGS needs few iterations on wide data, and loses nothing by its passes in float32."""

import finitesum as fs
import numpy as np
import pytest
from problems import assert_identical, make_data, make_sparse_data


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_wide_data_with_common_and_rare_columns(fit_intercept):
    X, y = make_sparse_data("logistic", n=1000, p=4000, per_row=40)
    objective = fs.LogisticLoss(abs(X) / 6, y, l2=1e-3, fit_intercept=fit_intercept)
    result, plain = (fs.LBFGS(precondition=on).minimize(objective) for on in (True, False))
    assert result.converged
    assert result.n_iterations <= 0.6 * plain.n_iterations
    assert objective.value(result.minimum) == pytest.approx(objective.value(plain.minimum), rel=1e-6)


@pytest.mark.parametrize("precondition", [True, False])
@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (20, 1), (3000, 1), (0, 1e-20), (0, 1e15)])
def test_float32_passes_end_at_the_float64_minimum(offset, scale, precondition):
    X, y = make_data("logistic", 500, 6, np.float32)
    X = (X + offset) * np.float32(scale)
    exact = fs.LogisticLoss(X, y, dtype=np.float64)
    result = fs.LBFGS(precondition=precondition, n_iterations=300).minimize(fs.LogisticLoss(X, y))
    least = exact.value(fs.LBFGS(accuracy_threshold=1e-9).minimize(exact).minimum)
    assert result.converged or not precondition
    assert not result.converged or exact.value(result.state.iterate) == pytest.approx(least, rel=1e-5)
    assert result.state.in_double


def test_a_run_resumes_exactly_on_either_side_of_the_change_to_float64():
    objective = fs.LogisticLoss(*make_data("logistic", 500, 6, np.float32))
    whole, sides = fs.LBFGS(precondition=False).minimize(objective), set()
    for count in range(1, whole.n_iterations):
        first = fs.LBFGS(precondition=False, n_iterations=count).minimize(objective)
        sides.add(first.state.in_double)
        assert_identical(fs.LBFGS(precondition=False).minimize(objective, resume=first), whole)
    assert sides == {0, 1}
