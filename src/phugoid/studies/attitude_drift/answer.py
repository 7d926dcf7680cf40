"""Answers an ``attitude-drift`` scenario: each method at the step asked for, and at others."""

from functools import partial
from typing import Any

from phugoid.attitude import DriftByStep, measure_order
from phugoid.studies.attitude_drift.report import make_report, summary_line
from phugoid.studies.attitude_drift.schema import DriftScenario
from phugoid.studies.study import Context, Findings

# What a result calls `Drift.final_defect`, for the forms that have one.
_DEFECT_KEYS = {"quaternion": "final_norm_error", "poisson": "final_orthogonality_error"}


def answer(scenario: DriftScenario, context: Context) -> Findings:
    methods = {}
    for name in scenario.methods:
        methods[name] = measure_order(
            scenario.law,
            name,
            duration=scenario.duration_s,
            step=scenario.step_s,
            form=scenario.form,
        )
        context.progress(len(methods), len(scenario.methods))
    drifts = {name: by_step.drift for name, by_step in methods.items()}
    return Findings(
        values={
            "steps": len(drifts[scenario.methods[0]].times) - 1,
            "methods": {name: _values(by_step) for name, by_step in methods.items()},
        },
        report=partial(make_report, scenario, methods),
        summary=[(name, summary_line(by_step)) for name, by_step in methods.items()],
        details={"drifts": drifts},
    )


def _values(by_step: DriftByStep) -> dict[str, Any]:
    drift = by_step.drift
    values: dict[str, Any] = {
        "max_error_rad": drift.max_error,
        "final_error_rad": float(drift.errors[-1]),
        "final_angle_errors_rad": drift.angle_errors[-1],
    }
    if drift.form in _DEFECT_KEYS:
        values[_DEFECT_KEYS[drift.form]] = drift.final_defect
    values["order"] = by_step.order
    values["by_step"] = {"step_s": by_step.steps, "max_error_rad": by_step.max_errors}
    return values
