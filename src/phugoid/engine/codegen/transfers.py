"""How vectors get to and from memory: the rows of samples, and the arguments of calls."""

from collections.abc import Sequence

from phugoid.engine.codegen.vector import Module, Node, Vector

# Cycles, on the scale of those of arithmetic.
_LOAD_LATENCY = 6


class RowGroup:
    """The rows of the group of samples that a kernel's loop has reached."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self._lanes = range(module.lanes)

    def begin_loop(self, argument_words: int) -> list[str]:
        """Open the loop over groups of rows. Spare lanes of the last group repeat its last row."""
        lines = [
            f"%arguments = alloca {self.module.real}, i64 {argument_words}",
            "%spare = alloca [2 x ptr]\n%last = sub i64 %count, 1\nbr label %group\ngroup:",
            "%first = phi i64 [0, %entry], [%following, %next]",
        ]
        for lane in self._lanes:
            row = f"%row{lane}"
            lines += [
                f"{row}.wanted = add i64 %first, {lane}",
                f"{row}.exists = icmp slt i64 {row}.wanted, %last",
                f"{row}.index = select i1 {row}.exists, i64 {row}.wanted, i64 %last",
                f"{row}.place = getelementptr ptr, ptr %rows, i64 {row}.index",
                f"{row} = load ptr, ptr {row}.place",
            ]
        return lines

    def end_loop(self) -> list[str]:
        """Go on to the next group of rows, if there is one."""
        return [
            f"br label %next\nnext:\n%following = add i64 %first, {self.module.lanes}",
            "%again = icmp slt i64 %following, %count",
            "br i1 %again, label %group, label %done\ndone:",
        ]

    def load(self, word: int) -> Vector:
        """Gather one word of each row."""
        text = "\n".join(self._loading("{0}", word))
        return Vector(self.module, self.module.node(text, latency=_LOAD_LATENCY))

    def store(self, word: int, value: Vector) -> Node:
        """Scatter a vector to one word of each row."""
        return self.module.node("\n".join(self._storing("{0}", word, "{1}")), value.node)

    def solve(
        self, solver: int, exchange: int, arguments: Sequence[Vector], count: int
    ) -> list[Vector]:
        """Call, for each row, the function whose address is in the word ``solver``.

        The arguments go to the words from ``exchange`` on, and ``count`` of those are the results.
        """
        lines = [_place("{0}.code", 0, solver), "{0}.solver = load ptr, ptr {0}.code"]
        for k in range(len(arguments)):
            lines += self._storing(f"{{0}}.in{k}", exchange + k, f"{{{k + 1}}}")
        for lane in self._lanes:
            words = f"{{0}}.words{lane}"
            lines.append(_place(words, lane, exchange))
            if lane:  # the solver works in place, so a repeated row must be skipped
                lines.append(f"{words}.same = icmp eq ptr %row{lane}, %row{lane - 1}")
                lines.append(f"{words}.once = select i1 {words}.same, ptr null, ptr {words}")
                words += ".once"
            # A Numba function first takes places for its result and its exception.
            lines.append(f"call i32 {{0}}.solver(ptr %spare, ptr %spare, ptr {words})")
        for k in range(count):
            lines += self._loading(f"{{0}}.out{k}", exchange + k)
        return _results(self.module, lines, [argument.node for argument in arguments], count)

    def _loading(self, name: str, word: int) -> list[str]:
        lines = []
        for lane in self._lanes:
            lines.append(_place(f"{name}.place{lane}", lane, word))
            lines.append(f"{name}.{lane} = load double, ptr {name}.place{lane}")
        return lines + self.module.assembled(name)

    def _storing(self, name: str, word: int, value: str) -> list[str]:
        lines = []
        for lane in self._lanes:
            lines.append(_place(f"{name}.place{lane}", lane, word))
            lines.append(f"{name}.{lane} = extractelement {self.module.real} {value}, i32 {lane}")
            lines.append(f"store double {name}.{lane}, ptr {name}.place{lane}")
        return lines


def _place(name: str, lane: int, word: int) -> str:
    """Return the line that names the address of a word in the row of a lane."""
    return f"{name} = getelementptr double, ptr %row{lane}, i64 {word}"


def _argument_place(module: Module, name: str, index: int) -> str:
    return f"{name}.place = getelementptr {module.real}, ptr %arguments, i64 {index}"


def _loading_argument(module: Module, name: str, index: int) -> str:
    place = _argument_place(module, name, index)
    return f"{place}\n{name} = load {module.real}, ptr {name}.place"


def _storing_argument(module: Module, name: str, index: int, value: str) -> str:
    place = _argument_place(module, name, index)
    return f"{place}\nstore {module.real} {value}, ptr {name}.place"


def load_argument(module: Module, index: int) -> Vector:
    """Within a called function, read a vector from the array of its arguments and results."""
    text = _loading_argument(module, "{0}", index)
    return Vector(module, module.node(text, latency=_LOAD_LATENCY))


def store_argument(index: int, value: Vector) -> Node:
    """Write a vector to the array of the arguments and results of calls."""
    return value.module.node(_storing_argument(value.module, "{0}", index, "{1}"), value.node)


def call_function(
    module: Module, name: str, arguments: Sequence[Vector], count: int, stored: Sequence[Node]
) -> list[Vector]:
    """Call a function of the module. It finds its arguments, and puts its results after them.

    ``stored`` are the stores of further arguments, which keep their places from call to call.
    """
    given = len(arguments)
    lines = [_storing_argument(module, f"{{0}}.in{k}", k, f"{{{k + 1}}}") for k in range(given)]
    lines.append(f"call void @{name}(ptr %arguments)")
    lines += [_loading_argument(module, f"{{0}}.out{k}", given + k) for k in range(count)]
    return _results(module, lines, [*(argument.node for argument in arguments), *stored], count)


def _results(module: Module, lines: list[str], needed: Sequence[Node], count: int) -> list[Vector]:
    """Make one node of a whole call, so that no other comes between it and its results."""
    call = module.node("\n".join(lines), *needed)
    texts = (f"{{0}} = bitcast {module.real} {{1}}.out{k} to {module.real}" for k in range(count))
    return [Vector(module, module.node(text, call, repeated=True)) for text in texts]
