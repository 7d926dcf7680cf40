"""Levels of flying qualities by MIL-F-8785C (5 November 1980), from an aircraft's modes."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, get_args

from phugoid.errors import InputError, NoAnswerError, unknown_name
from phugoid.paths import PathAccess
from phugoid.stability.arguments import positive
from phugoid.stability.linear.approximations import short_period
from phugoid.stability.linear.matrices import Matrices, as_matrices
from phugoid.stability.linear.mode import LATERAL, LONGITUDINAL, Mode
from phugoid.stability.linear.modes import modes
from phugoid.world.atmosphere import STANDARD_GRAVITY

if TYPE_CHECKING:
    import pandas

AircraftClass: TypeAlias = Literal["I", "II", "II-C", "II-L", "III", "IV"]
Category: TypeAlias = Literal["A", "B", "C"]

BELOW_LEVEL_3 = 4

# Each limit is given for Levels 1, 2 and 3.
_SHORT_PERIOD_DAMPING = {  # least and greatest ζ, Table IV
    "A": ((0.35, 1.3), (0.25, 2.0), (0.15, math.inf)),
    "B": ((0.3, 2.0), (0.2, 2.0), (0.15, math.inf)),
    "C": ((0.35, 1.3), (0.25, 2.0), (0.15, math.inf)),
}
_ANTICIPATION = {  # least and greatest ωn² over n/α, Figures 1 to 3
    "A": ((0.28, 3.6), (0.16, 10.0), (0.16, math.inf)),
    "B": ((0.085, 3.6), (0.038, 10.0), (0.038, math.inf)),
    "C": ((0.16, 3.6), (0.096, 10.0), (0.096, math.inf)),
}
_SPIRAL_DOUBLING = {  # least time to double in s, Table VIII
    "A": (12.0, 8.0, 4.0),
    "B": (20.0, 8.0, 4.0),
    "C": (12.0, 8.0, 4.0),
}
_SPEED_DOUBLING = 6.0  # Level 3 alone allows an aperiodic divergence of speed, 3.2.1.1
_ROLL_COUPLING = (0.014, 0.009, 0.005)  # added to ζωn for each unit of ωn²|φ/β| above 20


class _DutchRollLimits(NamedTuple):
    """The least values for one level, of Table VI."""

    damping: float  # ζ
    decay_rate: float  # ζωn, 1/s
    frequency: float  # ωn, rad/s


@dataclass(frozen=True)
class Rating(PathAccess):
    """How one requirement is met.

    Attributes
    ----------
    paragraph
        Where MIL-F-8785C states it.
    level
        1, 2 or 3; 4 for worse than Level 3; None if it could not be judged.
    found
        The aircraft's figures, or why there are none.
    needed
        The limits of Level 1.
    """

    paragraph: str
    level: int | None
    found: str
    needed: str = ""


@dataclass(frozen=True, repr=False)
class FlyingQualities(PathAccess):
    """The `Rating` of each requirement, by name.

    Attributes
    ----------
    ratings
        Of a longitudinal motion ``short_period_damping``, ``short_period_frequency`` and
        ``phugoid``; of a lateral one ``dutch_roll``, ``roll`` and ``spiral``; and
        ``unnamed_modes`` if an unnamed root grows.
    """

    ratings: Mapping[str, Rating]

    @property
    def level(self) -> int | None:
        """The worst level; None if a requirement that could be worse was not judged."""
        levels = [rating.level for rating in self.ratings.values()]
        worst = max((level for level in levels if level), default=None)
        return None if None in levels and worst != BELOW_LEVEL_3 else worst

    def to_frame(self) -> pandas.DataFrame:
        """Return a table with a row for each requirement.

        Returns
        -------
        pandas.DataFrame
            Indexed by name, with a column for each field of a `Rating`.
        """
        import pandas

        rows = [asdict(rating) for rating in self.ratings.values()]
        return pandas.DataFrame(rows, index=list(self.ratings))

    def __repr__(self) -> str:
        return "\n".join(
            f"{name:<23} {level_name(rating.level):<14} {rating.found}"
            for name, rating in self.ratings.items()
        )


def level_name(level: int | None) -> str:
    """Write a level in words."""
    if level is None:
        return "not judged"
    return "below Level 3" if level == BELOW_LEVEL_3 else f"Level {level}"


def flying_qualities(
    system: Any,
    *,
    aircraft_class: AircraftClass,
    category: Category,
    airspeed: float | None = None,
    gravity: float = STANDARD_GRAVITY,
    combat: bool = False,
) -> FlyingQualities:
    """Rate the modes of an aircraft's linear model, with its controls fixed.

    Parameters
    ----------
    system
        `Matrices` of one condition or a python-control system, with the states airspeed, alpha, q
        and theta, or beta, p, r and phi, or all of them.
    aircraft_class
        I light, II medium (II-L land based, II-C carrier based), III heavy, IV highly manoeuvrable.
    category
        The flight phase: A rapid or precise manoeuvres, B gradual ones, C take-off and landing.
    airspeed
        In m/s. The short period's frequency cannot be judged without it.
    gravity
        In m/s².
    combat
        Air combat or ground attack, in which Class IV needs a better damped Dutch roll.

    Returns
    -------
    FlyingQualities
        The level by each modal limit of MIL-F-8785C, and the worst of them.

    Examples
    --------
    >>> from phugoid.stability import lateral_matrices
    >>> system = lateral_matrices({"b11": -0.8, "b22": -1.2, "b24": -4.0})
    >>> flying_qualities(system, aircraft_class="I", category="A").ratings["roll"]
    Rating(paragraph='3.3.1.2', level=2, found='time constant 1.25 s', needed='time constant ≤ 1 s')
    """
    if aircraft_class not in get_args(AircraftClass):
        raise unknown_name("class", aircraft_class, get_args(AircraftClass))
    if category not in get_args(Category):
        raise unknown_name("category", category, get_args(Category))
    if aircraft_class == "II" and category == "C":
        raise InputError("In Category C, say whether Class II is II-L (land) or II-C (carrier).")
    matrices = as_matrices(system)
    found = modes(matrices)
    agile = _must_be_agile(aircraft_class, category)
    ratings = {}
    if set(LONGITUDINAL) <= set(matrices.state_labels):
        load_per_alpha = _load_per_alpha(matrices, airspeed, gravity)
        mode = found.get("short_period")
        ratings["short_period_damping"] = _rate_damping(mode, category)
        ratings["short_period_frequency"] = _rate_frequency(mode, load_per_alpha, category, agile)
        ratings["phugoid"] = _rate_phugoid(found.get("phugoid"))
    if set(LATERAL) <= set(matrices.state_labels):
        limits = _dutch_roll_limits(aircraft_class, category, agile, combat)
        ratings["dutch_roll"] = _rate_dutch_roll(found.get("dutch_roll"), limits, aircraft_class)
        ratings["roll"] = _rate_roll(found.get("roll"), agile)
        ratings["spiral"] = _rate_spiral(found.get("spiral"), category)
    if not ratings:
        raise InputError(f"Flying qualities need the states {LONGITUDINAL} or {LATERAL}.")
    if growing := [mode for mode in found.unnamed if mode.time_to_double]:
        ratings["unnamed_modes"] = _rate_divergence(growing, category)
    return FlyingQualities(ratings)


def _must_be_agile(aircraft_class: AircraftClass, category: Category) -> bool:
    """Say whether the standard's stricter limits hold for a class in a flight phase."""
    if category == "A":
        return aircraft_class in ("I", "IV")
    if category == "C":
        return aircraft_class in ("I", "II-C", "IV")
    return False


def _best_level(met: Sequence[bool]) -> int:
    """Return the first of Levels 1, 2 and 3 whose limits are met."""
    return met.index(True) + 1 if any(met) else BELOW_LEVEL_3


def _not_judged(paragraph: str) -> Rating:
    return Rating(paragraph, None, "no root is clearly this mode")


def _doubling_time(mode: Mode) -> float:
    return mode.time_to_double or math.inf


def _load_per_alpha(system: Matrices, airspeed: float | None, gravity: float) -> float | None:
    """Return n/α in g a radian: steady, at constant speed, as the pitch control is moved."""
    if airspeed is None:
        return None
    try:
        lag = short_period(system).path_time_constant if "elevator" in system.input_labels else None
    except NoAnswerError:
        lag = None
    path_rate = 1 / lag if lag else -float(system.part(["alpha", "theta"]).A[0].sum())
    return positive("airspeed", airspeed) / positive("gravity", gravity) * path_rate


def _rate_damping(mode: Mode | None, category: Category) -> Rating:
    paragraph = "3.2.2.1.2"
    if mode is None:
        return _not_judged(paragraph)
    bands = _SHORT_PERIOD_DAMPING[category]
    needed = "ζ from {:g} to {:g}".format(*bands[0])
    if mode.damping is None:
        return Rating(paragraph, BELOW_LEVEL_3, "does not return to trim", needed)
    level = _best_level([low <= mode.damping <= high for low, high in bands])
    return Rating(paragraph, level, f"ζ {mode.damping:.3g}", needed)


def _frequency_floors(category: Category, agile: bool) -> list[tuple[float, float]]:
    """Return the least ωn and the least n/α by level, where Figures 1 to 3 cut the bands off."""
    if category == "A":
        return [(1.0, 0.0), (0.6, 0.0), (0.0, 0.0)]
    if category == "B":
        return [(0.0, 0.0), (0.0, 0.0), (0.0, 0.0)]
    if agile:
        return [(0.87, 2.7), (0.6, 1.8), (0.6, 0.0)]
    return [(0.7, 2.0), (0.4, 1.0), (0.0, 0.0)]


def _rate_frequency(
    mode: Mode | None, load_per_alpha: float | None, category: Category, agile: bool
) -> Rating:
    paragraph = "3.2.2.1.1"
    if mode is None:
        return _not_judged(paragraph)
    if load_per_alpha is None:
        return Rating(paragraph, None, "needs the airspeed, for n/α")
    bands = _ANTICIPATION[category]
    floors = _frequency_floors(category, agile)
    needed = "ωn²/(n/α) from {:g} to {:g}".format(*bands[0])
    for name, floor in zip(("ωn", "n/α"), floors[0], strict=True):
        if floor:
            needed += f", {name} ≥ {floor:g}"
    frequency = mode.natural_frequency
    if frequency is None or load_per_alpha <= 0:
        return Rating(paragraph, BELOW_LEVEL_3, "no steady load factor follows α", needed)
    ratio = frequency**2 / load_per_alpha
    met = [
        low <= ratio <= high and frequency >= least_frequency and load_per_alpha >= least_load
        for (low, high), (least_frequency, least_load) in zip(bands, floors, strict=True)
    ]
    found = f"ωn²/(n/α) {ratio:.3g}, ωn {frequency:.3g} rad/s, n/α {load_per_alpha:.3g} g/rad"
    return Rating(paragraph, _best_level(met), found, needed)


def _rate_phugoid(mode: Mode | None) -> Rating:
    paragraph = "3.2.1.2"
    if mode is None:
        return _not_judged(paragraph)
    doubling = mode.time_to_double
    if doubling and not mode.root.imag:
        level = 3 if doubling >= _SPEED_DOUBLING else BELOW_LEVEL_3
        found = f"speed doubles in {doubling:.3g} s"
        return Rating("3.2.1.1", level, found, "no aperiodic divergence of speed")
    damping = mode.damping or 0.0
    level = _best_level([damping >= 0.04, damping >= 0, _doubling_time(mode) >= 55])
    found = f"ζ {damping:.3g}"
    if doubling:
        found += f", doubles in {doubling:.3g} s"
    return Rating(paragraph, level, found, "ζ ≥ 0.04")


def _dutch_roll_limits(
    aircraft_class: AircraftClass, category: Category, agile: bool, combat: bool
) -> list[_DutchRollLimits]:
    frequency = 1.0 if agile else 0.4
    if category == "A" and combat and aircraft_class == "IV":
        level_1 = _DutchRollLimits(0.4, 0.0, 1.0)
    elif category == "A":
        level_1 = _DutchRollLimits(0.19, 0.35, frequency)
    elif category == "C" and not agile:
        level_1 = _DutchRollLimits(0.08, 0.1, frequency)
    else:
        level_1 = _DutchRollLimits(0.08, 0.15, frequency)
    return [level_1, _DutchRollLimits(0.02, 0.05, 0.4), _DutchRollLimits(0.0, 0.0, 0.4)]


def _rate_dutch_roll(
    mode: Mode | None, limits: Sequence[_DutchRollLimits], aircraft_class: AircraftClass
) -> Rating:
    paragraph = "3.3.1.1"
    if mode is None:
        return _not_judged(paragraph)
    frequency = abs(mode.root)
    damping = mode.damping or 0.0
    bank_per_slip = abs(mode.shape["phi"] / mode.shape["beta"])
    excess = max(frequency**2 * bank_per_slip - 20, 0.0)
    most_asked = 0.7 if aircraft_class == "III" else math.inf
    least_dampings = []
    met = []
    for limit, coupling in zip(limits, _ROLL_COUPLING, strict=True):
        for_decay_rate = (limit.decay_rate + coupling * excess) / frequency
        least_damping = min(max(limit.damping, for_decay_rate), most_asked)
        least_dampings.append(least_damping)
        met.append(damping >= least_damping and frequency >= limit.frequency)
    found = f"ζ {damping:.3g}, ωn {frequency:.3g} rad/s, |φ/β| {bank_per_slip:.3g}"
    needed = f"ζ ≥ {least_dampings[0]:.3g} at this ωn, ωn ≥ {limits[0].frequency:g}"
    return Rating(paragraph, _best_level(met), found, needed)


def _rate_roll(mode: Mode | None, agile: bool) -> Rating:
    paragraph = "3.3.1.2"
    if mode is None:
        return _not_judged(paragraph)
    longest = (1.0, 1.4, 10.0) if agile else (1.4, 3.0, 10.0)  # Table VII
    needed = f"time constant ≤ {longest[0]:g} s"
    lag = mode.time_constant
    if not lag:
        return Rating(paragraph, BELOW_LEVEL_3, "diverges", needed)
    level = _best_level([lag <= limit for limit in longest])
    return Rating(paragraph, level, f"time constant {lag:.3g} s", needed)


def _rate_spiral(mode: Mode | None, category: Category) -> Rating:
    paragraph = "3.3.1.3"
    if mode is None:
        return _not_judged(paragraph)
    shortest = _SPIRAL_DOUBLING[category]
    level = _best_level([_doubling_time(mode) > limit for limit in shortest])
    found = f"doubles in {mode.time_to_double:.3g} s" if mode.time_to_double else "does not diverge"
    return Rating(paragraph, level, found, f"time to double > {shortest[0]:g} s")


def _rate_divergence(growing: Sequence[Mode], category: Category) -> Rating:
    """Rate unnamed roots that grow. No mode may do so faster than the spiral may."""

    def is_too_fast(mode: Mode) -> bool:
        is_longitudinal = sum(mode.participation.get(name, 0.0) for name in LONGITUDINAL) > 0.5
        if is_longitudinal and not mode.root.imag:
            return _doubling_time(mode) < _SPEED_DOUBLING
        return _doubling_time(mode) < _SPIRAL_DOUBLING[category][-1]

    level = BELOW_LEVEL_3 if any(map(is_too_fast, growing)) else None
    doubling = min(map(_doubling_time, growing))
    return Rating("3.2.1.1, 3.3.1.3", level, f"a root doubles in {doubling:.3g} s")
