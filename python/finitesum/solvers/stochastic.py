"""What AdaGrad and SGD have in common."""

from numpy.typing import ArrayLike

from finitesum import _checks, _core
from finitesum._core import MT19937
from finitesum._records import record
from finitesum.solvers import options, state
from finitesum.solvers.base import SamplingSolver
from finitesum.solvers.options import enum_option, option


@record
class StochasticSolver(SamplingSolver):
    """A solver that steps on batches. See `SamplingSolver` for the stop options.

    Args:
        batch_indices: The terms of each iteration, a row for each. It overrides `batch_size` and `sampling`.
        sampling: "uniform" draws each batch afresh, without replacement. "shuffle" goes through a new
            permutation in each epoch, and "sequential" through the terms in order.
        average: Return the mean of the iterates as the minimum.
    """

    batch_indices: ArrayLike | None = option(None, options.batches)
    sampling: str = enum_option("uniform", _core.Sampling)
    average: bool = option(False, _checks.flag)


@record
class StochasticState(state.State):
    """Where such a solver stands.

    Attributes:
        epoch_engine: The engine just before the current shuffle.
        iterate: With averaging, the argument itself. A call that starts at the average goes on from it.
        iterate_sum: The sum, in float64, of its values after each iteration.
        n_averaged: Their number.
    """

    epoch_engine: MT19937 | None = None
    iterate: ArrayLike | None = state.array_field()
    iterate_sum: ArrayLike | None = state.array_field(exact=True)
    n_averaged: int = 0
