"""Checks the arguments of `simulate` and `sweep`, and turns them into a `Task`."""

import functools
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypedDict

import numpy as np

from phugoid.engine.built import built_for, is_law
from phugoid.engine.codegen.machine import COMPILER_LOCK
from phugoid.engine.driver import records as r
from phugoid.engine.job import JOB_OPTIONS, Task, lines_by_column
from phugoid.engine.layout import Positions, head
from phugoid.engine.methods import Method, choose
from phugoid.engine.program import Program
from phugoid.errors import InputError, unknown_name
from phugoid.math import FloatArray, Value
from phugoid.model import Group, Model, as_numbers

DEFAULT_TOLERANCE = 1e-8
DEFAULT_MAX_STEPS = 1_000_000
# Rounding in one step is about this large, so a tighter tolerance cannot be met.
_LEAST_RTOL = 1e-15
_MOST_FIXED_STEPS = 1e9

_CONTROLLERS = {"continuous": r.CONTINUOUS, "halve_double": r.HALVE_DOUBLE}
_STEPPING_OPTIONS = (
    "method", "step", "controller", "first_step", "rtol", "atol", "max_step", "max_steps",
)  # fmt: skip
_OPTIONS = head("time", "until", "phase", "rtol", "tolerance", "error_limit", "recording")


class Options(TypedDict, total=False):
    """The options that `simulate` and `sweep` share.

    Attributes
    ----------
    start, phase
        The time and phase in which the run starts: 0 and the first declared.
    parameters
        Values by name that replace the declared ones; also the values of tables.
    initial
        Starting values of states and modes.
    controls
        For each control a number, a formula, a table of time, or ``(times, values)`` to
        interpolate linearly.
    method
        ``"auto"``, a key of `METHODS` such as ``"dop853"``, ``"rosenbrock"`` or ``"rk4"``, or a
        `Tableau`. A method with no error estimate gets one by step doubling.
    step
        A fixed step, in place of error control. A run for which it is unstable fails.
    controller, first_step
        A classical rule for the step, ``"halve_double"`` or ``"continuous"``, in place of the
        engine's own; and the step to try first. Multistep methods always halve and double.
    rtol, atol
        Each step's error in each state stays below ``atol + rtol * abs(state)``. Both are 1e-8
        unless given; ``atol`` may be given by state name.
    max_step, max_steps
        The longest step (a tenth of the run), and the count at which the run fails (a million).
    extremes
        Names of scalar quantities whose greatest and least values are wanted.
    """

    start: float
    phase: str | None
    parameters: Mapping[str, Value] | None
    initial: Mapping[str, Value] | None
    controls: Mapping[str, Value] | None
    method: str | Method
    step: float | None
    controller: str | None
    first_step: float | None
    rtol: float
    atol: float | Mapping[str, Value]
    max_step: float
    max_steps: int | None
    extremes: Sequence[str]


def make_task(model: Model, until: float, recording: bool, options: Options) -> Task:
    """Build the task for one sample; `with_samples` then varies it."""
    if not isinstance(model, Model):
        raise InputError(f"The first argument must be a Model, not {type(model).__name__}.")
    for name in options.keys() - Options.__optional_keys__:
        raise unknown_name("option", name, Options.__annotations__)
    controls, extremes = options.get("controls") or {}, options.get("extremes", ())
    tracked = (extremes,) if isinstance(extremes, str) else tuple(extremes)
    built = built_for(model, controls)
    program_of = functools.partial(built.program, tracked=tracked, screened=not recording)
    program, job, template = _with_stepping(program_of, until, recording, options)
    equations, layout, tables = program.system.equations, program.layout, {}
    for name, value in (options.get("parameters") or {}).items():
        if name in equations.tables:
            tables[name] = equations.tables[name].prepare(value)
        else:
            _assign(template, equations.parameters, layout.parameters, name, value, model)
    for name, value in (options.get("initial") or {}).items():
        _assign(template, program.system.variables, layout.variables, name, value, model)
    for name, value in controls.items():
        if not is_law(value):
            _assign(template, equations.controls, layout.controls, name, value, model)
    return Task(program, job, template, tables=tables)


def with_other_method(task: Task, options: Options) -> Task:
    """Return the task of the same single flight, integrated as ``options`` say."""
    for name in options.keys() - set(_STEPPING_OPTIONS):
        raise unknown_name("option of integration", name, _STEPPING_OPTIONS)
    old = task.program

    def program_of(methods: tuple[Method, ...]) -> Program:
        with COMPILER_LOCK:
            return old if methods == old.methods else Program(old.system, methods, (), False)

    start, until = task.template[head("time", "until")].tolist()
    program, job, template = _with_stepping(program_of, until, True, {**options, "start": start})
    layout = program.layout  # these regions lie before any that depend on the method
    kept = np.concatenate([head("phase"), layout.variables, layout.parameters, layout.controls])
    template[kept] = task.template[kept]
    return Task(program, job, template, tables=task.tables)


def _with_stepping(
    program_of: Callable[[tuple[Method, ...]], Program],
    until: float,
    recording: bool,
    options: Options,
) -> tuple[Program, np.ndarray, FloatArray]:
    """Return the program for the chosen method, and its job and template with the options set."""
    start, rtol = options.get("start", 0.0), options.get("rtol", DEFAULT_TOLERANCE)
    step, max_step = options.get("step"), options.get("max_step", math.inf)
    max_steps = options.get("max_steps")
    _check("start", start, -math.inf)
    _check("until", until, -math.inf)
    _check("rtol", rtol, _LEAST_RTOL, 1.0)
    if max_step != math.inf:
        _check("max_step", max_step, 0.0)
    if max_steps is not None:
        _check("max_steps", max_steps, 0.0)
    grid_steps = 0.0
    if step is not None:
        _check("step", step, 0.0 if max_steps else abs(until - start) / _MOST_FIXED_STEPS)
        grid_steps = abs(until - start) / step
    methods = choose(options.get("method", "auto"), rtol=rtol, fixed_step=step is not None)
    program = program_of(methods)

    template, job = program.template.copy(), program.job.copy()
    equations, layout = program.system.equations, program.layout
    error_limit = 1.0 if step is None else r.FAR
    phase, atol = (
        equations.phase_index(options.get("phase")),
        options.get("atol", DEFAULT_TOLERANCE),
    )
    if methods[-1].earlier_steps or "controller" in options or "first_step" in options:
        _set_controller(template, methods[-1], options)
    template[layout.atol], tolerance = _absolute_tolerances(atol, equations.states)
    template[_OPTIONS] = start, until, phase, rtol, tolerance, error_limit, recording
    limit = DEFAULT_MAX_STEPS + grid_steps if max_steps is None else max_steps
    job[JOB_OPTIONS] = step or 0.0, max_step, limit
    return program, job, template


def _set_controller(template: FloatArray, method: Method, options: Options) -> None:
    name, first = options.get("controller"), options.get("first_step")
    if options.get("step") is not None:
        if name is not None or first is not None:
            raise InputError("A fixed step= takes no controller= or first_step=. Drop one of them.")
        return
    if name is not None and name not in _CONTROLLERS:
        raise unknown_name("controller", name, _CONTROLLERS)
    if method.earlier_steps and name == "continuous":
        raise InputError(f"Method {method.name!r} needs equal steps. Use 'halve_double'.")
    if name is not None or method.earlier_steps:
        template[head("controller")] = _CONTROLLERS[name or "halve_double"]
    if first is not None:
        _check("first_step", first, 0.0)
        template[head("proposal")] = first


def with_samples(task: Task, samples: Mapping[str, Value]) -> Task:
    """Give each sample its own parameters, starting values, constant controls or tables."""
    system, layout = task.program.system, task.program.layout
    homes = [
        (system.equations.parameters, layout.parameters),
        (system.variables, layout.variables),
        (system.equations.controls, layout.controls),
    ]
    columns: list[Positions] = []
    values: dict[str, FloatArray] = {}
    tables: dict[str, FloatArray] = {}
    for name, given in samples.items():
        home = next((home for home in homes if name in home[0]), None)
        if name in system.equations.tables:
            tables[name] = system.equations.tables[name].prepare(given, many=True)
        elif name in ("start", "until") and home is None:
            columns.append(head("time" if name == "start" else name))
            values[name] = as_numbers(name, given).reshape(-1)
            if not np.isfinite(values[name]).all():
                raise InputError(f"Every {name!r} time must be a finite number.")
        elif home is None:
            known = [name for group, _ in homes for name in group] + list(system.equations.tables)
            raise unknown_name("parameter, state, mode, control or table", name, known)
        elif home[0].kind == "control" and home[0][name].quantity.name in system.steered:
            raise InputError(f"Control {name!r} is both swept and set by controls=. Drop one.")
        else:
            columns.append(home[1][home[0][name].span])
            values[name] = home[0].checked(name, given, many=True)
    counts = {name: len(array) for name, array in (values | tables).items()}
    if len(set(counts.values())) != 1 or not all(counts.values()):
        raise InputError(
            f"A sweep needs arrays of one length, with an entry for each sample; got {counts}. "
            "For a grid, flatten the arrays of numpy.meshgrid."
        )
    count = next(iter(counts.values()))
    inputs = lines_by_column(count, sum(map(len, columns)))
    np.concatenate([inputs[:, :0], *(x.reshape(count, -1) for x in values.values())], 1, inputs)
    return replace(
        task,
        columns=np.concatenate([task.columns, *columns]),
        inputs=inputs,
        tables=task.tables | tables,
    )


def _assign(
    template: FloatArray, group: Group, places: Positions, name: str, value: Value, model: Model
) -> None:
    if name not in group and name in model.quantities:
        kind = model.quantities[name].kind
        option = {"parameter": "parameters=", "control": "controls="}.get(kind, "initial=")
        remedy = "It is computed, not set." if kind == "output" else f"Set it with {option}."
        raise InputError(f"{name!r} is not a {group.kind} but of the kind {kind!r}. {remedy}")
    template[places[group[name].span]] = group.checked(name, value).ravel()


def _absolute_tolerances(atol: float | Mapping[str, Value], states: Group) -> tuple[Value, float]:
    """Return the tolerance of each state, and the one for guards."""
    if not isinstance(atol, Mapping):
        _check("atol", atol, 0.0)
        return atol, atol
    tolerances = np.full(states.size, DEFAULT_TOLERANCE)
    for name, value in atol.items():
        for number in as_numbers("atol", value).flat:
            _check(f"atol of {name!r}", number, 0.0)
        tolerances[states[name].span] = value
    return tolerances, float(tolerances.min(initial=math.inf if states.size else DEFAULT_TOLERANCE))


def _check(name: str, value: object, above: float, below: float = math.inf) -> None:
    if not (isinstance(value, float | int | numbers.Real) and above < float(value) < below):
        limits = f" above {above:g}" * math.isfinite(
            above
        ) + f" and below {below:g}" * math.isfinite(below)
        raise InputError(f"{name} must be a finite number{limits}, not {value!r:.60}.")
