"""Plans the dispersion of something that a `Section` describes, such as a descent.

Its inputs are its numbers, by dotted path. A failure case is a changed copy of the description, and
a wind error is a wind added to the description's own. An ensemble's member is one more input.
"""

import contextlib
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np

from phugoid.dispersion.distributions import Distribution, Profile
from phugoid.dispersion.execution import Execution, run_plan
from phugoid.dispersion.failures import NORMAL, Failure, changes_by_path
from phugoid.dispersion.marginal import Marginal
from phugoid.dispersion.plan import Case, Plan
from phugoid.dispersion.probability import ACCEPTED_RISK, AcceptedRisk
from phugoid.dispersion.rare.campaign import RareAims
from phugoid.dispersion.requirements import Requirement
from phugoid.dispersion.result import Dispersion
from phugoid.dispersion.sampling import RELATIVE_PRECISION, Draws, TableError
from phugoid.dispersion.settings import DispersionSettings, with_default_wind_error
from phugoid.dispersion.spelling import Spelling, with_changes
from phugoid.dispersion.strata import Strata
from phugoid.dispersion.subject import Input, Subject
from phugoid.dispersion.wind_error import error_levels, member_draw, wind_error_values
from phugoid.errors import InputError
from phugoid.math import FloatArray
from phugoid.schema import Section
from phugoid.world.wind import ERROR_TABLE, BaseWind, WindCorrection, WindSum

_Description = TypeVar("_Description", bound=Section)

# A wind error reaches up to where this fraction of the samples starts.
_NEARLY_ALL = 1 - 1e-4
_IN_PLACE_OF = {
    "wind": "wind.speed_factor, wind.rotation_deg, a level's wind, or dispersion.wind_error",
    "atmosphere": "atmosphere.temperature_offset_K",
}


@dataclass(frozen=True)
class Site:
    """Where the nominal flight takes place, and which of its results matter most.

    Attributes
    ----------
    top, bottom
        Its greatest and least height above the origin's ground, in m, for a wind error.
    raised_by
        The paths of the inputs that move its start up or down, each with the sign of its effect.
    landing
        The paths of the results that hold the landing point's east and north, if it lands.
    ranked
        Further results for which the inputs are ranked: a label for each path.
    worst
        Likewise, those whose greatest value in each failure case is shown beside the ranked ones.
    release
        East and north of the start, in m.
    origin_lat_lon, elevation
        Of the origin, in degrees if they are known, and in m.
    track
        East and north along the flight, a row for each point, for the map.
    """

    top: float = 0.0
    bottom: float = 0.0
    raised_by: Mapping[str, float] = field(default_factory=dict)
    landing: tuple[str, str] | None = None
    ranked: Mapping[str, str] = field(default_factory=dict)
    worst: Mapping[str, str] = field(default_factory=dict)
    release: tuple[float, float] = (0.0, 0.0)
    origin_lat_lon: tuple[float, float] | None = None
    elevation: float = 0.0
    track: FloatArray | None = None


class Dispersible(ABC, Generic[_Description]):
    """A description whose nominal flight is known, and that can be made ready for many more."""

    description: _Description

    @property
    @abstractmethod
    def site(self) -> Site:
        """Where the nominal flight takes place."""

    @abstractmethod
    def subject(
        self,
        variant: _Description,
        settings: DispersionSettings,
        limits: Mapping[str, Requirement],
    ) -> Subject:
        """Return what flies the description, or a variant of it, and gives what limits need."""

    def changes(self, failure: Failure) -> dict[str, Any]:
        """Return the values that a failure case sets in the description, by dotted path."""
        failure._check_general()
        return changes_by_path(failure)

    def own_draws(self, settings: DispersionSettings) -> dict[str, Distribution]:
        """Return the distributions that it brings itself, such as that of a place on a route."""
        return {}

    def weight(self, settings: DispersionSettings) -> str | None:
        """Return the result that weighs the samples, if any does; see `Plan`."""
        return None


@dataclass(frozen=True)
class DescribedPlan(Generic[_Description]):
    """A plan, with what it was made from."""

    plan: Plan
    settings: DispersionSettings  # with paths spelled as the models do, and the wind error
    site: Site
    changes: dict[str, dict[str, Any]]  # by case, what it sets
    variants: dict[str, _Description]  # by case, the description with those changes

    @property
    def wind_error(self) -> dict[str, Any] | None:
        """What a result says of the wind's uncertainty."""
        wind = getattr(self.variants[NORMAL], "wind", None)
        return wind_error_values(self.settings.wind_error or None, wind) if wind else None

    def run(
        self,
        execution: Execution,
        *,
        accepted_risk: AcceptedRisk | None = None,
        bounds: Mapping[str, Sequence[float]] | None = None,
    ) -> Dispersion:
        """Fly all the samples, and with any risks given the rare events too; see `disperse`."""
        settings = self.settings
        aims = None
        if accepted_risk is not None or bounds:
            risk = ACCEPTED_RISK if accepted_risk is None else accepted_risk
            aims = RareAims(risk, bounds or {}, settings.relative_precision)
        elif settings.sampling == "rare" or settings.relative_precision != RELATIVE_PRECISION:
            raise InputError(
                'This question needs plain samples. Remove sampling = "rare" and '
                "relative_precision from the dispersion."
            )
        return run_plan(
            self.plan,
            execution,
            precision=settings.precision,
            confidence=settings.confidence,
            identity=self.variants,
            aims=aims,
        )


def plan_dispersion(
    nominal: Dispersible[_Description],
    settings: DispersionSettings,
    limits: Mapping[str, Requirement],
) -> DescribedPlan[_Description]:
    """Check the settings against a description, and make each case ready to fly."""
    if settings.precision and not limits:
        raise InputError("dispersion.precision is that of a limit's probability. Add [limits].")
    spelling = Spelling(nominal.description)
    wind = getattr(nominal.description, "wind", None)
    settings = with_default_wind_error(_respelled(settings, spelling), wind)
    with _under_key("inputs"):
        distributions = member_draw(wind) | nominal.own_draws(settings) | settings.inputs
    changes: dict[str, dict[str, Any]] = {NORMAL: {}}
    variants = {NORMAL: nominal.description}
    for number, failure in enumerate(settings.failures):
        with _under_key(f"failures[{number}]"):
            changed = {spelling(path): x for path, x in nominal.changes(failure).items()}
            changes[failure.label] = changed
            variants[failure.label] = with_changes(nominal.description, changed)
    error = _wind_error(settings, nominal.site, list(variants.values()))

    def case(name: str, probability: float) -> Case:
        subject = nominal.subject(_with_wind_error(variants[name], error), settings, limits)
        held = {path for path in distributions if _lies_within(path, changes[name])}
        return Case(name, probability, subject, held)

    chances = [failure.probability for failure in settings.failures]
    cases = [case(NORMAL, Strata.of(chances).probabilities[0])]
    with _under_key("inputs"):
        _refuse_fixed_inputs(settings, cases[0].inputs, spelling)
        draws = Draws(
            distributions | ({ERROR_TABLE: error} if error else {}),
            cases[0].inputs,
            samples=settings.samples,
            seed=settings.seed,
            sampling=settings.sampling,
            correlations=_correlations(settings, spelling),
            failure_probabilities=chances,
            may_stop_early=settings.precision is not None,
        )
    for number, failure in enumerate(settings.failures):
        with _under_key(f"failures[{number}]"):
            cases.append(case(failure.label, failure.probability))
    plan = Plan(
        draws,
        cases,
        limits=limits,
        landing=nominal.site.landing,
        start=nominal.site.release,
        weight=nominal.weight(settings),
    )
    return DescribedPlan(plan, settings, nominal.site, changes, variants)


@contextlib.contextmanager
def _under_key(key: str) -> Iterator[None]:
    try:
        yield
    except InputError as fault:
        raise InputError(f"dispersion.{key}: {fault}") from None


def _respelled(settings: DispersionSettings, spelling: Spelling) -> DispersionSettings:
    inputs = {spelling(path): distribution for path, distribution in settings.inputs.items()}
    if len(inputs) < len(settings.inputs):
        raise InputError("dispersion.inputs: one input is named in two ways. Keep one.")
    return settings.model_copy(update={"inputs": inputs})


def _lies_within(path: str, changes: Mapping[str, Any]) -> bool:
    return any(path == key or path.startswith((f"{key}.", f"{key}[")) for key in changes)


def _refuse_fixed_inputs(
    settings: DispersionSettings, inputs: Mapping[str, Input], spelling: Spelling
) -> None:
    for path in settings.inputs:
        if path not in inputs and spelling.values.get(path, "") is None:
            raise InputError(f"{path} has no value for its distribution to lie around. Give one.")
        if path not in inputs and type(spelling.values.get(path)) in (float, int):
            remedy = _IN_PLACE_OF.get(path.partition(".")[0], "another input")
            raise InputError(f"{path} is the same in every sample. Disperse {remedy} instead.")


def _correlations(settings: DispersionSettings, spelling: Spelling) -> dict[tuple[str, str], float]:
    pairs: dict[tuple[str, str], float] = {}
    for entry in settings.correlations:
        for pair in itertools.combinations(sorted(map(spelling, entry.inputs)), 2):
            if pairs.setdefault(pair, entry.coefficient) != entry.coefficient:
                raise InputError(f"{pair[0]} and {pair[1]} have two correlations. Keep one.")
    return pairs


def _with_wind_error(description: _Description, error: TableError | None) -> _Description:
    wind = getattr(description, "wind", None)
    if error is None or not isinstance(wind, BaseWind):
        return description
    correction = WindCorrection(height_m=error.points.tolist())
    return description.model_copy(update={"wind": WindSum(base=wind, added=correction)})


def _wind_error(
    settings: DispersionSettings, site: Site, variants: Sequence[Section]
) -> TableError | None:
    """Return what draws the wind's error, on levels that span the flights of all cases."""
    if not settings.wind_error or not settings.wind_error.sd_m_s:
        return None
    values = [Spelling(variant).values for variant in variants]
    with _under_key("inputs"):
        rise = sum(
            _furthest_shift(path, sign, values, settings.inputs.get(path))
            for path, sign in site.raised_by.items()
        )
    heights = error_levels(settings.wind_error, min(site.bottom, 0.0), site.top + rise)
    profile = Profile(
        sd=settings.wind_error.sd_m_s, length=settings.wind_error.correlation_length_m
    )
    return TableError(profile, heights, np.zeros((len(heights), 2)))


def _furthest_shift(
    path: str, sign: float, cases: Sequence[Mapping[str, Any]], distribution: Distribution | None
) -> float:
    """Return how far a case or a draw moves an input from nominal, in the direction of ``sign``."""
    nominal = cases[0][path]
    reached = [values[path] for values in cases if values.get(path) is not None]
    if distribution is not None:
        level = _NEARLY_ALL if sign > 0 else 1 - _NEARLY_ALL
        reached.append(Marginal(path, distribution, Input(nominal)).values(np.array([level]))[0])
    return float(max(sign * (value - nominal) for value in reached))
