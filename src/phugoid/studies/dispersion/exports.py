"""The files of a dispersion: its samples as CSV and Parquet, and its map as GeoJSON and KML."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from phugoid import display as style
from phugoid.dispersion import figures as landing
from phugoid.display import format_percent
from phugoid.math import FloatArray
from phugoid.report import maps
from phugoid.report.parquet import write_parquet
from phugoid.report.spreadsheet import write_csv
from phugoid.studies.dispersion.failures import document_of
from phugoid.studies.dispersion.scattered import Scattered
from phugoid.version import VERSION

# Far more than a flight is right to, and half the text of a full double.
_CSV_FIGURES = 8
# A map viewer slows down with more points than this.
_MAP_POINTS = 1000


def exports(found: Scattered) -> dict[str, Callable[[Path], object]]:
    section = found.scenario.dispersion
    about = {
        "title": found.scenario.title,
        "version": VERSION,
        "seed": section.seed,
        "samples": found.result.samples,
        "failed": found.result.failed,
        "inputs": document_of(found.scenario, {}),
    }
    rows = functools.partial(found.result.blocks, section.export_samples)
    features = functools.cache(lambda: _features(found))
    writers: dict[str, Callable[[Path], object]] = {}
    if section.export_samples:
        writers["samples.csv"] = lambda path: write_csv(path, _for_csv(rows(), section.seed))
        writers["samples.parquet"] = lambda path: write_parquet(path, rows(), about)
    if found.site.origin_lat_lon and found.values["landing"]:
        writers["landing.geojson"] = lambda path: maps.write_geojson(path, features(), about)
        writers["landing.kml"] = lambda path: maps.write_kml(path, features(), about)
    return {name: x for name, x in writers.items() if name.partition(".")[2] in section.export}


def _for_csv(blocks: Iterator[dict[str, Any]], seed: int) -> Iterator[dict[str, Any]]:
    for block in blocks:
        count = len(block["sample"])
        shown = {k: _rounded(k, x) if x.dtype.kind == "f" else x for k, x in block.items()}
        yield shown | {"seed": np.full(count, seed), "version": np.full(count, VERSION)}


def _rounded(name: str, column: FloatArray) -> FloatArray:
    if name.endswith(("latitude_deg", "longitude_deg")):
        return column.round(maps.DECIMALS)
    # Powers of ten up to this one are exact, so the quotient prints as a short decimal.
    decimals = (_CSV_FIGURES - np.ceil(np.log10(np.fmax(np.abs(column), 1e-14)))).clip(0, 22)
    scale = (10.0 ** np.arange(23))[decimals.astype(int)]
    return np.asarray(np.rint(column * scale) / scale)


def _features(found: Scattered) -> list[maps.Feature]:
    site, result, Feature = found.site, found.result, maps.Feature
    assert site.origin_lat_lon
    assert site.landing
    features = [Feature("start", shapely.Point(site.release), style.INK)]
    if np.isfinite(nominal := [result.nominal[name] for name in site.landing]).all():
        features.append(Feature("nominal landing", shapely.Point(nominal), style.INK))
    features.append(Feature("mean landing", shapely.Point(result.cloud.mean), style.BLUE))
    for entry in found.values["landing"]["levels"].values():
        level, facts = entry["probability"], {"probability": entry["probability"]}
        if region := found.regions.get(level):
            name = f"{format_percent(level)} region"
            features.append(Feature(name, region.shape, style.BLUE, facts | entry["region"]))
        ring, name = result.cloud.ellipse(level).outline(), f"{format_percent(level)} ellipse"
        features.append(Feature(name, shapely.Polygon(ring), style.AMBER, facts | entry["ellipse"]))
    for shape in landing.boundaries_of(result):
        features.append(Feature("boundary", shape, style.GREEN, found.values["limits"]["boundary"]))
    for case, points in landing.dots_by_case(result, _MAP_POINTS).items():
        features.append(Feature(f"landings: {case}", shapely.MultiPoint(points), style.GREY))
    placed = (
        replace(x, shape=maps.in_degrees(x.shape, site.origin_lat_lon, site.elevation))
        for x in features
        if not x.shape.is_empty
    )
    return [feature for feature in placed if not feature.shape.is_empty]
