"""Integrates a log."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from phugoid.attitude import (
    Gap,
    SampleError,
    as_times,
    as_vectors,
    find_gaps,
    integrate_increments,
    integrate_rates,
    median_step,
    still_bias,
)
from phugoid.display import Report
from phugoid.errors import InputError, PhugoidWarning
from phugoid.files.gyro import GyroLog, read_gyro_log
from phugoid.math import FloatArray
from phugoid.studies.gyro.schema import FILE_KEYS, GyroScenario, Samples
from phugoid.studies.study import Context, Findings
from phugoid.world.rotations import error_angle, from_euler, to_euler

if TYPE_CHECKING:
    from scipy.spatial.transform import Rotation

GAPS_LISTED = 1000
# A longer log stays in its file, which the result then names.
_SAMPLES_INLINED = 1000


@dataclass(frozen=True)
class Track:
    """A log and what was made of it. ``rates`` are without the bias; for increments, means."""

    log: GyroLog
    method: str
    bias: FloatArray
    rates: FloatArray
    attitude: Rotation
    gaps: list[Gap]


def answer(scenario: GyroScenario, context: Context) -> Findings:
    log = _log(scenario)
    with warnings.catch_warnings(record=True, action="always", category=PhugoidWarning) as caught:
        try:
            track = _integrate(scenario, log)
        except SampleError as error:
            raise (log.located(error) if scenario.file else error) from None
    alerts = [str(each.message) for each in caught or () if each.category is PhugoidWarning]
    if track.gaps:
        longest = max(track.gaps, key=lambda gap: gap.length)
        lost = "its increment may lack" if log.kind == "increments" else "the log cannot show"
        alerts.append(
            f"The log has {len(track.gaps)} gap{'s' * (len(track.gaps) > 1)}. The longest lasts "
            f"{longest.length:.4g} s from t = {longest.time:.6g} s; {lost} what happened meanwhile."
        )
    values = _values(scenario, track)

    def report() -> Report:
        from phugoid.studies.gyro.report import make_report

        return make_report(scenario, track, values)

    yaw, pitch, roll = values["final_attitude_deg"]
    summary = [
        ("Log", f"{log.format}, {len(log.times)} samples in {values['duration_s']:.6g} s"),
        ("Method", f"{track.method}, on {log.kind.replace('_', ' ')}"),
        ("Final quaternion", ", ".join(f"{x:.6f}" for x in values["final_quaternion"])),
        ("Final attitude", f"yaw {yaw:.3f}°, pitch {pitch:.3f}°, roll {roll:.3f}°"),
    ]
    details = {"log": log, "attitude": track.attitude}
    return Findings(
        values, report, summary, alerts + log.notes, None, _inlined(scenario, log), details
    )


def _log(scenario: GyroScenario) -> GyroLog:
    if scenario.file:
        log = read_gyro_log(
            scenario.file,
            columns=scenario.columns,
            unit=scenario.unit,
            kind=scenario.kind,
            time_column=scenario.time_column,
            time_unit=scenario.time_unit,
            rate_Hz=scenario.rate_Hz,
            tick_s=scenario.tick_s,
        )
    else:
        assert scenario.samples
        times = as_times(scenario.samples.time_s)
        values = as_vectors(scenario.samples.values, "samples.values", len(times))
        source, kind = scenario.samples.source, scenario.kind or "rates"
        log = GyroLog(
            source, "Inline", times - times[0], values, kind, False, np.empty(0, np.int32)
        )
    return log if scenario.corrected is None else replace(log, corrected=scenario.corrected)


def _integrate(scenario: GyroScenario, log: GyroLog) -> Track:
    method = (scenario.method or ("plain" if log.corrected else "spline6")).strip().lower()
    if log.corrected and (method != "plain" or log.kind == "rates"):
        raise InputError(
            f"{log.file} is already corrected for coning, so only the method plain applies, and "
            "only to means or increments. If it is not corrected, give corrected = false."
        )
    lengths = np.diff(log.times)[:, None]
    rates = log.values
    if log.kind == "increments":
        rates = log.values / np.vstack([lengths[0], lengths])
        rates[0] = rates[1]  # how long the first row's step lasted is not known
    bias = np.array(scenario.bias_rad_s or [0.0, 0.0, 0.0])
    if scenario.still_s:
        bias = still_bias(log.times, rates, *scenario.still_s)
    rates = rates - bias if bias.any() else rates
    angles = np.radians(scenario.initial_attitude_deg or [0, 0, 0])
    initial = scenario.initial_quaternion or from_euler(angles, axes=scenario.axes)
    integrate, given = (
        (integrate_rates, rates)
        if log.kind == "rates"
        else (integrate_increments, rates[1:] * lengths)
    )
    attitude = integrate(
        log.times, given, initial=initial, method=method, max_gap=scenario.max_gap_s
    )
    return Track(log, method, bias, rates, attitude, find_gaps(log.times))


def _values(scenario: GyroScenario, track: Track) -> dict[str, Any]:
    log = track.log
    first, last = track.attitude[[0, -1]].as_quat(scalar_first=True)
    return {
        "format": log.format,
        "kind": log.kind,
        "method": track.method,
        "samples": len(log.times),
        "duration_s": log.times[-1],
        "median_step_s": median_step(log.times),
        "gap_count": len(track.gaps),
        "gaps": [{"time_s": gap.time, "length_s": gap.length} for gap in track.gaps[:GAPS_LISTED]],
        "bias_rad_s": track.bias,
        "max_rate_rad_s": np.sqrt(np.einsum("ij,ij->i", track.rates, track.rates).max()),
        "final_quaternion": last,
        "final_attitude_deg": np.degrees(to_euler(last, axes=scenario.axes)),
        "net_turn_deg": np.degrees(error_angle(first, last)),
    }


def _inlined(scenario: GyroScenario, log: GyroLog) -> GyroScenario:
    if scenario.samples or len(log.times) > _SAMPLES_INLINED:
        return scenario
    samples = Samples.model_construct(
        time_s=log.times.tolist(), values=log.values.tolist(), source=Path(log.file).name
    )
    resolved = {"samples": samples, "kind": log.kind, "corrected": log.corrected}
    return scenario.model_copy(update=dict.fromkeys(FILE_KEYS) | resolved)
