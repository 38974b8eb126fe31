"""The two ways in which the AdaGrad estimators make a pass: by the native stream, or by runs of a solver."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from finitesum import _core
from finitesum._arrays import FLOAT64, Array, FloatType
from finitesum.objectives.linear import LinearObjective
from finitesum.result import Result
from finitesum.solvers import AdaGrad
from finitesum.tables import NumericTable


@dataclass(frozen=True)
class Rows:
    """What a pass learns from. Each trainer takes the form that it needs.

    Attributes:
        X: A table, or blocks.
        y: Real targets, or the codes of classes.
        settings: The loss's name and parameter, l1, l2 and the half-life.
        objectives: One, or one for each class against the rest.
    """

    X: Any
    y: Any
    weights: Any
    settings: tuple[str, float, float, float, float]
    objectives: Iterable[LinearObjective]

    def value(self, theta: Array) -> float:
        """Return the sum of the objectives, which share out the argument in turn."""
        return sum(objective.value(part) for objective, part in self.shares(theta))

    def shares(self, theta: Array) -> Iterable[tuple[LinearObjective, Array]]:
        for place, objective in enumerate(self.objectives):
            yield objective, theta[place * objective.dimension : (place + 1) * objective.dimension]


class Manner(NamedTuple):
    """How to make a pass.

    Attributes:
        is_gentle: Keep the rate low, for a model that stops short of the minimum after many passes.
        averages: Also give the mean of the arguments, which has less noise.
    """

    shuffles: bool
    is_gentle: bool = False
    averages: bool = False


class StreamTrainer:
    """The automatic rate on local rows. It stays in native memory, and a pass costs the rows' non-zeros."""

    def __init__(self, scales: _core.Scales, seed: int, dtype: FloatType) -> None:
        self.stream = _core.Stream(scales, _core.MT19937(seed))
        self.dtype = dtype

    def learn(self, rows: Rows, how: Manner, losses: list[float], are_new: bool = True) -> Array | None:
        """Make a pass, and append its loss. Return the mean of its arguments, if that is asked for."""
        y = rows.y.astype(FLOAT64, copy=False)
        return self.stream.learn(rows.X, y, rows.weights, rows.settings, *how, are_new, losses)

    def argument(self) -> Array:
        return self.stream.argument().astype(self.dtype, copy=False)

    def move_to(self, theta: Array, rows: Rows) -> None:
        self.stream.start_from(theta, rows.settings)

    def margins(self, X: Any) -> Array:
        return self.stream.margins(NumericTable(X, None if X.dtype == self.dtype else FLOAT64, name="X"))


class _Pass(AdaGrad):
    """Resumes the estimator's own runs unchecked: on wide data, a check costs more than a chunk's steps."""

    def _origin(self, objective: Any, start: Any, state: Any, resume: Result | None) -> tuple[Any, Any]:
        if resume is None:
            return None, {}
        return resume.minimum, {
            name: value for name, value in vars(resume.state).items() if value is not None
        }


@dataclass
class SolverTrainer:
    """A given rate, or any rate over blocks. It has a run for each objective once it has begun."""

    learning_rate: float | str
    batch_size: int
    seed: int
    runs: list[Result]

    @property
    def dtype(self) -> FloatType:
        return self.runs[0].minimum.dtype

    def learn(self, rows: Rows, how: Manner, losses: list[float], are_new: bool = True) -> None:
        """Make a pass, and append the objective after it."""
        solver = (
            self._steps(rows, how.shuffles) if isinstance(rows.X, NumericTable) else self._round(how.shuffles)
        )
        runs = [
            solver.minimize(objective, resume=self.runs[place] if self.runs else None)
            for place, objective in enumerate(rows.objectives)
        ]
        losses.append(sum(run.value or 0.0 for run in runs))
        self.runs = runs

    def argument(self) -> Array:
        return np.concatenate([run.minimum for run in self.runs])

    def move_to(self, theta: Array, rows: Rows) -> None:
        parts = [part.astype(objective.dtype) for objective, part in rows.shares(theta)]
        runs = self.runs or [Result(part, AdaGrad.State(), 0, "max_iterations", None) for part in parts]
        self.runs = [replace(run, minimum=part, value=None) for run, part in zip(runs, parts, strict=True)]

    def _round(self, shuffle: bool) -> AdaGrad:
        from finitesum import dask

        return dask.AdaGrad(
            learning_rate=self.learning_rate,
            batch_size=self.batch_size,
            sampling="shuffle" if shuffle else "sequential",
            seed=self.seed,
            n_iterations=1,
            accuracy_threshold=0,
        )

    def _steps(self, rows: Rows, shuffle: bool) -> AdaGrad:
        order = rows_with_weight(rows.weights, rows.X.shape[0])
        if shuffle:
            # Seeding by the position leaves no generator that a refused chunk could have advanced.
            position = self.runs[0].state.iteration if self.runs else 0
            order = np.random.default_rng([self.seed, position]).permutation(order)
        # Batches are as even as can be, and the first rows fill the last one.
        n_batches = -(-len(order) // self.batch_size)
        batches = np.concatenate([order, order[: -len(order) % n_batches]]).reshape(n_batches, -1)
        return _Pass(learning_rate=self.learning_rate, batch_indices=batches, accuracy_threshold=0)


Trainer = StreamTrainer | SolverTrainer


def rows_with_weight(weights: Array | None, n_rows: int) -> Array:
    return np.arange(n_rows) if weights is None else np.flatnonzero(weights)
