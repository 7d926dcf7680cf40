"""What a report is made of. All text is plain text, and is escaped wherever it is written."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from phugoid.display.numbers import format_number
from phugoid.display.style import as_png
from phugoid.errors import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Headline:
    """One of the answers at the top of a report.

    Attributes
    ----------
    label
        What is answered.
    value
        The answer, with its unit.
    note
        A remark that stands with it.
    verdict
        Whether it meets its limit; empty if it has none.
    """

    label: str
    value: str
    note: str = ""
    verdict: Literal["pass", "fail", "undecided", ""] = ""


def failing_first(headlines: Sequence[Headline]) -> list[Headline]:
    """Put what fails at the top, then what is undecided, and keep the order otherwise."""
    return sorted(headlines, key=lambda x: (x.verdict != "fail", x.verdict != "undecided"))


def summary_lines(headlines: Sequence[Headline]) -> list[tuple[str, str]]:
    """Turn headlines into the labels and values that the terminal shows."""
    lines = []
    for headline in headlines:
        note = f" ({headline.note})" if headline.note else ""
        lines.append((headline.label, f"{headline.value}{note}"))
    return lines


def summary_text(title: str, lines: Sequence[tuple[str, str]], notes: Sequence[str]) -> str:
    """Write an answer as a prompt shows it: labels and values in two columns, then the notes."""
    width = max((len(label) for label, _ in lines), default=0)
    rows = [f"  {label:<{width}}  {value}" for label, value in lines]
    return printable("\n".join([title, *rows, *(f"Note: {note}" for note in notes)]))


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    text: str


@dataclass(frozen=True)
class DataTable:
    """A table that is shown, and saved as ``NAME.csv``.

    Attributes
    ----------
    name
        The stem of its file.
    columns
        By heading, all of one length. Floats are shown to four figures, and saved in full.
    caption
        What the table shows.
    """

    name: str
    columns: Mapping[str, Sequence[Any]]
    caption: str = ""

    def rows(self) -> list[list[str]]:
        """Return the cells as text, row by row."""
        rows = zip(*self.columns.values(), strict=True)
        return [[_cell_text(cell) for cell in row] for row in rows]

    def numeric(self) -> list[bool]:
        """Say for each column whether it holds no text, and so is aligned as numbers are."""
        columns = self.columns.values()
        return [not any(isinstance(cell, str) for cell in column) for column in columns]


def _cell_text(cell: object) -> str:
    if cell is None:
        return "–"
    if isinstance(cell, float):
        return format_number(cell)
    return str(cell)


@dataclass(frozen=True)
class Chart:
    """A figure that is shown, and saved as ``NAME.png``.

    Attributes
    ----------
    name
        The stem of its file.
    draw
        Fills an empty Matplotlib figure.
    caption
        What the figure shows.
    size
        Width and height, in inches.
    """

    name: str
    draw: Callable[[Figure], object]
    caption: str = ""
    size: tuple[float, float] = (9.0, 4.2)

    @cached_property
    def png(self) -> bytes:
        """The picture, drawn on first use."""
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
    headlines
        The figures to act on.
    chapters
        The evidence.
    data
        Tables too long to show, saved as ``NAME.csv``: columns by heading, for each name.
    exports
        Other files: for each file name, a function that writes it at a given path.
    title
        Of the page. This and the next two are filled in from the scenario and the findings.
    alerts
        The warnings.
    inputs
        The scenario's keys, each with its value as text.
    """

    lead: str = ""
    headlines: Sequence[Headline] = ()
    chapters: Sequence[Chapter] = ()
    data: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    exports: Mapping[str, Callable[[Path], object]] = field(default_factory=dict)
    title: str = ""
    alerts: Sequence[str] = ()
    inputs: Sequence[tuple[str, str]] = ()
