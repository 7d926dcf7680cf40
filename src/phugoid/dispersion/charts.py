"""The figures of a dispersion's summary."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from phugoid.dispersion import wording
from phugoid.dispersion.landing_map import MeasuredPath, draw_map
from phugoid.dispersion.requirements import Limit
from phugoid.dispersion.strata import CASE_SAMPLES, unseen_share
from phugoid.dispersion.summary import USUAL_LEVEL, Summary
from phugoid.display import BLUE, GREY, GRID, INK, MUTED, RED, format_percent, logarithmic

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_BARS = 9
TAILS_IN_A_ROW = 3
_CURVE_POINTS = 400
# The axis of probability reaches this many times below the least one that matters.
_BELOW_THE_RAREST = 5
# A result that spans this ratio holds at least two powers of ten, for a logarithmic axis.
_WIDE = 100


def draw_landings(summary: Summary, measured: MeasuredPath | None, figure: Figure) -> None:
    """Draw the mixed landings with the least, the usual, the accepted and the greatest region."""
    result = summary.result
    cloud = result.cloud
    carried = sorted(summary.regions)
    wanted = {*carried[:1], USUAL_LEVEL, summary.accepted_level, *carried[-1:]}
    axes = figure.add_subplot()
    draw_map(
        axes,
        result.landings_by_case(),
        regions=[region for level, region in summary.regions.items() if level in wanted],
        ellipse=cloud.ellipse(USUAL_LEVEL) if cloud._carries(USUAL_LEVEL) else None,
        boundaries=result.boundaries,
        release=summary.site.release,
        nominal=[result.nominal[name] for name in result.plan.landing],
        track=summary.site.track,
        measured=measured,
        close_up=True,  # `draw_cases` shows the rest
    )
    axes.set(xlabel="east, m", ylabel="north, m")


def draw_cases(summary: Summary, figure: Figure) -> None:
    """Draw the landings of each case on its own, with its footprint."""
    result = summary.result
    cases = result.cases.items()
    dots = {name: alone.landings_by_case(CASE_SAMPLES)[name] for name, alone in cases}
    axes = figure.add_subplot()
    draw_map(
        axes,
        dots,
        footprints=summary.footprints,
        boundaries=result.boundaries,
        release=summary.site.release,
    )
    axes.set(xlabel="east, m", ylabel="north, m")


def tail_labels(summary: Summary) -> dict[str, str]:
    """Return the label of each result whose tail is drawn."""
    statistics = summary.result.statistics
    return {path: label for path, label in summary.key_results.items() if statistics[path].sd > 0}


def draw_tails(summary: Summary, figure: Figure) -> None:
    """Draw how likely each result is to exceed a value."""
    labels = tail_labels(summary)
    columns = min(len(labels), TAILS_IN_A_ROW)
    grid = figure.subplots(math.ceil(len(labels) / columns), columns, sharey=True, squeeze=False)
    for axes, (path, label) in zip(grid.flat, labels.items(), strict=False):
        _draw_tail(axes, summary, path)
        axes.set(title=label, xlabel=wording.unit_of(path))
    estimates = summary.result._estimates
    unseen = unseen_share(estimates.counts(lambda case: case.samples), estimates.confidence)
    rarest = min(unseen, *summary.risks.values(), *filter(None, estimates.probabilities.values()))
    for axes in grid.flat:
        axes.set(ylim=(rarest / _BELOW_THE_RAREST, 1.3))
        axes.axhspan(rarest / _BELOW_THE_RAREST, unseen, color=GRID, alpha=0.6, linewidth=0)
        axes.yaxis.set_major_formatter(lambda value, _: format_percent(value))
    for axes in grid[:, 0]:
        axes.set(ylabel="flights above it")
    for axes in grid.flat[len(labels) :]:
        axes.remove()


def _draw_tail(axes: Axes, summary: Summary, path: str) -> None:
    result = summary.result
    values, above = result._estimates.mixture(result.plan.row(path)).exceedance(_CURVE_POINTS)
    axes.plot(values, above, color=BLUE, drawstyle="steps-pre")
    for name, limit in result.plan.limits.items():
        if isinstance(limit, Limit) and limit.result == path:
            axes.axvline(limit.most, color=RED, linewidth=1.2)
            axes.axhline(summary.risks[name], color=GREY, linewidth=0.8, linestyle="--")
    logarithmic(axes)
    statistics = result.statistics[path]
    if 0 < _WIDE * statistics.minimum < statistics.maximum:
        logarithmic(axes, "x")
        axes.tick_params(axis="x", which="minor", labelbottom=False)
    else:
        axes.locator_params(axis="x", nbins=5)


def ranked_inputs(summary: Summary) -> list[str]:
    """Return the inputs by the greatest share that each has in any ranking."""
    rankings = [ranking["shares"] for ranking in summary.values["ranking"].values()]
    return sorted(rankings[0], key=lambda name: -max(shares.get(name, 0) for shares in rankings))


def draw_ranking(summary: Summary, figure: Figure) -> None:
    """Draw each input's share of the variance, in a panel for each ranked result."""
    rankings = summary.values["ranking"]
    names = ranked_inputs(summary)
    others = names[MOST_BARS:]
    panels = figure.subplots(1, len(rankings), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (path, ranking) in zip(panels, rankings.items(), strict=True):
        shares = {name: ranking["shares"].get(name, 0.0) for name in names[:MOST_BARS]}
        if others:
            shares[f"{len(others)} others"] = sum(ranking["shares"].get(x, 0.0) for x in others)
        seeds = summary.result.plan.draws.seeds
        shares[",\n".join([*seeds[:1], "unexplained"])] = ranking["unexplained"]
        widths = 100 * np.array(list(shares.values()))
        colours = [BLUE] * (len(shares) - 1) + [MUTED]
        bars = axes.barh(list(shares), widths, 0.65, color=colours)
        labels = [f"{width:.0f}" if abs(width) >= 0.5 else "" for width in widths]
        axes.bar_label(bars, labels, padding=3, color=INK)
        title = summary.site.ranked.get(path, "landing point").capitalize()
        axes.set(title=title, xlabel="share of the variance, %")
        axes.grid(axis="y", visible=False)
    low, high = panels[0].get_xlim()
    left = low if low < -6 else 0  # room for a negative share only if it is worth seeing
    panels[0].set(xlim=(left, max(1.1 * high, 100)), ylim=(len(shares) - 0.4, -0.6))
