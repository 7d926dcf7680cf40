"""`disperse`: the dispersion of any model, or of anything else that can fly a block."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Unpack

import numpy as np

from phugoid.dispersion.distributions import Distribution, Profile
from phugoid.dispersion.execution import Execution, run_plan
from phugoid.dispersion.failures import NORMAL, Failure
from phugoid.dispersion.model_cases import check_in_use, model_case, model_data, table_error
from phugoid.dispersion.plan import Case, Plan
from phugoid.dispersion.probability import ACCEPTED_RISK, AcceptedRisk
from phugoid.dispersion.rare.campaign import RareAims, check_risk_names
from phugoid.dispersion.requirements import Requirement
from phugoid.dispersion.result import Dispersion
from phugoid.dispersion.sampling import RELATIVE_PRECISION, Draws, Sampling
from phugoid.dispersion.strata import Strata
from phugoid.dispersion.subject import History, Input, Outcomes, Samples, Subject, block_size
from phugoid.engine import Executor, Options
from phugoid.errors import InputError, PhugoidWarning, unknown_name
from phugoid.math import ByName, Name, by_name, name_of, names_of
from phugoid.model import Model, as_numbers


def disperse(
    model: Model | Subject,
    inputs: ByName[Distribution],
    *,
    until: float | None = None,
    samples: int = 10_000,
    seed: int = 0,
    sampling: Sampling = "auto",
    correlations: Mapping[tuple[Name, Name], float] | None = None,
    failures: Sequence[Failure] = (),
    landing: tuple[Name, Name] | None = None,
    angles: Sequence[Name] = (),
    limits: Mapping[str, Requirement] | None = None,
    accepted_risk: AcceptedRisk = ACCEPTED_RISK,
    bounds: ByName[Sequence[float]] | None = None,
    precision: float | None = None,
    relative_precision: float = RELATIVE_PRECISION,
    confidence: float = 0.95,
    must_stop: bool = True,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], object] | None = None,
    checkpoint: str | PathLike[str] | None = None,
    **options: Unpack[Options],
) -> Dispersion:
    """Fly a model many times with uncertain inputs.

    A model's results are ``end_time``, the final value of each state, mode, control and output,
    ``events.NAME`` for the time of each event, and ``maximum.NAME`` and ``minimum.NAME`` for
    ``extremes``. One seed gives the same numbers with any ``workers`` or ``executor``.

    Parameters
    ----------
    model
        A `Model`; or a `Subject`, which is anything that names its inputs and flies a block of
        samples. A descent has its own method, `Descent.disperse`.
    inputs
        A distribution for each uncertain parameter, starting value or control, or one entry such
        as ``"v[0]"``; a `Profile` for a table. No value is drawn outside the declared ``bounds``.
    until
        A model's time limit, in s.
    samples
        Flights to draw; with ``precision``, the most. Rare failure cases get extra ones. With
        ``"rare"``, the most for one limit in one case, though 100 000 or more are allowed.
    seed
        Of the random numbers.
    sampling
        ``"random"``, ``"latin_hypercube"``, ``"sobol"``, or ``"rare"`` for rare-event sampling.
        ``"auto"`` draws at random, and adds that if a risk is too small for the samples to show.
    correlations
        Coefficients for pairs of inputs.
    failures
        Cases that some of the flights suffer. Each gets about 2048 samples at least, however rare,
        and every figure is of all cases, weighted by their probabilities.
    landing
        The results that are the landing point's east and north.
    angles
        Results that are directions in degrees. Their statistics are taken within half a turn of
        the nominal value, so that 359° and 1° average to north.
    limits
        By name, each a `Limit`, `Inside` or `Outside`, for the probability of breaking it.
    accepted_risk
        The probability with which a limit may break, by which ``"auto"`` decides; or one for each
        limit by name, with ``"default"`` for the others.
    bounds
        By result, the risks at which `Dispersion.bound` will be asked for it.
    precision
        Stop once no limit's interval of probability reaches further than this from its estimate.
    relative_precision
        The standard error at which rare-event sampling stops, as a share of the probability.
    confidence
        Of every interval, as a probability.
    must_stop
        If the model has an event that stops it, a sample that reaches ``until`` is unfinished.
    workers
        Threads; by default one for each processor.
    executor
        A `distributed.Client` or a process pool, to fly the blocks on.
    progress
        Called with the samples flown and the samples in all.
    checkpoint
        A file in which an interrupted run keeps its blocks, and from which it resumes.
    **options
        For a model, as for `sweep`.

    Returns
    -------
    Dispersion
        Statistics of every result, the probability of breaking each limit, and the landing cloud.

    Examples
    --------
    >>> from phugoid import Model
    >>> from phugoid.dispersion import Limit, Uniform
    >>> model = Model("drift")
    >>> wind = model.parameter("wind", 5.0, unit="m/s")
    >>> east = model.state("east", 0.0, unit="m")
    >>> _ = model.phase("descent", {east: wind})
    >>> limits = {"field": Limit(east, most=162.0)}
    >>> result = disperse(model, {wind: Uniform(4, 6)}, until=30.0, limits=limits)
    >>> round(result.statistics["east"].mean), round(result.limits["field"].estimate, 1)
    (150, 0.3)
    """
    for failure in failures:
        failure._check_general()
    chances = [failure.probability for failure in failures]
    every_case = [Failure(NORMAL, Strata.of(chances).probabilities[0]), *failures]
    distributions = by_name(inputs)
    if isinstance(model, Model):
        if until is None:
            raise InputError("A model needs a time limit. Give until=, in seconds.")
        cases = [model_case(each, model, until, must_stop, options) for each in every_case]
        check_in_use(distributions, cases)
        for name, given in distributions.items():
            if isinstance(given, Profile):
                distributions[name] = table_error(model, name, given, options)
    else:
        _check_subject(model, until, options)
        cases = [_subject_case(each, model) for each in every_case]
    pairs = {(name_of(a), name_of(b)): x for (a, b), x in (correlations or {}).items()}
    draws = Draws(
        distributions,
        cases[0].subject.inputs,
        samples=samples,
        seed=seed,
        sampling=sampling,
        correlations=pairs,
        failure_probabilities=chances,
        may_stop_early=precision is not None,
    )
    point = None if landing is None else names_of(landing)
    plan = Plan(draws, cases, limits=limits, landing=point, angles=names_of(angles))
    check_risk_names(accepted_risk, plan)
    result = run_plan(
        plan,
        Execution(workers, executor, progress, checkpoint),
        precision=precision,
        confidence=confidence,
        identity=(until, must_stop, names_of(angles), [model_data(case) for case in cases]),
        aims=RareAims(accepted_risk, by_name(bounds), relative_precision),
    )
    for text in result.warnings:
        warnings.warn(text, PhugoidWarning, stacklevel=2)
    return result


def _check_subject(subject: object, until: float | None, options: Options) -> None:
    if not isinstance(subject, Subject):
        hint = " Call its own disperse method." if hasattr(subject, "disperse") else ""
        raise InputError(
            "The first argument must be a Model, or have inputs, fly and replay as a Flyer does; "
            f"{type(subject).__name__} is neither.{hint}"
        )
    unused = list(options) if until is None else ["until", *options]
    if unused:
        raise InputError(f"{unused[0]}= is for a Model; this subject flies itself. Remove it.")


def _subject_case(failure: Failure, normal: Subject) -> Case:
    subject = failure.model or normal
    if not isinstance(subject, Subject):
        raise InputError(f"The model of case {failure.label!r} must be a Subject, as the first is.")
    fixed = {}
    for name, value in failure.values.items():
        if name not in subject.inputs:
            raise unknown_name(f"input to set in case {failure.label!r}", name, subject.inputs)
        number = as_numbers(name, value)
        _, low, high = subject.inputs[name]
        if number.ndim or not low <= number <= high:
            raise InputError(
                f"Case {failure.label!r} must set {name!r} to one number from {low:g} to {high:g}."
            )
        fixed[name] = float(number)
    return Case(failure.label, failure.probability, _WithFixedInputs(subject, fixed), set(fixed))


@dataclass(frozen=True)
class _WithFixedInputs:
    """A subject in which some inputs have other values than its nominal ones."""

    subject: Subject
    fixed: Mapping[str, float]

    @property
    def inputs(self) -> Mapping[str, Input]:
        inputs = dict(self.subject.inputs)
        for name, value in self.fixed.items():
            inputs[name] = inputs[name]._replace(nominal=value)
        return inputs

    def _completed(self, samples: Samples) -> Samples:
        count = block_size(samples)
        return {**samples, **{name: np.full(count, value) for name, value in self.fixed.items()}}

    def fly(self, samples: Samples) -> Outcomes:
        return self.subject.fly(self._completed(samples))

    def replay(self, samples: Samples) -> History:
        return self.subject.replay(self._completed(samples))
