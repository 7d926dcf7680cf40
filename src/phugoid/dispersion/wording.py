"""A dispersion's answers in words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from phugoid.dispersion.probability import NONE_FOUND, Probability
from phugoid.dispersion.requirements import Limit, Outside, Requirement
from phugoid.dispersion.strata import MAX_SAMPLES
from phugoid.display import DataTable, Headline, format_number, format_percent
from phugoid.schema.units import unit_of_key

_MOST_DECIMALS = 13
_HECTARE = 1e4
_SQUARE_KILOMETRE = 1e6


@dataclass(frozen=True)
class WordedNumber:
    """A number in a table: a page shows its text, and a CSV file holds the number."""

    number: float
    text: str

    def __str__(self) -> str:
        return self.text


def table_of(name: str, rows: Sequence[Mapping[str, Any]], caption: str) -> DataTable:
    columns = {heading: [row[heading] for row in rows] for heading in rows[0]}
    return DataTable(name, columns, caption)


def count(number: float) -> str:
    """Write a number of samples with its thousands set apart. Infinity is more than a run has."""
    if math.isinf(number):
        return f"more than {count(MAX_SAMPLES)}"
    return f"{number:,.0f}".replace(",", "\u202f")


def count_cell(number: int | None) -> WordedNumber | None:
    return None if number is None else WordedNumber(number, count(number))


def chance(probability: float) -> str:
    """Write an estimate to two figures, never rounding a rare event to none or a miss to all."""
    rarer = float(f"{min(probability, 1 - probability):.2g}")
    text = format_percent(probability, 2)
    if not (rarer > 0 and text.endswith("%")):
        return text
    decimals = min(max(1 - math.floor(math.log10(100 * rarer)), 1), _MOST_DECIMALS)
    return f"{100 * probability:.{decimals}f} %"


def chance_cell(probability: float | None) -> WordedNumber | None:
    return None if probability is None else WordedNumber(probability, chance(probability))


def estimate(probability: Probability) -> str:
    """Write the estimate; or, since never seen is not impossible, the interval's upper end."""
    return chance(probability.estimate) if probability.estimate else f"< {chance(probability.high)}"


def interval(probability: Probability) -> str:
    low = chance(probability.low)
    high = chance(probability.high)
    if probability.low and not low.endswith("%"):  # both ends read alike
        figures, exponent = f"{probability.high:.1e}".split("e")
        high = f"{float(figures):g}e{int(exponent)}"
    return f"{low.removesuffix(' %')} to {high}"


def three_digits(value: float) -> str:
    return format_number(round(value, 3), 3)


def rounded_cell(value: float | None) -> WordedNumber | None:
    """Show what comes from samples to no more figures than they give."""
    return None if value is None else WordedNumber(value, three_digits(float(f"{value:.3g}")))


def length_cell(length: float | None) -> WordedNumber | None:
    """Show a length on the ground to a metre, or a short one to a tenth."""
    if length is None:
        return None
    text = format_number(length, 2) if abs(length) >= 10 else f"{round(length, 1) + 0.0:.1f}"
    return WordedNumber(length, text)


def metres(length: float) -> str:
    return f"{three_digits(length)} m" if abs(length) >= 10 else f"{length:.1f} m"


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


def limit_unit(name: str, limit: Limit) -> str:
    return unit_of(name) or unit_of(limit.results[0])


def to_decide(samples: float) -> str:
    """Say how many samples would decide a limit."""
    if math.isinf(samples):
        return "no number of samples is likely to decide"
    return f"about {count(samples)} samples would decide"


def doubt_about(name: str, broken: Probability) -> str:
    """Say why rare-event sampling leaves a limit with the bound of the plain samples."""
    return (
        f"Rare-event sampling gives no figure for the {limit_label(name)} limit: {broken.doubt}. "
        "That proves nothing, so the interval of the plain samples stands in. The probability is "
        f"shown only to be below {chance(broken.high)}."
    )


def without_result(name: str, share: float) -> str:
    """Say how much of a rare probability is that of flights which only count as breaking."""
    return (
        f"{100 * share:.0f} % of the probability of breaking the {limit_label(name)} limit is that "
        "of rare flights without a result: they fail, do not end in time, or leave their data."
    )


def limit_headline(
    name: str, limit: Requirement, broken: Probability, accepted: float, needed: float | None
) -> Headline:
    if isinstance(limit, Limit):
        label = f"Limit: {limit_label(name)} up to {limit.most:g} {limit_unit(name, limit)}".strip()
        side = "above"
    elif isinstance(limit, Outside):
        label = f"Limit: land outside “{name}”"
        side = "inside"
    else:
        label = "Limit: land inside the boundary"
        side = "outside"
    verdict = broken.verdict(accepted)
    if broken.estimate or (broken.rare_flights and broken.doubt != NONE_FOUND):
        how_many = estimate(broken)
    else:
        how_many = "none found" if broken.rare_flights else "none"
    value = f"{verdict.capitalize()}: {how_many} {side}"
    note = (
        f"{interval(broken)} at {format_percent(broken.confidence)} confidence; "
        f"{format_percent(accepted)} accepted"
    )
    if broken.rare_flights:
        note += f"; {broken.doubt or 'by rare-event sampling'}"
    if needed:
        note += f"; {to_decide(needed)}"
    return Headline(label, value, note, verdict)


def uncarried_radius(level: Mapping[str, Any]) -> str:
    """Say what is known of a radius that the samples are too few for."""
    needed = count(level["samples_needed"] or math.inf)
    return f"is at least {metres(level['radius_at_least_m'])}, and takes {needed} samples to find"


def region_headline(
    level: Mapping[str, Any], all_landed: bool, remarks: Sequence[str] = ()
) -> Headline:
    """Return the headline of one entry of a result's ``landing.levels``."""
    among = "landings" if all_landed else "those that land"
    label = f"{format_percent(level['probability'])} of {among}"
    if level["radius_m"] is None:
        notes = [f"the radius {uncarried_radius(level)}", *remarks]
        return Headline(label, "too few samples", "; ".join(notes))
    note = "of their mean"
    if region := level["region"]:
        note += f", or in a region of {area(region['area_m2'])}"
    return Headline(label, f"within {metres(level['radius_m'])}", "; ".join([note, *remarks]))
