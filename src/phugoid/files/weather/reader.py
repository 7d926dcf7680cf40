"""`read_sounding` and `read_records`: check the user's choices, and tell the formats apart."""

import math
import re
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Literal, get_args

from phugoid.errors import InputError, unknown_name
from phugoid.files.formats import Format
from phugoid.files.table import DelimitedTable
from phugoid.files.text import MEGABYTE, FileName, file_format
from phugoid.files.times import read_time
from phugoid.files.weather import (
    faa,
    grib,
    igra,
    netcdf,
    open_meteo,
    open_meteo_csv,
    profile,
    time_table,
    wyoming,
)
from phugoid.files.weather.ascents import ascent_records
from phugoid.files.weather.cleaning import clean
from phugoid.files.weather.ensemble import ensemble_mean
from phugoid.files.weather.levels import RawLevels
from phugoid.files.weather.records import finished
from phugoid.files.weather.request import LatLon, SoundingRequest, SurfaceWind
from phugoid.files.weather.series import ModelSeries
from phugoid.files.weather.sounding import Sounding
from phugoid.files.workbook import read_text_or_sheet
from phugoid.world.wind import MOST_RECORDS, WeatherRecords, WindKind

# Of a text file, unless it is a station's archive. NetCDF and GRIB are read only around the site.
MAX_BYTES = 64 * MEGABYTE
MAX_LINES = 200_000

# Bulletins are framed and divided by these, as on a teleprinter.
_CONTROL_CHARACTERS = re.compile("[\x01-\x03\x1e]")
_NO_ASCENT = re.compile(r"(Unable to retrieve the data|Can't get) [^<>\n]{1,100}")
_MARKUP = re.compile(r"<(style|script)\b.*?</\1>|<[^<>]*>", re.IGNORECASE | re.DOTALL)


def read_sounding(
    file: FileName,
    *,
    time: datetime | str | None = None,
    station: str | None = None,
    latitude_deg: float | None = None,
    longitude_deg: float | None = None,
    ground_elevation_m: float | None = None,
    datum: Literal["agl", "msl"] | None = None,
    direction: Literal["from", "towards"] | None = None,
    units: Mapping[str, str] | None = None,
    surface_speed_m_s: float | None = None,
    surface_from_deg: float | None = None,
    member: int | None = None,
    max_distance_m: float | None = None,
    kind: WindKind | None = None,
) -> Sounding:
    """Read the wind and the air over a site from a sounding, a forecast or a table.

    The formats are GRIB, NetCDF, Open-Meteo, Wyoming and IGRA soundings, FAA winds aloft and CSV.
    An option is needed only where the file leaves a choice, and the error then says which.

    Parameters
    ----------
    file
        Its format is recognised by its content.
    time
        Chooses the nearest ascent, or interpolates a forecast. Without a zone it is UTC, but for
        Open-Meteo the local time of the file's zone, with summer time if that applies on the day.
    station
        Chooses the row of an FAA bulletin, or the station of a Wyoming or IGRA file.
    latitude_deg, longitude_deg
        The site. It chooses the place in a grid or among several, and a far file is refused.
    ground_elevation_m
        Of the site, above sea level; by default the file's. Levels below it are dropped.
    datum, direction, units
        For a CSV file whose headings do not say. Heights count from the ground (``"agl"``) or from
        sea level (``"msl"``). Directions are those that the wind blows ``"from"`` or ``"towards"``.
        ``units`` has any of the keys ``height``, ``speed``, ``direction``, ``temperature``,
        ``pressure`` and ``humidity``, as in ``{"speed": "kt"}``.
    surface_speed_m_s, surface_from_deg
        A wind measured 10 m above the site, added below the file's levels. The file's gust keeps
        its excess over the mean wind.
    member
        Chooses one member of an ensemble by its number; 0 is usually the control run. Without it,
        the result is the mean, and holds all members.
    max_distance_m
        How far from the site the file's place may be. By default 50 km for a forecast or a
        reanalysis, and 200 km for a sounding or a table.
    kind
        What the data are, in place of what the file shows: ``"forecast"``, ``"reanalysis"``,
        ``"sounding"``, ``"track"`` or ``"unknown"``. It gives a dispersion its default wind error.

    Returns
    -------
    Sounding
        The levels over the site in SI units, with notes on what was dropped.

    Raises
    ------
    InputError
        If the file is damaged, does not cover the place or the time, or leaves open a choice that
        the arguments do not make.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("wind.csv").write_text("agl_m,speed_kmh,from_deg\\n10,18,270\\n200,36,270\\n")
    >>> sounding = read_sounding("wind.csv")
    >>> sounding.wind_height_m.tolist(), sounding.east_m_s.round(3).tolist()
    ([10.0, 200.0], [5.0, 10.0])
    """
    surface = _both(surface_speed_m_s, surface_from_deg, "surface_speed_m_s and surface_from_deg")
    request = SoundingRequest(
        file=str(file),
        time=read_time(time) if isinstance(time, str) else time,
        station=None if station is None else station.strip().upper(),
        member=member,
        place=_site(latitude_deg, longitude_deg),
        max_distance=max_distance_m,
        ground=ground_elevation_m,
        datum=datum,
        direction=direction,
        units=dict(units or {}),
        surface_wind=SurfaceWind(*surface) if surface else None,
        kind=kind,
    )
    _check_request(request)
    members = _read_members(request)
    _check_datum(members[0].datum, request)
    return clean(members[0], request) if len(members) == 1 else ensemble_mean(members, request)


def read_records(
    file: FileName,
    *,
    latitude_deg: float | None = None,
    longitude_deg: float | None = None,
    max_distance_m: float | None = None,
    ground_elevation_m: float | None = None,
    top_m: float | None = None,
    station: str | None = None,
    datum: Literal["agl", "msl"] | None = None,
    direction: Literal["from", "towards"] | None = None,
    units: Mapping[str, str] | None = None,
) -> WeatherRecords:
    """Read many days of weather over a site: a record for each time and member in a file.

    The formats are those of `read_sounding`, and a table with a row for each time. Nothing is
    interpolated in time.

    Parameters
    ----------
    file
        Its format is recognised by its content.
    latitude_deg, longitude_deg, max_distance_m
        The site, and how far from it the file's place may be, as for `read_sounding`.
    ground_elevation_m
        Of the site, above sea level; by default the file's. Levels below it are dropped.
    top_m
        The greatest height above the ground that is needed. The levels end with the first that is
        at least so high, and no value above that one is missed. By default all are read.
    station, datum, direction, units
        As for `read_sounding`.

    Returns
    -------
    WeatherRecords
        In the order of time, on common heights above the ground. Its notes count the records that
        were dropped for missing values.

    Raises
    ------
    InputError
        If the file is damaged, does not cover the place, holds daily values, lacks values in most
        records, or leaves open a choice that the arguments do not make.

    Examples
    --------
    >>> from pathlib import Path
    >>> rows = ["time_utc,speed_10m_kmh,from_10m_deg", "2024-05-01 06:00,18,270"]
    >>> _ = Path("mast.csv").write_text("\\n".join([*rows, "2024-05-01 07:00,36,270"]))
    >>> records = read_records("mast.csv")
    >>> records.label(1), records.wind_at(10)[:, 0].round(3).tolist()
    ('2024-05-01 07:00 UTC', [5.0, 10.0])
    """
    if top_m is not None and not top_m >= 0:
        raise InputError(f"top_m is {top_m:g}. Give a height above the ground.")
    request = SoundingRequest(
        file=str(file),
        time=None,
        station=None if station is None else station.strip().upper(),
        member=None,
        place=_site(latitude_deg, longitude_deg),
        max_distance=max_distance_m,
        ground=ground_elevation_m,
        datum=datum,
        direction=direction,
        units=dict(units or {}),
        surface_wind=None,
        kind=None,
        every_time=True,
    )
    _check_request(request)
    top = math.inf if top_m is None else top_m
    found = _read_every_time(request)
    if isinstance(found, ModelSeries):
        _check_datum("agl", request)
        return finished(found.records(request, top), request, top)
    _check_datum(found[0].datum, request)
    return finished(ascent_records(found, request, top), request, top)


def _check_request(request: SoundingRequest) -> None:
    _check_choice("datum", request.datum, ("agl", "msl"))
    _check_choice("sense of direction", request.direction, ("from", "towards"))
    _check_choice("kind", request.kind, get_args(WindKind))
    for quantity in request.units:
        _check_choice("quantity in units", quantity, profile.WANTED_UNITS)
    if request.max_distance is not None and not request.max_distance > 0:
        raise InputError(f"max_distance_m is {request.max_distance:g}. It must be positive.")


def _check_datum(datum: str, request: SoundingRequest) -> None:
    if request.datum not in (None, datum):
        raise InputError(
            f"{request.file} has {datum} heights, not {request.datum}. Leave the datum out."
        )


def _site(latitude_deg: float | None, longitude_deg: float | None) -> LatLon | None:
    place = _both(latitude_deg, longitude_deg, "latitude_deg and longitude_deg")
    if place and not (abs(place[0]) <= 90 and abs(place[1]) <= 360):
        raise InputError(f"There is no place at {LatLon(*place)}. Give both in degrees.")
    return LatLon(*place) if place else None


def _check_choice(kind: str, given: str | None, choices: Collection[str]) -> None:
    if given is not None and given not in choices:
        raise unknown_name(kind, given, choices)


def _both(first: float | None, second: float | None, names: str) -> tuple[float, float] | None:
    if first is not None and second is not None:
        return first, second
    if first is not None or second is not None:
        raise InputError(f"Give both {names}, or neither.")
    return None


def _read_members(request: SoundingRequest) -> list[RawLevels]:
    """Return the levels of each wanted member of an ensemble, or of the file's one profile."""
    file = request.file
    binary = file_format(file)
    if binary is Format.NETCDF:
        return netcdf.read(request)
    if binary is Format.GRIB:
        return grib.read(request)
    text = _read_text(file)
    if replies := _open_meteo_replies(text, request):
        return open_meteo.read_replies(replies, request)
    levels = _read_ascents(text, request) or profile.read(DelimitedTable(text, file), request)
    request.members([])  # refuses a choice of member
    return levels


def _read_every_time(request: SoundingRequest) -> ModelSeries | list[RawLevels]:
    file = request.file
    binary = file_format(file)
    if binary is Format.NETCDF:
        return netcdf.read_series(request)
    if binary is Format.GRIB:
        return grib.read_series(request)
    text = _read_text(file)
    if replies := _open_meteo_replies(text, request):
        return open_meteo.read_series(replies, request)
    if ascents := _read_ascents(text, request):
        return ascents
    table = DelimitedTable(text, file)
    if profile.has_heights(table) and not time_table.names_heights(table):
        return profile.read(table, request)
    return time_table.read(table, request)


def _read_text(file: str) -> str:
    text = read_text_or_sheet(file, limit=igra.MAX_BYTES if igra.is_archive(file) else MAX_BYTES)
    return text.replace("\xa0", " ")


def _open_meteo_replies(text: str, request: SoundingRequest) -> list[open_meteo.OpenMeteoReply]:
    """Return one for each location; none for a text of another kind."""
    if re.match(r"\s*(\[\s*)?\{", text) or '"hourly_units"' in text:
        return open_meteo.json_replies(text, request.file)
    # A mast's table may have the service's headings, without its lines about the place.
    if open_meteo_csv.recognises(text, only_whole=request.every_time):
        return open_meteo_csv.replies(text, request.file)
    return []


def _read_ascents(text: str, request: SoundingRequest) -> list[RawLevels]:
    """Return the wanted profiles of an archive, a page or a bulletin; none for a table."""
    file = request.file
    if igra.HEADER.search(text):
        return igra.read(text, request)
    most, kept = (MOST_RECORDS, "fewer times") if request.every_time else (MAX_LINES, "one profile")
    if text.count("\n") > most:
        raise InputError(f"{file} has more than {most} lines. Keep {kept}.")
    if wyoming.HEADER.search(text):
        return wyoming.read(text, request)
    bulletin = _CONTROL_CHARACTERS.sub("", text)
    if faa.HEADER.search(bulletin):
        return faa.read(bulletin, request)
    if reply := _NO_ASCENT.search(text):
        raise InputError(
            f"{file} is the University of Wyoming's reply that it has no such sounding. It says "
            f"{reply[0].strip()!r}. Download another station or hour; most ascents are at 00 and "
            "12 UTC."
        )
    if re.search(r"<(html|body|!doctype)\b", text[:2000], re.IGNORECASE):
        said = " ".join(_MARKUP.sub(" ", text[:20_000]).split())
        raise InputError(
            f"{file} is a web page without a sounding. It says {said[:160]!r}. Download it again, "
            "for a station and time that have data."
        )
    return []
