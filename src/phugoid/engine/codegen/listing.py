"""Puts the nodes of a function in an order that runs fast, and writes them out."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from phugoid.engine.codegen.vector import Node

# LLVM's time grows faster than a block's length, so a branch that is never taken ends long ones.
# A small kernel runs fastest as one block, so the first may be longer.
_FIRST_BLOCK_LINES, _BLOCK_LINES = 10_000, 1500
# Looking at more nodes finds more to do while a result is awaited, but runs out of registers.
_WINDOW = 60

NEVER = "@never = internal global i1 false"


class Listing:
    """The text of one function."""

    def __init__(self, header: str) -> None:
        self.lines = [f"define {header} nounwind {{", "entry:"]
        self._names: dict[Node, str] = {}
        self._count, self._block_end = 0, _FIRST_BLOCK_LINES

    def write(self, results: Iterable[Node]) -> None:
        """Write some nodes, after those that they need and that are not yet written."""
        for node in _interleave(self._needed(results)):
            if len(self.lines) > self._block_end:
                self._break_block()
            self._names[node] = self._written(node)

    def shared(self, groups: Iterable[Iterable[Node]]) -> list[Node]:
        """Return the unwritten nodes that more than one of the groups needs."""
        uses = Counter(node for group in groups for node in self._needed(group))
        return [node for node, count in uses.items() if count > 1]

    @contextmanager
    def only_if(self, condition: Node) -> Iterator[None]:
        """Skip what is written meanwhile unless a condition holds. It is unknown afterwards."""
        self.write([condition])
        known, label = len(self._names), f"if{len(self.lines)}"
        self.lines.append(f"br i1 {self._name(condition)}, label %{label}, label %{label}.end")
        self.lines.append(f"{label}:")
        yield
        self.lines.append(f"br label %{label}.end\n{label}.end:")
        while len(self._names) > known:
            self._names.popitem()

    def _name(self, node: Node) -> str:
        return self._written(node) if node.repeated else self._names[node]

    def ended(self) -> list[str]:
        return [*self.lines, "ret void\nnever:\nret void\n}"]

    def _written(self, node: Node) -> str:
        operands = [self._name(operand) for operand in node.operands]
        self._count += 1
        self.lines += node.text.format(f"%v{self._count}", *operands).split("\n")
        return f"%v{self._count}"

    def _break_block(self) -> None:
        label = f"b{len(self.lines)}"
        self.lines.append(
            f"%{label}.never = load volatile i1, ptr @never\n"
            f"br i1 %{label}.never, label %never, label %{label}\n{label}:"
        )
        self._block_end = len(self.lines) + _BLOCK_LINES

    def _needed(self, results: Iterable[Node]) -> list[Node]:
        """Return the nodes depth first, which keeps few values waiting for their use."""
        found: dict[Node, None] = {}
        stack = [(result, _sources(result)) for result in reversed(list(results))]
        while stack:
            node, sources = stack[-1]
            source = next((x for x in sources if x not in found and x not in self._names), None)
            if source is not None:
                stack.append((source, _sources(source)))
            elif stack.pop() and not (node.repeated or node in self._names):
                found[node] = None
        return list(found)


def _sources(node: Node) -> Iterator[Node]:
    """Yield the operands that are written once, also those behind repeated ones."""
    for operand in node.operands:
        yield from _sources(operand) if operand.repeated else (operand,)


def _interleave(nodes: list[Node]) -> list[Node]:
    """Play the processor: wherever the next node must wait, bring forward one that need not."""
    ready_at = dict.fromkeys(nodes, float("inf"))
    waiting = [(node, [x for x in _sources(node) if x in ready_at]) for node in reversed(nodes)]
    clock, order = 0.0, []
    while waiting:
        soonest, chosen = float("inf"), -1
        for place in range(-1, -1 - min(_WINDOW, len(waiting)), -1):
            time = max(map(ready_at.__getitem__, waiting[place][1]), default=0.0)
            if time < soonest:
                soonest, chosen = time, place
                if time <= clock:
                    break
        node, clock = waiting.pop(chosen)[0], max(clock, soonest)
        ready_at[node] = clock + node.latency
        order.append(node)
        clock += 1
    return order
