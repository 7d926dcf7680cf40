"""Levels of flying qualities by MIL-F-8785C (5 November 1980), from an aircraft's modes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

from phugoid.errors import InputError, NoAnswerError, unknown_name
from phugoid.stability.linear.approximations import short_period
from phugoid.stability.linear.matrices import as_matrices
from phugoid.stability.linear.modes import LATERAL, LONGITUDINAL, Mode, Modes, modes
from phugoid.stability.verdicts import positive
from phugoid.world.atmosphere import STANDARD_GRAVITY

AircraftClass: TypeAlias = Literal["I", "II", "II-C", "II-L", "III", "IV"]
Category: TypeAlias = Literal["A", "B", "C"]

BELOW_LEVEL_3 = 4

# Each limit is given for Levels 1, 2 and 3.
_ANY = math.inf
_SHORT_PERIOD_DAMPING = {  # Table IV
    "A": ((0.35, 1.3), (0.25, 2.0), (0.15, _ANY)),
    "B": ((0.3, 2.0), (0.2, 2.0), (0.15, _ANY)),
    "C": ((0.35, 1.3), (0.25, 2.0), (0.15, _ANY)),
}
_ANTICIPATION = {  # ωn² over n/α, Figures 1 to 3
    "A": ((0.28, 3.6), (0.16, 10.0), (0.16, _ANY)),
    "B": ((0.085, 3.6), (0.038, 10.0), (0.038, _ANY)),
    "C": ((0.16, 3.6), (0.096, 10.0), (0.096, _ANY)),
}
_SPIRAL_DOUBLING = {"A": (12.0, 8.0, 4.0), "B": (20.0, 8.0, 4.0), "C": (12.0, 8.0, 4.0)}
_SPEED_DOUBLING = 6.0  # Level 3 alone allows an aperiodic divergence of speed, 3.2.1.1
_ROLL_COUPLING = (0.014, 0.009, 0.005)  # added to ζωn for each unit of ωn²|φ/β| above 20


@dataclass(frozen=True)
class Rating:
    """How one requirement is met.

    Attributes
    ----------
    level
        1, 2 or 3; 4 for worse than Level 3; None if it could not be judged.
    found, needed
        The aircraft's figures or why there are none, and the limits of Level 1.
    """

    paragraph: str
    level: int | None
    found: str
    needed: str = ""


@dataclass(frozen=True, repr=False)
class FlyingQualities:
    """The `Rating` of each requirement, by name."""

    ratings: Mapping[str, Rating]

    @property
    def level(self) -> int | None:
        """The worst level; None if a requirement that could be worse was not judged."""
        levels = [rating.level for rating in self.ratings.values()]
        worst = max((level for level in levels if level), default=None)
        return None if None in levels and worst != BELOW_LEVEL_3 else worst

    def __repr__(self) -> str:
        return "\n".join(
            f"{name:<23} {level_name(rating.level):<14} {rating.found}"
            for name, rating in self.ratings.items()
        )


def level_name(level: int | None) -> str:
    return {None: "not judged", BELOW_LEVEL_3: "below Level 3"}.get(level, f"Level {level}")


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
    aircraft_class
        I light, II medium (II-L land based, II-C carrier based), III heavy, IV highly manoeuvrable.
    category
        The flight phase: A rapid or precise manoeuvres, B gradual ones, C take-off and landing.
    airspeed, gravity
        In m/s and m/s². The short period's frequency cannot be judged without the airspeed.
    combat
        Air combat or ground attack, in which Class IV needs a better damped Dutch roll.
    """
    for kind, given, known in (
        ("class", aircraft_class, AircraftClass),
        ("category", category, Category),
    ):
        if given not in get_args(known):
            raise unknown_name(kind, given, get_args(known))
    if (aircraft_class, category) == ("II", "C"):
        raise InputError("In Category C, say whether Class II is II-L (land) or II-C (carrier).")
    matrices = as_matrices(system)
    found, ratings = modes(matrices), {}
    # The standard asks more of these classes in these phases.
    agile = category != "B" and aircraft_class in ("I", "IV", *["II-C"] * (category == "C"))
    if set(LONGITUDINAL) <= set(matrices.state_labels):
        sensitivity = _load_per_alpha(matrices, airspeed, gravity)
        fast = found.get("short_period")
        ratings["short_period_damping"] = _short_period_damping(fast, category)
        ratings["short_period_frequency"] = _frequency(fast, sensitivity, category, agile)
        ratings["phugoid"] = _phugoid(found.get("phugoid"))
    if set(LATERAL) <= set(matrices.state_labels):
        limits = _dutch_roll_limits(aircraft_class, category, agile, combat)
        ratings["dutch_roll"] = _dutch_roll(found.get("dutch_roll"), limits, aircraft_class)
        ratings |= _roll_and_spiral(found, category, agile)
    if not ratings:
        raise InputError(f"Flying qualities need the states {LONGITUDINAL} or {LATERAL}.")
    if growing := [mode for mode in found.unnamed if mode.time_to_double]:
        ratings["unnamed_modes"] = _divergence(growing, category)
    return FlyingQualities(ratings)


def _first_met(met: Sequence[bool]) -> int:
    return [*met, True].index(True) + 1


def _unnamed(paragraph: str) -> Rating:
    return Rating(paragraph, None, "no root is clearly this mode")


def _divergence(growing: Sequence[Mode], category: Category) -> Rating:
    """Rate unnamed roots that grow. No mode may do so faster than the spiral may."""

    def too_fast(mode: Mode) -> bool:
        pitching = sum(mode.participation.get(name, 0.0) for name in LONGITUDINAL) > 0.5
        least = (
            _SPEED_DOUBLING if pitching and not mode.root.imag else _SPIRAL_DOUBLING[category][-1]
        )
        return (mode.time_to_double or _ANY) < least

    doubling = min(mode.time_to_double or _ANY for mode in growing)
    level = BELOW_LEVEL_3 if any(map(too_fast, growing)) else None
    return Rating("3.2.1.1, 3.3.1.3", level, f"a root doubles in {doubling:.3g} s")


def _load_per_alpha(system: Any, airspeed: float | None, gravity: float) -> float | None:
    """Return n/α in g a radian: steady, at constant speed, as the pitch control is moved."""
    if airspeed is None:
        return None
    try:
        lag = short_period(system).path_time_constant if "elevator" in system.input_labels else None
    except NoAnswerError:
        lag = None
    path_rate = 1 / lag if lag else -float(system.part(["alpha", "theta"]).A[0].sum())
    return positive("airspeed", airspeed) / positive("gravity", gravity) * path_rate


def _short_period_damping(mode: Mode | None, category: Category) -> Rating:
    paragraph, limits = "3.2.2.1.2", _SHORT_PERIOD_DAMPING[category]
    if mode is None:
        return _unnamed(paragraph)
    needed = "ζ from {:g} to {:g}".format(*limits[0])
    if mode.damping is None:
        return Rating(paragraph, BELOW_LEVEL_3, "does not return to trim", needed)
    level = _first_met([low <= mode.damping <= high for low, high in limits])
    return Rating(paragraph, level, f"ζ {mode.damping:.3g}", needed)


def _frequency(
    mode: Mode | None, sensitivity: float | None, category: Category, agile: bool
) -> Rating:
    paragraph, limits = "3.2.2.1.1", _ANTICIPATION[category]
    if mode is None:
        return _unnamed(paragraph)
    if sensitivity is None:
        return Rating(paragraph, None, "needs the airspeed, for n/α")
    # The least ωn and the least n/α, where the figures cut the bands off.
    floors = {"A": [(1.0, 0.0), (0.6, 0.0), (0.0, 0.0)], "B": [(0.0, 0.0)] * 3}.get(category) or (
        [(0.87, 2.7), (0.6, 1.8), (0.6, 0.0)] if agile else [(0.7, 2.0), (0.4, 1.0), (0.0, 0.0)]
    )
    needed = "ωn²/(n/α) from {:g} to {:g}".format(*limits[0])
    needed += "".join(f", {x} ≥ {y:g}" for x, y in zip(("ωn", "n/α"), floors[0], strict=True) if y)
    frequency = mode.natural_frequency
    if frequency is None or sensitivity <= 0:
        return Rating(paragraph, BELOW_LEVEL_3, "no steady load factor follows α", needed)
    ratio = frequency**2 / sensitivity
    met = [
        low <= ratio <= high and frequency >= slowest and sensitivity >= least
        for (low, high), (slowest, least) in zip(limits, floors, strict=True)
    ]
    found = f"ωn²/(n/α) {ratio:.3g}, ωn {frequency:.3g} rad/s, n/α {sensitivity:.3g} g/rad"
    return Rating(paragraph, _first_met(met), found, needed)


def _phugoid(mode: Mode | None) -> Rating:
    if mode is None:
        return _unnamed("3.2.1.2")
    doubling = mode.time_to_double
    if doubling and not mode.root.imag:
        needed, found = "no aperiodic divergence of speed", f"speed doubles in {doubling:.3g} s"
        return Rating(
            "3.2.1.1", _first_met([False, False, doubling >= _SPEED_DOUBLING]), found, needed
        )
    damping = mode.damping or 0.0
    level = _first_met([damping >= 0.04, damping >= 0, (doubling or _ANY) >= 55])
    found = f"ζ {damping:.3g}" + (f", doubles in {doubling:.3g} s" if doubling else "")
    return Rating("3.2.1.2", level, found, "ζ ≥ 0.04")


def _dutch_roll_limits(
    aircraft_class: AircraftClass, category: Category, agile: bool, combat: bool
) -> list[tuple[float, float, float]]:
    """Return the least ζ, ζωn and ωn of Table VI."""
    slowest = 1.0 if agile else 0.4
    if category == "A":
        first = (0.4, 0.0, 1.0) if combat and aircraft_class == "IV" else (0.19, 0.35, slowest)
    else:
        first = (0.08, 0.1 if category == "C" and not agile else 0.15, slowest)
    return [first, (0.02, 0.05, 0.4), (0.0, 0.0, 0.4)]


def _dutch_roll(
    mode: Mode | None, limits: Sequence[tuple[float, float, float]], aircraft_class: AircraftClass
) -> Rating:
    if mode is None:
        return _unnamed("3.3.1.1")
    frequency, damping = abs(mode.root), mode.damping or 0.0
    bank_per_slip = abs(mode.shape["phi"] / mode.shape["beta"])
    excess = max(frequency**2 * bank_per_slip - 20, 0.0)
    most_asked = 0.7 if aircraft_class == "III" else _ANY
    asked = [
        (min(max(ratio, (rate + extra * excess) / frequency), most_asked), slowest)
        for (ratio, rate, slowest), extra in zip(limits, _ROLL_COUPLING, strict=True)
    ]
    level = _first_met([damping >= least and frequency >= slowest for least, slowest in asked])
    found = f"ζ {damping:.3g}, ωn {frequency:.3g} rad/s, |φ/β| {bank_per_slip:.3g}"
    return Rating("3.3.1.1", level, found, "ζ ≥ {:.3g} at this ωn, ωn ≥ {:g}".format(*asked[0]))


def _roll_and_spiral(found: Modes, category: Category, agile: bool) -> dict[str, Rating]:
    if "roll" not in found:
        return {"roll": _unnamed("3.3.1.2"), "spiral": _unnamed("3.3.1.3")}
    longest = (1.0, 1.4, 10.0) if agile else (1.4, 3.0, 10.0)  # Table VII
    lag, doubling = found["roll"].time_constant, found["spiral"].time_to_double
    shortest = _SPIRAL_DOUBLING[category]  # Table VIII
    roll = Rating(
        "3.3.1.2",
        _first_met([(lag or _ANY) <= limit for limit in longest]),
        f"time constant {lag:.3g} s" if lag else "diverges",
        f"time constant ≤ {longest[0]:g} s",
    )
    spiral = Rating(
        "3.3.1.3",
        _first_met([(doubling or _ANY) > limit for limit in shortest]),
        f"doubles in {doubling:.3g} s" if doubling else "does not diverge",
        f"time to double > {shortest[0]:g} s",
    )
    return {"roll": roll, "spiral": spiral}
