"""Answers a recovery scenario with an operation."""

import functools

from phugoid.display import Report, summary_lines
from phugoid.operation import OperationAssessment, assess_operation
from phugoid.report.operation import map_exports, operation_report
from phugoid.studies.common.dispersion import execution_of, exports_of
from phugoid.studies.operation.reading import read_operation
from phugoid.studies.operation.schema import OperationScenario
from phugoid.studies.study import Context, Findings


def answer(given: OperationScenario, context: Context) -> Findings:
    read = read_operation(given)
    scenario = read.scenario
    with execution_of(scenario, scenario.dispersion, context) as execution:
        assessment = assess_operation(read.case, scenario.limits, scenario.dispersion, execution)
    recovery = assessment.recovery
    details = {"assessment": assessment, "landing": recovery.landing, "run": recovery.landing.run}
    return Findings(
        assessment.values,
        report=functools.partial(_report, scenario, assessment),
        summary=summary_lines(assessment.headlines),
        warnings=[*read.notes, *assessment.warnings],
        no_answer=assessment.no_answer,
        scenario=scenario,
        details=details | (recovery.scatter.details if recovery.scatter else {}),
    )


def _report(scenario: OperationScenario, assessment: OperationAssessment) -> Report:
    exports = exports_of(scenario, scenario.dispersion, assessment.recovery.scatter)
    exports.pop("replay-scenario.json", None)  # a place on the flight is no key of a scenario
    exports |= map_exports(assessment, scenario.title, scenario.dispersion.export)
    return operation_report(assessment, exports)
