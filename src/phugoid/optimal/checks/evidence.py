"""What the checks read, and what each of them finds."""

import enum
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from casadi import SX

from phugoid.display import fields_repr
from phugoid.math import FloatArray
from phugoid.optimal.extremals.arcs import arcs_of
from phugoid.optimal.extremals.canonical import constraint_chain
from phugoid.optimal.problem.formulas import Mask, column, largest_along
from phugoid.optimal.problem.statement import ProblemStage
from phugoid.optimal.trajectories.activity import active_rows, near_state_junctions
from phugoid.optimal.trajectories.path import ArcSpan, Path, Piece
from phugoid.optimal.trajectories.scales import Scales
from phugoid.paths import PathAccess

# A phase shorter than this fraction of the whole has shrunk to nothing, and is not checked.
_VANISHED = 1e-7


class Verdict(enum.StrEnum):
    """The outcome of one check of optimality. Each equals its text, such as ``"pass"``.

    Attributes
    ----------
    PASS, FAIL
        The condition holds, or does not.
    NOT_APPLICABLE
        The path has nothing that the check is about.
    NOT_EVALUATED
        The condition applies, but the check cannot test it on this path.
    """

    PASS = "pass"
    FAIL = "fail"
    NOT_APPLICABLE = "not applicable"
    NOT_EVALUATED = "not evaluated"


class Finding(NamedTuple):
    """The part of a `Check` that depends on the path."""

    verdict: Verdict
    note: str = ""
    residual: float | None = None
    worst: float | None = None
    time: float | None = None


@dataclass(frozen=True)
class Check(PathAccess):
    """One line of an `OptimalityReport`.

    Attributes
    ----------
    number, name
        Such as ``"9a"`` and ``"Minimum principle"``.
    source
        The handbook's equations.
    verdict
        A `Verdict`.
    note
        What was found, in a sentence; it may be empty.
    residual, worst
        The residual that is judged, which along a path is its root mean square, and its greatest
        value. Both are relative to the problem's own sizes; None if there is nothing to measure.
    time
        When the greatest occurs, in the model's unit of time; None if at no one time.
    """

    number: str
    name: str
    source: str
    verdict: Verdict
    note: str
    residual: float | None
    worst: float | None
    time: float | None

    __repr__ = fields_repr


@dataclass(frozen=True)
class Contact(PathAccess):
    """Where a path meets a state constraint. For a touch, ``entry`` equals ``exit``.

    Attributes
    ----------
    label
        Of the constraint.
    order
        How often the constraint is differentiated before a control appears; 0 if none does.
    entry, exit
        When the contact starts and ends, in the model's unit of time.
    entry_jump, exit_jump
        The costates drop by these times the constraint's gradient. Their unit is that of J over
        that of the constraint.
    """

    label: str
    order: int
    entry: float
    exit: float
    entry_jump: float
    exit_jump: float

    __repr__ = fields_repr


@dataclass(frozen=True, eq=False)
class CheckedPiece:
    """A piece of a path, with what several checks read from it."""

    piece: Piece
    scales: Scales
    index: int  # of the piece in its path

    @property
    def stage(self) -> ProblemStage:
        return self.piece.stage

    @property
    def control_sizes(self) -> FloatArray:
        return self.scales.controls[self.index]

    @property
    def row_sizes(self) -> FloatArray:
        return self.scales.rows[self.index]

    @cached_property
    def arcs(self) -> Sequence[ArcSpan]:
        return arcs_of(self.piece, self.scales, self.index)

    @cached_property
    def active(self) -> Mask:
        return active_rows(self.piece, self.scales, self.index)

    @cached_property
    def smooth(self) -> Mask:
        """The intervals in which the polynomials can follow the costates."""
        if self.piece.arcs:  # every junction is then an edge
            return np.ones(self.piece.intervals, dtype=bool)
        return ~near_state_junctions(self.piece, self.active)

    @cached_property
    def controlled_rows(self) -> tuple[SX, FloatArray]:
        """The path rows, state constraints replaced by the rate that holds a control, and sizes."""
        ever_active = np.asarray(self.active.any(axis=(0, 1)))
        chains = [
            constraint_chain(self.stage, row) if is_active else [self.stage.rows.sx[row]]
            for row, is_active in enumerate(ever_active)
        ]
        orders = np.array([len(chain) - 1 for chain in chains])
        return column(chain[-1] for chain in chains), self.row_sizes / self.scales.time**orders

    @cached_property
    def on_boundary(self) -> Mask:
        """For each node and row, whether it lies on a boundary arc of that state constraint."""
        resting = np.zeros(self.active.shape, dtype=bool)
        for arc in self.arcs:
            resting[..., list(arc.regime.rows)] |= self.during(arc)[..., None]
        return np.asarray(resting & self.stage.on_states)

    def during(self, arc: ArcSpan) -> Mask:
        """Mark the nodes of an arc. One at its very end, but for round-off, belongs to it."""
        fractions = self.piece.node_fractions - 1e-13
        return (fractions > arc.first) & (fractions <= arc.last)

    def time(self, fraction: float) -> float:
        return self.piece.start + self.piece.duration * fraction


class Evidence:
    """A path under test.

    Attributes
    ----------
    limit
        The greatest scaled residual that passes.
    convex
        Whether collocation's reduced Hessian was positive definite; None if that is not known.
    value
        The cost-to-go, if the user knows it.
    parts
        The pieces that have not shrunk to nothing.
    """

    def __init__(
        self, path: Path, scales: Scales, *, limit: float, convex: bool | None, value: SX | None
    ) -> None:
        self.path = path
        self.statement = path.statement
        self.scales = scales
        self.limit = limit
        self.convex = convex
        self.value = value
        self.parts = [
            CheckedPiece(piece, scales, index)
            for index, piece in enumerate(path.pieces)
            if piece.duration > _VANISHED * scales.time
        ]

    def along(
        self,
        residuals: Iterable[tuple[CheckedPiece, FloatArray]],
        note: str = "",
        *,
        only_smooth: bool = False,
    ) -> Finding:
        """Judge the root mean square of scaled residuals at the nodes, the greatest at each."""
        squares = 0.0
        worst = -1.0
        time = math.nan
        for part, values in residuals:
            piece = part.piece
            sizes = largest_along(np.reshape(values, (*piece.weights.shape, -1)), -1)
            sizes = np.nan_to_num(sizes, nan=np.inf, posinf=np.inf)
            counted = np.where(part.smooth[:, None], sizes, 0.0) if only_smooth else sizes
            squares += float(piece.integral(counted**2)) / self.scales.time
            if sizes.max() > worst:
                worst = float(sizes.max())
                time = float(piece.nodes.time.flat[sizes.argmax()])
        return self.judged(math.sqrt(squares), time, note)._replace(worst=max(worst, 0.0))

    def judged(
        self, residual: float, time: float | None, note: str = "", *, fault: str = ""
    ) -> Finding:
        """Judge one scaled residual. ``fault`` replaces the note if it is too large."""
        residual = float(residual)
        if residual <= self.limit:
            return Finding(Verdict.PASS, note, residual, residual, time)
        return Finding(Verdict.FAIL, fault or note, residual, residual, time)


def worse(*findings: Finding) -> Finding:
    """Return the finding with the greatest residual, any failure first."""
    return max(findings, key=lambda x: (x.verdict == Verdict.FAIL, x.residual or 0.0))
