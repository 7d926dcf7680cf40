"""Linear models from the handbook's dynamic coefficients, its equations (2.39) and (2.60).

Coefficients keep the handbook's names and axes (x forward, y up, z right); a trailing ``d`` is
its prime. Signals come out in the usual axes: p = ωx, q = ωz, r = −ωy and psi = −ψ.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from phugoid.errors import InputError, unknown_name
from phugoid.stability.linear.matrices import Matrices
from phugoid.stability.verdicts import finite, positive
from phugoid.world.atmosphere import STANDARD_GRAVITY

LONGITUDINAL_COEFFICIENTS = (
    "a11", "a13", "a14", "a15", "a16", "a21", "a22", "a24", "a24d", "a25", "a25d", "a26",
    "a31", "a33", "a34", "a35", "a36",
)  # fmt: skip
LATERAL_COEFFICIENTS = (
    "b11", "b12", "b14", "b17", "b18", "b19", "b21", "b22", "b24", "b24d", "b27", "b27d", "b28",
    "b29", "b34", "b34d", "b35", "b37", "b39",
)  # fmt: skip
# Within a twentieth of a degree of the vertical, yaw and bank cannot be told apart.
_LEAST_COSINE = 1e-3


def read(given: Mapping[str, float], known: Sequence[str]) -> dict[str, float]:
    """Check numbers by name. Those not given are zero."""
    for name in given.keys() - set(known):
        raise unknown_name("coefficient", name, known)
    return defaultdict(float, {name: float(finite(name, x)) for name, x in given.items()})


def longitudinal_matrices(
    coefficients: Mapping[str, float],
    *,
    airspeed: float | None = None,
    gravity: float = STANDARD_GRAVITY,
) -> Matrices:
    """As `longitudinal`, without importing python-control."""
    a = read(coefficients, LONGITUDINAL_COEFFICIENTS)
    # Each signal is a row of its derivatives by the states and the inputs.
    speed, alpha, w, theta, elevator, force_x, force_y, moment = np.eye(8)
    q, gamma = w + a["a25d"] * elevator, theta - alpha
    speed_rate = a["a11"] * speed + a["a13"] * gamma + a["a14"] * alpha
    speed_rate += a["a15"] * elevator + a["a16"] * force_x
    gamma_rate = a["a31"] * speed + a["a33"] * gamma + a["a34"] * alpha
    gamma_rate += a["a35"] * elevator + a["a36"] * force_y
    w_rate = a["a21"] * speed + a["a22"] * q + a["a24"] * alpha + a["a24d"] * (q - gamma_rate)
    w_rate += a["a25"] * elevator + a["a26"] * moment
    rates = {"airspeed": speed_rate, "alpha": q - gamma_rate, "q": w_rate, "theta": q}
    outputs = {"airspeed": speed, "alpha": alpha, "q": q, "theta": theta}
    outputs |= {"gamma": gamma, "gamma_rate": gamma_rate}
    if airspeed is not None:
        speed_over_gravity = positive("airspeed", airspeed) / positive("gravity", gravity)
        outputs["load_factor"] = speed_over_gravity * gamma_rate
    return _from_rows(rates, ["elevator", "Xd", "Yd", "Mzd"], outputs)


def longitudinal(
    coefficients: Mapping[str, float],
    *,
    airspeed: float | None = None,
    gravity: float = STANDARD_GRAVITY,
) -> Any:
    """Return the longitudinal motion as a `control.StateSpace`, from ``a11`` to ``a36``.

    Its states are airspeed, alpha, q and theta; with ``a25d`` the third is q − a25d·elevator.
    Its inputs are the elevator and the disturbing forces and moment Xd, Yd and Mzd. Its outputs
    add gamma, gamma_rate and, given the ``airspeed`` in m/s, load_factor.
    """
    return longitudinal_matrices(coefficients, airspeed=airspeed, gravity=gravity).system()


def lateral_matrices(
    coefficients: Mapping[str, float],
    *,
    alpha: float = 0.0,
    path_angle: float = 0.0,
    heading: bool = False,
) -> Matrices:
    """As `lateral`, without importing python-control."""
    b = read(coefficients, LATERAL_COEFFICIENTS)
    pitch = float(finite("alpha", alpha) + finite("path_angle", path_angle))
    if min(abs(math.cos(pitch)), abs(math.cos(path_angle))) < _LEAST_COSINE:
        raise InputError(
            "The lateral equations do not hold in vertical flight or with the nose vertical. "
            "Choose another angle of attack or path angle."
        )
    beta, p, w, phi, psi, aileron, rudder, moment_x, moment_y, force_z = np.eye(10)
    yaw = b["b27d"] * rudder - w  # the handbook's ωy
    track_rate = (b["b34"] + b["b34d"]) * beta + b["b35"] * phi
    track_rate += b["b37"] * rudder + b["b39"] * force_z
    beta_rate = math.sin(alpha) * p + math.cos(alpha) * yaw - math.cos(path_angle) * track_rate
    p_rate = b["b11"] * p + b["b12"] * yaw + b["b14"] * beta
    p_rate += b["b17"] * rudder + b["b18"] * aileron + b["b19"] * moment_x
    yaw_rate = b["b21"] * p + b["b22"] * yaw + b["b24"] * beta + b["b24d"] * beta_rate
    yaw_rate += b["b27"] * rudder + b["b28"] * aileron + b["b29"] * moment_y
    rates = {"beta": beta_rate, "p": p_rate, "r": -yaw_rate, "phi": p - math.tan(pitch) * yaw}
    outputs = {"beta": beta, "p": p, "r": -yaw, "phi": phi}
    inputs = ["aileron", "rudder", "Mxd", "Myd", "Zd"]
    full = _from_rows(rates | {"psi": -yaw / math.cos(pitch)}, inputs, outputs | {"psi": psi})
    return full if heading else full.part(list(rates), None, list(outputs))


def lateral(
    coefficients: Mapping[str, float],
    *,
    alpha: float = 0.0,
    path_angle: float = 0.0,
    heading: bool = False,
) -> Any:
    """Return the lateral motion as a `control.StateSpace`, from ``b11`` to ``b39``.

    Its states and outputs are beta, p, r, phi and, with ``heading``, psi; with ``b27d`` the third
    state is r + b27d·rudder. Its inputs are aileron, rudder and the disturbances Mxd, Myd and Zd.
    ``alpha`` and ``path_angle`` are those of the reference flight, in radians.
    """
    matrices = lateral_matrices(coefficients, alpha=alpha, path_angle=path_angle, heading=heading)
    return matrices.system()


def _from_rows(
    rates: Mapping[str, Any], inputs: Sequence[str], outputs: Mapping[str, Any]
) -> Matrices:
    A, B = np.hsplit(np.array(list(rates.values())) + 0.0, [len(rates)])
    C, D = np.hsplit(np.array(list(outputs.values())) + 0.0, [len(rates)])
    return Matrices(A, B, C, D, list(rates), list(inputs), list(outputs))


def isolated_yaw(coefficients: Mapping[str, float]) -> dict[str, float]:
    """Return the longitudinal coefficients whose short period is the isolated yawing, (2.69).

    It holds for an axisymmetric, roll-stabilised vehicle. Read alpha as β, q as ωy and the
    elevator as the rudder.
    """
    b = read(coefficients, LATERAL_COEFFICIENTS)
    twins = {"22": "22", "24": "24", "24d": "24d", "25": "27", "25d": "27d", "34": "34", "35": "37"}
    return {f"a{pitch}": b[f"b{yaw}"] for pitch, yaw in twins.items()}


_PITCH_DERIVATIVES = (
    "P_V", "X_V", "X_alpha", "X_de", "Y_V", "Y_alpha", "Y_de",
    "Mz_V", "Mz_wz", "Mz_alpha", "Mz_alphadot", "Mz_de", "Mz_dedot",
)  # fmt: skip
_MOMENT_COLUMNS = {"wx": "1", "wy": "2", "beta": "4", "dr": "7", "da": "8"}
_LATERAL_DERIVATIVES = (
    *(f"M{axis}_{name}" for axis in "xy" for name in _MOMENT_COLUMNS), "Z_beta", "Z_dr",
)  # fmt: skip


def longitudinal_coefficients(
    derivatives: Mapping[str, float],
    *,
    mass: float,
    inertia: float,
    airspeed: float,
    thrust: float = 0.0,
    alpha: float = 0.0,
    path_angle: float = 0.0,
    gravity: float = STANDARD_GRAVITY,
) -> dict[str, float]:
    """Work out ``a11`` to ``a36`` for straight flight with the thrust along the body's x axis.

    ``derivatives`` are in SI units, of thrust P, drag X, lift Y and pitching moment Mz: ``P_V``,
    ``X_V``, ``X_alpha``, ``X_de``, the same of Y, and ``Mz_`` with ``V``, ``wz``, ``alpha``,
    ``alphadot``, ``de`` or ``dedot``.
    """
    d, sine, cosine = read(derivatives, _PITCH_DERIVATIVES), math.sin(alpha), math.cos(alpha)
    momentum = positive("mass", mass) * positive("airspeed", airspeed)
    along = {"a11": d["P_V"] * cosine - d["X_V"], "a14": -d["X_alpha"] - thrust * sine}
    along |= {"a13": -mass * gravity * math.cos(path_angle), "a15": -d["X_de"], "a16": 1.0}
    across = {"a31": d["P_V"] * sine + d["Y_V"], "a34": thrust * cosine + d["Y_alpha"]}
    across |= {"a33": mass * gravity * math.sin(path_angle), "a35": d["Y_de"], "a36": 1.0}
    moments = {"a21": d["Mz_V"], "a22": d["Mz_wz"], "a24": d["Mz_alpha"], "a26": 1.0}
    moments |= {"a24d": d["Mz_alphadot"], "a25": d["Mz_de"], "a25d": d["Mz_dedot"]}
    rows = (along, mass), (moments, positive("inertia", inertia)), (across, momentum)
    return {name: value / divisor for row, divisor in rows for name, value in row.items()}


def lateral_coefficients(
    derivatives: Mapping[str, float],
    *,
    mass: float,
    inertia: tuple[float, float, float],
    airspeed: float,
    lift: float,
    thrust: float = 0.0,
    alpha: float = 0.0,
    path_angle: float = 0.0,
) -> dict[str, float]:
    """Work out ``b11`` to ``b39`` for straight flight; ``inertia`` is (Ix, Iy, Ixy), y being up.

    ``derivatives`` are in SI units: ``Z_beta``, ``Z_dr``, and ``Mx_`` or ``My_`` with ``wx``,
    ``wy``, ``beta``, ``dr`` or ``da``. The disturbing moments act each about its own axis only.
    """
    d, (Ix, Iy, Ixy) = read(derivatives, _LATERAL_DERIVATIVES), finite("inertia", inertia)
    positive("Ix·Iy − Ixy²", Ix * Iy - Ixy**2)
    inverse = np.linalg.inv([[Ix, -Ixy], [-Ixy, Iy]])
    b = {"b19": float(inverse[0, 0]), "b29": float(inverse[1, 1])}
    for name, column in _MOMENT_COLUMNS.items():
        b[f"b1{column}"], b[f"b2{column}"] = (inverse @ [d[f"Mx_{name}"], d[f"My_{name}"]]).tolist()
    normal, level = lift + thrust * math.sin(alpha), math.cos(path_angle)
    side = {"b34": thrust * math.cos(alpha) - d["Z_beta"], "b34d": -normal * math.tan(path_angle)}
    side |= {"b35": -normal * math.cos(alpha + path_angle) / level, "b37": -d["Z_dr"], "b39": -1.0}
    momentum = positive("mass", mass) * positive("airspeed", airspeed) * level
    return b | {name: value / momentum for name, value in side.items()}
