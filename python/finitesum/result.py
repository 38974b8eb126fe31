"""What a run returns."""

from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from typing import Any

from finitesum._arrays import Array
from finitesum.history import History

_ENDINGS = {
    "converged": "passed the stop test after",
    "plateau": "levelled off near the minimum after",
    "max_iterations": "reached its limit of",
    "batch_threshold": "passed the test on one batch after",
    "stopped": "was stopped after",
}


class ConvergenceWarning(UserWarning):
    """A run that was meant to converge reached its cap on iterations."""


class _Deferred:
    """A field that may be given as a function, which is called when the field is first read."""

    def __get__(self, result: object, owner: object) -> Any:
        if result is None:
            return None
        members = vars(result)
        if callable(compute := members.get("value")):
            members["value"] = compute()
        return members.get("value")

    def __set__(self, result: object, value: object) -> None:
        vars(result)["value"] = value


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The outcome of `minimize`. Pass it as `resume` to go on from where it ended.

    Attributes:
        minimum: The argument that the run ended with.
        state: All else that the next step needs, as the solver's `State`.
        n_iterations: The iterations of this call. `state.iteration` is the total.
        status: "converged", "plateau", "max_iterations", "batch_threshold" or "stopped".
        residual: What the last full stop test measured, or None if there was none.
        gap: That test's estimate of K - min K, for built-in objectives.
        history: The records that `record_every` asked for.
        value: K at the minimum, or None for an objective without a value. Unless the run has it, it is
            computed when first read or saved, and the result keeps its objective alive until then.
    """

    minimum: Array
    state: Any
    n_iterations: int
    status: str
    residual: float | None
    gap: float | None = None
    history: History | None = None
    value: float | None = _Deferred()  # type: ignore[assignment]

    @property
    def converged(self) -> bool:
        """Whether the stop test on all terms passed."""
        return self.status == "converged"

    @property
    def solver_name(self) -> str:
        """The name of the solver that made this result."""
        return type(self.state).__qualname__.partition(".")[0]

    def save(self, path: str | PathLike[str]) -> None:
        """Write an .npz file that `finitesum.load` reads. A failed write leaves an older file whole."""
        from finitesum.saving import save  # which needs the solvers, and they need this module

        save(self, path)

    def __getstate__(self) -> dict[str, Any]:
        value = None
        with suppress(Exception):  # a run is worth saving without it
            value = self.value
        return vars(self) | {"value": value}

    def __repr__(self) -> str:
        count = f"{self.n_iterations:,} iteration{'' if self.n_iterations == 1 else 's'}"
        residual = "" if self.residual is None else f", residual {self.residual:.2g}"
        argument = f"{self.minimum.size:,} {self.minimum.dtype} values"
        ending = f"{self.solver_name} {_ENDINGS[self.status]} {count}{residual}"
        return f"<Result {self.status}: {ending}; {argument}>"
