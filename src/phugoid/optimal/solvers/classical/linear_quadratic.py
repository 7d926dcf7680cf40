"""`LinearQuadratic`: synthesis by Riccati's equation (the handbook, Example 2 and Table 3.3).

With rates A x + B u + d and running cost l0 + l2.x + l3.u + (x.Q x + 2 x.N u + u.P u) / 2, the
cost-to-go is x.R x / 2 + q.x + r. A final condition M x = psi adds the terms F, Gamma and z.
"""

import math
from dataclasses import dataclass, replace

import casadi
import numpy as np
from casadi import SX

from phugoid.engine import Run, simulate
from phugoid.errors import InputError, SimulationError
from phugoid.math import Expression, FloatArray, Value
from phugoid.model import Model, as_numbers
from phugoid.optimal.errors import InfeasibleError, NotConvergedError, OutOfReachError
from phugoid.optimal.extremals.canonical import with_end_multipliers
from phugoid.optimal.extremals.derived_model import DENSE_DEGREE, Derived, accurately, stored
from phugoid.optimal.problem.formulas import (
    column,
    evaluate,
    is_affine,
    is_quadratic,
    largest,
    pick,
    uses,
)
from phugoid.optimal.problem.statement import Points, Row, Statement
from phugoid.optimal.solvers.answer import Answer, Iteration, Task
from phugoid.optimal.trajectories.path import Path, Piece, within
from phugoid.optimal.trajectories.polynomials import radau
from phugoid.optimal.trajectories.scales import guessed_scales

_NAME = "Linear-quadratic synthesis"
# Riccati's equation has the square of this many states, and the engine takes 1000.
_MOST_STATES = 20
# An eigenvalue this far below the greatest is zero.
_ZERO = 1e-11
# An endless problem is flown until its slowest motion has decayed by this many powers of e.
_DECAYS = 25.0
# Gamma vanishes at the end, so for this last share of the time the law keeps its multipliers.
_FROZEN = 0.02
_TOLERANCE, _TRIAL_TIMES = 1e-12, 101


@dataclass(frozen=True)
class LinearQuadratic:
    """Gives the exact feedback law for linear rates and a quadratic cost, with free controls.

    Coefficients may vary with time. Cross terms, linear terms, tracking, forcing and linear final
    conditions are read from the problem. With ``duration=math.inf`` it gives the steady regulator.
    """

    def run(self, task: Task) -> Answer:
        task.require_continuous(_NAME)
        task.require_one_plain_phase(_NAME)
        statement = task.statement
        terms, at = _Terms(statement), statement.places[0]
        start, duration = statement.end_box[0][[at.start, at.duration]].tolist()
        if math.isinf(duration):
            law, duration = _steady_law(terms, start)
            finite = Row("duration == inf", statement.ends[at.duration] - duration, True, True)
            rows = [finite if row.label == finite.label else row for row in statement.conditions]
            statement = replace(statement, conditions=rows)
        else:
            law = _varying_law(terms, start, start + duration)
        first = statement.end_box[0][at.first]
        path = Path(statement, [law.flown(first, start, duration)])
        scales = guessed_scales(path)
        path = with_end_multipliers(path, scales, statement.boundary.equality)
        cost = float(law.value(first, start))
        steps = [Iteration(statement.sense * cost, abs(cost - path.cost) / scales.cost)]
        return Answer(
            "linear-quadratic", path, steps, cost=cost, limit=1e-6, law=law, scales=scales
        )


class _Terms:
    """The problem's coefficients, and the law as formulas of the terms that are integrated back."""

    def __init__(self, statement: Statement) -> None:
        self.statement, self.stage, self.symbols = statement, statement.stages[0], statement.symbols
        stage, x, u, at = self.stage, self.symbols.states, self.stage.controls, statement.places[0]
        last, both = statement.ends[at.last], column([x, u])
        self.final_rows = statement.boundary.usage[:, at.last].any(axis=1)
        demands = pick(statement.boundary.sx, self.final_rows)
        for wrong, reason in (
            (not statement.fixed[at.duration], "its duration is free"),
            (
                len(stage.conditions),
                f"it has bounds or path conditions ({', '.join(stage.path.labels[:2])})",
            ),
            (not statement.boundary.equality.all(), "an end condition is an inequality"),
            (
                not (is_affine(stage.rates, both) and is_affine(demands, last)),
                "its rates or end conditions are not linear",
            ),
            (not is_quadratic(stage.running_cost, both), "its running cost is not quadratic"),
            (not is_quadratic(statement.end_cost, last), "its final cost is not quadratic"),
            (x.numel() > _MOST_STATES, f"it has more than {_MOST_STATES} states"),
        ):
            if wrong:
                raise OutOfReachError(_NAME, reason)
        n, k = x.numel(), demands.numel()
        shapes = {"R": (n, n), "q": (n, 1), "r": (1, 1), "F": (n, k), "Gamma": (k, k), "z": (k, 1)}
        self.parts = {name: SX.sym(name, *shape) for name, shape in shapes.items()}
        self.sweep = column(map(casadi.vec, self.parts.values()))
        R, q, r, F, Gamma, z = self.parts.values()

        def at_zero(formulas: SX) -> SX:
            return casadi.substitute(formulas, both, SX.zeros(both.numel()))

        self.A, self.B = casadi.jacobian(stage.rates, x), casadi.jacobian(stage.rates, u)
        self.weights, slopes = casadi.hessian(stage.running_cost, both)
        Q, N, P = self.weights[:n, :n], self.weights[:n, n:], self.weights[n:, n:]
        d, l2, l3 = at_zero(stage.rates), at_zero(slopes[:n]), at_zero(slopes[n:])
        self.forcing = column([d, l2, l3, at_zero(stage.running_cost)])
        self.gain, offset = casadi.solve(P, self.B.T @ R + N.T), casadi.solve(P, self.B.T @ q + l3)
        closed = self.A - self.B @ self.gain
        steering = casadi.solve(P, self.B.T @ F) if k else SX(u.numel(), 0)
        half = R @ self.A + (Q - self.gain.T @ P @ self.gain) / 2
        rates = [
            -(half + half.T),
            -(closed.T @ q - self.gain.T @ l3 + l2 + R @ d),
            -(q.T @ d - offset.T @ P @ offset / 2 + self.forcing[-1]),
            -closed.T @ F,
            F.T @ self.B @ steering,
            F.T @ (self.B @ offset - d),
        ]
        self.sweep_rates = column(map(casadi.vec, rates))
        self.mu = SX.sym("mu", k)
        self.controls = -self.gain @ x - offset - steering @ self.mu
        self.costates = R @ x + q + F @ self.mu
        miss = -F.T @ x - z  # z starts from -psi
        self.best_mu = casadi.solve(Gamma, miss) if k else SX(0, 1)
        self.value = x.T @ (R @ x / 2 + q) + r - miss.T @ self.best_mu / 2
        bend, slope = casadi.hessian(statement.end_cost, last)
        at_end = (
            bend,
            slope,
            statement.end_cost,
            casadi.jacobian(demands, last).T,
            SX(k, k),
            demands,
        )
        self.final_values = column(map(casadi.vec, at_end))

    def at(
        self, formulas: SX, time: Value, states: Value = 0.0, sweep: Value = 0.0, mu: Value = 0.0
    ) -> FloatArray:
        symbols = self.symbols
        inputs = [symbols.time, symbols.states, self.sweep, self.mu, symbols.constants]
        return evaluate(
            inputs,
            formulas,
            [np.asarray(time)[..., None], states, sweep, mu, symbols.constant_values],
        )

    def require_convex(self, times: FloatArray) -> None:
        n, weights = self.symbols.states.numel(), self.at(self.weights, times)
        weights = _unit_diagonal(weights)
        if np.linalg.eigvalsh(weights[..., n:, n:]).min() <= _ZERO:
            raise OutOfReachError(_NAME, "the weight of the controls is not positive definite")
        if np.linalg.eigvalsh(weights).min() < -_ZERO:
            raise OutOfReachError(
                _NAME, "the running cost is not convex, so it may have no minimum"
            )


def _unit_diagonal(matrices: FloatArray) -> FloatArray:
    """Scale symmetric matrices, so that their eigenvalues do not depend on the units."""
    sizes = np.sqrt(np.abs(np.diagonal(matrices, 0, -2, -1))) + np.finfo(float).tiny ** 0.25
    return np.asarray(matrices / sizes[..., None] / sizes[..., None, :])


class LinearLaw:
    """The optimal law ``u = -gain(t) x - offset(t)``. States are in the model's order."""

    def __init__(
        self, terms: _Terms, edges: FloatArray, values: FloatArray, run: Run | None = None
    ) -> None:
        self._terms, self._edges, self._values, self._run = terms, edges, values, run

    def _at(self, formulas: SX, time: Value, states: Value = 0.0, mu: Value = 0.0) -> FloatArray:
        sweep = self._values[0, 0] if self._run is None else self._run.at(time)["sweep"]
        return self._terms.at(formulas, time, states, sweep, mu)

    def _of_states(self, formulas: SX, states: Value, time: Value) -> Value:
        terms, given = self._terms, as_numbers("states", states)
        if np.atleast_1d(given).shape[-1] != terms.symbols.states.numel():
            raise InputError(f"Give one value for each of {terms.symbols.state_labels}.")
        return self._at(
            casadi.substitute(formulas, terms.mu, terms.best_mu), time, np.atleast_1d(given)
        )[..., 0]

    def gain(self, time: Value = 0.0) -> FloatArray:
        """Return K, one row for each control. A final condition adds to it; see `controls`."""
        return self._at(self._terms.gain, time)

    def cost_terms(self, time: Value = 0.0) -> tuple[FloatArray, FloatArray, Value]:
        """Return R, q and r of the cost-to-go x.R x / 2 + q.x + r."""
        R, q, r = (self._at(self._terms.parts[name], time) for name in "Rqr")
        return R, q[..., 0], r[..., 0, 0][()]

    def poles(self, time: float = 0.0) -> Value:
        """Return the roots of the closed loop."""
        terms = self._terms
        return np.sort(np.linalg.eigvals(self._at(terms.A - terms.B @ terms.gain, time)))

    def controls(self, states: Value, time: Value = 0.0) -> FloatArray:
        return np.asarray(self._of_states(self._terms.controls, states, time))

    def value(self, states: Value, time: Value = 0.0) -> Value:
        """Return the least J from here on."""
        return self._of_states(self._terms.value, states, time)[..., 0][()]

    def __repr__(self) -> str:
        start, gain = self._edges[0], np.array2string(self.gain(self._edges[0]), precision=5)
        when = f" at t = {start:g}" * (self._run is not None)
        return f"<LinearLaw on {', '.join(self._terms.symbols.state_labels)}: gain{when} {gain}>"

    def _stored(self, model: Model) -> SX:
        return stored(
            model, "optimal.law", self._edges, radau(DENSE_DEGREE).support, self._values
        ).sx

    def formulas(self, model: Model) -> SX:
        """Add the law to a copy of the problem's model, and return its controls."""
        terms, mu = self._terms, SX(0, 1)
        sweep, count = self._stored(model), terms.mu.numel()
        if count:
            live = casadi.substitute(terms.best_mu, terms.sweep, sweep)
            kept = model.mode("optimal.multipliers", np.zeros(count))
            frozen = model.mode("optimal.frozen")
            moment = self._edges[-1] - _FROZEN * (self._edges[-1] - self._edges[0])
            reset = {"optimal.multipliers": Expression(live, (count,)), "optimal.frozen": 1.0}
            model.event(
                "freeze",
                model.time - moment,
                direction="rising",
                reset=reset,
                once=True,
                at_start=True,
            )
            mu = casadi.if_else(frozen.sx, kept.sx, live)
        return casadi.substitute(
            terms.controls, column([terms.sweep, terms.mu]), column([sweep, mu])
        )

    def flown(self, first: FloatArray, start: float, duration: float) -> Piece:
        terms, symbols = self._terms, self._terms.symbols
        mu, derived = self._at(terms.best_mu, start, first)[:, 0], Derived("closed loop", symbols)
        derived.let(symbols.time, derived.model.time.sx)
        derived.let(symbols.states, derived.state("states", first))
        derived.let(
            column([terms.sweep, terms.mu]),
            column([self._stored(derived.model), derived.parameter("mu", mu)]),
        )
        derived.let(terms.stage.controls, terms.controls)
        run = _settled(derived.finish(states=terms.stage.rates), "states", start, start + duration)

        def history(shares: FloatArray) -> Points:
            time = start + duration * shares
            states = run.at(time)["states"]
            controls, costates = (
                self._at(x, time, states, mu)[..., 0] for x in (terms.controls, terms.costates)
            )
            return Points(terms.stage, time, states, controls, np.zeros(0), costates)

        return Piece.sampled(
            history, start, duration, (np.unique(run.times) - start) / duration, DENSE_DEGREE
        )


def _settled(model: Model, name: str, start: float, until: float) -> Run:
    """Fly once to learn the sizes of the states, and again to a tolerance that suits them."""
    try:
        rough = simulate(
            model, start=start, until=until, method="dop853", max_step=abs(until - start) / 8
        )
        sizes = largest(rough[name], 0)
        sizes = np.maximum(sizes, 1e-6 * sizes.max()) + (sizes.max() == 0)
        return simulate(model, start=start, until=until, **accurately({name: sizes}, _TOLERANCE))
    except SimulationError as error:
        raise NotConvergedError(f"{_NAME} could not integrate its equations: {error}") from None


def _varying_law(terms: _Terms, start: float, end: float) -> LinearLaw:
    statement, n = terms.statement, terms.symbols.states.numel()
    terms.require_convex(np.linspace(start, end, _TRIAL_TIMES))
    ends = np.where(statement.fixed, statement.end_box[0], 0.0)
    ends[statement.places[0].last] = 0.0
    final = statement.at_ends(terms.final_values, ends)[:, 0]
    bends = np.linalg.eigvalsh(final[: n * n].reshape(n, n))
    if bends.min() < -_ZERO * largest(bends):
        raise OutOfReachError(_NAME, "the final cost is not convex, so it may have no minimum")
    derived = Derived("Riccati", terms.symbols)
    derived.let(terms.symbols.time, derived.model.time.sx)
    derived.let(terms.sweep, derived.state("sweep", final))
    run = _settled(derived.finish(sweep=terms.sweep_rates), "sweep", end, start)
    reach = -terms.at(terms.parts["Gamma"], start, sweep=run.final["sweep"])
    if reach.size and np.linalg.eigvalsh(_unit_diagonal(reach))[0] <= _ZERO:
        labels = np.compress(terms.final_rows, statement.boundary.labels).tolist()
        raise InfeasibleError(
            f"The controls cannot steer these independently: {'; '.join(labels)}.", labels
        )
    edges = np.unique(run.times)
    return LinearLaw(terms, edges, run.at(within(edges, radau(DENSE_DEGREE).support))["sweep"], run)


def _steady_law(terms: _Terms, start: float) -> tuple[LinearLaw, float]:
    """Return the stabilising law, and a time in which the motion dies away."""
    from scipy.linalg import solve_continuous_are

    stage, n = terms.stage, terms.symbols.states.numel()
    if not stage.autonomous or terms.at(terms.forcing, start).any():
        raise OutOfReachError(
            _NAME, "an endless problem needs constant coefficients, and no linear terms or forcing"
        )
    if terms.mu.numel() or uses(terms.statement.end_cost, terms.statement.ends):
        raise OutOfReachError(_NAME, "an endless problem has no end for a final cost or condition")
    terms.require_convex(np.array([start]))
    A, B, weights = (terms.at(x, start) for x in (terms.A, terms.B, terms.weights))
    Q, N, P = weights[:n, :n], weights[:n, n:], weights[n:, n:]
    free, seen = A - B @ np.linalg.solve(P, N.T), Q - N @ np.linalg.solve(P, N.T)
    for matrix, side, fault in (
        (A.T, B.T, "the controls cannot reach"),
        (free, seen, "the cost does not see"),
    ):
        for root in np.linalg.eigvals(matrix):
            shifted = (matrix - root * np.eye(n)) / (largest(matrix) or 1.0)
            rows = np.vstack([shifted, side / (largest(side) or 1.0)])
            if root.real >= -_ZERO * largest(matrix) and np.linalg.svd(rows)[1][-1] < _ZERO:
                raise OutOfReachError(
                    _NAME, f"{fault} the mode with root {root:.4g}, which does not decay"
                )
    values = np.zeros((1, DENSE_DEGREE + 1, terms.sweep.numel()))
    values[..., : n * n] = solve_continuous_are(A, B, Q, P, np.eye(n), N).ravel()
    values[..., n * n + n] = float(terms.symbols.numeric(terms.statement.end_cost))
    law = LinearLaw(terms, np.array([start, start + 1.0]), values)
    return law, _DECAYS / float(-law.poles().real.max())
