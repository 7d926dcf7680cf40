"""`Mesh`: a stage's intervals, grouped into arcs whose ends the solver may move."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from phugoid.math import FloatArray
from phugoid.optimal.problem.formulas import Indices, Mask
from phugoid.optimal.problem.statement import Stage

# What a control does on an arc. A number from zero up is the path row that it is held to.
FREE = -1
"""A polynomial through the nodes."""
STEPS = -2
"""One value in each interval: safe wherever H is linear in the control, but slow to converge."""
SINGULAR = -3
"""A degree lower than `FREE`, so that the quadrature of the second variation is exact.

With the full degree, a singular control chatters to exploit the error of that quadrature.
"""

# As a share of an interval: less than the distance between nodes, so none takes another's place.
_SHIFT = 0.08


def _differs(kinds: Indices) -> Mask:
    return np.concatenate([[True], (kinds[1:] != kinds[:-1]).any(axis=1)])


@dataclass(frozen=True)
class Mesh:
    """``edges`` are shares of the duration; ``arcs`` gives each interval's row of ``kinds``."""

    edges: FloatArray
    arcs: Indices
    kinds: Indices

    @classmethod
    def plain(cls, stage: Stage, edges: FloatArray, steps: bool = True) -> "Mesh":
        kinds = np.where(stage.linear & steps, STEPS, FREE)
        return cls(edges, np.zeros(len(edges) - 1, dtype=np.intp), kinds[None])

    @classmethod
    def of_arcs(cls, ends: FloatArray, kinds: Indices, intervals: int) -> "Mesh":
        """Share about ``intervals`` among arcs, joining neighbours of the same kind."""
        new = _differs(kinds)
        ends = np.append(ends[:-1][new], 1.0)
        ends[0] = 0.0
        counts = np.maximum(np.ceil(np.diff(ends) * intervals), 2).astype(np.intp)
        return cls(ends, np.arange(new.sum()), kinds[new]).split(counts)

    @property
    def arc_ends(self) -> FloatArray:
        return self.edges[np.searchsorted(self.arcs, np.arange(len(self.kinds) + 1))]

    @property
    def local_edges(self) -> tuple[FloatArray, FloatArray]:
        """The start and the width of each interval, as shares of its arc."""
        starts, lengths = self.arc_ends[self.arcs], np.diff(self.arc_ends)[self.arcs]
        return (self.edges[:-1] - starts) / lengths, np.diff(self.edges) / lengths

    def hinged(self, edges: Sequence[int]) -> "Mesh":
        """Start a new arc of the same kind at each of the given edges, so that they may move."""
        starts = np.diff(self.arcs, prepend=-1) > 0
        starts[list(edges)] = True
        return Mesh(self.edges, np.cumsum(starts) - 1, self.kinds[self.arcs[starts]])

    def unhinged(self) -> "Mesh":
        new = _differs(self.kinds)
        return Mesh(self.edges, (np.cumsum(new) - 1)[self.arcs], self.kinds[new])

    def shifted(self) -> "Mesh":
        """Move the edges inside each arc a little."""
        widths = np.diff(self.edges)
        moves = _SHIFT * np.minimum(widths[1:], widths[:-1]) * (np.diff(self.arcs) == 0)
        return replace(self, edges=self.edges + np.pad(moves, 1))

    def split(self, parts: Indices) -> "Mesh":
        """Cut each interval into equal parts."""
        cuts = [
            np.linspace(first, last, count, endpoint=False)
            for (first, last), count in zip(itertools.pairwise(self.edges), parts, strict=True)
        ]
        return replace(self, edges=np.concatenate([*cuts, [1.0]]), arcs=np.repeat(self.arcs, parts))
