"""`lowest_trigger_height`: how low a vehicle may be when it fails, and how low it may fire."""

from dataclasses import replace
from typing import Any

import numpy as np

from phugoid.dispersion import Spelling
from phugoid.errors import NoAnswerError
from phugoid.math import FloatArray
from phugoid.recovery.assessment import LimitsLike, SettingsLike, checked_questions
from phugoid.recovery.canopy import Canopy
from phugoid.recovery.descent import Descent
from phugoid.recovery.design.by_speed import heights_by_speed, speed_of
from phugoid.recovery.design.every_start import setting_for_every_start
from phugoid.recovery.design.heights import (
    LOWEST,
    Height,
    LowestHeight,
    altitude_setting,
    settling_goal,
    start_height,
)
from phugoid.recovery.design.search import POINTS, Design, Goal, limit_goal
from phugoid.recovery.design.uncertainty import Uncertainty
from phugoid.recovery.flights import Flights
from phugoid.recovery.landings import Landing
from phugoid.recovery.limits import Limits, check_limits_apply
from phugoid.recovery.loads import FILL_LAWS, BothLaws
from phugoid.world.triggers import After, AtAltitude, Never

_HIGHEST_START = 5000.0  # that is searched, in m
# The limits that a vehicle meets more easily the longer it has had to settle.
_ON_THE_TOUCHDOWN = (
    "sink_rate_m_s",
    "impact_speed_m_s",
    "energy_J",
    "vertical_energy_J",
    "contact_load_factor",
)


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
    but settled; and it meets each limit on the touchdown that any height meets. If the first
    trigger of the chain that leads to the canopy is an altitude, its lowest setting is found too:
    one that holds for every start from the lowest up to the present one.

    Parameters
    ----------
    descent
        Its start is the moment of the failure. The answer holds for its speed and angle of climb.
    margin
        The fraction by which the vehicle may sink faster than in steady descent.
    canopy
        Its name; by default the main one.
    dispersion, limits, workers
        As for `Descent.assess`. Settling has the default accepted risk, and a limit its own.

    Returns
    -------
    Design
        ``start_height_agl_m``, and the same for other speeds in ``by_speed``. The path of the
        ``setting`` that is lowered in its ``descent``, to ``setting_m``: the altitude trigger's, or
        else the start's. With that, the ``height_agl_m`` at which the ``event`` fires, and the
        ``sink_rate_m_s``. The scenario's own heights begin with ``present_``. For the present start
        alone, ``setting_for_present_start_m`` would do. Of the lowest start: the nominal
        ``energy_total_J`` from there; the limit that it is ``decided_by``, or None; the
        ``unmet_limits``, which no height is shown to meet; and ``fill_time_ratio``, the nominal
        height under that law over the one under ``fill_distance``. With a dispersion, also the
        ``nominal`` answer and ``at_risk``.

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
    checked_limits, settings = checked_questions(limits, dispersion)
    uncertainty = Uncertainty.of(descent, checked_limits, settings, workers) if settings else None
    chosen = descent.canopy(canopy)
    first, step = _first_of_the_chain(descent, chosen)
    event = f"{first.name}.{step}"
    if isinstance(getattr(first, step), Never | None):
        raise NoAnswerError(f"{event} never fires, so it has no lowest height. Check it.")
    present = descent.fly()
    goal = settling_goal(descent, chosen, margin)
    further = _touchdown_goals(descent, checked_limits)

    start = lowered = start_height(descent, _HIGHEST_START)
    if isinstance(getattr(first, step), AtAltitude):
        lowered = altitude_setting(descent, first, step, present)
    lowest_start = lowest = from_present = _lowest(lowered, goal, further, uncertainty)
    if lowered is not start:
        # A start is judged with a setting that is safe, and that holds for no higher start.
        safe = lowered.variable.built(max(lowered.present, lowest.value))
        start = start_height(safe, highest=0.0)
        lowest_start = _lowest(start, goal, further, uncertainty)
        goals = list(dict.fromkeys([goal, lowest.goal, lowest_start.goal]))
        lowest = setting_for_every_start(lowered, lowest, start, lowest_start, goals, uncertainty)

    def described(height: float, start_height: float) -> dict[str, Any]:
        landing = lowered.variable.built(height).fly()
        return {
            "start_height_agl_m": start_height,
            "setting_m": lowered.ground + height,
            "height_agl_m": _height_at(landing, event),
            "sink_rate_m_s": landing["touchdown"]["sink_rate_m_s"],
        }

    from_lowest = start.variable.built(lowest_start.value).fly()
    values: dict[str, Any] = {
        "canopy": chosen.name,
        "event": event,
        "margin": margin,
        "setting": lowered.path,
        **described(lowest.value, lowest_start.value),
        "present_start_height_agl_m": start.present,
        "present_setting_m": lowered.ground + lowered.present,
        "present_height_agl_m": _height_at(present, event),
        "setting_for_present_start_m": lowered.ground + from_present.value,
        "energy_total_J": from_lowest["touchdown.energy_total_J"],
        "unmet_limits": list(lowest_start.unmet),
        "decided_by": None if lowest_start.goal is goal else lowest_start.goal.key,
        "fill_time_ratio": _fill_time_ratio(start, chosen, margin),
        "speed_m_s": speed_of(descent),
        "by_speed": heights_by_speed(start, lowest_start, goal, uncertainty),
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


def _touchdown_goals(descent: Descent, limits: Limits | None) -> list[Goal]:
    if limits is None:
        return []
    check_limits_apply(limits, descent)
    given = {key: getattr(limits, key) for key in _ON_THE_TOUCHDOWN}
    return [limit_goal(key, most) for key, most in given.items() if most is not None]


def _lowest(
    height: Height, settling: Goal, further: list[Goal], uncertainty: Uncertainty | None
) -> LowestHeight:
    """Return the lowest height that meets the goal of settling, and then the further ones."""
    flights = Flights(height.variable.built(height.present))
    lowest = _lowest_settled(height, settling, flights, uncertainty)
    unmet = []
    for goal in further:
        judge = goal.judge(flights)
        search = height.search(goal, judge)
        # A drop of centimetres may meet a limit that no settled landing does.
        settled = max(height.present, lowest.value, search.least if search else 0.0)
        if search is None or not judge(height.variable.inputs(np.array([settled])))[0]:
            unmet.append(goal.key)
            continue
        least = max(search.least, lowest.nominal)
        lowest = lowest._replace(nominal=least)
        if uncertainty is None:
            if least > lowest.value:
                lowest = LowestHeight(least, least, None, goal)
        elif not uncertainty.judged(height.variable.built(lowest.value), goal)["passed"]:
            try:
                value, at_risk = uncertainty.answer(replace(search, least=max(least, lowest.value)))
            except NoAnswerError:
                unmet.append(goal.key)
            else:
                lowest = LowestHeight(value, least, at_risk, goal)
    return lowest._replace(unmet=tuple(unmet))


def _fill_time_ratio(start: Height, canopy: Canopy, margin: float) -> float:
    """Return how many times the nominal height under fill_time is that under fill_distance."""
    descent = start.variable.built(start.present)
    flights = Flights(descent)
    heights = []
    for law in FILL_LAWS:
        goal = settling_goal(descent, canopy, margin, [law])
        search = start.search(goal, goal.judge(flights))
        heights.append(search.least if search else start.highest)
    by_distance, by_time = heights
    return by_time / by_distance


def _lowest_settled(
    height: Height, goal: Goal, flights: Flights, uncertainty: Uncertainty | None
) -> LowestHeight:
    search = height.search(goal, goal.judge(flights))
    if search is None:
        raise NoAnswerError(
            f"Even from {height.highest:.0f} m, the canopy is not full and settled at touchdown. "
            "Start higher, shorten the delays, or widen the margin; reef a canopy that tears. From "
            "a hover, give the lag and the extraction: at no airspeed the fill time has no end."
        )
    if uncertainty is None:
        return LowestHeight(search.least, search.least, None, goal)
    value, at_risk = uncertainty.answer(search)
    return LowestHeight(value, search.least, at_risk, goal)


def _sink_rates(descent: Descent, height: Height, lowest: float) -> dict[str, FloatArray]:
    """Return the sink rate at touchdown under each fill law, for heights around the lowest."""
    heights = np.linspace(LOWEST, min(2 * lowest + 1, height.highest), 4 * POINTS)
    trials = {"setting_m": height.ground + heights}
    for law, landings in BothLaws(Flights(descent))(height.variable.inputs(heights)).items():
        trials[law] = landings["touchdown"]["sink_rate_m_s"]
    return trials
