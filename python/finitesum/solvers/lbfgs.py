"""The limited-memory BFGS method."""

from operator import attrgetter

from numpy.typing import ArrayLike

from finitesum import _checks, _core
from finitesum._records import record
from finitesum.solvers import options, state
from finitesum.solvers.base import SamplingSolver
from finitesum.solvers.options import option, sequence_option


@record
class LBFGS(SamplingSolver):
    """L-BFGS. See `SamplingSolver` for the stop options.

    By default it uses all terms and a Wolfe line search, and OWL-QN for L1. With `batch_size` or
    `batch_indices` it is the stochastic method of Byrd et al. (2016), which refuses L1.

    Args:
        batch_size: Terms per step, or None for the full-batch method.
        batch_indices: The terms of each step, a row per iteration. It overrides `batch_size`.
        memory: How many correction pairs are kept.
        scale_initial_hessian: Scale the initial Hessian by the newest pair.
        precondition: Full batch: work as if the columns of a built-in objective were standardised, and
            start from a sampled Hessian where that pays.
        keep_pairs: Full batch: False leaves the correction pairs out of a converged run's state, which
            spares their copy. A run resumed from it gathers new ones.
        pair_interval: Stochastic: the steps from one pair to the next.
        pair_batch_size: Stochastic: the terms in each pair's Hessian.
        pair_indices: Stochastic: those terms, a row for each pair that this call makes.
        step_length: Stochastic: a length, or a sequence that is used in turn. "auto" standardises the columns
            of a built-in objective, and never steps past a batch's own minimum.
    """

    batch_size: int | None = option(None, _checks.positive_count)
    batch_indices: ArrayLike | None = option(None, options.batches)
    memory: int = option(10, _checks.positive_count)
    scale_initial_hessian: bool = option(True, _checks.flag)
    precondition: bool = option(True, _checks.flag)
    keep_pairs: bool = option(True, _checks.flag)
    pair_interval: int = option(10, _checks.positive_count)
    pair_batch_size: int = option(100, _checks.positive_count)
    pair_indices: ArrayLike | None = option(None, options.batches)
    step_length: ArrayLike | str = sequence_option("auto", _checks.positive)

    _native_type = _core.LBFGS

    def _advice(self) -> str:
        return "some l2 or a larger memory; with batches, step_length='auto' or no batch_size"

    @record
    class State(state.State):
        """The state of L-BFGS, all in float64.

        Attributes:
            iterate: The argument, before it is rounded to the objective's dtype.
            argument_changes: s of each correction pair, a row for each, oldest first.
            gradient_changes: y of each pair.
            average_sum: The sum of the iterates in the current interval.
            previous_average: Their mean in the last one.
            step_scale: The factor on the automatic step, as an array of one number.
            hessian_point: The argument at which the preconditioner's Hessian was taken.
            hessian_iteration: When that was.
            in_double: Full batch: 1 once passes over float32 data need float64 arithmetic.
        """

        iterate: ArrayLike | None = state.array_field(exact=True)
        argument_changes: ArrayLike | None = state.array_field(exact=True, width=attrgetter("dimension"))
        gradient_changes: ArrayLike | None = state.array_field(exact=True, width=attrgetter("dimension"))
        average_sum: ArrayLike | None = state.array_field(exact=True)
        previous_average: ArrayLike | None = state.array_field(exact=True)
        step_scale: ArrayLike | None = state.opaque_field()
        hessian_point: ArrayLike | None = state.array_field(exact=True)
        hessian_iteration: int = 0
        in_double: int = 0
