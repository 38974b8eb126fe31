"""A classifier and a regressor that AdaGrad trains, at once or on a stream."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from finitesum import _arrays
from finitesum._arrays import FLOAT64, Array
from finitesum.estimators import _inputs, _labels
from finitesum.estimators import _sklearn as sk
from finitesum.estimators.base import (
    CLASS_WEIGHT,
    POSITIVE,
    Constraints,
    LinearClassifier,
    LinearRegressor,
    all_or_nothing,
    log_loss,
)
from finitesum.estimators.streaming import StreamingModel, Task
from finitesum.objectives import HingeLoss, HuberLoss, MeanSquaredError

# Enough for a median deviation within a few percent.
_TARGETS_FOR_DELTA = 1000


class AdaGradClassifier(LinearClassifier, StreamingModel):
    """A linear classifier that needs no scaling and no tuning. See `StreamingModel` for the other options.

    Args:
        loss: "log_loss" is logistic for two classes and softmax for more; "logistic" and "softmax" mean the
            same. "hinge" sets each class against the rest, and gives no probabilities.
        class_weight: A dict from class to weight, or for `fit` "balanced". It multiplies `sample_weight`.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **StreamingModel._parameter_constraints,
        "loss": [sk.StrOptions({"log_loss", "logistic", "softmax", "hinge"})],
        "class_weight": CLASS_WEIGHT,
    }

    def __init__(
        self,
        loss: str = "log_loss",
        *,
        class_weight: dict[Any, float] | str | None = None,
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        learning_rate: float | str = "auto",
        half_life: float | None = None,
        batch_size: int = 16,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        n_iter_no_change: int = 5,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.1,
        shuffle: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.loss = loss
        self.class_weight = class_weight
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.learning_rate = learning_rate
        self.half_life = half_life
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model afresh. The inputs are left unchanged."""
        self._validate_params()
        X = _inputs.training_features(self, X)
        classes, codes, weights, _ = _labels.terms(X, y, sample_weight, self.class_weight)
        self._fit(self._task(classes, codes), X, weights, stratifies=True)
        self.classes_ = classes
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Go on with one pass over a chunk. The first call must declare all `classes` of the stream."""
        self._validate_params()
        if self.class_weight == "balanced":
            raise ValueError("class_weight='balanced' needs the whole data set; give partial_fit a dict")
        X = _inputs.features(self, X, reset=not self._has_begun())
        classes = self._declared(classes)
        codes = _labels.encode_as(_inputs.targets(y, X.shape[0]), classes)
        weights = _labels.weigh(self.class_weight, classes, codes, _inputs.weights(sample_weight, X))
        try:
            self._partial_fit(self._task(classes, codes), X, weights)
        finally:
            if self._has_begun():
                self.classes_ = classes
        return self

    def _declared(self, classes: Any) -> Array:
        if classes is not None:
            classes = sk.unique_labels(classes)
        if not self._has_begun():
            if classes is None:
                raise ValueError("classes must be passed on the first call to partial_fit")
            return np.asarray(classes)
        if classes is not None and not np.array_equal(classes, self.classes_):
            raise ValueError(f"classes is {classes!r:.200}, but was {self.classes_!r:.200} before")
        return self.classes_

    def _task(self, classes: Array, codes: Any) -> Task:
        n_outputs = _labels.count_outputs(classes)
        if self.loss != "hinge":
            name = "logistic" if n_outputs == 1 else "cross_entropy"
            return Task(log_loss(n_outputs), name, codes, [codes], n_outputs)
        if n_outputs == 1:
            return Task(HingeLoss, "hinge", codes, [codes])
        indicators = _inputs.blocks().indicators if _inputs.in_blocks(codes) else _labels.Indicators
        return Task(HingeLoss, "hinge", codes, indicators(codes, n_outputs), n_outputs)


class AdaGradRegressor(LinearRegressor, StreamingModel):
    """A linear regressor that needs no scaling and no tuning. See `StreamingModel` for the other options.

    Args:
        loss: "squared_error", also called "squared", or "huber".
        delta: The error at which Huber's loss turns from square to straight. "auto" is the targets' median
            deviation from their median; `partial_fit` takes that from the first 1,000 of them.

    Attributes:
        delta_: The value in use, under Huber's loss.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **StreamingModel._parameter_constraints,
        "loss": [sk.StrOptions({"squared_error", "squared", "huber"})],
        "delta": [POSITIVE, sk.StrOptions({"auto"})],
    }

    _target_sample: Array = np.empty(0)
    _sampled_delta: float | None = None

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        delta: float | str = "auto",
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        learning_rate: float | str = "auto",
        half_life: float | None = None,
        batch_size: int = 16,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        n_iter_no_change: int = 5,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.1,
        shuffle: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.loss = loss
        self.delta = delta
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.learning_rate = learning_rate
        self.half_life = half_life
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model afresh. The inputs are left unchanged."""
        self._validate_params()
        X = _inputs.training_features(self, X)
        if _inputs.in_blocks(X):
            y, weights = _inputs.blocks().targets(X, y), _inputs.weights(sample_weight, X)
            sample = _inputs.blocks().target_sample(y, weights)
        else:
            y, weights = self._terms(X, y, sample_weight)
            sample = _inputs.counted(y, weights)
        _inputs.require_weight(len(sample))
        task = self._task(y, sample)
        self._fit(task, X, weights)
        return self._finish(task, sample)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Go on with one pass over a chunk."""
        self._validate_params()
        X = _inputs.features(self, X, reset=not self._has_begun())
        y, weights = self._terms(X, y, sample_weight)
        sample = self._target_sample if self._has_begun() else np.empty(0)
        if len(sample) < _TARGETS_FOR_DELTA:
            sample = np.concatenate([sample, _inputs.counted(y, weights)[: _TARGETS_FOR_DELTA - len(sample)]])
        task = self._task(y, sample)
        self._partial_fit(task, X, weights)
        return self._finish(task, sample)

    @staticmethod
    def _terms(X: Any, y: Any, sample_weight: Any) -> tuple[Array, Array | None]:
        targets = _arrays.finite("y", _arrays.floats("y", _inputs.targets(y, X.shape[0]), FLOAT64))
        return targets, _inputs.weights(sample_weight, X)

    def _task(self, y: Any, sample: Array) -> Task:
        if self.loss != "huber":
            return Task(MeanSquaredError, "squared", y, [y])
        known = self._sampled_delta if sample is self._target_sample else None
        delta = (known or _deviation(sample)) if self.delta == "auto" else float(self.delta)
        return Task(partial(HuberLoss, delta=delta), "huber", y, [y], parameter=delta)

    def _finish(self, task: Task, sample: Array) -> Self:
        if sample is not self._target_sample:
            self._target_sample = sample[:: max(-(-len(sample) // _TARGETS_FOR_DELTA), 1)].copy()
        self._sampled_delta = task.parameter if self.delta == "auto" else None
        if self.loss == "huber":
            self.delta_ = task.parameter
        return self

    def _split(self, theta: Array) -> tuple[Array, Array]:
        coef, intercept = super()._split(theta)
        return coef.reshape(-1), intercept


def _deviation(y: Array) -> float:
    """Return the median distance from the median, among the targets that differ from it."""
    distances = np.abs(y - np.median(y)) if len(y) else y
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0
