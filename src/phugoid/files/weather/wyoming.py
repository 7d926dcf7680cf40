"""The University of Wyoming's text list, as text or as the saved page."""

import re
from datetime import UTC, datetime

import numpy as np

from phugoid.errors import InputError
from phugoid.files.cells import read_time
from phugoid.files.weather.levels import NO_VALUE, Levels, Request, check, velocity
from phugoid.files.weather.profile import station_elevation
from phugoid.math import FloatArray
from phugoid.schema.units import convert
from phugoid.world.atmosphere import geometric_altitude

HEADER = re.compile(r"^[ \t]*PRES[ \t]+HGHT[ \t]+TEMP[ \t].*", re.M | re.I)

_NUMBER = r"-?\d{1,7}(?:\.\d*)?"
_TITLE = re.compile(r"(\d\d) ?(?:Z|UTC) (\d\d? [A-Z][a-z]{2} \d{4})")
_STATION = re.compile(
    r"(?:Station (\w{4,11})|(\d{5}(?: [A-Z]{3,4}\b)?)[^\n<>]{0,80}Observations) at"
)
# The unit that each column is wanted in, and the one it has if the row of units is absent.
_UNITS = {
    "PRES": ("Pa", "hPa"), "HGHT": ("m", "m"), "TEMP": ("K", "degC"), "DRCT": ("deg", "deg"),
    "SKNT": ("m/s", "knot"), "SPED": ("m/s", "m/s"),
}  # fmt: skip
_TITLE_REACH = 600


def read(text: str, request: Request) -> Levels:
    headers = list(HEADER.finditer(text))
    titles = [text[max(header.start() - _TITLE_REACH, 0) : header.start()] for header in headers]
    stations, times = list(map(_station, titles)), list(map(_time, titles))
    index = _choose(stations, times, request)
    start, end = headers[index].start(), [*(h.start() for h in headers), len(text)][index + 1]
    section = text[start:end]
    if "<PRE>" in titles[index].upper() and "</PRE>" not in section.upper():
        raise InputError(f"{request.file} is cut off inside the table. Save the page again.")
    columns, lines = _columns(section, text.count("\n", 0, start) + 1, request.file)
    speed = columns.get("SKNT", columns.get("SPED"))
    if speed is None or "DRCT" not in columns:
        raise InputError(f"{request.file} lacks the columns DRCT and SKNT or SPED. Save it again.")
    check("height", columns["HGHT"], request.file, lines)
    east, north = velocity(speed, columns["DRCT"], request.file, lines)
    levels = Levels(
        "University of Wyoming sounding", geometric_altitude(columns["HGHT"]), east, north,
        columns["TEMP"], columns["PRES"], lines,
        time=times[index], station=stations[index], measured=True,
    )  # fmt: skip
    latitude, longitude = (_detail(x, section, titles[index]) for x in ("latitude", "longitude"))
    if latitude is not None and longitude is not None:
        levels.place = latitude, longitude
    elevation = _detail("elevation", section)
    levels.ground = station_elevation(levels) if elevation is None else elevation
    return levels


def _station(title: str) -> str | None:
    return next(("".join(groups) for groups in _STATION.findall(title)[::-1]), None)


def _time(title: str) -> datetime | None:
    try:
        hour, day = _TITLE.findall(title)[-1]
        return read_time(f"{day} {hour}:00").replace(tzinfo=UTC)
    except (IndexError, InputError):
        return None


def _detail(name: str, *texts: str) -> float | None:
    found = re.search(rf"{name}: *({_NUMBER})", "".join(texts), re.I)
    return float(found[1]) if found and float(found[1]) not in (*NO_VALUE, -99.99) else None


def _choose(stations: list[str | None], times: list[datetime | None], request: Request) -> int:
    ascents = [
        index
        for index, station in enumerate(stations)
        if not (request.station and station) or request.station in station.split()
    ]
    if len({stations[index] for index in ascents}) != 1:
        named = ", ".join(sorted(set(filter(None, stations)))[:12])
        raise InputError(
            f'{request.file} is for the stations {named}. Choose one: station = "...".'
        )
    dated = [time for index in ascents if (time := times[index])]
    if len(dated) == len(ascents):
        return ascents[request.nearest(dated)]
    if len(ascents) > 1:
        raise InputError(f"{request.file} holds several ascents without their times. Keep one.")
    return ascents[0]


def _columns(section: str, first: int, file: str) -> tuple[dict[str, FloatArray], list[int]]:
    """Return the columns in SI units, and the line of each row."""
    header, *body = section.split("\n")
    names = header.upper().split()
    edges = {match.end(): match[0].upper() for match in re.finditer(r"\S+", header)}
    units = {name: default for name, (_, default) in _UNITS.items()}
    rows: list[dict[str, float]] = []
    lines = []
    for line, row in enumerate(body, first + 1):
        tokens = list(re.finditer(r"\S+", row.partition("<")[0]))
        numbers = [token for token in tokens if re.fullmatch(_NUMBER, token[0])]
        if not rows and not numbers and len(tokens) >= len(names):
            units |= zip(names, row.split(), strict=False)
        elif 2 * len(numbers) > len(tokens):
            rows.append(_cells(tokens, names, edges, f"{file}, line {line}"))
            lines.append(line)
        elif re.search("[:<]|Station|Observations", row):
            break
        elif row.strip(" \t-`"):
            raise InputError(f"{file}, line {line}: {row.strip()!r:.40} is not a level. Delete it.")
    if not rows:
        raise InputError(f"{file} has no levels under its header. Download it again.")
    columns = {}
    for name in set(names) & set(_UNITS):
        values = np.array([row.get(name, np.nan) for row in rows])
        values[np.isin(values, NO_VALUE)] = np.nan
        try:
            columns[name] = convert(values, units[name], _UNITS[name][0])
        except InputError as error:
            raise InputError(f"{file}, column {name}: {error}") from None
    return columns, lines


def _cells(
    tokens: list[re.Match[str]], names: list[str], edges: dict[int, str], place: str
) -> dict[str, float]:
    """Blanks are missing values, so a row that has any is cut by position."""
    if any(not re.fullmatch(_NUMBER, token[0]) for token in tokens):
        raise InputError(f"{place}: a value is not a number. Correct it, or delete the row.")
    if len(tokens) == len(names):
        return {name: float(token[0]) for name, token in zip(names, tokens, strict=True)}
    if any(token.end() not in edges for token in tokens):
        raise InputError(
            f"{place}: the values do not line up under the headings. Save the page again with "
            "its spaces unchanged; if the file is cut off there, delete the row."
        )
    return {edges[token.end()]: float(token[0]) for token in tokens}
