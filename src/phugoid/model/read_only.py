"""Containers that refuse to be changed, and say what to do instead.

Analyses keep what they derive from a model, so a change behind its back would be ignored.
"""

from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from typing import Any, NoReturn, TypeVar

import numpy as np

from phugoid.errors import ModelError
from phugoid.math import Name, Symbol

_Item = TypeVar("_Item")


class ReadOnly(Mapping[str, _Item]):
    """A view of declarations, by name or symbol. Assigning to it raises an error with a remedy."""

    def __init__(self, items: Mapping[str, _Item], remedy: str) -> None:
        self._items: Mapping[Any, _Item] = items
        self._remedy = remedy

    def __getitem__(self, key: Name) -> _Item:
        return self._items[key.name if isinstance(key, Symbol) else key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    # `Mapping` would supply the next four, but slowly, and every run reads them.
    def __contains__(self, key: object) -> bool:
        return (key.name if isinstance(key, Symbol) else key) in self._items

    def keys(self) -> KeysView[str]:
        return self._items.keys()

    def values(self) -> ValuesView[_Item]:
        return self._items.values()

    def items(self) -> ItemsView[str, _Item]:
        return self._items.items()

    def __setitem__(self, key: object, value: object) -> NoReturn:
        raise ModelError(f"A model's declarations are read-only. {self._remedy}")

    def __delitem__(self, key: object) -> NoReturn:
        raise ModelError(f"A model's declarations are read-only. {self._remedy}")

    def __repr__(self) -> str:
        return repr(dict(self._items))


class ReadOnlyList(list[_Item]):
    """A list that cannot be changed. Unlike a tuple, it adds to lists and indexes arrays as one."""

    def _refuse(self, *arguments: object, **options: object) -> NoReturn:
        raise ModelError("This list is read-only. Change a copy: list(...) makes one.")

    __setitem__ = _refuse
    __delitem__ = _refuse
    __iadd__ = _refuse
    __imul__ = _refuse
    append = _refuse
    clear = _refuse
    extend = _refuse
    insert = _refuse
    pop = _refuse
    remove = _refuse
    reverse = _refuse
    sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return ReadOnlyList, (list(self),)  # by default, loading appends to an empty one


class SetOnce:
    """Base of objects whose attributes are set once, and whose arrays cannot be written to.

    They stay plain attributes, so reading them costs nothing more. An array is locked in place:
    copy first any that the caller still holds.
    """

    _remedy = "Change the model instead."

    def __setattr__(self, name: str, value: object) -> None:
        if hasattr(self, name):
            self._refuse(name)
        self._set_locked(name, value)

    def __delattr__(self, name: str) -> NoReturn:
        self._refuse(name)

    def __setstate__(self, state: dict[str, object]) -> None:
        # Pickling and deep copying make arrays writable again.
        for name, value in state.items():
            self._set_locked(name, value)

    def _set_locked(self, name: str, value: object) -> None:
        if isinstance(value, np.ndarray):
            value.setflags(write=False)
        object.__setattr__(self, name, value)

    def _refuse(self, name: str) -> NoReturn:
        raise AttributeError(f"{type(self).__name__}.{name} is read-only. {self._remedy}")
