"""The figures that only a whole stability study has."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.linalg import expm

from phugoid.display import BLUE, MUTED, RED, logarithmic
from phugoid.math import FloatArray
from phugoid.stability import Matrices, Mode, Modes
from phugoid.stability.linear.figures import MODE_COLOURS, mode_title

_DEGREE = math.radians(1.0)
# What each output is multiplied by to be drawn, and its unit then.
_SHOWN = {"airspeed": (1.0, "m/s"), "load_factor": (1.0, "g")}
_SHOWN |= dict.fromkeys(("p", "q", "r", "gamma_rate"), (1 / _DEGREE, "°/s"))
_STEP_POINTS = 1500


def _step(system: Matrices, input: str, duration: float) -> dict[str, FloatArray]:
    """Return the outputs after a step of one degree, exactly, at even times."""
    one, order = system.part(inputs=[input]), len(system.A)
    held = np.pad(np.hstack([one.A, one.B]), ((0, 1), (0, 0)))
    advance, states = expm(held * duration / _STEP_POINTS), [np.eye(order + 1)[-1] * _DEGREE]
    for _ in range(_STEP_POINTS):
        states.append(advance @ states[-1])
    return dict(
        zip(one.output_labels, np.hstack([one.C, one.D]) @ np.transpose(states), strict=True)
    )


def draw_steps(
    figure: Figure,
    system: Matrices,
    rows: Sequence[tuple[str, float, Sequence[str]]],
    reduced: Matrices | None,
) -> None:
    """Draw a row of outputs for each input and duration; the first by ``reduced`` too."""
    grid = figure.subplots(len(rows), max(len(row[2]) for row in rows), squeeze=False)
    for number, (line, (input, duration, outputs)) in enumerate(zip(grid, rows, strict=True)):
        times, full = np.linspace(0, duration, _STEP_POINTS + 1), _step(system, input, duration)
        rough = _step(reduced, input, duration) if reduced and not number else {}
        for axes, output in zip(line, outputs, strict=False):
            factor, unit = _SHOWN.get(output, (1 / _DEGREE, "°"))
            axes.plot(times, factor * full[output], color=BLUE)
            if output in rough:
                axes.plot(times, factor * rough[output], "--", color=RED, linewidth=1.1)
            axes.set_title(f"{output.replace('_', ' ')}, {unit}", fontsize=9.5)
            axes.set(xlabel="time, s", xlim=(0, duration))
            axes.locator_params(nbins=4)
        line[0].set_ylabel(f"1° of {input}")
        for axes in line[len(outputs) :]:
            axes.remove()


def _is_own(mode: Mode) -> bool:
    return sum(x for name, x in mode.participation.items() if name.endswith("_setting")) < 0.5


def draw_sweep(figure: Figure, key: str, values: FloatArray, swept: Sequence[Modes | str]) -> None:
    """Draw the frequency and damping of each oscillation, and the real roots, against a value."""
    panels: dict[str, Callable[[Mode], Any]] = {
        "Natural frequency, rad/s": lambda mode: mode.natural_frequency,
        "Damping ratio": lambda mode: mode.damping,
        "Real roots, 1/s": lambda mode: None if mode.natural_frequency else mode.root.real,
    }
    each: list[Mapping[str, Mode]] = [{} if isinstance(x, str) else x for x in swept]
    handles = {}
    # The roots of actuators would only crowd out the aircraft's own modes.
    strays = [[] if isinstance(x, str) else [m for m in x.unnamed if _is_own(m)] for x in swept]
    for axes, (title, read) in zip(figure.subplots(1, 3, sharex=True), panels.items(), strict=True):
        for name, colour in MODE_COLOURS.items():
            line = np.array([read(x[name]) if name in x else None for x in each], dtype=float)
            if not np.isnan(line).all():
                (handles[mode_title(name)],) = axes.plot(values, line, ".-", color=colour, ms=2.5)
        spots = [(v, read(m)) for v, x in zip(values, strays, strict=True) for m in x]
        if spots := [spot for spot in spots if spot[1] is not None]:
            (handles["Unnamed"],) = axes.plot(*np.transpose(spots), ".", color=MUTED, ms=3)
        axes.set(title=title, xlabel=key)
        if not axes.lines:
            axes.set_yticks([])
        elif title.startswith("Natural"):
            logarithmic(axes)
        else:
            axes.axhline(0, color=MUTED, linewidth=0.8)
    _compress(figure.axes[-1])
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=7, frameon=False)


def _compress(axes: Any) -> None:
    """Show a spiral and a roll root, a thousandfold apart, on one axis."""
    low, high = axes.get_ylim()
    if axes.lines:
        linear = 10 ** math.floor(math.log10(max(-low, high)) - 2)
        axes.set_yscale("symlog", linthresh=linear)
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:g}")
        axes.autoscale(axis="y")
