import math

import control
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar

from phugoid import InputError, NoAnswerError
from phugoid import stability as st
from phugoid.stability.linear.handbook import LATERAL_COEFFICIENTS, LONGITUDINAL_COEFFICIENTS
from phugoid.stability.linear.polynomials import transfer_polynomials

RENAMED = {"I1": "error_integral", "I2": "squared_error_integral"}


def close(found, wanted):
    assert_allclose(found, wanted, rtol=1e-7, atol=1e-10)


def pair(root):
    return [root.real, root.imag]


def check_quality(quality, wanted):
    found = {key: getattr(quality, RENAMED.get(key, key), None) for key in wanted}
    known = [key for key in wanted if found[key] is not None]
    assert len(known) == 9
    close([found[key] for key in known], [wanted[key] for key in known])


@pytest.fixture(scope="module")
def example_2(case):
    return st.longitudinal(case("ex2_longitudinal")[0]["a"], airspeed=250, gravity=9.81)


def test_longitudinal_example(case, example_2):
    wanted, found = case("ex2_longitudinal")[1], st.modes(example_2)
    assert isinstance(example_2, control.StateSpace)
    close(st.characteristic_polynomial(example_2), wanted["char_poly"])
    close([pair(root) for mode in found.values() for root in mode.roots], wanted["roots"])
    assert list(found) == ["short_period", "phugoid"]
    names = {"speed": "airspeed", "pitch": "theta", "path": "gamma", "alpha": "alpha"}
    for key, output in names.items():
        close(transfer_polynomials(example_2, "elevator", output)[0], wanted[f"num_{key}"])
    fast, _, slow = st.approximations(example_2)
    close(fast.polynomial, wanted["short_period_poly"])
    close(pair(fast.root), wanted["short_period_roots"][0])
    close(pair(slow.root), wanted["phugoid_approx_roots"][0])
    assert slow.real_error == pytest.approx(0.21, abs=0.005)


def test_short_period_link(case, example_2):
    wanted, link = case("ex1_short_period_tf")[1], st.short_period(example_2)
    found = link.time_constant, link.damping, link.rate_gain, link.alpha_gain
    close([*found, link.path_time_constant], list(wanted.values()))
    limits = link.manoeuvre_limits(0.2)
    close(limits["load_factor"], -0.2 * wanted["K"] * 250 / 9.81)
    frequency, gain = link.resonance
    close(abs(link.system()["alpha", "elevator"](1j * frequency)), gain * -wanted["K_alpha"])


def test_time_constant_form(case, example_2):
    form = st.time_constant_form(example_2, input="elevator", output="theta")
    found = [x for link in form.denominator for x in (link.time_constant, link.damping)]
    found += [link.time_constant for link in form.numerator]
    close(found, list(case("fig2_30_factored_pitch_tf")[1].values()))
    assert st.time_constant_form(example_2["q", "elevator"]).integrators == -1
    s = control.tf("s")
    assert str(st.time_constant_form(4 * (1 - 2 * s) * (s + 3) / (s * (s + 3) * (s + 2)))) == (
        "2 (1 − 2s) / [s(0.5s + 1)]"
    )


def test_forms_match_python_control_on_random_systems():
    rng = np.random.default_rng(2)
    for order in [1, 2, 3, 5, 8, 12] * 3:
        shapes = (order, order), (order, 1), (1, order)
        system = control.ss(*map(rng.standard_normal, shapes), rng.integers(2))
        above, below = st.time_constant_form(system).polynomials()
        for s in (0.1j, 1j, 1 + 30j):
            close(np.polyval(above, s) / np.polyval(below, s), system(s))


def test_lateral_examples(case):
    given, wanted = case("lateral_model")
    b = dict(given["b"])
    alpha, path = b.pop("alpha0"), b.pop("path0")
    system = st.lateral(b, alpha=alpha, path_angle=path)
    close(st.characteristic_polynomial(system), wanted["char_poly"])
    close(transfer_polynomials(system, "aileron", "phi")[0], wanted["num_bank_per_aileron"])
    close(transfer_polynomials(system, "rudder", "beta")[0], wanted["num_beta_per_rudder"])
    close(st.approximations(system)[-1].root, wanted["spiral_approx"])
    roll = st.time_constant_form(st.isolated_roll(system)["p", "aileron"])
    close([roll.gain, roll.denominator[0].time_constant], [wanted["K_roll"], wanted["T_roll"]])
    quartic, printed = case("ex3_lateral")
    with_heading = st.modes(st.lateral(b, alpha=alpha, path_angle=path, heading=True))
    assert [mode.root for mode in with_heading.unnamed] == [0]
    from_quartic = st.modes_of_polynomial(quartic["poly"], "lateral")
    close(from_quartic["spiral"].time_to_double, printed["spiral_time_to_double"])
    for found, roots in (
        (st.modes(system), wanted),
        (with_heading, wanted),
        (from_quartic, printed),
    ):
        close(
            [found[x].root for x in ("roll", "spiral")], [roots["roll_root"], roots["spiral_root"]]
        )
        close(pair(found["dutch_roll"].root), roots["dutch_roll_root"])
    with pytest.raises(InputError, match="vertical"):
        st.lateral(b, alpha=0.1, path_angle=math.pi / 2 - 0.1)


def test_state_models_solve_the_handbooks_equations_with_every_term():
    """Equations (2.39) and (2.60) are solved as written, at one s."""
    rng, s = np.random.default_rng(4), 0.3 + 1.1j
    names = LONGITUDINAL_COEFFICIENTS + LATERAL_COEFFICIENTS
    c = dict(zip(names, rng.standard_normal(len(names)), strict=True))
    a, b = ({k: x for k, x in c.items() if k[0] == letter} for letter in "ab")
    V, alpha, q, theta, gamma, _ = st.longitudinal(a)(s).sum(axis=1)
    close(s * V, c["a11"] * V + c["a13"] * gamma + c["a14"] * alpha + c["a15"] + c["a16"])
    close(s * gamma, c["a31"] * V + c["a33"] * gamma + c["a34"] * alpha + c["a35"] + c["a36"])
    moment = c["a21"] * V + c["a22"] * q + (c["a24"] + c["a24d"] * s) * alpha
    close([s * q, s * theta], [moment + c["a25"] + c["a25d"] * s + c["a26"], q])
    beta, p, r, phi, psi = st.lateral(b, alpha=0.2, path_angle=0.3, heading=True)(s).sum(axis=1)
    close(s * p, c["b11"] * p - c["b12"] * r + c["b14"] * beta + c["b17"] + c["b18"] + c["b19"])
    moment = c["b21"] * p - c["b22"] * r + (c["b24"] + c["b24d"] * s) * beta
    close(-s * r, moment + c["b27"] + c["b27d"] * s + c["b28"] + c["b29"])
    track = ((c["b34"] + c["b34d"]) * beta + c["b35"] * phi + c["b37"] + c["b39"]) / s
    close(beta, (-psi - track) * math.cos(0.3) + phi * math.sin(0.2))


def test_roll_step(case):
    given, wanted = case("roll_step")
    roll = st.isolated_roll(st.lateral({"b11": given["b11"], "b18": given["b18"]}))
    response = control.step_response(roll[:, "aileron"], np.arange(5) * 0.5).outputs[:, 0, [1, 4]]
    close(response, [wanted["roll_rate"], wanted["bank"]])
    quality = st.step_quality(roll, input="aileron", output="p")
    close([quality.final_value, quality.settling_time], [wanted["K"], wanted["settling_time"]])
    assert (quality.overshoot, quality.peak_time, quality.first_reach_time) == (0, None, None)


def test_settling_is_quickest_at_a_damping_of_0_69(case):
    given, wanted = case("eq2_59_settling")
    check_quality(st.step_quality((given["num"], given["den"])), wanted)
    best = minimize_scalar(
        lambda xi: st.step_quality(([1], [1, 2 * xi, 1])).settling_time,
        bounds=(0.69, 0.72),
        options={"xatol": 1e-9},
    )
    assert_allclose([best.x, best.fun], [wanted["best_xi"], wanted["best_settling_time"]], 1e-6)


def test_oscillatory_link(case):
    given, wanted = case("oscillatory_link")
    K, T, xi = given["K"], given["T"], given["xi"]
    link = control.tf([K], [T * T, 2 * T * xi, 1])
    check_quality(st.step_quality(link), wanted)
    close(st.worst_case_gains(link)[0, 0], wanted["worst_case_gain"])
    short = st.short_period(st.longitudinal({"a22": -2 * xi / T, "a24": -1 / T**2, "a25": 1}))
    close(
        np.multiply(short.resonance, [1, K]), [wanted["resonance_freq"], wanted["resonance_gain"]]
    )
    close(st.modes(short.matrices)["short_period"].root.imag, wanted["damped_freq"])


def test_step_functions(case):
    given, wanted = case("step_functions")
    T, xi, T1 = given["T"], given["xi"], given["T1"]
    a22 = 1 / T1 - 2 * xi / T
    system = st.longitudinal(
        {"a22": a22, "a24": -1 / T**2 - a22 / T1, "a25": T1 / T**2, "a34": 1 / T1}
    )
    response = control.step_response(system[:, "elevator"], np.arange(9) * 0.5)
    names = {"path_rate": "gamma_rate", "pitch_rate": "q", "pitch": "theta", "path": "gamma"}
    for key, output in names.items():
        close(response.outputs[system.output_labels.index(output), 0, [1, 2, 4, 8]], wanted[key])
    check_quality(st.step_quality(system["q", "elevator"]), wanted["pitch_rate_quality"])


@pytest.mark.parametrize(
    "transfer",
    [
        ([-2, 1], [1, 3, 3, 1]),  # a triple pole, and the wrong way first
        ([3, 1], [1, 1]),  # starts above its final value
        ([1, 0.1, 4], np.polymul([1, 0.05, 1], [1 / 400, 0.01, 1])),
        ([-5], np.polymul([1e-3, 1], [100, 2, 1])),
    ],
)
def test_step_quality_against_a_fine_grid(transfer):
    found = st.step_quality(transfer)
    times = np.linspace(0, 1.5 * found.settling_time, 30001)
    h = control.step_response(control.tf(*transfer), times).outputs / found.final_value
    assert found.overshoot == pytest.approx(max(h.max() - 1, 0), abs=1e-4)
    assert found.undershoot == pytest.approx(max(-h.min(), 0), abs=1e-4)
    assert found.settling_time == pytest.approx(times[abs(h - 1) > 0.05][-1], abs=2 * times[1])
    assert found.squared_error_integral == pytest.approx(np.trapezoid((h - 1) ** 2, times), 1e-2)


@pytest.mark.parametrize(
    ("transfer", "reason"),
    [
        (([1], [1, -1]), "unstable"),
        (([1], [1, 1, 0]), "integrates"),
        (([1, 0], [1, 1]), "returns to zero"),
        (([1], [1, 0, 1]), "without damping"),
        (([1], [1, 1e-7, 1]), "too many"),
    ],
)
def test_steps_that_never_settle_are_refused(transfer, reason):
    with pytest.raises(NoAnswerError, match=reason):
        st.step_quality(transfer)


def test_static_error():
    s = control.tf("s")
    assert st.static_error(control.feedback(4 / (s + 1))).error == pytest.approx(0.2)
    assert st.static_error(control.feedback(0.7 / (s * (s + 0.3)))).astatic
    assert st.static_error(control.feedback(1 / (s + 1), 2 / s), disturbance=True).astatic


def test_a_very_high_gain_is_no_integrator():
    found = st.static_error(control.feedback(1e10 / (control.tf("s") + 1)))
    assert not found.astatic
    assert found.error == pytest.approx(1 / (1 + 1e10), rel=1e-5, abs=0)


def test_unclear_modes_stay_unnamed(case):
    a = case("ex2_longitudinal")[0]["a"]
    neutral = st.modes(st.longitudinal_matrices(a | {"a24": 0.35}))
    assert not neutral
    assert sum(len(mode.roots) for mode in neutral.unnamed) == 4
    with pytest.raises(InputError, match="No root is clearly"):
        neutral["phugoid"]
    overdamped = st.modes(st.longitudinal_matrices(a | {"a22": -6.0}))["short_period"]
    assert overdamped.damping > 1
    assert overdamped.period is None
    assert not st.modes(st.longitudinal_matrices(a).A)
    assert not st.modes_of_polynomial(np.polymul([1, 0.2, 4], [1, 0.5, 0.2]), "lateral")


def test_names_survive_a_loop_closed_by_python_control(example_2):
    servo = control.tf2ss([1], [0.05, 1], inputs="q", outputs="elevator")
    loop = control.interconnect([example_2, servo], inputs="Mzd", outputs="q", check_unused=False)
    found = st.modes(loop)
    assert found["short_period"].damping > 0.8
    assert len(found.unnamed) == 1


def rated(a=None, b=None, **options):
    """Rate a model whose roots are set directly by its coefficients."""
    matrices = st.longitudinal_matrices(a) if a else st.lateral_matrices(b)
    options = {"aircraft_class": "I", "category": "A", "airspeed": 98.0665} | options
    return {name: x.level for name, x in st.flying_qualities(matrices, **options).ratings.items()}


def pitching(frequency=3.0, damping=0.7, lift=1.0, drag=0.02):
    a22 = lift - 2 * damping * frequency
    a = {"a22": a22, "a24": -(frequency**2) - a22 * lift, "a34": lift, "a25": -1.0}
    return a | {"a11": -drag, "a13": -9.81, "a31": 2e-4}


@pytest.mark.parametrize(
    ("a", "options", "name", "level"),
    [
        (pitching(damping=0.36), {}, "short_period_damping", 1),
        (pitching(damping=0.33), {}, "short_period_damping", 2),
        (pitching(damping=0.33), {"category": "B"}, "short_period_damping", 1),
        (pitching(damping=1.4), {}, "short_period_damping", 2),
        (pitching(damping=0.22), {}, "short_period_damping", 3),
        (pitching(damping=0.14), {}, "short_period_damping", 4),
        (pitching(frequency=1.7), {}, "short_period_frequency", 1),  # n/α is 10
        (pitching(frequency=1.65), {}, "short_period_frequency", 2),
        (pitching(frequency=6.1), {}, "short_period_frequency", 2),
        (pitching(frequency=10.1), {}, "short_period_frequency", 3),
        (pitching(frequency=1.2), {}, "short_period_frequency", 4),
        (pitching(frequency=0.9, lift=0.1), {}, "short_period_frequency", 2),
        (pitching(), {"airspeed": None}, "short_period_frequency", None),
        (pitching(), {}, "phugoid", 1),
        (pitching(drag=0.002), {}, "phugoid", 2),
        (pitching(drag=-0.02), {}, "phugoid", 3),
        (pitching(drag=-0.03), {}, "phugoid", 4),
    ],
)
def test_longitudinal_levels(a, options, name, level):
    assert rated(a, **options)[name] == level


def yawing(frequency=2.0, damping=0.3, lag=0.5, dihedral=0.0):
    b = {"b22": -2 * damping * frequency, "b24": -(frequency**2), "b11": -1 / lag}
    return b | {"b14": -dihedral}


@pytest.mark.parametrize(
    ("b", "options", "name", "level"),
    [
        (yawing(), {}, "dutch_roll", 1),
        (yawing(), {"aircraft_class": "IV", "combat": True}, "dutch_roll", 2),
        (yawing(1.1, 0.3), {}, "dutch_roll", 2),  # ζωn governs
        (yawing(0.9, 0.5), {}, "dutch_roll", 2),
        (yawing(0.9, 0.5), {"aircraft_class": "III"}, "dutch_roll", 1),
        (yawing(0.45, 0.72), {"aircraft_class": "III"}, "dutch_roll", 1),
        (yawing(dihedral=80.0), {}, "dutch_roll", 2),  # much bank for little sideslip
        (yawing(damping=0.01), {}, "dutch_roll", 3),
        (yawing(damping=-0.01), {}, "dutch_roll", 4),
        (yawing(lag=1.2), {}, "roll", 2),
        (yawing(lag=1.2), {"category": "B"}, "roll", 1),
        (yawing(lag=1.2), {"category": "C", "aircraft_class": "II-C"}, "roll", 2),
        (yawing(lag=4.0), {"category": "B"}, "roll", 3),
        (yawing() | {"b12": -1.3, "b35": -0.1}, {}, "spiral", 2),
    ],
)
def test_lateral_levels(b, options, name, level):
    assert rated(b=b, **options)[name] == level
