"""Decides how many passes `fit` makes, and which model it keeps."""

import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from finitesum._arrays import Array
from finitesum.estimators import _inputs
from finitesum.estimators._trainers import Manner, Rows, Trainer, rows_with_weight


@dataclass
class Passes:
    """A trainer's passes over one data set.

    Attributes:
        theta: The model after the last pass: the trainer's argument, or the mean of those if that is better.
        losses: The objective after each.
    """

    trainer: Trainer
    rows: Rows
    how: Manner
    theta: Array = field(init=False)
    losses: list[float] = field(default_factory=list)
    _mean: Any = 0.0

    def advance(self) -> None:
        of_pass = self.trainer.learn(self.rows, self.how, [], not self.losses)
        models = [self.trainer.argument()]
        if of_pass is not None:
            # Later passes count for more, so that the start is soon forgotten.
            self._mean += (of_pass - self._mean) * (3 / (len(self.losses) + 3))
            models.append(self._mean.astype(models[0].dtype))
        values = [self.rows.value(theta) for theta in models]
        self.theta = models[int(np.argmin(values))]
        self.losses.append(min(values))

    def make(self, count: int) -> None:
        for _ in range(count):
            self.advance()

    def go_to_minimum(self, max_iter: int, tol: float, patience: int, confirms: bool) -> bool:
        """Go on until the objective has levelled off. Return whether it has.

        If it `confirms`, a short descent must also find under ten times `tol` of the possible gain.
        """
        next_check = 0
        while (count := len(self.losses)) < max_iter:
            self.advance()
            if has_levelled(self.losses, tol, patience) and (count >= next_check or count + 1 == max_iter):
                shares = self.rows.shares(self.theta)
                if not confirms or all(f._native.shortfall(theta) <= 10 * tol for f, theta in shares):
                    return True
                next_check = count + count // 2
        return False

    def go_while_better(
        self, judge: Rows, max_iter: int, tol: float | None, patience: int, keeps_state: bool
    ) -> list[float]:
        """Go on while held-out rows gain, and keep the best model for them. Return their losses."""
        held: list[float] = []
        while len(held) < max_iter and not has_levelled(held, tol, patience):
            self.advance()
            held.append(judge.value(self.theta))
            if len(held) == 1 or held[-1] < min(held[:-1]):
                best = self.theta, copy.deepcopy(self.trainer) if keeps_state else self.trainer
        self.theta, self.trainer = best
        return held

    def finish(self) -> None:
        """Let the trainer go on from the model that is kept."""
        if not np.array_equal(self.theta, self.trainer.argument()):
            self.trainer.move_to(self.theta, self.rows)


def has_levelled(losses: list[float], tol: float | None, patience: int) -> bool:
    earlier, recent = losses[:-patience], losses[-patience:]
    return bool(tol is not None and earlier and min(earlier) - min(recent) <= tol * losses[0])


def effective_rows(weights: Array) -> float:
    """Return how many rows of even weight would say as much."""
    shares = weights / weights.max()
    return float(shares.sum() ** 2 / (shares * shares).sum())


def hold_out(y: Any, weights: Any, share: float, seed: int, stratifies: bool) -> tuple[Any, Any]:
    """Return the weights for training and for validation, which split the rows without a copy of X."""
    if _inputs.in_blocks(y):
        return _inputs.blocks().hold_out(y, weights, share, seed)  # type: ignore[no-any-return]
    rows = np.random.default_rng(seed).permutation(rows_with_weight(weights, len(y)))
    if len(rows) < 2:
        raise ValueError("early stopping needs at least 2 rows with weight, but there is 1 sample")
    if stratifies:
        rows = rows[y[rows].argsort(kind="stable")]
    count = min(int(np.ceil(share * len(rows))), len(rows) - 1)
    held = rows[((np.arange(count) + 0.5) * (len(rows) / count)).astype(int)]
    training, validation = np.ones(len(y)) if weights is None else weights.copy(), np.zeros(len(y))
    validation[held], training[held] = training[held], 0
    return training, validation
