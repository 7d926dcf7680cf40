"""The events that give up an approach whose range has stopped falling."""

import math

from phugoid.math import Expression, where
from phugoid.model import Model

# The time to the first check, in first ranges over the pursuer's speed.
_FIRST_WAIT = 20.0
# The same for steady straight motion, which is followed in ever longer steps at little cost.
_STEADY_FIRST_WAIT = 1e6
# Between two checks the range must fall by this fraction of itself.
_LEAST_PROGRESS = 1e-7
# After this many first waits a chase must also keep its pace: at equal speeds it may creep forever.
_PATIENCE = 50.0


def declare_progress_checks(model: Model) -> None:
    """Give up once the range has not fallen between two checks, each twice as late as the last."""
    wait = _declare_first_wait(model)
    next_check = model.mode("next_check", wait, unit="s")
    checked_range = model.mode("checked_range", math.inf)
    checked_gain = model.mode("checked_gain", math.inf)
    patience = model.mode("patience", _PATIENCE * wait, unit="s")

    distance = model["range"]
    gain = checked_range - distance
    has_fallen = gain > _LEAST_PROGRESS * distance
    is_closing = has_fallen & ((model.time < patience) | (gain > checked_gain))
    reset = {"next_check": 2 * next_check, "checked_range": distance, "checked_gain": gain}
    overdue = model.time - next_check
    model.event("given_up", overdue, direction="rising", then="stop", when=~is_closing)
    model.event("check", overdue, direction="rising", reset=reset, when=is_closing)


def _declare_first_wait(model: Model) -> Expression:
    """Return the time of the first check. It allows for a circle of the target, and for tables."""
    declared = model.quantities
    wait = _FIRST_WAIT * model["first_range"] / model["speed"]
    if "target.turn_rate" in declared:
        turn_rate = abs(model["target.turn_rate"])
        if "pursuer.speed" in declared and "target.speed" in declared:
            wait = where(turn_rate == 0, _STEADY_FIRST_WAIT / _FIRST_WAIT * wait, wait)
        wait = wait + where(turn_rate == 0, 0.0, 2 * math.pi / turn_rate)
    tables_end = max((table.axes[0].points[-1] for table in model.tables.values()), default=0.0)
    return wait + model.parameter("least_wait", max(tables_end, 0.0), unit="s", bounds=(0, None))
