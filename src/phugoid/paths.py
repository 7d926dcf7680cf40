"""Dotted paths into scenarios and results, such as ``canopies.main.cds_m2`` or ``velocity[2]``.

A path finds list entries by ``name`` or by position, and takes the longest key that matches.
"""

import dataclasses
import re
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Any

from phugoid.errors import InputError, UnknownNameError, suggestion, unknown_name
from phugoid.math import Name, name_of

MAX_DEPTH = 32
"""Levels of tables and lists inside one another, and so the parts of a path."""

# At the start of a path: ``[2]`` or ``2``, as a whole step.
_POSITION = re.compile(r"\[?(\d{1,9})\]?(?=$|[.\[])")
# Where a key may end.
_SEPARATOR = re.compile(r"[.\[]|$")
# A new key that holds dots is written in quotes, as in TOML.
_QUOTED_KEY = re.compile(r"\"([^\"]+)\"\.?(.*)")


class PathAccess:
    """Gives a result ``[]``, `get` and ``in``, by name, by symbol or by dotted path.

    A subclass may say which names it offers and what each holds; its public attributes are on offer
    too. A path goes on into mappings, lists, the fields of records and other such results.
    """

    __slots__ = ()
    _entry_kind = "entry"  # what an unknown name is called in the error

    def _entry_names(self) -> Collection[str]:
        """Return the names on offer: by default a record's fields and properties."""
        return _attribute_names(self)

    def _entry(self, name: str) -> Any:
        """Return what one of `_entry_names` holds."""
        return getattr(self, name)

    def __getitem__(self, key: Name) -> Any:
        path = key if type(key) is str else name_of(key)
        names = self._entry_names()
        if path in names:
            return self._entry(path)
        if _first_step(self, path) is None:
            raise unknown_name(self._entry_kind, path, names)
        return get(self, path)

    def get(self, key: Name, default: Any = None) -> Any:
        """Look a value up as ``[]`` does, without raising if it is missing.

        Parameters
        ----------
        key
            A name, a dotted path, or a model's symbol.
        default
            What to return if there is no such value.

        Returns
        -------
        object
            The value, in the unit that its name or its model states.
        """
        try:
            return self[key]
        except UnknownNameError:
            return default

    def __contains__(self, key: object) -> bool:
        try:
            path = name_of(key)
            if path in self._entry_names():
                return True
            if _first_step(self, path) is None:  # the error's suggestion would be slow to find
                return False
            self[path]
        except InputError:
            return False
        return True


class QuantityPaths(PathAccess):
    """For a result whose entries are a model's quantities. Its ``_entry`` refuses other names.

    It looks those up directly, which is quick and lets ``"v[5]"`` be refused as a quantity.
    """

    __slots__ = ()

    def __getitem__(self, key: Name) -> Any:
        path = name_of(key)
        try:
            return self._entry(path)
        except UnknownNameError:
            step = _first_step(self, path)
            if step is None or step[0] in self._entry_names():
                raise
        return get(self, path)


class PathDict(PathAccess, dict[str, Any]):
    """A dictionary whose ``[]``, ``get`` and ``in`` also follow dotted paths."""

    _entry_kind = "key"

    def _entry_names(self) -> Collection[str]:
        return dict.keys(self)

    def _entry(self, name: str) -> Any:
        return dict.__getitem__(self, name)


def get(root: Any, path: str) -> Any:
    """Return the value at a path."""
    holder, key = locate(root, path)
    return _child(holder, key)


def put(root: Any, path: str, value: Any) -> None:
    """Set the value at a path of a document, and make the tables that are missing on the way."""
    if not path:
        raise InputError("A setting needs a key, as in mass_kg=30.")
    holder, key = locate(root, path, create=True)
    holder[key] = value


def remove(root: Any, path: str) -> None:
    """Delete the value at a path of a document."""
    holder, key = locate(root, path)
    del holder[key]


def locate(root: Any, path: str, *, create: bool = False) -> tuple[Any, Any]:
    """Return the table or list that holds a value, and its key there.

    With ``create``, missing tables are made, and the last key need not exist.
    """
    node = root
    rest = path
    while True:
        step = _first_step(node, rest)
        if step is None and create and isinstance(node, dict) and "[" not in rest:
            step = _new_step(node, rest)
        if step is None:
            raise _not_found(node, path, rest)
        key, rest = step
        if not rest:
            return node, key
        if create and isinstance(node, dict) and node.get(key) is True:
            node[key] = {}  # true stands for a table of defaults
        node = _child(node, key)


def leaves(node: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the path and value of everything that is not a table or a list."""
    if isinstance(node, Mapping):
        for key, child in node.items():
            yield from leaves(child, f"{path}.{key}" if path else key)
    elif isinstance(node, list):
        names = {position: name for name, position in _positions_by_name(node).items()}
        for position, child in enumerate(node):
            step = f".{names[position]}" if position in names else f"[{position}]"
            yield from leaves(child, path + step)
    else:
        yield path, node


def join(*keys: str) -> str:
    """Join keys, and positions in square brackets, into a dotted path."""
    path = ""
    for key in keys:
        if path and key and not key.startswith("["):
            path += "."
        path += key
    return path


def _first_step(node: Any, path: str) -> tuple[Any, str] | None:
    """Return the key or position that a path starts with, and the rest of the path."""
    if path.count(".") + path.count("[") >= MAX_DEPTH:
        raise InputError(f"The key {path!r:.60} has more than {MAX_DEPTH} parts. Check its dots.")
    keys = _keys_by_name(node)
    if isinstance(node, PathAccess) and not isinstance(node, dict):
        attributes = set(_attribute_names(node))
        if isinstance(node, Mapping):  # whose `in` must agree with its keys
            attributes.discard(path)
        keys = {name: name for name in attributes} | keys
    for separator in reversed(list(_SEPARATOR.finditer(path))):
        name = path[: separator.start()]
        if name in keys:
            return keys[name], path[len(name) :].removeprefix(".")
    match = _POSITION.match(path)
    if match and int(match[1]) < _length(node):
        return int(match[1]), path[match.end() :].removeprefix(".")
    return None


def _new_step(table: dict[str, Any], path: str) -> tuple[str, str]:
    """As `_first_step`, for a missing key. If the path goes on, the key gets an empty table."""
    if quoted := _QUOTED_KEY.match(path):
        key, rest = quoted.groups()
    else:
        key, _, rest = path.partition(".")
    if rest:
        table.setdefault(key, {})
    return key, rest


def _keys_by_name(node: Any) -> dict[str, Any]:
    """Return the key or position of each child, by the name that a path gives it."""
    if isinstance(node, PathAccess):
        return {name: name for name in node._entry_names()}
    if isinstance(node, Mapping):
        return {str(key): key for key in node}
    if _is_record(node):
        return {name: name for name in _attribute_names(node)}
    if isinstance(node, list | tuple):
        return _positions_by_name(node)
    return {}


def _positions_by_name(entries: list[Any] | tuple[Any, ...]) -> dict[str, int]:
    positions = {}
    for position, entry in enumerate(entries):
        name = entry.get("name") if isinstance(entry, Mapping) else getattr(entry, "name", None)
        if isinstance(name, str):
            positions[name] = position
    return positions


def _child(node: Any, key: Any) -> Any:
    if isinstance(node, PathAccess):
        return node._entry(key) if key in node._entry_names() else getattr(node, key)
    if isinstance(key, str) and not isinstance(node, Mapping):
        return getattr(node, key)
    return node[key]


def _length(node: Any) -> int:
    """Return how many entries can be reached by position."""
    # Not those of an array: its first axis is often the time or the sample, and `v[2]` is neither.
    return len(node) if isinstance(node, list | tuple) else 0


def _is_record(node: Any) -> bool:
    return dataclasses.is_dataclass(node) or hasattr(node, "_fields")


def _attribute_names(record: Any) -> list[str]:
    """Return the public fields and properties of a record."""
    if dataclasses.is_dataclass(record):
        names = [field.name for field in dataclasses.fields(record)]
    elif hasattr(record, "_fields"):
        names = list(record._fields)
    else:
        names = list(vars(record))
    kind = type(record)
    for name in dir(kind):
        if isinstance(getattr(kind, name, None), property | cached_property) and name not in names:
            names.append(name)
    return [name for name in names if not name.startswith("_")]


def _not_found(node: Any, path: str, rest: str) -> UnknownNameError:
    wanted = rest.partition(".")[0]
    hint = ""
    if names := _keys_by_name(node):
        hint = suggestion(wanted, names)
    elif isinstance(node, list):
        hint = f"It has {len(node)} entries, from [0]."
    return UnknownNameError(f"In {path!r}, {wanted!r} is not found. {hint}".strip())
