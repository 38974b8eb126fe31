"""Callbacks, histories, progress bars, reprs, plots and Ctrl-C show a run without changing it."""

import signal
import sys

import finitesum as fs
import matplotlib.pyplot as plt
import numpy as np
import pytest
import scipy.sparse
from problems import (
    SOLVERS,
    assert_close,
    assert_identical,
    each_dtype,
    each_exact_solver,
    fixed_steps,
    make_data,
    make_objective,
    make_solver,
    penalties_for,
)

WATCHERS = [
    {"callback": lambda progress: None},
    {"callback": lambda progress: progress.minimum.fill(np.nan), "record_every": 3},
    {"record_every": 1},
    {"record_every": 7},
    {"progress": True},
]
each_variant = pytest.mark.parametrize(
    ("solver", "settings"),
    [(solver, {}) for solver in SOLVERS]
    + [(solver, {"sampling": "shuffle", "average": True}) for solver in ("adagrad", "sgd")],
    ids=str,
)


def sparse_objective(solver):
    X, y = make_data("logistic", 200, 19)
    return fs.LogisticLoss(scipy.sparse.csr_array(X * (X > 1)), y, **penalties_for(solver))


@each_variant
@each_dtype
def test_watching_changes_no_bit(solver, settings, dtype):
    objective = make_objective("logistic", 200, 19, dtype, **penalties_for(solver))
    solver = fixed_steps(450, solver, **settings, accuracy_threshold=1e-7)
    unwatched = solver.minimize(objective)
    for watcher in WATCHERS:
        result = solver.minimize(objective, **watcher)
        assert_identical(result, unwatched)
        assert (result.status, result.residual) == (unwatched.status, unwatched.residual)


@each_variant
def test_watching_a_sparse_run_changes_only_rounding(solver, settings):
    objective = sparse_objective(solver)
    solver = fixed_steps(450 if SOLVERS[solver].samples else 8, solver, **settings)
    for watcher in WATCHERS:
        assert_close(solver.minimize(objective, **watcher).minimum, solver.minimize(objective).minimum)


@each_variant
@pytest.mark.parametrize("sparse", [False, True])
def test_what_is_shown_is_what_a_shorter_run_returns(solver, settings, sparse):
    objective = sparse_objective(solver) if sparse else make_objective(**penalties_for(solver))
    seen = []
    result = fixed_steps(8, solver, **settings).minimize(objective, callback=seen.append, record_every=3)
    history = result.history
    assert history.iteration.tolist() == [0] + [progress.iteration for progress in seen] == [0, 3, 6, 8]
    assert history.value[1:].tolist() == [progress.value for progress in seen]
    assert_close(history.value[0], objective.value(np.zeros(objective.dimension)))
    assert (np.diff(history.seconds, prepend=0) >= 0).all()
    for progress in seen:
        shorter = fixed_steps(progress.iteration, solver, **settings).minimize(objective)
        assert_close(progress.minimum, shorter.minimum)
        assert_close(progress.value, objective.value(shorter.minimum))


@pytest.mark.parametrize(
    ("solver", "steps", "expected"),
    [("adagrad", 60, [25, 50, 60]), ("saga", 400, [200, 400]), ("lbfgs", 3, [1, 2, 3]), ("sgd", 0, [])],
)
def test_a_callback_alone_is_called_once_a_pass_and_records_nothing(solver, steps, expected):
    seen = []
    result = fixed_steps(steps, solver).minimize(make_objective(), callback=seen.append)
    assert [(progress.iteration, progress.value) for progress in seen] == [(at, None) for at in expected]
    assert result.history is None


@pytest.mark.parametrize(
    ("steps", "expected"), [(0, [7]), (2, [7, 9]), (8, [7, 10, 15]), (9, [7, 10, 15, 16])]
)
def test_a_resumed_history_covers_its_call_and_keeps_the_beat(steps, expected):
    objective = make_objective()
    first = fixed_steps(7).minimize(objective, record_every=5)
    history = fixed_steps(steps).minimize(objective, resume=first, record_every=5).history
    assert history.iteration.tolist() == expected
    assert history.value[0] == first.history.value[-1]


@each_exact_solver
def test_a_converged_run_shows_its_end(solver):
    objective, seen = make_objective("logistic"), []
    result = make_solver(solver).minimize(objective, callback=seen.append, record_every=10**9)
    assert result.converged
    assert [(last.iteration, last.residual) for last in seen] == [(result.n_iterations, result.residual)]
    assert result.history.iteration.tolist() == [0, result.n_iterations]


@each_variant
def test_a_callback_stops_a_run_that_can_be_resumed(solver, settings):
    objective = make_objective("logistic")
    stopped = make_solver(solver, **settings, accuracy_threshold=1e-30).minimize(
        objective, callback=lambda progress: np.bool_(progress.iteration >= 3), record_every=2
    )
    assert (stopped.status, stopped.converged, stopped.n_iterations) == ("stopped", False, 4)
    assert stopped.history.iteration.tolist() == [0, 2, 4]
    rest, whole = (fixed_steps(steps, solver, **settings, accuracy_threshold=1e-30) for steps in (3, 7))
    assert_identical(rest.minimize(objective, resume=stopped), whole.minimize(objective))


def test_an_error_in_a_callback_comes_out_unchanged():
    with pytest.raises(ZeroDivisionError):
        fixed_steps().minimize(make_objective(), callback=lambda progress: 1 / 0)


def test_a_callback_may_use_the_objective_and_the_solver():
    objective, solver, inner = make_objective(), fixed_steps(), []
    result = solver.minimize(objective, callback=lambda progress: inner.append(solver.minimize(objective)))
    assert_identical(result, inner[0])


@each_variant
def test_ctrl_c_in_a_callback_carries_a_resumable_result(solver, settings, tmp_path):
    objective, whole = make_objective("logistic"), fixed_steps(7, solver, **settings)
    with pytest.raises(KeyboardInterrupt) as caught:
        whole.minimize(objective, callback=lambda _: signal.raise_signal(signal.SIGINT), record_every=3)
    result = caught.value.result
    assert (result.status, result.n_iterations, result.history.iteration.tolist()) == ("stopped", 3, [0, 3])
    result.save(tmp_path / "run.npz")
    rest = fixed_steps(4, solver, **settings).minimize(objective, resume=fs.load(tmp_path / "run.npz"))
    assert_identical(rest, whole.minimize(objective))


@pytest.fixture
def ctrl_c_soon():
    """Counts processor time, so that a busy machine cannot make it come before the run."""
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    yield lambda: signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, previous)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
@pytest.mark.parametrize("solver", ["adagrad", "sgd", "saga"])
@pytest.mark.parametrize("sparse", [False, True])
def test_ctrl_c_at_any_moment_carries_a_resumable_result(solver, sparse, ctrl_c_soon):
    objective = sparse_objective(solver) if sparse else make_objective()
    endless = fixed_steps(10**9, solver)
    with pytest.raises(KeyboardInterrupt) as caught:
        ctrl_c_soon()
        endless.minimize(objective, n_threads=1)
    result = caught.value.result
    assert (result.status, result.n_iterations) == ("stopped", result.state.iteration)
    rest = fixed_steps(5, solver).minimize(objective, resume=result)
    whole = fixed_steps(result.n_iterations + 5, solver).minimize(objective)
    if sparse:
        assert_close(rest.minimum, whole.minimum)
    else:
        assert_identical(rest, whole)


def test_the_progress_bar_counts_this_call_on_stderr(capsys):
    objective = make_objective()
    first = fixed_steps(30).minimize(objective)
    assert capsys.readouterr() == ("", "")
    result = fixed_steps(123).minimize(objective, resume=first, progress=True)
    out, err = capsys.readouterr()
    assert (out, result.history) == ("", None)
    assert "123/123" in err


def test_ctrl_c_while_the_bar_is_drawn_carries_the_result(monkeypatch):
    monkeypatch.setattr("tqdm.tqdm.update", lambda *arguments: signal.raise_signal(signal.SIGINT))
    objective = make_objective()
    with pytest.raises(KeyboardInterrupt) as caught:
        fixed_steps().minimize(objective, progress=True)
    result = caught.value.result
    assert_identical(result, fixed_steps(result.n_iterations).minimize(objective))


@pytest.mark.parametrize(
    ("name", "value"),
    [("callback", 3), ("record_every", 0), ("record_every", -1), ("record_every", 1.5), ("progress", "yes")],
)
def test_a_bad_argument_is_named(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        fixed_steps().minimize(make_objective(), **{name: value})


def test_the_repr_says_in_a_line_what_happened():
    objective = make_objective(p=50)
    results = [
        fs.LBFGS().minimize(objective),
        fixed_steps(37).minimize(objective, record_every=1),
        fixed_steps(37).minimize(objective, callback=lambda progress: True),
    ]
    for result, word in zip(results, ["converged", "iterations", "stopped"], strict=True):
        (line,) = repr(result).splitlines()
        assert word in line and str(result.n_iterations) in line and len(line) < 160


@pytest.fixture
def recorded():
    plt.switch_backend("agg")
    yield [fixed_steps(6, solver).minimize(make_objective(), record_every=2) for solver in ("sgd", "lbfgs")]
    plt.close("all")


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_the_plot_has_a_named_line_for_each_run(recorded):
    ax = fs.plot_convergence(*recorded)
    assert (legend(ax), ax.get_xlabel(), ax.get_yscale()) == (["SGD", "LBFGS"], "passes", "linear")
    for line, result in zip(ax.lines, recorded, strict=True):
        np.testing.assert_array_equal(line.get_data(), (result.history.passes, result.history.value))


def test_the_plot_tells_runs_of_one_solver_apart(recorded):
    ax = fs.plot_convergence(*recorded, recorded[0], x="iteration")
    assert legend(ax) == ["SGD 1", "LBFGS", "SGD 2"]
    np.testing.assert_array_equal(ax.lines[0].get_xdata(), recorded[0].history.iteration)


def test_the_plot_of_the_excess_against_time(recorded):
    (_, ax), history = plt.subplots(), recorded[1].history
    optimum = history.value[-1]
    assert fs.plot_convergence(*recorded, labels=["a", "b"], x="seconds", optimum=optimum, ax=ax) is ax
    ax.figure.canvas.draw()
    assert (legend(ax), ax.get_xlabel(), ax.get_yscale()) == (["a", "b"], "seconds", "log")
    np.testing.assert_array_equal(ax.lines[1].get_data(), (history.seconds, history.value - optimum))


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        (lambda runs: fs.plot_convergence(), "at least one result"),
        (lambda runs: fs.plot_convergence(runs), r"results\[0\] must be a Result"),
        (lambda runs: fs.plot_convergence(*runs, fs.LBFGS().minimize(make_objective())), "2.*record_every"),
        (lambda runs: fs.plot_convergence(*runs, labels=["a"]), "labels must be a list of 2"),
        (lambda runs: fs.plot_convergence(*runs, labels="ab"), "labels must be a list of 2"),
        (lambda runs: fs.plot_convergence(*runs, x="epochs"), "x must be one of"),
        (lambda runs: fs.plot_convergence(*runs, optimum=np.nan), "optimum must be finite"),
    ],
)
def test_a_bad_plot_is_refused_before_a_figure_opens(plot, message, recorded):
    with pytest.raises((TypeError, ValueError), match=message):
        plot(recorded)
    assert not plt.get_fignums()


def test_a_missing_matplotlib_names_the_extra(recorded, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ModuleNotFoundError, match=r"finitesum\[plot\]"):
        fs.plot_convergence(*recorded)
