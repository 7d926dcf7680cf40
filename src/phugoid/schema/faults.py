"""Turns Pydantic's list of errors into one sentence about one key."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from phugoid import paths
from phugoid.errors import InputError

# Plain words for what Pydantic wanted, by its type of error.
_FORMS = {
    **dict.fromkeys(("model_type", "dict_type"), "a table of keys and values"),
    **dict.fromkeys(("int_type", "int_from_float"), "a whole number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "true or false"),
    "int_parsing_size": "a smaller whole number",
    "list_type": "a list in square brackets",
    "string_type": "text in quotes",
}


class FaultyKeyError(InputError):
    """Raised by a validator of a whole section, to point at one ``key`` of it."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def first_fault(failure: ValidationError, given: Any) -> tuple[str, str]:
    """Return the dotted path of the first faulty key of a table, and what is wrong with it."""
    # Where a value may take several forms, the one that got furthest is the one meant.
    errors = failure.errors(include_url=False)
    rivals = [error for error in errors if error["loc"][:1] == errors[0]["loc"][:1]]
    error = max(rivals, key=lambda each: (each["type"] == "value_error", len(each["loc"])))
    where = _path(given, error["loc"], error["type"] == "missing")
    if isinstance(cause := error.get("ctx", {}).get("error"), FaultyKeyError):
        where = paths.join(where, cause.key)
    return where, _complaint(error)


def _path(node: Any, location: tuple[Any, ...], missing: bool) -> str:
    """Write Pydantic's location as a dotted path, without the names of union members."""
    path = ""
    for position, part in enumerate(location, start=1):
        keys = {str(key).lower(): key for key in node} if isinstance(node, Mapping) else {}
        if isinstance(part, int) and isinstance(node, list) and part < len(node):
            node = node[part]
            name = node.get("name") if isinstance(node, Mapping) else None
            path = paths.join(path, name if isinstance(name, str) else f"[{part}]")
        elif str(part).lower() in keys:
            node, path = node[keys[str(part).lower()]], paths.join(path, part)
        elif missing and position == len(location):
            path = paths.join(path, part)
    return path


def _complaint(error: Any) -> str:
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if error["type"] == "missing":
        return "this key is needed. Add it."
    if form := _FORMS.get(error["type"]):
        return f"must be {form}, not {error['input']!r:.60}."
    wanted = error["msg"].replace("Input should", "must").replace(" after validation", "")
    found = "" if ", not " in wanted else f", not {error['input']!r:.60}"
    return f"{wanted[0].lower()}{wanted[1:]}{found}."
