"""Connects a run to a user's callback and to a progress bar."""

from collections.abc import Callable
from typing import Any

from finitesum import _checks
from finitesum._arrays import Array, FloatType
from finitesum.history import Progress

Callback = Callable[[Progress], object]


class Watch:
    """The core reads the three settings and calls `call` and `show`."""

    def __init__(
        self,
        label: str,
        dtype: FloatType,
        callback: Callback | None,
        record_every: int | None,
        progress: bool,
    ) -> None:
        if callback is not None and not callable(callback):
            raise TypeError(f"callback must be a function, not {callback!r}")
        self.callback = callback
        self.record_every = (
            0 if record_every is None else _checks.positive_count("record_every", record_every)
        )
        self.progress = _checks.flag("progress", progress)
        self._label = label
        self._dtype = dtype
        self._bar: Any = None

    def call(
        self, iteration: int, minimum: Array, value: float | None, residual: float | None, seconds: float
    ) -> bool:
        progress = Progress(iteration, minimum.astype(self._dtype, copy=False), value, residual, seconds)
        return self.callback is not None and bool(self.callback(progress))

    def show(self, done: int, limit: int, value: float | None, residual: float | None) -> None:
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(total=limit, desc=self._label)
        figures = ("loss", value, ".6g"), ("residual", residual, ".2g")
        shown = [f"{name}={figure:{form}}" for name, figure, form in figures if figure is not None]
        self._bar.set_postfix_str(", ".join(shown), refresh=False)
        self._bar.total = limit
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
