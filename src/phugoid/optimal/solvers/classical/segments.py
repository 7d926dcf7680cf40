"""The segments of multiple shooting: parts of one arc, integrated with their exact derivatives."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import casadi
import numpy as np
from casadi import SX

from phugoid.engine import Runs
from phugoid.math import FloatArray
from phugoid.model import Model
from phugoid.optimal.extremals.canonical import ArcSystem
from phugoid.optimal.extremals.derived_model import DENSE_DEGREE, DerivedModel
from phugoid.optimal.problem.formulas import column, gradient
from phugoid.optimal.problem.statement import StagePoints
from phugoid.optimal.trajectories.path import ArcSpan, Piece, Regime, within
from phugoid.optimal.trajectories.polynomials import radau
from phugoid.optimal.trajectories.scales import Scales
from phugoid.solve import sensitivities

# A segment that needs more steps has run away, and Newton's step is then shortened.
_MOST_STEPS = 3000
# Of the integration: a tenth of the least miss that shooting may be asked for.
_TOLERANCE = 1e-12


class IntegratedSegment(NamedTuple):
    """One segment after its integration. Inputs and results are scaled."""

    inputs: FloatArray  # the arc's variables at its start, then its start, length and the design
    results: FloatArray  # the variables at its end, then the integral of H's gradient by the design
    derivatives: FloatArray  # of the results by the inputs
    runs: Runs  # the sweep that it was part of
    sample: int  # its place in that sweep


class SegmentHistory(NamedTuple):
    """A segment's values on the support of each of its steps."""

    points: StagePoints  # with each row adjoined directly
    remaining: FloatArray  # for each state constraint, its multiplier still to come on the arc


class ArcIntegrator:
    """Integrates segments of one kind of arc.

    Attributes
    ----------
    sizes
        Of the arc's variables: states, costates, controls and the active rows' multipliers.
    law_sizes
        Of the equations that determine the last two.
    """

    def __init__(self, piece: Piece, regime: Regime, scales: Scales, index: int) -> None:
        self.system = ArcSystem(piece, regime, scales, index)
        self._stage = piece.stage
        self._scales = scales
        controls = scales.controls[index]
        orders = np.array([len(chain) - 1 for chain in self.system.chains.values()])
        row_sizes = scales.rows[index][list(regime.rows)] / scales.time**orders
        parts = [scales.states, scales.costates, controls, scales.hamiltonian / row_sizes]
        self.sizes = np.concatenate(parts)
        self._cuts = np.cumsum([len(part) for part in parts])[:-1]
        self.law_sizes = np.concatenate([scales.hamiltonian / controls, row_sizes])
        self.law_sizes[list(regime.singular)] /= scales.time ** (len(self.system.switching) - 1)
        for control, _ in regime.held:
            self.law_sizes[control] = controls[control]

    @cached_property
    def _model(self) -> Model:
        """The scaled system, whose time runs from 0 to 1 along a segment."""
        system = self.system
        symbols = self._stage.symbols
        scales = self._scales
        count = len(self.sizes)
        derived = DerivedModel("canonical system", symbols)
        all_sizes = np.concatenate([self.sizes, [scales.time], scales.design, [scales.cost]])
        sizes = derived.parameter("sizes", all_sizes)
        given = derived.parameter("given", np.zeros(2 + len(scales.design)))
        start, length = (given[:2] * sizes[count]).nonzeros()
        design_sizes = sizes[count + 1 : -1, 0]
        derived.let(symbols.time, start + length * derived.time)
        derived.let(symbols.design, given[2:, 0] * design_sizes)
        derived.let(system.states, derived.state("arc", np.zeros(count)) * sizes[:count])
        rates = {"arc": length * system.rates / sizes[:count]}
        if len(scales.design):
            derived.state("design_gradient", np.zeros_like(scales.design))
            slopes = gradient(system.lagrangian, symbols.design)
            rates["design_gradient"] = length * slopes * design_sizes / sizes[-1]
        return derived.finish(**rates)

    def integrate(self, inputs: FloatArray) -> list[IntegratedSegment]:
        """Integrate a segment for each row of inputs. One that fails has NaN for its results."""
        count = len(self.sizes)
        names = list(self._model.equations().states)
        found = sensitivities(
            self._model,
            ["arc", "given"],
            of=names,
            until=1.0,
            samples={"arc": inputs[:, :count], "given": inputs[:, count:]},
            workers=1,
            warn=False,
            max_steps=_MOST_STEPS,
            method="dop853",
            rtol=_TOLERANCE,
            atol=_TOLERANCE,
        )
        runs = found.extended_run
        assert isinstance(runs, Runs)  # as samples were given
        results = np.hstack([runs.final[name] for name in names])
        results[runs.failed] = np.nan
        derivatives = np.concatenate([found.final(name) for name in names], axis=1)
        return [
            IntegratedSegment(inputs[k], results[k], derivatives[k], runs, k)
            for k in range(len(inputs))
        ]

    def at(self, formulas: SX, variables: SX, time: SX) -> SX:
        """Put scaled variables and a time into formulas of the arc."""
        symbols = column([self.system.states, self._stage.symbols.time])
        return casadi.substitute(formulas, symbols, column([variables * self.sizes, time]))

    def guess(self, piece: Piece, arc: ArcSpan, fraction: float) -> FloatArray:
        """Return the scaled variables that go with a piece's own; the reverse of `history`.

        The multiplier of a constraint's k-th rate is the k-fold integral of the piece's multiplier
        over what is left of the arc.
        """
        margin = 1e-3 * (arc.last - arc.first)  # to be on this arc's side of its junction
        point = piece.at(max(fraction, arc.first + margin))
        # The impulse at the arc's end is spread over the next interval too.
        next_edge = int(np.searchsorted(piece.edges, arc.last)) + 1
        beyond = piece.edges[min(next_edge, piece.intervals)]
        to_come = (piece.node_fractions > fraction + margin) & (piece.node_fractions <= beyond)
        ahead = np.where(to_come, piece.nodes.time - point.time, 0.0)
        costates = point.costates
        multipliers = []
        for row, chain in self.system.chains.items():
            masses = piece.masses(row)
            masses[:, -1] += piece.impulses[:, row]
            multiplier = point.multipliers[row]
            for order, formula in enumerate(chain[:-1]):
                multiplier = (masses * ahead**order)[ahead > 0].sum() / math.factorial(order)
                normal = point.vector(gradient(formula, self._stage.symbols.states))
                costates = costates - multiplier * normal
            multipliers.append(multiplier)
        controls = np.array(point.controls)
        for control, value in self.system.regime.held:
            controls[control] = value
        variables = np.concatenate([piece.at(fraction).states, costates, controls, multipliers])
        return np.asarray(variables / self.sizes)

    def history(self, segment: IntegratedSegment, design: FloatArray) -> SegmentHistory:
        """Integrate a segment again, and keep its values all along."""
        stage = self._stage
        count = len(self.sizes)
        start, length = segment.inputs[count : count + 2] * self._scales.time
        run = segment.runs.replay(segment.sample)
        edges = np.unique(run.times)
        edges = edges[np.append(np.diff(edges) > 1e-12, True)]
        fractions = within(edges, radau(DENSE_DEGREE).support)
        variables = run.at(fractions)["arc"] * self.sizes
        states, costates, controls, active = np.split(variables, self._cuts, axis=-1)
        multipliers = np.zeros((*fractions.shape, len(stage.conditions)))
        multipliers[..., list(self.system.regime.rows)] = active
        # Only round-off is clipped, so that a control which truly breaks its bound shows.
        bounded = np.clip(controls, *stage.control_box)
        controls = np.where(np.isclose(controls, bounded, rtol=1e-9, atol=1e-12), bounded, controls)
        time = start + length * fractions
        points = StagePoints(stage, time, states, controls, design, costates, multipliers)
        direct = self.system.direct
        adjoined = replace(
            points,
            costates=points.vector(direct.costates),
            multipliers=points.vector(direct.multipliers),
        )
        return SegmentHistory(adjoined, points.vector(direct.remaining))


def joined(parts: Sequence[StagePoints]) -> Piece:
    """Lay segments' histories end to end."""
    points = replace(
        parts[0],
        time=np.concatenate([part.time for part in parts]),
        states=np.concatenate([part.states for part in parts]),
        controls=np.concatenate([part.controls for part in parts]),
        costates=np.concatenate([part.costates for part in parts]),
        multipliers=np.concatenate([part.multipliers for part in parts]),
    )
    start = points.time[0, 0]
    duration = points.time[-1, -1] - start
    edges = np.append((points.time[:, 0] - start) / duration, 1.0)
    return Piece.through(points, float(start), float(duration), edges)
