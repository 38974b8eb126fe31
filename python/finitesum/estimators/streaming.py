"""Runs AdaGrad pass by pass, over one data set or over the chunks of a stream."""

import warnings
from collections.abc import Sequence
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from finitesum._arrays import Array
from finitesum.estimators import _inputs
from finitesum.estimators import _sklearn as sk
from finitesum.estimators.base import (
    COUNT,
    FRACTION,
    NON_NEGATIVE,
    POSITIVE,
    Constraints,
    ConvergenceWarning,
    LinearModel,
    Loss,
    within_n_jobs,
)
from finitesum.objectives.linear import LinearObjective
from finitesum.result import Result
from finitesum.solvers import AdaGrad


class _Pass(AdaGrad):
    """Resumes the estimator's own runs unchecked: on wide data, a check costs more than a chunk's steps."""

    def _origin(self, objective: Any, start: Any, state: Any, resume: Result | None) -> tuple[Any, Any]:
        if resume is None:
            return None, {}
        return resume.minimum, {
            name: value for name, value in vars(resume.state).items() if value is not None
        }


class StreamingModel(LinearModel):
    """A linear model that AdaGrad trains. It minimises the weighted mean loss plus the penalty.

    Args:
        alpha: The penalty is `alpha * (l1_ratio * |w|_1 + (1 - l1_ratio) / 2 * |w|^2)`, in the user's units.
        learning_rate: "auto" needs no tuning and no scaling of the data. A number gives plain AdaGrad.
        batch_size: The most rows in a step.
        max_iter: The most passes of `fit`.
        tol, n_iter_no_change: `fit` stops when that many passes have lowered the best loss by no more than
            `tol` times the loss after the first pass. With `tol=None` it makes `max_iter` passes.
        early_stopping: Judge that on held-out rows, and keep the model of the best pass.
        validation_fraction: The share of rows that is held out.
        shuffle: Take the rows of each pass or chunk in a random order.
        n_jobs: The most threads; OpenMP's limit by default. It never changes the result.

    Attributes:
        loss_curve_: The objective on the training rows after each pass, or on the chunk after `partial_fit`.
        validation_loss_curve_: With early stopping, the mean loss of the held-out rows; otherwise None.
        n_iter_: The passes and chunks so far.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **LinearModel._parameter_constraints,
        "alpha": [NON_NEGATIVE],
        "l1_ratio": [FRACTION],
        "learning_rate": [POSITIVE, sk.StrOptions({"auto"})],
        "batch_size": [COUNT],
        "max_iter": [COUNT],
        "tol": [NON_NEGATIVE, None],
        "n_iter_no_change": [COUNT],
        "early_stopping": ["boolean"],
        "validation_fraction": [sk.Interval(Real, 0, 1, closed="neither")],
        "shuffle": ["boolean"],
    }

    # All that the next pass needs. There is a run for each objective, or none before the first step.
    _runs: list[Result]
    _stream_seed: int
    loss_curve_: list[float]

    @within_n_jobs
    def _fit(
        self, loss: Loss, X: Any, targets: Sequence[Array], weights: Array | None, strata: Array | None = None
    ) -> None:
        n_rows, in_blocks = X.shape[0], _inputs.in_blocks(X)
        seed = self._seed()
        judges: list[LinearObjective] = []
        if self.early_stopping:
            weights, held_weights = (
                _inputs.blocks().hold_out(targets[0], weights, self.validation_fraction, seed)
                if in_blocks
                else self._hold_out(weights, n_rows, strata, seed)
            )
            judges = list(self._objectives(loss, X, targets, held_weights, 0.0, 0.0))
        objectives = list(self._objectives(loss, X, targets, weights, self.alpha, self.l1_ratio))
        rows = None if in_blocks else _rows_with_weight(weights, n_rows)

        runs: list[Result] = []
        kept = runs
        losses: list[float] = []
        watched = [] if judges else losses
        for _ in range(self.max_iter):
            runs = self._pass(objectives, rows, runs, seed)
            losses.append(_value(objectives, runs))
            if judges:
                watched.append(_value(judges, runs))
            if not judges or watched[-1] == min(watched):
                kept = runs
            if self._has_levelled(watched):
                break
        else:
            if self.tol is not None:
                message = f"{type(self).__name__} was still improving after max_iter={self.max_iter} passes"
                warnings.warn(message, ConvergenceWarning, stacklevel=4)
        self._keep(kept, seed, losses, watched if judges else None)
        self._set_coefficients([run.minimum for run in kept])

    @within_n_jobs
    def _partial_fit(
        self, loss: Loss, X: Any, targets: Sequence[Array], weights: Array | None, n_outputs: int
    ) -> None:
        if self.early_stopping:
            raise ValueError("early_stopping needs the whole data set, so it must be False for partial_fit")
        runs, seed, losses = (
            (self._runs, self._stream_seed, self.loss_curve_) if self._has_begun() else ([], self._seed(), [])
        )
        rows = _rows_with_weight(weights, X.shape[0])
        if len(rows):
            dtype = runs[0].minimum.dtype if runs else None
            objectives = list(self._objectives(loss, X, targets, weights, self.alpha, self.l1_ratio, dtype))
            runs = self._pass(objectives, rows, runs, seed)
            losses.append(_value(objectives, runs))
        self._keep(runs, seed, losses)
        self._set_coefficients(
            [run.minimum for run in runs] or [np.zeros(n_outputs * (X.shape[1] + 1), X.dtype)]
        )

    def _has_begun(self) -> bool:
        return hasattr(self, "_runs")

    def _keep(
        self, runs: list[Result], seed: int, losses: list[float], held_losses: list[float] | None = None
    ) -> None:
        self._runs, self._stream_seed = runs, seed
        self.loss_curve_, self.validation_loss_curve_, self.n_iter_ = losses, held_losses, len(losses)

    def _pass(
        self, objectives: list[LinearObjective], rows: Array | None, runs: list[Result], seed: int
    ) -> list[Result]:
        """Go on from `runs` with a step on each batch of `rows`, or with None for a round over blocks."""
        solver = self._round(seed) if rows is None else self._steps(rows, runs, seed)
        return [
            solver.minimize(objective, resume=runs[place] if runs else None)
            for place, objective in enumerate(objectives)
        ]

    def _round(self, seed: int) -> AdaGrad:
        from finitesum import dask

        return dask.AdaGrad(
            learning_rate=self.learning_rate,
            batch_size=self.batch_size,
            sampling="shuffle" if self.shuffle else "sequential",
            seed=seed,
            n_iterations=1,
            accuracy_threshold=0,
        )

    def _steps(self, rows: Array, runs: list[Result], seed: int) -> AdaGrad:
        if self.shuffle:
            # Seeding by the position leaves no generator that a refused chunk could have advanced.
            rows = np.random.default_rng([seed, runs[0].state.iteration if runs else 0]).permutation(rows)
        # Batches are as even as can be, and the first rows fill the last one.
        n_batches = -(-len(rows) // self.batch_size)
        batches = np.concatenate([rows, rows[: -len(rows) % n_batches]]).reshape(n_batches, -1)
        return _Pass(learning_rate=self.learning_rate, batch_indices=batches, accuracy_threshold=0)

    def _has_levelled(self, losses: list[float]) -> bool:
        earlier, recent = losses[: -self.n_iter_no_change], losses[-self.n_iter_no_change :]
        return bool(self.tol is not None and earlier and min(earlier) - min(recent) <= self.tol * losses[0])

    def _hold_out(
        self, weights: Array | None, n_rows: int, strata: Array | None, seed: int
    ) -> tuple[Array, Array]:
        """Return the weights for training and for validation, which split the rows without a copy of X."""
        rows = _rows_with_weight(weights, n_rows)
        _, held = sk.train_test_split(
            rows,
            test_size=self.validation_fraction,
            random_state=seed,
            stratify=None if strata is None else strata[rows],
        )
        training, validation = np.ones(n_rows) if weights is None else weights.copy(), np.zeros(n_rows)
        validation[held], training[held] = training[held], 0
        return training, validation


def _rows_with_weight(weights: Array | None, n_rows: int) -> Array:
    return np.arange(n_rows) if weights is None else np.flatnonzero(weights)


def _value(objectives: list[LinearObjective], runs: list[Result]) -> float:
    return sum(objective.value(run.minimum) for objective, run in zip(objectives, runs, strict=True))
