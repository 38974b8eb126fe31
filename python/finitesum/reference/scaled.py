"""The steps of SGD and SAGA on centred and scaled columns, which their automatic rates take."""

import numpy as np

from .objectives import Array, LinearObjective
from .scales import Scales, scrambled


class ScaledDescent:
    """The weights of the scaled table `rows`, whose first column is the intercept's."""

    def __init__(self, objective: LinearObjective, theta: Array) -> None:
        scales = Scales(objective, objective.X)
        scales.survey(objective.weights)
        self._objective, self._centres = objective, scales.centres
        self.inverses = np.append(0, np.where(scales.inverses > 0, scales.inverses, 1))[:, None]
        self.rows = np.insert(
            (objective.X - self._centres) * scales.inverses, 0, objective.fit_intercept, axis=1
        )
        counts = np.count_nonzero(self.rows[objective.weights > 0], axis=0)
        self._rarities = np.divide(len(self.rows), counts, np.zeros(len(counts)), where=counts > 0)
        norm = objective.weights @ np.minimum(self.rows**2, 36**2).sum(axis=1) / len(self.rows)
        # As one column among many, the intercept would be the slowest.
        self._constant = objective.fit_intercept * max(1, np.sqrt(norm / 16))
        self.rows[:, 0] = self._constant
        self.mean_norm = norm + self._constant**2 - objective.fit_intercept
        self.unit_rate = 1 / (objective.curvature_bound * (self.mean_norm or 1))

        self._theta = theta.astype(float).reshape(objective.n_outputs, -1).T
        self.weights = np.zeros_like(self._theta)
        self.weights[1:] = self._theta[1:] / self.inverses[1:]
        self.weights[0] = (self._theta[0] + self._centres @ self._theta[1:]) / (self._constant or np.inf)
        if objective.l1 or objective.l2:
            self.weights[1:][counts[1:] == 0] = 0

    def argument(self) -> Array:
        self._theta[1:] = (self.weights * self.inverses)[1:]
        if self._constant:
            self._theta[0] = self.weights[0] * self._constant - self._centres @ self._theta[1:]
        return self._theta.ravel("F").copy()

    def step(
        self, batch: Array | None, rate: float, table: Array | None = None, is_penalised: bool = True
    ) -> None:
        """Move only the weights whose cells are not zero. With SAGA's `table`, the batch is one row."""
        objective = self._objective
        batch = scrambled(len(self.rows)) if batch is None else batch
        rows, weights = self.rows[batch], objective.weights[batch, None].astype(float)
        margins = rows @ self.weights
        derivatives = objective._derivative(
            margins if objective.n_outputs > 1 else margins[:, 0], objective.y[batch]
        )
        changes = weights * derivatives.reshape(margins.shape)
        stiffness = (
            rate * objective.curvature_bound * weights * (rows**2).sum(axis=1, keepdims=True) / len(batch)
        )
        exposures = ((weights > 0) * (rows != 0)).mean(axis=0)[:, None] * self._rarities[:, None]
        if table is None:
            direction = rows.T @ (changes / np.maximum(stiffness * max(1, len(batch) / 32), 1)) / len(batch)
        else:
            mean, old = self.rows.T @ table / len(table), table[batch].astype(float)
            table[batch] = old + (changes - old) / (1 + stiffness)
            direction = rows.T @ (table[batch] - old) + exposures * mean
        self.weights = self.weights - rate * direction
        self.apply_penalty(rate * exposures * is_penalised)

    def apply_penalty(self, steps: Array) -> None:
        reach, objective = steps * self.inverses, self._objective
        shrunk = self.weights - self.weights.clip(-reach * objective.l1, reach * objective.l1)
        self.weights = shrunk / (1 + reach * objective.l2 * self.inverses)
