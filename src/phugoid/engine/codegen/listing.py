"""Puts the nodes of a function in an order that runs fast, and writes them out."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from phugoid.engine.codegen.vector import Node

# LLVM's time grows faster than a block's length, so a branch that is never taken ends long ones.
_BLOCK_LINES = 1500
# A small kernel runs fastest as one block, so the first may be longer.
_FIRST_BLOCK_LINES = 10_000
# Looking at more nodes finds more to do while a result is awaited, but runs out of registers.
_WINDOW = 60

NEVER = "@never = internal global i1 false"
"""Defines the condition of that branch. A module must hold this line."""


class Listing:
    """The text of one function, in ``lines``."""

    def __init__(self, header: str) -> None:
        self.lines = [f"define {header} nounwind {{", "entry:"]
        self._names: dict[Node, str] = {}  # of the nodes that are written, oldest first
        self._name_count = 0
        self._block_end = _FIRST_BLOCK_LINES  # the count of lines beyond which a new block begins

    def write(self, results: Iterable[Node]) -> None:
        """Write some nodes, after those that they need and that are not yet written."""
        for node in _interleave(self._needed(results)):
            if len(self.lines) > self._block_end:
                self._break_block()
            self._names[node] = self._append(node)

    def shared(self, groups: Iterable[Iterable[Node]]) -> list[Node]:
        """Return the unwritten nodes that more than one of the groups needs."""
        uses = Counter(node for group in groups for node in self._needed(group))
        return [node for node, count in uses.items() if count > 1]

    @contextmanager
    def only_if(self, condition: Node) -> Iterator[None]:
        """Skip what is written meanwhile unless a condition holds. It is unknown afterwards."""
        self.write([condition])
        known_before = len(self._names)
        label = f"if{len(self.lines)}"
        self.lines.append(f"br i1 {self._name(condition)}, label %{label}, label %{label}.end")
        self.lines.append(f"{label}:")
        yield
        self.lines.append(f"br label %{label}.end\n{label}.end:")
        while len(self._names) > known_before:
            self._names.popitem()

    def ended(self) -> list[str]:
        """Return the lines of the whole function."""
        return [*self.lines, "ret void\nnever:\nret void\n}"]

    def _name(self, node: Node) -> str:
        """Return the name by which the next line can use a node."""
        return self._append(node) if node.repeated else self._names[node]

    def _append(self, node: Node) -> str:
        """Write one node under a new name, and return that."""
        operands = [self._name(operand) for operand in node.operands]
        self._name_count += 1
        name = f"%v{self._name_count}"
        self.lines += node.text.format(name, *operands).split("\n")
        return name

    def _break_block(self) -> None:
        label = f"b{len(self.lines)}"
        self.lines.append(
            f"%{label}.never = load volatile i1, ptr @never\n"
            f"br i1 %{label}.never, label %never, label %{label}\n{label}:"
        )
        self._block_end = len(self.lines) + _BLOCK_LINES

    def _needed(self, results: Iterable[Node]) -> list[Node]:
        """Return the unwritten nodes depth first, which keeps few values waiting for their use."""
        found: dict[Node, None] = {}  # an ordered set
        # Chains of nodes are too long for Python's recursion.
        stack = [(result, _sources(result)) for result in reversed(list(results))]
        while stack:
            node, sources = stack[-1]
            for source in sources:  # this goes on from where it last broke off
                if source not in found and source not in self._names:
                    stack.append((source, _sources(source)))
                    break
            else:
                stack.pop()
                if not node.repeated and node not in self._names:
                    found[node] = None
        return list(found)


def _sources(node: Node) -> Iterator[Node]:
    """Yield the operands that are written once, also those behind repeated ones."""
    for operand in node.operands:
        if operand.repeated:
            yield from _sources(operand)
        else:
            yield operand


def _interleave(nodes: list[Node]) -> list[Node]:
    """Play the processor: wherever the next node must wait, bring forward one that need not.

    One node starts in each cycle. It is the first within `_WINDOW` whose operands are ready, or
    else the one whose operands will be ready soonest.
    """
    ready_at = dict.fromkeys(nodes, math.inf)  # the cycle at which each result is ready
    awaited = {node: [x for x in _sources(node) if x in ready_at] for node in nodes}
    waiting = nodes[::-1]  # the next one is last, where taking it out is quick
    clock = 0.0
    order = []
    while waiting:
        soonest = math.inf
        chosen = len(waiting) - 1
        for place in reversed(range(max(len(waiting) - _WINDOW, 0), len(waiting))):
            can_start = max(map(ready_at.__getitem__, awaited[waiting[place]]), default=0.0)
            if can_start < soonest:
                soonest = can_start
                chosen = place
                if can_start <= clock:
                    break
        node = waiting.pop(chosen)
        clock = max(clock, soonest)
        ready_at[node] = clock + node.latency
        order.append(node)
        clock += 1
    return order
