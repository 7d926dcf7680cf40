"""Pulses, peaks and grazes that a long step could pass over, at seeded random places."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from phugoid import Model, simulate, sweep
from phugoid.engine.methods import METHODS
from phugoid.math import exp

COUNT = 500


def spread(rng, least, most):
    return np.exp(rng.uniform(np.log(least), np.log(most), COUNT))


def coasting():
    model = Model()
    x, v = model.state("x", 0.0), model.state("v", 1.0)
    place, width = model.parameter("place", 1.0), model.parameter("width", 1.0)
    return model, v, exp(-(((x - place) / width) ** 2))


@pytest.mark.parametrize("pulse_in", ["rate", "guard"])
def test_an_early_pulse_is_found_however_far_off_the_end_is(pulse_in):
    model, v, pulse = coasting()
    model.state("sum", 0.0)
    model.phase("coast", rates={"x": v, "sum": pulse if pulse_in == "rate" else 0.0})
    if pulse_in == "guard":
        model.event("half", pulse - 0.5)
    rng = np.random.default_rng(0)
    place = spread(rng, 0.2, 3)
    runs = sweep(
        model, {"place": place, "width": place / 6, "until": spread(rng, 10, 1e5)}, until=1
    )
    if pulse_in == "rate":
        assert runs.final["sum"] == approx(np.sqrt(np.pi) * place / 6, abs=1e-6)
    else:
        assert set(runs.event_count("half")) == {2}


@pytest.mark.parametrize("method", ["dopri5", "dop853", "rosenbrock"])
def test_a_sweep_finds_a_narrow_peak_by_its_foot(method):
    model, v, pulse = coasting()
    model.phase("coast", rates={"x": v})
    model.output("pulse", pulse)
    rng = np.random.default_rng(1)
    samples = {"place": rng.uniform(1, 9, COUNT), "width": spread(rng, 0.04, 0.1)}
    runs = sweep(model, samples, until=10.0, method=method, atol=1e-4, extremes=["pulse"])
    assert runs.maximum("pulse").value == approx(1.0, abs=1e-3)


def throw():
    model = Model()
    h, v = model.state("h", 0.0), model.state("v", 1.0)
    model.phase("flight", rates={"h": v, "v": -1.0})
    above = h - model.parameter("ceiling", 0.375)
    model.event("straight", above)
    model.event("curved", above * (1 + v * v))
    return model


@pytest.mark.parametrize("sense", [1, -1])
def test_a_throw_crosses_a_ceiling_twice_or_not_at_all(method, sense):
    rng = np.random.default_rng(2)
    speed = spread(rng, 0.1, 10)
    depth = spread(rng, 1e-4, 1) * np.minimum(speed**2 / 2, 1) * rng.choice([-1, 1], COUNT)
    until = sense * speed * spread(rng, 2.1, 100)
    samples = {"v": sense * speed, "ceiling": speed**2 / 2 - depth, "until": until}
    runs, crosses = sweep(throw(), samples, until=1.0, method=method), depth > 0
    first = sense * (speed[crosses] - np.sqrt(2 * depth[crosses]))
    for name in ("straight", "curved"):
        np.testing.assert_array_equal(runs.event_count(name), 2 * crosses)
        assert runs.event_time(name)[crosses] == approx(first, abs=1e-8)


def test_an_interpolant_may_have_a_higher_degree_than_a_scan():
    dopri5 = METHODS["dopri5"]
    padded = replace(dopri5, dense=[*dopri5.dense, *[[0.0]] * 4])
    run = simulate(throw(), until=3.0, method=padded)
    assert [event.time for event in run.events] == approx([0.5, 0.5, 1.5, 1.5])


def test_steps_stretched_to_events_keep_the_tolerance():
    model = Model()
    x, v = model.state("x", 0.0), model.state("v", 1.0)
    model.phase("swing", rates={"x": v, "v": -x})
    level = model.parameter("level", 0.5)
    model.event("straight", x - level)
    model.event("curved", x * x - level * level)
    rng = np.random.default_rng(3)
    angle, until, level = rng.uniform([0, 0.1, 0], [2 * np.pi, 20, 0.998], (20_000, 3)).T
    samples = {"x": np.sin(angle), "v": np.cos(angle), "level": level, "until": until}
    assert sweep(model, samples, until=1.0).final["x"] == approx(np.sin(angle + until), abs=4e-8)


def test_an_early_pulse_made_of_one_exponential_is_found():
    model, v, _ = coasting()
    rise = exp((model["x"] - model["place"]) / model["width"])
    model.state("sum", 0.0)
    model.phase("coast", rates={"x": v, "sum": rise / (1 + rise) ** 2})
    place = spread(np.random.default_rng(3), 0.2, 3)
    runs = sweep(model, {"place": place, "width": place / 40, "until": 9 * place}, until=1)
    assert runs.final["sum"] == approx(place / 40, abs=1e-6)


@pytest.mark.parametrize("tolerance", [1e-6, 1e-8])
def test_no_pulse_fools_the_default_methods_error_estimate(tolerance):
    model, v, pulse = coasting()
    model.state("sum", 0.0)
    model.phase("coast", rates={"x": v, "sum": 40 * pulse})
    samples = {"place": np.random.default_rng(4).uniform(0.15, 0.85, 30_000)}
    options = {"parameters": {"width": 1 / 40}, "rtol": tolerance, "atol": tolerance}
    runs = sweep(model, samples, until=1.0, **options)
    assert np.abs(runs.final["sum"] - np.sqrt(np.pi)).max() < 300 * tolerance
