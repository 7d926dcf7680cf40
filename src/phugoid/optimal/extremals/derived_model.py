"""Puts equations derived from a statement into a `Model`, for the engine to integrate."""

from collections.abc import Mapping
from typing import Any

import casadi
import numpy as np
from casadi import SX

from phugoid.math import Expression, FloatArray, Value, array, as_expression, clip
from phugoid.model import Model
from phugoid.optimal.problem.formulas import column
from phugoid.optimal.problem.statement import Symbols
from phugoid.optimal.trajectories.path import Piece

TOLERANCE = 1e-11
DENSE_DEGREE = 7
"""Polynomials of this degree hold the engine's dense output without loss."""


def accurately(sizes: Mapping[str, Value], tolerance: float = TOLERANCE) -> dict[str, Any]:
    """Return the options of a run whose states, by name, have the given sizes."""
    atol = {name: tolerance * np.ravel(size) for name, size in sizes.items() if np.size(size)}
    return {"method": "dop853", "rtol": tolerance, "atol": atol}


class Derived:
    """A model in the making, which knows what stands in it for each of a statement's symbols.

    All numbers are parameters or tables, so problems that differ only in them share machine code.
    """

    def __init__(self, name: str, symbols: Symbols) -> None:
        self.model = Model(name)
        self._old: list[SX] = []
        self._new: list[SX] = []
        self.let(symbols.constants, self.parameter("constants", symbols.constant_values))

    def parameter(self, name: str, values: Value) -> SX:
        return self.model.parameter(name, np.ravel(values)).sx if np.size(values) else SX(0, 1)

    def state(self, name: str, values: Value) -> SX:
        return self.model.state(name, np.ravel(values)).sx

    def let(self, symbols: SX, formulas: SX) -> None:
        """Say what stands for symbols. The formulas may use symbols that are known already."""
        self._new.append(self(formulas).sx)
        self._old.append(symbols)

    def __call__(self, formulas: SX) -> Expression:
        flat = casadi.substitute(
            casadi.densify(casadi.vec(formulas)), column(self._old), column(self._new)
        )
        return Expression(flat, (flat.numel(),))

    def finish(self, **rates: SX) -> Model:
        self.model.phase("motion", {name: self(rate) for name, rate in rates.items()})
        return self.model


def coefficients(edges: FloatArray, local: FloatArray, values: FloatArray) -> FloatArray:
    """Return a row for each interval: its middle, its inverse half width and its polynomials."""
    powers = np.linalg.solve(np.vander(2 * local - 1), values).reshape(len(values), -1)
    half = np.diff(edges) / 2
    return np.column_stack([edges[:-1] + half, 1 / np.where(half > 0, half, 1.0), powers])


def stored(
    model: Model, name: str, edges: FloatArray, local: FloatArray, values: FloatArray
) -> Expression:
    """Declare piecewise polynomials of the model's time, given at ``local`` in each interval.

    A run can replace them with other `coefficients`.
    """
    kept = np.diff(edges) > 0
    kept[0] |= not kept.any()
    rows = coefficients(edges, local, values)[kept]
    row = model.table(name, edges[:-1][kept], rows, interpolation="previous")(model.time)
    # Beyond its ends a history holds its end values, where a polynomial would run away.
    place = clip((model.time - row[0]) * row[1], -1.0, 1.0)
    return as_expression(np.polyval(list(row[2:].reshape(len(local), -1)), place))


def programme(model: Model, name: str, piece: Piece) -> SX:
    """Declare a piece's controls as functions of the model's time."""
    if not piece.controls.size:
        return SX(0, 1)
    controls = stored(model, name, piece.edge_times, piece.rule.nodes, piece.controls)
    low, high = piece.stage.control_box
    limited = [
        clip(control, *(limit if np.isfinite(limit) else None for limit in limits))
        for control, *limits in zip(controls, low, high, strict=True)
    ]
    return array(limited).sx
