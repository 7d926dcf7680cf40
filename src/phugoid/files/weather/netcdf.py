"""ERA5 and GFS on pressure levels, as NetCDF. Only the grid points around the site are read."""

import itertools
import math
import warnings
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from phugoid.errors import InputError
from phugoid.files.headings import known_unit
from phugoid.files.weather.levels import Levels, Request, bracket, check
from phugoid.math import FloatArray
from phugoid.schema.units import convert
from phugoid.world.atmosphere import STANDARD_GRAVITY, geometric_altitude

SIGNATURES = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")

# Names in ERA5, and in GFS from the NOMADS and THREDDS servers or converted from GRIB.
_VARIABLES = {
    "height": ("z", "gh", "hgtprs", "Geopotential_height_isobaric", "hgt"),
    "east wind": ("u", "ugrdprs", "u-component_of_wind_isobaric", "uwnd"),
    "north wind": ("v", "vgrdprs", "v-component_of_wind_isobaric", "vwnd"),
    "temperature": ("t", "tmpprs", "Temperature_isobaric", "air"),
}
_SI = {"east wind": "m/s", "north wind": "m/s", "temperature": "K"}
_LEVELS = ("lev", "plev", "pressure", "isobaric")
_MOST_POINTS = 10**6
"""On one axis."""
# Coordinates are often stored in single precision.
_SAME_DEGREE = 1e-4


def read(request: Request) -> Levels:
    file = request.file
    try:
        import netCDF4
    except ImportError:
        raise InputError(
            f'{file} is a NetCDF file. To read it, run: pip install "phugoid[netcdf]"'
        ) from None
    if request.ground is None:
        raise InputError(
            f"{file} does not know where the ground is, and has made-up levels under it. Give "
            "ground_elevation_m, above sea level."
        )
    try:
        with warnings.catch_warnings(action="ignore"), netCDF4.Dataset(file) as dataset:
            if dataset.file_format in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET"):
                _require_whole(file)
            return _Grid(dataset, request).levels()
    except InputError:
        raise
    except (
        OSError,
        RuntimeError,
        ValueError,
        TypeError,
        LookupError,
        OverflowError,
        AttributeError,
    ) as error:
        raise InputError(f"{file} is damaged or cut off ({error}). Download it again.") from None


def _require_whole(file: str) -> None:
    """The NetCDF library reads zeros past the end of a classic file; SciPy's reader objects."""
    from scipy.io import netcdf_file

    netcdf_file(file, mmap=True).close()


class _Grid:
    def __init__(self, dataset: Any, request: Request) -> None:
        self.dataset, self.request, self.file = dataset, request, request.file
        self.time: datetime | None = None
        self.place = [math.nan, math.nan]
        # In a converted GRIB file, `time` is when the forecast was made, and `step` its lead.
        self.valid_time = dataset.variables.get("valid_time")

    def levels(self) -> Levels:
        profiles = [self._profile(quantity) for quantity in _VARIABLES]
        pressure = list(profiles[0])
        height, east, north, temperature = (
            np.array([profile.get(level, np.nan) for level in pressure]) for profile in profiles
        )
        check("height", height, self.file)
        self._single_coordinates()
        levels = Levels(
            "NetCDF grid", geometric_altitude(height), east, north, temperature, np.array(pressure)
        )
        latitude, longitude = self.place
        levels.time = self.time
        levels.place = None if math.isnan(latitude + longitude) else (latitude, longitude)
        return levels

    def _single_coordinates(self) -> None:
        """Check the time and take the place of a file that was cut down to one of each."""
        clock = self.dataset.variables.get("time") if self.valid_time is None else self.valid_time
        if self.time is None and clock is not None and clock.size == 1:
            self.time = self.request.between(self._times(clock))[1]
        for which, names in enumerate((("latitude", "lat"), ("longitude", "lon"))):
            for name in set(names) & set(self.dataset.variables):
                if self.dataset[name].ndim == 0:
                    self.place[which] = (float(self.dataset[name][...]) + 180) % 360 - 180

    def _profile(self, quantity: str) -> dict[float, float]:
        """Return a quantity in SI units at the site, by pressure."""
        found = [self.dataset[n] for n in _VARIABLES[quantity] if n in self.dataset.variables]
        if not found and quantity == "temperature":
            return {}
        vertical = (
            [d for d in found[0].dimensions if d.lower().startswith(_LEVELS)] if found else []
        )
        if len(vertical) != 1:
            raise InputError(
                f"{self.file} has no {quantity} on pressure levels "
                f"({', '.join(_VARIABLES[quantity])}). Download geopotential and both wind "
                "components on several pressure levels."
            )
        variable, pressure = found[0], self._axis(self.dataset[vertical[0]])
        whole = [name for name in variable.dimensions if name in (vertical[0], "expver")]
        weights: list[Any] = [
            [(slice(None), 1.0)] if name in whole else self._weights(name).items()
            for name in variable.dimensions
        ]
        values = np.zeros(len(pressure))
        for corner in itertools.product(*weights):
            index, shares = zip(*corner, strict=True)
            column = np.ma.masked_invalid(variable[index].astype(float))
            if column.ndim > 1:  # of ERA5's final and preliminary versions, only one is filled
                column = column.mean(axis=whole.index("expver"))
            values += math.prod(shares) * column.filled(np.nan)
        pressure = self._converted(pressure, self.dataset[vertical[0]], "Pa")
        values = self._converted(values, variable, _SI.get(quantity, "m"))
        return dict(zip(pressure.round(3).tolist(), values.tolist(), strict=True))

    def _converted(self, values: FloatArray, variable: Any, unit: str) -> FloatArray:
        stated = str(getattr(variable, "units", ""))
        if not stated:  # NOMADS puts it at the end of the description, in brackets
            stated = str(getattr(variable, "long_name", "")).partition("[")[2].partition("]")[0]
        if not stated:
            raise InputError(f"{self.file} gives no unit for {variable.name!r}. Download it again.")
        try:
            if unit == "m" and "2" in stated:
                return np.asarray(convert(values, stated, "m^2/s^2") / STANDARD_GRAVITY)
            return np.asarray(convert(values, known_unit(stated) or stated, unit))
        except InputError as error:
            raise InputError(f"{self.file}, {variable.name!r}: {error}") from None

    def _axis(self, variable: Any) -> FloatArray:
        if sum(size > 1 for size in variable.shape) > 1 or not 0 < variable.size <= _MOST_POINTS:
            raise InputError(
                f"{self.file}: {variable.name!r} is not a usable axis. Download one forecast on a "
                "plain grid."
            )
        return np.ravel(np.ma.filled(np.ma.asarray(variable[...], float), np.nan))

    def _weights(self, name: str) -> dict[int, float]:
        """Return the indices to read along a dimension, each with its share."""
        size, kind = len(self.dataset.dimensions[name]), name.lower()
        if kind.startswith(("lat", "lon")):
            return self._around(name, int(kind.startswith("lon")))
        timed = self.valid_time is not None and name in self.valid_time.dimensions
        if size == 1 and (timed or "time" not in kind):
            return {0: 1.0}
        if timed or "time" in kind:
            clock = self.valid_time if timed else self.dataset[name]
            weights, self.time = self.request.between(self._times(clock))
            return weights
        raise InputError(
            f"{self.file} has {size} entries along {name!r}. Download one forecast on a grid of "
            "latitude and longitude."
        )

    def _times(self, clock: Any) -> list[datetime]:
        from netCDF4 import num2date

        calendar = getattr(clock, "calendar", "standard")
        dates: Any = num2date(self._axis(clock), getattr(clock, "units", ""), calendar)
        # Counted in days, as NOMADS does, a full hour may come out a little before it.
        rounded = (date + timedelta(seconds=0.5) for date in dates)
        return [datetime(*date.timetuple()[:6]).replace(tzinfo=UTC) for date in rounded]

    def _around(self, name: str, which: int) -> dict[int, float]:
        axis, word = self._axis(self.dataset[name]), ("latitude", "longitude")[which]
        if self.request.place is None and len(axis) > 1:
            raise InputError(
                f"{self.file} covers a region. Give the site's latitude_deg and longitude_deg."
            )
        wanted = float(axis[0]) if self.request.place is None else self.request.place[which]
        self.place[which] = (wanted + 180) % 360 - 180 if which else wanted
        offsets = (axis - wanted + 180) % 360 - 180
        weights = bracket(offsets, 0.0, _SAME_DEGREE)
        # Around the globe any place lies between two longitudes, but they must be neighbours.
        spacing = np.abs((np.diff(axis) + 180) % 360 - 180).max(initial=0.0)
        if not weights or np.ptp(offsets[list(weights)]) > spacing + _SAME_DEGREE:
            raise InputError(
                f"{self.file} covers {word}s {axis.min():g} to {axis.max():g}, not {wanted:g}. "
                "Check the site, or download its region."
            )
        return weights
