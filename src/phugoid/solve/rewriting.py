"""Rewrites formulas so that their derivatives exist, and finds where they jump."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import casadi
from casadi import SX

from phugoid.engine import Graph, column, straight_line
from phugoid.math import Expression, as_expression, power

_ROUNDINGS = (casadi.OP_FLOOR, casadi.OP_CEIL)
_SIGN_TESTS = (casadi.OP_LT, casadi.OP_LE, casadi.OP_SIGN)


def _rewritten(formulas: SX, rule: Callable[[int, list[SX]], SX | None]) -> SX:
    """Rebuild formulas. ``rule(operation, operands)`` gives a replacement, or None to keep one."""
    symbols = column(casadi.symvar(formulas))
    graph = Graph(straight_line("formulas", symbols, formulas))
    inputs = symbols.nonzeros()
    rebuilt: dict[int, SX] = {}
    for value, instruction in graph.makers.items():
        operation = instruction.operation
        operands = [rebuilt[operand] for operand in instruction.inputs]
        if operands:
            replacement = rule(operation, operands)
            rebuilt[value] = _apply(operation, operands) if replacement is None else replacement
        elif operation == casadi.OP_INPUT:
            rebuilt[value] = inputs[instruction.detail]
        else:  # a constant
            rebuilt[value] = SX(instruction.detail)
    return column(rebuilt[graph.results[k]] for k in range(formulas.numel()))


def _apply(operation: int, operands: list[SX]) -> SX:
    if len(operands) == 1:
        return SX.unary(operation, *operands)
    return SX.binary(operation, *operands)


def differentiable(formulas: SX) -> SX:
    """Return the same values, written so that legal states give no NaN in forward derivatives.

    Those are a root or an angle at zero, and a limit on something infinite, such as a timer.
    """
    return _rewritten(formulas, _differentiable_form)


def _differentiable_form(operation: int, operands: list[SX]) -> SX | None:
    if operation in (casadi.OP_FMIN, casadi.OP_FMAX):
        a, b = operands
        if a.is_constant():  # a tie goes to the operand that can vary
            a, b = b, a
        takes_first = a <= b if operation == casadi.OP_FMIN else a >= b
        return casadi.if_else(takes_first, a, b)
    if operation in (casadi.OP_POW, casadi.OP_CONSTPOW):
        base, exponent = operands
        return as_expression(power(Expression(base), Expression(exponent))).sx
    if operation == casadi.OP_SQRT:
        return casadi.if_else(operands[0] != 0, _apply(operation, operands), 0)
    if operation in (casadi.OP_HYPOT, casadi.OP_ATAN2):
        a, b = operands
        return casadi.if_else(casadi.logic_or(a != 0, b != 0), _apply(operation, operands), 0)
    return None


class SwitchedValue(NamedTuple):
    """A comparison, sign or rounding that a symbol has replaced."""

    symbol: SX
    operation: int  # CasADi's code
    sense: int  # 1 if it acts on the argument of its `Switch`, -1 if on the opposite

    def at(self, argument: SX) -> SX:
        """Return the value that the symbol stands for, given the argument of its `Switch`."""
        operands = [self.sense * argument]
        if self.operation in (casadi.OP_LT, casadi.OP_LE):
            operands.append(SX(0))
        return _apply(self.operation, operands)


@dataclass
class Switch:
    """A place where formulas jump.

    Attributes
    ----------
    argument
        They jump when this passes zero.
    at_whole_numbers
        Whether they jump at every whole number instead, as a rounding does.
    values
        What jumps there.
    """

    argument: SX
    at_whole_numbers: bool
    values: list[SwitchedValue] = field(default_factory=list)

    @property
    def guard(self) -> SX:
        """A formula that crosses zero at each jump."""
        crossing = casadi.sin(math.pi * self.argument) if self.at_whole_numbers else self.argument
        # A branch that is not taken may hold NaN, which must not end the run.
        return casadi.if_else(casadi.fabs(crossing) <= math.inf, crossing, 1)


def cut_at_switches(formulas: SX, moving: SX) -> tuple[SX, list[Switch]]:
    """Replace comparisons, signs and roundings of ``moving`` symbols by new symbols."""
    # Each switch, and the operand that its argument starts with.
    switches: dict[frozenset[int], tuple[Switch, SX]] = {}
    # The new symbols so far and what they stand for, since one switch may lie within another.
    symbols: list[SX] = []
    originals: list[SX] = []

    def replace_by_symbol(operation: int, operands: list[SX]) -> SX | None:
        is_rounding = operation in _ROUNDINGS
        if not is_rounding and operation not in _SIGN_TESTS:
            return None
        left = operands[0]
        right = operands[1] if len(operands) == 2 else SX(0)
        argument = casadi.substitute(left - right, column(symbols), column(originals))
        if not casadi.depends_on(argument, moving):
            return None
        # ``a < b`` and ``b <= a`` change together, so they share a switch.
        hashes = [side.element_hash() for side in (left, right) if not side.is_zero()]
        key = frozenset([is_rounding, *hashes])
        if key not in switches:
            switches[key] = (Switch(argument, is_rounding), left)
        switch, first_left = switches[key]
        sense = 1 if casadi.is_equal(left, first_left) else -1
        value = SwitchedValue(SX.sym("switch"), operation, sense)
        switch.values.append(value)
        symbols.append(value.symbol)
        originals.append(value.at(switch.argument))
        return value.symbol

    cut = _rewritten(formulas, replace_by_symbol)
    return cut, [switch for switch, _ in switches.values()]
