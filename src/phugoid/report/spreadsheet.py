"""Writes CSV that a spreadsheet opens with its text intact."""

import functools
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_json

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_ROWS_AT_ONCE = 20_000


def as_text(cell: Any) -> Any:
    """Keep a spreadsheet from taking text for a formula."""
    if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell


def write_csv(path: Path, blocks: Iterable[Mapping[str, Any]]) -> None:
    """Write blocks of rows, each given as columns by heading. NaN and None are left blank."""
    # The byte-order mark tells Excel that the file is UTF-8.
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        for number, columns in enumerate(blocks):
            if number == 0:
                file.write(",".join(map(_cell, columns)) + "\r\n")
            for first in range(0, max(map(len, columns.values()), default=0), _ROWS_AT_ONCE):
                parts = (_cells(x[first : first + _ROWS_AT_ONCE]) for x in columns.values())
                # Joined here, since the csv module takes longer than flying the samples does.
                rows = map(",".join, zip(*parts, strict=True))
                file.write("".join([(row or '""') + "\r\n" for row in rows]))


def _cell(value: Any) -> str:
    value = getattr(value, "number", value)  # of a cell that a page shows in words
    if value is None or value != value:  # NaN is unequal to itself
        return ""
    text = str(as_text(value))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _cells(column: Any) -> list[str]:
    if not isinstance(column, np.ndarray):
        return list(map(_cell, column))
    values = column.tolist()
    if column.dtype.kind in "fiu":
        # As exact as Python's own way of writing floats, and ten times as fast.
        text = to_json(values).decode()[1:-1]
        if not np.isfinite(column).all():
            text = text.replace("NaN", "").replace("Infinity", "inf")
        return text.split(",")
    return list(map(functools.lru_cache(typed=True)(_cell), values))
