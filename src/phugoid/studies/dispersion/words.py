"""A dispersion's answers in words."""

import math
from collections.abc import Mapping
from typing import Any

from phugoid.dispersion import Limit, Probability
from phugoid.display import Headline, format_number, format_percent
from phugoid.schema.units import unit_of_key

_VERDICTS = {"pass": "Pass", "fail": "Fail", "undecided": "Undecided"}


def whole(count: int) -> str:
    return f"{count:,}".replace(",", "\u202f")


def share(probability: float) -> str:
    """Write a probability in per cent, never rounding a rare event to none or a miss to all."""
    rare = min(probability, 1 - probability)
    decimals = min(max(1 - math.floor(math.log10(100 * rare)), 1), 10) if rare > 0 else 0
    return f"{100 * probability:.{decimals}f} %"


def seen(probability: Probability) -> str:
    """Write the estimate; or, since never seen is not impossible, the interval's upper end."""
    return share(probability.estimate) if probability.count else f"< {share(probability.high)}"


def interval(probability: Probability) -> str:
    return f"{share(probability.low).removesuffix(' %')} to {share(probability.high)}"


def metres(length: float) -> str:
    return f"{format_number(round(length, 3), 3)} m"


def area(square_metres: float) -> str:
    scale, unit = (1e6, "km²") if square_metres >= 1e6 else (1e4, "ha")
    scale, unit = (scale, unit) if square_metres >= 1e4 else (1.0, "m²")
    return f"{format_number(round(square_metres / scale, 3), 3)} {unit}"


def unit_of(path: str) -> str:
    return next(filter(None, map(unit_of_key, reversed(path.split(".")))), "")


def limit_label(name: str) -> str:
    """Turn a key such as ``sink_rate_m_s`` into words."""
    ending = "_" + unit_of(name).replace("/", "_")
    return name.removesuffix(ending).replace("_", " ")


def limit_bound(name: str, limit: Any) -> str:
    if not isinstance(limit, Limit):
        return "inside"
    return f"{limit.most:g} {unit_of(name) or unit_of(limit.result)}".strip()


def limit_headline(name: str, limit: Any, broken: Probability, accepted: float) -> Headline:
    verdict = broken.verdict(accepted)
    label = f"Limit: {limit_label(name)} up to {limit_bound(name, limit)}"
    what = "above"
    if not isinstance(limit, Limit):
        label, what = "Limit: land inside the boundary", "outside"
    note = f"{interval(broken)} at {format_percent(broken.confidence)} confidence"
    note += f"; {format_percent(accepted)} accepted"
    value = f"{_VERDICTS[verdict]}: {share(broken.estimate) if broken.count else 'none'} {what}"
    return Headline(label, value, note, "" if verdict == "undecided" else verdict)


def region_headline(entry: Mapping[str, Any], all_landed: bool) -> Headline:
    ellipse, region = entry["ellipse"], entry["region"]
    label = f"{format_percent(entry['probability'])} of {'landings' if all_landed else 'those that land'}"
    value = f"within {metres(entry['radius_m'])}"
    size = f"{metres(2 * ellipse['semi_major_m'])} × {metres(2 * ellipse['semi_minor_m'])}"
    note = f"of their mean; the ellipse is {size} and holds {share(ellipse['coverage'])}"
    if region:
        note = f"of their mean, or in a region of {area(region['area_m2'])}; ellipse {size}"
    return Headline(label, value, note)
