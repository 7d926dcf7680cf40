"""`Cache`: what analyses derive from a model and keep, so that a repeated call starts at once."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

_Item = TypeVar("_Item")

# Of each kind. A loop over many options then holds little memory; machine code is kept apart.
_MOST_KEPT = 16


class Cache:
    """Derived objects by kind and key. A copy or a pickle of it is empty."""

    def __init__(self) -> None:
        self._kinds: dict[str, dict[Hashable, Any]] = {}

    def fetch(self, kind: str, key: Hashable, build: Callable[[], _Item]) -> _Item:
        """Return what is kept under a key, and build it first if nothing is.

        Parameters
        ----------
        kind
            What is kept, such as ``"trimmer"``. The oldest of a kind makes room for a new one.
        key
            Tells items of that kind apart.
        build
            Makes the item.

        Returns
        -------
        object
            The item.
        """
        kept = self._kinds.setdefault(kind, {})
        item: _Item | None = kept.get(key)
        if item is None:
            item = build()
            if len(kept) >= _MOST_KEPT:
                kept.pop(next(iter(kept)), None)
            kept[key] = item
        return item

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, ()
