"""A resumed run equals the unbroken one bit for bit."""

import dataclasses
import pickle
from itertools import product

import finitesum as fs
import numpy as np
import pytest
from problems import (
    SOLVERS,
    assert_close,
    assert_follows,
    assert_identical,
    build,
    each_dtype,
    each_exact_solver,
    each_full_batch_solver,
    each_sampling_solver,
    each_solver,
    each_subgradient_solver,
    each_target_kind,
    each_target_kind_in_one_dtype,
    fixed_steps,
    make_data,
    make_objective,
    make_point,
    make_solver,
    make_twins,
    penalties_for,
)

VARIANTS = [
    *[(solver, {}) for solver in SOLVERS],
    *[
        (solver, {"batch_size": size})
        for solver in ("adagrad", "inner", "momentum", "stochastic-lbfgs")
        for size in (1, 128, 200)
    ],
    *[(solver, {"learning_rate": [0.01, 0.003, 0.02]}) for solver in ("sgd", "momentum", "saga")],
    ("adagrad", {"proximal_l2": False}),
    ("inner", {"conservative": [0, 2, 0.5]}),
    ("stochastic-lbfgs", {"step_length": [0.01, 0.003, 0.02], "pair_interval": 7}),
    ("lbfgs", {"precondition": False, "memory": 2}),
    ("cyclic", {"positive": True, "skip_first": True}),
]


def assert_pieces_equal_one_run(objective, solver, **settings):
    pieces, result = (137, 1, 0, 112) if SOLVERS[solver].samples else (2, 1, 0, 3), None
    for steps in pieces:
        result = fixed_steps(steps, solver, **settings).minimize(objective, resume=result)
        assert result.n_iterations == steps
    assert_identical(result, fixed_steps(sum(pieces), solver, **settings).minimize(objective))


@each_target_kind_in_one_dtype
@pytest.mark.parametrize(("solver", "settings"), VARIANTS, ids=str)
def test_pieces_equal_one_run(loss, dtype, solver, settings):
    objective = make_objective(loss, 200, 19, dtype, **penalties_for(solver))
    # With a Hessian, or with several steps on all terms, this problem is solved to the last bit before the
    # pieces run out.
    uses_hessian = solver in ("lbfgs", "newton") and settings.get("precondition", True)
    is_solved = uses_hessian or (solver, settings) == ("inner", {"batch_size": 200})
    for threshold in (0,) if is_solved else (0, 1e-30):
        assert_pieces_equal_one_run(objective, solver, accuracy_threshold=threshold, **settings)


@pytest.mark.parametrize("solver", ["lbfgs", "newton"])
@pytest.mark.parametrize("loss", ["logistic", "softmax"])
@each_dtype
@pytest.mark.parametrize("l1", [0, 1e-6])
@pytest.mark.parametrize("n", [150, 12_000], ids=["whole Hessian", "sampled Hessian"])
def test_hessian_methods_resume_after_any_iteration(solver, loss, dtype, l1, n):
    # Separable classes under a weak penalty: the curvature keeps changing all the way.
    X, _ = make_data(n=n, p=19, dtype=dtype)
    y = X[:, : 2 if loss == "logistic" else 3].argmax(axis=1)
    objective = build(loss, X + X[:, -1:], y, l1=l1, l2=1e-7)
    whole, result, hessians = make_solver(solver).minimize(objective), None, set()
    for _ in range(whole.n_iterations):
        result = make_solver(solver, n_iterations=1).minimize(objective, resume=result)
        hessians.add(getattr(result.state, "hessian_iteration", result.state.iteration))
    assert result.converged
    assert whole.n_iterations >= 8
    assert len(hessians) >= 2
    assert_identical(result, whole)


@each_subgradient_solver
@each_dtype
@pytest.mark.parametrize("sampling", ["uniform", "shuffle", "sequential"])
def test_epochs_and_averages_go_on(solver, dtype, sampling):
    # The first piece ends inside an epoch, or exactly with one.
    for n, batch_size, average in product((20, 137), (1, 7), (False, True)):
        objective = make_objective("logistic", n, 19, dtype, **penalties_for(solver))
        assert_pieces_equal_one_run(
            objective, solver, sampling=sampling, batch_size=batch_size, average=average
        )


@pytest.mark.parametrize("chunks", [(1, 7, 992), (992, 1, 7)])
def test_chunks_in_sequence_equal_one_pass(chunks):
    (X, y), result = make_data(n=1000, p=20), None
    for rows in np.split(np.arange(1000), np.cumsum(chunks)[:-1]):
        solver = fixed_steps(len(rows), batch_indices=np.arange(len(rows))[:, None])
        result = solver.minimize(fs.MeanSquaredError(X[rows], y[rows], l1=0.01), resume=result)
    whole = fixed_steps(1000, batch_size=1, sampling="sequential").minimize(
        fs.MeanSquaredError(X, y, l1=0.01)
    )
    assert_close(result.minimum, whole.minimum)


@each_solver
@pytest.mark.parametrize(
    ("loss", "n", "p"),
    [("targets", 20, 70), ("logistic", 20, 70), ("squared", 3001, 9), ("softmax", 3001, 9)],
)
def test_wide_and_tall_data(solver, loss, n, p):
    assert_pieces_equal_one_run(make_objective(loss, n, p, np.float32, l2=0.01), solver)


@each_full_batch_solver
@each_target_kind
@pytest.mark.parametrize("n", range(195, 205))  # rounding decides where a run stalls
def test_pieces_that_go_on_past_the_optimum(solver, loss, n):
    objective, result = make_objective(loss, n, l1=0.01, l2=0.1), None
    for _ in range(20):
        result = fixed_steps(7, solver).minimize(objective, resume=result)
    assert_identical(result, fixed_steps(140, solver).minimize(objective))


def test_lbfgs_drops_its_pairs_only_once_converged():
    objective = make_objective("logistic", 200, 300, l2=0.01)
    kept, dropped = (fs.LBFGS(keep_pairs=keeps).minimize(objective) for keeps in (True, False))
    np.testing.assert_array_equal(dropped.minimum, kept.minimum)
    assert dropped.state.argument_changes is None
    assert fs.LBFGS(accuracy_threshold=1e-10).minimize(objective, resume=dropped).converged
    assert_identical(*(fixed_steps(3, "lbfgs", keep_pairs=k).minimize(objective) for k in (True, False)))


@each_solver
def test_a_resumed_run_converges_on_the_same_step(solver):
    objective, samples = make_objective("logistic"), SOLVERS[solver].samples
    settings = {"solver": solver, "accuracy_threshold": 0.05 if samples else 1e-8}
    whole = fixed_steps(10**6, **settings).minimize(objective)
    first = fixed_steps(13 if samples else 2, **settings).minimize(objective)
    rest = fixed_steps(10**6, **settings).minimize(objective, resume=first)
    assert (first.converged, rest.converged, whole.converged) == (False, True, True)
    assert_identical(rest, whole)


@each_sampling_solver
def test_batch_indices_restart_at_their_first_row(solver):
    indices = np.random.default_rng(0).integers(200, size=(30, 1 if solver == "saga" else 4))
    objective = make_objective()
    first = fixed_steps(None, solver, batch_indices=indices[:11]).minimize(objective)
    rest = fixed_steps(None, solver, batch_indices=indices[11:]).minimize(objective, resume=first)
    assert (first.n_iterations, rest.n_iterations) == (11, 19)
    assert_identical(rest, fixed_steps(30, solver, batch_indices=indices).minimize(objective))


@each_solver
@each_dtype
def test_a_state_survives_plain_lists_and_pickling(solver, dtype):
    objective, solve = make_objective("targets", dtype=dtype), fixed_steps(9, solver).minimize
    first, whole = solve(objective), fixed_steps(18, solver).minimize(objective)
    lists = {
        name: value.tolist() for name, value in vars(first.state).items() if isinstance(value, np.ndarray)
    }
    state = dataclasses.replace(first.state, **lists)
    assert_identical(solve(objective, first.minimum.tolist(), state=state), whole)
    assert_identical(solve(objective, resume=pickle.loads(pickle.dumps(first))), whole)


RAMP = np.linspace(0.1, 1, 18)


@pytest.mark.parametrize(
    ("solver", "members"),
    [
        ("adagrad", {"gradient_square_sum": RAMP}),
        ("adagrad", {"gradient_square_sum": RAMP[:, None]}),
        ("momentum", {"velocity": RAMP.reshape(3, 6)}),
        ("saga", {"gradient_table": np.cos(np.arange(600)).reshape(200, 3)}),
        ("stochastic-lbfgs", {"argument_changes": np.eye(18)[:5], "gradient_changes": np.eye(18)[:5] + RAMP}),
        (
            "stochastic-lbfgs",
            {"argument_changes": np.eye(18)[:2], "gradient_changes": np.array([RAMP, -RAMP])},
        ),
        ("stochastic-lbfgs", {"average_sum": RAMP, "previous_average": -RAMP}),
    ],
)
def test_a_hand_built_state_is_used_and_left_alone(solver, members):
    (native, twin), row = make_twins("softmax", l2=0.1), SOLVERS[solver]
    start, settings = make_point(native), row.settings | {"n_iterations": 9, "seed": 3}
    before = pickle.dumps((start, members))
    result = fixed_steps(solver=solver, **settings).minimize(native, start, state=row.kind.State(**members))
    assert pickle.dumps((start, members)) == before
    assert_follows(result, row.twin(twin, start, **settings, **members))


def test_the_iteration_positions_a_rate_sequence():
    objective, state = make_objective(), fs.SGD.State(iteration=4)
    result = fixed_steps(5, "sgd", learning_rate=[0.1, 0.02, 0.03]).minimize(
        objective, np.ones(6), state=state
    )
    expected = fixed_steps(5, "sgd", learning_rate=[0.02, 0.03, 0.1]).minimize(objective, np.ones(6))
    assert result.state.iteration == 9
    assert_close(result.minimum, expected.minimum)


@each_exact_solver
@pytest.mark.parametrize("change", ["start", "y", "penalty"])
def test_a_stale_state_does_not_change_the_optimum(solver, change):
    (X, y), solve = make_data(), make_solver(solver, accuracy_threshold=1e-9).minimize
    first = solve(fs.MeanSquaredError(X, y))
    objective = fs.MeanSquaredError(X, y + X[:, 0] * (change == "y"), l2=0.5 * (change == "penalty"))
    result = solve(objective, first.minimum + (change == "start"), state=first.state)
    np.testing.assert_allclose(result.minimum, solve(objective).minimum, atol=1e-7)


@each_solver
def test_resuming_leaves_the_earlier_result_alone(solver):
    solver, objective = fixed_steps(9, solver), make_objective()
    first = solver.minimize(objective)
    assert_identical(solver.minimize(objective, resume=first), solver.minimize(objective, resume=first))
    assert_identical(first, solver.minimize(objective))


@each_full_batch_solver
def test_a_run_that_has_stalled_resumes(solver):
    objective = make_objective("huber", 12, 1, l2=0.1, fit_intercept=False)
    for first in range(1, 6):
        result = fixed_steps(1, solver).minimize(
            objective, resume=fixed_steps(first, solver).minimize(objective)
        )
        assert_identical(result, fixed_steps(first + 1, solver).minimize(objective))
