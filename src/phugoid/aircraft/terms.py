"""The names of aerodynamic terms, such as ``CL_alpha``, and of the axes of their tables."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from phugoid.errors import InputError, suggestion

COEFFICIENTS = ("CL", "CD", "CX", "CY", "CZ", "Cl", "Cm", "Cn")
SURFACES = ("elevator", "aileron", "rudder", "flap")
THRUST_COLUMNS = ("max_thrust_N", "idle_thrust_N")


class AxisVariable(NamedTuple):
    """What an axis of a table stands for."""

    name: str  # as `Airflow.variable` takes it
    to_si: float  # the factor from the unit of the axis's key


AXES = {
    "alpha_deg": AxisVariable("alpha", math.pi / 180),
    "beta_deg": AxisVariable("beta", math.pi / 180),
    "mach": AxisVariable("mach", 1.0),
    "altitude_m": AxisVariable("altitude", 1.0),
    "airspeed_m_s": AxisVariable("airspeed", 1.0),
    **{f"{surface}_deg": AxisVariable(surface, math.pi / 180) for surface in SURFACES},
}
"""The keys that a table can have as axes."""

_LONGITUDINAL = ("alpha", "alpha2", "alpha3", "alphadot", "q", "u", "mach", "elevator", "flap")
_LATERAL = ("beta", "p", "r", "aileron", "rudder")
_LONGITUDINAL_COEFFICIENTS = ("CL", "CD", "Cm", "CX", "CZ")
_LATERAL_COEFFICIENTS = ("CY", "Cl", "Cn")

# The variable that each ending of a name stands for, in lower case. The elevator's, for one, may
# also be de, delta_e or deltae.
_VARIABLES = {
    **{name.lower(): name for name in ("0", "CL2", "beta2", *_LONGITUDINAL, *_LATERAL)},
    **{prefix + name[0]: name for name in SURFACES for prefix in ("d", "delta_", "delta")},
    "alpha_dot": "alphadot",
    "": "0",
}


class AeroTerm(NamedTuple):
    """The meaning of a name such as ``Cm_q``."""

    coefficient: str  # what the term adds to: one of COEFFICIENTS
    variable: str  # what its number multiplies; "0" for a constant


def read_term(key: str) -> AeroTerm:
    """Read a name such as ``Cm_q``. Letter case matters only between lift, CL, and roll, Cl."""
    head = key[:2]
    ending = key[2:].removeprefix("_").lower()
    coefficient = next((name for name in COEFFICIENTS if name.lower() == head.lower()), None)
    if coefficient is None or ending not in _VARIABLES:
        hint = suggestion(key, _usual_names())
        raise InputError(f"{key!r:.40} is not an aerodynamic term. {hint}")
    variable = _VARIABLES[ending]
    if coefficient == "CL":
        coefficient = _lift_or_roll(key, variable)
    if head == "CN" and variable not in _LATERAL:
        raise InputError(
            f"{key!r} may be a normal force, which is -CZ here. Write it as CZ{key[2:]} with the "
            f"sign reversed, or as Cn{key[2:]} if it is a yawing moment."
        )
    if variable == "CL2" and coefficient != "CD":
        raise InputError(f"{key!r} is not an aerodynamic term. Only drag has one, CD_CL2.")
    return AeroTerm(coefficient, variable)


def _usual_names() -> list[str]:
    names = []
    for variable in ("0", *_LONGITUDINAL):
        names += [f"{coefficient}_{variable}" for coefficient in _LONGITUDINAL_COEFFICIENTS]
    for variable in _LATERAL:
        names += [f"{coefficient}_{variable}" for coefficient in _LATERAL_COEFFICIENTS]
    return [*names, "CD_CL2"]


def _lift_or_roll(key: str, variable: str) -> str:
    """Tell CL from Cl by the variable, and refuse a name whose letter case says otherwise."""
    typed = key[:2] if key[:2] in ("CL", "Cl") else None
    meant = typed
    if variable in _LONGITUDINAL:
        meant = "CL"
    elif variable in _LATERAL:
        meant = "Cl"

    unclear = f"{key!r} is unclear: CL is lift and Cl is the rolling moment."
    if meant is None:
        raise InputError(f"{unclear} Write it with one of those.")
    all_capitals = key.isupper() and key[2:] != key[2:].lower()  # then the L tells nothing
    if typed not in (None, meant) and not all_capitals:
        raise InputError(f"{unclear} Write {meant}{key[2:]}.")
    return meant


def check_terms(keys: Iterable[str]) -> dict[AeroTerm, str]:
    """Return the key of each term. Refuse an unknown name, and two names for one term."""
    key_of: dict[AeroTerm, str] = {}
    for key in keys:
        first = key_of.setdefault(read_term(key), key)
        if first != key:
            raise InputError(f"{first!r} and {key!r} are the same term. Keep one.")
    for term, key in key_of.items():
        in_body_axes = key_of.get(AeroTerm("CZ", term.variable))
        if term.coefficient == "CL" and in_body_axes:
            raise InputError(
                f"{key!r} and {in_body_axes!r} are one force in two systems of axes, and would be "
                "added up. Keep CL and CD, or CX and CZ."
            )
    return key_of
