"""Writes shapes, given in metres east and north of an origin, as GeoJSON and KML."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np
import shapely

from phugoid.math import FloatArray
from phugoid.world.geodesy import to_lat_lon, wrap_longitude

DECIMALS = 7
_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_KML = "http://www.opengis.net/kml/2.2"
# Edges are cut this short, in metres, since a straight one is curved in degrees.
_PIECE = 500.0


@dataclass(frozen=True)
class Feature:
    """A Shapely geometry with a name, a colour such as ``"#0072b2"``, and facts about it."""

    name: str
    shape: shapely.Geometry
    colour: str
    properties: Mapping[str, Any] = field(default_factory=dict)


def placed(
    features: Iterable[Feature], origin_lat_lon: Sequence[float], elevation: float
) -> list[Feature]:
    """Return features in degrees, without those that are empty."""
    moved = [
        replace(feature, shape=in_degrees(feature.shape, origin_lat_lon, elevation))
        for feature in features
        if not feature.shape.is_empty
    ]
    return [feature for feature in moved if not feature.shape.is_empty]


def in_degrees(
    shape: shapely.Geometry, origin_lat_lon: Sequence[float], elevation: float
) -> shapely.Geometry:
    """Return a shape in longitude and latitude, cut at the date line (RFC 7946)."""
    middle = float(wrap_longitude(origin_lat_lon[1]))

    def converted(points: FloatArray) -> FloatArray:
        latitude, longitude = to_lat_lon(points[:, 0], points[:, 1], origin_lat_lon, elevation)
        return np.column_stack([middle + wrap_longitude(longitude - middle), latitude])

    def rounded(points: FloatArray) -> FloatArray:
        longitude = wrap_longitude(points[:, 0].round(DECIMALS))
        return np.column_stack([longitude, points[:, 1]]).round(DECIMALS)

    if not shapely.get_dimensions(shape):
        return shapely.transform(shapely.transform(shape, converted), rounded)
    if shapely.get_dimensions(shape) == 1:
        return _cut_line(shapely.transform(shape, converted))
    if not shape.area:  # as is the ellipse of landings that do not scatter
        return shapely.Polygon()
    mended = shapely.make_valid(shapely.transform(shapely.segmentize(shape, _PIECE), converted))
    # Lines that came with the area, or of its mending, cannot be cut along with it.
    whole = shapely.MultiPolygon(
        [x for x in shapely.get_parts(shapely.get_parts(mended)) if x.area]
    )
    parts = []
    for turn in (-360.0, 0.0, 360.0):
        moved = shapely.transform(whole, lambda x, turn=turn: x + np.array([turn, 0.0]))
        inside = shapely.intersection(
            moved, shapely.box(-180, -90, 180, 90), grid_size=10.0**-DECIMALS
        )
        parts += [x for x in shapely.get_parts(inside) if x.area]
    area = parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)
    return shapely.orient_polygons(shapely.transform(area, lambda x: x.round(DECIMALS)))


def _cut_line(line: shapely.Geometry) -> shapely.Geometry:
    """Cut a line whose longitudes run past ±180°. Clipping leaves its loops whole."""
    parts = []
    for turn in (-360.0, 0.0, 360.0):
        moved = shapely.transform(line, lambda x, turn=turn: x + np.array([turn, 0.0]))
        inside = shapely.get_parts(shapely.clip_by_rect(moved, -180, -90, 180, 90))
        parts += [x for x in inside if x.length]
    whole = parts[0] if len(parts) == 1 else shapely.MultiLineString(parts)
    return shapely.transform(whole, lambda x: x.round(DECIMALS))


def write_geojson(path: Path, features: Sequence[Feature], about: Mapping[str, Any]) -> None:
    """Write features that are in degrees. ``about`` goes into the member ``phugoid``."""
    listed = [
        {
            "type": "Feature",
            "properties": {"name": x.name, **x.properties, "stroke": x.colour, "fill-opacity": 0.1},
            "geometry": shapely.geometry.mapping(x.shape),
        }
        for x in features
    ]
    document = {"type": "FeatureCollection", "phugoid": about, "features": listed}
    path.write_text(json.dumps(document, allow_nan=False), encoding="utf-8")


def write_kml(path: Path, features: Sequence[Feature], about: Mapping[str, Any]) -> None:
    """Write features that are in degrees. ``about`` becomes the document's extended data."""
    root = Element("kml", xmlns=_KML)
    document = SubElement(root, "Document")
    _add(document, "name", about.get("title") or "Landing dispersion")
    _add_data(document, about)
    for feature in features:
        _add_placemark(document, feature)
    ElementTree(root).write(path, encoding="UTF-8", xml_declaration=True)


def _add_placemark(document: Element, feature: Feature) -> None:
    placemark = SubElement(document, "Placemark")
    is_cloud = feature.shape.geom_type == "MultiPoint"
    _add(placemark, "name", feature.name)
    _add(placemark, "visibility", "0" if is_cloud else "1")
    style = SubElement(placemark, "Style")
    _add(SubElement(style, "IconStyle"), "scale", "0.3" if is_cloud else "1")
    red, green, blue = re.findall(r"\w\w", feature.colour)
    line = SubElement(style, "LineStyle")
    _add(line, "color", f"ff{blue}{green}{red}")
    _add(line, "width", "2")
    _add(SubElement(style, "PolyStyle"), "color", f"20{blue}{green}{red}")
    _add_data(placemark, feature.properties)
    parts = shapely.get_parts(feature.shape)
    holder = SubElement(placemark, "MultiGeometry") if len(parts) > 1 else placemark
    for part in parts:
        _add_geometry(holder, part)


def _add(parent: Element, tag: str, text: str) -> None:
    # Map viewers take the text of a KML element for HTML, even when it is escaped as XML.
    SubElement(parent, tag).text = _NOT_IN_XML.sub("?", text).replace("<", "‹").replace(">", "›")


def _add_data(parent: Element, facts: Mapping[str, Any]) -> None:
    extended = SubElement(parent, "ExtendedData")
    for name, value in facts.items():
        if isinstance(value, str):
            text = value
        else:
            text = json.dumps(value).replace("<", "\\u003c").replace(">", "\\u003e")
        _add(SubElement(extended, "Data", name=name), "value", text)


def _add_geometry(parent: Element, part: shapely.Geometry) -> None:
    shape = SubElement(parent, part.geom_type)
    if part.geom_type != "Polygon":
        _add_coordinates(shape, part)
        return
    _add_coordinates(SubElement(SubElement(shape, "outerBoundaryIs"), "LinearRing"), part.exterior)
    for hole in part.interiors:
        _add_coordinates(SubElement(SubElement(shape, "innerBoundaryIs"), "LinearRing"), hole)


def _add_coordinates(parent: Element, line: shapely.Geometry) -> None:
    positions = (f"{x:.{DECIMALS}f},{y:.{DECIMALS}f}" for x, y in line.coords)
    _add(parent, "coordinates", " ".join(positions))
