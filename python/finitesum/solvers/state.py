"""What all solvers' states have in common."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from finitesum import _arrays, _checks
from finitesum._arrays import FLOAT64, Array
from finitesum._core import MT19937
from finitesum._records import Record, record
from finitesum.objectives import Objective


@dataclass(frozen=True)
class _Layout:
    exact: bool
    non_negative: bool
    width: Callable[[Objective], int] | None
    is_flat: bool = False

    def convert(self, name: str, value: object, objective: Objective) -> Array:
        dtype = FLOAT64 if self.exact else objective.dtype
        if self.is_flat:
            array = _arrays.finite(name, _arrays.floats(name, value, FLOAT64).reshape(-1))
        elif self.width is None:
            array = objective._argument(value, name, dtype)
        else:
            array = _arrays.finite(name, _arrays.rows(name, value, dtype, self.width(objective)))
        if self.non_negative:
            _arrays.require(name, array, array >= 0, "it cannot be negative")
        return array


def array_field(
    *, exact: bool = False, non_negative: bool = False, width: Callable[[Objective], int] | None = None
) -> Any:
    """Declare an array shaped like the argument, or rows of some `width`. None stands for its initial value.

    It has the objective's dtype, or float64 if `exact`.
    """
    return field(default=None, metadata={"layout": _Layout(exact, non_negative, width)})


def opaque_field() -> Any:
    """Declare a flat float64 array whose layout is the core's own affair."""
    return field(default=None, metadata={"layout": _Layout(True, False, None, is_flat=True)})


@record
class State(Record):
    """Where a run stands.

    Attributes:
        iteration: The iterations made so far, over all calls.
        next_test: The iteration at which the full stop test is next due.
        engine: The random engine, just after the last batch used. None means the solver's seed.
    """

    iteration: int = 0
    next_test: int = 0
    engine: MT19937 | None = None

    def _to_core(self, objective: Objective) -> dict[str, Any]:
        """Check the members that are set, and convert them."""
        members: dict[str, Any] = {}
        for key, value in vars(self).items():
            if value is None:
                continue
            member, name = self._fields[key], f"state.{key}"
            if member.metadata:
                value = member.metadata["layout"].convert(name, value, objective)
            elif member.default is not None:
                value = _checks.count(name, value)
            elif not isinstance(value, MT19937):
                raise TypeError(f"{name} must be an MT19937, not {value!r}")
            members[member.name] = value
        return members

    @classmethod
    def _from_core(cls, members: dict[str, Any], objective: Objective) -> Self:
        for name, value in members.items():
            if type(value) is np.ndarray and (width := cls._fields[name].metadata["layout"].width):
                members[name] = value.reshape(-1, width(objective))
        return cls(**members)
