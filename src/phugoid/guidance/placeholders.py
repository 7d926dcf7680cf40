"""Symbols that can be used in formulas before it is known what they stand for."""

import math

import casadi

from phugoid.math import Expression, ValueLike, as_expression


class Placeholders:
    """Makes placeholders, records what each turns out to be, and substitutes that."""

    def __init__(self) -> None:
        self._definitions: list[tuple[casadi.SX, casadi.SX]] = []

    def new(self, name: str, shape: tuple[int, ...] = ()) -> Expression:
        """Return a symbol that is to be defined later."""
        return Expression(casadi.SX.sym(name, math.prod(shape)), shape)

    def define(self, placeholder: Expression, formula: ValueLike) -> None:
        """Record what a placeholder stands for."""
        self._definitions.append((placeholder.sx, self.resolve(formula).sx))

    def resolve(self, formula: ValueLike) -> Expression:
        """Return a formula without the placeholders that are defined so far."""
        expression = as_expression(formula)
        sx = expression.sx
        for placeholder, definition in self._definitions:
            sx = casadi.substitute(sx, placeholder, definition)
        return Expression(sx, expression.shape)


def depends_on(formula: ValueLike, symbols: ValueLike) -> bool:
    """Say whether a formula uses any of some symbols."""
    return bool(casadi.depends_on(as_expression(formula).sx, as_expression(symbols).sx))
