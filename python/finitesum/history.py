"""What a run shows while it goes."""

from dataclasses import dataclass

from finitesum._arrays import Array


@dataclass(frozen=True, eq=False)
class History:
    """The records of one call: at its start, at each multiple of `record_every`, and at its end.

    Attributes:
        iteration: `state.iteration` at each record.
        value: The whole objective there.
        seconds: The time spent until then, without the time that watching took.
        passes: The passes over the terms that those iterations stand for. None in a file of format version 1.
    """

    iteration: Array
    value: Array
    seconds: Array
    passes: Array | None = None

    def __len__(self) -> int:
        return len(self.iteration)


@dataclass(frozen=True, eq=False)
class Progress:
    """What a callback is given. It may keep all of it.

    Attributes:
        iteration: The iterations made so far, over all calls.
        minimum: What the run would return now.
        value: The whole objective there, if `record_every` is set.
        residual: What the last full stop test measured, if there was one.
        seconds: The time this call has spent, without the time that watching took.
    """

    iteration: int
    minimum: Array
    value: float | None
    residual: float | None
    seconds: float
