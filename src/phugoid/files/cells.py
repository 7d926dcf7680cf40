"""Numbers as they stand in the cells of a table."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

from phugoid.errors import InputError
from phugoid.schema import shown_decimal_marks, spell_number

MISSING = frozenset(["", "-", "--", "---", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none"])
"""Cells, in lower case, that stand for no value."""


@dataclass(frozen=True)
class NumberStyle:
    """How a file writes its numbers."""

    decimal_mark: str | None  # None if 1,200 could be either 1.2 or 1200

    @classmethod
    def of(cls, cells: Iterable[str], separator: str | None) -> Self:
        """Learn from the numbers that can be read in one way only."""
        marks = shown_decimal_marks(cells)
        if len(marks) == 1:
            return cls(marks[0])
        if not marks and separator in (",", None):
            return cls(".")
        return cls(None)

    def number(self, cell: str) -> float:
        """Read a cell; one that stands for no value gives NaN."""
        if self.decimal_mark == "." and "_" not in cell:  # by far the commonest, and quick
            try:
                number = float(cell)
                if math.isfinite(number):
                    return number
            except ValueError:
                pass
        if cell.lower() in MISSING:
            return math.nan
        number = float(self._spelled(cell))
        if not math.isfinite(number):
            raise InputError(f"{cell!r:.40} is too large. Correct it.")
        return number

    def number_minus(self, origin: int, cell: str) -> float:
        """Read a cell and subtract ``origin``, before a float could lose the last digits."""
        number = self.number(cell)
        if math.isnan(number) or number == 0:  # Decimal cannot hold every exponent that gives 0
            return number - origin
        return float(Decimal(self._spelled(cell)) - origin)

    def _spelled(self, cell: str) -> str:
        spelled = spell_number(cell, self.decimal_mark)
        if spelled is None:
            raise InputError(
                f"{cell!r:.40} is not a number. Write it as in -12.5, with any unit in the heading."
            )
        return spelled
