"""A dispersion's answers in words."""

import math
from collections.abc import Mapping
from typing import Any

from phugoid.dispersion.probability import Limit, Probability, Requirement
from phugoid.display import Headline, format_number, format_percent
from phugoid.schema.units import unit_of_key

_HECTARE = 1e4
_SQUARE_KILOMETRE = 1e6


def count(number: int) -> str:
    """Write a whole number with its thousands set apart."""
    return f"{number:,}".replace(",", "\u202f")


def chance(probability: float) -> str:
    """Write a probability in per cent, never rounding a rare event to none or a miss to all."""
    rarer = min(probability, 1 - probability)
    decimals = 0
    if rarer > 0:
        decimals = min(max(1 - math.floor(math.log10(100 * rarer)), 1), 10)
    return f"{100 * probability:.{decimals}f} %"


def estimate(probability: Probability) -> str:
    """Write the estimate; or, since never seen is not impossible, the interval's upper end."""
    return chance(probability.estimate) if probability.count else f"< {chance(probability.high)}"


def interval(probability: Probability) -> str:
    return f"{chance(probability.low).removesuffix(' %')} to {chance(probability.high)}"


def three_digits(value: float) -> str:
    return format_number(round(value, 3), 3)


def metres(length: float) -> str:
    return f"{three_digits(length)} m"


def area(square_metres: float) -> str:
    if square_metres >= _SQUARE_KILOMETRE:
        return f"{three_digits(square_metres / _SQUARE_KILOMETRE)} km²"
    if square_metres >= _HECTARE:
        return f"{three_digits(square_metres / _HECTARE)} ha"
    return f"{three_digits(square_metres)} m²"


def unit_of(path: str) -> str:
    """Return the unit of the last key in a path that has one."""
    for key in reversed(path.split(".")):
        if unit := unit_of_key(key):
            return unit
    return ""


def limit_label(name: str) -> str:
    """Turn a key such as ``sink_rate_m_s`` into words."""
    ending = "_" + unit_of(name).replace("/", "_")
    return name.removesuffix(ending).replace("_", " ")


def limit_bound(name: str, limit: Requirement) -> str:
    if not isinstance(limit, Limit):
        return "inside"
    return f"{limit.most:g} {unit_of(name) or unit_of(limit.results[0])}".strip()


def limit_headline(name: str, limit: Requirement, broken: Probability, accepted: float) -> Headline:
    if isinstance(limit, Limit):
        label = f"Limit: {limit_label(name)} up to {limit_bound(name, limit)}"
        side = "above"
    else:
        label = "Limit: land inside the boundary"
        side = "outside"
    verdict = broken.verdict(accepted)
    how_many = chance(broken.estimate) if broken.count else "none"
    value = f"{verdict.capitalize()}: {how_many} {side}"
    note = (
        f"{interval(broken)} at {format_percent(broken.confidence)} confidence; "
        f"{format_percent(accepted)} accepted"
    )
    return Headline(label, value, note, "" if verdict == "undecided" else verdict)


def region_headline(level: Mapping[str, Any], all_landed: bool) -> Headline:
    """Return the headline of one entry of a result's ``landing.levels``."""
    ellipse = level["ellipse"]
    size = f"{metres(2 * ellipse['semi_major_m'])} × {metres(2 * ellipse['semi_minor_m'])}"
    if region := level["region"]:
        note = f"of their mean, or in a region of {area(region['area_m2'])}; ellipse {size}"
    else:
        note = f"of their mean; the ellipse is {size} and holds {chance(ellipse['coverage'])}"
    among = "landings" if all_landed else "those that land"
    label = f"{format_percent(level['probability'])} of {among}"
    return Headline(label, f"within {metres(level['radius_m'])}", note)
