"""AdaGrad with a proximal step (Duchi, Hazan and Singer 2011)."""

from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from .objectives import LinearObjective
from .online import automatic_adagrad
from .runs import Result, averaged, initial, relative_norm
from .sampling import choose_batches


def adagrad(
    objective: LinearObjective,
    start: ArrayLike | None = None,
    *,
    learning_rate: float | str = "auto",
    half_life: float | None = None,
    batch_size: int = 128,
    epsilon: float = 1e-8,
    proximal_l2: bool = True,
    sampling: str = "uniform",
    average: bool = False,
    n_iterations: int,
    accuracy_threshold: float = 0.0,
    seed: int = 777,
    batch_indices: ArrayLike | None = None,
    gradient_square_sum: ArrayLike | None = None,
) -> Result:
    """The twin of `finitesum.AdaGrad`."""
    if isinstance(learning_rate, str):
        return automatic_adagrad(
            objective,
            start,
            batch_size=batch_size,
            half_life=half_life,
            sampling=sampling,
            average=average,
            n_iterations=n_iterations,
            seed=seed,
            batch_indices=batch_indices,
        )
    theta, square_sum = initial(objective, start), initial(objective, gradient_square_sum)
    shrink = objective.l2 * objective.is_weight if proximal_l2 and objective.l2 else None
    batches = choose_batches(objective.n_terms, batch_size, batch_indices, seed, sampling)
    updates, total = 0, np.zeros(len(theta))
    for batch in islice(batches, n_iterations):
        gradient = (
            objective.gradient(theta, batch) if shrink is None else objective.loss_gradient(theta, batch)
        )
        if accuracy_threshold > 0:
            of_f = gradient if shrink is None else gradient + shrink * theta  # the test always sees L2
            if relative_norm(of_f, theta) <= accuracy_threshold:
                break

        square_sum += gradient * gradient
        step = float(learning_rate) / np.sqrt(square_sum + float(epsilon))
        theta -= step * gradient
        if objective.l1:
            theta = objective.prox(theta, step)
        if shrink is not None:
            theta /= 1 + shrink * step
        if average:
            total += theta
        updates += 1
    result = Result(theta, updates, {"gradient_square_sum": square_sum})
    return averaged(result, total) if average else result
