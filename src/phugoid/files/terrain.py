"""Reads a terrain grid: an ESRI ASCII grid, or a table of x, y and z."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from phugoid.errors import InputError, unknown_name
from phugoid.files.cells import NumberStyle
from phugoid.files.table import Column, Table
from phugoid.files.text import MEGABYTE, FileName, read_text
from phugoid.math import FloatArray, Value
from phugoid.schema.units import convert
from phugoid.world.geodesy import to_east_north, to_lat_lon
from phugoid.world.ground import Terrain

__all__ = ["read_terrain"]

Coordinates: TypeAlias = Literal["metres", "degrees"]
Origin: TypeAlias = Sequence[float] | None

MAX_BYTES = 256 * MEGABYTE
MAX_POINTS = 4_000_000
"""Kept around the origin. The file itself may have more."""

_NO_DATA = (-9999.0, -32767.0, -32768.0, -99999.0)
_ELEVATIONS = (-1000.0, 9000.0)
# Holes are filled only where data lies within this many cells.
_SMALL_HOLE = 2.0
# No survey is finer than this in metres, and few in degrees are coarser.
_FINEST_CELL = 0.05
# The frame is flat, and a grid further off than this is in some map projection.
_REACH_M = 200e3
_LARGEST_NUMBER = 1e9
_ESRI_KEY = re.compile(
    r"\s*(ncols|nrows|[xy]llcorner|[xy]llcenter|cellsize|d[xy]|nodata_value)[ \t]+(\S+)", re.I
)


class _Grid(NamedTuple):
    """Rising axes, and elevations with a row for each y and NaN for no data."""

    x: FloatArray
    y: FloatArray
    z: FloatArray


def read_terrain(
    file: FileName,
    *,
    origin_lat_lon_deg: Origin = None,
    coordinates: Coordinates | None = None,
    radius_m: float | None = None,
    elevation_unit: str | None = None,
    no_data_elevation_m: float | None = None,
) -> tuple[Terrain, list[str]]:
    """Return the ground around the origin, and notes on any cells that were filled.

    Parameters
    ----------
    origin_lat_lon_deg
        Needed for a grid in degrees, which is resampled in metres east and north of it.
    coordinates
        Needed only if the numbers could be either local metres or longitude and latitude.
    radius_m
        Keep only this far east, west, north and south of the origin.
    elevation_unit
        If the file does not state it. The default is metres.
    no_data_elevation_m
        For cells without data, such as 0 for the sea. Otherwise small holes take the nearest
        elevation and large ones are refused.
    """
    if coordinates not in (None, "metres", "degrees"):
        raise unknown_name("kind of coordinates", str(coordinates), ("metres", "degrees"))
    text, origin = read_text(file, limit=MAX_BYTES), origin_lat_lon_deg
    if _ESRI_KEY.match(text):
        grid, stated = _read_esri(text, file, elevation_unit or "m"), None
    else:
        grid, stated = _read_points(Table(text, file), elevation_unit)
    if stated and coordinates not in (None, stated):
        raise InputError(f"{file} is in {stated}, not {coordinates}. Leave out coordinates.")
    geographic = (stated or coordinates or _evident_coordinates(grid, origin, file)) == "degrees"
    local = _local_axes(grid, origin, file) if geographic else (grid.x, grid.y)
    if max(abs(axis).min() for axis in local) > _REACH_M:
        raise InputError(
            f"{file} lies far from the origin, so it seems to be in a map projection such as UTM. "
            "Export it in degrees (EPSG:4326), or in metres east and north of the origin."
        )
    columns, rows = (_window(axis, radius_m or _REACH_M) for axis in local)
    grid = _Grid(grid.x[columns], grid.y[rows], grid.z[rows, columns])
    if grid.z.size > MAX_POINTS:
        raise InputError(
            f"{file} has {grid.z.size} points; the limit is {MAX_POINTS}. Give radius_m to keep "
            "those around the origin."
        )
    notes = _fill(grid.z, no_data_elevation_m, file)
    east, north = local[0][columns], local[1][rows]
    if min(np.diff(east).min(), np.diff(north).min()) <= 0:
        raise InputError(f"{file}: the cells have no size, or lie at a pole. Check the grid.")
    elevation = _resampled(grid, east, north, origin) if geographic else grid.z
    terrain = Terrain(
        east_m=east.tolist(),
        north_m=north.tolist(),
        elevation_m=elevation.tolist(),
        source=Path(file).name,
    )
    return terrain, notes


def _read_esri(text: str, file: FileName, unit: str) -> _Grid:
    number = NumberStyle(".").number
    header: dict[str, float] = {}
    parts: list[FloatArray] = []
    # ArcGIS writes decimal commas where they are the custom, and never groups digits.
    for line, row in enumerate(io.StringIO(text.replace(",", ".")), 1):
        try:
            if not parts and (key := _ESRI_KEY.match(row)):
                header[key[1].lower()] = number(key[2])
            elif cells := row.split():
                try:
                    parts.append(np.array(cells, float))
                except ValueError:
                    parts.append(np.array(list(map(number, cells))))
        except InputError as error:
            raise InputError(f"{file}, line {line}: {error}") from None

    def entry(*keys: str) -> float:
        value = next((header[key] for key in keys if key in header), np.nan)
        if not abs(value) <= _LARGEST_NUMBER:
            raise InputError(f"{file} has no usable {keys[0]} in its header. Export it again.")
        return value

    width, height, found = entry("ncols"), entry("nrows"), sum(map(len, parts))
    if min(width, height) < 2 or width % 1 or height % 1 or found != width * height:
        raise InputError(
            f"{file} has {found} elevations, but its header says {width:g} by {height:g}; 2 by 2 "
            "is the least. If the file is cut off, save it again."
        )
    axes = []
    for name, count in (("x", width), ("y", height)):
        inset = 0.5 if f"{name}llcorner" in header else 0.0  # a value belongs to its cell's centre
        if (size := entry("cellsize", f"d{name}")) <= 0:
            raise InputError(f"{file}: cellsize must be positive. Export it again.")
        axes.append(entry(f"{name}llcorner", f"{name}llcenter") + size * (np.arange(count) + inset))
    z = np.concatenate(parts).reshape(int(height), -1)[::-1]
    z[np.isin(z, _NO_DATA) | np.isclose(z, header.get("nodata_value", np.nan), 1e-6, 0)] = np.nan
    return _Grid(axes[0], axes[1], convert(z, unit, "m"))


def _read_points(table: Table, unit: str | None) -> tuple[_Grid, Coordinates | None]:
    if not table.has_header and len(table.columns) == 3:
        x, y, z = table.columns
    else:
        x = table.column("x", "east", "easting", "longitude", "lon", "long", "lng")
        y = table.column("y", "north", "northing", "latitude", "lat")
        z = table.column("z", "elevation", "elev", "height", "altitude", "alt")
    kinds = {_kind(x), _kind(y)} - {None}
    if len(kinds) > 1:
        raise InputError(f"{table.file} mixes degrees and metres. {table.describe()}")
    table.load([x, y, z])
    (east, column), (north, row) = (
        np.unique(
            table.numbers(c, "m" if _kind(c) == "metres" and c.unit else None), return_inverse=True
        )
        for c in (x, y)
    )
    if max(abs(east).max(), abs(north).max()) > _LARGEST_NUMBER:
        raise InputError(f"{table.file} has a coordinate that is not on Earth. Correct it.")
    given = unit or (None if z.unit else "m")
    values = table.numbers(z, "m", given=given, allow_missing=True, missing=_NO_DATA)
    if min(len(east), len(north)) < 2 or len(east) * len(north) > 2 * len(table):
        raise InputError(
            f"{table.file}: its {len(table)} points do not form a grid of at least 2 by 2; they "
            f"have {len(east)} different x and {len(north)} different y. Export a regular grid."
        )
    grid = np.full((len(north), len(east)), np.nan)
    grid[row, column] = values
    if (differs := (grid[row, column] != values) & ~np.isnan(values)).any():
        raise table.error(int(differs.argmax()), "this point has a second elevation. Keep one.")
    if kinds == {"degrees"} and east[-1] - east[0] > 180:  # across the date line
        order = np.argsort(east % 360)
        east, grid = (east % 360)[order], grid[:, order]
    return _Grid(east, north, grid), next(iter(kinds), None)


def _kind(column: Column) -> Coordinates | None:
    if column.unit == "deg" or column.name.startswith("l"):
        return "degrees"
    return "metres" if column.unit or column.name[0] in "en" else None


def _evident_coordinates(grid: _Grid, origin: Origin, file: FileName) -> Coordinates:
    if abs(grid.x).max() > 360 or abs(grid.y).max() > 90:
        return "metres"
    if grid.y[1] - grid.y[0] < _FINEST_CELL:
        return "degrees"
    if origin is None and grid.x[0] <= 0 <= grid.x[-1] and grid.y[0] <= 0 <= grid.y[-1]:
        return "metres"
    raise InputError(
        f'{file} could be in metres or in degrees. Give coordinates = "metres" or "degrees".'
    )


def _local_axes(grid: _Grid, origin: Origin, file: FileName) -> tuple[FloatArray, FloatArray]:
    """Distances of the grid's lines from the origin, along the parallel and meridian there."""
    if origin is None:
        raise InputError(
            f"{file} is in degrees. Give origin_lat_lon_deg, to place the flight on it."
        )
    latitude, longitude = origin[0], _near(origin[1], grid.x)
    for value, axis in ((latitude, grid.y), (longitude, grid.x)):
        margin = (axis[1] - axis[0]) / 2
        if not axis[0] - margin <= value <= axis[-1] + margin:
            raise InputError(
                f"{file} covers latitudes {grid.y[0]:g} to {grid.y[-1]:g} and longitudes "
                f"{grid.x[0]:g} to {grid.x[-1]:g}, but the origin is at {origin[0]:g}, "
                f"{origin[1]:g}. Check both; in the file, x is the longitude."
            )
    step = 1e-4
    east, _ = to_east_north(latitude, longitude + step, origin)
    _, north = to_east_north(latitude + step, longitude, origin)
    return (grid.x - longitude) * east / step, (grid.y - latitude) * north / step


def _near(longitude: Value, axis: FloatArray) -> Value:
    """The same longitude, in the turn of the circle that the axis uses."""
    return longitude - 360 * np.round((longitude - axis.mean()) / 360)


def _window(axis: FloatArray, radius: float) -> slice:
    first = int(np.clip(np.searchsorted(axis, -radius, "right") - 1, 0, len(axis) - 2))
    return slice(first, max(int(np.searchsorted(axis, radius)) + 1, first + 2))


def _fill(z: FloatArray, fallback: float | None, file: FileName) -> list[str]:
    """Fill the cells without data, in place."""
    holes, notes = np.isnan(z), []
    if holes.any() and fallback is not None:
        z[holes] = fallback
        notes.append(f"{holes.sum()} terrain cells without data are taken as {fallback:g} m.")
    elif holes.any():
        from scipy.ndimage import distance_transform_edt

        distance, nearest = distance_transform_edt(holes, return_indices=True)
        if holes.all() or distance.max() > _SMALL_HOLE:
            raise InputError(
                f"{file} has {holes.sum()} cells without data, too many together to fill. Give "
                "no_data_elevation_m (0 for the sea), or a radius_m that leaves them out."
            )
        z[:] = z[tuple(nearest)]
        notes.append(f"{holes.sum()} terrain cells without data take the nearest elevation.")
    if (wrong := z[(z < _ELEVATIONS[0]) | (z > _ELEVATIONS[1])]).size:
        raise InputError(
            f"{file} has an elevation of {wrong[0]:g} m. If it is in feet, give elevation_unit = "
            '"ft"; if it stands for no data, write -9999.'
        )
    return notes


def _resampled(grid: _Grid, east: FloatArray, north: FloatArray, origin: Origin) -> FloatArray:
    """Meridians converge, so away from the origin the grid's points are not on local lines."""
    from scipy.ndimage import map_coordinates

    assert origin is not None
    elevation = float(grid.z[abs(north).argmin(), abs(east).argmin()])
    latitude, longitude = to_lat_lon(east, north[:, None], origin, elevation)
    places = [
        np.interp(values, axis, np.arange(len(axis)))
        for values, axis in ((latitude, grid.y), (_near(longitude, grid.x), grid.x))
    ]
    return np.asarray(map_coordinates(grid.z, places, order=1, mode="nearest").round(3))
