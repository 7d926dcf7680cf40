"""What the checks read, and what each of them finds."""

import enum
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from casadi import SX

from phugoid.display import fields_repr
from phugoid.math import FloatArray, Value
from phugoid.optimal.extremals.arcs import stretches_of
from phugoid.optimal.extremals.canonical import constraint_chain
from phugoid.optimal.problem.formulas import Mask, column, largest
from phugoid.optimal.solvers.answer import Answer
from phugoid.optimal.trajectories.activity import active_rows, near_state_junctions
from phugoid.optimal.trajectories.path import Piece, Stretch, within
from phugoid.optimal.trajectories.scales import Scales


class Verdict(enum.StrEnum):
    """The outcome of one check of optimality."""

    PASS = "pass"
    FAIL = "fail"
    NOT_APPLICABLE = "not applicable"
    NOT_EVALUATED = "not evaluated"


class Finding(NamedTuple):
    verdict: Verdict
    note: str = ""
    residual: float | None = None
    worst: float | None = None
    time: float | None = None


@dataclass(frozen=True)
class Check:
    """One line of the report.

    Attributes
    ----------
    residual, worst, time
        The scaled residual that is judged, which along a path is its root mean square; its
        greatest value; and when that occurs. None where there is nothing to measure.
    source
        The handbook's equations.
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
class Contact:
    """Where a path meets a state constraint. For a touch, ``entry`` equals ``exit``.

    Attributes
    ----------
    order
        How often the constraint is differentiated before a control appears; 0 if none does.
    entry_jump, exit_jump
        The costates drop by these times the constraint's gradient.
    """

    label: str
    order: int
    entry: float
    exit: float
    entry_jump: float
    exit_jump: float

    __repr__ = fields_repr


@dataclass(frozen=True, eq=False)
class Leg:
    """A piece with its scales and its arcs."""

    piece: Piece
    scales: Scales
    index: int

    @property
    def control_sizes(self) -> FloatArray:
        return self.scales.controls[self.index]

    @property
    def row_sizes(self) -> FloatArray:
        return self.scales.path[self.index]

    @cached_property
    def stretches(self) -> Sequence[Stretch]:
        return stretches_of(self.piece, self.scales, self.index)

    @cached_property
    def active(self) -> Mask:
        return active_rows(self.piece, self.scales, self.index)

    @cached_property
    def smooth(self) -> Mask:
        """The intervals in which the polynomials can follow the costates."""
        if self.piece.stretches:
            return np.ones(len(self.piece.states), dtype=bool)
        return ~near_state_junctions(self.piece, self.active)

    @cached_property
    def controlled_rows(self) -> tuple[SX, FloatArray]:
        """The path rows, state constraints replaced by the rate that holds a control, and sizes."""
        stage, used = self.piece.stage, np.asarray(self.active.any(axis=(0, 1)))
        chains = [
            constraint_chain(stage, k) if on else [stage.path.sx[k]] for k, on in enumerate(used)
        ]
        orders = np.array([len(chain) - 1 for chain in chains])
        return column(chain[-1] for chain in chains), self.row_sizes / self.scales.time**orders

    @cached_property
    def on_boundary(self) -> Mask:
        """For each node and row, whether it lies on a boundary arc of that state constraint."""
        marked = np.zeros(self.active.shape, dtype=bool)
        for stretch in self.stretches:
            marked[..., list(stretch.regime.rows)] |= self.during(stretch)[..., None]
        return np.asarray(marked & self.piece.stage.on_states)

    def during(self, stretch: Stretch) -> Mask:
        shares = within(self.piece.edges, self.piece.rule.nodes) - 1e-13
        return (shares > stretch.first) & (shares <= stretch.last)

    def time(self, share: float) -> float:
        return self.piece.start + self.piece.duration * share


class Evidence:
    """A solution under test. ``value`` is the cost-to-go, if the user knows it."""

    def __init__(self, answer: Answer, scales: Scales, value: SX | None = None) -> None:
        self.answer, self.path, self.statement = answer, answer.path, answer.path.statement
        self.scales, self.limit, self.value = scales, answer.limit, value
        self.legs = [Leg(piece, scales, index) for index, piece in enumerate(self.path.pieces)]

    def __iter__(self) -> Iterator[Leg]:
        """Go through the legs that have not shrunk to nothing."""
        return (leg for leg in self.legs if leg.piece.duration > 1e-7 * self.scales.time)

    def along(
        self, residuals: Iterable[tuple[Leg, Value]], note: str = "", *, smooth: bool = False
    ) -> Finding:
        """Judge scaled residuals at the nodes, if ``smooth`` only in the smooth intervals."""
        squares, worst, time = 0.0, -1.0, math.nan
        for leg, values in residuals:
            piece = leg.piece
            sizes = largest(np.reshape(values, (*piece.shares.shape, -1)), -1)
            sizes = np.nan_to_num(sizes, nan=np.inf, posinf=np.inf)
            counted = np.where(leg.smooth[:, None] | (not smooth), sizes, 0.0)
            squares += piece.integral(counted**2) / self.scales.time
            if sizes.max() > worst:
                worst, time = float(sizes.max()), float(piece.nodes.time.flat[sizes.argmax()])
        return self.judged(math.sqrt(squares), max(worst, 0.0), time, note)

    def judged(
        self, residual: float, worst: float, time: float | None, note: str = "", *, fault: str = ""
    ) -> Finding:
        """``fault`` replaces the note if the residual is too large."""
        verdict, note = (
            (Verdict.PASS, note) if residual <= self.limit else (Verdict.FAIL, fault or note)
        )
        return Finding(verdict, note, float(residual), float(worst), time)


def worse(*findings: Finding) -> Finding:
    """Return the finding with the greatest residual, any failure first."""
    return max(findings, key=lambda x: (x.verdict == Verdict.FAIL, x.residual or 0.0))
