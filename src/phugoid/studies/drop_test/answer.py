"""Answers a drop-test scenario."""

import functools

from phugoid.recovery import DropSettings, UnsteadyDropError, analyse_drop
from phugoid.studies.drop_test.report import drop_test_report, summary, unsteady_report
from phugoid.studies.drop_test.schema import DropTestScenario
from phugoid.studies.study import Context, Findings


def answer(given: DropTestScenario, context: Context) -> Findings:
    scenario, weather_notes = given.with_weather_read(given.ground_elevation_m)
    scenario, log_notes = scenario.with_log_read()
    notes = weather_notes + log_notes
    atmosphere, _ = scenario.weather
    settings = {key: getattr(scenario, key) for key in DropSettings.model_fields}
    try:
        test = analyse_drop(
            scenario.time_s or [], scenario.height_m or [], atmosphere=atmosphere, **settings
        )
    except UnsteadyDropError as error:
        report = functools.partial(unsteady_report, scenario, error.log, error.window)
        return Findings({}, report, warnings=notes, no_answer=str(error), scenario=scenario)

    values = {
        "cds_m2": test.cds_m2,
        "interval_m2": test.interval_m2,
        "log_interval_m2": test.log_interval_m2,
        "confidence": test.confidence,
        "error_fractions": test.error_fractions._asdict(),
        "canopy": test.canopy._asdict(),
        "sink_rate": test.sink_rate._asdict(),
        "window": test.window._asdict(),
        "residuals": test.residuals._asdict(),
    }
    return Findings(
        values,
        report=functools.partial(drop_test_report, scenario, test),
        summary=summary(test),
        warnings=[*notes, *test.warnings],
        scenario=scenario,
        details={"fit": test.fit, "drop_test": test},
    )
