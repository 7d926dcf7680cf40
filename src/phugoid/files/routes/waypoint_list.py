"""Reads the plain-text missions of Mission Planner and MAVProxy."""

import re

from phugoid.errors import InputError
from phugoid.files.routes.mission import (
    DATUMS,
    MavCommand,
    MissionItem,
    mission_item,
    route_of_mission,
)
from phugoid.operation import MAX_LEGS, Route

HEADER = re.compile(r"^[ \t]*QGC[ \t]+WPL[ \t]+1[12]0\b.*", re.IGNORECASE | re.MULTILINE)

_COLUMNS = 12


def read_waypoint_list(text: str) -> Route:
    """Return the route of the rows that follow the header."""
    header = HEADER.search(text)
    assert header
    first_line = text.count("\n", 0, header.start()) + 1
    items = []
    for line_number, line in enumerate(text[header.end() :].split("\n"), start=first_line):
        row = line.partition("#")[0].strip(" \t\xa0,;")
        if row:
            items.append(_item_in(row, line_number))
        if len(items) > MAX_LEGS:
            raise InputError(f"a mission may have {MAX_LEGS} items. Split it.")

    home = None
    notes = []
    if items and items[0].number == 0 and items[0].command == MavCommand.WAYPOINT:
        first, *items = items
        home = first.parameters[4:]
        if DATUMS.get(first.frame) != "msl" and home[2]:
            home = home[:2]
            notes.append("Row 0 is taken as home, as ArduPilot does, and is not flown to.")
    fixed_wing = any(x.command in (MavCommand.VTOL_TAKE_OFF, MavCommand.VTOL_LAND) for x in items)
    if not fixed_wing:
        notes.append(
            "The file does not name the vehicle. If it is a fixed wing, its turns, take-off and "
            'landing reach beyond the route; and unless it glides, it needs speed_is = "air".'
        )
    route = route_of_mission(items, home, fixed_wing=fixed_wing)
    return route.changed(notes=[*route.notes, *notes])


def _item_in(row: str, line_number: int) -> MissionItem:
    words = row.replace(";", " ").split()
    if len(words) == _COLUMNS:  # so any comma is a decimal mark, or follows a number
        words = [word.rstrip(",").replace(",", ".") for word in words]
    else:
        words = row.split(",")
    try:
        number, _, frame, command, *parameters, _ = map(float, words)
        is_valid = len(words) == _COLUMNS and all(x.is_integer() for x in (number, frame, command))
    except ValueError:
        is_valid = False
    if not is_valid:
        raise InputError(
            f"line {line_number}: {row!r:.80} is not a row of {_COLUMNS} numbers: index, current, "
            "frame, command, seven parameters, continue. If the file is cut off, save it again."
        )
    return mission_item(int(number), int(frame), int(command), parameters)
