import numpy as np
import pytest
from numpy.testing import assert_allclose

from phugoid import InputError, simulate, stability, sweep, trim
from phugoid.recovery import Parafoil, rigid_parafoil
from phugoid.world.atmosphere import ConstantAtmosphere, StandardAtmosphere
from phugoid.world.wind import ConstantWind, TableWind

pytestmark = pytest.mark.usefixtures("quick_compiling")

MOTION = ["velocity", "body_rates", "phi", "theta"]
GRAVITY = 9.80665


@pytest.fixture(scope="module")
def model():
    return rigid_parafoil(wind=ConstantWind(speed_m_s=0, from_deg=240, up_m_s=0))


def glide(model, brake=0.0, **held):
    return trim(model, free=MOTION, steady=MOTION, hold={"differential_brake": brake, **held})


def roots(model, point):
    found = np.linalg.eigvals(stability.jacobians(model, point).A)
    return sorted([root.real, root.imag] for root in found if root.imag >= 0)


@pytest.mark.parametrize("case", range(3))
def test_trims_and_roots_meet_the_reference(model, reference, case):
    expected = reference("parafoil")["trims"][case]
    point = glide(model, expected["differential_brake"])
    found = {
        "airspeed_m_s": point["airspeed"],
        "forward_m_s": point["forward_speed"],
        "sink_m_s": point["sink_rate"],
        "alpha_deg": np.degrees(point["alpha"]),
        "roll_deg": np.degrees(point["phi"]),
        "pitch_deg": np.degrees(point["theta"]),
        "turn_rate_deg_s": np.degrees(point["turn_rate"]),
        "roots_1_s": roots(model, point),
    }
    for key, value in found.items():
        assert_allclose(value, expected[key], rtol=1e-8, atol=1e-8, err_msg=key)


def test_the_weight_supplies_the_power_of_the_drag():
    air = StandardAtmosphere()
    model = rigid_parafoil(Parafoil(mass_kg=4), ground_elevation_m=2000, atmosphere=air)
    point = glide(model)
    drag_coefficient = 0.25 + 0.12 * point["alpha"] ** 2
    power = 0.5 * air.at(2300.0).density * drag_coefficient * point["airspeed"] ** 3
    assert 4 * GRAVITY * point["sink_rate"] == pytest.approx(power, rel=1e-8)


def test_a_flight_settles_into_the_trimmed_turn(model):
    run = simulate(model, until=200, controls={"differential_brake": -1})
    right = glide(model, 1.0)
    assert [event.name for event in run.events] == ["touchdown"]
    assert run.final["height"] == pytest.approx(0, abs=1e-6)
    assert run.final["turn_rate"] == pytest.approx(-right["turn_rate"], rel=1e-4)
    assert run.final["sink_rate"] == pytest.approx(right["sink_rate"], rel=1e-4)


def test_a_uniform_wind_only_carries_the_turn_along(model):
    options = {"until": 10, "controls": {"differential_brake": 1}}
    calm = simulate(model, **options).final
    windy = simulate(model, parameters={"wind.speed_m_s": 6, "wind.up_m_s": 1}, **options).final
    assert_allclose(windy["position"] - calm["position"], [30 * 3**0.5, 30, 10], atol=1e-5)
    assert_allclose(windy["body_rates"], calm["body_rates"], atol=1e-6)
    in_wind = glide(model, **{"wind.speed_m_s": 6})
    assert_allclose(roots(model, in_wind), roots(model, glide(model)), atol=1e-8)


def test_each_sample_starts_in_its_own_glide(model):
    samples = {"parafoil.mass_kg": [2.4, 9.6], "heading_deg": [0, 90]}
    runs = sweep(model, samples, until=200)
    alpha = 0.35 / 0.72
    distance = 300 * (0.091 + 0.9 * alpha) / (0.25 + 0.12 * alpha**2)
    assert_allclose(runs.final["position"], [[0, distance, 0], [distance, 0, 0]], atol=1e-4)
    assert runs.end_time[0] == pytest.approx(2 * runs.end_time[1])


def test_a_wind_table_is_read_at_the_height_above_the_ground():
    wind = TableWind(datum="agl", height_m=[0, 600], east_m_s=[0, 0], north_m_s=[0, 8])
    point = glide(rigid_parafoil(wind=wind, ground_elevation_m=1000))
    over_ground = np.hypot(point["forward_speed"] + 4, point["sink_rate"])
    assert np.linalg.norm(point["velocity"]) == pytest.approx(over_ground)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Parafoil(mass_kg=0), "mass_kg"),
        (lambda: Parafoil(Cm_alpha=0.1), "Cm_alpha"),
        (lambda: Parafoil(Cm_alpha=-0.0126), "Cm_alpha per radian"),
        (lambda: Parafoil(inertia_kg_m2=[1, 1, 1, 2]), "no body has that inertia_kg_m2"),
        (lambda: rigid_parafoil(height_agl_m=-1), "^height_agl_m: must be greater than 0"),
        (lambda: rigid_parafoil({"mass_kg": 3}), r"Parafoil\(mass_kg=3\)"),
        (lambda: rigid_parafoil(wind=3), "ConstantWind"),
        (lambda: rigid_parafoil(atmosphere=1.1), "ConstantAtmosphere"),
        (lambda: rigid_parafoil(atmosphere=ConstantAtmosphere(density_kg_m3=0)), "vacuum"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
