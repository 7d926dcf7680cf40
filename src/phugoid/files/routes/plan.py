"""Reads the ``.plan`` files of QGroundControl: the mission and the geofence."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.files.routes.mission import (
    NO_POSITION_FRAME,
    MavCommand,
    MissionItem,
    mission_item,
    route_of_mission,
)
from phugoid.operation import MAX_LEGS, Route
from phugoid.schema import Section, Vector2, validated
from phugoid.world.boundary import Boundary, Ring, shapes_of
from phugoid.world.geodesy import to_lat_lon

if TYPE_CHECKING:
    from shapely import Geometry

# MAVLink's numbers for helicopters, and for multicopters by their count of rotors.
_ROTORCRAFT = {2, 3, 4, 13, 14, 15, 29, 35, 43}
_LANDING_PATTERNS = {"fwlandingpattern", "vtollandingpattern"}
# A polygon of this many corners lies within 4 cm of a circle of 1 km.
_CIRCLE_CORNERS = 360
_MOST_FENCE_AREAS = 500

_PlanParameter = Annotated[float, Field(allow_inf_nan=True)] | None
_PlanCoordinate = Annotated[list[float], Field(min_length=2, max_length=3)]


class _PlanPart(Section):
    """An object in a plan. Only the keys that bear on the route are declared, and read."""

    @model_validator(mode="before")
    @classmethod
    def _only_declared_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        declared = {key.lower() for key in cls.model_fields}
        return {key: x for key, x in given.items() if key.lower() in declared and x is not None}


class _PlanCommand(_PlanPart):
    doJumpId: int | None = None
    command: int | None = None
    frame: int | None = None
    params: list[_PlanParameter] = []
    coordinate: list[_PlanParameter] = []  # the last three parameters, in old files


class _PlanTransects(_PlanPart):
    Items: list[_PlanCommand] = Field(default=[], max_length=MAX_LEGS)


class _PlanItem(_PlanCommand):
    complexItemType: str | None = None
    TransectStyleComplexItem: _PlanTransects | None = None
    # The rest is of a landing pattern.
    landingApproachCoordinate: _PlanCoordinate | None = None
    loiterCoordinate: _PlanCoordinate | None = None  # its former name
    landCoordinate: _PlanCoordinate | None = None
    altitudesAreRelative: bool | None = None
    loiterAltitudeRelative: bool | None = None  # its former name
    useLoiterToAlt: bool = True
    loiterRadius: float = 0.0
    loiterClockwise: bool = True
    useDoChangeSpeed: bool = False
    finalApproachSpeed: float = 0.0


class _PlanMission(_PlanPart):
    items: list[_PlanItem] = Field(max_length=MAX_LEGS)
    plannedHomePosition: list[float | None] = Field(default=[], max_length=3)
    vehicleType: int | None = None
    hoverSpeed: float = Field(0.0, ge=0)
    cruiseSpeed: float = Field(0.0, ge=0)


class _FencePolygon(_PlanPart):
    polygon: list[_PlanCoordinate]
    inclusion: bool


class _FenceDisc(_PlanPart):
    center: Vector2
    radius: float = Field(gt=0, le=1e6)


class _FenceCircle(_PlanPart):
    circle: _FenceDisc
    inclusion: bool


class _PlanFence(_PlanPart):
    polygons: list[_FencePolygon] = Field(default=[], max_length=_MOST_FENCE_AREAS)
    circles: list[_FenceCircle] = Field(default=[], max_length=_MOST_FENCE_AREAS)
    polygon: list[_PlanCoordinate] = []  # the one inclusion of old files


class _RallyPoints(_PlanPart):
    points: list[_PlanCoordinate] = []


class _PlanFile(_PlanPart):
    mission: _PlanMission
    geoFence: _PlanFence | None = None
    rallyPoints: _RallyPoints | None = None


def is_plan(document: dict[str, Any]) -> bool:
    """Say whether a JSON document is one of QGroundControl's."""
    return any(key.lower() in ("mission", "groundstation", "filetype") for key in document)


def read_plan(document: dict[str, Any]) -> Route:
    """Return the plan's route, with its planning speed and its geofence."""
    plan = validated(_PlanFile, document)
    mission = plan.mission
    items: list[MissionItem] = []
    for entry in mission.items:
        items += _items_of(entry, items[-1].number + 1 if items else 1)
    home = [value or 0.0 for value in mission.plannedHomePosition]
    fixed_wing = mission.vehicleType not in _ROTORCRAFT
    route = route_of_mission(items, home, fixed_wing=fixed_wing)

    notes = list(route.notes)
    if plan.rallyPoints and plan.rallyPoints.points:
        notes.append("The rally points are left out, though a return may fly to one.")
    try:
        geofence, exclusions, fence_notes = _fence(plan.geoFence or _PlanFence())
    except InputError as error:
        raise InputError(f"geoFence: {error}") from None
    return route.changed(
        speed_m_s=(mission.cruiseSpeed if fixed_wing else mission.hoverSpeed) or None,
        geofence=geofence,
        exclusions=exclusions,
        notes=notes + fence_notes,
    )


def _items_of(entry: _PlanItem, number: int) -> Iterator[MissionItem]:
    """Yield the commands that an entry stands for. ``number`` is the next that is free."""
    kind = entry.complexItemType
    if kind is None:
        yield _simple_item(entry, number)
    elif kind.lower() in _LANDING_PATTERNS:
        yield from _landing_pattern(entry, number)
    elif entry.TransectStyleComplexItem and entry.TransectStyleComplexItem.Items:
        for offset, command in enumerate(entry.TransectStyleComplexItem.Items):
            yield _simple_item(command, number + offset)
    else:
        raise InputError(
            f"item {number}, a {kind:.40}, holds no path. Upload the plan to a vehicle or a "
            "simulator, download it again as waypoints, and save that."
        )


def _simple_item(entry: _PlanCommand, number: int) -> MissionItem:
    number = number if entry.doJumpId is None else entry.doJumpId
    if entry.command is None or entry.frame is None:
        raise InputError(f"item {number} needs a command and a frame. Save the plan again.")
    parameters = [*entry.params, *entry.coordinate] if len(entry.params) == 4 else entry.params
    return mission_item(number, entry.frame, entry.command, parameters)


def _landing_pattern(entry: _PlanItem, number: int) -> Iterator[MissionItem]:
    approach = entry.landingApproachCoordinate or entry.loiterCoordinate
    flags = {entry.altitudesAreRelative, entry.loiterAltitudeRelative} - {None}
    if not (approach and entry.landCoordinate and len(flags) == 1):
        raise InputError(
            f"item {number}, a landing pattern, needs landingApproachCoordinate, landCoordinate "
            "and altitudesAreRelative. Save the plan again."
        )
    frame = 3 if flags.pop() else 0
    if entry.useDoChangeSpeed:
        airspeed = [0, entry.finalApproachSpeed, 0, 0, 0, 0, 0]
        yield mission_item(number, NO_POSITION_FRAME, MavCommand.CHANGE_SPEED, airspeed)
        number += 1
    command = MavCommand.LOITER_TO_ALTITUDE if entry.useLoiterToAlt else MavCommand.WAYPOINT
    radius = entry.loiterRadius if entry.loiterClockwise else -entry.loiterRadius
    yield mission_item(number, frame, command, [0, radius, 0, 0, *approach])
    landing = [0, 0, 0, 0, *entry.landCoordinate[:2], 0]
    yield mission_item(number + 1, frame, MavCommand.LAND, landing)


def _fence(fence: _PlanFence) -> tuple[Boundary | None, Boundary | None, list[str]]:
    """Return the allowed area, or without inclusions the forbidden one; and any notes."""
    import shapely
    from shapely.affinity import translate

    areas = [(_outline(area.polygon), area.inclusion) for area in fence.polygons]
    areas += [(_circle(area.circle), area.inclusion) for area in fence.circles]
    if fence.polygon:
        areas.append((_outline(fence.polygon), True))
    if not areas:
        return None, None, []
    shapes = shapes_of([[ring] for ring, _ in areas])
    west = shapes[0].bounds[0]
    # On either side of the date line, they may count their longitudes in different turns.
    moved = np.array([translate(x, -360 * round((x.bounds[0] - west) / 360)) for x in shapes])
    is_inclusion = np.array([inclusion for _, inclusion in areas])
    forbidden = shapely.union_all(moved[~is_inclusion])
    if not is_inclusion.any():
        return None, _boundary(forbidden), []
    allowed = shapely.union_all(moved[is_inclusion]) - forbidden
    if allowed.is_empty:
        raise InputError("its exclusions cover its inclusions. Correct it, or remove it.")
    notes = []
    if is_inclusion.sum() > 1:
        notes.append(
            "The geofence is taken to allow any of its inclusions. An autopilot may allow only "
            "what they share."
        )
    return _boundary(allowed), None, notes


def _outline(corners: list[list[float]]) -> Ring:
    return [[corner[1], corner[0]] for corner in corners]


def _circle(disc: _FenceDisc) -> Ring:
    if abs(disc.center[0]) > 90:
        raise InputError(f"a circle's center, {disc.center}, is no latitude and longitude.")
    angles = np.linspace(0, 2 * np.pi, _CIRCLE_CORNERS, endpoint=False)
    east = disc.radius * np.sin(angles)
    north = disc.radius * np.cos(angles)
    return _outline(np.column_stack(to_lat_lon(east, north, disc.center)).tolist())


def _boundary(area: Geometry) -> Boundary:
    import shapely

    polygons = [
        [shapely.get_coordinates(ring).tolist() for ring in shapely.get_rings(polygon)]
        for polygon in shapely.get_parts(area)
    ]
    return Boundary(polygons_lon_lat_deg=polygons, east_north_m=None)
