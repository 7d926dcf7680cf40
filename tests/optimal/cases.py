"""The worked examples and benchmarks, each from the plain guess of its reference entry."""

import json
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator

from phugoid import Model
from phugoid.math import array, cos, cosh, exp, log, maximum, minimum, sin, sqrt, tanh, where
from phugoid.optimal import Problem

_FILE = Path(__file__).parent.parent / "reference" / "optimal-control.json"
_REFERENCE = json.loads(_FILE.read_text(encoding="utf-8"))
CASES = {case["id"]: case for case in _REFERENCE["examples"] + _REFERENCE["benchmarks"]}


def integrator(start=1.0, bounds=None, rate=lambda x, u: u):
    model = Model("integrator")
    x = model.state("x", start)
    u = model.control("u", bounds=bounds)
    model.phase("motion", {"x": rate(x, u)})
    return model, x, u


def double_integrator(start, bounds=None):
    model = Model("double integrator")
    x = model.state("x", start[0])
    v = model.state("v", start[1])
    u = model.control("u", bounds=bounds)
    model.phase("motion", {"x": v, "v": u})
    return model, x, v, u


def bead(metre=1.0, second=1.0):
    model = Model("bead")
    x = model.state("x", 0.0)
    y = model.state("y", 10.0 * metre)
    v = model.state("v", 0.0)
    theta = model.control("theta", bounds=(0.0, np.pi))
    g = model.parameter("g", 9.80665 * metre / second**2)
    model.phase("slide", {"x": v * sin(theta), "y": -v * cos(theta), "v": g * cos(theta)})
    return model, x, y, v


def brachistochrone(metre=1.0, second=1.0):
    model, x, y, _ = bead(metre, second)
    problem = Problem(model, duration=(0.5 * second, 10.0 * second))
    problem.require(problem.final(x) == 10.0 * metre, problem.final(y) == 5.0 * metre)
    problem.minimize(problem.duration)
    problem.guess(duration=2.0 * second, v=(0.0, 9.9 * metre / second), theta=(0.087, 1.75))
    return problem


def gradient_stop():
    model, x, _, _ = bead()
    problem = Problem(model, duration=(0.5, 10.0))
    problem.require(problem.final(x) == 10.0)
    problem.minimize(problem.duration)
    problem.guess(duration=2.0, theta=0.6, v=(0.0, 9.9))
    return problem


def winged_ascent():
    data = CASES["winged_ascent"]["data"]
    model = Model("rocket aeroplane")
    v, theta, h, _, m = map(model.state, data["states"], data["initial"])
    alpha = model.control("alpha", bounds=data["alpha_bounds"])
    w = model.control("w", bounds=data["w_bounds"])
    radius = data["R"]
    slope = data["c_alpha"]
    force = 0.5 * 1.225 * exp(-h / 7200) * v**2 * data["S"]
    thrust = data["u_e"] * w
    g = data["g0"] * (radius / (radius + h)) ** 2
    drag = force * (data["c_x0"] + 2 * data["B"] * slope**2 * (1 - cos(alpha)))
    turning = (thrust + force * slope) * sin(alpha) / (m * v)
    rates = {
        "v": (thrust * cos(alpha) - drag) / m - g * sin(theta),
        "theta": turning - (g / v - v / (radius + h)) * cos(theta),
        "h": v * sin(theta),
        "range": v * radius * cos(theta) / (radius + h),
        "m": -w,
    }
    model.phase("ascent", rates)
    problem = Problem(model, duration=(0.0, None))
    final = problem.final
    problem.require(final(theta) == 0.0, final(h) == 40_000.0, final(m) == 4000.0)
    problem.maximize(final(v))
    problem.guess(duration=100.0, v=(250.0, 2000.0), range=(0.0, 1e5), alpha=0.05, w=60.0)
    return problem


def lq_general(constrained=False):
    data = CASES["lq_general"]["data"]
    A, B, Q, N, P, R1, l1, l2, l3 = (
        np.array(data[key]) for key in ("A", "B", "Q", "N", "P", "R1", "l1", "l2", "l3")
    )
    model = Model("forced oscillator")
    x = model.state("x", data["x0"])
    u = model.control("u", [0.0])
    model.phase("motion", {"x": A @ x + B @ u + [0.0, sin(model.time)]})
    problem = Problem(model, duration=2.0)
    running = l2 @ x + l3 @ u + (x @ Q @ x + 2 * x @ N @ u + u @ P @ u) / 2
    problem.minimize(problem.final(l1 @ x + x @ R1 @ x / 2) + problem.integral(running))
    if constrained:
        problem.require(problem.final(x[0]) == 0.5)
    return problem


def roll_autopilot(duration=np.inf):
    model = Model("roll")
    omega = model.state("omega", 0.2)
    gamma = model.state("gamma", 0.5)
    delta = model.control("delta")
    model.phase("roll", {"omega": -2 * omega + 10 * delta, "gamma": omega})
    problem = Problem(model, duration=duration)
    problem.minimize(problem.integral(omega**2 + 4 * gamma**2 + 4 * delta**2) / 2)
    return problem


def state_arc():
    model, x, u = integrator()
    problem = Problem(model, duration=4.0)
    problem.require(problem.final(x) == 1.0, x >= 0.6)
    problem.minimize(problem.integral(x**2 + u**2) / 2)
    return problem


def mixed_arc():
    model, x, u = integrator()
    problem = Problem(model, duration=2.0)
    problem.require(u <= x)
    problem.minimize(-2 * problem.final(x) + problem.integral(u**2) / 2)
    return problem


def parameter():
    model = Model("geared")
    x = model.state("x", 0.0)
    u = model.control("u")
    p = model.parameter("p", 1.0, bounds=(0.0, None))
    model.phase("motion", {"x": p * u})
    problem = Problem(model, duration=1.0)
    problem.free(p)
    problem.require(problem.final(x) == 1.0)
    problem.minimize(8 * p**2 + problem.integral(u**2) / 2)
    return problem


def bang_bang():
    model, x, v, _ = double_integrator((1.0, 0.0), (-1.0, 1.0))
    problem = Problem(model, duration=(0.0, None))
    problem.require(problem.final(x) == 0.0, problem.final(v) == 0.0)
    problem.minimize(problem.integral(1.0))
    return problem


def staging():
    model = Model("two stages")
    v = model.state("v", 0.0)
    m = model.state("m", 1.0, bounds=(0.01, None))
    model.phase("burn", {"v": 1 / m, "m": -1.0})
    problem = Problem(model, duration=(0.0, 1.0))
    used = problem.initial(m) - m
    second = problem.add_phase(duration=(0.0, 1.0), jump={"m": m - 0.1 * used})
    problem.require(second.final(m) - 0.1 * (second.initial(m) - second.final(m)) == 0.04)
    problem.maximize(problem.final(v))
    return problem


def conjugate(duration, fixed_end=True):
    model, x, u = integrator(0.0)
    problem = Problem(model, duration=duration)
    if fixed_end:
        problem.require(problem.final(x) == 0.0)
    problem.minimize(problem.integral(u**2 - x**2) / 2)
    return problem


def scalar_lq():
    model, x, u = integrator()
    problem = Problem(model, duration=1.0)
    problem.minimize(problem.integral(x**2 + u**2) / 2)
    return problem


def penalty():
    model, x, u = integrator(0.0)
    problem = Problem(model, duration=1.0)
    problem.require(problem.final(x) == 1.0)
    problem.minimize(problem.integral(u**2) / 2)
    return problem


def quasilinear():
    model, x, u = integrator(rate=lambda x, u: u - x**3)
    problem = Problem(model, duration=1.0)
    problem.require(problem.final(x) == 0.0)
    problem.minimize(problem.integral(x**2 + u**2) / 2)
    return problem


def bryson_denham(limit=1 / 9):
    model, x, v, u = double_integrator((0.0, 1.0))
    problem = Problem(model, duration=1.0)
    problem.require(problem.final(x) == 0.0, problem.final(v) == -1.0, x <= limit)
    problem.minimize(problem.integral(u**2) / 2)
    return problem


def goddard():
    data = CASES["goddard"]["data"]
    model = Model("sounding rocket")
    h, v, m = map(model.state, data["states"], data["initial"])
    thrust = model.control("T", bounds=(0.0, data["T_max"]))
    drag = data["k"] * v**2 * exp(-h / data["h0"])
    model.phase("climb", {"h": v, "v": (thrust - drag) / m - data["g"], "m": -thrust / data["c"]})
    problem = Problem(model, duration=(0.0, None))
    problem.require(problem.final(m) == 1.0)
    problem.maximize(problem.final(h))
    problem.guess(duration=40.0, h=(0.0, 18_000.0), T=(data["T_max"], 0.0))
    return problem


def hang_glider():
    data = CASES["hang_glider"]["data"]
    model = Model("hang glider")
    x, y, v_x, v_y = map(model.state, data["states"], data["initial"])
    c_l = model.control("C_L", 1.0, bounds=data["C_L_bounds"])
    core = (x / data["R"] - 2.5) ** 2
    rise = v_y - data["u_M"] * (1 - core) * exp(-core)
    per_speed = 0.5 * data["rho"] * data["S"] * sqrt(v_x**2 + rise**2) / data["m"]
    lift = per_speed * c_l
    drag = per_speed * (data["C_0"] + data["k"] * c_l**2)
    rates = {"v_x": -lift * rise - drag * v_x, "v_y": lift * v_x - drag * rise - data["g"]}
    model.phase("glide", {"x": v_x, "y": v_y} | rates)
    problem = Problem(model, duration=data["tf_bounds"])
    problem.require(problem.final([y, v_x, v_y]) == data["final"][1:])
    problem.maximize(problem.final(x))
    problem.guess(duration=100.0, x=(0.0, 1250.0))
    return problem


def _air(altitude):
    """Density and speed of sound in the two lowest layers of the 1976 standard atmosphere."""
    g = 9.80665
    gas = 287.05287
    lapse = -0.0065
    height = 6_356_766 * altitude / (6_356_766 + altitude)
    temperature = 288.15 + lapse * minimum(height, 11_000)
    thinning = -g / (gas * lapse) * log(temperature / 288.15)
    thinning -= g * maximum(height - 11_000, 0) / (gas * temperature)
    return 101_325 * exp(thinning) / (gas * temperature), sqrt(1.4 * gas * temperature)


def _cubic(spline, at):
    """A vector-valued piecewise cubic of SciPy's as a formula."""
    piece = np.concatenate([spline.x[None, :-1, None] + 0 * spline.c[:1], spline.c])
    chosen = piece[:, 0]
    for k, knot in enumerate(spline.x[1:-1], start=1):
        chosen = where(at >= knot, piece[:, k], chosen)
    return np.polyval(list(chosen[1:]), at - chosen[0])


def _aeroplane(data, air_and_engine):
    model = Model("supersonic aeroplane")
    bounds = data["bounds"]
    h, v, gamma, m = (
        model.state(name, value, bounds=bounds[name])
        for name, value in zip(data["states"], data["initial"], strict=True)
    )
    alpha = model.control("alpha", bounds=bounds["alpha"])
    density, thrust, slope, least_drag, kappa = air_and_engine(model, h, v)
    force = 0.5 * density * v**2 * data["S"]
    g = data["g"]
    lift = force * slope * alpha
    drag = force * (least_drag + kappa * slope * alpha**2)
    rates = {
        "h": v * sin(gamma),
        "v": (thrust * cos(alpha) - drag) / m - g * sin(gamma),
        "gamma": (thrust * sin(alpha) + lift) / (m * v) - g * cos(gamma) / v,
        "m": -thrust / (g * data["I_sp"]),
    }
    model.phase("climb", rates)
    problem = Problem(model, duration=bounds["tf"])
    problem.minimize(problem.duration)
    return problem


def climb_smooth(spline="natural"):
    data = CASES["climb_smooth"]["data"]
    table = data["thrust"]
    axes = [table["mach"], table["altitude_ft"]]
    pounds = np.array(table["lbf_row_per_mach"])

    def air_and_engine(model, h, v):
        density, sound = _air(h)
        mach = model.output("mach", v / sound)
        if spline == "natural":
            bases = [CubicSpline(axis, np.eye(len(axis)), bc_type="natural") for axis in axes]
            thrust = _cubic(bases[0], mach) @ pounds @ _cubic(bases[1], h / 0.3048)
        else:
            thrust = model.table("thrust", axes, pounds, interpolation="smooth")(mach, h / 0.3048)
        below = minimum(mach, 1.15)
        above = maximum(mach - 1.15, 0.0)
        least_drag = 0.013 + 0.0144 * (1 + tanh((below - 0.98) / 0.06)) - 0.011 * above
        slope = 3.44 + cosh((below - 1) / 0.06) ** -2 - 0.96 / 0.63 * above
        kappa = 0.54 + 0.15 * (1 + tanh((below - 0.9) / 0.06)) + 0.14 * above
        return density, thrust * data["newton_per_lbf"], slope, least_drag, kappa

    problem = _aeroplane(data, air_and_engine)
    h, gamma, mach = (problem.model[name] for name in ("h", "gamma", "mach"))
    problem.require(problem.final([h, mach, gamma]) == [20_000.0, 1.0, 0.0])
    problem.require(mach >= 0.1, mach <= 1.8)
    problem.guess(duration=350.0, v=(135.964, 283.159), m=(19030.468, 16841.431))
    return problem


def climb_tables():
    data = CASES["climb_tables"]["data"]
    aero = data["aerodynamics"]
    table = data["thrust"]
    values = np.array(table["klbf_row_per_mach"], dtype=float)
    grid = np.stack(np.meshgrid(table["mach"], table["altitude_ft"], indexing="ij"), -1)
    centres = grid[~np.isnan(values)] / [1.8, 70_000]
    known = values[~np.isnan(values)]
    plane = np.column_stack([np.ones(len(known)), centres])
    cubes = np.linalg.norm(centres[:, None] - centres, axis=-1) ** 3
    system = np.block([[cubes, plane], [plane.T, np.zeros((3, 3))]])
    weights = 1000 * np.linalg.solve(system, np.append(known, np.zeros(3)))

    def air_and_engine(model, h, v):
        density, sound = _air(h * 0.3048)
        mach = model.output("mach", v * 0.3048 / sound)
        across = mach / 1.8
        up = h / 70_000
        squares = (across - centres[:, 0]) ** 2 + (up - centres[:, 1]) ** 2 + 1e-20
        thrust = weights[:-3] @ (squares * sqrt(squares)) + weights[-3:] @ array([1.0, across, up])
        columns = np.column_stack([aero["C_L_alpha"], aero["C_D0"], aero["kappa"]])
        coefficients = _cubic(PchipInterpolator(aero["mach"], columns), mach)
        return density / data["kg_m3_per_slug_ft3"], thrust, *coefficients

    problem = _aeroplane(data, air_and_engine)
    ends = [problem.model[name] for name in ("h", "v", "gamma")]
    problem.require(problem.final(ends) == data["final"][:3])
    problem.guess(duration=300.0, m=(data["initial"][3], 1150.0))
    return problem


def thrust_direction():
    """Least time to a point, with the direction of travel held to the unit circle."""
    model = Model("walker")
    place = model.state("place", [0.0, 0.0])
    heading = model.control("heading", [1.0, 0.0])
    model.phase("walk", {"place": heading})
    problem = Problem(model, duration=(0.0, None))
    problem.require(heading @ heading == 1.0, problem.final(place) == [3.0, 4.0])
    problem.minimize(problem.duration)
    return problem


def dido():
    """The greatest area under a curve of length pi/3 over a unit base: an arc of radius 1."""
    model, x, u = integrator(0.0)
    problem = Problem(model, duration=1.0)
    problem.require(problem.final(x) == 0.0, problem.integral(sqrt(1 + u**2)) == np.pi / 3)
    problem.maximize(problem.integral(x))
    problem.guess(x=(0.0, 0.1, 0.0), u=(0.5, -0.5))
    return problem


def periodic_tracking():
    """The best periodic x is sin(t) / 2, and J is pi / 2."""
    model, x, u = integrator(0.7)
    problem = Problem(model, duration=2 * np.pi)
    problem.periodic(x)
    problem.minimize(problem.integral((x - sin(model.time)) ** 2 + u**2))
    return problem


def speed_limit():
    """Full push for 1 s, 3 s at the limit, and 1 s of braking."""
    model, x, v, _ = double_integrator((0.0, 0.0), (-1.0, 1.0))
    problem = Problem(model, duration=(0.0, None))
    problem.require(problem.final([x, v]) == [4.0, 0.0], v <= 1.0)
    problem.minimize(problem.duration)
    return problem


def singular_regulator(sign=1.0):
    """Full control until x = 0 at t = 1, then singular; J is 1/3."""
    model, x, _ = integrator(1.0, (-1.0, 1.0))
    problem = Problem(model, duration=2.0)
    problem.minimize(sign * problem.integral(x**2))
    return problem


def catalyst_mixing():
    """Gunn and Thomas, 1965: J = -0.048055685, singular from 0.136299 to 0.725230."""
    model = Model("reactor")
    a = model.state("a", 1.0)
    b = model.state("b", 0.0)
    u = model.control("u", bounds=(0.0, 1.0))
    model.phase("flow", {"a": u * (10 * b - a), "b": u * (a - 10 * b) - (1 - u) * b})
    problem = Problem(model, duration=1.0)
    problem.minimize(problem.final(a + b - 1))
    return problem


def fuller():
    """The optimum switches without end; J is 0.76402 for a long enough duration."""
    model, x, _, _ = double_integrator((1.0, 0.0), (-1.0, 1.0))
    problem = Problem(model, duration=5.0)
    problem.minimize(problem.integral(x**2))
    return problem


def two_stage_rocket():
    """The stage is dropped at an event of the model; the payload then coasts to its apogee."""
    model = Model("rocket")
    h = model.state("h", 0.0)
    v = model.state("v", 0.0)
    m = model.state("m", 2.0)
    thrust = model.control("thrust", 40.0, bounds=(0.0, 60.0))
    burn = model.phase("burn", {"h": v, "v": thrust / m - 10.0, "m": -thrust / 200.0})
    burn.event("empty", m - 1.0, direction="falling", reset={"m": m - 0.3}, then="coast")
    model.phase("coast", {"h": v, "v": -10.0})
    problem = Problem(model, duration=(0.0, 20.0))
    problem.add_phase(event="empty", duration=(0.0, 50.0))
    problem.maximize(problem.final(h))
    return problem


def orbit_raising():
    """Bryson and Ho, section 2.5. The thrust angle has no bounds, and turns through 180°."""
    model = Model("spacecraft")
    r = model.state("r", 1.0)
    u = model.state("u", 0.0)
    v = model.state("v", 1.0)
    angle = model.control("angle", 0.5)
    push = 0.1405 / (1 - 0.0749 * model.time)
    rates = {"u": v**2 / r - 1 / r**2 + push * sin(angle), "v": push * cos(angle) - u * v / r}
    model.phase("transfer", {"r": u} | rates)
    problem = Problem(model, duration=3.32)
    problem.require(problem.final(u) == 0.0, problem.final(v - sqrt(1 / r)) == 0.0)
    problem.maximize(problem.final(r))
    return problem
