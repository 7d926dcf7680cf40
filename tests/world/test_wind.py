import numpy as np
import pytest

from phugoid import InputError, Model, sweep
from phugoid.world.geodesy import bearing, to_east_north, to_lat_lon
from phugoid.world.wind import (
    ConstantWind,
    LogWind,
    PowerWind,
    TableWind,
    WindCorrection,
    WindSum,
    speed_and_direction,
)

LEVELS = {"height_m": [200, 10, 800], "speed_m_s": [7, 4, 10], "from_deg": [355, 340, 20]}
WINDS = [
    ConstantWind(speed_m_s=5, from_deg=30),
    LogWind(speed_m_s=5, from_deg=270),
    PowerWind(speed_m_s=5, from_deg=100, exponent=0.2),
    TableWind(datum="agl", **LEVELS),
    TableWind(datum="msl", height_m=[150], east_m_s=[3], north_m_s=[-1], roughness_m=0.1),
]


def vane(wind):
    model = Model("vane")
    model.output("velocity", wind.declare(model)(model.state("altitude"), 120.0))
    model.phase("standing", {})
    return model


def test_a_west_wind_blows_to_the_east():
    assert ConstantWind(speed_m_s=5, from_deg=270).at(100) == pytest.approx([5, 0])


def test_between_350_and_10_degrees_lies_north():
    wind = TableWind(datum="msl", height_m=[0, 100], speed_m_s=[5, 5], from_deg=[350, 10])
    assert wind.at(50) == pytest.approx([0, -5 * np.cos(np.radians(10))])


def test_the_datum_and_the_ends():
    speed, direction = speed_and_direction(*WINDS[3].at([100, 130, 320, 5000], 120).T)
    assert speed == pytest.approx([4, 4, 7, 10])
    assert direction == pytest.approx([340, 340, 355, 20])


def test_the_boundary_layers():
    assert WINDS[1].at([0.02, 10, 100])[:, 0] == pytest.approx(
        [5 * np.log(2 / 0.03) / np.log(10 / 0.03), 5, 5 * np.log(100 / 0.03) / np.log(10 / 0.03)]
    )
    assert np.hypot(*WINDS[2].at(320)) == pytest.approx(10)
    assert WINDS[4].at([120, 123, 150, 900], 120)[:, 0] == pytest.approx(
        [3 * np.log(20) / np.log(300), 3 * np.log(30) / np.log(300), 3, 3]
    )


@pytest.mark.parametrize("wind", WINDS, ids=lambda x: x.type)
def test_a_model_scales_and_veers_the_wind(wind):
    altitudes = np.linspace(121, 1000, 40)
    changes = {"wind.speed_factor": 1.5, "wind.rotation_deg": 25.0}
    flown = sweep(vane(wind), {"altitude": altitudes}, until=0.0, parameters=changes)
    speed, direction = speed_and_direction(*flown.final["velocity"].T)
    plain_speed, plain_direction = speed_and_direction(*wind.at(altitudes, 120).T)
    assert speed == pytest.approx(1.5 * plain_speed)
    assert direction == pytest.approx((plain_direction + 25) % 360)


def test_levels_and_errors_vary_by_sample():
    wind = WINDS[3]
    samples = {
        "altitude": [320.0, 320.0],
        "wind.speed_m_s[0]": [0.0, 2.0],
        "wind.from_deg[0]": [0.0, 90.0],
        "wind.error": [[[0, 0], [2, 4]], [[0, 0], [0, 0]]],
    }
    with_error = WindSum(base=wind, added=WindCorrection(height_m=[0, 400]))
    flown = sweep(vane(with_error), wind.swept(samples), until=0.0)
    assert flown.final["velocity"] == pytest.approx(np.array([[1, 2], [-2, 0]]))
    assert wind.level_inputs()["wind.speed_m_s[0]"] == (7, (0, 200))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"height_m": [10, 10, 20]}, "10 twice"),
        ({"from_deg": [0]}, "one for each level"),
        ({"from_deg": None}, "either speed_m_s and from_deg"),
        ({"datun": "agl"}, "Did you mean 'datum'"),
    ],
)
def test_faulty_tables(change, words):
    with pytest.raises(InputError, match=words):
        TableWind(datum="agl", **LEVELS | change)


def test_bearings_run_clockwise_from_north():
    assert bearing(-201, -449) == pytest.approx(204.12, abs=0.005)
    assert bearing(-1e-20, 1) == 0


@pytest.mark.parametrize("origin", [(55, 49), (-33, 151), (-34, -58), (40, -105), (-17, 179.99)])
def test_offsets_to_degrees_and_back(origin):
    east, north = np.random.default_rng(2).uniform(-30e3, 30e3, (2, 100))
    latitude, longitude = to_lat_lon(east, north, origin, 300.0)
    assert np.all((longitude >= -180) & (longitude < 180))
    assert np.array(to_east_north(latitude, longitude, origin, 300.0)) == pytest.approx(
        np.array([east, north]), abs=1e-5
    )


def test_a_kilometre_along_the_equator_crosses_the_date_line():
    latitude, longitude = to_lat_lon(1000.0, 0.0, (0.0, 180.0))
    assert (latitude, longitude) == pytest.approx((0, np.degrees(1000 / 6378137) - 180), abs=1e-9)
