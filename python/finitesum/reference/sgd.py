"""SGD, with heavy-ball momentum and the conservative inner loop of Li et al. (2014)."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from .objectives import Array, CrossEntropyLoss, LinearObjective
from .runs import Result, averaged, entry, initial, relative_norm
from .sampling import choose_batches
from .scaled import ScaledDescent


def sgd(
    objective: LinearObjective,
    start: ArrayLike | None = None,
    *,
    learning_rate: ArrayLike = "auto",
    batch_size: int = 1,
    momentum: float = 0.0,
    inner_iterations: int = 1,
    conservative: ArrayLike = 0.0,
    sampling: str = "uniform",
    average: bool = False,
    n_iterations: int,
    accuracy_threshold: float = 0.0,
    seed: int = 777,
    batch_indices: ArrayLike | None = None,
    velocity: ArrayLike | None = None,
) -> Result:
    """The twin of `finitesum.SGD`. An iteration is one batch with all its inner steps."""
    n = objective.n_terms
    batches = islice(choose_batches(n, batch_size, batch_indices, seed, sampling), n_iterations)
    if isinstance(learning_rate, str):
        result, total = _automatic(objective, start, batches, momentum, inner_iterations, conservative)
        return averaged(result, total) if average else result

    theta, v = initial(objective, start), initial(objective, velocity)
    t, total = 0, np.zeros(len(theta))
    for batch in batches:
        gradient = objective.gradient(theta, batch)
        if accuracy_threshold > 0 and relative_norm(gradient, theta) < accuracy_threshold:
            break
        rate, anchor = entry(learning_rate, t), theta
        for inner in range(inner_iterations):
            if inner:
                gradient = objective.gradient(theta, batch) + entry(conservative, t) * (theta - anchor)
            v = momentum * v + rate * gradient
            theta = objective.prox(theta - v, rate) if objective.l1 else theta - v
        if average:
            total += theta
        t += 1
    result = Result(theta, t, {"velocity": v} if momentum or inner_iterations > 1 else {})
    return averaged(result, total) if average else result


def _automatic(
    objective: LinearObjective,
    start: ArrayLike | None,
    batches: Iterable[Array | None],
    momentum: float,
    inner_iterations: int,
    conservative: ArrayLike,
) -> tuple[Result, Array]:
    """Return the result and the sum of the iterates."""
    descent = ScaledDescent(objective, initial(objective, start))
    n_shared = descent.mean_norm * (2 * objective.n_outputs if isinstance(objective, CrossEntropyLoss) else 1)
    settling_rows = max(objective.n_terms / 4, 8 * n_shared)
    is_plain = momentum == 0 and inner_iterations == 1
    pull_factors = np.vstack([1, descent.inverses[1:] ** 2])
    t, total, velocity = 0, np.zeros(objective.dimension), np.zeros_like(descent.weights)
    for batch in batches:
        share = 1 - momentum
        if batch is not None:  # noise calls for a shorter step that decays
            share /= (1 + 1 / len(batch)) * (1 + t * len(batch) / settling_rows) ** 0.5
        elif not objective.is_smooth:
            share /= (1 + t) ** 0.5
        rate, anchor = float(objective.dtype.type(share)) * descent.unit_rate, descent.weights
        for inner in range(inner_iterations):
            before = descent.weights
            descent.step(batch, rate, is_penalised=is_plain)
            if not is_plain:  # these steps move all weights anyway
                kept = 1 / (1 + rate * entry(conservative, t) * pull_factors * (inner > 0))
                descent.weights = anchor + (descent.weights + momentum * velocity - anchor) * kept
                descent.apply_penalty(rate * kept)
            velocity = descent.weights - before
        total += descent.argument()
        t += 1
    return Result(descent.argument().astype(objective.dtype), t, {}), total
