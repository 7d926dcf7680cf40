"""`read_sounding`: checks the user's choices, and tells the formats apart."""

import re
from collections.abc import Collection, Mapping
from datetime import datetime
from pathlib import Path
from typing import Literal

from phugoid.errors import InputError, unknown_name
from phugoid.files.text import MEGABYTE, FileName, read_text
from phugoid.files.times import read_time
from phugoid.files.weather import faa, netcdf, open_meteo, profile, wyoming
from phugoid.files.weather.cleaning import clean
from phugoid.files.weather.levels import RawLevels
from phugoid.files.weather.request import LatLon, SoundingRequest, SurfaceWind
from phugoid.files.weather.sounding import Sounding

# Of any file but NetCDF, which is read only around the site.
MAX_BYTES = 64 * MEGABYTE
MAX_LINES = 200_000

_SIGNATURE_BYTES = 8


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
) -> Sounding:
    """Read a Wyoming sounding, a CSV profile, Open-Meteo JSON, FAA winds aloft, ERA5 or GFS.

    An option is needed only where the file leaves a choice, and the error then says which.

    Parameters
    ----------
    file
        Its format is recognised by its content. At most 64 MB, unless it is NetCDF.
    time
        Chooses the nearest ascent, or interpolates a forecast. Without a zone it is on the file's
        own clock: local time for Open-Meteo, otherwise UTC.
    station
        Chooses the row of an FAA bulletin, or the station of a Wyoming page.
    latitude_deg, longitude_deg
        The place in a NetCDF grid, or among Open-Meteo's locations.
    ground_elevation_m
        Of the site, above sea level; by default the file's. Levels below it are dropped.
    datum, direction, units
        For a CSV file whose headings do not say. Heights count from the ground (``"agl"``) or from
        sea level (``"msl"``). Directions are those that the wind blows ``"from"`` or ``"towards"``.
        ``units`` has any of the keys ``height``, ``speed``, ``direction``, ``temperature`` and
        ``pressure``, as in ``{"speed": "kt"}``.
    surface_speed_m_s, surface_from_deg
        A wind measured 10 m above the site, added below the file's levels.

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
    _check_choice("datum", datum, ("agl", "msl"))
    _check_choice("sense of direction", direction, ("from", "towards"))
    for quantity in units or {}:
        _check_choice("quantity in units", quantity, profile.WANTED_UNITS)
    place = _both(latitude_deg, longitude_deg, "latitude_deg and longitude_deg")
    surface = _both(surface_speed_m_s, surface_from_deg, "surface_speed_m_s and surface_from_deg")
    request = SoundingRequest(
        file=str(file),
        time=read_time(time) if isinstance(time, str) else time,
        station=None if station is None else station.strip().upper(),
        place=LatLon(*place) if place else None,
        ground=ground_elevation_m,
        datum=datum,
        direction=direction,
        units=units or {},
        surface_wind=SurfaceWind(*surface) if surface else None,
    )
    levels = _read_levels(request)
    if datum not in (None, levels.datum):
        raise InputError(f"{file} has {levels.datum} heights, not {datum}. Leave the datum out.")
    return clean(levels, request)


def _check_choice(kind: str, given: str | None, choices: Collection[str]) -> None:
    if given is not None and given not in choices:
        raise unknown_name(kind, given, choices)


def _both(first: float | None, second: float | None, names: str) -> tuple[float, float] | None:
    if first is not None and second is not None:
        return first, second
    if first is not None or second is not None:
        raise InputError(f"Give both {names}, or neither.")
    return None


def _read_levels(request: SoundingRequest) -> RawLevels:
    file = request.file
    signature = _signature(Path(file))
    if signature.startswith(netcdf.SIGNATURES):
        return netcdf.read(request)
    if signature.startswith(b"GRIB"):
        raise InputError(f"{file} is a GRIB file. Download the data as NetCDF instead.")
    if signature.startswith(b"PK\x03\x04"):
        raise InputError(f"{file} is a zip archive or a workbook. Unpack it, or save it as CSV.")
    text = read_text(file, limit=MAX_BYTES).replace("\xa0", " ")
    if re.match(r"\s*(\[\s*)?\{", text) or '"hourly_units"' in text:
        return open_meteo.read(text, request)
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{file} has more than {MAX_LINES} lines. Keep one profile.")
    if wyoming.HEADER.search(text):
        return wyoming.read(text, request)
    if faa.HEADER.search(text):
        return faa.read(text, request)
    if re.search(r"<(html|body|!doctype)\b", text[:2000], re.IGNORECASE):
        said = " ".join(re.sub(r"<[^<>]*>", " ", text[:5000]).split())
        raise InputError(
            f"{file} is a web page without a sounding. It says {said[:160]!r}. Download it again, "
            "for a station and time that have data."
        )
    return profile.read(text, request)


def _signature(path: Path) -> bytes:
    try:
        if path.is_file():
            with path.open("rb") as stream:
                return stream.read(_SIGNATURE_BYTES)
    except OSError:
        pass  # read_text says what is wrong
    return b""
