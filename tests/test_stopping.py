"""The full test, each solver's own test and the iteration cap."""

import warnings

import finitesum as fs
import numpy as np
import pytest
from problems import (
    SOLVERS,
    assert_follows,
    each_exact_solver,
    each_loss,
    each_sampling_solver,
    each_solver,
    fixed_steps,
    make_data,
    make_objective,
    make_solver,
    make_twins,
    solvers_where,
)


@each_solver
@each_loss
def test_full_test_converges_below_the_threshold(solver, loss):
    objective, threshold = make_objective(loss, l2=0.01), 0.05 if SOLVERS[solver].budget else 1e-10
    result = make_solver(solver, n_iterations=SOLVERS[solver].budget, accuracy_threshold=threshold).minimize(
        objective
    )
    assert (result.status, result.converged) == ("converged", True)
    assert result.residual <= threshold
    assert np.abs(objective.gradient(result.minimum)).max() < 2 * threshold


@solvers_where(lambda row: row.samples and row.budget)
def test_full_test_is_not_fooled_by_a_lucky_batch(solver):
    X, y = make_data()
    y[::2] = 0  # the start fits these rows exactly
    objective, settings = fs.MeanSquaredError(X, y), {"batch_indices": np.arange(200)[:, None]}
    lucky = make_solver(solver, stop_on="batch", n_iterations=200, **settings).minimize(objective)
    full = make_solver(solver, n_iterations=200, **settings).minimize(objective)
    assert (lucky.status, lucky.n_iterations, lucky.converged) == ("batch_threshold", 0, False)
    assert (full.status, full.n_iterations, full.converged) == ("max_iterations", 200, False)


@each_exact_solver
@pytest.mark.parametrize(("scale", "start"), [(1e-9, 0), (1, 0), (1e9, 0), (1, 1e6)])
def test_full_test_is_free_of_units_and_of_the_start(solver, scale, start):
    X, y = make_data()
    expected = scale * np.linalg.lstsq(np.c_[np.ones(200), X], y)[0]
    result = make_solver(solver).minimize(fs.MeanSquaredError(X, scale * y), np.full(6, start))
    assert result.converged
    np.testing.assert_allclose(result.minimum, expected, atol=1e-4 * scale)


@each_exact_solver
def test_full_test_holds_each_target_to_its_own_units(solver):
    (X, y), scales = make_data("targets"), np.array([1e-6, 1, 1e6])
    result = make_solver(solver).minimize(fs.MeanSquaredError(X, scales * y))
    expected = np.linalg.lstsq(np.c_[np.ones(200), X], y)[0]
    np.testing.assert_allclose(result.minimum.reshape(3, 6).T / scales, expected, atol=1e-4)


def test_a_full_batch_run_from_the_optimum_takes_no_step():
    solver, objective = fs.AdaGrad(learning_rate=0.5, batch_size=200), make_objective(l1=0.05)
    optimum = solver.minimize(objective).minimum
    result = solver.minimize(objective, optimum)
    assert (result.status, result.n_iterations) == ("converged", 0)
    np.testing.assert_array_equal(result.minimum, optimum)


@each_sampling_solver
@pytest.mark.parametrize(("steps", "threshold"), [(0, 0), (6, 1e9), (500, 0)])
def test_no_full_test_in_under_a_pass_or_at_threshold_zero(solver, steps, threshold):
    result = fixed_steps(steps, solver, accuracy_threshold=threshold).minimize(make_objective(n=200))
    assert (result.status, result.n_iterations, result.residual) == ("max_iterations", steps, None)


@each_loss
@pytest.mark.parametrize(
    ("solver", "threshold", "settings"),
    [
        *[(solver, 0.3, {}) for solver in ("adagrad", "sgd", "inner", "momentum", "stochastic-lbfgs")],
        *[(solver, 1e-3, {}) for solver in ("saga", "cyclic", "shuffled")],
        *[
            ("adagrad", 0.3, {"batch_size": size, "proximal_l2": flag})
            for size in (1, 200)
            for flag in (True, False)
        ],
    ],
    ids=str,
)
def test_own_test_stops_where_the_twin_does(loss, solver, threshold, settings):
    (native, twin), row = make_twins(loss, l2=0.1), SOLVERS[solver]
    settings = row.settings | settings | {"n_iterations": 5000, "accuracy_threshold": threshold}
    if row.kind in (fs.SGD, fs.SAGA):  # the twins of automatic rates have no such test
        settings["learning_rate"] = 0.01 if solver == "momentum" else 0.02
    start = np.cos(np.arange(native.dimension))
    textbook = {"precondition": False} if row.kind is fs.CoordinateDescent else {}
    result = row.kind(stop_on="batch", **settings, **textbook).minimize(native, start)
    assert result.status == "batch_threshold"
    assert_follows(result, row.twin(twin, start, **settings))


@pytest.mark.parametrize(("theta", "tie"), [(0.0, 0.5), (4.0, 0.125)])
@solvers_where(lambda row: row.kind in (fs.AdaGrad, fs.SGD, fs.LBFGS) and row is not SOLVERS["auto"])
def test_only_adagrad_stops_on_a_tie_of_the_gradient_norm(solver, theta, tie):
    objective = fs.MeanSquaredError([[0.0]], [theta - 0.5])  # the gradient is (0.5, 0)
    for threshold, steps in [(1.001 * tie, 0), (tie, solver != "adagrad"), (0.999 * tie, 1)]:
        solve = fixed_steps(1, solver, stop_on="batch", accuracy_threshold=threshold).minimize
        assert solve(objective, [theta, 0]).n_iterations == steps


@pytest.mark.parametrize(
    ("solver", "settings", "stops_on_tie"), [("saga", {"learning_rate": 1}, False), ("cyclic", {}, True)]
)
def test_a_test_of_the_change_follows_its_step(solver, settings, stops_on_tie):
    objective = fs.MeanSquaredError([[0.0]], [4.0])  # one step goes from 3 to 4
    for threshold, stops in [(0.251, True), (0.25, stops_on_tie), (0.249, False)]:
        solve = fixed_steps(9, solver, stop_on="batch", accuracy_threshold=threshold, **settings).minimize
        result = solve(objective, [3, 0])
        assert (result.status, result.n_iterations) == ("batch_threshold", 1 if stops else 2)


@pytest.mark.parametrize(
    ("solver", "n", "cap"),
    [
        (fs.AdaGrad(learning_rate=0.01, batch_size=2), 50, 10_000),
        (fs.AdaGrad(learning_rate=0.01, batch_size=2), 1000, 50_000),
        (fs.SGD(learning_rate=0.01), 200, 20_000),
        (fs.SAGA(learning_rate=0.01), 200, 20_000),
        (fs.SGD(), 200, 200_000),
        (fs.SAGA(accuracy_threshold=1e-20), 200, 200_000),
        (fs.CoordinateDescent(), 200, 1000),
    ],
)
def test_reaching_the_cap_warns(solver, n, cap):
    X, y = make_data(n=n)
    objective = fs.MeanSquaredError(X[:, :1] + 0.01 * X, y)
    with pytest.warns(fs.ConvergenceWarning, match=type(solver).__name__) as caught:
        result = solver.minimize(objective)
    assert (result.status, result.n_iterations, result.converged) == ("max_iterations", cap, False)
    assert result.residual > solver.accuracy_threshold
    assert [warning.filename for warning in caught] == [__file__]


@each_solver
def test_reaching_a_chosen_limit_does_not_warn(solver):
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = make_solver(solver, n_iterations=1).minimize(make_objective("logistic"))
    assert (result.status, caught) == ("max_iterations", [])


@pytest.mark.parametrize("solver", [fs.AdaGrad(learning_rate=0.01), fs.SGD(learning_rate=0.01, batch_size=2)])
def test_at_a_given_rate_hinge_runs_to_the_cap_without_a_warning(solver):
    result = solver.minimize(make_objective("hinge"))
    assert (result.status, result.n_iterations, result.residual) == ("max_iterations", 10_000, None)


@pytest.mark.parametrize("solver", [fs.AdaGrad(learning_rate="auto"), fs.SAGA(), fs.LBFGS()])
@pytest.mark.parametrize("offset", [1e5, 1e6, 1e7])
@pytest.mark.filterwarnings("ignore::finitesum.ConvergenceWarning")
def test_a_large_float32_intercept_excuses_no_weight(solver, offset):
    X, y = make_data(dtype=np.float32)
    y += np.float32(offset)
    result = solver.minimize(fs.MeanSquaredError(X, y))
    least = np.linalg.lstsq(np.c_[np.ones(len(X)), X], y.astype(float))[0]
    assert result.converged or not isinstance(solver, fs.LBFGS)
    assert not result.converged or np.abs(result.minimum[1:] - least[1:]).max() < 1e-3
