"""An operation's answers in words, for the terminal and the top of the report."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from phugoid.dispersion import Inside, Replay, Summary
from phugoid.display import Headline, format_amount, format_percent
from phugoid.recovery import LIMITED

UNITS = {"per_failure": "per failure", "per_h": "per flight hour", "per_flight": "per flight"}
HARM_LABELS = {"people_hit": "People hit", "deaths": "Deaths"}
BUFFER_RULES = {
    "parachute_m": "parachute",
    "termination_m": "termination",
    "glide_m": "glide",
    "ballistic_m": "ballistic",
    "one_to_one_m": "one to one",
}


def rate(value: float) -> str:
    """Write a small number to two figures, as 3.8e-8."""
    if not math.isfinite(value):
        return "no bound"
    if value == 0 or value >= 0.01:
        return f"{value:.2g}"
    figures, exponent = f"{value:.1e}".split("e")
    return f"{float(figures):g}e{int(exponent)}"


def _distance(metres: float) -> str:
    return f"{metres / 1000:.3g} km" if metres >= 10_000 else f"{math.ceil(metres)} m"


def lead(values: Mapping[str, Any]) -> str:
    """Return the flight in a sentence or two."""
    if values["failure_rate_per_h"] is None:
        return "Each sample is one descent from the planned start."
    flight = "The vehicle flies in a volume"
    if values["length_m"] is not None:
        minutes = format_amount(values["duration_s"] / 60, "min")
        flight = f"The route is {_distance(values['length_m'])} long, takes {minutes} in calm,"
        flight += " and goes"
    sentence = (
        f"{flight} up to {values['top_height_m']:.0f} m above the ground. It fails "
        f"{rate(values['failure_rate_per_h'])} times per flight hour."
    )
    if values.get("reach_m") is not None:
        risk = rate(values["buffer_m"]["accepted_per_h"])
        sentence += (
            f" It comes down further than {_distance(max(values['reach_m'], 0))} from where it "
            f"flies no more often than {risk} times per flight hour."
        )
    return sentence


def limit_label(name: str, summary: Summary) -> str:
    """Return what a limit demands, in words."""
    if (harm := name.removesuffix("_per_h")) in HARM_LABELS:
        return HARM_LABELS[harm].lower()
    limit: Any = summary.result.plan.limits[name]
    if name in LIMITED:
        return f"{LIMITED[name].label.lower()} up to {limit.most:g} {LIMITED[name].unit}"
    if isinstance(limit, Inside):
        return "land inside the boundary"
    return f"stay out of zone {name.rpartition('_')[2]}" if "_" in name else "keep to the geofence"


def _in_units(figures: Mapping[str, Any], prefix: str = "") -> tuple[str, list[str]]:
    """Return a figure in its main unit; and notes with its interval and its other units."""
    units = UNITS if figures[f"{prefix}per_h"] is not None else {"per_failure": "per descent"}
    main = "per_h" if "per_h" in units else "per_failure"
    low, high = figures[f"{prefix}{main}_interval"]

    def worded(key: str) -> str:
        value = figures[prefix + key]
        if math.isinf(high):
            return f"at least {rate(value)} {units[key]}"
        if not value:
            return f"under {rate(figures[f'{prefix}{key}_interval'][1])} {units[key]}"
        return f"{rate(value)} {units[key]}"

    notes = [f"{rate(low)} to {rate(high)}" if figures[prefix + main] else "none was found"]
    notes += [worded(key) for key in units if key != main and figures[prefix + key] is not None]
    return worded(main), notes


def _limit_headline(name: str, judged: Mapping[str, Any], summary: Summary) -> Headline:
    figure, notes = _in_units(judged)
    accepted = judged["accepted_per_h"] or judged["accepted_per_failure"]
    notes[0] += f", and {rate(accepted)} is accepted"
    if summary.settings.failures and judged["by_case"]:
        case, share = next(iter(judged["by_case"].items()))
        notes.append(f"{100 * share:.0f} % of it in the case “{case}”")
    verdict = judged["verdict"]
    label = f"Limit: {limit_label(name, summary)}"
    return Headline(label, f"{verdict.capitalize()}: {figure}", "; ".join(notes), verdict)


def _buffer_headline(values: Mapping[str, Any]) -> Headline:
    buffer = values["buffer_m"]
    volume = values["operational_volume_m"]
    notes = [f"at a risk of {rate(buffer['accepted_per_h'])} per flight hour"]
    if buffer["at_accepted_risk"] is None:
        figure = "Not shown"
        needed = buffer["samples_needed"]
        notes.append(
            f"that takes {needed:.0f} samples"
            if needed and math.isfinite(needed)
            else "more failures than that have no landing"
        )
    else:
        figure = _distance(buffer["at_accepted_risk"])
    flown = "volume" if values["length_m"] is None else "route"
    if volume and values["reach_m"] is not None:
        notes.append(
            f"beyond {_distance(volume)} of contingency volume, since landings reach "
            f"{_distance(max(values['reach_m'], 0))} from the {flown}"
        )
    else:
        notes.append(f"around the {flown}")
    if rules := values.get("sora"):
        given = [
            f"{name} {_distance(rules[key])}" for key, name in BUFFER_RULES.items() if rules[key]
        ]
        notes.append(f"for a fall from that volume's edge, the rules give {', '.join(given)}")
    return Headline("Ground risk buffer", figure, "; ".join(notes))


def _weather_headline(values: Mapping[str, Any]) -> Headline:
    weather = values["weather"]
    flyable = format_percent(values["flyable_share"], 3)
    records = f"of {weather['records']} records"
    if "usable_share" not in weather:
        return Headline("Flyable weather", flyable, f"{records}; there is no limit to judge it by")
    notes = [f"{records} have a wind in which every limit is shown to hold"]
    if weather["undecided_share"]:
        notes.append(f"{format_percent(weather['undecided_share'], 2)} more are undecided")
    notes.append(f"{flyable} are flyable")
    return Headline("Usable weather", format_percent(weather["usable_share"], 3), "; ".join(notes))


def _class_headline(rules: Mapping[str, Any]) -> Headline:
    density = rules.get("densest_mean_per_km2")
    if density is None:
        note = "without a population"
    elif math.isnan(density):
        note = "the population's grid does not cover the operational volume and its buffer"
    else:
        note = (
            f"{format_amount(density, 'people')} per km² at the densest place within a buffer of "
            f"{_distance(rules['class_buffer_m'])}; the simulated critical area would make the "
            f"class {rules['continuous_class']:.1f}"
        )
    figure = "None" if rules["igrc"] is None else str(rules["igrc"])
    return Headline("Ground risk class, by SORA's table", figure, note)


def _harm_headlines(values: Mapping[str, Any]) -> list[Headline]:
    """Return those that no limit gives. Without shelter, deaths are the people hit."""
    harms = list(HARM_LABELS)
    if values["deaths_per_failure"] == values["people_hit_per_failure"]:
        harms.remove("deaths")
    found = []
    for harm in harms:
        if f"{harm}_per_h" not in values["limits"]:
            figure, notes = _in_units(values, f"{harm}_")
            notes.append(f"mean critical area {format_amount(values['critical_area_m2'], 'm²')}")
            found.append(Headline(HARM_LABELS[harm], figure.capitalize(), "; ".join(notes)))
    return found


def replay_headlines(replay: Replay) -> list[Headline]:
    """Return where one sample fails and how it lands."""
    results = replay.results

    def place(prefix: str) -> str:
        east, north = (results[f"{prefix}.{axis}_m"] for axis in ("east", "north"))
        return f"{east:.1f} m east, {north:.1f} m north"

    (sample,) = replay.headlines()
    found = [replace(sample, value=f"lands {place('touchdown')}")]
    if "operation.east_m" in results:
        note = f"{results['operation.height_m']:.1f} m above the ground"
        found.append(Headline("It fails at", place("operation"), note))
    speed = format_amount(results["touchdown.ground_speed_3d_m_s"], "m/s")
    energy = format_amount(results["touchdown.energy_total_J"], "J")
    return [*found, Headline("Its impact", energy, f"at {speed}")]


def operation_headlines(values: Mapping[str, Any], summary: Summary) -> list[Headline]:
    """Return the answers of the whole flight."""
    found = [_buffer_headline(values)] if "buffer_m" in values else []
    found += [_limit_headline(name, x, summary) for name, x in values["limits"].items()]
    if "population" in values:
        found += _harm_headlines(values)
    if "weather" in values:
        found.append(_weather_headline(values))
    if "sora" in values:
        found.append(_class_headline(values["sora"]))
    if values.get("lowest_height_m"):
        share = format_percent(round(values["share_below_lowest_height"], 3), 3)
        note = f"from a failure to a steady descent; {share} of the flight's time is lower"
        found.append(Headline("Height needed", _distance(values["lowest_height_m"]), note))
    return found
