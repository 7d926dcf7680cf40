"""The figures of an operation: its map, its buffer, the risk along it, and its weather."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from phugoid.dispersion import Summary, draw_area
from phugoid.display import (
    AMBER,
    BLUE,
    COLOURS,
    EARTH,
    GREEN,
    GRID,
    INK,
    MUTED,
    PURPLE,
    RED,
    logarithmic,
)
from phugoid.operation.risk.assessment import OperationAssessment
from phugoid.operation.risk.exposure import kept_samples
from phugoid.operation.risk.go_no_go import GO, NO_GO, NOT_FLOWN, SECTORS, UNDECIDED
from phugoid.operation.risk.headlines import BUFFER_RULES, HARM_LABELS, limit_label
from phugoid.operation.risk.layers import Layer, area_layers
from phugoid.operation.risk.limits import LANDING
from phugoid.operation.risk.subject import BEYOND

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DOTS = 5000
_PIXELS = 900
# People are drawn this share of the view beyond it, since the frame may widen it.
_SPARE = 0.2
# A boundary is shown whole if that makes the view no more than this many times as wide.
_WIDEST_VIEW = 3.0
_MAP_ASPECT = 1.25
_VERDICT_COLOURS = {GO: GREEN, UNDECIDED: AMBER, NO_GO: RED, NOT_FLOWN: GRID}
_COMPASS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
_MONTHS = "JFMAMJJASOND"


def draw_operation(assessment: OperationAssessment, figure: Figure) -> None:
    """Draw the flight with its buffers, the areas of its limits, its landings and the people."""
    import shapely

    result = assessment.dispersion
    assert result
    axes = figure.add_subplot()
    layers = area_layers(assessment)
    rule = next((x for x in layers if x.is_a_rule), None)  # all of them would hide the map
    layers = [x for x in layers if x is rule or not x.is_a_rule]
    labelled = set()
    for layer in layers:
        label = "keep-out zone" if layer.name.startswith("keep-out") else layer.name
        _draw_layer(axes, layer, "" if label in labelled else label)
        labelled.add(label)
    dots = np.array([result.kept(path)[:_DOTS] for path in LANDING])
    axes.scatter(dots[0], dots[1], 1.5, BLUE, alpha=0.35, linewidths=0, zorder=2)
    axes.plot([], [], "o", color=BLUE, markersize=3, label="landings")
    points = [dots.T, *_draw_likeliest(axes, assessment)]

    own = [x.shape for x in layers if x.colour not in (GREEN, RED)]
    near = np.vstack([shapely.get_coordinates(own), *points])
    wide = np.vstack([near, shapely.get_coordinates([x.shape for x in layers])])
    views = [_view_of(x) for x in (near, wide)]
    fits = np.ptp(views[1][::2]) <= _WIDEST_VIEW * np.ptp(views[0][::2])
    view = views[1] if fits else views[0]
    _draw_people(axes, assessment, view)
    axes.dataLim.set_points(view.reshape(2, 2))
    axes.margins(0)
    axes.autoscale_view()
    # The view gives way and not the frame, or the layout would push labels off the figure.
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xlabel="East, m", ylabel="North, m")
    figure.legend(loc="outside right upper", frameon=False)


def _view_of(points: np.ndarray) -> np.ndarray:
    """Return west, south, east and north of a map that holds the points."""
    low = np.nanmin(points, axis=0)
    high = np.nanmax(points, axis=0)
    width, height = high - low
    half = 0.53 * max(width / _MAP_ASPECT, height, 1.0) * np.array([_MAP_ASPECT, 1.0])
    return np.concatenate([(low + high) / 2 - half, (low + high) / 2 + half])


def _draw_layer(axes: Axes, layer: Layer, label: str) -> None:
    import shapely

    if not layer.shape.area:
        points = shapely.get_coordinates(layer.shape).T
        style = "-" if layer.shape.length else "^"
        axes.plot(*points, style, color=layer.colour, linewidth=0.9, label=label, zorder=4)
        return
    fill = (layer.colour, 0.25) if layer.colour == RED else "none"
    line = {"linewidth": 1.1, "linestyle": "--"} if layer.is_a_rule else {"linewidth": 1.6}
    draw_area(
        axes, layer.shape, facecolor=fill, edgecolor=layer.colour, label=label, zorder=3, **line
    )


def _draw_likeliest(axes: Axes, assessment: OperationAssessment) -> list[np.ndarray]:
    """Join each area's likeliest breach to its failure, and return the ends."""
    ends = []
    for name in assessment.areas:
        results = _likeliest_results(assessment, name)
        if not math.isfinite(results.get("operation.east_m", math.nan)):
            continue
        failure = [results["operation.east_m"], results["operation.north_m"]]
        ends.append(np.array([failure, [results[path] for path in LANDING]]))
        label = "likeliest breach" if len(ends) == 1 else ""
        east, north = ends[-1].T
        axes.plot(east, north, ":X", color=INK, lw=1, markevery=[1], mec="white", ms=8, label=label)
    return ends


def _likeliest_results(assessment: OperationAssessment, name: str) -> dict[str, float]:
    """The result has them after rare-event sampling. To find them takes flights."""
    if known := assessment.values["operation"]["limits"][name]["likeliest"]:
        return dict(known["results"])
    likeliest = assessment.dispersion and assessment.dispersion.likeliest(name)
    return likeliest.results if likeliest else {}


def _draw_people(axes: Axes, assessment: OperationAssessment, view: np.ndarray) -> None:
    from matplotlib.colors import LinearSegmentedColormap, LogNorm
    from matplotlib.ticker import FuncFormatter, NullFormatter

    population = assessment.scene.population
    if population is None or population.cell_m is None:
        return
    spare = _SPARE * np.ptp(view[::2])
    west, south, east, north = bounds = (view + spare * np.array([-1, -1, 1, 1])).tolist()
    density = np.ma.masked_less_equal(np.nan_to_num(population.picture(bounds, _PIXELS)), 0)
    if not density.count():
        return
    shades = LinearSegmentedColormap.from_list("people", ["#fbf9f3", EARTH, "#7d683a"])
    most = max(density.max(), 10.0)
    image = axes.imshow(
        density,
        cmap=shades,
        norm=LogNorm(most / 1000, most),
        origin="lower",
        extent=(west, east, south, north),
        interpolation="nearest",
        zorder=0.1,
    )
    axes.use_sticky_edges = False
    axes.set_autoscale_on(True)
    bar = axes.figure.colorbar(image, ax=axes, shrink=0.7, label="People per km²")
    bar.ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    bar.ax.yaxis.set_minor_formatter(NullFormatter())


def draw_buffer(assessment: OperationAssessment, figure: Figure) -> None:
    """Draw how often the vehicle lands beyond each width of buffer, and what the rules give."""
    assert assessment.dispersion
    values = assessment.values["operation"]
    axes = figure.add_subplot()
    weights, (beyond,) = kept_samples(assessment.dispersion, BEYOND)
    order = np.argsort(-np.nan_to_num(beyond, nan=np.inf))
    widths = beyond[order] - values["operational_volume_m"]
    per_hour = values["failure_rate_per_h"] * weights[order].cumsum()
    axes.step(widths, per_hour, where="post", color=MUTED, linewidth=1.0, label="plain samples")
    buffer = values["buffer_m"]
    shown = {float(risk): x for risk, x in buffer["by_risk_per_h"].items() if x is not None}
    axes.plot(list(shown.values()), list(shown), "o", color=BLUE, label="shown to hold")
    accepted = buffer["accepted_per_h"]
    axes.axhline(accepted, color=INK, linestyle="--", linewidth=1.0, label="accepted")
    rules = {name: values.get("sora", {}).get(key) for key, name in BUFFER_RULES.items()}
    for name, width in rules.items():
        if width:
            axes.axvline(width, color=PURPLE, linestyle="--", linewidth=1.0)
            across = axes.get_xaxis_transform()
            axes.text(width, 0.98, name, transform=across, rotation=90, ha="right", va="top")
    logarithmic(axes)
    widest = max(
        1.0, *shown.values(), *filter(None, rules.values()), np.nanmax(widths[:1], initial=0)
    )
    axes.set(
        xlim=(0, 1.08 * widest),
        ylim=(accepted / 5, 1.5 * values["failure_rate_per_h"]),
        xlabel="Width of the buffer, m",
        ylabel="Landings beyond it, per flight hour",
    )
    figure.legend(loc="outside right upper", frameon=False)


def risks_along(assessment: OperationAssessment) -> dict[str, np.ndarray]:
    """Return the columns of the risk along the route that are not all zero, by their labels."""
    summary = assessment.recovery.scatter
    assert isinstance(summary, Summary)
    columns = assessment.along_the_route
    labels = {
        f"{x}.per_flight": f"Breaks: {limit_label(x, summary)}" for x in summary.result.limits
    }
    labels["people_hit_per_flight"] = HARM_LABELS["people_hit"]
    return {label: columns[key] for key, label in labels.items() if np.any(columns.get(key, 0))}


def draw_along_the_route(assessment: OperationAssessment, figure: Figure) -> None:
    """Draw the height along the route, and what each stretch adds to each risk per flight."""
    columns = assessment.along_the_route
    risks = risks_along(assessment)
    panels = figure.subplots(1 + len(risks), sharex=True, squeeze=False)[:, 0]
    edges = np.append(columns["from_s"], columns["to_s"][-1]) / 60
    panels[0].stairs(columns["height_m"], edges, color=INK, baseline=None)
    panels[0].set(
        title="Height above the ground, m", ylim=(0, 1.15 * columns["height_m"].max() or 1)
    )
    if needed := assessment.values["operation"]["lowest_height_m"]:
        panels[0].axhline(needed, color=RED, linestyle="--", linewidth=1.0, label="height needed")
        panels[0].legend(loc="center")
    for number, (axes, (label, risk)) in enumerate(zip(panels[1:], risks.items(), strict=True)):
        axes.stairs(risk, edges, fill=True, color=COLOURS[number % len(COLOURS)])
        axes.set_title(f"{label}, per flight")
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:.2g}")
    panels[-1].set(xlabel="Time of the flight in calm, min", xlim=(0, edges[-1]))


def draw_go_no_go(assessment: OperationAssessment, figure: Figure) -> None:
    """Draw the verdict on each wind, and the share of each verdict by month."""
    from matplotlib.patches import Patch

    chart = assessment.go_no_go
    days = assessment.scene.days
    assert chart
    assert days
    months = days.records.months
    has_months = months is not None and len(np.unique(months)) > 1
    rose = figure.add_subplot(1, 1 + has_months, 1, projection="polar")
    rose.set_theta_zero_location("N")  # type: ignore[attr-defined]
    rose.set_theta_direction(-1)  # type: ignore[attr-defined]
    width = 2 * math.pi / SECTORS
    for each in assessment.values["operation"]["weather"]["go_no_go"]:
        low, high = each["speed_m_s"]
        angle = math.radians(each["from_deg"])
        colour = _VERDICT_COLOURS[each["verdict"]]
        rose.bar(angle, high - low, width, low, color=colour, edgecolor="white", alpha=0.85)
    rose.set_xticks(width * np.arange(SECTORS), _COMPASS)
    rose.set_yticks(chart.edges[1:], [f"{x:g}" for x in chart.edges[1:]], color=INK)
    rose.set(ylim=(0, chart.edges[-1]), axisbelow=False)
    rose.grid(False)
    rose.set_title(f"Wind from, and m/s at {days.weather.wind_limit_height_m:g} m", y=1.08)
    if has_months:
        _draw_months(figure.add_subplot(1, 2, 2), np.asarray(months), chart.by_record)
    handles = [Patch(color=colour, label=name) for name, colour in _VERDICT_COLOURS.items()]
    figure.legend(handles=handles, loc="outside right upper", frameon=False)


def _draw_months(axes: Axes, months: np.ndarray, verdicts: np.ndarray) -> None:
    present = np.unique(months)
    below = np.zeros(len(present))
    for verdict, colour in _VERDICT_COLOURS.items():
        share = np.array([100 * np.mean(verdicts[months == month] == verdict) for month in present])
        axes.bar(present, share, bottom=below, color=colour, alpha=0.85)
        below += share
    axes.set_xticks(present, [_MONTHS[month - 1] for month in present])
    axes.set(title="Share of the records by month, %", ylim=(0, 100))
    axes.grid(False)
