"""Pictures of roots, criteria and responses."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from phugoid.display import (
    AMBER,
    BLUE,
    GREEN,
    GREY,
    INK,
    MUTED,
    PURPLE,
    RED,
    SKY,
    logarithmic,
    show_figure,
)
from phugoid.math import FloatArray

if TYPE_CHECKING:
    from phugoid.stability import (
        Cell,
        Decomposition,
        FiniteTime,
        Mikhailov,
        Mode,
        Modes,
        StabilityGrid,
        TimeConstantForm,
    )

MODE_COLOURS = {
    "short_period": BLUE, "phugoid": GREEN, "height": SKY,
    "dutch_roll": RED, "roll": PURPLE, "spiral": AMBER, "": GREY,
}  # fmt: skip
_STABLE_FILL, _UNSTABLE_FILL, _DEEPEST_FILL = "#cfeede", "#fbeee6", "#e9a983"
# Roots below this share of the largest get a close-up of their own.
_SLOW_SHARE = 0.2
# The size of a root's mark, as a share of the distance from the origin to the panel's edge.
_MARK_SHARE = 0.08
# Half the width and height of a cell's label, as shares of the window.
_HALF_LABEL = np.array([0.06, 0.022])


def mode_title(name: str) -> str:
    return name.replace("_", " ").capitalize() or "Unnamed"


def plot(draw: Callable[[Figure, Any], object], result: Any) -> Figure:
    """Return a figure that notebooks show, as does ``matplotlib.pyplot.show()``."""
    return show_figure(lambda figure: draw(figure, result), (9.0, 4.6))


def _cross_hairs(axes: Any) -> None:
    axes.axhline(0, color=MUTED, linewidth=0.8)
    axes.axvline(0, color=MUTED, linewidth=0.8)


def draw_poles(figure: Figure, modes: Modes) -> None:
    """Draw all roots, and the slow ones again close up."""
    panels = {"All roots": modes.all}
    if slow := _slow(modes.all):
        panels["Near the origin"] = slow
        if (slowest := _slow(slow)) and _crowded(slowest, among=slow):
            panels["Nearer still"] = slowest
    for axes, (title, plotted) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        _pole_panel(axes, plotted)
        axes.set_title(title)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    unique = dict(zip(labels, handles, strict=True))
    figure.legend(unique.values(), unique, loc="outside lower center", ncols=7, frameon=False)


def _roots(modes: Sequence[Mode]) -> Any:
    return np.array([root for mode in modes for root in mode.roots], complex)


def _slow(modes: Sequence[Mode]) -> list[Mode]:
    limit = _SLOW_SHARE * np.abs(_roots(modes)).max()
    slow = [mode for mode in modes if max(map(abs, mode.roots)) < limit]
    return slow if any(mode.root for mode in slow) else []


def _extent(roots: Any) -> tuple[float, float]:
    size = np.abs(roots).max() or 1.0
    return max(np.abs(roots.real).max(), 0.1 * size), max(roots.imag.max(), 0.1 * size)


def _crowded(modes: Sequence[Mode], *, among: Sequence[Mode]) -> bool:
    """Say whether the marks of some modes would cover each other in the panel of ``among``."""
    roots, (width, height) = np.unique(_roots(modes)), _extent(_roots(among))
    places = roots.real / width + 1j * roots.imag / height
    return any(abs(a - b) < _MARK_SHARE for a, b in itertools.combinations(places, 2))


def _pole_panel(axes: Any, plotted: Sequence[Mode]) -> None:
    roots = _roots(plotted)
    width, height = _extent(roots)
    left, right = min(roots.real.min(), 0) - 0.15 * width, max(roots.real.max(), 0) + 0.15 * width
    axes.axvspan(0, right, color=_UNSTABLE_FILL, zorder=0)
    for damping in (0.1, 0.3, 0.7):
        slope = math.sqrt(1 - damping**2) / damping
        reach = min(-left, 1.25 * height / slope)
        axes.plot([-reach, 0, -reach], [slope * reach, 0, -slope * reach], ":", c=MUTED, lw=0.7)
        spot = -0.9 * reach, 0.9 * slope * reach
        if reach > 0.15 * -left:
            axes.text(*spot, f" ζ {damping}", color=MUTED, fontsize=8, clip_on=True)
    _cross_hairs(axes)
    for mode in plotted:
        style = {"color": MODE_COLOURS[mode.name], "label": mode_title(mode.name)}
        axes.plot(np.real(mode.roots), np.imag(mode.roots), "x", ms=9, mew=2.2, **style)
    axes.set(xlim=(left, right), ylim=(-1.25 * height, 1.25 * height))
    axes.set(xlabel="real part, 1/s", ylabel="imaginary part, rad/s")
    axes.locator_params(axis="x", nbins=4)


def draw_mikhailov(figure: Figure, found: Mikhailov) -> None:
    """Draw the curve with its radius compressed, which keeps every quadrant that it visits."""
    draw_curve(figure.add_subplot(), found)


def draw_curve(axes: Any, found: Mikhailov) -> None:
    zeros = np.union1d(found.u_zeros, found.v_zeros)
    roots = np.roots(found.polynomial)
    sizes = np.append(np.abs(roots[roots != 0]), zeros[zeros > 0]).tolist() or [1.0]
    close = (np.abs(roots.imag) + np.outer(np.linspace(-8, 8, 161), roots.real)).ravel()
    spread = np.geomspace(min(sizes) / 100, 4 * max(sizes), 3000)
    frequencies = np.unique(np.abs(np.concatenate([zeros, spread, close.clip(0, spread[-1])])))
    least = np.abs(found.curve(zeros))
    unit = least[least > 1e-12 * least.max()].min() if least.any() else 1.0

    def compressed(omega: FloatArray) -> Any:
        values = found.curve(omega)
        return np.exp(1j * np.angle(values)) * np.log10(1 + 9 * np.abs(values) / unit)

    line, marks = compressed(frequencies), compressed(zeros)
    _cross_hairs(axes)
    axes.plot(line.real, line.imag, color=BLUE)
    axes.plot(marks.real, marks.imag, "o", color=RED, ms=4)
    for omega, mark in zip(zeros, marks, strict=True):
        offset = {"xytext": (4, 4), "textcoords": "offset points"}
        axes.annotate(f"ω {omega:.3g}", (mark.real, mark.imag), fontsize=8, **offset)
    axes.set(xticks=[], yticks=[], xlabel="U, radius compressed", ylabel="V")
    axes.margins(0.15)
    turns = (
        "through the origin"
        if found.quarter_turns is None
        else (f"{found.quarter_turns} of {len(found.polynomial) - 1} quarter turns")
    )
    axes.set_title(turns.capitalize())


def draw_decomposition(figure: Figure, found: Decomposition) -> None:
    from shapely import box
    from shapely.geometry.polygon import orient

    axes, fills = figure.add_subplot(), _cell_fills(found)
    room = _HALF_LABEL * np.ptp(found.window, axis=1)
    for cell in found.cells:
        outline = orient(cell.outline)
        rings = [
            Path(np.array(x.coords), closed=True) for x in (outline.exterior, *outline.interiors)
        ]
        label = _cell_label(cell)
        path = Path.make_compound_path(*rings)
        axes.add_patch(PathPatch(path, facecolor=fills[label], lw=0, zorder=0))
        # A cell too thin for its label is told by its shade.
        if outline.contains(box(*(cell.point - room), *(cell.point + room))):
            colour, weight = (GREEN, "bold") if cell.stable else (INK, "normal")
            axes.text(*cell.point, label, ha="center", va="center", color=colour, weight=weight)
    for number, points in enumerate(found.curves):
        axes.plot(*points.T, color=BLUE, label=None if number else "a pair crosses the axis")
    for number, points in enumerate(found.lines):
        axes.plot(*points.T, "--", color=RED, label=None if number else "singular line")
    axes.set(xlim=found.window[0], ylim=found.window[1])
    axes.set(xlabel=found.names[0], ylabel=found.names[1])
    keys = [Patch(facecolor=fill, label=label) for label, fill in fills.items()]
    handles = [*keys, *axes.get_legend_handles_labels()[0]]
    figure.legend(handles=handles, loc="outside right upper", frameon=False)


def _cell_label(cell: Cell) -> str:
    if cell.unstable_roots:
        return f"{cell.unstable_roots} unstable"
    return "stable" if cell.stable else "critical"


def _cell_fills(found: Decomposition) -> dict[str, Any]:
    """Return a colour for each label: the more unstable roots, the deeper."""
    cells = sorted(found.cells, key=lambda cell: cell.unstable_roots)
    unstable = list(dict.fromkeys(_cell_label(cell) for cell in cells if not cell.stable))
    shades = np.linspace(to_rgb(_UNSTABLE_FILL), to_rgb(_DEEPEST_FILL), max(len(unstable), 3))
    stable: dict[str, Any] = {"stable": _STABLE_FILL} if any(x.stable for x in cells) else {}
    return stable | dict(zip(unstable, map(tuple, shades), strict=False))


def draw_grid(figure: Figure, found: StabilityGrid) -> None:
    axes, most = figure.add_subplot(), np.abs(found.growth).max() or 1.0
    grid = found.first, found.second, found.growth.T
    mesh = axes.pcolormesh(*grid, cmap="RdBu_r", vmin=-most, vmax=most)
    if found.growth.min() < 0 < found.growth.max() and min(found.growth.shape) > 1:
        axes.contour(*grid, [0.0], colors=INK)
    figure.colorbar(mesh, label="greatest real part, 1/s")
    axes.set(xlabel="first parameter", ylabel="second parameter")


def draw_finite_time(figure: Figure, found: FiniteTime) -> None:
    left, right = figure.subplots(1, 2, sharex=True)
    left.plot(found.times, found.growth)
    left.axhline(found.limit, color=RED, linewidth=0.9)
    left.set(title="Greatest growth of a deviation", xlabel="time, s")
    logarithmic(left)
    right.plot(found.times, np.sort(found.frozen_roots.real, axis=1), color=GREY)
    right.axhline(0, color=RED, linewidth=0.9)
    right.set(title="Real parts of the frozen roots, 1/s", xlabel="time, s")


def draw_bode(figure: Figure, forms: Mapping[str, TimeConstantForm]) -> None:
    """Draw the gain and phase of transfer functions. The phase is summed link by link."""
    links = [x for form in forms.values() for x in (*form.numerator, *form.denominator)]
    corners = [1 / abs(x.time_constant) for form in forms.values() for x in form.denominator] or [1]
    span = np.geomspace(min(corners) / 10, max(corners) * 10, 1200)
    omega = np.union1d(span, np.clip([1 / abs(x.time_constant) for x in links], *span[[0, -1]]))
    gain, phase = figure.subplots(2, 1, sharex=True)
    for label, form in forms.items():
        logarithm = np.log(complex(form.gain)) - form.integrators * np.log(1j * omega)
        for sign, factors in ((1, form.numerator), (-1, form.denominator)):
            for factor in factors:
                logarithm += sign * np.log(np.polyval(factor.polynomial, 1j * omega) + 1e-300)
        gain.plot(omega, 20 * logarithm.real / math.log(10), label=label)
        phase.plot(omega, np.degrees(logarithm.imag))
    logarithmic(phase, "x")
    gain.set_ylabel("gain, dB")
    phase.set(ylabel="phase, °", xlabel="frequency, rad/s", xlim=omega[[0, -1]])
    phase.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 1.8, 4.5, 9, 10]))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
