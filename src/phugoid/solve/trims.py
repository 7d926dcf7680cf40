"""`Trim` and `Trims`: what trimming finds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from phugoid.engine import Options
from phugoid.errors import NoAnswerError, unknown_name
from phugoid.math import FloatArray, Value
from phugoid.model import Group
from phugoid.solve.balance import Balance
from phugoid.solve.status import RootStatus
from phugoid.solve.trust_region import Found

if TYPE_CHECKING:
    import pandas


class _Points:
    """Quantities by name, at one point or at an array of points."""

    def __init__(self, balance: Balance, rows: FloatArray, residuals: FloatArray) -> None:
        self._balance, self._rows = balance, rows
        self._equations, self.phase = balance.equations, balance.phase
        self.residuals: dict[str, Any] = dict(zip(balance.labels, residuals.T, strict=True))

    def __getitem__(self, name: str) -> Any:
        inputs, outputs = self._balance.inputs, self._equations.outputs
        if name in inputs:
            return inputs.pick(name, self._rows)
        if name not in outputs:
            raise unknown_name("quantity", name, [*inputs, *outputs])
        return outputs.pick(name, self._outputs)

    @cached_property
    def _outputs(self) -> FloatArray:
        values = self._balance.outputs(np.atleast_2d(self._rows))[0]
        return values.reshape(*self._rows.shape[:-1], values.shape[1])

    def _values(self, *groups: Group) -> dict[str, Value]:
        return {name: self[name] for group in groups for name in group}

    @property
    def initial(self) -> dict[str, Value]:
        """The states and modes."""
        return self._values(self._equations.states, self._equations.modes)

    @property
    def controls(self) -> dict[str, Value]:
        return self._values(self._equations.controls)

    @property
    def parameters(self) -> dict[str, Value]:
        return self._values(self._equations.parameters)

    @property
    def free(self) -> dict[str, Value]:
        """What was found, entry by entry. It serves as the guess for a nearby condition."""
        return {label: self[label] for label in self._balance.unknowns.labels}

    @property
    def labels(self) -> list[str]:
        """The names of the entries of `arguments` that follow the time."""
        return list(self._balance.inputs.labels)

    @property
    def arguments(self) -> tuple[FloatArray, ...]:
        """Time, states, controls, parameters and modes, as `Equations.function` takes them.

        For many conditions, each has a row for each condition.
        """
        equations = self._equations
        groups = (equations.states, equations.controls, equations.parameters, equations.modes)
        *parts, rest = np.split(self._rows, np.cumsum([group.size for group in groups]), axis=-1)
        return (rest[..., 0], *parts)


class Trim(_Points, Mapping[str, Any]):
    """A trim point. ``point["alpha"]`` gives any quantity or output.

    Attributes
    ----------
    status
        A `RootStatus`; ``message`` puts it in words.
    residuals
        What remains of each equation, in its own unit.
    at_limit
        ``"lower"`` or ``"upper"``, for each free quantity that sits on a bound.
    outside_tables
        The tables whose range the point lies beyond, each with ``"below"``, ``"above"`` or both.
    """

    def __init__(self, trims: Trims, index: int) -> None:
        balance, found = trims._balance, trims._found
        super().__init__(balance, trims._rows[index], found.residuals[index])
        self.status, self.iterations = RootStatus(trims.status[index]), int(found.iterations[index])
        self.time, self._x = float(self._rows[balance.inputs.size]), found.x[index]
        self.at_limit = balance.unknowns.on_limits(self._x)
        self._trims, self._index = trims, index
        self.outside_tables: dict[str, set[str]] = {}
        for lookup, side in np.argwhere(trims._outside[index]):
            table = balance.lookups[lookup][0]
            self.outside_tables.setdefault(table.name, set()).add(("below", "above")[side])

    def __iter__(self) -> Iterator[str]:
        return iter([*self._balance.inputs, *self._equations.outputs])

    def __len__(self) -> int:
        return len(self._balance.inputs) + len(self._equations.outputs)

    @property
    def failed(self) -> bool:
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
        tables = ", ".join(map(repr, self.outside_tables))
        beyond = f" The point lies beyond the range of table {tables}." * bool(tables)
        if not self.failed:
            return f"Trimmed.{beyond}"
        if self.status == RootStatus.OUTSIDE_TABLE:
            return f"No trim.{beyond} Extend the table, or hold another condition."
        worst = self._trims.worst_residual[self._index]
        reason, remedy = self.status.reason, "Try another guess=, or hold another condition."
        if self.status == RootStatus.AT_LIMIT:
            reason = self._balance.unknowns.describe_limits(self._x)
            remedy = "Hold an easier condition, or widen the bounds."
        return (
            f"No trim: {reason}. The {worst} remains {self.residuals[worst]:.4g}.{beyond} {remedy}"
        )

    def __repr__(self) -> str:
        inputs, width = self._balance.inputs, max(map(len, self.free))
        lines = (
            f"  {label:<{width}}  {value:.8g} {inputs[label].quantity.unit}".rstrip()
            for label, value in self.free.items()
        )
        return "\n".join([f"{self._equations.name}: {self.message}", *lines])


class Trims(_Points):
    """The result of `Trimmer.sweep`. ``trims["alpha"]`` has one entry for each condition.

    A condition without a trim keeps its best point: select with ``~trims.failed``.

    Attributes
    ----------
    status
        Each a value of `RootStatus`.
    """

    def __init__(self, balance: Balance, rows: FloatArray, found: Found) -> None:
        super().__init__(balance, rows, found.residuals)
        self._found, self._outside = found, balance.outside(rows)
        rules = np.reshape([each.axis.outside for _, each in balance.lookups], (-1, 2))
        self.status: NDArray[np.str_] = found.status
        if rules.size:
            forbidden = (self._outside & (rules == "error")).any(axis=(1, 2))
            self.status[forbidden & ~self.failed] = RootStatus.OUTSIDE_TABLE

    def __len__(self) -> int:
        return len(self._rows)

    def point(self, index: int) -> Trim:
        """Return one condition. A failure is in its ``status``, not raised."""
        return Trim(self, index)

    def filled_in(self, own: NDArray[np.bool_], others: Trims, theirs: NDArray[np.bool_]) -> Trims:
        """Return these trims at the conditions ``own``, and ``others`` at the rest.

        The others, found for the conditions ``theirs``, may have had only some of these unknowns
        and equations. What remains of the further equations is shown, but is no miss.
        """
        balance, count = self._balance, len(own)
        rows = np.empty((count, self._rows.shape[1]))
        rows[theirs], rows[own] = others._rows, self._rows
        residuals = np.nan_to_num(balance.linearised(rows)[0][:, :, 0])
        weights, (codes, iterations) = np.zeros_like(residuals), np.empty((2, count), np.intp)
        for part, where in ((others, theirs), (self, own)):
            columns = np.array([balance.labels.index(label) for label in part._balance.labels])
            cells = np.ix_(np.flatnonzero(where), columns)
            residuals[cells], weights[cells] = part._found.residuals, part._found.weights
            codes[where], iterations[where] = part._found.codes, part._found.iterations
        x = rows[:, balance.unknowns.places]
        return Trims(balance, rows, Found(x, residuals, weights, codes, iterations))

    @property
    def failed(self) -> NDArray[np.bool_]:
        return np.asarray(self.status != RootStatus.CONVERGED.value)

    @property
    def iterations(self) -> NDArray[np.intp]:
        return self._found.iterations

    @cached_property
    def worst_residual(self) -> list[str]:
        """The name of the equation that is furthest from being met."""
        return [self._balance.labels[row] for row in self._found.misses.argmax(axis=1)]

    @property
    def at_limit(self) -> dict[str, NDArray[np.int_]]:
        """For each free entry: -1 where it sits on its lower bound, 1 on its upper, else 0."""
        unknowns, x = self._balance.unknowns, self._found.x
        sides = (x >= unknowns.high).astype(int) - (x <= unknowns.low)
        return dict(zip(unknowns.labels, sides.T, strict=True))

    @property
    def outside_tables(self) -> dict[str, NDArray[np.bool_]]:
        """For each table whose range is left, the conditions at which it is."""
        left: dict[str, NDArray[np.bool_]] = {}
        for index, (table, _) in enumerate(self._balance.lookups):
            if (flags := np.asarray(self._outside[:, index].any(axis=1))).any():
                left[table.name] = flags | left.get(table.name, False)
        return left

    def to_frame(self) -> pandas.DataFrame:
        """Return a table with a row for each condition."""
        import pandas

        labels = self._balance.inputs.labels + self._equations.outputs.labels
        return pandas.DataFrame({"status": self.status} | {label: self[label] for label in labels})

    def __repr__(self) -> str:
        names, counts = np.unique(self.status, return_counts=True)
        tally = ", ".join(f"{count} {name}" for name, count in zip(names, counts, strict=True))
        return f"<Trims of {self._equations.name!r}: {tally}>"


class TrimError(NoAnswerError):
    """No trim was found. ``best_point`` is a `Trim`; ``residuals`` and ``at_limit`` are its own."""

    def __init__(self, best_point: Trim) -> None:
        super().__init__(best_point.message)
        self.best_point = best_point
        self.residuals, self.at_limit = best_point.residuals, best_point.at_limit
