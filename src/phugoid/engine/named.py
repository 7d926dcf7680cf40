"""`Named`: the values of a model's quantities, as a mapping."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from phugoid.display import described
from phugoid.model import Group
from phugoid.paths import PathAccess


class Named(PathAccess, Mapping[str, Any]):
    """Values for the quantities of a group. A subclass sets ``_names`` and gives ``_entry``."""

    _names: Group

    def _entry_names(self) -> Collection[str]:
        return self._names

    @property
    def _entry_kind(self) -> str:  # type: ignore[override]
        return self._names.kind

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return described(self, **self)
