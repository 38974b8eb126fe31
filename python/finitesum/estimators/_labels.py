"""Turns class labels into numbers from 0, and class weights into weights of rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from finitesum._arrays import Array
from finitesum.estimators import _inputs
from finitesum.estimators import _sklearn as sk

# Up to this many classes, a comparison for each is faster than sorting y.
_FEW_CLASSES = 24
# Up to this many rows, the calls of that cost more than a search.
_FEW_ROWS = 200
_MISSING = "y has a missing label"


def terms(X: Any, y: Any, sample_weight: Any, class_weight: Any) -> tuple[Array, Any, Any, float]:
    """Return the classes, the code and the weight of each row, and the sum of those weights."""
    if _inputs.in_blocks(X):
        classes, codes, weights, total = _inputs.blocks().classes(X, y, sample_weight, class_weight)
    else:
        classes, codes = encode(_inputs.targets(y, X.shape[0]))
        weights = weigh(class_weight, classes, codes, _inputs.weights(sample_weight, X))
        total = _inputs.total_weight(weights, X.shape[0])
    _inputs.require_weight(total)
    return classes, codes, weights, total


def encode(y: Array) -> tuple[Array, Array]:
    """Return the sorted classes, and the place of each label among them."""
    firsts: list[np.intp] = []
    masks = []
    seen = np.zeros(len(y), bool)
    while len(firsts) < _FEW_CLASSES and _is_plain_label(y[first := seen.argmin()]):
        firsts.append(first)
        masks.append(_equals(y, first))
        seen |= masks[-1]
        if seen.all():
            order = y[firsts].argsort()
            codes = np.zeros(len(y), np.uint8)
            for code, found in enumerate(order[1:], 1):
                codes += masks[found].view(np.uint8) * code
            return y[firsts][order], codes
    sk.assert_all_finite(y, input_name="y")
    if y.dtype == object and any(label is None for label in y):
        raise ValueError(_MISSING)
    sk.check_classification_targets(y)
    return np.unique(y, return_inverse=True)


def _is_plain_label(label: object) -> bool:
    if isinstance(label, np.floating):
        return label.is_integer()
    return isinstance(label, str | np.integer | np.bool_)


def _equals(y: Array, row: np.intp) -> Array:
    try:
        return np.asarray(y == y[row])
    except TypeError:  # pandas' NA refuses to be compared
        raise ValueError(_MISSING) from None


def count_outputs(classes: Array) -> int:
    """Return the number of margins: one for two classes, and otherwise one for each."""
    if len(classes) < 2:
        raise ValueError(f"a classifier needs at least 2 classes, but there is only one class: {classes}")
    return 1 if len(classes) == 2 else len(classes)


def encode_as(y: Array, classes: Array) -> Array:
    """Return the place of each label among classes that were declared before."""
    if len(y) <= _FEW_ROWS and y.dtype.kind in "biuf" and classes.dtype.kind in "biuf":
        codes = classes.searchsorted(y)
        if classes.take(codes, mode="clip").tolist() == y.tolist():
            return codes
    present, codes = encode(y)
    place = {label: code for code, label in enumerate(classes.tolist())}
    if strays := [label for label in present.tolist() if label not in place]:
        raise ValueError(
            f"y has the labels {strays!r:.200}, which are not in classes {classes.tolist()!r:.200}"
        )
    return np.array([place[label] for label in present.tolist()]).take(codes)


class Indicators(Sequence[Array]):
    """Whether each row is of a class, for one class at a time."""

    def __init__(self, codes: Array, n_classes: int) -> None:
        self._codes, self._classes = codes, range(n_classes)

    def __len__(self) -> int:
        return len(self._classes)

    def __getitem__(self, place: Any) -> Any:
        return self._codes == self._classes[place]


def weigh(class_weight: Any, classes: Array, codes: Array, weights: Array | None) -> Array | None:
    """Multiply the weights of rows by those of their classes."""
    if class_weight is None:
        return weights
    factors = class_factors(class_weight, classes, np.bincount(codes, weights, len(classes)))
    return times(factors.take(codes), weights)


def class_factors(class_weight: Any, classes: Array, totals: Array) -> Array:
    """Return the weight of each class, given the total weight of its rows."""
    if class_weight != "balanced":
        return _given_factors(class_weight, classes.tolist())
    share = totals.sum() / max(np.count_nonzero(totals), 1)
    return np.asarray(share / np.where(totals > 0, totals, np.inf))


def times(factors: Array, weights: Array | None) -> Array:
    return factors if weights is None else factors * weights


def _given_factors(class_weight: dict[Any, float], labels: list[Any]) -> Array:
    # A key that is no class may be one that this fold lacks. It is a mistake only if a class has no key.
    unweighted = [label for label in labels if label not in class_weight]
    if unweighted and len(labels) - len(unweighted) < len(class_weight):
        raise ValueError(f"The classes, {unweighted!r:.200}, are not in class_weight")
    factors = np.array([class_weight.get(label, 1) for label in labels], float)
    if not np.all((factors >= 0) & (factors < np.inf)):
        raise ValueError(f"class_weight must be finite and not negative, but is {class_weight!r:.200}")
    return factors
