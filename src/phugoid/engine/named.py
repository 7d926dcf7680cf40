"""Look-up of a model's quantities in a result, by name or by symbol."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from phugoid.display import described
from phugoid.math import Name, name_of
from phugoid.model import Group
from phugoid.paths import PathAccess


class QuantityAccess(PathAccess):
    """Gives a result ``[]``, ``get`` and ``in`` for the quantities of a group.

    A subclass sets ``_names``, and gives an ``_entry`` that refuses any other name.
    """

    _names: Group
    _path_roots: tuple[str, ...] = ()  # attributes that a path may start with, as in "final.h"

    def _entry_names(self) -> Collection[str]:
        return [*self._names, *self._names.labels, *self._path_roots]

    @property
    def _entry_kind(self) -> str:  # type: ignore[override]
        return self._names.kind

    def __getitem__(self, key: Name) -> Any:
        path = name_of(key)
        if path.startswith(self._path_roots):
            return super().__getitem__(path)
        # No path goes on into a quantity's array: "v[5]" would pick a time or a sample.
        return self._entry(path)


class Named(QuantityAccess, Mapping[str, Any]):
    """Values for the quantities of a group, as a mapping."""

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return described(self, **self)
