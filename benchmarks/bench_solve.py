"""Trim, sensitivities and fitting. The F-16 needs NASA's files in PHUGOID_TEST_DATA."""

import os
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

from benchmarks.measuring import duration, seconds, show, show_target
from phugoid import Model, sweep
from phugoid.aircraft import Earth, Start, Steady, rigid_body, trim_flight, trim_flights
from phugoid.files.daveml import daveml_vehicle
from phugoid.math import absolute
from phugoid.solve import fit, sensitivities

TIGHT = {"rtol": 1e-10, "atol": 1e-10}


def trims():
    if not (folder := os.environ.get("PHUGOID_TEST_DATA")):
        show("F-16 trim", "skipped", "set PHUGOID_TEST_DATA")
        return
    files = [Path(folder, "nesc", f"F16_{part}.dml") for part in ("aero", "prop", "inertia")]
    vehicle = daveml_vehicle(files, inputs={"vrsPositionOfCM": 25})
    model = rigid_body(vehicle, earth=Earth(shape="flat"), start=Start(altitude_m=3000))

    def one():
        return trim_flight(model, Steady(airspeed_m_s=170))

    show("F-16 trim, first (prepares the equations)", duration(seconds(one, repeats=1)))
    show_target("F-16 trim, repeated, ms", 1e3 * seconds(one, repeats=30), most=5)
    rng = np.random.default_rng(1)
    many = {"airspeed_m_s": rng.uniform(120, 280, 1000), "altitude_m": rng.uniform(0, 8000, 1000)}
    assert not trim_flights(model, Steady(), many).failed.any()
    each = seconds(lambda: trim_flights(model, Steady(), many)) / 1000
    show("F-16 trim, each of 1000 conditions", duration(each))


def ball():
    model = Model("ball")
    drag = model.parameter("drag", 0.01)
    bounce = model.parameter("bounce", 0.8)
    h = model.state("h", 10.0)
    v = model.state("v", 0.0)
    flight = model.phase("flight", {"h": v, "v": -9.81 - drag * v * absolute(v)})
    flight.event("bounce", h, direction="falling", reset={"v": -bounce * v})
    return model


def derivatives():
    model = ball()
    samples = {"h": np.linspace(8, 12, 5000)}
    options = {"until": 5.0, "workers": 1, **TIGHT}

    def exact():
        return sensitivities(model, ["drag", "bounce", "h", "v"], samples=samples, **options)

    show("Ball, 4 sensitivities, first call", duration(seconds(exact, repeats=1)))
    plain = seconds(lambda: sweep(model, samples, **options))
    both = seconds(exact)
    note = f"{both / plain:.1f} plain runs; central differences take 9"
    show("Ball, 4 sensitivities, each sample", duration(both / 5000), note)


def fitting():
    model = ball()
    times = np.linspace(0, 8, 800)

    def theirs(x):
        def rates(t, y):
            return y[1], -9.81 - x[0] * y[1] * abs(y[1])

        return solve_ivp(rates, (0, 8), [x[1], 0], "DOP853", times, **TIGHT).y[0]

    heights = theirs([0.03, 300]) + np.random.default_rng(1).normal(0, 0.5, len(times))

    def ours():
        return fit(model, times, {"h": heights}, free=["drag", "h"], guess={"h": 280})

    def scipy():
        return least_squares(lambda x: theirs(x) - heights, [0.01, 280], x_scale="jac", ftol=1e-10)

    assert np.allclose(list(ours().free.values()), scipy().x, rtol=1e-6)
    show("Fit of 2 quantities to 800 heights, with intervals", duration(seconds(ours)))
    show("  SciPy's least_squares on solve_ivp, without", duration(seconds(scipy)))


def main():
    trims()
    derivatives()
    fitting()
