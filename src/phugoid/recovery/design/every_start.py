"""The setting of an altitude trigger that holds from every safe start, not only the present one.

What a setting needs depends on the speed at which the vehicle meets it. A vehicle that fails lower
may still be diving there, or be in another phase of its phugoid.
"""

from collections.abc import Sequence

import numpy as np

from phugoid.errors import NoAnswerError
from phugoid.recovery.design.heights import LOWEST, Height, LowestHeight
from phugoid.recovery.design.needs import SearchRange
from phugoid.recovery.design.search import POINTS, Goal
from phugoid.recovery.design.uncertainty import Uncertainty
from phugoid.recovery.flights import Flights

# These resolve a setting to a millionth of the scenario's.
_HALVINGS = 20
_START_KEYS = ("height_agl_m", "position_enu_m")


def setting_for_every_start(
    setting: Height,
    from_present: LowestHeight,
    start: Height,
    lowest_start: LowestHeight,
    goals: Sequence[Goal],
    uncertainty: Uncertainty | None,
) -> LowestHeight:
    """Raise the setting that the present start needs, until it serves all from the lowest up."""
    # The starts were judged with this setting, which fires at once from any start below it.
    ample = max(setting.present, from_present.value)
    worst_start, need = _neediest_start(setting, start, lowest_start.nominal, ample, goals)
    nominal = max(from_present.nominal, need, min(lowest_start.nominal, ample))
    value = max(from_present.value, nominal, min(lowest_start.value, ample))
    if uncertainty is None or worst_start <= value:
        return from_present._replace(value=value, nominal=nominal)

    moved = start.variable.built(worst_start)
    keys = {key: getattr(moved, key) for key in _START_KEYS}
    variable = setting.variable._replace(built=lambda x: setting.variable.built(x).changed(**keys))
    for goal in goals:
        search = SearchRange(goal, variable, need, ample, ample)
        try:
            value = max(value, uncertainty.answer(search).value)
        except NoAnswerError:  # from that start, no lower setting is shown to hold
            value = ample
    return from_present._replace(value=value, nominal=nominal)


def _neediest_start(
    setting: Height, start: Height, lowest: float, ample: float, goals: Sequence[Goal]
) -> tuple[float, float]:
    """Return the start that needs the highest setting without scatter, and that setting, in m."""
    flights = Flights(start.variable.built(start.present))
    judges = [goal.judge(flights) for goal in goals]
    starts = np.geomspace(lowest, max(start.present, lowest), 8 * POINTS)
    too_low = np.full(len(starts), LOWEST)
    enough = np.full(len(starts), ample)
    for _ in range(_HALVINGS):
        middle = (too_low + enough) / 2
        samples = {**start.variable.inputs(starts), **setting.variable.inputs(middle)}
        is_safe = np.all([judge(samples) for judge in judges], axis=0)
        enough = np.where(is_safe, middle, enough)
        too_low = np.where(is_safe, too_low, middle)
    # From the lowest start itself the trigger must fire at once, which the caller sees to.
    worst = 1 + int(np.argmax(enough[1:]))
    return float(starts[worst]), float(enough[worst])
