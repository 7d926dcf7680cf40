"""Trim and modes at 1000 flight conditions, against python-control on the same equations."""

import math
from functools import partial

import numpy as np

from benchmarks.measuring import duration, seconds, show, show_target
from phugoid.aircraft import Earth, Start, Steady, boeing_747, rigid_body, trim_flight, trim_flights
from phugoid.math import array
from phugoid.stability import jacobians, modes
from phugoid.world.atmosphere import ConstantAtmosphere

GRAVITY = 9.81
SPEEDS, DENSITIES = (
    axis.ravel() for axis in np.meshgrid(np.linspace(200, 260, 40), np.linspace(0.3, 0.45, 25))
)


def plain_equations(vehicle):
    """The 747 in eight states and scalar arithmetic, the quickest form that Python offers."""
    c = vehicle.coefficients
    mass = vehicle.mass_kg
    area = vehicle.area_m2
    chord = vehicle.chord_m
    span = vehicle.span_m
    reference = vehicle.reference_airspeed_m_s
    Ix, Iy, Iz, Ixz = vehicle.inertia_kg_m2

    def rates(time, states, controls, parameters):
        V, alpha, q, theta, beta, p, r, phi = states.tolist()
        de, da, dr = controls.tolist()
        sin = math.sin
        cos = math.cos
        force = 0.5 * parameters["density"] * V * V * area
        u = V * cos(alpha) * cos(beta)
        v = V * sin(beta)
        w = V * sin(alpha) * cos(beta)
        change = V / reference - 1
        long = chord / (2 * V)
        wide = span / (2 * V)
        down = cos(theta)
        CX = c["CX_u"] * change + c["CX_alpha"] * alpha + c["CX_de"] * de
        CY = c["CY_beta"] * beta + c["CY_dr"] * dr
        CZ = c["CZ_0"] + c["CZ_u"] * change + c["CZ_alpha"] * alpha + c["CZ_de"] * de
        du = r * v - q * w - GRAVITY * sin(theta) + force * CX / mass
        dv = p * w - r * u + GRAVITY * down * sin(phi) + force * CY / mass
        dw = q * u - p * v + GRAVITY * down * cos(phi) + force * (CZ + c["CZ_q"] * long * q) / mass
        lag = force * c["CZ_alphadot"] * long / mass
        square = u * u + w * w
        dalpha = (u * dw - w * du) / (square - u * lag)
        dw += lag * dalpha
        dV = (u * du + v * dv + w * dw) / V
        Cm = c["Cm_u"] * change + c["Cm_alpha"] * alpha + c["Cm_de"] * de
        Cm += long * (c["Cm_q"] * q + c["Cm_alphadot"] * dalpha)
        Cl = c["Cl_beta"] * beta + c["Cl_da"] * da + c["Cl_dr"] * dr
        Cn = c["Cn_beta"] * beta + c["Cn_da"] * da + c["Cn_dr"] * dr
        L = force * span * (Cl + wide * (c["Cl_p"] * p + c["Cl_r"] * r))
        N = force * span * (Cn + wide * (c["Cn_p"] * p + c["Cn_r"] * r))
        L = L + Ixz * p * q + (Iy - Iz) * q * r
        N = N - Ixz * q * r + (Ix - Iy) * p * q
        return [
            dV,
            dalpha,
            (force * chord * Cm + (Iz - Ix) * p * r + Ixz * (r * r - p * p)) / Iy,
            q * cos(phi) - r * sin(phi),
            (V * dv - v * dV) / (V * math.sqrt(square)),
            (Iz * L + Ixz * N) / (Ix * Iz - Ixz**2),
            (Ixz * L + Ix * N) / (Ix * Iz - Ixz**2),
            p + math.tan(theta) * (q * sin(phi) + r * cos(phi)),
        ]

    return rates


def by_python_control(system, guess, problem):
    """Trim, linearise and find the roots. ``guess(speed)`` gives the states and the outputs."""
    import control

    roots = []
    for speed, density in zip(SPEEDS, DENSITIES, strict=True):
        states, outputs = guess(speed)
        parameters = {"density": density}
        for method in ("hybr", "lm"):  # the first is its default and quicker, but sometimes fails
            point = control.find_operating_point(
                system, states, [0.0] * 3, outputs, root_method=method, params=parameters, **problem
            )
            if point.states is not None:
                break
        roots.append(control.linearize(system, point, params=parameters).poles())
    return roots


def on_the_same_equations(model):
    """Hand python-control the model's own rates, evaluated the way that phugoid evaluates them."""
    import control

    equations = model.equations()
    trim = trim_flight(model, Steady(airspeed_m_s=230))
    time, states, controls, parameters, others = trim.arguments
    length = model["quaternion"] @ model["quaternion"]
    density = equations.parameters["atmosphere.density_kg_m3"].start

    def evaluator(formula):
        buffer, call = equations.function(formula).buffer()
        results = np.empty(formula.size)
        arguments = np.atleast_1d(time), states, controls, parameters, others
        for position, numbers in enumerate(arguments):
            buffer.set_arg(position, numbers.data)
        buffer.set_res(0, results.data)

        def evaluate(t, x, u, given, keep_alive=buffer):
            states[:] = x
            controls[:] = u
            parameters[density] = given["density"]
            call()
            return results.copy()

        return evaluate

    system = control.nlsys(
        evaluator(equations.phase_rates()),
        evaluator(array([model["airspeed"], length])),
        states=13, inputs=3, outputs=2, params={"density": 0.3},
    )  # fmt: skip
    problem = {
        "state_indices": [0, 1, 2, 4, 7, 9, 10, 11, 12],
        "input_indices": [k for k, x in enumerate(equations.controls) if x != "elevator"],
        "output_indices": [0, 1],
        "deriv_indices": [3, 5, 11],
    }

    def guess(speed):
        return [0.0, 0.0, -12192.0, speed, 0.0, 0.0, 1.0] + [0.0] * 6, [speed, 1.0]

    return system, guess, problem


def on_plain_equations(vehicle):
    import control

    system = control.nlsys(plain_equations(vehicle), states=8, inputs=3, params={"density": 0.3})
    problem = {
        "state_indices": [2, 4, 5, 6, 7],
        "input_indices": [1, 2],
        "output_indices": [0],
        "deriv_indices": [0, 1, 2],
    }

    def guess(speed):
        states = [speed] + [0.0] * 7
        return states, states  # the outputs are the states

    return system, guess, problem


def by_phugoid(model):
    samples = {"airspeed_m_s": SPEEDS, "atmosphere.density_kg_m3": DENSITIES}
    return modes(jacobians(model, trim_flights(model, Steady(), samples)))


def main() -> None:
    vehicle = boeing_747()
    air = ConstantAtmosphere(density_kg_m3=0.3045)
    earth = Earth(shape="flat", gravity_m_s2=GRAVITY)
    start = Start(altitude_m=12192)
    model = rigid_body(vehicle, earth=earth, atmosphere=air, start=start)
    first = seconds(lambda: by_phugoid(model), repeats=1)
    ours = seconds(lambda: by_phugoid(model))
    found = by_phugoid(model)
    what = f"747, trim and modes at {len(SPEEDS)} conditions"
    show(what, duration(ours), f"preparation {duration(first - ours)}")
    peers = {
        "the same equations": on_the_same_equations(model),
        "equations reduced by hand": on_plain_equations(vehicle),
    }
    for name, peer in peers.items():
        theirs = seconds(partial(by_python_control, *peer), repeats=3)
        pairs = zip(found, by_python_control(*peer), strict=True)
        gap = max(np.abs(roots / x.root - 1).min() for each, roots in pairs for x in each.all)
        show(f"python-control on {name}", duration(theirs), f"roots differ by up to {gap:.1g}")
        show_target(f"Times faster than python-control on {name}", theirs / ours, least=20)


if __name__ == "__main__":
    main()
