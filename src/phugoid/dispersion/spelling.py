"""The dotted paths of a description's values: how they are written, and how they are changed."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from phugoid import paths
from phugoid.schema import Section, validated

_Description = TypeVar("_Description", bound=Section)

# These say what is asked, or are far too large to list. No input lies in them.
_NO_INPUTS = {"dispersion", "limits", "terrain"}
_POSITION_AFTER_A_DOT = re.compile(r"\.(\d{1,9})(?=$|[.\[])")


class Spelling:
    """Writes a path as the models do: in the description's letter case, and list entries by name.

    Attributes
    ----------
    values
        Those of the description, by path.
    """

    def __init__(self, description: Section) -> None:
        self.values = dict(paths.leaves(description.model_dump(exclude=_NO_INPUTS)))
        self._by_lower_case = {path.lower(): path for path in sorted(self.values)}
        self._entry_names: dict[str, list[str]] = {}
        for path, value in self.values.items():
            if path.endswith(ending := f".{value}.name"):
                self._entry_names.setdefault(path.removesuffix(ending), []).append(value)

    def __call__(self, path: str) -> str:
        path = _POSITION_AFTER_A_DOT.sub(self._in_brackets, path.strip())
        for holder, names in self._entry_names.items():
            position = re.match(rf"{re.escape(holder)}\[(\d{{1,9}})\]", path)
            if position and int(position[1]) < len(names):
                path = f"{holder}.{names[int(position[1])]}{path[position.end() :]}"
        if path in self.values:
            return path
        return self._by_lower_case.get(path.lower(), path)

    def _in_brackets(self, position: re.Match[str]) -> str:
        """Turn ``.1`` into ``[1]``, unless an entry of that list is named so."""
        holder = position.string[: position.start()]
        if position[1] in self._entry_names.get(holder, ()):
            return position[0]
        return f"[{position[1]}]"


def flattened(
    table: Mapping[str, Any], is_one_value: Callable[[Mapping[str, Any]], bool]
) -> dict[str, Any]:
    """Join again the dotted paths that TOML split into tables because they were not quoted."""
    found: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, Mapping) and value and not is_one_value(value):
            inner = flattened(value, is_one_value)
            found |= {f"{key}.{rest}": entry for rest, entry in inner.items()}
        else:
            found[key] = value
    return found


def with_changes(description: _Description, changes: Mapping[str, Any]) -> _Description:
    """Return a checked copy with values changed by path. The parts left alone are shared."""
    touched = {re.split(r"[.\[]", path)[0] for path in changes}
    document = {
        key: _as_tables(value) if key in touched else value
        for key, value in description
        if value is not None
    }
    for path, value in changes.items():
        paths.put(document, path, value)
    return validated(type(description), document)


def _as_tables(value: Any) -> Any:
    """Copy a value with its sections as tables. Unlike a dump, this keeps a user's functions."""
    if isinstance(value, Section | Mapping):
        left_out = value._supplied_keys() if isinstance(value, Section) else []
        entries = {key: x for key, x in dict(value).items() if key not in left_out}
        return {key: _as_tables(entry) for key, entry in entries.items() if entry is not None}
    if isinstance(value, list):
        return [_as_tables(entry) for entry in value]
    return value
