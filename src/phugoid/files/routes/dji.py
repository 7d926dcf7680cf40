"""Reads DJI's waylines, the file ``wpmz/waylines.wpml`` of its KMZ archives."""

import numpy as np

from phugoid.errors import InputError
from phugoid.files.boundary import kml_positions
from phugoid.files.routes.lines import chosen_line
from phugoid.files.routes.mission import checked_waypoint
from phugoid.files.xml_tree import XmlElement
from phugoid.math import FloatArray
from phugoid.operation import Datum, Route, Waypoint
from phugoid.schema import validated

_DATUMS: dict[str, Datum] = {
    "relativetostartpoint": "home",
    "wgs84": "ellipsoid",
    "realtimefollowsurface": "terrain",
}
_SHARP_TURN = "toPointAndStopWithDiscontinuityCurvature"


def _below(element: XmlElement, *path: str) -> list[XmlElement]:
    """Return the elements at the end of a path of tags."""
    found = [element]
    for tag in path:
        found = [child for parent in found for child in parent.all(tag)]
    return found


def _texts(element: XmlElement, *path: str) -> set[str]:
    return {found.text for found in _below(element, *path)}


def is_dji(root: XmlElement) -> bool:
    """Say whether a KML document is one of DJI's."""
    marks = [("missionConfig",), ("Folder", "executeHeightMode")]
    return any(_below(root, "Document", *path) for path in marks)


def read_waylines(root: XmlElement, name: str | None) -> Route:
    """Return the route of one wayline, from its first waypoint."""
    folders = _below(root, "Document", "Folder")
    if not any(_below(folder, "Placemark", "executeHeight") for folder in folders):
        raise InputError(
            "it has a DJI template but no waylines. Export the route from DJI Pilot or FlightHub "
            "as KMZ, which holds wpmz/waylines.wpml."
        )
    folder = chosen_line([("", folder) for folder in folders], name)
    waypoints, last_speed = _waypoints(folder)

    notes = ["The file has no take-off point, so the flight to the first waypoint is left out."]
    if waypoints[0].datum == "home":
        notes.append(
            "Its heights count from the ground under the first waypoint, unless "
            "operation.route.home_lat_lon_deg is given."
        )
    if _texts(folder, "Placemark", "waypointTurnParam", "waypointTurnMode") - {_SHARP_TURN}:
        notes.append("Its curves are taken as straight legs and sharp turns.")
    finish = _texts(root, "Document", "missionConfig", "finishAction")
    last_leg = {"speed_m_s": last_speed, "speed_is": "ground", "hover_s": 0.0}
    if "autoLand" in finish:
        waypoints.append(waypoints[-1].changed(**last_leg, altitude_m=0.0, datum="terrain"))
    elif "gotoFirstWaypoint" in finish:
        waypoints.append(waypoints[0].changed(**last_leg))
    elif "goHome" in finish:
        notes.append("The return to the take-off point is left out too.")
    return validated(Route, {"waypoints": waypoints, "notes": notes})


def _waypoints(folder: XmlElement) -> tuple[list[Waypoint], float | None]:
    """Return a wayline's waypoints, and the speed after the last."""
    mode = folder.one("executeHeightMode")
    if mode.text.lower() not in _DATUMS:
        raise mode.error(
            f"the executeHeightMode {mode.text!r:.40} is unknown. Use relativeToStartPoint, WGS84 "
            "or realTimeFollowSurface."
        )
    placemarks = {x.one("index").number(): x for x in folder.all("Placemark")}
    if not placemarks or len(placemarks) < len(folder.all("Placemark")):
        raise folder.error("a wayline needs waypoints, each with its own index. Export it again.")
    indices = sorted(placemarks)
    waypoints = []
    speed = None
    for index, hover in zip(indices, _hovers(folder, np.array(indices)), strict=True):
        placemark = placemarks[index]
        positions = kml_positions(placemark.one("Point"))
        if len(positions) != 1:
            raise placemark.error("a waypoint needs one position: longitude, latitude.")
        longitude, latitude, *_ = positions[0]
        waypoint = checked_waypoint(
            lat_lon_deg=[latitude, longitude],
            altitude_m=placemark.one("executeHeight").number(),
            datum=_DATUMS[mode.text.lower()],
            speed_m_s=speed,
            speed_is="ground",
            hover_s=hover,
            number=index,
        )
        waypoints.append(waypoint)
        speed = _speed_from(placemark, folder)
    return waypoints, speed


def _speed_from(placemark: XmlElement, folder: XmlElement) -> float | None:
    """Return the speed of the leg that starts at a waypoint."""
    own = [] if "1" in _texts(placemark, "useGlobalSpeed") else placemark.all("waypointSpeed")
    speeds = [element.number() for element in own + folder.all("autoFlightSpeed")]
    return next(filter(None, speeds), None)  # 0 stands for none


def _hovers(folder: XmlElement, indices: FloatArray) -> FloatArray:
    """Return the time of the hover actions at the waypoints with these indices."""
    hovers = np.zeros(len(indices))
    for group in _below(folder, "Placemark", "actionGroup"):
        times = _below(group, "action", "actionActuatorFuncParam", "hoverTime")
        if times:
            first = group.one("actionGroupStartIndex").number()
            last = group.one("actionGroupEndIndex").number()
            hovers[(indices >= first) & (indices <= last)] += sum(x.number() for x in times)
    return hovers
