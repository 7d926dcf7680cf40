"""Checks the arguments of `simulate` and `sweep`, and turns them into an `IntegrationTask`."""

import math
import numbers
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import TypedDict

import numpy as np

from phugoid.engine.control_laws import ControlSetting, is_law, system_for
from phugoid.engine.driver import codes
from phugoid.engine.driver.records import EPSILON, FAR
from phugoid.engine.job import empty_lines
from phugoid.engine.layout import Positions, sample_fields
from phugoid.engine.methods import Method, choose_steppers
from phugoid.engine.program import KernelProgram, program_for
from phugoid.engine.system import System
from phugoid.engine.task import IntegrationTask, SeededInput, StepLimits
from phugoid.errors import InputError, unknown_name
from phugoid.math import ByName, FloatArray, Name, Numbers, by_name, names_of
from phugoid.model import STOP, Group, Model, as_numbers

DEFAULT_TOLERANCE = 1e-8
DEFAULT_MAX_STEPS = 1_000_000
# Rounding in one step is about this large, so a tighter tolerance cannot be met.
_LEAST_RTOL = 1e-15
# A fixed step that needs more is taken as a slip, unless max_steps or an event may end the run.
_MOST_FIXED_STEPS = 1e9
# The points of a finer grid, relative to the time, would be lost in its rounding.
_FINEST_GRID = 8 * EPSILON

_CONTROLLERS = {"continuous": codes.CONTINUOUS, "halve_double": codes.HALVE_DOUBLE}
_STEPPING_OPTIONS = (
    "method", "step", "controller", "first_step", "rtol", "atol", "max_step", "max_steps",
)  # fmt: skip
_OPTION_THAT_SETS = {"parameter": "parameters=", "control": "controls="}
# Found once, since every run sets them.
_COMMON_FIELDS = sample_fields(
    "time", "until", "phase", "rtol", "tolerance", "error_limit", "recording"
)


class Options(TypedDict, total=False):
    """The options that `simulate` and `sweep` share.

    Attributes
    ----------
    start
        The time at which the run starts, in s. The default is 0.
    phase
        The name of the phase in which it starts; by default the first declared.
    parameters
        Values that replace the declared ones, by name or symbol, or for one entry as ``"v[2]"``.
        The name of a table takes new values for its whole grid.
    initial
        Starting values of states and modes, by name or symbol.
    controls
        For each control, by name or symbol: a number, a formula (feedback), a table of time, or
        ``(times, values)`` to interpolate linearly. Others keep their declared value. A formula or
        a table saturates at the control's bounds, and the run's ``saturated`` says that it did.
    method
        ``"auto"``, the default, switches between an explicit and a stiff method. Or a key of
        `phugoid.engine.METHODS`, such as ``"dop853"``, ``"rosenbrock"`` or ``"rk4"``, or a
        `Tableau`. A method with no error estimate gets one by step doubling.
    step
        A fixed step, in s, in place of error control. A run for which it is unstable fails.
    controller
        A classical rule for the step, ``"halve_double"`` or ``"continuous"``, in place of the
        engine's own. Multistep methods always halve and double.
    first_step
        The step to try first, in s; by default it is guessed from the rates.
    rtol
        The relative tolerance, 1e-8 by default. Each step's error in each state stays below
        ``atol + rtol * abs(state)``.
    atol
        The absolute tolerance, in the units of the states, 1e-8 by default. It may be given for
        each state by name or symbol; guards then use the least.
    max_step
        The longest step, in s. By default the motion alone sets it.
    max_steps
        The number of steps, rejected ones included, at which a run fails. The default is a
        million, on top of the steps of a fixed grid.
    extremes
        Names or symbols of scalar quantities whose greatest and least values are wanted. A sweep
        must be told in advance; a single run can also find them afterwards.
    """

    start: float
    phase: str | None
    parameters: ByName[Numbers] | None
    initial: ByName[Numbers] | None
    controls: ByName[ControlSetting] | None
    method: str | Method
    step: float | None
    controller: str | None
    first_step: float | None
    rtol: float
    atol: float | ByName[Numbers]
    max_step: float
    max_steps: int | None
    extremes: Name | Iterable[Name]


def make_task(model: Model, until: float, recording: bool, options: Options) -> IntegrationTask:
    """Build the task for one sample; `with_samples` then varies it.

    With ``recording``, the driver keeps the history and the event log, as a `Run` needs.
    """
    if not isinstance(model, Model):
        raise InputError(f"The first argument must be a Model, not {type(model).__name__}.")
    _check_names("option", options, Options.__annotations__)
    controls = by_name(options.get("controls"))
    tracked = tuple(names_of(options["extremes"])) if "extremes" in options else ()
    system = system_for(model, controls)
    limits = _step_limits(system, until, options)
    program = program_for(system, _methods(options), tracked, screened=not recording)
    template = _template(program, until, recording, options)

    equations = system.equations
    layout = program.layout
    tables = {}
    for name, value in by_name(options.get("parameters")).items():
        if name in equations.tables:
            tables[name] = equations.tables[name].prepare(value)
        else:
            _assign(template, equations.parameters, layout.parameters, name, value, model)
    for name, value in by_name(options.get("initial")).items():
        _assign(template, system.variables, layout.variables, name, value, model)
    for name, setting in controls.items():
        if not is_law(setting):
            _assign(template, equations.controls, layout.controls, name, setting, model)
    return IntegrationTask(program, limits, template, tables=tables)


def with_other_method(task: IntegrationTask, options: Options) -> IntegrationTask:
    """Return the task of the same single run, integrated as ``options`` say."""
    _check_names("option of integration", options, _STEPPING_OPTIONS)
    start, until = task.template[sample_fields("time", "until")].tolist()
    options = {**options, "start": start}
    limits = _step_limits(task.system, until, options)
    methods = _methods(options)
    program = task.program
    if methods != program.methods:
        program = program_for(task.system, methods, (), screened=False)
    template = _template(program, until, True, options)
    # These regions lie before any that depend on the method, so both templates have them alike.
    layout = program.layout
    kept = np.concatenate(
        [sample_fields("phase"), layout.variables, layout.parameters, layout.controls]
    )
    template[kept] = task.template[kept]
    return IntegrationTask(program, limits, template, tables=task.tables)


def with_samples(task: IntegrationTask, samples: Mapping[str, Numbers]) -> IntegrationTask:
    """Give each sample its own parameters, starting values, constant controls, tables or times."""
    declared_tables = task.system.equations.tables
    positions: list[Positions] = []
    values: dict[str, FloatArray] = {}
    tables: dict[str, FloatArray] = {}
    for name, given in samples.items():
        if name in declared_tables:
            tables[name] = declared_tables[name].prepare(given, many=True)
        else:
            place, values[name] = _swept_input(task, name, given)
            positions.append(place)
    counts = {name: len(array) for name, array in (values | tables).items()}
    if len(set(counts.values())) != 1 or not all(counts.values()):
        raise InputError(
            f"A sweep needs arrays of one length, with an entry for each sample; got {counts}. "
            "For a grid, flatten the arrays of numpy.meshgrid."
        )
    count = next(iter(counts.values()))
    inputs = empty_lines(count, sum(map(len, positions)))
    if values:
        np.concatenate([x.reshape(count, -1) for x in values.values()], axis=1, out=inputs)
    return replace(
        task,
        input_positions=np.concatenate([task.input_positions, *positions]),
        inputs=inputs,
        tables=task.tables | tables,
        seeded=_seeded_inputs(task, values),
    )


def _seeded_inputs(
    task: IntegrationTask, values: Mapping[str, FloatArray]
) -> tuple[SeededInput, ...]:
    """Return the random values that the samples' seeds set, unless the samples give those too."""
    parameters = task.system.equations.parameters
    seeded = []
    for name, seeds in values.items():
        source = parameters[name].quantity.seeds if name in parameters else None
        if source and source.name not in values:
            place = task.program.layout.parameters[parameters[source.name].span]
            seeded.append(SeededInput(place, source, source.checked(name, seeds)))
    return tuple(seeded)


def _swept_input(task: IntegrationTask, name: str, given: Numbers) -> tuple[Positions, FloatArray]:
    """Return where an input lies in a row, and its checked values for all samples."""
    system = task.system
    layout = task.program.layout
    homes = [
        (system.equations.parameters, layout.parameters),
        (system.variables, layout.variables),
        (system.equations.controls, layout.controls),
    ]
    for group, positions in homes:
        if name in group:
            if group[name].quantity.name in system.steered:
                raise InputError(f"Control {name!r} is both swept and set by controls=. Drop one.")
            return positions[group[name].span], group.checked(name, given, many=True)
    if name not in ("start", "time", "until"):  # "time" serves where a quantity is named "start"
        known = [each for group, _ in homes for each in group] + list(system.equations.tables)
        raise unknown_name("parameter, state, mode, control or table", name, known)
    times = as_numbers(name, given).reshape(-1)
    if not np.isfinite(times).all():
        raise InputError(f"Every {name!r} time must be a finite number.")
    return sample_fields("until" if name == "until" else "time"), times


def _step_limits(system: System, until: float, options: Options) -> StepLimits:
    """Check the span of the run and the options that limit its steps."""
    start = options.get("start", 0.0)
    step = options.get("step")
    max_step = options.get("max_step", math.inf)
    max_steps = options.get("max_steps")
    _check_number("start", start)
    _check_number("until", until)
    if max_step != math.inf:
        _check_number("max_step", max_step, above=0.0)
    if max_steps is not None:
        _check_number("max_steps", max_steps, above=0.0)
    grid_steps = 0.0
    if step is not None:
        span = abs(until - start)
        may_end_sooner = max_steps or any(event.then == STOP for event in system.events)
        least_step = 0.0 if may_end_sooner else span / _MOST_FIXED_STEPS
        _check_number("step", step, above=max(least_step, _FINEST_GRID * abs(start)))
        grid_steps = min(span / step, _MOST_FIXED_STEPS)
    return StepLimits(step or 0.0, max_step, max_steps or DEFAULT_MAX_STEPS + grid_steps)


def _methods(options: Options) -> tuple[Method, ...]:
    rtol = options.get("rtol", DEFAULT_TOLERANCE)
    _check_number("rtol", rtol, above=_LEAST_RTOL, below=1.0)
    fixed_step = options.get("step") is not None
    return choose_steppers(options.get("method", "auto"), rtol=rtol, fixed_step=fixed_step)


def _template(
    program: KernelProgram, until: float, recording: bool, options: Options
) -> FloatArray:
    """Return a copy of the program's template, with the times and the error control set."""
    template = program.template.copy()
    equations = program.system.equations
    phase = equations.phase_index(options.get("phase"))
    method = program.methods[-1]
    if method.earlier_steps or "controller" in options or "first_step" in options:
        _set_controller(template, method, options)
    atol = options.get("atol", DEFAULT_TOLERANCE)
    template[program.layout.atol], guard_atol = _absolute_tolerances(atol, equations.states)
    start = options.get("start", 0.0)
    rtol = options.get("rtol", DEFAULT_TOLERANCE)
    error_limit = 1.0 if options.get("step") is None else FAR
    template[_COMMON_FIELDS] = start, until, phase, rtol, guard_atol, error_limit, recording
    return template


def _set_controller(template: FloatArray, method: Method, options: Options) -> None:
    name = options.get("controller")
    first_step = options.get("first_step")
    if options.get("step") is not None:
        if name is not None or first_step is not None:
            raise InputError("A fixed step= takes no controller= or first_step=. Drop one of them.")
        return
    if name is not None and name not in _CONTROLLERS:
        raise unknown_name("controller", name, _CONTROLLERS)
    if method.earlier_steps and name == "continuous":
        raise InputError(f"Method {method.name!r} needs equal steps. Use 'halve_double'.")
    if name is not None or method.earlier_steps:
        template[sample_fields("controller")] = _CONTROLLERS[name or "halve_double"]
    if first_step is not None:
        _check_number("first_step", first_step, above=0.0)
        template[sample_fields("proposed_step")] = first_step


def _assign(
    template: FloatArray, group: Group, positions: Positions, name: str, value: object, model: Model
) -> None:
    """Check the value of one of a group's quantities, and write it into the template."""
    if name not in group and name in model.quantities:
        kind = model.quantities[name].kind
        if kind == "output":
            remedy = "It is computed, not set."
        else:
            remedy = f"Set it with {_OPTION_THAT_SETS.get(kind, 'initial=')}."
        raise InputError(f"{name!r} is not a {group.kind} but of the kind {kind!r}. {remedy}")
    if group[name].quantity.seeds:
        values = template[positions]
        group.assign(values, name, value)
        template[positions] = values
    else:  # the usual case, which copies nothing
        template[positions[group[name].span]] = group.checked(name, value).ravel()


def _absolute_tolerances(
    atol: float | ByName[Numbers], states: Group
) -> tuple[float | FloatArray, float]:
    """Return the tolerance of each state, and the one for guards."""
    if not isinstance(atol, Mapping):
        _check_number("atol", atol, above=0.0)
        return atol, atol
    tolerances = np.full(states.size, DEFAULT_TOLERANCE)
    for name, value in by_name(atol).items():
        for number in as_numbers("atol", value).flat:
            _check_number(f"atol of {name!r}", number, above=0.0)
        tolerances[states[name].span] = value
    return tolerances, float(tolerances.min()) if states.size else DEFAULT_TOLERANCE


def _check_names(kind: str, options: Options, known: Collection[str]) -> None:
    for name in options:
        if name not in known:
            raise unknown_name(kind, name, known)


def _check_number(
    name: str, value: object, above: float = -math.inf, below: float = math.inf
) -> None:
    # Python's own types come first, since asking the abstract class is slow.
    if isinstance(value, (float, int, numbers.Real)) and above < float(value) < below:
        return
    wanted = "a finite number"
    if math.isfinite(above):
        wanted += f" above {above:g}"
    if math.isfinite(below):
        wanted += f" and below {below:g}"
    raise InputError(f"{name} must be {wanted}, not {value!r:.60}.")
