"""Expands a model's rates in powers of a small parameter μ."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import casadi
import numpy as np
from casadi import SX

from phugoid.errors import InputError
from phugoid.math import FloatArray, Name, name_of
from phugoid.solve import Batched
from phugoid.stability.linear.operating_point import OperatingPoint

FINE_GRID = 512
"""Points over one period that give a mean against which coarser ones are checked."""


class SmallParameter(NamedTuple):
    """The parameter μ in which rates are expanded."""

    name: str
    symbol: SX
    value: float  # at the point


def small_parameter(point: OperatingPoint, parameter: Name) -> SmallParameter:
    """Find the parameter in which the rates are expanded, and check that they can be."""
    name = name_of(parameter)
    equations = point.equations
    entry = equations.parameters[name]
    symbol = equations.parameters.sx[entry.span]
    if entry.shape or not casadi.depends_on(point.rates, symbol):
        raise InputError(f"{name!r} must be a single parameter on which the rates depend.")
    mode_starts = [q.formula.sx for q in equations.modes.quantities if q.formula is not None]
    if equations.events or any(casadi.depends_on(start, symbol) for start in mode_starts):
        raise InputError(f"An expansion needs a model without events, or modes made from {name!r}.")
    return SmallParameter(name, symbol, float(point.input_values[point.inputs[name].start]))


def power_terms(formula: SX, symbol: SX, order: int) -> list[SX]:
    """Return the coefficients of a formula's series in a symbol, from the constant term on."""
    terms = []
    for k in range(order + 1):
        terms.append(casadi.substitute(formula, symbol, SX(0)) / math.factorial(k))
        formula = casadi.densify(casadi.jacobian(formula, symbol))
    return terms


class SampledTerms(NamedTuple):
    """The terms of the rates. The first axis of each runs over times, the second over states."""

    X0: FloatArray
    X1: FloatArray
    X2: FloatArray
    X1_slopes: FloatArray  # ∂X1/∂x, with the states x along a third axis


class PeriodicExpansion:
    """Rates X0 + μ·X1 + μ²·X2 that repeat in time, and their means over one period.

    Averaged, they give ẏ = μ·A1(y) + μ²·A2(y), with x = y + μ·u1(y, t). The ripple u1 is the
    zero-mean integral of X1 − A1. Each ``count`` is the number of points in a period.
    """

    def __init__(self, point: OperatingPoint, parameter: SmallParameter, period: float) -> None:
        self.point = point
        self.parameter = parameter
        self.period = period
        self._X0, self._X1, self._X2 = power_terms(point.rates, parameter.symbol, 2)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the evaluator, which is built again on use."""
        return {name: value for name, value in vars(self).items() if name != "_evaluator"}

    @cached_property
    def _evaluator(self) -> Batched:
        slopes = casadi.jacobian(self._X1, self.point.states)
        return Batched(self.point.symbols, self._X0, self._X1, self._X2, slopes)

    def _terms(self, deviations: FloatArray, times: FloatArray) -> SampledTerms:
        X0, X1, X2, slopes = self._evaluator(self.point.displaced(deviations, times))
        return SampledTerms(X0[:, :, 0], X1[:, :, 0], X2[:, :, 0], slopes)

    def over_period(self, states: FloatArray, time: float, count: int) -> SampledTerms:
        """Return the terms at one value of the states, over the period that starts at a time."""
        deviations = np.tile(states - self.point.state_values, (count, 1))
        return self._terms(deviations, time + self.period * np.arange(count) / count)

    def means(self, states: FloatArray, time: float, count: int) -> dict[str, FloatArray]:
        """Return A1, A2 and u1 at one value of the states, by those names."""
        terms = self.over_period(states, time, count)
        ripple = self._antiderivative(count) @ terms.X1
        second_order = terms.X2 + (terms.X1_slopes @ ripple[:, :, None])[:, :, 0]
        return {"A1": terms.X1.mean(axis=0), "A2": second_order.mean(axis=0), "u1": ripple[0]}

    def ripple(self, states: FloatArray, times: FloatArray, count: int) -> FloatArray:
        """Return u1 for many states, each at its own time."""
        deviations = states - self.point.state_values
        total = np.zeros_like(states)
        for k, weight in enumerate(self._antiderivative(count)[0]):
            total += weight * self._terms(deviations, times + self.period * k / count).X1
        return total

    def averaged_rates(self, order: int, count: int) -> SX:
        """Return the formula μ·A1, and at order 2 with μ²·A2 added."""
        point = self.point
        mu = self.parameter.symbol
        times = self.period * np.arange(count) / count
        X1_samples = casadi.horzcat(
            *(casadi.substitute(self._X1, point.time, SX(t)) for t in times)
        )
        rates = mu * casadi.sum2(X1_samples) / count
        if order == 2:
            ripple = SX.sym("ripple", point.states.numel())
            second_order = self._X2 + casadi.jtimes(self._X1, point.states, ripple)
            ripple_samples = X1_samples @ casadi.DM(self._antiderivative(count).T)
            symbols = casadi.vertcat(point.time, ripple)
            for k, time in enumerate(times):
                values = casadi.vertcat(time, ripple_samples[:, k])
                rates += mu**2 / count * casadi.substitute(second_order, symbols, values)
        return casadi.densify(rates)

    def _antiderivative(self, count: int) -> FloatArray:
        """Return the matrix that takes samples to the zero-mean integral of their varying part."""
        j_omega = 2j * np.pi / self.period * np.fft.rfftfreq(count, 1 / count)
        factors = np.concatenate([[0.0], 1 / j_omega[1:-1], [0.0]])
        return np.fft.irfft(np.fft.rfft(np.eye(count), axis=0) * factors[:, None], axis=0)
