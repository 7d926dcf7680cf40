"""The part of content MathML that DAVE-ML files use, as a tree of formulas."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from phugoid.files.xml_tree import XmlElement
from phugoid.math import Value, power, where

Formula: TypeAlias = Callable[[Mapping[str, Value]], Value]
"""From the values of variables, by varID, to a value: numbers, arrays or expressions."""


class _MathOperator(NamedTuple):
    function: Callable[..., Value]
    least: int  # operands
    most: float


def _unary(function: Callable[..., Value]) -> _MathOperator:
    return _MathOperator(function, 1, 1)


def _binary(function: Callable[..., Value]) -> _MathOperator:
    return _MathOperator(function, 2, 2)


def _chained(function: Callable[..., Value]) -> _MathOperator:
    """Apply a function of two operands to any number of them, from the left."""
    return _MathOperator(lambda *operands: functools.reduce(function, operands), 1, math.inf)


def _as_number(test: Callable[..., Value]) -> Callable[..., Value]:
    """Make a test give 0 or 1, so that its result can be added and negated."""
    return lambda *operands: 1.0 * test(*operands)


def _minus(first: Value, second: Value | None = None) -> Value:
    return -first if second is None else first - second


def _absolute(value: Value) -> Value:
    # Files mirror a table with abs and a test for x < 0. Only if abs has the slope 1 at zero does
    # the pair keep its derivative there, which is where aircraft are linearised.
    return where(value < 0, -value, value)


_OPERATORS = {
    "plus": _chained(np.add),
    "minus": _MathOperator(_minus, 1, 2),
    "times": _chained(np.multiply),
    "divide": _binary(np.divide),
    "power": _binary(power),
    "root": _unary(np.sqrt),
    "abs": _unary(_absolute),
    "min": _chained(np.minimum),
    "max": _chained(np.maximum),
    "floor": _unary(np.floor),
    "ceiling": _unary(np.ceil),
    "exp": _unary(np.exp),
    "ln": _unary(np.log),
    "log": _unary(np.log10),
    "sin": _unary(np.sin),
    "cos": _unary(np.cos),
    "tan": _unary(np.tan),
    "arcsin": _unary(np.arcsin),
    "arccos": _unary(np.arccos),
    "arctan": _unary(np.arctan),
    "atan2": _binary(np.arctan2),
    "lt": _binary(_as_number(np.less)),
    "leq": _binary(_as_number(np.less_equal)),
    "gt": _binary(_as_number(np.greater)),
    "geq": _binary(_as_number(np.greater_equal)),
    "eq": _binary(_as_number(np.equal)),
    "neq": _binary(_as_number(np.not_equal)),
    "not": _unary(_as_number(np.logical_not)),
    "and": _chained(_as_number(np.logical_and)),
    "or": _chained(_as_number(np.logical_or)),
}
_CONSTANTS = {"pi": math.pi, "exponentiale": math.e, "true": 1.0, "false": 0.0}


# The formulas are records and not closures, so that a vehicle made of them can be pickled.
@dataclass(frozen=True)
class _MathNumber:
    number: float

    def __call__(self, values: Mapping[str, Value]) -> Value:
        return self.number


@dataclass(frozen=True)
class _MathVariable:
    key: str  # its varID

    def __call__(self, values: Mapping[str, Value]) -> Value:
        return values[self.key]


@dataclass(frozen=True)
class _MathApply:
    operator: str  # a key of _OPERATORS
    operands: list[Formula]

    def __call__(self, values: Mapping[str, Value]) -> Value:
        return _OPERATORS[self.operator].function(*[operand(values) for operand in self.operands])


class _MathPiece(NamedTuple):
    value: Formula
    condition: Formula


@dataclass(frozen=True)
class _MathPiecewise:
    pieces: list[_MathPiece]  # the first whose condition holds is taken
    otherwise: Formula

    def __call__(self, values: Mapping[str, Value]) -> Value:
        result = self.otherwise(values)
        for piece in reversed(self.pieces):
            result = where(piece.condition(values), piece.value(values), result)
        return result


def read_formula(element: XmlElement, used: set[str]) -> Formula:
    """Turn an element into a formula, and add the varIDs that it reads to ``used``."""
    if element.tag == "ci":
        used.add(element.text)
        return _MathVariable(element.text)
    if element.tag == "cn":
        if element.attributes.get("base", "10") != "10":
            raise element.error("a <cn> in another base than 10 is not supported.")
        return _MathNumber(element.number())
    if element.tag in _CONSTANTS:
        return _MathNumber(_CONSTANTS[element.tag])
    if element.tag == "apply":
        return _read_apply(element, used)
    if element.tag == "piecewise":
        return _read_piecewise(element, used)
    if element.tag in ("math", "otherwise"):
        count = len(element.children)
        if count != 1:
            raise element.error(f"<{element.tag}> must hold one formula, not {count}.")
        return read_formula(element.children[0], used)
    raise element.error(f"the MathML element <{element.tag[:60]}> is not supported.")


def _read_apply(element: XmlElement, used: set[str]) -> Formula:
    if not element.children:
        raise element.error("<apply> is empty. It needs an operator and its operands.")
    head, *arguments = element.children
    if head.tag == "piecewise" and not arguments:  # NASA's files wrap it so
        return _read_piecewise(head, used)
    name = head.text if head.tag == "csymbol" else head.tag
    if name not in _OPERATORS:
        raise head.error(f"the MathML operator <{name[:60]}> is not supported.")
    operands = [read_formula(argument, used) for argument in arguments]
    if not _OPERATORS[name].least <= len(operands) <= _OPERATORS[name].most:
        raise element.error(f"<{name}> cannot take {len(operands)} operands.")
    return _MathApply(name, operands)


def _read_piecewise(element: XmlElement, used: set[str]) -> Formula:
    element.allow_only("piece", "otherwise")
    if not element.children or any(len(piece.children) != 2 for piece in element.all("piece")):
        raise element.error("each <piece> of a <piecewise> needs a value, then a condition.")
    pieces = []
    for piece in element.all("piece"):
        value, condition = piece.children
        pieces.append(_MathPiece(read_formula(value, used), read_formula(condition, used)))
    if element.all("otherwise"):
        return _MathPiecewise(pieces, read_formula(element.one("otherwise"), used))
    return _MathPiecewise(pieces, _MathNumber(math.nan))
