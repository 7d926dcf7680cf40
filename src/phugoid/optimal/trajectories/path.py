"""`Path`: a guess or an answer as piecewise polynomials, the same for every solver."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from phugoid.math import FloatArray, Value
from phugoid.optimal.problem.formulas import Indices
from phugoid.optimal.problem.statement import Points, Stage, Statement
from phugoid.optimal.trajectories.polynomials import Radau, basis, radau


def within(edges: FloatArray, local: FloatArray) -> FloatArray:
    """Return the points at ``local`` (0 to 1) of every interval, a row for each interval."""
    return edges[:-1, None] + np.diff(edges)[:, None] * local


@dataclass(frozen=True)
class Regime:
    """What determines the controls: active path rows, singularity, or a value out of a few."""

    rows: tuple[int, ...] = ()
    singular: tuple[int, ...] = ()
    held: tuple[tuple[int, float], ...] = ()


@dataclass(frozen=True)
class Stretch:
    """A regime between two shares of a stage, and the state constraints touched at its end."""

    first: float
    last: float
    regime: Regime
    touches: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Piece:
    """The history of one stage. Arrays run over intervals, then points, then entries.

    Attributes
    ----------
    edges
        Of the intervals, as shares of the duration.
    states
        At each interval's start and at its Radau nodes.
    controls, costates, multipliers
        At the nodes. The multipliers of the path rows are densities in time.
    edge_costates
        Just after each edge, and at the end. These are the most accurate values.
    impulses
        Multipliers concentrated at the end of each interval, where costates jump.
    stretches
        The arcs, if the solver knows them exactly.
    """

    stage: Stage
    design: FloatArray
    start: float
    duration: float
    edges: FloatArray
    states: FloatArray
    controls: FloatArray
    costates: FloatArray
    multipliers: FloatArray
    edge_costates: FloatArray
    impulses: FloatArray
    stretches: Sequence[Stretch] = ()

    @classmethod
    def sampled(
        cls,
        history: Callable[[FloatArray], Points],
        start: float,
        duration: float,
        edges: FloatArray,
        degree: int,
    ) -> Self:
        """Sample a function of the share of the duration."""
        points = history(within(edges, radau(degree).support))
        stage, shape = points.stage, (len(edges) - 1, degree + 1)
        costates = np.broadcast_to(points.costates, points.states.shape)
        multipliers = np.broadcast_to(points.multipliers, (*shape, len(stage.conditions)))
        return cls(
            stage, points.design, start, duration, edges, points.states, points.controls[:, 1:],
            costates[:, 1:], multipliers[:, 1:], np.vstack([costates[:, 0], costates[-1, -1]]),
            np.zeros_like(multipliers[:, 0]),
        )  # fmt: skip

    @property
    def degree(self) -> int:
        return int(self.controls.shape[1])

    @property
    def rule(self) -> Radau:
        return radau(self.degree)

    @property
    def end(self) -> float:
        return self.start + self.duration

    @cached_property
    def edge_times(self) -> FloatArray:
        return self.start + self.duration * self.edges

    @cached_property
    def shares(self) -> FloatArray:
        """The quadrature weight of each node, as a share of the duration."""
        return np.diff(self.edges)[:, None] * self.rule.weights

    @cached_property
    def nodes(self) -> Points:
        time = within(self.edge_times, self.rule.nodes)
        values = (self.states[:, 1:], self.controls, self.design, self.costates, self.multipliers)
        return Points(self.stage, time, *values)

    @cached_property
    def rates(self) -> FloatArray:
        return self.nodes.vector(self.stage.rates)

    @cached_property
    def running_costs(self) -> FloatArray:
        return self.nodes.scalar(self.stage.running_cost)

    @cached_property
    def rows(self) -> FloatArray:
        """The values of the path rows at the nodes."""
        return self.nodes.vector(self.stage.path.sx)

    @property
    def hamiltonians(self) -> FloatArray:
        return np.asarray(self.running_costs + (self.costates * self.rates).sum(axis=-1))

    def mean(self, values: FloatArray) -> Value:
        """Average values at the nodes over the duration."""
        return np.tensordot(self.shares, values, 2)

    def integral(self, values: FloatArray) -> Value:
        return self.duration * self.mean(values)

    def running_integral(self, values: FloatArray) -> FloatArray:
        """Integrate vectors at the nodes from the start to each point of the states' support."""
        gains = np.diff(self.edge_times)[:, None, None] * (self.rule.integrals @ values)
        before = (np.cumsum(gains[:, -1], axis=0) - gains[:, -1])[:, None]
        return np.concatenate([before, before + gains], axis=1)

    def inside(self, local: FloatArray, intervals: Indices | None = None) -> Points:
        """Return the values at ``local`` (0 to 1) of the given intervals, or of every one."""
        chosen = np.arange(len(self.states))[:, None] if intervals is None else intervals
        on_support, on_nodes = basis(self.rule.support, local), basis(self.rule.nodes, local)

        def blend(weights: FloatArray, values: FloatArray) -> FloatArray:
            return np.asarray((weights[..., None, :] @ values[chosen])[..., 0, :])

        times = self.edge_times
        multipliers = blend(on_nodes, self.multipliers)
        return Points(
            self.stage,
            times[chosen] + np.diff(times)[chosen] * local,
            blend(on_support, self.states),
            np.clip(blend(on_nodes, self.controls), *self.stage.control_box),
            self.design,
            blend(on_nodes, self.costates),
            np.where(self.stage.path.equality, multipliers, np.maximum(multipliers, 0.0)),
        )

    def at(self, share: Value) -> Points:
        """Return the values at shares of the duration; at an edge, those just before it."""
        shares = np.clip(share, 0.0, 1.0)
        # A node that is an edge but for rounding belongs to the interval that it ends.
        intervals = np.searchsorted(self.edges[1:-1], shares - 1e-14)
        widths = np.maximum(np.diff(self.edges)[intervals], np.finfo(float).tiny)
        return self.inside(np.minimum((shares - self.edges[intervals]) / widths, 1.0), intervals)

    @property
    def first(self) -> Points:
        return replace(self.at(0.0), costates=self.edge_costates[0])

    @property
    def last(self) -> Points:
        return replace(self.at(1.0), costates=self.edge_costates[-1])

    def on(self, edges: FloatArray, degree: int) -> "Piece":
        """Return the same history on other intervals."""
        return self.sampled(self.at, self.start, self.duration, edges, degree)


@dataclass(frozen=True, eq=False)
class Path:
    """All stages of a statement. Without ``end_multipliers``, the costates are unknown too."""

    statement: Statement
    pieces: Sequence[Piece]
    end_multipliers: FloatArray | None = None

    @property
    def design(self) -> FloatArray:
        return self.pieces[0].design

    @property
    def duration(self) -> float:
        return sum(piece.duration for piece in self.pieces)

    @property
    def ends(self) -> FloatArray:
        parts = [[x.start, x.duration, *x.states[0, 0], *x.states[-1, -1]] for x in self.pieces]
        return np.concatenate([self.design, *parts])

    def at_ends(self, formulas: Value, by: Value = None) -> FloatArray:
        multipliers = 0.0 if self.end_multipliers is None else self.end_multipliers
        return self.statement.at_ends(formulas, self.ends, multipliers, by)

    def moved(self, statement: Statement, design: FloatArray) -> "Path":
        """Return the same states, controls and costates as a start for a like statement."""
        pieces = []
        for piece, stage in zip(self.pieces, statement.stages, strict=True):
            piece = replace(piece, stage=stage, design=design)
            if piece.multipliers.shape[-1] != len(stage.conditions):
                none = np.zeros((*piece.shares.shape, len(stage.conditions)))
                piece = replace(piece, multipliers=none, impulses=none[:, 0], stretches=())
            pieces.append(piece)
        return Path(statement, pieces)

    @property
    def cost(self) -> float:
        running = [x.integral(x.running_costs) for x in self.pieces]
        return float(self.at_ends(self.statement.end_cost)[0, 0] + sum(running))
