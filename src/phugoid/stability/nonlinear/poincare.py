"""Poincaré's series of a forced periodic motion in a small parameter."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import casadi
import numpy as np
from casadi import SX

from phugoid.engine import Options, simulate
from phugoid.errors import InputError, NoAnswerError
from phugoid.math import Expression, FloatArray, Name
from phugoid.model import Model
from phugoid.stability.arguments import positive
from phugoid.stability.linear.operating_point import OperatingPoint, Where
from phugoid.stability.nonlinear.expansion import SmallParameter, power_terms, small_parameter
from phugoid.stability.nonlinear.periodic import CLOSED, PeriodicOrbit, periodic_orbit
from phugoid.stability.nonlinear.transition import TIGHT, Transition, states_at
from phugoid.stability.verdicts import Verdict

if TYPE_CHECKING:
    import pandas

_HIGHEST_ORDER = 6
# The true orbit is followed from μ = 0 in this many steps, so that each guess is near.
_CONTINUATION_STEPS = 8
# The terms are given at this many times over a period, with both ends.
_TIME_COUNT = 257


@dataclass(frozen=True, repr=False)
class PoincareSeries(Verdict):
    """x = x0 + μ·x1 + μ²·x2 + …, beside the true orbit. The verdict is that of the ``orbit``.

    Attributes
    ----------
    conclusion, basis, reason
        As in `PeriodicOrbit`.
    times
        Over one period, in s.
    terms
        Each term at those times, by order and state: ``terms[1]["x"]``.
    orbit
        The true orbit at the given value of μ.
    gap
        The greatest distance of a state's series from the orbit, in that state's unit. A check,
        and no error bound.
    """

    times: FloatArray
    terms: list[dict[str, FloatArray]]
    orbit: PeriodicOrbit
    gap: float

    def to_frame(self) -> pandas.DataFrame:
        """Return a table with a row for each order at each of the ``times``.

        Returns
        -------
        pandas.DataFrame
            Indexed by ``order`` and ``time``, with a column for each entry of the states.
        """
        import pandas

        frames = []
        for term in self.terms:
            columns = {}
            for name, values in term.items():
                for index in np.ndindex(values.shape[1:]):
                    columns[f"{name}{list(index)}" if index else name] = values[:, *index]
            frames.append(pandas.DataFrame(columns, index=self.times))
        return pandas.concat(frames, keys=range(len(frames)), names=["order", "time"])


def poincare_series(
    model: Model, at: Where = None, *, parameter: Name, period: float, order: int = 1
) -> PoincareSeries:
    """Expand a forced periodic motion in a small parameter, (2.125) to (2.128).

    Parameters
    ----------
    model
        Its rates repeat in time, and it has no events.
    at
        The parameter's value, and a guess at the orbit for the value zero: a trim, or values by
        name. By default the declared ones.
    parameter
        The name or symbol of the small parameter μ.
    period
        That of the forcing, in s.
    order
        The highest power of μ, from 1 to 6.

    Returns
    -------
    PoincareSeries
        The terms over one period, and the true orbit.

    Raises
    ------
    NoAnswerError
        At resonance, where there is no such series. Use `average` there.

    Examples
    --------
    Here x0 = (cos t + sin t)/2, and ẋ1 + x1 = x0² gives x1(0) = 1/4 − 1/10:

    >>> from phugoid import Model
    >>> from phugoid.math import cos, pi
    >>> model = Model()
    >>> x, mu = model.state("x"), model.parameter("mu", 0.0)
    >>> _ = model.phase("motion", {x: cos(model.time) - x + mu * x**2})
    >>> series = poincare_series(model, {mu: 0.1}, parameter=mu, period=2 * pi)
    >>> [round(float(term["x"][0]), 6) for term in series.terms]
    [0.5, 0.15]
    """
    if order not in range(1, _HIGHEST_ORDER + 1):
        raise InputError(f"order must be a whole number from 1 to {_HIGHEST_ORDER}.")
    point = OperatingPoint(model, at)
    mu = small_parameter(point, parameter)
    states = point.equations.states
    values = point.inputs.unpack(point.input_values)
    generating = _generating_orbit(point, mu, period)
    times = np.linspace(0.0, period, _TIME_COUNT)
    terms = _periodic_terms(point, mu, generating, order, times)

    orbit = generating
    for value in np.linspace(0.0, mu.value, _CONTINUATION_STEPS + 1)[1:]:
        orbit = periodic_orbit(model, values | orbit.start | {mu.name: value}, period=period)
    series = sum(mu.value**k * term for k, term in enumerate(terms))
    gap = float(np.abs(series - states_at(orbit.run, states, times)).max())
    reason = f"{orbit.reason} The series to order {order} is within {gap:.3g} of the orbit."
    unpacked = [states.unpack(term) for term in terms]
    return PoincareSeries(orbit.conclusion, orbit.basis, reason, times, unpacked, orbit, gap)


def _generating_orbit(point: OperatingPoint, mu: SmallParameter, period: float) -> PeriodicOrbit:
    """Find the orbit at μ = 0."""

    def refuse_resonance(monodromy: FloatArray) -> None:
        if np.abs(np.linalg.eigvals(monodromy) - 1).min() <= math.sqrt(CLOSED):
            raise NoAnswerError(
                f"Resonance: with {mu.name} = 0 a free motion has the period {period:g} too, so "
                "the series does not exist. Use average."
            )

    values = point.inputs.unpack(point.input_values) | {mu.name: 0.0}
    guess = OperatingPoint(point.model, values)
    if not guess.varies_in_time(guess.rates):
        raise InputError("The series is for forced motion. Use periodic_orbit or oscillator.")
    refuse_resonance(Transition(guess, guess.options, positive("period", period)).matrix(period))
    orbit = periodic_orbit(point.model, values, period=period)
    refuse_resonance(orbit.monodromy)
    return orbit


def _periodic_terms(
    point: OperatingPoint,
    mu: SmallParameter,
    generating: PeriodicOrbit,
    order: int,
    times: FloatArray,
) -> list[FloatArray]:
    """Return x0, x1 and so on at the times of one period, each with a column for each state."""
    states = point.equations.states
    period = float(times[-1])
    expanded, names = _model_with_terms(point, mu.symbol, order)
    values = point.inputs.unpack(point.input_values) | generating.start | {mu.name: 0.0}
    options = OperatingPoint(point.model, values).options | TIGHT
    initial = dict(options["initial"] or {})
    closing = np.eye(states.size) - generating.monodromy
    for name in names:  # each term starts at zero, and is then moved to where it closes
        run = simulate(expanded, until=period, **(options | Options(initial=initial)))
        initial[name] = np.linalg.solve(closing, run.final[name])
    sampled = simulate(expanded, until=period, **(options | Options(initial=initial))).at(times)
    first = np.column_stack([sampled[label] for label in states.labels])
    return [first, *(sampled[name] for name in names)]


def _model_with_terms(point: OperatingPoint, symbol: SX, order: int) -> tuple[Model, list[str]]:
    """Add the terms of the series as states, to be integrated with the parameter at zero."""
    model = point.model.copy()
    size = point.states.numel()
    names = [f"term of order {k}" for k in range(1, order + 1)]
    terms = [model.state(name, np.zeros(size)).sx for name in names]
    series = point.states + sum(symbol**k * term for k, term in enumerate(terms, start=1))
    rates = power_terms(casadi.substitute(point.rates, point.states, series), symbol, order)[1:]
    phase = list(model.phases.values())[point.equations.phase_index(point.phase)]
    phase.set_rates({name: Expression(x, (size,)) for name, x in zip(names, rates, strict=True)})
    return model, names
