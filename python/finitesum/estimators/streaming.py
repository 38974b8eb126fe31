"""Runs AdaGrad pass by pass, over one data set or over the chunks of a stream."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from finitesum import _core
from finitesum._arrays import Array
from finitesum.estimators import _inputs
from finitesum.estimators import _sklearn as sk
from finitesum.estimators._passes import Passes, effective_rows, has_levelled, hold_out
from finitesum.estimators._trainers import Manner, Rows, SolverTrainer, StreamTrainer, Trainer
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
from finitesum.solvers import AdaGrad
from finitesum.tables import NumericTable

# Fewer held-out rows than this say less about overfitting than chance does.
_LEAST_HELD_OUT = 5


@dataclass(frozen=True)
class Task:
    """What is to be learnt.

    Attributes:
        loss: Makes an objective. The core knows it by `name` and `parameter`.
        y: Real targets, or the codes of classes.
        targets: Those of each objective.
    """

    loss: Loss
    name: str
    y: Any
    targets: Sequence[Any]
    n_outputs: int = 1
    parameter: float = 0.0


class _Repeatable:
    """Objectives that are made anew at each use, so that only one holds its targets at a time."""

    def __init__(self, make: Callable[[], Iterator[LinearObjective]]) -> None:
        self._make = make

    def __iter__(self) -> Iterator[LinearObjective]:
        return self._make()


class StreamingModel(LinearModel):
    """A linear model that AdaGrad trains, on the weighted mean loss plus the penalty.

    Args:
        alpha: The penalty is `alpha * (l1_ratio * |w|_1 + (1 - l1_ratio) / 2 * |w|^2)`, in the user's units.
        learning_rate: "auto" needs no tuning and no scaling of the data. A number gives plain AdaGrad.
        half_life: Under "auto", the rows after which a gradient counts half, so that the model follows drift.
        batch_size: With a given rate, the most rows in a step. "auto" steps on each row.
        max_iter: The most passes of `fit`.
        tol, n_iter_no_change: `fit` stops when that many passes have lowered the best loss by no more than
            `tol` times the loss after the first pass. With `tol=None` it makes `max_iter` passes.
        early_stopping: Judge that on held-out rows. True keeps the model of their best pass. "auto" then
            makes as many passes over all rows; it holds out none if there is a penalty, or if `tol` is None.
        validation_fraction: The share of rows that is held out.
        shuffle: Take the rows of each pass or chunk in a random order.
        random_state: None means a fixed seed.
        n_jobs: The most threads; OpenMP's limit by default. It never changes the result.

    Attributes:
        progressive_loss_: Under "auto", the mean loss that the rows so far had just before they were first
            learnt. It estimates the loss on new rows.
        loss_curve_: The objective after each pass of `fit`, and the progressive loss of each chunk of
            `partial_fit`; with a given rate, the objective on that chunk after its pass.
        validation_loss_curve_: The mean loss of the held-out rows after each pass, or None without any.
        n_iter_: The passes and chunks so far.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **LinearModel._parameter_constraints,
        "alpha": [NON_NEGATIVE],
        "l1_ratio": [FRACTION],
        "learning_rate": [POSITIVE, sk.StrOptions({"auto"})],
        "half_life": [sk.Interval(Real, 1, None, closed="left"), None],
        "batch_size": [COUNT],
        "max_iter": [COUNT],
        "tol": [NON_NEGATIVE, None],
        "n_iter_no_change": [COUNT],
        "early_stopping": ["boolean", sk.StrOptions({"auto"})],
        "validation_fraction": [sk.Interval(Real, 0, 1, closed="neither")],
        "shuffle": ["boolean"],
    }

    # All that the next pass needs. `coef_` and `intercept_` are made from it when they are read.
    _trainer: Trainer
    loss_curve_: list[float]

    @within_n_jobs
    def _fit(self, task: Task, X: Any, weights: Any, stratifies: bool = False) -> None:
        X, seed = X if _inputs.in_blocks(X) else NumericTable(X, name="X"), self._seed()
        refits, holds_out, is_gentle = self.early_stopping == "auto", *self._guard(X, weights)
        how = Manner(self.shuffle, is_gentle, averages=holds_out or self.tol is not None)

        def begin(weights: Any) -> Passes:
            return Passes(self._new_trainer(task, X, seed), self._rows(task, X, weights), how)

        held_losses, has_ended = None, True
        if holds_out:
            training, validation = hold_out(task.y, weights, self.validation_fraction, seed, stratifies)
            passes, judge = begin(training), self._rows(task, X, validation, is_penalised=False)
            held_losses = passes.go_while_better(
                judge, self.max_iter, self.tol, self.n_iter_no_change, not refits
            )
            has_ended = self.tol is None or has_levelled(held_losses, self.tol, self.n_iter_no_change)
            if refits:
                passes = begin(weights)
                passes.make(int(np.argmin(held_losses)) + 1)
        elif self.tol is None:
            (passes := begin(weights)).make(self.max_iter)
        else:
            passes, confirms = begin(weights), self.learning_rate == "auto" and not is_gentle
            has_ended = passes.go_to_minimum(self.max_iter, self.tol, self.n_iter_no_change, confirms)
        passes.finish()
        if not has_ended:
            message = f"{type(self).__name__} was not near its best after max_iter={self.max_iter} passes"
            warnings.warn(message, ConvergenceWarning, stacklevel=5)
        self._trainer, self.loss_curve_, self.validation_loss_curve_ = (
            passes.trainer,
            passes.losses,
            held_losses,
        )
        self._forget_coefficients()

    def _guard(self, X: Any, weights: Any) -> tuple[bool, bool]:
        """Return whether `fit` holds rows out, and whether it means to stop short of the minimum."""
        if self.early_stopping != "auto":
            return bool(self.early_stopping), bool(self.early_stopping and self.alpha == 0)
        if self.alpha > 0 or self.tol is None:
            return False, False
        least = _LEAST_HELD_OUT / self.validation_fraction
        if weights is None or _inputs.in_blocks(X):
            return X.shape[0] >= least, True
        # Where a few of many rows have nearly all the weight, only the minimum will do.
        n_effective = effective_rows(weights)
        return n_effective >= least, n_effective >= min(least, np.count_nonzero(weights) / 10)

    @within_n_jobs
    def _partial_fit(self, task: Task, X: Any, weights: Array | None) -> None:
        if self.early_stopping and self.early_stopping != "auto":
            raise ValueError("early_stopping=True needs the whole data set, so partial_fit refuses it")
        members = self.__dict__
        old: Trainer | None = members.get("_trainer")
        rows = self._rows(task, NumericTable(X, old.dtype if old else None, name="X"), weights)
        has_weight = weights is None or weights.any()
        trainer = self._next_trainer(old, task, rows) if has_weight or not old else old
        losses = self.loss_curve_ if old else []
        count = len(losses)
        try:
            if has_weight:
                trainer.learn(rows, Manner(self.shuffle), losses)
        finally:
            # A signal may be acted on just after the chunk has been learnt.
            if len(losses) > count or not has_weight:
                members.update(_trainer=trainer, loss_curve_=losses, validation_loss_curve_=None)
                self._forget_coefficients()

    def _forget_coefficients(self) -> None:
        self.__dict__.pop("coef_", None)
        self.__dict__.pop("intercept_", None)

    def _rows(self, task: Task, X: Any, weights: Any, is_penalised: bool = True) -> Rows:
        if self.half_life is not None and (self.learning_rate != "auto" or _inputs.in_blocks(X)):
            raise ValueError("half_life needs learning_rate='auto' and local rows")
        alpha, l1_ratio = self.alpha * is_penalised, self.l1_ratio
        settings = (
            task.name,
            task.parameter,
            alpha * l1_ratio,
            alpha * (1 - l1_ratio),
            self.half_life or math.inf,
        )
        objectives = _Repeatable(
            lambda: self._objectives(task.loss, X, task.targets, weights, alpha, l1_ratio)
        )
        return Rows(X, task.y, weights, settings, list(objectives) if _inputs.in_blocks(X) else objectives)

    def _shape(self, task: Task, X: Any) -> tuple[str, int, int, bool, float]:
        return task.name, X.shape[1], task.n_outputs, bool(self.fit_intercept), float(np.finfo(X.dtype).eps)

    def _new_trainer(self, task: Task, X: Any, seed: int) -> Trainer:
        if self.learning_rate == "auto" and not _inputs.in_blocks(X):
            return StreamTrainer(_core.Scales(self._shape(task, X)), seed, X.dtype)
        return SolverTrainer(self.learning_rate, self.batch_size, seed, [])

    def _next_trainer(self, old: Trainer | None, task: Task, rows: Rows) -> Trainer:
        """Return one that suits the parameters and goes on from `old`, which stays as it is."""
        is_automatic = self.learning_rate == "auto"
        if is_automatic and isinstance(old, StreamTrainer):
            return old
        trainer: Trainer
        if old is None:
            trainer = self._new_trainer(task, rows.X, self._seed())
            if not is_automatic:
                trainer.move_to(np.zeros(task.n_outputs * (rows.X.shape[1] + 1)), rows)
            return trainer
        if isinstance(old, SolverTrainer) and not is_automatic:
            return SolverTrainer(self.learning_rate, self.batch_size, old.seed, old.runs)
        if isinstance(old, SolverTrainer):
            state = old.runs[0].state
            if state.column_scales is None:
                arrays = _core.Scales.of(next(iter(rows.objectives))._native).arrays()
            else:
                arrays = state.column_scales, state.target_scales
            trainer = StreamTrainer(_core.Scales(self._shape(task, rows.X), *arrays), old.seed, old.dtype)
        else:
            trainer = self._new_trainer(task, rows.X, self._seed())
        trainer.move_to(old.argument(), rows)
        return trainer

    def _has_begun(self) -> bool:
        return "_trainer" in self.__dict__

    def _seed(self) -> int:
        return int(AdaGrad.seed) if self.random_state is None else super()._seed()  # type: ignore[arg-type]

    @within_n_jobs
    def _product(self, X: Any) -> Array:
        if "coef_" in self.__dict__:
            return super()._product(X)
        if isinstance(self._trainer, StreamTrainer) and sk.issparse(X):
            return self._trainer.margins(X)
        coef, intercept = self._split(self._trainer.argument())
        return np.asarray(X @ coef.T + intercept)

    def __getattr__(self, name: str) -> Any:
        if name in ("coef_", "intercept_") and self._has_begun():
            for member, value in zip(
                ("coef_", "intercept_"), self._split(self._trainer.argument()), strict=True
            ):
                self.__dict__.setdefault(member, value)
            return self.__dict__[name]
        return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("coef_", "intercept_"):
            getattr(self, name, None)  # so that the other one stays beside it
        super().__setattr__(name, value)

    @property
    def n_iter_(self) -> int:
        """The passes and chunks so far."""
        return len(self.loss_curve_)

    @property
    def progressive_loss_(self) -> float:
        """The mean loss that the rows so far had just before they were first learnt."""
        if not isinstance(trainer := self.__dict__.get("_trainer"), StreamTrainer):
            raise AttributeError("progressive_loss_ needs a fit with learning_rate='auto' on local rows")
        return trainer.stream.progressive_loss

    def __sklearn_is_fitted__(self) -> bool:
        return self._has_begun() or "coef_" in self.__dict__

    def __getstate__(self) -> dict[str, Any]:
        members = dict(super().__getstate__())
        # On wide data, coef_ would be most of the pickle.
        if self._has_begun() and type(members.get("coef_")) is np.ndarray:
            coef, intercept = self._split(self._trainer.argument())
            if np.array_equal(coef, self.coef_) and np.array_equal(intercept, self.intercept_):
                del members["coef_"], members["intercept_"]
        return members

    def __setstate__(self, members: dict[str, Any]) -> None:
        members = {"half_life": None} | members
        if "_runs" in members:  # format version 1
            runs, seed = members.pop("_runs"), members.pop("_stream_seed")
            del members["n_iter_"]
            if runs:
                members["_trainer"] = SolverTrainer(
                    members["learning_rate"], members["batch_size"], seed, runs
                )
        super().__setstate__(members)
