"""Turns Pydantic's list of errors into one sentence about one key."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import ValidationError

from phugoid import paths
from phugoid.errors import InputError

# Plain words for what Pydantic wanted, by its type of error.
_WANTED = {
    "model_type": "a table of keys and values",
    "dict_type": "a table of keys and values",
    "int_type": "a whole number",
    "int_from_float": "a whole number",
    "int_parsing_size": "a smaller whole number",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "list_type": "a list in square brackets",
    "string_type": "text in quotes",
}


class FaultyKeyError(InputError):
    """Raised by a validator of a whole section, to point at one key of it.

    Parameters
    ----------
    key
        The faulty key, or a dotted path from the section to it.
    message
        What is wrong, and what to do.
    """

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def first_fault(failure: ValidationError, given: Any) -> tuple[str, str]:
    """Return the dotted path of the first faulty key of a table, and what is wrong with it."""
    errors = failure.errors(include_url=False)
    of_first_key = [error for error in errors if error["loc"][:1] == errors[0]["loc"][:1]]
    # Where a value may take several forms, the one that got furthest is the one meant.
    error = max(of_first_key, key=lambda each: (each["type"] == "value_error", len(each["loc"])))
    where = _path(given, error["loc"], missing=error["type"] == "missing")
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, FaultyKeyError):
        where = paths.join(where, cause.key)
    return where, _complaint(error)


def _path(node: Any, location: tuple[int | str, ...], *, missing: bool) -> str:
    """Write Pydantic's location as a dotted path, without the names of union members."""
    path = ""
    for depth, step in enumerate(location, start=1):
        typed_keys = {str(key).lower(): key for key in node} if isinstance(node, Mapping) else {}
        if isinstance(step, int) and isinstance(node, list | np.ndarray) and step < len(node):
            node = node[step]
            name = node.get("name") if isinstance(node, Mapping) else None
            path = paths.join(path, name if isinstance(name, str) else f"[{step}]")
        elif str(step).lower() in typed_keys:
            node = node[typed_keys[str(step).lower()]]
            path = paths.join(path, str(step))
        elif missing and depth == len(location):
            path = paths.join(path, str(step))
    return path


def _complaint(error: Mapping[str, Any]) -> str:
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if error["type"] == "missing":
        return "this key is needed. Add it."
    if wanted := _WANTED.get(error["type"]):
        return f"must be {wanted}, not {error['input']!r:.60}."
    rule = error["msg"].replace("Input should", "must").replace(" after validation", "")
    found = "" if ", not " in rule else f", not {error['input']!r:.60}"
    return f"{rule[0].lower()}{rule[1:]}{found}."
