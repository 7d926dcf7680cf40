"""Nearly linear oscillators, in amplitude and phase, and their limit cycles."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import casadi
import numpy as np
from casadi import SX

from phugoid.display import described
from phugoid.errors import InputError
from phugoid.math import (
    Expression,
    FloatArray,
    Name,
    Numbers,
    array,
    as_expression,
    atan2,
    cos,
    hypot,
    sin,
)
from phugoid.model import Model
from phugoid.solve import Batched
from phugoid.stability.arguments import finite, positive
from phugoid.stability.linear.operating_point import OperatingPoint, Where
from phugoid.stability.linear.polynomials import NEGLIGIBLE
from phugoid.stability.nonlinear.equilibria import check_autonomous
from phugoid.stability.nonlinear.expansion import (
    FINE_GRID,
    PeriodicExpansion,
    power_terms,
    small_parameter,
)
from phugoid.stability.verdicts import Verdict


@dataclass(frozen=True, repr=False)
class LimitCycle(Verdict):
    """A steady oscillation of the averaged system, with its amplitude and frequency.

    Attributes
    ----------
    conclusion, basis, reason
        As in `Verdict`: ``"stable"`` or ``"unstable"``, to first order in the small parameter.
    amplitude
        Of the first state, in its unit.
    frequency
        In rad/s.
    """

    amplitude: float
    frequency: float


class Oscillator:
    """A nearly linear oscillator, with its first state written as r·cos(λt + θ); see `oscillator`.

    Attributes
    ----------
    frequency
        λ, of the linear part, in rad/s.
    period
        2π/λ, in s.
    model
        The same motion in the states ``amplitude`` and ``angle`` (r and θ), ready for `average`.
    """

    def __init__(self, point: OperatingPoint, parameter: Name) -> None:
        self._point = point
        self._mu = small_parameter(point, parameter)
        if point.states.numel() != 2:
            raise InputError("An oscillator has two states, such as a position and a velocity.")
        linear_rates = power_terms(point.rates, self._mu.symbol, 0)[0]
        A = _undamped_matrix(point, linear_rates, self._mu.name)
        self.frequency = math.sqrt(np.linalg.det(A))
        self.period = 2 * math.pi / self.frequency
        self.model = _in_polar_form(point, A, self.frequency, point.rates - linear_rates)

    @cached_property
    def _expansion(self) -> PeriodicExpansion:
        check_autonomous(self._point)
        polar = OperatingPoint(self.model)
        return PeriodicExpansion(polar, small_parameter(polar, self._mu.name), self.period)

    def drift(self, amplitude: Numbers) -> tuple[float | FloatArray, float | FloatArray]:
        """Return the mean rates of r and of θ, to first order in the parameter, (2.135).

        Parameters
        ----------
        amplitude
            One value of r or an array of them, in the first state's unit.

        Returns
        -------
        amplitude_rate, angle_rate : float or ndarray
            In that unit per second and in rad/s, each with the shape of ``amplitude``.
        """
        amplitudes = finite("amplitude", amplitude)
        rates = self._mean_rates(amplitudes.ravel())
        amplitude_rate, angle_rate = rates.T.reshape(2, *amplitudes.shape)
        return amplitude_rate, angle_rate

    def _mean_rates(self, amplitudes: Numbers) -> FloatArray:
        """Return the rates of r and θ, in a row for each amplitude."""
        samples = [
            self._expansion.over_period(np.array([r, 0.0]), 0.0, FINE_GRID).X1
            for r in np.atleast_1d(np.asarray(amplitudes))
        ]
        return np.asarray(self._mu.value * np.mean(samples, axis=1))

    def limit_cycles(self, largest: float) -> list[LimitCycle]:
        """Return the steady oscillations up to an amplitude, to first order in the parameter.

        Parameters
        ----------
        largest
            The amplitude up to which they are sought, in the first state's unit.

        Returns
        -------
        list of LimitCycle
            By rising amplitude, down to 1e-4 of ``largest``.
        """
        from scipy.optimize import brentq

        top = positive("largest", largest)
        grid = np.union1d(np.geomspace(1e-4 * top, top, 100), np.linspace(0, top, 201)[1:])
        growth, turning = self._mean_rates(grid).T
        above_round_off = np.abs(growth) > NEGLIGIBLE * (np.abs(growth) + grid * np.abs(turning))
        grid = grid[above_round_off]
        grows = growth[above_round_off] > 0
        cycles = []
        for k in np.flatnonzero(grows[:-1] != grows[1:]):
            amplitude = brentq(lambda r: self._mean_rates(r)[0, 0], grid[k], grid[k + 1])
            frequency = self.frequency + float(self._mean_rates(amplitude)[0, 1])
            conclusion = "stable" if grows[k] else "unstable"
            way = "towards" if grows[k] else "away from"
            reason = f"amplitudes drift {way} {amplitude:.6g}, to first order in {self._mu.name}."
            cycles.append(LimitCycle(conclusion, "numerical", reason, amplitude, frequency))
        return cycles

    def __repr__(self) -> str:
        return described(self, frequency=self.frequency, period=self.period)


def _undamped_matrix(point: OperatingPoint, rates: SX, parameter: str) -> FloatArray:
    """Return the matrix of rates, unless they are not those of a linear, undamped oscillator."""
    # The unit vectors give the matrix. The origin and an uneven point check it, at other times too.
    probes = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [0.37, -1.93]])
    rows = point.displaced(probes - point.state_values, times=probes[:, 0])
    values = Batched(point.symbols, rates)(rows)[0][:, :, 0]
    A = values[1:3].T
    misses = np.append(values - probes @ A.T, np.trace(A))
    if not (np.abs(misses).max() <= NEGLIGIBLE * np.abs(A).max() and np.linalg.det(A) > 0):
        raise InputError(
            f"With {parameter} = 0 the model must be a linear, undamped oscillator about zero. "
            "Multiply the other terms by that parameter."
        )
    return A


def _in_polar_form(
    point: OperatingPoint, A: FloatArray, frequency: float, perturbation: SX
) -> Model:
    """Write ẋ = Ax + perturbation in the amplitude r and the angle θ, with ψ = λt + θ."""
    # The states are this matrix times (r·cos ψ, r·sin ψ).
    from_circle = np.array([[1.0, 0.0], [-A[0, 0] / A[0, 1], -frequency / A[0, 1]]])
    to_circle = np.linalg.inv(from_circle)
    kept = [
        replace(quantity, value=np.asarray(point.inputs.pick(quantity.name, point.input_values)))
        for quantity in point.inputs.quantities
        if quantity.kind != "state"
    ]
    model = point.model.without_phases(point.model.name, kept)
    along, across = to_circle @ point.state_values
    unit = point.equations.states.quantities[0].unit
    r = model.state("amplitude", hypot(along, across), unit=unit)
    theta = model.state("angle", atan2(across, along) - frequency * point.start_time, unit="rad")
    psi = frequency * model.time + theta
    states = as_expression(from_circle @ (r * array([cos(psi), sin(psi)])))
    push = Expression(casadi.substitute(perturbation, point.states, states.sx), (2,))
    push_along, push_across = as_expression(to_circle @ push)
    rates = {
        "amplitude": push_along * cos(psi) + push_across * sin(psi),
        "angle": (push_across * cos(psi) - push_along * sin(psi)) / r,
    }
    model.phase("drift", rates)
    return model


def oscillator(model: Model, at: Where = None, *, parameter: Name) -> Oscillator:
    """Write a model of two states in amplitude and phase.

    Parameters
    ----------
    model
        With the parameter at zero it must be linear and undamped, as z̈ + λ²z = μ·Z is.
    at
        The start, and the value of μ: a trim, or values by name. By default the declared ones.
    parameter
        The name or symbol of the small parameter μ.

    Returns
    -------
    Oscillator
        It gives the mean drift and the limit cycles, and a model for `average`.

    Examples
    --------
    Van der Pol's oscillator settles at an amplitude of 2:

    >>> from phugoid import Model
    >>> model = Model()
    >>> x, v, mu = model.state("x", 0.5), model.state("v"), model.parameter("mu", 0.05)
    >>> _ = model.phase("motion", {x: v, v: mu * (1 - x**2) * v - x})
    >>> oscillator(model, parameter=mu).limit_cycles(largest=5)
    [stable (numerical): amplitudes drift towards 2, to first order in mu.]
    """
    return Oscillator(OperatingPoint(model, at), parameter)
