"""Reads constructor arguments, each of which has daal4py's own way to say "the default"."""

import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from finitesum import _checks
from finitesum._arrays import FLOAT32, FLOAT64, Array, FloatType
from finitesum.daal import _tables

UNSET_COUNT = 2**64 - 1

_FLOAT_TYPES: dict[str, FloatType] = {"double": FLOAT64, "float": FLOAT32}

Check = Callable[[str, Any], float]


def float_type(fptype: str, method: str, methods: Collection[str] = ("defaultDense",)) -> FloatType:
    """Check the two arguments that every class has."""
    _checks.choice("method", method, methods)
    return _FLOAT_TYPES[_checks.choice("fptype", fptype, _FLOAT_TYPES)]


def count(name: str, value: object, default: int, least: int = 0) -> int:
    if value is None or (isinstance(value, int | np.integer) and value == UNSET_COUNT):
        return default
    return _checks.count(name, value, least)


def number(name: str, value: object, default: float) -> float:
    if value is None or (isinstance(value, float | np.floating) and math.isnan(value)):
        return default
    return _checks.non_negative(name, value)


def flag(name: str, value: object) -> bool:
    is_bit = value is None or (isinstance(value, int | np.integer) and value in (0, 1))
    return bool(value) if is_bit else _checks.flag(name, value)


def numbers(name: str, value: object, default: float, check: Check) -> Array:
    """Read a row, a column or one number."""
    array = _tables.sequence(name, default if value is None else value)
    check(name, float(array.min()))
    check(name, float(array.max()))
    return array


def single(name: str, value: object, default: float, check: Check) -> float:
    """Read one number, which may come as a table."""
    if value is None:
        return default
    if type(value) is np.ndarray and value.shape == (1, 1) and value.dtype.kind == "f":
        return check(name, value.item())
    array = numbers(name, value, default, check)
    if array.min() != array.max():
        raise ValueError(f"{name} must be one number, but runs from {array.min()} to {array.max()}")
    return float(array[0])
