"""`disperse`: the dispersion of any `Model`."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from phugoid.dispersion.distributions import Profile
from phugoid.dispersion.outcomes import Flyer, Input, Outcomes, Samples, inputs_of
from phugoid.dispersion.plan import Case, Plan
from phugoid.dispersion.probability import Requirement
from phugoid.dispersion.result import Dispersion
from phugoid.dispersion.running import run_plan
from phugoid.dispersion.sampling import Draws, Sampling, TableError
from phugoid.engine import Executor, Options, Run, Runs, sweep
from phugoid.errors import InputError, PhugoidWarning, unknown_name
from phugoid.math import Value, is_symbolic
from phugoid.model import STOP, Model, as_numbers

_OPTION_OF = {
    "parameter": "parameters",
    "state": "initial",
    "mode": "initial",
    "control": "controls",
}


@dataclass(frozen=True)
class Failure:
    """A case that this share of the flights suffers. Cases exclude each other.

    Attributes
    ----------
    values
        Parameters, starting values, controls or tables that the case sets. They are not drawn.
    model
        Another model to fly. It takes the uncertain inputs that it has at the same nominal value.
    """

    name: str
    probability: float
    values: Mapping[str, Value] = field(default_factory=dict)
    model: Model | None = None


def disperse(
    model: Model,
    inputs: Mapping[str, Any],
    *,
    until: float,
    samples: int = 10_000,
    seed: int = 0,
    sampling: Sampling = "random",
    correlations: Mapping[tuple[str, str], float] | None = None,
    failures: Sequence[Failure] = (),
    landing: tuple[str, str] | None = None,
    angles: Sequence[str] = (),
    limits: Mapping[str, Requirement] | None = None,
    precision: float | None = None,
    confidence: float = 0.95,
    must_stop: bool = True,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], object] | None = None,
    checkpoint: str | PathLike[str] | None = None,
    **options: Unpack[Options],
) -> Dispersion:
    """Fly a model many times with uncertain inputs.

    The results are ``end_time``, the final value of each state, mode, control and output,
    ``events.NAME`` for the time of each event, and ``maximum.NAME`` and ``minimum.NAME`` for
    ``extremes``. One seed gives the same numbers with any ``workers`` or ``executor``.

    Parameters
    ----------
    inputs
        A distribution for each uncertain parameter, starting value or control, or one entry such
        as ``"v[0]"``; a `Profile` for a table. No value is drawn outside the declared ``bounds``.
    sampling
        ``"random"``, ``"latin_hypercube"`` or ``"sobol"``.
    correlations
        Coefficients for pairs of inputs.
    landing
        The results that are the landing point's east and north.
    angles
        Results that are directions in degrees. Their statistics are taken within half a turn of
        the nominal value, so that 359° and 1° average to north.
    limits
        By name, each a `Limit` or `Inside`, for the probability of breaking it.
    precision, confidence
        Stop before ``samples`` once every limit's interval, at this confidence, reaches no further
        than ``precision`` from its estimate.
    must_stop
        If the model has an event that stops it, a sample that reaches ``until`` is unfinished.
    progress
        Called with the samples flown and the samples in all.
    checkpoint
        A file in which an interrupted run keeps its blocks, and from which it resumes.
    until, workers, executor, options
        As for `sweep`.
    """
    if not isinstance(model, Model):
        raise InputError(f"The first argument must be a Model, not {type(model).__name__}.")
    normal = Failure("normal", 1 - math.fsum(case.probability for case in failures))
    cases = [_case(each, model, until, must_stop, options) for each in (normal, *failures)]
    distributions = {
        name: _table_error(model, name, given, options) if isinstance(given, Profile) else given
        for name, given in inputs.items()
    }
    draws = Draws(
        distributions,
        cases[0].flyer.inputs,
        samples=samples,
        seed=seed,
        sampling=sampling,
        correlations=correlations,
        failure_probabilities=[case.probability for case in failures],
    )
    result = run_plan(
        Plan(draws, cases, limits=limits, landing=landing, angles=angles),
        precision=precision,
        confidence=confidence,
        workers=workers,
        executor=executor,
        progress=progress,
        checkpoint=None if checkpoint is None else Path(checkpoint),
        identity=f"{until} {must_stop} {angles} {options.get('max_steps')}",
    )
    for text in result.warnings:
        warnings.warn(text, PhugoidWarning, stacklevel=2)
    return result


def _table_error(model: Model, name: str, profile: Profile, options: Options) -> TableError:
    if name not in model.tables:
        raise unknown_name("table", name, model.tables)
    table = model.tables[name]
    if len(table.axes) != 1 or not (0 <= profile.sd < math.inf and profile.length > 0):
        raise InputError(f"A Profile on {name!r} needs a table of one axis, sd ≥ 0 and length > 0.")
    nominal = as_numbers(name, (options.get("parameters") or {}).get(name, table.values))
    return TableError(profile, table.axes[0].points, nominal)


def _case(failure: Failure, normal: Model, until: float, must_stop: bool, options: Options) -> Case:
    model = failure.model or normal
    kinds = {label: q.kind for q in model.quantities.values() for label in (q.name, *q.labels)}
    kinds |= dict.fromkeys(model.tables, "parameter")
    chosen: Any = dict(options)
    for option in set(_OPTION_OF.values()):
        given = chosen.get(option) or {}
        chosen[option] = {k: x for k, x in given.items() if model is normal or k in kinds}
    for name, value in failure.values.items():
        if kinds.get(name) not in _OPTION_OF:
            raise unknown_name(f"input to set in case {failure.name!r}", name, kinds)
        chosen[_OPTION_OF[kinds[name]]][name] = value
    inputs = inputs_of(model, *_OPTION_OF)
    for name, value in (chosen["parameters"] | chosen["initial"] | chosen["controls"]).items():
        _set_nominal(inputs, _labels(model, name), value)
    held = {label for name in failure.values for label in _labels(model, name)}
    stops = must_stop and any(event.then == STOP for event in model.events)
    flight = _Flight(model, until, stops, chosen)
    flyer = Flyer(inputs, flight.fly, flight.replay)
    return Case(
        failure.name, failure.probability, flyer, held | normal.tables.keys() - kinds.keys()
    )


def _labels(model: Model, name: str) -> list[str]:
    return model.quantities[name].labels if name in model.quantities else [name]


def _set_nominal(inputs: dict[str, Input], labels: Sequence[str], value: Value) -> None:
    """Centre distributions on what the options give. A control that follows a law is no input."""
    law = callable(value) or is_symbolic(value) or (isinstance(value, tuple) and np.ndim(value[0]))
    numbers = [math.nan] * len(labels) if law else as_numbers(labels[0], value).ravel().tolist()
    for label, number in zip(labels, numbers, strict=False):
        if law:
            inputs.pop(label, None)
        elif label in inputs:
            inputs[label] = inputs[label]._replace(nominal=number)


@dataclass(frozen=True)
class _Flight:
    model: Model
    until: float
    must_stop: bool
    options: Options

    def _sweep(self, samples: Samples) -> Runs:
        return sweep(self.model, samples, until=self.until, workers=1, warn=False, **self.options)

    def fly(self, samples: Samples) -> Outcomes:
        runs, extremes = self._sweep(samples), self.options.get("extremes", ())
        values = {"end_time": runs.end_time}
        for name in runs.final:
            values |= {label: runs.final[label] for label in self.model.quantities[name].labels}
        values |= {f"events.{x.name}": runs.event_time(x.name) for x in self.model.events}
        for name in [extremes] if isinstance(extremes, str) else extremes:
            values[f"maximum.{name}"] = np.asarray(runs.maximum(name).value)
            values[f"minimum.{name}"] = np.asarray(runs.minimum(name).value)
        return Outcomes(values, runs.failed, self.must_stop & ~runs.stopped, explain=runs.message)

    def replay(self, samples: Samples) -> Run:
        return self._sweep(samples).replay(0)
