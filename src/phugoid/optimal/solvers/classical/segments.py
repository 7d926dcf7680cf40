"""The pieces of a multiple shot: stretches of one arc, flown with their exact derivatives."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import casadi
import numpy as np
from casadi import SX

from phugoid.engine import Run
from phugoid.math import FloatArray, Value
from phugoid.optimal.extremals.canonical import ArcSystem
from phugoid.optimal.extremals.derived_model import DENSE_DEGREE, Derived
from phugoid.optimal.problem.formulas import column, gradient
from phugoid.optimal.problem.statement import Points
from phugoid.optimal.trajectories.path import Piece, Regime, Stretch, within
from phugoid.optimal.trajectories.polynomials import radau
from phugoid.optimal.trajectories.scales import Scales
from phugoid.solve import sensitivities

_MOST_STEPS = 3000
_TOLERANCE = 1e-12


class Shot:
    """Flies one kind of arc. Its inputs are scaled: the arc's variables, start, length and design.

    Its results are the variables at the end, then the integral of H's gradient by the design.
    """

    def __init__(self, piece: Piece, regime: Regime, scales: Scales, index: int) -> None:
        self.system = system = ArcSystem(piece, regime, scales, index)
        self._scales, self.stage = scales, piece.stage
        orders = np.array([len(chain) - 1 for chain in system.chains.values()])
        self.row_sizes = scales.path[index][list(regime.rows)] / scales.time**orders
        parts = [
            scales.states,
            scales.costates,
            scales.controls[index],
            scales.hamiltonian / self.row_sizes,
        ]
        self.sizes, self._cuts = np.concatenate(parts), np.cumsum([len(x) for x in parts])[:-1]
        controls = scales.controls[index]
        self.law_sizes = np.concatenate([scales.hamiltonian / controls, self.row_sizes])
        self.law_sizes[list(regime.singular)] /= scales.time ** (len(system.switching) - 1)
        for control, _ in regime.held:
            self.law_sizes[control] = controls[control]

    @cached_property
    def _derived(self) -> Derived:
        system, symbols, scales = self.system, self.stage.symbols, self._scales
        count, derived = len(self.sizes), Derived("canonical system", symbols)
        sizes = derived.parameter(
            "sizes", np.concatenate([self.sizes, [scales.time], scales.design, [scales.cost]])
        )
        given = derived.parameter("given", np.zeros(2 + len(scales.design)))
        start, length = (given[:2] * sizes[count]).nonzeros()
        design_sizes = sizes[count + 1 : -1, 0]
        derived.let(symbols.time, start + length * derived.model.time.sx)
        derived.let(symbols.design, given[2:, 0] * design_sizes)
        derived.let(system.states, derived.state("arc", np.zeros(count)) * sizes[:count])
        rates = {"arc": length * system.rates / sizes[:count]}
        if len(scales.design):
            derived.state("pull", 0 * scales.design)
            rates["pull"] = (
                length * gradient(system.lagrangian, symbols.design) * design_sizes / sizes[-1]
            )
        derived.finish(**rates)
        return derived

    def fly(self, inputs: FloatArray) -> tuple[FloatArray, FloatArray, Value]:
        """Return, for each row of inputs, the results and their derivatives; and the runs."""
        model, count = self._derived.model, len(self.sizes)
        names = list(model.equations().states)
        samples = {"arc": inputs[:, :count], "given": inputs[:, count:]}
        found = sensitivities(
            model, ["arc", "given"], of=names, until=1.0, samples=samples, workers=1, warn=False,
            max_steps=_MOST_STEPS, method="dop853", rtol=_TOLERANCE, atol=_TOLERANCE,
        )  # fmt: skip
        results = np.hstack([found.flown.final[name] for name in names])
        results[found.flown.failed] = np.nan
        return results, np.concatenate([found.final(name) for name in names], axis=1), found.flown

    def at(self, formulas: SX, variables: SX, time: SX) -> SX:
        """Put scaled variables and a time into formulas of the arc."""
        symbols = column([self.system.states, self.stage.symbols.time])
        return casadi.substitute(formulas, symbols, column([variables * self.sizes, time]))

    def guess(self, piece: Piece, stretch: Stretch, share: float) -> FloatArray:
        """Return the scaled variables that go with a piece's own; see `ArcSystem.direct`."""
        margin = 1e-3 * (stretch.last - stretch.first)
        point, multipliers = piece.at(max(share, stretch.first + margin)), []
        shares = within(piece.edges, piece.rule.nodes)
        beyond = piece.edges[
            min(int(np.searchsorted(piece.edges, stretch.last)) + 1, len(piece.edges) - 1)
        ]
        ahead = (piece.nodes.time - point.time) * ((shares > share + margin) & (shares <= beyond))
        costates = point.costates
        for row, chain in self.system.chains.items():
            masses = piece.multipliers[..., row] * piece.shares * piece.duration
            masses[:, -1] += piece.impulses[:, row]
            multipliers.append(point.multipliers[row])
            for order, formula in enumerate(chain[:-1]):
                multipliers[-1] = (masses * ahead**order)[ahead > 0].sum() / math.factorial(order)
                costates = costates - multipliers[-1] * point.vector(
                    gradient(formula, self.stage.symbols.states)
                )
        controls = np.array(point.controls)
        for control, value in self.system.regime.held:
            controls[control] = value
        return np.asarray(
            np.concatenate([piece.at(share).states, costates, controls, multipliers]) / self.sizes
        )

    def points(
        self, variables: FloatArray, time: FloatArray, design: FloatArray
    ) -> tuple[Points, FloatArray]:
        """Turn scaled variables into points with each row adjoined directly.

        Also return the state constraints' multipliers that are still to come on the arc.
        """
        states, costates, controls, active = np.split(variables * self.sizes, self._cuts, axis=-1)
        multipliers = np.zeros((*time.shape, len(self.stage.conditions)))
        multipliers[..., list(self.system.regime.rows)] = active
        low, high = self.stage.control_box
        on_bound = np.isclose(controls, bounded := np.clip(controls, low, high), 1e-9, 1e-12)
        controls = np.where(on_bound, bounded, controls)
        points = Points(self.stage, time, states, controls, design, costates, multipliers)
        costates, multipliers, remaining = map(points.vector, self.system.direct)
        return replace(points, costates=costates, multipliers=multipliers), remaining

    def history(
        self, run: Run, start: float, length: float, design: FloatArray
    ) -> tuple[Points, FloatArray]:
        """Return a segment's values on the support of each of its steps; see `points`."""
        edges = np.unique(run.times)
        shares = within(edges[np.append(np.diff(edges) > 1e-12, True)], radau(DENSE_DEGREE).support)
        return self.points(run.at(shares)["arc"], start + length * shares, design)


def joined(parts: Sequence[Points], impulses: FloatArray) -> Piece:
    """Lay segments' histories end to end."""
    time, states, controls, costates, multipliers = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("time", "states", "controls", "costates", "multipliers")
    )
    start, duration = time[0, 0], time[-1, -1] - time[0, 0]
    edges = np.append((time[:, 0] - start) / duration, 1.0)
    return Piece(
        parts[0].stage, parts[0].design, float(start), float(duration), edges, states,
        controls[:, 1:], costates[:, 1:], multipliers[:, 1:],
        np.vstack([costates[:, 0], costates[-1, -1]]), impulses,
    )  # fmt: skip
