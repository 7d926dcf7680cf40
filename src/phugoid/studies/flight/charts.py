"""The figures of one flight."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from phugoid.display import BLUE, GREEN, INK, MUTED, RED
from phugoid.engine import Run, curve_times
from phugoid.math import FloatArray
from phugoid.recovery import Landing
from phugoid.studies.flight.handover import legs

Panel = tuple[str, Mapping[str, FloatArray], float]
"""A title, curves by label, and the least span of the axis, so that rounding is not magnified."""

_EARTH = "#cbb994"


def panels(run: Run) -> list[Panel]:
    """Return the histories worth drawing, at `curve_times`."""
    at = run.at(curve_times(run))

    def angles(**names: str) -> dict[str, FloatArray]:
        return {label: np.degrees(at[name]) for label, name in names.items() if name in at}

    rigid = "body_rates" in at
    air = angles(attack="alpha", sideslip="beta") if rigid else angles(attack="alpha")
    heading = np.degrees(np.unwrap(at["psi" if rigid else "course"]))
    heading += 360 * (heading[0] < -1)
    surfaces = angles(**{x: f"{x}_setting" for x in ("elevator", "aileron", "rudder", "flap")})
    found: list[Panel] = [
        ("Altitude, m", {"": at["altitude"]}, 1.0),
        ("Airspeed, m/s", {"": at["airspeed"]}, 0.5),
        ("Angle to the air, °" if rigid else "Angle of attack, °", air, 0.5),
        (
            "Attitude and path, °"
            if rigid
            else "Climb and bank, °"
            if "bank" in at
            else "Climb, °",
            angles(pitch="theta", climb="gamma", roll="phi", bank="bank"),
            1.0,
        ),
        ("Heading, °" if rigid else "Course, °", {"": heading}, 1.0),
        ("Load factor, g", {"": at["load_factor"]}, 0.1),
        ("Body rates, °/s", angles(roll="p", pitch="q", yaw="r"), 0.5),
        ("Control surfaces, °", surfaces, 1.0),
        ("Thrust, N", {"": at["thrust"]} if at["thrust"].any() else {}, 0.05 * at["thrust"].max()),
        ("Mass, kg", {"": at["mass"]} if np.ptp(at["mass"]) else {}, 0.0),
    ]
    return [panel for panel in found if panel[1]]


def draw_histories(figure: Figure, run: Run, shown: list[Panel]) -> None:
    times, axes = curve_times(run), None
    for number, (title, curves, least_span) in enumerate(shown, start=1):
        axes = figure.add_subplot(-(-len(shown) // 2), 2, number, sharex=axes, title=title)
        for label, values in curves.items():
            axes.plot(times, values, label=label)
        _at_least(axes, least_span)
        if len(curves) > 1:
            axes.legend(
                loc="lower right", bbox_to_anchor=(1, 0.97), ncols=4, frameon=False,
                handlelength=1.0, columnspacing=0.8, handletextpad=0.4, borderpad=0.0,
            )  # fmt: skip
        for event in run.events:
            axes.axvline(event.time, color=MUTED, linewidth=0.8, linestyle=":")
        if number > len(shown) - 2:
            axes.set_xlabel("time, s")


def _at_least(axes: Axes, span: float) -> None:
    low, high = axes.dataLim.intervaly
    if high - low < span:
        axes.set_ylim((low + high - span) / 2, (low + high + span) / 2)


def draw_path(figure: Figure, run: Run, ground: float, landing: Landing | None) -> None:
    """Draw the flight, and the descent that follows it, from above and from the side."""
    above, side = figure.subplots(1, 2, width_ratios=[1, 1.3])
    paths, covered = legs(run, landing), np.zeros(1)
    marks: list[tuple[str, str, str, Any]] = [("start", "^", INK, (*paths[0][0], 0.0))]
    for label, colour, points in zip(("flight", "descent"), (BLUE, GREEN), paths, strict=False):
        steps = np.hypot(*np.diff(points[:, :2], axis=0).T)
        covered = covered[-1] + np.concatenate([[0.0], np.cumsum(steps)])
        above.plot(points[:, 0], points[:, 1], color=colour, label=label)
        side.plot(covered, points[:, 2], color=colour)
        for event in run.events if label == "flight" else ():
            if event.name in ("engine_failure", "fuel_out"):
                k = int(np.searchsorted(curve_times(run), event.time))
                marks.append((event.name.replace("_", " "), "o", RED, (*points[k], covered[k])))
    marks.append(("end", "X", RED, (*paths[-1][-1], covered[-1])))
    for label, marker, colour, (east, north, altitude, distance) in marks:
        above.plot(east, north, marker, color=colour, label=label)
        side.plot(distance, altitude, marker, color=colour)
    _at_least(side, 10.0)
    if (floor := side.get_ylim()[0]) < ground:
        side.axhspan(floor, ground, color=_EARTH, linewidth=0)
        side.set_ylim(bottom=floor)
    above.set(title="From above", xlabel="east, m", ylabel="north, m")
    above.set_aspect("equal", adjustable="datalim")
    above.locator_params(axis="x", nbins=5)
    side.set(title="From the side", xlabel="distance over the ground, m", ylabel="altitude, m")
    figure.legend(loc="outside lower center", ncols=6, frameon=False)
