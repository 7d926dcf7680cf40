"""`trim` and `Trimmer`: steady motion of any model."""

import functools
import warnings
import weakref
from collections.abc import Mapping
from typing import Any

import casadi
import numpy as np

from phugoid.display import described
from phugoid.errors import InputError, PhugoidWarning
from phugoid.math import Expression, FloatArray, Value
from phugoid.model import Group, Model
from phugoid.solve.balance import Balance
from phugoid.solve.trims import Trim, TrimError, Trims
from phugoid.solve.trust_region import TOLERANCE, Cases, Search, default_scale, find_roots
from phugoid.solve.unknowns import (
    Free,
    Names,
    Requirements,
    Unknowns,
    named_requirements,
    positions,
    residuals_of,
)

_TRIMMERS_KEPT = 16
_trimmers: "weakref.WeakKeyDictionary[Model, dict[Any, Any]]" = weakref.WeakKeyDictionary()


def trim(
    model: Model,
    *,
    free: Free,
    steady: Names | None = None,
    hold: Mapping[str, Value] | None = None,
    require: Requirements = (),
    guess: Mapping[str, Value] | None = None,
    phase: str | None = None,
    time: float = 0.0,
    tolerance: float = TOLERANCE,
) -> Trim:
    """Find the values of some quantities at which chosen states stop changing.

    Parameters
    ----------
    free
        Names of the states, controls or parameters to find, or of single entries as ``"v[2]"``.
        As a mapping, each with ``(low, high)`` or None. Declared bounds hold as well.
    steady
        Names of the states whose rates must be zero; by default all.
    hold
        Values by name; whatever is neither held nor free keeps its declared value. Holding an
        output, such as an airspeed, adds an equation.
    require
        Further equations, each ``left == right`` or a formula that must vanish. As a mapping,
        each has a name for messages.
    guess
        Where the search starts; by default at the declared values.
    phase, time
        When the rates are taken: in the first phase, at zero.
    tolerance
        The relative error allowed in the free quantities.

    Raises
    ------
    TrimError
        If no trim is found. It says what remains and what is on a limit, and holds the best point.
    """
    required = named_requirements(require, "requirement")
    key = (
        model.equations(),
        repr(free),
        repr(steady),
        phase,
        *required,
        *map(id, required.values()),
    )
    kept = _trimmers.setdefault(model, {})
    if key not in kept:
        trimmer = Trimmer(model, free=free, steady=steady, require=required, phase=phase)
        if len(kept) == _TRIMMERS_KEPT:
            del kept[next(iter(kept))]
        # The formulas are kept too, so that their identities are not given to other objects.
        kept[key] = (trimmer, required)
    point: Trim = kept[key][0](hold=hold, guess=guess, time=time, tolerance=tolerance)
    return point


class Trimmer:
    """A trim problem, prepared once to be solved for many conditions. See `trim` for the options.

    Call it for one condition, or use `sweep` for many.
    """

    def __init__(
        self,
        model: Model,
        *,
        free: Free,
        steady: Names | None = None,
        require: Requirements = (),
        phase: str | None = None,
    ) -> None:
        self._equations = equations = model.equations()
        self._inputs = equations.inputs
        self._known = Group("quantity", self._inputs.quantities + equations.outputs.quantities)
        self._unknowns = unknowns = Unknowns(self._inputs, free)
        states = equations.states
        rows = positions(states, list(states) if steady is None else steady, "steady=")
        labels, required = residuals_of(named_requirements(require, "requirement"))
        model.checked(Expression(required, (len(labels),)), "require=")
        labels = [f"rate of {states.labels[row]}" for row in rows] + labels
        residuals = casadi.vertcat(equations.phase_rates(phase).sx[rows, 0], required)
        self._balance = functools.cache(
            lambda targets: Balance(equations, phase, unknowns, labels, residuals, targets)
        )

    def __call__(
        self,
        *,
        hold: Mapping[str, Value] | None = None,
        guess: Mapping[str, Value] | None = None,
        time: float = 0.0,
        tolerance: float = TOLERANCE,
    ) -> Trim:
        """Trim at one condition, or raise `TrimError`."""
        point = self._solve({}, hold or {}, guess or {}, time, tolerance).point(0)
        if point.failed:
            raise TrimError(point)
        return point

    def sweep(
        self,
        samples: Mapping[str, Value],
        *,
        hold: Mapping[str, Value] | None = None,
        guess: Mapping[str, Value] | None = None,
        time: float = 0.0,
        tolerance: float = TOLERANCE,
        warn: bool = True,
    ) -> Trims:
        """Trim at many conditions. Each has a status, and none affects another beyond rounding.

        Parameters
        ----------
        samples
            Arrays with one entry for each condition: values to hold or, for a free quantity,
            its guesses.
        warn
            Whether to warn if some have no trim. Turn it off only if you read ``trims.failed``.
        """
        given = {name: self._known.checked(name, x, many=True) for name, x in samples.items()}
        counts = {name: len(array) for name, array in given.items()}
        if len(set(counts.values())) != 1 or not all(counts.values()):
            raise InputError(
                f"A sweep needs arrays of one length, with an entry for each condition; got "
                f"{counts}. For a grid, flatten the arrays of numpy.meshgrid."
            )
        trims = self._solve(given, hold or {}, guess or {}, time, tolerance)
        if warn and (failed := np.flatnonzero(trims.failed)).size:
            warnings.warn(
                f"{failed.size} of {len(trims)} conditions have no trim; see trims.failed. "
                f"Condition {failed[0]}: {trims.point(failed[0]).message}",
                PhugoidWarning,
                stacklevel=2,
            )
        return trims

    def _values(
        self,
        samples: Mapping[str, FloatArray],
        hold: Mapping[str, Value],
        guess: Mapping[str, Value],
    ) -> FloatArray:
        """Return a row of all quantities for each condition; NaN for outputs that are not held."""
        known, free = self._known, set(self._unknowns.places)
        for name in hold:
            if free.issuperset(range(known.size)[known[name].span]):
                raise InputError(f"{name!r} is both held and free. Give a first value in guess=.")
        self._unknowns.check_guess(guess, "Give it in hold=.")
        row = known.pack(hold)
        row[self._unknowns.places] = np.where(
            np.isin(self._unknowns.places, positions(known, guess, "guess=")),
            known.pack(guess)[self._unknowns.places],
            row[self._unknowns.places],
        )
        values = np.tile(row, (max(map(len, samples.values()), default=1), 1))
        for name, array in samples.items():
            values[:, known[name].span] = array.reshape(len(values), -1)
        return values

    def _solve(
        self,
        samples: Mapping[str, FloatArray],
        hold: Mapping[str, Value],
        guess: Mapping[str, Value],
        time: float,
        tolerance: float,
    ) -> Trims:
        if not 0 < tolerance < 1:
            raise InputError(f"tolerance must be above 0 and below 1, not {tolerance!r}.")
        values, count = self._values(samples, hold, guess), self._inputs.size
        targets = np.flatnonzero(~np.isnan(values[0, count:]))
        balance: Balance = self._balance(tuple(targets.tolist()))
        times = np.full((len(values), 1), float(time))
        rows = np.hstack([values[:, :count], times, values[:, count + targets]])
        free, low, high = self._unknowns.places, self._unknowns.low, self._unknowns.high
        started = balance.completed(rows) if np.isnan(rows[:, free]).any() else rows
        rows[:, free] = np.clip(started[:, free], low, high)

        def rows_at(x: FloatArray, cases: Cases) -> FloatArray:
            chosen = rows.take(cases, axis=0)
            chosen[:, free] = x
            return chosen

        def evaluate(x: FloatArray, cases: Cases) -> tuple[FloatArray, FloatArray]:
            residuals, jacobian = balance.linearised(rows_at(x, cases))
            return residuals[:, :, 0], jacobian

        def noise(x: FloatArray, cases: Cases) -> FloatArray:
            return balance.noise(rows_at(x, cases))

        search = Search(evaluate, low, high, default_scale(low, high), tolerance, noise=noise)
        found = find_roots(search, rows[:, free])
        rows[:, free] = found.x
        return Trims(balance, balance.completed(rows), found)

    def __repr__(self) -> str:
        return described(self, model=self._equations.name, free=self._unknowns.labels)
