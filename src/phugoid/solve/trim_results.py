"""`Trim` and `Trims`: what trimming finds."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from phugoid.engine import Options
from phugoid.errors import NoAnswerError, unknown_name
from phugoid.math import FloatArray
from phugoid.paths import PathDict, QuantityPaths
from phugoid.solve.confirmation import Mask
from phugoid.solve.status import RootStatus
from phugoid.solve.trim_equations import TrimEquations
from phugoid.solve.trust_region import BestPoints
from phugoid.solve.uniqueness import describe_family

if TYPE_CHECKING:
    import pandas

_SIDES = ("below", "above")


class _TrimValues(QuantityPaths):
    """Quantities by name, at one condition or at an array of them. See `TrimEquations` for rows."""

    def __init__(
        self, equations: TrimEquations, rows: FloatArray, residuals: FloatArray, derived: Mask
    ) -> None:
        self._trim_equations = equations
        self._model_equations = equations.model_equations
        self._rows = rows
        self._derived = derived  # for each state and mode, whether a run is to work it out anew
        self.phase = equations.phase
        self.residuals: dict[str, Any] = PathDict(zip(equations.labels, residuals.T, strict=True))

    def _entry_names(self) -> Collection[str]:
        return [*self._model_equations.inputs, *self._model_equations.outputs]

    def _entry(self, name: str) -> Any:
        inputs = self._model_equations.inputs
        if name in inputs:
            return inputs.pick(name, self._rows)
        outputs = self._model_equations.outputs
        if name in outputs:
            return outputs.pick(name, self._outputs)
        raise unknown_name("quantity", name, self._entry_names())

    @cached_property
    def _outputs(self) -> FloatArray:
        values = self._trim_equations.outputs(np.atleast_2d(self._rows))[0]
        return values.reshape(*self._rows.shape[:-1], values.shape[1])

    def _values_of(self, names: Iterable[str]) -> dict[str, Any]:
        return PathDict({name: self._entry(name) for name in names})

    @property
    def initial(self) -> dict[str, Any]:
        """The states and modes, by name, for ``initial=``.

        Those that the trim left to their starting formulas are not among them, so that they follow
        the parameters of a run. Of a vector that is partly so, the other entries are given singly.
        """
        variables = self._model_equations.variables
        names = []
        for quantity in variables.quantities:
            if self._derived[variables[quantity.name].span].any():
                names += [x for x in quantity.labels if not self._derived[variables[x].start]]
            else:
                names.append(quantity.name)
        return self._values_of(names)

    @property
    def controls(self) -> dict[str, Any]:
        """The controls, by name."""
        return self._values_of(self._model_equations.controls)

    @property
    def parameters(self) -> dict[str, Any]:
        """The parameters, by name. Random values are left to their seed, so a run can change it."""
        parameters = self._model_equations.parameters
        values = self._values_of(parameters)
        for quantity in parameters.quantities:
            source = quantity.seeds
            if source is None or source.name not in values:
                continue
            held = values[source.name]
            drawn = source.values(np.ravel(values[quantity.name])).reshape(held.shape)
            if (held == drawn).all() or (held == parameters[source.name].quantity.value).all():
                del values[source.name]
        return values

    @property
    def free(self) -> dict[str, Any]:
        """What was found, entry by entry. It serves as the guess for a nearby condition."""
        return self._values_of(self._trim_equations.unknowns.labels)

    @property
    def labels(self) -> list[str]:
        """The names of the entries of `arguments` that follow the time."""
        return list(self._model_equations.inputs.labels)

    @property
    def arguments(self) -> tuple[FloatArray, ...]:
        """Time, states, controls, parameters and modes, as `Equations.function` takes them.

        For many conditions, each has a row for each condition.
        """
        equations = self._model_equations
        groups = (equations.states, equations.controls, equations.parameters, equations.modes)
        ends = np.cumsum([group.size for group in groups])
        states, controls, parameters, modes, rest = np.split(self._rows, ends, axis=-1)
        return rest[..., 0], states, controls, parameters, modes


class Trim(_TrimValues, Mapping[str, Any]):
    """A trim point. ``point["alpha"]`` gives any quantity or output, by name or by symbol.

    Values are in the units of the model. `options` starts a run from the point.

    Attributes
    ----------
    status
        A `RootStatus`; `message` puts it in words.
    residuals
        What remains of each equation, in its own unit, by a name such as ``"rate of v"``.
    at_limit
        ``"lower"`` or ``"upper"``, for each free quantity that sits on a bound.
    outside_tables
        The tables whose range the point lies beyond, each with ``"below"``, ``"above"`` or both.
    phase, time
        Where the rates were taken: the phase, or None for the first, and the time in s.
    iterations
        Steps that the search tried.
    """

    def __init__(self, trims: Trims, index: int) -> None:
        equations = trims._trim_equations
        found = trims._found
        super().__init__(equations, trims._rows[index], found.residuals[index], trims._derived)
        self._trims = trims
        self._index = index
        self._free_values = found.x[index]
        self.status = RootStatus(trims.status[index])
        self.iterations = int(found.iterations[index])
        self.time = float(self._rows[self._model_equations.inputs.size])
        self.at_limit = equations.unknowns.on_limits(self._free_values)
        self.outside_tables: dict[str, set[str]] = {}
        for axis, side in np.argwhere(trims._outside[index]):
            self.outside_tables.setdefault(equations.table_names[axis], set()).add(_SIDES[side])

    def __iter__(self) -> Iterator[str]:
        return iter(self._entry_names())

    def __len__(self) -> int:
        return len(self._model_equations.inputs) + len(self._model_equations.outputs)

    @property
    def failed(self) -> bool:
        """Whether this is only the best point of a search that found no trim."""
        return self.status != RootStatus.CONVERGED

    @property
    def options(self) -> Options:
        """Starts a run here: ``simulate(model, until=60, **point.options)``."""
        return Options(
            initial=self.initial,
            controls=self.controls,
            parameters=self.parameters,
            phase=self.phase,
            start=self.time,
        )

    @property
    def message(self) -> str:
        """The status in words; after a failure, with what remains and what to try."""
        beyond = ""
        if self.outside_tables:
            tables = ", ".join(map(repr, self.outside_tables))
            beyond = f" The point lies beyond the range of table {tables}."
        if not self.failed:
            return f"Trimmed.{beyond}"
        if self.status == RootStatus.OUTSIDE_TABLE:
            return f"No trim.{beyond} Extend the table, or hold another condition."
        if self.status == RootStatus.NOT_UNIQUE:
            labels = self._trim_equations.unknowns.labels
            family = describe_family(labels, self._trims._undetermined[self._index])
            remedy = "Free fewer quantities, or add an equation with require=."
            return f"No single trim: {family}.{beyond} {remedy}"
        if self.status == RootStatus.AT_LIMIT:
            reason = self._trim_equations.unknowns.describe_limits(self._free_values)
            remedy = "Hold an easier condition, or widen the bounds."
        else:
            reason = self.status.reason
            remedy = "Try another guess=, or hold another condition."
        worst = self._trims.worst_residual[self._index]
        return (
            f"No trim: {reason}. The {worst} remains {self.residuals[worst]:.4g}.{beyond} {remedy}"
        )

    def __repr__(self) -> str:
        lines = [f"{self._model_equations.name}: {self.message}"]
        width = max(map(len, self.free))
        for label, value in self.free.items():
            unit = self._model_equations.inputs[label].quantity.unit
            lines.append(f"  {label:<{width}}  {value:.8g} {unit}".rstrip())
        return "\n".join(lines)


class Trims(_TrimValues):
    """The result of `Trimmer.sweep`. ``trims["alpha"]`` has one entry for each condition.

    Values are in the units of the model, and the first axis of each runs over the conditions. A
    condition without a trim keeps its best point: select with ``~trims.failed``.

    Attributes
    ----------
    status
        For each condition, a value of `RootStatus`.
    residuals
        What remains of each equation, in its own unit, by a name such as ``"rate of v"``.
    phase
        The phase whose rates were taken, or None for the first.
    """

    def __init__(
        self,
        equations: TrimEquations,
        rows: FloatArray,
        found: BestPoints,
        undetermined: Mask,
        derived: Mask,
    ) -> None:
        super().__init__(equations, rows, found.residuals, derived)
        self._found = found
        self._undetermined = undetermined  # for each condition and unknown, whether it is left open
        self._outside = equations.outside_tables(rows)
        self.status: NDArray[np.str_] = found.status
        self.status[undetermined.any(axis=1)] = RootStatus.NOT_UNIQUE
        if equations.forbidden_sides.any():
            forbidden = (self._outside & equations.forbidden_sides).any(axis=(1, 2))
            self.status[forbidden & ~self.failed] = RootStatus.OUTSIDE_TABLE

    def __len__(self) -> int:
        return len(self._rows)

    def point(self, index: int) -> Trim:
        """Return one condition.

        Parameters
        ----------
        index
            Its position in the sweep.

        Returns
        -------
        Trim
            A failure is in its ``status``, not raised.
        """
        return Trim(self, index)

    def with_fixed_starts(self, names: Iterable[str]) -> Trims:
        """Return the same trims, with further states in ``initial`` and so in ``options``.

        Parameters
        ----------
        names
            States or modes that a run is to start at their trimmed values, not at their formulas.

        Returns
        -------
        Trims
            A new result; this one stays as it is.
        """
        fixed = copy.copy(self)
        fixed._derived = self._derived.copy()
        for name in names:
            fixed._derived[self._model_equations.variables[name].span] = False
        return fixed

    def filled_in(self, own: Mask, others: Trims, theirs: Mask) -> Trims:
        """Join two sweeps of one model, each over a part of a longer list of conditions.

        Parameters
        ----------
        own
            For each condition of the whole list, whether this sweep has it.
        others
            The other sweep. It may have had only some of these unknowns and equations. What remains
            of the further equations is then shown, but is no miss.
        theirs
            For each condition of the whole list, whether the other sweep has it.

        Returns
        -------
        Trims
            All the conditions. Where both sweeps have one, this sweep's trim is taken.
        """
        equations = self._trim_equations
        count = len(own)
        rows = np.empty((count, self._rows.shape[1]))
        rows[theirs] = others._rows
        rows[own] = self._rows
        columns_of_residuals, jacobian = equations.linearised(rows)
        residuals = np.nan_to_num(columns_of_residuals[:, :, 0])
        joined = BestPoints(
            x=rows[:, equations.unknowns.positions],
            residuals=residuals,
            jacobian=jacobian,
            noise=np.zeros_like(residuals),
            weights=np.zeros_like(residuals),
            codes=np.empty(count, np.intp),
            iterations=np.empty(count, np.intp),
        )
        undetermined = np.zeros(joined.x.shape, bool)
        for part, conditions in ((others, theirs), (self, own)):
            columns = [equations.labels.index(label) for label in part._trim_equations.labels]
            cells = np.ix_(np.flatnonzero(conditions), np.array(columns))
            joined.residuals[cells] = part._found.residuals
            joined.weights[cells] = part._found.weights
            joined.codes[conditions] = part._found.codes
            joined.iterations[conditions] = part._found.iterations
            free = [equations.unknowns.labels.index(label) for label in part.free]
            undetermined[conditions] = False
            undetermined[np.ix_(np.flatnonzero(conditions), np.array(free))] = part._undetermined
        return Trims(equations, rows, joined, undetermined, self._derived)

    @property
    def failed(self) -> Mask:
        """For each condition, whether it has no trim."""
        return np.asarray(self.status != RootStatus.CONVERGED.value)

    @property
    def iterations(self) -> NDArray[np.intp]:
        """For each condition, the steps that the search tried."""
        return self._found.iterations

    @cached_property
    def worst_residual(self) -> list[str]:
        """For each condition, the name of the equation that is furthest from being met."""
        return [self._trim_equations.labels[k] for k in self._found.misses.argmax(axis=1)]

    @property
    def at_limit(self) -> dict[str, NDArray[np.int_]]:
        """For each free entry: -1 where it sits on its lower bound, 1 on its upper, else 0."""
        unknowns = self._trim_equations.unknowns
        on_upper = self._found.x >= unknowns.high
        on_lower = self._found.x <= unknowns.low
        sides = on_upper.astype(int) - on_lower
        return dict(zip(unknowns.labels, sides.T, strict=True))

    @property
    def outside_tables(self) -> dict[str, Mask]:
        """For each table whose range is left, the conditions at which it is."""
        by_table: dict[str, Mask] = {}
        for axis, name in enumerate(self._trim_equations.table_names):
            outside = np.asarray(self._outside[:, axis].any(axis=1))
            if outside.any():
                by_table[name] = outside | by_table.get(name, False)
        return by_table

    def to_frame(self) -> pandas.DataFrame:
        """Return the sweep as a table.

        Returns
        -------
        pandas.DataFrame
            A row for each condition. The columns are ``status``, then each entry of the states,
            controls, parameters, modes and outputs, in the units of the model.
        """
        import pandas

        labels = [*self._model_equations.inputs.labels, *self._model_equations.outputs.labels]
        return pandas.DataFrame({"status": self.status} | {label: self[label] for label in labels})

    def __repr__(self) -> str:
        names, counts = np.unique(self.status, return_counts=True)
        tally = ", ".join(f"{count} {name}" for name, count in zip(names, counts, strict=True))
        return f"<Trims of {self._model_equations.name!r}: {tally}>"


class TrimError(NoAnswerError):
    """No trim was found. The message says what remains, and what is on a limit.

    Parameters
    ----------
    best_point
        Where the search ended.

    Attributes
    ----------
    best
        The `Trim` that came closest.

    Examples
    --------
    >>> from phugoid import Model, trim
    >>> model = Model("canopy")
    >>> v = model.state("v", 1.0, unit="m/s", bounds=(0, 4))
    >>> _ = model.phase("descent", rates={v: 10 - 0.4 * v**2})
    >>> try:
    ...     trim(model, free=v)
    ... except TrimError as error:
    ...     print(error.best[v], error.at_limit)
    4.0 {'v': 'upper'}
    """

    best: Trim

    def __init__(self, best_point: Trim) -> None:
        super().__init__(best_point.message, best=best_point)

    @property
    def best_point(self) -> Trim:
        """Another name for ``best``."""
        return self.best

    @property
    def residuals(self) -> dict[str, Any]:
        """What remains of each equation at the best point, in its own unit."""
        return self.best.residuals

    @property
    def at_limit(self) -> dict[str, str]:
        """``"lower"`` or ``"upper"``, for each free quantity that sits on a bound there."""
        return self.best.at_limit
