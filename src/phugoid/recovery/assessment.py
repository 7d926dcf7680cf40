"""The one assessment of a recovery: nominal flight, loads, limits, dispersion and reserves.

It serves `Descent.assess`, a ``recovery`` scenario, and a flight after its hand-over.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from phugoid.dispersion import (
    Dispersion,
    DispersionSettings,
    Execution,
    Inside,
    Requirement,
    Scatter,
    Summary,
    scatter,
)
from phugoid.display import Headline, summary_lines, summary_text
from phugoid.errors import InputError
from phugoid.paths import PathAccess
from phugoid.recovery import headlines
from phugoid.recovery.failures import RecoveryDispersion
from phugoid.recovery.landings import Landing
from phugoid.recovery.limits import Limits, check_limits_apply, nominal_verdicts, requirements_of
from phugoid.recovery.loads import design_load
from phugoid.recovery.recoverable import Recoverable
from phugoid.recovery.reserves import packed_canopies, reserve_loads
from phugoid.recovery.rule_of_thumb import rule_of_thumb_drift
from phugoid.schema import FaultyKeyError, Section, validated

LimitsLike: TypeAlias = Limits | Mapping[str, Any]
SettingsLike: TypeAlias = DispersionSettings | Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Assessment(PathAccess):
    """All that a ``recovery`` scenario answers, under the keys of its result.

    ``assessment["design_load_N"]`` and ``assessment["dispersion.limits.energy_J.verdict"]`` follow
    dotted paths. Printing it shows the headlines and the warnings.

    Attributes
    ----------
    landing
        The nominal flight, with its history.
    values
        Its figures, with ``design_load``, ``reserve_design_load`` and the verdicts in ``limits``.
    warnings
        Sentences that a reader must see.
    no_answer
        If the nominal flight or every sample lacks a landing point, the reason.
    boundary
        The area to land in, in metres, if the limits have one.
    scatter
        The analysed dispersion, or the one sample replayed, if one was asked for.
    """

    landing: Landing
    values: dict[str, Any]
    warnings: list[str]
    no_answer: str | None
    boundary: Inside | None = None
    scatter: Scatter | None = None
    _prefix: str = ""  # before the descent's results in the dispersion

    _entry_kind = "result"

    def _entry_names(self) -> Collection[str]:
        return [*self.values, "dispersion"] if self.scatter else self.values

    def _entry(self, name: str) -> Any:
        if name == "dispersion" and self.scatter:
            return self.scatter.values
        return self.values[name]

    @property
    def dispersion(self) -> Dispersion | None:
        """The samples, if a dispersion was flown: for `Dispersion.to_frame`, ``plot`` and so on."""
        return self.scatter.result if isinstance(self.scatter, Summary) else None

    @property
    def lead(self) -> str:
        """The nominal answer in one sentence."""
        return headlines.lead(self.landing)

    @property
    def headlines(self) -> list[Headline]:
        """The answers that a report puts first, each with its ``label``, ``value`` and ``note``."""
        if self.landing.no_answer:
            return []
        summary = self.scatter if isinstance(self.scatter, Summary) else None
        spread = headlines.Spread(summary.result, self._prefix) if summary else None
        point, *figures = headlines.landing_headlines(self.landing, self.values, spread)
        if summary:
            # The verdicts are those with probabilities: a nominal pass beside them would mislead.
            return [point, *summary.region_headlines(), *figures, *summary.sample_headlines()]
        replayed = self.scatter.headlines() if self.scatter else []
        return [point, *figures, *headlines.limit_headlines(self.values), *replayed]

    def __repr__(self) -> str:
        title = self.no_answer or self.lead
        return summary_text(title, summary_lines(self.headlines), self.warnings)


class _Questions(Section):
    limits: Limits | None = None
    dispersion: RecoveryDispersion | None = None


def checked_questions(
    limits: LimitsLike | None, dispersion: SettingsLike | None
) -> tuple[Limits | None, DispersionSettings | None]:
    """Check what a user gave as tables. Objects were checked when they were made."""
    if isinstance(dispersion, DispersionSettings):
        return validated(_Questions, {"limits": limits}).limits, dispersion
    questions = validated(_Questions, {"limits": limits, "dispersion": dispersion})
    return questions.limits, questions.dispersion


def requirements(nominal: Recoverable[Any], limits: Limits | None) -> dict[str, Requirement]:
    """Return the limits as bounds on a dispersion's results."""
    if limits is None:
        return {}
    descent = nominal.flights.descent
    try:
        check_limits_apply(limits, descent, nominal.prefix)
    except FaultyKeyError as error:
        raise InputError(f"{error.key}: {error}") from None
    return requirements_of(limits, nominal.site, descent.main_name, nominal.prefix)


def assess_recovery(
    nominal: Recoverable[Any],
    limits: Limits | None,
    settings: DispersionSettings | None,
    execution: Execution,
) -> Assessment:
    """Assess a recovery. If it has no answer, the assessment says why and goes as far as it can."""
    landing = nominal.landing
    values = dict(landing)
    warnings = landing._warnings_after(nominal.earlier_altitudes)
    required = requirements(nominal, limits)
    area = required.get("boundary")
    boundary = area if isinstance(area, Inside) else None
    if landing.no_answer:
        return Assessment(landing, values, warnings, landing.no_answer, boundary)

    values |= design_load(nominal.flights)
    if (drift := rule_of_thumb_drift(landing)) is not None:
        values["rule_of_thumb_drift_m"] = drift
    if limits is not None:
        values["limits"] = nominal_verdicts(required, values, nominal.prefix)
        warnings += headlines.limit_notes(values)

    scattered = None
    if settings is not None:
        accepted_risk = (limits or Limits()).accepted_risk
        scattered = scatter(
            nominal, settings, execution, limits=required, accepted_risk=accepted_risk
        )
        warnings += scattered.warnings

    packed = packed_canopies(landing.descent.canopies, values["design_load"])
    reserves = reserve_loads(nominal, packed, scattered) if isinstance(scattered, Summary) else {}
    values["reserve_design_load"] = reserves
    for canopy in packed_canopies(packed, reserves):
        warnings.append(
            f"Canopy {canopy.name!r} does not open, so it has no design load. If it is a reserve, "
            "add a case that opens it to dispersion.failures."
        )
    no_answer = scattered.no_answer if scattered else None
    return Assessment(landing, values, warnings, no_answer, boundary, scattered, nominal.prefix)
