"""`compare_methods`: error against step and against cost, for choosing a method."""

from __future__ import annotations

import itertools
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from phugoid.accuracy.yardstick import Yardstick
from phugoid.display import fields_repr
from phugoid.engine import Method, Run, find_method, simulate
from phugoid.errors import InputError
from phugoid.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_METHODS = ("euler", "midpoint", "heun3", "rk4", "ab4", "abm4")
DEFAULT_TOLERANCE = 1e-4
MOST_STEPS = 200_000
"""Steps are halved until a run would take more than this many."""

_FEWEST_STEPS = 4
# Halving goes on until the error is this share of the tolerance, so that the order shows.
_DEPTH = 1e-3
# Errors within this factor of the reference's own say nothing about the order.
_ABOVE_NOISE = 10.0
_ORDER_POINTS = 4
# The largest step is found to this share, and given to three figures.
_RESOLUTION = 0.02
_CONTROL_TOLERANCES = np.logspace(-2, -10, 9).tolist()


class Trial(NamedTuple):
    """One run. ``error`` is infinite if it failed; ``worst`` names the quantity that has it."""

    step: float
    error: float
    evaluations: int
    worst: str
    status: str

    def __repr__(self) -> str:
        return fields_repr(self)


@dataclass(frozen=True)
class Series:
    """How one method did.

    Attributes
    ----------
    trials
        From the longest step to the shortest.
    measured_order
        The slope of the error against the step, at the shortest steps above rounding; or NaN.
    best
        The longest step that meets the tolerance, as do all shorter ones tried; or None.
    """

    name: str
    order: int
    trials: Sequence[Trial]
    measured_order: float
    best: Trial | None

    def __repr__(self) -> str:
        best = f"largest step {self.best.step:g}" if self.best else "no step meets the tolerance"
        lines = [
            f"{self.name}: order {self.order}, measured {self.measured_order:.2f}; {best}",
            f"{'step':>12}{'error':>12}{'evaluations':>13}",
        ]
        for x in self.trials:
            note = x.worst if math.isfinite(x.error) else x.status
            lines.append(f"{x.step:>12.4g}{x.error:>12.3g}{x.evaluations:>13}  {note}")
        return "\n".join(lines)


@dataclass(frozen=True)
class Comparison:
    """The result of `compare_methods`. ``comparison["rk4"]`` is that method's `Series`.

    Attributes
    ----------
    tolerance, scales
        Errors are in units of each quantity's scale, and so is the tolerance.
    controlled
        Runs of the default method under error control, each with its mean step.
    reference, uncertainty
        The tight solution, and a bound on its own error.
    """

    series: Mapping[str, Series]
    controlled: Sequence[Trial]
    tolerance: float
    scales: Mapping[str, float]
    reference: Run
    uncertainty: float

    def __getitem__(self, name: str) -> Series:
        return self.series[name]

    @property
    def ranking(self) -> list[Series]:
        """The methods from the fewest evaluations up, then those that miss the tolerance."""
        return sorted(
            self.series.values(), key=lambda x: x.best.evaluations if x.best else math.inf
        )

    def plot(self) -> Figure:
        """Draw the error against the step and against the cost."""
        from phugoid.accuracy.figures import plot_comparison

        return plot_comparison(self)

    def __repr__(self) -> str:
        lines = [
            f"{'method':<20}{'order':>6}{'measured':>10}{'largest step':>14}{'evaluations':>13}"
        ]
        for each in self.ranking:
            step, cost = (f"{each.best.step:g}", each.best.evaluations) if each.best else ("-", "-")
            lines.append(
                f"{each.name:<20}{each.order:>6}{each.measured_order:>10.2f}{step:>14}{cost:>13}"
            )
        return "\n".join(lines)


def compare_methods(
    flight: Model | Run,
    methods: Sequence[str | Method] = DEFAULT_METHODS,
    *,
    until: float | None = None,
    tolerance: float | Mapping[str, float] = DEFAULT_TOLERANCE,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Comparison:
    """Fly a flight again with each method at ever shorter fixed steps, and measure the errors.

    An error is the largest along the run and at its end, against a tight solution.

    Parameters
    ----------
    flight, until
        A model and the time to fly it to; or a run, for its parameters, start and controls too.
    tolerance
        The error allowed: a share of each state's range over the flight (and of the duration, for
        the end time), or amounts by the name of a state, an output or ``"end_time"``.
    progress
        Called with the number of methods done and their number in all.
    """
    if isinstance(flight, Run) != (until is None):
        raise InputError("Give either a model and until=, or a run from simulate.")
    run = flight if isinstance(flight, Run) else simulate(flight, until=until or 0.0)
    chosen = list(map(find_method, [methods] if isinstance(methods, str | Method) else methods))
    if not chosen or len({method.name for method in chosen}) < len(chosen):
        raise InputError("Give at least one method, and each under a name of its own.")
    scales, allowed = (tolerance, 1.0) if isinstance(tolerance, Mapping) else (None, tolerance)
    amounts = [allowed] if scales is None else list(scales.values())
    if not (
        amounts and all(isinstance(x, numbers.Real) and 0 < float(x) < math.inf for x in amounts)
    ):
        raise InputError(f"A tolerance must be a positive number, not {tolerance!r:.60}.")
    yardstick = Yardstick(run, scales)
    if allowed < _ABOVE_NOISE * yardstick.uncertainty:
        raise InputError(
            "The tolerance is too tight to be checked: even the tight solution of this flight is "
            f"uncertain by {yardstick.uncertainty / allowed:.2g} times it. Loosen it."
        )
    series = {}
    for done, method in enumerate(chosen, start=1):
        series[method.name] = _series(method, yardstick, allowed)
        progress(done, len(chosen))
    controlled = [yardstick.run.again(rtol=x, atol=x) for x in _CONTROL_TOLERANCES]
    trials = [_trial(x, yardstick.duration / max(x.steps, 1), yardstick) for x in controlled]
    return Comparison(
        series, trials, allowed, yardstick.scales, yardstick.run, yardstick.uncertainty
    )


def _trial(run: Run, step: float, yardstick: Yardstick) -> Trial:
    errors = {"": math.inf} if run.failed else yardstick.errors(run)
    worst = max(errors, key=errors.__getitem__)
    return Trial(step, errors[worst], run.evaluations, worst, str(run.status))


def _series(method: Method, yardstick: Yardstick, allowed: float) -> Series:
    last = yardstick.run

    def attempt(step: float) -> Trial:
        nonlocal last  # the next run then shares its compiled program
        step = float(f"{step:.3g}")
        # A run that misses its last event must not go on to a distant time limit.
        limit = 4 * math.ceil(yardstick.duration / step) + 20 * yardstick.run.steps
        last = last.again(method=method, step=step, max_steps=limit)
        return _trial(last, step, yardstick)

    noise, trials = _ABOVE_NOISE * yardstick.uncertainty, []
    for halvings in range(int(math.log2(MOST_STEPS / _FEWEST_STEPS)) + 1):
        trials.append(attempt(yardstick.duration / _FEWEST_STEPS / 2**halvings))
        recent = [trial.error for trial in trials[-_ORDER_POINTS:]]
        deep = recent[-1] < _DEPTH * allowed and len(recent) == _ORDER_POINTS
        if (deep and max(recent) < math.inf) or max(recent[-2:]) < noise:
            break
    passing = list(itertools.takewhile(lambda trial: trial.error <= allowed, reversed(trials)))
    best = passing[-1] if passing else None
    if best and len(passing) < len(trials):
        too_long = trials[-1 - len(passing)].step
        while too_long > (1 + _RESOLUTION) * best.step:
            between = attempt(math.sqrt(too_long * best.step))
            best, too_long = (
                (between, too_long) if between.error <= allowed else (best, between.step)
            )
    return Series(method.name, method.order, trials, _slope(trials, noise), best)


def _slope(trials: Sequence[Trial], noise: float) -> float:
    clear = [(x.step, x.error) for x in trials if noise < x.error < math.inf][-_ORDER_POINTS:]
    if len(clear) < 2:
        return math.nan
    steps, errors = np.log(clear).T
    return float(np.polyfit(steps, errors, 1)[0])
