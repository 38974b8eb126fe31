"""Stochastic gradient descent."""

from numpy.typing import ArrayLike

from finitesum import _checks, _core
from finitesum._records import record
from finitesum.solvers import state
from finitesum.solvers.options import option, sequence_option
from finitesum.solvers.stochastic import StochasticSolver, StochasticState


def _momentum(name: str, value: object) -> float:
    momentum = _checks.non_negative(name, value)
    if momentum >= 1:
        raise ValueError(f"{name} must be below 1, but is {value}")
    return momentum


@record
class SGD(StochasticSolver):
    """SGD: v = momentum * v + rate * g, then theta -= v and the prox of L1.

    See `StochasticSolver` for more.

    Args:
        learning_rate: A rate, or a sequence that is used in turn. "auto" is a stable step, over sqrt(1 +
            passes) when sampling. It centres and scales the columns of a built-in objective.
        batch_size: Terms per step. With n or more, every step uses all terms.
        momentum: From 0 to below 1. It cannot be combined with L1.
        inner_iterations: Steps on each batch. Together they are one iteration.
        conservative: Those steps use g + conservative * (theta - anchor), where the anchor is theta at the
            first of them (Li et al., 2014). It may be a sequence.
    """

    learning_rate: ArrayLike | str = sequence_option("auto", _checks.positive)
    batch_size: int = option(1, _checks.positive_count)
    momentum: float = option(0.0, _momentum)
    inner_iterations: int = option(1, _checks.positive_count)
    conservative: ArrayLike = sequence_option(0.0, _checks.non_negative)

    _native_type = _core.SGD

    def _advice(self) -> str:
        return "SAGA or LBFGS, which need no decaying rate"

    @record
    class State(StochasticState):
        """SGD's state.

        Attributes:
            velocity: v, or None in plain SGD.
            scaled_variables: In its place, with an automatic rate on a built-in objective: the argument and v
                for scaled columns.
        """

        velocity: ArrayLike | None = state.array_field()
        scaled_variables: ArrayLike | None = state.opaque_field()
