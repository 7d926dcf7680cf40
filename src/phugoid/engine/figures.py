"""Pictures of any run."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from phugoid.display import Chapter, Chart, DataTable, Report, notebook_html, show_figure
from phugoid.errors import unknown_name
from phugoid.math import FloatArray

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from phugoid.engine import Run

_CURVE_POINTS = 1500
_MOST_PANELS = 12
_MOST_EVENTS = 40
# A change below this share of a value is rounding.
_ROUNDING = 1e-12
# Where not all fit, a flight is better told by these than by its states, such as a quaternion.
_FIRST_SHOWN = (
    "altitude", "height", "airspeed", "alpha", "load_factor", "theta", "gamma", "phi", "beta",
    "elevator", "aileron", "rudder", "throttle", "bank", "body_rates",
)  # fmt: skip


def curve_times(run: Run) -> FloatArray:
    """Return times close enough to draw a run smoothly, with one just before each jump."""
    knots = run.times
    share = np.linspace(
        0, len(knots) - 1, max(_CURVE_POINTS // len(knots), 2) * (len(knots) - 1) + 1
    )
    jumps = knots[1:][knots[1:] == knots[:-1]]
    times = np.interp(share, np.arange(len(knots)), knots)
    return np.unique(np.concatenate([times, np.nextafter(jumps, run.start_time)]))


def changing(run: Run, most: int = _MOST_PANELS) -> list[str]:
    """Name the quantities that are worth a panel: those that change, or all if none does."""
    names = [name for name in run.final if _changes(run[name])] or list(run.final)
    if len(names) <= most:
        return names
    jumps = len({event.time for event in run.events})

    def rank(name: str) -> tuple[int, bool]:
        only_at_events = len(np.unique(run[name], axis=0)) <= jumps + 1
        return (*_FIRST_SHOWN, name).index(name), only_at_events

    return sorted(names, key=rank)[:most]


def _changes(values: FloatArray) -> bool:
    return not np.allclose(values, values[0], rtol=_ROUNDING, atol=0.0, equal_nan=True)


def _panels(run: Run, names: Sequence[str] | str | None) -> dict[str, list[str]]:
    if names is None:
        names = changing(run)
    panels = {}
    for name in [names] if isinstance(names, str) else names:
        panels[name] = [x for x in run.units if x == name or x.startswith(f"{name}[")]
        if not panels[name]:
            raise unknown_name("quantity", name, run.final)
    return panels


def _size(panels: int) -> tuple[float, float]:
    return 9.0, 0.7 + 1.7 * (panels if panels <= 3 else math.ceil(panels / 2))


def draw_run(figure: Figure, run: Run, names: Sequence[str] | str | None = None) -> None:
    """Draw one panel for each quantity, with the events as vertical lines."""
    panels, times = _panels(run, names), curve_times(run)
    values, columns = run.at(times), 1 if len(panels) <= 3 else 2
    rows, axes = math.ceil(len(panels) / columns), None
    for number, (name, labels) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(rows, columns, number, sharex=axes)
        lines = [axes.plot(times, values[label])[0] for label in labels]
        unit = run.units[labels[0]]
        axes.set_ylabel(f"{name}, {unit}" if unit else name)
        if len(labels) > 1:
            axes.legend(lines, [label.removeprefix(name) for label in labels], ncols=4)
        for event in run.events[:_MOST_EVENTS]:
            axes.axvline(event.time, color="#9aa7b4", linewidth=0.7, linestyle=":")
        if number > len(panels) - columns:
            axes.set_xlabel("time, s")


def plot_run(run: Run, names: Sequence[str] | str | None) -> Figure:
    return show_figure(lambda figure: draw_run(figure, run, names), _size(len(_panels(run, names))))


def run_html(run: Run) -> str:

    chart = Chart("run", lambda figure: draw_run(figure, run), size=_size(len(_panels(run, None))))
    sections = [Chapter("History", [chart])]
    if shown := run.events[:_MOST_EVENTS]:
        columns: dict[str, list[Any]] = {
            "Event": [event.name for event in shown],
            "Time, s": [event.time for event in shown],
            "Phase": [event.phase for event in shown],
        }
        caption = f"{len(shown)} of {len(run.events)} events."
        sections.append(Chapter("Events", [DataTable("events", columns, caption)]))
    return notebook_html(Report(run.message, chapters=sections, title=run.name))
