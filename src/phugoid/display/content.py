"""What a report is made of. All text is plain text, and is escaped wherever it is written."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from phugoid.display.numbers import format_number
from phugoid.display.style import as_png

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Headline:
    """One of the answers at the top of a report. ``value`` includes its unit."""

    label: str
    value: str
    note: str = ""
    verdict: Literal["pass", "fail", ""] = ""


def summary_lines(headlines: Sequence[Headline]) -> list[tuple[str, str]]:
    """Turn headlines into the labels and values that the terminal shows."""
    return [(x.label, f"{x.value} ({x.note})" if x.note else x.value) for x in headlines]


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    text: str


@dataclass(frozen=True)
class DataTable:
    """Columns by heading. Floats are shown to four figures, and saved in full as ``NAME.csv``."""

    name: str
    columns: Mapping[str, Sequence[Any]]
    caption: str = ""

    def rows(self) -> list[list[str]]:
        def shown(cell: Any) -> str:
            if cell is None:
                return "–"
            return format_number(cell) if isinstance(cell, float) else str(cell)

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
        return as_png(self.draw, self.size)


@dataclass(frozen=True)
class Chapter:
    """A part of a report, under one heading."""

    heading: str
    blocks: Sequence[Text | DataTable | Chart]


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
    chapters: Sequence[Chapter] = ()
    data: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    exports: Mapping[str, Callable[[Path], object]] = field(default_factory=dict)
    title: str = ""
    alerts: Sequence[str] = ()
    inputs: Sequence[tuple[str, str]] = ()
