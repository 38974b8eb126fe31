"""Solvers reach the optimum that SciPy finds, and say "converged" nowhere else."""

import warnings
from functools import cache

import finitesum as fs
import numpy as np
import pytest
import scipy.sparse
from finitesum import reference
from problems import (
    SMOOTH_LOSSES,
    SOLVERS,
    build,
    each_dtype,
    each_exact_solver,
    each_full_batch_solver,
    each_loss,
    each_solver,
    each_subgradient_solver,
    make_data,
    make_objective,
    make_point,
    make_solver,
    make_twins,
    scipy_minimum,
    solvers_where,
)
from sklearn.linear_model import ElasticNet, LogisticRegression
from sklearn.svm import SVC

PENALTIES = {
    "none": {},
    "l2": {"l2": 0.1},
    "l1": {"l1": 0.03},
    "both": {"l1": 0.03, "l2": 0.1},
    "no-intercept": {"l2": 0.01, "fit_intercept": False},
}
COLUMNS = {
    "plain": lambda X: X,
    "one-large-one-shifted": lambda X: X * [1e5, 1, 1, 1, 1, 1] + [0, 1e4, 0, 0, 0, 0],
    "graded": lambda X: X * np.logspace(-4, 4, 6),
    "tiny": lambda X: X * 1e-6,
    "shifted": lambda X: X + 100,
    "constant-and-zero": lambda X: X * [0, 0, 1, 1, 1, 1] + [0, 0.3, 0, 0, 0, 0],
    "repeated": lambda X: X[:, [0, 0, 1, 2, 3, 3]],
}
each_penalty = pytest.mark.parametrize("penalty", PENALTIES)


class Problem:
    """Data that float32 holds exactly, so that one optimum serves both dtypes."""

    def __init__(self, loss, penalty, columns="plain", positive=False):
        X, y = make_data(loss, 200, 6, np.float32)
        X = COLUMNS[columns](X).astype(np.float32)
        self.objective = lambda dtype=np.float64: build(loss, X, y, dtype=dtype, **PENALTIES[penalty])
        self.twin = build(loss, X, y, reference, dtype=np.float64, **PENALTIES[penalty])
        self.minimum = scipy_minimum(self.twin, positive)

    def assert_solved(self, result, tolerance=None):
        tolerance = tolerance or (1e-4 if result.minimum.dtype == np.float32 else 1e-6)
        assert self.twin.value(result.minimum) == pytest.approx(self.twin.value(self.minimum), rel=tolerance)


make_problem = cache(Problem)


def in_alternating_dtypes(rows, columns):
    """Every pair once, in dtypes laid out like a chessboard, so that each row and each column meets both."""
    return [
        (row, column, ("float32", "float64")[(i + j) % 2])
        for i, row in enumerate(rows)
        for j, column in enumerate(columns)
    ]


each_loss_and_penalty = pytest.mark.parametrize(
    ("loss", "penalty", "dtype"), in_alternating_dtypes(SMOOTH_LOSSES, PENALTIES)
)


@each_solver
@each_loss_and_penalty
def test_grid(solver, loss, penalty, dtype):
    row, problem = SOLVERS[solver], make_problem(loss, penalty)
    solve = make_solver(solver, n_iterations=row.budget).minimize
    if problem.twin.l1 and not row.takes_l1:
        with pytest.raises(ValueError, match=r"l1.*SAGA"):
            solve(problem.objective(dtype))
    elif row.budget:
        problem.assert_solved(solve(problem.objective(dtype)), 0.01)
    else:
        result = solve(problem.objective(dtype))
        assert result.converged
        problem.assert_solved(result)
        np.testing.assert_array_equal(result.minimum == 0, problem.minimum == 0)


@each_loss_and_penalty
@pytest.mark.parametrize(("solver", "settings"), [("adagrad", {"learning_rate": 0.5}), ("sgd", {})], ids=str)
def test_sampling_solvers_converge_on_all_terms(loss, dtype, penalty, solver, settings):
    problem = make_problem(loss, penalty)
    result = make_solver(solver, batch_size=200, **settings).minimize(problem.objective(dtype))
    assert result.converged
    problem.assert_solved(result)


@pytest.mark.parametrize("loss", ["squared", "targets", "logistic", "softmax"])
@pytest.mark.parametrize(("l1", "l2"), [(0.03, 0), (0.03, 0.1)])
def test_penalties_mean_what_they_do_in_scikit_learn(loss, l1, l2):
    (X, y), strength = make_data(loss), l1 + l2
    objective, common = build(loss, X, y, l1=l1, l2=l2), {"l1_ratio": l1 / strength, "tol": 1e-10}
    if isinstance(objective, fs.MeanSquaredError):
        model = ElasticNet(strength, **common)
    else:
        model = LogisticRegression(
            C=1 / (200 * strength), solver="saga", max_iter=5000, random_state=0, **common
        )
    coef, _ = objective.split(fs.LBFGS(accuracy_threshold=1e-9).minimize(objective).minimum)
    np.testing.assert_allclose(coef, model.fit(X, y).coef_.squeeze(), atol=1e-6, strict=True)


@each_loss
@pytest.mark.parametrize("penalty", ["none", "both"])
def test_the_reference_lbfgs_finds_the_same_optimum(loss, penalty):
    problem = make_problem(loss, penalty)
    problem.assert_solved(reference.lbfgs(problem.twin, n_iterations=60, accuracy_threshold=1e-7))


@each_loss
@pytest.mark.parametrize("positive", [False, True])
def test_the_reference_proximal_newton_finds_the_same_optimum(loss, positive):
    problem = make_problem(loss, "both", positive=positive)
    problem.assert_solved(reference.proximal_newton(problem.twin, positive=positive, n_iterations=8))


@each_loss
@each_penalty
@pytest.mark.parametrize(
    "settings", [{"precondition": False}, {"memory": 1}, {"scale_initial_hessian": False}], ids=str
)
def test_lbfgs_options_keep_the_optimum(loss, penalty, settings):
    problem = make_problem(loss, penalty)
    problem.assert_solved(fs.LBFGS(**settings).minimize(problem.objective()))


@each_loss
@each_penalty
@pytest.mark.parametrize("solver", ["newton", "cyclic"])
def test_positive_weights(solver, loss, penalty):
    problem = make_problem(loss, penalty, positive=True)
    objective = problem.objective()
    for start in (None, make_point(objective), make_problem(loss, penalty).minimum):
        result = make_solver(solver, positive=True).minimize(objective, start)
        assert result.converged
        assert objective.split(result.minimum)[0].min() >= 0
        problem.assert_solved(result)


@each_full_batch_solver
@pytest.mark.parametrize(
    ("loss", "penalty", "dtype"), in_alternating_dtypes(SMOOTH_LOSSES, ["none", "l2", "l1"])
)
def test_far_starts(solver, loss, dtype, penalty):
    problem = make_problem(loss, penalty)
    objective = problem.objective(dtype)
    for distance in (30, 1e3):
        result = make_solver(solver).minimize(objective, distance * make_point(objective))
        assert result.converged
        problem.assert_solved(result)


@each_loss
@pytest.mark.parametrize("solver", ["lbfgs", "newton", "cyclic"])
@pytest.mark.parametrize("columns", COLUMNS)
def test_awkward_columns(solver, loss, columns):
    for penalty in ("none", "l2", "l1"):
        problem = make_problem(loss, penalty, columns)
        result = make_solver(solver).minimize(problem.objective())
        assert result.converged, penalty
        problem.assert_solved(result)


@pytest.mark.parametrize("solver", ["saga", "lbfgs", "newton", "cyclic"])
@each_loss
@each_dtype
@pytest.mark.parametrize("columns", COLUMNS)
def test_a_run_ends_at_the_optimum_or_warns(solver, loss, dtype, columns):
    for penalty, distance in [("none", 0), ("l2", 30), ("l1", 1e3), ("l2", 1e6)]:
        problem = make_problem(loss, penalty, columns)
        objective = problem.objective(dtype)
        start = distance * make_point(objective)
        with warnings.catch_warnings(record=True, action="always") as caught:
            result = make_solver(solver).minimize(objective, start)
        assert [warning.category for warning in caught] == [fs.ConvergenceWarning] * (
            result.status == "max_iterations"
        )
        if result.converged:
            problem.assert_solved(result)
        elif not caught:
            assert (solver, result.status) == ("saga", "plateau")
            problem.assert_solved(result, 0.01)


NEARLY_PARALLEL = {
    "shifted-without-intercept": (lambda X: X + 1e5, False),
    "one-common-column": (lambda X: X[:, :1] + 1e-4 * X, True),
    "one-large-row": (lambda X: np.r_[1e6 * X[:1], X[1:]], True),
}


@solvers_where(lambda row: "step_length" not in row.settings)  # a fixed one overflows here
@pytest.mark.parametrize("columns", NEARLY_PARALLEL)
@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
def test_small_slopes_on_nearly_parallel_columns_are_not_convergence(solver, columns, storage):
    (X, y), (distort, fit_intercept) = make_data(), NEARLY_PARALLEL[columns]
    X = distort(X)
    objective = fs.MeanSquaredError(storage(X), y, fit_intercept=fit_intercept)
    least = objective.value(np.linalg.lstsq(np.c_[np.full(200, fit_intercept), X], y)[0])
    result = make_solver(solver, n_iterations=2000).minimize(objective)
    assert not result.converged or objective.value(result.minimum) == pytest.approx(least, rel=1e-5)


@each_full_batch_solver
@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
def test_a_shift_of_the_columns_only_moves_the_intercept(solver, loss, storage):
    X, y = make_data(loss)
    plain, shifted = (make_solver(solver).minimize(build(loss, storage(data), y)) for data in (X, X + 100))
    assert shifted.converged
    np.testing.assert_allclose(shifted.minimum[1:], plain.minimum[1:], atol=1e-4)


@each_full_batch_solver
@pytest.mark.parametrize("penalty", [{"l2": 0.05}, {"l1": 0.003}])
def test_rounding_along_what_softmax_ignores_stalls_no_run(solver, penalty):
    for rng in map(np.random.default_rng, range(150)):  # it strikes a few problems in a hundred
        objective = fs.CrossEntropyLoss(rng.normal(size=(200, 6)), rng.integers(3, size=200), **penalty)
        assert make_solver(solver, accuracy_threshold=1e-13).minimize(objective).converged


@each_subgradient_solver
@each_dtype
@pytest.mark.parametrize("weights", [None, np.arange(200) % 4 + 1], ids=["even", "weighted"])
def test_hinge_reaches_the_support_vector_machine(solver, dtype, weights):
    X, y = make_data("hinge", dtype=dtype)
    objective = fs.HingeLoss(X, y, l2=0.1, sample_weight=weights)
    model = SVC(kernel="linear", C=1 / (0.1 * (200 if weights is None else weights.sum())), tol=1e-6)
    model.fit(X, y, weights)
    result = make_solver(solver, n_iterations=SOLVERS[solver].budget).minimize(objective)
    assert (result.status, result.residual) == ("max_iterations", None)
    least = objective.value(np.append(model.intercept_, model.coef_))
    assert objective.value(result.minimum) == pytest.approx(least, rel=0.01)


@each_exact_solver
@pytest.mark.parametrize(("delta", "offset"), [(0.01, 0), (1, 1e3), (1e6, 0)])
def test_huber_with_outliers_ends_at_the_optimum_or_says_so(solver, delta, offset):
    X, y = make_data()
    y[::10] = 1e6
    objective, twin = (module.HuberLoss(X, y + offset, delta=delta) for module in (fs, reference))
    result = make_solver(solver, n_iterations=200_000 if solver == "saga" else 1000).minimize(objective)
    assert result.converged or solver == "saga"
    assert not result.converged or abs(twin.gradient(result.minimum)).max() < 1e-4 * delta


@each_full_batch_solver
@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_more_columns_than_rows(solver, loss):
    objective, twin = make_twins(loss, 30, 50, l1=0.05, l2=0.1)
    result = make_solver(solver).minimize(objective)
    assert twin.value(result.minimum) == pytest.approx(twin.value(scipy_minimum(twin)), rel=1e-6)


@each_exact_solver
def test_a_separating_start_goes_on_to_the_penalised_optimum(solver):
    X, _ = make_data(n=100)
    objective, twin = (module.LogisticLoss(X, X.sum(axis=1) > 0, l2=0.1) for module in (fs, reference))
    result = make_solver(solver).minimize(objective, [0, 50, 50, 50, 50, 50])
    np.testing.assert_allclose(result.minimum, scipy_minimum(twin), atol=1e-3)


@each_full_batch_solver
@each_loss
@each_dtype
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_restart_from_the_optimum_takes_no_step(solver, loss, dtype, order):
    objective = make_objective(loss, 90, 5, dtype, l1=0.01, l2=0.01)
    optimum = make_solver(solver).minimize(objective).minimum
    result = make_solver(solver).minimize(objective, optimum.reshape(-1, 6).squeeze().copy(order))
    assert (result.status, result.n_iterations) == ("converged", 0)
    np.testing.assert_array_equal(result.minimum, optimum)
