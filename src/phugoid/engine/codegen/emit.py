"""Walks a CasADi graph and writes a kernel: ``void kernel(double **rows, int64 count)``.

Each row is the memory of one sample. A kernel reads words of the rows into lanes, computes, and
writes words back, so any samples can share a call, wherever they are in their flights.
"""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import casadi
from casadi import SX

from phugoid.engine.codegen import elementary
from phugoid.engine.codegen.graph import Graph, Instruction, straight_line
from phugoid.engine.codegen.listing import NEVER, Listing
from phugoid.engine.codegen.transfers import Rows, call_function, load_argument, store_argument
from phugoid.engine.codegen.vector import Mask, Module, Node, Vector
from phugoid.engine.methods.linear import NUMERIC_CALL

Words = list[tuple[SX, Iterable[int]]]
"""Expressions, each with the positions of its entries in a row."""


@dataclass
class Kernel:
    """What a kernel reads and writes.

    Attributes
    ----------
    optional
        Conditions, each with words that are worked out only if it holds for some sample of a group.
    approximate
        Whether repeated division may become multiplication by a reciprocal.
    solver, exchange
        The word that holds the address of the numeric solver, and where its arguments go.
    """

    reads: Words
    writes: Words
    optional: list[tuple[SX, Words]] = field(default_factory=list)
    approximate: bool = False
    solver: int = 0
    exchange: int = 0


def emit(kernel: Kernel, name: str, lanes: int) -> str:
    """Return the LLVM IR of a kernel."""
    symbols, sources = _flatten(kernel.reads)
    sections = [_flatten(words) for words in (kernel.writes, *(x for _, x in kernel.optional))]
    formulas = [*(values for values, _ in sections), *(x for x, _ in kernel.optional)]
    graph = Graph(straight_line("kernel", symbols, casadi.vertcat(*formulas)))
    module = Module(lanes)
    rows, callees = Rows(module), [x for x in graph.callees() if x.name() != NUMERIC_CALL]

    def call(function: casadi.Function, arguments: list[Vector]) -> list[Vector]:
        if function.name() == NUMERIC_CALL:
            return rows.solve(kernel.solver, kernel.exchange, arguments, function.nnz_out())
        return call_function(function.name(), arguments, function.nnz_out())

    walk = _Walk(module, graph, lambda k: rows.load(sources[k]), call, kernel.approximate)
    listing = Listing(f"void @{name}(ptr %rows, i64 %count)")
    listing.lines += rows.begin_loop(max((x.nnz_in() + x.nnz_out() for x in callees), default=1))

    results = map(walk.result, itertools.count())
    always, *optional = [{word: next(results) for word in words} for _, words in sections]
    read = set(sources)

    def write(values: dict[int, Vector], further: Sequence[Node] = ()) -> None:
        # A word that is also read must keep its value until every result is known.
        stores = {word: rows.store(word, value) for word, value in values.items()}
        first = [value.node if word in read else stores[word] for word, value in values.items()]
        listing.write([*first, *further])
        listing.write(stores.values())

    shared = listing.shared([value.node for value in each.values()] for each in optional)
    # The optional parts come later, and must still see what the row held at first.
    write(always, [*shared, *(rows.load(word).node for word in always if word in read)])
    for values in optional:
        with listing.only_if(next(results).compare("une", 0.0).any()):
            write(values)
    listing.lines += rows.end_loop()
    functions = [line for callee in callees for line in _define(module, callee)]
    return "\n".join([NEVER, *module.preamble(), *functions, *listing.ended()])


def _flatten(words: Words) -> tuple[SX, list[int]]:
    values = casadi.vertcat(SX(0, 1), *(casadi.vec(value) for value, _ in words))
    positions = [int(position) for _, places in words for position in places]
    assert values.numel() == len(positions)
    return casadi.densify(values), positions


def _define(module: Module, function: casadi.Function) -> list[str]:
    """Write a function that takes its arguments, then returns its results, in one array."""
    walk = _Walk(module, Graph(function), functools.partial(load_argument, module), None, False)
    listing = Listing(f"internal void @{function.name()}(ptr noalias %arguments) noinline")
    results = range(function.nnz_out())
    stores = [store_argument(function.nnz_in() + k, walk.result(k)) for k in results]
    listing.write(stores)
    return listing.ended()


class _Walk:
    """Translates each instruction of a graph."""

    def __init__(
        self,
        module: Module,
        graph: Graph,
        load: Callable[[int], Vector],
        call: Callable[[casadi.Function, list[Vector]], list[Vector]] | None,
        approximate: bool,
    ) -> None:
        self.module, self.graph, self.load, self.call = module, graph, load, call
        self.values: dict[int, Vector | Mask] = {}
        divisions = (each for each in graph.makers.values() if each.operation == casadi.OP_DIV)
        uses = Counter(division.inputs[1] for division in divisions if approximate)
        self.inverted = {divisor for divisor, count in uses.items() if count > 2}
        for value, instruction in graph.makers.items():
            if value not in self.values:
                self._translate(instruction)

    def result(self, index: int) -> Vector:
        return self._vector(self.graph.results[index])

    def _vector(self, value: int) -> Vector:
        known = self.values[value]
        return known.select(1.0, 0.0) if isinstance(known, Mask) else known

    def _mask(self, value: int) -> Mask:
        known = self.values[value]
        return known if isinstance(known, Mask) else known.compare("une", 0.0)

    def _translate(self, instruction: Instruction) -> None:
        operation, inputs, outputs, detail = instruction
        if operation == casadi.OP_CALL:
            assert self.call
            results = self.call(detail, [self._vector(value) for value in inputs])
            self.values |= dict(zip(outputs, results, strict=True))
            return
        result: Vector | Mask
        if operation == casadi.OP_INPUT:
            result = self.load(detail)
        elif operation == casadi.OP_CONST:
            result = self.module.vector(detail)
        elif operation == casadi.OP_IF_ELSE_ZERO:
            result = self._mask(inputs[0]).select(self._vector(inputs[1]), 0.0)
        elif operation == casadi.OP_DIV and inputs[1] in self.inverted:
            inverse = self.module.vector(1.0) / self._vector(inputs[1])
            result = self._vector(inputs[0]) * inverse
        elif operation in _POWERS and self.graph.makers[inputs[1]].operation == casadi.OP_CONST:
            exponent = self.graph.makers[inputs[1]].detail
            result = elementary.constant_power(self._vector(inputs[0]), exponent)
        elif operation in _LOGIC:
            result = _LOGIC[operation](*map(self._mask, inputs))
        elif operation == casadi.OP_ADD and (choice := self._choice(*inputs)):
            result = choice
        else:
            result = _OPERATIONS[operation](*map(self._vector, inputs))
        self.values[outputs[0]] = result

    def _choice(self, first: int, second: int) -> Vector | None:
        """Recognise ``where``, which CasADi writes as ``(c ? a : 0) + (!c ? b : 0)``."""
        halves = self.graph.makers[first], self.graph.makers[second]
        if all(half.operation == casadi.OP_IF_ELSE_ZERO for half in halves):
            for taken, other in (halves, halves[::-1]):
                if self.graph.makers[other.inputs[0]][:2] == (casadi.OP_NOT, taken.inputs[:1]):
                    choices = self._vector(taken.inputs[1]), self._vector(other.inputs[1])
                    return self._mask(taken.inputs[0]).select(*choices)
        return None


def _intrinsic(name: str) -> Callable[..., Vector]:
    return lambda *operands: operands[0].module.intrinsic(name, *operands)


def _library(name: str) -> Callable[..., Vector]:
    return lambda *operands: operands[0].module.library(name, *operands)


_POWERS = (casadi.OP_POW, casadi.OP_CONSTPOW)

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
    casadi.OP_POW: elementary.power,
    casadi.OP_CONSTPOW: elementary.power,
    # These pass a NaN on, where fmin and fmax would hide it.
    casadi.OP_FMIN: _intrinsic("minimum"),
    casadi.OP_FMAX: _intrinsic("maximum"),
}
for _name in ("sqrt", "floor", "ceil", "copysign"):
    _OPERATIONS[getattr(casadi, f"OP_{_name.upper()}")] = _intrinsic(_name)
for _name in ("exp", "log", "sin", "cos", "tan", "asin", "acos", "atan", "atan2"):
    _OPERATIONS[getattr(casadi, f"OP_{_name.upper()}")] = getattr(elementary, _name)
for _name in ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "expm1", "log1p", "fmod", "erf"):
    _OPERATIONS[getattr(casadi, f"OP_{_name.upper()}")] = _library(_name)
