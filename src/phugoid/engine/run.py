"""`Run`: one flight, with its history, events and dense output."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from phugoid.engine.codegen.machine import COMPILER_LOCK
from phugoid.engine.driver.records import JOB
from phugoid.engine.job import JOB_OPTIONS, Task, fly
from phugoid.engine.layout import head
from phugoid.engine.methods.base import interpolate
from phugoid.engine.named import Named
from phugoid.engine.outcome import STATUSES, Extreme, Status, explain
from phugoid.engine.program import EVENT_HEAD, STEP_HEAD, SUMMARY, Program
from phugoid.engine.tasks import Options, with_other_method
from phugoid.errors import InputError
from phugoid.math import FloatArray, Value
from phugoid.model import as_numbers

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

# A time this close to the ends, relatively, is taken as rounding and not as a request beyond them.
_END_SLACK = 1e-12


class Snapshot(Named):
    """States, modes, controls and outputs by name, at one time or at an array of times.

    ``snapshot["v[2]"]`` picks one entry of a vector. Outputs are worked out when first asked for.
    """

    def __init__(self, task: Task, time: Value, values: FloatArray) -> None:
        self.time, self._task, self._values = time, task, values
        self._names = task.program.system.visible

    def _entry(self, name: str) -> Any:
        if self._names[name].start >= self._values.shape[-1]:
            self._values = self._with_outputs()
        return self._names.pick(name, self._values)

    def _with_outputs(self) -> FloatArray:
        program, job = self._task.program, self._task.job.copy()
        job.view(JOB)["evaluating"] = 1
        times = np.reshape(self.time, (-1, 1))
        inputs = np.hstack([times, times, self._values.reshape(len(times), -1)])
        columns = np.concatenate([head("time", "until"), program.layout.variables])
        template = self._task.template.copy()
        template[head("recording")] = 0
        results = np.empty((len(times), len(program.result_columns)))
        fly(
            replace(self._task, job=job, template=template, columns=columns, inputs=inputs), results
        )
        return results[:, program.results["visible"]].reshape(
            *np.shape(self.time), len(self._names.labels)
        )


@dataclass(frozen=True)
class Firing:
    """An event as it happened: in ``phase``, with the values just before and after its reset."""

    name: str
    time: float
    phase: str
    before: Snapshot
    after: Snapshot

    def __repr__(self) -> str:
        return f"Firing({self.name!r}, time={self.time:.10g})"


class Run:
    """The result of `simulate`. ``run["h"]`` gives a quantity at each of ``run.times``.

    Attributes
    ----------
    status
        A `Status`; ``message`` puts it in words.
    steps, rejected_steps, stiff_steps
        Steps accepted, steps tried in vain, and those of the former that ``auto`` took as stiff.
    evaluations
        How often the steps evaluated the rates. Interpolation and Jacobians are not counted.
    """

    def __init__(self, task: Task) -> None:
        self._task, self._program = task, task.program
        results = np.empty((1, len(task.program.result_columns)))
        self._history, self._log = fly(task, results, recording=True)
        self._line = results[0]
        status, _, end, phase, steps, rejected, stiff, calls = self._line[: len(SUMMARY)].tolist()
        self.status: Status = STATUSES[int(status)]
        self.end_time: float = end
        self.steps, self.rejected_steps, self.stiff_steps = int(steps), int(rejected), int(stiff)
        self.evaluations, self._phase = int(calls), int(phase)
        self._extremes: dict[str, FloatArray] = {}

    @property
    def failed(self) -> bool:
        return self.status not in (Status.COMPLETED, Status.STOPPED)

    @property
    def message(self) -> str:
        return explain(self._program, self._line)

    @property
    def name(self) -> str:
        """The model's name."""
        return self._program.system.equations.name

    @property
    def units(self) -> dict[str, str]:
        """The unit of each column of `to_frame`."""
        names = self._program.system.visible
        return {label: names[label].quantity.unit for label in names.labels}

    @property
    def parameters(self) -> dict[str, Any]:
        """The values that the run was flown with; for a table given anew, its prepared data."""
        values = self._task.template[self._program.layout.parameters]
        return self._program.system.equations.parameters.unpack(values) | self._task.tables

    @property
    def start_time(self) -> float:
        return float(self._task.template[head("time")[0]])

    @property
    def final_phase(self) -> str:
        return self._phase_names[self._phase]

    @property
    def _phase_names(self) -> list[str]:
        return list(self._program.system.equations.rates)

    @cached_property
    def final(self) -> Snapshot:
        """The values at the end, after any events there."""
        return Snapshot(self._task, self.end_time, self._line[self._program.results["visible"]])

    @cached_property
    def events(self) -> list[Firing]:
        """The events that fired, in order."""
        declared, phases, firings = self._program.system.events, self._phase_names, []
        for before, after in zip(self._log[0::2], self._log[1::2], strict=True):
            time, index, phase = before[: len(EVENT_HEAD)].tolist()
            sides = (
                Snapshot(self._task, time, line[len(EVENT_HEAD) :]) for line in (before, after)
            )
            firings.append(Firing(declared[int(index)].name, time, phases[int(phase)], *sides))
        return firings

    @property
    def outside_tables(self) -> dict[str, set[str]]:
        """The tables whose range was left, each with ``"below"``, ``"above"`` or both."""
        flags = self._line[self._program.results["outside"]].reshape(-1, 2)
        left: dict[str, set[str]] = {}
        for locator, side in np.argwhere(flags):
            for table in self._program.system.tables_on(locator):
                left.setdefault(table.name, set()).add(("below", "above")[side])
        return left

    @cached_property
    def _steps(self) -> list[FloatArray]:
        """For each step: its head, the variables where it stopped, its start, end and bends."""
        layout = self._program.layout
        widths = [len(STEP_HEAD), len(layout.variables), len(layout.state), len(layout.state)]
        return np.split(self._history, np.cumsum(widths), axis=1)

    @cached_property
    def _knots(self) -> FloatArray:
        """Lines of time, phase and variables: every step's ends, and both sides of each reset."""
        heads, stopped, starts, _, _ = self._steps
        modes = stopped[:, starts.shape[1] :]
        pairs = np.hstack([heads[:, [0, 3]], starts, modes, heads[:, [2, 3]], stopped])
        width = stopped.shape[1] + 2
        last = [self.end_time, self._phase, *self._line[self._program.results["visible"]]][:width]
        first = np.delete(self._log[:1], 1, axis=1)
        lines = np.vstack([first[first[:, 0] == self.start_time], pairs.reshape(-1, width), last])
        same = (lines[1:] == lines[:-1]) | (np.isnan(lines[1:]) & np.isnan(lines[:-1]))
        return np.compress(np.concatenate([[True], ~same.all(axis=1)]), lines, axis=0)

    @property
    def times(self) -> FloatArray:
        """The ends of the steps. A time appears twice where an event changed something."""
        return self._knots[:, 0]

    @cached_property
    def history(self) -> Snapshot:
        """The values at each of `times`."""
        return Snapshot(self._task, self.times, self._knots[:, 2:])

    def __getitem__(self, name: str) -> Any:
        return self.history[name]

    def at(self, time: Value) -> Snapshot:
        """Return the values at a time, or at an array of times. At an event, those after it."""
        times = as_numbers("time", time)
        first, last = sorted([self.start_time, self.end_time])
        slack = _END_SLACK * max(abs(first), abs(last))
        inside = (times >= first - slack) & (times <= last + slack)
        if not inside.all():
            raise InputError(
                f"The run covers t = {first:.12g} to {last:.12g}, not {times[~inside][0]:.12g}."
            )
        flat, sense = np.clip(times.ravel(), first, last), 1 if last == self.end_time else -1
        heads, stopped, starts, ends, bends = self._steps
        final = self._line[self._program.results["visible"]][: stopped.shape[1]]
        values, within = np.tile(final, (len(flat), 1)), flat != self.end_time
        step = np.searchsorted(sense * heads[:, 0], sense * flat[within], side="right") - 1
        share = ((flat[within] - heads[step, 0]) / heads[step, 1])[:, None]
        terms = [term[step] for term in np.split(bends, self._program.layout.bend_count, axis=1)]
        with np.errstate(invalid="ignore", over="ignore"):  # the steps before a blow-up
            states = interpolate(starts[step], ends[step], terms, share)
        values[within] = np.hstack([states, stopped[step, starts.shape[1] :]])
        return Snapshot(self._task, times[()], values.reshape(*times.shape, len(final)))

    def maximum(self, name: str) -> Extreme:
        """Return the greatest value on the continuous solution, and its time."""
        return Extreme(*self._extreme(name)[:2].tolist())

    def minimum(self, name: str) -> Extreme:
        """Return the least value on the continuous solution, and its time."""
        return Extreme(*self._extreme(name)[2:].tolist())

    def _extreme(self, name: str) -> FloatArray:
        program = self._program
        if name in program.tracked:
            return extremes_of(program, name, self._line)
        if name not in self._extremes:  # the driver finds them, so the run is flown again
            with COMPILER_LOCK:
                tracking = Program(program.system, program.methods, [name], screened=False)
            job = tracking.job.copy()
            job[JOB_OPTIONS] = self._task.job[JOB_OPTIONS]
            self._extremes[name] = Run(replace(self._task, program=tracking, job=job))._extreme(
                name
            )
        return self._extremes[name]

    def again(self, **options: Unpack[Options]) -> Run:
        """Fly the same flight with another ``method``, ``step``, tolerance or limit on steps.

        Those left out take their defaults. A failure is in the result's ``status``, not raised.
        """
        return Run(with_other_method(self._task, options))

    @property
    def states(self) -> list[str]:
        """The names of the integrated quantities."""
        return list(self._program.system.equations.states)

    def to_frame(self, times: Value = None) -> pandas.DataFrame:
        """Return a table with a row for each of ``times``, by default the ends of the steps."""
        import pandas

        values = self.history if times is None else self.at(np.atleast_1d(times))
        phases = self._knots[:, 1].astype(int)
        if times is not None:
            sense = 1 if self.end_time >= self.start_time else -1
            knots = np.searchsorted(sense * self.times, sense * values.time, side="right") - 1
            phases = phases[np.maximum(knots, 0)]
        columns = {"time": values.time} | {label: values[label] for label in self.units}
        return pandas.DataFrame(columns | {"phase": np.array(self._phase_names)[phases]})

    def plot(self, names: Sequence[str] | str | None = None) -> Figure:
        """Draw quantities against time, by default those that change, with the events marked."""
        from phugoid.engine.figures import plot_run

        return plot_run(self, names)

    def _repr_html_(self) -> str:
        from phugoid.engine.figures import run_html

        return run_html(self)

    def __repr__(self) -> str:
        return f"<Run of {self.name!r}, {self.steps} steps. {self.message}>"


def extremes_of(program: Program, name: str, results: FloatArray) -> FloatArray:
    """Return maximum, its time, minimum and its time, along the last axis."""
    start = program.results["extremes"].start + 4 * program.tracked.index(name)
    found = results[..., start : start + 4]
    never_a_number = np.isnan(found[..., [1, 1, 3, 3]])
    return np.where(never_a_number, np.nan, found)
