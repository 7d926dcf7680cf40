"""Coordinate reference systems (CRS), and where a grid in one lies on the Earth."""

import math
import re
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from phugoid.errors import InputError
from phugoid.extras import import_extra
from phugoid.files.text import FileName
from phugoid.math import FloatArray
from phugoid.world.earth import EQUATORIAL_RADIUS, FLATTENING
from phugoid.world.geodesy import wrap_longitude

Crs: TypeAlias = Any  # a rasterio.crs.CRS, from an optional library

WGS84 = "EPSG:4326"

_NEED = "Map projections are read by rasterio."
_CODE = re.compile(r"(?:(?P<authority>EPSG|ESRI)\s*:?\s*)?(?P<number>\d{4,6})", re.IGNORECASE)
# A definition may name files of corrections, which PROJ would open. The grid @null is no file.
_NAMES_A_FILE = re.compile(
    r"PARAMETERFILE|PROJ4_GRIDS|(grids|init|file|model)\s*=(?!@null[ \"])", re.IGNORECASE
)
_GRID_OF_ONE_CELL = b"ncols 1\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 1\n0\n"
# rasterio returns lists, in which a point takes 64 bytes.
_POINTS_AT_ONCE = 50_000
# In cells: a grid whose width is this near to a full turn goes round the Earth.
_CLOSING_GAP = 0.01


def crs_of_code(code: str) -> Crs:
    """Return the CRS with a code such as ``"EPSG:32613"``."""
    rasterio = import_extra("rasterio", _NEED)
    # Other text is not passed on, since GDAL would take it for a file's name or an address.
    if found := _CODE.fullmatch(str(code).strip()):
        try:
            with rasterio.Env():
                crs = rasterio.CRS.from_user_input(_in_full(found))
            if is_on_earth(crs):
                return crs
        except ValueError:
            pass
    raise InputError(
        f"crs is {code!r:.60}, which is no known map projection or system of latitude and "
        'longitude. Give its EPSG code, such as "EPSG:32613" for UTM zone 13 north.'
    )


def is_wgs84(code: str) -> bool:
    """Say whether a code is that of plain latitude and longitude, which needs no library."""
    found = _CODE.fullmatch(str(code).strip())
    return found is not None and _in_full(found) == WGS84


def _in_full(code: re.Match[str]) -> str:
    return f"{(code['authority'] or 'EPSG').upper()}:{code['number']}"


def crs_of_prj(text: str, file: FileName) -> Crs | None:
    """Return the CRS that a .prj file defines, as WKT or in ArcInfo's older form, if any."""
    rasterio = import_extra("rasterio", _NEED)
    check_names_no_file(text, file)
    # rasterio reaches GDAL's reader of the older form only through a grid beside the definition.
    with rasterio.Env(), rasterio.MemoryFile(_GRID_OF_ONE_CELL, filename="grid.asc") as grid:
        folder = grid.name.split("/")[-2]
        with (
            rasterio.MemoryFile(text.strip().encode(), dirname=folder, filename="grid.prj"),
            grid.open(driver="AAIGrid") as dataset,
        ):
            return dataset.crs


def check_names_no_file(definition: str, file: FileName) -> None:
    """Refuse the definition of a CRS that would have another file opened."""
    if _NAMES_A_FILE.search(definition):
        raise InputError(
            f"{file}: its coordinate system names another file, which is not opened. Export it "
            "in a system that has an EPSG code."
        )


def is_on_earth(crs: Crs | None) -> bool:
    """Say whether a CRS has a place on the Earth, which a surveyor's local one has not."""
    return crs is not None and bool(crs.is_geographic or crs.is_projected)


def parts_of(crs: Crs) -> list[dict[str, Any]]:
    """Return in PROJJSON a CRS's horizontal part, and its vertical part if it has one."""
    whole = crs.to_dict(projjson=True)
    return [part.get("source_crs", part) for part in whole.get("components", [whole])]


def name_of_crs(crs: Crs | None) -> str:
    """Return a name for messages. None is as for a `MapGrid`."""
    if crs is None:
        return "'WGS 84'"
    return f"{parts_of(crs)[0].get('name', 'unknown')!r:.80}"


def applied(
    transform: Any, x: float | FloatArray, y: float | FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return points under an Affine, whose own operator differs between its releases."""
    a, b, c, d, e, f = transform[:6]
    return np.asarray(a * x + b * y + c), np.asarray(d * x + e * y + f)


def _undone(transform: Any, x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
    a, b, c, d, e, f = transform[:6]
    determinant = a * e - b * d
    return applied(np.array([e, -b, 0, -d, a, 0]) / determinant, x - c, y - f)


@dataclass(frozen=True)
class MapGrid:
    """The cells of a grid, placed on the Earth. Their centres have whole rows and columns."""

    file: FileName
    shape: tuple[int, int]  # rows and columns
    transform: Any  # an Affine or its six numbers, from a corner's column and row to x and y
    crs: Crs | None  # None for degrees on WGS84, where rasterio may be missing

    @property
    def columns_in_a_turn(self) -> int | None:
        """After how many columns a grid of the whole Earth repeats; None for any other."""
        a, b, _, d = self.transform[:4]
        if not (self._is_geographic and b == d == 0):
            return None
        columns: float = self._turn / abs(a)
        closes = abs(columns - round(columns)) < _CLOSING_GAP
        return round(columns) if closes and 0 < round(columns) <= self.shape[1] else None

    def cells(
        self, latitude: FloatArray, longitude: FloatArray, near_column: float | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Return the rows and columns of points on WGS84; NaN where the projection has none.

        Longitudes are taken in the turn of ``near_column``, by default the middle one.
        """
        x, y = _transformed(self._wgs84, self.crs, longitude, latitude)
        if self._is_geographic:
            height, width = self.shape
            near = width / 2 if near_column is None else near_column
            middle, _ = applied(self.transform, near, height / 2)
            x -= self._turn * np.round((x - middle) / self._turn)
        columns, rows = _undone(self.transform, x, y)
        return rows - 0.5, columns - 0.5

    def holds(self, rows: FloatArray, columns: FloatArray) -> NDArray[np.bool_]:
        """Say for each point whether it lies in one of the cells."""
        height, width = self.shape
        within_rows = abs(rows - (height - 1) / 2) <= height / 2
        if self.columns_in_a_turn:
            return within_rows
        return within_rows & (abs(columns - (width - 1) / 2) <= width / 2)

    def lat_lon(self, rows: FloatArray, columns: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the latitude and longitude of places in the grid: the inverse of `cells`."""
        x, y = applied(self.transform, columns + 0.5, rows + 0.5)
        longitude, latitude = _transformed(self.crs, self._wgs84, x, y)
        return latitude, longitude

    def areas(self, rows: FloatArray, columns: FloatArray) -> FloatArray:
        """Return the areas of cells on the ellipsoid, in m², whatever the projection."""
        latitude, longitude = self.lat_lon(
            rows[..., None] + [-0.5, -0.5, 0.5, 0.5], columns[..., None] + [-0.5, 0.5, 0.5, -0.5]
        )
        # On an equal-area map, a quadrilateral is half the cross product of its diagonals.
        across = np.radians(wrap_longitude(longitude[..., 2:] - longitude[..., :2]))
        zone = _area_from_equator(latitude)
        up = zone[..., 2:] - zone[..., :2]
        return np.abs(across[..., 0] * up[..., 1] - across[..., 1] * up[..., 0]) / 2

    def whereabouts(self) -> str:
        """Return a sentence on where the grid's middle lies."""
        middle = (np.array(self.shape, float) - 1) / 2
        latitude, longitude = self.lat_lon(middle[0], middle[1])
        where = f"lies around {latitude:.4f}, {longitude:.4f}"
        if not abs(latitude) <= 90:
            where = "lies nowhere on the Earth"
        return f"Taken to be in {name_of_crs(self.crs)}, it {where}."

    @property
    def _wgs84(self) -> Crs | None:
        return None if self.crs is None else crs_of_code(WGS84)

    @property
    def _is_geographic(self) -> bool:
        return self.crs is None or bool(self.crs.is_geographic)

    @property
    def _turn(self) -> float:
        """The full circle in the unit of a geographic CRS, which may be the grad."""
        if self.crs is None:
            return 360.0
        _, radians = self.crs.units_factor
        return round(2 * math.pi / float(radians), 6)


def _area_from_equator(latitude: FloatArray) -> FloatArray:
    """Return the area of WGS84 between the equator and a parallel, in m² per radian."""
    e = math.sqrt(FLATTENING * (2 - FLATTENING))
    sine = np.sin(np.radians(latitude))
    q: FloatArray = sine / (1 - (e * sine) ** 2) + np.arctanh(e * sine) / e
    return (EQUATORIAL_RADIUS * (1 - FLATTENING)) ** 2 * q / 2


def _transformed(
    source: Crs | None, target: Crs | None, x: FloatArray, y: FloatArray
) -> tuple[FloatArray, FloatArray]:
    points = np.array([x.ravel(), y.ravel()], float)
    if source != target:
        import rasterio.warp
        from rasterio._err import CPLE_BaseError  # which it raises, but does not export

        for start in range(0, x.size, _POINTS_AT_ONCE):
            part = points[:, start : start + _POINTS_AT_ONCE]
            try:
                part[:] = rasterio.warp.transform(source, target, *part.tolist())
            except (CPLE_BaseError, ValueError):
                part[:] = np.nan
    points[np.isinf(points)] = np.nan
    return points[0].reshape(x.shape), points[1].reshape(x.shape)
