"""Reads TOML and JSON, with errors that name the line."""

import json
import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

from phugoid.errors import InputError
from phugoid.files.text import FileName, read_text

MAX_DEPTH = 32
"""Levels of tables and lists inside one another."""

# By a pattern in the parser's complaint or in the faulty line.
_TOML_REMEDIES = {
    "Cannot (overwrite|declare)|Duplicate": "That key or table is given twice. Keep one.",
    r'= *"[^"]*\\': "Write a path with / between its folders, or in single quotes.",
    "= *[“”„‘’«]": 'Use straight quotes, as in "main".',
}
_GENERAL_TOML_REMEDY = (
    "Write key = value, with a decimal point, and with text or units in quotes. If the file is "
    "cut off, save it again."
)


def read_document(file: FileName) -> Any:
    """Read JSON if the file starts like it or is named so, else TOML."""
    text = read_text(file)
    if text.lstrip().startswith("{") or Path(file).suffix.lower() == ".json":
        return parse_json(text, file)
    return _parse_toml(text, file)


def parse_json(text: str, file: FileName) -> Any:
    """Parse the text of a JSON file, and refuse a key that is given twice."""
    try:
        document = json.loads(text, object_pairs_hook=_table_without_repeats)
    except RecursionError:
        raise _too_deep(file) from None
    except ValueError as error:
        raise InputError(
            f"{file} is not valid JSON: {error}. Correct it; if it is cut off, save it again."
        ) from None
    _check_depth(document, file)
    return document


def _table_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = dict(pairs)
    if len(table) < len(pairs):
        repeated, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise ValueError(f"the key {repeated!r} appears twice")
    return table


def _parse_toml(text: str, file: FileName) -> dict[str, Any]:
    try:
        # Text copied from a web page has no-break spaces, which cannot be seen.
        document = tomllib.loads(text.replace("\xa0", " "))
    except RecursionError:
        raise _too_deep(file) from None
    except ValueError as error:
        line = _faulty_line(text, str(error))
        remedy = _toml_remedy(f"{error} {line}")
        raise InputError(
            f"{file} is not valid TOML: {error}, near {line!r:.80}. {remedy}"
        ) from None
    _check_depth(document, file)
    return document


def _faulty_line(text: str, complaint: str) -> str:
    """Return the line that the parser names. It names none at the end of the document."""
    lines = text.rstrip().split("\n")
    named = re.search(r"at line (\d+)", complaint)
    number = int(named[1]) if named else len(lines)
    return lines[number - 1].strip() if number <= len(lines) else ""


def _toml_remedy(evidence: str) -> str:
    for pattern, remedy in _TOML_REMEDIES.items():
        if re.search(pattern, evidence):
            return remedy
    return _GENERAL_TOML_REMEDY


def _check_depth(document: Any, file: FileName) -> None:
    level = [document] if isinstance(document, dict | list) else []
    for _ in range(MAX_DEPTH):
        contents = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for content in contents for item in content if isinstance(item, dict | list)]
    if level:
        raise _too_deep(file)


def _too_deep(file: FileName) -> InputError:
    return InputError(f"{file} is nested more than {MAX_DEPTH} levels deep. Check its brackets.")
