"""What the automatic rates promise, beyond the tests that every solver passes."""

import warnings
from dataclasses import replace

import finitesum as fs
import numpy as np
import pytest
import scipy.sparse
from problems import (
    assert_close,
    build,
    each_dtype,
    each_loss,
    each_target_kind,
    fixed_steps,
    make_data,
    make_sparse_data,
    refused,
)

each_storage = pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
each_automatic_solver = pytest.mark.parametrize(
    "solver",
    [fs.AdaGrad(), fs.SGD(), fs.SAGA(), fs.LBFGS(batch_size=128)],
    ids=["adagrad", "sgd", "saga", "lbfgs"],
)
SCALES = 2.0 ** np.array([-40, -3, 0, 17, 40]) * [1, -1, 1, 1, -1]


def missed_share(objective, result):
    """Of the possible gain over the best constant."""
    least = fs.LBFGS().minimize(objective).value
    constant = type(objective)(
        np.zeros((objective.n_terms, 1)),
        objective._targets,
        **({"delta": 2.5} if isinstance(objective, fs.HuberLoss) else {}),
    )
    return (objective.value(result.minimum) - least) / (fs.LBFGS().minimize(constant).value - least)


def margins(loss, X, y, storage=np.asarray, **options):
    objective = build(loss, storage(X), y, **options)
    coef, intercept = objective.split(fixed_steps(300, "auto").minimize(objective).minimum)
    return X @ coef.T + intercept


@each_loss
@each_storage
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_units_of_columns_do_not_matter(loss, storage, fit_intercept):
    X, y = make_data(loss)
    X[:, 3:] *= X[:, 3:] > 0.5  # too empty to be centred
    expected = margins(loss, X, y, fit_intercept=fit_intercept)
    assert_close(margins(loss, X * SCALES, y, storage, fit_intercept=fit_intercept), expected)


@each_target_kind
@each_storage
def test_the_offsets_of_full_columns_do_not_matter(loss, storage):
    X, y = make_data(loss)
    shifted = margins(loss, X + np.array([1e4, -1e3, 50, -50, 100]), y, storage)
    np.testing.assert_allclose(shifted, margins(loss, X + 20, y), atol=1e-9)


@pytest.mark.parametrize("loss", ["squared", "targets"])
@pytest.mark.parametrize(("scale", "offset"), [(2.0**-40, 0), (-(2.0**40), 0), (1, 100)])
def test_the_units_and_offset_of_the_target_do_not_matter(loss, scale, offset):
    X, y = make_data(loss)
    assert_close(margins(loss, X, scale * y + offset), scale * margins(loss, X, y) + offset)


def test_the_scale_of_the_weights_does_not_matter():
    (X, y), weights = make_data(), np.arange(200) % 4
    expected = margins("squared", X, y, l2=0.1, sample_weight=weights)
    for scale in (1e-100, 7, 1e100):
        assert_close(margins("squared", X, y, l2=0.1, sample_weight=scale * weights), expected)


@pytest.mark.parametrize("loss", ["squared", "logistic", "softmax"])
@pytest.mark.parametrize("p", [9, 400])
@pytest.mark.parametrize("weights", [np.ones(60), 1.0 + np.arange(60)], ids=["even", "growing"])
def test_a_stream_of_objectives_equals_one_pass(loss, p, weights):
    X, y = make_sparse_data(loss, p=p)
    options = {"l1": 1e-3, "l2": 0.01} | ({"n_classes": 3} if loss == "softmax" else {})

    def feed(rows, data, result=None):
        solver = fixed_steps(None, "auto", batch_indices=np.arange(len(rows)).reshape(-1, 4))
        objective = build(loss, data[rows], y[rows], sample_weight=weights[rows], **options)
        return solver.minimize(objective, resume=result)

    result = None
    for rows, data in zip(np.split(np.arange(60), [4, 32]), [X, X.toarray(), X], strict=True):
        result = feed(rows, data, result)
    assert_close(result.minimum, feed(np.arange(60), X).minimum)


def test_a_stream_keeps_its_width():
    (X, y), solve = make_data(), fixed_steps(9, "auto").minimize
    state = fs.AdaGrad.State(column_scales=solve(fs.MeanSquaredError(X, y)).state.column_scales)
    with refused("state.column_scales"):
        solve(fs.MeanSquaredError(X[:, :4], y), np.zeros(5), state=state)


@each_automatic_solver
@each_dtype
@each_storage
@pytest.mark.parametrize("loss", ["squared", "logistic", "softmax", "huber"])
def test_a_run_without_arguments_ends_near_the_minimum_on_raw_columns(solver, dtype, storage, loss):
    X, y = make_data(loss, 1000, 6)
    X[:, 4:] *= X[:, 4:] > 1
    X = (X + np.array([100, 0, -30, 3, 0, 0])) * np.logspace(-3, 4, 6)
    objective = build(loss, storage(X.astype(dtype)), y, l2=1e-3)
    result = solver.minimize(objective)
    assert result.status in ("plateau", "converged")
    assert result.value == pytest.approx(objective.value(result.minimum))
    assert missed_share(objective, result) < 0.01


@each_automatic_solver
@each_storage
def test_heavy_tails_keep_no_run_from_the_minimum(solver, storage):
    X, y = make_data(n=5000)
    objective = fs.MeanSquaredError(storage(np.exp(2 * X)), y)
    assert missed_share(objective, solver.minimize(objective)) < 0.01


@pytest.mark.parametrize("sampling", ["uniform", "shuffle"])
@pytest.mark.parametrize("batch_size", [1, 8, 500, 2000])
def test_many_like_outliers_in_a_batch_make_no_run_diverge(sampling, batch_size):
    X, y = make_data(n=2000)
    X[::50] = 999_999
    result = fs.SGD(batch_size=batch_size, sampling=sampling, n_passes=100).minimize(
        fs.MeanSquaredError(X, y)
    )
    assert np.abs(result.minimum).max() < 10


@pytest.mark.parametrize("solver", [fs.AdaGrad(), fs.SGD()], ids=["adagrad", "sgd"])
def test_hinge_ends_by_itself(solver):
    objective = fs.HingeLoss(*make_data("hinge", 1000), l2=0.01)
    result, longer = solver.minimize(objective), fs.AdaGrad(n_passes=1000).minimize(objective)
    assert result.status == "plateau"
    assert result.value < 1.01 * longer.value


@each_automatic_solver
@pytest.mark.parametrize("factor", [1e4, 1e6])
def test_beside_an_outlying_row_a_run_is_near_or_warns_and_never_worse_than_the_mean(solver, factor):
    X, y = make_data()
    X[-1] *= factor
    objective = fs.MeanSquaredError(X, y)
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = solver.minimize(objective)
    assert result.value <= y.var() / 2 * (1 + 1e-12)
    assert bool(caught) == (result.status == "max_iterations")
    assert caught or missed_share(objective, result) < 0.01


@pytest.mark.parametrize("solver", [fs.AdaGrad, fs.SGD])
@each_dtype
@each_storage
@pytest.mark.parametrize("row", [0, 1, 9, 700])
def test_an_outlier_spoils_no_scale(solver, dtype, storage, row):
    X, y = make_data("logistic", 2000, dtype=dtype)
    clean = fs.LogisticLoss(X, y)
    spoilt = X.copy()
    spoilt[row], spoilt[row + 3, 2] = 999_999, 1e9
    result = solver(n_passes=10, sampling="sequential").minimize(fs.LogisticLoss(storage(spoilt), y))
    assert clean.value(result.minimum) < 1.03 * fs.LBFGS().minimize(clean).value


@each_automatic_solver
@each_dtype
@each_storage
def test_rounding_and_subnormal_cells_are_not_scaled_up(solver, dtype, storage):
    X, y = make_data(n=400, dtype=dtype)
    limits = np.finfo(dtype)
    junk = np.random.default_rng(0).integers(2, size=(400, 2)) * [limits.eps, limits.smallest_subnormal]
    X = np.column_stack([X, junk + np.array([1, 0])]).astype(dtype)
    objective = fs.MeanSquaredError(storage(X), y)
    result = solver.minimize(objective)
    assert not result.minimum[6:].any()
    assert missed_share(fs.MeanSquaredError(X[:, :5], y), replace(result, minimum=result.minimum[:6])) < 0.01


@each_dtype
@each_storage
def test_a_start_keeps_its_weights(dtype, storage):
    X, y = make_sparse_data("logistic", 2000, 600, dtype=dtype)
    whole = fs.LogisticLoss(X, y, l2=1e-4)
    start, part = fs.LBFGS().minimize(whole).minimum, X[:100].toarray()
    result = fs.AdaGrad(batch_size=16, n_iterations=1).minimize(
        fs.LogisticLoss(storage(part), y[:100]), start
    )
    absent = np.append(False, ~part.any(axis=0))
    np.testing.assert_allclose(result.minimum[absent], start[absent], rtol=0.1)
    assert whole.value(result.minimum) < 1.05 * whole.value(start)


def test_a_rare_columns_first_tiny_cell_makes_no_huge_weight():
    X = scipy.sparse.random_array((4000, 5000), density=0.003, format="csr", rng=0)
    y = X @ np.random.default_rng(0).normal(size=5000)
    solver = fs.AdaGrad(n_passes=1, sampling="sequential", batch_size=100)
    theta = solver.minimize(fs.MeanSquaredError(X[:3000], y[:3000])).minimum
    assert fs.MeanSquaredError(X[3000:], y[3000:]).value(theta) < y.var() / 2


@pytest.mark.parametrize("has_value", [True, False])
@pytest.mark.parametrize("l1", [0, 0.01])
def test_a_sum_of_functions_needs_no_rate(has_value, l1):
    X, y = make_data(n=1000)
    objective = fs.MeanSquaredError(X * np.logspace(-2, 2, 5), 30 * y, l1=l1)
    parts = {"prox": objective.prox, "nonsmooth_value": objective.nonsmooth_value} if l1 else {}
    value = (
        (lambda theta, rows: objective.value(theta, rows) - objective.nonsmooth_value(theta))
        if has_value
        else None
    )
    result = fs.AdaGrad().minimize(fs.SumOfFunctions(1000, 6, objective.gradient, value, **parts))
    assert result.status in ("plateau", "converged")
    assert (result.value is not None) == has_value
    assert missed_share(objective, result) < 0.01


@pytest.mark.parametrize("kind", [fs.AdaGrad, fs.SGD, fs.SAGA])
def test_the_test_on_one_batch_ends_a_run(kind):
    solver = kind(stop_on="batch", accuracy_threshold=1e-4, n_iterations=10**6)
    X, _ = make_data()
    result = solver.minimize(fs.MeanSquaredError(X, X[:, 0]))
    assert result.status == "batch_threshold"
    assert result.value < 1e-3


@pytest.mark.parametrize(
    ("kind", "batch_size"),
    [(fs.AdaGrad, 128), (fs.SGD, 8), (fs.SAGA, None), (fs.LBFGS, 50), (fs.AdaGrad, 999)],
)
def test_passes_limit_a_run_and_are_recorded(kind, batch_size):
    size, options = min(batch_size or 1, 200), {"batch_size": batch_size} if batch_size else {}
    objective = fs.MeanSquaredError(*make_data())
    result = kind(n_passes=2.5, accuracy_threshold=0, **options).minimize(objective, record_every=2)
    assert result.n_iterations == np.ceil(2.5 * 200 / size)
    np.testing.assert_allclose(result.history.passes, result.history.iteration * size / 200)
    assert result.value == result.history.value[-1]
    with refused("n_passes", "n_iterations"):
        kind(n_passes=1, n_iterations=1)


def test_the_bar_shows_the_loss_and_ends_full(capsys):
    result = fs.AdaGrad().minimize(fs.MeanSquaredError(*make_data(n=1000)), progress=True)
    last = capsys.readouterr().err.split("\r")[-1]
    assert "100%" in last
    assert f"loss={result.value:.6g}" in last


def test_a_half_life_needs_the_automatic_rate():
    with refused("half_life"):
        fs.AdaGrad(learning_rate=0.1, half_life=10).minimize(fs.MeanSquaredError(*make_data()))
    with refused("half_life", 0.5):
        fs.AdaGrad(half_life=0.5)
