"""What kernels are made from: the words of a row, and formulas to evaluate along a step."""

import casadi
from casadi import SX

from phugoid.engine.codegen.emit import Words
from phugoid.engine.codegen.graph import straight_line
from phugoid.engine.layout import Positions, RowLayout, sample_fields
from phugoid.engine.system import System, column

# Rates with more operations than this are called from each stage instead of copied into it.
_INLINED_OPERATIONS = 300


class Reader:
    """Hands out symbols for words of the row, and keeps the list of them."""

    def __init__(self, system: System, layout: RowLayout) -> None:
        self.reads: Words = [
            (system.time, sample_fields("time")),
            (system.states, layout.state),
            (system.held, layout.held()),
        ]

    def __call__(self, positions: Positions) -> SX:
        self.reads.append((SX.sym("word", len(positions)), positions))
        return self.reads[-1][0]

    def fields(self, *names: str) -> list[SX]:
        return [self(sample_fields(name)) for name in names]


class Formulas:
    """Formulas of the time and state, to evaluate at other times and states."""

    def __init__(self, name: str, system: System, formulas: SX) -> None:
        used = {symbol.element_hash() for symbol in casadi.symvar(formulas)}
        self._held = column(x for x in system.held.nonzeros() if x.element_hash() in used)
        symbols = casadi.vertcat(system.moving, self._held)
        self._function = straight_line(name, symbols, formulas)
        self.operations: int = self._function.n_instructions() - symbols.numel() - formulas.numel()
        if self.operations > _INLINED_OPERATIONS:
            self._function = straight_line(name, symbols, formulas, called=True)

    def __call__(self, time: SX, state: SX) -> SX:
        return self._function(casadi.vertcat(time, state, self._held))


def rate_operations(system: System) -> int:
    return max(Formulas("rates", system, rates).operations for rates in system.rates)
