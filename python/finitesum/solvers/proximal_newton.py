"""The proximal Newton method."""

from numpy.typing import ArrayLike

from finitesum import _checks, _core
from finitesum._records import record
from finitesum.solvers import state
from finitesum.solvers.base import Solver
from finitesum.solvers.options import option


@record
class ProximalNewton(Solver):
    """Newton steps with L1, each found by coordinate descent on a working set.

    It is the fastest way to the minimum of a smooth built-in objective with L1. It may keep a copy by columns
    of the working set, or of all of a sparse X. See `Solver` for the stop options; it has no test for
    `stop_on="batch"`.

    Args:
        positive: Keep the weights at or above zero.
    """

    positive: bool = option(False, _checks.flag)

    _native_type = _core.ProximalNewton

    def _advice(self) -> str:
        return "a larger penalty"

    @record
    class State(state.State):
        """Its state: `iterate` is the argument in float64, before it is rounded to the objective's dtype."""

        iterate: ArrayLike | None = state.array_field(exact=True)
