"""`compare_methods`: error against step and against cost, for choosing a method."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from phugoid.accuracy.figures import COMPARISON_SIZE, draw_comparison
from phugoid.accuracy.reference import TightReference
from phugoid.accuracy.series import ABOVE_NOISE, Series, Trial, measure_series, measure_trial
from phugoid.display import show_figure
from phugoid.engine import Method, Run, find_method, simulate
from phugoid.errors import InputError
from phugoid.math import ByName, by_name
from phugoid.model import Model
from phugoid.paths import PathAccess

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

DEFAULT_METHODS = ("euler", "midpoint", "heun3", "rk4", "ab4", "abm4")
DEFAULT_TOLERANCE = 1e-4

# Of the runs under error control that are shown beside the fixed steps.
_CONTROL_TOLERANCES = np.logspace(-2, -10, 9).tolist()


@dataclass(frozen=True)
class Comparison(PathAccess):
    """The result of `compare_methods`. ``comparison["rk4"]`` is that method's `Series`.

    A dotted path goes on from there, as in ``comparison["rk4.best.step"]``.

    Attributes
    ----------
    series
        A `Series` by the name of each method, in the order given.
    controlled
        A `Trial` of the default method under error control for each tolerance from 1e-2 to 1e-10.
    tolerance
        The error allowed, in units of each quantity's scale: 1 if amounts were given.
    scales
        By name, what each quantity's error is divided by, in its own unit.
    reference
        The `Run` of the tight solution.
    uncertainty
        A bound on the error of that solution, in units of each quantity's scale.
    """

    series: Mapping[str, Series]
    controlled: Sequence[Trial]
    tolerance: float
    scales: Mapping[str, float]
    reference: Run
    uncertainty: float

    _entry_kind = "compared method"

    def _entry_names(self) -> Collection[str]:
        return self.series

    def _entry(self, name: str) -> Series:
        return self.series[name]

    @property
    def ranking(self) -> list[Series]:
        """The methods from the fewest evaluations up, then those that miss the tolerance."""
        return sorted(
            self.series.values(), key=lambda x: x.best.evaluations if x.best else math.inf
        )

    def to_frame(self) -> pandas.DataFrame:
        """Return the trials at fixed steps as a table.

        Returns
        -------
        pandas.DataFrame
            A row for each trial of each method. The columns are ``method`` and the fields of
            `Trial`.
        """
        import pandas

        rows = [(name, *trial) for name, series in self.series.items() for trial in series.trials]
        return pandas.DataFrame(rows, columns=["method", *Trial._fields])

    def plot(self) -> Figure:
        """Draw the error against the step and against the cost.

        Returns
        -------
        matplotlib.figure.Figure
            Two logarithmic axes. Rings mark the largest steps that meet the tolerance.
        """
        draw = functools.partial(
            draw_comparison,
            all_series=list(self.series.values()),
            controlled=self.controlled,
            tolerance=self.tolerance,
        )
        return show_figure(draw, COMPARISON_SIZE)

    def __repr__(self) -> str:
        lines = [
            f"{'method':<20}{'order':>6}{'measured':>10}{'largest step':>14}{'evaluations':>13}"
        ]
        for each in self.ranking:
            step = f"{each.best.step:g}" if each.best else "-"
            cost = each.best.evaluations if each.best else "-"
            lines.append(
                f"{each.name:<20}{each.order:>6}{each.measured_order:>10.2f}{step:>14}{cost:>13}"
            )
        return "\n".join(lines)


def compare_methods(
    flight: Model | Run,
    methods: Sequence[str | Method] = DEFAULT_METHODS,
    *,
    until: float | None = None,
    tolerance: float | ByName[float] = DEFAULT_TOLERANCE,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Comparison:
    """Repeat a run with each method at ever shorter fixed steps, and measure the errors.

    An error is the largest along the run and at its end, against a tight solution. The step is
    halved from a quarter of the duration, to 200 000 steps at most, and then bisected for the
    largest that meets the tolerance.

    Parameters
    ----------
    flight
        A model; or a run, whose parameters, start, controls and end time are then used too.
    methods
        Names from `METHODS`, or methods of your own, each under a different name.
    until
        For a model only: the time at which the run ends, in s, unless an event stops it.
    tolerance
        The error allowed. A number is a fraction of each state's range over the run, and of the
        duration for the end time. A mapping gives amounts in the units of the model, by the name
        or symbol of a state or output, or by ``"end_time"``.
    progress
        Called with the number of methods done and their number in all.

    Returns
    -------
    Comparison
        For each method its errors, its measured order, and its largest step with the cost.

    Raises
    ------
    InputError
        If the tolerance is too tight to be checked against the tight solution.
    SimulationError
        If the run fails under error control, so that there is no tight solution.

    Examples
    --------
    >>> from phugoid import Model
    >>> model = Model("decay")
    >>> x = model.state("x", 1.0)
    >>> rate = model.parameter("rate", 0.5)
    >>> _ = model.phase("only", rates={x: -rate * x})
    >>> found = compare_methods(model, ["euler", "rk4"], until=4.0, tolerance={x: 1e-3})
    >>> found.ranking[0].name, round(found["euler"].measured_order, 1)
    ('rk4', 1.0)
    """
    run = _run_to_repeat(flight, until)
    chosen = _distinct_methods(methods)
    if isinstance(tolerance, Mapping):
        scales = by_name(tolerance)
        _check_positive(scales.values(), tolerance)
        allowed = 1.0
    else:
        scales = None
        _check_positive([tolerance], tolerance)
        allowed = tolerance
    reference = TightReference(run, scales)
    if allowed < ABOVE_NOISE * reference.uncertainty:
        raise InputError(
            "The tolerance is too tight to be checked: even the tight solution of this run is "
            f"uncertain by {reference.uncertainty / allowed:.2g} times it. Loosen it."
        )
    series = {}
    for done, method in enumerate(chosen, start=1):
        series[method.name] = measure_series(method, reference, allowed)
        progress(done, len(chosen))
    return Comparison(
        series=series,
        controlled=[_controlled_trial(reference, each) for each in _CONTROL_TOLERANCES],
        tolerance=allowed,
        scales=reference.scales,
        reference=reference.run,
        uncertainty=reference.uncertainty,
    )


def _run_to_repeat(given: Model | Run, until: float | None) -> Run:
    if isinstance(given, Run) and until is None:
        return given
    if not isinstance(given, Run) and until is not None:
        return simulate(given, until=until)
    raise InputError("Give either a model and until=, or a run from simulate.")


def _distinct_methods(methods: str | Method | Sequence[str | Method]) -> list[Method]:
    if isinstance(methods, str | Method):
        methods = [methods]
    chosen = [find_method(method) for method in methods]
    if not chosen or len({method.name for method in chosen}) < len(chosen):
        raise InputError("Give at least one method, and each under a name of its own.")
    return chosen


def _check_positive(amounts: Collection[object], as_given: object) -> None:
    valid = all(isinstance(x, numbers.Real) and 0 < float(x) < math.inf for x in amounts)
    if not (amounts and valid):
        raise InputError(f"A tolerance must be a positive number, not {as_given!r:.60}.")


def _controlled_trial(reference: TightReference, tolerance: float) -> Trial:
    run = reference.run.again(rtol=tolerance, atol=tolerance)
    mean_step = reference.duration / max(run.steps, 1)
    return measure_trial(run, mean_step, reference)
