"""`sensitivities`: exact derivatives of a run, across its events."""

import weakref
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Unpack

import numpy as np

from phugoid.engine import (
    COMPILER_LOCK,
    DEFAULT_TOLERANCE,
    Options,
    Run,
    Runs,
    Snapshot,
    System,
    make_task,
    simulate,
    sweep,
)
from phugoid.errors import InputError, unknown_name
from phugoid.math import FloatArray, Value
from phugoid.model import Model
from phugoid.solve.unknowns import Names, positions
from phugoid.solve.variations import PREFIX, START, UNTIL, Variations

_varied: "weakref.WeakKeyDictionary[System, dict[Any, Model]]" = weakref.WeakKeyDictionary()


def sensitivities(
    model: Model,
    by: Names,
    *,
    until: float,
    of: Names | None = None,
    samples: Mapping[str, Value] | None = None,
    workers: int | None = None,
    warn: bool = True,
    **options: Unpack[Options],
) -> "Sensitivities":
    """Fly a model together with the exact derivatives of its motion.

    Parameters
    ----------
    by
        Names of what varies: parameters, constant controls, the starting values of states and
        modes, single entries as ``"v[2]"``, or the times ``"start"`` and ``"until"``.
    of
        The quantities whose derivatives are wanted; by default all. Fewer compile sooner.
    samples, workers, warn
        If ``samples`` is given, fly them all as `sweep` does.
    until, options
        As for `simulate`. The tolerances hold for the derivatives too.
    """
    system = make_task(model, until, samples is None, options).system
    labels, visible = _labels(system, by), system.visible
    wanted = visible if of is None else [of] if isinstance(of, str) else of
    names = tuple(dict.fromkeys(visible[name].quantity.name for name in wanted))
    with COMPILER_LOCK:
        kept = _varied.setdefault(system, {})
        if (labels, names) not in kept:
            kept[labels, names] = Variations(model, system, labels, names).model
    varied, extended = kept[labels, names], _extended(system, len(labels), until, samples, options)
    if samples is None:
        flown: Run | Runs = simulate(varied, until=until, **extended)
        return Sensitivities(system, labels, flown, lambda: simulate(model, until=until, **options))
    given = dict(samples)
    if UNTIL in given or START in given:
        span = np.subtract(given.get(UNTIL, until), given.get(START, options.get(START, 0.0)))
        given[PREFIX + "sense"] = np.sign(span).reshape(-1, 1, 1)
    flown = sweep(varied, given, until=until, workers=workers, warn=warn, **extended)
    return Sensitivities(
        system,
        labels,
        flown,
        lambda: sweep(model, samples, until=until, workers=workers, warn=False, **options),
    )


def _labels(system: System, by: Names) -> tuple[str, ...]:
    inputs, labels = system.equations.inputs, []
    for name in [by] if isinstance(by, str) else by:
        if name in (START, UNTIL) and name not in inputs:
            labels.append(name)
            continue
        labels += [inputs.labels[place] for place in positions(inputs, name, "by=")]
        if inputs[name].quantity.name in system.steered:
            raise InputError(
                f"Control {name!r} follows a law, so it has no one value to vary. Write the law "
                "with parameters, and name those."
            )
    if not labels or len(set(labels)) < len(labels):
        raise InputError("by= must name what varies, each thing once.")
    return tuple(labels)


def _extended(
    system: System, count: int, until: float, samples: Mapping[str, Value] | None, options: Options
) -> Options:
    """Return the options with the values that the added quantities need."""
    variables, initial = system.variables, options.get("initial") or {}
    follows = np.isnan(variables.declared) * 1.0
    for name in [*initial, *(samples or {})]:
        if name in variables:
            follows[variables[name].span] = 0.0
    sense = np.sign(until - options.get("start", 0.0))
    added = {PREFIX + "follows": follows[:, None], PREFIX + "sense": [[sense]]}
    extended = options.copy()
    extended["parameters"] = {**(options.get("parameters") or {}), **added}
    phase = system.equations.phase_index(options.get("phase"))
    extended["initial"] = {**initial, PREFIX + "phase": [[phase]]}
    if isinstance(atol := options.get("atol"), Mapping):
        states = system.equations.states
        each = np.full(states.size, DEFAULT_TOLERANCE)
        for name, value in atol.items():
            each[states[name].span] = value
        extended["atol"] = {**atol, PREFIX + "states": np.repeat(each, count)}
    return extended


class Sensitivities:
    """Derivatives of a run or of a sweep.

    Each method returns an array whose last axis runs over ``by``, or one derivative if it is given
    a ``by`` of its own. For a sweep the first axis runs over the samples; NaN marks failures.

    Attributes
    ----------
    by
        What varies, entry by entry.
    flown
        The `Run` or `Runs` that carries the derivatives, as quantities and events whose names start
        with ∂. ``run`` is the same without them, flown when first asked for.
    """

    def __init__(self, system: System, by: Sequence[str], flown: Any, plain: Any) -> None:
        self._system, self.by, self.flown, self._plain = system, list(by), flown, plain

    @cached_property
    def run(self) -> Any:
        return self._plain()

    def final(self, name: str, by: str | None = None) -> Any:
        """Differentiate a final value. If an event stopped the run, the end moves with it."""
        both, shift = self._columns(self.flown.final, name), self._end_shift()
        shift = shift.reshape(shift.shape[:-1] + (1,) * (both.ndim - shift.ndim) + (-1,))
        moved = np.where(shift == 0, 0.0, both[..., -1:]) * shift
        return self._picked(both[..., :-1] + moved, by)

    def end_time(self, by: str | None = None) -> Any:
        """Differentiate the time at which the run ended."""
        return self._picked(self._end_shift(), by)

    def event_time(self, name: str, by: str | None = None) -> Any:
        """Differentiate the time at which an event first fired; NaN if it never did."""
        first = self.flown.final[f"{PREFIX}first {self._event(name)}"][..., 0, :]
        return self._picked(np.where(first[..., -1:], first[..., :-1], np.nan), by)

    def event_times(self, name: str, by: str | None = None) -> Any:
        """Differentiate the time of each firing of an event in a single run."""
        name, events = self._event(name), self._single("event_times").events
        shifts = [each.after[PREFIX + "shift"][0] for each in events if each.name == name]
        return self._picked(np.reshape(shifts, (-1, len(self.by))), by)

    def at(self, time: Value, name: str, by: str | None = None) -> Any:
        """Differentiate a value at a fixed time, or at an array of times, in a single run."""
        return self._picked(self._columns(self._single("at").at(time), name)[..., :-1], by)

    def _single(self, method: str) -> Run:
        if not isinstance(self.flown, Run):
            raise InputError(f"A sweep keeps no history, so {method}() needs a single run.")
        return self.flown

    def _event(self, name: str) -> str:
        if name not in (names := [event.name for event in self._system.events]):
            raise unknown_name("event", name, names)
        return name

    def _end_shift(self) -> FloatArray:
        stopped = np.asarray(self.flown.status == "stopped")[..., None]
        shift, scale = (self.flown.final[PREFIX + name][..., 0, :] for name in ("shift", "scale"))
        planned = np.equal(self.by, UNTIL) & (UNTIL not in self._system.equations.inputs)
        return np.asarray(np.where(stopped, shift, scale * planned))

    def _columns(self, values: Snapshot, name: str) -> FloatArray:
        entry = self._system.visible[name]
        whole = entry.quantity.name
        if f"{PREFIX}of {whole}" not in values:
            raise InputError(f"The derivatives of {name!r} were not asked for. Add it to of=.")
        columns = values[f"{PREFIX}of {whole}"].reshape(
            *np.shape(values.time), -1, len(self.by) + 1
        )
        offset = entry.start - self._system.visible[whole].start
        return np.asarray(
            columns[..., offset, :] if not entry.shape else values[f"{PREFIX}of {whole}"]
        )

    def _picked(self, scaled: FloatArray, by: str | None) -> Any:
        scale = self.flown.final[PREFIX + "scale"][..., 0, :]
        scale = np.where(np.asarray(self.flown.failed)[..., None], np.nan, scale)
        values = scaled / scale.reshape(
            scale.shape[:-1] + (1,) * (scaled.ndim - scale.ndim) + (-1,)
        )
        if by is None:
            return values
        if by in self.by:
            return values[..., self.by.index(by)][()]
        if entries := [k for k, label in enumerate(self.by) if label.startswith(by + "[")]:
            return values[..., entries]
        raise unknown_name("varied quantity", by, self.by)

    def __repr__(self) -> str:
        return f"<Sensitivities of {self._system.equations.name!r} by {', '.join(self.by)}>"
