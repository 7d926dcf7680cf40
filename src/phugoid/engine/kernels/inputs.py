"""What kernels are made from: the words of a row, and formulas to evaluate along a step."""

import itertools
import math
from collections.abc import Mapping, Sequence

import casadi
from casadi import SX

from phugoid.engine.codegen.emit import Words
from phugoid.engine.codegen.graph import straight_line
from phugoid.engine.layout import Positions, RowLayout, sample_fields
from phugoid.engine.methods import Method
from phugoid.engine.methods.instability import StabilityWatch
from phugoid.engine.methods.rosenbrock import Rosenbrock
from phugoid.engine.pulses import SWEEPS
from phugoid.engine.structure import column
from phugoid.engine.system import System

# Rates with more operations than this are called from each stage instead of copied into it.
_INLINED_OPERATIONS = 300
# The time of a stage, start + fraction × size, is compared to this depth.
_TIME_DEPTH = 3


class RowReader:
    """Hands out symbols for words of the row, and lists them in ``reads``.

    The system's own symbols are there from the start.
    """

    def __init__(self, system: System, layout: RowLayout) -> None:
        self.reads: Words = [
            (system.time, sample_fields("time")),
            (system.states, layout.state),
            (system.step_constants, layout.step_constants()),
        ]

    def words(self, positions: Positions) -> SX:
        """Return a column of symbols for these words."""
        symbols = SX.sym("word", len(positions))
        self.reads.append((symbols, positions))
        return symbols

    def field(self, name: str) -> SX:
        """Return a symbol for a field of the `records.SampleRecord`."""
        return self.words(sample_fields(name))


class MotionFunction:
    """Formulas as a function of the time and the state, to evaluate at other times and states.

    ``further`` lists the symbols that they may use beside the system's.
    """

    def __init__(self, name: str, system: System, formulas: SX, further: Sequence[SX] = ()) -> None:
        used = {symbol.element_hash() for symbol in casadi.symvar(formulas)}
        constants = [*system.step_constants.nonzeros(), *further]
        self._constants = column(symbol for symbol in constants if symbol.element_hash() in used)
        symbols = casadi.vertcat(system.moving, self._constants)
        self._function = straight_line(name, symbols, formulas)
        self.operations: int = self._function.n_instructions() - symbols.numel() - formulas.numel()
        if self.operations > _INLINED_OPERATIONS:
            self._function = straight_line(name, symbols, formulas, called=True)

    def __call__(self, time: SX, state: SX) -> SX:
        return self._function(casadi.vertcat(time, state, self._constants))


class RatesAndWatched:
    """The rates, and by name the other formulas that a step looks at along its way.

    A step looks at those where its stages take the rates, and they have most of their work in
    common. Copied into the stages, they share it anyway. Called, they share one call.
    """

    def __init__(self, system: System, rates: SX, watched: Mapping[str, SX]) -> None:
        self._functions = {"rates": MotionFunction("rates", system, rates)}
        self._joint = None
        if self._functions["rates"].operations <= _INLINED_OPERATIONS:
            self._functions |= {k: MotionFunction(k, system, x) for k, x in watched.items()}
            return
        parts = {"rates": rates, **watched}
        self._joint = MotionFunction("stage", system, casadi.vertcat(*parts.values()))
        ends = itertools.accumulate((part.numel() for part in parts.values()), initial=0)
        self._rows = dict(zip(parts, itertools.pairwise(ends), strict=True))
        # By the nodes of a state. The state is kept too, so that no other node takes their hashes.
        self._calls: dict[tuple[int, ...], tuple[SX, SX, SX]] = {}

    def at(self, name: str, time: SX, state: SX) -> SX:
        """Return ``"rates"``, or one of the watched formulas, at a time and a state."""
        if self._joint is None:
            return self._functions[name](time, state)
        first, last = self._rows[name]
        if first == last:
            return SX(0, 1)
        key = tuple(entry.element_hash() for entry in state.nonzeros())
        if key not in self._calls or not casadi.is_equal(self._calls[key][0], time, _TIME_DEPTH):
            self._calls[key] = time, state, self._joint(time, state)
        return self._calls[key][2][first:last]


def widest_sweep(system: System, heralds: list[int], low: SX, high: SX) -> SX:
    """Return the greatest of the `SWEEPS` of some heralds, from the range of each of all."""
    widest = SX(0)
    for herald in heralds:
        sweep = SWEEPS[system.herald_roles[herald]](low[herald], high[herald])
        # A branch that is not taken may hold NaN.
        widest = casadi.fmax(widest, casadi.if_else(sweep < math.inf, sweep, 0))
    return widest


def scanned_heralds(system: System, method: Method, tracked: list[int]) -> list[list[int]]:
    """Return the heralds that scans must heed for each tracked value.

    Error control has heeded them already, so only a method that may take a fixed step has any.
    """
    may_be_fixed = isinstance(method, StabilityWatch | Rosenbrock)
    return [system.followed_heralds[position] if may_be_fixed else [] for position in tracked]


def rate_operations(system: System) -> int:
    """Return the number of operations in the rates of the costliest phase."""
    return max(MotionFunction("rates", system, rates).operations for rates in system.rates)
