"""What a report is made of. All text is plain text, and is escaped wherever it is written."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def figures(value: float, count: int = 4) -> str:
    """Write a number to ``count`` significant figures, without an exponent if that reads well."""
    if not math.isfinite(value):
        return "–" if math.isnan(value) else f"{'-' * (value < 0)}∞"
    if value == 0 or not 1e-3 <= abs(value) < 1e9:
        return f"{value + 0.0:.{count}g}"
    decimals = max(count - 1 - math.floor(math.log10(abs(value))), 0)
    return f"{value:{',' if abs(value) >= 1e4 else ''}.{decimals}f}".replace(",", "\u202f")


def percent(probability: float) -> str:
    """Write a probability that the user chose, such as 0.95, in per cent."""
    return f"{100 * probability:.6g} %"


@dataclass(frozen=True)
class Headline:
    """One of the answers at the top of a report. ``value`` includes its unit."""

    label: str
    value: str
    note: str = ""
    verdict: Literal["pass", "fail", ""] = ""


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    text: str


@dataclass(frozen=True)
class Table:
    """Columns by heading. Floats are shown to four figures, and saved in full as ``NAME.csv``."""

    name: str
    columns: Mapping[str, Sequence[Any]]
    caption: str = ""

    def rows(self) -> list[list[str]]:
        def shown(cell: Any) -> str:
            return "–" if cell is None else figures(cell) if isinstance(cell, float) else str(cell)

        return [list(map(shown, row)) for row in zip(*self.columns.values(), strict=True)]

    def numeric(self) -> list[bool]:
        return [not any(isinstance(cell, str) for cell in x) for x in self.columns.values()]


@dataclass(frozen=True)
class Chart:
    """A figure, saved as ``NAME.png``. ``draw`` fills an empty figure of ``size`` inches."""

    name: str
    draw: Callable[[Figure], object]
    caption: str = ""
    size: tuple[float, float] = (9.0, 4.2)

    @cached_property
    def png(self) -> bytes:
        from phugoid.report.style import as_png

        return as_png(self.draw, self.size)


@dataclass(frozen=True)
class Section:
    heading: str
    blocks: Sequence[Text | Table | Chart]


@dataclass(frozen=True)
class Report:
    """A report: the answers first, then the evidence.

    Attributes
    ----------
    lead
        The answer in a sentence or two.
    data
        Tables too long to show, saved as ``NAME.csv``: columns by heading, for each name.
    exports
        Other files: for each file name, a function that writes it at a given path.
    title, alerts, inputs
        Filled in from the scenario and the findings.
    """

    lead: str = ""
    headlines: Sequence[Headline] = ()
    sections: Sequence[Section] = ()
    data: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    exports: Mapping[str, Callable[[Path], object]] = field(default_factory=dict)
    title: str = ""
    alerts: Sequence[str] = ()
    inputs: Sequence[tuple[str, str]] = ()
