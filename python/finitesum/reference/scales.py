"""The robust running centres and scales behind the automatic rates."""

import math
from dataclasses import dataclass

import numpy as np

from .objectives import Array, LinearObjective

_YOUNG_CELLS, _YOUNG_LIMIT = 32, 2.0


@dataclass
class Column:
    """One column's centre and scale, renewed from the inliers of an epoch whenever its cells have doubled."""

    has_intercept: bool
    precision: float
    limit: float = 6.0
    centre: float = 0.0
    inverse_scale: float = 0.0
    is_centred: bool = False
    n_cells: int = 0
    n_nonzero: int = 0

    def __post_init__(self) -> None:
        self._inliers: list[float] = []  # distances from the centre
        self._outliers: list[float] = []  # in scales

    def take_in(self, cell: float, n_rows: int) -> None:
        """`n_rows` counts this cell's row."""
        if cell == 0 and not self.is_centred:
            return
        self.n_cells += 1
        self.n_nonzero += cell != 0
        if n_rows == 1 and self.has_intercept:
            self.centre, self.is_centred = cell, True
        distance = cell - self.centre
        self._grow(abs(distance))
        if abs(distance) * self.inverse_scale <= self.limit * (1 + 1e-9):
            self._inliers.append(distance if self.inverse_scale else 0.0)
        if self.n_cells >= 4 and self.n_cells.bit_count() == 1:
            self._end_epoch(n_rows)

    def _resolves(self, spread: float) -> bool:
        return spread > max(
            16 * self.precision * abs(self.centre), 1e-30 if self.precision > 1e-10 else 1e-150
        )

    def _grow(self, distance: float) -> None:
        size = distance * self.inverse_scale
        if self.inverse_scale == 0:
            self.inverse_scale = 1 / distance if self._resolves(distance) else 0.0
        elif self.n_cells < _YOUNG_CELLS:
            if size > _YOUNG_LIMIT:
                self.inverse_scale, self._outliers = _YOUNG_LIMIT / distance, []
        elif size > self.limit:
            self._outliers.append(float(np.float32(min(size, 3e38))))
            if len(self._outliers) > 1 + self.n_cells / (2 * self.limit**2):  # too common to be outliers
                self.inverse_scale *= self.limit / 2 / min(self._outliers)
                self._outliers = []

    def _end_epoch(self, n_rows: int) -> None:
        inliers, share, spread = np.array(self._inliers or [0.0]), self.n_nonzero / n_rows, 0.0
        mean, square = float(inliers.mean()), float((inliers**2).mean())
        self._inliers, self._outliers = [], []
        if self.is_centred and share < 1 / 3:
            spread = max(abs(self.centre), 1 / self.inverse_scale if self.inverse_scale else 0)
            self.centre, self.is_centred, self.n_cells = 0.0, False, self.n_nonzero
        else:
            if not self.is_centred and self.has_intercept and share > 0.5:
                mean, square, self.is_centred, self.n_cells = share * mean, share * square, True, n_rows
            variance = square - mean**2 if self.is_centred else square
            self.centre += mean * self.is_centred
            spread = math.sqrt(variance) if variance > 1e-6 * square else 0.0
        if self._resolves(spread):
            self.inverse_scale = 1 / spread


class Scales:
    """Those of all columns of a table."""

    def __init__(self, objective: LinearObjective, table: Array, limit: float = 6.0) -> None:
        self._table, self.n_rows = table.reshape(len(table), -1), 0
        precision = float(np.finfo(objective.dtype).eps)
        self.columns = [Column(objective.fit_intercept, precision, limit) for _ in self._table.T]

    @property
    def centres(self) -> Array:
        return np.array([column.centre for column in self.columns])

    @property
    def inverses(self) -> Array:
        """Of the scales; 0 for a column without a spread."""
        return np.array([column.inverse_scale for column in self.columns])

    def take_in(self, row: int) -> None:
        self.n_rows += 1
        for column, cell in zip(self.columns, self._table[row].tolist(), strict=True):
            column.take_in(cell, self.n_rows)

    def survey(self, weights: Array) -> None:
        """Take in all rows that have weight."""
        for row in scrambled(len(weights)):
            if weights[row] > 0:
                self.take_in(row)


def scrambled(n_rows: int) -> Array:
    """All rows, at a stride near the golden ratio of their number."""
    stride = int(0.6180339887498949 * n_rows)
    while math.gcd(stride, n_rows) != 1:
        stride += 1
    return np.arange(n_rows) * stride % n_rows
