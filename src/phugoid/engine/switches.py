"""Freezes the switches in formulas, so that a step sees one smooth branch (event rule 7).

A *switch* is a place where a formula jumps or has a kink: a comparison, ``sign``, ``abs``,
``minimum``, ``maximum``, a rounding or a remainder. Its outcome becomes a symbol that the driver
changes only between steps, as it does a table's cell. A formula with such symbols is *frozen*;
as the user wrote it, it is *live*.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import casadi
import numpy as np
from casadi import SX

from phugoid.engine.codegen.graph import Graph
from phugoid.engine.driver import codes
from phugoid.engine.driver.records import EPSILON
from phugoid.engine.structure import column, depend, operate
from phugoid.math import floor_divide, remainder
from phugoid.model import Axis, Locator

EQUALITIES = (casadi.OP_EQ, casadi.OP_NE)
COMPARISONS = (casadi.OP_LT, casadi.OP_LE, *EQUALITIES)
SWITCHING = (
    *COMPARISONS, casadi.OP_SIGN, casadi.OP_COPYSIGN, casadi.OP_FABS,
    casadi.OP_FMIN, casadi.OP_FMAX, casadi.OP_FLOOR, casadi.OP_CEIL, casadi.OP_FMOD,
)  # fmt: skip
# The operations by which a formula can tell an outcome of zero from the other two.
_TESTING = (*COMPARISONS, casadi.OP_NOT, casadi.OP_FABS, casadi.OP_SQ)
# They are tried for this many random values of all else that they depend on.
_TRIALS = 32

_TERM = casadi.OP_IF_ELSE_ZERO
# The driver works out the cells of a switch, so this only says that they are steps.
_AXIS = Axis(np.zeros(1), ("hold", "hold"), steps=True)
# Deep enough to compare the whole of a remainder or a quotient, down to its operands.
_REMAINDER_DEPTH = 5
_QUOTIENT_DEPTH = 9
# A flat branch is sought within this many nested choices, since shared ones would multiply.
_CHOICE_DEPTH = 4


class _Domain(NamedTuple):
    """Where an operation has a finite value."""

    operand: int
    holds: Callable[[SX], SX]


_DOMAINS = {
    casadi.OP_SQRT: _Domain(0, lambda x: x >= 0),
    casadi.OP_LOG: _Domain(0, lambda x: x > 0),
    casadi.OP_POW: _Domain(0, lambda x: x >= 0),
    casadi.OP_CONSTPOW: _Domain(0, lambda x: x >= 0),
    casadi.OP_LOG1P: _Domain(0, lambda x: x > -1),
    casadi.OP_ACOSH: _Domain(0, lambda x: x > 1),
    casadi.OP_ASIN: _Domain(0, lambda x: x * x < 1),
    casadi.OP_ACOS: _Domain(0, lambda x: x * x < 1),
    casadi.OP_ATANH: _Domain(0, lambda x: x * x < 1),
    casadi.OP_INV: _Domain(0, lambda x: x != 0),
    casadi.OP_DIV: _Domain(1, lambda x: x != 0),
}


@dataclass(frozen=True, eq=False)
class Switch(Locator):
    """A locator without a table. The first symbol of its cell is its outcome.

    Attributes
    ----------
    kind
        `codes.SIGN`, whose outcome is the argument's sign, or `codes.FLOOR`, its whole part.
    operands
        The values of the graph from which its argument comes.
    jumps
        Whether anything jumps there. If not, it only makes kinks.
    rests
        Whether the rates have a formula of their own for an argument of exactly zero.
    exact
        The argument without the rounding that could put it in the wrong cell, if that differs.
    """

    kind: int
    operands: tuple[int, ...]
    jumps: bool = False
    rests: bool = False
    exact: SX | None = None

    @property
    def is_sign(self) -> bool:
        """Whether its outcome is the argument's sign."""
        return self.kind == codes.SIGN

    def searched_cell(self) -> SX:
        """Return what the symbols in ``cell`` stand for, as formulas of the argument."""
        outcome = casadi.sign if self.is_sign else casadi.floor
        return casadi.vertcat(outcome(self.argument), 1, 0)


class _Value(NamedTuple):
    """One value of a graph."""

    live: SX
    frozen: SX  # the same object, if no switch comes before it
    moves: bool  # the frozen form changes within a step
    may_fail: bool  # the motion could make it NaN or infinite


class _Selection(NamedTuple):
    """A frozen ``where``, ``minimum`` or ``maximum``, whose test is fixed within a step."""

    test: SX
    chosen: SX
    otherwise: SX


def switching_values(graph: Graph) -> set[int]:
    """Return the values of a graph that make a switch if their operands move.

    The ``==`` in ``where(x == 0, 1, x) ** p`` makes none. It only patches a point, as in `power`.
    """
    makers = graph.makers
    found = {value for value, maker in makers.items() if maker.operation in SWITCHING}
    signed = {x for k in found if makers[k].operation not in EQUALITIES for x in makers[k].inputs}
    for operation, inputs, _, _ in makers.values():
        if operation not in _DOMAINS:
            continue
        for term in makers[inputs[_DOMAINS[operation].operand]].inputs:
            if makers[term].operation == _TERM:
                test, branch = makers[term].inputs
                if makers[test].operation == casadi.OP_NOT:
                    (test,) = makers[test].inputs
                is_patch = makers[test].operation in EQUALITIES and branch in makers[test].inputs
                if is_patch and branch not in signed:
                    found.discard(test)
    return found


class Freezer:
    """Rebuilds a graph with its switches frozen.

    Parameters
    ----------
    graph, symbols
        As from `structure.formula_graph`, with ``moving`` first among the symbols.
    moving
        The time and the states.
    enabled
        If false, the formulas are rebuilt as they are.

    Attributes
    ----------
    fragile
        Formulas of the switches beyond which a frozen branch may not exist. There the live one
        stands in, which cannot warn a step that it has passed over a window.
    """

    def __init__(self, graph: Graph, symbols: SX, moving: SX, *, enabled: bool) -> None:
        self._graph = graph
        self._symbols = symbols.nonzeros()
        self._moving = moving
        self._enabled = enabled
        self._switching = switching_values(graph)
        self.fragile: list[SX] = []
        self._values: dict[int, _Value] = {}
        self._switches: dict[tuple[int, int, int], Switch] = {}
        self._operands: list[SX] = []  # kept alive, since keys hold their addresses
        self._plain: dict[int, SX] = {}  # by a formula's hash, its form without a care for NaN
        self._quotients: list[tuple[SX, SX]] = []  # for each `%`: its `//`, live and frozen
        self._inputs: tuple[int, ...] = ()  # those of the operation that is being frozen
        self._rebuild()

    def switches(self, in_rates: set[int]) -> list[Switch]:
        """Return all that were made, given the values that rates use. Not all are still needed."""
        tests = column(
            self._values[value].frozen
            for value, maker in self._graph.makers.items()
            if value in in_rates
            and maker.operation in _TESTING
            and self.is_changed(value)
            and not self._values[value].moves
        )
        return [replace(x, rests=_singles_out_zero(tests, x)) for x in self._switches.values()]

    def frozen(self, value: int) -> SX:
        """Return the frozen formula of one of the graph's values."""
        return self._values[value].frozen

    def is_changed(self, value: int) -> bool:
        """Say whether a switch comes before one of the graph's values."""
        return self._values[value].frozen is not self._values[value].live

    def _rebuild(self) -> None:
        for value, (operation, inputs, _, detail) in self._graph.makers.items():
            if operation == casadi.OP_INPUT:
                symbol = self._symbols[detail]
                self._values[value] = _Value(symbol, symbol, detail < self._moving.numel(), False)
            elif operation == casadi.OP_CONST:
                number = SX(detail)
                self._values[value] = _Value(number, number, False, False)
            else:
                self._values[value] = self._apply(value, operation, inputs)

    def _apply(self, value: int, operation: int, inputs: list[int]) -> _Value:
        operands = [self._values[each] for each in inputs]
        live = operate(operation, [each.live for each in operands])
        moves = any(each.moves for each in operands)
        may_fail = any(each.may_fail for each in operands)
        if moves and self._enabled:
            self._inputs = tuple(inputs)
            frozen = self._switched(value, operation, inputs, live)
            if frozen is not None:
                moves = bool(casadi.depends_on(frozen, self._moving))
                if may_fail:  # an argument that is NaN has no side, and is left to the formula
                    total = sum(each.frozen for each in operands)
                    frozen = self._unless_nan(casadi.fabs(total) <= math.inf, frozen, live)
                return _Value(live, frozen, moves, may_fail)

        domain = _DOMAINS.get(operation)
        may_fail = may_fail or (domain is not None and operands[domain.operand].moves)
        if all(each.frozen is each.live for each in operands):
            return _Value(live, live, moves, may_fail)
        return _Value(live, self._mended(operation, inputs), moves, may_fail)

    def _mended(self, operation: int, inputs: list[int]) -> SX:
        """Apply an operation to frozen operands, or to live ones where those would give NaN.

        A frozen branch is used a little beyond its switch, where ``sqrt(maximum(x, 0))`` and
        ``where(x > 0, sqrt(x), 0)`` rely on the other branch.
        """
        operands = [self._values[each] for each in inputs]
        frozen = [each.frozen for each in operands]
        if operation in _DOMAINS:
            position, holds = _DOMAINS[operation]
            live, formula, moves, _ = operands[position]
            if moves and formula is not live:
                frozen[position] = casadi.if_else(holds(formula), formula, live)
                if operation not in (casadi.OP_DIV, casadi.OP_INV):  # these fail only at a point
                    self.fragile.append(formula)

        # CasADi writes a choice as the sum of two terms, of which one is zero.
        makers = [self._graph.makers[each] for each in inputs]
        if operation == casadi.OP_IF_ELSE_ZERO:
            terms = [inputs]
        elif operation == casadi.OP_ADD and {x.operation for x in makers} == {_TERM}:
            terms = [maker.inputs for maker in makers]
        else:
            terms = []
        branches = [(self._values[test], self._values[branch]) for test, branch in terms]
        if not any(branch.may_fail for _, branch in branches):
            return operate(operation, frozen)
        self.fragile += [test.frozen for test, _ in branches]
        chosen = sum(operate(_TERM, [test.frozen, x.frozen]) for test, x in branches)
        otherwise = sum(operate(_TERM, [test.live, x.frozen]) for test, x in branches)
        return self._unless_nan(casadi.fabs(chosen) < math.inf, chosen, otherwise)

    def _unless_nan(self, is_number: SX, plain: SX, stand_in: SX) -> SX:
        """Return a formula with a stand-in for where it fails, and remember its plain form."""
        formula = casadi.if_else(is_number, plain, stand_in)
        self._plain[formula.element_hash()] = plain
        self._operands.append(formula)
        return formula

    def _switched(self, value: int, operation: int, inputs: list[int], live: SX) -> SX | None:
        """Return the frozen form of an operation on moving operands, or None if it is no switch."""
        operands = [self._values[each] for each in inputs]
        may_fail = any(each.may_fail for each in operands)
        x = operands[0].frozen
        y = operands[-1].frozen
        zero = SX(0)

        def side(left: SX, right: SX, *, jumps: bool) -> SX:
            return self._side(left, right, may_fail, jumps=jumps)

        match operation:
            case _ if operation in COMPARISONS and value in self._switching:
                return operate(operation, [side(x, y, jumps=True), zero])
            case casadi.OP_SIGN:
                return side(x, zero, jumps=True)
            case casadi.OP_FABS:
                return side(x, zero, jumps=False) * x
            case casadi.OP_COPYSIGN:
                size = side(x, zero, jumps=False) * x
                return casadi.if_else(side(y, zero, jumps=True) < 0, -size, size)
            case casadi.OP_FMIN | casadi.OP_FMAX:
                if not operands[0].moves:  # a tie goes to the operand that varies
                    x, y = y, x
                sense = 1 if operation == casadi.OP_FMAX else -1
                return casadi.if_else(sense * side(x, y, jumps=False) < 0, y, x)
            case casadi.OP_FLOOR:
                for quotient, whole in self._quotients:  # `//` shares its remainder's switch
                    if casadi.is_equal(live, quotient, _QUOTIENT_DEPTH):
                        return whole
                return self._floor(x, SX(1), may_fail)
            case casadi.OP_CEIL:
                return -self._floor(x, SX(-1), may_fail)
            case casadi.OP_FMOD:
                towards_zero = casadi.if_else(side(x / y, zero, jumps=False) < 0, -y, y)
                return x - towards_zero * self._floor(x, towards_zero, may_fail)
            case casadi.OP_ADD:
                return self._remainder(inputs, live)
            case casadi.OP_DIV | casadi.OP_INV:
                self._note_divisor(inputs[-1])
        return None

    def _remainder(self, terms: list[int], live: SX) -> SX | None:
        """Recognise ``x % y``, which needs one switch and not the three of its parts."""
        for term in terms:
            operation, inputs, _, _ = self._graph.makers[term]
            if operation == casadi.OP_FMOD:
                x, y = (self._values[each] for each in inputs)
                if casadi.is_equal(live, remainder(x.live, y.live), _REMAINDER_DEPTH):
                    whole = self._floor(x.frozen, y.frozen, x.may_fail or y.may_fail or y.moves)
                    self._quotients.append((floor_divide(x.live, y.live), whole))
                    return x.frozen - y.frozen * whole
        return None

    def _note_divisor(self, divisor: int) -> None:
        """The kink of ``abs(x)`` is a jump in ``x / abs(x)``."""
        operation, inputs, _, _ = self._graph.makers[divisor]
        if operation == casadi.OP_FABS:
            inner = self._values[inputs[0]]
            self._side(inner.frozen, SX(0), inner.may_fail, jumps=True)

    def _side(self, left: SX, right: SX, may_fail: bool, *, jumps: bool) -> SX:
        """Return the frozen sign of ``left - right``."""
        factor, left, right = self._reduced(left, right)
        if right.is_zero() and left.op() == casadi.OP_SQ:  # it only touches zero
            return factor * self._side(left.dep(0), right, may_fail, jumps=jumps) ** 2
        for sense, formula, other in ((factor, left, right), (-factor, right, left)):
            # `u - clip(u, ...)` never crosses zero, so each of its branches is compared by itself.
            choice = self._choice(formula)
            if choice and self._has_flat_branch(choice, other, _CHOICE_DEPTH):
                chosen = self._side(choice.chosen, other, may_fail, jumps=jumps)
                otherwise = self._side(choice.otherwise, other, may_fail, jumps=jumps)
                return sense * casadi.if_else(choice.test, chosen, otherwise)
        argument = left - right
        if not casadi.depends_on(argument, self._moving):
            return factor * casadi.sign(argument)
        key = self._key(codes.SIGN, left, right)
        switch = self._switches.get(key) or self._new_switch(codes.SIGN, argument, may_fail)
        self._switches[key] = replace(switch, jumps=switch.jumps or jumps)
        return factor * switch.cell[0]

    def _choice(self, formula: SX) -> _Selection | None:
        """Take a frozen choice apart. CasADi writes one term for each branch that is not zero."""
        formula = self._plain.get(formula.element_hash(), formula)
        terms = [formula.dep(0), formula.dep(1)] if formula.op() == casadi.OP_ADD else [formula]
        if any(term.op() != _TERM for term in terms):
            return None
        first, *others = sorted(terms, key=lambda term: term.dep(0).op() == casadi.OP_NOT)
        test = first.dep(0)
        if others and not casadi.is_equal(others[0].dep(0), casadi.logic_not(test), 1):
            return None
        test = self._plain.get(test.element_hash(), test)
        if casadi.depends_on(test, self._moving):
            return None
        return _Selection(test, first.dep(1), others[0].dep(1) if others else SX(0))

    def _has_flat_branch(self, choice: _Selection, other: SX, depth: int) -> bool:
        """Say whether a choice less ``other`` stands still in one of its branches."""
        for branch in (choice.chosen, choice.otherwise):
            if not casadi.depends_on(branch - other, self._moving):
                return True
            inner = self._choice(branch) if depth else None
            if inner and self._has_flat_branch(inner, other, depth - 1):
                return True
        return False

    def _reduced(self, left: SX, right: SX) -> tuple[SX, SX, SX]:
        """Write the sign of ``left - right`` as a factor times that of a simpler difference.

        Then ``v > 0``, ``0 > v`` and ``sign(v / radius)`` are all one switch.
        """
        factor = SX(1)
        if left.is_zero():
            factor, left, right = -factor, right, left
        while right.is_zero() and left.n_dep():
            plain = self._plain.get(left.element_hash(), left)
            if plain.op() in (casadi.OP_MUL, casadi.OP_NEG):  # abs(x) is such a product
                left = plain
            parts = [left.dep(k) for k in range(left.n_dep())]
            steady = [not casadi.depends_on(part, self._moving) for part in parts]
            if left.op() == casadi.OP_SUB:
                left, right = parts
            elif left.op() in (casadi.OP_NEG, casadi.OP_TWICE):
                factor = -factor if left.op() == casadi.OP_NEG else factor
                left = parts[0]
            elif left.op() == casadi.OP_MUL and any(steady):
                factor = factor * casadi.sign(parts.pop(steady.index(True)))
                left = parts[0]
            elif left.op() == casadi.OP_DIV and steady[1]:
                factor = factor * casadi.sign(1 / parts[1])
                left = parts[0]
            else:
                break
        if self._key(codes.SIGN, right, left) in self._switches:
            return -factor, right, left
        return factor, left, right

    def _floor(self, dividend: SX, divisor: SX, may_fail: bool) -> SX:
        """Return the frozen ``dividend // divisor``."""
        key = self._key(codes.FLOOR, dividend, divisor)
        if key not in self._switches:
            switch = self._new_switch(codes.FLOOR, dividend / divisor, may_fail)
            exact = None
            if not casadi.fabs(divisor).is_one():
                # 1.5 / 0.1 is rounded up to 15, though 0.1 goes only 14 times into 1.5.
                quotient = switch.argument
                is_rounded_up = floor_divide(dividend, divisor) < casadi.floor(quotient)
                exact = quotient - casadi.if_else(is_rounded_up, EPSILON * casadi.fabs(quotient), 0)
            self._switches[key] = replace(switch, jumps=True, exact=exact)
        return self._switches[key].cell[0]

    def _new_switch(self, kind: int, argument: SX, may_fail: bool) -> Switch:
        if may_fail:  # as in a branch that is not taken, which must not end the run
            stand_in = casadi.if_else(argument < 0, -0.5, 0.5)
            argument = casadi.if_else(casadi.fabs(argument) < math.inf, argument, stand_in)
        return Switch(argument, _AXIS, SX.sym("switch", 3), kind, self._inputs)

    def _key(self, kind: int, left: SX, right: SX) -> tuple[int, int, int]:
        self._operands += [left, right]
        return kind, left.element_hash(), right.element_hash()


def _singles_out_zero(tests: SX, switch: Switch) -> bool:
    """Say whether tests tell a sign of zero from both sides, as ``v > 0`` with ``v < 0`` does.

    They are tried out, so that it does not matter how they are spelt.
    """
    outcome = switch.cell[0]
    if not (switch.is_sign and switch.jumps and casadi.depends_on(tests, outcome)):
        return False
    tests = tests[np.flatnonzero(depend(tests, outcome)).tolist(), 0]
    others = column(x for x in casadi.symvar(tests) if not casadi.is_equal(x, outcome))
    function = casadi.Function("tests", [outcome, others], [tests])
    trials = np.random.default_rng(0).normal(size=(others.numel(), _TRIALS))
    below, at_zero, above = (function(side, trials).full() for side in (-1, 0, 1))
    return bool(np.any((at_zero != below).any(axis=0) & (at_zero != above).any(axis=0)))
