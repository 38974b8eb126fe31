"""finitesum beside itself, on ten times the data and on more threads.

A large problem stands beside ten runs on a tenth of it, so that a ratio of 1 is linear growth.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import finitesum as fs
import numpy as np

from . import datasets, machine, report
from .harness import SUBJECT, Case, Contender, Options, Suite, Timing, relative_distance
from .objectives import repeated
from .problems import Array, Problem, generate

FACTOR, BATCH_SIZE, FULL_STEPS, TENTHS = 10, 128, 2, "ten tenths"
SOLVERS: dict[str, Callable[..., Any]] = {
    "AdaGrad": lambda n, **shared: fs.AdaGrad(
        learning_rate=0.01, batch_size=BATCH_SIZE, n_iterations=n // BATCH_SIZE, **shared
    ),
    "SAGA": lambda n, **shared: fs.SAGA(n_iterations=n, **shared),
    "L-BFGS": lambda n, **shared: fs.LBFGS(n_iterations=FULL_STEPS, **shared),
    "coordinate descent": lambda n, **shared: fs.CoordinateDescent(n_iterations=FULL_STEPS, **shared),
}
# What grows, the larger shape, and the solvers.
GROWTH = (
    ("rows", 7_500_000, 100, ("AdaGrad",)),  # 3 GB
    ("rows", 300_000, 100, tuple(SOLVERS)),
    ("columns", 10_000, 3_000, tuple(SOLVERS)),
    ("non-zeros", 50_000, 100_000, ("AdaGrad", "SAGA", "L-BFGS")),
)
PER_ROW = 100
THREADED = ((10_000, 20), (200_000, 100), (4_000, 5_000))


def minimum(method: str, problem: Problem, n_threads: int | None = None) -> Array:
    """One pass of a sampling solver, or FULL_STEPS of another."""
    solver = SOLVERS[method](len(problem.y), accuracy_threshold=0.0)
    return solver.minimize(problem.objective(), n_threads=n_threads).minimum


def with_tenths(axis: str, n: int, p: int, options: Options) -> tuple[Problem, list[Problem]]:
    if axis == "non-zeros":
        whole, tenth = (
            Problem("squared", *options.cached(datasets.power_law, n, p, per_row, options.seed))
            for per_row in (PER_ROW, PER_ROW // FACTOR)
        )
        return whole, [tenth] * FACTOR
    whole = generate(n, p, "float32", options.seed)["squared"]
    if axis == "columns":
        return whole, [replace(whole, X=X.copy()) for X in np.array_split(whole.X, FACTOR, axis=1)]
    parts = zip(np.array_split(whole.X, FACTOR), np.array_split(whole.y, FACTOR), strict=True)
    return whole, [replace(whole, X=X, y=y) for X, y in parts]


def growth_case(name: str, method: str, whole: Problem, tenths: list[Problem]) -> Case:
    value = whole.objective().value
    start = value(np.zeros(whole.dimension))

    def note(timings: dict[str, Timing]) -> str:
        _, peak = machine.with_peak_extra_bytes(partial(minimum, method, tenths[0]))
        growth = FACTOR * timings[SUBJECT].seconds / timings[TENTHS].seconds
        return f"{growth:.1f}x the time of a tenth, whose extra memory is {report.megabytes(peak)}"

    contenders = [
        Contender(SUBJECT, partial(minimum, method, whole)),
        Contender(TENTHS, lambda: [minimum(method, tenth) for tenth in tenths], is_limit=True),
    ]
    # The problems differ, so the check is only that the objective fell.
    return Case(name, 1, contenders, lambda theta, _: value(theta) / start, 0.99, note=note)


@contextmanager
def busy_core() -> Iterator[None]:
    spin = f"import os\nprint(flush=True)\nwhile os.getppid() == {os.getpid()}: pass"
    with subprocess.Popen([sys.executable, "-S", "-c", spin], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield
        finally:
            process.kill()


@contextmanager
def one_core() -> Iterator[None]:
    """Narrower than when OpenMP counted the CPUs, which is harder on it than starting under taskset."""

    def pin(cpus: list[int]) -> None:
        for thread in os.listdir("/proc/self/task"):
            with suppress(ProcessLookupError):  # it has just ended
                os.sched_setaffinity(int(thread), cpus)

    pin(machine.CPUS[:1])
    try:
        yield
    finally:
        pin(machine.CPUS)


# finitesum's thread count, and the state of the machine.
CONDITIONS: dict[str, tuple[int | None, Callable[[], AbstractContextManager[Any]]]] = {
    "2 threads, idle": (2, nullcontext),
    "2 threads, a core busy": (2, busy_core),
    **({"default threads, one core": (None, one_core)} if sys.platform == "linux" else {}),
}


def threads_case(name: str, method: str, problem: Problem, condition: str) -> Case:
    threads, context = CONDITIONS[condition]
    calls = max(1, 5_000_000 // problem.X.size)  # to outlast the scheduler's time slices
    contenders = [
        Contender(who, partial(repeated, partial(minimum, method, problem, count), calls), context=context)
        for who, count in ((SUBJECT, threads), ("1 thread", 1))
    ]
    return Case(name, calls, contenders, relative_distance, 0.0)


def cases(options: Options) -> Iterator[Case]:
    for axis, rows, columns, methods in GROWTH:
        n, p = options.jitter(rows), options.jitter(columns)
        names = {method: f"{n}x{p} {method}, ten times the {axis}" for method in methods}
        if chosen := [method for method in methods if options.selects(names[method])]:
            problems = with_tenths(axis, n, p, options)
            yield from (growth_case(names[method], method, *problems) for method in chosen)
    for (rows, columns), method, condition in product(THREADED, ("AdaGrad", "L-BFGS"), CONDITIONS):
        n, p = options.jitter(rows), options.jitter(columns)
        if options.selects(name := f"{n}x{p} {method}, {condition}"):
            yield threads_case(name, method, generate(n, p, "float32", options.seed)["logistic"], condition)


SUITE = Suite("Scaling with the data and with threads", cases, "run", time_unit="ms")
