"""The lowest safe height at other speeds than the scenario's."""

import contextlib
import math
from typing import Any

import numpy as np

from phugoid import paths
from phugoid.dispersion import Mask, Samples, block_size
from phugoid.errors import InputError
from phugoid.recovery.descent import Descent
from phugoid.recovery.design.heights import Height, LowestHeight, start_height
from phugoid.recovery.design.needs import SearchRange
from phugoid.recovery.design.search import Goal, Judge, rounded_up
from phugoid.recovery.design.uncertainty import Uncertainty
from phugoid.recovery.flights import Flights

# The table of speeds reaches this many times the scenario's, and at least so many m/s.
_FASTEST_RATIO = 1.5
_LEAST_FASTEST = 20.0
_MOST_SPEED_STEPS = 5
# An airframe is not taken to glide at less than this fraction of the scenario's speed.
_SLOWEST_GLIDE_RATIO = 0.5


def speed_of(descent: Descent) -> float:
    """Return the start's speed as it is given: through the air, or over the ground."""
    if descent.velocity_enu_m_s is None:
        return descent.airspeed_m_s or 0.0
    return math.hypot(*descent.velocity_enu_m_s)


def _speed_keys(descent: Descent, speed: float) -> dict[str, Any]:
    """Return the start with another speed in the same direction; from a hover, to the north."""
    if descent.velocity_enu_m_s is None:
        return {"airspeed_m_s": speed}
    direction = descent.velocity_enu_m_s if speed_of(descent) else [0.0, 1.0, 0.0]
    return {"velocity_enu_m_s": [speed * x / math.hypot(*direction) for x in direction]}


def _other_speeds(descent: Descent) -> list[float]:
    present = speed_of(descent)
    fastest = max(_FASTEST_RATIO * present, _LEAST_FASTEST)
    slowest = _SLOWEST_GLIDE_RATIO * present if descent.glide_ratio else 0.0
    step = rounded_up((fastest - slowest) / _MOST_SPEED_STEPS, digits=1)
    numbers = range(math.ceil(slowest / step), math.ceil(fastest / step) + 1)
    return [number * step for number in numbers if abs(number * step - present) > step / 4]


def heights_by_speed(
    start: Height, lowest: LowestHeight, settling: Goal, uncertainty: Uncertainty | None
) -> dict[str, list[float | None]]:
    """Return the lowest start for each of some speeds, as columns. None is no safe height."""
    descent = start.variable.built(start.present)
    flights = Flights(descent)
    judges = {goal: goal.judge(flights) for goal in (settling, lowest.goal)}
    heights: dict[float, float] = {speed_of(descent): lowest.value}
    nominal: dict[float, float] = {speed_of(descent): lowest.nominal}
    for speed in _other_speeds(descent):
        # A speed has no row if it is too slow for a glide, a fill time or its own distribution.
        with contextlib.suppress(InputError):
            keys = _speed_keys(descent, speed)
            searches = [_search_at_speed(descent, keys, start.highest, *x) for x in judges.items()]
            heights[speed] = max(_need(search, uncertainty) for search in searches)
            nominal[speed] = max(_need(search, None) for search in searches)

    def column(values: dict[float, float]) -> list[float | None]:
        return [values[speed] if values[speed] < math.inf else None for speed in sorted(values)]

    table: dict[str, list[float | None]] = {
        "speed_m_s": [*sorted(heights)],
        "start_height_agl_m": column(heights),
    }
    return table | ({"nominal_start_height_agl_m": column(nominal)} if uncertainty else {})


def _need(search: SearchRange | None, uncertainty: Uncertainty | None) -> float:
    if search is None:
        return math.inf
    return uncertainty.estimate(search).value if uncertainty else search.least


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
