"""Krylov-Bogolyubov averaging: the slow drift of a motion that oscillates quickly."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any

import casadi
import numpy as np
from casadi import SX

from phugoid.display import described
from phugoid.engine import Options, Run, simulate
from phugoid.errors import InputError, NoAnswerError
from phugoid.math import Expression, FloatArray, Value, array, atan2, cos, hypot, sin, sqrt
from phugoid.model import Model
from phugoid.solve import Batched
from phugoid.stability.linear.operating_point import Point, Where
from phugoid.stability.linear.polynomials import NEGLIGIBLE
from phugoid.stability.nonlinear.equilibria import check_autonomous
from phugoid.stability.nonlinear.periodic import check_period, power_terms, small_parameter
from phugoid.stability.nonlinear.transition import TIGHT, TOLERANCE
from phugoid.stability.verdicts import Verdict, finite, positive

# Points over one period. Each is a copy of the rates in the averaged model, and at order 2 every
# one meets every other, so these are limited by the time to compile.
_GRIDS = {1: (8, 16, 32, 64, 128), 2: (8, 16, 32, 64)}
_FINE_GRID = 512
_CHECKED_STATES, _COMPARED_PER_PERIOD, _MOST_COMPARED = 9, 16, 200_000
_INVERSION_PASSES = 100


class _Fields:
    """X0, X1, X2 and ∂X1/∂x over one period, for rates X0 + μ·X1 + μ²·X2."""

    def __init__(self, point: Point, symbol: SX, period: float) -> None:
        self.point, self.period = point, period
        self.terms = power_terms(point.rates, symbol, 2)
        slopes = casadi.jacobian(self.terms[1], point.states)
        self._evaluate = Batched(point.symbols, *self.terms, slopes)

    def sampled(self, states: FloatArray, time: float, count: int) -> list[FloatArray]:
        shift = np.tile(states - self.point.row[self.point.columns], (count, 1))
        times = time + self.period * np.arange(count) / count
        return self._evaluate(self.point.displaced(shift, times))

    def check_slow(self, visited: FloatArray, parameter: str) -> None:
        for states in visited:
            still, first = (np.abs(x).max() for x in self.sampled(states, 0.0, _FINE_GRID)[:2])
            if not still <= NEGLIGIBLE * first:
                raise InputError(
                    f"The rates must vanish with {parameter!r}. Change to slow variables first: "
                    "for an oscillator, average oscillator(model, parameter=...).model."
                )

    def antiderivative(self, count: int) -> FloatArray:
        """Return the matrix that takes samples to the zero-mean integral of their varying part."""
        turns = 2j * np.pi / self.period * np.fft.rfftfreq(count, 1 / count)
        factors = np.concatenate([[0.0], 1 / turns[1:-1], [0.0]])
        return np.fft.irfft(np.fft.rfft(np.eye(count), axis=0) * factors[:, None], axis=0)

    def means(self, states: FloatArray, time: float, count: int) -> dict[str, FloatArray]:
        _, first, second, slopes = self.sampled(states, time, count)
        ripple = self.antiderivative(count) @ first[:, :, 0]
        drift = (second + slopes @ ripple[:, :, None]).mean(axis=0)
        return {"A1": first.mean(axis=0)[:, 0], "A2": drift[:, 0], "u1": ripple[0]}

    def ripple(self, states: FloatArray, times: FloatArray, count: int) -> FloatArray:
        """Return u1 for many states, each at its own time."""
        shift, total = states - self.point.row[self.point.columns], np.zeros_like(states)
        for k, weight in enumerate(self.antiderivative(count)[0]):
            rows = self.point.displaced(shift, times + self.period * k / count)
            total += weight * self._evaluate(rows)[1][:, :, 0]
        return total

    def grid(self, visited: FloatArray, order: int) -> tuple[int, float]:
        """Return the coarsest grid that a far finer one confirms, and its relative error."""
        names, error = ["A1", "A2", "u1"] if order == 2 else ["A1"], 0.0
        fine = [self.means(states, 0.0, _FINE_GRID) for states in visited]
        size = max(np.abs(self.sampled(states, 0.0, _FINE_GRID)[1]).max() for states in visited)
        for count in _GRIDS[order]:
            pairs = zip((self.means(states, 0.0, count) for states in visited), fine, strict=True)
            error = max(np.abs(a[x] - b[x]).max() for a, b in pairs for x in names) / (size or 1.0)
            if error <= NEGLIGIBLE:
                break
        return count, float(error)

    def averaged(self, mu: SX, order: int, count: int) -> SX:
        point, times = self.point, self.period * np.arange(count) / count
        direction = SX.sym("direction", point.states.numel())
        pushed = self.terms[2] + casadi.jtimes(self.terms[1], point.states, direction)
        first = casadi.horzcat(
            *(casadi.substitute(self.terms[1], point.time, SX(t)) for t in times)
        )
        rates = mu * casadi.sum2(first) / count
        if order == 2:
            ripple = first @ casadi.DM(self.antiderivative(count).T)
            given = casadi.vertcat(point.time, direction)
            for k, time in enumerate(times):
                rates += (
                    mu**2
                    / count
                    * casadi.substitute(pushed, given, casadi.vertcat(time, ripple[:, k]))
                )
        return casadi.densify(rates)


@dataclass(frozen=True, repr=False)
class Averaging(Verdict):
    """The averaged system ẏ = μ·A1(y) + μ²·A2(y), with x = y + μ·u1(y, t) at order 2.

    Attributes
    ----------
    model
        The averaged system, with the same names. It is an ordinary `Model`.
    run, direct
        Its motion, and that of the original.
    error
        For each state, the greatest distance between `at` and the original. It is measured, and no
        bound: order k keeps within a multiple of μ^k for a time of the order of 1/μ.
    grid_points, grid_error
        The points over which a period is averaged, and the share by which a far finer grid differs.
    """

    model: Model
    run: Run
    direct: Run
    error: dict[str, float]
    grid_points: int
    grid_error: float
    _fields: _Fields
    _ripple_size: float

    def at(self, time: Value) -> dict[str, Value]:
        """Return the approximation to the original states, at a time or an array of times."""
        times, states = finite("time", time), self._fields.point.equations.states
        values = _restored(
            self._fields, self.run, times.ravel(), self._ripple_size, self.grid_points
        )
        return states.unpack(values.reshape(*times.shape, -1))

    def terms(self, states: Value, time: float = 0.0) -> dict[str, FloatArray]:
        """Return ``"A1"``, ``"A2"`` and ``"u1"`` at a vector of states."""
        return self._fields.means(finite("states", states), time, _FINE_GRID)


def _flat(fields: _Fields, run: Run, times: FloatArray) -> FloatArray:
    values = run.at(times)
    return np.column_stack([values[label] for label in fields.point.equations.states.labels])


def _restored(fields: _Fields, run: Run, times: FloatArray, mu: float, count: int) -> FloatArray:
    slow = _flat(fields, run, times)
    return slow + mu * fields.ripple(slow, times, count) if mu else slow


def average(
    model: Model,
    at: Where = None,
    *,
    parameter: str,
    period: float,
    until: float,
    order: int = 1,
) -> Averaging:
    """Average ẋ = μ·X1(x, t) + μ²·X2(x, t) over its period, and measure the error, (2.142).

    Parameters
    ----------
    at
        The start, and the value of the small ``parameter`` μ; as for `linearize`.
    until
        Both systems are flown to this time and compared.
    """
    if order not in _GRIDS:
        raise InputError("order must be 1 or 2.")
    point = check_period(Point(model, at), positive("period", period))
    symbol, mu = small_parameter(point, parameter)
    fields, start, began = _Fields(point, symbol, period), point.row[point.columns], point.row[0]
    fields.check_slow(start[None], parameter)
    options = point.options | TIGHT
    direct = simulate(model, until=until, **options)
    visited = _flat(fields, direct, np.linspace(began, until, _CHECKED_STATES))
    fields.check_slow(visited, parameter)
    count, grid_error = fields.grid(visited, order)
    averaged = _model_with(point, fields.averaged(symbol, order, count))
    ripple_size, states = mu * (order == 2), point.equations.states
    slow = states.unpack(_slow_start(fields, ripple_size, count))
    options |= Options(initial={**(options["initial"] or {}), **slow}, phase=None)
    run = simulate(averaged, until=until, **options)
    compared = min(
        math.ceil(abs(until - began) / period + 8) * _COMPARED_PER_PERIOD, _MOST_COMPARED
    )
    times = began + (until - began) * np.append(np.arange(compared) * math.sqrt(2) % 1, 1.0)
    misses = _restored(fields, run, times, ripple_size, count) - _flat(fields, direct, times)
    error = dict(zip(states.labels, np.abs(misses).max(axis=0).tolist(), strict=True))
    conclusion = f"within {max(error.values()):.3g}"
    reason = f"order {order} against direct integration, up to t = {until:g}. This is no bound."
    found = averaged, run, direct, error, count, grid_error, fields, ripple_size
    return Averaging(conclusion, "numerical", reason, *found)


def _model_with(point: Point, rates: SX) -> Model:
    states = point.equations.states
    kept = [q for q in point.model.quantities.values() if q.kind != "output"]
    model = point.model.without_phases(f"{point.model.name}, averaged", kept)
    model.phase("drift", {x: Expression(rates[states[x].span], states[x].shape) for x in states})
    return model


def _slow_start(fields: _Fields, mu: float, count: int) -> FloatArray:
    """Solve x = y + μ·u1(y, t) for y at the start."""
    given, time = fields.point.row[fields.point.columns], fields.point.row[:1]
    slow = given
    for _ in range(_INVERSION_PASSES):
        slow, before = given - mu * fields.ripple(slow[None], time, count)[0], slow
        if np.allclose(slow, before, rtol=TOLERANCE, atol=TOLERANCE):
            return np.asarray(slow)
    raise NoAnswerError(
        "The ripple is as large as the motion. Averaging needs a smaller parameter."
    )


@dataclass(frozen=True, repr=False)
class LimitCycle(Verdict):
    """A steady oscillation of the averaged system: the first state's amplitude, and rad/s."""

    amplitude: float
    frequency: float


class Oscillator:
    """A nearly linear oscillator, with its first state written as r·cos(λt + θ); see `oscillator`.

    Attributes
    ----------
    frequency, period
        λ and 2π/λ, of the linear part.
    model
        The same motion in the states ``amplitude`` and ``angle`` (r and θ), ready for `average`.
    """

    def __init__(self, point: Point, parameter: str) -> None:
        symbol, self._mu = small_parameter(point, parameter)
        if point.states.numel() != 2:
            raise InputError("An oscillator has two states, such as a position and a velocity.")
        linear = power_terms(point.rates, symbol, 0)[0]
        probes = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [0.37, -1.93]])
        rows = point.displaced(probes - point.row[point.columns], probes[:, 0])
        rates = Batched(point.symbols, linear)(rows)[0][:, :, 0]
        A = rates[1:3].T
        misses = np.append(rates - probes @ A.T, np.trace(A))
        if not (np.abs(misses).max() <= NEGLIGIBLE * np.abs(A).max() and np.linalg.det(A) > 0):
            raise InputError(
                f"With {parameter} = 0 the model must be a linear, undamped oscillator about zero. "
                "Multiply the other terms by that parameter."
            )
        self.frequency = math.sqrt(np.linalg.det(A))
        self.period = 2 * math.pi / self.frequency
        self._point, self._parameter = point, parameter
        # The states are this matrix times (r·cos ψ, r·sin ψ).
        shape = np.array([[1.0, 0.0], [-A[0, 0] / A[0, 1], -self.frequency / A[0, 1]]])
        self.model = self._in_polar_form(shape, point.rates - linear)

    def _in_polar_form(self, shape: FloatArray, push: SX) -> Model:
        point, inverse = self._point, np.linalg.inv(shape)
        equations = point.equations
        kept = []
        for quantity in point.inputs.quantities:
            if quantity.kind != "state":
                value = point.inputs.pick(quantity.name, point.row[1:])
                kept.append(replace(quantity, value=np.asarray(value)))
        model = point.model.without_phases(point.model.name, kept)
        along, across = inverse @ point.row[point.columns]
        r = model.state("amplitude", hypot(along, across), unit=equations.states.quantities[0].unit)
        theta = model.state(
            "angle", atan2(across, along) - self.frequency * point.row[0], unit="rad"
        )
        psi = self.frequency * model.time + theta
        states = shape @ (r * array([cos(psi), sin(psi)]))
        a, b = inverse @ Expression(casadi.substitute(push, point.states, states.sx), (2,))
        rates = {
            "amplitude": a * cos(psi) + b * sin(psi),
            "angle": (b * cos(psi) - a * sin(psi)) / r,
        }
        model.phase("drift", rates)
        return model

    @functools.cached_property
    def _fields(self) -> _Fields:
        check_autonomous(self._point)
        point = Point(self.model)
        return _Fields(point, small_parameter(point, self._parameter)[0], self.period)

    def drift(self, amplitude: Value) -> tuple[Any, Any]:
        """Return the mean rates of r and of θ at an amplitude, or an array of them, (2.135)."""
        given = finite("amplitude", amplitude)
        means = [self._fields.sampled(np.array([r, 0.0]), 0.0, _FINE_GRID)[1] for r in given.flat]
        rates = self._mu * np.mean(means, axis=1)[:, :, 0]
        return rates[:, 0].reshape(given.shape)[()], rates[:, 1].reshape(given.shape)[()]

    def limit_cycles(self, largest: float) -> list[LimitCycle]:
        """Return the steady oscillations up to an amplitude, to first order in the parameter."""
        from scipy.optimize import brentq

        top = positive("largest", largest)
        sizes = np.union1d(np.geomspace(1e-4 * top, top, 100), np.linspace(0, top, 201)[1:])
        growth, turning = self.drift(sizes)
        clear = np.abs(growth) > NEGLIGIBLE * (np.abs(growth) + sizes * np.abs(turning))
        sizes, grows, cycles = sizes[clear], growth[clear] > 0, []
        for k in np.flatnonzero(grows[:-1] != grows[1:]):
            size = brentq(lambda r: self.drift(r)[0], sizes[k], sizes[k + 1])
            conclusion, side = ("stable", "towards") if grows[k] else ("unstable", "away from")
            reason = f"amplitudes drift {side} {size:.6g}, to first order in {self._parameter}."
            frequency = self.frequency + float(self.drift(size)[1])
            cycles.append(LimitCycle(conclusion, "numerical", reason, size, frequency))
        return cycles

    def __repr__(self) -> str:
        return described(self, frequency=self.frequency, period=self.period)


def oscillator(model: Model, at: Where = None, *, parameter: str) -> Oscillator:
    """Write a model of two states in amplitude and phase.

    With ``parameter`` at zero it must be linear and undamped, as z̈ + λ²z = μ·Z is.
    """
    return Oscillator(Point(model, at), parameter)


def low_thrust_spiral(thrust_ratio: float, angle: Value) -> Any:
    """Return R0/R after a polar angle, under constant tangential thrust from a circular orbit.

    This is the handbook's averaged solution (Example 9). ``thrust_ratio`` is the thrust
    acceleration over gravity at the start. The orbit must stay nearly circular.
    """
    mu, angles = float(finite("thrust_ratio", thrust_ratio)), finite("angle", angle)
    left = 1 - 4 * mu * angles
    if (left <= 0).any():
        raise InputError(f"The averaged spiral ends at an angle of {1 / (4 * mu):g} rad: escape.")
    return sqrt(left) + 2 * mu * left**0.75 * sin(angles)
