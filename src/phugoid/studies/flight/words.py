"""A flight's answers and warnings in words."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from phugoid.aircraft import USUAL_RANGE, in_words
from phugoid.display import Headline, format_lat_lon, format_number, format_offset
from phugoid.engine import Run
from phugoid.recovery import Landing
from phugoid.studies.flight.flying import Flown
from phugoid.studies.flight.schema import FlightScenario
from phugoid.studies.recovery import words as landing_words

_ENDINGS = {
    "duration": "flies for {time} s",
    "ground": "meets the ground after {time} s",
    "end_of_glide": "ends its glide after {time} s",
    "failure": "cannot be followed beyond {time} s",
}
# A command beyond its stop by less than this is rounding.
_AT_THE_STOP = 1e-9


def fixed(value: float, decimals: int = 1) -> str:
    """Write a number with a set count of decimals, and never as a negative zero."""
    return f"{round(value, decimals) + 0.0:.{decimals}f}"


def lead(values: Mapping[str, Any], landing: Landing | None) -> str:
    final = values["final"]
    ending = _ENDINGS[values["ended_by"]].format(time=f"{final['time_s']:.4g}")
    first = (
        f"The vehicle {ending}, and is then at an altitude of {fixed(final['altitude_m'], 0)} m "
        f"with an airspeed of {fixed(final['airspeed_m_s'])} m/s."
    )
    if landing is None or landing.no_answer:
        return first
    at = landing["touchdown"]
    return (
        f"{first} The recovery takes over, and it lands {at['time_s']:.1f} s later, "
        f"{format_offset(at['east_m'], at['north_m'])} of where the flight began."
    )


def headlines(values: Mapping[str, Any], landing: Landing | None) -> list[Headline]:
    """Return the answers of the nominal flight; those of its landing first, if it has one."""
    final, least, most = values["final"], values["minimum"], values["maximum"]

    def spread(key: str, unit: str, decimals: int = 1) -> str:
        low, high = fixed(least[key], decimals), fixed(most[key], decimals)
        return f"{low}{unit}" if low == high else f"{low} to {high}{unit}"

    place = format_offset(final["east_m"], final["north_m"])
    grounded = values["ended_by"] == "ground"
    label = "Ground impact" if grounded else "Hand-over" if landing else "End of the flight"
    if landing is not None:
        note = "at {time_s:.4g} s, {altitude_m:.0f} m and {airspeed_m_s:.1f} m/s".format(**final)
        return [*landing_words.headlines(landing, values["recovery"]), Headline(label, place, note)]
    found = [Headline(label, place, f"at {final['time_s']:.4g} s; {format_lat_lon(final)}")]
    if grounded:
        speed, sink = np.linalg.norm(final["velocity_ned_m_s"]), final["velocity_ned_m_s"][2]
        found.append(Headline("Speed at the ground", f"{speed:.1f} m/s", f"{sink:.1f} m/s down"))
    for name, key, unit in (("Altitude", "altitude_m", " m"), ("Airspeed", "airspeed_m_s", " m/s")):
        note = f"{spread(key, unit)} on the way"
        found.append(Headline(f"{name} then", f"{fixed(final[key])}{unit}", note))
    found.append(Headline("Load factor", spread("load_factor", " g", 2)))
    found.append(Headline("Angle of attack", spread("alpha_deg", "°")))
    return found + ([_trim_headline(values["trim"])] if "trim" in values else [])


def _trim_headline(trim: Mapping[str, float]) -> Headline:
    parts = [
        f"{key.removesuffix('_deg')} {fixed(trim[key], 2)}°"
        for key in ("elevator_deg", "climb_deg", "bank_deg")
        if round(trim.get(key, 0.0), 2)
    ]
    parts += [f"throttle {100 * trim['throttle']:.1f} %"] if "throttle" in trim else []
    return Headline("Trim", f"α {fixed(trim['alpha_deg'], 2)}°", ", ".join(parts))


def flight_notes(flown: Flown, run: Run) -> list[str]:
    """Say where the nominal flight passed the vehicle's data, its limits, or a control's stop."""
    model, notes = flown.model, []
    for (kind, name), passed in flown.beyond().items():
        if not passed[0]:
            continue
        low, high = model.ranges[name] if kind == "data" else (-np.inf, model.limits[name])
        least, most = run.minimum(name), run.maximum(name)
        worst = most if most.value - high >= low - least.value else least
        unit = model.quantities[name].unit
        reached = f"The {in_words(name)} reaches {_shown(worst.value, unit)}"
        beyond = (
            f"the vehicle's limit of {_shown(high, unit)}."
            if kind == "limit"
            else f"the vehicle's data, from {_shown(low, unit)} to {_shown(high, unit)}. The "
            "flight is not to be trusted from where it leaves that range."
        )
        if (kind, high) == ("data", USUAL_RANGE):
            beyond += f" If the data holds further, say so in vehicle.{name}_range_deg."
        notes.append(f"{reached} at {round(worst.time, 3):.4g} s, beyond {beyond}")
    for control in model.equations().controls.quantities:
        command, unit = run[control.name], control.unit
        beyond_by = max(command.max() - control.high, control.low - command.min())
        if f"travel.{control.name}" in model.quantities and beyond_by > _AT_THE_STOP:
            notes.append(
                f"The {control.name} is commanded beyond its travel, {_shown(control.low, unit)} "
                f"to {_shown(control.high, unit)}, and stays at its stop."
            )
    return notes


def _shown(value: Any, unit: str) -> str:
    if unit == "rad":
        return f"{np.degrees(value):.3g}°"
    return f"{format_number(float(value))} {unit}".strip()


def handover_notes(scenario: FlightScenario, values: Mapping[str, Any]) -> list[str]:
    if values["ended_by"] == "ground":
        return ["The aircraft hits the ground before the recovery can take over."]
    failure = scenario.engine_failure
    if failure is not None and failure.glide_s is not None and values["ended_by"] == "duration":
        return ["The recovery takes over at duration_s, before the glide has ended."]
    return []
