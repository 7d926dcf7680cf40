"""A model's formulas in SymPy, about a point and in exact numbers, for proofs."""

import math
import operator
from collections.abc import Callable
from typing import Any

import casadi
import sympy
from casadi import SX

from phugoid.stability.linear.operating_point import Point
from phugoid.stability.verdicts import exact

# Beyond these sizes, written out and multiplied out, SymPy takes minutes.
_MOST_OPERATIONS, _MOST_TERMS, _MOST_TO_SIMPLIFY = 4000, 50_000, 200
_PI_PARTS = 12

_FUNCTIONS: dict[int, Callable[..., Any]] = {
    casadi.OP_ADD: operator.add, casadi.OP_SUB: operator.sub, casadi.OP_MUL: operator.mul,
    casadi.OP_DIV: operator.truediv, casadi.OP_NEG: operator.neg, casadi.OP_POW: operator.pow,
    casadi.OP_CONSTPOW: operator.pow, casadi.OP_SQ: lambda x: x**2, casadi.OP_SQRT: sympy.sqrt,
    casadi.OP_TWICE: lambda x: 2 * x, casadi.OP_INV: lambda x: 1 / x, casadi.OP_FABS: sympy.Abs,
    casadi.OP_EXP: sympy.exp, casadi.OP_LOG: sympy.log, casadi.OP_SIN: sympy.sin,
    casadi.OP_COS: sympy.cos, casadi.OP_TAN: sympy.tan, casadi.OP_ATAN: sympy.atan,
    casadi.OP_SINH: sympy.sinh, casadi.OP_COSH: sympy.cosh, casadi.OP_TANH: sympy.tanh,
}  # fmt: skip
_ENTIRE = (sympy.Add, sympy.Mul, sympy.exp, sympy.sin, sympy.cos, sympy.sinh, sympy.cosh)
_REAL_ANALYTIC = (*_ENTIRE, sympy.tanh, sympy.atan)


def number(value: float) -> Any:
    """Read a float as it was typed, simple fractions of π included."""
    parts = value / math.pi * _PI_PARTS
    if 0 < abs(round(parts)) < 100 and math.isclose(parts, round(parts), rel_tol=1e-15):
        return sympy.pi * round(parts) / _PI_PARTS
    return sympy.Rational(exact(value))


class Exact:
    """Converts formulas to expressions in ``time`` and in ``deviations``, named as the states."""

    def __init__(self, point: Point) -> None:
        self._point, labels = point, point.equations.states.labels
        self.time = sympy.Symbol("time", real=True)
        self.deviations = [sympy.Symbol(label, real=True) for label in labels]
        self.origin = dict.fromkeys(self.deviations, sympy.S.Zero)
        self.start = number(point.row[0])
        self.rates = self.of(point.rates)

    def _input(self, place: int) -> Any:
        if place == 0:
            return self.time
        value = float(self._point.row[place])
        moving = self.deviations[place - 1] if place <= len(self.deviations) else 0
        return moving + (number(value) if math.isfinite(value) else sympy.nan)

    def of(self, formula: SX) -> list[Any] | None:
        """Return each entry; None if it holds a table or a switch, or is too large."""
        function = casadi.Function("exact", [self._point.symbols], [casadi.densify(formula)])
        results: list[Any] = [None] * formula.numel()
        work: dict[int, tuple[Any, int, float]] = {}  # an expression, its operations, its terms
        for k in range(function.n_instructions()):
            kind, given = function.instruction_id(k), function.instruction_input(k)
            target = function.instruction_output(k)
            if kind == casadi.OP_OUTPUT:
                results[target[1]] = work[given[0]][0]
            elif kind == casadi.OP_CONST and math.isfinite(function.instruction_constant(k)):
                work[target[0]] = number(function.instruction_constant(k)), 1, 1
            elif kind == casadi.OP_INPUT:
                work[target[0]] = (value := self._input(given[1])), 1, len(value.args) or 1
            elif kind in _FUNCTIONS:
                values, operations, terms = zip(*(work[place] for place in given), strict=True)
                size = 1 + sum(operations), _terms(kind, terms, values[-1])
                if size[0] > _MOST_OPERATIONS or size[1] > _MOST_TERMS:
                    return None
                value = _FUNCTIONS[kind](*values)
                work[target[0]] = (value, 1, 1) if value.is_Rational else (value, *size)
            else:
                return None
        return None if any(x.has(sympy.nan, sympy.zoo, sympy.I) for x in results) else results

    def scalar(self, formula: SX) -> Any:
        """Return a formula less its value at the point, or None."""
        if (found := self.of(formula)) is None:
            return None
        change = found[0] - found[0].subs(self.origin)
        return None if change.has(sympy.nan, sympy.zoo) else tidy(change)

    def rate_of(self, expression: Any) -> Any:
        """Return the rate along the motion; None unless the point is exactly an equilibrium."""
        if expression is None or self.rates is None or not self.analytic(expression):
            return None
        if any(tidy(rate.subs(self.origin)) != 0 for rate in self.rates):
            return None
        pairs = zip(self.deviations, self.rates, strict=True)
        return tidy(expression.diff(self.time) + sum(expression.diff(x) * f for x, f in pairs))

    def analytic(self, expression: Any) -> bool:
        """Say whether an expression equals its Taylor series near the point."""
        if expression.free_symbols.isdisjoint(self.deviations) or expression.is_Symbol:
            return True
        if not all(map(self.analytic, expression.args)):
            return False
        inner = expression.args[0].subs(self.origin)
        if expression.is_Pow and expression.exp.is_Integer:
            return bool(expression.exp >= 0 or inner.is_nonzero)
        if expression.is_Pow or isinstance(expression, sympy.log):
            return bool(inner.is_positive)
        if isinstance(expression, sympy.tan):
            return bool(sympy.cos(inner).is_nonzero)
        return isinstance(expression, _REAL_ANALYTIC)

    def taylor(self, expression: Any, order: int) -> Any:
        """Return the terms of an analytic expression up to ``order``."""
        size = sympy.Dummy(real=True)
        derivative, series = expression.subs({x: size * x for x in self.deviations}), 0
        for k in range(order + 1):
            series += derivative.subs(size, 0) / math.factorial(k)
            derivative = derivative.diff(size) if k < order else 0
        return sympy.expand(series)

    def bounds(self, coefficient: Any) -> tuple[Any, Any]:
        """Return limits that a function of time never passes, from the start on."""
        if not coefficient.has(self.time):
            return coefficient, coefficient
        if coefficient == self.time:
            return self.start, sympy.oo
        parts = [self.bounds(argument) for argument in coefficient.args]
        low, high = parts[0]
        if coefficient.is_Add:
            return sum(part[0] for part in parts), sum(part[1] for part in parts)
        if coefficient.is_Mul:
            for other in parts[1:]:
                corners = [0 if 0 in (a, b) else a * b for a in (low, high) for b in other]
                low, high = sympy.Min(*corners), sympy.Max(*corners)
            return low, high
        if isinstance(coefficient, sympy.sin | sympy.cos):
            return sympy.S.NegativeOne, sympy.S.One
        if isinstance(coefficient, sympy.exp | sympy.tanh | sympy.atan):
            return coefficient.func(low), coefficient.func(high)
        power = coefficient.exp if coefficient.is_Pow else sympy.nan
        if power.is_Rational and (low > 0 or (power.is_Integer and power > 0)):
            ends = [low**power, high**power, *[0] * bool(low < 0 < high)]
            return sympy.Min(*ends), sympy.Max(*ends)
        return -sympy.oo, sympy.oo


def _terms(kind: int, terms: tuple[float, ...], last: Any) -> float:
    """Bound the number of terms that multiplying out an operation gives."""
    if kind in (casadi.OP_ADD, casadi.OP_SUB):
        return sum(terms)
    if kind in (casadi.OP_POW, casadi.OP_CONSTPOW) and last.is_Rational:
        return math.inf if abs(last) > 40 else float(terms[0] ** math.ceil(abs(last)))
    count = int(terms[0])
    return count * (count + 1) / 2 if kind == casadi.OP_SQ else math.prod(terms)


def tidy(expression: Any) -> Any:
    """Multiply out, and look for cancellation among functions while that is cheap."""
    expanded = sympy.expand(expression)
    if expanded.is_polynomial() or sympy.count_ops(expanded) > _MOST_TO_SIMPLIFY:
        return expanded
    simple = sympy.simplify(expanded)
    return sympy.expand(simple) if simple.is_polynomial() else expanded
