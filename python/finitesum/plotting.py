"""Plots of recorded runs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from finitesum import _checks
from finitesum._extras import require
from finitesum.history import History
from finitesum.result import Result


def plot_convergence(
    *results: Result,
    labels: Sequence[str] | None = None,
    x: str = "passes",
    optimum: float | None = None,
    ax: Any = None,
) -> Any:
    """Draw the objective along runs made with `record_every`, and return the matplotlib Axes.

    Args:
        labels: A name for each run; by default its solver's, numbered where that occurs twice.
        x: "passes", "iteration" or "seconds".
        optimum: The least value of the objective. If given, the excess over it is drawn, on a log scale.
        ax: The Axes to draw on; by default those of a new figure.
    """
    if not results:
        raise TypeError("plot_convergence needs at least one result")
    histories = [_history(f"results[{index}]", result) for index, result in enumerate(results)]
    _checks.choice("x", x, ("passes", "iteration", "seconds"))
    if x == "passes" and any(history.passes is None for history in histories):
        x = "iteration"
    if labels is None:
        names = [result.solver_name for result in results]
        labels = [
            f"{name} {names[: place + 1].count(name)}" if names.count(name) > 1 else name
            for place, name in enumerate(names)
        ]
    elif isinstance(labels, str) or len(labels) != len(results):
        raise ValueError(f"labels must be a list of {len(results)}, one for each result, not {labels!r:.80}")
    if optimum is not None and not np.isfinite(optimum):
        raise ValueError(f"optimum must be finite, but is {optimum}")

    if ax is None:
        _, ax = require("matplotlib.pyplot").subplots(layout="constrained")
    for history, label in zip(histories, labels, strict=True):
        ax.plot(getattr(history, x), history.value - (optimum or 0), label=label)
    if optimum is not None:
        ax.set_yscale("log", nonpositive="mask")
    ax.set(xlabel=x, ylabel="objective" if optimum is None else "objective - optimum")
    ax.legend()
    return ax


def _history(name: str, result: object) -> History:
    if not isinstance(result, Result):
        raise TypeError(f"{name} must be a Result, not {result!r:.80}")
    if result.history is None:
        raise ValueError(f"{name} has no history; pass record_every to minimize")
    return result.history
