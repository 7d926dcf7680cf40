"""What an assessment says of risers, swinging, steering, kinds of canopy and gusts."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from phugoid.dispersion import Spread
from phugoid.display import Headline, format_amount
from phugoid.engine import curve_times
from phugoid.recovery.canopy import Canopy
from phugoid.recovery.kinds import KINDS, in_words
from phugoid.recovery.landings import Landing
from phugoid.recovery.limits import Limits
from phugoid.recovery.rigging_results import riser_tilt
from phugoid.world.wind import (
    gusty_part,
    mean_under_gust,
    turbulence_headline,
    turbulence_in,
    turbulence_notes,
    turbulence_values,
)

NEAR_THE_GROUND = "near the ground"
"""Where a descent's result gives the scales of its turbulence."""

# Small canopies reach a drag coefficient this many times the top of their kind's range.
_MOST_OF_THE_RANGE = 1.25


def rigging_values(landing: Landing, *, has_own_air: bool) -> dict[str, Any]:
    """Return ``swing``, ``peak_gust`` and ``turbulence``, for a landed flight that has them.

    After a hand-over, the air is not the descent's own: the flight tells of its turbulence.
    """
    descent = landing.descent
    run = landing.run
    values: dict[str, Any] = {}
    for name in (canopy.name for canopy in descent.canopies if canopy.swing):
        if full := landing["events"].get(f"{name}.full"):
            end = landing["events"].get(f"{name}.cut_away", {"time_s": run.end_time})["time_s"]
            times = curve_times(run)
            # The first half still has the swing of the opening in it.
            late = np.append(times[(times > (full["time_s"] + end) / 2) & (times < end)], end)
            tilt = riser_tilt(run.at(late)[f"{name}.offset"]).max()
            values.setdefault("swing", {})[name] = {"amplitude_deg": float(tilt)}
    turbulence = turbulence_in(descent.wind, descent.turbulence)
    if turbulence and has_own_air:
        modes = len(run.parameters["turbulence.values"])
        values["turbulence"] = turbulence_values(turbulence, run.final["turbulence.scales"], modes)
    wind = gusty_part(descent.wind)
    if wind and turbulence and turbulence.seed is None and (excess := _gust_excess(landing)) > 0:
        assert wind.gust_m_s is not None
        at = landing["touchdown"]
        speed = math.hypot(
            at["horizontal_speed_m_s"] + wind.speed_factor * excess, at["sink_rate_m_s"]
        )
        energy = at["energy_total_J"] * (speed / at["ground_speed_3d_m_s"]) ** 2
        values["peak_gust"] = {
            "speed_m_s": wind.speed_factor * wind.gust_m_s,
            "ground_speed_3d_m_s": speed,
            "energy_total_J": energy,
        }
    return values


def _gust_excess(landing: Landing) -> float:
    """Return how far the wind's gust speed lies above its mean, before any factor, in m/s."""
    wind = gusty_part(landing.descent.wind)
    assert wind is not None
    assert wind.gust_m_s is not None
    return wind.gust_m_s - mean_under_gust(wind, landing.descent.origin_elevation)


def _gust_notes(landing: Landing) -> list[str]:
    """Tell of a gust speed that does not set the turbulence."""
    descent = landing.descent
    turbulence = turbulence_in(descent.wind, descent.turbulence)
    if turbulence is None or gusty_part(descent.wind) is None:
        return []
    if _gust_excess(landing) <= 0:
        return [
            "wind.gust_m_s is not above the mean wind at 10 m, so the mean sets the turbulence. "
            "It is the peak speed, not the excess: check it."
        ]
    keys = [key for key in ("wind_20ft_m_s", "sd_m_s") if getattr(turbulence, key) is not None]
    return [f"turbulence.{key} sets the turbulence, in place of the wind's gust." for key in keys]


def rigging_headlines(
    landing: Landing, values: Mapping[str, Any], *, is_dispersed: bool
) -> list[Headline]:
    """Return the headlines that follow those of any descent."""
    descent = landing.descent
    found = []
    if (gust := values.get("peak_gust")) and not is_dispersed:
        speed = format_amount(gust["ground_speed_3d_m_s"], "m/s")
        note = f"at {speed}, if it lands in the gust of {format_amount(gust['speed_m_s'], 'm/s')}"
        found.append(
            Headline("Impact energy in a gust", format_amount(gust["energy_total_J"], "J"), note)
        )
    if descent.steering:
        found.append(_miss_headline(values))
    for canopy in descent.canopies:
        if recoil := values.get("recoil_N", {}).get(canopy.name):
            note = f"{canopy.name}: the mean over the ejector's stroke"
            found.append(Headline("Recoil", format_amount(recoil, "N"), note))
        if canopy.name in values.get("swing", {}):
            found.append(_swing_headline(canopy, values["swing"][canopy.name]["amplitude_deg"]))
    if "turbulence" in values:
        turbulence = values["turbulence"]
        found.append(turbulence_headline(turbulence, NEAR_THE_GROUND, is_dispersed=is_dispersed))
    return found + [x for canopy in descent.canopies for x in _supplied_headlines(canopy)]


def _miss_headline(values: Mapping[str, Any]) -> Headline:
    at = values["touchdown"]
    note = f"on a heading of {round(at['heading_deg']) % 360:03d}°"
    if spread := values.get("at_risk", {}).get("miss_m"):
        return Spread(**spread).headline("Miss of the field", "m", note)
    return Headline("Miss of the field", format_amount(at["miss_m"], "m"), note)


def _swing_headline(canopy: Canopy, amplitude: float) -> Headline:
    assert canopy.swing is not None
    notes = [f"{canopy.name}: the riser's greatest tilt, late in the nominal descent"]
    if canopy.kind and (usual := KINDS[canopy.kind].swing_deg):
        notes.append(f"{in_words(canopy.kind)} canopies show {usual[0]:g} to {usual[1]:g}°")
    if canopy.swing.lag_m:
        notes.append("the lag is a fit, and no prediction")
    elif canopy.swing.trim_angle_deg:
        notes.append("without a lag it only glides: disperse lag_m up to four diameters")
    return Headline("Swing", f"{amplitude:.0f}°", "; ".join(notes))


def _supplied_headlines(canopy: Canopy) -> list[Headline]:
    """Name the figures that a canopy takes from its kind, or for its swing."""
    figures = canopy.kind_figures()
    causes = [f"as usual for a {in_words(canopy.kind)} canopy"] if canopy.kind and figures else []
    if "apparent_mass_coefficient" in canopy._supplied_keys():
        figures["apparent_mass_coefficient"] = canopy.apparent_mass_coefficient
        causes.append("the air in a hemisphere, since a swing needs some")
    if not figures:
        return []
    listed = ", ".join(f"{key} {value:g}" for key, value in figures.items())
    return [Headline(f"Assumed for {canopy.name}", listed.replace("_", " "), "; ".join(causes))]


def rigging_notes(
    landing: Landing, values: Mapping[str, Any], limits: Limits, *, is_dispersed: bool
) -> list[str]:
    """Return the warnings."""
    descent = landing.descent
    notes = _gust_notes(landing)
    gust = values.get("peak_gust")
    if gust and not is_dispersed:
        for key, path in (
            ("energy_J", "energy_total_J"),
            ("impact_speed_m_s", "ground_speed_3d_m_s"),
        ):
            most = getattr(limits, key)
            if most and values["touchdown"][path] <= most < gust[path]:
                notes.append(
                    f"limits.{key} passes in the mean wind, but not in the peak gust. Add a "
                    "[dispersion] for the chance of that."
                )
    elif "turbulence" in values:
        notes += turbulence_notes(values["turbulence"], NEAR_THE_GROUND, is_dispersed=is_dispersed)
    if "swing" in values and not is_dispersed:
        notes.append(
            "The landing is that of one phase and direction of the swing, and others are harder. "
            "Add a [dispersion] for the impact to expect."
        )
    if descent.steering and (canopy := descent.gliding_canopy):
        assert canopy.glide is not None
        assert canopy.glide.turn_rate_deg_s is not None
        forward = landing.run.final["steering.forward_speed"]
        tightest = forward / math.radians(canopy.glide.turn_rate_deg_s)
        if descent.steering.circle_radius_m < tightest:
            notes.append(
                f"The canopy cannot turn as tightly as steering.circle_radius_m asks, so it misses "
                f"by more than it need. Make that {math.ceil(tightest)} m or more."
            )
    return notes + [note for canopy in descent.canopies for note in _size_notes(canopy)]


def _size_notes(canopy: Canopy) -> list[str]:
    usual = KINDS[canopy.kind].drag_coefficient if canopy.kind else None
    coefficient = _nominal_coefficient(canopy)
    if usual is None or coefficient is None or coefficient <= _MOST_OF_THE_RANGE * usual[1]:
        return []
    return [
        f"Canopy {canopy.name!r} has a drag coefficient of {coefficient:.2f} on its nominal area, "
        f"where its kind has {usual[0]:g} to {usual[1]:g}. If the maker's figure is for the "
        "projected area, the drag area is too large: check it."
    ]


def kind_rows(canopy: Canopy) -> list[tuple[str, str, str, str, str]]:
    """Return a canopy's figures beside its kind's: name, figure, flown, usual, and whence."""
    if canopy.kind is None:
        return []
    usual = KINDS[canopy.kind]
    flown = {"overshoot_factor": canopy.overshoot_factor}
    if canopy.inflation.law != "instant":
        inflation = canopy.inflation
        flown |= {"fill_constant": inflation.fill_constant, "exponent": inflation.exponent}
    rows = []
    for key, value in flown.items():
        if value is not None:
            figure = getattr(usual, key)
            whence = in_words(canopy.kind) if key in canopy.kind_figures() else "given"
            known = "not known" if figure is None else f"{figure:g}"
            rows.append((canopy.name, key.replace("_", " "), f"{value:g}", known, whence))
    if usual.drag_coefficient and (coefficient := _nominal_coefficient(canopy)):
        known = "{:g} to {:g}".format(*usual.drag_coefficient)
        rows.append(
            (canopy.name, "drag coefficient, nominal", f"{coefficient:.2f}", known, "given")
        )
    return rows


def _nominal_coefficient(canopy: Canopy) -> float | None:
    """Return the drag coefficient on the area of the cloth, if that is known."""
    if canopy.diameter_m is None or canopy.is_diameter_assumed:
        return None
    return canopy.cds_m2 / (math.pi * canopy.diameter_m**2 / 4)
