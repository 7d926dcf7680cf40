"""Answers an envelope scenario."""

from typing import Any

import numpy as np

from phugoid.aircraft import (
    END_OF_SWEEP,
    Edge,
    Envelope,
    Steady,
    excess_power,
    flight_envelope,
    trim_values,
)
from phugoid.display import Headline, Report, summary_lines
from phugoid.studies.common.aircraft import vehicle_notes
from phugoid.studies.envelope.schema import EnvelopeScenario
from phugoid.studies.study import Context, Findings

_NAMED = {"slowest": "Slowest", "fastest": "Fastest", "ceiling": "Ceiling"}


def answer(given: EnvelopeScenario, context: Context) -> Findings:
    scenario, notes = given.with_files_read()
    model, condition = scenario.aircraft(), scenario.trim or Steady()
    envelope = flight_envelope(model, *scenario.sweep.axes(), condition=condition)
    shape, inside = envelope.limits.shape, envelope.limits == ""
    grid = {
        key: np.where(inside, values.reshape(shape), np.nan)
        for key, values in trim_values(model, envelope.trims).items()
        if key != "airspeed_m_s"
    }
    if "throttle" in grid:
        power = excess_power(model, envelope.trims).reshape(shape)
        grid["excess_power_m_s"] = np.where(inside, power, np.nan)
    values: dict[str, Any] = {
        "edges": [
            {"altitude_m": slow.altitude, "slowest_m_s": slow.airspeed, "slow_limit": slow.limit}
            | {"fastest_m_s": fast.airspeed, "fast_limit": fast.limit}
            for slow, fast in envelope.spans
        ],
        "grid": {"airspeed_m_s": envelope.airspeeds, "altitude_m": envelope.altitudes}
        | {"limit": envelope.limits, **grid},
    }
    corners = _corners(envelope)
    for key, (airspeed, altitude, limit) in corners.items():
        values[key] = {"airspeed_m_s": airspeed, "altitude_m": altitude, "limit": limit}
    headlines = [_headline(key, edge) for key, edge in corners.items()]
    if cut := [key for key, edge in corners.items() if edge.limit == END_OF_SWEEP]:
        notes.append(f"The sweep ends before the envelope does ({', '.join(cut)}). Widen it.")
    notes += vehicle_notes(model) + scenario.beyond_the_data(*scenario.sweep.altitude_m)

    def report() -> Report:
        from phugoid.studies.envelope.report import envelope_report

        return envelope_report(envelope, condition, values, headlines)

    no_answer = None if corners else _why_empty(envelope)
    details = {"model": model, "envelope": envelope}
    return Findings(values, report, summary_lines(headlines), notes, no_answer, scenario, details)


def _corners(envelope: Envelope) -> dict[str, Edge]:
    if envelope.ceiling is None:
        return {}
    slowest = min((slow for slow, _ in envelope.spans), key=lambda edge: edge.airspeed)
    fastest = max((fast for _, fast in envelope.spans), key=lambda edge: edge.airspeed)
    return {"slowest": slowest, "fastest": fastest, "ceiling": envelope.ceiling}


def _headline(key: str, edge: Edge) -> Headline:
    speed, height = f"{edge.airspeed:.1f} m/s", f"{edge.altitude:.0f} m"
    value, where = (height, speed) if key == "ceiling" else (speed, height)
    return Headline(_NAMED[key], value, f"at {where}; {edge.limit}")


def _why_empty(envelope: Envelope) -> str:
    names, counts = np.unique(envelope.limits, return_counts=True)
    return (
        f"No point of the sweep allows steady flight; the commonest limit is "
        f"{names[counts.argmax()]}. Widen the sweep or make it finer, and check the mass, the "
        "thrust and the signs of the coefficients."
    )
