"""The airframe's glide against its closed form, and against the classical equations in a plane."""

import numpy as np
import pytest
from pytest import approx
from scipy.integrate import solve_ivp

from phugoid import InputError
from phugoid.dispersion import Uniform
from phugoid.recovery import After, AtTime, Canopy, Descent, Inflation
from phugoid.world.atmosphere import ConstantAtmosphere, StandardAtmosphere
from phugoid.world.wind import ConstantWind

G = 9.80665
WIND = ConstantWind(speed_m_s=6, from_deg=270)


def glider(**changes):
    given = {
        "mass_kg": 25,
        "body_cds_m2": 0.25,
        "glide_ratio": 12,
        "height_agl_m": 150,
        "airspeed_m_s": 24,
        "canopies": [],
        "atmosphere": ConstantAtmosphere(),
    }
    return Descent(**given | changes)


def main(**changes):
    given = {"trigger": AtTime(time_s=4), "inflation": Inflation(law="instant")}
    return Canopy(name="main", cds_m2=19, **given | changes)


def steady_climb_deg(ratio):
    return -np.degrees(np.arctan(1 / ratio))


def test_a_steady_glide_lands_where_the_closed_form_says():
    low, high = [1, 8, 0, 20, 1], [40, 60, 360, 900, 300]
    ratio, speed, heading, height, mass = np.random.default_rng(1).uniform(low, high, (200, 5)).T
    samples = {
        "glide_ratio": ratio,
        "airspeed_m_s": speed,
        "heading_deg": heading,
        "climb_deg": steady_climb_deg(ratio),
        "height_agl_m": height,
        "mass_kg": mass,
    }
    flown = glider(wind=WIND).sweep(samples)
    time = height * np.hypot(1, ratio) / speed
    east = ratio * height * np.sin(np.radians(heading)) + 6 * time
    north = ratio * height * np.cos(np.radians(heading))
    assert flown["touchdown.east_m"] == approx(east, abs=1e-4)
    assert flown["touchdown.north_m"] == approx(north, abs=1e-4)
    assert flown["peak_load_factor_g0"] == approx(1)


@pytest.mark.parametrize("climb_deg", [0, 35, -60, 75], ids=["level", "climb", "dive", "steep"])
def test_any_start_follows_the_equations_of_speed_and_path_angle(climb_deg):
    air = StandardAtmosphere()
    grid = np.linspace(-50, 700, 15)
    density = np.polynomial.Chebyshev.fit(grid, air.at(grid).density, 6)

    def rates(time, state):
        speed, angle, _, height = state
        drag = G * density(height) / density(500) * (speed / 24) ** 2 / np.hypot(1, 12)
        turn = (12 * drag - G * np.cos(angle)) / speed
        return [-drag - G * np.sin(angle), turn, speed * np.cos(angle), speed * np.sin(angle)]

    def ground(time, state):
        return state[3]

    ground.terminal = True
    start = [24, np.radians(climb_deg), 0, 500]
    oracle = solve_ivp(rates, (0, 999), start, "DOP853", events=ground, rtol=1e-11, atol=1e-11)
    at = glider(height_agl_m=500, climb_deg=climb_deg, atmosphere=air).fly()["touchdown"]
    assert at["north_m"] == approx(oracle.y[2, -1], abs=1e-3)
    assert at["ground_speed_3d_m_s"] == approx(oracle.y[0, -1])


def test_a_delay_adds_no_speed_to_a_glide_as_it_does_to_a_fall():
    steady = glider(canopies=[main()], climb_deg=steady_climb_deg(12), body_cds_m2=0)
    assert steady.fly()["peak_load_N"] == approx(1.225 * 24**2 * 19 / 2)
    assert steady.changed(glide_ratio=0).fly()["events"]["main.full"]["airspeed_m_s"] > 45


@pytest.mark.parametrize("cut_away", [None, After(event="main.full", delay_s=2)])
def test_lift_ends_for_good_at_line_stretch(cut_away):
    landing = glider(canopies=[main(lag_s=1, cut_away=cut_away)], wind=WIND).fly()
    stretched = landing.run.at(5.0)
    from_there = glider(
        glide_ratio=0,
        canopies=[main(trigger=AtTime(time_s=0), cut_away=cut_away)],
        wind=WIND,
        height_agl_m=None,
        airspeed_m_s=None,
        position_enu_m=stretched["position"],
        velocity_enu_m_s=stretched["velocity"],
    )
    assert stretched["height"] > 130
    for key in ("east_m", "north_m", "energy_total_J"):
        assert landing["touchdown"][key] == approx(from_there.fly()["touchdown"][key])


def test_the_ratio_is_dispersed_and_a_failure_case_ends_the_glide():
    dive = {"name": "dive", "set": {"glide_ratio": 0}, "probability": 0.5}
    descent = glider(climb_deg=steady_climb_deg(12))
    flown = descent.disperse(
        {"glide_ratio": Uniform(low=10, high=14)}, samples=200, failures=[dive]
    )
    table = flown.to_frame()
    dives = table[table["case"] == "dive"]
    glides = table[table["case"] != "dive"]
    fall = descent.changed(glide_ratio=None).fly()["touchdown.north_m"]
    assert dives["touchdown.north_m"].to_numpy() == approx(fall, abs=0.1)
    expected = 150 * glides["input.glide_ratio"].to_numpy()
    assert glides["touchdown.north_m"].to_numpy() == approx(expected, rel=2e-3)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"airspeed_m_s": 0}, "horizontal airspeed of 5 m/s or more"),
        ({"climb_deg": -90}, "vertical dive, set it to 0"),
        ({"airspeed_m_s": None, "velocity_enu_m_s": [7, 0, 0], "wind": WIND}, "not 1.0"),
        ({"atmosphere": ConstantAtmosphere(density_kg_m3=0)}, "vacuum"),
        ({"glide_ratio": 0.5}, "greater than or equal to 1"),
    ],
)
def test_what_cannot_glide_is_refused(changes, words):
    with pytest.raises(InputError, match=f"glide_ratio: .*{words}"):
        glider(**changes)


def test_a_sample_that_cannot_glide_falls():
    samples = {"airspeed_m_s": [0, 4, 30], "climb_deg": [0, 0, -90]}
    falls = glider(glide_ratio=0).sweep(samples)["touchdown.energy_total_J"]
    assert glider().sweep(samples)["touchdown.energy_total_J"] == approx(falls)
