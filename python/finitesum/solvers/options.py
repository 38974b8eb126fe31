"""Declares a solver's options: each has a default, and a check that also normalises it."""

from collections.abc import Callable
from dataclasses import field
from functools import lru_cache
from typing import Any

from finitesum import _arrays, _checks
from finitesum._arrays import Array
from finitesum._core import MT19937

Check = Callable[[str, Any], Any]

# Seeding takes longer than a small solve. The core copies the engine, so sharing it is safe.
seeded_engine = lru_cache(maxsize=8)(MT19937)


def option(
    default: object, check: Check, to_native: Callable[[Any], Any] | None = None, native: bool = True
) -> Any:
    """Declare an option, which goes to the core if it is `native`. A default passes unchecked."""
    return field(default=default, metadata={"check": check, "to_native": to_native, "native": native})


def enum_option(default: str, enum: Any) -> Any:
    """Declare an option that names a member of one of the core's enumerations."""
    members = dict(enum.__members__)
    return option(default, lambda name, value: _checks.choice(name, value, members), members.__getitem__)


def seed(name: str, value: object) -> int | MT19937:
    return value.copy() if isinstance(value, MT19937) else _checks.count(name, value)


def _sequence(name: str, value: object, check: Check) -> float | tuple[float, ...]:
    if isinstance(value, str | float | int | None):
        return float(check(name, value))
    array = _arrays.floats(name, value, _arrays.FLOAT64)
    if array.size == 0 or array.size != max(array.shape, default=1):
        raise ValueError(f"{name} must be a number or a sequence of them, but has shape {array.shape}")
    check(name, float(array.min()))
    check(name, float(array.max()))
    return tuple(array.ravel().tolist()) if array.ndim else float(array)


def sequence_option(default: float | str, check: Check) -> Any:
    """Declare a number or a sequence of numbers. With the default "auto", that word is allowed too."""

    def check_all(name: str, value: object) -> object:
        is_auto = isinstance(value, str) and value == default
        return value if is_auto else _sequence(name, value, check)

    def to_native(value: str | float | tuple[float, ...]) -> tuple[float, ...]:
        return () if isinstance(value, str) else value if isinstance(value, tuple) else (value,)

    return option(default, check_all, to_native)


def batches(name: str, value: object) -> Array:
    indices = _arrays.indices(name, value)
    if indices.ndim != 2:
        raise ValueError(f"{name} needs a row of terms for each iteration, but has shape {indices.shape}")
    indices.flags.writeable = False
    return indices
