"""The one assessment of a recovery: nominal flight, limits, dispersion and loads.

It serves `Descent.assess`, a ``recovery`` scenario, and a flight after its hand-over.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from phugoid.dispersion import (
    ACCEPTED_RISK,
    Dispersion,
    DispersionSettings,
    Execution,
    Inside,
    Requirement,
    Scatter,
    Spread,
    Summary,
    scatter,
)
from phugoid.display import Headline, failing_first, summary_lines, summary_text
from phugoid.errors import InputError
from phugoid.paths import PathAccess
from phugoid.recovery import headlines
from phugoid.recovery.contact import SpringContact
from phugoid.recovery.failures import RecoveryDispersion
from phugoid.recovery.landings import Landing
from phugoid.recovery.limits import (
    LIMITED,
    Limits,
    check_limits_apply,
    nominal_verdicts,
    requirements_of,
)
from phugoid.recovery.loads import design_load, opening_loads
from phugoid.recovery.recoverable import Recoverable
from phugoid.recovery.rigging_headlines import rigging_headlines, rigging_notes, rigging_values
from phugoid.recovery.rule_of_thumb import rule_of_thumb_drift
from phugoid.recovery.scattered_loads import scattered_design_loads
from phugoid.recovery.track.comparison import TrackComparison
from phugoid.schema import FaultyKeyError, Section, validated

if TYPE_CHECKING:
    from phugoid.recovery.track.measured import Track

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
        Its figures and the verdicts in ``limits``; the loads to design for; and with a dispersion
        the figures ``at_risk``.
    warnings
        Sentences that a reader must see.
    no_answer
        If the nominal flight or every sample lacks a landing point, the reason.
    boundary
        The area to land in, in metres, if the limits have one.
    scatter
        The analysed dispersion, or the one sample replayed, if one was asked for.
    track
        The measured descent beside the nominal one, if a track was given.
    """

    landing: Landing
    values: dict[str, Any]
    warnings: list[str]
    no_answer: str | None
    boundary: Inside | None = None
    scatter: Scatter | None = None
    track: TrackComparison | None = None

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
        """What fails, if anything does, and the nominal answer in one sentence."""
        return headlines.what_fails(self.headlines) + headlines.lead(self.landing)

    @property
    def headlines(self) -> list[Headline]:
        """The answers that a report puts first, each with its ``label``, ``value`` and ``note``."""
        if self.landing.no_answer:
            return []
        point, *figures = self._figure_headlines()
        if self.track:
            figures = [*self.track.headlines(), *figures]
        if isinstance(self.scatter, Summary):
            # The verdicts are those with probabilities: a nominal pass beside them would mislead.
            region = self.scatter.region_headlines()
            found = [point, *region, *figures, *self.scatter.sample_headlines()]
        else:
            found = [point, *figures, *headlines.limit_headlines(self.values)]
            found += self.scatter.headlines() if self.scatter else []
        return failing_first(found)

    def _figure_headlines(self) -> list[Headline]:
        """Return the nominal landing point, the impact and the loads, and what was assumed."""
        settings = self.scatter.planned.settings if self.scatter else None
        return [
            *headlines.landing_headlines(self.landing, self.values),
            *rigging_headlines(self.landing, self.values, is_dispersed=bool(self.scatter)),
            *headlines.assumed_headlines(self.landing, settings),
        ]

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
    track: "Track | None" = None,
    *,
    further: Mapping[str, Requirement] | None = None,
    bounds: Mapping[str, Sequence[float]] | None = None,
) -> Assessment:
    """Assess a recovery. If it has no answer, the assessment says why and goes as far as it can.

    A dispersion also judges the ``further`` limits, and finds results at the risks ``bounds``.
    """
    landing = nominal.landing
    values = dict(landing)
    warnings = landing._warnings_after(nominal.earlier_altitudes)
    required = {**(further or {}), **requirements(nominal, limits)}
    area = required.get("boundary")
    boundary = area if isinstance(area, Inside) else None
    if landing.no_answer:
        return Assessment(landing, values, warnings, landing.no_answer, boundary)

    nominal_loads = design_load(nominal.flights)
    values |= nominal_loads
    values |= {f"nominal_{key}": load for key, load in nominal_loads.items()}
    values["reserve_design_load"] = {}
    values["opening_load"] = opening_loads(landing)
    values |= rigging_values(landing, has_own_air=not nominal.prefix)
    if (drift := rule_of_thumb_drift(landing)) is not None:
        values["rule_of_thumb_drift_m"] = drift
    if isinstance(landing.descent.contact, SpringContact):
        values["bounces"] = dict(landing.bounces)
        if not landing.bounces["at_rest"]:
            warnings.append(landing.bounces["ending"])
    if limits is not None:
        values["limits"] = nominal_verdicts(required, values, nominal.prefix)

    # Before the dispersion, so that a faulty track is refused at once.
    compared = TrackComparison(track, landing) if track else None
    scattered = None
    risks = limits or Limits()
    if settings is not None:
        tails = {x.results[0]: [risks.risk_of(k)] for k, x in required.items() if k in LIMITED}
        scattered = scatter(
            nominal,
            settings,
            execution,
            limits=required,
            accepted_risk=risks.accepted_risk,
            bounds={**tails, **(bounds or {})},
        )
        warnings += scattered.warnings
    no_answer = scattered.no_answer if scattered else None

    spreads: dict[str, Spread] = {}
    if isinstance(scattered, Summary) and not no_answer:
        spreads = _spreads(nominal, scattered.result, risks)
        if any(nominal.system_in(x).canopies for x in scattered.planned.variants.values()):
            risk = risks.risk_of("design_load_N")
            spreads["design_load_N"], loads = scattered_design_loads(
                nominal, nominal_loads, scattered, risk, execution
            )
            values |= loads
        values["at_risk"] = {key: vars(spread) for key, spread in spreads.items()}
    verdicts = scattered.values if isinstance(scattered, Summary) else values
    warnings += headlines.limit_notes(risks, verdicts.get("limits", {}), values)
    if settings is None and risks.accepted_risk != ACCEPTED_RISK:
        warnings.append(
            "limits.accepted_risk needs a [dispersion]. These verdicts are the nominal flight's."
        )
    warnings += headlines.load_notes(landing.descent.canopies, values)
    warnings += rigging_notes(landing, values, risks, is_dispersed=bool(scattered))
    if compared:
        if isinstance(scattered, Summary):
            compared.judge_regions(scattered)
        values["track"] = compared.values
        warnings += compared.warnings
    return Assessment(landing, values, warnings, no_answer, boundary, scattered, compared)


def _spreads(nominal: Recoverable[Any], result: Dispersion, limits: Limits) -> dict[str, Spread]:
    """Return each result that a limit could bound, at the risk accepted for that limit."""
    spreads = {}
    for key, limited in LIMITED.items():
        path = limited.path.replace("{main}", nominal.landing.descent.main_name)
        if path in nominal.landing and nominal.prefix + path in result.plan.rows:
            value = nominal.landing[path]
            spreads[key] = Spread.of(result, nominal.prefix + path, limits.risk_of(key), value)
    return spreads
