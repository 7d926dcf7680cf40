"""Open-Meteo's CSV: a table of locations, and below it a table for each step of time."""

import csv
import re
from dataclasses import dataclass, field

from phugoid.errors import InputError
from phugoid.files.cells import NumberStyle
from phugoid.files.layout import TextRow, is_comment, split_rows
from phugoid.files.weather.open_meteo import KEY, OpenMeteoReply, daily_values
from phugoid.schema import in_ascii

# A heading that only this service writes, and the separator before it.
_HEADER = re.compile(
    r'(?P<separator>[,;\t|]) *"?'
    r"(?:(?P<place>utc[_ ]offset[_ ]seconds)|wind_?speed_\d{1,4}(?:m|hPa) \()",
    re.IGNORECASE,
)
_HEADING = re.compile(r"(?P<key>[\w ]+)(?:\((?P<unit>.*)\))?")
_DAILY_KEY = re.compile(r"_(max|min|mean|sum|dominant)(_|$)")
_HEAD_CHARACTERS = 200_000
_ROWS_FOR_STYLE = 20


@dataclass
class _CsvBlock:
    """One of the tables in a reply."""

    keys: list[str]  # in lower case
    units: dict[str, str]
    rows: list[TextRow] = field(default_factory=list)

    def usable_keys(self) -> int:
        """Count the columns of values at an instant, unlike a day's wind_speed_10m_max."""
        return sum(1 for key in self.keys if (match := KEY.fullmatch(key)) and not match["model"])

    def by_location(self, file: str) -> dict[str, dict[str, tuple[str, ...]]]:
        """Return each location's cells, by key."""
        width = len(self.keys)
        id_column = self.keys.index("location_id") if "location_id" in self.keys else None
        groups: dict[str, list[list[str]]] = {}
        for line, cells in self.rows:
            if len(cells) < width or any(cells[width:]):
                raise InputError(
                    f"{file}, line {line}: there are {len(cells)} cells under {width} headings. "
                    "If the file is cut off, download it again."
                )
            location = "0" if id_column is None else cells[id_column]
            groups.setdefault(location, []).append(cells[:width])
        return {
            location: dict(zip(self.keys, zip(*rows, strict=True), strict=True))
            for location, rows in groups.items()
        }


def recognises(text: str, *, only_whole: bool) -> bool:
    """Say whether a text is a reply; unless ``only_whole``, even one without its first lines."""
    header = _HEADER.search(text, 0, _HEAD_CHARACTERS)
    return header is not None and not (only_whole and header["place"] is None)


def replies(text: str, file: str) -> list[OpenMeteoReply]:
    header = _HEADER.search(text)
    assert header is not None
    separator = header["separator"]
    blocks = _blocks(text, separator, file)
    places = next((block for block in blocks if "utc_offset_seconds" in block.keys), None)
    if places is None or not places.rows:
        raise InputError(
            f"{file} lacks the first two lines of an Open-Meteo file, with its place and its time "
            "zone. Download it again, and keep them."
        )
    # Of tables that are as full, the last is the hourly one: it follows the current values and
    # those of each quarter hour.
    series = [block for block in reversed(blocks) if "time" in block.keys]
    if not series:
        raise InputError(f"{file} has no table of hourly values. Download it again.")
    hourly = max(series, key=_CsvBlock.usable_keys)
    if not hourly.usable_keys() and any(map(_DAILY_KEY.search, hourly.keys)):
        raise daily_values(file)
    sample = places.rows[:1] + hourly.rows[:_ROWS_FOR_STYLE]
    style = NumberStyle.of((cell for row in sample for cell in row.cells), separator)
    values = hourly.by_location(file)
    return [
        OpenMeteoReply(
            file,
            details={key: cells[0] for key, cells in details.items()},
            hourly=values.get(location, {}),
            units=hourly.units,
            number=lambda cell: style.number(cell or ""),
            other_keys=[key for block in series if block is not hourly for key in block.keys],
        )
        for location, details in places.by_location(file).items()
    ]


def _blocks(text: str, separator: str, file: str) -> list[_CsvBlock]:
    blocks: list[_CsvBlock] = []
    try:
        for row in split_rows(text.split("\n"), separator, strict=False):
            if not {"latitude", "time"}.isdisjoint(map(str.lower, row.cells)):
                blocks.append(_block_under(row.cells))
            elif blocks and not is_comment(row.cells):
                blocks[-1].rows.append(row)
    except csv.Error as error:
        raise InputError(f"{file} is damaged ({error}). Download it again.") from None
    return blocks


def _block_under(headings: list[str]) -> _CsvBlock:
    while not headings[-1]:  # a spreadsheet fills each row to the width of the widest
        headings.pop()
    block = _CsvBlock([], {})
    for heading in headings:
        parts = _HEADING.fullmatch(in_ascii(heading))
        key = (parts["key"] if parts else heading).strip().lower().replace(" ", "_")
        block.keys.append(key)
        block.units[key] = (parts["unit"] or "") if parts else ""
    return block
