"""The figures of a dispersion."""

import numpy as np
from matplotlib.figure import Figure

from phugoid.dispersion import Limit
from phugoid.dispersion import figures as landing
from phugoid.display import BLUE, GREY, INK, MUTED, RED, logarithmic
from phugoid.math import FloatArray
from phugoid.studies.dispersion import words
from phugoid.studies.dispersion.scattered import Scattered

MOST_BARS = 9
_CURVE_POINTS = 400
# A result that spans this ratio holds at least two powers of ten, for a logarithmic axis.
_WIDE = 100


def draw_landings(figure: Figure, found: Scattered) -> None:
    site, result = found.site, found.result
    wanted = {found.levels[0], found.main_level, found.levels[-1]}
    landing.draw_map(
        axes := figure.add_subplot(),
        landing.dots_by_case(result),
        regions=[region for level, region in found.regions.items() if level in wanted],
        ellipse=result.cloud.ellipse(found.main_level),
        boundaries=landing.boundaries_of(result),
        release=site.release,
        nominal=[result.nominal[name] for name in result.plan.landing],
        track=site.track,
    )
    axes.set(xlabel="east, m", ylabel="north, m")


def draw_cases(figure: Figure, found: Scattered) -> None:
    dots = {name: landing.dots_by_case(x)[name] for name, x in found.result.cases.items()}
    boundaries = landing.boundaries_of(found.result)
    axes = figure.add_subplot()
    landing.draw_map(axes, dots, boundaries=boundaries, release=found.site.release)
    axes.set(xlabel="east, m", ylabel="north, m")


def exceeded(found: Scattered) -> dict[str, str]:
    """Return the label of each result whose tail is drawn: those with a limit, then the ranked."""
    limits = found.result.plan.limits.items()
    labels = {x.result: words.limit_label(k) for k, x in limits if isinstance(x, Limit)}
    labels |= found.site.ranked or {}
    spread = found.result.statistics
    return {k: x.capitalize() for k, x in labels.items() if k in spread and spread[k].sd > 0}


def draw_tails(figure: Figure, found: Scattered) -> None:
    """Draw how likely each result is to exceed a value."""
    labels, result = exceeded(found), found.result
    columns = min(len(labels), 3)
    grid = figure.subplots(-(-len(labels) // columns), columns, sharey=True, squeeze=False)
    for axes, (path, label) in zip(grid.flat, labels.items(), strict=False):
        values: FloatArray = np.sort(np.nan_to_num(result.kept(path), nan=np.inf, posinf=np.inf))
        rare = np.geomspace(1, len(values), _CURVE_POINTS)
        above = np.union1d(rare, np.linspace(1, len(values), _CURVE_POINTS)).round().astype(int)
        axes.plot(values[-above], 100 * above / len(values), color=BLUE)
        for limit in result.plan.limits.values():
            if isinstance(limit, Limit) and limit.result == path:
                axes.axvline(limit.most, color=RED, linewidth=1.2)
                axes.axhline(100 * found.accepted_risk, color=GREY, linewidth=0.8, linestyle="--")
        logarithmic(axes)
        axes.set(title=label, xlabel=words.unit_of(path))
        spread = result.statistics[path]
        if 0 < _WIDE * spread.minimum < spread.maximum:
            logarithmic(axes, "x")
            axes.tick_params(axis="x", which="minor", labelbottom=False)
        else:
            axes.locator_params(axis="x", nbins=5)
    for axes in grid[:, 0]:
        axes.set(ylabel="flights above it, %", ylim=(None, 130))
    for axes in grid.flat[len(labels) :]:
        axes.remove()


def ranked_inputs(found: Scattered) -> list[str]:
    rankings = [x["shares"] for x in found.values["ranking"].values()]
    return sorted(rankings[0], key=lambda name: -max(x.get(name, 0) for x in rankings))


def ranking_label(found: Scattered, subject: str) -> str:
    return (found.site.ranked or {}).get(subject, "landing point").capitalize()


def draw_ranking(figure: Figure, found: Scattered) -> None:
    rankings, names = found.values["ranking"], ranked_inputs(found)
    shown, others = names[:MOST_BARS], names[MOST_BARS:]
    row = figure.subplots(1, len(rankings), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (subject, ranking) in zip(row, rankings.items(), strict=True):
        shares = {name: ranking["shares"].get(name, 0.0) for name in shown}
        if others:
            shares[f"{len(others)} others"] = sum(ranking["shares"].get(x, 0.0) for x in others)
        shares["unexplained"] = ranking["unexplained"]
        widths = 100 * np.array(list(shares.values()))
        colours = [BLUE] * (len(shares) - 1) + [MUTED]
        bars = axes.barh(list(shares), widths, 0.65, color=colours)
        labels = [f"{x:.0f}" if abs(x) >= 0.5 else "" for x in widths]
        axes.bar_label(bars, labels, padding=3, color=INK)
        axes.set(title=ranking_label(found, subject), xlabel="share of the variance, %")
        axes.grid(axis="y", visible=False)
    low, high = row[0].get_xlim()
    row[0].set(xlim=(low if low < -6 else 0, max(1.1 * high, 100)), ylim=(len(shares) - 0.4, -0.6))
