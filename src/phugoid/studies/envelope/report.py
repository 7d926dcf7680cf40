"""The report of an envelope: its outline with each limit named, and the trims inside it."""

import functools
import math
from collections.abc import Mapping

import numpy as np

from phugoid.aircraft import (
    ENVELOPE_SIZE,
    Edge,
    Envelope,
    Steady,
    draw_envelope,
    draw_envelope_maps,
)
from phugoid.display import Chapter, Chart, DataTable, Headline, Report, Text
from phugoid.math import FloatArray

_MAP_TITLES = {
    "throttle": "Throttle",
    "excess_power_m_s": "Specific excess power, m/s",
    "climb_deg": "Climb angle, °",
    "alpha_deg": "Angle of attack, °",
    "lift_coefficient": "Lift coefficient",
    "elevator_deg": "Elevator, °",
}
# A quantity that varies by less than this over the envelope is not worth a map.
_LEAST_SPREAD = 1e-3
_METHOD = (
    "The aircraft is trimmed at every point of a grid, and each edge is then closed in on between "
    "the points. A point is inside if it has a trim, lies within the vehicle's data and respects "
    "its stated limits. There is no margin, and a trim is not tested for stability."
)


def headlines(corners: Mapping[str, Edge]) -> list[Headline]:
    found = []
    for key, edge in corners.items():
        speed = f"{edge.airspeed:.1f} m/s"
        height = f"{edge.altitude:.0f} m"
        if key == "ceiling":
            found.append(Headline("Ceiling", height, f"at {speed}; {edge.limit}"))
        else:
            found.append(Headline(key.capitalize(), speed, f"at {height}; {edge.limit}"))
    return found


def envelope_report(
    envelope: Envelope,
    condition: Steady,
    corners: Mapping[str, Edge],
    grid: Mapping[str, FloatArray],
) -> Report:
    """Lay out the report. ``corners`` and ``grid`` have the keys of the result."""
    airspeeds, altitudes = np.meshgrid(envelope.airspeeds, envelope.altitudes)
    columns = {key: np.ravel(values) for key, values in grid.items()}
    data = {"grid": columns | {"airspeed_m_s": airspeeds.ravel(), "altitude_m": altitudes.ravel()}}
    if not corners:
        return Report("There is no steady flight in the sweep.", data=data)

    outline = Chart(
        "envelope",
        functools.partial(draw_envelope, envelope=envelope),
        "Each point of the edge has the colour of the limit that is met there.",
        ENVELOPE_SIZE,
    )
    chapters = [Chapter("Envelope", [outline, Text(_METHOD)])]
    maps = {title: grid[key] for key, title in _MAP_TITLES.items() if _varies(grid.get(key))}
    if maps:
        chapters.append(Chapter("Inside the envelope", [_maps_chart(envelope, maps)]))
    chapters.append(Chapter("Edges", [_edges_table(envelope)]))
    lead = (
        f"{_manner(condition, has_engine='throttle' in grid)} is possible from "
        f"{corners['slowest'].airspeed:.1f} to {corners['fastest'].airspeed:.1f} m/s, "
        f"and up to {corners['ceiling'].altitude:.0f} m."
    )
    return Report(lead, headlines(corners), chapters, data)


def _varies(values: FloatArray | None) -> bool:
    if values is None:
        return False
    inside = values[np.isfinite(values)]
    return bool(inside.size and np.ptp(inside) > _LEAST_SPREAD)


def _maps_chart(envelope: Envelope, maps: Mapping[str, FloatArray]) -> Chart:
    return Chart(
        "trims",
        functools.partial(draw_envelope_maps, envelope=envelope, maps=maps),
        "At the points of the grid. Excess power is nearly the climb rate at full throttle.",
        (9.0, 0.3 + 2.9 * math.ceil(len(maps) / 2)),
    )


def _edges_table(envelope: Envelope) -> DataTable:
    slow_edges = [slow for slow, _ in envelope.spans]
    fast_edges = [fast for _, fast in envelope.spans]
    return DataTable(
        "edges",
        {
            "Altitude, m": [edge.altitude for edge in slow_edges],
            "Slowest, m/s": [edge.airspeed for edge in slow_edges],
            "Slow limit": [edge.limit for edge in slow_edges],
            "Fastest, m/s": [edge.airspeed for edge in fast_edges],
            "Fast limit": [edge.limit for edge in fast_edges],
        },
        "Airspeeds are true airspeeds.",
    )


def _manner(condition: Steady, *, has_engine: bool) -> str:
    stated = {
        "a climb of {:g}°": condition.climb_deg,
        "a throttle of {:g}": condition.throttle,
        "a bank of {:g}°": condition.bank_deg,
        "a turn of {:g}°/s": condition.turn_rate_deg_s,
        "{:g}° of flap": condition.flap_deg,
    }
    parts = [text.format(value) for text, value in stated.items() if value is not None]
    if parts:
        return f"Steady flight with {' and '.join(parts)}"
    return "Steady level flight" if has_engine else "A steady glide"
