"""Turns array-like arguments into the C-contiguous arrays that the core reads, copying at most once."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from finitesum import _core

Array = NDArray[Any]
FloatType = np.dtype[Any]

FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)

_LARGEST_INDEX = 2**31 - 1
_CELLS_PER_PIECE = 2**20


def float_type(dtype: DTypeLike) -> FloatType:
    try:
        if (found := np.dtype(dtype)) in (FLOAT32, FLOAT64):
            return found
    except TypeError:
        pass
    raise ValueError(f"dtype must be float32, float64 or None, not {dtype!r}")


def _natural_type(dtype: np.dtype[Any]) -> FloatType:
    return FLOAT32 if dtype.kind == "f" and dtype.itemsize == 4 else FLOAT64


def _cell(name: str, index: tuple[Any, ...]) -> str:
    return f"{name}[{', '.join(map(str, index))}]" if index else name


def _as_array(name: str, data: object) -> Array:
    if type(data) is not np.ndarray:
        if hasattr(data, "tocsr"):
            raise TypeError(f"{name} must be dense, but is a sparse matrix; use its toarray()")
        if hasattr(data, "filled") and isinstance(data, np.ma.MaskedArray) and data.mask.any():
            raise ValueError(f"{_cell(name, tuple(np.argwhere(data.mask)[0]))} is masked; fill or drop it")
        try:
            data = np.asarray(data)
        except ValueError as error:
            raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if data.dtype.kind not in "fiubO":
        raise TypeError(f"{name} must hold real numbers, but has dtype {data.dtype}")
    return data


def _has_contiguous_columns(array: Array) -> bool:
    return (
        array.ndim == 2
        and array.size > 0
        and array.flags.aligned
        and array.strides[0] == array.itemsize < array.strides[1]
    )


def _cast(name: str, array: Array, dtype: FloatType, first_row: int = 0) -> Array:
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    if array.dtype == dtype and _has_contiguous_columns(array):
        return _core.by_rows(array)  # NumPy's own copy would miss the cache at every cell of a wide matrix
    if array.dtype.kind in "iub" or (array.dtype.kind == "f" and array.itemsize <= dtype.itemsize):
        return array.astype(dtype, order="C")  # it cannot fail, and errstate would triple a small call
    try:
        with np.errstate(over="ignore"):  # an overflow is reported later, as the infinite cell it makes
            return array.astype(dtype, order="C")
    except (TypeError, ValueError, OverflowError):
        for index, value in np.ndenumerate(array):
            try:
                float(value)
            except (TypeError, ValueError, OverflowError):
                place = (index[0] + first_row, *index[1:]) if index else ()
                raise TypeError(f"{_cell(name, place)} is {value!r:.80}, which is not a number") from None
        raise


def _from_frame(name: str, frame: Any, dtype: FloatType | None) -> Array:
    """Convert a frame in pieces, since its own conversion would be a second whole copy, by columns."""
    head = _as_array(name, frame[:2])
    if dtype is None:
        dtype = _natural_type(head.dtype)
    if np.may_share_memory(head, np.asarray(frame[:2])):  # it is one array already
        return _cast(name, np.asarray(frame), dtype)
    matrix = np.empty(frame.shape, dtype)
    n_rows = max(_CELLS_PER_PIECE // max(frame.shape[1], 1), 256)
    for first in range(0, len(matrix), n_rows):
        matrix[first : first + n_rows] = _cast(
            name, _as_array(name, frame[first : first + n_rows]), dtype, first
        )
    return matrix


def floats(name: str, data: object, dtype: FloatType | None) -> Array:
    """Convert to `dtype`. With None, float32 stays and all else becomes float64."""
    if hasattr(data, "columns") and hasattr(data, "shape") and hasattr(data, "dtypes"):
        return _from_frame(name, data, dtype)
    array = _as_array(name, data)
    return _cast(name, array, _natural_type(array.dtype) if dtype is None else dtype)


def require(name: str, array: Array, valid: Array, rule: str) -> None:
    """Name the first entry of `array` that is not `valid`."""
    if not valid.all():
        index = np.unravel_index(np.argmin(valid), array.shape)
        raise ValueError(f"{_cell(name, index)} is {array[index]}; {rule}")


def require_within_limits(name: str, shape: tuple[int, ...]) -> None:
    for size, what in zip(shape, ("rows", "columns"), strict=False):
        if size > _LARGEST_INDEX:
            raise ValueError(f"{name} has {size} {what}, and the limit is {_LARGEST_INDEX}")


def require_matrix(name: str, shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        hint = "; use reshape(-1, 1) for a single column" if len(shape) == 1 else ""
        raise ValueError(f"{name} must have rows and columns, but has shape {shape}{hint}")


def finite(name: str, array: Array) -> Array:
    if not _core.is_finite(array):
        require(name, array, np.isfinite(array), "every entry must be finite")
    return array


def vector(name: str, data: object, dtype: FloatType, size: int) -> Array:
    """Convert a flat array or a column of `size` entries."""
    array = floats(name, data, dtype)
    if array.shape == (size,):
        return array
    if array.shape != (size, 1):
        raise ValueError(f"{name} has shape {array.shape}, but needs {size} entries, flat or as a column")
    return array.reshape(size)


def rows(name: str, data: object, dtype: FloatType, width: int, count: int | None = None) -> Array:
    """Convert `count` rows, or any number, of `width` entries. A single column may be flat."""
    array = floats(name, data, dtype)
    if array.ndim == 1 and width == 1:
        array = array[:, None]
    if array.shape[1:] != (width,) or count not in (None, len(array)):
        raise ValueError(f"{name} has shape {array.shape}, but needs ({count or 'any'}, {width})")
    return array


def indices(name: str, data: object) -> Array:
    """Copy numbers of terms into int32. The core checks them against the objective."""
    array = _as_array(name, data)
    if array.dtype.kind == "b":
        raise TypeError(f"{name} must hold numbers of terms, not a mask of dtype bool")
    if array.size == 0:
        raise ValueError(f"{name} is empty: it has shape {array.shape}")
    if array.dtype.kind not in "iu":
        array = _cast(name, array, FLOAT64)
        require(name, array, array == np.floor(array), "the number of a term must be whole")
    if array.min() < 0 or array.max().item() > _LARGEST_INDEX:
        require(name, array, (array >= 0) & (array <= _LARGEST_INDEX), "there is no such term")
    return array.astype(np.int32, order="C")
