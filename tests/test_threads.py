"""Thread counts, other Python threads, fork and Ctrl-C."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import finitesum as fs
import numpy as np
import pytest
import scipy.sparse
from problems import (
    SOLVERS,
    assert_close,
    assert_identical,
    build,
    each_solver,
    each_target_kind_in_one_dtype,
    fixed_steps,
    make_data,
    make_objective,
    make_sparse_and_dense,
    make_sparse_data,
    penalties_for,
)

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and fork")


@each_solver
@each_target_kind_in_one_dtype
@pytest.mark.parametrize(("n", "p", "batch_size"), [(150, 2051, 129), (9000, 33, 7001), (3001, 101, 3001)])
def test_results_do_not_depend_on_the_thread_count(solver, loss, dtype, n, p, batch_size):
    objective, settings = make_objective(loss, n, p, dtype, **penalties_for(solver, l1=1e-3)), {}
    if "batch_size" in SOLVERS[solver].settings:
        settings["batch_size"] = batch_size
    if solver == "stochastic-lbfgs":
        settings |= {"pair_interval": 1, "pair_batch_size": batch_size}
    solve = fixed_steps(3, solver, accuracy_threshold=1e-9, **settings).minimize
    serial = solve(objective, n_threads=1)
    for n_threads in (2, 7):
        result = solve(objective, n_threads=n_threads)
        assert_identical(result, serial)
        assert result.residual == serial.residual


@pytest.mark.parametrize("loss", ["logistic", "softmax"])
@pytest.mark.parametrize(
    ("solver", "batch_size"), [("adagrad", 1), ("adagrad", 5), ("auto", 5), ("sgd", 1), ("saga", None)]
)
def test_sparse_rows_may_be_made_ready_by_another_thread(solver, batch_size, loss):
    sparse, dense = make_sparse_and_dense(loss, n=4000, p=1500, per_row=12, l1=1e-4, l2=1e-2)
    solve = fixed_steps(3000, solver, **{"batch_size": batch_size} if batch_size else {}).minimize
    first = solve(sparse, n_threads=1)
    serial = solve(sparse, resume=first, n_threads=1)
    for n_threads in (2, 7):
        assert_identical(solve(sparse, resume=first, n_threads=n_threads), serial)
    assert_close(serial.minimum, solve(dense, resume=first).minimum)


@pytest.mark.parametrize("loss", ["logistic", "softmax"])
@pytest.mark.parametrize("solver", ["adagrad", "auto", "saga", "lbfgs", "newton"])
def test_long_vectors_are_shared_without_changing_the_result(solver, loss):
    narrow, y = make_sparse_data(loss, n=2000, p=10_000, per_row=40)
    wide = scipy.sparse.hstack([narrow, scipy.sparse.csr_array((2000, 1_090_001))], format="csr")
    solve = fixed_steps(1000 if solver == "saga" else 3, solver, accuracy_threshold=1e-9).minimize

    def resumed_run(X, n_threads):
        objective = build(loss, X, y, l2=1e-3, l1=1e-5 * (solver != "lbfgs"))
        result = solve(objective, resume=solve(objective, n_threads=n_threads), n_threads=n_threads)
        return result, objective.value(result.minimum)

    (serial, value), (shared, _) = resumed_run(wide, 1), resumed_run(wide, 3)
    assert_identical(shared, serial)
    assert value == pytest.approx(resumed_run(narrow, 1)[1], rel=1e-6)


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_helpers_end_with_the_thread_that_called():
    objective, before = make_objective("squared", 9000, 33), set(os.listdir("/proc/self/task"))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(fs.LBFGS().minimize, objective, n_threads=2).result()
        started = set(os.listdir("/proc/self/task")) - before
    assert len(started) == 1 + fs._core.has_openmp()
    for _ in range(1000):  # Python does not wait for its thread's very end
        if started.isdisjoint(os.listdir("/proc/self/task")):
            return
        time.sleep(0.01)
    pytest.fail(f"the threads {started} go on")


@pytest.mark.parametrize(
    "solver",
    [fs.AdaGrad(batch_size=3001), fs.SAGA(), fs.LBFGS(), fs.ProximalNewton(), fs.CoordinateDescent()],
)
def test_a_bad_cell_is_reported_from_a_worker_thread(solver):
    X, y = make_data(n=3001, p=101)
    X[2999, 100] = np.nan
    with pytest.raises(ValueError, match=r"X\[2999, 100\]"):
        solver.minimize(fs.MeanSquaredError(X, y), n_threads=2)


@each_solver
@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
def test_python_threads_can_share_a_solver_and_an_objective(solver, storage):
    solver = fixed_steps(500 if SOLVERS[solver].samples else 3, solver, accuracy_threshold=1e-9)
    (X, y), barrier = make_data("logistic", 3001, 33), threading.Barrier(16)
    objective = fs.LogisticLoss(storage(X), y)

    def solve(n_threads):
        barrier.wait(60)  # so that all race for what a new objective works out on first use
        return solver.minimize(objective, n_threads=n_threads)

    with ThreadPoolExecutor(16) as pool:
        results = list(pool.map(solve, [1, 2] * 8))
    expected = solver.minimize(fs.LogisticLoss(storage(X), y))
    for result in results:
        assert_identical(result, expected)


ENDLESS_RUN = """
import signal, threading, time
import numpy as np
import finitesum as fs

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
rng = np.random.default_rng(0)
objective = fs.MeanSquaredError(rng.random(({n}, {p})), rng.random({n}))
solver = fs.{kind}(n_iterations=10**9, accuracy_threshold=0, **{settings})

def tick():
    for _ in range(200):
        time.sleep(0.001)
    print("ticked", flush=True)

threading.Thread(target=tick, daemon=True).start()
try:
    solver.minimize(objective)
except KeyboardInterrupt:
    print("interrupted", flush=True)
"""


@posix_only
@pytest.mark.parametrize(
    ("n", "p", "kind", "settings"),
    [
        (300, 10_000, "AdaGrad", {}),
        (50_000, 50, "AdaGrad", {"batch_size": 50_000}),
        (1000, 20, "SGD", {"inner_iterations": 10**9}),
        (1000, 20, "SAGA", {}),
        (1000, 20, "LBFGS", {"batch_size": 10, "step_length": 1e-3}),
        (300, 10_000, "CoordinateDescent", {}),
        (300, 10_000, "AdaGrad", {"learning_rate": "auto"}),
        (3000, 2500, "LBFGS", {}),
        (3000, 2500, "ProximalNewton", {}),
    ],
    ids=str,
)
def test_other_threads_run_and_ctrl_c_is_answered(n, p, kind, settings):
    script = ENDLESS_RUN.format(n=n, p=p, kind=kind, settings=settings)
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as child:
        watchdog = threading.Timer(20, child.kill)
        watchdog.start()
        try:
            assert child.stdout.readline() == "ticked\n"
            sent = time.monotonic()
            child.send_signal(signal.SIGINT)
            assert child.stdout.readline() == "interrupted\n"
            assert time.monotonic() - sent < 0.2
        finally:
            watchdog.cancel()
            child.kill()


@posix_only
def test_ctrl_c_within_a_long_step_leaves_the_automatic_rate_whole():
    objective = make_objective("softmax", 20_000, 200)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            fixed_steps(10**9, "auto", batch_size=10_000).minimize(objective)
    finally:
        signal.signal(signal.SIGALRM, before)
    stopped = caught.value.result
    assert_identical(
        stopped, fixed_steps(stopped.n_iterations, "auto", batch_size=10_000).minimize(objective)
    )


FORKED_RUN = """
import os, signal
import numpy as np
import finitesum as fs

rng = np.random.default_rng(0)
objective = fs.MeanSquaredError(rng.random((3000, 100)), rng.random(3000))
solvers = [fs.AdaGrad(batch_size=3000, n_iterations=5), fs.LBFGS(), fs.ProximalNewton()]
solve = lambda: [solver.minimize(objective, n_threads=2).minimum for solver in solvers]
before = solve()
if os.fork() == 0:
    signal.alarm(20)
    os._exit(not np.array_equal(solve(), before))
print(os.wait()[1])
"""


@posix_only
def test_a_forked_child_can_use_threads():
    run = subprocess.run([sys.executable, "-c", FORKED_RUN], capture_output=True, text=True, timeout=60)
    assert run.stdout == "0\n", run.stderr
