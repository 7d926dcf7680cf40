"""The equations of a trim, as functions of a row of numbers."""

import functools
from collections.abc import Sequence

import casadi
import numpy as np
from casadi import SX
from numpy.typing import NDArray

from phugoid.errors import InputError
from phugoid.math import FloatArray
from phugoid.model import Equations, Locator, Table
from phugoid.solve.batched import Batched
from phugoid.solve.trust_region import EPSILON
from phugoid.solve.unknowns import Unknowns

# Rounding that a residual may gather, as a share of the terms that it is made of.
_ROUNDING = 16 * EPSILON


class Balance:
    """Residuals that must vanish. A row holds the `settable` values, the time, and the targets.

    Parameters
    ----------
    targets
        Positions of the outputs that are held, each of which adds an equation.
    """

    def __init__(
        self,
        equations: Equations,
        phase: str | None,
        unknowns: Unknowns,
        labels: Sequence[str],
        residuals: SX,
        targets: Sequence[int],
    ) -> None:
        self.equations, self.phase, self.unknowns = equations, phase, unknowns
        self.inputs = inputs = equations.inputs
        self.labels = [*labels, *(f"miss of {equations.outputs.labels[k]}" for k in targets)]
        wanted = SX.sym("target", len(targets))
        self._row = row = casadi.vertcat(inputs.sx, equations.time, wanted)
        residuals = casadi.vertcat(residuals, equations.outputs.sx[list(targets), 0] - wanted)
        self.lookups = _lookups_in(equations, residuals)
        residuals = equations.closed(residuals)

        # A starting value that is a formula follows the parameters, unless it is given or free.
        whole, places = SX(row), [inputs[label].start for label in equations.variables.labels]
        whole[places] = equations.closed_starts(equations.variables.sx)
        self._whole = Batched(row, whole, recurring=True)
        known = casadi.fabs(row) <= np.inf
        known[unknowns.places] = 1
        whole[places] = equations.closed_starts(equations.variables.sx, known[places])
        following = casadi.substitute(residuals, row, whole)
        jacobian = casadi.jacobian(following, row[unknowns.places])
        self._check(casadi.sparsify(jacobian).sparsity())
        self.linearised = Batched(row, following, jacobian, recurring=True)

        # Terms are sized by how the residuals respond to a change of the states and controls.
        count = equations.states.size + equations.controls.size
        uneven = 1 + np.sqrt(np.arange(2, count + 2)) % 1
        sizes = casadi.fmax(casadi.fabs(row[:count, 0]), 1) * casadi.DM(uneven)
        terms = casadi.jtimes(residuals, row[:count, 0], sizes)
        self._terms = Batched(row, terms, recurring=True)
        arguments = casadi.vertcat(SX(0, 1), *(locator.argument for _, locator in self.lookups))
        self._arguments = Batched(row, equations.closed(arguments))

    def _check(self, pattern: casadi.Sparsity) -> None:
        names, used = self.unknowns.labels, set(pattern.get_col())
        for column in set(range(len(names))) - used:
            raise InputError(
                f"{names[column]!r} is free, but no equation depends on it. Hold it instead, or "
                "add an equation with steady= or require=."
            )
        if (rank := casadi.sprank(pattern)) < len(names):
            raise InputError(
                f"{len(names)} quantities are free ({', '.join(names)}), but the equations can fix "
                f"only {rank}. Hold {len(names) - rank} more, or add to steady= or require=."
            )

    def completed(self, rows: FloatArray) -> FloatArray:
        """Work out the starting values that are formulas."""
        return self._whole(rows)[0][:, :, 0] if np.isnan(rows).any() else rows

    def noise(self, rows: FloatArray) -> FloatArray:
        """Return how large each residual can be from rounding alone."""
        terms = np.abs(self._terms(self.completed(rows))[0][:, :, 0])
        return _ROUNDING * np.where(np.isfinite(terms), terms, 0.0)

    def outside(self, rows: FloatArray) -> NDArray[np.bool_]:
        """Say, for each row and each of ``lookups``, if it lies below and if above the axis."""
        arguments = self._arguments(rows)[0]
        edges = np.reshape([each.axis.cells[[1, -1], 0] for _, each in self.lookups], (-1, 2))
        return np.concatenate([arguments < edges[:, :1], arguments >= edges[:, 1:]], axis=2)

    @functools.cached_property
    def outputs(self) -> Batched:
        return Batched(self._row, self.equations.closed(self.equations.outputs.sx))


def _lookups_in(equations: Equations, formulas: SX) -> list[tuple[Table, Locator]]:
    """Return the axes with a range on which formulas depend, directly or through other tables."""
    found = []
    for lookup in reversed(equations.lookups.lookups):
        if casadi.depends_on(formulas, lookup.coefficients):
            formulas = casadi.vertcat(formulas, *(each.argument for each in lookup.locators))
            found += [(lookup.table, each) for each in lookup.locators if not each.axis.steps]
    return found
