"""Numbers and times as they stand in the cells of a table."""

import contextlib
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, UTC, datetime, timedelta

from phugoid.errors import InputError

MISSING = frozenset(["", "-", "--", "---", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none"])
"""Cells, in lower case, that stand for no value."""

_PLAIN = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d{1,4})?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([ '’.,])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_PLAIN_SIGNS = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {ord("−"): ord("-")}
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_DATE = re.compile(r"(\d{1,4})([-./ ])(\d\d?|[a-z]{3,9})\2(\d{1,4})", re.I | re.A)
_CLOCK = re.compile(
    r"(.*?)(?:^|[ T]+)(\d\d?):([0-5]\d)(?::([0-5]\d(?:[.,]\d{1,12})?))? ?([AP]M)?(Z)?", re.I | re.A
)
# Minutes and seconds. A spreadsheet saves any time with a fraction of a second like this.
_STOPWATCH = re.compile(r"(\d{1,4}):([0-5]\d[.,]\d{1,12})", re.A)


@dataclass(frozen=True)
class NumberStyle:
    """Which mark is the decimal one in a file; None if 1,200 could be either 1.2 or 1200."""

    decimal: str | None

    @classmethod
    def of(cls, cells: Iterable[str], separator: str | None) -> "NumberStyle":
        """Learn from the numbers that can be read in one way only."""
        clear = "".join(c for c in cells if _PLAIN.fullmatch(c) and not _EITHER.fullmatch(c))
        marks = [mark for mark in ".," if mark in clear]
        if marks:
            return cls(marks[0] if len(marks) == 1 else None)
        return cls("." if separator in (",", None) else None)

    def spell(self, cell: str) -> str:
        """Rewrite a number as Python writes it."""
        text = re.sub(r"\s", " ", cell).translate(_PLAIN_SIGNS)
        if _EITHER.fullmatch(text):
            mark = text[-4]
            if mark == self.decimal:
                return text.replace(",", ".")
            small = text.replace(mark, ".")
            small = f"{float(small):g}" if text.endswith("0") else f"{small}0"
            raise InputError(
                f"{cell!r} could mean {text.replace(mark, '')} or {small}. "
                "Write one of those, and save numbers without thousands separators."
            )
        if _PLAIN.fullmatch(text):
            return text.replace(",", ".")
        if grouped := _GROUPED.fullmatch(text):
            return text.replace(grouped[1], "").replace(",", ".")
        raise InputError(
            f"{cell!r:.40} is not a number. Write it as in -12.5, with any unit in the heading."
        )

    def number(self, cell: str) -> float:
        """Read a cell; one that stands for no value gives NaN."""
        if self.decimal == "." and "_" not in cell:
            try:
                if math.isfinite(number := float(cell)):
                    return number
            except ValueError:
                pass
        if cell.lower() in MISSING:
            return math.nan
        if not math.isfinite(number := float(self.spell(cell))):
            raise InputError(f"{cell!r:.40} is too large. Correct it.")
        return number


def read_time(text: str) -> datetime:
    """Read a date with an optional time of day. The result has a zone only if the text has."""
    text = re.sub(r"\s*(UTC|GMT|z)$", "Z", text.strip()[:60])
    with contextlib.suppress(ValueError):
        time = datetime.fromisoformat(text)
        if MINYEAR < time.year < MAXYEAR:  # so that a change of zone cannot overflow
            return time
    date, seconds = _split_time(text)
    days = _days(date)
    if len(days) != 1:
        problem = "may have the day or the month first" if days else "is not a date and time"
        raise InputError(f"{text!r} {problem}. Write it as in 2024-05-31 14:00.")
    time = days.pop() + timedelta(seconds=seconds or 0.0)
    return time.replace(tzinfo=UTC if text.endswith("Z") else None)


def seconds_between(first: str, second: str) -> float:
    """Subtract two readings of a clock, or two dates and times. Within a day, any date will do."""
    (first_date, start), (second_date, end) = _reading(first), _reading(second)
    if (
        first != second
        and first.count(":") == second.count(":") == 1
        and not _STOPWATCH.match(first)
    ):
        raise InputError(
            f"{second!r:.40} has no seconds, or else no hours. Save the times as in 14:05:30.25, "
            "or as a number of seconds."
        )
    if first_date == second_date and start is not None and end is not None:
        return end - start
    earlier, later = (t.replace(tzinfo=t.tzinfo or UTC) for t in map(read_time, (first, second)))
    return (later - earlier).total_seconds()


def _reading(text: str) -> tuple[str, float | None]:
    """As `_split_time`, but also for minutes and seconds alone."""
    if watch := _STOPWATCH.fullmatch(text):
        return "", 60 * int(watch[1]) + float(watch[2].replace(",", "."))
    return _split_time(text)


def _split_time(text: str) -> tuple[str, float | None]:
    """Return the date as text, and the seconds since midnight if there is a time of day."""
    if not (clock := _CLOCK.fullmatch(text[:60])):
        return text, None
    date, hour, minute, second, half, _ = clock.groups()
    hours = int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour)
    return date, 3600 * hours + 60 * int(minute) + float((second or "0").replace(",", "."))


def _days(text: str) -> set[datetime]:
    """Every day that a date could mean."""
    if not (date := _DATE.fullmatch(text)):
        return set()
    first, mark, middle, last = date.groups()
    name = middle[:3].lower()
    month = str(_MONTHS.index(name) + 1) if name in _MONTHS else middle
    readings = [(first, month, last), (last, month, first)]
    if mark != "." and middle.isdigit():
        readings.append((last, first, month))
    days = set()
    for reading in readings:
        with contextlib.suppress(ValueError):
            year, number, day = map(int, reading)
            if 1000 <= year < MAXYEAR:
                days.add(datetime(year, number, day))
    return days
