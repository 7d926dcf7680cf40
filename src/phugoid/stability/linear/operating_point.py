"""`Point`: a model's rates, and the values at which they are examined."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypeAlias

import casadi
import numpy as np
from casadi import SX

from phugoid.engine import Options, Run
from phugoid.errors import InputError, ModelError
from phugoid.math import Expression, FloatArray, Value, is_symbolic
from phugoid.model import Group, Model
from phugoid.solve import Batched, Trim, Trims
from phugoid.stability.verdicts import finite

Where: TypeAlias = Trim | Trims | Run | Mapping[str, Value] | None
Laws: TypeAlias = Mapping[str, Value] | None


class Point:
    """One place in a model's motion, or many.

    Parameters
    ----------
    at
        A trim, many trims, a run, or values by name that replace the declared ones.
    feedback
        Formulas that are added to controls. Each vanishes at an equilibrium that is to remain one.

    Attributes
    ----------
    symbols, rows
        The time, states, controls, parameters and modes, and a row of their values for each place.
    """

    def __init__(
        self,
        model: Model,
        at: Where = None,
        *,
        time: Value = None,
        phase: str | None = None,
        feedback: Laws = None,
    ) -> None:
        if not isinstance(model, Model):
            raise InputError(f"The first argument must be a Model, not {type(model).__name__}.")
        self.model, self.equations = model, (equations := model.equations())
        self.inputs = equations.inputs
        self.time, self.states = equations.time, equations.states.sx
        self.symbols = casadi.vertcat(self.time, self.inputs.sx)
        self.columns = slice(1, 1 + equations.states.size)
        rows, found = self._values(at, time)
        self.many, self.rows = rows.ndim == 2, np.atleast_2d(rows)
        self.phase = phase or found
        self._steered = SX(equations.controls.sx)
        for name, law in (feedback or {}).items():
            entry = equations.controls[name]
            added = equations.closed(
                model.checked(law, f"The feedback to {name!r}", entry.shape).sx
            )
            if casadi.depends_on(added, equations.controls.sx):
                raise ModelError(
                    f"The feedback to {name!r} depends on a control, which makes an algebraic "
                    "loop. Feed back states, or pass the signal through a lag."
                )
            self._steered[entry.span] += added
        equations.phase_index(self.phase)

    @cached_property
    def rates(self) -> SX:
        """Those of the states, with tables and feedback worked in."""
        return self.formula(self.equations.phase_rates(self.phase))

    @cached_property
    def named(self) -> Group:
        return Group("quantity", self.inputs.quantities + self.equations.outputs.quantities)

    def _values(self, at: Where, time: Value) -> tuple[FloatArray, str | None]:
        if isinstance(at, Run):
            return self._along(at, time)
        if isinstance(at, Trim | Trims):
            if isinstance(at, Trim) and at.failed:
                raise InputError(f"This point is not a trim. {at.message}")
            if isinstance(at, Trims) and at.failed.any():
                raise InputError(
                    f"{at.failed.sum()} of these conditions have no trim. Sweep again over the "
                    "others, which `~trims.failed` selects."
                )
            times, *values = at.arguments
            times = times if time is None else np.asarray(times * 0 + finite("time", time))
            if at.labels == self.inputs.labels and times.shape == values[0].shape[:-1]:
                return np.concatenate([times[..., None], *values], axis=-1), at.phase
            return self._packed(times, at.initial | at.controls | at.parameters), at.phase
        if not isinstance(at, Mapping | None):
            raise InputError("at= takes a trim, a run, or values by name, as in {'x': 0.0}.")
        return self._packed(finite("time", 0.0 if time is None else time), at or {}, False), None

    def _along(self, run: Run, time: Value) -> tuple[FloatArray, str | None]:
        if time is None:
            raise InputError("Say when along the run, as in time=2.5 or time=[0, 1, 2].")
        times, given = finite("time", time), run.parameters
        for name in given.keys() & self.equations.tables.keys():
            raise InputError(f"The run replaced table {name!r}. Declare it with those values.")
        values, sense = dict(run.at(times)), np.sign(run.end_time - run.start_time)
        phases = {
            next((x.phase for x in run.events if sense * (x.time - t) > 0), run.final_phase)
            for t in times.flat
        }
        if len(phases) > 1:
            raise InputError("These times lie in different phases. Take one phase at a time.")
        for name, value in given.items():
            values[name] = np.broadcast_to(value, times.shape + np.shape(value))
        known = {name: value for name, value in values.items() if name in self.inputs}
        return self._packed(times, known), phases.pop()

    def _packed(self, times: Value, values: Mapping[str, Value], each: bool = True) -> FloatArray:
        """Return rows. With ``each``, every value has the shape of ``times`` in front."""
        equations, shape = self.equations, np.shape(times)
        if len(shape) > 1 or 0 in shape:
            raise InputError("time must be a number or a list of numbers.")
        rows = np.tile([0.0, *self.inputs.pack(None if each else values)], (*shape, 1))
        rows[..., 0] = times
        for name, value in values.items() if each else ():
            rows[..., 1:][..., self.inputs[name].span] = np.reshape(value, (*shape, -1))
        places = [1 + self.inputs[label].start for label in equations.variables.labels]
        if np.isnan(given := rows[..., places]).any():
            starts = Batched(self.symbols, equations.closed_starts(equations.variables.sx))
            rows[..., places] = starts(np.atleast_2d(rows))[0].reshape(given.shape)
        return rows

    @property
    def row(self) -> FloatArray:
        """The values of the one place."""
        if self.many:
            raise InputError("This analysis takes one point. Choose one, as in trims.point(0).")
        return np.asarray(self.rows[0])

    @property
    def options(self) -> Options:
        """Starts a run at the one place."""
        values, equations = self.inputs.unpack(self.row[1:]), self.equations
        return Options(
            initial={name: values[name] for name in [*equations.states, *equations.modes]},
            controls={name: values[name] for name in equations.controls},
            parameters={name: values[name] for name in equations.parameters},
            phase=self.phase,
            start=float(self.row[0]),
        )

    def formula(self, value: Value, role: str = "The formula", shape: Any = None) -> SX:
        """Turn a formula, or the name of a quantity, into a function of ``symbols`` alone."""
        if isinstance(value, str):
            entry = self.named[value]
            value = Expression(self.named.sx[entry.span], entry.shape)
        elif not is_symbolic(value):
            raise ModelError(f"{role} must be a formula of the model's quantities, or a name.")
        closed = self.equations.closed(self.model.checked(value, role, shape).sx)
        return casadi.substitute(closed, self.equations.controls.sx, self._steered)

    def rate_of(self, formula: SX) -> SX:
        """Return the rate of change of a formula along the motion."""
        moving = casadi.vertcat(self.time, self.states)
        return casadi.jtimes(formula, moving, casadi.vertcat(1, self.rates))

    def displaced(self, deviations: FloatArray, times: Value = None) -> FloatArray:
        """Return a row for each deviation of the states from the one place."""
        rows = np.tile(self.row, (len(deviations), 1))
        rows[:, self.columns] += deviations
        rows[:, 0] = rows[:, 0] if times is None else times
        return rows

    def varies_in_time(self, *formulas: SX) -> bool:
        """Say whether time appears at all, even in a switch that has no derivative."""
        symbols = casadi.symvar(casadi.vertcat(*formulas))
        return any(casadi.is_equal(symbol, self.time) for symbol in symbols)
