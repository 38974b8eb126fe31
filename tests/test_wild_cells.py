"""Codes for missing values and other wild cells lead to the minimum, or to an error that names them."""

import finitesum as fs
import numpy as np
import pytest
import scipy.sparse
from problems import build, make_data, refused

each_newton_like = pytest.mark.parametrize("solver", [fs.LBFGS(), fs.ProximalNewton()])
each_storage = pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@each_newton_like
@pytest.mark.parametrize("sentinel", [9_999_999, 999_999_999])
def test_a_wild_row_that_the_sampled_hessian_misses(sentinel, solver, loss):
    X, y = make_data(loss, 5000, 10)
    # The least loss is at most that of a good fit to the other rows which gives this one a margin of zero.
    level = build(loss, X[:, 1:] - X[:, :1], y)
    bound = level.value(fs.LBFGS().minimize(level).minimum) + 1e-2
    for row in (77, 78, 4000):
        wild = X.copy()
        wild[row] = sentinel
        objective = build(loss, wild, y)
        result = solver.minimize(objective)
        assert result.converged
        assert objective.value(result.minimum) < bound


def with_wild_cell(size, agrees):
    """Put `size` in X[row, 0], where it `agrees` with the label under the fit to the other rows, or not."""
    X, y = make_data("logistic", 2000, 4)
    clean = fs.LBFGS().minimize(fs.LogisticLoss(X, y)).minimum
    row = np.flatnonzero(((y > 0) == (clean[1] > 0)) == agrees)[5]
    X = X.copy()
    X[row, 0] = size
    return X, y, row, clean


@each_newton_like
@pytest.mark.parametrize("size", [1e5, 1e8, 999_999_999])
def test_a_run_goes_on_until_the_loss_of_a_wild_cell_has_died_away(size, solver):
    X, y, _, clean = with_wild_cell(size, agrees=True)
    objective = fs.LogisticLoss(X, y)
    result = solver.minimize(objective)
    assert result.converged
    assert objective.value(result.minimum) <= objective.value(clean) * (1 + 1e-6)


@each_newton_like
@each_storage
@pytest.mark.parametrize("size", [1e20, 1e36])
def test_a_cell_that_hides_the_minimum_is_named(size, storage, solver):
    X, y, row, _ = with_wild_cell(size, agrees=True)
    with refused(f"X[{row}, 0]", "missing value", error=ValueError):
        solver.minimize(fs.LogisticLoss(storage(X), y, l2=1e-4))


@each_newton_like
def test_a_wild_cell_that_holds_its_weight_at_zero_hides_nothing(solver):
    X, y, row, _ = with_wild_cell(1e20, agrees=False)
    rest = fs.LogisticLoss(np.delete(X[:, 1:], row, axis=0), np.delete(y, row))
    objective = fs.LogisticLoss(X, y)
    result = solver.minimize(objective)
    assert result.converged
    least = rest.value(fs.LBFGS().minimize(rest).minimum) * (len(y) - 1) / len(y)
    assert objective.value(result.minimum) == pytest.approx(least, rel=1e-6)


@each_newton_like
@each_storage
@pytest.mark.parametrize("loss", ["squared", "logistic", "softmax"])
@pytest.mark.parametrize("rows", [[77], slice(77, None, 10), slice(77, 800)], ids=["one", "many", "most"])
def test_rows_of_fill_values_are_named_unless_they_have_no_weight(rows, loss, storage, solver):
    X, y = make_data(loss, 1000, 5)
    filled, weights = X.copy(), np.ones(len(y))
    filled[rows], weights[rows] = 1e20, 0
    with refused("X[77", "1e+20", error=ValueError):
        solver.minimize(build(loss, storage(filled), y))
    clean = build(loss, X, y, sample_weight=weights)
    result = solver.minimize(build(loss, storage(filled), y, sample_weight=weights))
    assert result.converged
    assert clean.value(result.minimum) == pytest.approx(clean.value(solver.minimize(clean).minimum), rel=1e-6)


@each_newton_like
def test_ones_among_rounded_zeros_are_not_wild(solver):
    X, y = make_data("logistic", 200, 25)
    indicators = np.eye(25)[np.arange(200) % 25]
    y = np.where(indicators[:, 0], 1, y)
    objective = fs.LogisticLoss(indicators, y)
    result = solver.minimize(fs.LogisticLoss(indicators + 1e-17 * X, y))
    assert result.converged
    least = objective.value(solver.minimize(objective).minimum)
    assert objective.value(result.minimum) == pytest.approx(least, rel=1e-5)


@each_newton_like
def test_a_descent_that_barely_outweighs_l1_is_found(solver):
    X, y, row, _ = with_wild_cell(1e20, agrees=True)
    tame = np.delete(X, row, axis=0), np.delete(y, row)
    slope = abs(fs.LogisticLoss(*tame).gradient(np.zeros(5))[1])
    with refused(f"X[{row}, 0]", error=ValueError):
        solver.minimize(fs.LogisticLoss(X, y, l1=0.7 * slope))


@each_storage
def test_a_wild_cell_in_a_column_too_rare_for_a_sample_is_found(storage):
    X, y = make_data("logistic", 40_000, 3)
    X = np.column_stack([X, np.zeros(len(y))])
    rows = np.flatnonzero(y > 0)[1000:1030]
    X[rows, 3] = 1
    X[rows[0], 3] = 1e20
    with refused(f"X[{rows[0]}, 3]", error=ValueError):
        fs.LBFGS().minimize(fs.LogisticLoss(storage(X), y, l2=1e-5))


@each_newton_like
def test_columns_that_are_wild_in_the_same_rows_but_not_parallel_hide_nothing(solver):
    rng = np.random.default_rng(0)
    X, is_missing = rng.normal(size=(2000, 2)), np.arange(2000) < 600
    y = np.where(is_missing, 0, X[:, 1]) + rng.normal(size=2000)
    X[is_missing] = np.column_stack([np.full(600, 1e36), 1e12 * rng.random(600)])
    design = np.column_stack([np.ones(2000), X / X.max(axis=0)])
    objective = fs.MeanSquaredError(X, y)
    result = solver.minimize(objective)
    assert result.converged
    assert objective.value(result.minimum) == pytest.approx(np.linalg.lstsq(design, y)[1][0] / 4000, rel=1e-6)
