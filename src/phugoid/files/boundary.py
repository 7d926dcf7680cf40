"""Reads a boundary from GeoJSON, KML or KMZ, and lays it out in metres around an origin."""

import contextlib
import io
import math
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from phugoid.errors import InputError
from phugoid.files.documents import parse_json
from phugoid.files.text import MEGABYTE, FileName, decode, read_bytes
from phugoid.files.xml_tree import XmlElement, parse_xml
from phugoid.math import FloatArray
from phugoid.world.geodesy import to_east_north

if TYPE_CHECKING:
    import shapely

Ring: TypeAlias = list[list[float]]
"""Corners in order, each as longitude and latitude in degrees."""

Rings: TypeAlias = list[Ring]
"""A polygon: its outline and then its holes."""

MAX_BYTES = 32 * MEGABYTE
MAX_VERTICES = 200_000
REACH_DEG = 10.0
"""What lies further from the origin, about 1100 km, counts as outside the boundary."""

# An edge is straight in degrees and so curved in metres. Pieces this long deviate from their chord
# by a centimetre.
_PIECE_DEG = 0.005
_WGS84 = re.compile(r"CRS:?84|4326|4979|4258|4269", re.IGNORECASE)
_ZIP_SIGNATURE = b"PK"
_ARCHIVE_ERRORS = (zipfile.BadZipFile, RuntimeError, EOFError, zlib.error)


class _DrawnShape(NamedTuple):
    rings: Rings  # a line has one
    is_polygon: bool


def read_boundary(file: FileName) -> list[Rings]:
    """Return every polygon of a file; or, if it has none, every line that closes on itself."""
    content = read_bytes(file, limit=MAX_BYTES)
    if content.startswith(_ZIP_SIGNATURE):
        content = _unzipped(content, file)
    text = decode(content, file)
    is_xml = text.lstrip().startswith("<")
    document = None if is_xml else parse_json(text, file)  # its errors name the file already
    try:
        drawn = list(_in_kml(parse_xml(text)) if is_xml else _in_geojson(document))
        polygons = [shape.rings for shape in drawn if shape.is_polygon]
        if not polygons:
            polygons = [line.rings for line in drawn if _is_closed(line.rings[0])]
        if not polygons:
            raise InputError("there is no polygon in it. Draw the area as a polygon, and save it.")
        shapes_of(polygons)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    return polygons


def _is_closed(line: Ring) -> bool:
    return len(line) > 3 and line[0] == line[-1]


def _unzipped(content: bytes, file: FileName) -> bytes:
    """Return the first KML file of a KMZ archive."""
    with contextlib.suppress(*_ARCHIVE_ERRORS), zipfile.ZipFile(io.BytesIO(content)) as archive:
        names = [name for name in archive.namelist() if name.lower().endswith(".kml")]
        if names:
            with archive.open(names[0]) as member:
                kml = member.read(MAX_BYTES + 1)
            if len(kml) <= MAX_BYTES:
                return kml
    raise InputError(
        f"{file} is an archive without a readable KML file of at most {MAX_BYTES // MEGABYTE} MB. "
        "Save the boundary as KML or GeoJSON."
    )


def _in_geojson(node: Any) -> Iterator[_DrawnShape]:
    if isinstance(node, list):
        for entry in node:
            yield from _in_geojson(entry)
    if not isinstance(node, dict):
        return
    members = {key.lower(): value for key, value in node.items()}
    if members.get("crs") and not _WGS84.search(str(members["crs"])):
        raise InputError("its crs is not WGS84. Export it in longitude and latitude (EPSG:4326).")
    yield from _in_geometry(str(members.get("type")).lower(), members.get("coordinates"))
    for key in ("features", "geometry", "geometries"):
        yield from _in_geojson(members.get(key))


def _in_geometry(kind: str, coordinates: Any) -> Iterator[_DrawnShape]:
    if kind == "polygon":
        yield _DrawnShape([_geojson_ring(ring) for ring in _entries(coordinates)], is_polygon=True)
    elif kind == "linestring":
        yield _DrawnShape([_geojson_ring(coordinates)], is_polygon=False)
    elif kind in ("multipolygon", "multilinestring"):
        for part in _entries(coordinates):
            yield from _in_geometry(kind.removeprefix("multi"), part)


def _geojson_ring(positions: Any) -> Ring:
    return [_position(position) for position in _entries(positions)]


def _entries(value: Any) -> list[Any]:
    if not (isinstance(value, list) and value):
        raise InputError(
            f"{value!r:.40} stands where a list is needed. A Polygon's coordinates are a list of "
            "rings, each a list of [longitude, latitude]."
        )
    return value


def _position(value: Any) -> list[float]:
    """Return longitude and latitude, without any altitude and measure after them."""
    if isinstance(value, list) and 2 <= len(value) <= 4 and bool not in map(type, value):
        try:
            return [float(value[0]), float(value[1])]
        except (TypeError, ValueError, OverflowError):
            pass
    raise InputError(f"{value!r:.60} is not a position. Write longitude, then latitude.")


def _in_kml(element: XmlElement) -> Iterator[_DrawnShape]:
    if element.tag == "Polygon":
        rings = element.one("outerBoundaryIs").all("LinearRing")
        if not rings:
            raise element.error("<outerBoundaryIs> needs a <LinearRing>.")
        for hole in element.all("innerBoundaryIs"):
            rings += hole.all("LinearRing")
        yield _DrawnShape([_kml_ring(ring) for ring in rings], is_polygon=True)
    elif element.tag in ("LineString", "LinearRing"):
        yield _DrawnShape([_kml_ring(element)], is_polygon=False)
    else:
        for child in element.children:
            yield from _in_kml(child)


def _kml_ring(element: XmlElement) -> Ring:
    coordinates = element.one("coordinates")
    # Spaces part the positions, except next to a comma.
    positions = " ".join(coordinates.text.split()).replace(" ,", ",").replace(", ", ",").split()
    try:
        # Four fields would be two numbers with decimal commas. Left as text, they are refused.
        return [_position(x.split(",") if x.count(",") < 3 else x) for x in positions]
    except InputError as error:
        raise coordinates.error(str(error)) from None


def polygon_of(rings: Sequence[Ring | FloatArray], name: str) -> "shapely.Polygon":
    """Return a Shapely polygon, and refuse one whose inside is not clear."""
    import shapely

    if not rings or any(len(np.unique(ring, axis=0)) < 3 for ring in rings):
        raise InputError(f"{name} has a ring of fewer than three corners. Draw it again.")
    polygon = shapely.Polygon(rings[0], rings[1:])
    if not polygon.is_valid:
        raise InputError(
            f"{name} has no clear inside ({shapely.is_valid_reason(polygon)}). List its corners in "
            "order, so that no edges cross, and keep holes inside the outline."
        )
    return polygon


def shapes_of(polygons: Sequence[Rings]) -> "list[shapely.Polygon]":
    """Check polygons in degrees, and return them with no jump at the date line."""
    if sum(len(ring) for rings in polygons for ring in rings) > MAX_VERTICES:
        raise InputError(f"a boundary may have {MAX_VERTICES} corners. Simplify it.")
    shapes = []
    for number, rings in enumerate(polygons, start=1):
        continuous = [_without_jumps(ring) for ring in rings]
        for hole in continuous[1:]:
            _move_to_outline(hole, continuous[0])
        shapes.append(polygon_of(continuous, f"polygon {number}"))
    return shapes


def _without_jumps(ring: Ring) -> FloatArray:
    """Close a ring, and let its longitudes run on past the date line."""
    points = np.array([*ring, *ring[:1]], dtype=float).reshape(-1, 2)
    wrong = ~(np.abs(points) <= (360, 90)).all(axis=1)
    if wrong.any():
        raise InputError(
            f"{points[wrong][0].tolist()} is no longitude and latitude. Give degrees on WGS84, "
            "longitude first."
        )
    steps = np.diff(points[:, 0])
    # An edge from −180 to 180 runs round the world; any other takes the short way.
    turns = np.where(np.abs(steps) == 360, 0, np.round(steps / 360)).cumsum()
    if turns.size and turns[-1]:
        raise InputError("a ring runs round a pole. Cut it along the date line, up to latitude 90.")
    points[1:, 0] -= 360 * turns
    return points


def _move_to_outline(hole: FloatArray, outline: FloatArray) -> None:
    """Shift a hole's longitudes by whole turns, in place, to those of its outline."""
    if hole.size and outline.size:
        middle = (outline[:, 0].min() + outline[:, 0].max()) / 2
        hole[:, 0] -= 360 * np.round((hole[0, 0] - middle) / 360)


def in_metres(
    polygons: Sequence[Rings], origin_lat_lon: Sequence[float], elevation: float
) -> "shapely.Geometry":
    """Return the union of polygons in the plane of east and north at an origin."""
    import shapely

    area = _near_the_origin(shapes_of(polygons), origin_lat_lon)
    if area is None or not area.area:
        corner = polygons[0][0][0]
        raise InputError(
            f"the boundary, near longitude {corner[0]:g} and latitude {corner[1]:g}, is over 1000 "
            "km from the origin. Boundaries give longitude first, and origin_lat_lon_deg latitude."
        )

    def to_plane(points: FloatArray) -> FloatArray:
        east, north = to_east_north(points[:, 1], points[:, 0], origin_lat_lon, elevation)
        return np.column_stack([np.asarray(east), np.asarray(north)])

    flat = shapely.transform(shapely.segmentize(area, _PIECE_DEG), to_plane)
    return shapely.make_valid(flat, method="structure", keep_collapsed=False)


def _near_the_origin(
    shapes: "list[shapely.Polygon]", origin_lat_lon: Sequence[float]
) -> "shapely.Geometry | None":
    """Return what lies within reach, in degrees, in the origin's own turn of the circle."""
    import shapely
    from shapely.affinity import translate

    latitude, longitude = origin_lat_lon
    # In degrees of longitude, which grow shorter towards the poles.
    reach = min(REACH_DEG / math.cos(math.radians(min(abs(latitude), 89.0))), 180.0)
    copies = []
    for shape in shapes:
        west, _, east, _ = shape.bounds
        for shift in (-720, -360, 0, 360, 720):
            if west + shift <= longitude + reach and east + shift >= longitude - reach:
                copies.append(translate(shape, xoff=shift))
    box = shapely.box(
        longitude - reach, latitude - REACH_DEG, longitude + reach, latitude + REACH_DEG
    )
    return shapely.intersection(shapely.union_all(shapely.make_valid(copies)), box)
