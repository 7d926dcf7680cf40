"""The chapters that a dispersion, or the replay of one of its samples, adds to a report."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

from phugoid import paths
from phugoid.dispersion import charts, wording
from phugoid.dispersion.landing_map import DOTS, MAP_SIZE
from phugoid.dispersion.replay import Replay
from phugoid.dispersion.scattering import Scatter
from phugoid.dispersion.summary import Summary
from phugoid.display import Chapter, Chart, DataTable, Text, format_percent
from phugoid.engine import changing, draw_run

_Blocks: TypeAlias = list[Text | DataTable | Chart]

_SAMPLINGS = {
    "random": "drawn at random. Intervals are Clopper and Pearson's",
    "latin_hypercube": "drawn as Latin hypercubes. Intervals are the binomial ones, which err wide",
    "sobol": "drawn from 16 scrambled Sobol sequences. Intervals follow from how those differ",
}
_REPLAY_PANELS = 8
# A result that spreads less than this does not vary but for round-off.
_NO_SPREAD = 1e-9


def landing_chapter(scatter: Scatter | None) -> Chapter | None:
    """Return the map of all landings with its table, if there are any."""
    if not (isinstance(scatter, Summary) and scatter.values["landing"]):
        return None
    landing = scatter.values["landing"]
    dots = wording.count(min(DOTS, scatter.result.samples))
    caption = (
        f"The dots are the first {dots} samples. A region is the smallest area found to hold its "
        "share of the landings, in any shape. An ellipse assumes normal scatter."
    )
    chart = Chart("landing-map", partial(charts.draw_landings, scatter), caption, MAP_SIZE)
    bearing = round(landing["drift_bearing_deg"]) % 360
    note = (
        f"From {wording.count(landing['samples'])} landings. Their mean is "
        f"{landing['drift_m']:.0f} m from the start on a bearing of {bearing:03d}°. What a region "
        "holds is counted on samples that had no part in drawing it."
    )
    rows = [_level_row(level) for level in landing["levels"].values()]
    return Chapter("Where it lands", [chart, _table("landing-regions", rows, note)])


def further_chapters(scatter: Scatter | None) -> list[Chapter]:
    """Return all the chapters but `landing_chapter`."""
    if scatter is None:
        return []
    if isinstance(scatter, Replay):
        return [_replay(scatter)]
    parts = {
        "Limits and extremes": _limits(scatter),
        "Failure cases": _cases(scatter),
        "Which inputs matter": _ranking(scatter),
        "The dispersion in figures": _figures(scatter),
    }
    return [Chapter(heading, blocks) for heading, blocks in parts.items() if blocks]


def _table(name: str, rows: Sequence[Mapping[str, Any]], caption: str) -> DataTable:
    columns = {heading: [row[heading] for row in rows] for heading in rows[0]}
    return DataTable(name, columns, caption)


def _level_row(level: Mapping[str, Any]) -> dict[str, Any]:
    ellipse = level["ellipse"]
    region = level["region"]
    major = wording.three_digits(ellipse["semi_major_m"])
    return {
        "Share": format_percent(level["probability"]),
        "Radius from the mean, m": round(level["radius_m"], 6),
        "Radius from the start, m": round(level["radius_from_start_m"], 6),
        "Ellipse's semi-axes": f"{major} × {wording.metres(ellipse['semi_minor_m'])}",
        "Major axis": f"{round(ellipse['bearing_deg']) % 180:03d}°",
        "Ellipse holds": wording.chance(ellipse["coverage"]),
        "Region's area": wording.area(region["area_m2"]) if region else "too few samples",
        "Region holds": wording.chance(region["coverage"]) if region else None,
    }


def _limits(summary: Summary) -> _Blocks:
    result = summary.result
    blocks: _Blocks = []
    rows = [
        {
            "Limit": wording.limit_label(name).capitalize(),
            "Bound": wording.limit_bound(name, result.plan.limits[name]),
            "Samples that break it": broken.count,
            "Probability": wording.estimate(broken),
            f"{format_percent(broken.confidence)} interval": wording.interval(broken),
            "Accepted": format_percent(summary.risks[name]),
            "Verdict": broken.verdict(summary.risks[name]),
        }
        for name, broken in result.limits.items()
    ]
    if rows:
        caption = (
            "A limit passes if its whole interval lies within its accepted risk. "
            "A sample without a result breaks every "
            "limit. The interval covers the error of sampling, not that of the model or its inputs."
        )
        blocks.append(_table("limits", rows, caption))
    if tails := charts.tail_labels(summary):
        caption = "The share of flights in which each value is exceeded."
        if rows:
            caption += " Red is the limit, and the dashed line the accepted risk."
        size = 9.0, 2.9 * math.ceil(len(tails) / charts.TAILS_IN_A_ROW)
        blocks.append(Chart("exceedance", partial(charts.draw_tails, summary), caption, size))
    return blocks


def _cases(summary: Summary) -> _Blocks:
    cases = summary.values["cases"]
    if not cases:
        return []
    notes = []
    for name, case in cases.items():
        if changes := ", ".join(f"{path} = {x}" for path, x in paths.leaves(case["changes"])):
            notes.append(f"“{name}” sets {changes}.")
    caption = (
        f"Each case flown on its own {wording.count(case['samples'])} times. Everywhere else in "
        f"this report the cases are mixed by their probabilities. {' '.join(notes)}"
    )
    blocks: _Blocks = [_table("failure-cases", [_case_row(summary, x) for x in cases], caption)]
    if summary.site.landing:
        caption = "Where each case lands, with as many dots for a rare one as for a common one."
        blocks.append(Chart("failure-map", partial(charts.draw_cases, summary), caption, MAP_SIZE))
    return blocks


def _case_row(summary: Summary, name: str) -> dict[str, Any]:
    case = summary.values["cases"][name]
    row: dict[str, Any] = {"Case": name, "Probability": format_percent(case["probability"])}
    if summary.site.landing:
        radius = case["landing"]["radius_m"] if case["landing"] else None
        row[f"{format_percent(summary.main_level)} radius, m"] = radius
    for path, label in summary.site.ranked.items():
        heading = f"Mean {label.lower()}, {wording.unit_of(path)}".rstrip(", ")
        row[heading] = case["statistics"].get(path, {}).get("mean")
    for key, broken in summary.result.cases[name].limits.items():
        row[f"Breaks {wording.limit_label(key)}"] = wording.estimate(broken)
    row["No result"] = case["failed"]
    return row


def _ranking(summary: Summary) -> _Blocks:
    if not summary.values["ranking"]:
        return []
    caption = "What is unexplained comes from inputs that act together, or abruptly."
    if summary.values["cases"]:
        caption += " Failure cases are left out here."
    if summary.settings.correlations:
        caption += " Correlated inputs split what they explain together."
    # One bar may stand for the other inputs, and one is for what is unexplained.
    bars = min(len(charts.ranked_inputs(summary)), charts.MOST_BARS + 1) + 1
    size = 9.0, 1.0 + 0.27 * bars
    return [Chart("ranking", partial(charts.draw_ranking, summary), caption, size)]


def _figures(summary: Summary) -> _Blocks:
    result = summary.result
    settings = summary.settings
    lead = (
        f"{wording.count(result.samples)} samples with seed {settings.seed}, "
        f"{_SAMPLINGS[settings.sampling]}. "
    )
    if result.failed:
        lead += (
            f"{wording.count(result.failed)} have no result; {wording.count(result.unfinished)} of "
            "those ran out of time."
        )
    else:
        lead += "Every sample has a result."
    blocks: _Blocks = [Text(lead)]
    if inputs := _input_rows(summary):
        caption = "A distribution without a mean or mode is centred on the nominal value."
        blocks.append(_table("uncertain-inputs", inputs, caption))
    rows = [
        {
            "Result": name,
            "Nominal": result.nominal.get(name),
            "Mean": each.mean,
            "SD": each.sd,
            **{format_percent(level): each.quantiles[level] for level in (0.01, 0.5, 0.99)},
            "Greatest": each.maximum,
            "Samples": wording.count(each.count),
        }
        for name, each in result.statistics.items()
        if each.sd > _NO_SPREAD and not name.endswith(("latitude_deg", "longitude_deg"))
    ]
    if rows:
        caption = "The results that vary, over the samples that have them; more is in result.json."
        blocks.append(_table("statistics", rows, caption))
    return blocks


def _input_rows(summary: Summary) -> list[dict[str, Any]]:
    settings = summary.settings
    rows: list[tuple[str, float | None, str]] = []
    for path, distribution in settings.inputs.items():
        numbers = distribution.model_dump(exclude_none=True)
        words = [numbers.pop("distribution")]
        words += [f"{k} {x:g}" if isinstance(x, float) else f"{k} {x}" for k, x in numbers.items()]
        nominal = summary.result.plan.draws.marginals[path].valid.nominal
        rows.append((path, nominal, ", ".join(words)))
    if error := settings.wind_error:
        text = (
            f"normal in each component, sd {error.sd_m_s:g} m/s, correlated over "
            f"{error.correlation_length_m:g} m of height"
        )
        rows.append(("wind.error", 0.0, text))
    for pairs in settings.correlations:
        rows.append((" and ".join(pairs.inputs), None, f"correlation {pairs.coefficient:g}"))
    return [dict(zip(("Input", "Nominal", "Distribution"), row, strict=True)) for row in rows]


def _replay(replay: Replay) -> Chapter:
    blocks: _Blocks = []
    for number, run in enumerate(replay.runs, start=1):
        draw = partial(draw_run, run=run, names=changing(run, _REPLAY_PANELS))
        blocks.append(Chart(f"replay-{number}", draw, "Dotted lines are events.", (9.0, 7.0)))
    plan = replay.planned.plan
    nominal = {path: x.valid.nominal for path, x in plan.draws.marginals.items()} | plan.nominal
    numbers = {path: x for path, x in replay.drawn.items() if isinstance(x, float)} | replay.results
    columns: dict[str, Sequence[object]] = {
        "Input or result": list(numbers),
        "This sample": list(numbers.values()),
        "Nominal": [nominal.get(path) for path in numbers],
    }
    return Chapter(f"Sample {replay.index}", [*blocks, DataTable("replay", columns)])
