"""Lays lines of true east and north over a grid on the Earth, and finds their points in it."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from phugoid.errors import InputError
from phugoid.files.projections import MapGrid
from phugoid.files.text import FileName
from phugoid.math import FloatArray
from phugoid.world.cell_grid import Bounds
from phugoid.world.geodesy import to_lat_lon

WindowReader: TypeAlias = Callable[[range, range], FloatArray]
"""From rows and columns within a grid to its values there."""

MAX_POINTS = 4_000_000
"""Kept around the origin. The file itself may have more."""
MAX_POINTS_IN_BOUNDS = 16_000_000
"""A route cannot do with less: 100 km diagonally over cells of 1″ at 60° take 11 million."""

# Lines at 45° to a grid's own span twice as many cells; more, only round a pole.
_MOST_CELLS_A_POINT = 4
# Finding a point in a grid takes some twenty temporary numbers, so the work goes in bands.
_POINTS_AT_ONCE = 100_000
# In m, as for any distance on the map.
_FARTHEST = 1e6
# In cells: a point this near to a cell's centre needs no neighbour.
_ON_A_CENTRE = 1e-3


class KeptArea(NamedTuple):
    """The part of a terrain that was asked for. It holds the origin."""

    bounds: Bounds  # in m
    key: str  # the argument that gave them: "radius_m" or "bounds_m"

    @property
    def most_points(self) -> int:
        """How many points it may hold."""
        return MAX_POINTS if self.key == "radius_m" else MAX_POINTS_IN_BOUNDS


class LocalLines(NamedTuple):
    """Lines east and north of the origin, and where in a grid they cross."""

    east: FloatArray  # in m, rising
    north: FloatArray
    rows: FloatArray  # in the grid, with a row for each of north and a column for each of east
    columns: FloatArray


class GridWindow(NamedTuple):
    """The part of a grid that lies under local lines."""

    values: FloatArray
    rows: FloatArray  # as in LocalLines, but counted in the window
    columns: FloatArray

    def used(self) -> NDArray[np.bool_]:
        """Say for each cell whether a crossing takes a share of its value."""
        used = np.zeros(self.values.shape, bool)
        for band in bands(self.rows.shape, _POINTS_AT_ONCE):
            for rows in (np.floor(self.rows[band]), np.ceil(self.rows[band])):
                for columns in (np.floor(self.columns[band]), np.ceil(self.columns[band])):
                    used[rows.astype(int), columns.astype(int)] = True
        return used

    def interpolated(self) -> FloatArray:
        """Return the values at the crossings, bilinear between the centres of cells."""
        from scipy.ndimage import map_coordinates

        values = np.empty(self.rows.shape)
        for band in bands(self.rows.shape, _POINTS_AT_ONCE):
            places = [self.rows[band], self.columns[band]]
            values[band] = map_coordinates(self.values, places, order=1, mode="nearest")
        return values


def checked_bounds(bounds_m: Sequence[float]) -> Bounds:
    """Return the argument ``bounds_m`` as four floats, or refuse it."""
    try:
        west, south, east, north = map(float, bounds_m)
    except (TypeError, ValueError):
        west = south = east = north = math.nan
    if not (-_FARTHEST <= west < east <= _FARTHEST and -_FARTHEST <= south < north <= _FARTHEST):
        raise InputError(
            f"bounds_m is {bounds_m!r:.120}. Give west, south, east and north of an area, in "
            f"metres from the origin and within {_FARTHEST / 1000:g} km of it."
        )
    return west, south, east, north


def check_point_count(
    east_step: float, north_step: float, count: int, area: KeptArea, file: FileName
) -> None:
    """Refuse too many points, and say what would do for cells of this size in m."""
    if count <= area.most_points:
        return
    remedy = "Give a smaller area"
    if area.key == "radius_m":
        radius = 0.99 * math.sqrt(MAX_POINTS * east_step * north_step) / 2
        digits = 1 - math.floor(math.log10(radius)) if radius > 0 else 0
        radius = math.floor(radius * 10**digits) / 10**digits
        remedy = f"Give radius_m = {radius:g} or less to keep those around the origin"
    raise InputError(
        f"{file} has {count} points within reach; the limit is {area.most_points}. {remedy}, or "
        "export it with larger cells."
    )


def origin_cell(grid: MapGrid, origin: Sequence[float]) -> tuple[float, float]:
    """Return the row and column of the origin, which must lie in the grid."""
    row, column = grid.cells(np.array(origin[0]), np.array(origin[1]))
    if not grid.holds(row, column):
        raise InputError(
            f"{grid.file} does not cover the origin at {origin[0]:g}, {origin[1]:g}. "
            f"{grid.whereabouts()} Check the file, its coordinate system and "
            "origin_lat_lon_deg, which has the latitude first."
        )
    return float(row), float(column)


def local_lines(
    grid: MapGrid, origin: Sequence[float], elevation: float, area: KeptArea
) -> LocalLines:
    """Return lines a cell apart that span an area, or as far as a rectangle lies in the grid.

    They cross at the centre of the origin's cell. ``elevation`` is that of the origin, in m.
    """
    start = np.array(origin_cell(grid, origin))

    def cells(east: FloatArray, north: FloatArray) -> tuple[FloatArray, FloatArray]:
        return grid.cells(*to_lat_lon(east, north, origin, elevation), near_column=start[1])

    # Rows and columns per metre east and north.
    gradient = np.array(cells(np.array([1.0, 0.0]), np.array([0.0, 1.0]))) - start[:, None]
    if not (np.isfinite(gradient).all() and abs(np.linalg.det(gradient)) > 0):
        raise InputError(f"{grid.file}: the cells have no size at the origin. Check the grid.")
    height, width = grid.shape
    nearest = np.clip(start.round(), 0, [height - 1, width - 1])
    anchor = np.linalg.solve(gradient, nearest - start)
    left, right = (-width, 2 * width) if grid.columns_in_a_turn else (0, width - 1)
    corners = np.array([[0, 0, height - 1, height - 1], [left, right, left, right]])
    extent = np.linalg.solve(gradient, corners - nearest[:, None])
    steps = 1 / np.hypot(*gradient)
    across, along = (
        _line_numbers(anchor[k], steps[k], extent[k], area.bounds[k::2]) for k in (0, 1)
    )
    count = (across.stop - across.start) * (along.stop - along.start)
    check_point_count(steps[0], steps[1], count, area, grid.file)

    east = anchor[0] + steps[0] * np.array(across)
    north = anchor[1] + steps[1] * np.array(along)
    rows, columns = places = np.empty((2, len(north), len(east)))
    for band in bands(rows.shape, _POINTS_AT_ONCE):
        places[:, band] = cells(east, north[band, None])
    kept = _inner_rectangle(grid.holds(rows, columns), -along.start, -across.start)
    if min(rows[kept].shape) < 2 or not grid.holds(rows[kept], columns[kept]).all():
        raise InputError(
            f"{grid.file} has fewer than 2 by 2 cells around the origin. Export a larger area."
        )
    return LocalLines(east[kept[1]], north[kept[0]], rows[kept], columns[kept])


def bands(shape: tuple[int, ...], most_cells: int) -> list[slice]:
    """Split the rows of a grid into bands, to bound the memory that work on them takes."""
    height, width = shape
    step = max(most_cells // width, 1)
    return [slice(first, first + step) for first in range(0, height, step)]


def _line_numbers(anchor: float, step: float, extent: FloatArray, ends: Sequence[float]) -> range:
    """Return the lines, counted from the anchor, that reach two ends or the grid's extent."""
    first = max(math.floor((ends[0] - anchor) / step), round(extent.min() / step))
    last = min(math.ceil((ends[1] - anchor) / step), round(extent.max() / step))
    return range(min(first, 0), max(last, 0) + 1)


def _inner_rectangle(inside: NDArray[np.bool_], row: int, column: int) -> tuple[slice, slice]:
    """Return a rectangle around one point that has no point outside.

    The side that gives way is the one with most points outside, weighted by its distance from
    that point, so that what is near to the origin is kept longest.
    """
    south = west = 0
    north, east = (size - 1 for size in inside.shape)
    while True:
        outside = ~inside[[south, north], west : east + 1]
        beside = ~inside[south : north + 1, [west, east]]
        counts = np.concatenate([outside.sum(axis=1), beside.sum(axis=0)])
        weights = counts * [row - south, north - row, column - west, east - column]
        if not weights.any():
            return slice(south, north + 1), slice(west, east + 1)
        match int(weights.argmax()):
            case 0:
                south += 1
            case 1:
                north -= 1
            case 2:
                west += 1
            case _:
                east -= 1


def read_window(
    grid: MapGrid, read: WindowReader, rows: FloatArray, columns: FloatArray
) -> GridWindow:
    """Read no more of a grid than lies under some points, also across the date line.

    The points are two matrices. Since they may be large, the window takes them over and moves them.
    """
    height, width = grid.shape
    rows.clip(0, height - 1, out=rows)
    if not grid.columns_in_a_turn:
        columns.clip(0, width - 1, out=columns)
    for band in bands(rows.shape, _POINTS_AT_ONCE):
        rows[band] = _snapped(rows[band])
        columns[band] = _snapped(columns[band])
    down = range(math.floor(rows.min()), math.ceil(rows.max()) + 1)
    across = range(math.floor(columns.min()), math.ceil(columns.max()) + 1)
    if len(down) * len(across) > _MOST_CELLS_A_POINT * max(rows.size, MAX_POINTS):
        raise InputError(
            f"{grid.file} has too many cells within reach. Give a smaller radius_m or area."
        )
    rows -= down.start
    columns -= across.start
    return GridWindow(read_cells(grid, read, down, across), rows, columns)


def read_cells(grid: MapGrid, read: WindowReader, down: range, across: range) -> FloatArray:
    """Read rows and columns. In a grid of the whole Earth, the columns may run past its ends."""
    turn = grid.columns_in_a_turn or grid.shape[1]
    parts = []
    for first in range(across.start // turn * turn, across.stop, turn):
        part = range(max(across.start - first, 0), min(across.stop - first, turn))
        parts.append(read(down, part))
    return np.hstack(parts)


def _snapped(places: FloatArray) -> FloatArray:
    nearest = places.round()
    return np.where(abs(places - nearest) < _ON_A_CENTRE, nearest, places)
