"""The assessment of an operation: that of its recovery, and the figures of the whole flight."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from phugoid.dispersion import (
    Dispersion,
    DispersionSettings,
    Execution,
    Inside,
    Outside,
    Replay,
    Summary,
)
from phugoid.display import Headline, failing_first, summary_lines, summary_text
from phugoid.math import FloatArray
from phugoid.operation.risk import headlines, rules
from phugoid.operation.risk.breaches import any_of, limit_values
from phugoid.operation.risk.buffers import buffer_risks, buffer_values
from phugoid.operation.risk.exposure import HARMS, Exposure
from phugoid.operation.risk.go_no_go import GoNoGo
from phugoid.operation.risk.limits import (
    OperationLimits,
    areas_of,
    check_operation_limits,
    per_failure,
)
from phugoid.operation.risk.nominal import Failures
from phugoid.operation.risk.notes import tail_notes
from phugoid.operation.risk.rates import Rates
from phugoid.operation.risk.scene import Scene, placed
from phugoid.operation.risk.setup import SafetyCaseSetup
from phugoid.operation.risk.starts import OnARoute
from phugoid.operation.risk.stretches import along_the_route
from phugoid.operation.risk.subject import BEYOND
from phugoid.paths import PathAccess
from phugoid.recovery import LIMITED, Assessment, assess_recovery, what_fails
from phugoid.schema import validated


@dataclass(eq=False)
class OperationAssessment(PathAccess):
    """All that a scenario with an ``[operation]`` answers, under the keys of its result.

    ``assessment["operation.limits.boundary.per_h"]`` follows a dotted path. Printing it shows the
    headlines and the warnings.

    Attributes
    ----------
    values
        The keys of a recovery's result, with ``dispersion`` and ``operation``.
    warnings
        Sentences that a reader must see.
    recovery
        The `Assessment` of the descents. Its nominal one starts in the middle of the longest leg.
    scene
        The route or the volume as it was laid out, and the weather records.
    areas
        The boundary and the keep-out zones by name, each with its ``shape`` in m.
    along_the_route
        For a route, columns with a row for each of a hundred stretches: what it adds to each risk
        per flight.
    go_no_go
        With weather records and limits, the verdict on each wind and ``by_record``.
    """

    values: dict[str, Any]
    warnings: list[str]
    recovery: Assessment
    scene: Scene
    areas: dict[str, Inside | Outside]
    along_the_route: dict[str, FloatArray] = field(default_factory=dict)
    go_no_go: GoNoGo | None = None

    _entry_kind = "result"

    def _entry_names(self) -> Collection[str]:
        return self.values

    def _entry(self, name: str) -> Any:
        return self.values[name]

    @property
    def no_answer(self) -> str | None:
        """If the nominal failure or every sample lacks a landing point, the reason."""
        return self.recovery.no_answer

    @property
    def dispersion(self) -> Dispersion | None:
        """The samples, each a failure: for `Dispersion.to_frame`, ``likeliest`` and so on."""
        return self.recovery.dispersion

    @property
    def lead(self) -> str:
        """What fails, if anything does, and the flight in a sentence or two."""
        return what_fails(self.headlines) + headlines.lead(self.values["operation"])

    @property
    def headlines(self) -> list[Headline]:
        """The answers that a report puts first, each with its ``label``, ``value`` and ``note``."""
        summary = self.recovery.scatter
        if isinstance(summary, Replay) and not self.no_answer:
            return headlines.replay_headlines(summary)
        if self.no_answer or not isinstance(summary, Summary):
            return self.recovery.headlines
        own = headlines.operation_headlines(self.values["operation"], summary)
        of_samples = [x for x in summary.sample_headlines() if not x.verdict]
        _, *figures = self.recovery._figure_headlines()  # one landing point of so many says nothing
        if self.scene.starts:  # near the ground no canopy fills, so that figure has no bound
            figures = [x for x in figures if x.label != LIMITED["height_lost_m"].label]
        return failing_first([*own, *summary.region_headlines(), *figures, *of_samples])

    def __repr__(self) -> str:
        title = self.no_answer or self.lead
        return summary_text(title, summary_lines(self.headlines), self.warnings)


def assess_operation(
    given: SafetyCaseSetup,
    limits: OperationLimits | None,
    settings: DispersionSettings | None,
    execution: Execution,
) -> OperationAssessment:
    """Assess an operation. Without an answer, the assessment says why and goes as far as it can."""
    limits = limits or validated(OperationLimits, {})
    check_operation_limits(limits, given.operation)
    setup, notes = placed(given)
    scene = Scene(setup)
    areas = areas_of(limits, setup.operation, setup)
    of_figures = per_failure(limits, setup.operation)
    risks = buffer_risks(of_figures.risk_of("boundary"))
    nominal = Failures(scene)
    recovery = assess_recovery(
        nominal,
        of_figures,
        settings or validated(DispersionSettings, {}),
        execution,
        further=areas,
        bounds={BEYOND: risks} if scene.starts else {},
    )
    rates = Rates.of(scene, recovery.dispersion)
    values = recovery.values | {"operation": _flight_values(scene, rates)}
    if recovery.scatter:
        values["dispersion"] = recovery.scatter.values
    notes += [*(scene.starts.notes if scene.starts else ()), *recovery.warnings]
    assessment = OperationAssessment(values, notes, recovery, scene, areas)
    if isinstance(summary := recovery.scatter, Summary) and not recovery.no_answer:
        _add_risks(assessment, summary, limits, rates)
        if scene.starts:
            _add_buffers(assessment, nominal, summary.result, risks, rates)
        if scene.days and values["operation"]["limits"]:
            _add_go_no_go(assessment, nominal, summary, limits, execution)
        assessment.warnings += tail_notes(values["operation"], summary, scene)
    return assessment


def _flight_values(scene: Scene, rates: Rates) -> dict[str, Any]:
    operation = scene.setup.operation
    route = scene.starts if isinstance(scene.starts, OnARoute) else None
    found: dict[str, Any] = {
        "length_m": route.legs.length_m if route else None,
        "duration_s": route.legs.duration_s if route else operation.duration_s,
        "duration_in_wind_s": rates.duration,
        "top_height_m": scene.top_height,
        "failure_rate_per_h": rates.per_hour,
        "flyable_share": np.mean(scene.chances > 0),
    }
    if days := scene.days:
        found["weather"] = {
            "records": len(days),
            "within_wind_limit": np.count_nonzero(days.is_allowed),
            "flyable": np.count_nonzero(scene.chances),
            "nominal_record": days.records.label(scene.nominal_record),
            "sets_density": days.temperature_offset is not None,
        }
    return found


def _add_risks(
    assessment: OperationAssessment, summary: Summary, limits: OperationLimits, rates: Rates
) -> None:
    scene = assessment.scene
    values = assessment.values["operation"]
    judged = {name: limit_values(summary, name, scene, rates) for name in summary.result.limits}
    if len(assessment.areas) > 1:
        values["any_area"] = any_of(summary, assessment.areas, rates)
    if scene.population:
        exposure = Exposure(summary.result, scene)
        values |= exposure.values(rates, limits)
        judged |= values["limits"]
        assessment.warnings += exposure.warnings
    values["limits"] = judged
    if isinstance(scene.starts, OnARoute):
        assessment.along_the_route = along_the_route(summary.result, scene, rates)


def _add_buffers(
    assessment: OperationAssessment,
    nominal: Failures,
    result: Dispersion,
    risks: list[float],
    rates: Rates,
) -> None:
    scene = assessment.scene
    assert scene.starts
    values = assessment.values["operation"]
    opening = rules.Opening(nominal)
    values["lowest_height_m"] = opening.height
    values["share_below_lowest_height"] = opening.height and np.mean(
        scene.starts.heights < opening.height
    )
    sora = scene.setup.operation.sora
    if sora is None:
        values |= buffer_values(result, risks, rates, contingency=0.0)
        return
    sora = rules.completed(sora, nominal, opening, result)
    values["sora"] = rules.distance_values(sora, nominal)
    values |= buffer_values(result, risks, rates, values["sora"]["contingency_m"])
    values["sora"] |= rules.class_values(sora, nominal, result, values)


def _add_go_no_go(
    assessment: OperationAssessment,
    nominal: Failures,
    summary: Summary,
    limits: OperationLimits,
    execution: Execution,
) -> None:
    rate = assessment.scene.setup.operation.failure_rate_per_h
    accepted = {harm: getattr(limits, f"{harm}_per_h") for harm in HARMS}
    harms = {harm: most / rate for harm, most in accepted.items() if most}
    assessment.go_no_go = GoNoGo(nominal, summary, harms, execution)
    assessment.values["operation"]["weather"] |= assessment.go_no_go.values
