"""Bad input gets an error that names the argument and the value."""

from functools import partial

import finitesum as fs
import numpy as np
import pytest
from problems import (
    SOLVERS,
    build,
    each_dtype,
    each_loss,
    each_loss_and_hinge,
    each_sampling_solver,
    fixed_steps,
    make_data,
    make_objective,
    make_solver,
    penalties_for,
    refused,
    solvers_where,
)

NAN, INF = float("nan"), float("inf")
each_non_finite = pytest.mark.parametrize("bad", [NAN, INF, -INF])


def with_entry(array, index, value):
    array = np.array(array, dtype=float)
    array[index] = value
    return array


BAD_OPTIONS = {
    ("learning_rate", "step_length"): (-0.5, 0, NAN, INF, "big"),
    ("epsilon", "conservative"): (-0.5, NAN, INF, "big"),
    ("accuracy_threshold",): (-0.5, NAN, "big"),
    ("momentum",): (-0.5, 1, 2, NAN, "big"),
    ("n_iterations", "seed"): (-3, 2.5, NAN, "big"),
    ("batch_size", "inner_iterations", "memory", "pair_interval", "pair_batch_size"): (
        -3,
        0,
        2.5,
        NAN,
        "big",
    ),
    ("stop_on", "selection", "sampling"): ("never", 1),
    ("average", "proximal_l2", "scale_initial_hessian", "precondition", "positive", "skip_first"): ("no",),
    ("keep_pairs",): ("no",),
}


@pytest.mark.parametrize(
    ("kind", "name", "values"),
    [
        (kind, name, values)
        for kind in dict.fromkeys(row.kind for row in SOLVERS.values())
        for names, values in BAD_OPTIONS.items()
        for name in names
        if hasattr(kind, name)
    ],
)
def test_solver_parameters(kind, name, values):
    for value in values:
        with refused(name, value):
            kind(**{name: value})


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (fs.SGD, "learning_rate"),
        (fs.SGD, "conservative"),
        (fs.SAGA, "learning_rate"),
        (fs.LBFGS, "step_length"),
    ],
)
def test_bad_sequence(kind, name):
    for sequence, mention in [
        ([1, -0.5], -0.5),
        ([1, NAN], NAN),
        ([1, INF], INF),
        ([], (0,)),
        (np.ones((2, 3)), (2, 3)),
    ]:
        with refused(name, mention):
            kind(**{name: sequence})


@each_loss
@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[(name, bad) for name in ("l1", "l2") for bad in (-0.5, NAN, INF, "big")],
        ("dtype", "int32"),
        ("dtype", "float16"),
        ("fit_intercept", "no"),
    ],
)
def test_objective_parameters(loss, name, value):
    with refused(name, value):
        build(loss, *make_data(loss), **{name: value})


@pytest.mark.parametrize("shape", [(4,), (4, 2, 2), (0, 3), ()])
def test_shape_of_X(shape):
    with refused("X", shape):
        fs.MeanSquaredError(np.ones(shape), np.ones(shape[:1]))


@pytest.mark.parametrize("X", [[[1, 2], [3]], [["a"], ["b"]], np.ones((2, 2), complex), None], ids=repr)
def test_type_of_X(X):
    with refused("X"):
        fs.MeanSquaredError(X, [1, 2])


@pytest.mark.parametrize("shape", [(199,), (201,), (200, 0), (100, 2), (200, 2, 2)])
@each_loss
def test_shape_of_y(loss, shape):
    with refused("y", shape):
        build(loss, make_data()[0], np.ones(shape))


@pytest.mark.parametrize("loss", ["logistic", "softmax"])
def test_labels_are_one_column(loss):
    with refused("y", (200, 2)):
        build(loss, make_data()[0], np.ones((200, 2)))


@each_loss_and_hinge
@each_non_finite
def test_non_finite_y(loss, bad):
    X, y = make_data(loss)
    with refused("y[17]" if y.ndim == 1 else "y[17, 0]", bad, error=ValueError):
        build(loss, X, with_entry(y, 17, bad))


@pytest.mark.parametrize(
    ("loss", "keywords"), [("logistic", {}), ("hinge", {}), ("softmax", {"n_classes": 3})]
)
@pytest.mark.parametrize("label", [2.5, 0.5, -2.5, -1, 3])
def test_bad_label(loss, keywords, label):
    X, y = make_data(loss)
    with refused("y[17]", label, error=ValueError):
        build(loss, X, with_entry(y, 17, label), **keywords)


@pytest.mark.parametrize("n_classes", [1, 0, -3, 2.5, "big", 10**12])
def test_bad_class_count(n_classes):
    with refused("n_classes", n_classes):
        fs.CrossEntropyLoss(*make_data("softmax"), n_classes=n_classes)


@pytest.mark.parametrize(
    "weights", [np.zeros(200), np.ones(199), *[with_entry(np.ones(200), 17, bad) for bad in (-1, NAN, INF)]]
)
def test_bad_sample_weight(weights):
    with refused("sample_weight", error=ValueError):
        make_objective(sample_weight=weights)


@pytest.mark.parametrize("delta", [0, -0.5, NAN, "big"])
def test_bad_delta(delta):
    with refused("delta", delta):
        make_objective("huber", delta=delta)


@solvers_where(lambda row: row.kind not in (fs.AdaGrad, fs.SGD))
def test_hinge_is_refused_where_smoothness_is_needed(solver):
    objective = make_objective("hinge")
    for use in (
        make_solver(solver).minimize,
        lambda _: objective.hessian(np.zeros(6)),
        fs.HingeLoss.lipschitz_constant,
    ):
        with refused("AdaGrad", "SGD", error=ValueError):
            use(objective)


@each_non_finite
def test_hinge_does_not_hide_a_non_finite_cell(bad):
    X, y = make_data("hinge")
    objective = fs.HingeLoss(with_entry(X, (17, 4), bad), y)
    for use in (
        objective.value,
        objective.gradient,
        partial(fixed_steps(2000, batch_size=1).minimize, objective),
    ):
        with refused("X[17, 4]", bad, error=ValueError):
            use(np.ones(6))


def test_mixed_label_conventions():
    with refused("y", error=ValueError):
        fs.LogisticLoss(np.ones((3, 1)), [-1, 0, 1])


@each_loss
@each_dtype
@each_non_finite
def test_non_finite_cell_is_named(loss, dtype, bad):
    X, y = make_data(loss)
    objective = build(loss, with_entry(X, (17, 4), bad), y, dtype=dtype)
    with_l1 = build(loss, with_entry(X, (17, 4), bad), y, l1=0.01, dtype=dtype)
    uses = [
        objective.value,
        objective.gradient,
        objective.hessian,
        lambda theta: objective.gradient(theta, [3, 17]),
        lambda theta: objective.lipschitz_constant(),
        partial(fixed_steps(2000, batch_size=1).minimize, with_l1),
        partial(fixed_steps(1, batch_indices=[[17]]).minimize, with_l1),
        partial(fixed_steps(2000, "sgd", learning_rate=0.01).minimize, with_l1),
        partial(
            fixed_steps(8, "stochastic-lbfgs", batch_indices=[[0]] * 8, pair_indices=[[17]]).minimize,
            objective,
        ),
    ]
    for name, row in SOLVERS.items():
        for settings in ({}, {"accuracy_threshold": 0}, {"stop_on": "batch", "accuracy_threshold": 1e-9}):
            if "stop_on" in settings and row.kind is fs.ProximalNewton:
                continue
            uses.append(
                partial(make_solver(name, **settings).minimize, with_l1 if row.takes_l1 else objective)
            )
    for use in uses:
        with refused("X[17, 4]", bad, error=ValueError):
            use(np.ones(objective.dimension))


def test_proximal_newton_has_no_test_of_its_own():
    with refused("stop_on"):
        fs.ProximalNewton(stop_on="batch").minimize(make_objective())


def test_X_is_not_scanned_up_front():
    X, y = make_data()
    result = fs.AdaGrad(batch_indices=[[0, 1]], n_iterations=1).minimize(
        fs.MeanSquaredError(with_entry(X, 2, NAN), y)
    )
    assert np.isfinite(result.minimum).all()


@pytest.mark.parametrize("index", [200, -1, 1.5, NAN, 2**32, 2**40 + 1])
def test_index_that_is_not_a_row(index):
    for solver, name in [
        ("adagrad", "batch_indices"),
        ("saga", "batch_indices"),
        ("stochastic-lbfgs", "batch_indices"),
        ("stochastic-lbfgs", "pair_indices"),
    ]:
        with refused(name, index):
            fixed_steps(2, solver, **{name: [[0], [index]]}).minimize(make_objective())
    with refused("indices", index):
        make_objective().gradient(np.zeros(6), [2, index])


@pytest.mark.parametrize("shape", [(2, 0), (2, 2, 2)])
def test_shape_of_batch_indices(shape):
    with refused("batch_indices", shape):
        fixed_steps(2, batch_indices=np.zeros(shape, int)).minimize(make_objective())


@each_sampling_solver
def test_more_iterations_than_batch_indices(solver):
    with refused("batch_indices", "n_iterations", 7):
        fixed_steps(7, solver, batch_indices=[[0], [1]]).minimize(make_objective())


def test_more_pairs_than_pair_indices():
    with refused("pair_indices"):
        fixed_steps(12, "stochastic-lbfgs", pair_indices=[[0, 1]]).minimize(make_objective())


def test_saga_takes_no_batches():
    with refused("batch_indices", "SAGA"):
        fs.SAGA(batch_indices=[[0, 1]]).minimize(make_objective())


def test_empty_batch():
    with refused("indices"):
        make_objective().value(np.zeros(6), [])


@pytest.mark.parametrize(
    ("point", "mention"),
    [
        (np.ones(5), (5,)),
        (np.ones((3, 2)), (3, 2)),
        (with_entry(np.ones(6), 2, NAN), NAN),
        (np.full(6, INF), INF),
    ],
)
def test_bad_point(point, mention):
    objective = make_objective()
    with refused("start", mention):
        fixed_steps().minimize(objective, point)
    for method in (
        objective.value,
        objective.gradient,
        objective.hessian,
        lambda theta: objective.prox(theta, 1.0),
    ):
        with refused("theta", mention):
            method(point)


def test_a_transposed_matrix_is_not_a_point():
    with refused("start", (6, 3)):
        fs.LBFGS().minimize(make_objective("softmax"), np.ones((6, 3)))


@pytest.mark.parametrize(("step", "mention"), [(-0.5, -0.5), (NAN, NAN), (np.ones(4), (4,))])
def test_bad_prox_step(step, mention):
    with refused("step", mention):
        make_objective(l1=0.1).prox(np.ones(6), step)


@pytest.mark.parametrize(
    ("solver", "name", "value", "mention"),
    [
        *[
            (solver, name, *fault)
            for solver, name in [
                ("adagrad", "gradient_square_sum"),
                ("momentum", "velocity"),
                ("saga", "gradient_mean"),
                ("stochastic-lbfgs", "average_sum"),
                ("stochastic-lbfgs", "previous_average"),
                ("cyclic", "iterate"),
                ("adagrad", "iterate_sum"),
            ]
            for fault in [(np.ones(4), (4,)), (with_entry(np.ones(6), 2, NAN), NAN)]
        ],
        ("adagrad", "gradient_square_sum", with_entry(np.ones(6), 2, -0.5), -0.5),
        ("adagrad", "iteration", -3, -3),
        ("adagrad", "engine", "mt2203", "mt2203"),
        ("saga", "gradient_table", np.ones((199, 1)), 199),
        ("saga", "gradient_table", np.ones((200, 6)), (200, 6)),
        ("saga", "gradient_table", np.full((200, 1), INF), INF),
        ("lbfgs", "argument_changes", np.ones((2, 5)), (2, 5)),
        ("lbfgs", "argument_changes", np.ones((2, 6)), "gradient_changes"),
    ],
)
def test_bad_state(solver, name, value, mention):
    with refused(name, mention):
        state = SOLVERS[solver].kind.State(**{name: value})
        fixed_steps(solver=solver).minimize(make_objective(), np.zeros(6), state=state)


def test_misused_state_and_resume():
    solver, objective = fixed_steps(), make_objective()
    result = solver.minimize(objective)
    with refused("state", "start"):
        solver.minimize(objective, state=result.state)
    with refused("state", "dict"):
        solver.minimize(objective, result.minimum, state={"momentum": np.zeros(6)})
    with refused("resume", "start"):
        solver.minimize(objective, result.minimum, resume=result)
    with refused("resume", "SAGA", "AdaGrad"):
        fs.SAGA().minimize(objective, resume=result)
    with refused("resume"):
        solver.minimize(objective, resume=result.minimum)
    with refused("resume"):
        solver.minimize(make_objective(p=9), resume=result)


@pytest.mark.parametrize("n_threads", [0, 1.5, "all"])
def test_bad_thread_count(n_threads):
    with refused("n_threads", n_threads):
        fixed_steps().minimize(make_objective(), n_threads=n_threads)


def test_not_an_objective():
    with refused("objective", error=TypeError):
        fixed_steps().minimize(make_data())


@pytest.mark.parametrize(("dtype", "rate"), [(np.float32, 1e30), (np.float64, 1e200)])
@pytest.mark.parametrize("l1", [0, 0.01])
@pytest.mark.parametrize("stop_on", ["full", "batch"])
@each_sampling_solver
def test_divergence(dtype, rate, l1, stop_on, solver):
    name = "step_length" if SOLVERS[solver].kind is fs.LBFGS else "learning_rate"
    objective = make_objective(dtype=dtype, **penalties_for(solver, l1, 0))
    for sizes in (
        [{}, {"batch_size": 1}, {"batch_size": 200}] if "batch_size" in SOLVERS[solver].settings else [{}]
    ):
        with refused(name, "iteration", error=fs.DivergenceError):
            make_solver(solver, stop_on=stop_on, **{name: rate}, **sizes).minimize(objective)
    assert issubclass(fs.DivergenceError, ArithmeticError)


@pytest.mark.parametrize(("dtype", "epsilon"), [(np.float64, 0), (np.float32, 1e-60)])
def test_vanishing_epsilon_gives_no_nan(dtype, epsilon):
    # The unused intercept's step would be 0 / 0. Refusing the setting and taking no step are both sound.
    try:
        result = fixed_steps(epsilon=epsilon).minimize(make_objective(dtype=dtype, fit_intercept=False))
    except ValueError as error:
        assert "epsilon" in str(error)
    else:
        assert np.isfinite(result.minimum).all()
