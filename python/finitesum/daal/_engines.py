"""daal4py's random engines."""

from typing import NoReturn

from finitesum import MT19937
from finitesum.daal import _parameters
from finitesum.solvers.options import seeded_engine

_WORDS_PER_SKIP = 2**20


class engines_mt19937:
    """The Mersenne Twister. Solvers that are given the same engine share its stream."""

    def __init__(self, fptype: str = "double", method: str = "defaultDense", seed: int | None = None) -> None:
        _parameters.float_type(fptype, method)
        if isinstance(seed, int) and seed > 0:
            seed %= 2**32
        self._stream = seeded_engine(_parameters.count("seed", seed, 2**32 - 1))
        self._n_discarded = 0

    def _next_run(self, resumes: bool) -> MT19937:
        """Return the stream for a run. Unless it resumes the last one, it starts where daal4py's would."""
        if resumes or not self._n_discarded:
            return self._stream
        stream = self._stream.copy()
        for first in range(0, self._n_discarded, _WORDS_PER_SKIP):
            stream.words(min(self._n_discarded - first, _WORDS_PER_SKIP))
        return stream

    def _end_run(self, stream: MT19937, n_discarded: int) -> None:
        """Note where a run would go on, and how many words daal4py has drawn beyond that."""
        self._stream, self._n_discarded = stream, n_discarded


def _other_engine(*arguments: object, **keywords: object) -> NoReturn:
    """One of daal4py's other engines, which finitesum does not have."""
    raise NotImplementedError("finitesum has one engine; use engines_mt19937(seed=...)")


engines_mcg59 = engines_mrg32k3a = engines_mt2203 = engines_philox4x32x10 = _other_engine
