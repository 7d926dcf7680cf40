"""Opens a GeoTIFF, SRTM or DTED file of any quantity, and reads windows of it.

GDAL is given one driver, and sees no file beside the one that was named.
"""

import gzip
import logging
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from phugoid.errors import InputError
from phugoid.extras import import_extra
from phugoid.files.formats import Format, format_of
from phugoid.files.projections import Crs, check_names_no_file
from phugoid.files.text import MEGABYTE, FileName, file_format, read_bytes
from phugoid.math import FloatArray

MAX_UNPACKED_BYTES = 256 * MEGABYTE
MAX_BLOCK_CELLS = 64_000_000
"""In a tile or strip of a GeoTIFF, which is unpacked whole for any one of its cells."""

_DRIVERS = {Format.TIFF: "GTiff", Format.DTED: "DTED"}
_SETTINGS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_PAM_ENABLED": "NO",
    "GDAL_GEOREF_SOURCES": "INTERNAL",
    "GTIFF_REPORT_COMPD_CS": "YES",
    "GTIFF_POINT_GEO_IGNORE": "NO",
    "DTED_VERIFY_CHECKSUM": "YES",
}
_RASTER_NAME = re.compile(r"\.(hgt|tiff?|dt[012])$", re.IGNORECASE)
# An SRTM tile is bare numbers. Only its name, the south-west corner, says where it lies.
_SRTM_CORNER = re.compile(r"[NS]\d\d[EW]\d\d\d", re.IGNORECASE)
_DAMAGED_ARCHIVE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)


class RasterFile:
    """An open raster, of which the first band is read."""

    def __init__(self, dataset: Any, file: FileName) -> None:
        self.file = file
        self.shape: tuple[int, int] = dataset.shape
        self.transform = dataset.transform  # as for a MapGrid
        self.crs: Crs | None = dataset.crs
        self._dataset = dataset

    @property
    def unit(self) -> str | None:
        """Of the values, as the file spells it."""
        tags = self._dataset.tags() | self._dataset.tags(1)
        tagged = next((x for key, x in tags.items() if key.lower() in ("unit", "units")), None)
        unit: str | None = self._dataset.units[0] or tagged
        return unit

    @property
    def is_elevation_format(self) -> bool:
        """Whether the format holds nothing but elevations, as SRTM and DTED do."""
        return bool(self._dataset.driver != _DRIVERS[Format.TIFF])

    @property
    def has_shades(self) -> bool:
        """Whether the values are plain bytes, as those of a grey picture or of classes are."""
        is_scaled = self._dataset.scales[0] != 1 or self._dataset.offsets[0] != 0
        return self._dataset.dtypes[0] in ("uint8", "int8") and not is_scaled

    def read(self, rows: range, columns: range) -> FloatArray:
        """Return a window with the file's scale and offset applied, and NaN for no data."""
        window = ((rows.start, rows.stop), (columns.start, columns.stop))
        with np.errstate(all="ignore"):
            stored = self._dataset.read(1, window=window, masked=True)
            values: FloatArray = stored.astype(float).filled(np.nan)
            values *= self._dataset.scales[0]
            values += self._dataset.offsets[0]
        return values


def is_raster(file: FileName) -> bool:
    """Say whether a file is one for `open_raster`, or an archive that may hold one."""
    kind = file_format(file)
    return kind in (*_DRIVERS, Format.ZIP, Format.GZIP) or _is_srtm(Path(file).name)


@contextmanager
def open_raster(file: FileName) -> Iterator[RasterFile]:
    """Open a raster, also one alone in a zip or gzip archive. Damage is an `InputError`."""
    name, content = _unpacked(file)
    kind = file_format(file) if content is None else format_of(content)
    if _is_srtm(name):
        driver = "SRTMHGT"
        description = "an SRTM tile"
    elif kind in _DRIVERS:
        driver = _DRIVERS[kind]
        description = kind.description
    else:
        raise (file_format(file) or Format.ARCHIVE).refusal(file)
    inner_name = _srtm_name(name, file) if _is_srtm(name) else "raster"
    rasterio = import_extra("rasterio", f"{file} is {description}.")
    from rasterio._err import CPLE_BaseError  # which it raises, but does not export

    with ExitStack() as stack:
        stack.enter_context(rasterio.Env(**_SETTINGS))
        path = str(Path(file).absolute())  # so that no name is taken for an address
        if content is not None:
            path = stack.enter_context(rasterio.MemoryFile(content, filename=inner_name)).name
        try:
            with _watching_for_lost_tags(file), warnings.catch_warnings(action="ignore"):
                dataset = stack.enter_context(rasterio.open(path, driver=driver))
                _check(dataset, file)
            yield RasterFile(dataset, file)
        except (
            rasterio.errors.RasterioError,
            rasterio.errors.CRSError,
            CPLE_BaseError,
            UnicodeDecodeError,
        ):
            raise _damaged(file) from None


def _damaged(file: FileName) -> InputError:
    return InputError(f"{file} is cut off or damaged. Download or export it again.")


def _is_srtm(name: str) -> bool:
    return name.lower().endswith(".hgt")


def _srtm_name(name: str, file: FileName) -> str:
    """Return the name by which GDAL places a tile."""
    corners = {corner.upper() for corner in _SRTM_CORNER.findall(name)}
    if len(corners) != 1:
        raise InputError(
            f"{file}: only its name says where an SRTM tile lies. Give it back its name, such as "
            "N47E008.hgt."
        )
    return f"{corners.pop()}.hgt"


def _unpacked(file: FileName) -> tuple[str, bytes | None]:
    """Return the raster's own name, and its content unless GDAL is to read it from the disk."""
    name = Path(file).name
    kind = file_format(file)
    try:
        if kind is Format.GZIP and not _is_srtm(name):
            with gzip.open(file) as stream:
                return Path(name).stem, _bounded(stream, file)
        if kind is Format.ZIP:
            with zipfile.ZipFile(file) as archive:
                member = _only_raster(archive.namelist(), file)
                with archive.open(member) as packed:
                    return Path(member).name, _bounded(packed, file)
    except InputError:
        raise
    except _DAMAGED_ARCHIVE:
        raise InputError(
            f"{file} is an archive that is cut off, damaged or locked. Download it again, or "
            "unpack it."
        ) from None
    return name, read_bytes(file, limit=MAX_UNPACKED_BYTES) if _is_srtm(name) else None


def _only_raster(members: list[str], file: FileName) -> str:
    # macOS adds a hidden twin of each file.
    rasters = [x for x in members if _RASTER_NAME.search(x) and not Path(x).name.startswith(".")]
    if not rasters:
        raise Format.ZIP.refusal(file)
    if len(rasters) > 1:
        raise InputError(f"{file} holds {len(rasters)} rasters. Unpack it, and give one of them.")
    return rasters[0]


def _bounded(stream: IO[bytes] | gzip.GzipFile, file: FileName) -> bytes:
    content = stream.read(MAX_UNPACKED_BYTES + 1)
    if len(content) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{file} holds more than {MAX_UNPACKED_BYTES // MEGABYTE} MB. Unpack it, and give the "
            "file that it holds."
        )
    return content


@contextmanager
def _watching_for_lost_tags(file: FileName) -> Iterator[None]:
    """Refuse a TIFF whose scale, unit or place may be lost: GDAL only logs that, and goes on."""
    complaints: list[str] = []

    def keep(record: logging.LogRecord) -> bool:
        complaints.append(record.getMessage())
        return False

    log = logging.getLogger("rasterio._env")
    log.addFilter(keep)
    try:
        yield
    except InputError:
        if not any("IO error" in complaint for complaint in complaints):
            raise
    finally:
        log.removeFilter(keep)
    if any("IO error" in complaint for complaint in complaints):
        raise _damaged(file)


def _check(dataset: Any, file: FileName) -> None:
    """Refuse what is not one placed band of numbers in one file."""
    if dataset.tags(ns="OVERVIEWS"):  # GDAL would open that file on the first read
        raise InputError(
            f"{file} names another file of overviews, which is not opened. Export it again "
            "without overviews."
        )
    bands = [x.name for x in dataset.colorinterp if x.name != "alpha"]
    if bands[:1] in (["red"], ["palette"]):
        raise InputError(
            f"{file} is a picture in colours, not a grid of values. Export the values themselves "
            "as a GeoTIFF of one band."
        )
    if len(bands) != 1 or "complex" in dataset.dtypes[0]:
        raise InputError(f"{file} has several values in each cell. Export the one band you need.")
    transform = dataset.transform
    if transform.is_identity or transform.is_degenerate or not np.isfinite(transform[:6]).all():
        raise InputError(
            f"{file} does not say where its cells lie, and a world file (.tfw) beside it is not "
            "read. Export it as a GeoTIFF."
        )
    if np.prod(dataset.block_shapes[0], dtype=float) > MAX_BLOCK_CELLS:
        raise InputError(
            f"{file} is stored in blocks of over {MAX_BLOCK_CELLS} cells. Export it with tiles."
        )
    if dataset.crs:
        check_names_no_file(dataset.crs.to_wkt(version="WKT2_2019"), file)
