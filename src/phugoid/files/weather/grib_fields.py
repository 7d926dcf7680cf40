"""The fields of a GRIB file. Only those for the wanted time and members are unpacked."""

import contextlib
import functools
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from phugoid.errors import InputError
from phugoid.extras import import_extra
from phugoid.files.weather.column import GUSTS, SURFACE, ModelColumn, ModelLevel, ModelQuantity
from phugoid.files.weather.grid import PARALLEL_GRIDS, GridCell, cell_in_projection, cell_in_rows
from phugoid.files.weather.request import ForecastTime, SoundingRequest
from phugoid.world.atmosphere import STANDARD_GRAVITY
from phugoid.world.wind import GUST_HEIGHT, WindKind

MAX_MESSAGES = 100_000
MAX_POINTS = 30_000_000

# By the short names of ecCodes: the quantity, and the factor to its SI unit.
_PARAMETERS: dict[str, tuple[ModelQuantity, float]] = {
    "u": ("east", 1.0),
    "v": ("north", 1.0),
    "t": ("temperature", 1.0),
    "gh": ("height", 1.0),
    "orog": ("height", 1.0),
    "z": ("height", 1 / STANDARD_GRAVITY),
    "sp": ("pressure", 1.0),
    "q": ("specific_humidity", 1.0),
    "sh": ("specific_humidity", 1.0),
    "d": ("dew_point_K", 1.0),
    "dpt": ("dew_point_K", 1.0),
    "r": ("relative_humidity", 0.01),
}
# A number before a name is a height above the ground, as in 10u. Without one, d is divergence.
_SHORT_NAME = re.compile(r"(?P<height>\d*)(?P<name>u|v|t|gh|orog|z|sp|q|dpt|r|(?<=\d)(?:d|sh))")
# As in GFS and HRRR; in ERA5 at an instant; and as maxima, such as 10fg3 over three hours.
_GUST_NAME = re.compile(r"gust|i10fg|(?P<maximum>10fg\d*|max_i10fg|vmax_10m)", re.IGNORECASE)
# Their axes cross at right angles, so one turn gives east and north.
_PROJECTED_GRIDS = ("lambert", "polar_stereographic", "mercator", "rotated_ll")
# ECMWF's classes for ERA5, ERA5-Land, ERA-Interim and the regional reanalyses.
_REANALYSES = ("ea", "l5", "ei", "rr")
# The flag of winds that lie along the grid's axes, and not towards east and north.
_ALONG_THE_GRID = 0b1000
# Stands for a point without a value. The library's own 9999 could be a height.
_NO_VALUE = 1e30


class _GribField(NamedTuple):
    """Where a field is in the file, and what it holds."""

    offset: int  # of its message
    part: int  # its place in that message, which may hold both components of a wind
    quantity: ModelQuantity
    factor: float
    level: ModelLevel
    time: datetime
    run: tuple[int, int]  # the date and the time at which its forecast starts
    member: int


def read_columns(request: SoundingRequest) -> list[ModelColumn]:
    """Return a column for each wanted time and member."""
    file = request.file
    codes = import_extra("eccodes", f"{file} is a GRIB file.")
    try:
        with _opened(codes, file) as stream:
            return _GribFile(codes, stream, request).columns()
    except InputError:
        raise
    except (codes.CodesInternalError, ValueError, OverflowError, OSError) as error:
        raise InputError(f"{file} is damaged or cut off ({error}). Download it again.") from None


@contextlib.contextmanager
def _opened(codes: Any, file: str) -> Iterator[BinaryIO]:
    """Open a file so that every field of a message is read, and not only its first."""
    # Read in that way, a message that is cut off would pass for the end of the file.
    count = sum(1 for _ in codes.codes_extract_offsets(file, codes.CODES_PRODUCT_GRIB, True))
    if count > MAX_MESSAGES:
        raise InputError(f"{file} has more than {MAX_MESSAGES} fields. Download fewer times.")
    with Path(file).open("rb", buffering=0) as stream:
        codes.codes_grib_multi_support_on()
        try:
            yield stream
        finally:
            codes.codes_grib_multi_support_reset_file(stream)
            codes.codes_grib_multi_support_off()


class _GribFile:
    """Lists the fields of an open file, and interpolates the needed ones to the site."""

    def __init__(self, codes: Any, stream: BinaryIO, request: SoundingRequest) -> None:
        self._codes = codes
        self._stream = stream
        self._request = request
        self._source: WindKind = "forecast"
        self._cells: dict[str, GridCell] = {}  # by the digest of a grid's description

    def columns(self) -> list[ModelColumn]:
        """Return a column for each wanted time and member."""
        fields = list(self._list_fields())
        # The ground is the same at all times and in all members, so it is often given only once.
        ground = next((x for x in fields if (x.quantity, x.level) == ("height", SURFACE)), None)
        fields = [x for x in fields if (x.quantity, x.level) != ("height", SURFACE)]
        leading = [field for field in fields if field.quantity == "east"] or fields
        if not leading:
            raise InputError(
                f"{self._request.file} has no wind or temperature on pressure levels or at heights "
                "above the ground. Download both wind components and geopotential, at an instant "
                "and on several pressure levels."
            )
        times = sorted({field.time for field in leading})
        wanted = [ForecastTime(time, {index: 1.0}) for index, time in enumerate(times)]
        if not self._request.every_time:
            wanted = [self._request.forecast_time(times)]
        by_time_and_member = defaultdict(list)
        for field in fields:
            by_time_and_member[field.time, field.member].append(field)
        numbers = {field.member for field in leading}
        elevation = self._at_the_site(ground)[0] if ground else math.nan
        has_gusts = any(field.quantity in GUSTS for field in fields)
        columns = []
        for time, member in itertools.product(wanted, self._request.members(numbers)):
            weights = {times[index]: weight for index, weight in time.weights.items()}
            own = [field for when in weights for field in by_time_and_member[when, member]]
            column = self._column(own, weights, time)
            column.values["height", SURFACE] = elevation
            if has_gusts:  # though perhaps at other times
                column.values.setdefault(("gust", SURFACE), math.nan)
            column.member = member if len(numbers) > 1 else None
            columns.append(column)
        return columns

    def _column(
        self, fields: list[_GribField], weights: dict[datetime, float], time: ForecastTime
    ) -> ModelColumn:
        series: dict[tuple[ModelQuantity, ModelLevel], dict[datetime, _GribField]] = {}
        for field in fields:
            first = series.setdefault((field.quantity, field.level), {}).setdefault(
                field.time, field
            )
            if first.run != field.run:
                raise InputError(
                    f"{self._request.file} has forecasts from several runs for "
                    f"{field.time:%Y-%m-%d %H:%M} UTC. Keep one run."
                )
        values: dict[tuple[ModelQuantity, ModelLevel], float] = {}
        turns = {}
        for (quantity, level), by_time in series.items():
            if quantity == "relative_humidity" and ("specific_humidity", level) in series:
                continue  # it would not be used, and unpacking is what takes the time
            if quantity == "greatest_gust":  # listed at the end of the period that it covers
                covering = by_time.get(max(weights))
                values[quantity, level] = self._at_the_site(covering)[0] if covering else math.nan
                continue
            total = 0.0 if len(by_time) == len(weights) else math.nan
            for when, field in by_time.items():
                value, turn = self._at_the_site(field)
                total += weights[when] * value
                if quantity == "east":
                    turns[level] = turn
            values[quantity, level] = total
        for level, turn in turns.items():
            along = values["east", level]
            across = values.get(("north", level), math.nan)
            values["east", level] = along * math.cos(turn) - across * math.sin(turn)
            values["north", level] = along * math.sin(turn) + across * math.cos(turn)
        place = next((cell.place for cell in self._cells.values()), None)
        return ModelColumn("GRIB grid", self._source, values, place, time)

    @contextlib.contextmanager
    def _next_field(self) -> Iterator[Any]:
        """Yield the library's handle of the next field; None at the end of the file."""
        handle = self._codes.codes_grib_new_from_file(self._stream)
        try:
            yield handle
        finally:
            if handle is not None:
                self._codes.codes_release(handle)

    def _get(self, handle: Any, key: str, kind: type = int, default: Any = None) -> Any:
        if default is not None and not self._codes.codes_is_defined(handle, key):
            return default
        return self._codes.codes_get(handle, key, kind)

    def _list_fields(self) -> Iterator[_GribField]:
        previous = -1
        part = 0
        while True:
            with self._next_field() as handle:
                if handle is None:
                    return
                offset = self._get(handle, "offset")
                part = part + 1 if offset == previous else 0
                previous = offset
                if field := self._describe(handle, offset, part):
                    yield field

    def _describe(self, handle: Any, offset: int, part: int) -> _GribField | None:
        """Return None for a field that is of no use."""
        get = functools.partial(self._get, handle)
        content = self._weather_in(handle) or self._gust_in(handle)
        if content is None:
            return None
        quantity, factor, level = content
        # An ensemble's spread goes by the same names as the weather itself.
        if get("derivedForecast", int, 0) > 1 or get("dataType", str, "") == "es":
            return None
        if get("marsClass", str, "") in _REANALYSES:
            self._source = "reanalysis"
        stamp = f"{get('validityDate'):08}T{get('validityTime'):04}"
        time = datetime.fromisoformat(stamp).replace(tzinfo=UTC)
        run = (get("dataDate"), get("dataTime"))
        return _GribField(offset, part, quantity, factor, level, time, run, get("number", int, 0))

    def _weather_in(self, handle: Any) -> tuple[ModelQuantity, float, ModelLevel] | None:
        """Return the quantity, factor and level of a field at an instant, unlike a mean."""
        get = functools.partial(self._get, handle)
        name = _SHORT_NAME.fullmatch(get("shortName", str))
        if name is None:
            return None
        quantity, factor = _PARAMETERS[name["name"]]
        level = _level(get("typeOfLevel", str), get("level", float, 0.0), name["height"])
        is_of_ground = quantity in ("height", "pressure")
        if level is None or (level.unit == "m" and is_of_ground != (level == SURFACE)):
            return None
        return (quantity, factor, level) if get("stepType", str) == "instant" else None

    def _gust_in(self, handle: Any) -> tuple[ModelQuantity, float, ModelLevel] | None:
        """Return the same for a gust at 10 m, which many files list under the surface."""
        get = functools.partial(self._get, handle)
        name = _GUST_NAME.fullmatch(get("shortName", str))
        if name is None:
            return None
        level = _level(get("typeOfLevel", str), get("level", float, 0.0), "")
        if level not in (SURFACE, ModelLevel(GUST_HEIGHT, "m")):
            return None
        step = get("stepType", str)
        if name["maximum"] or step == "max":
            return "greatest_gust", 1.0, SURFACE
        return ("gust", 1.0, SURFACE) if step == "instant" else None

    def _at_the_site(self, field: _GribField) -> tuple[float, float]:
        """Return a field's value, and the angle from east to the axis of its wind."""
        self._codes.codes_grib_multi_support_reset_file(self._stream)
        self._stream.seek(field.offset)
        for _ in range(field.part):
            with self._next_field():
                pass
        with self._next_field() as handle:
            cell = self._cell(handle)
            self._codes.codes_set(handle, "missingValue", _NO_VALUE)
            values = np.array(
                self._codes.codes_get_double_elements(handle, "values", list(cell.weights))
            )
            values[~(abs(values) < _NO_VALUE)] = np.nan
            along_grid = self._get(handle, "resolutionAndComponentFlags") & _ALONG_THE_GRID
        value = field.factor * float(values @ list(cell.weights.values()))
        return value, cell.turn if along_grid else 0.0

    def _cell(self, handle: Any) -> GridCell:
        digest = self._get(handle, "md5GridSection", str)
        if digest not in self._cells:
            self._cells[digest] = self._find_cell(handle)
        return self._cells[digest]

    def _find_cell(self, handle: Any) -> GridCell:
        get = functools.partial(self._get, handle)
        grid = get("gridType", str)
        is_projected = grid in _PROJECTED_GRIDS
        # In these orders, the library does not list the points' positions as it lists the values.
        is_odd = get("alternativeRowScanning", int, 0) or (
            is_projected and (get("jPointsAreConsecutive") or get("iScansNegatively"))
        )
        if is_odd or not (is_projected or grid in PARALLEL_GRIDS):
            order = " in an unusual order" if is_odd else ""
            raise InputError(
                f"{self._request.file} has a grid of the type {grid!r}{order}, which cannot be "
                "read. Download it on a regular grid of latitude and longitude."
            )
        if get("numberOfDataPoints") > MAX_POINTS:
            raise InputError(
                f"{self._request.file} has more than {MAX_POINTS} points in a field. Download the "
                "site's region."
            )
        latitudes = self._codes.codes_get_double_array(handle, "latitudes")
        longitudes = self._codes.codes_get_double_array(handle, "longitudes")
        if not is_projected:
            return cell_in_rows(latitudes, longitudes, self._request)
        shape = (get("Nj"), get("Ni"))
        return cell_in_projection(
            latitudes.reshape(shape), longitudes.reshape(shape), self._request
        )


def _level(kind: str, number: float, height_in_name: str) -> ModelLevel | None:
    if height_in_name:  # edition 1 files these under the surface
        return ModelLevel(float(height_in_name), "m")
    levels = {
        "isobaricInhPa": ModelLevel(number, "hPa"),
        "isobaricInPa": ModelLevel(number / 100, "hPa"),
        "heightAboveGround": ModelLevel(number, "m"),
        "surface": SURFACE,
    }
    return levels.get(kind)
