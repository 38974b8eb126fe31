"""What all estimators share: the objective of their data, and the margins of their model."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial, wraps
from inspect import signature
from numbers import Integral, Real
from typing import Any, ClassVar, TypeVar, cast

import numpy as np

from finitesum import _core, result
from finitesum._arrays import Array
from finitesum.estimators import _inputs
from finitesum.estimators import _sklearn as sk
from finitesum.objectives import CrossEntropyLoss, LogisticLoss
from finitesum.objectives.inputs import is_lazy
from finitesum.objectives.linear import LinearObjective
from finitesum.tables import NumericTable

Loss = Callable[..., LinearObjective]
Constraints = dict[str, list[Any]]
_Method = TypeVar("_Method", bound=Callable[..., Any])

NON_NEGATIVE = sk.Interval(Real, 0, None, closed="left")
POSITIVE = sk.Interval(Real, 0, None, closed="neither")
FRACTION = sk.Interval(Real, 0, 1, closed="both")
COUNT = sk.Interval(Integral, 1, None, closed="left")
CLASS_WEIGHT = [dict, sk.StrOptions({"balanced"}), None]
_UNSET = object()


class ConvergenceWarning(result.ConvergenceWarning, sk.ConvergenceWarning):  # type: ignore[misc]
    """A fit ended at `max_iter`. Filters for finitesum's warning and for scikit-learn's both catch it."""


@cache
def _sound_defaults(init: Callable[..., None]) -> dict[str, object]:
    """Those of a user's subclass may be anything."""
    parameters = signature(init).parameters if init.__module__.startswith("finitesum.") else {}
    return {name: parameter.default for name, parameter in parameters.items()}


class LinearModel(sk.BaseEstimator):  # type: ignore[misc]
    """A model whose margins are `X @ coef_.T + intercept_`."""

    _parameter_constraints: ClassVar[Constraints] = {
        "fit_intercept": ["boolean"],
        "random_state": ["random_state"],
        "n_jobs": [None, COUNT, sk.Interval(Integral, None, -1, closed="right")],
    }

    coef_: Any
    intercept_: Any

    def _validate_params(self) -> None:
        # The inherited method inspects __init__ and checks its defaults, which takes as long as a small fit.
        defaults = _sound_defaults(type(self).__init__)
        given = {name: value for name, value in vars(self).items() if value is not defaults.get(name, _UNSET)}
        sk.validate_parameter_constraints(self._parameter_constraints, given, type(self).__name__)

    def _objectives(
        self,
        loss: Loss,
        X: Any,
        targets: Sequence[Array],
        weights: Array | None,
        strength: float,
        l1_ratio: float,
    ) -> Iterator[LinearObjective]:
        """Make an objective for each of `targets`, one at a time."""
        if _inputs.in_blocks(X):
            loss = _inputs.blocks().loss_over_blocks(loss)
            if len(targets) > 1:
                X, loss = X.kept(), partial(loss, persist=False)  # so that it is held only once
        elif len(targets) > 1:
            X = NumericTable(X, name="X")  # so that it is converted only once
        for y in targets:
            yield loss(
                X,
                y,
                l1=strength * l1_ratio,
                l2=strength * (1 - l1_ratio),
                fit_intercept=self.fit_intercept,
                sample_weight=weights,
            )

    def _set_coefficients(self, minima: Sequence[Array]) -> None:
        """Set `coef_` and `intercept_`, with a row and an entry for each output."""
        self.coef_, self.intercept_ = self._split(np.concatenate(minima))

    def _split(self, theta: Array) -> tuple[Array, Array]:
        blocks = theta.reshape(-1, self.n_features_in_ + 1)
        return np.ascontiguousarray(blocks[:, 1:]), blocks[:, 0].copy()

    def _product(self, X: Any) -> Array:
        coef = self.coef_
        margins: Array = sk.safe_sparse_dot(X, coef.T, dense_output=True) if sk.issparse(coef) else X @ coef.T
        margins += self.intercept_
        return margins

    def _margins(self, X: Any) -> Array:
        """Return a column for each output, or a flat array for a single one."""
        if not self.__sklearn_is_fitted__():
            sk.check_is_fitted(self)
        X = _inputs.features(self, X, reset=False)
        with np.errstate(invalid="ignore"):
            margins = self._product(X)
        # A bad cell spoils its row's margin, so X needs no scan of its own.
        if not np.isfinite(margins).all():
            sk.assert_all_finite(X, input_name="X")
        return margins[:, 0] if margins.shape[1:] == (1,) else margins

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(sk.check_random_state(self.random_state).randint(2**31))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def within_n_jobs(method: _Method) -> _Method:
    """Hold all of a method's native work to the estimator's `n_jobs` threads."""

    @wraps(method)
    def limited(self: LinearModel, *arguments: Any, **options: Any) -> Any:
        limit = 0 if self.n_jobs is None else int(sk.effective_n_jobs(self.n_jobs))
        return _core.with_thread_limit(limit, partial(method, self, *arguments, **options))

    return cast(_Method, limited)


def all_or_nothing(method: _Method) -> _Method:
    """Leave the estimator as it was if a method that only sets attributes fails."""

    @wraps(method)
    def guarded(self: LinearModel, *arguments: Any, **options: Any) -> Any:
        before = dict(self.__dict__)
        try:
            return method(self, *arguments, **options)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(_Method, guarded)


def _lazy_on_dask(method: Callable[[Any, Any], Array]) -> Callable[[Any, Any], Any]:
    """Make a prediction return a Dask array for a Dask collection."""

    @wraps(method)
    def predict(self: Any, X: Any) -> Any:
        return _inputs.blocks().predict_lazily(self, method.__name__, X) if is_lazy(X) else method(self, X)

    return predict


class LinearRegressor(sk.RegressorMixin, LinearModel):  # type: ignore[misc]
    """A linear model of real targets."""

    @_lazy_on_dask
    def predict(self, X: Any) -> Array:
        """Return the predicted targets."""
        return self._margins(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R^2, averaged over the targets."""
        measure = partial(_inputs.blocks().r_squared, self) if is_lazy(X) else super().score
        return float(measure(X, y, sample_weight))


def _has_probabilities(classifier: "LinearClassifier") -> bool:
    return getattr(classifier, "loss", None) != "hinge"


class LinearClassifier(sk.ClassifierMixin, sk.SparseCoefMixin, LinearModel):  # type: ignore[misc]
    """A linear model of classes, with one margin for two classes and otherwise one for each."""

    classes_: Array

    @_lazy_on_dask
    def decision_function(self, X: Any) -> Array:
        """Return the margins: a column for each class, or only that of `classes_[1]` if there are two."""
        return self._margins(X)

    @_lazy_on_dask
    def predict(self, X: Any) -> Array:
        """Return the class with the largest margin."""
        margins = self._margins(X)
        return self.classes_.take(margins > 0 if margins.ndim == 1 else margins.argmax(axis=1))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy."""
        measure = partial(_inputs.blocks().accuracy, self) if is_lazy(X) else super().score
        return float(measure(X, y, sample_weight))

    @sk.available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    @_lazy_on_dask
    def predict_proba(self, X: Any) -> Any:
        """Return the probabilities, with a column for each of `classes_`."""
        margins = self._margins(X)
        if margins.ndim == 2:
            return sk.softmax(margins, copy=False)
        second = sk.expit(margins, out=margins)
        return np.stack([1 - second, second], axis=1)

    @sk.available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    @_lazy_on_dask
    def predict_log_proba(self, X: Any) -> Any:
        """Return the logarithms of the probabilities, which stay finite where those round to 0."""
        margins = self._margins(X)
        if margins.ndim == 2:
            return sk.log_softmax(margins, axis=1)
        return sk.log_expit(np.stack([-margins, margins], axis=1))


def log_loss(n_outputs: int) -> Loss:
    return LogisticLoss if n_outputs == 1 else partial(CrossEntropyLoss, n_classes=n_outputs)
