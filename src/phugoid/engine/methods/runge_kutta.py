"""Explicit Runge-Kutta methods, each given by a table of coefficients."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import casadi
import numpy as np
from casadi import SX

from phugoid.engine.methods.base import (
    Method,
    Step,
    StepStart,
    combine,
    largest,
    stray_from_chord,
    waypoints_on,
)
from phugoid.engine.methods.conditions import HIGHEST_CHECKED, orders_met, trees_by_order
from phugoid.engine.methods.interpolants import bend_count, interpolated_step
from phugoid.errors import InputError

Row = Sequence[float]

# Coefficients typed to 12 digits still pass.
_SUM_TOLERANCE = 1e-11
# Fewer interior stages than this say too little about the path within a step.
_LEAST_WAYPOINTS = 4
_MOST_STAGES = 50
# Keeps quotients of vanishing norms finite.
_TINY = 1e-150
# For steps longer than this many time constants, DOP853's estimate is up to 100 times too small and
# even passes through zero. Its interpolant is then off by a few gaps between its last stages.
_BLIND_FROM, _MOST_GAPS = 3.5, 5.0
# Any estimate passes through zero for some long step. For a fifth-order pair, this share of the gap
# times the stiffness squared is a second one, which seldom exceeds the first unless that is fooled.
_GAP_SHARE = 0.003
# Squaring makes DOP853's estimate tiny wherever it nears zero by chance, as for one pulse in a
# thousand. The coarse one squared is of the same order, and this share of it is seldom the larger.
_COARSE_SHARE = 0.01
# Sums of coefficients below this are zero but for rounding.
_CANCELLED = 1e-13


@dataclass(frozen=True, kw_only=True)
class Tableau(Method):
    """An explicit Runge-Kutta method. Its order conditions are checked when it is made.

    The rate at the end of the step is always evaluated, since the next step starts from it. Rows
    of ``error``, ``extra_stages`` and ``dense`` count it as the stage after the last of ``a``.

    Attributes
    ----------
    a
        For each stage, the weights of the earlier ones. The first row is empty.
    b
        Weights of the result.
    b_low
        Weights of an embedded result of another order. A shorthand for ``error``.
    error, power
        Weights of the error estimate, and the power of the step that it follows: by default the
        one that the order conditions give.
    coarse_error
        Weights of a second estimate of lower order, which sharpens the first, as in DOP853.
    extra_stages, dense
        Stages that only the interpolant needs, and its terms beyond the cubic through the ends:
        the weights of ``s^2 (1-s)^2`` times 1, ``s``, ``s (1-s)``, ``s^2 (1-s)`` and so on.
    """

    a: Sequence[Row]
    b: Row
    order: int
    name: str = "tableau"
    b_low: Row = ()
    error: Row = ()
    power: int = 0
    coarse_error: Row = ()
    extra_stages: Sequence[Row] = ()
    dense: Sequence[Row] = ()

    def __post_init__(self) -> None:
        # Plain tuples, so that a tableau is hashable and its repr is complete.
        for name in ("b", "b_low", "error", "coarse_error"):
            object.__setattr__(self, name, tuple(map(float, getattr(self, name))))
        for name in ("a", "extra_stages", "dense"):
            rows = tuple(tuple(map(float, row)) for row in getattr(self, name))
            object.__setattr__(self, name, rows)
        stages = len(self.b)
        if [len(row) for row in self.a] != list(range(stages)) or not 0 < stages <= _MOST_STAGES:
            raise InputError(
                f"Tableau {self.name!r} needs one row of a for each weight in b (at most "
                f"{_MOST_STAGES}), with 0, 1, 2, ... entries: only those left of the diagonal."
            )
        if len(self.b_low) not in (0, stages, stages + 1) or len(self.error) > stages + 1:
            raise InputError(
                f"In tableau {self.name!r}, b_low or error needs a weight for each of the {stages} "
                "stages, and at most one more for the rate at the end."
            )
        for name, total in (("b", 1), ("b_low", 1), ("error", 0)):
            weights = getattr(self, name)
            if weights and not abs(math.fsum(weights) - total) < _SUM_TOLERANCE:
                raise InputError(
                    f"In tableau {self.name!r}, {name} sums to {math.fsum(weights):.12g}, "
                    f"not {total}. Check it against its source."
                )
        if self.b_low:
            difference = tuple(x - y for x, y in zip((*self.b, 0), self.b_low, strict=False))
            object.__setattr__(self, "error", difference)
        self._check_order()

    def _check_order(self) -> None:
        if not isinstance(self.order, int) or not 1 <= self.order <= len(self.b):
            raise InputError(
                f"Tableau {self.name!r} has {len(self.b)} stages, so its order is a whole number "
                f"from 1 to {len(self.b)}, not {self.order!r:.20}."
            )
        sharpened = bool(self.coarse_error)  # its power is not that of either row
        highest = min(self.order + (bool(self.error) and not sharpened), HIGHEST_CHECKED)
        trees = trees_by_order([*self.a, self.b], highest)
        if (met := orders_met(trees, self.b, 1)) < min(self.order, highest):
            raise InputError(
                f"Tableau {self.name!r} meets the order conditions up to order {met}, not "
                f"{self.order}. Check a and b against their source; give at least 12 digits."
            )
        if self.error and not sharpened:
            power = orders_met(trees, self.error, 0) + 1
            if self.order + 1 < power or not any(self.error):
                raise InputError(
                    f"The error estimate of tableau {self.name!r} is zero to order {power - 1}, so "
                    "it would miss the error. Check it, or leave it out to use step doubling."
                )
            object.__setattr__(self, "power", self.power or power)

    @property
    def error_power(self) -> int:
        return (self.power or self.order) if self.error else 0

    @property
    def bend_count(self) -> int:
        return 2 + len(self.dense) if self.dense else bend_count(self.order)

    @property
    def evaluations(self) -> int:
        return len(self.b)

    def bare(self) -> "Tableau":
        used = len(np.trim_zeros(self.b, "b"))
        if self.dense or used == len(self.b):
            return self
        return replace(self, a=self.a[:used], b=self.b[:used], b_low=(), error=(), coarse_error=())

    @functools.cached_property
    def stability_limit(self) -> float:
        decay = -np.linspace(0, 2.1 * len(self.b) ** 2, 20_000)[1:]
        stages: list[np.ndarray] = []
        for row in (*self.a, self.b):
            stages.append(1 + decay * sum(w * k for w, k in zip(row, stages, strict=True)))
        return float(-decay[np.argmax(np.abs(stages[-1]) > 1)])

    def cost(self, rates: int, states: int) -> float:
        rows = (*self.a, self.b, self.error, self.coarse_error)
        return len(self.b) * (rates + states) + states * sum(map(np.count_nonzero, rows))

    def step(self, start: StepStart) -> Step:
        size, slopes, points = start.size, [start.rate], [(0.0, start.state)]

        def mean_rate(row: Row) -> SX:
            return self._mean_rate(row, slopes, start)

        def add_stage(row: Row, share: float) -> None:
            points.append((share, start.state + size * mean_rate(row)))
            slopes.append(start.rates(start.time + share * size, points[-1][1]))

        for row in self.a[1:]:
            add_stage(row, round(math.fsum(row), 14))
        add_stage(self.b, 1.0)
        end, end_rate = points[-1][1], slopes[-1]
        weights = start.weights(end)
        error = self._error(mean_rate, start, weights)
        if not self.dense:
            return interpolated_step(start, end, end_rate, error, self.order)
        # The last two stages are close in time, so their difference shows the Jacobian at work.
        gap = largest((end - points[-2][1]) * weights)
        stiffness = casadi.fabs(size) * largest((end_rate - slopes[-2]) * weights) / (gap + _TINY)
        if self.coarse_error:
            gaps = casadi.fmin(2 * (stiffness - _BLIND_FROM), _MOST_GAPS)
        else:
            # Between stages at different times, the gap is motion and not error.
            gaps = _GAP_SHARE * (points[-2][0] == 1) * stiffness * stiffness
        error = casadi.fmax(error, gap * gaps)
        waypoints = [point for point in points if 0.1 < point[0] < 1]
        for row in self.extra_stages:
            add_stage(row, round(math.fsum(row), 14))
        higher = [size * mean_rate(row) for row in self.dense]
        bends = hermite_bends(start, end, end_rate, higher)
        if len(waypoints) < _LEAST_WAYPOINTS:
            waypoints = waypoints_on(start.state, end, bends)
        stray = stray_from_chord(start.state, end, waypoints)
        return Step(end, end_rate, error, bends, waypoints, stray, stiffness)

    def _mean_rate(self, row: Row, slopes: Sequence[SX], start: StepStart) -> SX:
        """Weigh the stages' rates.

        A position's rates are velocities, themselves sums of accelerations. Summing those directly
        gives the same result, and spares the stages' velocities unless the forces need them.
        """
        total = combine(row, slopes)
        if start.velocities:
            positions, velocities = list(start.velocities), list(start.velocities.values())
            twice = np.zeros(len(row) + 1)
            for weight, stage in zip(row, (*self.a, self.b, *self.extra_stages), strict=False):
                twice[[-1, *range(len(stage))]] += weight * np.array([1.0, *stage])
            *weights, share = np.where(np.abs(twice) < _CANCELLED, 0.0, twice).tolist()
            change = start.size * combine(weights, slopes)[velocities]
            total[positions] = share * start.state[velocities] + change
        return total

    def _error(self, mean_rate: Callable[[Row], SX], start: StepStart, weights: SX) -> SX:
        size = casadi.fabs(start.size)
        error = size * largest(mean_rate(self.error) * weights)
        if not self.coarse_error:
            return error
        # Few weights of the coarse result are not zero, and the fine one is known.
        lower = [x - y for x, y in itertools.zip_longest(self.b, self.coarse_error, fillvalue=0)]
        coarse = size * largest((mean_rate(self.b) - mean_rate(lower)) * weights)
        sharp = error * error / (casadi.sqrt(error * error + 0.01 * coarse * coarse) + _TINY)
        return casadi.fmax(sharp, _COARSE_SHARE * start.rtol * coarse * coarse)


def hermite_bends(start: StepStart, end: SX, end_rate: SX, higher: Sequence[SX] = ()) -> list[SX]:
    """Return the bends of the cubic that matches both ends, plus nested ``higher`` terms."""
    change = end - start.state
    leaving = start.size * start.rate - change
    nested = [leaving, change - start.size * end_rate - leaving, *higher]
    bends = [nested[-1]]
    for position in reversed(range(len(nested) - 1)):
        if position % 2:  # times 1 - s
            bends = [kept - moved for kept, moved in zip([*bends, 0], [0, *bends], strict=True)]
            bends[0] = bends[0] + nested[position]
        else:  # times s
            bends = [nested[position], *bends]
    return bends
