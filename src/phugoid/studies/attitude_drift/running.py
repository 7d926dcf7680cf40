"""Runs each method at the step asked for, and at its neighbours."""

import contextlib
import math
from typing import Any

from phugoid.attitude import MAX_STEPS, Drift, measure_drift
from phugoid.display import Report
from phugoid.errors import InputError, NoAnswerError
from phugoid.studies.attitude_drift.schema import DriftScenario
from phugoid.studies.study import Context, Findings

_STEP_FACTORS = (0.5, 2, 4, 8)
# Rounding adds up to about this much in each step; an error no larger shows no order.
_ROUNDING = 1e-16
_DEFECTS = {"quaternion": "final_norm_error", "poisson": "final_orthogonality_error"}


def answer(scenario: DriftScenario, context: Context) -> Findings:
    drifts, methods = {}, {}
    for done, name in enumerate(scenario.methods, 1):
        drifts[name] = drift = _measure(scenario, name, scenario.step_s)
        methods[name] = _values(scenario, drift)
        context.progress(done, len(scenario.methods))
    values = {"steps": len(drift.times) - 1, "methods": methods}

    def report() -> Report:
        from phugoid.studies.attitude_drift.report import make_report

        return make_report(scenario, drifts, methods)

    summary = [(name, describe(found)) for name, found in methods.items()]
    return Findings(values, report, summary, details={"drifts": drifts})


def describe(found: dict[str, Any]) -> str:
    order = "" if found["order"] is None else f", order {found['order']:.2f}"
    return f"largest error {found['max_error_rad']:.3e} rad{order}"


def _measure(scenario: DriftScenario, method: str, step: float) -> Drift:
    return measure_drift(
        scenario.law, method, duration=scenario.duration_s, step=step, form=scenario.form
    )


def _values(scenario: DriftScenario, drift: Drift) -> dict[str, Any]:
    step, steps = scenario.step_s, len(drift.times) - 1
    errors = {step: drift.max_error}
    for factor in _STEP_FACTORS:
        if 2 <= steps / factor <= MAX_STEPS / 2:
            # A longer step may diverge, or not suit the method; the curve then lacks that point.
            with contextlib.suppress(NoAnswerError, InputError):
                errors[factor * step] = _measure(scenario, drift.method, factor * step).max_error
    defect = {_DEFECTS[drift.form]: drift.final_defect} if drift.form in _DEFECTS else {}
    return {
        "max_error_rad": drift.max_error,
        "final_error_rad": float(drift.errors[-1]),
        "final_angle_errors_rad": drift.angle_errors[-1],
        **defect,
        "order": _order(errors, scenario.duration_s),
        "by_step": {"step_s": sorted(errors), "max_error_rad": [errors[h] for h in sorted(errors)]},
    }


def _order(errors: dict[float, float], duration: float) -> float | None:
    """The slope between the two shortest steps whose errors stand above rounding."""
    steps = [h for h in sorted(errors) if errors[h] > _ROUNDING * (duration / h + 100)]
    if len(steps) < 2:
        return None
    return math.log(errors[steps[1]] / errors[steps[0]], steps[1] / steps[0])
