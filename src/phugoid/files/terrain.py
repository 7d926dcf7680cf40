"""Reads a terrain file, and lays its grid out in metres around an origin."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from phugoid.errors import InputError, unknown_name
from phugoid.files.elevation_grids import Coordinates, ElevationGrid, read_elevation_grid
from phugoid.files.mapped_elevations import (
    FINEST_CELL,
    MappedElevations,
    StatedByUser,
    of_raster,
    of_text,
    placed,
)
from phugoid.files.rasters import is_raster, open_raster
from phugoid.files.resampling import (
    KeptArea,
    check_point_count,
    checked_bounds,
    local_lines,
    origin_cell,
    read_window,
)
from phugoid.files.text import FileName
from phugoid.math import FloatArray
from phugoid.world.geodesy import to_east_north, to_lat_lon
from phugoid.world.ground import HIGHEST_ELEVATION, LOWEST_ELEVATION, Terrain

__all__ = ["read_terrain"]

# Holes are filled only where data lies within this many cells.
_SMALL_HOLE = 2.0
# The frame is flat, and a grid further off than this is in some map projection.
_REACH_M = 200e3
# Takes in any grid, and keeps an infinite radius out of the arithmetic.
_WIDEST_M = 1e9
# About 10 m: the length of a degree is the same all along it, and round-off is far smaller.
_STEP_DEG = 1e-4


def read_terrain(
    file: FileName,
    *,
    origin_lat_lon_deg: Sequence[float] | None = None,
    crs: str | None = None,
    coordinates: Coordinates | None = None,
    radius_m: float | None = None,
    bounds_m: Sequence[float] | None = None,
    elevation_unit: str | None = None,
    no_data_elevation_m: float | None = None,
) -> tuple[Terrain, list[str]]:
    """Return the ground around the origin, and notes on any cells that were filled.

    Parameters
    ----------
    file
        A GeoTIFF of any size, an SRTM tile or a DTED file, also zipped; these need the extra
        ``terrain``. Or, of at most 256 MB, an ESRI ASCII grid with its ``.prj`` file if it has
        one, or a table of the points of a rectangular grid in any order, with the columns
        ``x,y,z``, ``east,north,elevation`` or ``lon,lat,elevation``.
    origin_lat_lon_deg
        Needed for a grid in degrees or in a map projection, which is resampled in metres true east
        and north of it.
    crs
        The file's coordinate system, such as ``"EPSG:32613"``, if it does not state one.
    coordinates
        ``"metres"`` or ``"degrees"``. Needed only if the numbers could be either.
    radius_m
        Keep only this far east, west, north and south of the origin; by default 200 km. At most
        4 million points may remain.
    bounds_m
        In its place, keep this area and the origin: west, south, east and north, in m from the
        origin. At most 16 million points may remain.
    elevation_unit
        Such as ``"ft"``, if the file does not state it. The default is metres, but where
        positions are in feet it must be given.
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
    area = _kept_area(radius_m, bounds_m)
    stated = StatedByUser(crs, coordinates, elevation_unit)
    return _read(file, stated, origin_lat_lon_deg, area, no_data_elevation_m)


def _kept_area(radius_m: float | None, bounds_m: Sequence[float] | None) -> KeptArea:
    if bounds_m is not None:
        if radius_m is not None:
            raise InputError("radius_m and bounds_m both say what to keep. Give one of them.")
        west, south, east, north = checked_bounds(bounds_m)
        # The origin's own elevation sets the scale of the map.
        return KeptArea((min(west, 0), min(south, 0), max(east, 0), max(north, 0)), "bounds_m")
    if radius_m is not None and not radius_m > 0:
        raise InputError(f"radius_m is {radius_m:g}. Give a positive distance.")
    radius = min(radius_m or _REACH_M, _WIDEST_M)
    return KeptArea((-radius, -radius, radius, radius), "radius_m")


def _read(
    file: FileName,
    stated: StatedByUser,
    origin: Sequence[float] | None,
    area: KeptArea,
    no_data_elevation: float | None,
) -> tuple[Terrain, list[str]]:
    if is_raster(file):
        with open_raster(file) as raster:
            return _from_map(of_raster(raster, stated), origin, area, no_data_elevation)
    grid = read_elevation_grid(file, stated.elevation_unit)
    if grid.prj or stated.crs is not None:
        return _from_map(of_text(grid, stated, file), origin, area, no_data_elevation)
    origin = _geographic_origin(grid, stated.coordinates, origin, file)
    if origin is not None and area.key == "bounds_m":
        # A route may end in a corner, where the file's own lines are far from true east and north.
        return _from_map(placed(grid, None, file), origin, area, no_data_elevation)
    return _from_axes(grid, origin, area, no_data_elevation, file)


def _from_map(
    elevations: MappedElevations,
    origin: Sequence[float] | None,
    area: KeptArea,
    no_data_elevation: float | None,
) -> tuple[Terrain, list[str]]:
    """Resample a grid in any coordinate system."""
    grid, read = elevations
    file = grid.file
    if origin is None:
        raise InputError(f"{file} is a map. Give origin_lat_lon_deg, to place the flight on it.")
    # A degree is longer on high ground, by 1 m in 6 km for each 1000 m.
    row, column = np.round(origin_cell(grid, origin))
    below = read_window(grid, read, np.array([[row]]), np.array([[column]])).values
    origin_elevation = np.nan_to_num(below).clip(LOWEST_ELEVATION, HIGHEST_ELEVATION).item()

    lines = local_lines(grid, origin, origin_elevation, area)
    window = read_window(grid, read, lines.rows, lines.columns)
    used = window.used()
    notes = _fill_holes(window.values, no_data_elevation, file, used)
    window.values[~used] = 0.0
    _check_elevations(window.values, file)
    return _terrain(lines.east, lines.north, window.interpolated().round(3), file), notes


def _from_axes(
    grid: ElevationGrid,
    origin: Sequence[float] | None,
    area: KeptArea,
    no_data_elevation: float | None,
    file: FileName,
) -> tuple[Terrain, list[str]]:
    """Keep the lines of a grid in local metres or, given an origin, in degrees on WGS84."""
    east, north = _local_axes(grid, origin, file)
    if max(abs(east).min(), abs(north).min()) > _REACH_M:
        raise InputError(
            f"{file} lies far from the origin, so it seems to be in a map projection. Give crs, "
            'such as "EPSG:32613" for UTM zone 13 north, or put its .prj file beside it.'
        )
    columns = _window(east, *area.bounds[0::2])
    rows = _window(north, *area.bounds[1::2])
    east = east[columns]
    north = north[rows]
    grid = ElevationGrid(grid.x[columns], grid.y[rows], grid.z[rows, columns])
    if min(np.diff(east).min(), np.diff(north).min()) <= 0:
        raise InputError(f"{file}: the cells have no size, or lie at a pole. Check the grid.")
    check_point_count(np.diff(east).min(), np.diff(north).min(), grid.z.size, area, file)

    notes = _fill_holes(grid.z, no_data_elevation, file)
    _check_elevations(grid.z, file)
    elevation = grid.z if origin is None else _resampled(grid, east, north, origin)
    return _terrain(east, north, elevation, file), notes


def _terrain(east: FloatArray, north: FloatArray, elevation: FloatArray, file: FileName) -> Terrain:
    return Terrain(
        east_m=east.tolist(), north_m=north.tolist(), elevation_m=elevation, source=Path(file).name
    )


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
    if grid.y[1] - grid.y[0] < FINEST_CELL:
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


def _window(axis: FloatArray, low: float, high: float) -> slice:
    """Return the fewest lines, but two at least, that reach from one place to another."""
    first = int(np.clip(np.searchsorted(axis, low, "right") - 1, 0, len(axis) - 2))
    last = int(np.searchsorted(axis, high))
    return slice(first, max(last + 1, first + 2))


def _fill_holes(
    z: FloatArray, elevation: float | None, file: FileName, used: NDArray[np.bool_] | bool = True
) -> list[str]:
    """Fill those of the ``used`` cells that have no data, in place, and return a note on them."""
    missing = np.isnan(z)
    holes = missing & used
    if not holes.any():
        return []
    if elevation is not None:
        z[holes] = elevation
        return [f"{holes.sum()} terrain cells without data are taken as {elevation:g} m."]

    from scipy.ndimage import distance_transform_edt

    distance, nearest = distance_transform_edt(missing, return_indices=True)
    if missing.all() or distance[holes].max() > _SMALL_HOLE:
        raise InputError(
            f"{file} has {holes.sum()} cells without data, too many together to fill. Give "
            "no_data_elevation_m (0 for the sea), or a radius_m or area that leaves them out."
        )
    z[:] = z[tuple(nearest)]
    return [f"{holes.sum()} terrain cells without data take the nearest elevation."]


def _check_elevations(z: FloatArray, file: FileName) -> None:
    wrong = z[(z < LOWEST_ELEVATION) | (z > HIGHEST_ELEVATION)]
    if wrong.size:
        raise InputError(
            f"{file} has an elevation of {wrong[0]:g} m. If it is in feet, give elevation_unit = "
            '"ft"; if it stands for no data, write -9999 or declare it as the no-data value.'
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
