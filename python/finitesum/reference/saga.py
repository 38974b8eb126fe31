"""SAGA (Defazio, Bach and Lacoste-Julien 2014), remembering a row's gradient by its loss derivatives."""

from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from .objectives import LinearObjective
from .runs import Result, entry, initial
from .sampling import uniform_batches
from .scaled import ScaledDescent


def saga(
    objective: LinearObjective,
    start: ArrayLike | None = None,
    *,
    learning_rate: ArrayLike = "auto",
    n_iterations: int,
    accuracy_threshold: float = 0.0,
    seed: int = 777,
    batch_indices: ArrayLike | None = None,
    gradient_table: ArrayLike | None = None,
) -> Result:
    """The twin of `finitesum.SAGA`. An iteration visits one row."""
    n, theta = objective.n_terms, initial(objective, start)
    rows = uniform_batches(n, 1, seed) if batch_indices is None else np.asarray(batch_indices)
    if isinstance(learning_rate, str):
        descent, table = ScaledDescent(objective, theta), np.zeros((n, objective.n_outputs), objective.dtype)
        if gradient_table is not None:
            table[:] = np.reshape(gradient_table, table.shape)
        for row in islice(rows, n_iterations):
            descent.step(np.ravel(row), descent.unit_rate, table)
        return Result(descent.argument().astype(objective.dtype), n_iterations, {"gradient_table": table})

    table = objective.derivatives(theta)
    if gradient_table is not None:
        table[:] = np.reshape(gradient_table, table.shape)
    mean = objective.chain(table).astype(np.float64)  # in float32 it would drift from the table
    ridge = objective.l2 * objective.is_weight
    t = 0
    for row in islice(rows, n_iterations):
        derivatives, rate, before = objective.derivatives(theta, row), entry(learning_rate, t), theta
        change = objective.chain(derivatives - table[row], row)
        theta = objective.prox(theta - rate * (change + mean + ridge * theta), rate)
        mean += change / n
        table[row] = derivatives
        t += 1
        if (
            accuracy_threshold > 0
            and (abs(theta - before) < accuracy_threshold * np.maximum(1, abs(theta))).all()
        ):
            break
    return Result(theta, t, {"gradient_table": table.reshape(n, -1), "gradient_mean": mean})
