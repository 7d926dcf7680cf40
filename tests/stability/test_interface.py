"""What all of stability has in common: symbols for names, paths, tables, copies and caches."""

import copy
import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from phugoid import InputError, Model
from phugoid import stability as st
from phugoid.math import cos, sin

# A short period with ωn = 2 and ζ = 0.5, and a phugoid with ωn = 0.1 and ζ = 0.1.
QUARTIC = np.polymul([1, 2, 4], [1, 0.02, 0.01])
# Rolling with a time constant of 0.5 s, and a Dutch roll with ωn = 2 and ζ = 0.25.
LATERAL = {"b11": -2.0, "b18": 6.0, "b22": -1.0, "b24": -4.0}


def through_pickle(result):
    return pickle.loads(pickle.dumps(result))


each_way_to_copy = pytest.mark.parametrize("copied", [through_pickle, copy.deepcopy])


@pytest.fixture(scope="module")
def spring():
    """ẍ + 3ẋ + 2x = push."""
    model = Model()
    x = model.state("x")
    v = model.state("v")
    push = model.control("push")
    model.phase("motion", {x: v, v: push - 2 * x - 3 * v})
    model.output("twice", 2 * x)
    return model


@pytest.fixture(scope="module")
def van_der_pol(system):
    return system(lambda x, v, t, mu: [v, mu * (1 - x * x) * v - x], mu=0.05)[0]


@pytest.fixture(scope="module")
def forced_lag(system):
    """Its periodic motion is (cos t + sin t)/2 at mu = 0."""
    return system(lambda x, t, mu: [cos(t) - x + mu * x * x], 1, mu=0.1)[0]


def test_symbols_choose_the_signals_of_a_linear_model(spring):
    x, v, push, twice = (spring[name] for name in ("x", "v", "push", "twice"))
    found = st.jacobians(spring, {x: 1.0}, states=[v, x], inputs=push, outputs=twice)
    assert (found.state_labels, found.input_labels) == (["v", "x"], ["push"])
    assert_array_equal(found.A, [[-3, -2], [1, 0]])
    assert_array_equal(found.C, [[0, 2]])
    closed = st.jacobians(spring, outputs={twice: 4 * x}, feedback={push: -x})
    assert_array_equal(closed.A, [[0, 1], [-3, -3]])
    assert closed.output_labels == ["twice"]
    with pytest.raises(InputError, match="not a declared quantity"):
        st.jacobians(spring, states=[x + v])


def test_symbols_choose_the_signals_of_matrices(spring):
    x, v, push = (spring[name] for name in ("x", "v", "push"))
    plant = st.jacobians(spring)
    assert_array_equal(plant.part([v], [push], [v]).A, [[-3]])
    assert_allclose(plant.settled([v]).A, [[-2 / 3]])
    assert_array_equal(plant.with_feedback({push: {x: -1.0}}).A, [[0, 1], [-3, -3]])
    assert st.time_constant_form(plant, input=push, output=x).gain == pytest.approx(0.5)
    assert st.step_quality(plant, input=push, output=x).final_value == pytest.approx(0.5)
    assert st.static_error(plant, input=push, output=x).error == pytest.approx(0.5)
    assert list(st.modes(plant.A, states=[x, v]).all[0].participation) == ["x", "v"]
    gains = st.gain_map(plant, input=push, outputs=[x, v], window=[(0, 4), (0, 6)])
    assert gains.names == ("push per x", "push per v")
    assert [cell.outline.area for cell in gains.cells if cell.stable] == [pytest.approx(2 * 3)]


def test_symbols_name_quantities_in_nonlinear_analyses(spring, system, van_der_pol):
    bounds = st.disturbance_bounds(spring, {spring["push"]: 0.1})
    assert bounds.worst_case["x"] == pytest.approx(0.05)
    model, x, _ = system(lambda x, y, t: [-x * y * y, y])
    assert st.lyapunov(model, x * x, variables=[x]).conclusion == "stable in x1"
    (cycle,) = st.oscillator(van_der_pol, {"x1": 1}, parameter=van_der_pol["mu"]).limit_cycles(5)
    assert cycle.amplitude == pytest.approx(2)
    pendulum, x, v = system(lambda x, v, t: [v, -sin(x)])
    orbit = st.periodic_orbit(pendulum, {x: 0.1}, period=6, fixed=[x], reversing=[v])
    assert orbit.period == pytest.approx(2 * math.pi * (1 + 0.1**2 / 16), rel=1e-6)


def test_a_linearisation_is_prepared_once_for_each_state_of_a_model(spring, monkeypatch):
    from phugoid.stability.linear import linearization

    model = spring.copy()
    first = st.jacobians(model, states=["x", "v"])
    with monkeypatch.context() as patch:
        patch.delattr(linearization, "_Linearizer")
        assert_array_equal(st.jacobians(model, states=(model["x"], model["v"])).A, first.A)
    model.phases["motion"].set_rates({"v": -5 * model["x"]})
    assert_array_equal(st.jacobians(model, states=["x", "v"]).A, [[0, 1], [-5, 0]])


def test_numpys_integers_are_exact_coefficients():
    large = 2**53 + 1  # no float holds it
    assert st.hurwitz(np.array([1, large, 1])).minors[0] == large


def test_modes_follow_dotted_paths():
    found = st.modes_of_polynomial(QUARTIC, "longitudinal")
    assert found["short_period.damping"] == pytest.approx(0.5)
    assert found.get("phugoid.roots[1]") == pytest.approx(found["phugoid"].root.conjugate())
    assert "phugoid.period" in found
    for missing in ("roll", "roll.damping", "phugoid.colour"):
        assert missing not in found
        assert found.get(missing, 7) == 7


def test_modes_and_ratings_as_tables():
    system = st.lateral_matrices(LATERAL)
    modes = st.modes(system).to_frame().set_index("name")
    assert modes.loc["dutch_roll", "damping"] == pytest.approx(0.25)
    assert modes.loc["roll", "time_constant"] == pytest.approx(0.5)
    assert math.isnan(modes.loc["roll", "period"])
    ratings = st.flying_qualities(system, aircraft_class="I", category="A").to_frame()
    assert ratings["level"].to_dict() == {"dutch_roll": 1, "roll": 1, "spiral": 1}


def test_grids_and_histories_as_tables(system, forced_lag):
    grid = st.stability_grid(lambda a, b: [1, a - b], [1, 2], [3, 5, 7]).to_frame()
    assert len(grid) == 6
    assert_allclose(grid["growth"], grid["second"] - grid["first"])
    history = st.finite_time(system(lambda x, t: [-x], 1)[0], horizon=1).to_frame()
    assert_allclose(history["growth"], np.exp(-history["time"]), rtol=1e-7)
    assert_allclose(history["frozen_roots[0]"], -1)
    series = st.poincare_series(forced_lag, parameter="mu", period=2 * math.pi, order=np.int64(1))
    first = series.to_frame().loc[0]
    assert_allclose(first["x1"], (np.cos(first.index) + np.sin(first.index)) / 2, atol=1e-8)


def test_a_sweep_of_modes_keeps_its_failures():
    modes = [st.modes(st.lateral_matrices(LATERAL | {"b11": b11})) for b11 in (-2.0, 3.0)]
    sweep = st.ModeSweep("b11", [-2.0, 0.0, 3.0], [modes[0], "no trim", modes[1]])
    assert sweep.failures == [None, "no trim", None]
    assert sweep.greatest_real_parts == [0, None, pytest.approx(3)]
    assert [mode and mode.root for mode in sweep.track("roll")] == [-2, None, 3]
    rolls = sweep.to_frame().query("name == 'roll'")
    assert_allclose(rolls["root"], rolls["value"])
    assert {axes.get_xlabel() for axes in sweep.plot().axes} == {"b11"}
    with pytest.raises(InputError, match="one set for each value"):
        st.ModeSweep("b11", [1.0], modes)
    with pytest.raises(InputError, match="Did you mean 'roll'"):
        sweep.track("rol")


def test_a_whole_analysis_of_a_system_and_of_a_polynomial():
    found = st.linear_analysis(st.lateral(LATERAL), band=0.02, lateral=LATERAL)
    assert (list(found.motions), found.short_period) == (["lateral"], None)
    roll = found.motions["lateral"].responses[0]
    assert (roll.input, roll.output) == ("aileron", "p")
    assert roll.step.settling_time == pytest.approx(0.5 * math.log(50))
    yawing = found.approximations[-1]
    assert (yawing.method, yawing.error) == ("isolated yaw", pytest.approx(0, abs=1e-12))

    found = st.linear_analysis(QUARTIC, motion="longitudinal")
    assert found.motions["polynomial"].margins.decay_rate == pytest.approx(0.01)
    with pytest.raises(InputError, match="Use d_decomposition"):
        found.gain_map(input="elevator", outputs=["q", "theta"], window=[(0, 1), (0, 1)])
    with pytest.raises(InputError, match="lateral= is for a system"):
        st.linear_analysis(QUARTIC, lateral=LATERAL)
    with pytest.raises(InputError, match="motion= is for a polynomial"):
        st.linear_analysis(st.lateral_matrices(LATERAL), motion="lateral")


@each_way_to_copy
def test_copies_of_linear_results_still_work(copied):
    analysis = copied(st.linear_analysis(st.lateral_matrices(LATERAL)))
    assert analysis.modes["dutch_roll.damping"] == pytest.approx(0.25)
    assert analysis.motions["lateral"].mikhailov.curve(0) == 0
    gains = copied(st.d_decomposition([1, 0], [1], [1, 0, 0], window=[(-1, 1), (-1, 1)]))
    assert gains.at(0.5, 0.5).conclusion == "stable"
    assert [cell.outline.area for cell in gains.cells if cell.stable] == [pytest.approx(1)]


@each_way_to_copy
def test_copies_of_nonlinear_results_still_work(copied, spring, van_der_pol):
    candidate = st.lyapunov(spring, 2 * spring["x"] ** 2 + spring["v"] ** 2)
    assert str(copied(candidate).rate_formula) == "-6*v**2"
    slow = st.oscillator(van_der_pol, {"x1": 0.5}, parameter="mu")
    assert slow.drift(1.0)[0] == pytest.approx(0.05 * 3 / 8)
    assert copied(slow).drift(1.0)[0] == pytest.approx(0.05 * 3 / 8)


@each_way_to_copy
def test_copies_of_results_with_runs_still_work(copied, forced_lag, van_der_pol):
    orbit = copied(st.periodic_orbit(forced_lag, {"mu": 0.0}, period=2 * math.pi))
    assert orbit.run.at(math.pi)["x1"] == pytest.approx(-0.5)
    slow = st.oscillator(van_der_pol, {"x1": 0.5}, parameter="mu")
    averaged = st.average(slow.model, parameter="mu", period=slow.period, until=10, order=2)
    assert copied(averaged).at(7.0) == pytest.approx(averaged.at(7.0))
