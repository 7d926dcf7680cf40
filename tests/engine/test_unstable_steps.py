"""A fixed step that is unstable fails by name; one that is merely coarse does not."""

import numpy as np
import pytest
from pytest import approx

from phugoid import Model, SimulationError, simulate, sweep
from phugoid.engine.methods import choose_steppers
from phugoid.math import concatenate, cos, cross, norm, sign, sin

METHODS = ["euler", "midpoint", "rk4", "auto", "ab4", "abm4+modifier"]


def limit(method):
    return choose_steppers(method, rtol=1e-8, fixed_step=True)[-1].stability_limit


def plant():
    """A forced lag that drives an oscillator, beside a slow lag. Steps are 1 throughout."""
    model, t = (model := Model("plant")), model.time
    decay, swing = model.parameter("decay", 0.05), model.parameter("swing", 0.05)
    damping, forcing = model.parameter("damping", 0.7), model.parameter("forcing", 0.01)
    y, x, v = model.state("y", 2.0), model.state("x", 1000.0), model.state("v", 0.0)
    rates = {
        "y": -decay * (y - cos(forcing * t)) - forcing * sin(forcing * t),
        "x": v,
        "v": swing**2 * (y - x) - 2 * damping * swing * v,
        "slow": 0.02 * (y - model.state("slow", 0.0)),
    }
    model.phase("only", rates=rates)
    return model


def canopy():
    """A descent through wind at a steady 5 m/s, whose root is -decay."""
    model = Model("canopy")
    decay = model.parameter("decay", 1.0)
    model.state("position", [0.0, 0.0])
    air = (v := model.state("v", [20.0, 0.0])) - [3.0, 0.0]
    model.phase("only", rates={"position": v, "v": decay / 10 * ([0, -25] - norm(air) * air)})
    return model


PLANT, CANOPY = plant(), canopy()


def unit_steps(model, method, until, **samples):
    return sweep(model, samples, until=until, method=method, step=1.0, warn=False)


@pytest.mark.parametrize("method", METHODS)
def test_the_alarm_is_at_the_limit_of_stability(method):
    stable = unit_steps(PLANT, method, 500.0, decay=limit(method) * np.linspace(0.1, 0.97, 60))
    assert set(stable.status) == {"completed"}
    unstable = unit_steps(PLANT, method, 500.0, decay=limit(method) * np.geomspace(1.05, 1e4, 60))
    assert set(unstable.status) == {"unstable_step"}


@pytest.mark.parametrize("method", METHODS)
def test_oscillations_either_die_away_or_fail(method):
    rng = np.random.default_rng(1)
    swing, damping = 10 ** rng.uniform(-1.3, 1.2, 400), 10 ** rng.uniform(-1.5, 0, 400)
    runs = unit_steps(PLANT, method, 400.0, swing=swing, damping=damping)
    assert np.abs(runs.final["x"][~runs.failed]).max() < 8 * 1000
    assert not runs.failed[(swing < 0.5 * limit(method)) & (damping > 0.6)].any()


@pytest.mark.parametrize("method", METHODS)
def test_a_false_rate_of_descent_is_never_returned(method):
    """Just past the limit these methods settle, quite steadily, on a wrong speed."""
    rng = np.random.default_rng(2)
    fraction = rng.uniform(0.1, 3, 600)
    start = np.column_stack([rng.uniform(2, 4, 600), rng.uniform(-6, -1, 600)])
    runs = unit_steps(CANOPY, method, 600.0, decay=limit(method) * fraction, v=start)
    assert runs.final["v"][~runs.failed, 1] == approx(-5.0, rel=5e-3)
    assert not runs.failed[fraction < 0.6].any()


def test_one_step_is_enough_and_the_message_has_the_remedy():
    with pytest.raises(SimulationError, match=r"unstable.*t = 0 .*'y'.*Shorten step="):
        simulate(PLANT, until=1.0, step=1.0, parameters={"decay": 100.0})
    run = simulate(PLANT, until=9.0, step=1.0, parameters={"decay": 100.0}, method="rosenbrock")
    assert run.final["y"] == approx(np.cos(0.09), abs=1e-6)


def test_a_step_limit_allows_a_distant_end():
    run = sweep(
        CANOPY, {"decay": [1.0]}, until=1e15, step=1.0, max_steps=9, method="rk4", warn=False
    )
    assert run.end_time[0] == 9


def test_milnes_parasitic_mode():
    assert not unit_steps(CANOPY, "milne", 50.0, decay=[0.02]).failed[0]
    assert unit_steps(CANOPY, "milne", 2000.0, decay=[0.1]).status[0] == "unstable_step"


def test_nystrom_has_its_own_limit_for_oscillations():
    runs = unit_steps(PLANT, "rkn4", 300.0, swing=[2.5, 2.7], damping=[0.0, 0.0])
    assert list(runs.status) == ["completed", "unstable_step"]


@pytest.mark.parametrize("method", ["euler", "midpoint", "ab2"])
def test_the_drift_of_low_orders_on_rotations_is_no_alarm(method):
    model = Model("coning")
    q, t = model.state("q", [1.0, 0.0, 0.0, 0.0]), model.time
    w = model.parameter("w", 0.1) * concatenate([0.3, 0.9 * sin(0.2 * t), 0.9 * cos(0.2 * t)])
    rate = concatenate([-(q[1:] @ w), q[0] * w + cross(q[1:], w)]) / 2
    model.phase("only", rates={"q": rate, "axis": cross(model.state("axis", [0, 0, 1.0]), w)})
    assert not unit_steps(model, method, 3000.0, w=np.geomspace(1e-3, 0.3, 20)).failed.any()


def test_coarse_but_stable_steps_are_no_alarm():
    assert not unit_steps(
        PLANT, "auto", 200.0, swing=np.linspace(1, 5, 20), damping=[0] * 20
    ).failed.any()
    assert not unit_steps(PLANT, "auto", 200.0, forcing=[1, 2, 3], decay=[2, 2, 2]).failed.any()
    assert not unit_steps(PLANT, "rk4", 100.0, decay=[-0.1, -0.5, -1.0]).failed.any()
    model = Model("friction")
    x, v = model.state("x", 1.0), model.state("v", 0.0)
    model.phase("only", rates={"x": v, "v": -x - 0.3 * sign(v)})
    assert abs(simulate(model, until=30.0, method="rk4", step=0.01).final["x"]) < 0.3
