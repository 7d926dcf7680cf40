"""Reads a boundary from GeoJSON, KML or KMZ."""

import contextlib
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from phugoid.errors import InputError
from phugoid.files.documents import parse_json
from phugoid.files.formats import Format, format_of
from phugoid.files.text import MEGABYTE, FileName, decode, read_bytes
from phugoid.files.xml_tree import XmlElement, parse_xml
from phugoid.world.boundary import Ring, Rings, overlapping_outlines, shapes_of

__all__ = ["read_boundary"]

MAX_BYTES = 32 * MEGABYTE

_WGS84 = re.compile(r"CRS:?84|4326|4979|4258|4269", re.IGNORECASE)
_ARCHIVE_ERRORS = (zipfile.BadZipFile, RuntimeError, EOFError, zlib.error)
_MOST_NAMES_LISTED = 12


class _DrawnShape(NamedTuple):
    rings: Rings  # a line has one
    is_polygon: bool
    name: str  # of its placemark or feature; empty if that has none


def read_boundary(file: FileName, *, name: str | Sequence[str] | None = None) -> list[Rings]:
    """Read the outline of a landing area.

    Parameters
    ----------
    file
        GeoJSON, KML or KMZ, in longitude and latitude on WGS84. At most 32 MB.
    name
        Of the placemark or feature to take, in any letter case; or several, to join them. By
        default all are joined, but only if no two of different names overlap.

    Returns
    -------
    list
        Every polygon; or, if the file has none, every line that closes on itself. Each is its
        outline and then its holes, as lists of [longitude, latitude], for a `Boundary`.

    Raises
    ------
    InputError
        If the file holds no area, one whose edges cross, or several that leave a choice.

    Examples
    --------
    >>> from pathlib import Path
    >>> text = '{"type": "Polygon", "coordinates": [[[8, 47], [8.1, 47], [8, 47.1]]]}'
    >>> _ = Path("field.geojson").write_text(text)
    >>> read_boundary("field.geojson")
    [[[[8.0, 47.0], [8.1, 47.0], [8.0, 47.1]]]]
    """
    polygons, _ = read_areas(file, name)
    return polygons


def read_areas(file: FileName, name: str | Sequence[str] | None) -> tuple[list[Rings], list[str]]:
    """Return what `read_boundary` does, and a note if areas of several names were joined."""
    content = read_bytes(file, limit=MAX_BYTES)
    if format_of(content) is Format.ZIP:
        content = unzipped(content, file)
    text = decode(content, file)
    is_xml = text.lstrip().startswith("<")
    document = None if is_xml else parse_json(text, file)  # its errors name the file already
    try:
        drawn = list(_in_kml(parse_xml(text)) if is_xml else in_geojson(document))
        areas = [shape for shape in drawn if shape.is_polygon or _is_closed(shape.rings[0])]
        if not areas:
            raise InputError("there is no polygon in it. Draw the area as a polygon, and save it.")
        names = [name] if isinstance(name, str) else name
        if names is not None:
            return [x.rings for each in names for x in _checked(_named(areas, each))], []
        areas = _checked(areas)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    notes = []
    if len({area.name.casefold() for area in areas}) > 1:
        notes.append(
            f"A landing in any of {_listed(areas)} counts as inside the boundary. If one of them "
            "is to be kept out of, list the others in limits.boundary.name."
        )
    return [area.rings for area in areas], notes


def _named(areas: list[_DrawnShape], name: str) -> list[_DrawnShape]:
    found = [area for area in areas if area.name.casefold() == plain_name(name).casefold()]
    if not found:
        hint = f"It has {_listed(areas)}." if any(x.name for x in areas) else "It has no names."
        raise InputError(f"there is no area named {name!r:.60}. {hint}")
    return found


def _checked(areas: list[_DrawnShape]) -> list[_DrawnShape]:
    """Return the polygons, or else the closed lines, if it is clear that they make one area."""
    areas = [area for area in areas if area.is_polygon] or areas
    for first, second, is_nested in overlapping_outlines(shapes_of([x.rings for x in areas])):
        pair = [areas[first], areas[second]]
        if pair[0].name.casefold() != pair[1].name.casefold():
            raise InputError(
                f"the areas {_listed(pair)} overlap. Say which one the vehicle must land in, with "
                "limits.boundary.name (in Python, name=); a list joins several. The file has "
                f"{_listed(areas)}."
            )
        if is_nested:  # joining them would ignore the inner one
            raise InputError(
                f"one area lies inside another, and both are {_listed(pair)}. Give each its own "
                "name and choose one with limits.boundary.name, or remove one."
            )
    return areas


def _listed(areas: list[_DrawnShape]) -> str:
    return listed_names(area.name for area in areas)


def listed_names(names: Iterable[str]) -> str:
    """Return the names of a file's shapes as part of a sentence."""
    texts = [repr(name[:60]) if name else "unnamed" for name in dict.fromkeys(names)]
    if len(texts) > _MOST_NAMES_LISTED:
        texts[_MOST_NAMES_LISTED:] = [f"{len(texts) - _MOST_NAMES_LISTED} more"]
    *others, last = texts
    return f"{', '.join(others)} and {last}" if others else last


def plain_name(name: object) -> str:
    """Return a name as one line of text, with its accents written in one way."""
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


def _is_closed(line: Ring) -> bool:
    return len(line) > 3 and line[0] == line[-1]


def unzipped(content: bytes, file: FileName, endings: Sequence[str] = (".kml",)) -> bytes:
    """Return the first file of a KMZ archive with the first of these endings that any has."""
    with contextlib.suppress(*_ARCHIVE_ERRORS), zipfile.ZipFile(io.BytesIO(content)) as archive:
        names = [x for ending in endings for x in archive.namelist() if x.lower().endswith(ending)]
        if names:
            with archive.open(names[0]) as member:
                kml = member.read(MAX_BYTES + 1)
            if len(kml) <= MAX_BYTES:
                return kml
    raise InputError(
        f"{file} is an archive without a readable KML file of at most {MAX_BYTES // MEGABYTE} MB. "
        "Save it as KML or GeoJSON."
    )


def in_geojson(node: Any, name: str = "") -> Iterator[_DrawnShape]:
    """Yield the polygons and lines of a GeoJSON document."""
    if isinstance(node, list):
        for entry in node:
            yield from in_geojson(entry, name)
    if not isinstance(node, dict):
        return
    members = {key.lower(): value for key, value in node.items()}
    if members.get("crs") and not _WGS84.search(str(members["crs"])):
        raise InputError("its crs is not WGS84. Export it in longitude and latitude (EPSG:4326).")
    kind = str(members.get("type")).lower()
    if "geometry" in members:
        name = _feature_name(members)
    yield from _in_geometry(kind, members.get("coordinates"), name)
    for key in ("features", "geometry", "geometries"):
        yield from in_geojson(members.get(key), name)


def _feature_name(members: dict[str, Any]) -> str:
    given = members.get("properties")
    properties = {key.lower(): x for key, x in given.items()} if isinstance(given, dict) else {}
    return plain_name(properties.get("name") or properties.get("title") or "")


def _in_geometry(kind: str, coordinates: Any, name: str) -> Iterator[_DrawnShape]:
    if kind == "polygon":
        rings = [_geojson_ring(ring) for ring in _entries(coordinates)]
        yield _DrawnShape(rings, is_polygon=True, name=name)
    elif kind == "linestring":
        yield _DrawnShape([_geojson_ring(coordinates)], is_polygon=False, name=name)
    elif kind in ("multipolygon", "multilinestring"):
        for part in _entries(coordinates):
            yield from _in_geometry(kind.removeprefix("multi"), part, name)


def _geojson_ring(positions: Any) -> Ring:
    return [_position(position) for position in _entries(positions)]


def _entries(value: Any) -> list[Any]:
    if not (isinstance(value, list) and value):
        raise InputError(
            f"{value!r:.40} stands where a list is needed. A Polygon's coordinates are a list of "
            "rings, each a list of [longitude, latitude]."
        )
    return value


def _position(value: Any, count: int = 2) -> list[float]:
    """Return the first ``count`` of longitude, latitude, altitude and measure."""
    if isinstance(value, list) and 2 <= len(value) <= 4 and bool not in map(type, value):
        try:
            return [float(number) for number in value[:count]]
        except (TypeError, ValueError, OverflowError):
            pass
    raise InputError(f"{value!r:.60} is not a position. Write longitude, then latitude.")


def element_name(element: XmlElement) -> str:
    """Return what a KML or GPX element is called."""
    return plain_name(" ".join(each.text for each in element.all("name")))


def _in_kml(element: XmlElement, name: str = "") -> Iterator[_DrawnShape]:
    if element.tag == "Placemark":
        name = element_name(element)
    if element.tag == "Polygon":
        rings = element.one("outerBoundaryIs").all("LinearRing")
        if not rings:
            raise element.error("<outerBoundaryIs> needs a <LinearRing>.")
        for hole in element.all("innerBoundaryIs"):
            rings += hole.all("LinearRing")
        yield _DrawnShape([_kml_ring(ring) for ring in rings], is_polygon=True, name=name)
    elif element.tag in ("LineString", "LinearRing"):
        yield _DrawnShape([_kml_ring(element)], is_polygon=False, name=name)
    else:
        for child in element.children:
            yield from _in_kml(child, name)


def _kml_ring(element: XmlElement) -> Ring:
    return [position[:2] for position in kml_positions(element)]


def kml_positions(element: XmlElement) -> list[list[float]]:
    """Return the longitude, latitude and any altitude of each of an element's coordinates."""
    coordinates = element.one("coordinates")
    # Spaces part the positions, except next to a comma.
    positions = " ".join(coordinates.text.split()).replace(" ,", ",").replace(", ", ",").split()
    try:
        # Four fields would be two numbers with decimal commas. Left as text, they are refused.
        return [_position(x.split(",") if x.count(",") < 3 else x, count=3) for x in positions]
    except InputError as error:
        raise coordinates.error(str(error)) from None
