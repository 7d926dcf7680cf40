"""Tables on a grid.

A look-up never searches. It is the polynomial of one cell, whose position and coefficients are
symbols. The engine holds those while the motion stays in the cell and stops at its edges, so every
step sees a smooth function; `Equations.closed` replaces them with a search.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, get_args, overload

import casadi
import numpy as np
from numpy.typing import NDArray

from phugoid.errors import InputError, ModelError, unknown_name
from phugoid.math import (
    Array,
    Expression,
    FloatArray,
    Numbers,
    Value,
    ValueLike,
    array,
    as_expression,
    is_symbolic,
)
from phugoid.model.quantities import as_numbers

Interpolation: TypeAlias = Literal["linear", "smooth", "previous"]
Outside: TypeAlias = Literal["hold", "extrapolate", "error"]
OutsideRules: TypeAlias = Outside | Sequence[Outside | tuple[Outside, Outside]]

MAX_COEFFICIENTS = 1024
"""Numbers in one cell: 2 (linear) or 4 (smooth) to the power of the axes, times the components."""

CELL_FIELDS = ("low", "high", "origin", "width", "inverse_width", "node")

# Along one axis: numbers stored for each node, and numbers that a cell uses.
_PER_NODE = {"previous": 1, "linear": 1, "smooth": 2}
_PER_CELL = {"previous": 1, "linear": 2, "smooth": 4}
# Arguments are compared this deep when deciding whether two look-ups can share one cell.
_COMPARISON_DEPTH = 6


class Axis:
    """Breakpoints, and the cells between and beyond them.

    The stored data has a ghost node at each end, so outside cells need no special formula.

    Attributes
    ----------
    cells
        One row of `CELL_FIELDS` for each cell, the two outside ones included.
    margin
        A distance far below any cell's width and far above rounding.
    """

    def __init__(self, points: FloatArray, outside: tuple[Outside, Outside], steps: bool) -> None:
        self.points, self.outside, self.steps = points, outside, steps
        self.span = float(points[-1] - points[0]) or 1.0
        narrowest = np.diff(points).min(initial=self.span)
        self.margin = float(min(1e-11 * max(np.abs(points).max(), self.span), 1e-3 * narrowest))
        nodes = np.concatenate([[points[0] - self.span], points, [points[-1] + self.span]])
        edges = np.concatenate([[-np.inf], points, [np.inf]])
        if not steps:  # the end points count as inside
            edges[1] -= self.margin
            edges[-2] += self.margin
        width = np.diff(nodes)
        inverse, node = 1 / width, np.arange(len(width), dtype=float)
        if outside[0] != "extrapolate":
            inverse[0], node[0] = 0.0, 1.0
        if outside[1] != "extrapolate":
            inverse[-1] = 0.0
        self.cells = np.column_stack([edges[:-1], edges[1:], nodes[:-1], width, inverse, node])

    def same_as(self, other: "Axis") -> bool:
        rules_agree = (self.outside, self.steps) == (other.outside, other.steps)
        return rules_agree and np.array_equal(self.points, other.points)


@dataclass(frozen=True, eq=False)
class Locator:
    """An argument on an axis. ``cell`` holds symbols for the origin, width and inverse width."""

    argument: casadi.SX
    axis: Axis
    cell: casadi.SX

    def membership(self) -> casadi.SX:
        """Return one for the cell that holds the argument and zero for the others.

        Arithmetic on these has exact derivatives. Indexing inside a CasADi call does not: it gives
        NaN in forward mode.
        """
        above = casadi.vertcat(1, self.argument >= casadi.DM(self.axis.cells[1:, 0]), 0)
        return above[:-1] - above[1:]

    def searched_cell(self) -> casadi.SX:
        return casadi.DM(self.axis.cells[:, 2:5].T) @ self.membership()


@dataclass(frozen=True, eq=False)
class Lookup:
    """One use of a table. ``coefficients`` holds symbols for the numbers of the present cell."""

    table: "Table"
    locators: tuple[Locator, ...]
    coefficients: casadi.SX

    def searched_coefficients(self) -> casadi.SX:
        table = self.table
        per_node, per_cell = _PER_NODE[table.interpolation], _PER_CELL[table.interpolation]
        block = casadi.SX(casadi.DM(table.data))
        for locator in self.locators:
            first = locator.axis.cells[:, 5].astype(int) * per_node
            slices = casadi.reshape(block, -1, (len(locator.axis.points) + 2) * per_node)
            inside = locator.membership()
            picked = [slices[:, (first + k).tolist()] @ inside for k in range(per_cell)]
            block = casadi.vec(casadi.horzcat(*picked).T)  # the finished axis goes last
        return casadi.densify(casadi.vec(casadi.reshape(block, -1, math.prod(table.shape)).T))


@dataclass
class Lookups:
    """All the look-ups of a model, in the order made, so each depends only on earlier ones."""

    locators: list[Locator] = field(default_factory=list)
    lookups: list[Lookup] = field(default_factory=list)

    def add(self, table: "Table", arguments: Sequence[casadi.SX]) -> Lookup:
        locators = tuple(map(self.locator, arguments, table.axes))
        for known in self.lookups:
            if known.table is table and known.locators == locators:
                return known
        self.lookups.append(Lookup(table, locators, casadi.SX.sym("entry", table.window.size)))
        return self.lookups[-1]

    def locator(self, argument: casadi.SX, axis: Axis) -> Locator:
        for known in self.locators:
            if casadi.is_equal(known.argument, argument, _COMPARISON_DEPTH):  # noqa: SIM102
                if known.axis.same_as(axis):
                    return known
        self.locators.append(Locator(argument, axis, casadi.SX.sym("cell", 3)))
        return self.locators[-1]


class Table:
    """A function given on a grid; see `Model.table`. Call it with one argument for each axis.

    Attributes
    ----------
    values
        As given, with one dimension for each axis and then those of ``shape``.
    shape
        Shape of what a look-up returns.
    data
        The values as look-ups read them; see `prepare`.
    strides, window
        A cell's numbers are ``data[sum(node * stride) + window]``.
    """

    def __init__(
        self,
        name: str,
        axes: ValueLike,
        values: ValueLike,
        interpolation: Interpolation,
        outside: OutsideRules,
        lookups: Lookups,
    ) -> None:
        if interpolation not in _PER_NODE:
            raise unknown_name("interpolation", interpolation, _PER_NODE)
        self.name, self.interpolation, self._lookups = name, interpolation, lookups
        points = _checked_axes(name, axes, least=1 if interpolation == "previous" else 2)
        rules = _checked_rules(name, outside, len(points), interpolation)
        steps = interpolation == "previous"
        self.axes = tuple(Axis(*pair, steps) for pair in zip(points, rules, strict=True))
        self.values = as_numbers(name, values).copy()
        grid = tuple(map(len, points))
        if self.values.shape[: len(grid)] != grid:
            raise ModelError(
                f"Table {name!r} has axes of lengths {grid} but values of shape "
                f"{self.values.shape}. Give one value for each point of the grid."
            )
        self.shape = self.values.shape[len(grid) :]
        cell_shape = (_PER_CELL[interpolation],) * len(grid) + self.shape
        if np.prod(cell_shape) > MAX_COEFFICIENTS:
            raise ModelError(
                f"One cell of table {name!r} has {np.prod(cell_shape)} coefficients; the limit is "
                f"{MAX_COEFFICIENTS}. Use fewer axes, or linear interpolation."
            )
        self.data = self.prepare(self.values)
        per_node = _PER_NODE[interpolation]
        stored = tuple((length + 2) * per_node for length in grid) + self.shape
        self.strides = [per_node * int(np.prod(stored[k + 1 :])) for k in range(len(grid))]
        self.window: NDArray[np.intp] = np.asarray(
            np.ravel_multi_index(tuple(np.indices(cell_shape)), stored)
        )

    def prepare(self, values: ValueLike, *, many: bool = False) -> FloatArray:
        """Add ghost nodes and, if smooth, slopes. With ``many``, return one row a sample."""
        data = as_numbers(self.name, values)
        if data.shape[int(many) :] != self.values.shape:
            wanted = f"{self.values.shape}{' for each sample' if many else ''}"
            raise InputError(f"Table {self.name!r} needs shape {wanted}, not {data.shape}.")
        if not np.isfinite(data).all():
            raise InputError(f"Table {self.name!r} holds NaN or infinity. Fill in or drop those.")
        for position, axis in enumerate(self.axes, start=int(many)):
            along = np.moveaxis(data, position, 0)
            data = np.moveaxis(self._extended(axis, along), 0, position)
        return np.ascontiguousarray(data).reshape((len(data), -1) if many else -1)

    def _extended(self, axis: Axis, values: FloatArray) -> FloatArray:
        if self.interpolation == "previous":
            return np.concatenate([values[:1], values, values[-1:]])
        if self.interpolation == "linear":
            first = (values[1] - values[0]) / (axis.points[1] - axis.points[0])
            last = (values[-1] - values[-2]) / (axis.points[-1] - axis.points[-2])
        else:
            from scipy.interpolate import CubicSpline

            slopes = CubicSpline(axis.points, values)(axis.points, 1)
            first, last = slopes[0], slopes[-1]
        below, above = values[0] - first * axis.span, values[-1] + last * axis.span
        values = np.concatenate([[below], values, [above]])
        if self.interpolation == "linear":
            return values
        slopes = np.concatenate([[first], slopes, [last]])
        return np.stack([values, slopes], axis=1).reshape(-1, *values.shape[1:])

    @overload
    def __call__(self, *arguments: Numbers) -> FloatArray: ...
    @overload
    def __call__(self, *arguments: Expression | float) -> Expression: ...
    @overload
    def __call__(self, *arguments: ValueLike) -> Array: ...
    def __call__(self, *arguments: Any) -> Any:
        if len(arguments) != len(self.axes):
            raise ModelError(
                f"Table {self.name!r} takes {len(self.axes)} argument(s), not {len(arguments)}."
            )
        if is_symbolic(arguments):
            return self.symbolic(self._lookups, *arguments)
        return self._numeric(np.broadcast_arrays(*map(array, arguments)))

    def symbolic(self, lookups: Lookups, *arguments: Value) -> Expression:
        """Look up at expressions, and register the look-up in ``lookups``."""
        formulas = [as_expression(argument) for argument in arguments]
        if any(formula.shape for formula in formulas):
            raise ModelError(f"Table {self.name!r} takes scalars. Call it once for each entry.")
        lookup = lookups.add(self, [formula.sx for formula in formulas])
        block = Expression(lookup.coefficients, self.window.shape)
        for formula, locator in zip(formulas, lookup.locators, strict=True):
            block = self._blend(block, formula, *Expression(locator.cell, (3,)))
        return block

    def _numeric(self, arguments: Sequence[FloatArray]) -> Value:
        cells = []
        for axis, argument in zip(self.axes, arguments, strict=True):
            index = np.searchsorted(axis.cells[1:, 0], argument, side="right")
            for rule, end in zip(axis.outside, (0, len(axis.points)), strict=True):
                if rule == "error" and np.any(index == end):
                    raise InputError(
                        f"Table {self.name!r} covers {axis.points[0]:g} to {axis.points[-1]:g}, "
                        f"but is asked for {argument[index == end].flat[0]:g}."
                    )
            cells.append(np.moveaxis(axis.cells[index], -1, 0))
        first = sum(cell[5].astype(int) * n for cell, n in zip(cells, self.strides, strict=True))
        block = self.data[np.add.outer(self.window, first)]
        for argument, cell in zip(arguments, cells, strict=True):
            block = self._blend(block, argument, *cell[2:5])
        components = range(len(self.shape))
        return np.moveaxis(block, components, [k - len(self.shape) for k in components])[()]

    def _blend(self, block: Value, at: Value, origin: Value, width: Value, inverse: Value) -> Value:
        """Interpolate away the first axis of a cell's numbers."""
        if self.interpolation == "previous":
            return block[0]
        share = (at - origin) * inverse
        if self.interpolation == "linear":
            return block[0] + share * (block[1] - block[0])
        start, start_slope, end, end_slope = block
        rise, leaving, arriving = end - start, start_slope * width, end_slope * width
        square, cube = 3 * rise - 2 * leaving - arriving, leaving + arriving - 2 * rise
        return start + share * (leaving + share * (square + share * cube))

    def __repr__(self) -> str:
        return f"Table({self.name!r}, {self.interpolation}, shape {self.values.shape})"


def _checked_axes(name: str, axes: ValueLike, least: int) -> list[FloatArray]:
    nested = np.iterable(axes) and any(map(np.iterable, axes))
    checked = [as_numbers(name, axis).copy() for axis in (axes if nested else [axes])]
    for points in checked:
        if points.ndim != 1 or len(points) < least or not np.isfinite(points).all():
            raise ModelError(f"Each axis of table {name!r} needs {least} or more finite numbers.")
        if (wrong := np.flatnonzero(np.diff(points) <= 0)).size:
            raise ModelError(
                f"An axis of table {name!r} must rise, but {points[wrong[0] + 1]:g} follows "
                f"{points[wrong[0]]:g}. Sort it and merge repeated points."
            )
    return checked


def _checked_rules(
    name: str, outside: OutsideRules, count: int, interpolation: Interpolation
) -> list[tuple[Outside, Outside]]:
    for_each_axis = [outside] * count if isinstance(outside, str) else list(outside)
    if len(for_each_axis) != count:
        raise ModelError(f"Table {name!r} needs one outside= rule, or one for each axis.")
    rules = [(rule, rule) if isinstance(rule, str) else rule for rule in for_each_axis]
    for rule in (rule for ends in rules for rule in ends):
        if rule not in get_args(Outside):
            raise unknown_name("outside= rule", rule, get_args(Outside))
        if interpolation == "previous" and rule != "hold":
            raise ModelError(f"Table {name!r} has steps, so it can only hold its end values.")
    return rules
