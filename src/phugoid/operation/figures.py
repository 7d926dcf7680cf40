"""The figures of one flight."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from phugoid.display import AMBER, BLUE, EARTH, GREEN, INK, MUTED, RED
from phugoid.engine import Run, curve_times
from phugoid.math import FloatArray
from phugoid.operation.handover import legs
from phugoid.recovery import Landing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SURFACES = ("elevator", "aileron", "rudder", "flap")
# What a reader calls an event, where that is not its name; None for one that is no news.
_EVENT_LABELS = {"end_of_duration": "hand-over", "apogee": None, "gusts.apogee": None}


class HistoryPanel(NamedTuple):
    """Curves over time that share an axis."""

    title: str
    curves: Mapping[str, FloatArray]  # by label
    least_span: float  # of the axis, so that round-off is not magnified


def event_labels(run: Run) -> dict[float, str]:
    """Return what happened in a flight in words, by time."""
    labels: dict[float, list[str]] = {}
    for event in run.events:
        if label := _EVENT_LABELS.get(event.name, event.name.replace("_", " ")):
            labels.setdefault(event.time, []).append(event.name if "." in event.name else label)
    return {time: ", ".join(names) for time, names in labels.items()}


def history_panels(run: Run) -> list[HistoryPanel]:
    """Return the histories worth drawing, at `curve_times`."""
    at = run.at(curve_times(run))

    def angles(**names: str) -> dict[str, FloatArray]:
        return {label: np.degrees(at[name]) for label, name in names.items() if name in at}

    is_rigid = "body_rates" in at
    if is_rigid:
        air = HistoryPanel("Angle to the air, °", angles(attack="alpha", sideslip="beta"), 0.5)
        path_title = "Attitude and path, °"
    else:
        air = HistoryPanel("Angle of attack, °", angles(attack="alpha"), 0.5)
        path_title = "Climb and bank, °" if "bank" in at else "Climb, °"
    heading = np.degrees(np.unwrap(at["psi" if is_rigid else "course"]))
    if heading[0] < -1:
        heading += 360
    panels = [
        HistoryPanel("Altitude, m", {"": at["altitude"]}, 1.0),
        HistoryPanel("Airspeed, m/s", {"": at["airspeed"]}, 0.5),
        air,
        HistoryPanel(
            path_title, angles(pitch="theta", climb="gamma", roll="phi", bank="bank"), 1.0
        ),
        HistoryPanel("Heading, °" if is_rigid else "Course, °", {"": heading}, 1.0),
        HistoryPanel("Load factor, g", {"": at["load_factor"]}, 0.1),
        HistoryPanel("Body rates, °/s", angles(roll="p", pitch="q", yaw="r"), 0.5),
        HistoryPanel("Control surfaces, °", angles(**{x: f"{x}_setting" for x in _SURFACES}), 1.0),
    ]
    if at["thrust"].any():
        panels.append(HistoryPanel("Thrust, N", {"": at["thrust"]}, 0.05 * at["thrust"].max()))
    if np.ptp(at["mass"]):
        panels.append(HistoryPanel("Mass, kg", {"": at["mass"]}, 0.0))
    return [panel for panel in panels if panel.curves]


def gust_panels(run: Run) -> list[HistoryPanel]:
    """Return the turbulence and gusts, and the load factor, or nothing if the flight met none."""
    at = run.at(curve_times(run))
    if "gust_enu" not in at or not at["gust_enu"].any():
        return []
    components = dict(zip(("east", "north", "up"), at["gust_enu"].T, strict=True))
    return [
        HistoryPanel("Air less its mean, m/s", components, 0.1),
        HistoryPanel("Load factor, g", {"": at["load_factor"]}, 0.1),
    ]


def draw_histories(
    run: Run, panels: Sequence[HistoryPanel], figure: Figure, *, columns: int = 2
) -> None:
    """Draw the panels, with the events as dotted lines."""
    times = curve_times(run)
    rows = math.ceil(len(panels) / columns)
    axes = None
    for number, panel in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, number, sharex=axes, title=panel.title)
        for label, values in panel.curves.items():
            axes.plot(times, values, label=label)
        _span_at_least(axes, panel.least_span)
        if len(panel.curves) > 1:
            axes.legend(
                loc="lower right", bbox_to_anchor=(1, 0.97), ncols=4, frameon=False,
                handlelength=1.0, columnspacing=0.8, handletextpad=0.4, borderpad=0.0,
            )  # fmt: skip
        for time in event_labels(run):
            axes.axvline(time, color=MUTED, linewidth=0.8, linestyle=":")
        if number > len(panels) - columns:
            axes.set_xlabel("time, s")


def _span_at_least(axes: Axes, span: float) -> None:
    low, high = axes.dataLim.intervaly
    if high - low < span:
        axes.set_ylim((low + high - span) / 2, (low + high + span) / 2)


def has_pulled(run: Run) -> bool:
    """Say whether a flight ended because a canopy pulled."""
    return any(event.name.endswith(".line_stretch") for event in run.events)


def draw_path(run: Run, ground: float, landing: Landing | None, figure: Figure) -> None:
    """Draw the flight, and the descent that follows it, from above and from the side."""
    above, side = figure.subplots(1, 2, width_ratios=[1, 1.3])
    parts = legs(run, landing)
    east, north, altitude = np.vstack(parts).T
    distance = np.concatenate([[0.0], np.cumsum(np.hypot(np.diff(east), np.diff(north)))])

    def draw(points: slice | int, style: str, colour: str, label: str) -> None:
        above.plot(east[points], north[points], style, color=colour, label=label)
        side.plot(distance[points], altitude[points], style, color=colour)

    aloft = len(parts[0])
    draw(slice(aloft), "-", BLUE, "flight")
    if landing is not None and has_pulled(run):
        draw(slice(aloft - 1, None), "-", GREEN, "under canopy")
    draw(0, "^", INK, "start")
    for event in run.events:
        point = int(np.searchsorted(curve_times(run), event.time))
        if event.name in ("engine_failure", "fuel_out"):
            draw(point, "o", RED, event.name.replace("_", " "))
        elif event.name in ("end_of_glide", "end_of_duration") and landing is not None:
            draw(point, "D", AMBER, "hand-over")
    draw(-1, "X", RED, "end")

    _span_at_least(side, 10.0)
    floor, _ = side.get_ylim()
    if floor < ground:
        side.axhspan(floor, ground, color=EARTH, linewidth=0)
        side.set_ylim(bottom=floor)
    above.set(title="From above", xlabel="east, m", ylabel="north, m")
    above.set_aspect("equal", adjustable="datalim")
    above.locator_params(axis="x", nbins=5)
    side.set(title="From the side", xlabel="distance over the ground, m", ylabel="altitude, m")
    figure.legend(loc="outside lower center", ncols=7, frameon=False)
