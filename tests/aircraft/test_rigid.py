import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from phugoid import InputError, ModelError, simulate
from phugoid.aircraft import (
    CoefficientTable,
    Earth,
    Start,
    Steady,
    Vehicle,
    boeing_747,
    rigid_body,
    small_uav,
    step,
    trim_flight,
)
from phugoid.math import jacobian
from phugoid.world.atmosphere import ConstantAtmosphere
from phugoid.world.earth import EQUATORIAL_RADIUS, GRAVITATIONAL_PARAMETER, J2, ROTATION_RATE
from phugoid.world.wind import LogWind

FLAT = Earth(shape="flat")
TENSOR = np.array([[2.0, 0.1, -0.3], [0.1, 3.0, 0.2], [-0.3, 0.2, 4.0]])
TIGHT = {"method": "dop853", "rtol": 1e-11, "atol": 1e-11}


def evaluated(model, *formulas, initial=None, controls=None):
    """Return formulas at the model's start."""
    equations = model.equations()
    parameters = equations.parameters.declared
    states, modes = equations.initial_values(parameters, initial)
    inputs = 0.0, states, equations.controls.pack(controls), parameters, modes
    return [x.full().squeeze() for x in equations.function(*formulas).call(inputs)]


@pytest.fixture(scope="module")
def stone():
    return rigid_body(Vehicle(mass_kg=5, inertia_kg_m2=TENSOR.tolist()))


def fly_stone(stone, until, **start):
    parameters = {f"start.{key}": value for key, value in start.items()}
    return simulate(stone, until=until, parameters=parameters, **TIGHT)


def test_energy_and_angular_momentum_are_kept_for_an_orbit(stone):
    latitude = math.radians(30)
    run = fly_stone(
        stone,
        6000,
        latitude_deg=30,
        altitude_m=5e5,
        velocity_ned_m_s=[5000, 5400, 0],
        body_rates_deg_s=[3, 8, -2],
    )
    site = Earth().site(latitude, 0.0)
    r, rates = run["position"] + site.origin, run["body_rates"]
    velocity, distance = run["velocity"] + np.cross(site.spin, r), np.linalg.norm(r, axis=1)
    legendre = 1.5 * (r @ site.axis / distance) ** 2 - 0.5
    well = 1 - J2 * (EQUATORIAL_RADIUS / distance) ** 2 * legendre
    energy = (velocity**2).sum(axis=1) / 2 - GRAVITATIONAL_PARAMETER / distance * well
    earth = Rotation.from_rotvec(np.outer(ROTATION_RATE * run.times, site.axis))
    spin = (earth * Rotation.from_quat(run["quaternion"], scalar_first=True)).apply(rates @ TENSOR)
    assert run.end_time == 6000
    for kept in (energy, np.cross(r, velocity) @ site.axis, (rates @ TENSOR * rates).sum(axis=1)):
        assert kept == pytest.approx(kept[0], rel=1e-8)
    assert np.abs(spin - spin[0]).max() < 1e-8
    assert np.abs(np.linalg.norm(run["quaternion"], axis=1) - 1).max() < 1e-10


def test_a_flight_right_over_the_pole(stone):
    latitude, altitude = 88.0, 2e5
    site = Earth().site(math.radians(latitude), 0.0)
    carried = np.cross(site.spin, site.origin - [0, 0, altitude])
    run = fly_stone(
        stone,
        60,
        latitude_deg=latitude,
        altitude_m=altitude,
        velocity_ned_m_s=np.array([7790, 0, 0]) - carried,
    )
    at = run.at(np.linspace(0, 60, 6001))
    assert np.degrees(at["latitude"].max()) > 89.999
    assert all(np.isfinite(at[name]).all() for name in at)
    turned = math.degrees(ROTATION_RATE * 60)
    assert math.degrees(run.final["longitude"]) == pytest.approx(180 - turned, abs=1e-6)
    assert abs(math.degrees(run.final["psi"])) == pytest.approx(180, abs=1e-6)
    assert run.steps < 30


def test_a_drop_on_the_pole_ends_at_the_ground(stone):
    run = fly_stone(stone, 60, latitude_deg=90, altitude_m=100)
    assert [event.name for event in run.events] == ["ground"]
    assert run.end_time == pytest.approx(math.sqrt(200 / 9.8321849), rel=3e-5)


def test_a_start_on_the_ground_ends_only_if_it_sinks(stone):
    for latitude in np.linspace(-90, 90, 37):
        assert fly_stone(stone, 5, latitude_deg=latitude).end_time < 1e-3
        thrown = fly_stone(stone, 5, latitude_deg=latitude, velocity_ned_m_s=[0, 0, -9.8])
        assert thrown.end_time == pytest.approx(2, abs=0.01)


@pytest.fixture(scope="module")
def uav():
    """With a pitch-rate command, a step in it, and a gain, all as parameters."""
    model = rigid_body(small_uav(), earth=FLAT, start=Start(altitude_m=500))
    wanted = step(model.time, start=1.0, change=model.parameter("wanted", 0.0))
    return model, model.parameter("bias", 0.0) + model.parameter("gain", 0.0) * (
        model["q"] - wanted
    )


def fly_uav(uav, condition, until, **parameters):
    model, law = uav
    point = trim_flight(model, condition, parameters=parameters)
    options = point.options | {"controls": point.controls | {"elevator": law}}
    options["parameters"]["bias"] = point["elevator"]
    return point, simulate(model, until=until, method="dop853", **options)


def test_a_loop_through_the_vertical(uav):
    strong = {"vehicle.engine.max_thrust_N": 400.0}
    point, run = fly_uav(
        uav, Steady(airspeed_m_s=35, throttle=0.9), 8, gain=0.5, wanted=1.2, **strong
    )
    at = run.at(np.linspace(0, 8, 4001))
    w, x, y, z = at["quaternion"].T
    pitched = np.unwrap(2 * np.arctan2(y, w))
    assert pitched[-1] - pitched[0] > 2 * math.pi
    assert np.degrees([at["theta"].min(), at["theta"].max()]) == pytest.approx([-90, 90], abs=0.1)
    assert np.abs([x, z, at["east"]]).max() < 1e-9
    assert pitched[-1] - point["theta"] == pytest.approx(np.trapezoid(at["q"], at.time), rel=1e-5)


def test_an_actuator_keeps_its_rate_and_its_stops(uav):
    point, run = fly_uav(uav, Steady(airspeed_m_s=20), 1.4, gain=1e-3, wanted=1e4)
    moved = run.at(1.05)["elevator_setting"] - point["elevator"]
    assert math.degrees(moved) == pytest.approx(-200 * 0.05, abs=1e-4)
    assert -25 <= math.degrees(run.final["elevator_setting"]) < -24.9


def test_a_trimmed_turn_closes_its_circle(uav):
    point, run = fly_uav(uav, Steady(airspeed_m_s=22, turn_rate_deg_s=18), 20)
    assert run.final["position"] == pytest.approx([0, 0, -500], abs=1e-5)
    assert run.at(10.0)["east"] == pytest.approx(2 * 22 / math.radians(18), rel=0.005)
    assert math.tan(point["phi"]) == pytest.approx(22 * math.radians(18) / 9.80665, rel=0.02)


def test_the_747s_published_modes(reference):
    data = reference("flight")["boeing_747"]
    for key, value in boeing_747().coefficients.items():
        assert key == "CZ_0" or value == data["derivatives"][key]
    model = rigid_body(
        boeing_747(),
        earth=Earth(shape="flat", gravity_m_s2=9.81),
        atmosphere=ConstantAtmosphere(density_kg_m3=0.3045),
    )
    point, equations = trim_flight(model, Steady(airspeed_m_s=235.9)), model.equations()
    states = [model[name] for name in equations.states]
    matrix = np.hstack([jacobian(equations.phase_rates(), state) for state in states])
    roots = np.linalg.eigvals(equations.function(matrix)(*point.arguments).full().reshape(13, 13))
    for name, parts in data["eigenvalues"].items():
        tolerance = 0.01 if name == "spiral" else 0.002
        assert np.abs(roots / complex(*parts) - 1).min() < tolerance, name


def test_the_rate_of_alpha_is_solved_for_in_a_sheared_wind():
    def loads(flow):
        return {"CL": 0.5 + 0.3 * flow.alpha_rate, "CD": 0.1, "CY": 0.1, "Cm": flow.alpha_rate}

    vehicle = Vehicle(mass_kg=5, inertia_kg_m2=[1, 2, 3], area_m2=1, chord_m=1, loads=loads)
    start = Start(
        latitude_deg=40,
        altitude_m=10,
        velocity_ned_m_s=[20, 3, 6],
        attitude_deg=[10, 5, 20],
        body_rates_deg_s=[10, 20, 30],
    )
    model = rigid_body(vehicle, start=start, wind=LogWind(speed_m_s=9, from_deg=30))
    slopes = np.hstack([jacobian(model["alpha"], model[x]) for x in model.equations().states])
    actual, used = evaluated(
        model,
        slopes @ model.equations().phase_rates(),
        model["aero_moment"][1] / model["dynamic_pressure"],
    )
    assert abs(actual) > 0.1
    assert used == pytest.approx(actual, rel=1e-5)  # local north turns a little along the way

    curved = vehicle.model_copy(update={"loads": lambda flow: {"CL": flow.alpha_rate**2}})
    with pytest.raises(ModelError, match="straight-line functions of alpha_rate"):
        rigid_body(curved)


def test_derivatives_tables_and_functions_give_the_same_loads():
    shared = {"mass_kg": 5, "inertia_kg_m2": [1, 2, 3], "area_m2": 2, "chord_m": 0.5, "span_m": 4}
    alpha, elevator = np.meshgrid(np.radians([-10, 0, 30]), np.radians([-20, 20]), indexing="ij")
    table = CoefficientTable(
        axes={"alpha_deg": [-10, 0, 30], "elevator_deg": [-20, 20]},
        values={"CL": (0.2 + 5 * alpha).tolist(), "Cm": (-alpha - 2 * elevator).ravel().tolist()},
    )

    def function(flow):
        lift = 0.2 + 5 * flow.alpha
        pitch = -flow.alpha - 2 * flow.control("elevator") - 9 * flow.q * 0.25 / flow.airspeed
        return {"CL": lift, "CD": 0.03 + 0.05 * lift**2, "Cm": pitch}

    rest = {"CD_0": 0.03, "CD_CL2": 0.05, "Cm_q": -9}
    linear = {"CL_0": 0.2, "cl_alpha": 5, "CM_ALPHA": -1, "Cm_delta_e": -2}
    start = Start(velocity_ned_m_s=[30, 0, 0], attitude_deg=[0, 8, 0], body_rates_deg_s=[0, 9, 0])
    a, pressure = math.radians(8), 0.5 * 1.225 * 30**2
    lift = 0.2 + 5 * a
    force = Rotation.from_euler("y", -a).apply([-0.03 - 0.05 * lift**2, 0, -lift]) * pressure * 2
    pitch = (-a - 2 * 0.1 - 9 * math.radians(9) * 0.25 / 30) * pressure * 2 * 0.5 + 0.1 * force[2]
    for source in (
        {"coefficients": rest | linear},
        {"coefficients": rest, "tables": [table]},
        {"loads": function},
    ):
        vehicle = Vehicle(**shared, **source, centre_of_mass_m=[0.1, 0, 0])
        model = rigid_body(vehicle, start=start, earth=FLAT, atmosphere=ConstantAtmosphere())
        found = evaluated(
            model, model["aero_force"], model["aero_moment"], controls={"elevator": 0.1}
        )
        assert np.concatenate(found) == pytest.approx([*force, 0, pitch, 0], abs=1e-9)


@pytest.mark.parametrize(
    ("typed", "column", "side"),
    [
        ({"CY_beta": 0.0}, {}, -0.4 * 5 / 13),
        ({}, {"CY": [0, 0]}, -0.4 * 5 / 13),
        ({}, {"CY": [0.1, 0.1]}, 0.1),
    ],
)
def test_drag_keeps_its_side_share_beside_a_side_force_of_zeros(typed, column, side):
    table = CoefficientTable(axes={"mach": [0, 1]}, values={"CD": [0.4, 0.4]} | column)
    body = {"mass_kg": 5, "inertia_kg_m2": [1, 2, 3], "area_m2": 1}
    start = Start(altitude_m=10, velocity_ned_m_s=[12, 5, 0], attitude_deg=[0, 0, 0])
    model = rigid_body(Vehicle(**body, coefficients=typed, tables=[table]), start=start, earth=FLAT)
    (force,) = evaluated(model, model["aero_force"] / model["dynamic_pressure"])
    assert force == pytest.approx([-0.4 * 12 / 13, side, 0])


def test_rest_has_no_loads_and_finite_derivatives():
    model = rigid_body(small_uav())
    slopes = jacobian(model.equations().phase_rates(), model["velocity"])
    force, moment, slopes = evaluated(model, model["aero_force"], model["aero_moment"], slopes)
    assert np.abs([force, moment]).max() < 1e-20
    assert np.isfinite(slopes).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"coefficients": {"Cl_alpha": 5}},
            "CL is lift and Cl is the rolling moment. Write CL_alp",
        ),
        ({"coefficients": {"cl_0": 5}}, "is unclear"),
        ({"coefficients": {"CN_alpha": 5}}, "may be a normal force"),
        ({"coefficients": {"Cm_alfa": 5}}, "Did you mean 'Cm_alpha'"),
        ({"coefficients": {"Cm_de": 5, "Cm_elevator": 5}}, "the same term"),
        ({"coefficients": {"Cl_p": -1}}, "vehicle.span_m is needed for Cl_p"),
        ({"coefficients": {"CD_0": 1}}, "vehicle.area_m2 is needed"),
        ({"coefficients": {"CX_u": 1}}, "reference_airspeed_m_s is needed"),
        ({"inertia_kg_m2": [1, 1, 1, 2]}, "not that of a body"),
        ({"inertia_kg_m2": [[1, 1], [1]]}, "3 by 3 tensor"),
        ({"inertia_kg_m2": None}, "needed for a rigid body"),
        ({"engine": {}}, "thrust in one place"),
        ({"loads": lambda flow: {"Lift": 1}}, "no load named 'Lift'"),
        ({"tables": [{"axes": {"mach": [0, 1]}, "values": {"CD": [1]}}]}, "CD needs 2 values"),
    ],
)
def test_a_faulty_vehicle_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        rigid_body(Vehicle(**{"mass_kg": 1, "inertia_kg_m2": [1, 1, 1]} | change))
