"""SumOfFunctions: objectives written in Python."""

import finitesum as fs
import numpy as np
import pytest
from problems import (
    SOLVERS,
    assert_close,
    assert_identical,
    each_dtype,
    fixed_steps,
    make_point,
    make_solver,
    make_twins,
    solvers_where,
)
from scipy.optimize import rosen, rosen_der


def wrap(twin, **overrides):
    """The reference objective as a user would hand it over."""
    functions = {
        "gradient": twin.gradient,
        "value": lambda theta, indices: twin.value(theta, indices) - twin.nonsmooth_value(theta),
        "hessian": twin.hessian,
        "lipschitz_constant": twin.lipschitz_constant(),
    }
    if twin.l1:
        functions |= {"prox": twin.prox, "nonsmooth_value": twin.nonsmooth_value}
    return fs.SumOfFunctions(twin.n_terms, twin.dimension, dtype=twin.dtype, **functions | overrides)


each_general_solver = solvers_where(
    lambda row: row.kind not in (fs.CoordinateDescent, fs.ProximalNewton) and row is not SOLVERS["auto"]
)
# A solver that calls each function.
CALLERS = {"gradient": "adagrad", "prox": "adagrad", "value": "lbfgs", "hessian": "stochastic-lbfgs"}
each_function = pytest.mark.parametrize("name", CALLERS)


@pytest.mark.parametrize("solver", ["newton", "cyclic"])
def test_methods_that_need_columns_refuse_it(solver):
    with pytest.raises(ValueError, match="built-in"):
        make_solver(solver).minimize(wrap(make_twins()[1]))


def solve_with(name, function):
    return fixed_steps(9, CALLERS[name]).minimize(wrap(make_twins()[1], **{name: function}))


@each_general_solver
@each_dtype
def test_takes_the_steps_of_the_built_in_objective(solver, dtype):
    # No L2, since AdaGrad and SAGA treat it apart where they can see it.
    native, twin = make_twins(
        "softmax", dtype=dtype, l1=0.02 * (SOLVERS[solver].takes_l1 and solver != "lbfgs")
    )
    # An automatic rate would scale the built-in objective's columns.
    rate = {"learning_rate": 0.02} if SOLVERS[solver].kind in (fs.SGD, fs.SAGA) else {}
    solve = (
        fixed_steps(4, solver, precondition=False) if solver == "lbfgs" else fixed_steps(50, solver, **rate)
    ).minimize
    result = solve(wrap(twin))
    assert result.minimum.dtype == dtype
    assert_close(result.minimum, solve(native).minimum, dtype)


@pytest.mark.parametrize("indices", [None, [4, 4, 9]])
def test_methods_equal_those_of_the_built_in_objective(indices):
    native, twin = make_twins(l1=0.2)
    custom, theta = wrap(twin), make_point(native)
    for name in ("value", "gradient", "hessian"):
        assert_close(getattr(custom, name)(theta, indices), getattr(native, name)(theta, indices))
    assert_close(custom.nonsmooth_value(theta), native.nonsmooth_value(theta))
    assert_close(custom.prox(theta, 0.5), native.prox(theta, 0.5))
    assert_close(custom.lipschitz_constant(), native.lipschitz_constant())


@each_dtype
@pytest.mark.parametrize(
    ("solver", "l1"),
    [
        *[(fs.AdaGrad(learning_rate=0.5, batch_size=50), l1) for l1 in (0, 0.1)],
        (fs.AdaGrad(learning_rate=0.5, batch_size=50, stop_on="batch"), 0),
        (fs.SGD(batch_size=50), 0.1),
        (fs.SAGA(), 0.1),
        (fs.SAGA(stop_on="batch", accuracy_threshold=1e-7), 0.1),
        (fs.LBFGS(), 0),
    ],
)
def test_stops_at_the_optimum(dtype, solver, l1):
    native, twin = make_twins(n=50, dtype=dtype, l1=l1, l2=0.1)
    result = solver.minimize(wrap(twin))
    assert result.status == ("converged" if solver.stop_on == "full" else "batch_threshold")
    np.testing.assert_allclose(
        result.minimum, fs.LBFGS(accuracy_threshold=1e-8).minimize(native).minimum, atol=1e-4
    )


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_lbfgs_descends_the_rosenbrock_valley(scale):
    objective = fs.SumOfFunctions(
        1, 4, lambda theta, _: scale * rosen_der(theta), lambda theta, _: scale * rosen(theta)
    )
    result = fs.LBFGS(accuracy_threshold=1e-8).minimize(objective, [3, -1.2, 1, 5])
    np.testing.assert_allclose(result.minimum, 1, atol=1e-6)


def test_lbfgs_steps_back_from_outside_the_domain():
    def value(theta, indices):
        return (100 * theta - np.log(theta)).item() if theta > 0 else np.inf

    objective = fs.SumOfFunctions(1, 1, lambda theta, _: 100 - 1 / theta if theta > 0 else [np.nan], value)
    np.testing.assert_allclose(fs.LBFGS().minimize(objective, [0.5]).minimum, 0.01, rtol=1e-4)


@each_general_solver
@each_dtype
def test_resumes_bit_for_bit(solver, dtype):
    objective = wrap(make_twins("logistic", 20, dtype=dtype, l2=0.1)[1])
    rest = fixed_steps(11, solver).minimize(objective, resume=fixed_steps(3, solver).minimize(objective))
    assert_identical(rest, fixed_steps(14, solver).minimize(objective))


@pytest.mark.parametrize(
    ("solver", "overrides", "advice"),
    [
        ("sgd", {"lipschitz_constant": None}, "lipschitz_constant"),
        ("saga", {"lipschitz_constant": None}, "lipschitz_constant"),
        ("lbfgs", {"value": None}, "value="),
        ("stochastic-lbfgs", {"hessian": None}, "hessian="),
        *[
            (solver, {"prox": np.maximum}, "prox.*SAGA")
            for solver in ("momentum", "lbfgs", "stochastic-lbfgs")
        ],
        ("cyclic", {}, "LBFGS|SAGA"),
    ],
)
def test_a_refusal_says_what_would_do(solver, overrides, advice):
    with pytest.raises(ValueError, match=advice):
        fixed_steps(1, solver).minimize(wrap(make_twins()[1], **overrides))


@pytest.mark.parametrize("solver", ["adagrad", "sgd", "inner", "momentum", "saga"])
def test_a_gradient_and_a_rate_are_enough(solver):
    objective = fs.SumOfFunctions(20, 2, lambda theta, indices: theta - [1, 2])
    np.testing.assert_allclose(
        make_solver(solver, learning_rate=0.3).minimize(objective).minimum, [1, 2], atol=1e-4
    )


def test_arguments_may_be_kept():
    kept = []

    def gradient(theta, indices):
        kept.append((theta, theta.copy(), indices, indices.copy()))
        return theta - 1

    fixed_steps(5).minimize(fs.SumOfFunctions(100, 3, gradient=gradient))
    assert len(kept) == 5
    for theta, theta_then, indices, indices_then in kept:
        np.testing.assert_array_equal(theta, theta_then)
        np.testing.assert_array_equal(indices, indices_then)


@pytest.mark.parametrize("convert", [list, np.float32, lambda g: g[:, None], lambda g: np.repeat(g, 2)[::2]])
def test_a_gradient_may_come_in_any_layout(convert):
    def solve(gradient):
        return fixed_steps(3).minimize(fs.SumOfFunctions(100, 3, gradient=lambda theta, indices: gradient))

    assert_identical(solve(convert(np.arange(3.0))), solve(np.arange(3.0)))


@each_function
@pytest.mark.parametrize("kind", [LookupError, ValueError, StopIteration, KeyboardInterrupt])
def test_an_exception_comes_out_unchanged(name, kind):
    error = kind("mine")

    def fail(*arguments):
        raise error

    with pytest.raises(kind) as caught:
        solve_with(name, fail)
    assert caught.value is error
    assert caught.traceback[-1].name == "fail"


@each_function
@pytest.mark.parametrize("returned", [np.ones(5), np.ones((2, 3)), [], None, "six"], ids=repr)
def test_a_malformed_return_value_names_the_function(name, returned):
    with pytest.raises((ValueError, TypeError), match=name):
        solve_with(name, lambda *arguments: returned)


@each_function
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_non_finite_return_value_is_never_silent(name, bad):
    with pytest.raises((ValueError, fs.DivergenceError)):
        solve_with(name, lambda *arguments: np.full({"value": (), "hessian": (6, 6)}.get(name, 6), bad))


@pytest.mark.parametrize("name", ["value", "hessian"])
def test_a_missing_function_is_named(name):
    with pytest.raises(ValueError, match=name):
        getattr(wrap(make_twins()[1], **{name: None}), name)(np.zeros(6))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_terms", 0),
        ("n_terms", 2.5),
        ("dimension", -3),
        ("gradient", 7),
        ("prox", 7),
        ("hessian", 7),
        ("lipschitz_constant", -1),
        ("lipschitz_constant", np.nan),
    ],
)
def test_bad_arguments(name, value):
    with pytest.raises((ValueError, TypeError), match=f"{name}.*{value}"):
        fs.SumOfFunctions(**{"n_terms": 5, "dimension": 2, "gradient": np.add, name: value})
