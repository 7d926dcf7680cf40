"""Elevations in a coordinate system: settles which system and unit a file's numbers are in."""

import math
import re
from typing import Any, NamedTuple

import numpy as np

from phugoid.errors import InputError
from phugoid.files.elevation_grids import NO_DATA, Coordinates, ElevationGrid
from phugoid.files.projections import (
    WGS84,
    Crs,
    MapGrid,
    applied,
    crs_of_code,
    crs_of_prj,
    is_on_earth,
    name_of_crs,
    parts_of,
)
from phugoid.files.rasters import RasterFile
from phugoid.files.resampling import WindowReader
from phugoid.files.text import FileName
from phugoid.math import FloatArray
from phugoid.schema.units import convert

FINEST_CELL = 0.05
"""No survey without a stated system is finer in metres, and few in degrees are coarser."""

_SURVEY_FOOT = 1200 / 3937
_SURVEY_FOOT_NAME = re.compile(r"us[ _-]*(survey[ _]*)?f(oo|ee)?t|f(oo|ee)?t[ _]*us", re.IGNORECASE)
_ARCINFO_UNIT = re.compile(r"^\s*Zunits\s+(FEET|METERS)", re.IGNORECASE | re.MULTILINE)
# The two feet differ by less than this, which is 2 cm on the highest mountain.
_SAME_UNIT = 1e-5
# In cells: how far rounding in a table may move a line of a regular grid.
_UNEVENNESS = 0.05


class StatedByUser(NamedTuple):
    """The arguments of `read_terrain` that say what a file's numbers mean."""

    crs: str | None
    coordinates: Coordinates | None
    elevation_unit: str | None


class MappedElevations(NamedTuple):
    """A grid on the Earth, and the way to its elevations."""

    grid: MapGrid
    read: WindowReader  # in m, with NaN for no data


def of_raster(raster: RasterFile, stated: StatedByUser) -> MappedElevations:
    """Return the elevations of a GeoTIFF, SRTM or DTED file."""
    file = raster.file
    own = raster.crs
    if not (own or stated.crs) and (stated.coordinates == "degrees" or _is_in_degrees(raster)):
        own = crs_of_code(WGS84)
    crs = chosen_crs(own, stated, file)
    if raster.has_shades and not (raster.unit or stated.elevation_unit):
        raise InputError(
            f"{file} holds whole numbers of one byte, as a picture such as a hillshade does. "
            'Export the elevations themselves. If these are they, give elevation_unit = "m".'
        )
    size = _elevation_unit_size(raster.unit, [own, crs], stated.elevation_unit, file)

    def read(rows: range, columns: range) -> FloatArray:
        values = raster.read(rows, columns)
        values[np.isin(values, NO_DATA)] = np.nan
        return values * size

    return MappedElevations(MapGrid(file, raster.shape, raster.transform, crs), read)


def of_text(grid: ElevationGrid, stated: StatedByUser, file: FileName) -> MappedElevations:
    """Return the elevations of an ESRI grid or of a table, by its .prj file or the stated CRS."""
    own, crs = systems_of_text(grid, stated, file)
    unit = _ARCINFO_UNIT.search(grid.prj or "")
    size = _elevation_unit_size(unit[1].lower() if unit else None, [own, crs], grid.unit, file)
    z = grid.z if grid.unit else grid.z * size  # with a unit, they are in metres already
    return placed(grid._replace(z=z), crs, file)


def systems_of_text(
    grid: ElevationGrid, stated: StatedByUser, file: FileName
) -> tuple[Crs | None, Crs]:
    """Return the CRS of a grid's .prj file, if any, and the one that the grid is taken to be in."""
    own = crs_of_prj(grid.prj, file) if grid.prj else None
    crs = chosen_crs(own, stated, file)
    if grid.coordinates and (grid.coordinates == "degrees") != crs.is_geographic:
        raise InputError(f"{file} is in {grid.coordinates}, unlike {name_of_crs(crs)}. Check crs.")
    return own, crs


def placed(grid: ElevationGrid, crs: Crs | None, file: FileName) -> MappedElevations:
    """Return a grid of evenly spaced lines on the Earth. ``crs`` is as for a `MapGrid`."""
    x_step = _even_step(grid.x, file)
    y_step = _even_step(grid.y, file)
    transform = (x_step, 0, grid.x[0] - x_step / 2, 0, y_step, grid.y[0] - y_step / 2)

    def read(rows: range, columns: range) -> FloatArray:
        return grid.z[rows.start : rows.stop, columns.start : columns.stop]

    return MappedElevations(MapGrid(file, (len(grid.y), len(grid.x)), transform, crs), read)


def _even_step(axis: FloatArray, file: FileName) -> float:
    even, step = np.linspace(axis[0], axis[-1], len(axis), retstep=True)
    if not (step > 0 and abs(axis - even).max() <= _UNEVENNESS * step):
        raise InputError(f"{file}: its lines are not evenly spaced. Export a regular grid.")
    return float(step)


def _is_in_degrees(raster: RasterFile) -> bool:
    height, width = raster.shape
    x, y = applied(raster.transform, np.array([0.0, width]), np.array([0.0, height]))
    is_fine = abs(raster.transform.determinant) < FINEST_CELL**2
    return bool(is_fine and abs(x).max() < 361 and abs(y).max() < 91)


def chosen_crs(own: Crs | None, stated: StatedByUser, file: FileName) -> Crs:
    """Return the file's own CRS or the stated one. They may not disagree."""
    given = crs_of_code(stated.crs) if stated.crs is not None else None
    crs = own if is_on_earth(own) else given
    if crs is None:
        raise InputError(
            f"{file} does not say which coordinate system on the Earth it is in. Give crs, such "
            'as "EPSG:32613" for UTM zone 13 north, or "EPSG:4326" for degrees.'
        )
    if given is not None and _horizontal(given) != _horizontal(crs):
        raise InputError(
            f"{file} says that it is in {name_of_crs(crs)}, not {name_of_crs(given)}. Leave out "
            "crs, or correct the file."
        )
    if stated.coordinates == "metres" or (stated.coordinates and crs.is_projected):
        raise InputError(
            f"{file} is in {name_of_crs(crs)}, which places it. Leave out coordinates."
        )
    return crs


def _horizontal(crs: Crs) -> object:
    """Return what two definitions of one system share, whatever the order of their axes."""
    from rasterio import CRS

    flat = CRS.from_dict(parts_of(crs)[0])
    return flat.to_authority() or flat


def _elevation_unit_size(
    in_file: str | None, systems: list[Crs | None], given: str | None, file: FileName
) -> float:
    """Return the size in m of the elevations' unit, on which all who state one must agree."""
    on_earth = [crs for crs in systems if crs is not None and is_on_earth(crs)]
    sizes = [_axis_unit_size(axis, file) for crs in on_earth for axis in _vertical_axes(crs)]
    if in_file:
        try:
            sizes.append(_length_size(in_file))
        except InputError:
            if given is None:
                raise InputError(
                    f"{file} has values in {in_file!r:.40}, which is no known unit of length. If "
                    "they are elevations, give elevation_unit."
                ) from None
    if given is not None:
        sizes.append(_length_size(given))
    if not sizes and any(x.is_projected and x.linear_units_factor[1] != 1 for x in on_earth):
        raise InputError(
            f"{file} has positions that are not in metres, and does not say what its elevations "
            'are in. Give elevation_unit = "ft" or "m".'
        )
    other = next((x for x in sizes if not math.isclose(x, sizes[0], rel_tol=_SAME_UNIT)), None)
    if other is not None:
        raise InputError(
            f"{file}: the elevations are said to be in units of {sizes[0]:g} m, and also of "
            f"{other:g} m. Leave out elevation_unit, or correct the file."
        )
    return sizes[0] if sizes else 1.0


def _vertical_axes(crs: Crs) -> list[dict[str, Any]]:
    axes = [x for part in parts_of(crs) for x in part.get("coordinate_system", {}).get("axis", [])]
    return [axis for axis in axes if axis["direction"] in ("up", "down")]


def _axis_unit_size(axis: dict[str, Any], file: FileName) -> float:
    if axis["direction"] == "down" or "ellipsoid" in axis["name"].lower():
        raise InputError(
            f"{file} holds depths, or heights above the ellipsoid, which lies up to 100 m from "
            "sea level. Export it with heights above sea level."
        )
    unit = axis.get("unit", "metre")
    return _length_size(unit) if isinstance(unit, str) else float(unit["conversion_factor"])


def _length_size(unit: str) -> float:
    if _SURVEY_FOOT_NAME.fullmatch(unit.strip()):
        return _SURVEY_FOOT
    return float(convert(np.ones(1), unit, "m")[0])
