"""Turns what format version 1 saved, in files and in pickles, into today's fields."""

from typing import Any

import numpy as np

from finitesum import _core


def adagrad_state(members: dict[str, Any]) -> dict[str, Any]:
    """Turn the ranges and means of the automatic rate into scales. The run goes on from its minimum."""
    members = dict(members)
    columns, totals = members.pop("column_statistics", None), members.pop("stream_statistics", None)
    if columns is None or totals is None:
        return members
    squares = members.pop("gradient_square_sum", None)
    members.pop("rates", None)
    n_nonzero, sums, least, greatest = np.reshape(columns, (-1, 4)).T
    totals = np.ravel(totals)
    if len(totals) < 6 or not (np.isfinite(totals).all() and np.isfinite(columns).all()):
        raise ValueError("state.column_statistics or state.stream_statistics is damaged")
    if not 1 <= (n_rows := totals[0]) < 2**62:
        return members
    n_nonzero = n_nonzero.clip(0, n_rows)
    # Half of a range is about two standard deviations. Zeros add their own variance.
    share, of_nonzeros = n_nonzero / n_rows, sums / np.maximum(n_nonzero, 1)
    deviations = np.sqrt(share) * np.hypot((greatest - least) / 4, np.sqrt(1 - share) * of_nonzeros)
    target_means, distances = totals[4:].reshape(-1, 2).T
    is_real = bool(totals[4:].any())
    targets = [np.full_like(distances, n_rows), target_means, distances / n_rows] if is_real else []

    has_intercept = squares is not None and bool(np.ravel(squares)[:1].any())
    shape = "squared" if is_real else "logistic", len(sums), len(distances), has_intercept
    scales = _core.Scales((*shape, float(np.finfo(float).eps)))
    scales.assume(int(n_rows), np.array([n_nonzero, sums / n_rows, deviations]), np.array(targets))
    members["column_scales"], target_scales = scales.arrays()
    if is_real:
        members["target_scales"] = target_scales
    return members
