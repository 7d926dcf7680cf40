"""Open-Meteo's JSON: hourly winds at heights above the ground and at pressure levels."""

import re
from datetime import datetime, timedelta, timezone
from typing import Any

import numpy as np

from phugoid.errors import InputError
from phugoid.files.cells import read_time
from phugoid.files.documents import parse_json
from phugoid.files.weather.levels import NEARBY, Levels, Request, check, distance, velocity, zoned
from phugoid.math import FloatArray
from phugoid.schema.units import convert
from phugoid.world.atmosphere import geometric_altitude

_KEY = re.compile(
    r"(wind_?speed|wind_?direction|temperature|geopotential_height)_(\d{1,4})(m|hPa)(.*)"
)
_UNITS = {"windspeed": "m/s", "winddirection": "deg", "temperature": "K", "geopotentialheight": "m"}


def read(text: str, request: Request) -> Levels:
    file = request.file
    forecast = _location(parse_json(text, file), request)
    hourly, units = forecast.get("hourly"), forecast.get("hourly_units")
    if not (isinstance(hourly, dict) and isinstance(units, dict)):
        said = f" It says {forecast['reason']!r:.200}." if "reason" in forecast else ""
        raise InputError(
            f"{file} is not an Open-Meteo forecast with 'hourly' and 'hourly_units'.{said} Ask "
            "for hourly values such as wind_speed_80m and wind_direction_80m."
        )
    times, zone = _times(forecast, file)
    weights, time = request.between(times, zone)
    ground = _number(forecast, "elevation", file) if request.ground is None else request.ground
    series = _Series(hourly, units, weights, file)
    rows, notes = [], []
    for (size, kind), keys in sorted(series.levels().items()):
        height, east, north, temperature = series.at(keys)
        if "windspeed" in keys and np.isnan(east):
            notes.append(f"The wind at {size} {kind} has no value at that time.")
        if kind == "m":
            rows.append([ground + size, east, north, temperature, np.nan])
        else:
            check("height", np.array([height]), file)
            rows.append([geometric_altitude(height), east, north, temperature, 100.0 * size])
    if not rows:
        raise InputError(f"{file} has no winds. Ask for wind_speed_80m and wind_direction_80m.")
    if "surface_pressure" in hourly and "elevation" in forecast:
        surface = series.mean(series.values("surface_pressure", "Pa"))
        rows.append([_number(forecast, "elevation", file), np.nan, np.nan, np.nan, surface])
    height, east, north, temperature, pressure = np.array(rows).T
    levels = Levels("Open-Meteo forecast", height, east, north, temperature, pressure, notes=notes)
    levels.ground, levels.time = ground, time
    levels.place = _place(forecast, file) if "latitude" in forecast else None
    _drop_overlap(levels, ground)
    return levels


def _drop_overlap(levels: Levels, ground: float) -> None:
    """The two families of levels can disagree where they overlap; those above ground are finer."""
    height, pressure = levels.height, levels.pressure
    for values, name in ((levels.east, "wind"), (levels.temperature, "temperature")):
        top = height[np.isnan(pressure) & ~np.isnan(values)].max(initial=-np.inf)
        overlap = (height >= ground) & (height <= top) & ~np.isnan(pressure + values)
        values[overlap] = np.nan
        levels.notes += [
            f"The {name} at {level / 100:g} hPa is not used: it lies among the levels above ground."
            for level in pressure[overlap]
        ]


def _number(forecast: dict[str, Any], key: str, file: str) -> float:
    value = forecast.get(key)
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 86_400:
        raise InputError(
            f"{file}: {key!r} is {value!r:.40}, not a usable number. Download it again."
        )
    return float(value)


def _place(forecast: dict[str, Any], file: str) -> tuple[float, float]:
    return _number(forecast, "latitude", file), _number(forecast, "longitude", file)


def _location(document: Any, request: Request) -> dict[str, Any]:
    listed = document if isinstance(document, list) else [document]
    forecasts = [forecast for forecast in listed if isinstance(forecast, dict)]
    if len(forecasts) == 1:
        return forecasts[0]
    if request.place is None:
        raise InputError(
            f"{request.file} holds {len(forecasts)} locations. Give the site's latitude_deg "
            "and longitude_deg to choose one."
        )
    distances = np.array(
        [distance(_place(each, request.file), request.place) for each in forecasts]
    )
    if distances.min() > NEARBY:
        raise InputError(f"{request.file} has no location near {request.place}. Check the site.")
    return forecasts[int(distances.argmin())]


def _times(forecast: dict[str, Any], file: str) -> tuple[list[datetime], timezone]:
    zone = timezone(timedelta(seconds=_number(forecast, "utc_offset_seconds", file)))
    stamps = forecast["hourly"].get("time")
    if not stamps or not isinstance(stamps, list):
        raise InputError(f"{file}: hourly.time is not a list of times. Download it again.")
    try:
        return [
            datetime.fromtimestamp(stamp, zone)
            if isinstance(stamp, int)
            else zoned(read_time(str(stamp)), zone)
            for stamp in stamps
        ], zone
    except (ValueError, OverflowError, OSError) as error:
        raise InputError(f"{file}, hourly.time: {error}") from None


class _Series:
    """The hourly values, at the hours that are needed."""

    def __init__(
        self, hourly: dict[str, Any], units: dict[str, Any], weights: dict[int, float], file: str
    ) -> None:
        self.hourly, self.units, self.weights, self.file = hourly, units, weights, file

    def levels(self) -> dict[tuple[int, str], dict[str, str]]:
        """For each level, the key of each quantity."""
        levels: dict[tuple[int, str], dict[str, str]] = {}
        matches = list(filter(None, map(_KEY.fullmatch, self.hourly)))
        plain = [match for match in matches if not match[4]]
        if matches and not plain:
            raise InputError(f"{self.file} holds several weather models. Download one.")
        for match in plain:
            levels.setdefault((int(match[2]), match[3]), {})[match[1].replace("_", "")] = match[0]
        return levels

    def at(self, keys: dict[str, str]) -> list[float]:
        """Return geopotential height, east and north wind, and temperature."""
        speed, direction, temperature, height = (
            self.values(keys[name], unit) if name in keys else np.full(len(self.weights), np.nan)
            for name, unit in _UNITS.items()
        )
        return list(map(self.mean, (height, *velocity(speed, direction, self.file), temperature)))

    def mean(self, values: FloatArray) -> float:
        return float(values @ list(self.weights.values()))

    def values(self, key: str, unit: str) -> FloatArray:
        listed, count = self.hourly[key], len(self.hourly["time"])
        try:
            if not isinstance(listed, list) or len(listed) != count:
                raise InputError(f"it should list {count} values. Download the file again.")
            chosen = [listed[hour] for hour in self.weights]
            if all(value is None for value in chosen):
                return np.full(len(chosen), np.nan)
            if any(type(x) not in (int, float) or abs(x) > 1e9 for x in chosen if x is not None):
                raise InputError(f"{chosen!r:.40} is not a number. Download the file again.")
            if key not in self.units:
                raise InputError("hourly_units gives no unit for it. Download the file again.")
            return np.asarray(convert(np.array(chosen, float), str(self.units[key]), unit))
        except InputError as error:
            raise InputError(f"{self.file}, hourly.{key}: {error}") from None
