"""`lowest_trigger_height`: how low a vehicle may be when it fails, and how low it may fire."""

import contextlib
import math
from typing import Any, NamedTuple

import numpy as np

from phugoid import paths
from phugoid.dispersion import Mask, Samples, Spelling, block_size
from phugoid.errors import InputError, NoAnswerError
from phugoid.math import FloatArray
from phugoid.recovery.assessment import LimitsLike, SettingsLike
from phugoid.recovery.canopy import After, AtAltitude, Canopy, Never
from phugoid.recovery.descent import Descent
from phugoid.recovery.design.heights import (
    LOWEST,
    Height,
    altitude_setting,
    settling_goal,
    start_height,
)
from phugoid.recovery.design.needs import SearchRange
from phugoid.recovery.design.search import POINTS, Design, Goal, Judge, rounded_up
from phugoid.recovery.design.uncertainty import Uncertainty
from phugoid.recovery.flights import Flights
from phugoid.recovery.landings import Landing
from phugoid.recovery.loads import BothLaws

_HIGHEST_START = 5000.0  # that is searched, in m
# The table of speeds reaches this many times the scenario's, and at least so many m/s.
_FASTEST_RATIO = 1.5
_LEAST_FASTEST = 20.0
_MOST_SPEED_STEPS = 5
# An airframe is not taken to glide at less than this fraction of the scenario's speed.
_SLOWEST_GLIDE_RATIO = 0.5


class _Lowest(NamedTuple):
    """The lowest safe value of a height, in m."""

    value: float
    nominal: float
    at_risk: dict[str, Any] | None


def lowest_trigger_height(
    descent: Descent,
    *,
    margin: float = 0.1,
    canopy: str | None = None,
    dispersion: SettingsLike | None = None,
    limits: LimitsLike | None = None,
    workers: int | None = None,
) -> Design:
    """Find the lowest height over the ground at which the vehicle may be when it fails.

    From there up, under both fill laws, the canopy is full before touchdown and the vehicle has all
    but settled. If the first trigger of the chain that leads to the canopy is an altitude, its
    lowest setting is found too.

    Parameters
    ----------
    descent
        Its start is the moment of the failure. The answer holds for its speed and angle of climb.
    margin
        The fraction by which the vehicle may sink faster than in steady descent.
    canopy
        Its name; by default the main one.
    dispersion, limits, workers
        As for `Descent.assess`. Of the limits, the default accepted risk is used.

    Returns
    -------
    Design
        ``start_height_agl_m``, and the same for other speeds in ``by_speed``. The path of the
        ``setting`` that is lowered in its ``descent``, to ``setting_m``: the altitude trigger's, or
        else the start's. With that, the ``height_agl_m`` at which the ``event`` fires, and the
        ``sink_rate_m_s``. The scenario's own heights begin with ``present_``. With a dispersion,
        also the ``nominal`` answer and ``at_risk``.

    Examples
    --------
    In the two seconds of its timer, this vehicle falls g t² / 2:

    >>> from phugoid.recovery import AtTime, Canopy, Descent, Inflation
    >>> main = Canopy(name="main", cds_m2=19, diameter_m=5.6, trigger=AtTime(time_s=2),
    ...               inflation=Inflation(fill_constant=8))
    >>> descent = Descent(mass_kg=25, height_agl_m=150, airspeed_m_s=24, canopies=[main])
    >>> lowest = lowest_trigger_height(descent)
    >>> round(lowest["start_height_agl_m"] - lowest["height_agl_m"], 1)
    19.6
    """
    uncertainty = Uncertainty.of(descent, limits, dispersion, workers)
    chosen = descent.canopy(canopy)
    first, step = _first_of_the_chain(descent, chosen)
    event = f"{first.name}.{step}"
    if isinstance(getattr(first, step), Never | None):
        raise NoAnswerError(f"{event} never fires, so it has no lowest height. Check it.")
    present = descent.fly()
    goal = settling_goal(descent, chosen, margin)

    start = lowered = start_height(descent, _HIGHEST_START)
    if isinstance(getattr(first, step), AtAltitude):
        lowered = altitude_setting(descent, first, step, present)
    lowest_start = lowest = _lowest(lowered, goal, uncertainty)
    if lowered is not start:
        # A start is judged with a setting that is safe, and that holds for no higher start.
        safe = lowered.variable.built(max(lowered.present, lowest.value))
        start = start_height(safe, highest=0.0)
        lowest_start = _lowest(start, goal, uncertainty)

    def described(height: float, start_height: float) -> dict[str, Any]:
        landing = lowered.variable.built(height).fly()
        return {
            "start_height_agl_m": start_height,
            "setting_m": lowered.ground + height,
            "height_agl_m": _height_at(landing, event),
            "sink_rate_m_s": landing["touchdown"]["sink_rate_m_s"],
        }

    values: dict[str, Any] = {
        "canopy": chosen.name,
        "event": event,
        "margin": margin,
        "setting": lowered.path,
        **described(lowest.value, lowest_start.value),
        "present_start_height_agl_m": start.present,
        "present_setting_m": lowered.ground + lowered.present,
        "present_height_agl_m": _height_at(present, event),
        "speed_m_s": _speed_of(descent),
        "by_speed": _by_speed(start, lowest_start, goal, uncertainty),
    }
    if uncertainty:
        values["nominal"] = described(lowest.nominal, lowest_start.nominal)
        values["at_risk"] = {"start_height_agl_m": lowest_start.at_risk}
        spelling = Spelling(descent)
        drawn = set(map(spelling, uncertainty.settings.inputs))
        values["start_is_dispersed"] = not drawn.isdisjoint(start.variable.inputs(np.zeros(1)))
        if lowered is not start:
            values["at_risk"]["setting_m"] = lowest.at_risk
            for case in values["at_risk"]["setting_m"]["cases"].values():
                case["needs"] = case["needs"] and lowered.ground + case["needs"]
    built = lowered.variable.built(lowest.value)
    trials = _sink_rates(descent, lowered, lowest.value)
    return Design(values, built, trials, uncertainty.around(built) if uncertainty else None)


def _first_of_the_chain(descent: Descent, canopy: Canopy) -> tuple[Canopy, str]:
    """Follow triggers that wait for others. Return the last one's canopy, and its key there."""
    key = "trigger"
    while isinstance(trigger := getattr(canopy, key), After):
        name, _, step = trigger.event.partition(".")
        canopy = descent.canopy(name)
        key = "cut_away" if step == "cut_away" else "trigger"
    return canopy, key


def _height_at(landing: Landing, event: str) -> float | None:
    if event not in landing["events"]:
        return None
    return float(landing.run.at(landing["events"][event]["time_s"])["height"])


def _lowest(height: Height, goal: Goal, uncertainty: Uncertainty | None) -> _Lowest:
    search = height.search(goal, goal.judge(Flights(height.variable.built(height.present))))
    if search is None:
        raise NoAnswerError(
            f"Even from {height.highest:.0f} m, the canopy is not full and settled at touchdown. "
            "Start higher, shorten the delays, or widen the margin; reef a canopy that tears. From "
            "a hover, give the lag and the extraction: at no airspeed the fill time has no end."
        )
    if uncertainty is None:
        return _Lowest(search.least, search.least, None)
    value, at_risk = uncertainty.answer(search)
    return _Lowest(value, search.least, at_risk)


def _sink_rates(descent: Descent, height: Height, lowest: float) -> dict[str, FloatArray]:
    """Return the sink rate at touchdown under each fill law, for heights around the lowest."""
    heights = np.linspace(LOWEST, min(2 * lowest + 1, height.highest), 4 * POINTS)
    trials = {"setting_m": height.ground + heights}
    for law, landings in BothLaws(Flights(descent))(height.variable.inputs(heights)).items():
        trials[law] = landings["touchdown"]["sink_rate_m_s"]
    return trials


def _speed_of(descent: Descent) -> float:
    """Return the start's speed as it is given: through the air, or over the ground."""
    if descent.velocity_enu_m_s is None:
        return descent.airspeed_m_s or 0.0
    return math.hypot(*descent.velocity_enu_m_s)


def _speed_keys(descent: Descent, speed: float) -> dict[str, Any]:
    """Return the start with another speed in the same direction; from a hover, to the north."""
    if descent.velocity_enu_m_s is None:
        return {"airspeed_m_s": speed}
    direction = descent.velocity_enu_m_s if _speed_of(descent) else [0.0, 1.0, 0.0]
    return {"velocity_enu_m_s": [speed * x / math.hypot(*direction) for x in direction]}


def _other_speeds(descent: Descent) -> list[float]:
    present = _speed_of(descent)
    fastest = max(_FASTEST_RATIO * present, _LEAST_FASTEST)
    slowest = _SLOWEST_GLIDE_RATIO * present if descent.glide_ratio else 0.0
    step = rounded_up((fastest - slowest) / _MOST_SPEED_STEPS, digits=1)
    numbers = range(math.ceil(slowest / step), math.ceil(fastest / step) + 1)
    return [number * step for number in numbers if abs(number * step - present) > step / 4]


def _by_speed(
    start: Height, lowest: _Lowest, goal: Goal, uncertainty: Uncertainty | None
) -> dict[str, list[float | None]]:
    """Return the lowest start for each of some speeds, as columns. None is no safe height."""
    descent = start.variable.built(start.present)
    judge = goal.judge(Flights(descent))
    heights: dict[float, float] = {_speed_of(descent): lowest.value}
    nominal: dict[float, float] = {_speed_of(descent): lowest.nominal}
    for speed in _other_speeds(descent):
        # A speed has no row if it is too slow for a glide, a fill time or its own distribution.
        with contextlib.suppress(InputError):
            keys = _speed_keys(descent, speed)
            search = _search_at_speed(descent, keys, start.highest, goal, judge)
            least = search.least if search else math.inf
            heights[speed] = uncertainty.estimate(search).value if uncertainty and search else least
            nominal[speed] = least

    def column(values: dict[float, float]) -> list[float | None]:
        return [values[speed] if values[speed] < math.inf else None for speed in sorted(values)]

    table: dict[str, list[float | None]] = {
        "speed_m_s": [*sorted(heights)],
        "start_height_agl_m": column(heights),
    }
    return table | ({"nominal_start_height_agl_m": column(nominal)} if uncertainty else {})


def _search_at_speed(
    descent: Descent, keys: dict[str, Any], highest: float, goal: Goal, judge: Judge
) -> SearchRange | None:
    def judge_at_speed(samples: Samples) -> Mask:
        count = block_size(samples)
        return judge({**samples, **{path: np.full(count, x) for path, x in paths.leaves(keys)}})

    start = start_height(descent.changed(**keys), highest)
    search = start.search(goal, judge_at_speed)
    if search is None or search.least > start.present:
        return search
    # At this speed an altitude trigger may be set too low, which no height of the start mends.
    is_safe_from_present = judge_at_speed(start.variable.inputs(np.array([start.present])))[0]
    return search if is_safe_from_present else None
