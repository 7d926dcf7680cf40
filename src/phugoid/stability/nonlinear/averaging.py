"""Krylov-Bogolyubov averaging: the slow drift of a motion that oscillates quickly."""

import math
from dataclasses import dataclass

import numpy as np
from casadi import SX

from phugoid.engine import Options, Run, simulate
from phugoid.errors import InputError, NoAnswerError
from phugoid.math import Expression, FloatArray, Name, Numbers
from phugoid.model import Model
from phugoid.stability.arguments import finite, positive
from phugoid.stability.linear.operating_point import OperatingPoint, Where
from phugoid.stability.linear.polynomials import NEGLIGIBLE
from phugoid.stability.nonlinear.expansion import FINE_GRID, PeriodicExpansion, small_parameter
from phugoid.stability.nonlinear.periodic import check_period
from phugoid.stability.nonlinear.transition import TIGHT, TOLERANCE, states_at
from phugoid.stability.verdicts import Verdict

# Points over one period, by order. Each is a copy of the rates in the averaged model, and at order
# 2 every one meets every other, so these are limited by the time to compile.
_GRIDS = {1: (8, 16, 32, 64, 128), 2: (8, 16, 32, 64)}
# The grid, and that the rates are slow, are checked at this many states along the motion.
_CHECKED_STATES = 9
# The times at which the error is measured.
_COMPARED_PER_PERIOD = 16
_MOST_COMPARED = 200_000
_INVERSION_PASSES = 100


@dataclass(frozen=True)
class _RippleMap:
    """The change of variables x = y + μ·u1(y, t), between the original and the slow states."""

    expansion: PeriodicExpansion
    grid_points: int
    mu: float  # zero at order 1, where x is y

    def original(self, run: Run, times: FloatArray) -> FloatArray:
        """Return x along a run of the averaged model, with a row for each time."""
        slow = states_at(run, self.expansion.point.equations.states, times)
        if not self.mu:
            return slow
        return slow + self.mu * self.expansion.ripple(slow, times, self.grid_points)

    def slow_start(self) -> FloatArray:
        """Return y at the point, by fixed-point iteration."""
        point = self.expansion.point
        times = np.array([point.start_time])
        slow = point.state_values
        for _ in range(_INVERSION_PASSES):
            before = slow
            ripple = self.expansion.ripple(before[None], times, self.grid_points)[0]
            slow = point.state_values - self.mu * ripple
            if np.allclose(slow, before, rtol=TOLERANCE, atol=TOLERANCE):
                return np.asarray(slow)
        raise NoAnswerError(
            "The ripple is as large as the motion. Averaging needs a smaller parameter."
        )


@dataclass(frozen=True, repr=False)
class Averaging(Verdict):
    """The averaged system ẏ = μ·A1(y) + μ²·A2(y), with x = y + μ·u1(y, t) at order 2.

    Attributes
    ----------
    conclusion, basis, reason
        As in `Verdict`. The conclusion states the greatest error, as in ``"within 0.002"``.
    model
        The averaged system, with the same names. It is an ordinary `Model`.
    run, direct
        Its motion, and that of the original.
    error
        For each state, the greatest distance between `at` and the original. It is measured, and no
        bound: order k keeps within a multiple of μ^k for a time of the order of 1/μ.
    grid_points
        The number of points over which a period is averaged.
    grid_error
        The fraction by which a far finer grid differs.
    """

    model: Model
    run: Run
    direct: Run
    error: dict[str, float]
    grid_points: int
    grid_error: float
    _ripple_map: _RippleMap

    def at(self, time: Numbers) -> dict[str, float | FloatArray]:
        """Return the approximation to the original states, with the ripple at order 2.

        Parameters
        ----------
        time
            One time or an array of them, in s.

        Returns
        -------
        dict
            Each state by name, with the shape of ``time`` in front of its own.
        """
        times = finite("time", time)
        values = self._ripple_map.original(self.run, times.ravel())
        states = self._ripple_map.expansion.point.equations.states
        return states.unpack(values.reshape(*times.shape, -1))

    def terms(self, states: Numbers, time: float = 0.0) -> dict[str, FloatArray]:
        """Return the terms of the averaged system at one value of the slow states.

        Parameters
        ----------
        states
            The vector y, with the states in the order declared.
        time
            At which u1 is taken, in s.

        Returns
        -------
        dict
            The vectors ``"A1"``, ``"A2"`` and ``"u1"``.
        """
        return self._ripple_map.expansion.means(finite("states", states), time, FINE_GRID)


def average(
    model: Model,
    at: Where = None,
    *,
    parameter: Name,
    period: float,
    until: float,
    order: int = 1,
) -> Averaging:
    """Average ẋ = μ·X1(x, t) + μ²·X2(x, t) over its period, and measure the error, (2.142).

    Parameters
    ----------
    model
        Its rates vanish with μ and repeat in time, and it has no events. `oscillator` brings a
        nearly linear oscillator into that form.
    at
        The start, and the value of μ: a trim, or values by name. By default the declared ones.
    parameter
        The name or symbol of the small parameter μ.
    period
        After which the rates repeat, in s.
    until
        Both systems are simulated to this time and compared, in s.
    order
        1 or 2: the highest power of μ in the averaged rates.

    Returns
    -------
    Averaging
        The averaged model, its run, and its measured error.

    Raises
    ------
    InputError
        If the rates do not vanish with μ, or do not repeat after the period.
    NoAnswerError
        If μ is so large that the ripple cannot be told from the motion.

    Examples
    --------
    The mean of 1 + cos t is 1, so the slow motion is exp(−μt):

    >>> from phugoid import Model
    >>> from phugoid.math import cos, pi
    >>> model = Model()
    >>> x, mu = model.state("x", 1.0), model.parameter("mu", 0.01)
    >>> _ = model.phase("motion", {x: -mu * x * (1 + cos(model.time))})
    >>> found = average(model, parameter=mu, period=2 * pi, until=100)
    >>> round(found.at(100)["x"], 4), round(found.error["x"], 2)
    (0.3679, 0.01)
    """
    if order not in _GRIDS:
        raise InputError("order must be 1 or 2.")
    point = OperatingPoint(model, at)
    states = point.equations.states
    check_period(point, positive("period", period))
    mu = small_parameter(point, parameter)
    expansion = PeriodicExpansion(point, mu, period)
    _check_slow(expansion, point.state_values[None])

    options = point.options | TIGHT
    direct = simulate(model, until=until, **options)
    visited = states_at(direct, states, np.linspace(point.start_time, until, _CHECKED_STATES))
    _check_slow(expansion, visited)
    grid_points, grid_error = _coarsest_grid(expansion, visited, order)

    averaged = _model_with_rates(point, expansion.averaged_rates(order, grid_points))
    ripple_map = _RippleMap(expansion, grid_points, mu.value if order == 2 else 0.0)
    initial = {**(options["initial"] or {}), **states.unpack(ripple_map.slow_start())}
    run = simulate(averaged, until=until, **(options | Options(initial=initial, phase=None)))

    times = _times_to_compare(point.start_time, until, period)
    errors = np.abs(ripple_map.original(run, times) - states_at(direct, states, times))
    error = dict(zip(states.labels, errors.max(axis=0).tolist(), strict=True))
    return Averaging(
        conclusion=f"within {max(error.values()):.3g}",
        basis="numerical",
        reason=f"order {order} against direct integration, up to t = {until:g}. This is no bound.",
        model=averaged,
        run=run,
        direct=direct,
        error=error,
        grid_points=grid_points,
        grid_error=grid_error,
        _ripple_map=ripple_map,
    )


def _check_slow(expansion: PeriodicExpansion, visited: FloatArray) -> None:
    for states in visited:
        terms = expansion.over_period(states, 0.0, FINE_GRID)
        if not np.abs(terms.X0).max() <= NEGLIGIBLE * np.abs(terms.X1).max():
            raise InputError(
                f"The rates must vanish with {expansion.parameter.name!r}. Change to slow "
                "variables first: for an oscillator, average "
                "oscillator(model, parameter=...).model."
            )


def _coarsest_grid(
    expansion: PeriodicExpansion, visited: FloatArray, order: int
) -> tuple[int, float]:
    """Return the coarsest grid that a far finer one confirms, and its relative error."""
    names = ["A1", "A2", "u1"] if order == 2 else ["A1"]
    fine = [expansion.means(states, 0.0, FINE_GRID) for states in visited]
    size = max(np.abs(expansion.over_period(states, 0.0, FINE_GRID).X1).max() for states in visited)
    for count in _GRIDS[order]:
        coarse = [expansion.means(states, 0.0, count) for states in visited]
        pairs = zip(coarse, fine, strict=True)
        difference = max(np.abs(a[name] - b[name]).max() for a, b in pairs for name in names)
        error = float(difference / (size or 1.0))
        if error <= NEGLIGIBLE:
            break
    return count, error


def _model_with_rates(point: OperatingPoint, rates: SX) -> Model:
    states = point.equations.states
    kept = [quantity for quantity in point.model.quantities.values() if quantity.kind != "output"]
    model = point.model.without_phases(f"{point.model.name}, averaged", kept)
    by_state = {name: Expression(rates[entry.span], entry.shape) for name, entry in states.items()}
    model.phase("drift", by_state)
    return model


def _times_to_compare(start: float, end: float, period: float) -> FloatArray:
    """Spread times unevenly, so that they meet every part of a period, and add the end."""
    count = min(math.ceil(abs(end - start) / period + 8) * _COMPARED_PER_PERIOD, _MOST_COMPARED)
    fractions = np.append(np.arange(count) * math.sqrt(2) % 1, 1.0)
    return np.asarray(start + (end - start) * fractions)


def low_thrust_spiral(thrust_ratio: float, angle: Numbers) -> float | FloatArray:
    """Return R0/R after a polar angle, under constant tangential thrust from a circular orbit.

    This is the handbook's averaged solution (Example 9). The orbit must stay nearly circular.

    Parameters
    ----------
    thrust_ratio
        The ratio of the thrust acceleration to gravity at the start.
    angle
        One polar angle or an array of them, in rad from the start.

    Returns
    -------
    float or ndarray
        The starting radius over that at each angle.

    Raises
    ------
    InputError
        For an angle at or past 1/(4·thrust_ratio), where the vehicle escapes.

    Examples
    --------
    >>> from math import pi
    >>> round(float(low_thrust_spiral(0.009 / pi, 10 * pi)), 6)  # √(1 − 0.36)
    0.8
    """
    mu = float(finite("thrust_ratio", thrust_ratio))
    angles = finite("angle", angle)
    remaining = 1 - 4 * mu * angles
    if (remaining <= 0).any():
        raise InputError(f"The averaged spiral ends at an angle of {1 / (4 * mu):g} rad: escape.")
    return np.sqrt(remaining) + 2 * mu * remaining**0.75 * np.sin(angles)
