"""The names of aerodynamic terms, such as ``CL_alpha``, and of the axes of their tables."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from phugoid.errors import InputError, suggestion

COEFFICIENTS = ("CL", "CD", "CX", "CY", "CZ", "Cl", "Cm", "Cn")
SURFACES = ("elevator", "aileron", "rudder", "flap")
THRUST_COLUMNS = ("max_thrust_N", "idle_thrust_N")

AXES = {
    "alpha_deg": ("alpha", math.pi / 180),
    "beta_deg": ("beta", math.pi / 180),
    "mach": ("mach", 1.0),
    "altitude_m": ("altitude", 1.0),
    "airspeed_m_s": ("airspeed", 1.0),
    **{f"{surface}_deg": (surface, math.pi / 180) for surface in SURFACES},
}
"""For each key that a table can have as an axis, its variable and the factor to SI units."""

_LONGITUDINAL = ("alpha", "alpha2", "alpha3", "alphadot", "q", "u", "mach", "elevator", "flap")
_SYMMETRIC = ("CL", "CD", "Cm", "CX", "CZ")
_LATERAL = ("beta", "p", "r", "aileron", "rudder")
_VARIABLES = {name.lower(): name for name in ("0", "CL2", "beta2", *_LONGITUDINAL, *_LATERAL)}
_VARIABLES |= {
    spelling: surface
    for surface in SURFACES
    for spelling in (f"d{surface[0]}", f"delta_{surface[0]}", f"delta{surface[0]}")
} | {"alpha_dot": "alphadot", "": "0"}


class Term(NamedTuple):
    """What a number multiplies, and the coefficient that the product adds to."""

    coefficient: str
    variable: str


def read_term(key: str) -> Term:
    """Read a name such as ``Cm_q``. Letter case matters only between lift, CL, and roll, Cl."""
    head, rest = key[:2], key[2:].removeprefix("_").lower()
    coefficient = next((name for name in COEFFICIENTS if name.lower() == head.lower()), None)
    if coefficient is None or rest not in _VARIABLES:
        known = [f"{name}_{x}" for x in ("0", *_LONGITUDINAL) for name in _SYMMETRIC]
        known += [f"{name}_{x}" for x in _LATERAL for name in ("CY", "Cl", "Cn")] + ["CD_CL2"]
        raise InputError(f"{key!r:.40} is not an aerodynamic term. {suggestion(key, known)}")
    variable = _VARIABLES[rest]
    if coefficient == "CL":
        coefficient = _lift_or_roll(key, variable)
    if head == "CN" and variable not in _LATERAL:
        raise InputError(
            f"{key!r} may be a normal force, which is -CZ here. Write it as CZ{key[2:]} with the "
            f"sign reversed, or as Cn{key[2:]} if it is a yawing moment."
        )
    if variable == "CL2" and coefficient != "CD":
        raise InputError(f"{key!r} is not an aerodynamic term. Only drag has one, CD_CL2.")
    return Term(coefficient, variable)


def _lift_or_roll(key: str, variable: str) -> str:
    typed = key[:2] if key[:2] in ("CL", "Cl") else None
    usual = "CL" if variable in _LONGITUDINAL else "Cl" if variable in _LATERAL else typed
    shouted = key.isupper() and key[2:] != key[2:].lower()
    if usual is None or (typed not in (None, usual) and not shouted):
        advice = f"Write {usual}{key[2:]}." if usual else "Write it with one of those."
        raise InputError(f"{key!r} is unclear: CL is lift and Cl is the rolling moment. {advice}")
    return usual


def check_terms(keys: Iterable[str]) -> dict[Term, str]:
    """Return the key of each term. Refuse an unknown name, and two names for one term."""
    seen: dict[Term, str] = {}
    for key in keys:
        if (other := seen.setdefault(read_term(key), key)) != key:
            raise InputError(f"{other!r} and {key!r} are the same term. Keep one.")
    for (coefficient, variable), key in seen.items():
        if coefficient == "CL" and (normal := seen.get(Term("CZ", variable))):
            raise InputError(
                f"{key!r} and {normal!r} are one force in two systems of axes, and would be added "
                "up. Keep CL and CD, or CX and CZ."
            )
    return seen
