"""Reads a terrain file, and lays its grid out in metres around an origin."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import numpy as np

from phugoid.errors import InputError, unknown_name
from phugoid.files.elevation_grids import Coordinates, ElevationGrid, read_elevation_grid
from phugoid.files.text import FileName
from phugoid.math import FloatArray
from phugoid.world.geodesy import to_east_north, to_lat_lon
from phugoid.world.ground import HIGHEST_ELEVATION, LOWEST_ELEVATION, Terrain

__all__ = ["read_terrain"]

MAX_POINTS = 4_000_000
"""Kept around the origin. The file itself may have more."""

# Holes are filled only where data lies within this many cells.
_SMALL_HOLE = 2.0
# No survey is finer than this in metres, and few in degrees are coarser.
_FINEST_CELL = 0.05
# The frame is flat, and a grid further off than this is in some map projection.
_REACH_M = 200e3
# About 10 m: the length of a degree is the same all along it, and round-off is far smaller.
_STEP_DEG = 1e-4


def read_terrain(
    file: FileName,
    *,
    origin_lat_lon_deg: Sequence[float] | None = None,
    coordinates: Coordinates | None = None,
    radius_m: float | None = None,
    elevation_unit: str | None = None,
    no_data_elevation_m: float | None = None,
) -> tuple[Terrain, list[str]]:
    """Return the ground around the origin, and notes on any cells that were filled.

    Parameters
    ----------
    file
        An ESRI ASCII grid, or a table of the points of a rectangular grid in any order, with the
        columns ``x,y,z``, ``east,north,elevation`` or ``lon,lat,elevation``. At most 256 MB.
    origin_lat_lon_deg
        Needed for a grid in degrees, which is resampled in metres east and north of it.
    coordinates
        ``"metres"`` or ``"degrees"``. Needed only if the numbers could be either.
    radius_m
        Keep only this far east, west, north and south of the origin; by default 200 km. At most
        4 million points may remain.
    elevation_unit
        Such as ``"ft"``, if the file does not state it. The default is metres.
    no_data_elevation_m
        For cells without data, such as 0 for the sea. Otherwise small holes take the nearest
        elevation and large ones are refused.

    Returns
    -------
    terrain : Terrain
        Elevations above sea level, on lines east and north of the origin, all in m.
    notes : list of str
        A sentence on the cells that were filled, if any were.

    Raises
    ------
    InputError
        If the file is no whole grid, lies far from the origin, or leaves open a choice that the
        arguments do not make.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("hill.csv").write_text("east,north,z\\n0,0,10\\n100,0,20\\n0,50,10\\n100,50,20\\n")
    >>> terrain, notes = read_terrain("hill.csv")
    >>> float(terrain.table()(25.0, 0.0)), notes
    (12.5, [])
    """
    if coordinates is not None and coordinates not in get_args(Coordinates):
        raise unknown_name("kind of coordinates", str(coordinates), get_args(Coordinates))
    grid = read_elevation_grid(file, elevation_unit)
    geographic_origin = _geographic_origin(grid, coordinates, origin_lat_lon_deg, file)
    east, north = _local_axes(grid, geographic_origin, file)
    if max(abs(east).min(), abs(north).min()) > _REACH_M:
        raise InputError(
            f"{file} lies far from the origin, so it seems to be in a map projection such as UTM. "
            "Export it in degrees (EPSG:4326), or in metres east and north of the origin."
        )

    columns = _window(east, radius_m or _REACH_M)
    rows = _window(north, radius_m or _REACH_M)
    east = east[columns]
    north = north[rows]
    grid = ElevationGrid(grid.x[columns], grid.y[rows], grid.z[rows, columns])
    if grid.z.size > MAX_POINTS:
        raise InputError(
            f"{file} has {grid.z.size} points; the limit is {MAX_POINTS}. Give radius_m to keep "
            "those around the origin."
        )

    notes = _fill_holes(grid.z, no_data_elevation_m, file)
    _check_elevations(grid.z, file)
    if min(np.diff(east).min(), np.diff(north).min()) <= 0:
        raise InputError(f"{file}: the cells have no size, or lie at a pole. Check the grid.")
    elevation = grid.z
    if geographic_origin is not None:
        elevation = _resampled(grid, east, north, geographic_origin)
    terrain = Terrain(
        east_m=east.tolist(), north_m=north.tolist(), elevation_m=elevation, source=Path(file).name
    )
    return terrain, notes


def _geographic_origin(
    grid: ElevationGrid, given: Coordinates | None, origin: Sequence[float] | None, file: FileName
) -> Sequence[float] | None:
    """Return the origin's latitude and longitude for a grid in degrees, and None for metres."""
    if grid.coordinates and given and given != grid.coordinates:
        raise InputError(f"{file} is in {grid.coordinates}, not {given}. Leave out coordinates.")
    coordinates = grid.coordinates or given or _evident_coordinates(grid, origin, file)
    if coordinates == "metres":
        return None
    if origin is None:
        raise InputError(
            f"{file} is in degrees. Give origin_lat_lon_deg, to place the flight on it."
        )
    return origin


def _evident_coordinates(
    grid: ElevationGrid, origin: Sequence[float] | None, file: FileName
) -> Coordinates:
    if abs(grid.x).max() > 360 or abs(grid.y).max() > 90:
        return "metres"
    if grid.y[1] - grid.y[0] < _FINEST_CELL:
        return "degrees"
    if origin is None and grid.x[0] <= 0 <= grid.x[-1] and grid.y[0] <= 0 <= grid.y[-1]:
        return "metres"
    raise InputError(
        f'{file} could be in metres or in degrees. Give coordinates = "metres" or "degrees".'
    )


def _local_axes(
    grid: ElevationGrid, origin: Sequence[float] | None, file: FileName
) -> tuple[FloatArray, FloatArray]:
    """Return the distances of the grid's lines from the origin, along its parallel and meridian."""
    if origin is None:
        return grid.x, grid.y
    latitude = origin[0]
    longitude = float(_in_the_turn_of(grid.x, origin[1]))
    if not (_covers(grid.y, latitude) and _covers(grid.x, longitude)):
        raise InputError(
            f"{file} covers latitudes {grid.y[0]:g} to {grid.y[-1]:g} and longitudes "
            f"{grid.x[0]:g} to {grid.x[-1]:g}, but the origin is at {origin[0]:g}, "
            f"{origin[1]:g}. Check both; in the file, x is the longitude."
        )
    east_step, _ = to_east_north(latitude, longitude + _STEP_DEG, origin)
    _, north_step = to_east_north(latitude + _STEP_DEG, longitude, origin)
    east = (grid.x - longitude) * float(east_step) / _STEP_DEG
    north = (grid.y - latitude) * float(north_step) / _STEP_DEG
    return east, north


def _covers(axis: FloatArray, value: float) -> bool:
    half_cell = (axis[1] - axis[0]) / 2
    return bool(axis[0] - half_cell <= value <= axis[-1] + half_cell)


def _in_the_turn_of(axis: FloatArray, longitude: float | FloatArray) -> FloatArray:
    """Return the same longitude, in the turn of the circle that the axis uses."""
    return np.asarray(longitude - 360 * np.round((longitude - axis.mean()) / 360))


def _window(axis: FloatArray, radius: float) -> slice:
    """Return the fewest lines, but two at least, that reach the radius on both sides of zero."""
    first = int(np.clip(np.searchsorted(axis, -radius, "right") - 1, 0, len(axis) - 2))
    last = int(np.searchsorted(axis, radius))
    return slice(first, max(last + 1, first + 2))


def _fill_holes(z: FloatArray, elevation: float | None, file: FileName) -> list[str]:
    """Fill the cells without data, in place, and return a note on them."""
    holes = np.isnan(z)
    if not holes.any():
        return []
    if elevation is not None:
        z[holes] = elevation
        return [f"{holes.sum()} terrain cells without data are taken as {elevation:g} m."]

    from scipy.ndimage import distance_transform_edt

    distance, nearest = distance_transform_edt(holes, return_indices=True)
    if holes.all() or distance.max() > _SMALL_HOLE:
        raise InputError(
            f"{file} has {holes.sum()} cells without data, too many together to fill. Give "
            "no_data_elevation_m (0 for the sea), or a radius_m that leaves them out."
        )
    z[:] = z[tuple(nearest)]
    return [f"{holes.sum()} terrain cells without data take the nearest elevation."]


def _check_elevations(z: FloatArray, file: FileName) -> None:
    wrong = z[(z < LOWEST_ELEVATION) | (z > HIGHEST_ELEVATION)]
    if wrong.size:
        raise InputError(
            f"{file} has an elevation of {wrong[0]:g} m. If it is in feet, give elevation_unit = "
            '"ft"; if it stands for no data, write -9999.'
        )


def _resampled(
    grid: ElevationGrid, east: FloatArray, north: FloatArray, origin: Sequence[float]
) -> FloatArray:
    """Return the elevations on the local lines, to the millimetre.

    Meridians converge, so away from the origin the grid's own points are not on those lines.
    """
    from scipy.ndimage import map_coordinates

    origin_elevation = float(grid.z[abs(north).argmin(), abs(east).argmin()])
    latitude, longitude = to_lat_lon(east, north[:, None], origin, origin_elevation)
    longitude = _in_the_turn_of(grid.x, np.asarray(longitude))
    rows = np.interp(np.asarray(latitude), grid.y, np.arange(len(grid.y)))
    columns = np.interp(longitude, grid.x, np.arange(len(grid.x)))
    return np.asarray(map_coordinates(grid.z, [rows, columns], order=1, mode="nearest").round(3))
