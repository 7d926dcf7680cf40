"""Reads the part of a population raster that lies under a flight, in the file's own cells."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from phugoid.errors import InputError
from phugoid.files.elevation_grids import NO_DATA, read_esri_grid
from phugoid.files.mapped_elevations import StatedByUser, chosen_crs, placed, systems_of_text
from phugoid.files.projections import Crs, MapGrid, is_wgs84
from phugoid.files.rasters import RasterFile, is_raster, open_raster
from phugoid.files.resampling import WindowReader, bands, checked_bounds, read_cells
from phugoid.files.text import FileName
from phugoid.math import FloatArray
from phugoid.schema import plain
from phugoid.world.cell_grid import Bounds, CellGrid, Lattice
from phugoid.world.geodesy import to_lat_lon
from phugoid.world.ground import Ground
from phugoid.world.population import DENSEST_CROWD, M2_PER_KM2, Population

__all__ = ["read_population"]

PopulationUnit: TypeAlias = Literal["per_cell", "per_km2"]
# From east and north in m to column + i row, of which whole numbers are the corners of cells.
_Locator: TypeAlias = Callable[[FloatArray, FloatArray], NDArray[np.complex128]]

MAX_CELLS = 50_000_000
"""Kept, at 4 bytes each. The file itself may have more."""

_CELLS_AT_ONCE = 1_000_000
_NO_DATA = (*NO_DATA, -200.0)  # the last is GHSL's
# The lattice is refined until it misplaces no point by more than this, in m.
_LATTICE_ERROR = 0.01
_LATTICE_SIDES = (9, 33, 129, 257, 513)
# In m. If the finest lattice is still this far off, the projection is torn within the area.
_TORN = 1.0
# Cells along each side whose area is worked out. Between them it is good to 1e-6 over 300 km.
_AREA_SAMPLES = 65
# How the makers name files of people per cell, and of people per km².
_NAMED_AS = {
    "per_cell": re.compile(r"GHS_POP|(^|_)ppp_", re.IGNORECASE),
    "per_km2": re.compile(r"_pd_|density", re.IGNORECASE),
}


def read_population(
    file: FileName,
    *,
    unit: PopulationUnit | None = None,
    origin_lat_lon_deg: Sequence[float] | None,
    bounds_m: Sequence[float],
    elevation_m: float = 0.0,
    crs: str | None = None,
) -> tuple[Population, list[str]]:
    """Return the people in an area around the origin, and any note on their unit.

    Parameters
    ----------
    file
        A GeoTIFF of any size, also zipped, which needs the extra ``terrain``. Or an ESRI ASCII
        grid of at most 256 MB, with its ``.prj`` file if it has one.
    unit
        ``"per_cell"`` for counts of people, or ``"per_km2"``. Required: files do not say.
    origin_lat_lon_deg
        Latitude and longitude of the origin, on WGS84.
    bounds_m
        West, south, east and north of the area to read, from the origin. Beyond it the density is
        unknown. It may hold 50 million cells.
    elevation_m
        Of the origin, above sea level.
    crs
        The file's coordinate system, such as ``"EPSG:4326"`` for degrees, if it does not state one.

    Returns
    -------
    population : Population
        It keeps the file's own cells.
    notes : list of str
        A sentence if the file's name contradicts the unit.

    Raises
    ------
    InputError
        If the unit or the coordinate system is unknown, the file misses the whole area, or a
        value cannot be a number of people.

    Examples
    --------
    >>> from pathlib import Path
    >>> header = "ncols 2\\nnrows 2\\nxllcorner 8.49\\nyllcorner 47.19\\ncellsize 0.01\\n"
    >>> _ = Path("town.asc").write_text(header + "0 842\\n5 20\\n")
    >>> people, notes = read_population(
    ...     "town.asc",
    ...     unit="per_cell",
    ...     crs="EPSG:4326",
    ...     origin_lat_lon_deg=(47.2, 8.5),
    ...     bounds_m=(-500, -500, 500, 500),
    ... )
    >>> round(float(people.at(100, 100).density), 5), notes
    (0.001, [])
    """
    known_unit = _checked_unit(unit, file)
    bounds = checked_bounds(bounds_m)
    if origin_lat_lon_deg is None:
        raise InputError(f"{file} is a map. Give origin_lat_lon_deg, to place the flight on it.")
    ground = Ground(origin_lat_lon_deg=list(origin_lat_lon_deg), ground_elevation_m=elevation_m)
    with _opened(file, crs) as (grid, read):
        locate = _locator(grid, ground, bounds)
        cell_size = _cell_size(locate, bounds)
        places = _lattice_places(grid, locate, bounds, cell_size)
        down, across = _cells_under(grid, places)
        density = _densities(grid, read, down, across, known_unit)
    width, height = cell_size
    cells = CellGrid(
        x=width * np.arange(across.start, across.stop + 1, dtype=float),
        y=height * np.arange(down.start, down.stop + 1, dtype=float),
        values=density,
        lattice=Lattice(bounds, width * places.real + 1j * height * places.imag),
    )
    name = Path(file).name
    population = Population(cells=cells, source=name, origin_lat_lon_deg=list(origin_lat_lon_deg))
    return population, _notes(name, known_unit)


def _checked_unit(unit: str | None, file: FileName) -> str:
    spelled = plain(str(unit))
    if spelled not in get_args(PopulationUnit):
        fault = "is missing" if unit is None else f"cannot be {unit!r:.40}"
        raise InputError(
            f'{file} does not say what its numbers are, and unit {fault}. Give unit = "per_cell" '
            'for counts, as in GHS-POP and WorldPop\'s "ppp" files, or "per_km2" for densities.'
        )
    return spelled


@contextmanager
def _opened(file: FileName, crs: str | None) -> Iterator[tuple[MapGrid, WindowReader]]:
    stated = StatedByUser(crs, coordinates=None, elevation_unit=None)
    if is_raster(file):
        with open_raster(file) as raster:
            if raster.is_elevation_format:
                raise InputError(f"{file} holds elevations. Give a raster of people.")
            system = chosen_crs(_own_crs(raster, crs), stated, file)
            yield MapGrid(file, raster.shape, raster.transform, system), raster.read
        return
    grid = read_esri_grid(file)
    is_in_degrees = grid.coordinates == "degrees" if crs is None else is_wgs84(crs)
    if is_in_degrees and not grid.prj:  # which needs no library
        yield placed(grid, None, file)
    else:
        _, system = systems_of_text(grid, stated, file)
        yield placed(grid, system, file)


def _own_crs(raster: RasterFile, given: str | None) -> Crs | None:
    """Return the file's CRS, unless it leaves its unit open: GDAL would take that for the metre."""
    own = raster.crs
    if not (own and own.is_projected and own.linear_units_factor == ("unknown", 1)):
        return own
    if given is None:
        raise InputError(
            f"{raster.file} does not say what unit its coordinates are in, so its cells have no "
            'known place or area. Give crs, such as "ESRI:54009" for Mollweide in metres.'
        )
    return None


def _locator(grid: MapGrid, ground: Ground, bounds: Bounds) -> _Locator:
    """Return the exact way from the map into the grid, which the date line does not break."""
    origin = ground.origin_lat_lon_deg
    assert origin is not None
    elevation = ground.origin_elevation
    _, middle_column = grid.cells(*to_lat_lon(*_middle(bounds), origin, elevation))

    def locate(east: FloatArray, north: FloatArray) -> NDArray[np.complex128]:
        latitude, longitude = to_lat_lon(east, north, origin, elevation)
        rows, columns = grid.cells(latitude, longitude, near_column=float(middle_column))
        return np.asarray(columns + 0.5 + 1j * (rows + 0.5))

    coarse = locate(*_lattice_points(bounds, _LATTICE_SIDES[0]))
    if not all(_cells_under(grid, coarse)):
        raise InputError(
            f"{grid.file} covers no part of the area, whose origin is at {origin[0]:g}, "
            f"{origin[1]:g}. {grid.whereabouts()} Check the file, its coordinate system and "
            "origin_lat_lon_deg, which has the latitude first."
        )
    return locate


def _middle(bounds: Bounds) -> tuple[float, float]:
    west, south, east, north = bounds
    return (west + east) / 2, (south + north) / 2


def _lattice_points(bounds: Bounds, side: int) -> tuple[FloatArray, FloatArray]:
    west, south, east, north = bounds
    return np.linspace(west, east, side), np.linspace(south, north, side)[:, None]


def _cell_size(locate: _Locator, bounds: Bounds) -> tuple[float, float]:
    """Return a cell's width, and the height that gives its area, in m in the area's middle."""
    east, north = _middle(bounds)
    places = locate(east + np.array([0.0, 1.0, 0.0]), north + np.array([0.0, 0.0, 1.0]))
    eastwards, northwards = places[1:] - places[0]  # in cells per metre
    cells_per_m2 = abs((eastwards.conjugate() * northwards).imag)
    rows_per_m = np.hypot(eastwards.imag, northwards.imag)
    return rows_per_m / cells_per_m2, 1 / rows_per_m


def _lattice_places(
    grid: MapGrid, locate: _Locator, bounds: Bounds, cell_size: tuple[float, float]
) -> NDArray[np.complex128]:
    """Return where in the grid a lattice lies that is fine enough to interpolate in."""
    for side in _LATTICE_SIDES:
        places = locate(*_lattice_points(bounds, side))
        # A chord misses a curve by an eighth of the second difference.
        bend = sum(abs(np.diff(places, 2, axis)).max() for axis in (0, 1))
        error = bend * max(cell_size) / 8
        if not error > _LATTICE_ERROR:  # nor does refining mend a NaN
            break
    if not error < _TORN:
        raise InputError(
            f"{grid.file}: the area is too near a pole, or crosses the edge of the file's "
            "projection. At the date line use a file in degrees, and at a pole a polar projection."
        )
    return places


def _cells_under(grid: MapGrid, places: NDArray[np.complex128]) -> tuple[range, range]:
    """Return the rows and columns under some places, with one to spare for the bends between."""
    places = places[np.isfinite(places)]
    if not places.size:
        return range(0), range(0)
    height, width = grid.shape
    down = range(math.floor(places.imag.min()) - 1, math.ceil(places.imag.max()) + 1)
    across = range(math.floor(places.real.min()) - 1, math.ceil(places.real.max()) + 1)
    if not grid.columns_in_a_turn:
        across = range(max(across.start, 0), min(across.stop, width))
    return range(max(down.start, 0), min(down.stop, height)), across


def _densities(
    grid: MapGrid, read: WindowReader, down: range, across: range, unit: str
) -> NDArray[np.float32]:
    """Return the people per km² of some cells, with NaN for no data."""
    count = len(down) * len(across)
    if count > MAX_CELLS:
        raise InputError(
            f"{grid.file} has {count} cells within reach; the limit is {MAX_CELLS}. Give a smaller "
            "area, or a file with larger cells."
        )
    row_samples, row_weights = _sampled(down)
    column_samples, column_weights = _sampled(across)
    areas = grid.areas(row_samples[:, None], column_samples) / M2_PER_KM2
    if not (areas > 0).all():
        raise InputError(f"{grid.file}: some cells within reach are not on the Earth. Check it.")
    density = np.empty((len(down), len(across)), np.float32)
    for band in bands(density.shape, _CELLS_AT_ONCE):
        values = read_cells(grid, read, down[band], across)
        values[np.isin(values, _NO_DATA)] = np.nan
        if (values < 0).any():
            raise InputError(
                f"{grid.file} has a cell of {np.nanmin(values):g} people. If that stands for no "
                "data, declare it as the no-data value. If it was resampled, use the original."
            )
        if unit == "per_cell":
            values /= row_weights[band] @ areas @ column_weights.T
        if (values > DENSEST_CROWD).any():
            raise InputError(
                f"{grid.file} has a cell of {np.nanmax(values):.3g} people per km², which no crowd "
                "reaches. Check unit; or if it stands for no data, declare it as the no-data value."
            )
        density[band] = values
    density.flags.writeable = False
    return density


def _sampled(cells: range) -> tuple[FloatArray, FloatArray]:
    """Return a few of some rows or columns, and a matrix that interpolates from them to all."""
    samples = np.linspace(cells[0], cells[-1], min(len(cells), _AREA_SAMPLES))
    every = np.array(cells)
    weights = [np.interp(every, samples, one) for one in np.eye(len(samples))]
    return samples, np.column_stack(weights)


def _notes(name: str, unit: str) -> list[str]:
    suggested = [key for key, pattern in _NAMED_AS.items() if pattern.search(name)]
    if suggested and unit not in suggested:
        return [f'{name} is read as "{unit}", but its name suggests "{suggested[0]}".']
    return []
