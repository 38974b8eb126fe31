"""The AdaGrad pair needs no scaling, and learns from a stream as from one array."""

import pickle
import signal
import warnings
from pathlib import Path

import numpy as np
import pytest
from finitesum.estimators import (
    AdaGradClassifier,
    AdaGradRegressor,
    ConvergenceWarning,
    ElasticNet,
    LogisticRegression,
)
from numpy.testing import assert_allclose
from problems import peak_bytes
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.metrics import log_loss

from .helpers import STREAMING, assert_same_model, make_data, model_and_data, objective

both = pytest.mark.parametrize("kind", STREAMING)


def feed(model, X, y, sample_weight=None):
    declared = {"classes": [0, 1, 2]} if is_classifier(model) else {}
    return model.partial_fit(X, y, sample_weight=sample_weight, **declared)


def raw(X):
    return (X + 100) * np.logspace(-6, 6, X.shape[1])


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array, np.float32])
@pytest.mark.parametrize("loss", ["log_loss", "hinge"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_classes_on_raw_columns(n_classes, loss, convert):
    X, y = make_data(n_classes, n=1000)
    model = AdaGradClassifier(loss, random_state=0).fit(convert(raw(X)), y)
    assert model.score(raw(X), y) > LogisticRegression().fit(X, y).score(X, y) - 0.02
    assert hasattr(model, "predict_proba") == (loss != "hinge")


@pytest.mark.parametrize("loss", ["squared_error", "huber"])
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_raw_columns_and_targets(loss, unit):
    X, y = make_data(n=1000)
    model = AdaGradRegressor(loss, random_state=0).fit(raw(X), unit * y)
    assert model.score(raw(X), unit * y) > ElasticNet(0).fit(X, y).score(X, y) - 0.02


def test_huber_resists_outliers():
    X, clean = make_data(n=1000, noise=0)
    y = clean + 100 * (np.arange(1000) % 50 == 0)
    assert AdaGradRegressor(random_state=0).fit(X, y).score(X, clean) < 0.5
    assert AdaGradRegressor("huber", random_state=0).fit(X, y).score(X, clean) > 0.99


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_penalty_and_weights_keep_their_meaning(l1_ratio):
    X, y = make_data(n=1000)
    X *= np.logspace(-1, 1, 10)
    weights = np.arange(1000) % 3
    model = AdaGradRegressor(alpha=0.2, l1_ratio=l1_ratio, random_state=0).fit(X, y, weights)
    X, y = X.repeat(weights, 0), y.repeat(weights)
    assert model.loss_curve_[-1] == pytest.approx(objective(model, X, y))
    assert model.loss_curve_[-1] < 1.02 * objective(ElasticNet(0.2, l1_ratio=l1_ratio).fit(X, y), X, y)


@both
def test_passes_of_fit_equal_calls_of_partial_fit(kind):
    model, X, y = model_and_data(kind, max_iter=2, tol=None)
    longer = clone(model).set_params(max_iter=4).fit(X, y)
    restored = pickle.loads(pickle.dumps(feed(model.fit(X, y), X, y)))
    assert_same_model(feed(restored, X, y), longer)
    assert (restored.n_iter_, restored.loss_curve_[:2]) == (4, longer.loss_curve_[:2])


@both
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_chunks_equal_the_whole(kind, convert):
    model, X, y = model_and_data(kind, 1000, 20, batch_size=1, shuffle=False, alpha=1e-3, l1_ratio=0.5)
    X, weights = convert(np.where(0.3 * np.arange(-10, 10) < X, X, 0)), 1 + np.arange(1000) % 3
    whole = feed(clone(model), X, y, weights)
    for rows in (slice(0, 1), slice(1, 8), slice(8, 1000)):
        feed(model, X[rows], y[rows], weights[rows])
    assert_same_model(model, whole, 1e-9)


@both
def test_weightless_and_refused_chunks_leave_no_trace(kind):
    model, X, y = model_and_data(kind)
    expected = feed(feed(clone(model), X[:100], y[:100]), X[100:], y[100:])
    for rows in (slice(100), slice(100, None)):
        with pytest.raises(ValueError, match="NaN"):
            feed(model, np.full((7, 10), np.nan), y[:7])
        feed(model, 1e9 * X[:7], y[:7], np.zeros(7))
        feed(model, np.vstack([1e9 * X[:7], X[rows]]), np.append(y[:7], y[rows]), np.arange(107) >= 7)
    assert_same_model(model, expected, 1e-12)
    assert_allclose(model.loss_curve_, expected.loss_curve_)


@both
def test_a_stream_keeps_its_first_dtype(kind):
    model, X, y = model_and_data(kind)
    assert feed(feed(model, np.float32(X), y), X, y).coef_.dtype == np.float32


@pytest.mark.parametrize("loss", ["log_loss", "hinge"])
def test_classes_missing_from_a_chunk(loss):
    X, y = np.eye(4), np.array(list("abcd"))
    model = AdaGradClassifier(loss, random_state=0)
    with pytest.raises(ValueError, match="classes must be passed"):
        model.partial_fit(X, y)
    assert model.partial_fit(X[:2], y[:2], classes=list("dcba")).coef_.shape == (4, 4)
    for rows in [slice(2, 4), slice(2)] * 10:
        model.partial_fit(X[rows], y[rows])
    assert model.score(X, y) == 1
    with pytest.raises(ValueError, match=r"\['e'\], which are not in classes"):
        model.partial_fit(X[:2], ["a", "e"])
    with pytest.raises(ValueError, match="but was"):
        model.partial_fit(X[:2], y[:2], classes=["a", "b"])


@pytest.mark.parametrize("options", [{"class_weight": "balanced"}, {"early_stopping": True}], ids=str)
def test_a_stream_refuses_what_needs_all_rows(options):
    with pytest.raises(ValueError, match="needs the whole data set"):
        feed(AdaGradClassifier(**options), *make_data(3))


@both
def test_early_stopping_keeps_the_best_pass(kind):
    model, X, y = model_and_data(kind, 100, 60, early_stopping=True, validation_fraction=0.3)
    model.fit(X, y)
    best = np.argmin(model.validation_loss_curve_) + 1
    assert best < model.n_iter_ == len(model.loss_curve_) == len(model.validation_loss_curve_)
    assert model.loss_curve_[-1] < model.validation_loss_curve_[-1]
    assert_same_model(model, clone(model).set_params(max_iter=best, tol=None).fit(X, y))


@both
def test_a_short_run_warns(kind):
    model, X, y = model_and_data(kind, max_iter=3)
    with pytest.warns(ConvergenceWarning, match="max_iter=3") as caught:
        model.fit(X, y)
    assert [warning.filename for warning in caught] == [__file__]


@both
def test_a_refused_fit_leaves_the_last_model(kind):
    model, X, y = model_and_data(kind)
    expected = model.fit(X, y).predict(X)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.full((200, 3), np.nan), y)
    assert_allclose(model.predict(X), expected)


def words(n_rows, n_columns, per_row=20):
    rng = np.random.default_rng(0)
    columns = (n_columns ** rng.random(n_rows * per_row)).astype(int) - 1
    X = sparse.csr_array(
        (np.ones(len(columns)), (np.arange(len(columns)) // per_row, columns)), (n_rows, n_columns)
    )
    margins = X @ rng.normal(size=n_columns) * 2 / per_row**0.5
    return X, margins - margins.mean() + rng.logistic(size=n_rows)


def test_fit_stops_before_it_overfits():
    X, z = words(6000, 20_000)
    rough, exact = (kind().fit(X[:3000], z[:3000] > 0) for kind in (AdaGradClassifier, LogisticRegression))
    losses = [log_loss(z[3000:] > 0, model.predict_proba(X[3000:])) for model in (rough, exact)]
    assert losses[0] < 1.02 * losses[1]
    assert rough.n_iter_ == np.argmin(rough.validation_loss_curve_) + 1
    rough, exact = (
        AdaGradRegressor().fit(X[:3000], z[:3000]),
        ElasticNet(0.002, l1_ratio=0).fit(X[:3000], z[:3000]),
    )
    assert rough.score(X[3000:], z[3000:]) > exact.score(X[3000:], z[3000:]) - 0.03


@both
def test_no_seed_means_a_fixed_one(kind):
    _, X, y = model_and_data(kind)
    assert_same_model(kind().fit(X, y), kind().fit(X, y))
    assert_same_model(feed(kind(), X, y), feed(kind(), X, y))


@both
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_the_progressive_loss_is_that_of_each_row_before_it_is_learnt(kind, convert):
    model, X, y = model_and_data(kind, shuffle=False, alpha=0.01, l1_ratio=0.5)
    X, weights = convert(X * (X > -0.3)), 1.0 + np.arange(200) % 3
    single, losses = clone(model), [np.log(3) if is_classifier(model) else y[0] ** 2 / 2]
    for i in range(200):
        row = X[i : i + 1]
        if i:
            is_real = not is_classifier(model)
            losses.append(
                (single.predict(row)[0] - y[i]) ** 2 / 2
                if is_real
                else -single.predict_log_proba(row)[0, y[i]]
            )
        feed(single, row, y[i : i + 1], weights[i : i + 1])
    assert_allclose(single.loss_curve_, losses, rtol=1e-8)
    assert feed(model, X, y, weights).progressive_loss_ == pytest.approx(np.average(losses, weights=weights))


@both
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array, np.float32])
@pytest.mark.parametrize("row", [0, 7, 1500])
def test_a_sentinel_row_costs_little(kind, convert, row):
    model, X, y = model_and_data(kind, 3000, shuffle=False)
    spoilt = X.copy()
    spoilt[row] = 999_999
    for learn in (feed, kind.fit):
        clean = learn(clone(model), X, y).score(X, y)
        assert learn(clone(model), convert(spoilt), y).score(X, y) > clean - 0.02


@pytest.mark.parametrize(("loss", "share"), [("squared_error", 0), ("huber", 0.05), ("huber", 0.15)])
@pytest.mark.parametrize("row", [0, 1, 20, 1000])
def test_wild_targets_spoil_no_stream(loss, share, row):
    X, clean = make_data(n=5000)
    y = np.where(np.random.default_rng(row).random(5000) < share, 999_999, clean)
    y[row] = 1e9
    model = AdaGradRegressor(loss, shuffle=False).partial_fit(X, y)
    assert model.score(X, clean) > ElasticNet(0).fit(X, clean).score(X, clean) - 0.1


def test_one_overwhelming_weight_is_fitted_or_warned_of():
    X, y = make_data()
    weights = np.append(1e6, np.ones(199))
    with warnings.catch_warnings(record=True, action="always") as caught:
        score = AdaGradRegressor().fit(X, y, weights).score(X, y, weights)
    assert caught or score > ElasticNet(0).fit(X, y, weights).score(X, y, weights) - 0.02


def test_a_stream_under_l1_has_exact_zeros():
    X, z = words(10_000, 20_000)
    model = AdaGradClassifier(alpha=1e-3, l1_ratio=1)
    for first in range(0, 10_000, 500):
        model.partial_fit(X[first : first + 500], z[first : first + 500] > 0, classes=[False, True])
    exact = LogisticRegression(C=0.1, l1_ratio=1).fit(X, z > 0)
    assert 0 < np.count_nonzero(model.coef_) < 2 * np.count_nonzero(exact.coef_)


@both
@pytest.mark.parametrize("alpha", [0, 1e-4])
def test_a_half_life_follows_a_slope_that_flips(kind, alpha):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2_100_000, 2))
    y = X @ [2, 1] * np.where(np.arange(len(X)) < 2_000_000, 1, -1) + rng.logistic(size=len(X))
    y, declared = (y > 0, {"classes": [False, True]}) if kind is AdaGradClassifier else (y, {})
    model = kind(half_life=20_000, alpha=alpha, shuffle=False).partial_fit(X, y, **declared)
    assert_allclose(model.coef_.ravel(), [-2, -1], atol=0.25)


@both
@pytest.mark.parametrize("alpha", [0, 1e-3])
def test_wide_chunks_cost_no_columns(kind, alpha):
    X, z = words(2000, 5000)
    X = sparse.csr_array((X.data, X.indices * 3001, X.indptr), (2000, 2**24))
    model, y = kind(alpha=alpha, l1_ratio=0.5), np.digitize(z, [-1, 1])
    feed(model, X[:1000], y[:1000])
    assert peak_bytes(lambda: feed(model, X[1000:], y[1000:]).predict(X)) < 2**20
    assert len(pickle.dumps(model)) < 2**20


@both
@pytest.mark.parametrize("alpha", [0, 1e-3])
def test_predictions_follow_the_coefficients(kind, alpha):
    X, z = words(1000, 3000)
    model = feed(kind(alpha=alpha, l1_ratio=0.5), X, np.digitize(z, [-1, 1]))
    margins = model.decision_function if is_classifier(model) else model.predict
    from_stream, size = margins(X), len(pickle.dumps(model))
    assert_allclose(margins(X.toarray()), from_stream, atol=1e-12)
    assert_allclose(X @ model.coef_.T + model.intercept_, from_stream, atol=1e-12)
    assert len(pickle.dumps(model)) == size
    model.coef_ *= 0
    assert_allclose(margins(X) - model.intercept_, 0)
    assert not pickle.loads(pickle.dumps(model)).coef_.any()


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
def test_an_interrupted_chunk_changes_nothing():
    X, y = make_data(3, n=400_000)
    model = feed(AdaGradClassifier(), X[:100], y[:100])
    before, earlier = pickle.dumps(model), signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            feed(model, X, y)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
    assert pickle.dumps(model) == before


def test_one_against_the_rest_holds_no_targets_for_each_class():
    X, y = make_data(n=20_000, p=5)[0], np.arange(20_000) % 200
    assert peak_bytes(lambda: AdaGradClassifier("hinge", max_iter=1, tol=None).fit(X, y)) < 20_000 * 200 / 2


@both
def test_a_stream_goes_on_when_its_rate_changes(kind):
    model, X, y = model_and_data(kind, 1000)
    score = feed(model, X, y).score(X, y)
    for rate in (0.01, "auto", 0.01):
        assert feed(model.set_params(learning_rate=rate), X[:400], y[:400]).score(X, y) > score - 0.02


@pytest.mark.parametrize("version", [1, 2])
def test_saved_estimators_predict_and_go_on(version):
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        saved = pickle.loads(
            (Path(__file__).parents[1] / f"data/saved/estimators_{version}.pickle").read_bytes()
        )
    for model, X, y, predictions in saved:
        assert_allclose(model.predict(X), predictions)
        score, count = model.score(X, y), model.n_iter_
        assert clone(model).get_params() == model.get_params()
        assert model.partial_fit(X[:10], y[:10]).score(X, y) > score - 0.03
        assert model.n_iter_ == count + 1
