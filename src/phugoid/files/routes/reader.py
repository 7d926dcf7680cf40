"""`read_route`: finds a file's format, and hands it to that format's reader."""

from typing import Any

from phugoid.errors import InputError
from phugoid.files.boundary import unzipped
from phugoid.files.documents import parse_json
from phugoid.files.formats import Format, format_of
from phugoid.files.routes.dji import is_dji, read_waylines
from phugoid.files.routes.lines import read_geojson_line, read_gpx_line, read_kml_line
from phugoid.files.routes.plan import is_plan, read_plan
from phugoid.files.routes.waypoint_list import HEADER, read_waypoint_list
from phugoid.files.text import MEGABYTE, FileName, decode, read_bytes
from phugoid.files.xml_tree import parse_xml
from phugoid.operation import Route

MAX_BYTES = 32 * MEGABYTE


def read_route(file: FileName, *, name: str | None = None, ele_is_altitude: bool = False) -> Route:
    """Read the route of a flight.

    Parameters
    ----------
    file
        A QGroundControl ``.plan``, a Mission Planner ``.waypoints``, a DJI KMZ, or a line in KML,
        KMZ, GPX or GeoJSON. At most 32 MB, also when unpacked.
    name
        Of the line to take, in any letter case. A file with several needs it.
    ele_is_altitude
        Whether the ``ele`` of a GPX file is the flight's altitude above sea level. By default it
        is not used, since it is often the ground's.

    Returns
    -------
    Route
        With its jumps unrolled. Its ``notes`` list what was left out.

    Raises
    ------
    InputError
        If the file holds no route, several that leave a choice, or an item whose path is unknown.

    Examples
    --------
    >>> from pathlib import Path
    >>> text = '{"type": "LineString", "coordinates": [[8, 47], [8.1, 47]]}'
    >>> _ = Path("route.geojson").write_text(text)
    >>> read_route("route.geojson").origin_lat_lon_deg
    [47.0, 8.0]
    """
    content = read_bytes(file, limit=MAX_BYTES)
    if format_of(content) is Format.ZIP:
        content = unzipped(content, file, endings=("waylines.wpml", ".kml"))
    text = decode(content, file)
    # Its errors name the file already.
    document = parse_json(text, file) if text.lstrip().startswith("{") else None
    try:
        return _route_in(text, document, name, ele_is_altitude)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _route_in(text: str, document: Any, name: str | None, ele_is_altitude: bool) -> Route:
    root = parse_xml(text) if text.lstrip().startswith("<") else None
    if root is not None and root.tag == "gpx":
        return read_gpx_line(root, name, ele_is_altitude=ele_is_altitude)
    if ele_is_altitude:
        raise InputError("ele_is_altitude is for GPX files. Remove it.")
    if root is not None:
        return read_waylines(root, name) if is_dji(root) else read_kml_line(root, name)
    if document is not None and not is_plan(document):
        return read_geojson_line(document, name)
    if document is None and not HEADER.search(text):
        raise InputError(
            f"this is no route: it starts {text.lstrip()[:20]!r}. Give a QGroundControl .plan, "
            "a Mission Planner .waypoints (which starts with QGC WPL 110), a DJI KMZ, or a line in "
            "KML, KMZ, GPX or GeoJSON."
        )
    if name is not None:
        raise InputError("a mission is one route, so there is no name to choose. Remove name.")
    return read_waypoint_list(text) if document is None else read_plan(document)
