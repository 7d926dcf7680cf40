"""Turns each instruction of a CasADi graph into arithmetic on vectors."""

from collections import Counter
from collections.abc import Callable

import casadi

from phugoid.engine.codegen import elementary
from phugoid.engine.codegen.graph import Graph, Instruction
from phugoid.engine.codegen.vector import Mask, Module, Vector

# From this many divisions by one value, its reciprocal and multiplications are quicker.
_DIVISIONS_FOR_RECIPROCAL = 3
# Fewer cosines than this take little time, so all kernels may as well work them out alike.
_MANY_COSINES = 16


class Translation:
    """The vectors that a graph's values become.

    Parameters
    ----------
    module
        Makes the nodes.
    graph
        The instructions.
    load
        Returns an input of the graph, given its index.
    call
        Returns the results of a function that the graph calls, if it calls any.
    approximate
        Whether repeated division may become multiplication by a reciprocal.
    """

    def __init__(
        self,
        module: Module,
        graph: Graph,
        load: Callable[[int], Vector],
        call: Callable[[casadi.Function, list[Vector]], list[Vector]] | None = None,
        *,
        approximate: bool = False,
    ) -> None:
        self._module = module
        self._graph = graph
        self._load = load
        self._call = call
        self._inverted = _frequent_divisors(graph) if approximate else set()
        self._lone_angles = _lone_angles(graph)
        # A condition stays a mask until it is used as a number.
        self._values: dict[int, Vector | Mask] = {}
        for value, instruction in graph.makers.items():
            if instruction.operation != casadi.OP_CALL:
                self._values[value] = self._translate(instruction)
            elif value not in self._values:  # one call makes several
                self._translate_call(instruction)

    def result(self, index: int) -> Vector:
        """Return one entry of the graph's result."""
        return self._vector(self._graph.results[index])

    def _vector(self, value: int) -> Vector:
        known = self._values[value]
        return known.select(1.0, 0.0) if isinstance(known, Mask) else known

    def _mask(self, value: int) -> Mask:
        known = self._values[value]
        return known if isinstance(known, Mask) else known.compare("une", 0.0)

    def _translate_call(self, call: Instruction) -> None:
        assert self._call is not None
        results = self._call(call.detail, [self._vector(value) for value in call.inputs])
        self._values.update(zip(call.outputs, results, strict=True))

    def _translate(self, instruction: Instruction) -> Vector | Mask:
        operation, inputs, _, detail = instruction
        if operation == casadi.OP_INPUT:
            return self._load(detail)
        if operation == casadi.OP_CONST:
            return self._module.vector(detail)
        if operation == casadi.OP_IF_ELSE_ZERO:
            return self._mask(inputs[0]).select(self._vector(inputs[1]), 0.0)
        if operation in _LOGIC:
            return _LOGIC[operation](*map(self._mask, inputs))
        if operation == casadi.OP_DIV and inputs[1] in self._inverted:
            reciprocal = self._module.vector(1.0) / self._vector(inputs[1])
            return self._vector(inputs[0]) * reciprocal
        if operation in (casadi.OP_POW, casadi.OP_CONSTPOW):
            exponent = self._graph.makers[inputs[1]]
            if exponent.operation == casadi.OP_CONST:
                return elementary.constant_power(self._vector(inputs[0]), exponent.detail)
        if operation == casadi.OP_COS and inputs[0] in self._lone_angles:
            return elementary.wave_cos(self._vector(inputs[0]))
        if operation == casadi.OP_ADD:
            choice = self._as_choice(*inputs)
            if choice is not None:
                return choice
        return _OPERATIONS[operation](*map(self._vector, inputs))

    def _as_choice(self, first_term: int, second_term: int) -> Vector | None:
        """Recognise ``where``, which CasADi writes as ``(c ? a : 0) + (!c ? b : 0)``."""
        makers = self._graph.makers
        first = makers[first_term]
        second = makers[second_term]
        if not first.operation == second.operation == casadi.OP_IF_ELSE_ZERO:
            return None
        for taken, other in ((first, second), (second, first)):
            condition, if_true = taken.inputs
            opposite, if_false = other.inputs
            negation = makers[opposite]
            if negation.operation == casadi.OP_NOT and negation.inputs == [condition]:
                return self._mask(condition).select(self._vector(if_true), self._vector(if_false))
        return None


def _frequent_divisors(graph: Graph) -> set[int]:
    divisions = (each for each in graph.makers.values() if each.operation == casadi.OP_DIV)
    uses = Counter(division.inputs[1] for division in divisions)
    return {divisor for divisor, count in uses.items() if count >= _DIVISIONS_FOR_RECIPROCAL}


def _lone_angles(graph: Graph) -> set[int]:
    """Return the angles that have a cosine and no sine, if there are many, as in a sum of waves."""

    def angles(operation: int) -> set[int]:
        return {each.inputs[0] for each in graph.makers.values() if each.operation == operation}

    lone = angles(casadi.OP_COS) - angles(casadi.OP_SIN)
    return lone if len(lone) >= _MANY_COSINES else set()


def _intrinsic(name: str) -> Callable[..., Vector]:
    return lambda *operands: operands[0].module.intrinsic(name, *operands)


def _library(name: str) -> Callable[..., Vector]:
    return lambda *operands: operands[0].module.library(name, *operands)


_LOGIC: dict[int, Callable[..., Mask]] = {
    casadi.OP_NOT: Mask.__invert__,
    casadi.OP_AND: Mask.__and__,
    casadi.OP_OR: Mask.__or__,
}

_OPERATIONS: dict[int, Callable[..., Vector | Mask]] = {
    casadi.OP_ASSIGN: lambda x: x,
    casadi.OP_ADD: Vector.__add__,
    casadi.OP_SUB: Vector.__sub__,
    casadi.OP_MUL: Vector.__mul__,
    casadi.OP_DIV: Vector.__truediv__,
    casadi.OP_NEG: Vector.__neg__,
    casadi.OP_FABS: Vector.__abs__,
    casadi.OP_SQ: lambda x: x * x,
    casadi.OP_TWICE: lambda x: x + x,
    casadi.OP_INV: lambda x: x.module.vector(1.0) / x,
    casadi.OP_SIGN: lambda x: (x < 0.0).select(-1.0, (x > 0.0).select(1.0, x)),
    casadi.OP_HYPOT: lambda x, y: x.module.intrinsic("sqrt", x * x + y * y),
    casadi.OP_LT: Vector.__lt__,
    casadi.OP_LE: lambda x, y: x.compare("ole", y),
    casadi.OP_EQ: lambda x, y: x.compare("oeq", y),
    casadi.OP_NE: lambda x, y: x.compare("une", y),
    casadi.OP_SQRT: _intrinsic("sqrt"),
    casadi.OP_FLOOR: _intrinsic("floor"),
    casadi.OP_CEIL: _intrinsic("ceil"),
    casadi.OP_COPYSIGN: _intrinsic("copysign"),
    # These two pass a NaN on, where fmin and fmax would hide it.
    casadi.OP_FMIN: _intrinsic("minimum"),
    casadi.OP_FMAX: _intrinsic("maximum"),
    casadi.OP_POW: elementary.power,
    casadi.OP_CONSTPOW: elementary.power,
    casadi.OP_EXP: elementary.exp,
    casadi.OP_LOG: elementary.log,
    casadi.OP_SIN: elementary.sin,
    casadi.OP_COS: elementary.cos,
    casadi.OP_TAN: elementary.tan,
    casadi.OP_ASIN: elementary.asin,
    casadi.OP_ACOS: elementary.acos,
    casadi.OP_ATAN: elementary.atan,
    casadi.OP_ATAN2: elementary.atan2,
    casadi.OP_SINH: _library("sinh"),
    casadi.OP_COSH: _library("cosh"),
    casadi.OP_TANH: _library("tanh"),
    casadi.OP_ASINH: _library("asinh"),
    casadi.OP_ACOSH: _library("acosh"),
    casadi.OP_ATANH: _library("atanh"),
    casadi.OP_EXPM1: _library("expm1"),
    casadi.OP_LOG1P: _library("log1p"),
    casadi.OP_FMOD: _library("fmod"),
    casadi.OP_ERF: _library("erf"),
}
