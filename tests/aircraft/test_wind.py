"""Winds that rise, or change with place and time, against closed forms."""

import math

import numpy as np
import pytest

from phugoid import simulate
from phugoid.aircraft import (
    Earth,
    Start,
    Steady,
    Vehicle,
    point_mass,
    rigid_body,
    small_uav,
    trim_flight,
)
from phugoid.studies import load
from phugoid.world.atmosphere import ConstantAtmosphere
from phugoid.world.wind import CALM, BaseWind, WindSum

TIGHT = {"method": "dopri5", "rtol": 1e-11, "atol": 1e-11}
WEIGHTLESS = Earth(shape="flat", gravity_m_s2=0)
BALL = Vehicle(mass_kg=1, inertia_kg_m2=[1, 1, 1])


class LinearWind(BaseWind):
    """Rising air, and a west wind that grows with the time, with east and with north."""

    up_m_s: float = 0.0
    up_per_second: float = 0.0
    per_second: float = 0.0
    per_metre_east: float = 0.0
    per_metre_north: float = 0.0

    def _formula(self, model):
        def formula(point):
            of_place = self.per_metre_east * point.east + self.per_metre_north * point.north
            up = self.up_m_s + self.up_per_second * point.time
            return of_place + self.per_second * point.time, 0.0, up

        return formula


def test_an_updraught_carries_a_glider_with_it():
    glider = Vehicle(mass_kg=400, area_m2=16, coefficients={"CD_0": 0.02, "CD_CL2": 0.02})
    model = point_mass(
        glider,
        start=Start(altitude_m=500),
        earth=Earth(shape="flat"),
        atmosphere=ConstantAtmosphere(),
        wind=LinearWind(up_m_s=3),
    )
    point = trim_flight(model, Steady(airspeed_m_s=20))
    lift = point["lift_coefficient"]
    drag = point["drag_coefficient"]
    sink_through_the_air = 20 * drag / math.hypot(lift, drag)
    final = simulate(model, until=10, **point.options, **TIGHT).final
    assert final["airspeed"] == pytest.approx(20, abs=1e-6)
    assert final["altitude"] == pytest.approx(500 + 10 * (3 - sink_through_the_air), abs=1e-5)


@pytest.mark.parametrize("build", [rigid_body, point_mass])
def test_the_wind_is_that_of_the_place_and_the_time(build):
    wind = LinearWind(per_second=0.5, per_metre_east=0.1, per_metre_north=0.01, up_m_s=2)
    start = Start(altitude_m=100, velocity_ned_m_s=[10, 3, 0])
    run = simulate(build(BALL, start=start, earth=WEIGHTLESS, wind=wind), until=8, **TIGHT)
    wind_east = 0.5 * 8 + 0.1 * (3 * 8) + 0.01 * (10 * 8)
    assert run.final["airspeed"] == pytest.approx(math.hypot(10, 3 - wind_east, 2))
    assert run.final["gamma"] == pytest.approx(-math.atan2(2, math.hypot(10, 3 - wind_east)))


def test_a_start_through_the_air_takes_the_wind_of_its_time():
    start = Start(altitude_m=100, airspeed_m_s=10)
    model = point_mass(BALL, start=start, earth=WEIGHTLESS, wind=LinearWind(per_second=0.5))
    run = simulate(model, start=4, until=5, **TIGHT)
    assert run.final["velocity_ned"] == pytest.approx([10, 0.5 * 4, 0])


def test_a_growing_updraught_is_in_the_rate_of_alpha():
    """With Cm = α̇, the moment shows the rate of alpha."""
    vehicle = BALL.changed(area_m2=1, chord_m=1, loads=lambda flow: {"Cm": flow.alpha_rate})
    model = rigid_body(
        vehicle,
        start=Start(altitude_m=100, airspeed_m_s=20),
        earth=WEIGHTLESS,
        wind=LinearWind(up_per_second=3),
    )
    first = simulate(model, until=0.01, **TIGHT).at(0.0)
    alpha_rate = 3 / 20
    assert first["aero_moment"][1] == pytest.approx(first["dynamic_pressure"] * alpha_rate)


def test_a_rigid_body_trims_in_a_wind_that_changes():
    flat = Earth(shape="flat")
    condition = Steady(airspeed_m_s=20, altitude_m=100)
    wind = LinearWind(up_m_s=2, per_second=1e-9, per_metre_east=0.1)
    still = trim_flight(rigid_body(small_uav(), earth=flat), condition)
    windy = trim_flight(rigid_body(small_uav(), earth=flat, wind=wind), condition)
    assert windy["throttle"] == pytest.approx(still["throttle"])
    assert windy["velocity_ned"] == pytest.approx([20, 0, -2], abs=1e-8)


def test_a_sum_of_winds_in_a_scenario_is_not_calm():
    sweep = {"airspeed_m_s": [10, 40], "altitude_m": [0, 3000]}
    scenario = load({"study": "envelope", "vehicle": {"like": "small_uav"}, "sweep": sweep})
    assert np.array_equal(scenario.aircraft().wind_at(0.0), np.zeros(3))
    rising = WindSum(base=CALM, added=LinearWind(up_m_s=2))
    model = scenario.model_copy(update={"wind": rising}).aircraft()
    point = trim_flight(model, Steady(airspeed_m_s=20, altitude_m=100))
    assert point["velocity_ned"][2] == pytest.approx(-2)
