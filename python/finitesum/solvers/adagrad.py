"""The adaptive subgradient method."""

from typing import Any

from numpy.typing import ArrayLike

from finitesum import _checks, _core, _migrations
from finitesum._records import record
from finitesum.solvers import state
from finitesum.solvers.options import option
from finitesum.solvers.stochastic import StochasticSolver, StochasticState


def _rate(name: str, value: object) -> float | str:
    return value if isinstance(value, str) and value == "auto" else _checks.positive(name, value)


def _half_life(name: str, value: object) -> float:
    if (rows := _checks.positive(name, value)) < 1:
        raise ValueError(f"{name} must be at least 1 row, but is {value}")
    return rows


@record
class AdaGrad(StochasticSolver):
    """AdaGrad (Duchi, Hazan and Singer, 2011): G += g^2, then theta -= rate * g / sqrt(G + epsilon).

    Penalties are applied by their prox, with each coordinate's own step. See `StochasticSolver` for more.

    Args:
        learning_rate: The rate above. "auto" needs no tuning, and no scaling of columns or target. On a
            built-in objective it makes a step on each row of a batch, and ignores `epsilon` and
            `proximal_l2`.
        batch_size: Terms per iteration. With n or more, every iteration uses all terms.
        epsilon: Added under the root.
        proximal_l2: If False, L2 goes into the gradient and into G, as in oneDAL.
        half_life: Under "auto", on a built-in objective: the rows after which a gradient counts half.
    """

    learning_rate: float | str = option("auto", _rate, lambda rate: None if rate == "auto" else rate)
    batch_size: int = option(128, _checks.positive_count)
    epsilon: float = option(1e-8, _checks.non_negative)
    proximal_l2: bool = option(True, _checks.flag)
    half_life: float | None = option(None, _half_life)

    _native_type = _core.AdaGrad

    def _advice(self) -> str:
        return "LBFGS" if self.learning_rate == "auto" else "learning_rate='auto', or LBFGS"

    @record
    class State(StochasticState):
        """AdaGrad's state.

        Attributes:
            gradient_square_sum: G, unless the rate is automatic and the objective built in.
            column_scales, target_scales, online_model: In that case, the scales of X and y, and the rest.
            origin, rates: With an automatic rate on a `SumOfFunctions`, the first start and each coordinate's
                rate.
            local_rate: With an automatic rate over blocks, the factor on the local steps.
        """

        gradient_square_sum: ArrayLike | None = state.array_field(non_negative=True)
        column_scales: ArrayLike | None = state.opaque_field()
        target_scales: ArrayLike | None = state.opaque_field()
        online_model: ArrayLike | None = state.opaque_field()
        origin: ArrayLike | None = state.array_field()
        rates: ArrayLike | None = state.array_field(non_negative=True)
        local_rate: ArrayLike | None = state.opaque_field()

        def __setstate__(self, members: dict[str, Any]) -> None:
            vars(self).update(_migrations.adagrad_state(members))
