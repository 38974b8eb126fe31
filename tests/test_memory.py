"""Objectives keep the caller's arrays alive, and little else is kept."""

import gc
import os
import subprocess
import sys
import weakref
from pathlib import Path

import finitesum as fs
import numpy as np
import pytest
import scipy.sparse
from problems import assert_identical, each_dtype, each_solver, fixed_steps, make_data


@each_dtype
@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
def test_the_callers_arrays_live_as_long_as_the_objective(dtype, storage):
    (X, y), weights = make_data(n=2000, p=20, dtype=dtype), np.linspace(1, 2, 2000, dtype=dtype)
    X = storage(X)
    objective = fs.MeanSquaredError(X, y, sample_weight=weights)
    expected, cells = fixed_steps().minimize(objective), weakref.ref(X if storage is np.asarray else X.data)
    del X, y, weights
    gc.collect()
    litter = [np.full(size, np.nan, dtype) for size in (2000, 40_000) * 9]  # to take any place that was freed
    result = fixed_steps().minimize(objective)
    assert_identical(result, expected)
    assert result.value == expected.value  # until it is read, a result holds on to its objective
    del objective, litter
    gc.collect()
    assert cells() is None


MANY_SOLVES = """
import gc, os, sys
from contextlib import suppress
from problems import *

X, y = make_data("logistic", 8, 2)
tables, solvers = [X, X, X, scipy.sparse.csr_array(X), X + np.nan], [fixed_steps(2, name) for name in SOLVERS]

def solve(count):
    for i in range(count // 2):
        solver, watch = solvers[i % len(solvers)], {"record_every": 1} if i % 13 == 0 else {}
        objective = fs.LogisticLoss(tables[i % len(tables)], y, l2=0.1)
        with suppress(ValueError):
            solver.minimize(objective, resume=solver.minimize(objective, **watch))
    gc.collect()
    sys._clear_type_cache()  # it holds on to thousands of attribute names
    with open("/proc/self/statm") as file:
        return np.array([int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE"), sys.getallocatedblocks()])

before = solve(40_000)  # by then the caches of Python and NumPy are full
print(*solve(100_000) - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_many_small_solves_leak_nothing():
    printed = subprocess.check_output([sys.executable, "-c", MANY_SOLVES], cwd=Path(__file__).parent)
    resident_bytes, python_blocks = map(int, printed.split())
    assert resident_bytes < 500_000
    assert python_blocks < 1000


def wide_run(n_columns, solver="adagrad"):
    X = scipy.sparse.random_array((50, n_columns), density=20 / n_columns, format="csr", rng=0)
    return fixed_steps(20, solver).minimize(fs.LogisticLoss(X, np.arange(50) % 2, l2=0.1))


@each_solver
def test_a_run_in_reused_memory_equals_one_in_new_memory(solver):
    fs.release_spare_memory()
    expected = wide_run(400_000, solver)
    wide_run(400_001, solver)  # leaves other numbers in blocks of the same sizes
    assert_identical(wide_run(400_000, solver), expected)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_spare_memory_is_bounded_and_can_be_released():
    def mapped_bytes():  # unlike resident pages, these do not depend on how short the system runs
        return int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE")

    results = [wide_run(n_columns) for n_columns in range(500_000, 3_000_000, 250_000)]
    del results  # 260 MB
    before = mapped_bytes()
    fs.release_spare_memory()
    assert 64 << 20 < before - mapped_bytes() <= 192 << 20  # 128 MiB, and slack that is never touched
