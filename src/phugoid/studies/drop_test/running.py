"""Fits the drag area to the steady part of a log, and says how well it is known."""

import functools
import math
from typing import Any

import numpy as np

from phugoid.errors import InputError, NoAnswerError
from phugoid.math import FloatArray
from phugoid.solve import Fit, fit
from phugoid.studies.drop_test.descent import steady_descent
from phugoid.studies.drop_test.log import Log, true_log, with_log_read
from phugoid.studies.drop_test.report import log_only, make_report, summary
from phugoid.studies.drop_test.schema import DropTest
from phugoid.studies.drop_test.window import (
    LEAST_ROWS,
    STRAIGHT,
    Stretch,
    running_median,
    spread,
    steady_stretches,
)
from phugoid.studies.study import Context, Findings
from phugoid.world.atmosphere import StandardAtmosphere
from phugoid.world.wind import CALM

# A height this many standard deviations from its neighbours is a fault of the sensor.
_WILD = 6.0
_LEAST_WILD_M = 1.0
_PROFILE_LEVELS = 200
# Gusts last some seconds, and a window must hold several for its residuals to show their size.
_GUST_SECONDS = 20.0
# Sink rates, in m/s, beyond which a log's units must be wrong.
_SLOWEST, _FASTEST = 0.2, 200.0


class _UnsteadyError(NoAnswerError):
    """The log holds no steady descent in ``window``, or anywhere."""

    def __init__(self, fault: str, window: list[float] | None = None) -> None:
        super().__init__(f"{fault} Look at the log, and give its steady part as window_s.")
        self.window = window


def answer(scenario: DropTest, context: Context) -> Findings:
    ground = scenario.ground_elevation_m
    scenario, notes = scenario.with_weather_read(ground)
    scenario, dropped = with_log_read(scenario)
    log = true_log(scenario)
    try:
        window, others = _window(scenario, log)
        found = _steady_fit(scenario, log, window)
    except _UnsteadyError as error:
        report = functools.partial(log_only, scenario, log, error.window)
        return Findings({}, report, (), notes + dropped, str(error), scenario)
    if found["cds"] <= scenario.body_cds_m2:
        raise InputError(
            f"body_cds_m2 is more than the {found['cds']:.4g} m² of body and canopy together. "
            "Check it, and mass_kg."
        )
    values = _values(scenario, log, found)
    notes += dropped + others
    if wild := values["window"]["outliers"]:
        notes.append(f"Heights that jump far from their neighbours were left out: {wild} of them.")
    if (span := np.ptp(found.times)) < _GUST_SECONDS:
        notes.append(
            f"The window lasts only {span:.1f} s, so a single gust can pass for the sink rate. "
            "Drop from higher, repeat the test, or raise allowances.vertical_wind_m_s."
        )
    top, bottom = np.add(values["window"]["height_agl_m"], ground)
    notes += scenario.model_copy(update={"wind": CALM}).beyond_the_data(bottom, top, ground)
    report = functools.partial(make_report, scenario, log, found, values)
    return Findings(values, report, summary(values), notes, None, scenario, {"fit": found})


def _window(scenario: DropTest, log: Log) -> tuple[list[float], list[str]]:
    """Return the times between which to fit, and notes on any other steady descents."""
    if scenario.window_s is not None:
        return scenario.window_s, []
    if not (stretches := steady_stretches(log.times, _levelled(log), scenario.gravity_m_s2)):
        raise _UnsteadyError("The log shows no steady descent.")
    return [stretches[-1].start, stretches[-1].end], list(map(_other_stretch, stretches[:-1]))


def _steady_fit(scenario: DropTest, log: Log, window: list[float]) -> Fit:
    inside = (log.times >= window[0]) & (log.times <= window[1])
    times, altitudes = log.times[inside], log.altitudes[inside]
    if len(np.unique(times)) < LEAST_ROWS:
        if scenario.window_s is None:
            raise _UnsteadyError(f"The steady descent holds under {LEAST_ROWS} heights.", window)
        raise InputError(
            f"window_s holds {len(times)} heights, and needs {LEAST_ROWS}. The log runs from "
            f"{log.times[0]:g} s to {log.times[-1]:g} s, counted from its first row."
        )
    apart = len(times) // 2
    slope = np.median(altitudes[apart:] - altitudes[:-apart]) / np.median(
        times[apart:] - times[:-apart]
    )
    if not _SLOWEST < -slope < _FASTEST:
        fault = f"The height changes by {slope:+.3g} m/s, as no parachute's does: check the units."
        raise _UnsteadyError(fault, window)
    if not Stretch(times[0], times[-1], -slope).long_enough(scenario.gravity_m_s2):
        raise _UnsteadyError(
            "The window is too short to show that the sink rate has settled.", window
        )
    level = altitudes - slope * (times - times[0])
    noise = spread(np.diff(level)) / 2**0.5
    wild = np.abs(level - running_median(level, 7)) > max(
        _WILD * noise, _WILD * spread(level), _LEAST_WILD_M
    )
    found = _fitted(
        scenario, log, times, np.where(wild, np.nan, altitudes), float(np.median(level)), -slope
    )
    stray = np.abs(running_median(found.residuals["altitude"][~wild])).max()
    if stray > STRAIGHT * -slope * np.ptp(times) + _WILD * noise:
        fault = f"The descent in the window is not steady: it strays {stray:.3g} m from the fit."
        raise _UnsteadyError(fault, window)
    return found


def _levelled(log: Log) -> FloatArray:
    """Return heights in which a steady descent is straight, though the air thickens on the way."""
    levels = np.linspace(log.altitudes.min(), log.altitudes.max(), _PROFILE_LEVELS)
    density = log.atmosphere.at(levels).density
    stretched = np.cumsum(np.sqrt(density / density[0])) * (levels[1] - levels[0])
    return np.asarray(np.interp(log.altitudes, levels, stretched))


def _other_stretch(stretch: Stretch) -> str:
    return (
        f"The last steady descent was fitted. There is another, at about {stretch.sink:.3g} m/s: "
        f"to fit that, set window_s = [{stretch.start:.1f}, {stretch.end:.1f}]."
    )


def _fitted(
    scenario: DropTest, log: Log, times: FloatArray, altitudes: FloatArray, top: float, sink: float
) -> Fit:
    density = log.atmosphere.at(np.nanmean(altitudes)).density
    area = 2 * scenario.mass_kg * scenario.gravity_m_s2 / (density * sink**2)
    return fit(
        steady_descent(log.atmosphere, scenario.mass_kg, scenario.gravity_m_s2),
        times,
        {"altitude": altitudes},
        free={"cds": (area / 100, None), "top": None},
        guess={"cds": area, "top": top},
        confidence=scenario.confidence,
        start=times[0],
        method="rosenbrock",
    )


def _values(scenario: DropTest, log: Log, found: Fit) -> dict[str, Any]:
    area, ground, allowed = found["cds"], scenario.ground_elevation_m, scenario.allowances
    start, end = found.times[[0, -1]]
    top, bottom = found.run.at([start, end])["altitude"]
    sink, air = (top - bottom) / (end - start), log.atmosphere.at((top + bottom) / 2)
    # The area goes as mass times temperature over pressure and the square of the sink rate. A
    # barometer's sink rate goes as the temperature, which only turns the sign of that term.
    shares = {
        "log": found.intervals["cds"][1] / area - 1,
        "vertical_wind": 2 * allowed.vertical_wind_m_s / sink,
        "temperature": allowed.temperature_offset_K / air.temperature,
        "pressure": allowed.pressure_fraction,
        "mass": allowed.mass_fraction,
    }
    total = math.hypot(*shares.values())
    interval, canopy = area * np.exp([-total, total]), area - scenario.body_cds_m2
    twice_weight = 2 * scenario.mass_kg * scenario.gravity_m_s2
    residuals = found.residuals["altitude"]
    wild = int(np.isnan(residuals).sum())
    return {
        "cds_m2": area,
        "interval_m2": interval,
        "log_interval_m2": found.intervals["cds"],
        "confidence": scenario.confidence,
        "error_fractions": shares | {"total": total},
        "canopy": {
            "cds_m2": canopy,
            "interval_m2": np.maximum(interval - scenario.body_cds_m2, 0.0),
            "drag_coefficient": scenario.diameter_m
            and canopy / (math.pi * scenario.diameter_m**2 / 4),
        },
        "sink_rate": {
            "mean_m_s": sink,
            "ground_m_s": math.sqrt(twice_weight / (area * log.atmosphere.at(ground).density)),
            "sea_level_m_s": math.sqrt(
                twice_weight / (area * StandardAtmosphere().at(0.0).density)
            ),
        },
        "window": {
            "time_s": [start, end],
            "height_agl_m": [top - ground, bottom - ground],
            "density_kg_m3": log.atmosphere.at(np.array([top, bottom])).density,
            "samples": len(found.times) - wild,
            "outliers": wild,
            "automatic": scenario.window_s is None,
        },
        "residuals": {"rms_m": found.rms["altitude"], "largest_m": np.nanmax(np.abs(residuals))},
    }
