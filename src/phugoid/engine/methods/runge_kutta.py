"""Explicit Runge-Kutta methods, each given by a table of coefficients."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral

import casadi
import numpy as np
from casadi import SX

from phugoid.engine.methods.base import (
    TINY,
    Method,
    RoughState,
    StepResult,
    StepStart,
    combine,
    deviation_from_chord,
    largest,
    waypoints_on,
)
from phugoid.engine.methods.conditions import HIGHEST_CHECKED, orders_met, trees_by_order
from phugoid.engine.methods.interpolants import coefficient_count, interpolated_step
from phugoid.errors import InputError
from phugoid.math import FloatArray

Row = Sequence[float]

# Coefficients typed to 12 digits still pass.
_SUM_TOLERANCE = 1e-11
# Every stage is compiled into straight-line code.
_MOST_STAGES = 50
# Stages before this fraction of the step lie too near its start to serve as waypoints.
_FIRST_WAYPOINT = 0.1
# Fewer interior stages than this say too little about the path within a step.
_LEAST_WAYPOINTS = 4
# For steps longer than this many time constants, DOP853's estimate is up to 100 times too small and
# even passes through zero...
_BLIND_FROM = 3.5
# ...and its interpolant is then off by up to this many gaps between its last two stages.
_MOST_GAPS = 5.0
# Any estimate passes through zero for some long step. For a fifth-order pair, this fraction of the
# gap times the stiffness squared is a second one, which also bounds long steps under a drag
# that grows with the square of the speed: there the first is ten times too small.
_GAP_FRACTION = 0.007
# The gap can vanish with the first estimate, as when a canopy fills in one step. A third comes from
# the interpolant's term of fourth order; in a decay, it equals the first with 0.043 in this place.
_QUARTIC_FRACTION = 0.02
# Squaring makes DOP853's estimate tiny wherever it nears zero by chance, as for one pulse in a
# thousand. The coarse one squared is of the same order, and this fraction of it is seldom larger.
_COARSE_FRACTION = 0.01
# Sums of coefficients below this are zero but for round-off.
_CANCELLED = 1e-13


@dataclass(frozen=True, kw_only=True)
class Tableau(Method):
    """An explicit Runge-Kutta method. Its order conditions are checked when it is made.

    Give it to a run as ``method=``. Without an error estimate, its step is controlled by step
    doubling. The rate at the end of the step is always evaluated, since the next step starts from
    it. Rows of ``b_low``, ``error``, ``extra_stages`` and ``dense`` count it as the stage after the
    last of ``a``.

    Parameters
    ----------
    a
        For each stage, the weights of the earlier ones. The first row is empty. A stage's time
        follows from the sum of its row.
    b
        Weights of the result.
    order
        Of the result. It is checked up to 10, so give the coefficients to 12 digits or more.
    name
        What results and messages call it.
    b_low
        Weights of an embedded result of another order. A shorthand for ``error``.
    error, power
        Weights of the error estimate, and the power of the step that it follows: by default the
        one that the order conditions give.
    coarse_error
        Weights of a second estimate of lower order, which sharpens the first, as in DOP853.
    extra_stages, dense
        Stages that only the interpolant needs, and its terms beyond the cubic through the ends:
        the weights of ``s^2 (1-s)^2`` times 1, ``s``, ``s (1-s)``, ``s^2 (1-s)`` and so on. By
        default an interpolant of the method's order is made from further evaluations.

    Raises
    ------
    InputError
        If a row has the wrong length or sum, or an order condition fails.

    Examples
    --------
    Heun's method, with Euler's as the embedded one:

    >>> heun = Tableau(a=[[], [1.0]], b=[0.5, 0.5], b_low=[1.0, 0.0], order=2)
    >>> heun.error_power, round(heun.stability_limit, 2)
    (2, 2.0)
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
        self._check_rows()
        if self.b_low:
            difference = tuple(x - y for x, y in zip((*self.b, 0), self.b_low, strict=False))
            object.__setattr__(self, "error", difference)
        if not isinstance(self.order, Integral) or not 1 <= self.order <= len(self.b):
            raise InputError(
                f"Tableau {self.name!r} has {len(self.b)} stages, so its order is a whole number "
                f"from 1 to {len(self.b)}, not {self.order!r:.20}."
            )
        object.__setattr__(self, "order", int(self.order))
        self._check_order_conditions()

    def _check_rows(self) -> None:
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

    def _check_order_conditions(self) -> None:
        """Check the result and the error estimate, and fill in the ``power`` of that."""
        # The power of a sharpened estimate is not that of either row.
        finds_power = bool(self.error) and not self.coarse_error
        highest = min(self.order + 1 if finds_power else self.order, HIGHEST_CHECKED)
        trees = trees_by_order([*self.a, self.b], highest)
        met = orders_met(trees, self.b, 1)
        if met < min(self.order, highest):
            raise InputError(
                f"Tableau {self.name!r} meets the order conditions up to order {met}, not "
                f"{self.order}. Check a and b against their source; give at least 12 digits."
            )
        if finds_power:
            power = orders_met(trees, self.error, 0) + 1
            if self.order + 1 < power or not any(self.error):
                raise InputError(
                    f"The error estimate of tableau {self.name!r} is zero to order {power - 1}, so "
                    "it would miss the error. Check it, or leave it out to use step doubling."
                )
            object.__setattr__(self, "power", self.power or power)

    @property
    def error_power(self) -> int:
        if not self.error:
            return 0
        return self.power or self.order

    @property
    def dense_count(self) -> int:
        return 2 + len(self.dense) if self.dense else coefficient_count(self.order)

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
        """The largest step times decay rate at which a decaying motion does not grow."""
        # Take a unit step of y' = root y for many roots. No method of s stages gets beyond 2 s².
        roots = -np.linspace(0, 2.1 * len(self.b) ** 2, 20_000)[1:]
        stages: list[FloatArray] = []
        for row in (*self.a, self.b):
            mean = sum(weight * stage for weight, stage in zip(row, stages, strict=True))
            stages.append(1 + roots * mean)
        grows = np.abs(stages[-1]) > 1
        return float(-roots[np.argmax(grows)])

    def cost(self, rates: int, states: int) -> float:
        rows = (*self.a, self.b, self.error, self.coarse_error)
        return len(self.b) * (rates + states) + states * sum(map(np.count_nonzero, rows))

    def step(self, start: StepStart) -> StepResult:
        stages = _TableauStages(start, (*self.a, self.b, *self.extra_stages))
        for row in self.a[1:]:
            stages.add(row)
        stages.add(self.b, fraction=1.0)
        end = stages.points[-1].state
        end_rate = stages.slopes[-1]
        weights = start.weights(end)
        error = self._estimated_error(stages, weights)
        if not self.dense:
            return interpolated_step(start, end, end_rate, error, self.order)

        # The last two stages are close in time, so their difference shows the Jacobian at work.
        last_stage = stages.points[-2]
        gap = largest((end - last_stage.state) * weights)
        rate_gap = largest((end_rate - stages.slopes[-2]) * weights)
        stiffness = casadi.fabs(start.size) * rate_gap / (gap + TINY)
        error = casadi.fmax(error, gap * self._least_error_in_gaps(stiffness, last_stage))

        waypoints = [point for point in stages.points if _FIRST_WAYPOINT < point.fraction < 1]
        for row in self.extra_stages:
            stages.add(row)
        higher = [start.size * stages.mean_rate(row) for row in self.dense]
        if len(higher) == 1:
            quartic = largest(higher[0] * weights)
            to_fifth_order = casadi.sqrt(casadi.sqrt(quartic * start.rtol))
            error = casadi.fmax(error, _QUARTIC_FRACTION * quartic * to_fifth_order)
        dense = _hermite_coefficients(start, end, end_rate, higher)
        if len(waypoints) < _LEAST_WAYPOINTS:
            waypoints = waypoints_on(start.state, end, dense)
        deviation = deviation_from_chord(start.state, end, waypoints)
        return StepResult(end, end_rate, error, dense, waypoints, deviation, stiffness)

    def _estimated_error(self, stages: "_TableauStages", weights: SX) -> SX:
        """Return the embedded estimate, in units of the tolerance."""
        size = casadi.fabs(stages.start.size)
        error = size * largest(stages.mean_rate(self.error) * weights)
        if not self.coarse_error:
            return error
        # Few weights of the coarse result are not zero, and the fine one is known.
        lower = [x - y for x, y in itertools.zip_longest(self.b, self.coarse_error, fillvalue=0)]
        coarse = size * largest((stages.mean_rate(self.b) - stages.mean_rate(lower)) * weights)
        # Hairer, Nørsett and Wanner, Solving ODEs I, section II.10.
        sharp = error * error / (casadi.sqrt(error * error + 0.01 * coarse * coarse) + TINY)
        return casadi.fmax(sharp, _COARSE_FRACTION * stages.start.rtol * coarse * coarse)

    def _least_error_in_gaps(self, stiffness: SX, last_stage: RoughState) -> SX:
        """Return a floor for a long step's estimate, in gaps from its last stage to its end."""
        if self.coarse_error:
            return casadi.fmin(2 * (stiffness - _BLIND_FROM), _MOST_GAPS)
        if last_stage.fraction != 1:  # between stages at different times, the gap is motion
            return SX(0)
        return _GAP_FRACTION * stiffness * stiffness


class _TableauStages:
    """The stages of one step, as far as they are taken.

    Attributes
    ----------
    start
        That of the step.
    points, slopes
        Each stage's state, and the rates there.
    """

    def __init__(self, start: StepStart, rows: Sequence[Row]) -> None:
        self.start = start
        self._rows = rows  # of all the stages that there will be
        self.points = [RoughState(0.0, start.state)]
        self.slopes = [start.rate]

    def add(self, row: Row, fraction: float | None = None) -> None:
        """Take the next stage, by default at the fraction of the step that its row sums to."""
        if fraction is None:
            fraction = round(math.fsum(row), 14)
        start = self.start
        state = start.state + start.size * self.mean_rate(row)
        self.points.append(RoughState(fraction, state))
        self.slopes.append(start.rates(start.time + fraction * start.size, state))

    def mean_rate(self, row: Row) -> SX:
        """Weigh the stages' rates.

        A position's rates are velocities, themselves sums of accelerations. Summing those directly
        gives the same result, and spares the stages' velocities unless the forces need them.
        """
        start = self.start
        total = combine(row, self.slopes)
        if start.velocities:
            positions = list(start.velocities)
            velocities = list(start.velocities.values())
            of_velocity, of_accelerations = self._position_weights(row)
            gained = start.size * combine(of_accelerations, self.slopes)[velocities]
            total[positions] = of_velocity * start.state[velocities] + gained
        return total

    def _position_weights(self, row: Row) -> tuple[float, list[float]]:
        """Turn weights of the stages' velocities into those of the first and the accelerations."""
        of_velocity = 0.0
        of_accelerations = [0.0] * len(row)
        for weight, stage_row in zip(row, self._rows, strict=False):
            of_velocity += weight
            for earlier, inner_weight in enumerate(stage_row):
                of_accelerations[earlier] += weight * inner_weight
        return _unless_cancelled(of_velocity), [_unless_cancelled(x) for x in of_accelerations]


def _unless_cancelled(weight: float) -> float:
    return 0.0 if abs(weight) < _CANCELLED else weight


def _hermite_coefficients(start: StepStart, end: SX, end_rate: SX, higher: list[SX]) -> list[SX]:
    """Return the dense coefficients of the cubic that matches both ends, plus ``higher`` terms.

    The terms are nested, as ``t0 + s (t1 + (1 - s) (t2 + s (t3 + ...)))``. This multiplies them out
    into powers of ``s``, from the innermost on.
    """
    change = end - start.state
    leaving = start.size * start.rate - change
    nested = [leaving, change - start.size * end_rate - leaving, *higher]
    powers = [nested[-1]]
    for position in reversed(range(len(nested) - 1)):
        if position % 2:  # times 1 - s
            powers = [kept - moved for kept, moved in zip([*powers, 0], [0, *powers], strict=True)]
            powers[0] = powers[0] + nested[position]
        else:  # times s
            powers = [nested[position], *powers]
    return powers
