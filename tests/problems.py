"""The tables of losses and solvers, and the problems and comparisons that the test files share.

A row in `LOSSES` or `SOLVERS` enrols a loss or a solver in every general test.
"""

import dataclasses
import re
import tracemalloc
from collections.abc import Callable
from contextlib import contextmanager

import finitesum as fs
import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from finitesum import reference


@dataclasses.dataclass
class Loss:
    kind: str  # the class, in finitesum and in its reference
    targets: Callable  # from the true margins and a random generator
    several_outputs: bool = False
    smooth: bool = True  # if not, it is for `each_subgradient_solver` only, and `each_loss` leaves it out
    options: dict = dataclasses.field(default_factory=dict)


@dataclasses.dataclass
class Solver:
    kind: type
    twin: Callable | None  # that takes the same steps
    settings: dict
    budget: int | None = None  # iterations to come within 1%; None if it must converge under its defaults
    takes_l1: bool = True
    samples: bool = True
    # For comparing paths, where the solver would otherwise magnify rounding by a Hessian's condition number.
    steady: dict = dataclasses.field(default_factory=dict)


def noisy(z, rng):
    return z + 0.3 * rng.standard_normal(z.shape)


def binary(z, rng):
    return z + rng.logistic(size=z.shape) > 0


LOSSES = {
    "squared": Loss("MeanSquaredError", noisy),
    "targets": Loss("MeanSquaredError", noisy, several_outputs=True),
    "logistic": Loss("LogisticLoss", binary),
    "softmax": Loss(
        "CrossEntropyLoss", lambda z, rng: (z + rng.gumbel(size=z.shape)).argmax(axis=1), several_outputs=True
    ),
    "huber": Loss("HuberLoss", lambda z, rng: z + 0.5 * rng.standard_t(3, z.shape), options={"delta": 2.5}),
    "hinge": Loss("HingeLoss", binary, smooth=False),
}
SOLVERS = {
    "adagrad": Solver(fs.AdaGrad, reference.adagrad, {"learning_rate": 0.1, "batch_size": 8}, 20_000),
    "auto": Solver(fs.AdaGrad, reference.adagrad, {"learning_rate": "auto", "batch_size": 8}, 50_000),
    "sgd": Solver(fs.SGD, reference.sgd, {}, 500_000),
    "inner": Solver(
        fs.SGD, reference.sgd, {"batch_size": 8, "inner_iterations": 3, "conservative": 0.5}, 10_000
    ),
    "momentum": Solver(fs.SGD, reference.sgd, {"batch_size": 8, "momentum": 0.9}, 10_000, takes_l1=False),
    "saga": Solver(fs.SAGA, reference.saga, {}),
    "stochastic-lbfgs": Solver(
        fs.LBFGS,
        reference.stochastic_lbfgs,
        {"batch_size": 32, "pair_interval": 4, "memory": 3, "step_length": 0.01},
        2000,
        takes_l1=False,
    ),
    "lbfgs": Solver(fs.LBFGS, None, {}, samples=False, steady={"precondition": False}),
    "newton": Solver(fs.ProximalNewton, None, {}, samples=False),
    "cyclic": Solver(fs.CoordinateDescent, reference.coordinate_descent, {}, samples=False),
    "shuffled": Solver(
        fs.CoordinateDescent, reference.coordinate_descent, {"selection": "random"}, samples=False
    ),
}


def solvers_where(condition):
    return pytest.mark.parametrize("solver", [name for name, row in SOLVERS.items() if condition(row)])


SMOOTH_LOSSES = [name for name, row in LOSSES.items() if row.smooth]
each_loss = pytest.mark.parametrize("loss", SMOOTH_LOSSES)
each_loss_and_hinge = pytest.mark.parametrize("loss", LOSSES)
# One loss for each kind of target, for tests in which its formula plays no part.
each_target_kind = pytest.mark.parametrize("loss", ["squared", "targets", "logistic", "softmax"])
# Each kind of target once, and each dtype with one output and with several.
each_target_kind_in_one_dtype = pytest.mark.parametrize(
    ("loss", "dtype"),
    [("squared", np.float32), ("targets", np.float64), ("logistic", np.float64), ("softmax", np.float32)],
)
each_dtype = pytest.mark.parametrize("dtype", [np.float32, np.float64])
each_solver = pytest.mark.parametrize("solver", SOLVERS)
each_sampling_solver = solvers_where(lambda row: row.samples)
each_full_batch_solver = solvers_where(lambda row: not row.samples)
each_subgradient_solver = solvers_where(lambda row: row.kind in (fs.AdaGrad, fs.SGD))
each_exact_solver = solvers_where(lambda row: row.budget is None)


def make_data(loss="squared", n=200, p=5, dtype=np.float64, outputs=3):
    rng = np.random.default_rng([n, p])
    X = rng.standard_normal((n, p), dtype=dtype)
    weights = rng.standard_normal((p, outputs) if LOSSES[loss].several_outputs else p) / np.sqrt(p)
    return X, LOSSES[loss].targets(0.5 + X @ weights.astype(dtype), rng).astype(dtype)


def make_sparse_data(loss="squared", n=60, p=400, per_row=4, dtype=np.float64):
    """CSR with common, rare and empty columns. Rows vary in length, and every seventh is empty."""
    rng = np.random.default_rng([n, p])
    shares = 1 / np.arange(1, p + 1)
    X = rng.standard_normal((n, p), dtype) * (
        rng.random((n, p)) < per_row * rng.permutation(shares) / shares.sum()
    )
    X[3::7] = 0
    weights = rng.standard_normal((p, 3) if LOSSES[loss].several_outputs else p) / np.sqrt(per_row)
    return scipy.sparse.csr_array(X), LOSSES[loss].targets(0.5 + X @ weights, rng).astype(dtype)


def build(loss, X, y, module=fs, **keywords):
    return getattr(module, LOSSES[loss].kind)(X, y, **LOSSES[loss].options | keywords)


def make_objective(loss="squared", n=200, p=5, dtype=np.float64, **keywords):
    return build(loss, *make_data(loss, n, p, dtype), **keywords)


def make_twins(loss="squared", n=200, p=5, dtype=np.float64, outputs=3, **keywords):
    """The native objective and the reference's, on the same data."""
    X, y = make_data(loss, n, p, dtype, outputs)
    return build(loss, X, y, **keywords), build(loss, X, y, reference, **keywords)


def make_sparse_and_dense(loss="squared", n=60, p=400, per_row=4, dtype=np.float64, **keywords):
    X, y = make_sparse_data(loss, n, p, per_row, dtype)
    return build(loss, X, y, **keywords), build(loss, X.toarray(), y, **keywords)


def make_point(objective):
    size = objective.dimension
    return (np.random.default_rng(size).standard_normal(size) / np.sqrt(size)).astype(objective.dtype)


def penalties_for(solver, l1=0.01, l2=0.1):
    return {"l1": l1 * SOLVERS[solver].takes_l1, "l2": l2}


def make_solver(solver, **settings):
    return SOLVERS[solver].kind(**SOLVERS[solver].settings | settings)


def fixed_steps(n_iterations=50, solver="adagrad", **settings):
    """A solver that makes exactly `n_iterations` iterations."""
    return make_solver(solver, **{"n_iterations": n_iterations, "accuracy_threshold": 0} | settings)


def steady_steps(n_iterations, solver, **settings):
    """The same, on a path that rounding hardly changes."""
    return fixed_steps(n_iterations, solver, **SOLVERS[solver].steady | settings)


def scipy_minimum(twin, positive=False):
    """L-BFGS-B on the positive and negative parts of theta, in standardised coordinates."""
    centre = twin.X.mean(axis=0) * twin.fit_intercept
    spread = np.sqrt(((twin.X - centre) ** 2).mean(axis=0) + twin.l2)
    spread[spread < 1e-14] = 1
    block = np.diag(np.append(1, 1 / spread))
    block[0, 1:] = -centre / spread
    basis = np.kron(np.eye(twin.n_outputs), block)
    l1 = np.tile(twin.l1 * twin.is_weight * basis.diagonal(), 2)
    basis = np.hstack([basis, -basis])

    def value_and_gradient(parts):
        theta = basis @ parts
        return twin.value(theta) - twin.nonsmooth_value(theta) + l1 @ parts, twin.gradient(theta) @ basis + l1

    bounds = [(0, None)] * twin.dimension + [(0, 0 if positive and flag else None) for flag in twin.is_weight]
    found = scipy.optimize.minimize(value_and_gradient, np.zeros(len(l1)), jac=True, bounds=bounds, tol=1e-15)
    return basis @ found.x


def assert_close(actual, expected, dtype=np.float64, note=""):
    """Equal but for rounding, measured against the largest entry."""
    tolerance = 2e-5 if dtype == np.float32 else 1e-12
    np.testing.assert_allclose(
        actual, expected, rtol=0, atol=tolerance * np.abs(expected).max(), err_msg=note
    )


def assert_follows(result, twin_result, note=""):
    """A native run and its twin's ended in the same place and state, but for rounding."""
    dtype = twin_result.minimum.dtype
    assert (result.minimum.dtype, result.n_iterations) == (dtype, twin_result.n_iterations), note
    assert_close(result.minimum, twin_result.minimum, dtype, note)
    for name, expected in twin_result.state.items():
        # Changes and mean gradients are small differences, which carry the rounding of the argument.
        actual, size = getattr(result.state, name), np.abs(twin_result.minimum).max()
        assert actual.shape == expected.shape, f"{name}, {note}"
        assert_close(np.append(actual, size), np.append(expected, size), dtype, f"{name}, {note}")


def members(state):
    return {member.name: getattr(state, member.name) for member in dataclasses.fields(state)}


def assert_identical(result, expected):
    """Two runs ended in the same place and state, bit for bit."""
    np.testing.assert_array_equal(result.minimum, expected.minimum, strict=True)
    np.testing.assert_equal(members(result.state), members(expected.state))


def assert_same_run(result, expected, note=""):
    """Two float64 runs ended in the same way, place and state, but for rounding."""
    assert (result.status, result.n_iterations) == (expected.status, expected.n_iterations), note
    assert_close(result.minimum, expected.minimum, note=note)
    for name, member in members(expected.state).items():
        actual, size = getattr(result.state, name), np.abs(expected.minimum).max()
        if not isinstance(member, np.ndarray):
            assert actual == member, f"{name}, {note}"
        elif name not in (
            "residuals",
            "column_scales",
            "online_model",
        ):  # their layout is the storage's own affair
            assert_close(np.append(actual, size), np.append(member, size), note=f"{name}, {note}")


@contextmanager
def refused(*mentions, error=(ValueError, TypeError)):
    with pytest.raises(error) as caught:
        yield
    for mention in mentions:
        assert re.search(rf"(?<!\w){re.escape(str(mention))}(?!\w)", str(caught.value)), caught.value


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
