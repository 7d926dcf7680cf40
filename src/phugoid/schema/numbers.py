"""Numbers as people type them, in a scenario or in the cell of a table."""

import re
from collections.abc import Iterable

from phugoid.errors import InputError

_EXPONENT = r"(?:[eE][+-]?\d+)?"
# 12, 12.5, 12,5 or .5e3
_UNGROUPED = re.compile(rf"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+){_EXPONENT}")
# 1 200,5 or 1'200.5
_GROUPED_BY_SPACES = re.compile(rf"[+-]?\d{{1,3}}(?:[ '’]\d{{3}})+(?!\d)(?:[.,]\d*)?{_EXPONENT}")
# 1,200.5 or 1.200.000
_GROUPED_BY_MARKS = re.compile(
    r"[+-]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}(?:(?P=mark)\d{3})*(?:(?!(?P=mark))[.,]\d+)?"
)
# 1,200 or 1.200: the mark may be decimal, or may group thousands.
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
# The groups are atomic, so that a number never gives up its last digits to the unit.
_NUMBER_AND_UNIT = re.compile(
    rf"(?P<number>(?>{_GROUPED_BY_SPACES.pattern})|(?>{_UNGROUPED.pattern})"
    rf"|(?>{_GROUPED_BY_MARKS.pattern})) *+(?P<unit>(?:1/|(?![\d.,])).*)"
)
# East Asian keyboards type full-width forms, which lie this far above their ASCII twins.
_FULL_WIDTH_OFFSET = 0xFEE0
_TO_ASCII = {code + _FULL_WIDTH_OFFSET: code for code in range(0x21, 0x7F)} | {ord("−"): ord("-")}
_WHITE_SPACE = re.compile(r"\s")
_LONGEST_QUANTITY = 200


def spell_number(text: str, decimal_mark: str | None) -> str | None:
    """Rewrite a number as Python writes it, or return None if the text is no number.

    Either mark may be the decimal one. ``decimal_mark`` settles only a number such as 1,200, which
    is refused unless its mark is that one.
    """
    number = in_ascii(text)
    if _AMBIGUOUS.fullmatch(number) and number[-4] != decimal_mark:
        raise _ambiguity(text, number, decimal_mark)
    if _UNGROUPED.fullmatch(number):
        return number.replace(",", ".")
    if _GROUPED_BY_SPACES.fullmatch(number):
        return re.sub("[ '’]", "", number).replace(",", ".")
    if grouped := _GROUPED_BY_MARKS.fullmatch(number):
        return number.replace(grouped["mark"], "").replace(",", ".")
    return None


def shown_decimal_marks(texts: Iterable[str]) -> list[str]:
    """Return the decimal marks of those numbers that can be read in one way only."""
    clear = "".join(x for x in texts if _UNGROUPED.fullmatch(x) and not _AMBIGUOUS.fullmatch(x))
    return [mark for mark in ".," if mark in clear]


def split_quantity(text: str) -> tuple[float, str]:
    """Split ``"12,5 kt"`` into its number and its unit, which may be empty."""
    parts = _NUMBER_AND_UNIT.fullmatch(in_ascii(text.strip())[:_LONGEST_QUANTITY])
    # In a scenario, 1.200 means the same with quotes as without.
    if parts and (number := spell_number(parts["number"], decimal_mark=".")):
        return float(number), parts["unit"]
    raise InputError(f'{text!r:.60} is not a number. Write it as in 12.5 or "12.5 kt".')


def in_ascii(text: str) -> str:
    """Replace full-width forms, the typeset minus and odd spaces with their plain twins."""
    return _WHITE_SPACE.sub(" ", text).translate(_TO_ASCII)


def _ambiguity(typed: str, number: str, decimal_mark: str | None) -> InputError:
    """Build an error that offers both readings, each in a spelling that would be accepted."""
    mark = number[-4]
    large = number.replace(mark, "")
    small = number.replace(mark, ".")
    if decimal_mark != ".":  # three decimals would be ambiguous again
        small = f"{float(small):g}" if small.endswith("0") else f"{small}0"
    return InputError(
        f"{typed!r} could mean {large} or {small}. Write one of those, and use no thousands "
        "separators."
    )
