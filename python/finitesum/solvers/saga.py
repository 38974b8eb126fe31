"""The stochastic average gradient method."""

from numpy.typing import ArrayLike

from finitesum import _arrays, _checks, _core
from finitesum._arrays import Array
from finitesum._records import record
from finitesum.solvers import options, state
from finitesum.solvers.base import SamplingSolver
from finitesum.solvers.options import option, sequence_option


def _single_terms(name: str, value: object) -> Array:
    indices = _arrays.indices(name, value)
    return options.batches(name, indices[:, None] if indices.ndim == 1 else indices)


@record
class SAGA(SamplingSolver):
    """SAGA (Defazio, Bach and Lacoste-Julien, 2014), one term an iteration.

    See `SamplingSolver` for the stop options.

    Args:
        learning_rate: A rate, or a sequence that is used in turn. "auto" is a stable step. It centres and
            scales the columns of a built-in objective.
        batch_indices: The term of each iteration, flat or as a column.
    """

    learning_rate: ArrayLike | str = sequence_option("auto", _checks.positive)
    batch_indices: ArrayLike | None = option(None, _single_terms)
    _correction_weight: float = option(1.0, _checks.positive)

    _native_type = _core.SAGA

    def _advice(self) -> str:
        return "LBFGS" if self.learning_rate == "auto" else "learning_rate='auto', or LBFGS"

    @record
    class State(state.State):
        """SAGA's state.

        Attributes:
            gradient_table: A row for each term. For built-in losses it holds the derivative by each margin,
                and for `SumOfFunctions` the gradient. None means those at the start, or zeros for scaled
                columns.
            gradient_mean: The mean of the table's gradients, without L2. None means that it is computed.
            gradient_mean_error: What rounding has added to that mean.
            scaled_variables: In place of those two, with an automatic rate on a built-in objective: the
                argument and the mean for scaled columns.
        """

        gradient_table: ArrayLike | None = state.array_field(width=lambda objective: objective._memory_width)
        gradient_mean: ArrayLike | None = state.array_field()
        gradient_mean_error: ArrayLike | None = state.array_field()
        scaled_variables: ArrayLike | None = state.opaque_field()
