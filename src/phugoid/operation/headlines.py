"""A flight's answers and warnings in words."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from phugoid.aircraft import USUAL_RANGE, Aircraft, in_words
from phugoid.dispersion import Spread
from phugoid.display import Headline, format_lat_lon, format_number, format_offset
from phugoid.engine import Run
from phugoid.operation.ends import FlightEnds
from phugoid.operation.setup import FlightSetup
from phugoid.operation.spreads import IMPACT_SPEED
from phugoid.recovery import Landing
from phugoid.world.wind import FROZEN_ABOVE, turbulence_headline, turbulence_notes

_ENDINGS = {
    "duration": "flies for {time} s",
    "ground": "meets the ground after {time} s",
    "end_of_glide": "ends its glide after {time} s",
    "failure": "cannot be followed beyond {time} s",
}
_QUANTITIES = {
    "altitude_m": ("altitude", "m"),
    "airspeed_m_s": ("airspeed", "m/s"),
    "alpha_deg": ("angle of attack", "°"),
    "load_factor": ("load factor", "g"),
}
AT_THE_START = "at the start"
"""Where a flight's result gives the scales of its turbulence."""


def _fixed(value: float, decimals: int = 1) -> str:
    """Write a number with a set count of decimals, and never as a negative zero."""
    return f"{round(value, decimals) + 0.0:.{decimals}f}"


def lead(values: Mapping[str, Any], landing: Landing | None) -> str:
    """Return the answer in a sentence, and that of any landing in another."""
    final = values["final"]
    ending = _ENDINGS[values["ended_by"]].format(time=f"{final['time_s']:.4g}")
    subject = "In the nominal flight the vehicle" if "dispersion" in values else "The vehicle"
    first = (
        f"{subject} {ending}, and is then at an altitude of {_fixed(final['altitude_m'], 0)} m "
        f"with an airspeed of {_fixed(final['airspeed_m_s'])} m/s."
    )
    if landing is None or landing.no_answer:
        return first
    at = landing["touchdown"]
    place = f"{format_offset(at['east_m'], at['north_m'])} of where the flight began"
    if values["ended_by"] == "ground":
        return f"{first} That is {place}."
    if "ground" in values["events"]:
        return (
            f"{first} No canopy pulls, so it flies on and hits the ground {at['time_s']:.1f} s "
            f"later, {place}."
        )
    return f"{first} The recovery takes over, and it lands {at['time_s']:.1f} s later, {place}."


def handover_headline(values: Mapping[str, Any]) -> Headline:
    """Say where the recovery takes over."""
    final = values["final"]
    label = "Ground impact" if values["ended_by"] == "ground" else "Hand-over"
    altitude = _fixed(final["altitude_m"], 0)
    note = f"at {final['time_s']:.4g} s, {altitude} m and {final['airspeed_m_s']:.1f} m/s"
    return Headline(label, format_offset(final["east_m"], final["north_m"]), note)


def flight_headlines(values: Mapping[str, Any]) -> list[Headline]:
    """Return the answers of a nominal flight without a recovery."""
    final = values["final"]

    def span(key: str, unit: str, decimals: int = 1) -> str:
        low = _fixed(values["minimum"][key], decimals)
        high = _fixed(values["maximum"][key], decimals)
        return f"{low}{unit}" if low == high else f"{low} to {high}{unit}"

    found = [_end_headline(values)]
    if values["ended_by"] == "ground":
        speed = f"{final['ground_speed_3d_m_s']:.1f} m/s"
        down = f"{final['velocity_ned_m_s'][2]:.1f} m/s down"
        found.append(Headline("Speed at the ground", speed, down))
    for name, key, unit in (("Altitude", "altitude_m", " m"), ("Airspeed", "airspeed_m_s", " m/s")):
        note = f"{span(key, unit)} on the way"
        found.append(Headline(f"{name} then", f"{_fixed(final[key])}{unit}", note))
    found.append(Headline("Load factor", span("load_factor", " g", 2)))
    found.append(Headline("Angle of attack", span("alpha_deg", "°")))
    if "trim" in values:
        found.append(_trim_headline(values["trim"]))
    return found


def spread_headlines(values: Mapping[str, Any], regions: list[Headline]) -> list[Headline]:
    """Return the answers of a dispersed flight without a recovery: those at the accepted risk."""
    found = [_nominal(_end_headline(values)), *regions]
    for path, fields in values["at_risk"].items():
        if path == IMPACT_SPEED:
            found.append(Spread(**fields).headline("Speed at the ground", "m/s"))
            continue
        side, _, key = path.partition(".")
        name, unit = _QUANTITIES[key]
        label = f"{'Lowest' if side == 'minimum' else 'Highest'} {name}"
        found.append(Spread(**fields).headline(label, unit))
    if "trim" in values:
        found.append(_nominal(_trim_headline(values["trim"])))
    return found


def _nominal(headline: Headline) -> Headline:
    return replace(headline, label=f"Nominal {headline.label.lower()}")


def _end_headline(values: Mapping[str, Any]) -> Headline:
    final = values["final"]
    label = "Ground impact" if values["ended_by"] == "ground" else "End of the flight"
    place = format_offset(final["east_m"], final["north_m"])
    return Headline(label, place, f"at {final['time_s']:.4g} s; {format_lat_lon(final)}")


def _trim_headline(trim: Mapping[str, float]) -> Headline:
    parts = [
        f"{key.removesuffix('_deg')} {_fixed(trim[key], 2)}°"
        for key in ("elevator_deg", "climb_deg", "bank_deg")
        if round(trim.get(key, 0.0), 2)
    ]
    if "throttle" in trim:
        parts.append(f"throttle {100 * trim['throttle']:.1f} %")
    return Headline("Trim", f"α {_fixed(trim['alpha_deg'], 2)}°", ", ".join(parts))


def turbulence_headlines(values: Mapping[str, Any]) -> list[Headline]:
    """Say how strong any turbulence is, and which flights meet it."""
    if "turbulence" not in values:
        return []
    is_dispersed = "dispersion" in values
    return [turbulence_headline(values["turbulence"], AT_THE_START, is_dispersed=is_dispersed)]


def rough_air_notes(model: Aircraft, values: Mapping[str, Any], *, is_dispersed: bool) -> list[str]:
    """Say so if the turbulence is not flown, has no strength, or does not suit the vehicle."""
    turbulence = values["turbulence"]
    notes = turbulence_notes(turbulence, AT_THE_START, is_dispersed=is_dispersed)
    if turbulence["seed"] is None and not is_dispersed:
        return notes
    slowest = values["minimum"]["airspeed_m_s"]
    if slowest < FROZEN_ABOVE * turbulence["sd_vertical_m_s"]:
        notes.append(
            f"The airspeed falls to {slowest:.1f} m/s, under {FROZEN_ABOVE:g} standard deviations "
            "of the vertical gust. Turbulence that is frozen in the air is a poor model there."
        )
    if model.form != "rigid_body" and model.equations().controls.keys() - {"throttle"}:
        notes.append(
            "A point mass keeps its angle of attack in a gust, so its load factor leaves out the "
            'gust loads. For those, use motion = "rigid_body".'
        )
    return notes


def flight_notes(ends: FlightEnds, run: Run) -> list[str]:
    """Say where the nominal flight passed the vehicle's data, its limits, or a control's stop."""
    model = ends.model
    passed = [key for key, mask in ends.beyond().items() if mask[0]]
    notes = [_range_note(model, run, kind, name) for kind, name in passed]
    for control in model.equations().controls.quantities:
        if control.name not in run.saturated:
            continue
        low = _with_unit(float(control.low), control.unit)
        high = _with_unit(float(control.high), control.unit)
        commanded = f"The {in_words(control.name)} is commanded beyond"
        if f"travel.{control.name}" in model.quantities:
            notes.append(f"{commanded} its travel, {low} to {high}, and stays at its stop.")
        elif control.name in model.ranges:
            notes.append(
                f"{commanded} the vehicle's data, from {low} to {high}, and is held there."
            )
        else:
            notes.append(f"{commanded} its range, {low} to {high}, and is held there.")
    return notes


def _range_note(model: Aircraft, run: Run, kind: str, name: str) -> str:
    unit = model.quantities[name].unit
    least = run.minimum(name)
    most = run.maximum(name)
    if kind == "limit":
        worst = most
        beyond = f"the vehicle's limit of {_with_unit(model.limits[name], unit)}."
    else:
        low, high = model.ranges[name]
        worst = most if most.value - high >= low - least.value else least
        beyond = (
            f"the vehicle's data, from {_with_unit(low, unit)} to {_with_unit(high, unit)}. The "
            "flight is not to be trusted from where it leaves that range."
        )
        if high == USUAL_RANGE:
            beyond += f" If the data holds further, say so in vehicle.{name}_range_deg."
    reached = f"The {in_words(name)} reaches {_with_unit(worst.value, unit)}"
    return f"{reached} at {round(worst.time, 3):.4g} s, beyond {beyond}"


def _with_unit(value: float, unit: str) -> str:
    if unit == "rad":
        return f"{np.degrees(value):.3g}°"
    return f"{format_number(float(value))} {unit}".strip()


def handover_notes(flight: FlightSetup, values: Mapping[str, Any]) -> list[str]:
    """Say so if the hand-over is not the one that was meant, or no canopy follows it."""
    if values["ended_by"] == "ground":
        return ["The aircraft hits the ground before the recovery can take over."]
    notes = []
    failure = flight.engine_failure
    if failure is not None and failure.glide_s is not None and values["ended_by"] == "duration":
        notes.append("The recovery takes over at duration_s, before the glide has ended.")
    if "ground" in values["events"]:
        at = values["recovery"]["touchdown"]
        notes.append(
            f"No canopy pulls: the aircraft flies on, and hits the ground {at['drift_m']:.0f} m "
            f"from the hand-over at {at['ground_speed_3d_m_s']:.1f} m/s."
        )
    return notes
