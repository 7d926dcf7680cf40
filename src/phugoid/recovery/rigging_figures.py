"""The figures of a riser's snatch, a swing, a gliding canopy, and the gusts that were met."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from phugoid.display import BLUE, COLOURS, GREEN, GREY, INK, MUTED, RED, format_amount, in_legend
from phugoid.engine import Snapshot, curve_times
from phugoid.recovery.canopy import Canopy
from phugoid.recovery.kinds import KINDS, in_words
from phugoid.recovery.landings import Landing
from phugoid.recovery.rigging_results import riser_tilt

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_POINTS = 600
# The snatch is shown for this many times as long as it counts, and at least so long, in s.
_BEYOND_THE_SNATCH = 2.0
_SHORTEST = 0.3


def _between(landing: Landing, first: float, last: float) -> Snapshot:
    """Return the flight between two times, closely enough to show a riser's ringing."""
    curve = curve_times(landing.run)
    within = curve[(curve >= first) & (curve <= last)]
    return landing.run.at(np.union1d(within, np.linspace(first, last, _POINTS)))


def _while_attached(landing: Landing, canopy: Canopy, step: str) -> Snapshot:
    """Return the flight from a step of a canopy's life until it is let go, or lands."""
    events = landing["events"]
    first = max(events[f"{canopy.name}.{step}"]["time_s"], landing.run.start_time)
    last = events.get(f"{canopy.name}.cut_away", {"time_s": landing.run.end_time})["time_s"]
    return _between(landing, first, max(first, last))


def draw_snatch(landing: Landing, canopy: Canopy, figure: Figure) -> None:
    """Draw the pack's flight as the vehicle sees it, and the jerks on the riser."""
    name = canopy.name
    run = landing.run
    stretch = landing["events"][f"{name}.line_stretch"]["time_s"]
    ends = [x.time for x in run.events if x.name in (f"{name}.snatch_over", f"{name}.torn")]
    end = min(ends, default=run.end_time)
    shown = max(_BEYOND_THE_SNATCH * (end - stretch), _SHORTEST)
    release = landing["events"][f"{name}.release"]["time_s"]
    at = _between(landing, max(release, run.start_time), min(stretch + shown, run.end_time))

    if release >= run.start_time:
        side, loads = figure.subplots(1, 2, width_ratios=[1, 1.7])
        _draw_pack(side, at, canopy, stretch)
    else:  # it flew beside an aircraft, before this run
        loads = figure.subplots()
    pulling = at.time >= stretch - 0.1 * shown
    loads.plot(np.asarray(at.time)[pulling], at[f"{name}.load"][pulling], color=BLUE)
    loads.axvspan(stretch, end, color=MUTED, alpha=0.12, linewidth=0, label="counts as the snatch")
    snatch = landing["snatch"][name]
    peak = snatch["time_s"], snatch["force_N"]
    loads.annotate(format_amount(peak[1], "N"), peak, (6, 2), textcoords="offset points")
    loads.set(xlabel="time, s", ylabel="riser load, N", title=in_legend(name))
    loads.set_ylim(0, 1.25 * max(at[f"{name}.load"].max(), peak[1]))
    loads.legend(loc="upper right")


def _draw_pack(side: Axes, at: Snapshot, canopy: Canopy, stretch: float) -> None:
    assert canopy.riser is not None
    # The view is across the vehicle's path at the release; or, from a hover, across the pack's.
    offsets = at[f"{canopy.name}.offset"]
    ahead = at["velocity"][0, :2]
    if not ahead.any():
        ahead = -offsets[-1, :2]
    ahead = ahead / (np.hypot(*ahead) or 1.0)
    along = offsets[:, :2] @ ahead
    around = np.linspace(0, 2 * np.pi, 200)
    length = canopy.riser.length_m
    side.plot(length * np.cos(around), length * np.sin(around), ":", color=GREY, linewidth=0.9)
    side.plot(along, offsets[:, 2], color=BLUE, label="pack")
    taut = np.searchsorted(at.time, stretch)
    side.plot(along[taut], offsets[taut, 2], "o", color=RED, label="line stretch")
    side.plot(0, 0, ">", color=INK, markersize=9, label="vehicle")
    side.set(aspect="equal", xlabel="ahead of the vehicle, m", ylabel="above it, m")
    side.legend(loc="lower center")


def draw_swing(landing: Landing, canopy: Canopy, figure: Figure) -> None:
    """Draw the vehicle under its full canopy from above, the riser's tilt and the speeds."""
    at = _while_attached(landing, canopy, "full")
    offsets = at[f"{canopy.name}.offset"]
    panels = figure.subplot_mosaic([["plan", "tilt"], ["plan", "speeds"]], width_ratios=[1, 1.7])
    plan = panels["plan"]
    plan.plot(-offsets[:, 0], -offsets[:, 1], color=BLUE, linewidth=1.0, label="vehicle")
    plan.plot(*-offsets[-1, :2], "X", color=RED, markersize=9, label="at the end")
    plan.plot(0, 0, "+", color=INK, markersize=10)
    reach = 1.3 * max(abs(offsets[:, :2]).max(), 0.5)
    plan.set(aspect="equal", xlim=(-reach, reach), ylim=(-reach, reach))
    plan.set(xlabel="east of the canopy, m", ylabel="north of it, m")
    plan.legend(loc="upper left")

    tilt = panels["tilt"]
    tilt.plot(at.time, riser_tilt(offsets), color=BLUE)
    if canopy.kind and (usual := KINDS[canopy.kind].swing_deg):
        label = f"{in_words(canopy.kind)} canopies in drop tests"
        tilt.axhspan(*usual, color=GREEN, alpha=0.12, linewidth=0, label=label)
        tilt.legend(loc="upper left")
    tilt.set(ylabel="riser's tilt, °", ylim=(0, None))
    _draw_speeds(panels["speeds"], at)
    panels["speeds"].sharex(tilt)


def _draw_speeds(axes: Axes, at: Snapshot) -> None:
    eastward, northward, upward = at["velocity"].T
    across = np.hypot(eastward, northward)
    axes.plot(at.time, -upward, color=RED, label="sink rate")
    axes.plot(at.time, across, color=BLUE, label="across the ground")
    axes.set(xlabel="time, s", ylabel="speed, m/s")
    axes.set_ylim(min(0.0, -upward.max()), 1.35 * max(across.max(), -upward.min(), 0.1))
    axes.legend(loc="upper left", ncols=2)


def draw_glide(landing: Landing, figure: Figure) -> None:
    """Draw a gliding canopy's track with any field, its heading and its speeds."""
    descent = landing.descent
    canopy = descent.gliding_canopy
    assert canopy is not None
    at = _while_attached(landing, canopy, "full")
    east, north, _ = at["position"].T
    panels = figure.subplot_mosaic([["plan", "heading"], ["plan", "speeds"]])
    plan = panels["plan"]
    plan.plot(east, north, color=BLUE)
    plan.plot(east[0], north[0], "o", color=GREEN, label="canopy full")
    if descent.steering:
        plan.plot(*descent.field_place, "s", color=INK, mfc="none", markersize=11, label="field")
    plan.plot(east[-1], north[-1], "X", color=RED, markersize=8, label="landing point")
    plan.set(xlabel="east, m", ylabel="north, m")
    plan.set_aspect("equal", adjustable="datalim")
    plan.legend()

    heading = np.degrees(at[f"{canopy.name}.heading"]) % 360
    heading[1:][abs(np.diff(heading)) > 180] = np.nan  # no line across the jump at north
    panels["heading"].plot(at.time, heading, color=BLUE)
    panels["heading"].set(ylabel="heading, °", ylim=(0, 360), yticks=range(0, 361, 90))
    _draw_speeds(panels["speeds"], at)
    panels["speeds"].sharex(panels["heading"])


def draw_gusts(landing: Landing, figure: Figure) -> None:
    """Draw the turbulence and gusts that a flight met, and its speeds from the last opening on."""
    run = landing.run
    gusts, speeds = figure.subplots(2, sharex=True)
    at = _between(landing, run.start_time, run.end_time)
    for label, values, colour in zip(
        ("east", "north", "up"), at["disturbance"].T, COLOURS[:3], strict=True
    ):
        gusts.plot(at.time, values, color=colour, label=label)
    gusts.set(ylabel="air less its mean, m/s")
    gusts.margins(y=0.25)
    gusts.legend(loc="upper left", ncols=3)
    opened = [x["time_s"] for name, x in landing["events"].items() if name.endswith(".full")]
    _draw_speeds(speeds, _between(landing, max(opened, default=run.start_time), run.end_time))
