"""The multipoint boundary-value problem that the necessary conditions pose for an order of arcs."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import casadi
import numpy as np
from casadi import SX

from phugoid.math import FloatArray, Value
from phugoid.optimal.extremals.canonical import constraint_chain
from phugoid.optimal.problem.formulas import column, evaluate, gradient, pick, uses
from phugoid.optimal.solvers.classical.segments import Shot, joined
from phugoid.optimal.solvers.classical.starts import StageEnds, active_ends, end_equations
from phugoid.optimal.trajectories.path import Path, Piece, Regime, Stretch
from phugoid.optimal.trajectories.scales import Scales


@dataclass
class _Segment:
    """``variables`` at its start and ``results`` of flying it are scaled."""

    shot: Shot
    variables: SX
    start: SX
    length: SX
    results: SX
    jumps: dict[int, SX] = field(default_factory=dict)  # by row: those of the junction before it

    def first(self, formulas: SX) -> SX:
        return self.shot.at(formulas, self.variables, self.start)

    def last(self, formulas: SX) -> SX:
        return self.shot.at(
            formulas, self.results[: len(self.shot.sizes)], self.start + self.length
        )


class BoundaryProblem:
    """Scaled unknowns and equations. Junction times are unknowns, so their shifts are exact."""

    def __init__(
        self, start: Path, orders: Sequence[Sequence[Stretch]], scales: Scales, segments: int
    ) -> None:
        self._start, self._orders, self._scales, self._count = start, orders, scales, segments
        statement = self._statement = start.statement
        self._symbols: list[SX] = []
        self._guesses: list[FloatArray] = []
        self._lows: list[FloatArray] = []
        self._equations: list[SX] = []
        self._ends = self._unknown(start.ends / scales.ends) * scales.ends
        self._active = active_ends(start, scales)
        sizes = scales.cost / scales.boundary[self._active]
        known = 0 * sizes if start.end_multipliers is None else start.end_multipliers[self._active]
        self._multipliers = self._unknown(known / sizes) * sizes
        self._stages = [self._arcs(index) for index in range(len(orders))]
        self._segments = [segment for arcs in self._stages for arc in arcs for segment in arc]
        ends = [self._link(index) for index in range(len(orders))]
        pull = sum(x.results[len(x.shot.sizes) :, 0] for x in self._segments) * (
            scales.cost / scales.design
        )
        self._equations.append(
            end_equations(statement, scales, self._active, self._multipliers, ends, pull)
        )
        self._unknowns = column(self._symbols)
        self._results = column(x.results for x in self._segments)
        self.guess, self.low = np.concatenate(self._guesses), np.concatenate(self._lows)
        design = statement.symbols.design / scales.design
        inputs = [
            [x.variables, x.start / scales.time, x.length / scales.time, design]
            for x in self._segments
        ]
        self._cuts = np.cumsum([column(each).numel() for each in inputs])[:-1]
        both = column([self._unknowns, self._results])
        self._inputs = self._with_slopes(column(map(column, inputs)), self._unknowns)
        self._misses = self._with_slopes(column(self._equations), both)
        self.count = self._misses.numel_out(0)

    def _unknown(self, guess: Value, low: float = -math.inf) -> SX:
        self._guesses.append(np.ravel(guess))
        self._lows.append(np.full(np.size(guess), low))
        self._symbols.append(SX.sym("unknown", np.size(guess)))
        return self._symbols[-1]

    def _closed(self, formulas: SX) -> SX:
        return self._statement.symbols.numeric(
            casadi.substitute(formulas, self._statement.ends, self._ends)
        )

    def _with_slopes(self, formulas: SX, symbols: SX) -> casadi.Function:
        closed = self._closed(formulas)
        return casadi.Function("equations", [symbols], [closed, casadi.jacobian(closed, symbols)])

    def _arcs(self, index: int) -> list[list[_Segment]]:
        piece, scales, at = self._start.pieces[index], self._scales, self._statement.places[index]
        time, duration = self._statement.ends[at.start], self._statement.ends[at.duration]
        shots: dict[Regime, Shot] = {}
        arcs, lengths = [], []
        for stretch in self._orders[index]:
            if stretch.regime not in shots:
                shots[stretch.regime] = Shot(piece, stretch.regime, scales, index)
            shot, share = shots[stretch.regime], stretch.last - stretch.first
            lengths.append(self._unknown(share * piece.duration / scales.time, 0.0) * scales.time)
            arc = []
            for first, last in itertools.pairwise(_cuts(piece, stretch, self._count)):
                variables = self._unknown(shot.guess(piece, stretch, first))
                results = SX.sym("result", len(shot.sizes) + len(scales.design))
                arc.append(
                    _Segment(shot, variables, time, lengths[-1] * (last - first) / share, results)
                )
                self._equations.append(arc[-1].first(shot.system.laws) / shot.law_sizes)
                time = time + arc[-1].length
            arcs.append(arc)
        self._equations.append((sum(lengths) - duration) / scales.time)
        return arcs

    def _link(self, index: int) -> StageEnds:
        """Join a stage's segments to each other and to its ends."""
        arcs, at, scales = self._stages[index], self._statement.places[index], self._scales
        stage, ends = self._statement.stages[index], self._statement.ends
        states = stage.symbols.states
        costates = stage.symbols.costates
        count = 2 * len(scales.states)
        first, last = arcs[0][0], arcs[-1][-1]
        self._equations += [
            (first.first(states) - ends[at.first]) / scales.states,
            (last.last(states) - ends[at.last]) / scales.states,
        ]
        for arc in arcs:
            self._equations += [
                b.variables[:count] - a.results[:count] for a, b in itertools.pairwise(arc)
            ]
        for stretch, before, after in zip(self._orders[index], arcs, arcs[1:], strict=False):
            self._junction(index, before[-1], after[0], stretch.touches)
        self._enter_singular(index, first)
        # A path that starts on a boundary has met it by the given start, or else by choice.
        given = index == 0 and self._statement.fixed[at.first].all()
        kick, shift = self._enter_boundaries(
            index, first, () if given else first.shot.system.regime.rows
        )
        return StageEnds(
            first.first(first.shot.system.direct[0]) if given else first.first(costates) + kick,
            last.last(costates),
            first.first(stage.hamiltonian) - shift,
            last.last(stage.hamiltonian),
        )

    def _enter_boundaries(
        self, index: int, after: _Segment, rows: Sequence[int], touches: Sequence[int] = ()
    ) -> tuple[SX, SX]:
        """Demand tangency, and return by how much the costates then drop and H rises."""
        stage, scales = self._statement.stages[index], self._scales
        adjoined = SX(0)
        for row in [*rows, *touches]:
            chain, size = constraint_chain(stage, row), scales.path[index][row]
            for order, formula in enumerate(chain[:1] if row in touches else chain[:-1]):
                jump = self._unknown(0.0) * scales.cost / size * scales.time**order
                after.jumps.setdefault(row, jump)
                self._equations.append(after.first(formula) * scales.time**order / size)
                adjoined += jump * formula
        symbols = stage.symbols
        return after.first(gradient(adjoined, symbols.states)), after.first(
            gradient(adjoined, symbols.time)
        )

    def _enter_singular(self, index: int, after: _Segment) -> None:
        system, scales = after.shot.system, self._scales
        for order, formula in enumerate(system.switching[:-1]):
            size = scales.hamiltonian / scales.controls[index][system.regime.singular[0]]
            self._equations.append(after.first(formula) * scales.time**order / size)

    def _junction(
        self, index: int, before: _Segment, after: _Segment, touches: Sequence[int]
    ) -> None:
        stage, scales = self._statement.stages[index], self._scales
        old, new, symbols = before.shot.system.regime, after.shot.system.regime, stage.symbols
        kick, shift = self._enter_boundaries(
            index, after, [x for x in new.rows if x not in old.rows], touches
        )
        self._equations += [
            (after.first(symbols.states) - before.last(symbols.states)) / scales.states,
            (after.first(symbols.costates) - before.last(symbols.costates) + kick)
            / scales.costates,
        ]
        # One more condition fixes the time. A singular arc brings its own for both of its ends.
        if new.singular != old.singular:
            return self._enter_singular(index, after)
        changed = sorted({*old.rows} ^ {*new.rows})
        chains = [constraint_chain(stage, row) for row in changed or touches]
        if old.held != new.held or any(
            uses(x[-1], pick(stage.controls, stage.linear)) for x in chains[: len(changed)]
        ):
            rise = after.first(stage.hamiltonian) - before.last(stage.hamiltonian) - shift
            return self._equations.append(rise / scales.hamiltonian)
        # Where controls are continuous, equal H is a double root; their meeting is a simple one.
        row = (changed or touches)[0]
        order = len(chains[0]) - 1 if changed else 1
        side = after.first if row in old.rows else before.last
        return self._equations.append(
            side(chains[0][order]) * scales.time**order / scales.path[index][row]
        )

    def _fly(self, unknowns: FloatArray) -> tuple[list[FloatArray], list[Any], Any]:
        values, slopes = self._inputs(unknowns)
        inputs = np.split(values.full()[:, 0], self._cuts)
        flown: list[Any] = [None] * len(inputs)
        for shot in dict.fromkeys(segment.shot for segment in self._segments):
            mine = [k for k, segment in enumerate(self._segments) if segment.shot is shot]
            results, derivatives, runs = shot.fly(np.array([inputs[k] for k in mine]))
            for sample, k in enumerate(mine):
                flown[k] = results[sample], derivatives[sample], runs, sample
        return inputs, flown, slopes

    def evaluate(self, unknowns: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the misses and their Jacobian."""
        from scipy.linalg import block_diag

        _, flown, by_unknowns = self._fly(np.nan_to_num(unknowns))
        misses, slopes = self._misses(np.concatenate([unknowns, *(x[0] for x in flown)]))
        direct, through = np.split(slopes.sparse().toarray(), [len(unknowns)], axis=1)
        return misses.full()[:, 0], direct + through @ block_diag(
            *(x[1] for x in flown)
        ) @ by_unknowns.sparse()

    def path(self, unknowns: FloatArray) -> Path:
        inputs, flown, _ = self._fly(unknowns)

        def value(formulas: SX) -> FloatArray:
            return evaluate([self._unknowns], self._closed(formulas), [unknowns])[:, 0]

        design, pieces, done = value(self._statement.symbols.design), [], 0
        for stretches, arcs in zip(self._orders, self._stages, strict=True):
            histories = []
            for segment in itertools.chain(*arcs):
                start, length = inputs[done][len(segment.shot.sizes) :][:2] * self._scales.time
                run = flown[done][2].replay(flown[done][3])
                jumps = {row: value(jump)[0] for row, jump in segment.jumps.items()}
                histories.append((*segment.shot.history(run, start, length, design), jumps))
                done += 1
            pieces.append(_piece(histories, stretches, [len(arc) for arc in arcs]))
        multipliers = np.zeros(len(self._active))
        multipliers[self._active] = value(self._multipliers)
        return Path(self._statement, pieces, multipliers)


def _cuts(piece: Piece, stretch: Stretch, segments: int) -> FloatArray:
    """Share segments out half by time, and half by the intervals that the start needed."""
    effort = (piece.edges + np.linspace(0.0, 1.0, len(piece.edges))) / 2
    first, last = np.interp([stretch.first, stretch.last], piece.edges, effort)
    count = max(math.ceil((last - first) * segments - 1e-9), 1)
    return np.asarray(np.interp(np.linspace(first, last, count + 1), effort, piece.edges))


def _piece(histories: Sequence[Any], stretches: Sequence[Stretch], counts: Sequence[int]) -> Piece:
    """Join a stage's segments. What a multiplier loses between two of them is an impulse."""
    impulses = [np.zeros_like(remaining[:, 0]) for _, remaining, _ in histories]
    for k, (_, remaining, _) in enumerate(histories):
        impulses[k][-1] = remaining[-1, -1]
        for _, later, jumps in histories[k + 1 : k + 2]:
            impulses[k][-1] -= later[0, 0]
            impulses[k][-1, list(jumps)] += list(jumps.values())
    piece = joined([points for points, _, _ in histories], np.vstack(impulses))
    last = piece.last
    kick = piece.impulses[-1] @ last.jacobian(piece.stage.path.sx, piece.stage.symbols.states)
    piece.edge_costates[-1] -= kick
    ends = piece.edges[np.cumsum([0, *map(len, impulses)])[np.cumsum([0, *counts])]].tolist()
    exact = [
        replace(x, first=a, last=b) for x, a, b in zip(stretches, ends, ends[1:], strict=False)
    ]
    return replace(piece, stretches=exact)
