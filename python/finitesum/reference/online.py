"""AdaGrad with an automatic rate: FTRL-proximal on scaled rows, times a multiplier that is itself learnt."""

import math
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from .objectives import Array, HuberLoss, LinearObjective, MeanSquaredError
from .runs import Result, averaged, initial
from .sampling import choose_batches
from .scales import Column, Scales, scrambled


class _Model:
    """The weights of one real target, or of all classes. Row 0 of its arrays is the intercept's."""

    def __init__(self, objective: LinearObjective, outputs: slice, half_life: float | None) -> None:
        self.objective, self.outputs = objective, outputs
        self.is_real = isinstance(objective, MeanSquaredError | HuberLoss)
        size = objective.X.shape[1] + 1
        self.unshrunk = np.zeros((size, len(range(objective.n_outputs)[outputs])))
        self.squares, self.steps, self.inverses = np.zeros((3, size))
        self.growth = 2 ** (1 / (half_life or math.inf))
        self.offset = self.inverse_target_scale = 0.0
        self._forget()

    def _forget(self) -> None:
        self.unshrunk, self.squares, self.steps = 0 * self.unshrunk, self.squares.clip(max=0), 0 * self.steps
        self.multiplier, self.multiplier_squares, self.emphasis, self.emphasis_squares = 1.0, 0.0, 1.0, 0.0
        self.n_rows = self.norm_sum = self.residual_squares = self.derivative_squares = 0.0
        self.l1 = self.l2 = self.penalty_slope = self.next_penalty_row = 0.0

    @property
    def cuts(self) -> Array:
        return np.asarray(self.steps * self.l1 * self.inverses)[:, None]

    @property
    def shrinks(self) -> Array:
        return np.asarray(1 / (1 + self.steps * self.l2 * self.multiplier * self.inverses**2))[:, None]

    @property
    def scaled(self) -> Array:
        """The weights of the scaled columns."""
        shrunk: Array = self.unshrunk - self.unshrunk.clip(-self.cuts, self.cuts)
        return self.multiplier * self.shrinks * shrunk

    def set_scaled(self, weights: Array, where: ArrayLike = True) -> None:
        inside = np.where(abs(self.unshrunk) > self.cuts, 0, self.unshrunk)
        outside = weights / (self.multiplier * self.shrinks) + np.sign(weights) * self.cuts
        self.unshrunk = np.where(where, np.where(weights == 0, inside, outside), self.unshrunk)

    def derivative(self, margins: Array, target: Array) -> Array:
        z = margins.reshape(1, -1) if len(margins) > 1 else margins
        return self.objective._derivative(z, target).ravel()

    def units(self) -> tuple[float, float]:
        """How far margins have to move, and the derivative's size before they have."""
        if not self.is_real:
            return 1.5, 0.5
        scale = 1 / (self.inverse_target_scale or 1)
        return scale, float(self.derivative(np.array([scale]), np.zeros(1))[0])

    def start_from(self, blocks: Array, scales: Scales, target: Column | None) -> None:
        """Go on as if learning the rows of the scales had led to these intercepts and weights."""
        if target:
            self.offset, self.inverse_target_scale = target.centre, target.inverse_scale
        n, square = scales.n_rows, self.units()[1] ** 2
        counts = np.array([column.n_cells for column in scales.columns]) * (scales.inverses > 0)
        self.n_rows = self.emphasis_squares = self.multiplier_squares = n
        self.norm_sum, self.derivative_squares, self.residual_squares = (
            n + counts.sum(),
            n * square,
            n * square,
        )
        self.squares = np.append(n * square, np.where(counts > 1, counts * square, -1))
        self.inverses[1:] = np.where(scales.inverses > 0, scales.inverses, blocks[1:].any(axis=1))
        self.steps[1:] = self.inverses[1:] > 0
        self.unshrunk[1:] = blocks[1:] / np.where(self.inverses > 0, self.inverses, 1)[1:, None]
        if self.objective.fit_intercept:
            self.unshrunk[0] = blocks[0] + scales.centres @ blocks[1:] - self.offset

    def follow(self, old_inverses: Array, inverses: Array, shifts: Array) -> None:
        """Keep the predictions as the scales change, but trust no weight on over twice its old scale."""
        revised = np.append(False, (old_inverses != inverses) | (shifts != 0))
        self.squares[1:][revised[1:] & (old_inverses == 0)] = -1  # a first cell makes no step
        kept = np.minimum(
            1, np.divide(2 * inverses, old_inverses, np.ones(len(shifts)), where=old_inverses > 0)
        )
        weights = self.scaled * self.inverses[:, None] * np.append(1, kept)[:, None]
        old, had_scale = self.inverses, (revised & (self.inverses > 0))[:, None]
        self.inverses = np.append(0, np.where(inverses > 0, inverses, old[1:]))
        with np.errstate(divide="ignore", invalid="ignore"):
            self.unshrunk *= np.where(had_scale & (weights == 0), (self.inverses / old)[:, None], 1)
            self.set_scaled(weights / self.inverses[:, None], had_scale)
        self.unshrunk[0] += shifts @ weights[1:] / self.multiplier

    def follow_target(self, target: Column) -> None:
        """Keep the predictions, unless the scale falls so far that an outlier must have spoilt it."""
        if self.n_rows:
            self.unshrunk[0] -= (target.centre - self.offset) / self.multiplier
        if 0 < 16 * self.inverse_target_scale < target.inverse_scale:
            self._forget()
        self.offset, self.inverse_target_scale = target.centre, target.inverse_scale

    def step(self, x: Array, target: Array, weight: float) -> None:
        self.emphasis *= self.growth
        self.emphasis_squares += self.emphasis**2
        self.n_rows += 1
        self.norm_sum += np.minimum(x**2, 36).sum()
        weight *= self.emphasis
        margins = x @ self.scaled + self.offset
        derivative, (margin_unit, derivative_unit) = self.derivative(margins, target), self.units()
        largest, bar = abs(derivative).max(), 4 * self.n_rows**0.25
        trust = (bar / max(abs(x).max(), bar)) ** 3
        if self.is_real:
            most = bar * max(math.sqrt(self.residual_squares / self.n_rows), derivative_unit)
            trust *= most / max(trust * largest, most)
            self.residual_squares += (trust * largest) ** 2
            curvature = largest and largest / abs(margins - target)[0]
        else:
            curvature = largest * max(1 - largest, 0.25)
        derivative = derivative * (weight * trust)
        self.derivative_squares += derivative @ derivative
        typical = self.emphasis * math.sqrt(self.derivative_squares / self.emphasis_squares)
        if typical > 0 and self.norm_sum > 0:
            slope = x @ (self.scaled * self.shrinks) @ derivative + weight * self.penalty_slope
            rate = margin_unit * math.sqrt(max(1, len(margins) / 2) * self.n_rows / self.norm_sum)
            self._descend(x, derivative, weight * trust * curvature, rate, typical / 2)
            self._adapt_rate(slope / (typical * margin_unit))
        self.l1 += weight * self.objective.l1
        self.l2 += weight * self.objective.l2

    def _descend(self, x: Array, derivative: Array, curvature: float, rate: float, prior: float) -> None:
        waits, weights = self.squares < 0, self.scaled / self.multiplier
        self.squares = np.where(
            waits, self.squares * (x == 0), self.squares + x**2 * (derivative @ derivative)
        )
        steps = np.where(x == 0, self.steps, ~waits * rate / (prior + np.sqrt(self.squares.clip(0))))
        damping = 1 + curvature * self.multiplier * (x**2 * steps) @ self.shrinks[:, 0]
        ratios = np.divide(steps, self.steps, np.zeros(len(x)), where=self.steps > 0)[:, None]
        self.unshrunk = (
            weights + (self.unshrunk - weights) * ratios - np.outer(steps * x, derivative / damping)
        )
        self.steps = steps

    def _adapt_rate(self, slope: float) -> None:
        self.multiplier_squares = self.multiplier_squares / self.growth**2 + slope**2
        change = 0.1 * slope / math.sqrt(1 + self.multiplier_squares)
        self.multiplier = min(max(self.multiplier * (2 - change) / (2 + change), 1e-3), 1e6)
        if self.n_rows >= self.next_penalty_row:
            self.next_penalty_row = self.n_rows + 16 * self.n_columns_met() * self.n_rows / self.norm_sum
            sizes = abs(self.scaled * self.inverses[:, None])
            self.penalty_slope = float(
                (self.shrinks * sizes * (self.objective.l1 + self.objective.l2 * sizes)).sum()
            )

    def n_columns_met(self) -> int:
        return 1 + int(np.count_nonzero(self.inverses))


def automatic_adagrad(
    objective: LinearObjective,
    start: ArrayLike | None = None,
    *,
    batch_size: int = 128,
    half_life: float | None = None,
    sampling: str = "uniform",
    average: bool = False,
    n_iterations: int,
    seed: int = 777,
    batch_indices: ArrayLike | None = None,
) -> Result:
    """The twin of `finitesum.AdaGrad(learning_rate="auto")`. Each row of a batch is a step."""
    n_outputs, y = objective.n_outputs, objective.y
    theta = initial(objective, start).astype(float).reshape(n_outputs, -1).T
    models = [_Model(objective, slice(None), half_life)]
    if models[0].is_real:
        models = [_Model(objective, slice(k, k + 1), half_life) for k in range(n_outputs)]
    scales = Scales(objective, objective.X)
    targets = Scales(objective, y, 6.0 if objective.is_quadratic else 2.0)
    if theta.any():
        scales.survey(objective.weights)
        targets.survey(objective.weights)
        for model, target in zip(models, targets.columns, strict=False):
            model.start_from(theta[:, model.outputs], scales, target if model.is_real else None)

    done, total, unit = 0, np.zeros(theta.size), 0.0
    for batch in islice(choose_batches(len(y), batch_size, batch_indices, seed, sampling), n_iterations):
        for row in scrambled(len(y)) if batch is None else batch:
            if not (weight := float(objective.weights[row])):
                continue
            unit, old_centres, old_inverses = unit or weight, scales.centres, scales.inverses
            scales.take_in(row)
            targets.take_in(row)
            centres, inverses = scales.centres, scales.inverses
            x = np.append(objective.fit_intercept, (objective.X[row] - centres) * inverses)
            for model, target in zip(models, targets.columns, strict=False):
                model.follow(old_inverses, inverses, centres - old_centres)
                if model.is_real:
                    model.follow_target(target)
                own = y[row].reshape(-1)[model.outputs].astype(float) if model.is_real else y[row : row + 1]
                model.step(x, own, weight / unit)
        for model in models:
            theta[1:, model.outputs] = weights = (model.scaled * model.inverses[:, None])[1:]
            if objective.fit_intercept:
                theta[0, model.outputs] = model.offset + model.scaled[0] - scales.centres @ weights
        total += theta.ravel("F")
        done += 1
    result = Result(theta.ravel("F").astype(objective.dtype), done, {})
    return averaged(result, total) if average else result
