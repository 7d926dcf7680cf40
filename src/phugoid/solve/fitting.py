"""`fit`: the parameters and starting values with which a model best follows data."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Unpack

import numpy as np

from phugoid.engine import Options, Run, simulate
from phugoid.errors import InputError, NoAnswerError, SimulationError
from phugoid.math import FloatArray, Value
from phugoid.model import Group, Model, as_numbers
from phugoid.solve.intervals import error_bounds
from phugoid.solve.sensitivity import sensitivities
from phugoid.solve.unknowns import Free, Unknowns, first_values, found_value, with_values

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TOLERANCE = 1e-10
_MAX_RUNS = 300
# Series are weighed by their own residuals; this many passes, or this little change, settle that.
_WEIGHING_PASSES, _SETTLED = 8, 0.02
# A combination of estimates whose effect is below this share of each one's own is undetermined.
_UNDETERMINED = 1e-7
_AT_BOUND = 1e-8


@dataclass(frozen=True)
class Fit:
    """The best fit. ``fit["drag"]`` is an estimate.

    Attributes
    ----------
    free, intervals
        Each estimate, and its interval at ``confidence``. The intervals allow for noise that is
        correlated in time, not for a model that is wrong.
    correlation
        Between the estimates, in their order.
    at_limit
        ``"lower"`` or ``"upper"``, for each estimate that sits on a bound.
    times, observed, residuals
        For each series, entry by entry: the data, and the data less the model.
    run, options
        The fitted run, and the options that fly it.
    """

    free: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    confidence: float
    correlation: FloatArray
    at_limit: dict[str, str]
    times: FloatArray
    observed: dict[str, FloatArray]
    residuals: dict[str, FloatArray]
    run: Run
    options: Options

    def __getitem__(self, name: str) -> Value:
        return found_value(self.free, name)

    @property
    def rms(self) -> dict[str, float]:
        """The root mean square of each series' residuals."""
        return {name: float(np.sqrt(np.nanmean(x**2))) for name, x in self.residuals.items()}

    def plot(self) -> Figure:
        """Draw each series with the model, and its residuals."""
        from phugoid.solve.figures import plot_fit

        return plot_fit(self)

    def __repr__(self) -> str:
        width = max(map(len, self.free))
        lines = [f"Fit of {self.run.name!r}, with {100 * self.confidence:g} % intervals"]
        for label, value in self.free.items():
            low, high = self.intervals[label]
            limit = f", at its {self.at_limit[label]} limit" if label in self.at_limit else ""
            lines.append(f"  {label:<{width}}  {value:.6g}  ({low:.6g} to {high:.6g}){limit}")
        lines += [f"  Residuals of {name}: {rms:.3g} rms" for name, rms in self.rms.items()]
        return "\n".join(lines)


def fit(
    model: Model,
    times: Value,
    observed: Mapping[str, Value],
    *,
    free: Free,
    guess: Mapping[str, Value] | None = None,
    noise: Mapping[str, float] | None = None,
    confidence: float = 0.95,
    **options: Unpack[Options],
) -> Fit:
    """Fit parameters, constant controls and starting values to data, by bounded least squares.

    The search is local: it finds the best fit near the guess.

    Parameters
    ----------
    times
        When the data were taken, on the model's clock. Past an event that stops the run, the
        model keeps its final values.
    observed
        A value at each time, by the name of a state or output. NaN marks a gap.
    free, guess
        As for `trim`.
    noise
        The typical error of each series, by which they are weighed against each other. By default
        each is weighed by its own residuals.
    options
        As for `simulate`, but ``rtol`` and ``atol`` are 1e-10 unless given.

    Raises
    ------
    NoAnswerError
        If the search does not settle, or the data cannot tell the free quantities apart.
    """
    if not 0 < confidence < 1:
        raise InputError(f"confidence must lie between 0 and 1, as 0.95 does, not {confidence!r}.")
    options = Options(rtol=_TOLERANCE, atol=_TOLERANCE) | options
    problem = _Fitting(model, times, observed, free, options)
    unknowns = problem.unknowns
    unknowns.check_guess(guess or {}, "Give it in initial=, parameters= or controls=.")
    x = np.clip(
        first_values(model, options, guess or {})[unknowns.places], unknowns.low, unknowns.high
    )
    problem.misfit(x.tobytes())  # a guess that cannot be flown is reported as that
    spreads = problem.first_spreads(noise)
    for _ in range(_WEIGHING_PASSES):
        x, used = problem.minimise(x, spreads), spreads
        spreads = problem.spreads(x)
        if noise is not None or np.ptp(np.log(spreads / used)) < _SETTLED:
            break
    return problem.result(x, used, confidence)


class _Fitting:
    """Data have a row for each series and a column for each time."""

    def __init__(
        self,
        model: Model,
        times: Value,
        observed: Mapping[str, Value],
        free: Free,
        options: Options,
    ) -> None:
        equations = model.equations()
        self._model, self._options, self._inputs = model, options, equations.inputs
        self.unknowns = Unknowns(self._inputs, free)
        self._times, start = as_numbers("times", times), options.get("start", 0.0)
        if self._times.ndim != 1 or not (np.isfinite(self._times) & (self._times >= start)).all():
            raise InputError(
                f"times must be a list of finite numbers, none before the start at {start:g}. "
                "Set start= to move that."
            )
        groups = (equations.states, equations.modes, equations.controls, equations.outputs)
        self._visible = Group("state or output", (q for group in groups for q in group.quantities))
        self._series: dict[str, FloatArray] = {}
        for name, given in observed.items():
            entry, values = self._visible[name], as_numbers(name, given)
            shape = (len(self._times), *entry.shape)
            if (
                values.shape != shape
                or np.isinf(values).any()
                or np.isnan(values).all(axis=0).any()
            ):
                raise InputError(
                    f"{name!r} needs a number for each time, in shape {shape}, with NaN only for "
                    f"gaps; it has shape {values.shape}."
                )
            labels = self._visible.labels[entry.span]
            self._series |= zip(labels, values.reshape(len(values), -1).T, strict=True)
        self._data = np.array(list(self._series.values()))
        self._present = ~np.isnan(self._data)
        if (count := self._present.sum()) <= len(self.unknowns.labels):
            raise InputError(
                f"{count} data cannot fix {len(self.unknowns.labels)} quantities and their errors. "
                "Give more data, or free fewer."
            )
        self.misfit = functools.lru_cache(1)(self._misfit)

    def _options_at(self, x: FloatArray) -> Options:
        values = dict(zip(self.unknowns.labels, x.tolist(), strict=True))
        return with_values(self._options, self._inputs, values)

    def _misfit(self, key: bytes) -> tuple[FloatArray, FloatArray]:
        """Return the model less the data, and its derivatives along a last axis."""
        labels, options = list(self._series), self._options_at(np.frombuffer(key))
        found = sensitivities(
            self._model, self.unknowns.labels, until=self._times.max(), of=labels, **options
        )
        times = np.minimum(self._times, found.flown.end_time)
        values, slopes = found.flown.at(times), np.array([found.at(times, x) for x in labels])
        if (late := times < self._times).any():
            slopes[:, late] = np.array([found.final(label) for label in labels])[:, None]
        return np.array([values[label] for label in labels]) - self._data, slopes

    def first_spreads(self, noise: Mapping[str, float] | None) -> FloatArray:
        if noise is None:
            spreads = np.nanstd(self._data, axis=1)
            return np.where(spreads > 0, spreads, 1.0)
        each = np.full(self._visible.size, np.nan)
        for name, value in noise.items():
            each[self._visible[name].span] = as_numbers(name, value)
        spreads = each[[self._visible[label].start for label in self._series]]
        if not (np.isfinite(spreads) & (spreads > 0)).all():
            raise InputError("noise= needs a number above zero for each observed series.")
        return spreads

    def spreads(self, x: FloatArray) -> FloatArray:
        """Return each series' rms residual, but no less than the integration's error."""
        spreads = np.sqrt(np.nanmean(self.misfit(x.tobytes())[0] ** 2, axis=1))
        return np.asarray(np.fmax(spreads, _UNDETERMINED * self.first_spreads(None)))

    def _weighed(self, x: FloatArray, spreads: FloatArray) -> tuple[FloatArray, FloatArray]:
        try:
            misfit, slopes = self.misfit(x.tobytes())
        except SimulationError:  # the search then tries a shorter step
            return np.full(self._present.sum(), np.nan), np.empty(0)
        return (misfit / spreads[:, None])[self._present], (slopes / spreads[:, None, None])[
            self._present
        ]

    def minimise(self, x: FloatArray, spreads: FloatArray) -> FloatArray:
        from scipy.optimize import least_squares

        low, high = self.unknowns.low, self.unknowns.high
        if (low == high).any():
            raise InputError(
                "The bounds of a free quantity are equal. Widen them, or do not free it."
            )
        if not all(np.isfinite(part).all() for part in self._weighed(x, spreads)):
            raise NoAnswerError("The model gives NaN or infinity at the guess. Try another guess=.")
        found = least_squares(
            lambda x: self._weighed(x, spreads)[0],
            x,
            lambda x: self._weighed(x, spreads)[1],
            bounds=(low, high),
            x_scale="jac",
            ftol=_TOLERANCE,
            xtol=_TOLERANCE,
            gtol=_TOLERANCE**1.5,
            max_nfev=_MAX_RUNS,
        )
        if not found.success:
            raise NoAnswerError(
                f"The fit has not settled after {_MAX_RUNS} runs. Give a closer guess=, or bounds."
            )
        return np.asarray(found.x)

    def _influence(self, jacobian: FloatArray) -> FloatArray:
        """Return how the estimates follow each weighed datum; a row for each datum."""
        lengths = np.linalg.norm(jacobian, axis=0)
        left, singular, right = np.linalg.svd(jacobian / np.where(lengths > 0, lengths, 1), False)
        if singular[-1] < _UNDETERMINED:
            pairs = zip(self.unknowns.labels, np.abs(right[-1]), strict=True)
            names = [repr(label) for label, share in pairs if share > _UNDETERMINED**0.5]
            fault = (
                f"cannot tell {' and '.join(names)} apart"
                if names[1:]
                else f"do not depend on {names[0]}"
            )
            raise NoAnswerError(f"The data {fault}. Free fewer quantities, or observe more.")
        return np.asarray((left / singular) @ right / lengths)

    def result(self, x: FloatArray, spreads: FloatArray, confidence: float) -> Fit:
        unknowns, (misfit, jacobian) = self.unknowns, self._weighed(x, spreads)
        influence, (series, column) = self._influence(jacobian), np.nonzero(self._present)
        squares, covariance = np.zeros(len(x)), np.zeros((len(x), len(x)))
        for number in range(len(self._series)):
            rows = np.flatnonzero(series == number)
            rows = rows[np.argsort(self._times[column[rows]], kind="stable")]
            data = (self._times[column[rows]], misfit[rows], jacobian[rows], influence[rows])
            half, part = error_bounds(*data, confidence)
            squares, covariance = squares + half**2, covariance + part
        ends = np.clip(x + np.outer([-1, 1], np.sqrt(squares)), unknowns.low, unknowns.high)
        covariance = covariance if covariance.diagonal().all() else influence.T @ influence
        deviations = np.sqrt(covariance.diagonal())
        # The search stays strictly inside the bounds, so one that is all but reached counts.
        near, reached = _AT_BOUND * np.fmax(np.abs(x), np.linalg.norm(influence, axis=0)), x
        for bound in (unknowns.low, unknowns.high):
            reached = np.where(np.abs(x - bound) <= near, bound, reached)
        options = self._options_at(reached)
        return Fit(
            free=dict(zip(unknowns.labels, reached.tolist(), strict=True)),
            intervals=dict(zip(unknowns.labels, map(tuple, ends.T.tolist()), strict=True)),
            confidence=confidence,
            correlation=covariance / np.outer(deviations, deviations),
            at_limit=unknowns.on_limits(reached),
            times=self._times,
            observed=self._series,
            residuals=dict(zip(self._series, -self.misfit(x.tobytes())[0], strict=True)),
            run=simulate(self._model, until=self._times.max(), **options),
            options=options,
        )
