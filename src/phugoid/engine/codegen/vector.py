"""Arithmetic on vectors that hold one sample in each lane, as a graph of LLVM instructions.

Comparisons have LLVM's names. Those that begin with ``o``, as ``olt`` and ``oeq``, are false for a
NaN; ``une`` is true for one.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

Operand: TypeAlias = "Vector | float"

# Cycles until a result is ready, on recent processors. Only their proportions matter.
_USUAL_LATENCY = 3
_LATENCIES = {"fmuladd": 4, "fma": 4, "fdiv": 13, "sqrt": 14}


@dataclass(frozen=True, eq=False)
class Node:
    """A few lines of IR, in which ``{0}`` is the node's own name and ``{1}``... its operands'.

    Attributes
    ----------
    text
        Those lines.
    operands
        The nodes that it uses.
    latency
        The cycles until its result is ready.
    repeated
        Whether it is written anew before each use.
    """

    text: str
    operands: tuple[Node, ...] = ()
    latency: int = _USUAL_LATENCY
    repeated: bool = False


class Module:
    """Makes the nodes of an LLVM module, each only once, and gathers what they refer to.

    Attributes
    ----------
    lanes
        The number of samples in a vector.
    real, integer, truth
        LLVM's types for a vector of doubles, of their bits, and of conditions.
    """

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        self.real = f"<{lanes} x double>"
        self.integer = f"<{lanes} x i64>"
        self.truth = f"<{lanes} x i1>"
        self._declarations: set[str] = set()  # of the functions that are called
        self._pool: dict[bytes, int] = {}  # the place of each constant, by its bits
        self._nodes: dict[tuple[str, tuple[Node, ...]], Node] = {}  # by text and operands

    def preamble(self) -> list[str]:
        """Return the lines that define the constants and declare the functions used so far."""
        words = [f"double 0x{word.hex()}" for word in self._pool for _ in range(self.lanes)]
        pool = f"@pool = internal global [{len(words)} x double] [{', '.join(words)}], align 64"
        return [pool, *sorted(self._declarations)]

    def node(
        self, text: str, *operands: Node, latency: int = _USUAL_LATENCY, repeated: bool = False
    ) -> Node:
        """Return the node of this text and these operands, which is new unless it is known."""
        key = (text, operands)
        if key not in self._nodes:
            self._nodes[key] = Node(text, operands, latency, repeated)
        return self._nodes[key]

    def vector(self, value: Operand) -> Vector:
        """Return a vector as it is, and a number in every lane.

        Each use loads the number again, and ``volatile`` keeps it so. Left alone, LLVM would copy
        and spill it, which takes the units that do the arithmetic, where a load does not.
        """
        if isinstance(value, Vector):
            return value
        text = f"{{0}} = load volatile {self.real}, ptr {self._place(value)}"
        if value == 0:
            text = f"{{0}} = bitcast {self.real} zeroinitializer to {self.real}"
        return Vector(self, self.node(text, repeated=True), number=value)

    def factor(self, value: Operand) -> Vector:
        """As `vector`, for a factor: one load of a number then serves all registers."""
        vector = self.vector(value)
        if not vector.number:
            return vector
        text = (
            f"{{0}}.number = load volatile double, ptr {self._place(vector.number)}\n"
            f"{{0}}.first = insertelement {self.real} poison, double {{0}}.number, i32 0\n"
            f"{{0}} = shufflevector {self.real} {{0}}.first, {self.real} poison, "
            f"<{self.lanes} x i32> zeroinitializer"
        )
        return Vector(self, self.node(text, repeated=True))

    def _place(self, number: float) -> str:
        """Return the address of a vector that has a number in every lane."""
        index = self._pool.setdefault(struct.pack(">d", number), len(self._pool))
        return f"getelementptr ({self.real}, ptr @pool, i64 {index})"

    def assembled(self, name: str) -> list[str]:
        """Return the lines that make a vector of the scalars ``name.0``, ``name.1`` and so on."""
        stages = ["poison", *(f"{name}.with{lane}" for lane in range(self.lanes - 1)), name]
        return [
            f"{stages[lane + 1]} = insertelement {self.real} {stages[lane]}, "
            f"double {name}.{lane}, i32 {lane}"
            for lane in range(self.lanes)
        ]

    def intrinsic(self, name: str, *operands: Operand) -> Vector:
        """Call one of LLVM's own functions on whole vectors, such as ``sqrt``."""
        function = f"{self.real} @llvm.{name}.v{self.lanes}f64"
        self._declarations.add(f"declare {function}({', '.join([self.real] * len(operands))})")
        arguments = ", ".join(f"{self.real} {{{k + 1}}}" for k in range(len(operands)))
        return self.operation(name, f"call {function}({arguments})", operands)

    def operation(self, name: str, text: str, operands: Sequence[Operand]) -> Vector:
        """Return the result of one instruction. Its ``name`` gives its latency."""
        nodes = (self.vector(operand).node for operand in operands)
        latency = _LATENCIES.get(name, _USUAL_LATENCY)
        return Vector(self, self.node(f"{{0}} = {text}", *nodes, latency=latency))

    def library(self, name: str, *operands: Vector) -> Vector:
        """Call the C library, one lane at a time."""
        self._declarations.add(f"declare double @{name}({', '.join(['double'] * len(operands))})")
        places = range(1, len(operands) + 1)
        lines = []
        for lane in range(self.lanes):
            lines += [
                f"{{0}}.{lane}.{k} = extractelement {self.real} {{{k}}}, i32 {lane}" for k in places
            ]
            arguments = ", ".join(f"double {{0}}.{lane}.{k}" for k in places)
            lines.append(f"{{0}}.{lane} = call double @{name}({arguments})")
        text = "\n".join(lines + self.assembled("{0}"))
        return Vector(self, self.node(text, *(operand.node for operand in operands)))


@dataclass(frozen=True, eq=False)
class Vector:
    """A value with one double in each lane.

    Attributes
    ----------
    module, node
        Where it is made, and the lines that compute it.
    factors
        Those of a product, so that a sum with it becomes one fused operation. Doing that here, not
        in LLVM, makes a formula round the same way in every kernel.
    number
        Its value, if that is known and the same in all lanes.
    """

    module: Module
    node: Node
    factors: tuple[Vector, Vector] | None = None
    number: float | None = None

    def _arithmetic(self, name: str, other: Operand) -> Vector:
        return self.module.operation(name, f"{name} {self.module.real} {{1}}, {{2}}", (self, other))

    def __add__(self, other: Operand) -> Vector:
        other = self.module.vector(other)
        for product, addend in ((other, self), (self, other)):
            if product.factors:
                factors = map(self.module.factor, product.factors)
                return self.module.intrinsic("fmuladd", *factors, addend)
        return self._arithmetic("fadd", other)

    def __sub__(self, other: Operand) -> Vector:
        other = self.module.vector(other)
        # Fused, a product less itself would leave its round-off, and not zero.
        if other.node is self.node or not (other.factors or self.factors):
            return self._arithmetic("fsub", other)
        return self + -other

    def __mul__(self, other: Operand) -> Vector:
        module = self.module
        other = module.vector(other)
        product = module.factor(self)._arithmetic("fmul", module.factor(other))
        return Vector(module, product.node, (self, other))

    def __truediv__(self, other: Operand) -> Vector:
        return self._arithmetic("fdiv", other)

    def __neg__(self) -> Vector:
        module = self.module
        if self.number:
            return module.vector(-self.number)
        # LLVM folds the sign into the operation that uses it, if that is written beside it.
        node = module.node(f"{{0}} = fneg {module.real} {{1}}", self.node, repeated=True)
        if not self.factors:
            return Vector(module, node)
        first, second = self.factors
        negated = -Vector(module, first.node, number=first.number)  # without factors of its own
        return Vector(module, node, (negated, second))

    def __abs__(self) -> Vector:
        return self.module.intrinsic("fabs", self)

    def compare(self, relation: str, other: Operand) -> Mask:
        """Compare lane by lane, with one of LLVM's relations."""
        text = f"fcmp {relation} {self.module.real} {{1}}, {{2}}"
        return Mask(self.module, self.module.operation("fcmp", text, (self, other)).node)

    def __lt__(self, other: Operand) -> Mask:
        return self.compare("olt", other)

    def __gt__(self, other: Operand) -> Mask:
        return self.compare("ogt", other)

    def bitwise(self, operation: str, other: Vector | int) -> Vector:
        """Apply an integer operation to the bits of the doubles."""
        module = self.module
        bits = self._bits(operation, other)
        text = f"{{0}} = bitcast {module.integer} {{1}} to {module.real}"
        return Vector(module, module.node(text, bits, repeated=True))

    def has_bit(self, bit: int) -> Mask:
        """Say where a bit of the doubles is set, counted from the lowest."""
        text = f"{{0}} = icmp ne {self.module.integer} {{1}}, zeroinitializer"
        return Mask(self.module, self.module.node(text, self._bits("and", 1 << bit)))

    def _bits(self, operation: str, other: Vector | int) -> Node:
        module = self.module
        cast = f"{{0}} = bitcast {module.real} {{1}} to {module.integer}"
        own_bits = module.node(cast, self.node, repeated=True)
        text = f"{{0}} = {operation} {module.integer} {{1}}"
        if isinstance(other, Vector):
            other_bits = module.node(cast, other.node, repeated=True)
            return module.node(f"{text}, {{2}}", own_bits, other_bits)
        return module.node(f"{text}, splat (i64 {other})", own_bits)


@dataclass(frozen=True)
class Mask:
    """A truth value in each lane."""

    module: Module
    node: Node

    def _logic(self, operation: str, second: str, *other: Node) -> Mask:
        text = f"{{0}} = {operation} {self.module.truth} {{1}}, {second}"
        return Mask(self.module, self.module.node(text, self.node, *other))

    def __and__(self, other: Mask) -> Mask:
        return self._logic("and", "{2}", other.node)

    def __or__(self, other: Mask) -> Mask:
        return self._logic("or", "{2}", other.node)

    def __invert__(self) -> Mask:
        return self._logic("xor", "splat (i1 true)")

    def select(self, if_true: Operand, if_false: Operand) -> Vector:
        """Choose between two values, lane by lane."""
        module = self.module
        text = f"{{0}} = select {module.truth} {{1}}, {module.real} {{2}}, {module.real} {{3}}"
        choices = (module.vector(choice).node for choice in (if_true, if_false))
        return Vector(module, module.node(text, self.node, *choices))

    def any(self) -> Node:
        """Return one ``i1`` that says whether any lane is true."""
        word = f"i{self.module.lanes}"
        bits = f"{{0}}.bits = bitcast {self.module.truth} {{1}} to {word}"
        return self.module.node(f"{bits}\n{{0}} = icmp ne {word} {{0}}.bits, 0", self.node)
