"""One method at ever shorter fixed steps: its errors, its order and its largest step."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from phugoid.accuracy.reference import TightReference
from phugoid.display import fields_repr
from phugoid.engine import Method, Run
from phugoid.paths import PathAccess

if TYPE_CHECKING:
    import pandas

MOST_STEPS = 200_000
"""Steps are halved until a run would take more than this many."""

ABOVE_NOISE = 10.0
"""Errors within this factor of the reference's own say nothing."""

_FEWEST_STEPS = 4
# Halving goes on until the error is this fraction of the tolerance, so that the order shows.
_DEPTH = 1e-3
# The order is measured on this many of the shortest steps.
_ORDER_POINTS = 4
# The largest step is found to this fraction, and given to three figures.
_RESOLUTION = 0.02


class Trial(NamedTuple):
    """One run of a comparison of methods, and its error.

    Attributes
    ----------
    step
        The fixed step, or under error control the mean step, in s.
    error
        The largest along the run and at its end, in units of its quantity's scale. It is infinite
        if the run failed.
    evaluations
        How often the steps evaluated the rates.
    worst
        The name of the quantity with that error; empty if the run failed.
    status
        How the run ended: a value of `Status`.
    """

    step: float
    error: float
    evaluations: int
    worst: str
    status: str

    def __repr__(self) -> str:
        return fields_repr(self)


@dataclass(frozen=True)
class Series(PathAccess):
    """How one method did in a comparison.

    Attributes
    ----------
    name, order
        The method, and its order in theory.
    trials
        A `Trial` for each halving, from the longest step to the shortest.
    measured_order
        The dimensionless slope of the error against the step, both logarithmic, at the shortest
        steps above round-off. NaN if there are fewer than two.
    best
        The `Trial` with the longest step that meets the tolerance, as do all shorter ones tried;
        or None.
    """

    name: str
    order: int
    trials: Sequence[Trial]
    measured_order: float
    best: Trial | None

    def to_frame(self) -> pandas.DataFrame:
        """Return the trials as a table.

        Returns
        -------
        pandas.DataFrame
            A row for each trial, and a column for each field of `Trial`.
        """
        import pandas

        return pandas.DataFrame(self.trials, columns=Trial._fields)

    def __repr__(self) -> str:
        best = f"largest step {self.best.step:g}" if self.best else "no step meets the tolerance"
        lines = [
            f"{self.name}: order {self.order}, measured {self.measured_order:.2f}; {best}",
            f"{'step':>12}{'error':>12}{'evaluations':>13}",
        ]
        for trial in self.trials:
            note = trial.worst if math.isfinite(trial.error) else trial.status
            lines.append(f"{trial.step:>12.4g}{trial.error:>12.3g}{trial.evaluations:>13}  {note}")
        return "\n".join(lines)


def measure_trial(run: Run, step: float, reference: TightReference) -> Trial:
    """Return the largest error of a run, with its cost."""
    if run.failed:
        return Trial(step, math.inf, run.evaluations, "", str(run.status))
    errors = reference.errors(run)
    worst = max(errors, key=lambda name: errors[name])
    return Trial(step, errors[worst], run.evaluations, worst, str(run.status))


def measure_series(method: Method, reference: TightReference, tolerance: float) -> Series:
    """Halve a method's step until its order shows, then bisect for the largest that will do."""
    runs = _FixedStepRuns(method, reference)
    noise = ABOVE_NOISE * reference.uncertainty
    trials = []
    for halvings in range(int(math.log2(MOST_STEPS / _FEWEST_STEPS)) + 1):
        trials.append(runs.trial(reference.duration / _FEWEST_STEPS / 2**halvings))
        errors = [trial.error for trial in trials[-_ORDER_POINTS:]]
        shows_order = len(errors) == _ORDER_POINTS and max(errors) < math.inf
        if shows_order and errors[-1] < _DEPTH * tolerance:
            break
        if max(errors[-2:]) < noise:
            break
    best = _largest_step(runs, trials, tolerance)
    return Series(method.name, method.order, trials, _measured_order(trials, noise), best)


class _FixedStepRuns:
    """Repeats the reference run with one method."""

    def __init__(self, method: Method, reference: TightReference) -> None:
        self._method = method
        self._reference = reference
        self._latest = reference.run  # each run shares the compiled program of the one before

    def trial(self, step: float) -> Trial:
        """Try a step, rounded to three figures."""
        reference = self._reference
        step = float(f"{step:.3g}")
        # A run that misses its last event must not go on to a distant time limit.
        limit = 4 * math.ceil(reference.duration / step) + 20 * reference.run.steps
        self._latest = self._latest.again(method=self._method, step=step, max_steps=limit)
        return measure_trial(self._latest, step, reference)


def _largest_step(runs: _FixedStepRuns, trials: Sequence[Trial], tolerance: float) -> Trial | None:
    """Bisect between the shortest step that misses the tolerance and the next shorter one."""
    missing = [k for k, trial in enumerate(trials) if not trial.error <= tolerance]
    if not missing:
        return trials[0]
    if missing[-1] == len(trials) - 1:
        return None
    too_long = trials[missing[-1]].step
    best = trials[missing[-1] + 1]
    while too_long > (1 + _RESOLUTION) * best.step:
        between = runs.trial(math.sqrt(too_long * best.step))
        if between.error <= tolerance:
            best = between
        else:
            too_long = between.step
    return best


def _measured_order(trials: Sequence[Trial], noise: float) -> float:
    clear = [(trial.step, trial.error) for trial in trials if noise < trial.error < math.inf]
    if len(clear) < 2:
        return math.nan
    log_steps, log_errors = np.log(clear[-_ORDER_POINTS:]).T
    slope, _ = np.polyfit(log_steps, log_errors, 1)
    return float(slope)
