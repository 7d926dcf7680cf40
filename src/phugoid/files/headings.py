"""Splits a column's heading, such as ``Height (ft AGL)``, into its name, unit and qualifiers."""

import functools
import re
from dataclasses import dataclass

# Each unit, and its spellings in lower case with every sign turned into a space.
_SPELLINGS = {
    "m": "m|metre|metres|meter|meters|gpm", "km": "km", "cm": "cm", "mm": "mm", "ft": "ft|feet",
    "s": "s|sec|secs|second|seconds", "ms": "ms|msec|millis|milliseconds",
    "us": "us|usec|micros|microseconds", "ns": "ns|nanoseconds", "min": "min|minutes",
    "m/s": "m s|m s 1|ms 1|mps|m sec|m per s", "km/h": "km h|km h 1|kmh|kph|km hr",
    "ft/s": "ft s|fps", "knot": "kt|kts|kn|knot|knots", "mph": "mph|mp h|mi h",
    "deg": "deg|degree|degrees", "rad": "rad|radian|radians",
    "deg/s": "deg s|deg s 1|deg sec|dps|degrees s|degps", "rad/s": "rad s|rad s 1|rad sec|radps",
    "degC": "c|degc|deg c|celsius|degrees c", "degF": "f|degf|deg f|fahrenheit|degrees f",
    "K": "k|kelvin", "Pa": "pa", "hPa": "hpa|h pa|mb|mbar|millibar|millibars", "kPa": "kpa",
    "inHg": "inhg|in hg", "kg": "kg", "g/kg": "g kg", "%": "percent",
}  # fmt: skip
_UNITS = {spelling: unit for unit, listed in _SPELLINGS.items() for spelling in listed.split("|")}
_QUALIFIERS = {
    "agl": "agl", "msl": "msl", "amsl": "msl", "asl": "msl", "from": "from", "to": "towards",
    "toward": "towards", "towards": "towards", "true": "true", "magnetic": "magnetic",
}  # fmt: skip
_PHRASES = {
    r"above (the )?ground( level)?": "agl", r"above (mean )?sea level": "msl",
    "°": " deg ", "%": " percent ", "[µμ]": "u", "¹": "1",
}  # fmt: skip
_BRACKET = re.compile(r"[(\[]([^()\[\]]*[^()\[\]\d][^()\[\]]*)[)\]]")
_WITH_UNIT = re.compile(r"(.{0,40}\d)\s?(\D{1,12})")
_MAX_HEADING = 200


@dataclass(frozen=True)
class Column:
    """A column of a table.

    Attributes
    ----------
    index
        Its place, counted from 0.
    heading
        As written in the file; the place counted from 1 if the file has no header.
    name
        The heading's words in lower case, without unit and qualifiers.
    unit
        From the heading or from a row of units; None if the file gives none.
    qualifiers
        Those of agl, msl, from, towards, true and magnetic that the heading states.
    """

    index: int
    heading: str
    name: str
    unit: str | None
    qualifiers: frozenset[str]

    def is_called(self, name: str) -> bool:
        """Compare with or without the unit, ignoring letter case, spaces and signs."""
        return "".join(words(name)) in ("".join(words(self.heading)), self.name.replace(" ", ""))

    def without_unit(self, cell: str) -> str:
        """Return a cell such as ``270°`` without its unit, if that is the column's."""
        typed = None if cell[-1:].isdigit() else _WITH_UNIT.fullmatch(cell)
        return typed[1] if typed and self.unit and known_unit(typed[2]) == self.unit else cell


def words(text: str) -> tuple[str, ...]:
    return _words(text[:_MAX_HEADING])


@functools.lru_cache(maxsize=4096)
def _words(text: str) -> tuple[str, ...]:
    text = text.lower().replace("_", " ")
    for phrase, word in _PHRASES.items():
        text = re.sub(phrase, word, text)
    return tuple(re.findall(r"\w+", text))


def known_unit(text: str) -> str | None:
    """Return the usual spelling of a common unit, or None if the text is no such unit."""
    if text.strip("()[] ") == "kN":
        return None
    return _UNITS.get(" ".join(word for word in words(text) if word not in _QUALIFIERS))


def read_heading(index: int, heading: str, below: str = "") -> Column:
    """Interpret a heading, and the cell ``below`` it in a row of units."""
    heading = " ".join(heading[:_MAX_HEADING].split())
    qualifiers = {_QUALIFIERS[word] for word in words(f"{heading} {below}") if word in _QUALIFIERS}
    name = [word for word in words(_BRACKET.sub(" ", heading)) if word not in _QUALIFIERS]
    stated = [
        text.strip("()[] ")
        for text in (*_BRACKET.findall(heading), below)
        if set(words(text)) - set(_QUALIFIERS)
    ]
    # The longest ending that is a unit, as in speed_m_s.
    start = next((i for i in range(len(name)) if " ".join(name[i:]) in _UNITS), None)
    if start is not None and (start > 0 or qualifiers) and not _BRACKET.search(heading):
        name, stated = name[:start], [" ".join(name[start:]), *stated]
    known = list(dict.fromkeys(filter(None, map(known_unit, stated))))
    # Units that contradict each other are kept together, to be refused if the column is used.
    unit = " or ".join(known) or next(iter(stated), None)
    if name[1:] and name[-1] == "in" and unit:  # as in "height in m"
        name.pop()
    return Column(index, heading, " ".join(name or sorted(qualifiers)), unit, frozenset(qualifiers))
