"""The questions of a ``[design]`` table, and their answers in turn."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from phugoid.dispersion import DispersionSettings
from phugoid.display import summary_lines, summary_text
from phugoid.errors import InputError
from phugoid.recovery.assessment import LimitsLike, SettingsLike, checked_questions
from phugoid.recovery.descent import Descent
from phugoid.recovery.design.canopy_size import size_canopy, size_goals
from phugoid.recovery.design.centring import without_missing_stages
from phugoid.recovery.design.headlines import design_headlines, design_notes
from phugoid.recovery.design.reefing import reef_canopy, reefing_goal
from phugoid.recovery.design.release import release_point
from phugoid.recovery.design.search import Design, Goal, with_canopy
from phugoid.recovery.design.trigger_height import lowest_trigger_height
from phugoid.recovery.design.uncertainty import Uncertainty
from phugoid.recovery.flights import Flights
from phugoid.recovery.limits import Limits
from phugoid.schema import Positive, Section, validated
from phugoid.world.geodesy import to_east_north

# Answers agree in the first round or the second, unless the canopy is hardly full at touchdown.
_MOST_ROUNDS = 4
_NEVER_REACHED = 1e3  # times a rated load


class SizeQuestion(Section):
    """The options of `size_canopy`."""

    sink_rate_m_s: Positive | None = None
    energy_J: Positive | None = None
    drag_coefficient: Positive | None = None

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.sink_rate_m_s is None and self.energy_J is None:
            raise InputError("give sink_rate_m_s or energy_J, or both.")
        return self


class ReefingQuestion(Section):
    """The options of `reef_canopy`."""

    load_N: Positive


class TriggerQuestion(Section):
    """The options of `lowest_trigger_height`."""

    margin: float = Field(0.1, ge=0.001, le=10)


class ReleaseQuestion(Section):
    """The spot to land on: from the origin, or in degrees."""

    east_m: float | None = None
    north_m: float | None = None
    latitude_deg: float | None = Field(None, ge=-90, le=90)
    longitude_deg: float | None = Field(None, ge=-360, le=360)

    @model_validator(mode="after")
    def _one_spot(self) -> Self:
        degrees = self.model_dump(exclude_none=True).keys() - {"east_m", "north_m"}
        if degrees and (len(degrees) < 2 or (self.east_m, self.north_m) != (None, None)):
            raise InputError("give east_m and north_m, or latitude_deg and longitude_deg.")
        return self


class DesignQuestions(Section):
    """The ``[design]`` table; see `design_recovery`."""

    canopy: str | None = None
    size: SizeQuestion | None = None
    reefing: ReefingQuestion | None = None
    trigger: TriggerQuestion | None = None
    release: ReleaseQuestion | None = None

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not (self.size or self.reefing or self.trigger or self.release):
            raise InputError("nothing is asked. Add size, reefing, trigger or release.")
        return self


@dataclass(frozen=True)
class DesignedRecovery:
    """The answers to several questions, and the recovery that has them built in.

    Attributes
    ----------
    designs
        The `Design` of each question, by its name.
    descent
        With the size, the reefing and the release point. Its trigger stays as it was.
    dispersion, limits
        What to assess it with: the distributions moved to it, and with them the design's limits
        beside those that were given.
    warnings
        Sentences that a reader must see.
    """

    designs: dict[str, Design]
    descent: Descent
    dispersion: DispersionSettings | None
    limits: Limits | None
    warnings: list[str]

    def __repr__(self) -> str:
        lines = summary_lines(design_headlines(self.designs))
        return summary_text("Recovery design", lines, self.warnings)


def design_recovery(
    descent: Descent,
    questions: DesignQuestions | Mapping[str, Any],
    *,
    dispersion: SettingsLike | None = None,
    limits: LimitsLike | None = None,
    workers: int | None = None,
) -> DesignedRecovery:
    """Answer the questions of a ``[design]`` table, so that the answers hold together.

    Size, reefing and release point are found in turn, and found again if a later one spoils an
    earlier one. The lowest height is that of the vehicle that they give.

    Parameters
    ----------
    descent
        The first guess.
    questions
        The keys of the table: ``size``, ``reefing``, ``trigger``, ``release`` and ``canopy``.
    dispersion, limits, workers
        As for `Descent.assess`.

    Returns
    -------
    DesignedRecovery
        The answers, and what to assess.

    Examples
    --------
    >>> from phugoid.recovery import AtTime, Canopy, Descent, Inflation
    >>> main = Canopy(name="main", cds_m2=19, diameter_m=5.6, trigger=AtTime(time_s=0.5),
    ...               inflation=Inflation(fill_constant=8))
    >>> descent = Descent(mass_kg=25, height_agl_m=150, airspeed_m_s=24, canopies=[main])
    >>> scatter = {"inputs": {"mass_kg": {"distribution": "normal", "sd": 1}}}
    >>> built = design_recovery(descent, {"size": {"sink_rate_m_s": 4}}, dispersion=scatter)
    >>> assessment = built.descent.assess(limits=built.limits, dispersion=built.dispersion)
    >>> assessment["dispersion.limits.sink_rate_m_s.verdict"]
    'pass'
    """
    asked = validated(DesignQuestions, questions)
    checked_limits, settings = checked_questions(limits, dispersion)
    uncertainty = Uncertainty.of(descent, checked_limits, settings, workers) if settings else None
    if asked.size or asked.reefing:
        asked = asked.changed(canopy=descent.canopy(asked.canopy).name)  # whatever its size becomes

    designs, built, unmet = _answers_that_agree(descent, asked, uncertainty)
    if asked.trigger:
        options = {"limits": checked_limits, **_options(built, uncertainty), **dict(asked.trigger)}
        designs["trigger"] = lowest_trigger_height(built, canopy=asked.canopy, **options)
    designs = {name: designs[name] for name in DesignQuestions.model_fields if name in designs}
    warnings = design_notes(designs, checked_limits)
    for goal in unmet:
        warnings.append(f"The answers do not settle: together they do not keep {goal.words}.")
    if uncertainty is None:
        return DesignedRecovery(designs, built, None, checked_limits, warnings)

    moved = settings = uncertainty.around(built)
    if asked.reefing:
        settings = without_missing_stages(moved, built)
    if (len(settings.inputs), len(settings.failures)) != (len(moved.inputs), len(moved.failures)):
        warnings.append("No reefing is needed, so the dispersion's entries on it are left out.")
    if asked.size or asked.reefing:
        # A run that stopped early might not show what all the samples do.
        settings = settings.model_copy(update={"precision": None})
        checked_limits = _with_the_designs_limits(uncertainty.limits, asked, built)
    return DesignedRecovery(designs, built, settings, checked_limits, warnings)


def _options(descent: Descent, uncertainty: Uncertainty | None) -> dict[str, Any]:
    if uncertainty is None:
        return {}
    dispersion = uncertainty.around(descent)
    return {"dispersion": dispersion, "limits": uncertainty.limits, "workers": uncertainty.workers}


def _answers_that_agree(
    descent: Descent, asked: DesignQuestions, uncertainty: Uncertainty | None
) -> tuple[dict[str, Design], Descent, list[Goal]]:
    """Return the answers that change the descent, that descent, and any goals that it misses."""
    for round_number in range(_MOST_ROUNDS):
        designs: dict[str, Design] = {}
        to_check: list[Goal] = []
        if asked.size:
            # The reefing is yet to come that keeps the canopy from tearing.
            is_spared = asked.reefing is not None and round_number == 0
            designs["size"] = _size(descent, asked, uncertainty, is_spared)
            descent = designs["size"].descent
            if asked.reefing or asked.release:
                to_check += size_goals(asked.size.sink_rate_m_s, asked.size.energy_J)
        if asked.reefing:
            load = asked.reefing.load_N
            options = _options(descent, uncertainty)
            designs["reefing"] = reef_canopy(descent, canopy=asked.canopy, load_N=load, **options)
            descent = designs["reefing"].descent
            if asked.release:
                to_check.append(reefing_goal(designs["reefing"]["canopy"], load))
        if asked.release:
            east, north = _spot(descent, asked.release)
            options = _options(descent, uncertainty)
            designs["release"] = release_point(descent, east_m=east, north_m=north, **options)
            descent = designs["release"].descent
        unmet = [goal for goal in to_check if not _is_met(goal, descent, uncertainty)]
        if not unmet:
            break
    return designs, descent, unmet


def _size(
    descent: Descent, asked: DesignQuestions, uncertainty: Uncertainty | None, is_spared: bool
) -> Design:
    """Size the canopy; if it ``is_spared``, as though it could not tear."""
    assert asked.size is not None
    canopy = descent.canopy(asked.canopy)
    rated = canopy.rated_load_N
    if rated and is_spared:
        descent = with_canopy(descent, canopy.changed(rated_load_N=_NEVER_REACHED * rated))
    options = _options(descent, uncertainty)
    size = size_canopy(descent, canopy=canopy.name, **dict(asked.size), **options)
    sized = size.descent.canopy(canopy.name).changed(rated_load_N=rated)
    built = with_canopy(size.descent, sized)
    return replace(size, descent=built, dispersion=_options(built, uncertainty).get("dispersion"))


def _is_met(goal: Goal, descent: Descent, uncertainty: Uncertainty | None) -> bool:
    if uncertainty:
        return bool(uncertainty.judged(descent, goal)["passed"])
    return bool(goal.judge(Flights(descent))({"mass_kg": np.array([descent.mass_kg])})[0])


def _with_the_designs_limits(limits: Limits, asked: DesignQuestions, built: Descent) -> Limits:
    """Add each limit of the design that is not set, so that the assessment judges it too."""
    own = {}
    if asked.size:
        own = {"sink_rate_m_s": asked.size.sink_rate_m_s, "energy_J": asked.size.energy_J}
    if asked.reefing and len(built.canopies) == 1:  # that limit is on every canopy
        own["design_load_N"] = asked.reefing.load_N
    return limits.model_copy(update={key: getattr(limits, key) or x for key, x in own.items()})


def _spot(descent: Descent, spot: ReleaseQuestion) -> tuple[float | None, float | None]:
    origin = descent.origin_lat_lon_deg
    if spot.latitude_deg is None or spot.longitude_deg is None or origin is None:
        return spot.east_m, spot.north_m
    east, north = to_east_north(
        spot.latitude_deg, spot.longitude_deg, origin, descent.origin_elevation
    )
    return float(east), float(north)
