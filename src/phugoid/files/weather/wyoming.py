"""The University of Wyoming's text list, as text or as the saved page."""

import itertools
import re
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from phugoid.errors import InputError
from phugoid.files.times import read_time
from phugoid.files.weather.levels import (
    NO_POSITION,
    NO_VALUE,
    RawLevels,
    as_fraction,
    geometric_height,
    wind_velocity,
)
from phugoid.files.weather.request import LatLon, SoundingRequest
from phugoid.math import FloatArray
from phugoid.schema.units import convert
from phugoid.world.humidity import HumidityMeasure

HEADER = re.compile(r"^[ \t]*PRES[ \t]+HGHT[ \t]+TEMP[ \t].*", re.MULTILINE | re.IGNORECASE)

_NUMBER = re.compile(r"-?\d{1,7}(?:\.\d*)?")
_TITLE = re.compile(
    r"Observations(?: for Station \S{1,20})? at (?P<hour>\d\d) ?(?:Z|UTC) "
    r"(?P<day>\d\d? [A-Z]{3} \d{4})",
    re.IGNORECASE,
)
# The site's two forms of title.
_STATION = re.compile(
    r"(?:Station (\w{3,11})|(\d{5}(?-i: [A-Z]{3,4}\b)?)[^\n<>]{0,80}Observations) at",
    re.IGNORECASE,
)
_AFTER_THE_TABLE = re.compile("[:<]|Station|Observations")
_STATIONS_LISTED = 12


class _ColumnUnits(NamedTuple):
    usual: str  # if the row of units is absent
    wanted: str


_UNITS = {
    "PRES": _ColumnUnits("hPa", "Pa"),
    "HGHT": _ColumnUnits("m", "m"),
    "TEMP": _ColumnUnits("degC", "K"),
    "DWPT": _ColumnUnits("degC", "K"),
    "RELH": _ColumnUnits("%", "%"),
    "MIXR": _ColumnUnits("g/kg", "g/kg"),
    "DRCT": _ColumnUnits("deg", "deg"),
    "SKNT": _ColumnUnits("knot", "m/s"),
    "SPED": _ColumnUnits("m/s", "m/s"),
}


class _BalloonAscent(NamedTuple):
    """One of the ascents on a page."""

    title: str  # the text from its title to its header
    span: slice  # of the page, from its header to the next title
    station: str | None
    time: datetime | None


def read(text: str, request: SoundingRequest) -> list[RawLevels]:
    chosen = _choose_ascents(_ascents(text), request)
    return [_read_ascent(text, ascent, request.file) for ascent in chosen]


def _read_ascent(text: str, ascent: _BalloonAscent, file: str) -> RawLevels:
    section = text[ascent.span]
    if "<PRE>" in ascent.title.upper() and "</PRE>" not in section.upper():
        raise InputError(f"{file} is cut off inside the table. Save the page again.")
    header_line = text.count("\n", 0, ascent.span.start) + 1
    columns, lines = _read_columns(section, header_line, file)
    speed = columns.get("SKNT", columns.get("SPED"))
    if speed is None or "DRCT" not in columns:
        raise InputError(f"{file} lacks the columns DRCT and SKNT or SPED. Save it again.")
    height = geometric_height(columns["HGHT"], file, lines)
    east, north = wind_velocity(speed, columns["DRCT"], file, lines)
    levels = RawLevels(
        "University of Wyoming sounding",
        height=height,
        east=east,
        north=north,
        temperature=columns["TEMP"],
        pressure=columns["PRES"],
        humidity=_humidity(columns),
        source="sounding",
        lines=lines,
        ground=_labelled_number("elevation", section),
        place=_place(section + ascent.title),
        time=ascent.time,
        station=ascent.station,
        measured=True,
    )
    if levels.ground is None:
        levels.ground = levels.station_elevation()
    return levels


def _humidity(columns: dict[str, FloatArray]) -> dict[HumidityMeasure, FloatArray]:
    humidity: dict[HumidityMeasure, FloatArray] = {}
    if "MIXR" in columns:
        humidity["mixing_ratio"] = as_fraction(columns["MIXR"], "g/kg")
    if "DWPT" in columns:
        humidity["dew_point_K"] = columns["DWPT"]
    if "RELH" in columns:
        humidity["relative_humidity"] = as_fraction(columns["RELH"], "%")
    return humidity


def _ascents(text: str) -> list[_BalloonAscent]:
    """Divide the page. An ascent's title is the last one since the header before its own."""
    headers = [header.start() for header in HEADER.finditer(text)]
    starts = []
    times = []
    for previous, header in itertools.pairwise([0, *headers]):
        titles = list(_TITLE.finditer(text, previous, header))
        if titles:
            line_or_tag = max(text.rfind(x, previous, titles[-1].start()) for x in "\n>") + 1
            starts.append(max(line_or_tag, previous))
        else:
            starts.append(header if previous else 0)
        times.append(_time(titles[-1]) if titles else None)
    ends = [*starts[1:], len(text)]
    return [
        _BalloonAscent(text[start:header], slice(header, end), _station(text[start:header]), time)
        for start, header, end, time in zip(starts, headers, ends, times, strict=True)
    ]


def _station(title: str) -> str | None:
    found = _STATION.findall(title)
    return "".join(found[0]).upper() if found else None


def _time(title: re.Match[str]) -> datetime | None:
    try:
        return read_time(f"{title['day']} {title['hour']}:00").replace(tzinfo=UTC)
    except InputError:
        return None


def _place(text: str) -> LatLon | None:
    latitude = _labelled_number("latitude", text)
    longitude = _labelled_number("longitude", text)
    if latitude is None or longitude is None:
        return None
    return LatLon(latitude, longitude)


def _labelled_number(label: str, text: str) -> float | None:
    found = re.search(rf"{label}: *({_NUMBER.pattern})", text, re.IGNORECASE)
    if found is None or float(found[1]) in (*NO_VALUE, NO_POSITION):
        return None
    return float(found[1])


def _choose_ascents(
    ascents: list[_BalloonAscent], request: SoundingRequest
) -> list[_BalloonAscent]:
    fitting = ascents
    if request.station:
        fitting = [x for x in ascents if not x.station or request.station in x.station.split()]
    if len({ascent.station for ascent in fitting}) != 1:
        stations = sorted({ascent.station for ascent in ascents if ascent.station})
        listed = ", ".join(stations[:_STATIONS_LISTED])
        raise InputError(
            f'{request.file} is for the stations {listed}. Choose one: station = "...".'
        )
    times = [ascent.time for ascent in fitting if ascent.time]
    if len(times) == len(fitting):
        return [fitting[index] for index in request.ascents(times)]
    if len(fitting) > 1:
        raise InputError(f"{request.file} holds several ascents without their times. Keep one.")
    return fitting


def _read_columns(
    section: str, header_line: int, file: str
) -> tuple[dict[str, FloatArray], list[int]]:
    """Return the columns of `_UNITS` that there are, in the wanted units, and each row's line."""
    header, *body = section.split("\n")
    name_by_edge = {match.end(): match[0].upper() for match in re.finditer(r"\S+", header)}
    names = list(name_by_edge.values())
    stated_units: dict[str, str] = {}
    rows: list[dict[str, float]] = []
    lines = []
    for line, row in enumerate(body, start=header_line + 1):
        cells = list(re.finditer(r"\S+", row.partition("<")[0]))
        numbers = [cell for cell in cells if _NUMBER.fullmatch(cell[0])]
        if not rows and not numbers and len(cells) >= len(names):
            stated_units.update(zip(names, row.split(), strict=False))
        elif 2 * len(numbers) > len(cells):
            rows.append(_read_row(cells, name_by_edge, f"{file}, line {line}"))
            lines.append(line)
        elif _AFTER_THE_TABLE.search(row):
            break
        elif row.strip(" \t-`"):
            raise InputError(f"{file}, line {line}: {row.strip()!r:.40} is not a level. Delete it.")
    if not rows:
        raise InputError(f"{file} has no levels under its header. Download it again.")

    columns = {}
    for name, units in _UNITS.items():
        if name in names:
            values = np.array([row.get(name, np.nan) for row in rows])
            values[np.isin(values, NO_VALUE)] = np.nan
            try:
                columns[name] = convert(values, stated_units.get(name, units.usual), units.wanted)
            except InputError as error:
                raise InputError(f"{file}, column {name}: {error}") from None
    return columns, lines


def _read_row(
    cells: list[re.Match[str]], name_by_edge: dict[int, str], place: str
) -> dict[str, float]:
    """Return a row's values by name. Blanks are missing values, so position tells the column."""
    if not all(_NUMBER.fullmatch(cell[0]) for cell in cells):
        raise InputError(f"{place}: a value is not a number. Correct it, or delete the row.")
    if len(cells) == len(name_by_edge):  # a full row may have lost its spacing
        names = name_by_edge.values()
        return {name: float(cell[0]) for name, cell in zip(names, cells, strict=True)}
    if any(cell.end() not in name_by_edge for cell in cells):
        raise InputError(
            f"{place}: the values do not line up under the headings. Save the page again with "
            "its spaces unchanged; if the file is cut off there, delete the row."
        )
    return {name_by_edge[cell.end()]: float(cell[0]) for cell in cells}
