"""The state of a guard, and the tests on it that the event rules come down to.

A guard is on a SIDE of zero (``side`` is 1 or -1) or at zero (``side`` is 0). At zero,
``zero_reason`` is FOUND, PASSING or HELD; off zero, it tells how the guard last left, so that a
bounce can be told from a first arrival. A guard *waits for* a crossing towards its declared
direction, or for both if that is "either". Its event becomes *due* (``pending``) only if its
``when`` holds as well. In the table, two dots continue the line above.

=======  =====================================  =======================  ====  ====================
From     When                                   To                       Rule  In
=======  =====================================  =======================  ====  ====================
any      the run or the guard's phase starts    SIDE or FOUND, by value  2     events._review_guard
SIDE     a crossing that it does not wait for   the other SIDE           1     scanning._update_side
SIDE     an interval ends exactly on zero,      FOUND                    1     scanning._update_side
..       and it does not wait for that
SIDE     it reaches zero, and waits for that    PASSING; due             1, 3  events.at_crossing
SIDE     it reaches zero at another guard's     FOUND                    3     events.at_crossing
..       crossing, and does not wait for that
SIDE     it was HELD, and is back at zero       the run fails            5     events.at_crossing
..       after a hop no higher than round-off
FOUND    it leaves in its declared direction    the SIDE opposite, with  2     scanning._update_side
..                                              a crossing at once
FOUND    it leaves otherwise, or is "either"    SIDE                     2     scanning._update_side
at zero  it has fired, and keeps its heading    PASSING                  4, 5  events._review_guard
at zero  it has fired, and a reset has stopped  HELD                     4, 5  events._review_guard
..       or reversed it
PASSING  it leaves zero, either way             SIDE                     4     scanning._update_side
HELD     it goes back                           SIDE                     4     scanning._update_side
HELD     it sinks through                       the run fails            5     scanning._update_side
any      another event's reset, or a new cell,  SIDE or FOUND, by value; 3     events._review_guard
..       moves its value                        due if `jump_fires`
at zero  a look-up overshot its cell, and the   at zero, as before       7     events._review_guard
..       new cell puts it back
any      its own reset moves its value          SIDE, or at zero as one  4     events._review_guard
..                                              that has fired
=======  =====================================  =======================  ====  ====================

A guard that is past zero by more than round-off at a crossing, as one that jumps is, goes straight
to the other SIDE. With ``at_start``, an event also becomes due on becoming active, if its guard is
at or past zero (rule 2). A guard that is not ``active`` is not scanned; its side is read from its
value at each crossing.

The edges of a table's cell are simpler (rule 7). Their guards are on SIDE 1, inside the cell,
whenever the motion resumes. Reaching zero fires nothing, and moves the locator to the next cell.
"""

import math

from phugoid.engine.driver import codes
from phugoid.engine.driver.memory import compiled
from phugoid.engine.driver.records import DeclarationRecord, GuardRecord

# A slope that a reset changes by less than this fraction is untouched.
_SAME_SLOPE = 1e-9


@compiled
def waits_for(declared: DeclarationRecord, heading: float) -> bool:
    """Say whether a crossing towards the side ``heading`` is in the declared direction."""
    return declared.direction == 0 or declared.direction == heading


@compiled
def make_due(guard: GuardRecord, heading: float) -> None:
    """Have the guard's event fire at this instant, for a crossing towards the side ``heading``."""
    guard.pending = 1
    guard.heading = heading
    guard.arrival_slope = guard.slope


@compiled
def has_reached_zero(guard: GuardRecord, new_side: float, is_located: bool) -> bool:
    """Say whether a guard takes part in the crossing just located.

    It was on ``guard.side``, and its value is now on ``new_side``. ``is_located`` says that the
    crossing was located for this very guard.
    """
    if guard.side == 0:  # rule 4: it has not left zero since it last came there
        return False
    if is_located:
        return True
    if new_side == guard.side:
        return False
    if new_side != 0:  # rule 3: it is already across
        return True
    # Rule 3: it is at zero too. That counts if it is arriving, and not if it is just leaving.
    receding_speed = guard.side * guard.slope
    return receding_speed < 0 or (guard.crosses != 0 and receding_speed == 0)


@compiled
def jump_fires(guard: GuardRecord, declared: DeclarationRecord, new_side: float) -> bool:
    """Say whether a jump from ``guard.side`` to ``new_side`` is a crossing that it waits for."""
    if math.isnan(guard.value):
        return False
    if guard.side:  # rule 3: it is carried to or across zero
        return new_side != guard.side and waits_for(declared, -guard.side)
    if guard.zero_reason == codes.HELD and not guard.just_fired:
        return new_side == guard.heading  # rule 5: nothing is pushed through a floor unnoticed
    # Rule 2: from zero, only a move in the declared direction fires, and "either" waits.
    is_declared_side = new_side == declared.direction and declared.direction != 0
    return guard.zero_reason == codes.FOUND and is_declared_side


@compiled
def carries_on(guard: GuardRecord, declared: DeclarationRecord) -> bool:
    """Say whether a guard that has just fired may pass through zero (rule 5).

    A ball reaches the ground, so ``heading`` is -1 and both speeds count downwards. If the reset
    leaves it falling, it carries on. If the reset stops or reverses it, the ground is a floor.
    """
    speed_before = guard.heading * guard.arrival_slope
    speed_after = guard.heading * guard.slope
    if speed_before >= 0 and speed_after > _SAME_SLOPE * speed_before:
        return True
    # It is not moving on. That is no floor if it arrived like this, as t³ does at zero, and the
    # reset has no hold on its slope.
    untouched = abs(speed_after - speed_before) <= _SAME_SLOPE * abs(speed_before)
    return not declared.reset_changes_slope and untouched
