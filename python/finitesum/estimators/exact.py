"""Chooses and runs the solver of the estimators that go to the optimum."""

import sys
import warnings
from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from finitesum._arrays import Array
from finitesum.estimators import _inputs
from finitesum.estimators import _sklearn as sk
from finitesum.estimators.base import (
    NON_NEGATIVE,
    Constraints,
    ConvergenceWarning,
    LinearModel,
    within_n_jobs,
)
from finitesum.objectives.linear import LinearObjective
from finitesum.result import Result
from finitesum.solvers import LBFGS, SAGA, SGD, AdaGrad, CoordinateDescent, ProximalNewton, Solver

_SOLVERS: dict[str, type[Solver]] = {
    "lbfgs": LBFGS,
    "proximal-newton": ProximalNewton,
    "coordinate-descent": CoordinateDescent,
    "saga": SAGA,
    "sgd": SGD,
    "adagrad": AdaGrad,
}
_ROW_SOLVERS = (SAGA, SGD, AdaGrad)
_AUTOMATIC = {"auto", "liblinear", "newton-cg", "newton-cholesky", "sag"}
# Over blocks it has no working set, and gathers a whole Hessian in each iteration.
_WIDEST_NEWTON_OVER_BLOCKS = 1000

DEFAULT_TOL = 1e-5
DEFAULT_MAX_ITER = 1000


class ExactModel(LinearModel):
    """A linear model that is fitted until the solvers' full stop test passes."""

    _parameter_constraints: ClassVar[Constraints] = {
        **LinearModel._parameter_constraints,
        "solver": [sk.StrOptions(_AUTOMATIC | set(_SOLVERS))],
        "tol": [NON_NEGATIVE],
        "max_iter": [sk.Interval(Integral, 0, None, closed="left"), None],
        "warm_start": ["boolean"],
    }

    def _make_solver(
        self, X: Any, n_outputs: int, has_l1: bool, positive: bool = False, selection: str = "cyclic"
    ) -> Solver:
        n_rows, n_columns = X.shape
        in_blocks = _inputs.in_blocks(X)
        suits_newton = not in_blocks or n_outputs * (n_columns + 1) <= _WIDEST_NEWTON_OVER_BLOCKS
        kind = _SOLVERS.get(self.solver, ProximalNewton if (has_l1 and suits_newton) or positive else LBFGS)
        if in_blocks and kind not in (LBFGS, ProximalNewton):
            raise ValueError(
                f"solver={self.solver!r} cannot fit a Dask collection; "
                "use 'auto', 'lbfgs' or 'proximal-newton'"
            )
        limit = DEFAULT_MAX_ITER if self.max_iter is None else int(self.max_iter)
        # A threshold of 0 would turn the test off. The least one stops where only rounding is left.
        options: dict[str, Any] = {"accuracy_threshold": max(self.tol, sys.float_info.min)}
        if positive:
            if kind not in (ProximalNewton, CoordinateDescent):
                raise ValueError(
                    f"solver={self.solver!r} cannot keep coefficients positive; "
                    "use 'auto', 'proximal-newton' or 'coordinate-descent'"
                )
            options["positive"] = True
        if kind is LBFGS:
            options["keep_pairs"] = False
        if kind is CoordinateDescent:
            options["selection"] = selection
        if kind is AdaGrad:
            options["batch_size"] = 1
        if self.random_state is not None:  # otherwise the solver's own seed makes fits repeatable
            options["seed"] = self._seed()
        return kind(n_iterations=limit * _steps_per_iteration(kind, n_rows), **options)

    def _starts(self, n_outputs: int) -> Array | None:
        """Return the last fit as a row of intercept and weights for each output, under `warm_start`."""
        if not (self.warm_start and hasattr(self, "coef_")):
            return None
        coef = self.coef_.toarray() if sk.issparse(self.coef_) else np.atleast_2d(self.coef_)
        if coef.shape != (n_outputs, self.n_features_in_):
            raise ValueError(
                f"warm_start needs coef_ of shape {(n_outputs, self.n_features_in_)} for this data, "
                f"but it has shape {coef.shape}"
            )
        intercept = getattr(self, "intercept_", 0) if self.fit_intercept else 0
        return np.column_stack([np.broadcast_to(intercept, n_outputs), coef])

    @within_n_jobs
    def _solve(
        self,
        solver: Solver,
        objectives: Iterable[LinearObjective],
        starts: Array | None,
        progress: bool = False,
    ) -> tuple[list[Result], list[int]]:
        """Minimise each objective from its row of `starts`. Return the results and their `n_iter_`."""
        results, counts = [], []
        for row, objective in enumerate(objectives):
            start = None if starts is None else starts[row]
            result = solver.minimize(objective, start, progress=progress)
            counts.append(-(-result.n_iterations // _steps_per_iteration(type(solver), objective.n_terms)))
            if not result.converged:
                # Tests follow a schedule, so the last one may be of an earlier point.
                due = replace(result.state, next_test=result.state.iteration)
                result = replace(solver, n_iterations=0).minimize(objective, result.minimum, state=due)
            results.append(result)
        self._set_coefficients([result.minimum for result in results])
        self.optimality_ = max(np.inf if result.residual is None else result.residual for result in results)
        if not all(result.converged for result in results):
            advice = (
                "a larger max_iter" if self.solver in _AUTOMATIC else "solver='auto' or a larger max_iter"
            )
            warnings.warn(
                f"{type(self).__name__} did not converge in {max(counts)} iterations: "
                f"optimality_ is {self.optimality_:.2g}, and tol is {self.tol:g}. Try {advice}.",
                ConvergenceWarning,
                stacklevel=4,
            )
        return results, counts


def _steps_per_iteration(kind: type[Solver], n_rows: int) -> int:
    """`max_iter` and `n_iter_` count passes for the solvers that step on one row at a time."""
    return n_rows if kind in _ROW_SOLVERS else 1
