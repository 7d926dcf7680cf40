"""Numbers as text for people."""

import math
from collections.abc import Mapping
from decimal import Decimal

# A probability below this reads better as a power of ten.
_SMALLEST_PERCENTAGE = 1e-4


def format_number(value: float, digits: int = 4) -> str:
    """Write a number to so many significant digits, without an exponent if that reads well."""
    if math.isnan(value):
        return "–"
    if math.isinf(value):
        return "-∞" if value < 0 else "∞"
    if value == 0 or not 1e-3 <= abs(value) < 1e9:
        return f"{value + 0.0:.{digits}g}"  # adding zero clears the sign of −0
    decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    grouping = "," if abs(value) >= 1e4 else ""
    return f"{value:{grouping}.{decimals}f}".replace(",", "\u202f")


def format_percent(probability: float, digits: int = 6) -> str:
    """Write a probability in per cent, or a small one as 1e-7. Near 1, it keeps its nines."""
    if 0 < probability < _SMALLEST_PERCENTAGE:
        figures, exponent = f"{probability:.{digits - 1}e}".split("e")
        return f"{float(figures):g}e{int(exponent)}"
    # In decimals, since 1 − 0.9999999 is not 1e-7 in binary.
    share = Decimal(str(float(probability)))
    is_likely = probability > 0.5
    rarer = Decimal(f"{1 - share if is_likely else share:.{digits}g}")
    return f"{(100 * (1 - rarer if is_likely else rarer)).normalize():f} %"


def format_amount(value: float, unit: str) -> str:
    """Write a value to three digits with its unit, and a great force or energy in thousands."""
    if unit in ("N", "J") and abs(value) >= 1e4:
        value = value / 1e3
        unit = f"k{unit}"
    return f"{format_number(round(value, 5), 3)} {unit}"


def format_offset(east: float, north: float) -> str:
    """Write a point's metres from the origin, with the letters of the compass."""
    across = f"{abs(east):.0f} m {'W' if east <= -0.5 else 'E'}"
    along = f"{abs(north):.0f} m {'S' if north <= -0.5 else 'N'}"
    return f"{across}, {along}"


def format_lat_lon(place: Mapping[str, float]) -> str:
    """Write a place's ``latitude_deg`` and ``longitude_deg`` to a metre; else nothing."""
    if "latitude_deg" not in place:
        return ""
    return f"{place['latitude_deg']:.5f}°, {place['longitude_deg']:.5f}°"
