"""The six rules. A rule is a function that takes a `View` and says how the pursuer steers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, TypeAlias

import numpy as np

from phugoid.errors import InputError, ModelError
from phugoid.guidance.points import as_point
from phugoid.math import Expression, FloatArray, Numbers, Value, norm
from phugoid.model import Model

# A start this close to the line from the centre to the target, as a fraction of the range, is on
# it: positions are typed to a few figures.
_OFF_THE_LINE = 1e-4


class View:
    """What a rule may use, as expressions.

    The functions for speeds and for the target's turn get a view too, as far as it is known then.
    Angles run from +x towards +y.

    Attributes
    ----------
    model
        The `Model` being declared, for the rule's own parameters and tables of time.
    time
        Since the start, in s.
    range
        The length of the line of sight, in m.
    sight
        The direction of the line of sight, from the pursuer to the target, in rad.
    position, target_position
        ``[x, y]`` of the pursuer and of the target, in m.
    target_heading
        The direction in which the target moves, in rad.
    aspect
        In rad: 0 when the target moves straight at the pursuer, pi when straight away. Not wrapped.
    speed, target_speed
        Of the pursuer and of the target, in m/s.
    target_along, target_across
        The target's velocity along the line of sight, and across it towards greater ``sight``,
        in m/s.
    lead
        The pursuer's heading less ``sight``, in rad. Only for a rule that returns a `TurnRate`.
    sight_rate, range_rate
        The rates of ``sight``, in rad/s, and of ``range``, in m/s. Only for such a rule too.

    Examples
    --------
    >>> from phugoid.guidance import LeadSine
    >>> def match_the_speed_across(view):
    ...     return LeadSine(view.target_across / view.speed)
    """

    model: Model
    time: Expression
    range: Expression
    sight: Expression
    position: Expression
    target_position: Expression
    target_heading: Expression
    aspect: Expression
    target_speed: Expression
    target_along: Expression
    target_across: Expression
    speed: Expression
    lead: Expression
    sight_rate: Expression
    range_rate: Expression

    if not TYPE_CHECKING:  # a type checker would take every misspelt name as valid

        def __getattr__(self, name: str) -> Expression:
            raise ModelError(f"The view has no {name!r} here. It has {', '.join(vars(self))}.")


@dataclass(frozen=True)
class Lead:
    """Head at this angle to the line of sight. A rule may also return the bare angle.

    Parameters
    ----------
    value
        The pursuer's heading less the direction of the line of sight, in rad.
    """

    value: Value


@dataclass(frozen=True)
class LeadSine:
    """Head at the acute angle with this sine. Beyond 1 the rule cannot be satisfied.

    Parameters
    ----------
    value
        The sine of the `Lead`.
    """

    value: Value


@dataclass(frozen=True)
class SightRate:
    """Head so that the line of sight turns at this rate, with an acute lead.

    Parameters
    ----------
    value
        In rad/s, positive from +x towards +y.
    """

    value: Value


@dataclass(frozen=True)
class TurnRate:
    """Turn at this rate, from the pursuer's own starting heading.

    Parameters
    ----------
    value
        In rad/s, positive from +x towards +y.
    """

    value: Value


Steering: TypeAlias = Lead | LeadSine | SightRate | TurnRate
Rule: TypeAlias = Callable[[View], Steering | Value]


def pure_pursuit(view: View) -> Steering:
    """Head straight for the target.

    Parameters
    ----------
    view
        Supplied by `Encounter`, which takes this function itself as its rule.

    Returns
    -------
    Lead
        A lead of zero.

    Examples
    --------
    From abeam, the time is the range times 150 / (150² − 100²).

    >>> from phugoid.guidance import Encounter, Pursuer, Target
    >>> encounter = Encounter(pure_pursuit, Pursuer([0, 0], 150.0), Target([0, 3000], 100.0))
    >>> round(encounter.fly().meeting.time, 3)
    36.0
    """
    return Lead(0.0)


def parallel(view: View) -> Steering:
    """Keep the line of sight parallel to itself.

    Parameters
    ----------
    view
        Supplied by `Encounter`, which takes this function itself as its rule.

    Returns
    -------
    SightRate
        A rate of zero.

    Examples
    --------
    From abeam the path is straight, and the time is the range over √(150² − 100²).

    >>> from phugoid.guidance import Encounter, Pursuer, Target
    >>> encounter = Encounter(parallel, Pursuer([0, 0], 150.0), Target([0, 3000], 100.0))
    >>> round(encounter.fly().meeting.time, 3)
    26.833
    """
    return SightRate(0.0)


def constant_lead(lead_angle: float) -> Rule:
    """Head at a fixed angle to the line of sight.

    Parameters
    ----------
    lead_angle
        The pursuer's heading less the direction of the line of sight, in rad.

    Returns
    -------
    Rule
        For `Encounter`, whose model then has the parameter ``"lead_angle"``.

    Examples
    --------
    This lead matches the target's speed across the line of sight, so the path is straight.

    >>> from math import asin
    >>> from phugoid.guidance import Encounter, Pursuer, Target
    >>> rule = constant_lead(-asin(100 / 150))
    >>> approach = Encounter(rule, Pursuer([0, 0], 150.0), Target([0, 3000], 100.0)).fly()
    >>> round(approach.meeting.time, 3), approach.peak_load.value
    (26.833, 0.0)
    """
    return _ConstantLeadRule(lead_angle)


def proportional(gain: float) -> Rule:
    """Turn ``gain`` times as fast as the line of sight does.

    Parameters
    ----------
    gain
        The ratio of the pursuer's turn rate to that of the line of sight.

    Returns
    -------
    Rule
        For `Encounter`, whose model then has the parameter ``"gain"``.

    Examples
    --------
    A gain of 1 keeps the first lead, here zero, so this is `pure_pursuit`.

    >>> from phugoid.guidance import Encounter, Pursuer, Target
    >>> encounter = Encounter(proportional(1), Pursuer([0, 0], 150.0), Target([0, 3000], 100.0))
    >>> round(encounter.fly().meeting.time, 3)
    36.0
    """
    return _ProportionalRule(gain)


def direct(lead_speed: float) -> Rule:
    """Head for the point from which a straight-flying target will lie dead ahead.

    Parameters
    ----------
    lead_speed
        In m/s. The target will then be this speed times the time of that flight away: 0 is
        `parallel` approach, and a large value `pure_pursuit`.

    Returns
    -------
    Rule
        For `Encounter`, whose model then has the parameter ``"lead_speed"``, unless that is 0.

    Examples
    --------
    >>> from phugoid.guidance import parallel
    >>> direct(0.0) is parallel
    True
    """
    if not lead_speed:
        return parallel
    return _DirectRule(lead_speed)


def three_point(centre: Numbers | None = None) -> Rule:
    """Stay on the line from a fixed centre to the target. By default it is the pursuer's start.

    Parameters
    ----------
    centre
        ``[x, y]``, in m. The pursuer must start between it and the target.

    Returns
    -------
    Rule
        For `Encounter`, whose model then has the parameter ``"centre_behind"``: how far the centre
        lies behind the pursuer's start, in first ranges. So a sweep that moves the start moves the
        centre too.
    """
    return _ThreePointRule(centre)


def is_built_in(rule: Rule) -> bool:
    """Say whether a rule is one of the six, whose formulas are known to be smooth."""
    return getattr(rule, "__module__", "") == __name__


def rule_name(rule: Rule) -> str:
    """Return what to call a rule in a repr."""
    if isinstance(rule, _RuleWithSetting):
        return rule.name
    return getattr(rule, "__qualname__", repr(rule))


class _RuleWithSetting:
    """A rule that holds a setting. Unlike a closure, it can be pickled with its encounter."""

    name: ClassVar[str]  # of the public function that makes it


@dataclass(frozen=True)
class _ConstantLeadRule(_RuleWithSetting):
    name = "constant_lead"
    lead_angle: float

    def __call__(self, view: View) -> Steering:
        return Lead(view.model.parameter("lead_angle", self.lead_angle, unit="rad"))


@dataclass(frozen=True)
class _ProportionalRule(_RuleWithSetting):
    name = "proportional"
    gain: float

    def __call__(self, view: View) -> Steering:
        return TurnRate(view.model.parameter("gain", self.gain) * view.sight_rate)


@dataclass(frozen=True)
class _DirectRule(_RuleWithSetting):
    name = "direct"
    lead_speed: float

    def __call__(self, view: View) -> Steering:
        extra = view.model.parameter("lead_speed", self.lead_speed, unit="m/s", bounds=(0, None))
        return LeadSine(view.target_across / (view.speed + extra))


@dataclass(frozen=True, eq=False)
class _ThreePointRule(_RuleWithSetting):
    name = "three_point"
    centre: Numbers | None

    def __call__(self, view: View) -> Steering:
        model = view.model
        declared_behind = 0.0
        if self.centre is not None:
            declared_behind = _ranges_behind(
                centre=as_point("centre", self.centre),
                start=np.asarray(model.quantities["pursuer.position"].value),
                target=np.asarray(model.quantities["target.position"].value),
            )
        behind = model.parameter("centre_behind", declared_behind, bounds=(0, None))
        centre = (1 + behind) * model["pursuer.position"] - behind * model["target.position"]
        return SightRate(view.target_across / norm(view.target_position - centre))


def _ranges_behind(centre: FloatArray, start: FloatArray, target: FloatArray) -> float:
    """Return how far the centre lies behind the pursuer's start, over the first range."""
    line = target - centre
    fraction = np.clip((start - centre) @ line / max(float(line @ line), 1e-300), 0, 1)
    nearest = centre + fraction * line
    if fraction == 1 or norm(nearest - start) > _OFF_THE_LINE * norm(target - start):
        raise InputError(
            "The three-point rule needs the pursuer to start between the centre and the target, "
            f"where the nearest point is [{nearest[0]:.7g}, {nearest[1]:.7g}]. Move one of them, "
            "or leave the centre out."
        )
    return float(fraction / (1 - fraction))
