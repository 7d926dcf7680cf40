import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy.integrate import solve_ivp
from scipy.linalg import expm

from phugoid import InputError, Model, simulate, sweep
from phugoid.engine import METHODS, Tableau
from phugoid.math import cos, norm, power, sin, sqrt


def curved():
    """A nonlinear, time-dependent problem whose solution is x = 1 / (2 - sin t), y = x t."""
    model = Model("curved")
    x = model.state("x", 0.5)
    y = model.state("y", 0.0)
    t = model.time
    model.phase("only", rates={"x": x * x * cos(t), "y": x + x * y * cos(t)})
    return model


def exact(t):
    return t / (2 - np.sin(t))


@pytest.mark.parametrize(
    ("name", "order", "dense_order", "step"),
    [("dopri5", 5, 5, 0.05), ("dop853", 8, 8, 0.25), ("rosenbrock", 5, 5, 0.05)],
)
def test_order_of_convergence(name, order, dense_order, step):
    runs = [simulate(curved(), until=2.0, method=name, step=h) for h in (step, step / 2)]
    at_steps = [np.abs(run["y"] - exact(run.times)).max() for run in runs]
    grid = np.linspace(0, 2, 997)
    between = [np.abs(run.at(grid)["y"] - exact(grid)).max() for run in runs]
    assert math.log2(at_steps[0] / at_steps[1]) == approx(order, abs=0.7)
    assert math.log2(between[0] / between[1]) == approx(dense_order, abs=0.7)


@pytest.mark.parametrize("tolerance", [1e-4, 1e-7, 1e-10, 1e-13])
def test_error_follows_the_tolerance(cross_check, tolerance):
    run = cross_check(curved(), until=10.0, rtol=tolerance, atol=tolerance)
    grid = np.linspace(0, 10, 500)
    assert np.abs(run.at(grid)["y"] - exact(grid)).max() < 300 * tolerance


def test_backward_time(cross_check):
    model = curved()
    model.event("one", model["y"] - exact(1.0), direction="falling")
    run = cross_check(model, start=3.0, until=0.5, initial={"x": exact(3.0) / 3, "y": exact(3.0)})
    assert run.final["y"] == approx(exact(0.5), abs=1e-6)
    assert run.at(2.0)["y"] == approx(exact(2.0), abs=1e-6)
    assert [event.time for event in run.events] == approx([1.0], abs=1e-6)


@pytest.mark.parametrize("speed", [norm, lambda v: sqrt(v @ v)])
def test_drop_from_hover(cross_check, speed):
    model = Model("hover")
    v, filled = model.state("v", [0.0, 0.0]), model.state("filled", 0.0)
    model.state("area", 0.0)
    rates = {"v": [0, -10] - 0.1 * speed(v) * v, "filled": speed(v)}
    model.phase("fall", rates=rates | {"area": power(filled, model.parameter("k", 0.6))})
    assert cross_check(model, until=3.0).final["v"] == approx([0, -10 * math.tanh(3.0)], abs=1e-6)


def test_stiff_interpolant_is_as_good_as_the_steps():
    model = Model("Prothero-Robinson")
    y, t = model.state("y", 0.0), model.time
    model.phase("only", rates={"y": -1e7 * (y - sin(t)) + cos(t)})
    grid = np.linspace(0, 20, 2000)
    for method in ("auto", "rosenbrock"):
        run = simulate(model, until=20.0, method=method)
        assert run.at(grid)["y"] == approx(np.sin(grid), abs=2e-7)
        assert run.steps < 2000


def test_auto_switches_both_ways():
    model = Model("fading stiffness")
    y, t = model.state("y", 0.0), model.time
    rate = model.table("rate", [0, 10, 11, 20, 21], [0, 0, 1e5, 1e5, 0])(t)
    model.phase("only", rates={"y": -rate * (y - sin(t)) + cos(t)})
    run = simulate(model, until=400.0)
    steps = {
        name: simulate(model, until=400.0, method=name).steps for name in ("dop853", "rosenbrock")
    }
    assert run.final["y"] == approx(math.sin(400.0), abs=1e-6)
    assert 0 < run.stiff_steps < run.steps < min(steps.values()) / 2


@pytest.mark.parametrize("size", [5, 30])
def test_coupled_stiff_system(size):
    """Thirty coupled states take the numeric, pivoted path."""
    rng = np.random.default_rng(size)
    basis = np.linalg.qr(rng.normal(size=(size, size)))[0]
    matrix = basis @ np.diag(-np.logspace(-1, 5, size)) @ basis.T
    model = Model("linear")
    model.phase("only", rates={"x": matrix @ model.state("x", np.ones(size))})
    starts = rng.normal(size=(7, size))
    runs = sweep(model, {"x": starts}, until=5.0, method="rosenbrock")
    assert runs.final["x"] == approx(starts @ expm(5 * matrix).T, abs=1e-7)
    assert runs.steps.max() < 400


def test_robertson_against_scipy():
    def rates(_, y):
        slow, fast = 1e4 * y[1] * y[2] - 0.04 * y[0], 3e7 * y[1] ** 2
        return [slow, -slow - fast, fast]

    model = Model("Robertson")
    model.phase("only", rates={"y": rates(None, model.state("y", [1.0, 0.0, 0.0]))})
    expected = solve_ivp(rates, (0, 1e9), [1, 0, 0], "LSODA", rtol=1e-11, atol=1e-20).y[:, -1]
    run = simulate(model, until=1e9, atol={"y": [1e-14, 1e-18, 1e-14]})
    assert run.final["y"] == approx(expected, rel=1e-6)


def test_own_tableau():
    heun = Tableau(a=[[], [1.0]], b=[0.5, 0.5], b_low=[1.0, 0.0], order=2)
    run = simulate(curved(), until=2.0, method=heun, rtol=1e-6, atol=1e-6)
    assert run.final["y"] == approx(exact(2.0), abs=1e-5)
    assert heun.stability_limit == approx(2.0, abs=0.01)
    with pytest.raises(InputError, match=r"sums to 1\.1"):
        Tableau(a=[[], [1.0]], b=[0.5, 0.6], order=2)


def test_numpy_integers_count_as_integers():
    assert repr(replace(METHODS["rk4"], order=np.int64(4))) == repr(METHODS["rk4"])
    assert replace(METHODS["abm4"], corrections=np.int64(2)).evaluations == 3
    with pytest.raises(InputError, match="whole number"):
        replace(METHODS["rk4"], order=3.5)


def test_methods_can_be_pickled():
    assert pickle.loads(pickle.dumps(METHODS)) == METHODS


def test_events_meet_the_tolerance_at_the_limit_of_stability(method):
    """DOP853's own estimate is blind at a step of 5.7 time constants, where it is far off."""
    model = Model("settling")
    y = model.state("y", 0.0)
    phase = model.phase("only", rates={"y": model.parameter("rate", 1.0) * (1 - y)})
    phase.event("look", model.time - 1, then="stop")
    rates = np.linspace(30, 300, 4000)
    runs = sweep(model, {"rate": rates}, until=50.0, method=method, rtol=1e-6, atol=1e-6)
    assert np.abs(runs.final["y"] - 1).max() < 6e-6
