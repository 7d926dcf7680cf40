"""`ReadOnly`: a view of a model's declarations that says how to change them."""

from collections.abc import Iterator, Mapping
from typing import NoReturn, TypeVar

from phugoid.errors import ModelError
from phugoid.math import Name, Symbol

_Item = TypeVar("_Item")


class ReadOnly(Mapping[str, _Item]):
    """Declarations by name or symbol. Assigning to it raises an error that gives the remedy.

    Analyses keep what they derive from a model, so a change behind its back would be ignored.
    """

    def __init__(self, items: Mapping[str, _Item], remedy: str) -> None:
        self._items = items
        self._remedy = remedy

    def __getitem__(self, key: Name) -> _Item:
        return self._items[key.name if isinstance(key, Symbol) else key]  # type: ignore[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __setitem__(self, key: object, value: object) -> NoReturn:
        raise ModelError(f"A model's declarations are read-only. {self._remedy}")

    def __delitem__(self, key: object) -> NoReturn:
        raise ModelError(f"A model's declarations are read-only. {self._remedy}")

    def __repr__(self) -> str:
        return repr(dict(self._items))
