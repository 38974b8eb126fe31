"""Coordinate descent."""

from numpy.typing import ArrayLike

from finitesum import _checks, _core
from finitesum._records import record
from finitesum.solvers import state
from finitesum.solvers.base import Solver
from finitesum.solvers.options import enum_option, option


@record
class CoordinateDescent(Solver):
    """A prox step on one coordinate after another. See `Solver` for the stop options.

    An iteration is one sweep. It takes the smooth built-in objectives, and may keep a copy of X by columns.

    Args:
        selection: "cyclic", or "random" for a new order in each sweep.
        positive: Keep the weights at or above zero.
        skip_first: Leave the intercept at its start.
        precondition: Step as if columns whose mean is over twice their spread were centred, and
            remove what the weights of all classes have in common.
    """

    selection: str = enum_option("cyclic", _core.Selection)
    positive: bool = option(False, _checks.flag)
    skip_first: bool = option(False, _checks.flag)
    precondition: bool = option(True, _checks.flag)

    _native_type = _core.CoordinateDescent

    def _advice(self) -> str:
        return "ProximalNewton or LBFGS, which suit correlated columns better"

    @record
    class State(state.State):
        """The state of coordinate descent, in float64.

        Attributes:
            iterate: The argument, before it is rounded to the objective's dtype.
            residuals: Running sums under squared error. They only make a resumed run exact to the last bit.
        """

        iterate: ArrayLike | None = state.array_field(exact=True)
        residuals: ArrayLike | None = state.array_field(exact=True, width=lambda objective: 1)
