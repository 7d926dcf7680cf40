"""Open-Meteo's replies: hourly values at heights above the ground and at pressure levels."""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any, Literal
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from phugoid.errors import InputError
from phugoid.files.documents import parse_json
from phugoid.files.times import read_time, with_zone
from phugoid.files.weather.column import SURFACE, ModelColumn, ModelLevel, ModelQuantity
from phugoid.files.weather.levels import RawLevels, as_fraction, wind_velocity
from phugoid.files.weather.request import ForecastTime, LatLon, SoundingRequest
from phugoid.files.weather.series import ModelSeries, in_utc
from phugoid.math import FloatArray
from phugoid.schema.units import convert

# As in wind_speed_80m or temperature_850hPa_member07. With several models, each adds its name.
KEY = re.compile(
    r"(?:(?P<quantity>wind_?speed|wind_?direction|temperature|geopotential_height"
    r"|relative_?humidity|dew_?point)_(?P<number>\d{1,4})(?P<unit>m|hPa)|surface_pressure"
    r"|(?P<gust>wind_?gusts_10m))"
    r"(?:_member(?P<member>\d{1,4}))?(?P<model>.*)",
    re.IGNORECASE,
)
_GUST_KEY = re.compile(r"wind_?gusts_", re.IGNORECASE)
# By its name in a key, without underscores: each quantity but the wind, and the unit wanted.
_SCALARS: dict[str, tuple[ModelQuantity, str]] = {
    "temperature": ("temperature", "K"),
    "geopotentialheight": ("height", "m"),
    "relativehumidity": ("relative_humidity", "1"),
    "dewpoint": ("dew_point_K", "K"),
    "surfacepressure": ("pressure", "Pa"),
}
# A zone's offset must be less than a day, in seconds. No elevation or angle comes near that.
_LARGEST_DETAIL = 86_400
# Beyond any weather in any unit, and far from overflow.
_LARGEST_VALUE = 1e9
_HOUR = 3600
_LONGEST_FORECAST = timedelta(days=16)

# By service, the heights in m of its winds, and its pressure levels in hPa.
_WIND_HEIGHTS = {
    "forecast": (10, 80, 120, 180),
    "ensemble": (10, 80, 100, 120),
    "archive": (10, 100),
}
_PRESSURES = {
    "forecast": (
        1000, 975, 950, 925, 900, 850, 800, 700, 600, 500, 400, 300, 250, 200, 150, 100, 70, 50, 30,
    ),
    "ensemble": (1000, 925, 850, 700, 600, 500, 400, 300, 250, 200),
    "archive": (),
}  # fmt: skip
_AT_THE_SURFACE = ("temperature_2m", "relative_humidity_2m", "surface_pressure", "wind_gusts_10m")
_WIND = ("wind_speed", "wind_direction")
_AT_A_PRESSURE = (*_WIND, "temperature", "relative_humidity", "geopotential_height")


def hourly_variables(service: Literal["forecast", "ensemble", "archive"]) -> list[str]:
    """Return the hourly variables to ask one of Open-Meteo's services for."""
    above_ground = [f"{name}_{height}m" for height in _WIND_HEIGHTS[service] for name in _WIND]
    aloft = [f"{name}_{level}hPa" for level in _PRESSURES[service] for name in _AT_A_PRESSURE]
    return [*_AT_THE_SURFACE, *above_ground, *aloft]


def _json_number(value: object) -> float:
    if value is None:
        return math.nan
    if isinstance(value, bool) or not isinstance(value, int | float) or abs(value) > _LARGEST_VALUE:
        raise InputError(f"{value!r:.40} is not a number. Download the file again.")
    return float(value)


@dataclass(frozen=True)
class OpenMeteoReply:
    """The part of a reply that is for one location, from JSON or from CSV."""

    file: str
    details: Mapping[str, Any]  # of the location, such as its elevation
    hourly: Mapping[str, Any]  # a list of values for each key, and the times
    units: Mapping[str, Any]  # by the same keys
    number: Callable[[Any], float] = _json_number  # reads a value; NaN stands for none
    other_keys: Sequence[str] = ()  # of the current and daily values, and of quarter hours

    def detail(self, key: str) -> float:
        """Return a number that describes the location."""
        value = self.details.get(key)
        try:
            if abs(number := self.number(value)) < _LARGEST_DETAIL:
                return number
        except InputError:
            pass
        raise InputError(
            f"{self.file}: {key!r} is {value!r:.40}, not a usable number. Download it again."
        )

    @property
    def place(self) -> LatLon:
        return LatLon(self.detail("latitude"), self.detail("longitude"))

    def ground(self, request: SoundingRequest) -> float | None:
        """Return the elevation, which the file may lack if the user gives one."""
        is_stated = self.details.get("elevation") not in (None, "NaN")
        return self.detail("elevation") if is_stated or request.ground is None else None

    def values(self, key: str, unit: str, hours: Collection[int]) -> FloatArray:
        """Return a key's values at the hours that are needed."""
        listed = self.hourly[key]
        count = len(self.hourly["time"])
        try:
            if not isinstance(listed, list | tuple) or len(listed) != count:
                raise InputError(f"it should list {count} values. Download the file again.")
            needed = np.array([self.number(listed[hour]) for hour in hours])
            if np.isnan(needed).all():
                return needed
            if not self.units.get(key):
                raise InputError("the file gives no unit for it. Download it again.")
            stated = str(self.units[key])
            return as_fraction(needed, stated) if unit == "1" else convert(needed, stated, unit)
        except InputError as error:
            raise InputError(f"{self.file}, hourly.{key}: {error}") from None

    def has_values(self, key: str) -> bool:
        """Say whether the weather model has a key at all. If not, it is listed without values."""
        listed = self.hourly[key]
        return not isinstance(listed, list | tuple) or not all(x in (None, "NaN") for x in listed)


def daily_values(file: str) -> InputError:
    """Return the error for a reply that has a row for each day."""
    return InputError(
        f"{file} holds Open-Meteo's daily values, which give no profile of the wind. Ask for "
        "hourly values such as wind_speed_10m and wind_direction_10m."
    )


def json_replies(text: str, file: str) -> list[OpenMeteoReply]:
    document = parse_json(text, file)
    replies = []
    for location in (document if isinstance(document, list) else [document]) or [{}]:
        details = location if isinstance(location, dict) else {}
        hourly = details.get("hourly")
        units = details.get("hourly_units")
        if hourly is None and "daily" in details:
            raise daily_values(file)
        if not (isinstance(hourly, dict) and isinstance(units, dict)):
            said = f" It says {details['reason']!r:.200}." if "reason" in details else ""
            raise InputError(
                f"{file} is not an Open-Meteo forecast with 'hourly' and 'hourly_units'.{said} Ask "
                "for hourly values such as wind_speed_80m and wind_direction_80m."
            )
        tables = [details.get(name) for name in ("current", "minutely_15", "daily")]
        others = [key for table in tables if isinstance(table, dict) for key in table]
        replies.append(OpenMeteoReply(file, details, hourly, units, other_keys=others))
    return replies


def _nearest(replies: Sequence[OpenMeteoReply], request: SoundingRequest) -> OpenMeteoReply:
    return replies[request.nearest_place([x.place for x in replies]) if replies[1:] else 0]


def read_replies(replies: Sequence[OpenMeteoReply], request: SoundingRequest) -> list[RawLevels]:
    """Return the levels of each wanted member, at the location nearest to the site."""
    reply = _nearest(replies, request)
    time = _forecast_time(reply, request)
    keys = _keys_by_member(reply)
    return [
        ModelColumn(
            "Open-Meteo forecast",
            "forecast",
            _values(reply, keys[member], time),
            place=reply.place if "latitude" in reply.details else None,
            time=time,
            member=member if len(keys) > 1 else None,
            ground=reply.ground(request),
            gust_fault=_gust_fault(reply),
        ).levels(request)
        for member in request.members(keys)
    ]


def read_series(replies: Sequence[OpenMeteoReply], request: SoundingRequest) -> ModelSeries:
    """Return every hour of every member, at the location nearest to the site."""
    reply = _nearest(replies, request)
    times = _listed_times(reply, UTC)
    keys = _keys_by_member(reply)
    numbers = request.members(keys)
    request.require_few(len(times) * len(numbers), len({level for _, level in keys[numbers[0]]}))
    members = [_at_hours(reply, _without_humidity(keys[x]), range(len(times))) for x in numbers]
    missing = np.full(len(times), np.nan)
    values = {
        key: np.column_stack([member.get(key, missing) for member in members])
        for key in {key for member in members for key in member}
    }
    # A reply does not say which service it is from, but the archive has only these winds.
    of_archive = {ModelLevel(height, "m") for height in _WIND_HEIGHTS["archive"]}
    has_its_winds = all(level in of_archive for quantity, level in values if quantity == "east")
    is_archive = has_its_winds and len(keys) == 1 and max(times) - min(times) > _LONGEST_FORECAST
    return ModelSeries(
        "Open-Meteo archive" if is_archive else "Open-Meteo forecast",
        "reanalysis" if is_archive else "forecast",
        values,
        place=reply.place if "latitude" in reply.details else None,
        times=in_utc(times),
        members=numbers,
        ground=reply.ground(request),
        gust_fault=_gust_fault(reply),
    )


def _without_humidity(keys: dict[tuple[str, ModelLevel], str]) -> dict[tuple[str, ModelLevel], str]:
    return {
        name: key for name, key in keys.items() if name[0] not in ("relativehumidity", "dewpoint")
    }


def _gust_fault(reply: OpenMeteoReply) -> str | None:
    """Point out gusts that the reply has only outside its hourly values."""
    if any(map(_GUST_KEY.match, reply.hourly)) or not any(map(_GUST_KEY.match, reply.other_keys)):
        return None
    return "wind_gusts_10m is not among the hourly values"


def _forecast_time(reply: OpenMeteoReply, request: SoundingRequest) -> ForecastTime:
    """Weigh the listed times for the wanted one, which without a zone is on the local clock.

    The service lists every time with the one offset that the zone had when it was asked. So across
    a change of summer time, its times are an hour off the local clock.
    """
    offset = timedelta(seconds=reply.detail("utc_offset_seconds"))
    listed = timezone(offset)
    local = _local_zone(reply, listed, request)
    if request.time is not None and request.time.tzinfo is None:
        request = replace(request, time=_on_the_clock(request.time, local))
    found = request.forecast_time(_listed_times(reply, local))
    on_the_clock = found.time.astimezone(local)
    if on_the_clock.utcoffset() == offset:
        return found
    note = (
        f"The file's times are all {listed}, whatever the season. {on_the_clock:%H:%M} on the "
        f"clock in {local} is its {found.time.astimezone(listed):%H:%M}."
    )
    return found._replace(notes=(*found.notes, note))


def _listed_times(reply: OpenMeteoReply, zone: tzinfo) -> list[datetime]:
    """Return the times of the hourly values, on the clock of a zone."""
    listed = timezone(timedelta(seconds=reply.detail("utc_offset_seconds")))
    stamps = reply.hourly.get("time")
    if not stamps or not isinstance(stamps, list | tuple):
        raise InputError(f"{reply.file}: hourly.time is not a list of times. Download it again.")
    try:
        return [_time(stamp, listed).astimezone(zone) for stamp in stamps]
    except (ValueError, OverflowError, OSError) as error:
        raise InputError(f"{reply.file}, hourly.time: {error}") from None


def _local_zone(reply: OpenMeteoReply, listed: timezone, request: SoundingRequest) -> tzinfo:
    name = reply.details.get("timezone")
    if name in (None, "GMT", "UTC"):
        return listed
    if str(name) in available_timezones():
        return ZoneInfo(str(name))
    if request.time is not None and request.time.tzinfo is None:
        raise InputError(
            f"{reply.file} is for the time zone {name!r:.40}, which is not known. Give the time "
            f'with its offset, as in "{request.time.replace(tzinfo=listed).isoformat()}".'
        )
    return listed


def _on_the_clock(time: datetime, zone: tzinfo) -> datetime:
    """Return a local time with its offset. Refuse one that the clock skips or shows twice."""
    first = time.replace(tzinfo=zone, fold=0)
    second = time.replace(tzinfo=zone, fold=1)
    if first.utcoffset() != second.utcoffset():
        raise InputError(
            f"The clocks change in {zone} at about {time:%Y-%m-%d %H:%M}. Give the time with its "
            f'offset: "{first.isoformat()}" or "{second.isoformat()}".'
        )
    return first


def _time(stamp: object, zone: timezone) -> datetime:
    if isinstance(stamp, int) or re.fullmatch(r"-?\d{9,10}", str(stamp)):  # seconds since 1970
        time = datetime.fromtimestamp(int(str(stamp)), zone)
    else:
        time = with_zone(read_time(str(stamp)), zone)
    # In a zone such as India's, the service takes the values of whole hours UTC, and lists them at
    # whole local hours by leaving the odd minutes out of the offset.
    odd_seconds = math.fmod(zone.utcoffset(None).total_seconds(), _HOUR)
    if odd_seconds and (time.timestamp() + odd_seconds) % _HOUR == 0:
        return time + timedelta(seconds=odd_seconds)
    return time


def _keys_by_member(reply: OpenMeteoReply) -> dict[int, dict[tuple[str, ModelLevel], str]]:
    """Return for each member the key of each quantity and level. The control run is member 0."""
    matches = [match for key in reply.hourly if (match := KEY.fullmatch(key))]
    of_one_model = [match for match in matches if not match["model"]]
    if matches and not of_one_model:
        raise InputError(f"{reply.file} holds several weather models. Download one.")
    members: dict[int, dict[tuple[str, ModelLevel], str]] = {}
    for match in of_one_model:
        if not reply.has_values(match[0]):
            continue
        name = "wind_gusts" if match["gust"] else match["quantity"] or "surface_pressure"
        quantity = name.replace("_", "").lower()
        level = SURFACE
        if match["number"]:
            level = ModelLevel(int(match["number"]), "m" if match["unit"] in "mM" else "hPa")
        members.setdefault(int(match["member"] or 0), {})[quantity, level] = match[0]
    if not members:
        raise InputError(
            f"{reply.file} has no winds. Ask for wind_speed_80m and wind_direction_80m."
        )
    return members


def _values(
    reply: OpenMeteoReply, keys: dict[tuple[str, ModelLevel], str], time: ForecastTime
) -> dict[tuple[ModelQuantity, ModelLevel], float]:
    """Return one member's values at the wanted time. The wind is interpolated by components."""
    weights = list(time.weights.values())
    return {
        # A gust is the maximum of the preceding hour.
        (quantity, level): float(values[-1] if quantity == "greatest_gust" else values @ weights)
        for (quantity, level), values in _at_hours(reply, keys, time.weights).items()
    }


def _at_hours(
    reply: OpenMeteoReply, keys: dict[tuple[str, ModelLevel], str], hours: Collection[int]
) -> dict[tuple[ModelQuantity, ModelLevel], FloatArray]:
    """Return one member's values at some of the listed times, with the wind as components."""
    values: dict[tuple[ModelQuantity, ModelLevel], FloatArray] = {}
    for (name, level), key in keys.items():
        if name in _SCALARS:
            quantity, unit = _SCALARS[name]
            values[quantity, level] = reply.values(key, unit, hours)
        elif name == "windgusts":
            values["greatest_gust", level] = reply.values(key, "m/s", hours)
        elif name == "windspeed":
            speed = reply.values(key, "m/s", hours)
            direction = keys.get(("winddirection", level))
            from_deg = reply.values(direction, "deg", hours) if direction else speed * np.nan
            values["east", level], values["north", level] = wind_velocity(
                speed, from_deg, reply.file
            )
    return values
