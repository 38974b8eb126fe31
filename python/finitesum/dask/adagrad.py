"""AdaGrad by local steps and averaging."""

import math
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from finitesum import _checks, _core, solvers
from finitesum._arrays import FLOAT32, FLOAT64, Array
from finitesum._records import record
from finitesum.dask.blocks import Place
from finitesum.dask.objectives import BlockObjective
from finitesum.dask.shard import Shard
from finitesum.objectives import Objective
from finitesum.solvers.options import option

_LOCAL_OPTIONS = ("learning_rate", "batch_size", "epsilon", "proximal_l2", "sampling", "average")
_MOST_HALVINGS = 5
_scales: WeakKeyDictionary[BlockObjective, _core.Scales] = WeakKeyDictionary()


@record
class AdaGrad(solvers.AdaGrad):
    """AdaGrad over blocks. It has the options and the `State` of `finitesum.AdaGrad`.

    An iteration is a round: every block makes local steps from the common argument, which then becomes the
    mean of the blocks' own, weighted by block size. The automatic rate corrects those steps by the gradient
    of all blocks, so the rows may be in any order. With a given rate, blocks should be alike.

    Args:
        local_steps: The batches on each block in a round. By default, a pass over a block of the mean size.
        average: With a given rate, each block hands in the mean of its iterates in the round, not the last.
    """

    local_steps: int | None = option(None, _checks.positive_count, native=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.batch_indices is not None or self.stop_on != "full" or self.half_life is not None:
            raise ValueError("AdaGrad over blocks takes none of batch_indices, half_life and stop_on='batch'")

    def _run(
        self, objective: Objective, start: object, members: dict[str, Any], n_threads: int, watch: object
    ) -> tuple[Any, ...]:
        if not isinstance(objective, BlockObjective):
            raise TypeError("objective must be one of finitesum.dask's; for others, use finitesum.AdaGrad")
        is_automatic = self.learning_rate == "auto"
        run = (_AnchoredRounds if is_automatic else _PlainRounds)(self, objective, members)
        rounds: Any = _core.Rounds()
        rounds.n_iterations, rounds.n_passes = self.n_iterations, self.n_passes
        rounds.accuracy_threshold, rounds.ends_at_plateau = self.accuracy_threshold, is_automatic
        rounds.step, rounds.rounds_per_pass = run, run.rounds_per_pass
        position = {name: members[name] for name in ("iteration", "next_test") if name in members}
        minimum, position, *summary = rounds.minimize(
            objective._native, objective.dtype == FLOAT32, start, position, n_threads, watch
        )
        return minimum, position | {"iterate": None} | run.members(), *summary


class _Rounds:
    """The step of one run, and what it carries from round to round."""

    def __init__(self, solver: AdaGrad, objective: BlockObjective) -> None:
        self._solver, self._objective = solver, objective
        self._seed = solver.seed if isinstance(solver.seed, int) else int(solver.seed.copy().words(1)[0])
        # All blocks make as many steps. With a pass each, a large one would count twice.
        per_pass = math.ceil(objective.n_terms / len(objective._sums.shards.keys) / solver.batch_size)
        self._n_steps = solver.local_steps or per_pass
        self.rounds_per_pass = math.ceil(per_pass / self._n_steps)

    def _rounded(self, merged: Array, theta: Array) -> Array:
        objective = self._objective
        if not objective._fit_intercept:
            merged[:: objective._n_columns + 1] = theta[:: objective._n_columns + 1]  # without rounding
        return merged.astype(objective.dtype)


class _PlainRounds(_Rounds):
    def __init__(self, solver: AdaGrad, objective: BlockObjective, members: dict[str, Any]) -> None:
        super().__init__(solver, objective)
        self._squares = np.array(
            members.get("gradient_square_sum", np.zeros(objective.dimension)), objective.dtype
        )

    def __call__(self, theta: Array, iteration: int) -> Array:
        options = {name: getattr(self._solver, name) for name in _LOCAL_OPTIONS} | {
            "n_iterations": self._n_steps
        }
        steps = partial(_plain_steps, options, self._seed, iteration, theta, self._squares)
        merged, squares = self._objective._sums.mean(steps, 2 * self._objective.dimension)
        self._squares = squares.astype(self._objective.dtype)
        return self._rounded(merged, theta)

    def members(self) -> dict[str, Any]:
        return {"gradient_square_sum": self._squares}


class _AnchoredRounds(_Rounds):
    """A block that lacks the others' curvature goes too far. So K must fall, or the rate does."""

    def __init__(self, solver: AdaGrad, objective: BlockObjective, members: dict[str, Any]) -> None:
        super().__init__(solver, objective)
        self._rate = float(members.get("local_rate", [1.0])[0])
        if objective not in _scales:
            _scales[objective] = objective._sums.merge(_scales_of, _merged)
        self._scales = _scales[objective]

    def __call__(self, theta: Array, iteration: int) -> Array:
        objective, solver = self._objective, self._solver
        value, (_, gradient) = objective.value(theta), objective._sums.loss_and_gradient(theta)
        n_rows = self._n_steps * solver.batch_size
        arguments = self._scales, theta, gradient, self._rate, solver.sampling, n_rows
        (merged,) = objective._sums.mean(
            partial(_anchored_steps, self._seed, iteration, *arguments), len(theta)
        )
        for halvings in range(_MOST_HALVINGS):
            trial = self._rounded(theta + (merged - theta) / 2**halvings, theta)
            if objective._native.value(trial.astype(FLOAT64), None) <= value:
                self._rate = self._rate / 2**halvings if halvings else min(1.5 * self._rate, 1.0)
                return trial
        self._rate /= 2**_MOST_HALVINGS
        return theta

    def members(self) -> dict[str, Any]:
        columns, targets = self._scales.arrays()
        return {"column_scales": columns, "target_scales": targets, "local_rate": np.array([self._rate])}


def _scales_of(shard: Shard) -> _core.Scales | None:
    return shard.objective and _core.Scales.of(shard.objective._native)


def _merged(first: _core.Scales, second: _core.Scales) -> _core.Scales:
    return first.merged(second)


def _own_seed(seed: int, iteration: int, place: Place) -> int:
    """It depends on nothing else, so a task that runs again gives the same answer."""
    return int(np.random.SeedSequence([seed, iteration, place.number]).generate_state(1)[0])


def _plain_steps(
    options: dict[str, Any],
    seed: int,
    iteration: int,
    theta: Array,
    squares: Array,
    place: Place,
    shard: Shard,
) -> list[Array]:
    state = solvers.AdaGrad.State(
        gradient_square_sum=squares,
        iteration=iteration * options["n_iterations"] if options["sampling"] == "sequential" else 0,
    )
    solver = solvers.AdaGrad(**options, accuracy_threshold=0, seed=_own_seed(seed, iteration, place))
    result = solver.minimize(shard.objective, theta, state=state)
    return [result.minimum, result.state.gradient_square_sum]


def _anchored_steps(
    seed: int,
    iteration: int,
    scales: _core.Scales,
    theta: Array,
    gradient: Array,
    rate: float,
    sampling: str,
    n_rows: int,
    place: Place,
    shard: Shard,
) -> list[Array]:
    engine, order = _core.MT19937(_own_seed(seed, iteration, place)), _core.Sampling.__members__[sampling]
    first = iteration * n_rows if sampling == "sequential" else 0
    native = shard.objective._native
    return [_core.anchored_steps(native, scales, theta, gradient, rate, order, engine, first, n_rows)]
