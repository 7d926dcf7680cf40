"""How vectors get to and from memory: the rows of samples, and the arguments of calls."""

from collections.abc import Sequence

from phugoid.engine.codegen.vector import Module, Node, Vector

_LOAD_LATENCY = 6


class Rows:
    """The rows of the group of samples that a kernel's loop has reached."""

    def __init__(self, module: Module) -> None:
        self.module, self._lanes = module, range(module.lanes)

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
        return [
            f"br label %next\nnext:\n%following = add i64 %first, {self.module.lanes}",
            "%again = icmp slt i64 %following, %count",
            "br i1 %again, label %group, label %done\ndone:",
        ]

    def load(self, word: int) -> Vector:
        text = "\n".join(self._loading("{0}", word))
        return Vector(self.module, self.module.node(text, latency=_LOAD_LATENCY))

    def store(self, word: int, value: Vector) -> Node:
        return self.module.node("\n".join(self._storing("{0}", word, "{1}")), value.node)

    def solve(
        self, solver: int, exchange: int, arguments: Sequence[Vector], count: int
    ) -> list[Vector]:
        """Call, for each row, the function whose address is in the word ``solver``."""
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
            lines.append(f"call i32 {{0}}.solver(ptr %spare, ptr %spare, ptr {words})")
        for k in range(count):
            lines += self._loading(f"{{0}}.out{k}", exchange + k)
        return _results(lines, arguments, count)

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
    return f"{name} = getelementptr double, ptr %row{lane}, i64 {word}"


def _argument(module: Module, name: str, index: int) -> str:
    return f"{name}.place = getelementptr {module.real}, ptr %arguments, i64 {index}"


def _taking(module: Module, name: str, index: int) -> str:
    return f"{_argument(module, name, index)}\n{name} = load {module.real}, ptr {name}.place"


def _giving(module: Module, name: str, index: int, value: str) -> str:
    return f"{_argument(module, name, index)}\nstore {module.real} {value}, ptr {name}.place"


def load_argument(module: Module, index: int) -> Vector:
    return Vector(module, module.node(_taking(module, "{0}", index), latency=_LOAD_LATENCY))


def store_argument(index: int, value: Vector) -> Node:
    return value.module.node(_giving(value.module, "{0}", index, "{1}"), value.node)


def call_function(name: str, arguments: Sequence[Vector], count: int) -> list[Vector]:
    """Call a function of the module. It finds its arguments, and puts its results after them."""
    module, first = arguments[0].module, len(arguments)
    lines = [_giving(module, f"{{0}}.in{k}", k, f"{{{k + 1}}}") for k in range(first)]
    lines.append(f"call void @{name}(ptr %arguments)")
    lines += [_taking(module, f"{{0}}.out{k}", first + k) for k in range(count)]
    return _results(lines, arguments, count)


def _results(lines: list[str], arguments: Sequence[Vector], count: int) -> list[Vector]:
    """Make one node of a whole call, so that no other comes between it and its results."""
    module = arguments[0].module
    call = module.node("\n".join(lines), *(argument.node for argument in arguments))
    texts = (f"{{0}} = bitcast {module.real} {{1}}.out{k} to {module.real}" for k in range(count))
    return [Vector(module, module.node(text, call, repeated=True)) for text in texts]
