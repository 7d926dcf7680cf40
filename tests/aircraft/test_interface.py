"""What an aircraft and its envelope expose: read-only, by name or symbol, and fit to pickle."""

import copy
import pickle

import numpy as np
import pytest

import phugoid
from phugoid import ModelError
from phugoid.aircraft import (
    Earth,
    Steady,
    flight_envelope,
    handbook_aeroplane,
    point_mass,
    small_uav,
    trim_flight,
    trim_flights,
)
from phugoid.world.atmosphere import ConstantAtmosphere, MeasuredAtmosphere, StandardAtmosphere
from phugoid.world.wind import TableWind

FLAT = Earth(shape="flat")
CRUISE = Steady(airspeed_m_s=20, altitude_m=100)


def pickled(thing):
    return pickle.loads(pickle.dumps(thing))


@pytest.fixture(scope="module")
def uav():
    return point_mass(small_uav(), earth=FLAT)


@pytest.fixture(scope="module")
def envelope(uav):
    return flight_envelope(uav, [10, 20, 30, 40], [0, 3000, 12_000])


def test_what_an_aircraft_exposes_cannot_be_changed(uav):
    for model in (uav, uav.copy()):
        for table in (model.limits, model.ranges, model.lagging, model.vehicle.coefficients):
            with pytest.raises(ModelError, match=r"read-only.*vehicle\.changed"):
                table["airspeed"] = 1.0
        with pytest.raises(TypeError):
            model.vehicle.alpha_range_deg[1] = 90.0
        for name in ("form", "vehicle", "start", "earth", "limits", "acceleration_ned"):
            with pytest.raises(AttributeError):
                setattr(model, name, None)


def test_a_model_keeps_no_list_of_the_vehicle_that_it_was_built_from():
    vehicle = handbook_aeroplane()
    model = point_mass(vehicle)
    vehicle.tables[0].axes["mach"][0] = 0.0
    assert model.vehicle.tables[0].axes["mach"][0] == 0.9


def test_a_copy_is_extended_and_trimmed_on_its_own(uav):
    before = trim_flight(uav, CRUISE)
    twin = uav.copy()
    twin.output("power", twin["thrust"] * twin["airspeed"])
    assert trim_flight(twin, CRUISE)["power"] == pytest.approx(20 * before["thrust"])
    assert "power" not in uav.quantities


def test_symbols_serve_as_names(uav, envelope):
    mass = uav["vehicle.mass_kg"]
    by_symbol = trim_flight(uav, CRUISE, parameters={mass: 14})
    assert by_symbol["mass"] == 14
    assert trim_flights(uav, CRUISE, {mass: np.array([12, 14])})["mass"].tolist() == [12, 14]
    np.testing.assert_array_equal(envelope.grid(uav["throttle"]), envelope.grid("throttle"))
    assert uav.limits[uav["airspeed"]] == 36


@pytest.mark.parametrize("duplicate", [pickled, copy.deepcopy])
@pytest.mark.parametrize(
    "atmosphere",
    [
        StandardAtmosphere(),
        ConstantAtmosphere(),
        MeasuredAtmosphere(altitude_msl_m=[0, 900], temperature_K=[280, 270]),
    ],
)
def test_a_duplicate_trims_as_the_original_does(duplicate, atmosphere):
    wind = TableWind(datum="agl", height_m=[50, 150], east_m_s=[2, 6], north_m_s=[0, 0])
    model = point_mass(small_uav(), earth=FLAT, atmosphere=atmosphere, wind=wind)
    condition = Steady(mach=0.06, altitude_m=100)
    original = trim_flight(model, condition)
    again = trim_flight(duplicate(model), condition)
    assert again["throttle"] == pytest.approx(original["throttle"], rel=1e-12)
    assert again["velocity_ned"][1] == pytest.approx(4)


def test_an_envelope_as_a_table(envelope):
    frame = envelope.to_frame()
    assert frame[["airspeed", "altitude"]].to_numpy()[5].tolist() == [20, 3000]
    assert frame["limit"].tolist() == envelope.limits.ravel().tolist()
    np.testing.assert_array_equal(frame["throttle"], envelope.grid("throttle").ravel())
    assert frame["throttle"].isna().tolist() == (frame["limit"] != "").tolist()


def test_an_envelope_draws_each_limit(uav, envelope):
    (legend,) = envelope.plot().legends
    assert {text.get_text() for text in legend.texts} >= {
        envelope.slowest.limit,
        envelope.fastest.limit,
        envelope.ceiling.limit,
    }
    assert flight_envelope(uav, [10, 20, 40], [0]).plot().axes[0].lines
    empty = flight_envelope(uav, [1, 2], [0])
    assert (empty.slowest, empty.fastest) == (None, None)
    assert empty.plot().axes[0].get_title("left") == "No steady flight"


@pytest.mark.parametrize("duplicate", [pickled, copy.deepcopy])
def test_an_envelope_study_survives_pickling(duplicate):
    sweep = {"airspeed_m_s": [10, 40], "altitude_m": [0, 3000], "airspeeds": 4, "altitudes": 2}
    vehicle = {"like": "small_uav"}
    result = phugoid.run(
        {"study": "envelope", "motion": "point_mass", "vehicle": vehicle, "sweep": sweep}
    )
    again = duplicate(result)
    assert again.report.lead == result.report.lead
    np.testing.assert_array_equal(
        again.details["envelope"].grid("thrust"), result.details["envelope"].grid("thrust")
    )
