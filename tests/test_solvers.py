"""What holds for solvers as objects, and steps that can be worked out by hand."""

import dataclasses
import pickle

import finitesum as fs
import numpy as np
import pytest
from problems import (
    assert_close,
    assert_identical,
    build,
    each_dtype,
    each_loss,
    each_solver,
    fixed_steps,
    make_data,
    make_objective,
    penalties_for,
)

DEFAULTS = {
    fs.AdaGrad: {"learning_rate": "auto", "batch_size": 128, "epsilon": 1e-8, "proximal_l2": True},
    fs.SGD: {
        "learning_rate": "auto",
        "batch_size": 1,
        "momentum": 0,
        "inner_iterations": 1,
        "conservative": 0,
    },
    fs.SAGA: {"learning_rate": "auto"},
    fs.LBFGS: {
        "batch_size": None,
        "memory": 10,
        "pair_interval": 10,
        "pair_batch_size": 100,
        "step_length": "auto",
    },
    fs.ProximalNewton: {"positive": False},
    fs.CoordinateDescent: {"selection": "cyclic", "positive": False, "skip_first": False},
}


@pytest.mark.parametrize("kind", DEFAULTS)
def test_defaults(kind):
    expected = DEFAULTS[kind] | {
        "n_iterations": None,
        "accuracy_threshold": 1e-5,
        "stop_on": "full",
        "seed": 777,
    }
    assert {name: getattr(kind(), name) for name in expected} == expected


@each_solver
def test_a_solver_is_immutable_reusable_and_picklable(solver):
    solver, objective = fixed_steps(9, solver), make_objective("softmax")
    result = solver.minimize(objective)
    assert_identical(solver.minimize(objective, np.zeros(18)), result)
    solver_copy, objective_copy = pickle.loads(pickle.dumps((solver, objective)))
    assert_identical(solver_copy.minimize(objective_copy), result)
    with pytest.raises(dataclasses.FrozenInstanceError):
        solver.seed = 1


@each_solver
@each_loss
def test_an_unused_intercept_keeps_its_start(solver, loss):
    objective = make_objective(loss, fit_intercept=False, **penalties_for(solver))
    result = fixed_steps(20, solver).minimize(objective, np.full(objective.dimension, 3.0))
    np.testing.assert_array_equal(result.minimum[::6], 3)


@each_dtype
def test_adagrad_has_epsilon_under_the_root(dtype):
    objective = fs.MeanSquaredError([[1.0]], [1e-4], dtype=dtype)
    result = fixed_steps(1, learning_rate=1, epsilon=1e-8).minimize(objective)
    np.testing.assert_allclose(result.minimum, np.sqrt(0.5), rtol=1e-6)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"learning_rate": [0.5, 0.25]}, 0.625),
        ({"learning_rate": [0.5, 0.25], "momentum": 0.5}, 0.875),
        ({"learning_rate": 0.5, "inner_iterations": 2, "conservative": [1, 0]}, 0.875),
    ],
    ids=str,
)
def test_two_sgd_iterations_from_zero_towards_one(settings, expected):
    objective = fs.MeanSquaredError([[0.0]], [1.0])
    assert fixed_steps(2, "sgd", **settings).minimize(objective).minimum.tolist() == [expected, 0]


def test_the_float32_mean_of_saga_does_not_drift_from_its_table():
    (X, y), solver = make_data(n=2000, dtype=np.float32), fixed_steps(10**6, "saga", learning_rate=0.02)
    state = solver.minimize(fs.MeanSquaredError(X, y), np.full(6, 10)).state
    assert state.gradient_table.shape == (2000, 1)
    expected = state.gradient_table[:, 0] @ np.c_[np.ones(2000), X] / 2000
    np.testing.assert_allclose(state.gradient_mean, expected, atol=1e-6)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_lbfgs_keeps_its_pairs_at_any_scale(scale):
    X, y = make_data()
    objective = fs.MeanSquaredError(X, scale * y)
    state = fixed_steps(40, "stochastic-lbfgs", pair_batch_size=200).minimize(objective).state
    assert state.argument_changes.shape == (3, 6)
    assert_close(state.gradient_changes, state.argument_changes @ objective.hessian(np.zeros(6)))


@each_loss
@pytest.mark.parametrize("solver", ["lbfgs", "newton", "cyclic"])
def test_no_iteration_goes_uphill(solver, loss):
    objective = make_objective(loss, l1=0.01)
    start = 20 * np.cos(np.arange(objective.dimension))
    values = [
        objective.value(fixed_steps(count, solver).minimize(objective, start).minimum) for count in range(25)
    ]
    assert np.diff(values).max() <= 1e-11 * values[-1]


@each_loss
@pytest.mark.parametrize(("penalties", "expected"), [({}, 3), ({"l1": 0.01}, 0), ({"l2": 0.01}, 0)], ids=str)
def test_coordinate_descent_moves_a_zero_column_only_for_a_penalty(loss, penalties, expected):
    X, y = make_data(loss)
    objective = build(loss, X * [0, 1, 1, 1, 1], y, **penalties)
    result = fs.CoordinateDescent().minimize(objective, np.full(objective.dimension, 3))
    np.testing.assert_allclose(result.minimum[1::6], expected, atol=1e-9)


@each_loss
def test_skip_first_fits_the_weights_to_the_given_intercept(loss):
    objective = make_objective(loss)
    result = fs.CoordinateDescent(skip_first=True).minimize(objective, np.arange(objective.dimension) / 9)
    np.testing.assert_array_equal(result.minimum[::6], np.arange(objective.dimension)[::6] / 9)
    assert np.abs(objective.split(objective.gradient(result.minimum))[0]).max() < 2e-5
