"""Units as people type them, in a scenario or in a file, and conversion between them.

Pint sees only the unit, never the number: it misreads "1,5 kg" as 15 kg.
"""

import functools
import math
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from phugoid.errors import InputError
from phugoid.math import FloatArray
from phugoid.schema.numbers import in_ascii, split_quantity

if TYPE_CHECKING:
    import pint

_Magnitude = TypeVar("_Magnitude", float, FloatArray)

KEY_UNITS = {
    "kg": "kg",
    "kg_s": "kg/s",
    "kg_m": "kg/m",
    "kg_m2": "kg*m^2",
    "kg_m3": "kg/m^3",
    "m": "m",
    "m2": "m^2",
    "m_s": "m/s",
    "m_s2": "m/s^2",
    "s": "s",
    "per_s": "1/s",
    "1_s": "1/s",
    "Hz": "Hz",
    "deg": "deg",
    "deg_s": "deg/s",
    "rad": "rad",
    "rad_s": "rad/s",
    "per_rad": "1/rad",
    "N": "N",
    "N_m": "N/m",
    "N_s_m": "N*s/m",
    "Nm": "N*m",
    "J": "J",
    "W": "W",
    "Pa": "Pa",
    "K": "K",
    "kg_N_s": "kg/N/s",
}
"""The unit that each ending of a key stands for."""


class UnitConversion(NamedTuple):
    """The new value is ``factor`` times the old one, plus ``offset``."""

    factor: float
    offset: float = 0.0


COMMON_CONVERSIONS = {
    ("deg", "rad"): UnitConversion(math.pi / 180),
    ("deg/s", "rad/s"): UnitConversion(math.pi / 180),
    ("ms", "s"): UnitConversion(1e-3),
    ("us", "s"): UnitConversion(1e-6),
    ("ns", "s"): UnitConversion(1e-9),
    ("knot", "m/s"): UnitConversion(1852 / 3600),
    ("km/h", "m/s"): UnitConversion(1 / 3.6),
    ("ft", "m"): UnitConversion(0.3048),
    ("hPa", "Pa"): UnitConversion(100.0),
    ("atm", "Pa"): UnitConversion(101_325.0),
    ("degC", "K"): UnitConversion(1.0, 273.15),
    ("lb", "kg"): UnitConversion(0.45359237),
    ("kN", "N"): UnitConversion(1e3),
    ("km", "m"): UnitConversion(1e3),
    ("cm", "m"): UnitConversion(1e-2),
    ("mm", "m"): UnitConversion(1e-3),
    ("ft/s", "m/s"): UnitConversion(0.3048),
    ("degF", "K"): UnitConversion(5 / 9, 273.15 - 32 * 5 / 9),
    ("standard_gravity", "m/s^2"): UnitConversion(9.80665),
}
"""By given and wanted unit, for most logs and scenarios: Pint takes half a second to load."""

# Each unit as Pint names it, and the ways to write it, as `words` gives them.
_SPELLINGS = {
    "m": ("m", "metre", "metres", "meter", "meters", "gpm"),
    "km": ("km",),
    "cm": ("cm",),
    "mm": ("mm",),
    "ft": ("ft", "feet"),
    "s": ("s", "sec", "secs", "second", "seconds"),
    "ms": ("ms", "msec", "millis", "milliseconds"),
    "us": ("us", "usec", "micros", "microseconds"),
    "ns": ("ns", "nanoseconds"),
    "min": ("min", "minutes"),
    "Hz": ("hz",),
    "m/s": ("m s", "m s 1", "ms 1", "mps", "m sec", "m per s"),
    "km/h": ("km h", "km h 1", "kmh", "kph", "km hr"),
    "ft/s": ("ft s", "fps"),
    "knot": ("kt", "kts", "kn", "knot", "knots"),
    "mph": ("mph", "mp h", "mi h"),
    "deg": ("deg", "degree", "degrees"),
    "rad": ("rad", "radian", "radians"),
    "deg/s": ("deg s", "deg s 1", "deg sec", "dps", "degrees s", "degps"),
    "rad/s": ("rad s", "rad s 1", "rad sec", "radps"),
    "degC": ("c", "degc", "deg c", "celsius", "degrees c"),
    "degF": ("f", "degf", "deg f", "fahrenheit", "degrees f"),
    "K": ("k", "kelvin"),
    "Pa": ("pa",),
    "hPa": ("hpa", "h pa", "mb", "mbar", "millibar", "millibars"),
    "kPa": ("kpa",),
    "inHg": ("inhg", "in hg"),
    "kg": ("kg",),
    "lb": ("lb", "lbs"),
    "ft*lbf": ("ft lbf",),
    "g/kg": ("g kg",),
    "%": ("percent",),
}
_UNIT_BY_SPELLING = {x: unit for unit, spellings in _SPELLINGS.items() for x in spellings}
# Spellings, in lower case, that the wanted unit makes clear: as a speed, "ms" is no time.
_SPELLINGS_BY_WANTED_UNIT = {
    "m/s": {"ms": "m/s", "msec": "m/s", "kn": "knot"},
    "N": {"n": "N", "kn": "kN", "lb": "lbf", "lbf": "lbf", "kgf": "kgf"},
}
# Symbols of the SI that are another unit in lower case.
_CASE_SENSITIVE = {"kN": "kN", "Nm": "N*m", "Mm": "Mm", "Ms": "Ms", "Msec": "Ms", "Mbar": "Mbar"}
_SIGNS_AS_WORDS = str.maketrans(
    {"_": " ", "°": " deg ", "%": " percent ", "µ": "u", "μ": "u", "¹": "1"}
)
# Signs that change the unit, so that its words alone mislead: "/s" is not s, nor "m*s" m/s.
_TELLING_SIGNS = re.compile(r"^[^\w°%(\[]|[*·^][^-⁻]*$")
_TYPESET_SIGNS = str.maketrans({"²": "2", "³": "3", "·": "*", "⁻": "-", "¹": "1"})
# Names with one-digit powers, multiplied or divided: Pint would evaluate any arithmetic.
_FACTOR = r"[A-Za-zµ°_]{1,20}(?:\^-?[1-9])?"
_PRODUCT_OF_POWERS = re.compile(rf"(?:1|{_FACTOR})(?:[*/ ]{_FACTOR}){{0,5}}")


def unit_of_key(key: str) -> str | None:
    """Return the unit that a key such as ``speed_m_s`` ends in."""
    for underscore in re.finditer("_", key):
        ending = key[underscore.end() :]
        if ending in KEY_UNITS:
            return KEY_UNITS[ending]
    return None


def words(text: str) -> tuple[str, ...]:
    """Split text into words in lower case, without signs: ``"°/S"`` gives deg and s."""
    return tuple(re.findall(r"\w+", in_ascii(text).lower().translate(_SIGNS_AS_WORDS)))


def unit_of_words(unit_words: Iterable[str]) -> str | None:
    """Return the common unit that these `words` spell, or None."""
    return _UNIT_BY_SPELLING.get(" ".join(unit_words))


def read_quantity(text: str, unit: str | None, *, difference: bool = False) -> float:
    """Read a number with an optional unit, and return it in ``unit``; None allows only ``%``."""
    number, given = split_quantity(text)
    if not given:
        return number
    if unit is not None:
        return float(convert(number, given, unit, difference=difference))
    if _usual_spelling(given, "%") != "%":
        raise InputError(f"{text!r:.60} must be a plain number, without a unit.")
    return number / 100


def convert(value: _Magnitude, given: str, wanted: str, *, difference: bool = False) -> _Magnitude:
    """Convert numbers from a unit in any spelling. As a ``difference``, 10 °C is 10 K."""
    spelled = _usual_spelling(given, wanted)
    if wanted in (given, spelled):
        return value
    if common := COMMON_CONVERSIONS.get((spelled, wanted)):
        return value * common.factor + (0.0 if difference else common.offset)
    source = _pint_unit(given, wanted)
    target = _pint_unit(wanted, wanted)
    registry = _registry()
    # Root units keep the radian, so hertz is not taken for radians a second.
    _, source_root = registry.get_root_units(source, check_nonmult=False)
    _, target_root = registry.get_root_units(target, check_nonmult=False)
    if source_root != target_root:
        raise InputError(f"{given!r} cannot be converted to {wanted}. Use a unit of that kind.")
    converted = registry.convert(value, source, target)
    if difference:
        converted = converted - registry.convert(0.0, source, target)
    return converted


def _usual_spelling(text: str, wanted: str) -> str:
    """Return Pint's name for a common unit, and any other text as it is."""
    text = in_ascii(text).strip()
    if unit := _SPELLINGS_BY_WANTED_UNIT.get(wanted, {}).get(text.lower()):
        return unit
    if text in _CASE_SENSITIVE:
        return _CASE_SENSITIVE[text]
    if _TELLING_SIGNS.search(text):
        return text
    return unit_of_words(words(text)) or text


@functools.cache
def _registry() -> "pint.UnitRegistry[Any]":
    import pint

    return pint.UnitRegistry()


def _pint_unit(text: str, wanted: str) -> "pint.Unit":
    import pint

    if text.strip().lower() == "nm" and wanted != "N*m":
        raise InputError("'nm' may be nanometres or nautical miles. Write nmi for the latter.")
    spelled = _usual_spelling(text, wanted).translate(_TYPESET_SIGNS).replace("**", "^")
    spelled = re.sub(r"\s*([*/^])\s*", r"\1", spelled)
    spelled = re.sub(r"(?<=[A-Za-z])(-?\d)", r"^\1", spelled)  # m2 is m^2
    try:
        if _PRODUCT_OF_POWERS.fullmatch(spelled):
            return _registry().parse_units(spelled)
    except (pint.PintError, ValueError):
        pass
    raise InputError(f"{text!r:.40} is not a known unit. Use {wanted}, or another of that kind.")
