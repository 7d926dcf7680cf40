"""The chapters that a dispersion, or the replay of one of its samples, adds to a report."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

from phugoid.dispersion import charts, wording
from phugoid.dispersion.case_chapter import case_blocks
from phugoid.dispersion.choice import Choice
from phugoid.dispersion.distributions import Distribution
from phugoid.dispersion.landing_map import DOTS, MAP_SIZE, MeasuredPath
from phugoid.dispersion.replay import Replay
from phugoid.dispersion.requirements import Limit
from phugoid.dispersion.scattering import Scatter
from phugoid.dispersion.summary import Summary
from phugoid.dispersion.wording import WordedNumber, table_of
from phugoid.display import Chapter, Chart, DataTable, Text, format_percent
from phugoid.engine import changing, draw_run
from phugoid.world.wind import MEMBER_INPUT

_Blocks: TypeAlias = list[Text | DataTable | Chart]

_SAMPLINGS = {
    "random": "drawn at random. Intervals rest on Clopper and Pearson's",
    "latin_hypercube": "drawn as Latin hypercubes. Intervals are the binomial ones, which err wide",
    "sobol": "drawn from 16 scrambled Sobol sequences. Intervals follow from how those differ",
}
_REPLAY_PANELS = 8
# Few data tell of a distribution beyond so many standard deviations.
_FAR_OUT = 3.0
# A result that spreads less than this does not vary but for round-off.
_NO_SPREAD = 1e-9


def landing_chapter(
    scatter: Scatter | None, measured: MeasuredPath | None = None
) -> Chapter | None:
    """Return the map of all landings with its table, if there are any."""
    if not (isinstance(scatter, Summary) and scatter.values["landing"]):
        return None
    landing = scatter.values["landing"]
    dots = wording.count(min(DOTS, scatter.result.samples - scatter.result.extra_samples))
    caption = (
        f"The dots are the first {dots} samples. A region is the smallest area found to hold its "
        "share of the landings, in any shape. An ellipse assumes normal scatter."
    )
    if scatter.settings.failures:
        caption += " Failure cases may land beyond this view; their own map shows them all."
    draw = partial(charts.draw_landings, scatter, measured)
    chart = Chart("landing-map", draw, caption, MAP_SIZE)
    bearing = round(landing["drift_bearing_deg"]) % 360
    note = (
        f"From {wording.count(landing['samples'])} landings. Their mean is "
        f"{landing['drift_m']:.0f} m from the start on a bearing of {bearing:03d}°. What a region "
        "holds is counted on samples that had no part in drawing it. Where the samples are too "
        "few for a figure, there is none."
    )
    rows = [_level_row(level) for level in landing["levels"].values()]
    rows = _without_empty_columns(rows)
    return Chapter("Where it lands", [chart, table_of("landing-regions", rows, note)])


def further_chapters(scatter: Scatter | None) -> list[Chapter]:
    """Return all the chapters but `landing_chapter`."""
    if scatter is None:
        return []
    if isinstance(scatter, Replay):
        return [_replay(scatter)]
    parts = {
        "Limits and extremes": _limits(scatter),
        "Failure cases": case_blocks(scatter),
        "Which inputs matter": _ranking(scatter) + _sobol_indices(scatter),
        "The dispersion in figures": _figures(scatter),
    }
    return [Chapter(heading, blocks) for heading, blocks in parts.items() if blocks]


def _without_empty_columns(rows: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    used = [heading for heading in rows[0] if any(row[heading] is not None for row in rows)]
    return [{heading: row[heading] for heading in used} for row in rows]


def _level_row(level: Mapping[str, Any]) -> dict[str, Any]:
    ellipse = level["ellipse"] or {}
    region = level["region"] or {}
    return {
        "Share": WordedNumber(level["probability"], format_percent(level["probability"])),
        "Radius from the mean, m": wording.length_cell(level["radius_m"]),
        "Radius from the start, m": wording.length_cell(level["radius_from_start_m"]),
        "Samples for a radius": wording.count_cell(level["samples_needed"]),
        "Semi-major axis, m": wording.length_cell(ellipse.get("semi_major_m")),
        "Semi-minor axis, m": wording.length_cell(ellipse.get("semi_minor_m")),
        "Major axis, °": round(ellipse["bearing_deg"]) % 180 if ellipse else None,
        "Ellipse holds": wording.chance_cell(ellipse.get("coverage")),
        "Region's area, m²": _area_cell(region["area_m2"]) if region else None,
        "Region holds": wording.chance_cell(region.get("coverage")),
        "Samples for a region": wording.count_cell(level["region_samples_needed"]),
    }


def _area_cell(area: float) -> WordedNumber:
    return WordedNumber(area, wording.count(float(f"{area:.3g}")))


def _limit_row(summary: Summary, name: str) -> dict[str, Any]:
    limit = summary.result.plan.limits[name]
    broken = summary.result.limits[name]
    judged = summary.values["limits"][name]
    label = wording.limit_label(name).capitalize()
    bound = None
    if isinstance(limit, Limit):
        label = f"{label}, {wording.limit_unit(name, limit)}".rstrip(", ")
        bound = WordedNumber(limit.most, f"{limit.most:g}")
    return {
        "Limit": label,
        "Up to": bound,
        "Samples that break it": wording.count_cell(None if broken.rare_flights else broken.count),
        "Rare-event flights": wording.count_cell(broken.rare_flights or None),
        "Probability": WordedNumber(broken.estimate, wording.estimate(broken)),
        "At least": wording.chance_cell(broken.low),
        "At most": wording.chance_cell(broken.high),
        "Accepted": WordedNumber(summary.risks[name], format_percent(summary.risks[name])),
        "Verdict": judged["verdict"],
        "Samples to decide": wording.count_cell(judged["samples_needed"]),
    }


def _limits(summary: Summary) -> _Blocks:
    result = summary.result
    blocks: _Blocks = []
    rows = [_limit_row(summary, name) for name in result.limits]
    if rows:
        caption = (
            f"A limit passes if its whole {format_percent(result.confidence)} interval, from “at "
            "least” to “at most”, lies within its accepted risk. A sample without a result breaks "
            "every limit. The interval covers the error of sampling, not that of the model or its "
            "inputs."
        )
        blocks.append(table_of("limits", _without_empty_columns(rows), caption))
        blocks += _likeliest(summary)
    if tails := charts.tail_labels(summary):
        caption = (
            "The probability that each value is exceeded. In the grey band, the samples are too "
            "few to rule out more."
        )
        if result.rare_flights:
            caption += " These curves are of the plain samples alone."
        if rows:
            caption += " Red is the limit, and the dashed line the accepted risk."
        size = 9.0, 2.9 * math.ceil(len(tails) / charts.TAILS_IN_A_ROW)
        blocks.append(Chart("exceedance", partial(charts.draw_tails, summary), caption, size))
    return blocks


def _score_cell(score: float | None) -> WordedNumber | None:
    return None if score is None else WordedNumber(score, f"{round(score, 1) + 0.0:.1f}")


def _likeliest(summary: Summary) -> _Blocks:
    """Return a table of the likeliest flight for each limit that has one."""
    nominal = {name: x.valid.nominal for name, x in summary.result.plan.draws.marginals.items()}
    blocks: _Blocks = []
    for name, judged in summary.values["limits"].items():
        flight = judged.get("likeliest")
        if not flight:
            continue
        scores = flight["scores"]
        rows = [
            {
                "Input": path,
                "Value": value if isinstance(value, float) else None,
                "Nominal": nominal.get(path),
                "Standard deviations out": _score_cell(scores.get(path)),
            }
            for path, value in flight["inputs"].items()
        ]
        rows.sort(key=lambda row: -abs(scores.get(row["Input"], 0.0)))
        case = f", in the case “{flight['case']}”" if summary.settings.failures else ""
        caption = f"The likeliest flight that breaks the {wording.limit_label(name)} limit{case}. "
        if math.hypot(*scores.values()) > _FAR_OUT:
            caption += "The probability rests on the inputs' tails, which are seldom measured. "
        caption += f'dispersion.replay = "{name}" flies it with its history.'
        if rows:
            blocks.append(table_of(f"likeliest-{len(blocks) + 1}", rows, caption))
    return blocks


def _ranking(summary: Summary) -> _Blocks:
    if not summary.values["ranking"]:
        return []
    caption = "What is unexplained comes from inputs that act together, or abruptly."
    if seeds := summary.result.plan.draws.seeds:
        caption += f" It includes what is drawn by {' and '.join(seeds)}."
    if summary.values["cases"]:
        caption += " Failure cases are left out here."
    if summary.settings.correlations:
        caption += " Correlated inputs split what they explain together."
    # One bar may stand for the other inputs, and one is for what is unexplained.
    bars = min(len(charts.ranked_inputs(summary)), charts.MOST_BARS + 1) + 1
    size = 9.0, 1.0 + 0.27 * bars
    return [Chart("ranking", partial(charts.draw_ranking, summary), caption, size)]


def _sobol_indices(summary: Summary) -> _Blocks:
    labels = {"landing": "landing point", **summary.site.ranked}
    blocks: _Blocks = []
    for number, (result, found) in enumerate(summary.values.get("sobol_indices", {}).items(), 1):
        rows = [
            {
                "Input": name,
                "On its own, %": _share_cell(found["first"][name], found["first_interval"][name]),
                "In all, %": _share_cell(total, found["total_interval"][name]),
            }
            for name, total in found["total"].items()
        ]
        caption = (
            f"Sobol indices of the {labels[result]}, from {wording.count(found['flights'])} more "
            "flights: an input's share of the variance, alone and with all that it acts with."
        )
        blocks.append(table_of(f"sobol-indices-{number}", rows, caption))
    return blocks


def _share_cell(share: float, interval: Sequence[float]) -> WordedNumber:
    text = f"{round(100 * share, 1) + 0.0:.1f} ± {100 * (interval[1] - share):.1f}"
    return WordedNumber(100 * share, text)


def _figures(summary: Summary) -> _Blocks:
    result = summary.result
    settings = summary.settings
    lead = (
        f"{wording.count(result.samples)} samples with seed {settings.seed}, "
        f"{_SAMPLINGS[result.plan.draws.sampling]}. "
    )
    if result.extra_samples:
        lead += (
            f"Of these, {wording.count(result.extra_samples)} were added at random so that rare "
            "cases have enough. In the table of samples, take every mean and share by the column "
            "“weight”. "
        )
    if result.failed:
        lead += (
            f"{wording.count(result.failed)} have no result; {wording.count(result.unfinished)} of "
            "those ran out of time."
        )
    else:
        lead += "Every sample has a result."
    if result.rare_flights:
        lead += (
            f" Rare-event sampling flew {wording.count(result.rare_flights)} more. It searched for "
            "the flights that break a limit, drew fresh ones like them, and weighted each by how "
            "much too often it was drawn. Those are in no statistic, region or table of samples."
        )
    blocks: _Blocks = [Text(lead)]
    if inputs := _input_rows(summary):
        caption = "A distribution without a mean or mode is centred on the nominal value."
        blocks.append(table_of("uncertain-inputs", inputs, caption))
    rows = [
        {
            "Result": name,
            "Nominal": result.nominal.get(name),
            "Mean": each.mean,
            "SD": each.sd,
            **{format_percent(level): each.quantiles[level] for level in (0.01, 0.5, 0.99)},
            "Greatest": each.maximum,
            "Samples": wording.count_cell(each.count),
        }
        for name, each in result.statistics.items()
        if each.sd > _NO_SPREAD and not name.endswith(("latitude_deg", "longitude_deg"))
    ]
    if rows:
        caption = "The results that vary, over the samples that have them; more is in result.json."
        blocks.append(table_of("statistics", rows, caption))
    return blocks


def _in_words(distribution: Distribution) -> str:
    if isinstance(distribution, Choice):
        return f"one of {wording.count(int((distribution.probabilities > 0).sum()))}"
    numbers = distribution.model_dump(exclude_none=True)
    words = [numbers.pop("distribution")]
    words += [f"{k} {x:g}" if isinstance(x, float) else f"{k} {x}" for k, x in numbers.items()]
    return ", ".join(words)


def _input_rows(summary: Summary) -> list[dict[str, Any]]:
    settings = summary.settings
    rows: list[tuple[str, float | None, str]] = []
    for path, distribution in settings.inputs.items():
        nominal = summary.result.plan.draws.marginals[path].valid.nominal
        rows.append((path, nominal, _in_words(distribution)))
    if error := settings.wind_error:
        text = (
            f"normal in each component, sd {error.sd_m_s:g} m/s, correlated over "
            f"{error.correlation_length_m:g} m of height"
        )
        rows.append(("wind.error", 0.0, text))
    if MEMBER_INPUT in summary.result.plan.draws.marginals.keys() - settings.inputs.keys():
        members = summary.values["wind_error"]["members"]
        rows.append((MEMBER_INPUT, None, f"one of the ensemble's {members}, each as likely"))
    for path, marginal in summary.result.plan.draws.marginals.items():
        if path not in (*settings.inputs, MEMBER_INPUT):  # the subject brought it
            rows.append((path, marginal.valid.nominal, _in_words(marginal.distribution)))
    for path in summary.result.plan.draws.seeds:
        rows.append((path, None, "another for each sample"))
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
    return Chapter(replay.title, [*blocks, DataTable("replay", columns)])
