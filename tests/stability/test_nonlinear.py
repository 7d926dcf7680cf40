import math

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

from phugoid import InputError, Model, NoAnswerError, simulate, sweep, trim
from phugoid import stability as st
from phugoid.math import absolute, cos, cross, dot, exp, sin, sqrt, tanh, where


def said(verdict):
    return verdict.conclusion, verdict.basis


@pytest.mark.parametrize(("A", "key"), [(-0.3, "A<0"), (0.0, "A=0"), (0.3, "A>0")])
def test_the_critical_case_needs_the_direct_method(case, system, A, key):
    model, x, y = system(lambda x, y, t, A: [-y + A * x**3, x + A * y**3], A=A)
    first = st.first_approximation(model)
    assert said(first) == ("critical", "numerical")
    assert_allclose(first.roots, [1j, -1j])
    found = st.lyapunov(model, (x * x + y * y) / 2)
    assert said(found) == (case("ex4_critical_case")[1]["verdict"][key], "proof")
    x1, x2 = sympy.symbols("x1 x2", real=True)
    assert found.rate_formula == sympy.Rational(str(A)) * (x1**4 + x2**4)
    assert st.oscillator(model, parameter="A").drift(0.5)[0] == pytest.approx(3 * A * 0.5**3 / 4)


def test_first_approximation(system):
    pendulum, *_ = system(lambda x, v, t: [v, -sin(x) - 0.1 * v])
    assert st.first_approximation(pendulum).conclusion == "stable"
    assert st.first_approximation(pendulum, {"x1": math.pi}).conclusion == "unstable"
    with pytest.raises(InputError, match="not an equilibrium: the rate of x2"):
        st.first_approximation(pendulum, {"x1": 0.001})
    fold, _ = system(lambda x, t: [1 - sin(x)], 1)
    assert st.first_approximation(fold, {"x1": math.pi / 2}).conclusion == "critical"
    kink, _ = system(lambda x, t: [2 * absolute(x) - x], 1)
    assert st.first_approximation(kink).conclusion == "inconclusive"
    with pytest.raises(InputError, match="depend on time"):
        st.first_approximation(system(lambda x, t: [where(t > 5, x, -x)], 1)[0])


def test_definiteness_of_the_handbooks_functions(case, system):
    model, a, b, c = system(lambda a, b, c, t: [b, c, a], 3)
    square = a * a + b * b + c * c
    functions = [square, square + 2 * a * b + b * b, square - c**3, square + 2 * a * b]
    functions += [a * a + b * b, a, square - 2 * c * c]
    for function, wanted in zip(functions, case("ex5_definiteness")[1]["verdict"], strict=True):
        found = st.definiteness(model, function)
        local = " (locally)" * (found.conclusion == "positive definite" and not found.everywhere)
        assert (found.conclusion + local, found.basis) == (wanted, "proof")


@pytest.mark.parametrize(
    ("function", "wanted"),
    [
        (lambda x, y: x * x + y**4 + x * y**3, ("positive definite", "proof")),
        (lambda x, y: x * x - y**4, ("indefinite", "proof")),
        (lambda x, y: cos(x) - y * y, ("negative definite", "proof")),
        (lambda x, y: (x - 1.37 * y + y * y) ** 2, ("positive semidefinite", "proof")),
        (lambda x, y: -y * y * (1 - x * x), ("negative semidefinite", "proof")),
        (lambda x, y: (y - x * x) * (y - 3 * x * x), ("indefinite", "sampled")),  # Peano's
        (lambda x, y: x**4 + y**4 - x**3 * y, ("positive definite", "sampled")),
        (
            lambda x, y: where(x > 1.37 * y, 1, 2) * (x - 1.37 * y) ** 2,
            ("positive semidefinite", "sampled"),
        ),
        (lambda x, y: sqrt(x) + y * y, ("inconclusive", "sampled")),
    ],
)
def test_harder_signs(system, function, wanted):
    model, x, y = system(lambda x, y, t: [y, x])
    assert said(st.definiteness(model, function(x, y))) == wanted


def test_no_proved_sign_is_contradicted_near_the_point(system):
    model, x, y = system(lambda x, y, t: [y, x])
    rng, proofs = np.random.default_rng(0), 0
    powers = [(2, 0), (1, 1), (0, 2), (2, 1), (1, 2), (4, 0), (0, 4), (2, 2), (1, 3)]
    near = rng.standard_normal((2, 4000)) * 10 ** rng.uniform(-6, -2.5, (2, 4000))
    for weights in rng.choice([-1, 0, 1, 2], (60, len(powers)), p=[0.1, 0.5, 0.3, 0.1]).tolist():

        def function(x, y, weights=weights):
            return sum(w * x**i * y**j for w, (i, j) in zip(weights, powers, strict=True))

        found, values = st.definiteness(model, function(x, y)), function(*near)
        if found.basis == "proof" and found.conclusion != "indefinite":
            proofs += 1
            assert (values * (1 if found.keeps("positive") else -1) >= 0).all()
    assert proofs > 15


def test_functions_of_time(case, system):
    model, x, y = system(lambda x, y, t: [-x, -y])
    t, wanted = model.time, case("ex7_ex8_time_varying")[1]
    found = [st.decrescence(model, f) for f in (sin(t) * (x + y), sin(t * (x + y)))]
    assert [v.conclusion == "decrescent" for v in found] == wanted["ex7_decrescent"]
    assert [v.basis for v in found] == ["proof", "sampled"]
    for factor, verdict in zip((2 + sin(t), sin(t) - 2, exp(-t)), wanted["ex8"], strict=True):
        assert said(st.definiteness(model, factor * (x * x + y * y))) == (verdict, "proof")
    V = x * x + y * y + (x + sin(t) * y) ** 2 * 9
    assert st.definiteness(model, V).basis == "sampled"
    assert st.definiteness(model, V, bound=x * x + y * y).conclusion == "positive definite"


def test_time_varying_systems(system):
    model, x, y = system(lambda x, y, t: [-x + sin(t) * y, -(2 + cos(t)) * y])
    assert said(st.lyapunov(model, x * x + y * y)) == ("asymptotically stable", "proof")
    fading, x = system(lambda x, t: [-exp(-t) * x], 1)
    assert said(st.lyapunov(fading, x * x)) == ("stable", "proof")
    growing, x = system(lambda x, t: [x / 4], 1)
    assert st.lyapunov(growing, exp(-growing.time) * x * x).conclusion == "inconclusive"


def test_pendulums(system):
    model, x, v = system(lambda x, v, t: [v, -sin(x) - v * absolute(v) / 3])
    energy = v * v / 2 - cos(x)
    assert said(st.lyapunov(model, energy)) == ("stable", "proof")
    assert st.lyapunov(model, energy, {"x1": math.pi}).conclusion == "inconclusive"
    model, x, v = system(lambda x, v, t: [v, -sin(x)])
    assert said(st.lyapunov(model, (x - math.pi) * v, {"x1": math.pi})) == ("unstable", "proof")


def test_a_table_is_never_a_proof():
    model = Model()
    x = model.state("x")
    model.phase("motion", {"x": model.table("pull", [-1, 0, 1], [2, 0, -1])(x)})
    found = st.lyapunov(model, x * x)
    assert said(found) == ("asymptotically stable", "sampled")
    assert "as far as sampling shows" in found.reason
    assert st.region_of_attraction(model, method="proof").conclusion == "inconclusive"


def test_stability_in_some_variables(system):
    model, x, _ = system(lambda x, y, t: [-x * y * y, y])
    assert said(st.lyapunov(model, x * x, variables=["x1"])) == ("stable in x1", "proof")
    assert st.lyapunov(model, x * x, variables=["x2"]).conclusion == "inconclusive"
    model, x, _ = system(lambda x, y, t: [-x * (1 - y * y), y])  # y runs away, and then x does
    assert st.lyapunov(model, x * x, variables=["x1"]).conclusion == "inconclusive"


def test_chetaev(system):
    model, x, y = system(lambda x, y, t: [x + x * y, y * y * x - y / 4])
    assert said(st.chetaev(model, x * x - y * y)) == ("unstable", "proof")
    model, x, y = system(lambda x, y, t: [x * x, y * y])
    assert st.chetaev(model, x * y).conclusion == "inconclusive"
    assert said(st.chetaev(model, x * y, within=[x, y])) == ("unstable", "sampled")
    model, x, y = system(lambda x, y, t: [-x, -y])
    assert st.chetaev(model, x * x - y * y).conclusion == "inconclusive"
    with pytest.raises(InputError, match="factor of V"):
        st.chetaev(model, x * x - y * y, within=[x])


def satellite(inertia):
    model, J = Model("satellite"), np.array(inertia, dtype=float)
    w, b, g = model.state("w", [0, 1, 0]), model.state("b", [0, 1, 0]), model.state("g", [0, 0, 1])
    spin = (3 * cross(g, J * g) - cross(w, J * w)) / J
    model.phase("orbit", {"w": spin, "b": cross(b, w), "g": cross(g, w) + cross(b, g)})
    jacobi = dot(w, J * w) / 2 - dot(b, J * w) + 1.5 * dot(g, J * g)
    return model, [jacobi, dot(b, b), dot(g, g), dot(b, g)]


def test_gravity_gradient_by_first_integrals(case):
    given, wanted = case("ex6_gravity_gradient")
    inertia = [given["Ix"], given["Iy"], given["Iz"]]
    model, integrals = satellite(inertia)
    assert said(st.first_integrals(model, integrals)) == ("stable", "proof")
    frequencies = [x.imag for x in st.first_approximation(model).roots if x.imag > 1e-6]
    assert_allclose(sorted(frequencies), sorted([wanted["pitch_freq"], *wanted["roll_yaw_freqs"]]))
    slip = model["w"] - model["b"]
    V = dot(slip, np.array(inertia) * slip) / 2
    V += sum(c * model[x[0]][int(x[1]) - 1] ** 2 for x, c in wanted["V_coefficients"].items())
    assert st.lyapunov(model, V).rate_formula == wanted["Vdot"]
    assert st.first_integrals(*satellite([2, 4, 3])).conclusion == "inconclusive"
    assert "integral 1 is not shown" in st.first_integrals(model, [dot(slip, slip)]).reason


@pytest.mark.parametrize(("axis", "verdict"), [(0, "stable"), (1, "inconclusive"), (2, "stable")])
def test_a_free_body_spins_stably_about_its_extreme_axes(axis, verdict):
    model, J = Model(), np.array([1.0, 2.0, 3.0])
    w = model.state("w", np.eye(3)[axis])
    model.phase("spin", {"w": -cross(w, J * w) / J})
    assert st.first_integrals(model, [dot(w, J * w), dot(J * w, J * w)]).conclusion == verdict


def test_region_of_attraction(case, system):
    model, *_ = system(lambda x, y, t: [-y, x + (x * x - 1) * y])
    wanted = case("region_of_attraction")[1]
    proved, sampled = (st.region_of_attraction(model, method=x) for x in (None, "sampled"))
    assert (proved.basis, sampled.basis) == ("proof", "sampled")
    assert_allclose(proved.P, wanted["P"])
    assert proved.level == pytest.approx(wanted["level_norm_bound"], rel=1e-7)
    assert sampled.level == pytest.approx(wanted["level_supremum"], rel=1e-7)
    angles = np.linspace(0, 2 * np.pi, 40)
    edge = np.linalg.solve(np.linalg.cholesky(sampled.P).T, [np.cos(angles), np.sin(angles)])
    starts = dict(zip(["x1", "x2"], edge * math.sqrt(sampled.level), strict=True))
    assert np.abs(sweep(model, starts, until=40).final["x1"]).max() < 1e-6
    assert st.region_of_attraction(system(lambda x, t: [-x], 1)[0]).level == math.inf
    assert st.region_of_attraction(system(lambda x, t: [-sin(x)], 1)[0]).reach[
        "x1"
    ] == pytest.approx(math.pi)
    with pytest.raises(NoAnswerError, match="stable first approximation"):
        st.region_of_attraction(system(lambda x, t: [x], 1)[0])


def test_persistent_disturbances(case, system):
    given, wanted = case("persistent_disturbance")
    model, *_ = system(lambda x, v, t, d, c: [v, -2 * x - 3 * v + d + c * x * x], d=0.0, c=0.0)
    found = st.disturbance_bounds(model, {"d": given["eps"]})
    assert said(found) == ("bounded", "proof")
    assert_allclose(list(found.worst_case.values()), wanted["worst_case_per_state"], rtol=1e-7)
    assert_allclose(found.P, wanted["P"])
    assert found.norm_bound == pytest.approx(wanted["ultimate_norm_bound"], rel=1e-7)
    assert st.disturbance_bounds(model, {"d": 0.1}, {"c": 0.3}).norm_bound > found.norm_bound
    assert st.disturbance_bounds(model, {"d": 0.1}, {"c": 20}).conclusion == "inconclusive"
    assert st.disturbance_bounds(model, {"c": 0.1}).norm_bound is None


def test_finite_time(case, system):
    model, *_ = system(lambda x, y, t: [(t / 2 - 1) * x + y, (t / 2 - 1) * y - x])
    found, wanted = st.finite_time(model, horizon=5, P=np.eye(2)), case("finite_time")[1]
    assert_allclose([found.tau_monotone, found.tau_exit], list(wanted.values()), rtol=1e-6)
    practical = st.finite_time(model, horizon=6, P=np.eye(2), limit=math.exp(1.25))
    assert practical.tau_exit == pytest.approx(5)
    short = st.finite_time(model, horizon=1.5)
    assert (short.conclusion, short.tau_monotone, short.tau_exit) == ("stays inside", None, None)


def test_frozen_roots_mislead(case, system):
    def rates(x, y, t):
        c, s = cos(t), sin(t)
        return [
            (1.5 * c * c - 1) * x + (1 - 1.5 * s * c) * y,
            (-1 - 1.5 * s * c) * x + (1.5 * s * s - 1) * y,
        ]

    (model, *_), wanted = system(rates), case("frozen_coefficients_mislead")[1]
    found = st.finite_time(model, horizon=3)
    assert_allclose(found.frozen_roots.real, -0.25)
    assert_allclose(found.P, wanted["default_P"], rtol=1e-6)
    assert_allclose(
        [found.tau_monotone, found.tau_exit],
        [wanted["tau_monotone"], wanted["tau_exit"]],
        rtol=1e-6,
    )
    orbit = st.periodic_orbit(model, period=math.pi)
    assert orbit.conclusion == "unstable"
    assert_allclose(orbit.multipliers, [complex(*x) for x in wanted["multipliers"]], rtol=1e-6)


def test_poincare_series(case, system):
    model, *_ = system(
        lambda x, v, t, mu, c, k: [v, cos(t) - c * v - k * x - mu * x**3], mu=0.05, c=0.5, k=2
    )
    wanted, options = case("poincare_duffing")[1], {"parameter": "mu", "period": 2 * math.pi}
    found = st.poincare_series(model, order=2, **options)
    for k in (0, 1):
        assert_allclose([x[0] for x in found.terms[k].values()], wanted[f"x0_order{k}"], rtol=1e-6)
    assert_allclose(list(found.orbit.start.values()), wanted["x0_periodic"], rtol=1e-6)
    assert_allclose(
        found.orbit.multipliers, [complex(*x) for x in wanted["multipliers"]], rtol=1e-6
    )
    halved = st.poincare_series(model, {"mu": 0.025}, order=2, **options)
    assert found.gap / halved.gap == pytest.approx(8, rel=0.15)
    with pytest.raises(NoAnswerError, match="Resonance"):
        st.poincare_series(model, {"c": 0, "k": 4}, **options)
    with pytest.raises(InputError, match="do not repeat"):
        st.periodic_orbit(model, period=6)


def test_van_der_pol(case, system):
    model, *_ = system(lambda x, v, t, mu: [v, mu * (1 - x * x) * v - x], mu=1.0)
    wanted = case("van_der_pol")[1]
    for guess in (6, 13, 33):
        orbit = st.periodic_orbit(model, {"x1": 2.0}, period=guess)
        assert said(orbit) == ("asymptotically stable", "numerical")
        assert orbit.period == pytest.approx(wanted["period"], rel=1e-6)
        assert_allclose(orbit.multipliers, wanted["multipliers"], rtol=1e-6)
    assert orbit.run.maximum("x1").value == pytest.approx(wanted["amplitude"], rel=1e-6)
    with pytest.raises(NoAnswerError):
        st.periodic_orbit(model, {"x1": 2.0, "mu": -30.0}, period=0.5)
    slow, r = st.oscillator(model, {"x1": 0.5, "mu": 0.02}, parameter="mu"), np.array([0.5, 3.0])
    assert_allclose(slow.drift(r)[0], 0.02 * r * (4 - r * r) / 8)
    (cycle,) = slow.limit_cycles(10)
    assert (cycle.conclusion, cycle.amplitude) == ("stable", pytest.approx(2))
    found = st.average(slow.model, parameter="mu", period=slow.period, until=100, order=2)
    simulated = simulate(model, until=100, initial={"x1": 0.5}, parameters={"mu": 0.02}).final["x1"]
    end = found.at(100.0)
    assert end["amplitude"] * math.cos(100 + end["angle"]) == pytest.approx(simulated, abs=2e-4)


def test_orbits_of_a_conservative_pendulum(case, system):
    model, x, v = system(lambda x, v, t: [v, -sin(x)])
    for options in ({"reversing": ["x2"], "fixed": ["x1"]}, {"integrals": [v * v / 2 - cos(x)]}):
        orbit = st.periodic_orbit(model, {"x1": 1.0}, period=6, **options)
        assert orbit.period == pytest.approx(case("symmetric_orbit")[1]["period"], rel=1e-7)
        assert orbit.conclusion == "critical"
    with pytest.raises(NoAnswerError, match="equilibrium"):
        st.periodic_orbit(model, period=6)


def test_an_orbit_with_impacts():
    hopper = Model()
    h, v = hopper.state("h", 1.2), hopper.state("v", 0.0)
    hopper.phase("flight", {"h": v, "v": -2.0}).event(
        "push", h, direction="falling", reset={"v": 1 - v / 2}
    )
    orbit = st.periodic_orbit(hopper, period=2.2)
    assert orbit.period == pytest.approx(2)
    assert_allclose(orbit.multipliers, [1, 0.5], rtol=1e-7)


def test_second_order_averaging(system):
    model, _ = system(lambda x, t, mu: [mu * (x * cos(t) + x * x * sin(t) - x)], 1, mu=0.1)
    for order in (1, 2):
        found = [
            st.average(
                model,
                {"x1": 0.8, "mu": mu},
                parameter="mu",
                period=2 * math.pi,
                until=2 / mu,
                order=order,
            )
            for mu in (0.02, 0.01)
        ]
        assert found[0].error["x1"] / found[1].error["x1"] == pytest.approx(2**order, rel=0.1)
    x, t = 0.7, 0.4
    terms = {name: value[0] for name, value in found[0].terms([x], t).items()}
    assert terms == pytest.approx({"A1": -x, "A2": x * x / 2, "u1": x * sin(t) - x * x * cos(t)})
    assert st.jacobians(found[0].model, {"x1": x}).A[0, 0] == pytest.approx(-0.1 + 0.01 * x)
    with pytest.raises(InputError, match="must vanish"):
        st.average(
            system(lambda x, t, mu: [mu - tanh(x + 1)], 1, mu=0.1)[0],
            parameter="mu",
            period=1,
            until=1,
        )


def test_low_thrust_spiral(case, system):
    def rates(a, b, z, phi, mu):  # x = 1/z² + a·cos φ + b·sin φ
        x, slope = 1 / z**2 + a * cos(phi) + b * sin(phi), b * cos(phi) - a * sin(phi)
        gain = mu / (x * x * z * sqrt(x * x + slope * slope))
        return [2 * gain / z**3 * cos(phi), 2 * gain / z**3 * sin(phi), gain]

    given, wanted = case("ex9_low_thrust_spiral")
    model, angles = system(rates, 3, mu=given["mu"])[0], np.array(given["phi"], dtype=float)
    found = st.average(model, {"x3": 1.0}, parameter="mu", period=2 * math.pi, until=150)
    a, b, z = [found.direct.at(angles)[f"x{k}"] for k in (1, 2, 3)]
    assert_allclose(
        1 / z**2 + a * np.cos(angles) + b * np.sin(angles), wanted["x_exact"], rtol=1e-7
    )
    assert_allclose(st.low_thrust_spiral(given["mu"], angles), wanted["x_averaged"], rtol=1e-7)
    assert_allclose(
        found.terms([1e-6, 0, 1.1])["A1"], [-3e-6 * 1.1**4, 0, 1.1**5], rtol=1e-6, atol=1e-13
    )
    with pytest.raises(InputError, match="escape"):
        st.low_thrust_spiral(0.001, 250)


def test_an_equilibrium_on_a_guard_is_refused(system):
    model, x = system(lambda x, t: [-x], 1)
    model.event("kick", x - 5, reset={"x1": 10.0})
    assert "events are left out" in st.region_of_attraction(model).reason
    model.event("trap", x, reset={"x1": 10.0})
    with pytest.raises(InputError, match="guard of event 'trap'"):
        st.lyapunov(model, x * x)
    assert st.first_approximation(model).conclusion == "inconclusive"


def test_first_approximation_allows_for_how_well_the_point_is_known(system):
    fold, _ = system(lambda x, t: [x * x], 1)
    assert (
        st.first_approximation(fold, trim(fold, free="x1", guess={"x1": -1})).conclusion
        == "critical"
    )
    stiff, *_ = system(lambda x, y, t: [-1e6 * x, 1e-4 * y])
    assert st.first_approximation(stiff).conclusion == "unstable"
    kinked, *_ = system(lambda x, y, t: [-1e6 * x, absolute(y) / 2 - y])
    assert "kink" in st.first_approximation(kinked).reason


def test_a_rise_that_fades_is_no_instability(system):
    still, x = system(lambda x, t: [0 * x], 1)
    assert st.chetaev(still, x * x * (2 - 1 / (1 + still.time))).conclusion == "inconclusive"


def test_an_orbit_forced_by_its_events(system):
    model, x = system(lambda x, t: [x / 10], 1)
    model.event("kick", sin(model.time - 1), direction="rising", reset={"x1": x - 1})
    orbit, gain = st.periodic_orbit(model, period=2 * math.pi), math.exp(0.2 * math.pi)
    assert orbit.conclusion == "unstable"
    assert_allclose(orbit.multipliers, [gain])
    assert orbit.start["x1"] == pytest.approx(gain * math.exp(-0.1) / (gain - 1))
    with pytest.raises(InputError, match="events do not repeat"):
        st.periodic_orbit(model, period=6)


def test_modes_that_do_not_return_are_noticed():
    model = Model()
    h, v, gravity = model.state("h", 1.2), model.state("v"), model.mode("gravity", 2.0)
    model.phase("flight", {"h": v, "v": -gravity})
    growing, stored = model.copy(), model.copy()
    growing.event("push", h, direction="falling", reset={"v": 1 - v / 2, "gravity": gravity + 1})
    with pytest.raises(NoAnswerError, match="not after two"):
        st.periodic_orbit(growing, period=2.2)
    stored.event("push", h, direction="falling", reset={"v": 2.0, "gravity": -v})
    assert st.periodic_orbit(stored, {"h": 1.0}, period=2).conclusion == "inconclusive"


def test_averaging_refuses_fast_rates_that_vanish_only_at_the_start(system):
    model, _ = system(lambda x, t, mu: [mu * (1 + cos(t)) - x], 1, mu=0.01)
    with pytest.raises(InputError, match="must vanish"):
        st.average(model, parameter="mu", period=2 * math.pi, until=50)
