"""Periodic motion: orbits with their multipliers, and Poincaré's series in a small parameter."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import casadi
import numpy as np
from casadi import SX

from phugoid.engine import Options, Run, simulate
from phugoid.errors import InputError, NoAnswerError, SimulationError
from phugoid.math import Expression, FloatArray, Value
from phugoid.model import STOP, Model
from phugoid.solve import Batched, Search, find_roots, positions
from phugoid.stability.linear.blocks import ROUNDING, ComplexArray
from phugoid.stability.linear.operating_point import Point, Where
from phugoid.stability.linear.polynomials import NEGLIGIBLE, by_falling_modulus
from phugoid.stability.nonlinear.transition import TIGHT, TOLERANCE, Transition
from phugoid.stability.verdicts import INCONCLUSIVE, Verdict, positive

# An orbit closes, and a multiplier is on the unit circle, to this share.
_CLOSED = 1e-6
# The period is sought within this factor of the guess, which keeps it from shrinking to nothing.
_PERIOD_RANGE = 4
_MOST_ITERATIONS, _CONTINUATION_STEPS, _HIGHEST_ORDER = 40, 8, 6
# The search can end on an orbit gone round several times. Up to this many are recognised.
_MOST_LAPS = 32


@dataclass(frozen=True, repr=False)
class PeriodicOrbit(Verdict):
    """A closed motion, and whether neighbouring ones approach it.

    Attributes
    ----------
    start, run
        The states where it begins, and one period of it.
    monodromy, multipliers
        The matrix that carries deviations once round, and its eigenvalues. If the rates and events
        do not depend on time one of them is 1, and the verdict passes over it.
    gap
        The most by which a state misses its start.
    """

    period: float
    start: dict[str, Value]
    monodromy: FloatArray
    multipliers: ComplexArray
    gap: float
    run: Run


class _Shooting:
    """The equations of a closed orbit. The unknowns are the starting states and the period."""

    def __init__(
        self, point: Point, fixed: Sequence[str], integrals: Sequence[Value], odd: Sequence[str]
    ) -> None:
        self.point, states = point, point.equations.states
        self.autonomous = not point.varies_in_time(_laws(point))
        self.odd = list(positions(states, odd, "reversing="))
        held = {*positions(states, fixed, "fixed="), *self.odd}
        self.free = [k for k in range(states.size + self.autonomous) if k not in held]
        # Without a held state, the start is the one on the plane across the motion at the guess.
        self.across = self.autonomous and not held
        conserved = casadi.vertcat(
            SX(0, 1), *(point.formula(x, "Each integral") for x in integrals)
        )
        slopes = casadi.jacobian(conserved, point.states)
        self._evaluate = Batched(point.symbols, point.rates, conserved, slopes)

    def at(self, states: FloatArray) -> list[FloatArray]:
        """Return the rates, the integrals and their slopes."""
        rows = self.point.displaced((states - self.point.row[self.point.columns])[None])
        rates, conserved, slopes = self._evaluate(rows)
        return [rates.ravel(), conserved.ravel(), slopes[0]]

    def options(self, states: FloatArray) -> Options:
        options = self.point.options
        options["initial"] = {
            **(options["initial"] or {}),
            **self.point.equations.states.unpack(states),
        }
        return options

    def misses(self, unknowns: FloatArray, guess: FloatArray) -> tuple[FloatArray, FloatArray]:
        start, share, size = unknowns[:-1], 0.5 if self.odd else 1.0, len(unknowns) - 1
        motion = Transition(self.point, self.options(start), share * unknowns[-1])
        end, matrix = motion.states(motion.run.end_time), motion.matrix(motion.run.end_time)
        rows = self.odd or list(range(size))
        heading, wanted, _ = self.at(guess[:-1])
        _, conserved, slopes = self.at(start)
        residuals = [(end - start)[rows], conserved - wanted]
        jacobian = [np.column_stack([matrix - np.eye(size), share * self.at(end)[0]])[rows]]
        jacobian.append(np.pad(slopes, ((0, 0), (0, 1))))
        if self.across:
            residuals.append(np.array([heading @ (start - guess[:-1])]))
            jacobian.append(np.append(heading, 0.0)[None])
        return np.concatenate(residuals), np.vstack(jacobian)[:, self.free]

    def solve(self, period: float) -> FloatArray:
        guess = np.append(self.point.row[self.point.columns], period)
        guess[self.odd] = 0.0
        if not self.free:
            return guess
        unknowns, shape = guess.copy(), self.misses(guess, guess)[1].shape

        def evaluate(x: FloatArray, cases: object) -> tuple[FloatArray, FloatArray]:
            unknowns[self.free] = x[0]
            try:
                residuals, jacobian = self.misses(unknowns, guess)
            except SimulationError:  # the search then tries a shorter step
                residuals, jacobian = np.full(shape[0], np.nan), np.zeros(shape)
            return residuals[None], jacobian[None]

        low, high = np.outer([-np.inf, np.inf], np.ones(len(guess)))
        low[-1], high[-1] = period / _PERIOD_RANGE, period * _PERIOD_RANGE
        limits = low[self.free], high[self.free], np.ones(len(self.free))
        search = Search(evaluate, *limits, NEGLIGIBLE, _MOST_ITERATIONS, restarts=False)
        unknowns[self.free] = find_roots(search, guess[self.free][None]).x[0]
        return unknowns


def periodic_orbit(
    model: Model,
    at: Where = None,
    *,
    period: float,
    fixed: Sequence[str] = (),
    integrals: Sequence[Value] = (),
    reversing: Sequence[str] = (),
) -> PeriodicOrbit:
    """Find a periodic motion near a guess by shooting, and judge it by its multipliers.

    Parameters
    ----------
    at
        The guess, and the values of parameters and controls; as for `linearize`.
    period
        That of the forcing if the rates or events depend on time, else a guess.
    fixed
        States that keep their guessed start, such as an amplitude.
    integrals
        Conserved quantities. Orbits then come in families, and these keep their guessed values.
    reversing
        If the motion looks the same backwards, the states that then change sign. They are zero at
        the start and half-way, so half a period of shooting is enough, (2.134).

    Raises
    ------
    NoAnswerError
        If no orbit is found, or only an equilibrium.
    """
    point = check_period(Point(model, at), positive("period", period))
    shooting = _Shooting(point, fixed, integrals, reversing)
    *found, period = shooting.solve(period).tolist()
    start, options = np.array(found), shooting.options(np.array(found))
    motion = Transition(point, options, period)
    if motion.run.status == "stopped":
        raise NoAnswerError(f"The motion ends within one period. {motion.run.message}")
    size = float(np.ptp(motion.states(motion.run.times), axis=0).max())
    noise = 100 * NEGLIGIBLE * max(np.abs(start).max(), 1.0)
    if shooting.autonomous and size <= noise:
        raise NoAnswerError("The search ended at an equilibrium. Start from a larger amplitude.")
    allowed = _CLOSED * size + noise * (not shooting.autonomous)

    def gap(laps: int) -> float:
        times = motion.start + period * (np.arange(1, laps + 1) / laps)
        return float(np.abs(motion.states(times) - start).max())

    if (missed := gap(1)) > allowed:
        raise NoAnswerError(
            f"No periodic orbit was found: the best start is missed by {missed:.3g}. Guess "
            "nearer, for instance from the end of a long run. At resonance there may be none."
        )
    if shooting.autonomous:
        period /= max(laps for laps in range(1, _MOST_LAPS + 1) if gap(laps) <= allowed)
    monodromy = motion.matrix(motion.start + period)
    if point.equations.events:
        _check_next_lap(point, options, period, start, allowed * (1 + np.abs(monodromy).sum()))
    verdict = _by_multipliers(monodromy, shooting.at(start)[0] if shooting.autonomous else None)
    if _remembers_states(point):
        reason = "a mode stores a state and acts on the motion, which the multipliers leave out."
        verdict = Verdict(INCONCLUSIVE, "numerical", f"{reason} Declare it as a state.")
    return PeriodicOrbit(
        **vars(verdict),
        period=period,
        start=point.equations.states.unpack(start),
        monodromy=monodromy,
        multipliers=by_falling_modulus(np.linalg.eigvals(monodromy)),
        gap=missed,
        run=simulate(model, until=motion.start + period, **(options | TIGHT)),
    )


def _laws(point: Point) -> SX:
    """Return all that decides the motion: the rates, and the events that change its course."""
    equations, parts = point.equations, []
    for event in (event for event in equations.events if event.then != STOP):
        parts += [event.guard, *([] if event.when is None else [event.when])]
        parts += [x for name, x in event.reset.items() if name in equations.states]
        parts += [equations.phase_rates(event.then)] if event.then else []
    return casadi.vertcat(point.rates, *(point.equations.closed(x.sx) for x in parts))


def _remembers_states(point: Point) -> bool:
    modes, used = point.equations.modes, _laws(point)
    return any(
        casadi.depends_on(point.equations.closed(value.sx), point.states)
        and casadi.depends_on(used, modes.sx[modes[name].span])
        for event in point.equations.events
        for name, value in event.reset.items()
        if name in modes
    )


def _check_next_lap(
    point: Point, options: Options, period: float, start: FloatArray, allowed: float
) -> None:
    """Shooting closes the states alone. A mode or a phase can still send the next lap elsewhere."""
    run = simulate(point.model, until=options["start"] + 2 * period, **(options | TIGHT))
    end = np.array([run.final[label] for label in point.equations.states.labels])
    if run.status != "stopped" and np.abs(end - start).max() > allowed:
        raise NoAnswerError(
            "The states return after one period but not after two, so a mode or the phase does "
            "not. Start with the values that they have on the orbit."
        )


def _by_multipliers(monodromy: FloatArray, heading: FloatArray | None) -> Verdict:
    across = np.eye(len(monodromy)) if heading is None else np.linalg.svd(heading[None])[2][1:]
    largest = np.abs(np.linalg.eigvals(across @ monodromy @ across.T)).max(initial=0.0)
    which = "multiplier" if heading is None else "multiplier across the orbit"
    reason = f"the largest {which} has modulus {largest:.6g}, integrated to {TOLERANCE:g}."
    if abs(largest - 1) <= 10 * _CLOSED:
        return Verdict("critical", "numerical", reason)
    return Verdict("asymptotically stable" if largest < 1 else "unstable", "numerical", reason)


def check_period(point: Point, period: float) -> Point:
    """Return the point, unless its rates or events vary in time with another period."""
    shares = np.sqrt([2.0, 3.0, 5.0, 7.0]) % 1
    shifts = 0.1 * np.cos(np.outer(np.arange(1, 5), np.arange(1, point.states.numel() + 1)))
    laws = Batched(point.symbols, _laws(point))
    now, later = (
        np.nan_to_num(laws(point.displaced(shifts, point.row[0] + period * (shares + k)))[0])
        for k in (0, 1)
    )
    sizes = np.abs(now).max(axis=0)
    if (np.abs(later - now) > _CLOSED * sizes + ROUNDING * sizes.max()).any():
        raise InputError(
            f"The rates or events do not repeat after {period:g}. Give the period of the forcing."
        )
    return point


def small_parameter(point: Point, name: str) -> tuple[SX, float]:
    """Return the symbol and the value of the parameter in which the rates are expanded."""
    entry = point.equations.parameters[name]
    symbol = point.equations.parameters.sx[entry.span]
    derived = [q.formula.sx for q in point.equations.modes.quantities if q.formula is not None]
    if entry.shape or not casadi.depends_on(point.rates, symbol):
        raise InputError(f"{name!r} must be a single parameter on which the rates depend.")
    if point.equations.events or any(casadi.depends_on(x, symbol) for x in derived):
        raise InputError(f"An expansion needs a model without events, or modes made from {name!r}.")
    return symbol, float(point.row[1 + point.inputs[name].start])


def power_terms(formula: SX, symbol: SX, order: int) -> list[SX]:
    """Return the coefficients of a formula's series in a symbol, from the constant term on."""
    terms = []
    for k in range(order + 1):
        terms.append(casadi.substitute(formula, symbol, SX(0)) / math.factorial(k))
        formula = casadi.densify(casadi.jacobian(formula, symbol))
    return terms


@dataclass(frozen=True, repr=False)
class PoincareSeries(Verdict):
    """x = x0 + μ·x1 + μ²·x2 + …, beside the true orbit. The verdict is that of the ``orbit``.

    Attributes
    ----------
    times, terms
        Over one period, each term by state: ``terms[1]["x"]``.
    gap
        The greatest distance of a state's series from the orbit. A check, and no error bound.
    """

    times: FloatArray
    terms: list[dict[str, Value]]
    orbit: PeriodicOrbit
    gap: float


def poincare_series(
    model: Model, at: Where = None, *, parameter: str, period: float, order: int = 1
) -> PoincareSeries:
    """Expand a forced periodic motion in a small parameter, (2.125) to (2.128).

    ``at`` gives the parameter's value, and a guess at the orbit for the value zero.

    Raises
    ------
    NoAnswerError
        At resonance, where there is no such series. Use `average` there.
    """
    if order not in range(1, _HIGHEST_ORDER + 1):
        raise InputError(f"order must be a whole number from 1 to {_HIGHEST_ORDER}.")
    point = Point(model, at)
    symbol, mu = small_parameter(point, parameter)
    states, values = point.equations.states, point.inputs.unpack(point.row[1:])
    base = _generating_orbit(Point(model, values | {parameter: 0.0}), values, parameter, period)
    expanded, names = _with_terms(point, symbol, order)
    options = Point(model, values | base.start | {parameter: 0.0}).options | TIGHT
    initial, closing = dict(options["initial"] or {}), np.eye(states.size) - base.monodromy
    for name in names:  # each term starts at zero, and is then moved to where it closes
        run = simulate(expanded, until=period, **(options | Options(initial=initial)))
        initial[name] = np.linalg.solve(closing, run.final[name])
    times = np.linspace(0.0, period, 257)
    flown = simulate(expanded, until=period, **(options | Options(initial=initial))).at(times)
    terms = [np.column_stack([flown[x] for x in states.labels]), *(flown[x] for x in names)]
    orbit = base
    for value in np.linspace(0.0, mu, _CONTINUATION_STEPS + 1)[1:]:
        orbit = periodic_orbit(model, values | orbit.start | {parameter: value}, period=period)
    true = np.column_stack([orbit.run.at(times)[label] for label in states.labels])
    gap = float(np.abs(sum(mu**k * term for k, term in enumerate(terms)) - true).max())
    reason = f"{orbit.reason} The series to order {order} is within {gap:.3g} of the orbit."
    unpacked = [states.unpack(term) for term in terms]
    return PoincareSeries(orbit.conclusion, orbit.basis, reason, times, unpacked, orbit, gap)


def _generating_orbit(
    point: Point, values: dict[str, Value], parameter: str, period: float
) -> PeriodicOrbit:
    def check(monodromy: FloatArray) -> None:
        if np.abs(np.linalg.eigvals(monodromy) - 1).min() <= math.sqrt(_CLOSED):
            raise NoAnswerError(
                f"Resonance: with {parameter} = 0 a free motion has the period {period:g} too, so "
                "the series does not exist. Use average."
            )

    if not point.varies_in_time(point.rates):
        raise InputError("The series is for forced motion. Use periodic_orbit or oscillator.")
    check(Transition(point, point.options, positive("period", period)).matrix(period))
    orbit = periodic_orbit(point.model, values | {parameter: 0.0}, period=period)
    check(orbit.monodromy)
    return orbit


def _with_terms(point: Point, symbol: SX, order: int) -> tuple[Model, list[str]]:
    """Add the terms of the series as states, to be flown with the parameter at zero."""
    model, size = point.model.copy(), point.states.numel()
    names = [f"term of order {k}" for k in range(1, order + 1)]
    terms = [model.state(name, np.zeros(size)).sx for name in names]
    series = point.states + sum(symbol**k * term for k, term in enumerate(terms, start=1))
    rates = power_terms(casadi.substitute(point.rates, point.states, series), symbol, order)[1:]
    phase = list(model.phases.values())[point.equations.phase_index(point.phase)]
    phase.set_rates({name: Expression(x, (size,)) for name, x in zip(names, rates, strict=True)})
    return model, names
