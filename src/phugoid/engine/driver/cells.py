"""Keeps each table look-up in the cell that holds its argument."""

import math

from phugoid.engine.driver import records as r
from phugoid.engine.driver.memory import (
    Floats,
    Record,
    axis_at,
    compiled,
    floats,
    greatest,
    guard_at,
    integers,
    least,
    locator_at,
    lookup_at,
)
from phugoid.model import CELL_FIELDS

_FIELDS = len(CELL_FIELDS)
_LOW, _HIGH, _ORIGIN, _WIDTH, _INVERSE_WIDTH, _NODE = range(_FIELDS)


@compiled
def _cell(axis: Record, index: int) -> Floats:
    return floats(axis.cells, index * _FIELDS, 0)


@compiled
def _search(axis: Record, argument: float) -> int:
    low, high = 0, axis.count - 1
    while low < high:
        middle = (low + high + 1) >> 1
        if argument >= _cell(axis, middle)[_LOW]:
            low = middle
        else:
            high = middle - 1
    return low


@compiled
def _relocate(flight: Record, locator: Record, axis: Record, edge: Record) -> bool:
    """Find the argument's cell. Return whether values that were looked up in the old one jump."""
    argument, index, smoothly = locator.argument, locator.cell + locator.move, False
    blur = edge.blur
    if locator.move:
        slack, cell = axis.margin + blur, _cell(axis, index)
        knot = _cell(axis, max(index, locator.cell))[_ORIGIN]
        if not cell[_LOW] - slack <= argument <= cell[_HIGH] + slack:
            index = _search(axis, argument)
        elif abs(argument - knot) <= blur:
            smoothly = not axis.jumps
        elif not axis.steps:  # the edge gave way, so look-ups went a little too far and fall back
            flight.overshot = 1
    elif index < 0:
        index = _search(axis, argument)
    else:
        inside = _cell(axis, index)[_LOW] <= argument < _cell(axis, index)[_HIGH]
        # An argument on its way over an edge keeps its new cell; one at rest there has not left.
        if not (inside or (abs(argument - locator.seen) <= blur and edge.slope != 0)):
            index = _search(axis, argument)
    locator.changed = index != locator.cell
    locator.cell, locator.move, locator.seen = index, 0, argument
    cell = _cell(axis, index)
    locator.origin, locator.width = cell[_ORIGIN], cell[_WIDTH]
    locator.inverse_width = cell[_INVERSE_WIDTH]
    # A table is left only a margin past its end, but is entered at the end itself.
    low = cell[_ORIGIN] if index == axis.count - 1 else cell[_LOW]
    high = _cell(axis, 1)[_ORIGIN] if index == 0 else cell[_HIGH]
    # An edge just crossed gives way by the margin, so motion along it does not chatter.
    locator.lower = greatest(least(low, argument - axis.margin - blur), -r.FAR)
    locator.upper = least(greatest(high, argument + axis.margin + blur), r.FAR)
    return bool(locator.changed and not smoothly)


@compiled
def refresh_cells(job: Record, flight: Record) -> bool:
    """Move locators to their cells and load those. Return whether that made any value jump."""
    changed = jumped = False
    for index in range(job.locator_count):
        locator = locator_at(flight, job.locators, index)
        edge = guard_at(flight, job.guards, job.event_count + 2 * index)
        jumped |= _relocate(flight, locator, axis_at(job.axes, 0, index), edge)
        changed |= locator.changed != 0
    if changed:
        for index in range(job.lookup_count):
            _load(job, flight, lookup_at(job.lookups, 0, index))
    return jumped


@compiled
def _load(job: Record, flight: Record, lookup: Record) -> None:
    first, changed = 0, 0
    for position in range(lookup.axis_count):
        pair = integers(lookup.axes, 2 * position, 0)
        locator = locator_at(flight, job.locators, pair[0])
        first += int(_cell(axis_at(job.axes, 0, pair[0]), locator.cell)[_NODE]) * pair[1]
        changed |= locator.changed
    if changed:
        data = floats(lookup.data + flight.sample * lookup.sample_bytes, first, 0)
        window, coefficients = integers(lookup.window, 0, 0), floats(flight, lookup.destination, 0)
        for index in range(lookup.size):
            coefficients[index] = data[window[index]]


@compiled
def has_leapt(job: Record, flight: Record) -> bool:
    """Say whether an argument has jumped out of its cell, as an angle does where it wraps."""
    for index in range(job.event_count, job.guard_count):
        edge, axis = guard_at(flight, job.guards, index), (index - job.event_count) >> 1
        if edge.active and edge.value < -(axis_at(job.axes, 0, axis).margin + edge.blur):
            return True
    return False


@compiled
def relevance(job: Record, user: float, index: int) -> int:
    """Return an entry of `System.relevance`."""
    return int(integers(job.relevance, int(user) * job.locator_count, 0)[index])


@compiled
def forbidden_locator(job: Record, flight: Record, user: float) -> int:
    """Mark the axes that a phase, reset or start has left. Return one that must not be, or -1."""
    for index in range(job.locator_count):
        locator, axis = locator_at(flight, job.locators, index), axis_at(job.axes, 0, index)
        if not axis.steps and relevance(job, user, index) != r.UNUSED:
            below = locator.cell == 0 and not math.isnan(locator.argument)
            above = locator.cell == axis.count - 1
            locator.below = 1.0 if below else locator.below
            locator.above = 1.0 if above else locator.above
            if (below and axis.fails_below) or (above and axis.fails_above):
                return index
    return -1
