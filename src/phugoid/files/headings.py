"""Splits a column's heading, such as ``Height (ft AGL)``, into its name, unit and qualifiers."""

import functools
import re
from dataclasses import dataclass

from phugoid.schema import in_ascii
from phugoid.schema.units import unit_of_words, words

# The qualifier that each word stands for.
_QUALIFIERS = {
    "agl": "agl",
    "msl": "msl",
    "amsl": "msl",
    "asl": "msl",
    "from": "from",
    "to": "towards",
    "toward": "towards",
    "towards": "towards",
    "true": "true",
    "magnetic": "magnetic",
}
_ABOVE_GROUND = re.compile(r"above (the )?ground( level)?")
_ABOVE_SEA = re.compile(r"above (mean )?sea level")
# Brackets that hold more than digits: [0] is part of a name.
_BRACKET = re.compile(r"[(\[]([^()\[\]]*[^()\[\]\d][^()\[\]]*)[)\]]")
_NUMBER_WITH_UNIT = re.compile(r"(?P<number>.{0,40}\d)\s?(?P<unit>\D{1,12})")
_LONGEST_HEADING = 200


@dataclass(frozen=True)
class TableColumn:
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

    def is_called(self, *names: str) -> bool:
        """Say whether the column has one of some names, ignoring letter case, spaces and signs.

        Parameters
        ----------
        *names
            Each with or without the column's unit.

        Returns
        -------
        bool
            True if any of them fits.
        """
        own = ("".join(_heading_words(self.heading)), self.name.replace(" ", ""))
        return any("".join(_heading_words(name)) in own for name in names)


def without_unit(cell: str, unit: str | None) -> str:
    """Return a cell such as ``270°`` without its unit, if that is ``unit``."""
    if unit is None or cell[-1:].isdigit():
        return cell
    parts = _NUMBER_WITH_UNIT.fullmatch(cell)
    if parts and unit in (parts["unit"], known_unit(parts["unit"])):
        return parts["number"]
    return cell


def known_unit(text: str) -> str | None:
    """Return the usual spelling of a common unit, with any qualifiers left out; else None."""
    if text.strip("()[] ") == "kN":  # in any other letter case, it is knots
        return None
    return unit_of_words(_without_qualifiers(text))


def read_heading(index: int, heading: str, below: str = "") -> TableColumn:
    """Interpret a heading, and the cell ``below`` it in a row of units."""
    heading = " ".join(in_ascii(heading[:_LONGEST_HEADING]).split())
    every_word = _heading_words(f"{heading} {below}")
    qualifiers = frozenset(_QUALIFIERS[word] for word in every_word if word in _QUALIFIERS)
    name = _without_qualifiers(_BRACKET.sub(" ", heading))
    bracketed = _BRACKET.findall(heading)
    stated = [text.strip("()[] ") for text in (*bracketed, below) if _without_qualifiers(text)]

    start = _start_of_unit(name)
    # A heading that is nothing but a unit, as "s" is, is a name. "agl_m" has its qualifier for one.
    if start is not None and not bracketed and (start > 0 or qualifiers):
        stated.insert(0, " ".join(name[start:]))
        name = name[:start]
    unit = _unit(stated)
    if unit and len(name) > 1 and name[-1] == "in":  # as in "height in m"
        name.pop()
    return TableColumn(index, heading, " ".join(name or sorted(qualifiers)), unit, qualifiers)


def _start_of_unit(name: list[str]) -> int | None:
    """Return where the longest ending that is a unit starts, as m s does in speed_m_s."""
    for start in range(len(name)):
        if unit_of_words(name[start:]):
            return start
    return None


def _unit(stated: list[str]) -> str | None:
    known = [unit for text in stated if (unit := known_unit(text))]
    if known:
        # Units that contradict each other are kept together, to be refused if the column is used.
        return " or ".join(dict.fromkeys(known))
    return stated[0] if stated else None


def _without_qualifiers(text: str) -> list[str]:
    return [word for word in _heading_words(text) if word not in _QUALIFIERS]


def _heading_words(text: str) -> tuple[str, ...]:
    return _cached_words(text[:_LONGEST_HEADING])


@functools.lru_cache(maxsize=4096)
def _cached_words(text: str) -> tuple[str, ...]:
    text = text.lower().replace("_", " ")
    return words(_ABOVE_SEA.sub("msl", _ABOVE_GROUND.sub("agl", text)))
