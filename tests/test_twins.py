"""Each solver takes the steps of its twin in finitesum.reference."""

import finitesum as fs
import numpy as np
import pytest
import scipy.sparse
from finitesum import reference
from problems import (
    SOLVERS,
    assert_follows,
    build,
    each_dtype,
    each_loss,
    each_target_kind_in_one_dtype,
    fixed_steps,
    make_data,
    make_point,
    make_twins,
    penalties_for,
    solvers_where,
)

each_stepwise_solver = solvers_where(lambda row: row.twin)
each_batch_solver = solvers_where(lambda row: row.twin and "batch_size" in row.settings)
each_sampling_solver = solvers_where(lambda row: row.twin and row.samples)
each_subgradient_solver = solvers_where(lambda row: row.twin and row.kind in (fs.AdaGrad, fs.SGD))
WIDTHS = [1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 33, 47, 64, 70]


def assert_equals_twin(solver, objectives, **settings):
    native, twin = objectives
    row, start = SOLVERS[solver], make_point(native) / 2  # near enough that no sweep needs a line search
    if solver == "adagrad":
        # With a tiny epsilon the first step is sign(g), which magnifies rounding wherever g is nearly 0.
        settings = {"learning_rate": 0.5 / native.dimension, "epsilon": 1e-3} | settings
    settings = row.settings | {"n_iterations": 14 if row.samples else 2} | settings
    textbook = {} if row.samples else {"precondition": False}
    result = fixed_steps(solver=solver, **settings, **textbook).minimize(native, start)
    assert_follows(result, row.twin(twin, start, **settings), f"{twin.n_outputs} outputs of {twin.X.shape}")


@each_stepwise_solver
@each_loss
@each_dtype
def test_widths_and_output_counts(solver, loss, dtype):
    for i, p in enumerate(WIDTHS):
        assert_equals_twin(solver, make_twins(loss, 150, p, dtype, outputs=2 + i % 7))


@each_batch_solver
@each_loss
@each_dtype
def test_batch_sizes(solver, loss, dtype):
    for p, batch_size in [(5, 1), (33, 1), (16, 3), (9, 16), (70, 37), (3, 149), (17, 150), (4, 1000)]:
        assert_equals_twin(solver, make_twins(loss, 150, p, dtype), batch_size=batch_size)


@each_target_kind_in_one_dtype
@pytest.mark.parametrize(
    ("solver", "n", "p", "settings"),
    [
        *[(solver, 1, 3, {}) for solver in ("adagrad", "sgd", "saga")],
        *[(solver, 60, 2051, {}) for solver in ("sgd", "saga")],
        ("adagrad", 60, 2051, {"batch_size": 1}),
        ("adagrad", 300, 2051, {"batch_size": 129}),
        ("adagrad", 9000, 33, {"batch_size": 7001}),
        ("stochastic-lbfgs", 5000, 33, {"batch_size": 4099, "pair_batch_size": 4500}),
        ("cyclic", 9000, 33, {}),
        ("cyclic", 20, 131, {}),
    ],
    ids=str,
)
def test_extreme_shapes(loss, dtype, solver, n, p, settings):
    assert_equals_twin(solver, make_twins(loss, n, p, dtype, **penalties_for(solver)), **settings)


@each_stepwise_solver
@each_target_kind_in_one_dtype
def test_penalties(solver, loss, dtype):
    for p, l1, l2, fit_intercept in [
        (1, 0.1, 0, True),
        (15, 0, 0.3, True),
        (16, 0.1, 0.3, True),
        (33, 0.1, 0.3, False),
    ]:
        penalties = penalties_for(solver, l1, l2)
        assert_equals_twin(solver, make_twins(loss, 150, p, dtype, fit_intercept=fit_intercept, **penalties))


@each_target_kind_in_one_dtype
@pytest.mark.parametrize(
    ("solver", "settings"),
    [
        ("adagrad", {"proximal_l2": False}),
        ("adagrad", {"proximal_l2": False, "batch_size": 1}),
        *[(solver, {"learning_rate": [0.01, 0.03, 0.02]}) for solver in ("sgd", "inner", "momentum", "saga")],
        ("inner", {"conservative": [0, 2, 0.5]}),
        ("momentum", {"inner_iterations": 2, "conservative": 1}),
        ("momentum", {"conservative": 100}),
        ("stochastic-lbfgs", {"step_length": [0.01, 0.03, 0.02]}),
        ("stochastic-lbfgs", {"scale_initial_hessian": False}),
        ("stochastic-lbfgs", {"pair_interval": 1, "pair_batch_size": 150}),
        ("stochastic-lbfgs", {"pair_interval": 2, "pair_batch_size": 1, "memory": 1}),
        ("stochastic-lbfgs", {"pair_indices": [[3, 3, 149], [0, 7, 9]]}),
        ("cyclic", {"positive": True}),
        ("cyclic", {"skip_first": True}),
        ("shuffled", {"seed": 5}),
    ],
    ids=str,
)
def test_options(loss, dtype, solver, settings):
    assert_equals_twin(solver, make_twins(loss, 150, 9, dtype, **penalties_for(solver)), **settings)


@each_sampling_solver
def test_batch_indices_override_batch_size(solver):
    # A row of n indices or more is still a list of rows, not "all terms".
    for width in [1] if solver == "saga" else [1, 5, 20, 33]:
        indices = np.random.default_rng(0).integers(20, size=(15, width))
        assert_equals_twin(solver, make_twins("logistic", 20, 9), batch_indices=indices)


@each_subgradient_solver
@each_dtype
def test_hinge(solver, dtype):
    for p, batch_size in [(5, 1), (33, 1), (16, 3), (70, 37), (17, 150)]:
        objectives = make_twins("hinge", 150, p, dtype, **penalties_for(solver))
        assert_equals_twin(solver, objectives, batch_size=batch_size)


@each_subgradient_solver
@each_dtype
@pytest.mark.parametrize("sampling", ["uniform", "shuffle", "sequential"])
def test_samplings_and_averaging(solver, dtype, sampling):
    objectives = make_twins("softmax", 11, 9, dtype, **penalties_for(solver))
    for batch_size in (1, 4, 10, 11):
        for average in (False, True):
            assert_equals_twin(solver, objectives, batch_size=batch_size, sampling=sampling, average=average)


@each_loss
@pytest.mark.parametrize("half_life", [None, 3, 200])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_automatic_rate_from_zero_on_rough_data(loss, half_life, fit_intercept):
    X, y = make_data(loss, 300, 7)
    X[:, 0] += 50
    X[:, 1] = np.exp(3 * X[:, 1]) * (X[:, 2] > 0.5)
    X[:, 3], X[:, 4], X[0, 6], X[150], X[:, 5] = X[:, 3] > 0, X[:, 4] > 1.5, 1e6, 1e4, 2
    if loss in ("squared", "huber"):
        y[[1, 200]] = 1e5
    options = {"l1": 1e-3, "l2": 0.01, "fit_intercept": fit_intercept}
    settings = {"n_iterations": 5, "sampling": "sequential", "half_life": half_life}
    expected = reference.adagrad(build(loss, X, y, reference, **options), **settings).minimum
    for storage in (np.asarray, scipy.sparse.csr_array):
        result = fs.AdaGrad(accuracy_threshold=0, **settings).minimize(build(loss, storage(X), y, **options))
        np.testing.assert_allclose(result.minimum, expected, rtol=1e-7, atol=1e-12)


@each_stepwise_solver
@each_loss
def test_sample_weights(solver, loss):
    objectives = make_twins(loss, 150, 9, sample_weight=np.arange(150) % 4, **penalties_for(solver))
    # With an automatic rate, rows would be drawn by importance.
    settings = {"learning_rate": 0.01} if SOLVERS[solver].kind in (fs.SGD, fs.SAGA) else {}
    assert_equals_twin(solver, objectives, **{"sampling": "shuffle"} if solver == "auto" else settings)
    if SOLVERS[solver].kind is fs.SGD:
        assert_equals_twin(solver, objectives, sampling="shuffle")
