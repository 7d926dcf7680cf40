"""The sections that a dispersion adds to a report."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from phugoid import paths
from phugoid.dispersion.figures import DOTS, MAP_SIZE
from phugoid.display import Chapter, Chart, DataTable, Text, format_number, format_percent
from phugoid.studies.dispersion import charts, words
from phugoid.studies.dispersion.scattered import Scattered
from phugoid.studies.dispersion.spelling import Spelling

_SAMPLINGS = {
    "random": "drawn at random. Intervals are Clopper and Pearson's",
    "latin_hypercube": "drawn as Latin hypercubes. Intervals are the binomial ones, which err wide",
    "sobol": "drawn from 16 scrambled Sobol sequences. Intervals follow from how those differ",
}


def sections(found: Scattered) -> list[Chapter]:
    parts = {
        "Where it lands": _landing(found) if found.values["landing"] else [],
        "Limits and extremes": _limits(found),
        "Failure cases": _cases(found) if found.values["cases"] else [],
        "Which inputs matter": _ranking(found) if found.values["ranking"] else [],
        "The dispersion in figures": _figures(found),
    }
    return [Chapter(heading, blocks) for heading, blocks in parts.items() if blocks]


def _table(name: str, rows: Sequence[Mapping[str, Any]], caption: str) -> DataTable:
    return DataTable(
        name, {heading: [row[heading] for row in rows] for heading in rows[0]}, caption
    )


def _landing(found: Scattered) -> list[Any]:
    landing, rows = found.values["landing"], []
    for entry in landing["levels"].values():
        ellipse, region = entry["ellipse"], entry["region"]
        axes = f"{format_number(round(ellipse['semi_major_m'], 3), 3)} × "
        rows.append(
            {
                "Share": format_percent(entry["probability"]),
                "Radius from the mean, m": round(entry["radius_m"], 6),
                "Radius from the start, m": round(entry["radius_from_start_m"], 6),
                "Ellipse's semi-axes": axes + words.metres(ellipse["semi_minor_m"]),
                "Major axis": f"{round(ellipse['bearing_deg']) % 180:03d}°",
                "Ellipse holds": words.share(ellipse["coverage"]),
                "Region's area": words.area(region["area_m2"]) if region else "too few samples",
                "Region holds": words.share(region["coverage"]) if region else None,
            }
        )
    shown = min(DOTS, found.result.samples)
    caption = (
        f"The dots are the first {words.whole(shown)} samples. A region is the smallest area found "
        "to hold its share of the landings, in any shape. An ellipse assumes normal scatter."
    )
    note = (
        f"From {words.whole(landing['samples'])} landings. Their mean is {landing['drift_m']:.0f} m"
        f" from the start on a bearing of {round(landing['drift_bearing_deg']) % 360:03d}°. What a "
        "region holds is counted on samples that had no part in drawing it."
    )
    chart = Chart("landing-map", lambda x: charts.draw_landings(x, found), caption, MAP_SIZE)
    return [chart, _table("landing-regions", rows, note)]


def _limits(found: Scattered) -> list[Any]:
    result, blocks = found.result, list[Any]()
    rows = [
        {
            "Limit": words.limit_label(name).capitalize(),
            "Bound": words.limit_bound(name, result.plan.limits[name]),
            "Samples that break it": x.count,
            "Probability": words.seen(x),
            f"{format_percent(x.confidence)} interval": words.interval(x),
            "Verdict": x.verdict(found.accepted_risk),
        }
        for name, x in result.limits.items()
    ]
    if rows:
        caption = (
            "A limit passes if its whole interval lies within the accepted risk of "
            f"{format_percent(found.accepted_risk)}. A sample without a result breaks every limit. "
            "The interval covers the error of sampling, not that of the model or its inputs."
        )
        blocks.append(_table("limits", rows, caption))
    if count := len(charts.exceeded(found)):
        caption = "The share of flights in which each value is exceeded."
        caption += " Red is the limit, and the dashed line the accepted risk." * bool(rows)
        size = 9.0, 2.9 * math.ceil(count / 3)
        blocks.append(Chart("exceedance", lambda x: charts.draw_tails(x, found), caption, size))
    return blocks


def _cases(found: Scattered) -> list[Any]:
    rows, notes = [], []
    for name, case in found.values["cases"].items():
        row = {"Case": name, "Probability": format_percent(case["probability"])}
        if found.site.landing:
            row[f"{format_percent(found.main_level)} radius, m"] = (case["landing"] or {}).get(
                "radius_m"
            )
        for path, label in (found.site.ranked or {}).items():
            mean = case["statistics"].get(path, {}).get("mean")
            row[f"Mean {label.lower()}, {words.unit_of(path)}".rstrip(", ")] = mean
        for key, limit in found.result.cases[name].limits.items():
            row[f"Breaks {words.limit_label(key)}"] = words.seen(limit)
        rows.append(row | {"No result": case["failed"]})
        if changes := ", ".join(f"{k} = {x}" for k, x in paths.leaves(case["changes"])):
            notes.append(f"“{name}” sets {changes}.")
    caption = (
        f"Each case flown on its own {words.whole(case['samples'])} times. Everywhere else in this "
        f"report the cases are mixed by their probabilities. {' '.join(notes)}"
    )
    blocks: list[Any] = [_table("failure-cases", rows, caption)]
    if found.site.landing:
        caption = "Where each case lands, with as many dots for a rare one as for a common one."
        blocks.append(
            Chart("failure-map", lambda x: charts.draw_cases(x, found), caption, MAP_SIZE)
        )
    return blocks


def _ranking(found: Scattered) -> list[Any]:
    bars = min(len(charts.ranked_inputs(found)), charts.MOST_BARS + 1) + 1
    caption = "What is unexplained comes from inputs that act together, or abruptly."
    if found.values["cases"]:
        caption += " Failure cases are left out here."
    if found.scenario.dispersion.correlations:
        caption += " Correlated inputs split what they explain together."
    size = 9.0, 1.0 + 0.27 * bars
    return [Chart("ranking", lambda x: charts.draw_ranking(x, found), caption, size)]


def _figures(found: Scattered) -> list[Any]:
    result, section = found.result, found.scenario.dispersion
    lead = (
        f"{words.whole(result.samples)} samples with seed {section.seed}, "
        f"{_SAMPLINGS[section.sampling]}. "
    )
    lead += (
        f"{words.whole(result.failed)} have no result; {words.whole(result.unfinished)} of those "
        "ran out of time."
        if result.failed
        else "Every sample has a result."
    )
    blocks: list[Any] = [Text(lead)]
    if inputs := _inputs(found):
        caption = "A distribution without a mean or mode is centred on the nominal value."
        blocks.append(_table("uncertain-inputs", inputs, caption))
    rows = [
        {"Result": name, "Nominal": result.nominal.get(name), "Mean": x.mean, "SD": x.sd}
        | {format_percent(level): x.quantiles[level] for level in (0.01, 0.5, 0.99)}
        | {"Greatest": x.maximum, "Samples": words.whole(x.count)}
        for name, x in result.statistics.items()
        if x.sd > 1e-9 and not name.endswith(("latitude_deg", "longitude_deg"))
    ]
    if rows:
        caption = "The results that vary, over the samples that have them; more is in result.json."
        blocks.append(_table("statistics", rows, caption))
    return blocks


def _inputs(found: Scattered) -> list[dict[str, Any]]:
    section, marginals = found.scenario.dispersion, found.result.plan.draws.marginals
    rows, spelling = list[tuple[str, float | None, str]](), Spelling(found.scenario)
    for path, given in section.inputs.items():
        numbers = given.model_dump(exclude_none=True, exclude={"distribution"})
        text = ", ".join(
            f"{k} {x:g}" if type(x) is float else f"{k} {x}" for k, x in numbers.items()
        )
        nominal = marginals[spelling(path)].valid.nominal
        rows.append((path, nominal, f"{given.distribution}, {text}"))
    if error := section.wind_error:
        text = (
            f"sd {error.sd_m_s:g} m/s, correlated over {error.correlation_length_m:g} m of height"
        )
        rows.append(("wind.error", 0.0, f"normal in each component, {text}"))
    rows += [
        (" and ".join(x.inputs), None, f"correlation {x.coefficient:g}")
        for x in section.correlations
    ]
    return [dict(zip(("Input", "Nominal", "Distribution"), row, strict=True)) for row in rows]
