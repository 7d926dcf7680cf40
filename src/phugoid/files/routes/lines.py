"""Reads a route that was drawn as a line, in KML, GPX or GeoJSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from phugoid.errors import InputError
from phugoid.files.boundary import element_name, in_geojson, kml_positions, listed_names, plain_name
from phugoid.files.routes.mission import checked_waypoint
from phugoid.files.xml_tree import XmlElement
from phugoid.operation import MAX_LEGS, Datum, Route

_Line = TypeVar("_Line")

_KML_DATUMS: dict[str, Datum | None] = {
    "absolute": "msl",
    "relativetoground": "terrain",
    "relativetoseafloor": "terrain",
    "clamptoground": None,
    "clampedtoground": None,  # before KML 2.1
    "clamptoseafloor": None,
}


def chosen_line(lines: Sequence[tuple[str, _Line]], name: str | None) -> _Line:
    """Return the only line, or the named one. One without a name of its own gets its number."""
    if not lines:
        raise InputError("there is no line in it. Draw the route as one line or path, and save it.")
    uses = Counter(label.casefold() for label, _ in lines)
    labels = [
        label if label and uses[label.casefold()] == 1 else f"{label or 'line'} {number}"
        for number, (label, _) in enumerate(lines, start=1)
    ]
    if name is None and len(lines) == 1:
        return lines[0][1]
    if name is None:
        raise InputError(
            f"it has {len(lines)} lines: {listed_names(labels)}. Choose one with "
            "operation.route.name (in Python, name=)."
        )
    for label, (_, line) in zip(labels, lines, strict=True):
        if label.casefold() == plain_name(name).casefold():
            return line
    raise InputError(f"there is no line named {name!r:.60}. It has {listed_names(labels)}.")


def _route_along(positions: list[list[float]], datum: Datum | None, notes: list[str]) -> Route:
    """Return the route through rows of longitude, latitude and, with a datum, altitude."""
    if not 2 <= len(positions) <= MAX_LEGS:
        raise InputError(
            f"a line needs from 2 to {MAX_LEGS} points, and this has {len(positions)}. Draw it "
            "again, or simplify it."
        )
    waypoints = []
    for number, (longitude, latitude, *altitude) in enumerate(positions, start=1):
        if datum and not altitude:
            raise InputError(f"point {number} has no altitude. Give one for each point, or none.")
        waypoint = checked_waypoint(
            lat_lon_deg=[latitude, longitude],
            altitude_m=altitude[0] if datum else None,
            datum=datum,
            number=number,
        )
        waypoints.append(waypoint)
    return Route(waypoints=waypoints, notes=notes)


def read_kml_line(root: XmlElement, name: str | None) -> Route:
    """Return the route of a ``LineString``."""
    line = chosen_line(list(_line_strings(root, "")), name)
    modes = [mode.text for mode in line.all("altitudeMode")]
    mode = modes[-1] if modes else "clampToGround"
    if mode.lower() not in _KML_DATUMS:
        raise line.error(
            f"the altitudeMode {mode!r:.40} is unknown. Use absolute, relativeToGround or "
            "clampToGround."
        )
    if any(offset.number() for offset in line.all("altitudeOffset")):
        raise line.error("an altitudeOffset is not supported. Add it to the line's altitudes.")
    datum = _KML_DATUMS[mode.lower()]
    positions = kml_positions(line)
    if not any(any(position[2:]) for position in positions):
        return _route_along(positions, None, [])
    notes = [] if datum else ["The line is clamped to the ground, so its altitudes are not used."]
    return _route_along(positions, datum, notes)


def _line_strings(element: XmlElement, name: str) -> Iterator[tuple[str, XmlElement]]:
    if element.tag == "LineString":
        yield name, element
    for child in element.children:
        yield from _line_strings(child, element_name(child) if child.tag == "Placemark" else name)


def read_gpx_line(root: XmlElement, name: str | None, *, ele_is_altitude: bool) -> Route:
    """Return the route of an ``rte``, or of a ``trk`` with its segments joined."""
    lines = [(element_name(x), x) for x in root.all("rte", "trk") if _gpx_points(x)]
    line = chosen_line(lines, name)
    points = _gpx_points(line)
    positions = []
    for point in points:
        longitude = point.number_attribute("lon")
        latitude = point.number_attribute("lat")
        if longitude is None or latitude is None:
            raise point.error(f"<{point.tag}> needs the attributes lat and lon.")
        altitude = [x.number() for x in point.all("ele")] if ele_is_altitude else []
        positions.append([longitude, latitude, *altitude])

    notes = []
    if len(line.all("trkseg")) > 1:
        notes.append("The track's segments are joined by straight legs.")
    if not ele_is_altitude and any(point.all("ele") for point in points):
        notes.append(
            "The file's elevations are not used, since they are often the ground's. If they are "
            "the flight's, set operation.route.ele_is_altitude."
        )
    return _route_along(positions, "msl" if ele_is_altitude else None, notes)


def _gpx_points(line: XmlElement) -> list[XmlElement]:
    return line.all("rtept") + [x for segment in line.all("trkseg") for x in segment.all("trkpt")]


def read_geojson_line(document: Any, name: str | None) -> Route:
    """Return the route of a ``LineString``."""
    lines = [(shape.name, shape.rings[0]) for shape in in_geojson(document) if not shape.is_polygon]
    notes = ["Any altitudes in the GeoJSON file are not used, since writers differ on their datum."]
    return _route_along(chosen_line(lines, name), None, notes)
