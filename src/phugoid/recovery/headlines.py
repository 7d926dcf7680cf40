"""A recovery's answers in words, for the terminal and the top of the report."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from phugoid import paths
from phugoid.dispersion import NORMAL, DispersionSettings, Spread
from phugoid.display import Headline, format_amount, format_lat_lon, format_offset
from phugoid.recovery.canopy import Canopy
from phugoid.recovery.glide import SLOWEST_GLIDE
from phugoid.recovery.landings import Landing
from phugoid.recovery.limits import LIMITED, Limits

_LIMIT = "Limit: "
_RATINGS = {"rated_load_N": "rated load of NAME", "riser.strength_N": "strength of NAME's riser"}


def what_fails(headlines: Sequence[Headline]) -> str:
    """Return a sentence and a space on the limits that fail, or else nothing."""
    failing = [x.label.removeprefix(_LIMIT) for x in headlines if x.verdict == "fail"]
    return f"Not met: {'; '.join(failing)}. " if failing else ""


def lead(landing: Landing) -> str:
    """Return the answer in one sentence."""
    if landing.no_answer:
        return "There is no landing point."
    at = landing["touchdown"]
    time = format_amount(at["time_s"], "s")
    sink_rate = format_amount(at["sink_rate_m_s"], "m/s")
    mass = landing.descent.mass_kg
    return (
        f"In the nominal flight the {mass:.4g} kg vehicle lands after {time}, {_drift(at)}, "
        f"sinking at {sink_rate}."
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
    opening = f"{laws} × overshoot {load['overshoot_factor']:g}{assumed}"
    if "snatch_N" not in load:
        return opening
    peak = max(load["fill_distance_N"], load["fill_time_N"])
    if load["snatch_N"] < load["overshoot_factor"] * peak:
        return f"{opening}; the snatch is {format_amount(load['snatch_N'], 'N')}"
    return "the snatch, under the worse fill law" if others else "the snatch"


def landing_headlines(landing: Landing, values: Mapping[str, Any]) -> list[Headline]:
    """Return the answers of a recovery whose nominal flight landed, the landing point first."""
    main = landing.descent.main_name
    spreads = {key: Spread(**fields) for key, fields in values.get("at_risk", {}).items()}

    def headline(key: str, label: str, note: str) -> Headline:
        limited = LIMITED[key]
        if key in spreads:
            return spreads[key].headline(label, limited.unit, note)
        value = paths.get(values, limited.path.replace("{main}", main))
        return Headline(label, format_amount(value, limited.unit), note)

    at = values["touchdown"]
    point = format_offset(at["east_m"], at["north_m"])
    label = "Nominal landing point" if spreads else "Landing point"
    found = [Headline(label, point, format_lat_lon(at) or _drift(at))]

    down = format_amount(at["sink_rate_m_s"], "m/s")
    across = format_amount(at["horizontal_speed_m_s"], "m/s")
    found.append(headline("impact_speed_m_s", "Impact speed", f"{down} down, {across} across"))
    note = f"{format_amount(at['energy_vertical_J'], 'J')} from the sink rate alone"
    found.append(headline("energy_J", "Impact energy", note))

    if values["peak_load_N"] > 0:
        found.append(headline("load_N", *_peak_load_words(values)))
    found += _design_load_headlines(values, spreads.get("design_load_N"))
    found += _rating_headlines(landing.descent.canopies, values)

    if math.isfinite(values["height_lost_m"].get(main, math.nan)):
        events = values["events"]
        duration = events[f"{main}.full"]["time_s"] - events[f"{main}.trigger"]["time_s"]
        note = f"{main}, in {format_amount(duration, 's')} from trigger to full"
        found.append(headline("height_lost_m", "Height lost", note))
    if contact := values.get("contact"):
        note = f"peak force {format_amount(contact['peak_force_N'], 'N')}"
        found.append(headline("contact_load_factor", "Ground contact", note))
    return found


def _greatest(loads: Mapping[str, Any]) -> tuple[str, Any]:
    return max(loads.items(), key=lambda item: item[1]["force_N"])


def _peak_load_words(values: Mapping[str, Any]) -> tuple[str, str]:
    """Return the label and the note of the peak load, which need not come from an opening."""
    name, peak = _greatest(values["peak_riser_load"])
    when = f"{name} at {format_amount(peak['time_s'], 's')}"
    factor = f"load factor {format_amount(values['peak_load_factor_g0'], 'g')}"
    if "snatch" in values:  # either may be the greater, from one sample to the next
        jerked, snatch = _greatest(values["snatch"])
        force = format_amount(snatch["force_N"], "N")
        parts = [f"{jerked}'s snatch {force} at {format_amount(snatch['time_s'], 's')}"]
        if peak["force_N"] > 0:
            parts.append(f"opening {format_amount(peak['force_N'], 'N')}, {when}")
        return "Peak riser load", "; ".join([*parts, factor])
    if values["opening_load"][name] == peak:
        return "Opening load", f"{when}, {factor}"
    _, opening = _greatest(values["opening_load"])
    at_most = format_amount(opening["force_N"], "N")
    return "Peak riser load", f"{when}, after it is full, {factor}; it opens with {at_most}"


def _design_load_headlines(values: Mapping[str, Any], spread: Spread | None) -> list[Headline]:
    reserves = values["reserve_design_load"]
    loads = values["design_load"] | reserves
    if not loads:
        return []
    name, greatest = _greatest(loads)
    how = assumptions(greatest)
    if "snatch_N" not in loads.get(name.partition(".")[0] + ".stage_1", greatest):
        how += "; leaves out the snatch at line stretch"
    if spread is None:
        figure = format_amount(values["design_load_N"], "N")
        return [Headline("Load to design for", figure, f"{name}, in the nominal flight; {how}")]

    case = values["design_load_case"]
    notes = [name if case == NORMAL else f"{name}, in the case “{case}”"]
    if case == NORMAL or spread.samples_needed or math.isinf(spread.value):
        notes.append(spread.basis)
    if case != NORMAL:
        notes.append(
            f"{format_amount(values['design_load_without_failures_N'], 'N')} without failures"
        )
    notes += [f"nominal {format_amount(spread.nominal, 'N')}", how]
    found = [Headline("Load to design for", spread.figure("N"), "; ".join(notes))]
    for reserve, load in reserves.items():
        force = format_amount(load["force_N"], "N")
        note = f"in the case “{load['case']}”; {assumptions(load)}"
        found.append(Headline(f"Load to design {reserve} for", force, note))
    return found


def _rating_headlines(canopies: Sequence[Canopy], values: Mapping[str, Any]) -> list[Headline]:
    """Judge each rating by the design load: a flight tears only under its own fill law."""
    loads = values["design_load"] | values["reserve_design_load"]
    greatest = values.get("at_risk", {}).get("design_load_N")
    shown_for_all = greatest["value"] if greatest and not greatest["samples_needed"] else math.inf
    found = []
    for canopy in canopies:
        own = [loads[name] for name in canopy.load_names() if name in loads]
        forces = [load["force_N"] for load in own]
        is_worst_seen = any(load.get("is_worst_seen") for load in own)
        for key, nominal in canopy._ratings().items() if forces else ():
            rating = values.get("least_rating_N", {}).get(f"canopies.{canopy.name}.{key}", nominal)
            verdict: Literal["pass", "fail", "undecided"] = (
                "pass" if max(forces) <= rating else "fail"
            )
            borne = format_amount(max(forces), "N")
            note = f"it must bear {borne}, and is rated for {format_amount(nominal, 'N')}"
            if rating < nominal:
                note += (
                    f", or {format_amount(rating, 'N')} at the accepted risk or in a failure case"
                )
            if verdict == "pass" and is_worst_seen and not shown_for_all <= rating:
                verdict = "undecided"
                note += (
                    "; that load is only the worst seen: give more samples, or limits.design_load_N"
                )
            label = _LIMIT + _RATINGS[key].replace("NAME", canopy.name)
            found.append(Headline(label, verdict.capitalize(), note, verdict))
    return found


def assumed_headlines(landing: Landing, settings: DispersionSettings | None) -> list[Headline]:
    """Name the defaults that make a landing look gentler or nearer than it may be."""
    descent = landing.descent
    drawn = [step for path in (settings.inputs if settings else ()) for step in path.split(".")]
    remedies = {}
    given = {*descent.model_fields_set, *drawn}
    if "wind" not in given and not (settings and settings.wind_error):
        remedies["calm air"] = "wind adds drift and impact speed"
    elif settings and settings.wind_error is None and "wind" not in drawn:
        remedies["an exact wind"] = "real landings scatter far more: give dispersion.wind_error"
    if "ground_elevation_m" not in given and not descent.terrain:
        remedies["sea level"] = "a higher ground_elevation_m raises the sink rate"
    airspeed = math.hypot(*landing.run.final["start_air_velocity"][:2])
    is_hovering = descent.velocity_enu_m_s is not None and not any(descent.velocity_enu_m_s)
    if "glide_ratio" not in given and airspeed >= SLOWEST_GLIDE and not is_hovering:
        remedies["no glide"] = "wings carry it further until a canopy pulls: give glide_ratio, or 0"
    if not remedies:
        return []
    return [Headline("Assumed", ", ".join(remedies).capitalize(), "; ".join(remedies.values()))]


def limit_headlines(values: Mapping[str, Any]) -> list[Headline]:
    """Return the verdicts on the nominal flight."""
    found = []
    for key, judged in values.get("limits", {}).items():
        verdict: Literal["pass", "fail"] = "pass" if judged["passed"] else "fail"
        label = LIMITED[key].label.lower() if key in LIMITED else key
        found.append(Headline(_LIMIT + label, verdict.capitalize(), _why(key, judged), verdict))
    return found


def _why(key: str, judged: Mapping[str, Any]) -> str:
    if key == "boundary":
        return f"the landing point is {'inside' if judged['passed'] else 'outside'}"
    if math.isnan(judged["value"]):
        return "the flight does not get that far"
    value = format_amount(judged["value"], LIMITED[key].unit)
    return f"{value}; the limit is {format_amount(judged['limit'], LIMITED[key].unit)}"


def limit_notes(
    limits: Limits, verdicts: Mapping[str, Any], values: Mapping[str, Any]
) -> list[str]:
    """Tell of the limits on loads that pass although the load to design for is above them."""
    load = format_amount(values["design_load_N"], "N")

    def passes_below_it(key: str) -> bool:
        has_passed = key in verdicts and verdicts[key]["passed"]
        return bool(has_passed and values["design_load_N"] > getattr(limits, key))

    notes = []
    if passes_below_it("load_N"):
        notes.append(
            f"The simulated peak is within limits.load_N, but the load to design for, {load}, is "
            "not."
        )
    if passes_below_it("design_load_N"):
        notes.append(
            f"limits.design_load_N passes only because the case “{values['design_load_case']}” is "
            f"rare enough. Hardware that is to survive that case must bear {load}."
        )
    return notes


def load_notes(canopies: Sequence[Canopy], values: Mapping[str, Any]) -> list[str]:
    """Tell of canopies without a design load."""
    loads = values["design_load"] | values["reserve_design_load"]
    notes = []
    for canopy in canopies:
        if loads.keys().isdisjoint(canopy.load_names()):
            notes.append(
                f"Canopy {canopy.name!r} does not open, so it has no design load. If it is a "
                "reserve, add a case that opens it to dispersion.failures."
            )
    return notes
