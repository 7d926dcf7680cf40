"""Check 1: the programme, flown by the engine, gives the path and meets every condition."""

import numpy as np

from phugoid.engine import sweep
from phugoid.math import FloatArray
from phugoid.optimal.checks.evidence import Evidence, Finding, Leg, worse
from phugoid.optimal.extremals.derived_model import Derived, accurately, programme
from phugoid.optimal.problem.formulas import column, largest

_SAMPLES = 3
# The flight is this much more accurate than the limit that it is judged by.
_HEADROOM = 1e-5
_MOST_STEPS = 200


def feasibility(evidence: Evidence) -> Finding:
    path, boundary = evidence.path, evidence.statement.boundary
    misses = boundary.violation(path.at_ends(boundary.sx)[:, 0]) / evidence.scales.boundary
    fault = f"It misses {boundary.labels[misses.argmax()]}."
    findings = [evidence.judged(misses.max(), misses.max(), None, fault=fault)]
    for leg in evidence:
        findings.append(_flown(evidence, leg))
        piece, rows = leg.piece, leg.piece.stage.path
        between = piece.inside(np.linspace(0, 1, _SAMPLES * piece.degree + 1)[1:])
        if (excess := rows.violation(between.vector(rows.sx)) / leg.row_sizes).size:
            *place, row = np.unravel_index(excess.argmax(), excess.shape)
            fault = f"It breaks {rows.labels[row]}."
            findings.append(
                evidence.judged(
                    excess.max(), excess.max(), float(between.time[*place]), fault=fault
                )
            )
    return worse(*findings)


def _flown(evidence: Evidence, leg: Leg) -> Finding:
    piece, stage, scales = leg.piece, leg.piece.stage, evidence.scales
    symbols, sizes = stage.symbols, np.append(scales.states, scales.cost)
    derived = Derived("check of a programme", symbols)
    derived.let(symbols.time, derived.model.time.sx)
    derived.let(symbols.design, derived.parameter("design", piece.design))
    derived.let(symbols.states, derived.state("motion", 0 * sizes)[:-1])
    derived.let(stage.controls, programme(derived.model, "programme", piece))
    model = derived.finish(motion=column([stage.rates, stage.running_cost]))
    costs = piece.running_integral(piece.nodes.vector(stage.running_cost))
    motion, times = np.concatenate([piece.states, costs], axis=-1), piece.edge_times
    options = accurately({"motion": sizes}, float(np.clip(_HEADROOM * evidence.limit, 1e-13, 1e-8)))
    options["max_steps"] = _MOST_STEPS * len(times) + 10_000
    samples = {
        "motion": np.vstack([motion[0, 0], motion[:, 0]]),
        "start": np.append(times[0], times[:-1]),
        "until": np.append(times[-1], times[1:]),
    }
    # The first sample flies the whole piece, and each of the others one interval.
    runs = sweep(model, samples, until=times[-1], workers=1, warn=False, **options)
    drift: FloatArray = (
        np.abs(runs.final["motion"] - np.vstack([motion[-1, -1], motion[:, -1]])) / sizes
    )
    drift[runs.failed] = np.inf
    whole, local = largest(drift[0]), largest(drift[1:].sum(axis=0))
    time = float(times[1 + largest(drift[1:], 1).argmax()])
    if whole > evidence.limit >= local:
        note = (
            f"Flown an interval at a time: in one go small errors grow to {whole:.2g} of the "
            "states' size, so the programme needs feedback."
        )
        return evidence.judged(local, local, time, note)
    worst = max(whole, largest(drift[1:]))
    return evidence.judged(worst, worst, time, fault="The flown path drifts off.")
