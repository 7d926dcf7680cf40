"""A recovery's answers in words, for the terminal and the top of the report."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from phugoid import paths
from phugoid.dispersion import Dispersion
from phugoid.display import Headline, format_amount, format_lat_lon, format_offset
from phugoid.recovery.landings import Landing
from phugoid.recovery.limits import LIMITED


@dataclass(frozen=True)
class Spread:
    """The dispersion around a nominal descent, in whose paths the descent's have a prefix."""

    result: Dispersion
    prefix: str

    def has(self, path: str) -> bool:
        return self.prefix + path in self.result.statistics

    def remark(self, path: str, unit: str) -> str:
        """Return what follows a nominal figure's note: how high it goes in most samples."""
        statistics = self.result.statistics.get(self.prefix + path)
        if statistics is None or not math.isfinite(high := statistics.quantiles[0.95]):
            return ""
        among = (
            "samples" if statistics.count == self.result.samples else "the samples that have one"
        )
        return f"; up to {format_amount(high, unit)} in 95 % of {among}"


def lead(landing: Landing) -> str:
    """Return the answer in one sentence."""
    if landing.no_answer:
        return "There is no landing point."
    at = landing["touchdown"]
    time = format_amount(at["time_s"], "s")
    sink_rate = format_amount(at["sink_rate_m_s"], "m/s")
    mass = landing.descent.mass_kg
    return f"The {mass:g} kg vehicle lands after {time}, {_drift(at)}, sinking at {sink_rate}."


def _drift(touchdown: Mapping[str, Any]) -> str:
    if touchdown["drift_m"] < 0.5:
        return "right below the start"
    bearing = round(touchdown["drift_bearing_deg"]) % 360
    return f"{touchdown['drift_m']:.0f} m from the start on a bearing of {bearing:03d}°"


def assumptions(load: Mapping[str, Any]) -> str:
    """Say how one design load came about."""
    first, *others = load["laws"]
    laws = "worse fill law" if others else f"{first.replace('_', ' ')} opening"
    assumed = ", assumed as for a flat circular canopy" if load["overshoot_assumed"] else ""
    return f"{laws} × overshoot {load['overshoot_factor']:g}{assumed}"


def landing_headlines(
    landing: Landing, values: Mapping[str, Any], spread: Spread | None
) -> list[Headline]:
    """Return the answers of a nominal flight that landed, the landing point first."""

    def headline(label: str, path: str, unit: str, note: str) -> Headline:
        remark = spread.remark(path, unit) if spread else ""
        return Headline(label, format_amount(paths.get(values, path), unit), note + remark)

    at = values["touchdown"]
    point = format_offset(at["east_m"], at["north_m"])
    found = [Headline("Landing point", point, format_lat_lon(at) or _drift(at))]
    down = format_amount(at["sink_rate_m_s"], "m/s")
    across = format_amount(at["horizontal_speed_m_s"], "m/s")
    note = f"{down} down, {across} across"
    found.append(headline("Impact speed", "touchdown.ground_speed_3d_m_s", "m/s", note))
    note = f"{format_amount(at['energy_vertical_J'], 'J')} from the sink rate alone"
    found.append(headline("Impact energy", "touchdown.energy_total_J", "J", note))

    if loads := values["design_load"]:
        name, peak = max(values["peak_riser_load"].items(), key=lambda item: item[1]["force_N"])
        factor = format_amount(values["peak_load_factor_g0"], "g")
        note = f"{name} at {format_amount(peak['time_s'], 's')}, load factor {factor}"
        found.append(headline("Opening load", "peak_load_N", "N", note))
        note = assumptions(max(loads.values(), key=lambda load: load["force_N"]))
        if spread and not spread.has("design_load_N"):
            note += "; of the nominal flight alone, unless limits.design_load_N is set"
        found.append(headline("Load to design for", "design_load_N", "N", note))
    for name, load in values["reserve_design_load"].items():
        force = format_amount(load["force_N"], "N")
        note = f"in the case “{load['case']}”; {assumptions(load)}"
        found.append(Headline(f"Load to design {name} for", force, note))

    main = landing.descent.main_name
    if math.isfinite(values["height_lost_m"].get(main, math.nan)):
        events = values["events"]
        duration = events[f"{main}.full"]["time_s"] - events[f"{main}.trigger"]["time_s"]
        note = f"{main}, in {format_amount(duration, 's')} from trigger to full"
        found.append(headline("Height lost", f"height_lost_m.{main}", "m", note))
    if contact := values.get("contact"):
        note = f"peak force {format_amount(contact['peak_force_N'], 'N')}"
        found.append(headline("Ground contact", "contact.load_factor_g0", "g", note))
    return found


def limit_headlines(values: Mapping[str, Any]) -> list[Headline]:
    """Return the verdicts on the nominal flight."""
    found = []
    for key, judged in values.get("limits", {}).items():
        verdict: Literal["pass", "fail"] = "pass" if judged["passed"] else "fail"
        label = LIMITED[key].label.lower() if key in LIMITED else key
        found.append(Headline(f"Limit: {label}", verdict.capitalize(), _why(key, judged), verdict))
    return found


def _why(key: str, judged: Mapping[str, Any]) -> str:
    if key == "boundary":
        return f"the landing point is {'inside' if judged['passed'] else 'outside'}"
    if math.isnan(judged["value"]):
        return "the flight does not get that far"
    value = format_amount(judged["value"], LIMITED[key].unit)
    return f"{value}; the limit is {format_amount(judged['limit'], LIMITED[key].unit)}"


def limit_notes(values: Mapping[str, Any]) -> list[str]:
    """Keep a pass on the simulated load from being taken for one on the design load."""
    judged = values["limits"].get("load_N")
    if not (judged and judged["passed"] and values["design_load_N"] > judged["limit"]):
        return []
    return [
        f"The simulated peak is within limits.load_N, but the load to design for, "
        f"{format_amount(values['design_load_N'], 'N')}, is not."
    ]
