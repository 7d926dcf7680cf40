import math

import control
import numpy as np
import pytest
from numpy.testing import assert_allclose

import phugoid
from phugoid import InputError, Model, NoAnswerError, simulate
from phugoid import stability as st
from phugoid.aircraft import (
    Earth,
    Start,
    Steady,
    Vehicle,
    rigid_body,
    small_uav,
    trim_flight,
    trim_flights,
)
from phugoid.math import atan2, hypot, sin, sqrt
from phugoid.world.atmosphere import ConstantAtmosphere

STATES = ["airspeed", "alpha", "q", "theta", "beta", "p", "r", "phi"]


def test_the_747s_published_modes(reference, jumbo):
    wanted, system = reference("stability")["boeing_747"], phugoid.linearize(*jumbo)
    assert (system.state_labels, system.output_labels) == (STATES, STATES)
    assert sorted(system.input_labels) == ["aileron", "elevator", "rudder"]
    found, tolerance = st.modes(system), wanted["tolerance"]
    assert not found.unnamed
    for name, root in wanted["published"]["eigenvalues"].items():
        allowed = tolerance.get(name, tolerance["value"])
        assert found[name].root == pytest.approx(complex(*root), rel=allowed)
    assert st.first_approximation(*jumbo).conclusion == "stable"


def test_the_747s_published_matrix_in_body_velocities(reference, jumbo):
    model, point = jumbo
    speed, alpha = model["airspeed"], model["alpha"]
    states = {"u": speed * np.cos(alpha), "w": speed * sin(alpha), "q": "q", "theta": "theta"}
    published = reference("stability")["boeing_747"]["published"]["A_longitudinal"]
    assert_allclose(st.jacobians(model, point, states=states).A, published, rtol=1e-4, atol=1e-4)


@pytest.fixture(scope="module")
def uav():
    return rigid_body(small_uav(), earth=Earth(shape="flat"), start=Start(altitude_m=500))


@pytest.mark.parametrize("bank", [0.0, 35.0])
def test_a_small_doublet_matches_the_nonlinear_aircraft(uav, bank):
    point = trim_flight(uav, Steady(airspeed_m_s=22, bank_deg=bank, heading_deg=130))
    outputs, size = [*STATES, "altitude", "load_factor"], 1e-4
    system = phugoid.linearize(uav, point, inputs=["elevator", "rudder"], outputs=outputs)
    assert {"altitude", "elevator_setting"} <= set(system.state_labels)
    times = np.linspace(0, 12, 601)
    shape = [0, 1, 1.1, 2, 2.2, 3, 3.1, 12], size * np.array([0, 0, 1, 1, -1, -1, 0, 0])
    options = point.options
    options["controls"] |= {x: (shape[0], point[x] + shape[1]) for x in ("elevator", "rudder")}
    simulated = simulate(uav, until=12, rtol=1e-11, atol=1e-11, method="dop853", **options).at(
        times
    )
    linear = control.forced_response(system, times, [np.interp(times, *shape)] * 2).outputs
    for name, line in zip(outputs, linear, strict=True):
        assert_allclose(simulated[name] - point[name], line, atol=0.01 * np.abs(line).max())


def test_many_conditions_equal_one_at_a_time(uav):
    trims = trim_flights(uav, Steady(), {"airspeed_m_s": [17.0, 22.0, 30.0]})
    many = st.modes(st.jacobians(uav, trims))
    for k, system in enumerate(phugoid.linearize(uav, trims)):
        single = st.modes(st.jacobians(uav, trims.point(k)))
        assert len(single) == 6
        for name, mode in single.items():
            assert many[k][name].root == pytest.approx(mode.root) == st.modes(system)[name].root
    with pytest.raises(InputError, match="no trim"):
        st.jacobians(uav, trim_flights(uav, Steady(), {"airspeed_m_s": [22.0, 3.0]}))


def test_feedback_in_the_model_equals_feedback_on_its_matrices(uav):
    point = trim_flight(uav, Steady(airspeed_m_s=22))
    closed = st.jacobians(uav, point, feedback={"elevator": 0.1 * uav["q"]})
    assert_allclose(
        closed.A, st.jacobians(uav, point).with_feedback({"elevator": {"q": 0.1}}).A, atol=1e-10
    )
    assert st.short_period(closed).damping > st.short_period(st.jacobians(uav, point)).damping


def test_the_handbooks_coefficients_match_the_rigid_body_in_a_climb():
    c = {"CL_0": 0.3, "CL_alpha": 5.0, "CL_de": 0.4, "CD_0": 0.03, "CD_alpha": 0.2, "Cm_0": 0.05}
    c |= {"Cm_alpha": -1.0, "Cm_q": -12.0, "Cm_alphadot": -4.0, "Cm_de": -1.2, "CY_beta": -0.4}
    c |= {"Cl_beta": -0.1, "Cl_p": -0.5, "Cl_r": 0.1, "Cn_beta": 0.08, "Cn_p": -0.04, "Cn_r": -0.1}
    sizes = {"area_m2": 1.0, "span_m": 1.0, "chord_m": 1.0, "inertia_kg_m2": [2.0, 3.0, 4.0, 0.3]}
    vehicle = Vehicle(mass_kg=20.0, coefficients=c, engine={"max_thrust_N": 200.0}, **sizes)
    air = ConstantAtmosphere(density_kg_m3=1.225)
    model = rigid_body(
        vehicle, earth=Earth(shape="flat"), atmosphere=air, start=Start(altitude_m=9)
    )
    point = trim_flight(model, Steady(airspeed_m_s=25, climb_deg=15))
    V, alpha, Q = 25.0, point["alpha"], point["dynamic_pressure"]
    lift = Q * (c["CL_0"] + c["CL_alpha"] * alpha + c["CL_de"] * point["elevator"])
    drag, k = Q * (c["CD_0"] + c["CD_alpha"] * alpha), Q / (2 * V)
    flight = {"mass": 20.0, "airspeed": V, "thrust": point["thrust"]}
    flight |= {"alpha": alpha, "path_angle": math.radians(15)}
    along = {"X_V": 2 * drag / V, "X_alpha": Q * 0.2, "Y_V": 2 * lift / V, "Y_alpha": Q * 5}
    along |= {"Mz_wz": -12 * k, "Mz_alpha": -Q, "Mz_alphadot": -4 * k}
    # The handbook's y is up and its Z is across the airflow, so drag is no part of it.
    across = {"Z_beta": -0.4 * Q + drag, "Mx_beta": -0.1 * Q, "Mx_wx": -0.5 * k, "Mx_wy": -0.1 * k}
    across |= {"My_beta": -0.08 * Q, "My_wx": 0.04 * k, "My_wy": -0.1 * k}
    a = st.longitudinal_coefficients(along, inertia=3.0, **flight)
    b = st.lateral_coefficients(across, inertia=(2.0, 4.0, -0.3), lift=lift, **flight)
    exact = st.jacobians(model, point)
    assert_allclose(st.longitudinal_matrices(a).A, exact.A[:4, :4], atol=1e-8)
    lateral = st.lateral_matrices(b, alpha=alpha, path_angle=flight["path_angle"])
    assert_allclose(lateral.A, exact.A[4:, 4:], atol=1e-8)


@pytest.fixture(scope="module")
def cart():
    model = Model("cart")
    x, v = model.state("x", [1.0, 0.5]), model.state("v", 0.3)
    drag, push = model.parameter("drag", 0.2), model.control("push", 0.1)
    spring = model.table("spring", [-9, 0, 9], [-9, 0, 27])
    rates = {"x": [v, -x[1]], "v": push - spring(x[0]) - drag * v**3 * (1 + model.time)}
    model.phase("rolling", rates)
    model.output("power", push * v)
    return model


def test_along_a_run_with_its_own_parameters(cart):
    run = simulate(cart, until=2, parameters={"drag": 0.5}, controls={"push": 0.4})
    times = [0.2, 1.9]
    systems = phugoid.linearize(cart, run, time=times, inputs=["push", "drag"], outputs="power")
    for time, system in zip(times, systems, strict=True):
        (x, _), v = run.at(time)["x"], run.at(time)["v"]
        assert_allclose(system.A[2], [-3 if x > 0 else -1, 0, -1.5 * v * v * (1 + time)])
        assert_allclose(system.B[2], [1, -(v**3) * (1 + time)])
        assert_allclose(np.append(system.C, system.D), [0, 0, 0.4, v, 0])
    assert systems[0].state_labels == ["x[0]", "x[1]", "v"]


def test_other_coordinates_away_from_equilibrium(system):
    model, x, y = system(lambda x, y, t: [x * (1 - x * x - y * y) - y, y * (1 - x * x - y * y) + x])
    polar = {"r": hypot(x, y), "angle": atan2(y, x)}
    found = st.jacobians(model, {"x1": 1.2, "x2": 1.6}, states=polar)
    assert_allclose(found.A, [[1 - 3 * 4, 0], [0, 0]], atol=1e-12)


def test_faults_are_named(cart, system):
    for options, message in [
        ({"states": ["v", "power"], "inputs": []}, "fixed by the states named before"),
        ({"states": ["power"]}, "jumps when an input does"),
        ({"states": ["speed"]}, "no quantity named 'speed'"),
        ({"inputs": ["v"]}, "controls and parameters"),
        ({"feedback": {"push": cart["power"]}}, "algebraic loop"),
        ({"at": [1, 2]}, "at= takes"),
    ]:
        with pytest.raises(InputError, match=message):
            st.jacobians(cart, **options)
    with pytest.raises(NoAnswerError, match="not finite"):
        st.jacobians(system(lambda x, t: [sqrt(x)], 1)[0])


def test_chosen_states_keep_the_effect_of_a_lagging_control(uav):
    point = trim_flight(uav, Steady(airspeed_m_s=22))
    full = st.jacobians(uav, point)
    chosen = st.jacobians(uav, point, states=STATES[:4], inputs="elevator")
    assert_allclose(chosen.A, full.A[:4, :4], atol=1e-12)
    assert_allclose(chosen.B[:, 0], full.A[:4, full.state_labels.index("elevator_setting")])


def test_an_unstable_servo_loop_spoils_the_rating(uav):
    plant = st.jacobians(uav, trim_flight(uav, Steady(airspeed_m_s=22)))
    runaway = plant.with_feedback({"rudder": {"rudder_setting": 3.0}})
    assert st.flying_qualities(runaway, aircraft_class="I", category="B", airspeed=22).level == 4
