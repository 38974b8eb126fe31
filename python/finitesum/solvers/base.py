"""The options and the `minimize` method that all solvers share."""

import warnings
from dataclasses import fields
from functools import cache, partial
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from finitesum import _checks, _core
from finitesum._arrays import FLOAT32
from finitesum._core import MT19937
from finitesum._records import Record, record
from finitesum.history import History
from finitesum.objectives import Objective
from finitesum.result import ConvergenceWarning, Result
from finitesum.solvers import options
from finitesum.solvers.options import enum_option, option
from finitesum.solvers.state import State as BaseState
from finitesum.solvers.watch import Callback, Watch


def _pass_on(native: "_core.Solver", member: Any, value: object) -> None:
    to_native = member.metadata["to_native"]
    if member.metadata["native"]:
        setattr(native, member.name, to_native(value) if to_native else value)


@record
class Solver(Record):
    """An iterative solver.

    Args:
        n_iterations: The most iterations for one call. None means until converged, up to a cap.
        accuracy_threshold: The stop test's threshold. With 0, the full test is never made.
        stop_on: "full" tests all terms, free of the data's units. "batch" is oneDAL's test on a single step.
        seed: An integer, or an MT19937, which is copied.
    """

    n_iterations: int | None = option(None, _checks.count)
    accuracy_threshold: float = option(1e-5, _checks.non_negative)
    stop_on: str = enum_option("full", _core.StopRule)
    seed: int | MT19937 = option(
        777, options.seed, lambda seed: options.seeded_engine(seed) if type(seed) is int else seed
    )

    State: ClassVar[type[Any]]
    _native_type: ClassVar["type[_core.Solver]"]

    def __post_init__(self) -> None:
        values = vars(self)
        native = self._default_native().copy()
        for name, value in values.items():
            member = self._fields[name]
            if value is not member.default:
                values[name] = member.metadata["check"](name, value)
                _pass_on(native, member, values[name])
        values["_native"] = native

    @classmethod
    @cache
    def _default_native(cls) -> "_core.Solver":
        native = cls._native_type()
        for member in cls._fields.values():
            if member.default is not None:
                _pass_on(native, member, member.default)
        return native

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **{member.name: getattr(self, member.name) for member in fields(self)}), ()

    def minimize(
        self,
        objective: Objective,
        start: ArrayLike | None = None,
        *,
        state: BaseState | None = None,
        resume: Result | None = None,
        callback: Callback | None = None,
        record_every: int | None = None,
        progress: bool = False,
        n_threads: int | None = None,
    ) -> Result:
        """Minimise an objective. The inputs are left unchanged.

        A KeyboardInterrupt carries the result so far, which can be resumed, as its `result`.

        Args:
            start: The first argument; zeros by default.
            state: A `State` of this solver to go with `start`.
            resume: An earlier result, in place of `start` and `state`. The two runs equal one longer run.
            callback: Called with a `Progress` at each record, or else once a pass, and after the last
                iteration. It stops the run by returning True.
            record_every: Record the objective in `result.history` every so many iterations.
            progress: Show a progress bar.
            n_threads: The most threads to use; OpenMP's limit by default. It never changes the result.
        """
        if not isinstance(objective, Objective):
            raise TypeError(f"objective must be one of finitesum's objectives, not {objective!r:.80}")
        start, members = self._origin(objective, start, state, resume)
        thread_limit = 0 if n_threads is None else _checks.positive_count("n_threads", n_threads)
        watch = None
        if callback is not None or record_every is not None or progress is not False:
            watch = Watch(type(self).__name__, objective.dtype, callback, record_every, progress)
        try:
            outcome = self._run(objective, start, members, thread_limit, watch)
        finally:
            if watch is not None:
                watch.close()
        minimum, members, n_iterations, status, residual, gap, records, value, gave_up, interruption = outcome
        final_state = self.State._from_core(members, objective)
        history = History(*records) if records else None
        if value is None and objective._native.has_value:
            value = objective._value_later(minimum, thread_limit, interruption is not None)
        result = Result(minimum, final_state, n_iterations, status, residual, gap, history, value)
        if interruption is not None:
            interruption.result = result
            raise interruption
        if gave_up:
            warnings.warn(self._failure(result), ConvergenceWarning, stacklevel=2)
        return result

    def _run(
        self, objective: Objective, start: object, members: dict[str, Any], n_threads: int, watch: object
    ) -> tuple[Any, ...]:
        native: _core.Solver = vars(self)["_native"]
        return native.minimize(
            objective._native, objective.dtype == FLOAT32, start, members, n_threads, watch
        )

    def _origin(
        self, objective: Objective, start: ArrayLike | None, state: BaseState | None, resume: Result | None
    ) -> tuple[ArrayLike | None, dict[str, Any]]:
        start_name, state_name = "start", "state"
        if resume is not None:
            if not isinstance(resume, Result):
                raise TypeError(f"resume must be a Result, not {resume!r:.80}")
            if start is not None or state is not None:
                raise ValueError("resume holds a start and a state, so pass neither start nor state with it")
            start, state, start_name, state_name = (
                resume.minimum,
                resume.state,
                "resume.minimum",
                "resume.state",
            )
        if state is not None and not isinstance(state, self.State):
            expected, found = self.State.__qualname__, type(state).__qualname__
            raise TypeError(f"{state_name} must be of type {expected}, not {found}")
        if start is None:
            if state is not None:
                raise ValueError(
                    "a state needs the start that goes with it; or pass a whole result as resume"
                )
            return None, {}
        start = objective._argument(start, start_name, objective.dtype)
        return start, {} if state is None else state._to_core(objective)

    def _advice(self) -> str:
        """Say what to try after a run that did not converge."""
        raise NotImplementedError

    def _failure(self, result: Result) -> str:
        reached = "" if result.residual is None else f": the residual is {result.residual:.2g}"
        return (
            f"{type(self).__name__} did not reach accuracy_threshold={self.accuracy_threshold:g} in "
            f"{result.n_iterations} iterations{reached}. Try {self._advice()}; or go on with resume=result."
        )


@record
class SamplingSolver(Solver):
    """A solver that steps on sampled terms. See `Solver` for the other stop options.

    With an automatic rate and no limit, a run also ends once it is near the minimum, with the status
    "plateau".

    Args:
        n_passes: A limit in passes over the terms, which need not be whole, in place of `n_iterations`.
    """

    n_passes: float | None = option(None, _checks.non_negative)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_passes is not None and self.n_iterations is not None:
            raise ValueError("n_passes and n_iterations both limit a run; give only one")
