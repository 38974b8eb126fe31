"""All five estimators behave as scikit-learn expects, on every kind of input."""

import os
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from finitesum.estimators import AdaGradClassifier, AdaGradRegressor, Lasso, LogisticRegression
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

from .helpers import ALL, STREAMING, assert_same_model, make_data, model_and_data

every_kind = pytest.mark.parametrize("kind", ALL)
classifiers = pytest.mark.parametrize("kind", [LogisticRegression, AdaGradClassifier])


def expected_failures(model):
    reason = "a weighted row is one large step and a repeated row is several, so the paths differ"
    checks = [f"check_sample_weight_equivalence_on_{storage}_data" for storage in ("dense", "sparse")]
    return dict.fromkeys(checks, reason) if type(model) in STREAMING else {}


@parametrize_with_checks(
    [*(kind() for kind in ALL), AdaGradRegressor("huber")], expected_failed_checks=expected_failures
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@every_kind
def test_feature_names(kind):
    check_dataframe_column_names_consistency(kind.__name__, kind())


def with_wide_indices(X):
    matrix = sparse.csr_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


@every_kind
@pytest.mark.parametrize(
    "convert",
    [
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        with_wide_indices,
        np.asfortranarray,
        pd.DataFrame,
    ],
)
def test_storage_does_not_change_the_model(kind, convert):
    model, X, y = model_and_data(kind, 300, 8, **({} if kind in STREAMING else {"tol": 0}))
    other = clone(model).fit(convert(X), y)
    assert_same_model(model.fit(X, y), other, 1e-10)
    assert_allclose(other.predict(convert(X)), model.predict(X))


@every_kind
@pytest.mark.parametrize("convert", [np.asarray, with_wide_indices])
def test_float32_is_neither_copied_nor_widened(kind, convert):
    model, X, y = model_and_data(
        kind, 4000, 100, **({"max_iter": 2, "tol": None} if kind in STREAMING else {})
    )
    X = convert(X.astype(np.float32))
    tracemalloc.start()
    model.fit(X, y).predict(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4000 * 100  # a quarter of X
    assert model.coef_.dtype == model.intercept_.dtype == np.float32


@every_kind
def test_read_only_inputs(kind, tmp_path):
    model, X, y = model_and_data(kind)
    weights, matrix = np.arange(200.0) % 3, sparse.csr_array(X)
    np.save(tmp_path / "X.npy", X)
    for array in (X, y, weights, matrix.data, matrix.indices, matrix.indptr):
        array.flags.writeable = False
    model.fit(X, y, weights)
    assert_same_model(clone(model).fit(np.load(tmp_path / "X.npy", mmap_mode="r"), y, weights), model)
    assert clone(model).fit(matrix, y, weights).score(X, y) == pytest.approx(model.score(X, y))


@classifiers
@pytest.mark.parametrize(
    "labels",
    [
        np.array([True, False]),
        np.array([7.0, -1.0, 1e12]),
        np.array(["pear", "apple", "fig"]),
        np.array(["pear", "apple", "fig"], object),
        pd.Categorical(["2", "10", "1"]),
        np.arange(30, 0, -1),
    ],
    ids=["bool", "float", "text", "object", "categorical", "many"],
)
def test_any_labels(kind, labels):
    places = np.arange(90) % len(labels)
    X, y = 10 * np.eye(len(labels))[places], labels[places]
    model = kind(random_state=0).fit(X, y)
    assert_array_equal(model.classes_, np.unique(y), strict=True)
    assert_array_equal(model.predict(X), y)


@classifiers
@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_at_extreme_margins(kind, n_classes):
    X, y = make_data(n_classes)
    model = kind(random_state=0).fit(X, y)
    X[:5] *= 1e4
    assert np.isfinite(model.predict_log_proba(X)).all()
    assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X), atol=1e-14)


@every_kind
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("cell", [np.nan, np.inf])
def test_a_bad_cell_is_noticed_even_where_its_coefficient_is_zero(kind, convert, cell):
    model, X, y = model_and_data(kind)
    X[:, 9] = 0
    fitted = clone(model).fit(X, y)
    X[7, 9] = cell
    with pytest.raises(ValueError, match=r"X\[7, 9\]"):
        model.fit(convert(X), y)
    with pytest.raises(NotFittedError):
        model.predict(X)
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        fitted.predict(convert(X))


@classifiers
@pytest.mark.parametrize(
    ("options", "y", "weights", "message"),
    [
        ({}, [1, 1, 1, 1], None, "only one class"),
        ({}, [0, 1, 0.5, 1], None, "continuous"),
        ({}, [0, 1, np.nan, 1], None, "NaN"),
        ({}, pd.array(["a", "b", None, "a"]), None, "missing"),
        ({}, np.array(["a", "b", None, "a"]), None, "missing"),
        ({}, [0, 1, 0], None, "4 and 3"),
        ({}, [0, 1, 0, 1], [1, -1, 1, 1], r"sample_weight\[1\]"),
        ({}, [0, 1, 0, 1], 0, "weight of every row is zero"),
        ({"class_weight": {0: 1, 5: 2}}, [0, 1, 0, 1], None, r"\[1\], are not in class_weight"),
        ({"class_weight": {0: -1}}, [0, 1, 0, 1], None, "class_weight must be"),
        ({"l1_ratio": 2}, [0, 1, 0, 1], None, "l1_ratio"),
        ({"n_jobs": 0}, [0, 1, 0, 1], None, "n_jobs"),
    ],
)
def test_bad_input(kind, options, y, weights, message):
    with pytest.raises(ValueError, match=message):
        kind(**options).fit(np.eye(4), y, sample_weight=weights)


def test_parallel_search_over_a_pipeline():
    X, y = make_data()
    pipeline = make_pipeline(StandardScaler(), Lasso(n_jobs=-1))
    search = GridSearchCV(pipeline, {"lasso__alpha": [100, 0.01]}, cv=2, n_jobs=2).fit(X, y)
    assert search.best_params_ == {"lasso__alpha": 0.01}
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_missing_scikit_learn_names_the_extra():
    script = "import sys; sys.modules['sklearn'] = None; import finitesum.estimators"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "finitesum[sklearn]" in run.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
@pytest.mark.parametrize("kind", [LogisticRegression, AdaGradClassifier])
def test_one_job_starts_no_thread(kind):
    X = sparse.random_array((5000, 40_000), density=1e-3, format="csr", rng=0)
    model = kind(n_jobs=1, tol=0.1)

    def threads_started():
        before = set(os.listdir("/proc/self/task"))
        model.fit(X, np.arange(5000) % 2)
        return set(os.listdir("/proc/self/task")) - before

    with ThreadPoolExecutor(1) as pool:  # a new thread has no helpers yet
        assert not pool.submit(threads_started).result()
