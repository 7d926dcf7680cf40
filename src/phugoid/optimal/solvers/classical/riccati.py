"""Riccati's equation and the law that follows from it (the handbook, Example 2 and Table 3.3).

With rates A x + B u + d and running cost l0 + l2.x + l3.u + (x.Q x + 2 x.N u + u.P u) / 2, the
cost-to-go is x.R x / 2 + q.x + r. A final condition M x = psi, with the multipliers mu, adds the
terms F, Gamma and z. The six are integrated back from the end as one vector, the terms.
"""

import casadi
import numpy as np
from casadi import SX

from phugoid.engine import Run, simulate
from phugoid.errors import SimulationError
from phugoid.math import Expression, FloatArray
from phugoid.model import Model
from phugoid.optimal.errors import NotConvergedError
from phugoid.optimal.extremals.derived_model import (
    DENSE_DEGREE,
    DerivedModel,
    accurate_options,
    declare_history,
)
from phugoid.optimal.problem.formulas import column, evaluate, largest_along, pick
from phugoid.optimal.problem.statement import NO_DESIGN, StagePoints, Statement
from phugoid.optimal.trajectories.path import Piece
from phugoid.optimal.trajectories.polynomials import radau

NAME = "Linear-quadratic synthesis"
# Gamma vanishes at the end, so for this last fraction of the time the law keeps its multipliers.
_FROZEN = 0.02
# Of the integration: the law is meant to be exact.
_TOLERANCE = 1e-12
# No state's size is taken as less than this fraction of the greatest.
_LEAST_SIZE = 1e-6


def _flattened(matrices: list[SX]) -> SX:
    return column(casadi.vec(matrix) for matrix in matrices)


class RiccatiEquations:
    """A linear-quadratic problem's coefficients, and its law as formulas of the terms.

    Attributes
    ----------
    weights, forcing
        The Hessian of the running cost by states and controls; and d, l2, l3 and l0 in a column.
    terms, term_rates, final_terms
        The symbols of the terms, their rates, and their values at the end as formulas of e.
    gain, controls, costates, value
        Formulas of the time, the states, the terms and mu. ``value`` is the cost-to-go.
    best_mu
        The multipliers with which the path from a state meets the final condition.
    """

    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        self.stage = stage = statement.stages[0]
        self.symbols = statement.symbols
        x = self.symbols.states
        u = stage.controls
        at = statement.places[0]
        self.final_rows = np.asarray(statement.boundary.usage[:, at.last].any(axis=1))
        demands = pick(statement.boundary.sx, self.final_rows)
        n = x.numel()
        k = demands.numel()
        self.R = SX.sym("R", n, n)
        self.q = SX.sym("q", n, 1)
        self.r = SX.sym("r", 1, 1)
        self.F = SX.sym("F", n, k)
        self.Gamma = SX.sym("Gamma", k, k)
        self.z = SX.sym("z", k, 1)
        self.mu = SX.sym("mu", k)
        self.terms = _flattened([self.R, self.q, self.r, self.F, self.Gamma, self.z])
        self.A = casadi.jacobian(stage.rates, x)
        self.B = casadi.jacobian(stage.rates, u)
        self._derive_law()

        last = statement.ends[at.last]
        hessian, slope = casadi.hessian(statement.end_cost, last)
        normals = casadi.jacobian(demands, last).T
        final = [hessian, slope, statement.end_cost, normals, SX(k, k), demands]
        self.final_terms = _flattened(final)

    def _derive_law(self) -> None:
        stage = self.stage
        x = self.symbols.states
        both = column([x, stage.controls])
        n = x.numel()
        has_final_condition = self.mu.numel() > 0
        A = self.A
        B = self.B
        R = self.R
        q = self.q
        F = self.F

        def at_zero(formulas: SX) -> SX:
            return casadi.substitute(formulas, both, SX.zeros(both.numel()))

        self.weights, slopes = casadi.hessian(stage.running_cost, both)
        Q = self.weights[:n, :n]
        N = self.weights[:n, n:]
        P = self.weights[n:, n:]
        d = at_zero(stage.rates)
        l2 = at_zero(slopes[:n])
        l3 = at_zero(slopes[n:])
        l0 = at_zero(stage.running_cost)
        self.forcing = column([d, l2, l3, l0])

        self.gain = gain = casadi.solve(P, B.T @ R + N.T)
        offset = casadi.solve(P, B.T @ q + l3)
        steering = casadi.solve(P, B.T @ F) if has_final_condition else SX(B.shape[1], 0)
        closed = A - B @ gain
        half = R @ A + (Q - gain.T @ P @ gain) / 2
        self.term_rates = _flattened(
            [
                -(half + half.T),  # R
                -(closed.T @ q - gain.T @ l3 + l2 + R @ d),  # q
                -(q.T @ d - offset.T @ P @ offset / 2 + l0),  # r
                -closed.T @ F,  # F
                F.T @ B @ steering,  # Gamma
                F.T @ (B @ offset - d),  # z
            ]
        )
        self.controls = -gain @ x - offset - steering @ self.mu
        self.costates = R @ x + q + F @ self.mu
        miss = -F.T @ x - self.z  # z starts from -psi
        self.best_mu = casadi.solve(self.Gamma, miss) if has_final_condition else SX(0, 1)
        self.value = x.T @ (R @ x / 2 + q) + self.r - miss.T @ self.best_mu / 2

    def at(
        self,
        formulas: SX,
        time: float | FloatArray,
        states: float | FloatArray = 0.0,
        terms: float | FloatArray = 0.0,
        mu: float | FloatArray = 0.0,
    ) -> FloatArray:
        """Evaluate a matrix of formulas."""
        symbols = self.symbols
        inputs = [symbols.time, symbols.states, self.terms, self.mu, symbols.constants]
        values = [np.asarray(time)[..., None], states, terms, mu, symbols.constant_values]
        return evaluate(inputs, formulas, values)

    def integrate_back(self, final: FloatArray, start: float, end: float) -> Run:
        """Return the run of ``terms`` from their final values."""
        derived = DerivedModel("Riccati", self.symbols)
        derived.let(self.symbols.time, derived.time)
        derived.let(self.terms, derived.state("terms", final))
        return _integrate(derived.finish(terms=self.term_rates), "terms", end, start)


class RiccatiSolution:
    """The terms over time: ``values`` on the support of each interval between ``edges``.

    ``run`` is their integration. Without one they are constant.
    """

    def __init__(
        self,
        equations: RiccatiEquations,
        edges: FloatArray,
        values: FloatArray,
        run: Run | None = None,
    ) -> None:
        self.equations = equations
        self.start = edges[0]
        self.is_steady = run is None
        self._edges = edges
        self._values = values
        self._run = run

    def at(
        self,
        formulas: SX,
        time: float | FloatArray,
        states: float | FloatArray = 0.0,
        mu: float | FloatArray = 0.0,
    ) -> FloatArray:
        """Evaluate a matrix of formulas with the terms of that time."""
        terms = self._values[0, 0] if self._run is None else self._run.at(time)["terms"]
        return self.equations.at(formulas, time, states, terms, mu)

    def _declare_terms(self, model: Model) -> SX:
        support = radau(DENSE_DEGREE).support
        return declare_history(model, "optimal.law", self._edges, support, self._values).sx

    def declare_law(self, model: Model) -> SX:
        """Add the law to a copy of the problem's model, and return its controls."""
        equations = self.equations
        terms = self._declare_terms(model)
        mu = self._declare_mu(model, terms) if equations.mu.numel() else SX(0, 1)
        symbols = column([equations.terms, equations.mu])
        return casadi.substitute(equations.controls, symbols, column([terms, mu]))

    def _declare_mu(self, model: Model, terms: SX) -> SX:
        """Return multipliers that follow the states until an event freezes them near the end."""
        count = self.equations.mu.numel()
        live = casadi.substitute(self.equations.best_mu, self.equations.terms, terms)
        kept = model.mode("optimal.multipliers", np.zeros(count))
        frozen = model.mode("optimal.frozen")
        end = self._edges[-1]
        model.event(
            "freeze",
            model.time - (end - _FROZEN * (end - self.start)),
            direction="rising",
            reset={"optimal.multipliers": Expression(live, (count,)), "optimal.frozen": 1.0},
            once=True,
            at_start=True,
        )
        return casadi.if_else(frozen.sx, kept.sx, live)

    def closed_loop(self, first: FloatArray, start: float, duration: float) -> Piece:
        """Integrate from a state under the law."""
        equations = self.equations
        stage = equations.stage
        symbols = equations.symbols
        mu = self.at(equations.best_mu, start, first)[:, 0]
        derived = DerivedModel("closed loop", symbols)
        derived.let(symbols.time, derived.time)
        derived.let(symbols.states, derived.state("states", first))
        known = column([self._declare_terms(derived.model), derived.parameter("mu", mu)])
        derived.let(column([equations.terms, equations.mu]), known)
        derived.let(stage.controls, equations.controls)
        run = _integrate(derived.finish(states=stage.rates), "states", start, start + duration)

        def history(fractions: FloatArray) -> StagePoints:
            time = start + duration * fractions
            states = run.at(time)["states"]
            controls = self.at(equations.controls, time, states, mu)[..., 0]
            costates = self.at(equations.costates, time, states, mu)[..., 0]
            return StagePoints(stage, time, states, controls, NO_DESIGN, costates)

        edges = (np.unique(run.times) - start) / duration
        return Piece.sampled(history, start, duration, edges, DENSE_DEGREE)


def _integrate(model: Model, name: str, start: float, until: float) -> Run:
    """Simulate once to learn the sizes of the states, and again to a tolerance that suits them."""
    try:
        longest_step = abs(until - start) / 8
        rough = simulate(model, start=start, until=until, method="dop853", max_step=longest_step)
        sizes = largest_along(rough[name], 0)
        sizes = np.maximum(sizes, _LEAST_SIZE * sizes.max() if sizes.any() else 1.0)
        options = accurate_options({name: sizes}, _TOLERANCE)
        return simulate(model, start=start, until=until, **options)
    except SimulationError as error:
        raise NotConvergedError(f"{NAME} could not integrate its equations: {error}") from None
