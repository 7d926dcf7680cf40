"""Numbers as text for people."""

import math
from collections.abc import Mapping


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


def format_percent(probability: float) -> str:
    """Write a probability that the user chose, such as 0.95, in per cent."""
    return f"{100 * probability:.6g} %"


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
    """Write a place's ``latitude_deg`` and ``longitude_deg``; nothing, if it has none."""
    if "latitude_deg" not in place:
        return ""
    return f"{place['latitude_deg']:.7f}°, {place['longitude_deg']:.7f}°"
