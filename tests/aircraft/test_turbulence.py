"""Aircraft in turbulence and gusts: against the standard, finite differences and linear theory."""

import copy
import json
import math
import pickle

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.signal import lsim

import phugoid
from phugoid import Model, simulate
from phugoid.aircraft import Earth, Start, Steady, point_mass, rigid_body, small_uav, trim_flight
from phugoid.errors import InputError
from phugoid.operation import Flight
from phugoid.operation.handover import descent_samples, flights_after
from phugoid.operation.simulation import FlightSimulation
from phugoid.recovery import After, AtTime
from phugoid.stability import jacobians
from phugoid.world import rotations
from phugoid.world.atmosphere import STANDARD_GRAVITY
from phugoid.world.wind import ConstantWind, Gust, LogWind, MovingAir, Turbulence, gust_rates

pytestmark = pytest.mark.usefixtures("quick_compiling")

FLAT = Earth(shape="flat")
START = Start(altitude_m=100)
CRUISE = Steady(airspeed_m_s=20, heading_deg=50)
LIGHT = Turbulence(wind_20ft_m_s=7.7167, aloft="light", modes=8)
NED_TO_ENU = np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]])
GUSTS = ["gust_u", "gust_v", "gust_w", "gust_p", "gust_q", "gust_r"]
MAIN = {
    "name": "main",
    "cds_m2": 8,
    "diameter_m": 3.4,
    "trigger": {"type": "time", "time_s": 0.5},
    "inflation": {"fill_constant": 8},
}


def evaluated(model, formula, values):
    """Return a formula at the start, with some states and parameters set; nothing is compiled."""
    equations = model.equations()
    parameters = equations.parameters.pack(
        {k: x for k, x in values.items() if k in equations.parameters}
    )
    initial = {k: x for k, x in values.items() if k in equations.variables}
    controls = equations.controls.pack({k: x for k, x in values.items() if k in equations.controls})
    states, modes = equations.initial_values(parameters, initial)
    return equations.function(formula)(0, states, controls, parameters, modes).full().ravel()


def air_and_rates(turbulence, attitude_deg):
    """Return a model, its air at 100 m, the body's axes, and the rates for a span of 3 m."""
    model = Model()
    air = MovingAir(model, [0.0, 0.0, 100.0], turbulence=turbulence)
    axes = NED_TO_ENU @ rotations.to_matrix(rotations.from_euler(np.radians(attitude_deg)))
    model.phase("flight", air.rates(20 * axes[:, 0]))
    return model, air, axes, gust_rates(air, axes, span=3.0, through_air=20 * axes[:, 0])


def spread_of_rates(turbulence, attitude_deg, count=8000):
    model, _, _, rates = air_and_rates(turbulence, attitude_deg)
    equations = model.equations()
    parameters = np.tile(equations.parameters.pack(), (count, 1))
    waves = turbulence.waves(np.random.default_rng(0).random((count, turbulence.modes, 5)))
    parameters[:, equations.parameters["turbulence.values"].span] = waves.reshape(count, -1)
    _, modes = equations.initial_values(parameters[0])
    places = np.arange(equations.states.size)  # apart, as the two readings are after a while
    return equations.function(rates)(0, places, [], parameters.T, modes).full().std(axis=1)


@pytest.mark.parametrize("heading", [0, 125])
def test_gust_rates_have_the_variances_of_the_standard(heading):
    turbulence = LIGHT.changed(highest_wavenumber=58)
    standard = [0.07626916055, 0.04716741644, 0.0471909429]
    assert spread_of_rates(turbulence, [heading, 0, 0]) == pytest.approx(standard, rel=0.03)


def test_von_karman_rates_follow_the_integral_of_their_spectrum():
    turbulence = Turbulence(sd_m_s=1, length_m=100, spectrum="von_karman", modes=8)

    def spectrum(frequency):
        square = (1.339 * 100 * frequency) ** 2
        return 100 / math.pi * (1 + 8 / 3 * square) / (1 + square) ** (11 / 6)

    def spread(length):
        return quad(lambda x: x * x * spectrum(x) / (1 + (length * x) ** 2), 0, np.inf)[0] ** 0.5

    _, q, r = spread_of_rates(turbulence, [70, 20, 40])
    assert [q, r] == pytest.approx([spread(12 / math.pi), spread(9 / math.pi)], rel=0.03)


@pytest.mark.parametrize(
    ("turbulence", "attitude"),
    [(LIGHT, [125, 0, 0]), (Turbulence(sd_m_s=1, length_m=100, modes=8), [200, 25, -50])],
)
def test_gust_rates_are_the_gradients_of_the_field(turbulence, attitude):
    model, air, axes, rates = air_and_rates(turbulence, attitude)
    _, _, level, vertical = turbulence.scales(100.0)
    ratios = []
    for seed in (1, 2):

        def gust_at(offset, seed=seed):
            values = {
                "turbulence.seed": seed,
                "turbulence.place": offset / [level, level, vertical],
            }
            if "turbulence.vertical_place" in air.memory:
                values["turbulence.vertical_place"] = offset / vertical
            return evaluated(model, air.disturbance, values) @ axes

        by_x, by_y = ((gust_at(1e-4 * x) - gust_at(-1e-4 * x)) / 2e-4 for x in axes.T[:2])
        found = evaluated(model, rates, {"turbulence.seed": seed})
        ratios.append(found / [by_y[2], -by_x[2], by_x[1]])
    assert ratios[0] == pytest.approx(ratios[1], rel=1e-6)  # only the standard's factors remain
    assert (ratios[0] > 1).all()


def test_level_flight_meets_the_reference_gust():
    uniforms = [
        [0.47, 0.51, 0.75, 0.95, 0.04], [0.15, 0.82, 0.94, 0.25, 0.31],
        [0.87, 0.42, 0.28, 0.82, 0.26], [0.41, 0.64, 0.55, 0.09, 0.03],
        [0.86, 0.75, 0.83, 0.54, 0.81], [0.33, 0.45, 0.79, 0.13, 0.31],
        [0.13, 0.45, 0.97, 0.14, 0.38], [0.4, 0.9, 0.21, 0.5, 0.26],
    ]  # fmt: skip
    start = Start(altitude_m=100, airspeed_m_s=20, heading_deg=math.degrees(math.atan2(400, 300)))
    wind = ConstantWind(speed_m_s=9, from_deg=10)
    model = point_mass(small_uav(), earth=FLAT, start=start, wind=wind, turbulence=LIGHT)
    values = {"turbulence.values": LIGHT.waves(np.array(uniforms))}
    rates = model.phases["flight"].rates
    after_500_m = {name: 25 * evaluated(model, rates[name], values) for name in model.air_memory}
    gust = evaluated(model, model["gust_enu"], values | after_500_m)
    assert gust == pytest.approx([-1.469809238, -0.7606208342, -1.455719919], abs=1e-6)


@pytest.fixture(scope="module")
def smooth():
    model = rigid_body(small_uav(), earth=FLAT, start=START)
    return model, trim_flight(model, CRUISE)


@pytest.fixture(scope="module")
def rough():
    gust = Gust(velocity_enu_m_s=[0, 0, 0.01], length_m=10, start_m=4)
    turbulence = LIGHT.changed(modes=4, seed=3)
    model = rigid_body(small_uav(), earth=FLAT, start=START, turbulence=turbulence, gusts=[gust])
    return model, trim_flight(model, CRUISE)


def test_trim_and_linear_model_are_those_of_the_mean_air(smooth, rough):
    assert rough[0].turbulence.highest_wavenumber == pytest.approx(1.75 * 100 / 2.8)
    assert rough[1].free == pytest.approx(smooth[1].free, abs=1e-10)
    for inputs in (None, GUSTS):
        expected = jacobians(*smooth, inputs=inputs)
        found = jacobians(*rough, inputs=inputs)
        assert found.state_labels == expected.state_labels
        for name in "ABCD":
            assert getattr(found, name) == pytest.approx(getattr(expected, name), abs=1e-9)


def test_a_run_starts_in_its_trim_in_any_pattern(rough):
    model, point = pickle.loads(pickle.dumps(copy.deepcopy(rough[0]))), rough[1]
    gusts = []
    for seed in (3, 4):
        values = point.initial | point.parameters | {"turbulence.seed": seed}
        air_data = evaluated(model, [model["airspeed"], model["alpha"], model["beta"]], values)
        assert air_data == pytest.approx([20, point["alpha"], 0], abs=1e-12)
        gusts.append(evaluated(model, model["gust_enu"], values))
    assert np.abs(gusts[0] - gusts[1]).min() > 0.01


def test_alpha_rate_is_the_rate_of_alpha():
    def loads(flow):
        return {"Cl": flow.alpha_rate}  # so that the rolling moment shows the rate in use

    vehicle = small_uav()
    longitudinal = {key: x for key, x in vehicle.coefficients.items() if not key.startswith("Cl")}
    model = rigid_body(
        vehicle.changed(coefficients=longitudinal, loads=loads),
        start=Start(altitude_m=60, airspeed_m_s=20, climb_deg=20, body_rates_deg_s=[5, 9, -7]),
        wind=LogWind(speed_m_s=8, from_deg=70),
        turbulence=Turbulence(modes=4, seed=1),
        gusts=[Gust(velocity_enu_m_s=[1, 2, 3], length_m=10, start_m=-3)],
    )
    equations = model.equations()
    parameters = equations.parameters.pack()
    states, modes = equations.initial_values(parameters)
    used = model["aero_moment"][0] / (model["dynamic_pressure"] * 0.75 * 2.8)
    function = equations.function(equations.phase_rates(), model["alpha"], used)

    def at(states):
        return [x.full().ravel() for x in function(0, states, [0] * 4, parameters, modes)]

    rates, _, alpha_rate = at(states)
    difference = at(states + 1e-6 * rates)[1] - at(states - 1e-6 * rates)[1]
    assert alpha_rate == pytest.approx(difference / 2e-6, rel=1e-6)


def test_gust_columns_are_minus_the_aerodynamic_part_of_the_state_columns(smooth):
    model, point = smooth
    linear = jacobians(model, point, inputs=GUSTS, outputs=["alpha", "q", "load_factor"])
    assert linear.state_labels == jacobians(model, point).state_labels
    speed, alpha = 20, point["alpha"]
    # Airspeed, alpha, beta, p and r of a body that moves as the air would.
    equivalent = np.zeros((len(linear.state_labels), 6))
    row = linear.state_labels.index
    equivalent[row("airspeed"), [0, 2]] = math.cos(alpha), math.sin(alpha)
    equivalent[row("alpha"), [0, 2]] = -math.sin(alpha) / speed, math.cos(alpha) / speed
    equivalent[[row("beta"), row("p"), row("r")], [1, 3, 5]] = 1 / speed, 1, 1
    expected = -linear.A @ equivalent
    expected[[row("theta"), row("phi"), row("altitude")]] = 0  # these rates are kinematic,
    expected[row("beta"), [3, 5]] += math.sin(alpha), -math.cos(alpha)  # and so are these parts
    others = [0, 1, 2, 3, 5]
    assert linear.B[:, others] == pytest.approx(expected[:, others], abs=1e-9)
    assert linear.D[:2, 2] == pytest.approx([-math.cos(alpha) / speed, 0])
    default = jacobians(model, point, inputs="gust_w")
    assert default.D[row("alpha"), 0] == pytest.approx(linear.D[0, 2])

    # A sharp-edged updraught lifts by the slope of the lift, which the other terms change a little.
    lift_slope = point["dynamic_pressure"] * 0.75 * 5.2 / (12 * STANDARD_GRAVITY * speed)
    assert linear.D[2, 2] == pytest.approx(-lift_slope, rel=0.02)


def test_the_linear_model_follows_a_run_through_a_small_gust(rough):
    model, point = rough
    options = point.options | {"parameters": point.parameters | {"turbulence.seed": -1}}
    times = np.linspace(0, 3, 1501)
    run = simulate(model, until=3, method="dopri5", rtol=1e-10, atol=1e-10, **options)

    angle = np.clip(math.pi * (20 * times - 4) / 10, 0, 2 * math.pi)
    up = 0.01 * (1 - np.cos(angle)) / 2
    slope = 0.01 * math.pi / 10 * np.sin(angle) / 2
    u, w = math.sin(point["alpha"]), -math.cos(point["alpha"])
    inputs = {"gust_u": u * up, "gust_w": w * up, "gust_q": w * w * slope}
    inputs |= {"gust_u_rate": 20 * u * slope, "gust_w_rate": 20 * w * slope}
    outputs = ["load_factor", "alpha", "q"]
    linear = jacobians(model, point, inputs=list(inputs), outputs=outputs)
    system = linear.A, linear.B, linear.C, linear.D
    _, response, _ = lsim(system, np.column_stack(list(inputs.values())), times)
    for name, expected in zip(outputs, response.T, strict=True):
        flown = run.at(times)[name] - point[name]
        assert np.abs(flown - expected).max() < 1e-3 * np.abs(expected).max()


def test_the_response_to_turbulence_is_that_of_the_linear_model(rough):
    model, point = rough
    weak = {"turbulence.wind_20ft_m_s": 0.01, "gusts[0].velocity_enu_m_s": [0, 0, 0]}
    options = point.options | {"parameters": point.parameters | weak}
    times = np.linspace(0, 3, 1501)
    at = simulate(model, until=3, method="dopri5", rtol=1e-10, atol=1e-10, **options).at(times)
    gust = at["gust_enu"] @ NED_TO_ENU @ rotations.to_matrix(point["quaternion"])
    change = np.gradient(gust, times, axis=0, edge_order=2)
    signals = np.column_stack([gust, at["gust_rates"], change[:, [0, 2]]])

    outputs = ["airspeed", "alpha", "beta", "p", "r", "load_factor"]
    inputs = [*GUSTS, "gust_u_rate", "gust_w_rate"]
    linear = jacobians(model, point, inputs=inputs, outputs=outputs)
    first = np.zeros(len(linear.A))  # the run starts with no change of the air data
    first[[linear.state_labels.index(x) for x in outputs[:3]]] = -linear.D[:3] @ signals[0]
    _, response, _ = lsim((linear.A, linear.B, linear.C, linear.D), signals, times, first)
    for name, expected in zip(outputs, response.T, strict=True):
        assert np.abs(at[name] - point[name] - expected).max() < 3e-3 * np.abs(expected).max()


def test_a_feedback_sees_gusts_only_in_a_model_built_for_them(smooth):
    model, point = smooth
    with pytest.raises(InputError, match=r"'gust_w'.*gust_inputs=True"):
        jacobians(model, point, inputs="gust_w", feedback={"elevator": model["alpha"]})
    extended = model.copy()
    extended.output("twice", 2 * model["alpha"])
    with pytest.raises(InputError, match="gust_inputs=True"):
        jacobians(extended, point, inputs="gust_w")
    with pytest.raises(InputError, match=r"'gust_w' .* needs a rigid_body"):
        jacobians(point_mass(small_uav()), inputs="gust_w")

    model = rigid_body(small_uav(), earth=FLAT, start=START, gust_inputs=True)
    linear = jacobians(model, point, inputs="gust_w", feedback={"elevator": model["alpha"]})
    servo = linear.state_labels.index("elevator_setting")
    assert linear.B[servo, 0] == pytest.approx(-math.cos(point["alpha"]) / 20 / 0.05)


def test_the_descent_goes_on_in_the_same_air():
    def gust(**start):
        return Gust(velocity_enu_m_s=[1, -1, 0.5], length_m=60, hold=True, **start)

    flight = Flight(
        vehicle=small_uav(),
        motion="point_mass",
        earth=FLAT,
        trim=Steady(airspeed_m_s=22, altitude_m=80),
        duration_s=2,
        method="dopri5",
        tolerance=1e-7,
        wind=ConstantWind(speed_m_s=5, from_deg=200, gust_m_s=9),
        turbulence=Turbulence(modes=4),
        gusts=[
            gust(trigger=AtTime(time_s=1)),
            gust(trigger=AtTime(time_s=6)),
            gust(trigger=After(event="main.line_stretch", delay_s=1)),
        ],
        recovery={"canopies": [MAIN]},
    )
    samples = {
        "turbulence.seed": np.array([5.0, 6.0]),
        "wind.up_m_s": np.array([0.3, -0.2]),
        "gusts[1].trigger.time_s": np.array([6.0, 7.0]),
        "gusts[2].trigger.delay_s": np.array([1.0, 2.0]),
    }
    simulation = FlightSimulation(flight, samples)
    ends = simulation(samples)
    descents = flights_after(flight, simulation({}), ["wind.up_m_s"])
    runs = descents(descent_samples(flight, ends, samples)).runs
    for sample in (0, 1):
        run = runs.replay(sample)
        assert run["airspeed"][0] == pytest.approx(ends.runs.final["airspeed"][sample], abs=1e-9)
    assert runs.event_time("gusts[1]") == pytest.approx([4, 5])  # its clock starts at 2 s
    pull = ends.runs.end_time - 2
    assert runs.event_time("gusts[2]") == pytest.approx(pull + np.array([1, 2]))
    assert np.isnan(runs.event_time("gusts[0]")).all()  # it began before, and not again

    descent = flight.changed(wind=flight.wind.changed(up_m_s=0)).hand_over()
    assert descent.turbulence.modes == 4
    assert descent.gusts[0].start_m == pytest.approx(-22, rel=0.02)
    assert descent.gusts[1].trigger.time_s == pytest.approx(4)
    assert descent.gusts[2] == flight.gusts[2]


SCENARIO = {
    "study": "flight",
    "vehicle": {"like": "small_uav"},
    "motion": "point_mass",
    "earth": {"shape": "flat"},
    "trim": {"airspeed_m_s": 22, "altitude_m": 80},
    "duration_s": 3,
    "method": "dopri5",
    "tolerance": 1e-7,
}
UPDRAUGHT = {"velocity_enu_m_s": [0, 0, 2], "length_m": 10}


def test_a_dispersion_gives_each_sample_a_pattern_that_replays(tmp_path):
    inputs = {
        "vehicle.mass_kg": {"distribution": "normal", "sd": 0.3},
        "trim.altitude_m": {"distribution": "uniform", "low": 70, "high": 90},
        "wind.up_m_s": {"distribution": "uniform", "low": -1, "high": 1},
        "turbulence.wind_20ft_m_s": {"distribution": "uniform", "low": 5, "high": 10},
        "gusts[0].velocity_enu_m_s[2]": {"distribution": "normal", "sd": 0.5},
    }
    scenario = SCENARIO | {
        "motion": "rigid_body",
        "turbulence": {"wind_20ft_m_s": 7, "modes": 4},
        "gusts": [UPDRAUGHT | {"trigger": {"type": "time", "time_s": 1}}],
        "dispersion": {"samples": 20, "seed": 1, "inputs": inputs, "wind_error": False},
    }
    result = phugoid.run(scenario)
    assert result["events.gust_0.time_s"] == pytest.approx(1)
    assert "samples; none in the nominal flight" in str(result.details["assessment"])
    samples = result.details["assessment"].dispersion.to_frame()
    assert samples["input.turbulence.seed"].nunique() == 20

    phugoid.run(scenario, settings={"dispersion.replay": 7}).save(tmp_path / "replay")
    alone = phugoid.run(json.loads((tmp_path / "replay" / "replay-scenario.json").read_text()))
    assert alone["final.altitude_m"] == pytest.approx(samples["final.altitude_m"][7], abs=1e-3)
    assert (tmp_path / "replay" / "gusts.png").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"motion": "vertical_plane", "turbulence": True}, "no place for turbulence"),
        ({"motion": "vertical_plane", "gusts": [UPDRAUGHT | {"start_m": 0}]}, "no place for gusts"),
        ({"event": "main.line_stretch"}, r"gusts\[0\].trigger.event.*Add \[recovery\]"),
        (
            {"event": "main.release", "recovery": {"canopies": [MAIN]}},
            r"gusts\[0\].trigger.event.*Use 'main.line_stretch'",
        ),
    ],
)
def test_what_cannot_be_flown_is_refused(changes, message):
    scenario = SCENARIO | changes
    if event := scenario.pop("event", None):
        scenario["gusts"] = [UPDRAUGHT | {"trigger": {"type": "after", "event": event}}]
    with pytest.raises(InputError, match=message):
        phugoid.run(scenario)


@pytest.mark.parametrize(
    "scenario",
    [
        {"study": "envelope", "sweep": {"airspeed_m_s": [15, 30], "altitude_m": [0, 100]}},
        {"study": "stability", "trim": {"airspeed_m_s": 20}},
        {
            "study": "optimal_flight",
            "goal": "least_time",
            "start": {"airspeed_m_s": 20},
            "end": {"altitude_m": 100},
        },
    ],
)
def test_studies_of_steady_air_refuse_turbulence(scenario):
    gusty = {"type": "constant", "speed_m_s": 5, "from_deg": 0, "gust_m_s": 9}
    for key, value in (("turbulence", True), ("gusts", []), ("wind", gusty)):
        with pytest.raises(InputError, match=key):
            phugoid.run(scenario | {"vehicle": {"like": "small_uav"}, key: value})
