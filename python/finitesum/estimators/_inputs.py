"""Checks X, y and weights. Plain arrays skip scikit-learn's helpers, which cost as much as a small fit.

Nothing here reads the cells of X: objectives and margins notice those that are not finite.
"""

from typing import Any

import numpy as np

from finitesum._arrays import FLOAT32, FLOAT64, Array
from finitesum.estimators import _sklearn as sk
from finitesum.objectives.inputs import checked_weights, is_lazy
from finitesum.tables import NumericTable

_FLOATS = (FLOAT64, FLOAT32)
_SPARSE_FORMATS = ("csr", "csc")
NO_TARGET = "this estimator requires y to be passed, but the target y is None"


def blocks() -> Any:
    """Return this module's counterpart for Dask collections, which is imported only once one is met."""
    from finitesum.estimators import _blocks

    return _blocks


def in_blocks(X: object) -> bool:
    """Whether `features` found a Dask collection."""
    return not (isinstance(X, np.ndarray | NumericTable) or sk.issparse(X))


def features(estimator: Any, X: Any, *, reset: bool) -> Any:
    """Return X as a float array or sparse matrix. Record its width and names if `reset`, else check them."""
    if is_lazy(X):
        raise TypeError(
            "X is a Dask collection, which partial_fit does not take; use fit, or pass its blocks"
        )
    matrix = X
    is_native = type(X) is np.ndarray or (sk.issparse(X) and X.format in _SPARSE_FORMATS)
    if not (is_native and X.ndim == 2 and X.dtype in _FLOATS and 0 not in X.shape):
        matrix = sk.check_array(
            X,
            accept_sparse=_SPARSE_FORMATS,
            dtype=_FLOATS,
            ensure_all_finite=False,
            estimator=estimator,
            input_name="X",
        )
    if is_native and not hasattr(estimator, "feature_names_in_"):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if getattr(estimator, "n_features_in_", None) == X.shape[1]:
            return matrix
    sk.validate_data(estimator, X, reset=reset, skip_check_array=True)
    return matrix


def training_features(estimator: object, X: Any) -> Any:
    """The same for `fit`, which also takes a Dask collection and gives its blocks."""
    return blocks().features(estimator, X) if is_lazy(X) else features(estimator, X, reset=True)


def weights(sample_weight: object, X: Any) -> Any:
    """Return a weight for each row of X, or None for weights of 1."""
    if in_blocks(X):
        return blocks().collections.weights_beside(X, sample_weight)
    return checked_weights(sample_weight, X.shape[0])


def targets(y: Any, n_rows: int, *, several: bool = False) -> Array:
    """Return y as an array, which is flat unless it may have `several` columns."""
    if y is None:
        raise ValueError(NO_TARGET)
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind != "c":
        array = y
    elif several:
        array = sk.check_array(y, ensure_2d=False, dtype=_FLOATS, input_name="y")
    else:
        array = sk.column_or_1d(y, warn=True)
    if len(array) != n_rows:
        raise ValueError(f"X and y have inconsistent numbers of samples: {n_rows} and {len(array)}")
    return array


def counted(y: Array, weights: Array | None) -> Array:
    """Return the targets that have weight."""
    return y if weights is None else y[weights > 0]


def total_weight(weights: Array | None, n_rows: int) -> float:
    return n_rows if weights is None else float(weights.sum())


def require_weight(total: float) -> None:
    """Refuse a fit that has nothing to learn from."""
    if total == 0:
        raise ValueError("the weight of every row is zero; see sample_weight and class_weight")
