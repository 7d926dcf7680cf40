"""`KernelProgram`: a system and its methods, laid out for the driver."""

import functools
import logging
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import casadi
import numpy as np

from phugoid.engine import kernels
from phugoid.engine.codegen import machine
from phugoid.engine.codegen.emit import Kernel, emit
from phugoid.engine.driver import records as r
from phugoid.engine.layout import RowLayout, sample_fields
from phugoid.engine.methods import Method
from phugoid.engine.methods.base import Variant
from phugoid.engine.system import System, column

_log = logging.getLogger("phugoid")

_SMALL_MODEL = 300

STEP_FIELDS = ("start_time", "step", "time", "phase")
EVENT_FIELDS = ("time", "firing", "phase")
EXTREME_FIELDS = ("maximum", "maximum_time", "minimum", "minimum_time")


class SampleSummary(NamedTuple):
    """The fields of a sample's record with which its line of results starts."""

    status: float
    culprit: float
    time: float
    phase: float
    steps: float
    rejections: float
    stiff_steps: float
    evaluations: float


class ResultColumns(NamedTuple):
    """Where each part lies in a line of results."""

    summary: slice  # a `SampleSummary`
    visible: slice  # the final values of `System.visible`
    first_times: slice  # when each event first fired
    firings: slice  # how often each event fired
    outside: slice  # for each locator, whether it was below its axis, and whether above
    extremes: slice  # `EXTREME_FIELDS` for each tracked quantity


@functools.cache
def _engine_version() -> str:
    return machine.source_digest(Path(__file__).parent.rglob("*.py")) + str(casadi.__version__)


def _described(detail: object) -> str:
    """Return text that determines what a detail of a kernel compiles to."""
    if isinstance(detail, Variant):
        return f"{detail!r} {_described(detail.method)}"
    if isinstance(detail, Method) and not type(detail).__module__.startswith("phugoid."):
        return (
            uuid.uuid4().hex
        )  # a user's own class may have been edited since it was last compiled
    return repr(detail)


def address(array: np.ndarray) -> int:
    return array.ctypes.data


class KernelProgram:
    """All that a job needs and that does not depend on numbers chosen for one run.

    Parameters
    ----------
    tracked
        Labels of the quantities whose extremes are wanted.
    screened
        Whether steps look for peaks themselves. If not, every step is scanned, which is slower but
        reuses the step kernels of the program that tracks nothing.
    """

    def __init__(
        self, system: System, methods: Sequence[Method], tracked: Sequence[str], screened: bool
    ) -> None:
        self.system, self.methods, self.tracked = system, tuple(methods), tuple(tracked)
        self.layout = layout = RowLayout(system, methods, len(tracked))
        self._tracked = column(map(system.formula, tracked))
        self._screened = screened
        self._operations = kernels.rate_operations(system)
        # A small model has too little independent work to fill the processor from one register.
        self.lanes = machine.register_lanes() * (
            2 if self._operations + 8 * len(layout.state) < _SMALL_MODEL else 1
        )
        events = len(system.events)
        regions = {
            "summary": sample_fields(*SampleSummary._fields),
            "visible": np.concatenate([layout.variables, layout.observed]),
            "first_time": layout.guard("first_time")[:events],
            "count": layout.guard("count")[:events],
            "outside": layout.locator("below", "above"),
            "extremes": layout.extreme(*EXTREME_FIELDS),
        }
        ends = np.cumsum([len(region) for region in regions.values()]).tolist()
        self.results = ResultColumns._make(map(slice, [0, *ends], ends))
        self.result_positions = np.concatenate(list(regions.values()))
        self.history_columns = np.concatenate(
            [sample_fields(*STEP_FIELDS), layout.variables, layout.start, layout.end, layout.bends]
        )
        self.event_columns = np.concatenate([sample_fields(*EVENT_FIELDS), layout.variables])
        self.template = self._template()
        # Steps just after a halving or a doubling are numbered as those of further phases.
        self._respaced = len(system.rates) if methods[-1].respaced() else 0
        phases = len(system.rates) + self._respaced
        self.queues = np.zeros(r.kernel_number(r.GAUGE, phases, 0), r.QUEUE)
        self._recipes: dict[int, tuple[Callable[..., Kernel], tuple[object, ...]]] = {}
        self._plan_kernels()
        self._kept: list[np.ndarray] = []
        self.lookups = self._lookups()
        self.job = self._job()

    def __reduce__(self) -> tuple[object, ...]:
        # Addresses hold only in this process, so a copy is laid out anew and loads its own kernels.
        return program_for, (self.system, self.methods, self.tracked, self._screened)

    def _template(self) -> np.ndarray:
        system, layout = self.system, self.layout
        row = np.zeros(layout.fresh)
        row[layout.variables] = system.variables.declared
        row[layout.parameters] = system.equations.parameters.declared
        row[layout.controls] = system.equations.controls.declared
        row[layout.guard("first_time")] = np.nan
        row[layout.guard("allowed")] = 1.0
        row.view(np.int64)[layout.locator("cell")] = -1
        return row

    def _plan_kernels(self) -> None:
        def plan(
            kind: int, phase: int, variant: int, build: Callable[..., Kernel], *details: object
        ) -> None:
            number = r.kernel_number(kind, phase, variant)
            self.queues["kind"][number] = kind
            self._recipes[number] = build, details

        plan(r.INITIAL, 0, 0, kernels.initial_kernel)
        plan(r.RESET, 0, 0, kernels.reset_kernel)
        plan(r.OBSERVE, 0, 0, kernels.observe_kernel)
        screened = self._tracked if self._screened and self.tracked else column([])
        for variant, method in enumerate(self.methods):
            plan(r.SCAN, 0, variant, kernels.scan_kernel, method, self._tracked)
        for phase in range(len(self.system.rates)):
            plan(r.GAUGE, phase, 0, kernels.gauge_kernel, phase, self._tracked)
            for variant, method in enumerate(self.methods):
                plan(r.STEP, phase, variant, kernels.step_kernel, phase, method, screened)
            for variant, method in enumerate(self.methods[-1].respaced()):
                further = phase + self._respaced
                plan(r.STEP, further, variant, kernels.step_kernel, phase, method, screened)

    def compile(self, number: int) -> int:
        """Return the address of a kernel."""
        (build, details), layout, system = self._recipes[number], self.layout, self.system
        places = [system.visible[label].start for label in self.tracked]
        shown = [places if detail is self._tracked else _described(detail) for detail in details]

        def write(name: str) -> str:
            _log.info("Compiling model %r. It is kept for later runs.", system.equations.name)
            return emit(build(system, layout, *details), name, self.lanes)

        with machine.COMPILER_LOCK:
            shape = (self.lanes, layout.fresh, layout.bend_count, layout.solves_numerically)
            key = f"{_engine_version()} {system.fingerprint} {shape} {build.__name__} {shown}"
            code = self.queues["code"][number] = machine.load(key, write)
        return code

    def _keep(self, array: np.ndarray) -> int:
        self._kept.append(np.ascontiguousarray(array))
        return address(self._kept[-1])

    def _lookups(self) -> np.ndarray:
        system = self.system
        records = np.zeros(len(system.lookups), r.LOOKUP)
        for record, lookup, place in zip(
            records, system.lookups, self.layout.coefficients, strict=True
        ):
            table = lookup.table
            pairs = list(
                zip(map(system.locators.index, lookup.locators), table.strides, strict=True)
            )
            record["axes"], record["axis_count"] = self._keep(np.array(pairs, np.int64)), len(pairs)
            record["window"] = self._keep(table.window.astype(np.int64).ravel())
            record["size"], record["destination"] = len(place), place[0]
            record["data"] = address(table.data)
        return records

    def _axes(self) -> np.ndarray:
        records = np.zeros(len(self.system.locators), r.AXIS)
        for record, locator in zip(records, self.system.locators, strict=True):
            axis = locator.axis
            record["margin"], record["steps"] = axis.margin, axis.steps
            record["jumps"] = axis.steps or self.system.feels_kinks
            record["cells"], record["count"] = self._keep(axis.cells), len(axis.cells)
            record["fails_below"], record["fails_above"] = (
                rule == "error" for rule in axis.outside
            )
        return records

    def _job(self) -> np.ndarray:
        """Return the words of a `records.JOB`, with the fields that all jobs share."""
        system, layout, count = self.system, self.layout, len(self.layout.state)
        first, last = self.methods[0], self.methods[-1]
        fields = layout.offsets() | {
            "exponent": 1 / (first.error_power or 1),
            "stiff_exponent": 1 / (last.error_power or 1),
            "explicit_cost": first.cost(self._operations, count),
            "stiff_cost": last.cost(self._operations, count),
            "stability_limit": first.stability_limit,
            "state_count": count,
            "bend_count": layout.bend_count,
            "event_count": len(system.events),
            "guard_count": system.guards.numel(),
            "locator_count": len(system.locators),
            "lookup_count": len(system.lookups),
            "extreme_count": len(self.tracked),
            "phase_count": len(system.rates),
            "variable_count": len(layout.variables),
            "variables": self._keep(layout.variables.astype(np.int64)),
            "rules": self._keep(system.rules),
            "axes": self._keep(self._axes()),
            "relevance": self._keep(system.relevance(self._tracked).astype(np.int64)),
            "computes_start": system.initial is not None,
            "prepares": system.initial is not None and bool(system.needed_by(system.initial)[0]),
            "nested": bool(system.needed_by(system.arguments)[0]),
            "observes": system.reported.size > 0,
            "switches": first is not last and not last.earlier_steps,
            "earlier_steps": last.earlier_steps,
            "respaced": self._respaced,
            "error_order": max(last.order + 1, last.error_power),
            "evaluations": first.evaluations,
            "second_evaluations": last.evaluations,
            "curved": not all(system.affine),
            "leaps": not all(system.affine[len(system.events) :]),
            "pulses": system.may_pulse,
            "always_scans": bool(self.tracked) and not self._screened,
            "template_words": layout.fresh,
            "row_words": layout.size,
            "queue_count": len(self.queues),
            "lanes": self.lanes,
        }
        job = np.zeros(1, r.JOB)
        for name, value in fields.items():
            job[name] = value
        return job.view(float)


def program_for(
    system: System, methods: tuple[Method, ...], tracked: tuple[str, ...], screened: bool
) -> KernelProgram:
    """Return the `KernelProgram` of these arguments. It is kept with the model."""
    # Methods are slow to compare. Their ids are safe, since the program keeps them alive.
    key = (system, tuple(map(id, methods)), tracked, screened and bool(tracked))
    with machine.COMPILER_LOCK:
        return system.equations.cache.fetch(
            "kernel program", key, lambda: KernelProgram(system, methods, tracked, screened)
        )
