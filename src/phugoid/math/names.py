"""Symbols, and how a quantity that is given by name or by symbol becomes a name."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np

from phugoid.errors import ModelError
from phugoid.math.expression import Expression

_Item = TypeVar("_Item")

Name: TypeAlias = str | Expression
"""A quantity: its name, or the `Symbol` that declaring it returned."""

ByName: TypeAlias = Mapping[Any, _Item]
"""Anything keyed by `Name`. The keys are untyped, or ``dict[str, ...]`` would not pass."""


class Declared:
    """Base of what declaring returns, if that is no `Symbol`. It too stands for its ``name``."""

    name: str


class Symbol(Expression):
    """A declared quantity, or one entry of it. It can stand wherever its ``name`` can.

    Parameters
    ----------
    expression
        The quantity's symbols; for an output, its formula.
    name
        As declared, or with the position of an entry, as in ``v[2]``.
    """

    __slots__ = ("name",)

    def __init__(self, expression: Expression, name: str) -> None:
        super().__init__(expression.sx, expression.shape)
        self.name = name

    def __getitem__(self, key: Any) -> Expression:
        entry = super().__getitem__(key)
        positions = key if isinstance(key, tuple) else (key,)
        if entry.shape or not all(isinstance(x, int | np.integer) for x in positions):
            return entry
        if not positions:  # ``x[()]`` of a scalar is the scalar itself
            return self
        from_the_start = [x % length for x, length in zip(positions, self.shape, strict=True)]
        return Symbol(entry, f"{self.name}[{','.join(map(str, from_the_start))}]")


def name_of(quantity: object) -> str:
    """Return the name of a quantity that is given by name or by symbol.

    Parameters
    ----------
    quantity
        A name, or what declaring a quantity returned, or one entry of that.

    Returns
    -------
    str
        The name, such as ``"h"`` or ``"v[2]"``.

    Examples
    --------
    >>> from phugoid import Model
    >>> velocity = Model().state("v", [0.0, 0.0, 0.0])
    >>> name_of(velocity[2]), name_of("h")
    ('v[2]', 'h')
    """
    if isinstance(quantity, str):
        return quantity
    if isinstance(quantity, Symbol | Declared):
        return quantity.name
    raise ModelError(
        f"{quantity!r:.60} is not a declared quantity. Give a name, or the symbol that declaring "
        "it returned. To give a formula a name, declare it: model.output('name', formula)."
    )


def names_of(quantities: Name | Iterable[Name]) -> list[str]:
    """Return the names of one quantity or of several.

    Parameters
    ----------
    quantities
        A name or a symbol, or any number of them.

    Returns
    -------
    list of str
        The names, in the order given.

    Examples
    --------
    >>> names_of("h"), names_of(["h", "v"])
    (['h'], ['h', 'v'])
    """
    if isinstance(quantities, str | Expression) or not isinstance(quantities, Iterable):
        return [name_of(quantities)]
    return [name_of(quantity) for quantity in quantities]


def by_name(values: ByName[_Item] | None) -> dict[str, _Item]:
    """Return a mapping with names in place of the symbols among its keys.

    Parameters
    ----------
    values
        Anything, keyed by names or symbols. None counts as empty.

    Returns
    -------
    dict
        The same values, keyed by names.

    Examples
    --------
    >>> from phugoid import Model
    >>> height = Model().state("h")
    >>> by_name({height: 10.0, "v": 0.0})
    {'h': 10.0, 'v': 0.0}
    """
    named: dict[str, _Item] = {}
    if values is None:
        return named
    for key, value in values.items():
        name = name_of(key)
        if name in named:
            raise ModelError(f"{name!r} is given twice, by name or by symbol. Keep one.")
        named[name] = value
    return named
