"""The formats of terrain files: an ESRI ASCII grid, and a table of x, y and z."""

import math
import re
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from phugoid.errors import InputError
from phugoid.files.cells import NumberStyle
from phugoid.files.table import DelimitedTable, TableColumn
from phugoid.files.text import MEGABYTE, FileName, read_text
from phugoid.files.workbook import read_text_or_sheet
from phugoid.math import FloatArray
from phugoid.schema.units import convert

Coordinates: TypeAlias = Literal["metres", "degrees"]

MAX_BYTES = 256 * MEGABYTE

NO_DATA = (-9999.0, -32767.0, -32768.0, -99999.0)
"""Stand for no data in any terrain file, whether or not it says so."""

# The header and the cells may each have rounded the same single-precision number differently.
_NO_DATA_TOLERANCE = 1e-6
# Larger than any coordinate on Earth, and than any count of rows.
_LARGEST_NUMBER = 1e9
_ESRI_ENTRY = re.compile(
    r"\s*(?P<key>ncols|nrows|[xy]llcorner|[xy]llcenter|cellsize|d[xy]|nodata_value)"
    r"[ \t]+(?P<value>\S+)",
    re.IGNORECASE,
)
# A .prj file of degrees alone, on a datum within 2 m of WGS84. Such a grid needs no library.
_PLAIN_DEGREES = re.compile(
    r'\s*(GEOGCS\["[^"]*",\s*DATUM\["(D_)?|Projection\s+GEOGRAPHIC\s+Datum\s+)'
    r"(WGS_?(19)?84|NAD83|North_American_(Datum_)?1983|ETRS|European_Terrestrial)"
    r"(?!.*(VERT|Zunits\s+FEET))",
    re.IGNORECASE | re.DOTALL,
)
_MOST_PRJ_BYTES = MEGABYTE
# Finds lines one by one: splitting would hold the whole file twice.
_LINE = re.compile(r".*\n?")


class ElevationGrid(NamedTuple):
    """A grid in the coordinates of its file."""

    x: FloatArray  # east or longitude, rising
    y: FloatArray  # north or latitude, rising
    z: FloatArray  # in m, with a row for each y, and NaN for no data
    coordinates: Coordinates | None = None  # if the file says
    unit: str | None = None  # that z was converted from, if the file or the user stated one
    prj: str | None = None  # the text of an ESRI grid's .prj file, unless it says plain degrees


def read_elevation_grid(file: FileName, elevation_unit: str | None) -> ElevationGrid:
    """Read either format. ``elevation_unit`` serves where the file states none."""
    text = read_text_or_sheet(file, limit=MAX_BYTES)
    if _ESRI_ENTRY.match(text):
        return _read_esri(text, file, elevation_unit)
    return _read_points(DelimitedTable(text, file), elevation_unit)


def read_esri_grid(file: FileName) -> ElevationGrid:
    """Read an ESRI grid of any quantity, whose numbers stay as they are."""
    text = read_text(file, limit=MAX_BYTES)
    if not _ESRI_ENTRY.match(text):
        raise InputError(
            f"{file} is no GeoTIFF, and does not start as an ESRI ASCII grid does, with ncols. "
            "Export it as one of those."
        )
    return _read_esri(text, file, None)


def _read_esri(text: str, file: FileName, unit: str | None) -> ElevationGrid:
    header, values = _esri_header_and_values(text, file)
    width = _esri_entry(header, file, "ncols")
    height = _esri_entry(header, file, "nrows")
    are_whole = width.is_integer() and height.is_integer()
    if min(width, height) < 2 or not are_whole or len(values) != width * height:
        raise InputError(
            f"{file} has {len(values)} values, but its header says {width:g} by {height:g}; "
            "2 by 2 is the least. If the file is cut off, save it again."
        )
    x = _esri_axis(header, file, "x", int(width))
    y = _esri_axis(header, file, "y", int(height))
    values[np.isin(values, NO_DATA)] = np.nan
    if "nodata_value" in header:
        no_data = header["nodata_value"]
        tolerance = _NO_DATA_TOLERANCE * abs(no_data)
        values[(values >= no_data - tolerance) & (values <= no_data + tolerance)] = np.nan
    z = values.reshape(len(y), len(x))[::-1]  # the file starts in the north
    z = convert(z, unit or "m", "m")
    prj = _prj_beside(Path(file))
    if prj and _PLAIN_DEGREES.match(prj):
        return ElevationGrid(x, y, z, "degrees", unit)
    return ElevationGrid(x, y, z, None, unit, prj)


def _prj_beside(grid: Path) -> str | None:
    for suffix in (".prj", ".PRJ"):
        prj = grid.with_suffix(suffix)
        if prj.is_file() and prj.stat().st_size:
            text = read_text(prj, limit=_MOST_PRJ_BYTES).strip()
            return None if text.startswith("LOCAL_CS") else text  # which places nothing
    return None


def _esri_header_and_values(text: str, file: FileName) -> tuple[dict[str, float], FloatArray]:
    style = NumberStyle(decimal_mark=".")
    header = {}
    rows: list[FloatArray] = []
    for line, match in enumerate(_LINE.finditer(text), start=1):
        # ArcGIS writes decimal commas where they are the custom, and never groups digits.
        row = match[0].replace(",", ".")
        try:
            if not rows and (entry := _ESRI_ENTRY.match(row)):
                header[entry["key"].lower()] = style.number(entry["value"])
            elif cells := row.split():
                rows.append(_esri_numbers(cells, style))
        except InputError as error:
            raise InputError(f"{file}, line {line}: {error}") from None
    return header, np.concatenate(rows) if rows else np.empty(0)


def _esri_numbers(cells: list[str], style: NumberStyle) -> FloatArray:
    try:
        return np.array(cells, float)
    except ValueError:
        return np.array([style.number(cell) for cell in cells])


def _esri_entry(header: dict[str, float], file: FileName, *keys: str) -> float:
    """Return the value of the first of the keys that the header has."""
    value = next((header[key] for key in keys if key in header), math.nan)
    if math.isnan(value) or abs(value) > _LARGEST_NUMBER:
        raise InputError(f"{file} has no usable {keys[0]} in its header. Export it again.")
    return value


def _esri_axis(header: dict[str, float], file: FileName, name: str, count: int) -> FloatArray:
    cell_size = _esri_entry(header, file, "cellsize", f"d{name}")
    if cell_size <= 0:
        raise InputError(f"{file}: cellsize must be positive. Export it again.")
    start = _esri_entry(header, file, f"{name}llcorner", f"{name}llcenter")
    inset = 0.5 if f"{name}llcorner" in header else 0.0  # a value belongs to its cell's centre
    return start + cell_size * (np.arange(count) + inset)


def _read_points(table: DelimitedTable, unit: str | None) -> ElevationGrid:
    x_column, y_column, z_column = _point_columns(table)
    coordinates = _stated_coordinates(table, x_column, y_column)
    table.load([x_column, y_column, z_column])
    x, column_of_point = np.unique(_positions(table, x_column), return_inverse=True)
    y, row_of_point = np.unique(_positions(table, y_column), return_inverse=True)
    if max(abs(x).max(), abs(y).max()) > _LARGEST_NUMBER:
        raise InputError(f"{table.file} has a coordinate that is not on Earth. Correct it.")
    stated_unit = unit or z_column.unit or None
    if not stated_unit:
        unit = "m"
    elevations = table.numbers(z_column, "m", given=unit, allow_missing=True, missing=NO_DATA)
    is_mostly_empty = len(x) * len(y) > 2 * len(table)
    if min(len(x), len(y)) < 2 or is_mostly_empty:
        raise InputError(
            f"{table.file}: its {len(table)} points do not form a grid of at least 2 by 2; they "
            f"have {len(x)} different x and {len(y)} different y. Export a regular grid."
        )
    z = np.full((len(y), len(x)), np.nan)
    z[row_of_point, column_of_point] = elevations
    overwritten = (z[row_of_point, column_of_point] != elevations) & ~np.isnan(elevations)
    if overwritten.any():
        raise table.error(int(overwritten.argmax()), "this point has a second elevation. Keep one.")
    if coordinates == "degrees" and x[-1] - x[0] > 180:  # across the date line
        order = np.argsort(x % 360)
        x = (x % 360)[order]
        z = z[:, order]
    return ElevationGrid(x, y, z, coordinates, stated_unit)


def _point_columns(table: DelimitedTable) -> tuple[TableColumn, ...]:
    """Return the columns of x, y and z."""
    if not table.has_header and len(table.columns) == 3:
        return table.columns
    return (
        table.column("x", "east", "easting", "longitude", "lon", "long", "lng"),
        table.column("y", "north", "northing", "latitude", "lat"),
        table.column("z", "elevation", "elev", "height", "altitude", "alt"),
    )


def _stated_coordinates(
    table: DelimitedTable, x: TableColumn, y: TableColumn
) -> Coordinates | None:
    of_x = _coordinates_of(x)
    of_y = _coordinates_of(y)
    if of_x and of_y and of_x != of_y:
        raise InputError(f"{table.file} mixes degrees and metres. {table.describe()}")
    return of_x or of_y


def _coordinates_of(column: TableColumn) -> Coordinates | None:
    if column.unit == "deg" or column.name.startswith("l"):  # latitude, lng and the like
        return "degrees"
    if column.unit or column.name.startswith(("e", "n")):  # east or north
        return "metres"
    return None


def _positions(table: DelimitedTable, column: TableColumn) -> FloatArray:
    if column.unit and _coordinates_of(column) == "metres":
        return table.numbers(column, "m")
    return table.numbers(column)
