"""What every objective offers."""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from finitesum import _arrays, _core
from finitesum._arrays import FLOAT64, Array, FloatType

_Answer = TypeVar("_Answer", float, Array)


class Objective:
    """K = F + M, where F is the mean of `n_terms` smooth terms and M is convex.

    Where a method takes `indices`, the mean is over those terms, and a repeated index counts again.
    """

    def __init__(self, native: _core.Objective, dtype: FloatType) -> None:
        self._native = native
        self._dtype = dtype

    @property
    def n_terms(self) -> int:
        """The number of terms."""
        return self._native.n_terms

    @property
    def dimension(self) -> int:
        """The number of entries in an argument."""
        return self._native.dimension

    @property
    def dtype(self) -> FloatType:
        """The type of results, float32 or float64."""
        return self._dtype

    def value(self, theta: ArrayLike, indices: ArrayLike | None = None) -> float:
        """Return K, the whole objective."""
        return self._checked(self._native.value(self._argument(theta), _batch(indices)))

    def gradient(self, theta: ArrayLike, indices: ArrayLike | None = None) -> Array:
        """Return the gradient of F, which includes L2 but not L1."""
        gradient = self._native.gradient(self._argument(theta), _batch(indices))
        return self._checked(gradient).astype(self._dtype, copy=False)

    def hessian(self, theta: ArrayLike, indices: ArrayLike | None = None) -> Array:
        """Return the dense Hessian of F."""
        hessian = self._native.hessian(self._argument(theta), _batch(indices))
        return self._checked(hessian).reshape(self.dimension, -1).astype(self._dtype, copy=False)

    def lipschitz_constant(self) -> float:
        """Return a bound on the curvature of F, which holds for every term and batch."""
        return self._native.lipschitz_constant()

    def nonsmooth_value(self, theta: ArrayLike) -> float:
        """Return M."""
        return self._native.nonsmooth_value(self._argument(theta))

    def prox(self, theta: ArrayLike, step: ArrayLike) -> Array:
        """Return the proximal point of M, for one step or a step for each coordinate."""
        steps = _arrays.finite("step", _arrays.floats("step", step, FLOAT64))
        _arrays.require("step", steps, steps >= 0, "a step cannot be negative")
        if steps.size != 1:
            steps = _arrays.vector("step", steps, FLOAT64, self.dimension)
        return self._native.prox(self._argument(theta), steps).astype(self._dtype, copy=False)

    def _value_later(
        self, theta: Array, n_threads: int, is_interrupted: bool
    ) -> Callable[[], float] | float | None:
        """Return a result's value, or a function that computes it."""
        return partial(_core.with_thread_limit, n_threads, partial(self.value, theta))

    def _argument(self, theta: object, name: str = "theta", dtype: FloatType = FLOAT64) -> Array:
        return _arrays.finite(name, _arrays.vector(name, theta, dtype, self.dimension))

    @property
    def _memory_width(self) -> int:
        """How many numbers SAGA remembers for each term."""
        return self.dimension

    def _checked(self, answer: _Answer) -> _Answer:
        if not (math.isfinite(answer) if isinstance(answer, float) else _core.is_finite(answer)):
            self._native.blame_data()
            if np.isnan(answer).any():
                raise ValueError("the objective is nan at this theta")
        return answer


def _batch(indices: ArrayLike | None) -> Array | None:
    return None if indices is None else _arrays.indices("indices", indices)
