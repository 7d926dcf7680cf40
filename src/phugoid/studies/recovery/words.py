"""A recovery's answers in words, for the terminal and the top of the report."""

import math
from collections.abc import Mapping
from typing import Any, Literal

from phugoid import paths
from phugoid.display import Headline, format_amount, format_lat_lon, format_offset
from phugoid.recovery import Landing
from phugoid.studies.recovery.limits import SUBJECTS


def main_name(landing: Landing) -> str:
    """Return the name of the main canopy; nothing, for a ballistic fall."""
    return landing.descent.canopy().name if landing.descent.canopies else ""


def lead(landing: Landing) -> str:
    if landing.no_answer:
        return "There is no landing point."
    at = landing["touchdown"]
    return (
        f"The {landing.descent.mass_kg:g} kg vehicle lands after {format_amount(at['time_s'], 's')}, "
        f"{_drift(at)}, sinking at {format_amount(at['sink_rate_m_s'], 'm/s')}."
    )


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


def headlines(landing: Landing, values: Mapping[str, Any]) -> list[Headline]:
    """Return the answers of the nominal flight, the landing point first."""
    if landing.no_answer:
        return []
    at, main = values["touchdown"], main_name(landing)

    def scattered(label: str, path: str, unit: str, note: str) -> Headline:
        statistics = values.get("dispersion", {}).get("statistics", {}).get(path, {})
        if math.isfinite(high := statistics.get("quantiles", {}).get(0.95, math.nan)):
            every = statistics["count"] == values["dispersion"]["samples"]
            among = "samples" if every else "the samples that have one"
            note += f"; up to {format_amount(high, unit)} in 95 % of {among}"
        return Headline(label, format_amount(paths.get(values, path), unit), note)

    sink, level = (
        format_amount(at[key], "m/s") for key in ("sink_rate_m_s", "horizontal_speed_m_s")
    )
    vertical = format_amount(at["energy_vertical_J"], "J")
    found = [
        Headline(
            "Landing point",
            format_offset(at["east_m"], at["north_m"]),
            format_lat_lon(at) or _drift(at),
        ),
        scattered(
            "Impact speed", "touchdown.ground_speed_3d_m_s", "m/s", f"{sink} down, {level} across"
        ),
        scattered(
            "Impact energy", "touchdown.energy_total_J", "J", f"{vertical} from the sink rate alone"
        ),
    ]
    if loads := values["design_load"]:
        name, peak = max(values["peak_riser_load"].items(), key=lambda item: item[1]["force_N"])
        worst = max(loads.values(), key=lambda load: load["force_N"])
        factor = format_amount(values["peak_load_factor_g0"], "g")
        when = f"{name} at {format_amount(peak['time_s'], 's')}, load factor {factor}"
        found.append(scattered("Opening load", "peak_load_N", "N", when))
        note, statistics = assumptions(worst), values.get("dispersion", {}).get("statistics")
        if statistics and "design_load_N" not in statistics:
            note += "; of the nominal flight alone, unless limits.design_load_N is set"
        found.append(scattered("Load to design for", "design_load_N", "N", note))
    for name, load in values.get("reserve_design_load", {}).items():
        note = f"in the case “{load['case']}”; {assumptions(load)}"
        found.append(
            Headline(f"Load to design {name} for", format_amount(load["force_N"], "N"), note)
        )
    if math.isfinite(values["height_lost_m"].get(main, math.nan)):
        begun, full = (values["events"][f"{main}.{x}"]["time_s"] for x in ("trigger", "full"))
        note = f"{main}, in {format_amount(full - begun, 's')} from trigger to full"
        found.append(scattered("Height lost", f"height_lost_m.{main}", "m", note))
    if contact := values.get("contact"):
        note = f"peak force {format_amount(contact['peak_force_N'], 'N')}"
        found.append(scattered("Ground contact", "contact.load_factor_g0", "g", note))
    return found


def limit_headlines(values: Mapping[str, Any]) -> list[Headline]:
    """Return the verdicts on the nominal flight."""
    found = []
    for key, judged in values.get("limits", {}).items():
        verdict: Literal["pass", "fail"] = "pass" if judged["passed"] else "fail"
        if key == "boundary":
            label, note = key, f"the landing point is {'inside' if judged['passed'] else 'outside'}"
        elif math.isnan(judged["value"]):
            label, note = SUBJECTS[key].label, "the flight does not get that far"
        else:
            label, unit, _ = SUBJECTS[key]
            note = f"{format_amount(judged['value'], unit)}; the limit is {format_amount(judged['limit'], unit)}"
        found.append(Headline(f"Limit: {label.lower()}", verdict.capitalize(), note, verdict))
    return found


def limit_notes(values: Mapping[str, Any]) -> list[str]:
    """Keep a pass on the simulated load from being taken for one on the design load."""
    judged = values["limits"].get("load_N")
    if not (judged and judged["passed"] and values["design_load_N"] > judged["limit"]):
        return []
    return [
        f"The simulated peak is within limits.load_N, but the load to design for, "
        f"{format_amount(values['design_load_N'], 'N')}, is not."
    ]
