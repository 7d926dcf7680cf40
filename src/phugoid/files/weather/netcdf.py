"""ERA5, GFS and the like as NetCDF. Only the grid points around the site are read."""

import contextlib
import itertools
import math
import re
import warnings
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phugoid.errors import InputError
from phugoid.extras import import_extra
from phugoid.files.headings import known_unit
from phugoid.files.weather.column import SURFACE, ModelColumn, ModelLevel, ModelQuantity
from phugoid.files.weather.grid import PARALLEL_GRIDS, axis_weights
from phugoid.files.weather.levels import RawLevels, as_fraction
from phugoid.files.weather.request import ForecastTime, LatLon, SoundingRequest, Weights
from phugoid.files.weather.series import ByLevel, ModelSeries, in_utc, no_wind
from phugoid.math import FloatArray
from phugoid.schema.units import convert
from phugoid.world.atmosphere import STANDARD_GRAVITY
from phugoid.world.geodesy import wrap_longitude
from phugoid.world.humidity import HUMIDITY_MEASURES
from phugoid.world.wind import GUST_HEIGHT, WindKind

# The names in ERA5, in NCEP's reanalysis, in GFS from the NOMADS and THREDDS servers, and in files
# converted from GRIB. A number in a name is a height above the ground, as in u10 or tmp2m.
_AT_HEIGHT = r"\d{1,4}m?"
_THREDDS = "_(isobaric|height_above_ground)(_ens)?"
_NAMES: dict[ModelQuantity, str] = {
    "height": "z|gh|hgt|hgtprs|hgtsfc|orog|Geopotential_height_(isobaric|surface)(_ens)?",
    "pressure": "sp|pressfc|Pressure_surface(_ens)?",
    "east": f"u|uwnd|ugrdprs|(u|ugrd){_AT_HEIGHT}|u-component_of_wind{_THREDDS}",
    "north": f"v|vwnd|vgrdprs|(v|vgrd){_AT_HEIGHT}|v-component_of_wind{_THREDDS}",
    "temperature": f"t|air|tmpprs|t2m|tmp{_AT_HEIGHT}|Temperature{_THREDDS}",
    "specific_humidity": f"q|shum|spfhprs|sh2|spfh{_AT_HEIGHT}|Specific_humidity{_THREDDS}",
    "dew_point_K": f"dpt|d2m|dpt2m|Dewpoint_temperature{_THREDDS}",
    "relative_humidity": f"r|rhum|rhprs|r2|rh2m|Relative_humidity{_THREDDS}",
}
# Any other variable with the standard name wind_speed_of_gust counts too.
_GUST_NAME = re.compile(
    r"i10fg|gust|gustsfc|gust_surface|wind_speed_of_gust|wind_speed_gust_\w+"
    r"|(?P<maximum>fg10(_\d+)?|10fg\d*|max_i10fg|vmax_10m)",
    re.IGNORECASE,
)
_UNITS = {
    "height": "m",
    "pressure": "Pa",
    "east": "m/s",
    "north": "m/s",
    "temperature": "K",
    "dew_point_K": "K",
}
_REANALYSIS_NAMES = {"z", "uwnd", "u10", "u100"}
_FORECAST_NAMES = {"gh", "orog", "step", "reftime", "forecast_period"}
# What the names of dimensions start with, in lower case.
_PRESSURE_DIMENSIONS = ("lev", "plev", "pressure", "isobaric")
_HEIGHT_DIMENSIONS = ("height_above_ground", "heightaboveground")
_MEMBER_DIMENSIONS = ("number", "ens", "member", "realization")
# Along this dimension lie ERA5's final and preliminary versions, of which only one is filled.
_VERSION_DIMENSION = "expver"
_ALONG_PARALLELS = (None, "latitude_longitude", *PARALLEL_GRIDS)
_LONGEST_AXIS = 10**6
# What the libraries raise for a damaged file.
_DAMAGE = (OSError, RuntimeError, ValueError, TypeError, LookupError, OverflowError, AttributeError)


def read(request: SoundingRequest) -> list[RawLevels]:
    with _opened(request) as gridded:
        columns = gridded.columns()
    return [column.levels(request) for column in columns]


def read_series(request: SoundingRequest) -> ModelSeries:
    with _opened(request) as gridded:
        return gridded.series()


@contextlib.contextmanager
def _opened(request: SoundingRequest) -> Iterator["_GriddedFile"]:
    file = request.file
    library = import_extra("netCDF4", f"{file} is a NetCDF file.")
    try:
        with warnings.catch_warnings(action="ignore"), library.Dataset(file) as dataset:
            if dataset.file_format in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET"):
                _require_whole(file)
            yield _GriddedFile(dataset, request)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{file} is damaged or cut off ({error}). Download it again.") from None


def _require_whole(file: str) -> None:
    """The NetCDF library reads zeros past the end of a classic file; SciPy's reader objects."""
    from scipy.io import netcdf_file

    netcdf_file(file, mmap=True).close()


class _GriddedFile:
    """Interpolates an open dataset to the site and the time, and remembers which those were."""

    def __init__(self, dataset: Any, request: SoundingRequest) -> None:
        self._variables = dataset.variables
        self._request = request
        self._file = request.file
        self._time: ForecastTime | None = None
        self._degrees = {"latitude": math.nan, "longitude": math.nan}
        self._weights: dict[str, Weights] = {}  # by dimension
        self._covering: dict[str, Weights] = {}  # by dimension of time, for a maximum over time
        # In a converted GRIB file, `time` is when the forecast was made, and `step` its lead.
        self._clock = self._variable("valid_time", "time")
        self._latitude = self._variable("latitude", "lat")
        self._longitude = self._variable("longitude", "lon")
        self._fields = [
            (quantity, variable)
            for name, variable in self._variables.items()
            for quantity, names in _NAMES.items()
            if re.fullmatch(names, name)
        ]
        self._record_times: NDArray[np.datetime64] | None = None  # if every time is wanted
        self._listed: dict[str, NDArray[np.datetime64]] = {}  # the times of each clock

    def columns(self) -> list[ModelColumn]:
        """Return a column for each wanted member."""
        numbers = self._member_numbers()
        wanted = self._request.members(numbers)
        values = self._values(len(numbers))
        source = self._source()
        place = self._place()
        time = self._time or self._single_time()
        # Last, since gusts may have times of their own.
        gusts, fault = self._gusts(len(numbers))
        columns = []
        for number in wanted:
            found = {key: float(x[0, numbers.index(number)]) for key, x in (values | gusts).items()}
            member = number if numbers[1:] else None
            columns.append(
                ModelColumn("NetCDF grid", source, found, place, time, member, gust_fault=fault)
            )
        return columns

    def series(self) -> ModelSeries:
        """Return every member at each time of the wind."""
        numbers = self._member_numbers()
        self._request.members(numbers)  # refuses too many
        winds = [variable for quantity, variable in self._fields if quantity == "east"]
        if not winds:
            raise no_wind(self._file)
        clocks = [clock for variable in winds for clock in self._clocks(variable).values()]
        if not clocks and self._clock is not None and self._clock.size == 1:
            clocks = [self._clock]
        if clocks:
            self._record_times = self._listed_times(clocks[0])
        values = self._values(len(numbers))
        place = self._place()
        gusts, fault = self._gusts(len(numbers))
        return ModelSeries(
            "NetCDF grid",
            self._source(),
            values | gusts,
            place=place,
            times=self._record_times,
            members=numbers,
            gust_fault=fault,
        )

    @property
    def _time_count(self) -> int:
        return 1 if self._record_times is None else len(self._record_times)

    def _values(self, members: int) -> ByLevel:
        """Return each quantity at each level, by time and member."""
        found: ByLevel = {}
        for quantity, variable in self._fields:
            levels = self._levels(quantity, variable)
            if not levels or (self._request.every_time and quantity in HUMIDITY_MEASURES):
                continue
            if quantity == "east":
                self._require_true_north(variable)
            self._request.require_few(self._time_count * members, len(levels))
            values = self._in_si(self._at_the_site(variable), variable, _UNITS.get(quantity))
            values = np.broadcast_to(values, (self._time_count, members, len(levels)))
            found |= {(quantity, level): values[..., index] for index, level in enumerate(levels)}
        return found

    def _gusts(self, members: int) -> tuple[ByLevel, str | None]:
        """Return each kind of gust as `_values` would, and why any other was not read."""
        gusts: ByLevel = {}
        fault = None
        for variable in self._variables.values():
            quantity = _kind_of_gust(variable)
            if quantity is None or (quantity, SURFACE) in gusts:
                continue
            try:
                speeds = self._gust_at_10_m(variable, is_maximum=quantity == "greatest_gust")
            except InputError as error:  # the wind itself can still be used
                reason = str(error).replace(self._file, "it").partition(". ")[0]
                fault = f"{variable.name!r} cannot be read ({reason})"
            else:
                gusts[quantity, SURFACE] = np.broadcast_to(speeds, (self._time_count, members))
        return gusts, fault

    def _gust_at_10_m(self, variable: Any, *, is_maximum: bool) -> FloatArray:
        at_10_m = ModelLevel(GUST_HEIGHT, "m")
        levels = [at_10_m]
        if _dimension(variable, _PRESSURE_DIMENSIONS + _HEIGHT_DIMENSIONS):
            levels = self._levels("gust", variable)
        if at_10_m not in levels:
            raise InputError("it has no level at 10 m")
        values = self._at_the_site(variable, is_maximum=is_maximum)
        return self._in_si(values[..., levels.index(at_10_m)], variable, "m/s")

    def _variable(self, *names: str) -> Any:
        return next((self._variables[name] for name in names if name in self._variables), None)

    def _source(self) -> WindKind:
        """Few files say what they are, but the archives name their variables apart."""
        names = self._variables.keys()
        marks = [self._variables[name] for name in names & _REANALYSIS_NAMES]
        # A converted GRIB file keeps the kind of its fields, of which "an" is an analysis.
        are_analyses = all(getattr(variable, "GRIB_dataType", "an") == "an" for variable in marks)
        is_reanalysis = marks and are_analyses and not names & _FORECAST_NAMES
        return "reanalysis" if is_reanalysis else "forecast"

    def _member_numbers(self) -> list[int]:
        for _, variable in self._fields:
            if name := _dimension(variable, _MEMBER_DIMENSIONS):
                count = variable.shape[variable.dimensions.index(name)]
                axis = self._variable(name)
                if axis is None or axis.shape != (count,) or np.dtype(axis.dtype).kind not in "iuf":
                    return list(range(min(count, _LONGEST_AXIS)))
                numbers = [int(number) for number in self._axis(axis)]
                return numbers if len(set(numbers)) == count else list(range(count))
        return [0]

    def _levels(self, quantity: ModelQuantity, variable: Any) -> list[ModelLevel]:
        """Return the levels of a variable; none if they are of another kind."""
        if name := _dimension(variable, _PRESSURE_DIMENSIONS):
            axis = self._variables[name]
            pressures = self._in_si(self._axis(axis), axis, "Pa")
            # Rounded, so that the levels of two variables match in spite of their precision.
            return [ModelLevel(round(x, 3) / 100, "hPa") for x in pressures.tolist()]
        if name := _dimension(variable, _HEIGHT_DIMENSIONS):
            axis = self._variables[name]
            return [ModelLevel(x, "m") for x in self._in_si(self._axis(axis), axis, "m").tolist()]
        if height := re.search(r"\d+", variable.name):
            return [ModelLevel(float(height[0]), "m")]
        # A file cut down to one pressure level has that as a number, and its z is not the ground.
        at_a_pressure = any(
            name.lower().startswith(_PRESSURE_DIMENSIONS) for name in self._variables
        )
        if variable.name in ("gh", "hgt") or (variable.name == "z" and at_a_pressure):
            return []
        return [SURFACE] if quantity in ("height", "pressure") else []

    def _require_true_north(self, variable: Any) -> None:
        mapping = self._variable(str(getattr(variable, "grid_mapping", "")))
        projection = getattr(mapping, "grid_mapping_name", getattr(variable, "GRIB_gridType", None))
        says_true = getattr(variable, "standard_name", "") == "eastward_wind"
        along_grid = getattr(variable, "GRIB_uvRelativeToGrid", not says_true)
        if projection not in _ALONG_PARALLELS and along_grid:
            raise InputError(
                f"{self._file} has winds along a map projection's grid, and not towards east and "
                "north. Use the GRIB file that it was made from."
            )

    def _single_time(self) -> ForecastTime | None:
        """Check and return the time of a file that was cut down to one."""
        if self._clock is None or self._clock.size != 1:
            return None
        return self._request.forecast_time(self._times(self._clock))

    def _place(self) -> LatLon | None:
        """Return the place interpolated to, or that of a file that was cut down to one."""
        degrees = dict(self._degrees)
        for coordinate, variable in (("latitude", self._latitude), ("longitude", self._longitude)):
            if variable is not None and variable.size == 1:
                degrees[coordinate] = float(self._axis(variable)[0])
        if any(map(math.isnan, degrees.values())):
            return None
        return LatLon(degrees["latitude"], float(wrap_longitude(degrees["longitude"])))

    def _at_the_site(self, variable: Any, *, is_maximum: bool = False) -> FloatArray:
        """Sum the weighted columns at the corners of the cell that holds the site and the time.

        Returns values by time, member and level. A maximum over time is not interpolated in time.
        """
        member = _dimension(variable, _MEMBER_DIMENSIONS)
        vertical = _dimension(variable, _PRESSURE_DIMENSIONS + _HEIGHT_DIMENSIONS)
        clocks = self._clocks(variable) if self._request.every_time else {}
        time = next(iter(clocks), None)
        kept = (_VERSION_DIMENSION, time, member, vertical)
        whole = [x for x in variable.dimensions if x in kept]
        order = [whole.index(x) for x in kept if x in whole]
        sizes = dict(zip(variable.dimensions, variable.shape, strict=True))
        shape = (-1, sizes.get(time, 1), sizes.get(member, 1), sizes.get(vertical, 1))
        weights = {x: self._weights_along(x, size) for x, size in sizes.items() if x not in whole}
        if is_maximum:
            weights = {x: self._covering.get(x, along) for x, along in weights.items()}
        values = np.zeros(shape[1:])
        for indices in itertools.product(*weights.values()):
            corner = dict(zip(weights, indices, strict=True))
            selection = tuple(corner.get(name, slice(None)) for name in variable.dimensions)
            block: FloatArray = np.ma.filled(np.ma.asarray(variable[selection], float), np.nan)
            versions = np.ma.masked_invalid(block.transpose(order).reshape(shape))
            weight = math.prod(weights[name][index] for name, index in corner.items())
            values += weight * versions.mean(axis=0).filled(np.nan)
        return values if time is None else self._at_the_record_times(values, clocks[time])

    def _clocks(self, variable: Any) -> dict[str, Any]:
        """Return, by dimension, the times of a variable. Those with most entries come first."""
        clocks = {
            x: clock for x in variable.dimensions if (clock := self._clock_along(x)) is not None
        }
        sizes = dict(zip(variable.dimensions, variable.shape, strict=True))
        return dict(sorted(clocks.items(), key=lambda entry: -sizes[entry[0]]))

    def _clock_along(self, dimension: str) -> Any:
        if self._clock is not None and dimension in self._clock.dimensions:
            return self._clock
        return self._variable(dimension) if "time" in dimension.lower() else None

    def _at_the_record_times(self, values: FloatArray, clock: Any) -> FloatArray:
        """Pick the wind's times from a variable that may have others. None is interpolated."""
        times = self._listed_times(clock)
        if self._record_times is None or np.array_equal(times, self._record_times):
            return values
        order = np.argsort(times)
        nearest = order[np.searchsorted(times[order], self._record_times).clip(max=len(times) - 1)]
        is_listed = times[nearest] == self._record_times
        return np.where(is_listed[:, None, None], values[nearest], np.nan)

    def _listed_times(self, clock: Any) -> NDArray[np.datetime64]:
        if clock.name not in self._listed:
            self._listed[clock.name] = in_utc(self._times(clock))
        return self._listed[clock.name]

    def _in_si(self, values: FloatArray, variable: Any, unit: str | None) -> FloatArray:
        """Convert a variable's values; without a ``unit``, to a plain fraction."""
        stated = str(getattr(variable, "units", ""))
        if not stated:  # NOMADS puts it at the end of the description, in brackets
            stated = str(getattr(variable, "long_name", "")).partition("[")[2].partition("]")[0]
        if not stated:
            raise InputError(
                f"{self._file} gives no unit for {variable.name!r}. Download it again."
            )
        try:
            if unit is None:
                return as_fraction(values, stated)
            if unit == "m" and "2" in stated:  # geopotential, and not its height
                return convert(values, stated, "m^2/s^2") / STANDARD_GRAVITY
            return convert(values, known_unit(stated) or stated, unit)
        except InputError as error:
            raise InputError(f"{self._file}, {variable.name!r}: {error}") from None

    def _axis(self, variable: Any) -> FloatArray:
        is_a_line = len([size for size in variable.shape if size > 1]) <= 1
        if not (is_a_line and 0 < variable.size <= _LONGEST_AXIS):
            raise InputError(
                f"{self._file}: {variable.name!r} is not a usable axis. Download one forecast on a "
                "grid of latitude and longitude, or as GRIB."
            )
        return np.ravel(np.ma.filled(np.ma.asarray(variable[...], float), np.nan))

    def _weights_along(self, dimension: str, size: int) -> Weights:
        if dimension not in self._weights:
            self._weights[dimension] = self._weigh(dimension, size)
        return self._weights[dimension]

    def _weigh(self, dimension: str, size: int) -> Weights:
        for coordinate in ("latitude", "longitude"):
            if dimension.lower().startswith(coordinate[:3]):
                axis = self._axis(self._variables[dimension])
                weights, self._degrees[coordinate] = axis_weights(axis, coordinate, self._request)
                return weights
        is_of_clock = self._clock is not None and dimension in self._clock.dimensions
        if size > 1 and self._latitude is not None and dimension in self._latitude.dimensions:
            if not is_of_clock:
                return self._weights_of_stations()
        elif is_of_clock:
            return self._weights_in_time(dimension, self._clock) if size != 1 else {0: 1.0}
        elif "time" in dimension.lower():
            return self._weights_in_time(dimension, self._variables[dimension])
        elif size == 1:
            return {0: 1.0}
        raise InputError(
            f"{self._file} has {size} entries along {dimension!r}. Download one forecast on a "
            "grid of latitude and longitude, or as GRIB."
        )

    def _weights_of_stations(self) -> Weights:
        latitudes = self._axis(self._latitude).tolist()
        places = list(map(LatLon, latitudes, self._axis(self._longitude).tolist()))
        nearest = self._request.nearest_place(places)
        self._degrees = places[nearest]._asdict()
        return {nearest: 1.0}

    def _weights_in_time(self, dimension: str, clock: Any) -> Weights:
        self._time = self._request.forecast_time(self._times(clock))
        self._covering[dimension] = self._time.covering
        return self._time.weights

    def _times(self, clock: Any) -> list[datetime]:
        from netCDF4 import num2date

        calendar = getattr(clock, "calendar", "standard")
        dates: Any = num2date(self._axis(clock), getattr(clock, "units", ""), calendar)
        # Counted in days, as NOMADS does, a full hour may come out a little before it.
        rounded = (date + timedelta(seconds=0.5) for date in dates)
        return [
            datetime(x.year, x.month, x.day, x.hour, x.minute, x.second, tzinfo=UTC)
            for x in rounded
        ]


def _kind_of_gust(variable: Any) -> ModelQuantity | None:
    """Tell a maximum over time from a gust at an instant. Return None for any other variable."""
    name = _GUST_NAME.fullmatch(variable.name)
    if not name and str(getattr(variable, "standard_name", "")) != "wind_speed_of_gust":
        return None
    # As the CF conventions, cfgrib and THREDDS say it.
    marks = ("cell_methods", "GRIB_stepType", "Grib_Statistical_Interval_Type")
    says_maximum = any("max" in str(getattr(variable, mark, "")).lower() for mark in marks)
    return "greatest_gust" if says_maximum or (name and name["maximum"]) else "gust"


def _dimension(variable: Any, beginnings: tuple[str, ...]) -> str | None:
    """Return the name of a variable's dimension of some kind."""
    return next((x for x in variable.dimensions if x.lower().startswith(beginnings)), None)
