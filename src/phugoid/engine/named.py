"""Look-up of a model's quantities in a result, by name or by symbol."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from phugoid.display import described
from phugoid.model import Group
from phugoid.paths import QuantityPaths


class QuantityAccess(QuantityPaths):
    """Gives a result ``[]``, ``get`` and ``in`` for the quantities of a group.

    A subclass sets ``_names``, and gives an ``_entry`` that refuses any other name.
    """

    _names: Group

    def _entry_names(self) -> Collection[str]:
        return [*self._names, *self._names.labels]

    @property
    def _entry_kind(self) -> str:  # type: ignore[override]
        return self._names.kind


class Named(QuantityAccess, Mapping[str, Any]):
    """Values for the quantities of a group, as a mapping."""

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return described(self, **self)
