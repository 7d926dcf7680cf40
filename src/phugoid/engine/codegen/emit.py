"""Writes a kernel as LLVM IR: ``void kernel(double **rows, int64 count)``.

Each row is the memory of one sample. A kernel reads words of the rows into lanes, computes, and
writes words back, so any samples can share a call, wherever they are in their runs.
"""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import casadi
from casadi import SX

from phugoid.engine.codegen.graph import Graph, straight_line
from phugoid.engine.codegen.listing import NEVER, Listing
from phugoid.engine.codegen.transfers import RowGroup, call_function, load_argument, store_argument
from phugoid.engine.codegen.translation import Translation
from phugoid.engine.codegen.vector import Module, Node, Vector
from phugoid.engine.methods.linear import NUMERIC_CALL

Words: TypeAlias = list[tuple[SX, Iterable[int]]]
"""Expressions, each with the positions of its entries in a row."""


@dataclass
class Kernel:
    """What a kernel reads and writes.

    Attributes
    ----------
    reads
        Symbols, with the words that hold their values.
    writes
        Formulas of those, with the words that they go to.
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
    """Return the LLVM IR of a kernel that works on ``lanes`` samples at once."""
    symbols, read_words = _flatten(kernel.reads)
    # The first section is always written, and each further one under its condition.
    sections = [_flatten(kernel.writes)] + [_flatten(words) for _, words in kernel.optional]
    formulas = [values for values, _ in sections] + [condition for condition, _ in kernel.optional]
    graph = Graph(straight_line("kernel", symbols, casadi.vertcat(*formulas)))
    callees = [function for function in graph.callees() if function.name() != NUMERIC_CALL]
    module = Module(lanes)
    rows = RowGroup(module)

    # Calls share one array. A model's constants, which may be hundreds, go into it only once, and
    # lie beyond what each call overwrites.
    constants = {each.name(): graph.constant_arguments(each.name()) for each in callees}
    first_constant = max((each.nnz_in() + each.nnz_out() for each in callees), default=1)
    kept = sorted({value for by_position in constants.values() for value in by_position.values()})
    places = {value: first_constant + number for number, value in enumerate(kept)}

    def load(index: int) -> Vector:
        return rows.load(read_words[index])

    def call(function: casadi.Function, arguments: list[Vector]) -> list[Vector]:
        if function.name() == NUMERIC_CALL:
            return rows.solve(kernel.solver, kernel.exchange, arguments, function.nnz_out())
        own = constants[function.name()]
        changing = [value for position, value in enumerate(arguments) if position not in own]
        stored = [store_argument(places[value], arguments[k]) for k, value in own.items()]
        return call_function(module, function.name(), changing, function.nnz_out(), stored)

    translation = Translation(module, graph, load, call, approximate=kernel.approximate)
    results = map(translation.result, itertools.count())  # in the order of ``formulas``
    always, *optional = [{word: next(results) for word in words} for _, words in sections]

    listing = Listing(f"void @{name}(ptr %rows, i64 %count)")
    listing.lines += rows.begin_loop(first_constant + len(places))
    read = set(read_words)
    # What one optional section computes is unknown to the next, so what they share comes first.
    shared = listing.shared([value.node for value in values.values()] for values in optional)
    # They must also still see what the row held at first.
    overwritten = [rows.load(word).node for word in always if word in read]
    _write_section(listing, rows, always, read, shared + overwritten)
    for values in optional:
        condition = next(results)
        with listing.only_if(condition.compare("une", 0.0).any()):
            _write_section(listing, rows, values, read)
    listing.lines += rows.end_loop()

    functions = []
    for callee in callees:
        own = constants[callee.name()]
        functions += _define(module, callee, {k: places[value] for k, value in own.items()})
    return "\n".join([NEVER, *module.preamble(), *functions, *listing.ended()])


def _write_section(
    listing: Listing,
    rows: RowGroup,
    values: dict[int, Vector],
    read: set[int],
    further: Sequence[Node] = (),
) -> None:
    """Compute values and ``further`` nodes, and store the values in their words.

    A word that is also ``read`` must keep its old value until all of those are known.
    """
    stores = {word: rows.store(word, value) for word, value in values.items()}
    first = [value.node if word in read else stores[word] for word, value in values.items()]
    listing.write([*first, *further])
    listing.write(stores.values())


def _flatten(words: Words) -> tuple[SX, list[int]]:
    """Return the expressions as one column, and the word of each entry."""
    values = casadi.vertcat(SX(0, 1), *(casadi.vec(value) for value, _ in words))
    positions = [int(position) for _, places in words for position in places]
    assert values.numel() == len(positions)
    return casadi.densify(values), positions


def _define(module: Module, function: casadi.Function, constants: dict[int, int]) -> list[str]:
    """Write a function that takes its arguments, then returns its results, in one array.

    ``constants`` gives, by their position, the places of the arguments that lie apart.
    """
    changing = [position for position in range(function.nnz_in()) if position not in constants]
    places = constants | {position: place for place, position in enumerate(changing)}
    translation = Translation(module, Graph(function), lambda k: load_argument(module, places[k]))
    listing = Listing(f"internal void @{function.name()}(ptr noalias %arguments) noinline")
    first = len(changing)
    results = range(function.nnz_out())
    listing.write([store_argument(first + k, translation.result(k)) for k in results])
    return listing.ended()
