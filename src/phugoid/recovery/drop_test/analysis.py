"""`analyse_drop`: the drag area from a log, and how well it is known."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from phugoid.errors import InputError
from phugoid.math import FloatArray, Numbers
from phugoid.model import as_numbers
from phugoid.recovery.drop_test.fitting import UnsteadyDropError, fit_descent
from phugoid.recovery.drop_test.heights import CorrectedLog, corrected_log
from phugoid.recovery.drop_test.result import (
    CanopyDrag,
    DropResiduals,
    DropSinkRates,
    DropTest,
    DropWindow,
    ErrorFractions,
)
from phugoid.recovery.drop_test.settings import Allowances, DropSettings, HeightDatum, HeightSource
from phugoid.recovery.drop_test.window import SteadyStretch, shortened_log, steady_stretches
from phugoid.recovery.sizing import steady_sink_rate
from phugoid.schema import Section, validated
from phugoid.world.atmosphere import STANDARD_GRAVITY, Atmosphere, StandardAtmosphere
from phugoid.world.extent import beyond_the_data
from phugoid.world.wind import CALM

if TYPE_CHECKING:
    from phugoid.solve import Fit

# Gusts last some seconds, and a window must hold several for its residuals to show their size.
_GUST_SECONDS = 20.0


class _GivenAir(Section):
    atmosphere: Atmosphere


def analyse_drop(
    times: Numbers,
    heights: Numbers,
    *,
    mass_kg: float,
    ground_elevation_m: float,
    height_datum: HeightDatum | None = None,
    height_source: HeightSource | None = None,
    atmosphere: Atmosphere | None = None,
    window_s: Sequence[float] | None = None,
    body_cds_m2: float = 0.0,
    diameter_m: float | None = None,
    gravity_m_s2: float = STANDARD_GRAVITY,
    confidence: float = 0.95,
    allowances: Allowances | None = None,
) -> DropTest:
    """Find the drag area of a parachute from the heights logged in a drop test.

    The log may also hold the climb, the opening and the rest on the ground. A simulated descent is
    fitted to its last steady part, so noisy heights are never differentiated. The keywords are the
    keys of a drop-test scenario that do not concern its files.

    Parameters
    ----------
    times
        Rising, in s. A log of more than 20 000 rows is cut to the descent and thinned by medians.
    heights
        At each time, in m.
    mass_kg
        All that came down.
    ground_elevation_m
        Above sea level. 1000 m changes the result by a tenth.
    height_datum
        Whether the heights are above the ground, ``"agl"``, or above sea level, ``"msl"``. It is
        needed unless the ground is at sea level.
    height_source
        ``"barometric"`` for an altimeter, whose heights are then corrected for the temperature, or
        ``"geometric"`` for GNSS, radar and lidar. It is needed unless the air is standard.
    atmosphere
        By default the standard one.
    window_s
        The start and the end of the steady descent, on the clock of ``times``. By default they are
        found.
    body_cds_m2
        The body's own drag area, which is taken off to give the canopy's.
    diameter_m
        The canopy's nominal diameter, for its drag coefficient.
    gravity_m_s2
        By default the standard value.
    confidence
        The probability that the intervals stand for, from 0.5 to 0.999.
    allowances
        The assumed sizes of errors that no log can show; by default ``Allowances()``.

    Returns
    -------
    DropTest
        The drag area with its interval, and the fit. Read its ``warnings``.

    Raises
    ------
    NoAnswerError
        If the log, or the window, shows no steady descent.

    Examples
    --------
    12 kg that sink at 5 m/s in air of 1.2 kg/m³ have 2 × 12 × 9.80665 / (1.2 × 5²) = 7.845 m²:

    >>> import numpy as np
    >>> from phugoid.world.atmosphere import ConstantAtmosphere
    >>> times = np.arange(0, 60, 0.5)
    >>> test = analyse_drop(
    ...     times,
    ...     300 - 5 * times,
    ...     mass_kg=12,
    ...     ground_elevation_m=0,
    ...     height_source="geometric",
    ...     atmosphere=ConstantAtmosphere(density_kg_m3=1.2),
    ... )
    >>> round(test.cds_m2, 3), round(test["sink_rate.mean_m_s"], 3)
    (7.845, 5.0)
    """
    keywords = {
        "mass_kg": mass_kg,
        "ground_elevation_m": ground_elevation_m,
        "height_datum": height_datum,
        "height_source": height_source,
        "window_s": window_s,
        "body_cds_m2": body_cds_m2,
        "diameter_m": diameter_m,
        "gravity_m_s2": gravity_m_s2,
        "confidence": confidence,
        "allowances": allowances or Allowances(),
    }
    settings = validated(DropSettings, keywords)
    atmosphere = validated(_GivenAir, {"atmosphere": atmosphere or StandardAtmosphere()}).atmosphere
    times, heights = _checked_log(times, heights)
    times, heights = shortened_log(times, heights, settings.window_s)
    log = corrected_log(times, heights, settings, atmosphere)
    window, other_stretches = _choose_window(log, settings)
    fit = fit_descent(log, settings, window)
    return _assessed(log, fit, settings, atmosphere, other_stretches)


def _checked_log(times: Numbers, heights: Numbers) -> tuple[FloatArray, FloatArray]:
    times = as_numbers("times", times).copy()  # the result keeps them
    heights = as_numbers("heights", heights)
    if times.ndim != 1 or heights.shape != times.shape:
        raise InputError(
            f"times and heights must be two lists of one length, not of shapes {times.shape} and "
            f"{heights.shape}."
        )
    if not (np.isfinite(times).all() and np.isfinite(heights).all()):
        raise InputError("times and heights must be finite. Leave out the rows that lack either.")
    if (np.diff(times) < 0).any():
        raise InputError("times must rise. Sort the log.")
    return times, heights


def _choose_window(
    log: CorrectedLog, settings: DropSettings
) -> tuple[Sequence[float], list[SteadyStretch]]:
    """Return the times between which to fit, and any other steady descents that were found."""
    if settings.window_s is not None:
        return settings.window_s, []
    stretches = steady_stretches(log.times, log.straightened(), settings.gravity_m_s2)
    if not stretches:
        raise UnsteadyDropError("The log shows no steady descent.", log, None)
    *others, last = stretches
    return (last.start, last.end), others


def _assessed(
    log: CorrectedLog,
    fit: Fit,
    settings: DropSettings,
    given_atmosphere: Atmosphere,
    other_stretches: list[SteadyStretch],
) -> DropTest:
    """Say what follows from the fit, and how well it is known."""
    area = float(fit.free["cds"])
    if area <= settings.body_cds_m2:
        raise InputError(
            f"body_cds_m2 is more than the {area:.4g} m² of body and canopy together. "
            "Check it, and mass_kg."
        )
    start, end = fit.times[[0, -1]].tolist()
    top, bottom = fit.run.at(np.array([start, end]))["altitude"].tolist()
    ground = log.ground_elevation
    residuals = fit.residuals["altitude"]
    outliers = int(np.isnan(residuals).sum())
    window = DropWindow(
        time_s=(start, end),
        height_agl_m=(top - ground, bottom - ground),
        density_kg_m3=tuple(log.density_at([top, bottom]).tolist()),
        samples=len(fit.times) - outliers,
        outliers=outliers,
        automatic=settings.window_s is None,
    )
    sink_rate = DropSinkRates(
        mean_m_s=(top - bottom) / (end - start),
        ground_m_s=_sink_rate(area, settings, log.atmosphere, ground),
        sea_level_m_s=_sink_rate(area, settings, StandardAtmosphere(), 0.0),
    )
    temperature = float(log.atmosphere.at((top + bottom) / 2).temperature)
    errors = _error_fractions(fit, settings.allowances, sink_rate.mean_m_s, temperature)
    low, high = (area * np.exp([-errors.total, errors.total])).tolist()
    warnings = _warnings(window, other_stretches)
    warnings += beyond_the_data(given_atmosphere, CALM, bottom, top, ground)
    return DropTest(
        cds_m2=area,
        interval_m2=(low, high),
        log_interval_m2=fit.intervals["cds"],
        confidence=settings.confidence,
        error_fractions=errors,
        canopy=_canopy_alone(area, low, high, settings),
        sink_rate=sink_rate,
        window=window,
        residuals=DropResiduals(fit.rms["altitude"], float(np.nanmax(np.abs(residuals)))),
        warnings=tuple(warnings),
        log=log,
        fit=fit,
    )


def _sink_rate(area: float, settings: DropSettings, air: Atmosphere, altitude: float) -> float:
    density = float(air.at(altitude).density)
    gravity = settings.gravity_m_s2
    return float(steady_sink_rate(settings.mass_kg, area, density=density, gravity=gravity))


def _error_fractions(
    fit: Fit, allowances: Allowances, sink_rate: float, temperature: float
) -> ErrorFractions:
    # The area goes as mass times temperature over pressure and the square of the sink rate. A
    # barometer's sink rate goes as the temperature, which only turns the sign of that term.
    _, highest = fit.intervals["cds"]
    causes = {
        "log": float(highest / fit.free["cds"] - 1),
        "vertical_wind": 2 * allowances.vertical_wind_m_s / sink_rate,
        "temperature": allowances.temperature_offset_K / temperature,
        "pressure": allowances.pressure_fraction,
        "mass": allowances.mass_fraction,
    }
    return ErrorFractions(**causes, total=math.hypot(*causes.values()))


def _canopy_alone(area: float, low: float, high: float, settings: DropSettings) -> CanopyDrag:
    body = settings.body_cds_m2
    coefficient = None
    if settings.diameter_m is not None:
        coefficient = (area - body) / (math.pi * settings.diameter_m**2 / 4)
    return CanopyDrag(area - body, (max(low - body, 0.0), max(high - body, 0.0)), coefficient)


def _warnings(window: DropWindow, other_stretches: list[SteadyStretch]) -> list[str]:
    warnings = [
        f"The last steady descent was fitted. There is another, at about {other.sink_rate:.3g} "
        f"m/s: to fit that, set window_s = [{other.start:.1f}, {other.end:.1f}]."
        for other in other_stretches
    ]
    if window.outliers:
        warnings.append(
            f"Heights that jump far from their neighbours were left out: {window.outliers} of them."
        )
    start, end = window.time_s
    if end - start < _GUST_SECONDS:
        warnings.append(
            f"The window lasts only {end - start:.1f} s, so a single gust can pass for the sink "
            "rate. Drop from higher, repeat the test, or raise allowances.vertical_wind_m_s."
        )
    return warnings
