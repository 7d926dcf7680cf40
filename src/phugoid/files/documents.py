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

# By what stands in the parser's complaint or in the faulty line.
_REMEDIES = (
    ("Cannot (overwrite|declare)|Duplicate", "That key or table is given twice. Keep one."),
    (r'= *"[^"]*\\', "Write a path with / between its folders, or in single quotes."),
    ("= *[“”„‘’«]", 'Use straight quotes, as in "main".'),
    (
        "",
        "Write key = value, with a decimal point, and with text or units in quotes. If the file is "
        "cut off, save it again.",
    ),
)


def read_document(file: FileName) -> Any:
    """Read JSON if the file starts like it or is named so, else TOML."""
    text = read_text(file)
    if text.lstrip().startswith("{") or Path(file).suffix.lower() == ".json":
        return parse_json(text, file)
    try:
        # Text copied from a web page has no-break spaces, which cannot be seen.
        return _shallow(tomllib.loads(text.replace("\xa0", " ")))
    except RecursionError:
        raise _too_deep(file) from None
    except ValueError as error:
        found = re.search(r"at line (\d+)", str(error))
        line = "".join(text.rstrip().split("\n")[int(found[1]) - 1 if found else -1 :][:1]).strip()
        remedy = next(text for sign, text in _REMEDIES if re.search(sign, f"{error} {line}"))
        raise InputError(
            f"{file} is not valid TOML: {error}, near {line!r:.80}. {remedy}"
        ) from None


def parse_json(text: str, file: FileName) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(table := dict(pairs)) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise ValueError(f"the key {key!r} appears twice")
        return table

    try:
        return _shallow(json.loads(text, object_pairs_hook=without_repeats))
    except RecursionError:
        raise _too_deep(file) from None
    except ValueError as error:
        raise InputError(
            f"{file} is not valid JSON: {error}. Correct it; if it is cut off, save it again."
        ) from None


def _shallow(document: Any) -> Any:
    level = [document] if isinstance(document, dict | list) else []
    for _ in range(MAX_DEPTH):
        contents = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for content in contents for item in content if isinstance(item, dict | list)]
    if level:
        raise RecursionError
    return document


def _too_deep(file: FileName) -> InputError:
    return InputError(f"{file} is nested more than {MAX_DEPTH} levels deep. Check its brackets.")
