"""Numbers and units as people type them. Pint sees only the unit: it misreads "1,5 kg" as 15 kg."""

import functools
import math
import re
from typing import Any

from phugoid.errors import InputError
from phugoid.math import Value

KEY_UNITS = {
    "kg": "kg", "kg_s": "kg/s", "kg_m": "kg/m", "kg_m2": "kg*m^2", "kg_m3": "kg/m^3",
    "m": "m", "m2": "m^2", "m_s": "m/s", "m_s2": "m/s^2", "s": "s", "per_s": "1/s", "Hz": "Hz",
    "deg": "deg", "deg_s": "deg/s", "rad": "rad", "rad_s": "rad/s", "per_rad": "1/rad",
    "N": "N", "N_m": "N/m", "N_s_m": "N*s/m", "Nm": "N*m", "J": "J", "W": "W", "Pa": "Pa", "K": "K",
    "kg_N_s": "kg/N/s",
}  # fmt: skip
"""The unit that each ending of a key stands for."""

COMMON_CONVERSIONS = {
    ("deg", "rad"): (math.pi / 180, 0.0), ("deg/s", "rad/s"): (math.pi / 180, 0.0),
    ("ms", "s"): (1e-3, 0.0), ("us", "s"): (1e-6, 0.0), ("ns", "s"): (1e-9, 0.0),
    ("knot", "m/s"): (1852 / 3600, 0.0), ("km/h", "m/s"): (1 / 3.6, 0.0),
    ("ft", "m"): (0.3048, 0.0), ("hPa", "Pa"): (100.0, 0.0), ("degC", "K"): (1.0, 273.15),
    ("lb", "kg"): (0.45359237, 0.0), ("kN", "N"): (1e3, 0.0), ("km", "m"): (1e3, 0.0),
    ("m", "m"): (1.0, 0.0), ("m/s", "m/s"): (1.0, 0.0), ("deg", "deg"): (1.0, 0.0),
}  # fmt: skip
"""Factor and offset for the units of most logs and scenarios: Pint takes half a second to load."""

_SPELLINGS = {
    "c": "degC", "°c": "degC", "degc": "degC", "f": "degF", "°f": "degF", "degf": "degF",
    "°": "deg", "°/s": "deg/s", "kts": "knot", "kn": "knot", "mp/h": "mph", "kmh": "km/h",
    "hpa": "hPa", "mb": "mbar", "lbs": "lb", "ft-lbf": "ft*lbf", "hz": "Hz", "kg": "kg",
    "ft": "ft", "km": "km", "km/h": "km/h", "m": "m", "m/s": "m/s", "kt": "knot", "mph": "mph",
    "knot": "knot", "knots": "knot", "deg": "deg", "deg/s": "deg/s", "rad/s": "rad/s", "s": "s",
    "k": "K", "pa": "Pa", "lb": "lb",
}  # fmt: skip
_NUMBER = re.compile(
    r"([+-]?(?:\d{1,3}(?:[ '’]\d{3})+(?!\d)|\d+|(?=[.,]\d))(?:[.,]\d*)?(?:[eE][+-]?\d+)?)\s*(.*)",
    re.S,
)
# Names with one-digit powers, multiplied or divided: Pint would evaluate any arithmetic.
_FACTOR = r"[A-Za-zµ°_]{1,20}(?:\^-?[1-9])?"
_UNIT = re.compile(rf"(?:1|{_FACTOR})(?:[*/ ]{_FACTOR}){{0,5}}")


def unit_of_key(key: str) -> str | None:
    """Return the unit that a key such as ``speed_m_s`` ends in."""
    endings = (key[match.end() :] for match in re.finditer("_", key))
    return next((KEY_UNITS[ending] for ending in endings if ending in KEY_UNITS), None)


def split_quantity(text: str) -> tuple[float, str]:
    """Split ``"12,5 kt"`` into its number and its unit, which may be empty."""
    match = _NUMBER.fullmatch(re.sub(r"\s", " ", text.strip()).replace("−", "-")[:200])
    if not match or re.match(r"(?!1/)[\d.,]", match[2]):
        raise InputError(f'{text!r:.60} is not a number. Write it as in 12.5 or "12.5 kt".')
    number = match[1]
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", number):
        raise InputError(
            f"{text!r} could mean {number.replace(',', '')} or {number.replace(',', '.')}. "
            "Write one of those."
        )
    return float(re.sub(r"[ '’]", "", number).replace(",", ".")), match[2]


def read_quantity(text: str, unit: str | None, *, difference: bool = False) -> float:
    """Read a number with an optional unit, and return it in ``unit``; None allows only ``%``."""
    number, given = split_quantity(text)
    if unit is None and given not in ("", "%"):
        raise InputError(f"{text!r:.60} must be a plain number, without a unit.")
    if unit is None:
        return number / 100 if given else number
    return float(convert(number, given or unit, unit, difference=difference))


def convert(value: Value, given: str, wanted: str, *, difference: bool = False) -> Value:
    """Convert numbers between units. As a ``difference``, 10 °C is 10 K."""
    if given == wanted:
        return value
    if common := COMMON_CONVERSIONS.get((_spelled(given), wanted)):
        return value * common[0] + (0.0 if difference else common[1])
    source, target = _unit(given, wanted), _unit(wanted, wanted)
    registry = _registry()
    # Root units keep the radian, so hertz is not taken for radians a second.
    if registry.get_root_units(source, False)[1] != registry.get_root_units(target, False)[1]:
        raise InputError(f"{given!r} cannot be converted to {wanted}. Use a unit of that kind.")
    converted = registry.convert(value, source, target)
    return converted - registry.convert(0.0, source, target) if difference else converted


@functools.cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def _spelled(text: str) -> str:
    exact = {"kN": "kN", "Nm": "N*m"}
    return exact.get(text.strip()) or _SPELLINGS.get(text.strip().lower(), text.strip())


def _unit(text: str, wanted: str) -> Any:
    import pint

    if text.strip().lower() == "nm" and wanted != "N*m":
        raise InputError("'nm' may be nanometres or nautical miles. Write nmi for the latter.")
    spelled = _spelled(text).translate(
        str.maketrans({"²": "2", "³": "3", "·": "*", "⁻": "-", "¹": "1"})
    )
    spelled = re.sub(r"\s*([*/^])\s*", r"\1", spelled.replace("**", "^"))
    spelled = re.sub(r"(?<=[A-Za-z])(-?\d)", r"^\1", spelled)
    try:
        if _UNIT.fullmatch(spelled):
            return _registry().parse_units(spelled)
    except (pint.PintError, ValueError):
        pass
    raise InputError(f"{text!r:.40} is not a known unit. Use {wanted}, or another of that kind.")
