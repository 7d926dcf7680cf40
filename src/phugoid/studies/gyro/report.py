"""The report on a gyro's log."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from phugoid.display import (
    AMBER,
    GREY,
    RED,
    Chapter,
    Chart,
    DataTable,
    Headline,
    Report,
    Text,
    format_number,
    thinned,
)
from phugoid.math import FloatArray
from phugoid.studies.gyro.running import Track
from phugoid.studies.gyro.schema import GyroScenario
from phugoid.world.rotations import to_euler

_GAPS_SHOWN = 20
_ANGLES = ("yaw", "pitch", "roll")


def make_report(scenario: GyroScenario, track: Track, values: dict[str, Any]) -> Report:
    log, quaternions = track.log, track.attitude.as_quat(scalar_first=True)
    angles = np.degrees(to_euler(quaternions, axes=scenario.axes))
    final = ", ".join(f"{n} {x:.2f}°" for n, x in zip(_ANGLES, angles[-1], strict=True))
    duration, step = values["duration_s"], values["median_step_s"]
    fastest = f"rates reach {format_number(np.degrees(values['max_rate_rad_s']), 3)} °/s"
    sampling = f"at {format_number(1 / step)} Hz; gaps: {len(track.gaps)}"
    headlines = [
        Headline("Net turn", f"{values['net_turn_deg']:.2f}°", fastest),
        Headline("Samples", str(len(log.times)), sampling),
        _bias(track),
    ]
    trust = Text(
        "Noise and bias limit a real log, not the algorithm: every 0.01 °/s of bias that remains "
        f"adds up to {format_number(0.01 * duration, 2)}° over this one. The Earth's rotation, "
        "0.004 °/s, is not removed."
    )
    frame = (
        f"Yaw, pitch and roll of the sensor's own axes, in the sequence of {scenario.axes.upper()}."
    )
    motion = Chart(
        "attitude", lambda f: _draw_motion(f, scenario, track, angles), frame, (9.0, 6.0)
    )
    stamps = Chart("steps", lambda f: _draw_steps(f, track, step), size=(9.0, 2.6))
    gaps = sorted(sorted(track.gaps, key=lambda gap: -gap.length)[:_GAPS_SHOWN])
    listed = DataTable(
        "gaps",
        {
            "After sample": [gap.before + 1 for gap in gaps],
            "From (s)": [gap.time for gap in gaps],
            "Length (s)": [gap.length for gap in gaps],
        },
        "The longest steps above 1.5 median steps.",
    )
    history = {"time_s": log.times} | {f"q{i}": quaternions[:, i] for i in range(4)}
    history |= {f"{name}_deg": angles[:, i] for i, name in enumerate(_ANGLES)}
    return Report(
        lead=f"After {format_number(duration)} s of {Path(log.file).name}, the sensor ends at {final}.",
        headlines=headlines,
        chapters=[
            Chapter("Attitude", [motion, trust]),
            Chapter("Stamps", [stamps, listed] if gaps else [stamps]),
        ],
        data={"attitude": history},
    )


def _bias(track: Track) -> Headline:
    if not track.bias.any():
        return Headline("Bias removed", "none", "give still_s or bias_rad_s")
    bias = np.degrees(track.bias)
    parts = ", ".join(f"{x:.3f}" for x in bias)
    return Headline("Bias removed", f"{np.linalg.norm(bias):.3f} °/s", f"x, y, z: {parts}")


def _draw_motion(figure: Figure, scenario: GyroScenario, track: Track, angles: FloatArray) -> None:
    upper, lower = figure.subplots(2, sharex=True)
    about = "zyx" if scenario.axes == "iso" else "yzx"  # a rate has the colour of its angle
    for index, (angle, axis) in enumerate(zip(_ANGLES, about, strict=True)):
        times, values = thinned(track.log.times, angles[:, index])
        wraps = np.flatnonzero(abs(np.diff(values)) > 180) + 1
        upper.plot(np.insert(times, wraps, np.nan), np.insert(values, wraps, np.nan), label=angle)
        times, rates = thinned(track.log.times, track.rates[:, "xyz".index(axis)])
        lower.plot(times, np.degrees(rates), label=axis, linewidth=1.0)
    if scenario.still_s:
        still = np.clip(scenario.still_s, 0, track.log.times[-1])
        lower.axvspan(*still, color=AMBER, alpha=0.15, linewidth=0, label="still")
    upper.set(title="Attitude", ylabel="degrees")
    lower.set(title="Body rates", ylabel="°/s", xlabel="Time (s)")
    for axes in (upper, lower):
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        axes.margins(x=0)


def _draw_steps(figure: Figure, track: Track, median: float) -> None:
    axes = figure.subplots()
    times, steps = thinned(track.log.times[1:], 1e3 * np.diff(track.log.times))
    axes.plot(times, steps, ".", color=GREY, markersize=3)
    axes.axhline(1.5e3 * median, color=RED, linewidth=1, linestyle="--", label="gap limit")
    axes.set(title="Time between stamps", xlabel="Time (s)", ylabel="ms")
    axes.set_ylim(0, 1.15 * max(steps.max(), 1.5e3 * median))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
