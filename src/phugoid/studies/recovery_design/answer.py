"""Answers the questions of a design in turn, then assesses the result as a recovery."""

from dataclasses import replace
from functools import partial

from phugoid.display import failing_first, summary_lines
from phugoid.recovery import design_headlines, design_recovery
from phugoid.studies.common.landing import LimitsTable
from phugoid.studies.common.recovery import RecoveryScenario, recovery_findings
from phugoid.studies.recovery_design.report import design_report
from phugoid.studies.recovery_design.schema import DesignScenario
from phugoid.studies.study import Context, Findings

_DESIGNED_KEYS = ("canopies", "position_enu_m", "east_m", "north_m")


def answer(given: DesignScenario, context: Context) -> Findings:
    scenario, file_notes = given.with_files_read()
    built = design_recovery(
        scenario.descent(),
        scenario.design,
        dispersion=scenario.dispersion,
        limits=scenario.limits or LimitsTable(),
        workers=context.workers,
    )
    designs = built.designs

    keys = {key: value for key, value in scenario if key in scenario.model_fields_set - {"design"}}
    keys |= {key: getattr(built.descent, key) for key in _DESIGNED_KEYS}
    keys["study"] = "recovery"
    if scenario.dispersion:
        keys |= {"dispersion": built.dispersion, "limits": built.limits}
    designed = RecoveryScenario(**keys)
    findings = recovery_findings(designed, context)

    headlines = [*design_headlines(designs), *findings.details["assessment"].headlines]
    return replace(
        findings,
        values={"design": {key: x.values for key, x in designs.items()}, **findings.values},
        report=partial(design_report, designs, scenario.design, designed, findings.report),
        summary=summary_lines(failing_first(headlines)),
        warnings=[*file_notes, *built.warnings, *findings.warnings],
        scenario=scenario,
        details={"designs": designs, **findings.details},
    )
