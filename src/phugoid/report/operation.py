"""The report of an operation: its answers, map, buffer, risks, weather and rules of thumb."""

import calendar
import functools
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import shapely

from phugoid.dispersion import Summary, WordedNumber, further_chapters, landing_chapter, table_of
from phugoid.display import GREY, Chapter, Chart, DataTable, Report, Text, format_percent
from phugoid.operation import (
    BUFFER_RULES,
    HARM_LABELS,
    OperationAssessment,
    area_layers,
    density_layers,
    draw_along_the_route,
    draw_buffer,
    draw_go_no_go,
    draw_operation,
    limit_label,
    rate,
    risks_along,
)
from phugoid.report import maps
from phugoid.report.exports import Writers
from phugoid.report.maps import Feature
from phugoid.report.recovery import descent_chapters, model_chapter, recovery_report
from phugoid.version import VERSION

_GREATEST_SHARES = 3
_SHARES = {"by_case": "Cases", "by_leg": "Legs, by their end", "by_month": "Months"}
_RULES = {
    "contingency_m": "Contingency volume: width",
    "contingency_height_m": "Contingency volume: height",
    "contingency_with_parachute_m": "Its width, if a parachute is the manoeuvre",
    "contingency_height_with_parachute_m": "Its height, if a parachute is the manoeuvre",
    **{key: f"Buffer: {name}" for key, name in BUFFER_RULES.items()},
    "adjacent_m": "Adjacent area",
}
_FIGURES_OF_RULES = {
    "top_speed_m_s": "a top speed of {:.3g} m/s",
    "height_m": "a height of {:.0f} m",
    "wind_m_s": "a wind of {:.3g} m/s",
    "opening_s": "{:.2g} s to open",
    "sink_rate_m_s": "a sink rate of {:.3g} m/s",
    "glide_ratio": "a glide ratio of {:.3g}",
}


def operation_report(assessment: OperationAssessment, exports: Writers) -> Report:
    """Return the report. Without a dispersion's answer, it is that of the nominal descent."""
    recovery = assessment.recovery
    summary = recovery.scatter
    if assessment.no_answer or not isinstance(summary, Summary):
        report = recovery_report(recovery, exports)
        if assessment.no_answer:
            return report
        return replace(report, lead=assessment.lead, headlines=assessment.headlines)
    values = assessment.values["operation"]
    chapters = [
        _where(assessment),
        landing_chapter(summary),
        _buffer(assessment),
        _risks(assessment, summary),
        _weather(assessment),
        _rules(values),
        *descent_chapters(recovery),
        *further_chapters(summary),
        model_chapter(recovery.landing),
    ]
    data: dict[str, Any] = {"trajectory": recovery.landing.trajectory()}
    if assessment.along_the_route:
        data["risk-along-the-route"] = assessment.along_the_route
    if assessment.go_no_go:
        data["weather-records"] = _records(assessment)
    return Report(
        lead=assessment.lead,
        headlines=assessment.headlines,
        chapters=[chapter for chapter in chapters if chapter],
        data=data,
        exports=exports,
    )


def _where(assessment: OperationAssessment) -> Chapter:
    caption = (
        "Each dot is one failure. A landing is the first touch of the ground: a slide, or a canopy "
        "that drags the vehicle, goes further."
    )
    if assessment.scene.population:
        caption += " The people are residents, not those outdoors at the time, and hold no crowds."
    chart = Chart("operation-map", partial(draw_operation, assessment), caption, (9.0, 5.2))
    return Chapter("The flight and its ground", [chart])


def _cell(value: float | None) -> WordedNumber | None:
    return None if value is None else WordedNumber(value, rate(value))


def _metres(value: float | None) -> WordedNumber | None:
    return None if value is None else WordedNumber(value, str(math.ceil(value)))


def _buffer(assessment: OperationAssessment) -> Chapter | None:
    buffer = assessment.values["operation"].get("buffer_m")
    if not buffer:
        return None
    caption = (
        "Purple lines are the rules of thumb." if "sora" in assessment.values["operation"] else ""
    )
    columns = {
        "Risk per failure": [_cell(float(risk)) for risk in buffer["by_risk_per_failure"]],
        "Risk per flight hour": [_cell(float(risk)) for risk in buffer["by_risk_per_h"]],
        "Buffer, m": [_metres(width) for width in buffer["by_risk_per_h"].values()],
    }
    note = (
        "The width beyond the operational volume that the whole vehicle is shown to stay within, "
        "but for this risk. It is the same all round."
    )
    chart = Chart("buffer", partial(draw_buffer, assessment), caption, (9.0, 3.6))
    return Chapter("Ground risk buffer", [chart, DataTable("buffers", columns, note)])


def _risk_row(label: str, figures: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    main = "per_failure" if figures[f"{prefix}per_h"] is None else "per_h"
    low, high = figures[f"{prefix}{main}_interval"]
    row: dict[str, Any] = {"What": label[0].upper() + label[1:]}
    if main == "per_h":
        row["Per failure"] = _cell(figures[f"{prefix}per_failure"])
        row["Per flight"] = _cell(figures[f"{prefix}per_flight"])
    return row | {
        "Per flight hour" if main == "per_h" else "Per descent": _cell(figures[prefix + main]),
        "At least": _cell(low),
        "At most": _cell(high),
        "Accepted": _cell(figures.get(f"accepted_{main}")),
        "Verdict": figures.get("verdict", ""),
    }


def _greatest(judged: Mapping[str, Any], key: str) -> str:
    parts = []
    for name, share in list(judged.get(key, {}).items())[:_GREATEST_SHARES]:
        label = calendar.month_abbr[int(name)] if key == "by_month" else name
        if percent := round(100 * share):
            parts.append(f"{label} ({percent} %)")
    return ", ".join(parts)


def _risks(assessment: OperationAssessment, summary: Summary) -> Chapter | None:
    values = assessment.values["operation"]
    labels = {name: limit_label(name, summary) for name in values["limits"]}
    rows = [_risk_row(labels[name], judged) for name, judged in values["limits"].items()]
    if "any_area" in values:
        rows.append(_risk_row("any of the areas", values["any_area"]))
    for harm, label in HARM_LABELS.items() if "population" in values else ():
        if f"{harm}_per_h" not in values["limits"]:
            rows.append(_risk_row(label, values, f"{harm}_"))
    if not rows:
        return None
    caption = (
        "How often each limit is broken, and the harm to expect. The interval and the accepted "
        "risk are in the unit of the column before. Later chapters count per sample."
    )
    blocks: list[Chart | DataTable | Text] = [table_of("risks", rows, caption)]
    shares = [
        {"Limit": labels[name].capitalize()}
        | {heading: _greatest(judged, key) for key, heading in _SHARES.items()}
        for name, judged in values["limits"].items()
        if judged["by_case"]
    ]
    if shares:
        used = [heading for heading in shares[0] if any(row[heading] for row in shares)]
        shares = [{heading: row[heading] for heading in used} for row in shares]
        blocks.append(table_of("risk-shares", shares, "Where most of each risk comes from."))
    for name, judged in values["limits"].items():
        if judged.get("likeliest") and (where := _where_it_fails(judged["likeliest"], assessment)):
            blocks.append(Text(f"The likeliest failure against “{labels[name]}” is {where}."))
    if assessment.along_the_route:
        size = 9.0, 0.6 + 1.35 * (1 + len(risks_along(assessment)))
        caption = "What the failures in each hundredth of the flight add to the risk of one flight."
        blocks.append(Chart("risk-along", partial(draw_along_the_route, assessment), caption, size))
    return Chapter("The risks", blocks)


def _where_it_fails(likeliest: Mapping[str, Any], assessment: OperationAssessment) -> str:
    results = {k: x for k, x in likeliest["results"].items() if not math.isnan(x)}
    words = []
    if "operation.east_m" in results:
        east, north, height = (results[f"operation.{x}_m"] for x in ("east", "north", "height"))
        words.append(f"{east:.0f} m east, {north:.0f} m north and {height:.0f} m up")
    if (days := assessment.scene.days) and "operation.record" in results:
        words.append(f"in the weather of {days.records.label(int(results['operation.record']))}")
    return ", ".join(words)


def _weather(assessment: OperationAssessment) -> Chapter | None:
    weather = assessment.values["operation"].get("weather")
    if not weather:
        return None
    text = (
        f"Of {weather['records']} records, {weather['within_wind_limit']} are within the wind "
        f"limit and {weather['flyable']} can be flown in. Every risk is over all of those. The "
        f"nominal flight is in that of {weather['nominal_record']}, whose wind is the median."
    )
    if weather["sets_density"]:
        text += " Each record also gives the density of the air."
    blocks: list[Text | Chart] = [Text(text)]
    if assessment.go_no_go:
        caption = (
            "Go: over the records of that bin, every limit is shown to hold at its accepted risk. "
            "No-go: one is shown not to. A blank bin has no flyable record. "
            f"{format_percent(weather['usable_share'], 3)} of the records are in a go."
        )
        blocks.append(Chart("go-no-go", partial(draw_go_no_go, assessment), caption, (9.0, 4.0)))
    return Chapter("Weather", blocks)


def _records(assessment: OperationAssessment) -> dict[str, Any]:
    days = assessment.scene.days
    assert days
    assert assessment.go_no_go
    records = days.records
    columns: dict[str, Any] = {"record": np.arange(len(days))}
    if records.time_utc is not None:
        columns["time_utc"] = records.time_utc.astype(str)
    if records.member is not None:
        columns["member"] = records.member
    wind = {"wind_m_s": days.speed.round(2), "from_deg": days.from_deg.round()}
    return columns | wind | {"verdict": assessment.go_no_go.by_record}


def _rules(values: Mapping[str, Any]) -> Chapter | None:
    rules = values.get("sora")
    if not rules:
        return None
    given = {label: rules[key] for key, label in _RULES.items() if rules[key] is not None}
    given["Buffer: simulated, at the accepted risk"] = values["buffer_m"]["at_accepted_risk"]
    taken = [text.format(rules[key]) for key, text in _FIGURES_OF_RULES.items() if rules[key]]
    caption = (
        f"From {', '.join(taken)}. The formulas start a fall at the edge of the contingency "
        "volume, and the simulation on the flight itself. They are no bounds."
    )
    columns: dict[str, list[Any]] = {
        "Distance": list(given),
        "m": [_metres(x) for x in given.values()],
    }
    blocks: list[DataTable | Text] = [DataTable("rules-of-thumb", columns, caption)]
    if speed := rules.get("drifting_speed_m_s"):
        blocks.append(Text(f"That sink rate and that wind together are {speed:.3g} m/s."))
    if not math.isnan(rules.get("densest_cell_per_km2", math.nan)):
        cell = values["population"]["cell_m"]
        place = f"cell of {cell:.0f} m" if cell else "place"
        text = (
            f"Under the operational volume and {math.ceil(rules['class_buffer_m'])} m of buffer, "
            f"the densest {place} has {rules['densest_cell_per_km2']:.0f} people per km². The "
            f"class takes the greatest mean, {rules['densest_mean_per_km2']:.0f}."
        )
        if ratio := rules["lethal_area_ratio"]:
            text += f" The critical area times the lethality is {ratio:.2g} of the table's area."
        blocks.append(Text(text))
    return Chapter("Rules of thumb", blocks)


def map_exports(assessment: OperationAssessment, title: str, formats: Collection[str]) -> Writers:
    """Return the map as GeoJSON and KML, if the operation has a place on Earth."""
    setup = assessment.scene.setup
    origin = setup.origin_lat_lon_deg
    if origin is None or assessment.no_answer or assessment.dispersion is None:
        return {}
    about = {"title": title or "Operation", "version": VERSION}
    elevation = setup.origin_elevation
    features = functools.cache(lambda: maps.placed(_features(assessment), origin, elevation))
    writers: Writers = {
        "operation.geojson": lambda path: maps.write_geojson(path, features(), about),
        "operation.kml": lambda path: maps.write_kml(path, features(), about),
    }
    return {name: write for name, write in writers.items() if name.partition(".")[2] in formats}


def _features(assessment: OperationAssessment) -> Iterator[Feature]:
    assert assessment.dispersion
    for layer in [*area_layers(assessment), *density_layers(assessment.dispersion)]:
        yield Feature(layer.name, layer.shape, layer.colour, layer.facts)
    columns = assessment.along_the_route
    for number, place in enumerate(
        zip(*(columns.get(x, ()) for x in ("east_m", "north_m")), strict=True)
    ):
        facts = {key: column[number].item() for key, column in columns.items()}
        yield Feature(f"stretch {number + 1}", shapely.Point(place), GREY, facts)
