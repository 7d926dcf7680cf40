"""Flies through the items of a MAVLink mission, and keeps the waypoints that it passes."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from phugoid.errors import InputError
from phugoid.operation import MAX_LEGS, Datum, Route, SpeedKind, Waypoint
from phugoid.schema import validated

# Items between waypoints count too, so a mission may take more steps than it has legs.
_MOST_STEPS = 5 * MAX_LEGS
_MOST_NUMBERS_LISTED = 30


class MavCommand(IntEnum):
    """The commands that shape a route, by their numbers in MAVLink."""

    WAYPOINT = 16
    LOITER_UNLIMITED = 17
    LOITER_TURNS = 18
    LOITER_TIME = 19
    RETURN = 20
    LAND = 21
    TAKE_OFF = 22
    LOITER_TO_ALTITUDE = 31
    ARC = 36
    SPLINE = 82
    VTOL_TAKE_OFF = 84
    VTOL_LAND = 85
    DELAY = 93
    PLACE_PAYLOAD = 94
    JUMP = 177
    CHANGE_SPEED = 178
    TAG = 600
    JUMP_TO_TAG = 601


DATUMS: dict[int, Datum] = {0: "msl", 5: "msl", 3: "home", 6: "home", 10: "terrain", 11: "terrain"}
"""What the altitude counts from, by an item's frame."""
NO_POSITION_FRAME = 2

_TAKE_OFFS = {MavCommand.TAKE_OFF, MavCommand.VTOL_TAKE_OFF}
_LANDINGS = {MavCommand.LAND, MavCommand.VTOL_LAND, MavCommand.RETURN}
_JUMPS = {MavCommand.JUMP, MavCommand.JUMP_TO_TAG}
_HOLDS = {MavCommand.WAYPOINT, MavCommand.LOITER_TIME, MavCommand.SPLINE}
# The parameter that holds a loiter's radius, counted from 0.
_RADIUS_PARAMETER: dict[int, int] = {
    MavCommand.LOITER_UNLIMITED: 2,
    MavCommand.LOITER_TURNS: 2,
    MavCommand.LOITER_TIME: 2,
    MavCommand.LOITER_TO_ALTITUDE: 1,
}
_AS_A_STAY = "A loiter is taken as a hover, or for a fixed wing as a circle of the radius given"
_SKETCHED: dict[int, str] = {
    MavCommand.LOITER_UNLIMITED: _AS_A_STAY,
    MavCommand.LOITER_TIME: _AS_A_STAY,
    MavCommand.LOITER_TURNS: "Turns take the time of the radius given, and none without one",
    MavCommand.LOITER_TO_ALTITUDE: "A loiter to an altitude takes no more time than a waypoint",
    MavCommand.SPLINE: "A spline is taken as a straight leg, though it swings wider",
    MavCommand.ARC: "An arc is taken as a straight leg, though it swings wider",
    MavCommand.PLACE_PAYLOAD: "Placing a payload is taken as a waypoint, without its descent",
    MavCommand.RETURN: "A return is flown level, though the autopilot sets its own height",
}
_FLIGHTS = _TAKE_OFFS | _LANDINGS | _HOLDS | _SKETCHED.keys()
# Passing over one of these would give another flight than the one planned.
_UNKNOWN_PATHS = {
    25: "follows another vehicle",
    30: "keeps its course until it reaches an altitude",
    34: "flies an orbit",
    35: "flies a figure of eight",
    83: "waits for a balloon's altitude",
    92: "hands control to another computer",
    179: "moves home",
    42702: "hands control to a script",
}


@dataclass(frozen=True)
class MissionItem:
    """A command and its seven parameters. One that is not given is 0."""

    number: int
    frame: int
    command: int
    parameters: Sequence[float]

    @property
    def position(self) -> tuple[float, float] | None:
        """Latitude and longitude, or None for "here"."""
        latitude, longitude = self.parameters[4:6]
        if self.command == MavCommand.RETURN or not (latitude or longitude):
            return None
        return latitude, longitude

    def error(self, problem: str) -> InputError:
        return InputError(f"item {self.number}: {problem}")


def mission_item(
    number: int, frame: int, command: int, parameters: Iterable[float | None]
) -> MissionItem:
    """Return an item. Files write a parameter that is not given as null or NaN."""
    values = [0.0 if value is None or math.isnan(value) else value for value in parameters]
    item = MissionItem(number, frame, command, values)
    if len(values) != 7 or not all(map(math.isfinite, values)):
        raise item.error("it needs seven finite parameters. Save the mission again.")
    return item


class _MissionStop(NamedTuple):
    """A `Waypoint` by the same keys, unchecked so far, and cheap to compare."""

    lat_lon_deg: tuple[float, float]
    number: int
    altitude_m: float = 0.0
    datum: Datum = "terrain"
    speed_m_s: float | None = None
    speed_is: SpeedKind | None = None
    hover_s: float = 0.0
    loiter_radius_m: float = 0.0
    loiter_turns: float = 0.0
    loiter_clockwise: bool = True


def route_of_mission(
    items: list[MissionItem], home: Sequence[float] | None, *, fixed_wing: bool
) -> Route:
    """Return the route from home: its latitude, longitude and any altitude above sea level."""
    first = next((x.position for x in items if x.command in _FLIGHTS and x.position), None)
    if first is None:
        raise InputError("there is no waypoint with a position in it. Save the flight's mission.")
    if home is not None and (len(home) < 2 or not any(home[:2])):
        home = None
    walk = _MissionWalk(items, first if home is None else (home[0], home[1]))
    walk.fly()

    notes = walk.notes()
    if home is None:
        notes.append("The file has no home, so the flight starts under its first waypoint.")
    if fixed_wing:
        notes.append(
            "Turns are taken as sharp, and take-off and landing as vertical. A fixed wing's are "
            "not: they reach beyond the route."
        )
    checked = {stop: checked_waypoint(**stop._asdict()) for stop in dict.fromkeys(walk.stops)}
    route = {
        "waypoints": [checked[stop] for stop in walk.stops],
        "home_lat_lon_deg": home and home[:2],
        # Ground stations write 0 when they do not know it.
        "home_msl_m": home[2] if home and any(home[2:]) else None,
        "fixed_wing": fixed_wing,
        "repeat_from": walk.repeat_from,
        "ends_in_loiter": walk.ends_in_loiter,
        "notes": notes,
    }
    return validated(Route, route)


def checked_waypoint(**keys: object) -> Waypoint:
    """Return a waypoint, or an error that names it by its number."""
    try:
        return validated(Waypoint, keys)
    except InputError as error:
        raise InputError(f"waypoint {keys['number']}: {error}") from None


class _MissionWalk:
    """The state of an autopilot that works through a mission."""

    def __init__(self, items: list[MissionItem], home: tuple[float, float]) -> None:
        self.stops = [_MissionStop(home, number=0)]
        self.repeat_from: int | None = None
        self.ends_in_loiter = False
        self._items = items
        self._home = home
        self._targets = _jump_targets(items)
        self._speed: tuple[float | None, SpeedKind | None] = (None, None)
        self._is_flying = False
        self._has_landed = False
        self._jumps_taken: Counter[int] = Counter()
        self._unreached = set(range(len(items)))
        self._remarks: defaultdict[str, set[int]] = defaultdict(set)  # the items that each is on

    def fly(self) -> None:
        """Work through the items to the end, or until all repeats."""
        stops_by_state: dict[object, int] = {}
        index = 0
        for _ in range(_MOST_STEPS):
            if index == len(self._items) or self._ends_before(self._items[index]):
                return
            if len(self.stops) > MAX_LEGS:
                break
            state = (index, self.stops[-1], self._speed)
            if state in stops_by_state:
                self.ends_in_loiter = stops_by_state[state] == len(self.stops)
                self.repeat_from = None if self.ends_in_loiter else stops_by_state[state]
                return
            stops_by_state[state] = len(self.stops)
            self._unreached.discard(index)

            item = self._items[index]
            repeats = item.parameters[1]
            if index not in self._targets:
                self._obey(item)
                if self.ends_in_loiter or item.command == MavCommand.RETURN:
                    return
                index += 1
            elif repeats < 0:  # without end
                index = self._targets[index]
            elif self._jumps_taken[index] < repeats:
                self._jumps_taken[index] += 1
                stops_by_state.clear()  # with one jump fewer left, no earlier state comes again
                index = self._targets[index]
            else:
                index += 1
        raise InputError(
            f"with its jumps, the mission has more than {MAX_LEGS} legs or {_MOST_STEPS} items. "
            "Repeat it less often, or split it."
        )

    def notes(self) -> list[str]:
        """Return a sentence on each kind of item that is left out or only sketched."""
        remarks = dict(self._remarks)
        if self._unreached:
            never = {self._items[index].number for index in self._unreached}
            remarks["Left out, as the flight never gets there"] = never
        return [f"{remark}: {_listed_items(numbers)}." for remark, numbers in remarks.items()]

    def _ends_before(self, item: MissionItem) -> bool:
        """After a landing, only a take-off goes on. Other items are those of other landings."""
        is_down = self._has_landed and not self._is_flying
        return is_down and item.command in _FLIGHTS and item.command not in _TAKE_OFFS

    def _obey(self, item: MissionItem) -> None:
        if item.command in _UNKNOWN_PATHS:
            raise item.error(
                f"command {item.command} {_UNKNOWN_PATHS[item.command]}, so the file does not "
                "give the path. Put waypoints in its place, in a copy of the mission."
            )
        if item.command in _SKETCHED:
            self._remarks[_SKETCHED[item.command]].add(item.number)
        if item.command in _LANDINGS:
            self._land(item)
        elif item.command in _FLIGHTS:
            self._fly_to(item)
        elif item.command == MavCommand.CHANGE_SPEED:
            self._change_speed(item)
        elif item.command == MavCommand.DELAY and self._is_flying:
            self._wait(item)
        elif item.command != MavCommand.TAG:
            remark = f"Left out, as command {item.command} has no effect on the route"
            self._remarks[remark].add(item.number)

    def _go(self, item: MissionItem, place: _MissionStop) -> None:
        speed, speed_is = self._speed
        self.stops.append(place._replace(number=item.number, speed_m_s=speed, speed_is=speed_is))

    def _here(self) -> _MissionStop:
        return self.stops[-1]._replace(
            hover_s=0.0, loiter_radius_m=0.0, loiter_turns=0.0, loiter_clockwise=True
        )

    def _fly_to(self, item: MissionItem) -> None:
        here = self._here()
        datum = _datum(item)
        altitude = item.parameters[6]
        if datum is not None and altitude:
            here = here._replace(altitude_m=altitude, datum=datum)
            if not self._is_flying or item.command in _TAKE_OFFS:
                self._go(item, here)
            self._is_flying = True
        elif item.position:
            remark = "An altitude of 0 is taken as that flown before, as ArduCopter does"
            self._remarks[remark].add(item.number)
        radius = _RADIUS_PARAMETER.get(item.command)
        there = here._replace(
            lat_lon_deg=item.position or here.lat_lon_deg,
            hover_s=max(item.parameters[0], 0.0) if item.command in _HOLDS else 0.0,
            loiter_radius_m=0.0 if radius is None else abs(item.parameters[radius]),
            loiter_clockwise=radius is None or item.parameters[radius] >= 0,
            loiter_turns=max(item.parameters[0], 0.0) * (item.command == MavCommand.LOITER_TURNS),
        )
        self._go(item, there)
        self.ends_in_loiter = item.command == MavCommand.LOITER_UNLIMITED

    def _land(self, item: MissionItem) -> None:
        _datum(item)  # a position in a local frame is none in degrees
        here = self._here()
        position = self._home if item.command == MavCommand.RETURN else item.position
        above = here._replace(lat_lon_deg=position or here.lat_lon_deg)
        self._go(item, above)
        self._go(item, above._replace(altitude_m=0.0, datum="terrain"))
        self._is_flying = False
        self._has_landed = True

    def _wait(self, item: MissionItem) -> None:
        if item.parameters[0] > 0:
            self._go(item, self._here()._replace(hover_s=item.parameters[0]))
        else:
            self._remarks["A wait until a time of day is left out"].add(item.number)

    def _change_speed(self, item: MissionItem) -> None:
        kind, speed = item.parameters[:2]
        if kind not in (0, 1):
            remark = "A vertical speed is left out, since operation.climb_rate_m_s sets that"
            self._remarks[remark].add(item.number)
        elif speed > 0:
            self._speed = (speed, "ground" if kind else "air")
        elif speed == -2:  # back to the default
            self._speed = (None, None)
        else:
            self._remarks["Left out, as it changes no speed"].add(item.number)


def _datum(item: MissionItem) -> Datum | None:
    """Return what an item's altitude counts from, or None if it has none."""
    if item.frame not in DATUMS and (item.position or item.frame != NO_POSITION_FRAME):
        raise item.error(
            f"frame {item.frame} gives no latitude, longitude and altitude. Use frame 0 (above "
            "sea level), 3 (above home) or 10 (above the terrain)."
        )
    return DATUMS.get(item.frame)


def _jump_targets(items: list[MissionItem]) -> dict[int, int]:
    """Return the index that each jump leads to, by its own."""
    named: defaultdict[tuple[int, float], list[int]] = defaultdict(list)
    for index, item in enumerate(items):
        named[MavCommand.JUMP, item.number].append(index)
        if item.command == MavCommand.TAG:
            named[MavCommand.JUMP_TO_TAG, item.parameters[0]].append(index)
    targets = {}
    for index, item in enumerate(items):
        if item.command in _JUMPS:
            found = named[item.command, item.parameters[0]]
            if len(found) != 1:
                raise item.error(
                    f"it jumps to {item.parameters[0]:g}, but {len(found) or 'no'} items have "
                    "that number. Set the jump's target again."
                )
            targets[index] = found[0]
    return targets


def _listed_items(numbers: set[int]) -> str:
    listed = ", ".join(map(str, sorted(numbers)[:_MOST_NUMBERS_LISTED]))
    if len(numbers) > _MOST_NUMBERS_LISTED:
        listed += f" and {len(numbers) - _MOST_NUMBERS_LISTED} more"
    return f"item {listed}" if len(numbers) == 1 else f"items {listed}"
