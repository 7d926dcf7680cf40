"""Answers the questions of a design in turn, then assesses the result as a recovery."""

from dataclasses import replace
from functools import partial

from phugoid.display import summary_lines
from phugoid.recovery import answer_in_turn, centred_on_the_design, design_headlines, design_notes
from phugoid.studies.common.recovery import RecoveryScenario, recovery_findings
from phugoid.studies.recovery_design.report import design_report
from phugoid.studies.recovery_design.schema import DesignScenario
from phugoid.studies.study import Context, Findings

_DESIGNED_KEYS = ("canopies", "position_enu_m", "east_m", "north_m")


def answer(given: DesignScenario, context: Context) -> Findings:
    scenario, file_notes = given.with_files_read()
    guess = scenario.descent()
    designs, built = answer_in_turn(guess, scenario.design)

    keys = {key: value for key, value in scenario if key != "design"}
    keys |= {key: getattr(built, key) for key in _DESIGNED_KEYS}
    keys["study"] = "recovery"
    if scenario.dispersion:
        keys["dispersion"] = centred_on_the_design(scenario.dispersion, guess, built)
    designed = RecoveryScenario(**keys)
    findings = recovery_findings(designed, context)

    notes = design_notes(designs, findings.details["landing"])
    return replace(
        findings,
        values={"design": {key: x.values for key, x in designs.items()}, **findings.values},
        report=partial(design_report, designs, scenario.design, designed, findings.report),
        summary=[*summary_lines(design_headlines(designs)), *findings.summary],
        warnings=[*file_notes, *notes, *findings.warnings],
        scenario=scenario,
        details={"designs": designs, **findings.details},
    )
