"""Gliding canopies: against their steady glide, and flights by another program."""

import numpy as np
import pytest

from phugoid.errors import InputError
from phugoid.recovery import (
    Canopy,
    Descent,
    Flights,
    lowest_trigger_height,
    release_point,
    size_canopy,
)

pytestmark = pytest.mark.usefixtures("quick_compiling")

WEIGHT = 2.4 * 9.80665
AREA = 0.2784
RATIO = 1.9
AIRSPEED = np.sqrt(2 * WEIGHT / (1.225 * AREA * np.hypot(1, RATIO)))
GLIDE = {
    "glide_ratio": RATIO,
    "turn_rate_deg_s": 30,
    "flare_height_m": 0,
    "brake_lift_gain": 0.5,
    "brake_drag_gain": 0.7,
    "brake_lag_s": 0.3,
}
STEERING = {"field_en_m": [250, 100], "circle_radius_m": 15, "final_height_m": 45}


def parafoil(glide=(), **keys):
    """Start in the straight glide."""
    wing = Canopy(
        name="wing",
        cds_m2=AREA,
        trigger={"time_s": 0},
        inflation={"law": "instant"},
        glide=GLIDE | dict(glide),
    )
    start = {"airspeed_m_s": AIRSPEED, "climb_deg": -np.degrees(np.arctan(1 / RATIO))}
    air = {"atmosphere": {"type": "constant"}, "height_agl_m": 250}
    return Descent(mass_kg=2.4, canopies=[wing], **start | air | keys)


def west_wind(speed):
    return {"speed_m_s": speed, "from_deg": 270}


@pytest.mark.parametrize("name", ["glide_turn", "glide_flare", "glide_steered"])
def test_flights_match_another_program(reference, name):
    case = reference("canopy-dynamics")["cases"][name]
    given = case["inputs"]
    descent = parafoil(
        {key: given[key] for key in ("turn", "flare_height_m") if key in given},
        height_agl_m=given["height_agl_m"],
        wind=west_wind(given.get("wind_enu_m_s", [0])[0]),
        steering=given.get("steering"),
    )
    at = descent.fly()["touchdown"]
    expected = case["expected"]
    found = [at["time_s"], at["east_m"], at["north_m"], *at["velocity_enu_m_s"]]
    wanted = [expected["end_s"], *expected["position_m"][:2], *expected["velocity_m_s"]]
    assert found == pytest.approx(wanted, abs=1e-3)
    assert at["heading_deg"] == pytest.approx(expected["heading_deg"], abs=1e-3)
    if descent.steering:
        assert at["miss_m"] == pytest.approx(np.hypot(at["east_m"] - 250, at["north_m"] - 100))


def test_a_turn_and_the_brakes_settle_to_their_trims(reference):
    trims = reference("canopy-dynamics")["cases"]["glide_trim"]["expected"]
    glide = "canopies.wing.glide"
    landings = parafoil().sweep(
        {f"{glide}.turn": [0, 1, 0], f"{glide}.flare_height_m": [0, 0, 200]}
    )
    for key, path in (("sink_m_s", "sink_rate_m_s"), ("forward_m_s", "horizontal_speed_m_s")):
        expected = [trims[name][key] for name in ("straight", "full_turn", "full_brake")]
        assert landings["touchdown"][path] == pytest.approx(expected)
    assert landings["peak_load_N"][0] == pytest.approx(WEIGHT)  # lift counts in the load


def test_the_steering_believes_the_nominal_wind_and_flags_what_it_cannot_do():
    descent = parafoil(wind=west_wind(3), steering=STEERING)
    landings = descent.sweep({"wind.speed_m_s": [4, 9, 3], "height_agl_m": [250, 250, 40]})
    misled = descent.changed(wind=west_wind(4), steering=STEERING | {"wind": west_wind(3)})
    assert landings["touchdown.miss_m"][0] == pytest.approx(misled.fly()["touchdown.miss_m"])
    flags = {text.split()[1]: mask.tolist() for text, mask in landings.flags().items()}
    assert flags["wind"] == [False, True, False]
    assert flags["field"] == [False, False, True]


def test_a_failure_case_does_not_tell_the_steering_of_its_wind():
    descent = parafoil(wind=west_wind(3), steering=STEERING)
    stronger = {"name": "stronger", "probability": 0.5, "set": {"wind.speed_m_s": 4}}
    table = descent.disperse({}, samples=8, failures=[stronger]).to_frame()
    expected = descent.sweep({"wind.speed_m_s": [4]})["touchdown.miss_m"][0]
    assert table["touchdown.miss_m"][table["case"] == "stronger"].iloc[0] == pytest.approx(expected)


def test_it_finds_a_field_on_the_map_through_a_veering_wind():
    wind = {"datum": "agl", "height_m": [0, 400], "speed_m_s": [2, 5], "from_deg": [180, 250]}
    steering = {"field_lat_lon_deg": [52.001, 5.002], "circle_radius_m": 15, "final_height_m": 45}
    descent = parafoil(wind=wind, steering=steering, origin_lat_lon_deg=[52, 5])
    assert descent.field_place == pytest.approx((137.4, 111.3), abs=0.1)
    at = Flights(descent)({"height_agl_m": np.linspace(200, 300, 20)})["touchdown"]
    assert at["miss_m"].max() < 60
    assert abs(at["heading_deg"] - 190).max() < 50


def test_a_design_allows_for_the_lift():
    descent = parafoil()
    sink_rate = AIRSPEED / np.hypot(1, RATIO)
    assert size_canopy(descent, sink_rate_m_s=sink_rate / 2)["cds_m2"] == pytest.approx(
        4 * AREA, rel=0.01
    )
    dropped = descent.changed(airspeed_m_s=0)
    height = lowest_trigger_height(dropped)["start_height_agl_m"]
    at = dropped.changed(height_agl_m=height).fly()["touchdown"]
    assert 5 < height < 50
    assert at["sink_rate_m_s"] <= 1.05 * sink_rate


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: parafoil({"turn": 1}, steering=STEERING), "both command the turn"),
        (lambda: parafoil({"turn_rate_deg_s": None}, steering=STEERING), "needs canopies.wing"),
        (lambda: parafoil({"turn_rate_deg_s": None, "turn": 1}), "turn: needs turn_rate_deg_s"),
        (lambda: parafoil({"brake_lag_s": None}), "Add brake_lag_s"),
        (lambda: parafoil({"flare_height_m": None}), "acts only in a flare"),
        (lambda: parafoil().changed(canopies=[], steering=STEERING), "needs a canopy with a glide"),
        (
            lambda: parafoil(steering=STEERING | {"field_en_m": None, "field_lat_lon_deg": [1, 2]}),
            "needs origin_lat_lon_deg",
        ),
        (
            lambda: parafoil().changed(
                canopies=[parafoil().canopies[0].changed(name=name) for name in "ab"]
            ),
            "only one canopy can glide",
        ),
        (lambda: release_point(parafoil(steering=STEERING)), "does not go with steering"),
        (lambda: parafoil().assess(limits={"miss_m": 10}), "limits.miss_m: needs steering"),
    ],
)
def test_impossible_combinations_are_refused_by_name(make, words):
    with pytest.raises(InputError, match=words):
        make()
