"""The files of a dispersion: its samples as CSV and Parquet, and its map as GeoJSON and KML."""

import copy
import functools
import json
import math
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import shapely

from phugoid import paths
from phugoid.dispersion import Inside, Outside, Replay, Summary
from phugoid.display import AMBER, BLUE, GREEN, GREY, INK, RED, format_percent
from phugoid.engine import Run
from phugoid.math import FloatArray
from phugoid.report import maps
from phugoid.report.maps import Feature
from phugoid.report.parquet import write_parquet
from phugoid.report.spreadsheet import write_csv
from phugoid.version import VERSION
from phugoid.world.wind import MEMBER_INPUT

Writers: TypeAlias = dict[str, Callable[[Path], object]]
"""For each file name, a function that writes the file at a given path."""

# Far more than a flight is right to, and half the text of a full double.
_CSV_DIGITS = 8
# Powers of ten up to this one are exact, so a quotient by one prints as a short decimal.
_MOST_DECIMALS = 22
# A map viewer slows down with more points than this.
_MAP_POINTS = 1000
# But each case gets this many.
_CASE_POINTS = 100
_MEAN_SPEEDS = ("wind.speed_m_s", "wind.east_m_s", "wind.north_m_s", "wind.roughness_m")


def summary_exports(
    summary: Summary, document: dict[str, Any], formats: Collection[str], rows: int
) -> Writers:
    """Return the files in these formats. ``document`` is the scenario, which goes with them."""
    result = summary.result
    seed = summary.settings.seed
    about = {
        "title": document["title"],
        "version": VERSION,
        "seed": seed,
        "samples": result.samples,
        "extra_samples": result.extra_samples,
        "failed": result.failed,
        "inputs": document,
    }
    writers: Writers = {}
    if rows:
        blocks = functools.partial(result.blocks, rows, every_case=True)
        writers["samples.csv"] = lambda path: write_csv(path, _for_csv(blocks(), seed))
        writers["samples.parquet"] = lambda path: write_parquet(path, blocks(), about)
    origin = summary.site.origin_lat_lon
    if origin and summary.values["landing"]:
        elevation = summary.site.elevation
        features = functools.cache(lambda: maps.placed(_features(summary), origin, elevation))
        writers["landing.geojson"] = lambda path: maps.write_geojson(path, features(), about)
        writers["landing.kml"] = lambda path: maps.write_kml(path, features(), about)
    return {name: write for name, write in writers.items() if name.partition(".")[2] in formats}


def replay_exports(replay: Replay, document: dict[str, Any]) -> Writers:
    """Return the history, and the sample as a scenario if one can describe its wind."""
    writers: Writers = {}
    for number, run in enumerate(replay.runs, start=1):
        writers[f"replay-history-{number}.csv"] = functools.partial(_write_history, run)
    # A gust speed counts from the nominal mean wind, which the sample's scenario would not have.
    moves_mean = any(path.startswith(_MEAN_SPEEDS) for path in replay.drawn)
    is_gusty = moves_mean and "gust_m_s" in document.get("wind", {})
    if not (replay.planned.plan.draws.tables or MEMBER_INPUT in replay.drawn or is_gusty):
        own = copy.deepcopy({key: x for key, x in document.items() if key != "dispersion"})
        for path, value in (replay.planned.changes[replay.case] | replay.drawn).items():
            paths.put(own, path, copy.deepcopy(value))
        text = json.dumps(own, indent=1)
        writers["replay-scenario.json"] = lambda path: path.write_text(text, encoding="utf-8")
    return writers


def _write_history(run: Run, path: Path) -> None:
    write_csv(path, [{"time_s": run.times} | {label: run[label] for label in run.units}])


def _for_csv(blocks: Iterator[dict[str, Any]], seed: int) -> Iterator[dict[str, Any]]:
    for block in blocks:
        count = len(block["sample"])
        columns = {k: _rounded(k, x) if x.dtype.kind == "f" else x for k, x in block.items()}
        yield columns | {"seed": np.full(count, seed), "version": np.full(count, VERSION)}


def _rounded(name: str, column: FloatArray) -> FloatArray:
    if name == "weight":  # in full, so that the column adds up to 1
        return column
    if name.endswith(("latitude_deg", "longitude_deg")):
        return column.round(maps.DECIMALS)
    whole_digits = np.ceil(np.log10(np.fmax(np.abs(column), 1e-14)))
    decimals = (_CSV_DIGITS - whole_digits).clip(0, _MOST_DECIMALS).astype(int)
    scale = (10.0 ** np.arange(_MOST_DECIMALS + 1))[decimals]
    return np.asarray(np.rint(column * scale) / scale)


def _features(summary: Summary) -> Iterator[Feature]:
    """Yield all that is on the map, in metres from the origin."""
    result = summary.result
    yield Feature("start", shapely.Point(summary.site.release), INK)
    nominal = [result.nominal[name] for name in result.plan.landing]
    if np.isfinite(nominal).all():
        yield Feature("nominal landing", shapely.Point(nominal), INK)
    yield Feature("mean landing", shapely.Point(result.cloud.mean), BLUE)
    for entry in summary.values["landing"]["levels"].values():
        level = entry["probability"]
        name = format_percent(level)
        facts = {"probability": level}
        if region := summary.regions.get(level):
            yield Feature(f"{name} region", region.shape, BLUE, facts | entry["region"])
        if entry["ellipse"]:
            ellipse = shapely.Polygon(result.cloud.ellipse(level).outline())
            yield Feature(f"{name} ellipse", ellipse, AMBER, facts | entry["ellipse"])
    for name, limit in result.plan.limits.items():
        if isinstance(limit, Inside | Outside) and limit.results == result.plan.landing:
            judged = {k: x for k, x in summary.values["limits"][name].items() if k != "likeliest"}
            yield Feature(name, limit.shape, GREEN if isinstance(limit, Inside) else RED, judged)
    for name, shape in summary.footprints.items():
        colour = BLUE if name == result.plan.cases[0].name else RED
        yield Feature(f"footprint: {name}", shape, colour, _case_facts(summary, name))
    dots = max(_MAP_POINTS // len(result.cases), _CASE_POINTS)
    for case, (name, alone) in zip(result.plan.cases, result.cases.items(), strict=True):
        points = alone.landings_by_case(dots)[name]
        facts = {
            "probability": case.probability,
            "weight": case.probability / min(dots, alone.samples),
        }
        yield Feature(f"landings: {name}", shapely.MultiPoint(points), GREY, facts)


def _case_facts(summary: Summary, name: str) -> dict[str, Any]:
    """Return a case's probability, where it lands, and its worst values."""
    case = summary.values["cases"][name]
    facts = {"probability": case["probability"], "samples": case["samples"], **case["landing"]}
    for path in summary.key_results:
        worst = case["statistics"][path]["maximum"]
        facts[f"worst.{path}"] = None if math.isnan(worst) else worst
    return facts
