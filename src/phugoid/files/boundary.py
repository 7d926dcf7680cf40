"""Reads a boundary from GeoJSON, KML or KMZ."""

import contextlib
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from phugoid.errors import InputError
from phugoid.files.documents import parse_json
from phugoid.files.text import MEGABYTE, FileName, decode, read_bytes
from phugoid.files.xml_tree import XmlElement, parse_xml
from phugoid.world.boundary import Ring, Rings, shapes_of

__all__ = ["read_boundary"]

MAX_BYTES = 32 * MEGABYTE

_WGS84 = re.compile(r"CRS:?84|4326|4979|4258|4269", re.IGNORECASE)
_ZIP_SIGNATURE = b"PK"
_ARCHIVE_ERRORS = (zipfile.BadZipFile, RuntimeError, EOFError, zlib.error)


class _DrawnShape(NamedTuple):
    rings: Rings  # a line has one
    is_polygon: bool


def read_boundary(file: FileName) -> list[Rings]:
    """Read the outline of a landing area.

    Parameters
    ----------
    file
        GeoJSON, KML or KMZ, in longitude and latitude on WGS84. At most 32 MB.

    Returns
    -------
    list
        Every polygon; or, if the file has none, every line that closes on itself. Each is its
        outline and then its holes, as lists of [longitude, latitude], for a `Boundary`.

    Raises
    ------
    InputError
        If the file holds no area, or one whose edges cross.

    Examples
    --------
    >>> from pathlib import Path
    >>> text = '{"type": "Polygon", "coordinates": [[[8, 47], [8.1, 47], [8, 47.1]]]}'
    >>> _ = Path("field.geojson").write_text(text)
    >>> read_boundary("field.geojson")
    [[[[8.0, 47.0], [8.1, 47.0], [8.0, 47.1]]]]
    """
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
