"""AdaGradClassifier's defaults on a stream of wide sparse rows, beside other stream learners."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from . import sparse, sparse_peers
from .harness import SUBJECT, Case, Contender, Options, Suite, Timing, peer
from .problems import Array

WARM_ROWS, CLASSES = 20_000, [-1, 1]
CHUNKS = ((1, 200), (100, 100), (10_000, 10))  # rows, and calls
MAX_ACCURACY_GAP, MAX_LOSS_GAP = 0.1, 0.01


def learners() -> dict[str, Callable[[], Any]]:
    from finitesum.estimators import AdaGradClassifier
    from sklearn.linear_model import SGDClassifier

    return {SUBJECT: AdaGradClassifier, "scikit-learn": partial(SGDClassifier, "log_loss", random_state=0)}


def in_chunks(text: sparse.Text, size: int, calls: int) -> Case:
    """Each chunk is predicted, and then learnt, by a model that has seen some other rows."""
    X, y = text.problem.X, text.problem.y
    chunks = [(X[row : row + size], y[row : row + size]) for row in range(0, size * calls, size)]

    def run(model: Any) -> Any:
        for rows, labels in chunks:
            model.decision_function(rows)
            model.partial_fit(rows, labels)
        return model

    def score(model: Any) -> float:
        return model.score(X[-2 * WARM_ROWS : -WARM_ROWS], y[-2 * WARM_ROWS : -WARM_ROWS])

    def note(timings: dict[str, Timing]) -> str:
        return "held-out accuracy: " + ", ".join(
            f"{name} {score(t.answer):.3f}" for name, t in timings.items()
        )

    contenders = [
        Contender(name, partial(run, make().partial_fit(X[-WARM_ROWS:], y[-WARM_ROWS:], classes=CLASSES)))
        for name, make in learners().items()
    ]
    return Case(
        "", size * calls, contenders, lambda a, b: abs(score(a) - score(b)), MAX_ACCURACY_GAP, note=note
    )


def one_pass(text: sparse.Text, shuffle: bool) -> Case:
    """From a new model to its coefficients. Vowpal Wabbit never shuffles."""
    problem = replace(text.problem, l2=0.0)

    def run(make: Callable[..., Any]) -> Array:
        model = make(shuffle=shuffle).partial_fit(problem.X, problem.y, classes=CLASSES)
        return np.append(model.intercept_, model.coef_)

    def shortfall(answer: Any, own: Array) -> float:
        """The models differ widely, so the check is only that speed does not come from a worse one."""
        return max(text.loss(own) - text.loss(answer), 0.0)

    contenders = [Contender(name, partial(run, make)) for name, make in learners().items()]
    contenders += sparse_peers.vowpal_wabbit(problem, sparse.ADAGRAD_RATE, text.vowpal_cache)
    return Case("", text.n, contenders, shortfall, MAX_LOSS_GAP, note=text.note)


def cases(options: Options) -> Iterator[Case]:
    if not peer("sklearn"):
        return
    text = sparse.Text(options.jitter(sparse.ROWS), options.jitter(sparse.COLUMNS), "float64", options)
    builders = {
        f"predict and learn, chunks of {size}": partial(in_chunks, text, size, calls)
        for size, calls in CHUNKS
    }
    builders |= {
        "one pass": partial(one_pass, text, True),
        "one pass in order": partial(one_pass, text, False),
    }
    for name, build in builders.items():
        if options.selects(name):
            yield replace(build(), name=name)


SUITE = Suite("AdaGradClassifier on a sparse stream", cases, per="row")
