"""Answers an envelope scenario."""

import functools
from typing import Any

import numpy as np

from phugoid.aircraft import (
    END_OF_SWEEP,
    Edge,
    Envelope,
    Steady,
    envelope_values,
    flight_envelope,
    vehicle_notes,
)
from phugoid.display import summary_lines
from phugoid.studies.envelope.report import envelope_report, headlines
from phugoid.studies.envelope.schema import EnvelopeScenario
from phugoid.studies.study import Context, Findings


def answer(given: EnvelopeScenario, context: Context) -> Findings:
    scenario, notes = given.with_files_read()
    model = scenario.aircraft()
    condition = scenario.trim or Steady()
    airspeeds, altitudes = scenario.sweep.axes()
    envelope = flight_envelope(model, airspeeds, altitudes, condition=condition)

    corners = _corners(envelope)
    values: dict[str, Any] = {
        "edges": [_span_values(slow, fast) for slow, fast in envelope.spans],
        "grid": {
            "airspeed_m_s": envelope.airspeeds,
            "altitude_m": envelope.altitudes,
            "limit": envelope.limits,
            **envelope_values(model, envelope),
        },
        **{key: _edge_values(edge) for key, edge in corners.items()},
    }
    cut_off = [key for key, edge in corners.items() if edge.limit == END_OF_SWEEP]
    if cut_off:
        notes.append(f"The sweep ends before the envelope does ({', '.join(cut_off)}). Widen it.")
    lowest, highest = scenario.sweep.altitude_m
    notes += vehicle_notes(model) + scenario.beyond_the_data(lowest, highest)
    return Findings(
        values,
        report=functools.partial(envelope_report, envelope, condition, corners, values["grid"]),
        summary=summary_lines(headlines(corners)),
        warnings=notes,
        no_answer=None if corners else _why_empty(envelope),
        scenario=scenario,
        details={"model": model, "envelope": envelope},
    )


def _corners(envelope: Envelope) -> dict[str, Edge]:
    """Return the extreme edges by their keys in the result; none if there is no flight."""
    edges = {"slowest": envelope.slowest, "fastest": envelope.fastest, "ceiling": envelope.ceiling}
    return {key: edge for key, edge in edges.items() if edge is not None}


def _edge_values(edge: Edge) -> dict[str, float | str]:
    return {"airspeed_m_s": edge.airspeed, "altitude_m": edge.altitude, "limit": edge.limit}


def _span_values(slow: Edge, fast: Edge) -> dict[str, float | str]:
    return {
        "altitude_m": slow.altitude,
        "slowest_m_s": slow.airspeed,
        "slow_limit": slow.limit,
        "fastest_m_s": fast.airspeed,
        "fast_limit": fast.limit,
    }


def _why_empty(envelope: Envelope) -> str:
    names, counts = np.unique(envelope.limits, return_counts=True)
    return (
        f"No point of the sweep allows steady flight; the commonest limit is "
        f"{names[counts.argmax()]}. Widen the sweep or make it finer, and check the mass, the "
        "thrust and the signs of the coefficients."
    )
