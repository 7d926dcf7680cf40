"""The names and units that DAVE-ML's standard gives to the quantities of an aircraft."""

import math
from typing import NamedTuple

from phugoid.errors import InputError
from phugoid.files.daveml.function import DaveVariable

_FOOT = 0.3048
_POUND_FORCE = 4.4482216152605
_SLUG = _POUND_FORCE / _FOOT
_DEGREE = math.pi / 180
# For each kind of quantity, the size of each unit in SI units. The standard fixes these spellings.
_UNITS = {
    "number": {"nd": 1.0, "": 1.0, "frac": 1.0, "pct": 0.01},
    "angle": {"rad": 1.0, "deg": _DEGREE},
    "rate": {"rad_s": 1.0, "deg_s": _DEGREE},
    "length": {"m": 1.0, "ft": _FOOT, "in": _FOOT / 12},
    "area": {"m2": 1.0, "ft2": _FOOT**2},
    "speed": {"m_s": 1.0, "ft_s": _FOOT, "nmi_h": 1852 / 3600, "kt": 1852 / 3600},
    "mass": {"kg": 1.0, "slug": _SLUG, "lbm": 0.45359237},
    "inertia": {"kgm2": 1.0, "slugft2": _SLUG * _FOOT**2},
    "force": {"N": 1.0, "lbf": _POUND_FORCE, "lb": _POUND_FORCE},
    "moment": {"Nm": 1.0, "ftlbf": _POUND_FORCE * _FOOT},
    "pressure": {"Pa": 1.0, "N_m2": 1.0, "lbf_ft2": _POUND_FORCE / _FOOT**2},
}


class NameAndKind(NamedTuple):
    """A quantity's name, and which units it may have."""

    name: str
    kind: str  # a key of _UNITS


FLIGHT_INPUTS = {
    "trueAirspeed": NameAndKind("airspeed", "speed"),
    "angleOfAttack": NameAndKind("alpha", "angle"),
    "angleOfAttackRate": NameAndKind("alpha_rate", "rate"),
    "angleOfSideslip": NameAndKind("beta", "angle"),
    "mach": NameAndKind("mach", "number"),
    "dynamicPressure": NameAndKind("dynamic_pressure", "pressure"),
    "altitudeMSL": NameAndKind("altitude", "length"),
    "altitudeMsl": NameAndKind("altitude", "length"),
    "powerLeverAngle": NameAndKind("throttle", "number"),
    "bodyAngularRate_Roll": NameAndKind("p", "rate"),
    "bodyAngularRate_Pitch": NameAndKind("q", "rate"),
    "bodyAngularRate_Yaw": NameAndKind("r", "rate"),
    "elevatorDeflection": NameAndKind("elevator", "angle"),
    "aileronDeflection": NameAndKind("aileron", "angle"),
    "rudderDeflection": NameAndKind("rudder", "angle"),
    "flapDeflection": NameAndKind("flap", "angle"),
}
"""By its standard name, the variable of an `Airflow` that supplies an input."""

_TURNS = ("Roll", "Pitch", "Yaw")

# The standard outputs, by the key of a vehicle or of its loads that they give.
COEFFICIENTS = {
    "CL": NameAndKind("totalCoefficientOfLift", "number"),
    "CD": NameAndKind("totalCoefficientOfDrag", "number"),
    "CX": NameAndKind("aeroBodyForceCoefficient_X", "number"),
    "CY": NameAndKind("aeroBodyForceCoefficient_Y", "number"),
    "CZ": NameAndKind("aeroBodyForceCoefficient_Z", "number"),
    "Cl": NameAndKind("aeroBodyMomentCoefficient_Roll", "number"),
    "Cm": NameAndKind("aeroBodyMomentCoefficient_Pitch", "number"),
    "Cn": NameAndKind("aeroBodyMomentCoefficient_Yaw", "number"),
}
THRUST_VECTORS = {
    "thrust": [NameAndKind(f"thrustBodyForce_{axis}", "force") for axis in "XYZ"],
    "thrust_moment": [NameAndKind(f"thrustBodyMoment_{turn}", "moment") for turn in _TURNS],
}
SIZES = {
    "mass_kg": NameAndKind("totalMass", "mass"),
    "area_m2": NameAndKind("referenceWingArea", "area"),
    "span_m": NameAndKind("referenceWingSpan", "length"),
    "chord_m": NameAndKind("referenceWingChord", "length"),
}
MOMENTS_OF_INERTIA = [NameAndKind(f"bodyMomentOfInertia_{turn}", "inertia") for turn in _TURNS]
PRODUCTS_OF_INERTIA = [
    NameAndKind(f"bodyProductOfInertia_{axes}", "inertia") for axes in ("XY", "YZ", "ZX")
]
CENTRE_OF_MASS = [NameAndKind(f"bodyPositionOfCmWrtMrc_{axis}", "length") for axis in "XYZ"]

STANDARD_OUTPUTS = {
    output.name
    for group in (
        COEFFICIENTS.values(),
        THRUST_VECTORS["thrust"],
        THRUST_VECTORS["thrust_moment"],
        SIZES.values(),
        MOMENTS_OF_INERTIA,
        PRODUCTS_OF_INERTIA,
        CENTRE_OF_MASS,
    )
    for output in group
}


def unit_size(variable: DaveVariable, kind: str) -> float:
    """Return the size of a variable's unit in SI units."""
    if variable.unit not in _UNITS[kind]:
        raise InputError(
            f"The DAVE-ML variable {variable.name!r} is in {variable.unit!r:.40}, which is not a "
            f"known unit of {kind}. Use {' or '.join(filter(None, _UNITS[kind]))}."
        )
    return _UNITS[kind][variable.unit]


def unit_ratio(source: DaveVariable, target: DaveVariable) -> float:
    """Return the factor from the unit of one file's output to that of another's input."""
    if source.unit == target.unit:
        return 1.0
    kind = next((kind for kind, units in _UNITS.items() if source.unit in units), "number")
    return unit_size(source, kind) / unit_size(target, kind)
