"""Turns SciPy's sparse matrices into the CSR arrays that the core reads, without changing them."""

import copy
from typing import Any

import numpy as np

from finitesum import _arrays, _core
from finitesum._arrays import Array, FloatType


def _to_csr(name: str, matrix: Any) -> Any:
    # SciPy converts without checking, and its checks may edit the matrix, so they get a shallow copy.
    try:
        if hasattr(matrix, "check_format"):
            _, starts = _require_integers(name, matrix)
            if (starts[1:] < starts[:-1]).any():  # SciPy looks no further once they end in 0
                raise ValueError("its indptr falls")
            matrix = copy.copy(matrix)
            matrix.check_format(full_check=True)
        elif matrix.format == "coo" and hasattr(matrix, "row"):
            matrix = type(matrix)((matrix.data, (matrix.row, matrix.col)), shape=matrix.shape)
        return matrix.tocsr()
    except ValueError as error:
        raise ValueError(f"{name} is a malformed sparse matrix: {error}") from None


def _require_integers(name: str, matrix: Any) -> tuple[Array, Array]:
    indices, starts = np.asarray(matrix.indices), np.asarray(matrix.indptr)
    if indices.dtype.kind not in "iu" or starts.dtype.kind not in "iu":
        raise TypeError(
            f"{name}.indices and .indptr must be integers, not {indices.dtype} and {starts.dtype}"
        )
    return indices, starts


def _index_arrays(name: str, matrix: Any) -> tuple[Array, Array]:
    columns, row_starts = _require_integers(name, matrix)
    if row_starts.shape != (matrix.shape[0] + 1,):
        raise ValueError(f"{name}.indptr has shape {row_starts.shape}, but there are {matrix.shape[0]} rows")
    if columns.ndim != 1 or columns.shape != np.shape(matrix.data):
        raise ValueError(
            f"{name}.indices has shape {columns.shape}, but its data has {np.shape(matrix.data)}"
        )
    index_type = np.int32 if columns.dtype == row_starts.dtype == np.int32 else np.int64
    return _plain(columns, index_type), _plain(row_starts, index_type)


def _plain(array: Array, dtype: type) -> Array:
    is_plain = array.dtype == dtype and (flags := array.flags).c_contiguous and flags.aligned
    return array if is_plain else array.astype(dtype, order="C")


def csr_arrays(name: str, matrix: Any, dtype: FloatType | None) -> tuple[Any, Array, Array, Array]:
    """Return the matrix as CSR without duplicates, and its checked values, columns and row starts."""
    _arrays.require_matrix(name, matrix.shape)
    if matrix.format != "csr":
        matrix = _to_csr(name, matrix)
    columns, row_starts = _index_arrays(name, matrix)
    if not _core.check_sparsity(columns, row_starts, matrix.shape[1], name):
        # A new matrix, since the old one may wrongly remember that it has no duplicates.
        matrix = type(matrix)((matrix.data, columns, row_starts), shape=matrix.shape, copy=True)
        matrix.sum_duplicates()
        columns, row_starts = _index_arrays(name, matrix)
    return matrix, _arrays.floats(name, matrix.data, dtype), columns, row_starts
