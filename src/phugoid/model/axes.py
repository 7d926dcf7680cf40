"""The axes of tables, their cells, and the cell in which an argument lies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

import casadi
import numpy as np

from phugoid.errors import ModelError, unknown_name
from phugoid.math import FloatArray
from phugoid.model.quantities import as_numbers
from phugoid.model.read_only import SetOnce

Outside: TypeAlias = Literal["hold", "extrapolate", "error"]
OutsideRules: TypeAlias = Outside | Sequence[Outside | tuple[Outside, Outside]]

CELL_FIELDS = (
    "low",  # the least argument in the cell
    "high",  # the argument at which the next cell begins
    "origin",  # the argument at the cell's first node
    "width",  # the distance from there to its second node
    "inverse_width",  # zero in a cell that holds the end value
    "node",  # the position of its first node in the stored data
)
LOW = CELL_FIELDS.index("low")
NODE = CELL_FIELDS.index("node")
GEOMETRY = slice(CELL_FIELDS.index("origin"), NODE)
"""The origin, width and inverse width: all that interpolation needs to know of a cell."""

# An axis's margin is this fraction of its largest number, which is far above round-off...
_MARGIN_OF_MAGNITUDE = 1e-11
# ...but no more than this fraction of its narrowest cell.
_MARGIN_OF_CELL = 1e-3


class Axis(SetOnce):
    """Breakpoints, and the cells between and beyond them.

    The stored data has a ghost node at each end, so outside cells need no special formula.

    Attributes
    ----------
    points
        The rising breakpoints.
    outside
        The rules below the first point and above the last.
    steps
        Whether the table's value jumps at each point, and stays until the next.
    span
        The distance from the first point to the last, and from each of them to its ghost node.
    margin
        A distance far below any cell's width and far above round-off.
    cells
        One row of `CELL_FIELDS` for each cell, the two outside ones included.
    """

    _remedy = "Declare a table with the axis that it needs."

    def __init__(self, points: FloatArray, outside: tuple[Outside, Outside], steps: bool) -> None:
        self.points = np.array(points, dtype=float)
        self.outside = outside
        self.steps = steps
        self.span = float(points[-1] - points[0]) if len(points) > 1 else 1.0
        magnitude = max(np.abs(points).max(), self.span)
        narrowest = np.diff(points).min(initial=self.span)
        self.margin = float(min(_MARGIN_OF_MAGNITUDE * magnitude, _MARGIN_OF_CELL * narrowest))
        self.cells = self._make_cells()

    def _make_cells(self) -> FloatArray:
        points = self.points
        nodes = np.concatenate([[points[0] - self.span], points, [points[-1] + self.span]])
        edges = np.concatenate([[-np.inf], points, [np.inf]])
        if not self.steps:  # the end points count as inside
            edges[1] -= self.margin
            edges[-2] += self.margin
        width = np.diff(nodes)
        inverse_width = 1 / width
        first_node = np.arange(len(width), dtype=float)
        # With an inverse width of zero, a cell gives the value at its first node throughout.
        below, above = self.outside
        if below != "extrapolate":
            inverse_width[0] = 0.0
            first_node[0] = 1.0  # the first point, and not the ghost node before it
        if above != "extrapolate":
            inverse_width[-1] = 0.0
        columns = [edges[:-1], edges[1:], nodes[:-1], width, inverse_width, first_node]
        return np.column_stack(columns)

    def same_as(self, other: "Axis") -> bool:
        """Say whether another axis has the same cells."""
        rules_agree = self.outside == other.outside and self.steps == other.steps
        return rules_agree and np.array_equal(self.points, other.points)


@dataclass(frozen=True, eq=False)
class Locator:
    """An argument on an axis. Look-ups that have both in common share one.

    Attributes
    ----------
    argument
        The formula at which tables are looked up.
    axis
        The axis that it moves along.
    cell
        Symbols for the `GEOMETRY` of the cell that it lies in.
    """

    argument: casadi.SX
    axis: Axis
    cell: casadi.SX

    def membership(self) -> casadi.SX:
        """Return one for the cell that holds the argument and zero for the others.

        Arithmetic on these has exact derivatives. Indexing inside a CasADi call does not: it gives
        NaN in forward mode.
        """
        reached = casadi.vertcat(1, self.argument >= casadi.DM(self.axis.cells[1:, LOW]), 0)
        return reached[:-1] - reached[1:]

    def searched_cell(self) -> casadi.SX:
        """Return what the symbols in ``cell`` stand for, as formulas of the argument."""
        return casadi.DM(self.axis.cells[:, GEOMETRY].T) @ self.membership()


def make_axes(table: str, given: Any, outside: OutsideRules, *, steps: bool) -> tuple[Axis, ...]:
    """Check the breakpoints and the ``outside`` rules that a user gave for a table."""
    several = np.iterable(given) and any(map(np.iterable, given))
    breakpoints = [as_numbers(table, points) for points in (given if several else [given])]
    for points in breakpoints:
        _check_points(table, points, fewest=1 if steps else 2)
    rules = _rules_by_axis(table, outside, len(breakpoints), steps)
    return tuple(Axis(points, ends, steps) for points, ends in zip(breakpoints, rules, strict=True))


def _check_points(table: str, points: FloatArray, fewest: int) -> None:
    if points.ndim != 1 or len(points) < fewest or not np.isfinite(points).all():
        raise ModelError(f"Each axis of table {table!r} needs {fewest} or more finite numbers.")
    wrong = np.flatnonzero(np.diff(points) <= 0)
    if wrong.size:
        raise ModelError(
            f"An axis of table {table!r} must rise, but {points[wrong[0] + 1]:g} follows "
            f"{points[wrong[0]]:g}. Sort it and merge repeated points."
        )


def _rules_by_axis(
    table: str, outside: OutsideRules, count: int, steps: bool
) -> list[tuple[Outside, Outside]]:
    """Return, for each of ``count`` axes, the rules below and above it."""
    given = [outside] * count if isinstance(outside, str) else list(outside)
    if len(given) != count:
        raise ModelError(f"Table {table!r} needs one outside= rule, or one for each axis.")
    rules = []
    for entry in given:
        ends = (entry, entry) if isinstance(entry, str) else entry
        for rule in ends:
            if rule not in get_args(Outside):
                raise unknown_name("outside= rule", rule, get_args(Outside))
            if steps and rule != "hold":
                raise ModelError(f"Table {table!r} has steps, so it can only hold its end values.")
        below, above = ends
        rules.append((below, above))
    return rules
