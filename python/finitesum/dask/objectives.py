"""Losses of linear models over blocks of rows."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from finitesum import _arrays, _checks, _core, objectives
from finitesum._arrays import Array
from finitesum.dask import collections
from finitesum.dask.blocks import Blocks
from finitesum.dask.shard import make_shard
from finitesum.dask.sums import GatheredSums
from finitesum.objectives.linear import LinearModel, LinearObjective


class BlockObjective(LinearModel):
    """The local objective of the same name, for an X that is a Dask array or frame.

    Making one reads the data, on the current client or else on Dask's local scheduler. y and the weights may
    be collections with any chunks, or local arrays. Methods take no `indices`.

    Args:
        persist: Whether the workers keep the blocks, or compute them again in each round. By default they
            keep those that fit in memory with ease.
    """

    _local: ClassVar[type[LinearObjective]]
    _has_two_labels = False

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        l1: float = 0.0,
        l2: float = 0.0,
        fit_intercept: bool = True,
        sample_weight: Any = None,
        dtype: DTypeLike | None = None,
        persist: bool | None = None,
    ) -> None:
        l1, l2 = _checks.non_negative("l1", l1), _checks.non_negative("l2", l2)
        self._fit_intercept = _checks.flag("fit_intercept", fit_intercept)
        persist = None if persist is None else _checks.flag("persist", persist)
        X = collections.features(X)
        y, weights = collections.beside(X, "y", y), collections.weights_beside(X, sample_weight)
        dtype = X.dtype if dtype is None else _arrays.float_type(dtype)

        loss = partial(
            self._local, l1=l1, l2=l2, fit_intercept=fit_intercept, dtype=dtype, **self._options(y)
        )
        shards = X.map(partial(make_shard, loss, X.shape), y, weights, placed=True).kept(persist)
        # The native objective only borrows this.
        self._sums = sums = GatheredSums(
            shards, hessian_varies=self._local is not objectives.MeanSquaredError
        )
        if self._has_two_labels and len(sums.survey.least_targets) > 1:
            raise ValueError("y has both 0 and -1; labels must be all 0 or 1, or all -1 or +1")
        self._n_columns = sums.n_columns
        native = _core.gathered_model(
            sums,
            self._local._loss,
            sums.n_terms,
            sums.n_columns,
            sums.n_outputs,
            l1,
            l2,
            self._fit_intercept,
            self._loss_parameter,
            float(np.finfo(dtype).eps),
            sums.costs(),
        )
        super().__init__(native, dtype)

    @property
    def n_rounds(self) -> int:
        """How often the blocks have been visited so far."""
        return self._sums.n_rounds

    def _value_later(self, theta: Array, n_threads: int, is_interrupted: bool) -> float | None:
        # Later, the cluster may be gone.
        return None if is_interrupted else self.value(theta)

    def _options(self, y: Blocks) -> dict[str, Any]:
        """Return the loss's own keywords, on which all blocks must agree."""
        return {}

    def __reduce__(self) -> Any:
        raise TypeError("an objective over blocks belongs to its scheduler, and cannot be pickled")


class MeanSquaredError(BlockObjective):
    """`finitesum.MeanSquaredError` over blocks."""

    _local = objectives.MeanSquaredError


class LogisticLoss(BlockObjective):
    """`finitesum.LogisticLoss` over blocks."""

    _local = objectives.LogisticLoss
    _has_two_labels = True


class CrossEntropyLoss(BlockObjective):
    """`finitesum.CrossEntropyLoss` over blocks. Giving `n_classes` saves a pass over y."""

    _local = objectives.CrossEntropyLoss

    def __init__(self, X: Any, y: Any, *, n_classes: int | None = None, **options: Any) -> None:
        self._n_classes = None if n_classes is None else _checks.count("n_classes", n_classes, 2)
        super().__init__(X, y, **options)

    def _options(self, y: Blocks) -> dict[str, Any]:
        return {"n_classes": self._n_classes or y.map(_count_classes).reduce(max)}


class HingeLoss(BlockObjective):
    """`finitesum.HingeLoss` over blocks. Only `finitesum.dask.AdaGrad` takes it."""

    _local = objectives.HingeLoss
    _has_two_labels = True


class HuberLoss(BlockObjective):
    """`finitesum.HuberLoss` over blocks."""

    _local = objectives.HuberLoss

    def __init__(self, X: Any, y: Any, *, delta: float = 1.0, **options: Any) -> None:
        self._loss_parameter = _checks.positive("delta", delta)
        super().__init__(X, y, **options)

    def _options(self, y: Blocks) -> dict[str, Any]:
        return {"delta": self._loss_parameter}


def _count_classes(y: Any) -> int:
    return objectives.CrossEntropyLoss(np.zeros((len(y), 1)), y).n_outputs
