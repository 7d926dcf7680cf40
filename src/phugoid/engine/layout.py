"""Where everything lies in the row of memory that belongs to one sample."""

from collections.abc import Sequence

import casadi
import numpy as np
from numpy.typing import NDArray

from phugoid.engine.driver import records as r
from phugoid.engine.methods import Method
from phugoid.engine.methods.linear import LARGEST_SYMBOLIC_BLOCK, exchange_words
from phugoid.engine.system import System

Positions = NDArray[np.int64]

_LINE_WORDS = 8


def padded(words: int) -> int:
    """Round up to an odd number of cache lines, so that runs this long share no cache set."""
    return (-(-words // _LINE_WORDS) | 1) * _LINE_WORDS


def sample_fields(*names: str) -> Positions:
    """Return the positions of fields of `records.FLIGHT`."""
    return np.array([r.word(r.FLIGHT, name) for name in names])


class RowLayout:
    """Positions in a row, in words. Each region is an array of the positions of its entries.

    The first ``fresh`` words are copied from a template for every sample. Extremes come last, so
    that kernels which do not touch them stay the same whatever is tracked.
    """

    def __init__(self, system: System, methods: Sequence[Method], tracked: int) -> None:
        equations, count = system.equations, system.states.numel()
        guards = system.guards.numel()
        self.size = r.words(r.FLIGHT)
        # Each rate follows its state, so that the driver accepts a step with one copy.
        self.state, self.rate = self._take(count), self._take(count)
        self.modes = self._take(equations.modes.size)
        self.variables = np.concatenate([self.state, self.modes])
        self.parameters = self._take(equations.parameters.size)
        self.controls, self.atol = self._take(equations.controls.size), self._take(count)
        self.coefficients = [self._take(each.coefficients.numel()) for each in system.lookups]
        self.watch = self._take(guards)
        self._locators = self._take(len(system.locators), r.words(r.LOCATOR))
        self._guards = self._take(guards, r.words(r.GUARD))
        self.memory = self._take(methods[0].memory_size(count))
        self.fresh = self.size

        self.end, self.end_rate, self.start = (self._take(count) for _ in range(3))
        self.bend_count = max(method.bend_count for method in methods)
        self.bends = self._take(self.bend_count * count)
        self.near, self.fits = self._take(guards), self._take(guards * r.FIT_WORDS)
        self.observed = self._take(system.reported.size)
        self.exchange, (self.exchange_arguments, words) = self.size, _exchange(system, methods)
        self.solves_numerically = words > 0
        self.size += words
        self._extremes = self._take(tracked, r.EXTREME_WORDS)
        self.size = padded(self.size)

    def _take(self, count: int, stride: int = 1) -> Positions:
        self.size += count * stride
        return np.arange(self.size - count * stride, self.size, stride)

    def guard(self, field: str) -> Positions:
        return self._guards + r.word(r.GUARD, field)

    def locator(self, *fields: str) -> Positions:
        return _fields(self._locators, r.LOCATOR, fields)

    def extreme(self, *fields: str) -> Positions:
        return _fields(self._extremes, r.EXTREME, fields)

    def extreme_fits(self) -> Positions:
        return np.add.outer(self._extremes + r.words(r.EXTREME), np.arange(r.FIT_WORDS)).ravel()

    def held(self) -> Positions:
        """Return the positions of `System.held`."""
        cells, edges = (
            self.locator("origin", "width", "inverse_width"),
            self.locator("lower", "upper"),
        )
        return np.concatenate(
            [self.modes, self.parameters, self.controls, cells, *self.coefficients, edges]
        )

    def offsets(self) -> dict[str, int]:
        """Return the start of each region that the driver addresses."""
        named = ["state", "rate", "start", "end", "end_rate", "bends", "watch", "near", "fits"]
        regions = {name: getattr(self, name) for name in named}
        regions |= {"guards": self._guards, "locators": self._locators, "extremes": self._extremes}
        return {name: int(region[0]) if len(region) else 0 for name, region in regions.items()}


def _fields(starts: Positions, record: np.dtype[np.void], fields: Sequence[str]) -> Positions:
    return np.add.outer(starts, [r.word(record, field) for field in fields]).ravel()


def _exchange(system: System, methods: Sequence[Method]) -> tuple[int, int]:
    implicit = any(method.stability_limit == np.inf for method in methods)
    if not implicit or system.states.numel() <= LARGEST_SYMBOLIC_BLOCK:
        return 0, 0
    needs = [exchange_words(casadi.jacobian_sparsity(f, system.states)) for f in system.rates]
    arguments = max(first for first, _ in needs)
    return arguments, arguments + max(total - first for first, total in needs)
