"""Reads a boundary from GeoJSON, KML or KMZ, and lays it out in metres around an origin."""

from __future__ import annotations

import io
import itertools
import math
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from phugoid.errors import InputError
from phugoid.files.documents import parse_json
from phugoid.files.elements import Element, parse_xml
from phugoid.files.text import MEGABYTE, FileName, decode, read_bytes
from phugoid.math import FloatArray
from phugoid.world.geodesy import to_east_north

Rings: TypeAlias = list[list[list[float]]]
"""A polygon: its outline and then its holes, each a list of (longitude, latitude) in degrees."""

MAX_BYTES, MAX_VERTICES = 32 * MEGABYTE, 200_000
REACH_DEG = 10.0
"""What lies further from the origin, about 1100 km, counts as outside the boundary."""

# An edge is straight in degrees and so curved in metres. Pieces this long stray by a centimetre.
_PIECE_DEG = 0.005
_WGS84 = re.compile(r"CRS:?84|4326|4979|4258|4269", re.I)


def read_boundary(file: FileName) -> list[Rings]:
    """Return every polygon of a file; or, if it has none, every line that closes on itself."""
    content = read_bytes(file, limit=MAX_BYTES)
    text = decode(_unzipped(content, file) if content.startswith(b"PK") else content, file)
    is_xml = text.lstrip().startswith("<")
    document = None if is_xml else parse_json(text, file)
    try:
        found = list(_in_kml(parse_xml(text)) if is_xml else _in_geojson(document))
        polygons = [rings for kind, rings in found if kind == "polygon"]
        polygons = polygons or [x for _, x in found if len(x[0]) > 3 and x[0][0] == x[0][-1]]
        if not polygons:
            raise InputError("there is no polygon in it. Draw the area as a polygon, and save it.")
        shapes_of(polygons)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    return polygons


def _unzipped(content: bytes, file: FileName) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            name = next(x for x in archive.namelist() if x.lower().endswith(".kml"))
            with archive.open(name) as member:
                if len(inner := member.read(MAX_BYTES + 1)) <= MAX_BYTES:
                    return inner
    except (zipfile.BadZipFile, StopIteration, RuntimeError, EOFError, zlib.error):
        pass
    raise InputError(
        f"{file} is an archive without a readable KML file of at most {MAX_BYTES // MEGABYTE} MB. "
        "Save the boundary as KML or GeoJSON."
    )


def _in_geojson(node: Any) -> Iterator[tuple[str, Rings]]:
    if isinstance(node, list):
        for entry in node:
            yield from _in_geojson(entry)
    if not isinstance(node, dict):
        return
    members = {key.lower(): value for key, value in node.items()}
    if members.get("crs") and not _WGS84.search(str(members["crs"])):
        raise InputError("its crs is not WGS84. Export it in longitude and latitude (EPSG:4326).")
    kind, coordinates = str(members.get("type")).lower(), members.get("coordinates")
    if (simple := kind.removeprefix("multi")) in ("polygon", "linestring"):
        for part in _entries(coordinates) if kind != simple else [coordinates]:
            rings = _entries(part) if simple == "polygon" else [part]
            yield simple, [list(map(_position, _entries(ring))) for ring in rings]
    for key in ("features", "geometry", "geometries"):
        yield from _in_geojson(members.get(key))


def _entries(value: Any) -> list[Any]:
    if not (isinstance(value, list) and value):
        raise InputError(
            f"{value!r:.40} stands where a list is needed. A Polygon's coordinates are a list of "
            "rings, each a list of [longitude, latitude]."
        )
    return value


def _position(value: Any) -> list[float]:
    try:
        if len(_entries(value)) in (2, 3, 4) and bool not in map(type, value):
            return [float(value[0]), float(value[1])]
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{value!r:.60} is not a position. Write longitude, then latitude.")


def _in_kml(element: Element) -> Iterator[tuple[str, Rings]]:
    if element.tag == "Polygon":
        sides = [element.one("outerBoundaryIs"), *element.all("innerBoundaryIs")]
        if not sides[0].all("LinearRing"):
            raise element.error("<outerBoundaryIs> needs a <LinearRing>.")
        yield "polygon", [_kml_ring(ring) for side in sides for ring in side.all("LinearRing")]
    elif element.tag in ("LineString", "LinearRing"):
        yield "linestring", [_kml_ring(element)]
    else:
        for child in element.children:
            yield from _in_kml(child)


def _kml_ring(element: Element) -> list[list[float]]:
    coordinates = element.one("coordinates")
    tuples = " ".join(coordinates.text.split()).replace(" ,", ",").replace(", ", ",").split()
    try:
        # Four fields would be two numbers with decimal commas.
        return [_position(each.split(",") if each.count(",") < 3 else each) for each in tuples]
    except InputError as error:
        raise coordinates.error(str(error)) from None


def polygon_of(rings: Sequence[Any], name: str) -> Any:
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


def shapes_of(polygons: Sequence[Rings]) -> list[Any]:
    """Check polygons in degrees, and return them with no jump at the date line."""
    if sum(len(ring) for rings in polygons for ring in rings) > MAX_VERTICES:
        raise InputError(f"a boundary may have {MAX_VERTICES} corners. Simplify it.")
    shapes = []
    for number, rings in enumerate(polygons, start=1):
        joined: list[FloatArray] = []
        for ring in rings:
            joined.append(_continuous(ring, joined[0] if joined else None))
        shapes.append(polygon_of(joined, f"polygon {number}"))
    return shapes


def _continuous(ring: Sequence[Sequence[float]], outline: FloatArray | None) -> FloatArray:
    points = np.array([*ring, *ring[:1]], dtype=float).reshape(-1, 2)
    if (wrong := ~(np.abs(points) <= (360, 90)).all(axis=1)).any():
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
    if outline is not None and points.size and outline.size:
        middle = (outline[:, 0].min() + outline[:, 0].max()) / 2
        points[:, 0] -= 360 * np.round((points[0, 0] - middle) / 360)
    return points


def in_metres(polygons: Sequence[Rings], origin_lat_lon: Sequence[float], elevation: float) -> Any:
    """Return the union of polygons in the plane of east and north at an origin."""
    import shapely

    latitude, longitude = origin_lat_lon
    across = min(REACH_DEG / math.cos(math.radians(min(abs(latitude), 89.0))), 180.0)
    near = shapely.box(
        longitude - across, latitude - REACH_DEG, longitude + across, latitude + REACH_DEG
    )
    shapes = shapes_of(polygons)
    copies = [
        shapely.transform(shape, lambda points, turn=turn: points + np.array([turn, 0.0]))
        for shape, turn in itertools.product(shapes, (-720, -360, 0, 360, 720))
        if abs(np.clip(longitude - turn, *shape.bounds[::2]) + turn - longitude) <= across
    ]
    area = shapely.intersection(shapely.union_all(shapely.make_valid(copies)), near)
    if area is None or not area.area:
        corner = polygons[0][0][0]
        raise InputError(
            f"the boundary, near longitude {corner[0]:g} and latitude {corner[1]:g}, is over 1000 "
            "km from the origin. Boundaries give longitude first, and origin_lat_lon_deg latitude."
        )
    flat = shapely.transform(
        shapely.segmentize(area, _PIECE_DEG),
        lambda x: np.column_stack(to_east_north(x[:, 1], x[:, 0], origin_lat_lon, elevation)),
    )
    return shapely.make_valid(flat, method="structure", keep_collapsed=False)
