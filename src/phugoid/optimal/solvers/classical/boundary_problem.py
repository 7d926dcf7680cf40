"""The multipoint boundary-value problem that the necessary conditions pose for an order of arcs.

A stage is a list of arcs, and an arc a list of segments. The unknowns are the ends e, the
multipliers of the active end rows, the length of each arc, the variables at the start of each
segment, and the jumps of the costates at state constraints.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import casadi
import numpy as np
from casadi import SX

from phugoid.math import FloatArray
from phugoid.optimal.extremals.canonical import constraint_chain
from phugoid.optimal.extremals.transversality import StageEnds, end_equations
from phugoid.optimal.problem.formulas import column, evaluate, gradient, pick, uses
from phugoid.optimal.solvers.classical.segments import (
    ArcIntegrator,
    IntegratedSegment,
    SegmentHistory,
    joined,
)
from phugoid.optimal.solvers.classical.starts import active_ends
from phugoid.optimal.trajectories.path import ArcSpan, Path, Piece, Regime
from phugoid.optimal.trajectories.scales import Scales


@dataclass(eq=False)
class _ShootingSegment:
    """A segment in symbols."""

    integrator: ArcIntegrator
    variables: SX  # at its start, scaled: unknowns
    start: SX
    length: SX
    results: SX  # of integrating it, scaled; see IntegratedSegment
    jumps: dict[int, SX] = field(default_factory=dict)  # by row: those of the junction before it

    @property
    def regime(self) -> Regime:
        return self.integrator.system.regime

    @property
    def design_gradient(self) -> SX:
        return self.results[self.variables.numel() :, 0]

    def first(self, formulas: SX) -> SX:
        """Return the values of formulas at its start."""
        return self.integrator.at(formulas, self.variables, self.start)

    def last(self, formulas: SX) -> SX:
        """Return the values of formulas at its end."""
        variables = self.results[: self.variables.numel()]
        return self.integrator.at(formulas, variables, self.start + self.length)


class BoundaryProblem:
    """Scaled unknowns and equations. Junction times are unknowns, so their shifts are exact.

    ``orders`` holds the arcs of each stage, and ``segments`` says about how many a stage gets.

    Attributes
    ----------
    guess, low
        The unknowns at the start, and their lower bounds.
    count
        Of the equations.
    """

    def __init__(
        self, start: Path, orders: Sequence[Sequence[ArcSpan]], scales: Scales, segments: int
    ) -> None:
        statement = start.statement
        self._statement = statement
        self._orders = orders
        self._scales = scales
        self._symbols: list[SX] = []
        self._guesses: list[FloatArray] = []
        self._lows: list[FloatArray] = []
        self._equations: list[SX] = []
        self._ends = self._unknown(start.ends / scales.ends) * scales.ends
        self._active = active_ends(start, scales)
        sizes = scales.cost / scales.boundary[self._active]
        self._multipliers = self._unknown(start.known_end_multipliers[self._active] / sizes) * sizes
        self._stages = [self._arcs(k, piece, segments) for k, piece in enumerate(start.pieces)]
        self._segments = [segment for arcs in self._stages for arc in arcs for segment in arc]
        ends = [self._link(index) for index in range(len(orders))]
        slopes = sum(x.design_gradient for x in self._segments) * (scales.cost / scales.design)
        self._equations.append(
            end_equations(statement, scales, self._active, self._multipliers, ends, slopes)
        )

        self.guess = np.concatenate(self._guesses)
        self.low = np.concatenate(self._lows)
        self._unknowns = column(self._symbols)
        design = statement.symbols.design / scales.design
        inputs = [
            column([x.variables, x.start / scales.time, x.length / scales.time, design])
            for x in self._segments
        ]
        self._input_cuts = np.cumsum([each.numel() for each in inputs])[:-1]
        self._inputs = self._with_slopes(column(inputs), self._unknowns)
        results = column(x.results for x in self._segments)
        self._misses = self._with_slopes(column(self._equations), column([self._unknowns, results]))
        self.count: int = self._misses.numel_out(0)

    def _unknown(self, guess: float | FloatArray, low: float = -math.inf) -> SX:
        symbols = SX.sym("unknown", np.size(guess))
        self._symbols.append(symbols)
        self._guesses.append(np.ravel(guess))
        self._lows.append(np.full(np.size(guess), low))
        return symbols

    def _closed(self, formulas: SX) -> SX:
        """Put the unknowns in place of e, and numbers in place of the constants."""
        statement = self._statement
        return statement.symbols.numeric(casadi.substitute(formulas, statement.ends, self._ends))

    def _with_slopes(self, formulas: SX, symbols: SX) -> casadi.Function:
        closed = self._closed(formulas)
        return casadi.Function("equations", [symbols], [closed, casadi.jacobian(closed, symbols)])

    def _arcs(self, index: int, piece: Piece, count: int) -> list[list[_ShootingSegment]]:
        """Declare a stage's segments. Each starts on its arc's laws, and they fill the stage."""
        scales = self._scales
        at = self._statement.places[index]
        time = self._statement.ends[at.start]
        integrators: dict[Regime, ArcIntegrator] = {}
        arcs = []
        lengths = []
        for arc in self._orders[index]:
            if arc.regime not in integrators:
                integrators[arc.regime] = ArcIntegrator(piece, arc.regime, scales, index)
            integrator = integrators[arc.regime]
            width = arc.last - arc.first
            length = self._unknown(width * piece.duration / scales.time, low=0.0) * scales.time
            segments = []
            for first, last in itertools.pairwise(_segment_edges(piece, arc, count)):
                segment = _ShootingSegment(
                    integrator,
                    variables=self._unknown(integrator.guess(piece, arc, first)),
                    start=time,
                    length=length * (last - first) / width,
                    results=SX.sym("result", len(integrator.sizes) + len(scales.design)),
                )
                self._equations.append(segment.first(integrator.system.laws) / integrator.law_sizes)
                segments.append(segment)
                time = time + segment.length
            arcs.append(segments)
            lengths.append(length)
        self._equations.append((sum(lengths) - self._statement.ends[at.duration]) / scales.time)
        return arcs

    def _link(self, index: int) -> StageEnds:
        """Join a stage's segments to each other and to its ends."""
        statement = self._statement
        stage = statement.stages[index]
        at = statement.places[index]
        arcs = self._stages[index]
        states = stage.symbols.states
        costates = stage.symbols.costates
        first = arcs[0][0]
        last = arcs[-1][-1]
        self._equations += [
            (first.first(states) - statement.ends[at.first]) / self._scales.states,
            (last.last(states) - statement.ends[at.last]) / self._scales.states,
        ]
        motion = slice(2 * states.numel())
        for segments in arcs:
            for before, after in itertools.pairwise(segments):
                self._equations.append(after.variables[motion] - before.results[motion])
        for k in range(len(arcs) - 1):
            self._junction(index, arcs[k][-1], arcs[k + 1][0], self._orders[index][k].touches)
        self._enter_singular(index, first)
        # A path that starts on a boundary has met it by the given start, or else by choice.
        if index == 0 and statement.fixed[at.first].all():
            first_costates = first.first(first.integrator.system.direct.costates)
            first_hamiltonian = first.first(stage.hamiltonian)
        else:
            drop, rise = self._enter_boundaries(index, first, first.regime.rows)
            first_costates = first.first(costates) + drop
            first_hamiltonian = first.first(stage.hamiltonian) - rise
        return StageEnds(
            first_costates, last.last(costates), first_hamiltonian, last.last(stage.hamiltonian)
        )

    def _enter_boundaries(
        self, index: int, after: _ShootingSegment, rows: Sequence[int], touches: Sequence[int] = ()
    ) -> tuple[SX, SX]:
        """Demand tangency, and return by how much the costates then drop and H rises."""
        stage = self._statement.stages[index]
        scales = self._scales
        adjoined = SX(0)
        for row in [*rows, *touches]:
            chain = constraint_chain(stage, row)
            size = scales.rows[index][row]
            for order, formula in enumerate(chain[:1] if row in touches else chain[:-1]):
                jump = self._unknown(0.0) * scales.cost / size * scales.time**order
                after.jumps.setdefault(row, jump)
                self._equations.append(after.first(formula) * scales.time**order / size)
                adjoined += jump * formula
        drop = after.first(gradient(adjoined, stage.symbols.states))
        rise = after.first(gradient(adjoined, stage.symbols.time))
        return drop, rise

    def _enter_singular(self, index: int, after: _ShootingSegment) -> None:
        """If a segment is singular, demand that its switching function and its rates vanish."""
        scales = self._scales
        for order, formula in enumerate(after.integrator.system.switching[:-1]):
            size = scales.hamiltonian / scales.controls[index][after.regime.singular[0]]
            self._equations.append(after.first(formula) * scales.time**order / size)

    def _junction(
        self, index: int, before: _ShootingSegment, after: _ShootingSegment, touches: Sequence[int]
    ) -> None:
        """Join two arcs: states carry over, costates jump, and one condition fixes the time."""
        stage = self._statement.stages[index]
        scales = self._scales
        states = stage.symbols.states
        costates = stage.symbols.costates
        old = before.regime
        new = after.regime
        entered = [row for row in new.rows if row not in old.rows]
        drop, rise = self._enter_boundaries(index, after, entered, touches)
        self._equations += [
            (after.first(states) - before.last(states)) / scales.states,
            (after.first(costates) - before.last(costates) + drop) / scales.costates,
        ]
        if new.singular != old.singular:  # such an arc brings its own, for both of its ends
            self._enter_singular(index, after)
            return
        changed = sorted(set(old.rows) ^ set(new.rows))
        chains = [constraint_chain(stage, row) for row in changed]
        linear = pick(stage.controls, stage.linear)
        if old.held != new.held or any(uses(chain[-1], linear) for chain in chains):
            gap = after.first(stage.hamiltonian) - before.last(stage.hamiltonian) - rise
            self._equations.append(gap / scales.hamiltonian)
            return
        # Where controls are continuous, equal H is a double root; their meeting is a simple one.
        if changed:
            row = changed[0]
            order = len(chains[0]) - 1
            formula = chains[0][order]
        else:
            row = touches[0]
            order = 1
            formula = constraint_chain(stage, row)[order]
        value = after.first(formula) if row in old.rows else before.last(formula)
        self._equations.append(value * scales.time**order / scales.rows[index][row])

    def _integrate(self, inputs: FloatArray) -> dict[_ShootingSegment, IntegratedSegment]:
        """Integrate all segments, those of one kind of arc in one sweep."""
        given = dict(zip(self._segments, np.split(inputs, self._input_cuts), strict=True))
        found: dict[_ShootingSegment, IntegratedSegment] = {}
        for integrator in dict.fromkeys(segment.integrator for segment in self._segments):
            alike = [segment for segment in self._segments if segment.integrator is integrator]
            integrated = integrator.integrate(np.array([given[segment] for segment in alike]))
            found.update(zip(alike, integrated, strict=True))
        return found

    def evaluate(self, unknowns: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the misses and their Jacobian."""
        from scipy.linalg import block_diag

        inputs, inputs_by_unknowns = self._inputs(np.nan_to_num(unknowns))
        found = self._integrate(inputs.full()[:, 0])
        results = [found[segment].results for segment in self._segments]
        results_by_inputs = block_diag(*(found[segment].derivatives for segment in self._segments))
        misses, slopes = self._misses(np.concatenate([unknowns, *results]))
        by_unknowns, by_results = np.split(slopes.sparse().toarray(), [len(unknowns)], axis=1)
        jacobian = by_unknowns + by_results @ results_by_inputs @ inputs_by_unknowns.sparse()
        return misses.full()[:, 0], jacobian

    def path(self, unknowns: FloatArray) -> Path:
        """Return the path that belongs to solved unknowns."""

        def value(formulas: SX) -> FloatArray:
            return evaluate([self._unknowns], self._closed(formulas), [unknowns])[:, 0]

        inputs, _ = self._inputs(unknowns)
        found = self._integrate(inputs.full()[:, 0])
        design = value(self._statement.symbols.design)
        pieces = []
        for order, arcs in zip(self._orders, self._stages, strict=True):
            segments = list(itertools.chain.from_iterable(arcs))
            histories = [x.integrator.history(found[x], design) for x in segments]
            jumps = [{row: value(jump)[0] for row, jump in x.jumps.items()} for x in segments]
            piece = _piece_with_impulses(histories, jumps)
            # Each arc ends with its last segment, and each segment with its last interval.
            segment_ends = np.cumsum([0, *(len(history.remaining) for history in histories)])
            ends = piece.edges[segment_ends[np.cumsum([0, *map(len, arcs)])]].tolist()
            exact = [replace(arc, first=ends[k], last=ends[k + 1]) for k, arc in enumerate(order)]
            pieces.append(replace(piece, arcs=exact))
        multipliers = np.zeros(len(self._active))
        multipliers[self._active] = value(self._multipliers)
        return Path(self._statement, pieces, multipliers)


def _segment_edges(piece: Piece, arc: ArcSpan, segments: int) -> FloatArray:
    """Divide segments half by time, and half by the intervals that the start needed."""
    effort = (piece.edges + np.linspace(0.0, 1.0, len(piece.edges))) / 2
    first, last = np.interp([arc.first, arc.last], piece.edges, effort)
    count = max(math.ceil((last - first) * segments - 1e-9), 1)
    return np.asarray(np.interp(np.linspace(first, last, count + 1), effort, piece.edges))


def _piece_with_impulses(
    histories: Sequence[SegmentHistory], jumps: Sequence[dict[int, float]]
) -> Piece:
    """Join a stage's segments. What a multiplier loses between two of them is an impulse."""
    impulses = []
    for k, history in enumerate(histories):
        own = np.zeros_like(history.remaining[:, 0])
        own[-1] = history.remaining[-1, -1]
        if k + 1 < len(histories):
            own[-1] -= histories[k + 1].remaining[0, 0]
            for row, jump in jumps[k + 1].items():
                own[-1, row] += jump
        impulses.append(own)
    piece = joined([history.points for history in histories])
    piece = replace(piece, impulses=np.vstack(impulses))
    normals = piece.last.jacobian(piece.stage.rows.sx, piece.stage.symbols.states)
    piece.edge_costates[-1] -= piece.impulses[-1] @ normals
    return piece
