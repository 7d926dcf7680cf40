"""Rewrites formulas so that their derivatives exist, and finds where they jump."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import casadi
from casadi import SX

from phugoid.engine import Graph, straight_line
from phugoid.math import Expression, power


def rewritten(formulas: SX, rule: Callable[[int, list[SX]], SX | None]) -> SX:
    """Rebuild formulas. ``rule(operation, operands)`` gives a replacement, or None to keep one."""
    symbols = casadi.vertcat(SX(0, 1), *casadi.symvar(formulas))
    graph, inputs = Graph(straight_line("formulas", symbols, formulas)), symbols.nonzeros()
    built: dict[int, SX] = {}
    for value, (operation, uses, _, detail) in graph.makers.items():
        operands = [built[operand] for operand in uses]
        if not operands:
            built[value] = inputs[detail] if operation == casadi.OP_INPUT else SX(detail)
        else:
            other = rule(operation, operands)
            built[value] = _applied(operation, operands) if other is None else other
    return casadi.vertcat(SX(0, 1), *(built[graph.results[k]] for k in range(formulas.numel())))


def _applied(operation: int, operands: list[SX]) -> SX:
    return (SX.unary if len(operands) == 1 else SX.binary)(operation, *operands)


def differentiable(formulas: SX) -> SX:
    """Return the same values, written so that legal states give no NaN in forward derivatives.

    Those are a root or an angle at zero, and a limit on something infinite, such as a timer.
    """

    def rule(operation: int, operands: list[SX]) -> SX | None:
        a, b = operands[0], operands[-1]
        if operation in (casadi.OP_FMIN, casadi.OP_FMAX):
            a, b = (b, a) if a.is_constant() else (a, b)
            return casadi.if_else(a <= b if operation == casadi.OP_FMIN else a >= b, a, b)
        if operation in (casadi.OP_POW, casadi.OP_CONSTPOW):
            return power(Expression(a), Expression(b)).sx
        if operation in (casadi.OP_SQRT, casadi.OP_HYPOT, casadi.OP_ATAN2):
            away = a != 0 if len(operands) == 1 else casadi.logic_or(a != 0, b != 0)
            return casadi.if_else(away, _applied(operation, operands), 0)
        return None

    return rewritten(formulas, rule)


@dataclass
class Switch:
    """A place where formulas jump: ``argument`` passes zero or, if ``whole``, a whole number.

    ``parts`` pairs each symbol that stands for a jumping value with that value's function of
    the argument.
    """

    argument: SX
    whole: bool
    parts: list[tuple[SX, Callable[[SX], SX]]] = field(default_factory=list)

    @property
    def guard(self) -> SX:
        crossing = casadi.sin(math.pi * self.argument) if self.whole else self.argument
        # A branch that is not taken may hold NaN, which must not end the run.
        return casadi.if_else(casadi.fabs(crossing) <= math.inf, crossing, 1)


def cut_at_switches(formulas: SX, moving: SX) -> tuple[SX, list[Switch]]:
    """Replace comparisons, signs and roundings of ``moving`` symbols by new symbols."""
    switches: list[Switch] = []
    symbols, originals = [SX(0, 1)], [SX(0, 1)]
    known: dict[frozenset[int], tuple[Switch, SX]] = {}

    def rule(operation: int, operands: list[SX]) -> SX | None:
        whole = operation in (casadi.OP_FLOOR, casadi.OP_CEIL)
        if not whole and operation not in (casadi.OP_LT, casadi.OP_LE, casadi.OP_SIGN):
            return None
        first, second = (*operands, SX(0))[:2]
        argument = casadi.substitute(first - second, *map(casadi.vcat, (symbols, originals)))
        if not casadi.depends_on(argument, moving):
            return None
        # ``a < b`` and ``b <= a`` change together, so they share a switch.
        key = frozenset([whole, *(x.element_hash() for x in (first, second) if not x.is_zero())])
        if key not in known:
            switches.append(Switch(argument, whole))
            known[key] = (switches[-1], first)
        switch, leading = known[key]
        sense = 1 if casadi.is_equal(first, leading) else -1

        def value(at: SX) -> SX:
            return _applied(operation, [sense * at, SX(0)][: len(operands)])

        symbols.append(SX.sym("switch"))
        originals.append(value(switch.argument))
        switch.parts.append((symbols[-1], value))
        return symbols[-1]

    return rewritten(formulas, rule), switches
