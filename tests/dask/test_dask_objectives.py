import dask.array as da
import finitesum as fs
import finitesum.dask as fd
import numpy as np
import pytest
from dask_cases import CHUNKINGS, UNEVEN, N, data
from numpy.testing import assert_allclose, assert_array_equal

LOSSES = {
    "MeanSquaredError": "real",
    "HuberLoss": "real",
    "LogisticLoss": "binary",
    "CrossEntropyLoss": "classes",
}


def pair(loss, X, y, chunking="uneven and empty", **options):
    return getattr(fs, loss)(X, y, **options), getattr(fd, loss)(*CHUNKINGS[chunking](X, y), **options)


@pytest.mark.parametrize("chunking", CHUNKINGS)
@pytest.mark.parametrize("loss", LOSSES)
def test_any_chunking_gives_the_local_optimum(loss, chunking):
    X, y, weights = data(LOSSES[loss])
    order = y.argsort()  # so that blocks lack classes
    weights[1701:2000] = 0
    local, blocks = pair(loss, X[order], y[order], chunking, l2=1e-3, sample_weight=weights)
    solver = fs.LBFGS(accuracy_threshold=1e-10)
    expected, result = solver.minimize(local), solver.minimize(blocks)
    assert result.converged
    assert np.linalg.norm(result.minimum - expected.minimum) < 1e-8 * np.linalg.norm(expected.minimum)


@pytest.mark.parametrize("solver", [fs.LBFGS, fs.ProximalNewton])
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"persist": False}])
def test_l1(solver, options):
    X, y, _ = data()
    local = fs.LogisticLoss(X, y, l1=0.02, fit_intercept=options.get("fit_intercept", True))
    blocks = fd.LogisticLoss(*CHUNKINGS["by column"](X, y), l1=0.02, **options)
    expected, result = (solver(accuracy_threshold=1e-10).minimize(each).minimum for each in (local, blocks))
    assert (expected[1:] == 0).any()
    assert_allclose(result, expected, rtol=1e-7)


@pytest.mark.parametrize("loss", LOSSES)
def test_methods(loss):
    X, y, weights = data(LOSSES[loss])
    local, blocks = pair(loss, X, y, l1=0.1, l2=0.2, sample_weight=weights)
    theta = np.random.default_rng(1).normal(size=local.dimension) / 10
    for method in "value", "gradient", "hessian":
        assert_allclose(getattr(blocks, method)(theta), getattr(local, method)(theta), rtol=1e-9)
    assert_allclose(blocks.lipschitz_constant(), local.lipschitz_constant(), rtol=1e-12)
    assert_array_equal(blocks.split(theta)[0], local.split(theta)[0])


def test_float32_stays():
    X, y, _ = data()
    local, blocks = pair("LogisticLoss", X.astype(np.float32), y, "frame")
    minimum = fs.LBFGS().minimize(blocks).minimum
    assert minimum.dtype == np.float32
    assert_allclose(local.value(minimum), local.value(fs.LBFGS().minimize(local).minimum), rtol=1e-6)


@pytest.mark.parametrize("solver", [fs.LBFGS(), fs.ProximalNewton()])
def test_hessians_ride_along_with_gradients(solver):
    _, blocks = pair("LogisticLoss", *data()[:2], l2=1e-3)
    result = solver.minimize(blocks)
    assert blocks.n_rounds <= result.n_iterations + 3  # the survey, and the start's gradient and Hessian


@pytest.mark.parametrize(
    ("kind", "options"),
    [(fs.LBFGS, {}), (fs.ProximalNewton, {}), (fd.AdaGrad, {}), (fd.AdaGrad, {"learning_rate": "auto"})],
)
def test_saved_run_resumes_exactly(kind, options, tmp_path, capsys):
    def run(count, **arguments):
        _, blocks = pair("CrossEntropyLoss", *data("classes")[:2], l1=1e-3)
        return kind(n_iterations=count, accuracy_threshold=0, **options).minimize(blocks, **arguments)

    whole = run(4, record_every=1, progress=True)
    run(2).save(tmp_path / "run.npz")
    assert_array_equal(run(2, resume=fs.load(tmp_path / "run.npz")).minimum, whole.minimum)
    assert whole.history.iteration.tolist() == [0, 1, 2, 3, 4]
    assert "4/4" in capsys.readouterr().err


@pytest.mark.parametrize(("chunking", "weighted"), [("uneven and empty", True), ("sparse", False)])
@pytest.mark.parametrize("loss", LOSSES)
def test_adagrad_comes_within_a_percent(loss, chunking, weighted):
    X, y, weights = data(LOSSES[loss])
    weights = weights * np.linspace(1, 9, N) if weighted else None
    local, blocks = pair(loss, X, y, chunking, l1=1e-3, l2=1e-3, sample_weight=weights)
    result = fd.AdaGrad(learning_rate="auto", batch_size=16, n_iterations=100).minimize(blocks)
    assert local.value(result.minimum) < 1.01 * local.value(fs.LBFGS().minimize(local).minimum)


def test_adagrad_merges_by_block_size():
    X, y, _ = data()
    options = {"learning_rate": 0.1, "batch_size": N, "accuracy_threshold": 0}
    blocks = fd.HingeLoss(da.from_array(X, ((1000, 2000), -1)), y)
    result = fd.AdaGrad(n_iterations=1, local_steps=3, **options).minimize(blocks)
    small, large = (
        fs.AdaGrad(n_iterations=3, **options).minimize(fs.HingeLoss(X[rows], y[rows]))
        for rows in (slice(1000), slice(1000, N))
    )
    assert_allclose(result.minimum, (small.minimum + 2 * large.minimum) / 3)
    squares = small.state.gradient_square_sum + 2 * large.state.gradient_square_sum
    assert_allclose(result.state.gradient_square_sum, squares / 3)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("order", ["label", "time"])
def test_adagrad_ends_near_the_minimum_on_sorted_blocks(loss, order):
    X, y, _ = data(LOSSES[loss])
    rows = (y.reshape(N, -1)[:, 0] if order == "label" else X[:, 0]).argsort()
    local, blocks = pair(loss, X[rows], y[rows], "sparse", l2=1e-3)
    result = fd.AdaGrad().minimize(blocks)
    assert result.status in ("plateau", "converged")
    assert result.value < 1.01 * fs.LBFGS().minimize(local).value


@pytest.mark.parametrize(
    ("which", "value", "message"),
    [(0, np.nan, r"X\[4, 0\] is nan"), (1, 7, r"y\[4\] is 7"), (2, -1, r"sample_weight\[4\] is -1")],
)
def test_bad_cell_names_its_block(which, value, message):
    X, y, weights = arrays = data()
    arrays[which][1705] = value
    with pytest.raises(ValueError, match="block 3, which starts at row 1701: " + message):
        fd.LogisticLoss(da.from_array(X, (UNEVEN, 4)), y, sample_weight=da.from_array(weights, 500))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: fd.LogisticLoss(X.compute(), y), "must be a Dask array"),
        (lambda X, y: fd.LogisticLoss(X[:, 0], y), "rows and columns"),
        (lambda X, y: fd.LogisticLoss(X[:0], y[:0]), "at least one row"),
        (lambda X, y: fd.LogisticLoss(X, y[1:]), "y has shape"),
        (lambda X, y: fd.LogisticLoss(X, y, sample_weight=0), "zero for every row"),
        (lambda X, y: fd.LogisticLoss(X, np.repeat([0, -1, 1], 1000)), "both 0 and -1"),
        (lambda X, y: fd.LogisticLoss(X.map_blocks(lambda block: block[:, 1:]), y), "chunks promise"),
        (lambda X, y: fs.AdaGrad().minimize(fd.LogisticLoss(X, y)), "finitesum.dask.AdaGrad"),
        (lambda X, y: fd.AdaGrad().minimize(fs.LogisticLoss(X.compute(), y)), "finitesum.AdaGrad"),
        (lambda X, y: fd.AdaGrad(stop_on="batch"), "stop_on"),
    ],
)
def test_refusals(call, message):
    X, y, _ = data()
    with pytest.raises((ValueError, TypeError), match=message):
        call(da.from_array(X, (1000, -1)), y)
