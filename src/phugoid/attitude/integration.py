"""Attitude from a gyro's rates or angle increments, or from a rate given as a function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np

from phugoid.attitude import loops, steps
from phugoid.attitude.samples import (
    MAX_GAP,
    SampleError,
    as_times,
    as_vectors,
    median_step,
    refuse_jumps,
    warn_of_units,
)
from phugoid.display import described
from phugoid.errors import InputError, unknown_name
from phugoid.math import FloatArray, Value
from phugoid.world.rotations import exponential, normalize

if TYPE_CHECKING:
    from scipy.spatial.transform import Rotation

RATE_METHODS = ("spline6", "spline4", "linear", "hold")
INCREMENT_METHODS = ("spline6", "spline4", "previous", "plain", *steps.GROUP_SIZES)
FUNCTION_METHODS = ("magnus6", "magnus4")

# Steps worked on at a time, to stay in the processor's cache. Every group size divides it.
_CHUNK = 15_360
# In median steps. The rules for groups of increments lose their order on steps more uneven.
_EVEN = 0.01
# Quaternions typed to three decimals pass; angles typed in their place do not.
_UNIT_LENGTH = 0.01


def integrate_rates(
    times: Value,
    body_rates: Value,
    *,
    initial: Rotation | Sequence[float] | None = None,
    method: str = "spline6",
    max_gap: float = MAX_GAP,
) -> Rotation:
    """Return the attitude at each time, from rates sampled at those instants.

    Parameters
    ----------
    times
        Rising stamps in seconds, evenly spaced or not. Shape (N,).
    body_rates
        In rad/s, in body axes. Shape (N, 3).
    initial
        The attitude at the first stamp: a `Rotation`, or a quaternion with the scalar first.
    method
        ``"spline6"`` or ``"spline4"`` (a spline, then a Magnus method of that order), ``"linear"``
        or ``"hold"``.
    max_gap
        A gap in the stamps that lasts longer, in seconds, is refused.

    Raises
    ------
    SampleError
        For a stamp that repeats, goes back or jumps, and for a value that is not finite.
    """
    _check_method(method, RATE_METHODS)
    times = as_times(times)
    rates = as_vectors(body_rates, "body_rates", len(times))
    return _rotation(_integrate(times, rates, method, _quaternion(initial), max_gap))


def integrate_increments(
    times: Value,
    increments: Value,
    *,
    initial: Rotation | Sequence[float] | None = None,
    method: str = "spline6",
    max_gap: float = MAX_GAP,
) -> Rotation:
    """Return the attitude at each time, from the integrals of the rate over the steps.

    Parameters
    ----------
    increments
        In radians, in body axes. Shape (N - 1, 3), one for each step; or (N, 3), each for the step
        that ends at its stamp, so that the first is not used.
    method
        ``"spline6"``, ``"spline4"``, ``"previous"`` (Savage), or ``"plain"``, which is the one for
        a device that has already corrected for coning. On even steps also ``"two_sample"``,
        ``"miller3"``, and ``"compressed3"`` to ``"compressed5"`` (Ignagni).
    times, initial, max_gap
        As for `integrate_rates`.
    """
    _check_method(method, INCREMENT_METHODS)
    times = as_times(times)
    given = as_vectors(increments, "increments", len(times) - 1, len(times))
    per_step = given[len(given) + 1 - len(times) :]
    return _rotation(_integrate(times, per_step, method, _quaternion(initial), max_gap))


def integrate_function(
    times: Value,
    body_rate: Callable[[FloatArray], Value],
    *,
    initial: Rotation | Sequence[float] | None = None,
    method: str = "magnus6",
) -> Rotation:
    """Return the attitude at each time, taking one Magnus step from each to the next.

    ``body_rate`` takes an array of M times and returns rates of shape (M, 3). ``method`` is
    ``"magnus6"`` or ``"magnus4"``; ``initial`` is as for `integrate_rates`.
    """
    _check_method(method, FUNCTION_METHODS)
    times = as_times(times)

    def turns(first: int, end: int) -> FloatArray:
        lengths = np.diff(times[first : end + 1])
        rates = [
            as_vectors(body_rate(times[first:end] + node * lengths), "body_rate(t)", end - first)
            for node in loops.GAUSS_NODES[int(method[-1])]
        ]
        return np.asarray(exponential(steps.magnus(lengths, np.array(rates))))

    return _rotation(_accumulate(_quaternion(initial), len(times) - 1, turns))


class AttitudeStream:
    """Integrates a log that arrives in chunks, with the same result as the whole.

    Rates are integrated by ``"linear"`` and increments by ``"previous"`` or, if the device has
    ``corrected`` them for coning, by ``"plain"``: splines would have to look ahead. Any step
    longer than ``max_gap`` seconds is refused.
    """

    def __init__(
        self,
        kind: Literal["rates", "increments"] = "rates",
        *,
        initial: Rotation | Sequence[float] | None = None,
        corrected: bool = False,
        max_gap: float = MAX_GAP,
    ) -> None:
        if kind not in ("rates", "increments"):
            raise unknown_name("kind of samples", kind, ("rates", "increments"))
        self._method = "linear" if kind == "rates" else "plain" if corrected else "previous"
        self._attitude, self._max_gap = _quaternion(initial), max_gap
        self._times, self._values = np.empty(0), np.empty((0, 3))  # the last two samples

    def add(self, times: Value, values: Value) -> Rotation:
        """Return the attitude at each of some further stamps, given one row of values for each.

        The stream's very first increment ends at its first stamp, and is not used. A chunk that is
        refused leaves the stream as it was.
        """
        if not np.size(times):
            return _rotation(np.empty((0, 4)))
        kept, new = len(self._times), as_times(times)
        values = np.vstack([self._values, as_vectors(values, "values", len(new))])
        try:
            times = as_times(np.concatenate([self._times, new]))
            refuse_jumps(times, 0.0, self._max_gap)
        except SampleError as error:
            raise SampleError(error.index - kept, error.problem) from None
        log = _Log(times, values if self._method == "linear" else values[1:], self._method, 0.0)
        done = max(kept - 1, 0)
        attitudes = _accumulate(
            self._attitude, len(times) - 1 - done, lambda a, b: log.turns(a + done, b + done)
        )
        warn_of_units(log.largest_rate, log.largest_turn)
        self._attitude, self._times, self._values = attitudes[-1].copy(), times[-2:], values[-2:]
        return _rotation(attitudes[-len(new) :])

    def __repr__(self) -> str:
        time = self._times[-1] if len(self._times) else None
        scalar_first = np.roll(self._attitude, 1)
        return described(self, method=self._method, time=time, quaternion=scalar_first)


def still_bias(times: Value, body_rates: Value, start: float, end: float) -> FloatArray:
    """Return the mean rate between two times at which the sensor lay still, in rad/s."""
    times = as_times(times)
    still = as_vectors(body_rates, "body_rates", len(times))[(times >= start) & (times <= end)]
    if len(still) < 2:
        raise InputError(
            f"The still interval from {start:g} to {end:g} s holds fewer than two samples. The log "
            f"runs from {times[0]:g} to {times[-1]:g} s."
        )
    return np.asarray(still.mean(axis=0))


class _Log:
    """Checked samples: one rate for each stamp, or one increment for each step."""

    def __init__(self, times: FloatArray, values: FloatArray, method: str, usual: float) -> None:
        self.times, self.values, self.method, self.usual_step = times, values, method, usual
        self.largest_rate = self.largest_turn = 0.0

    def turns(self, first: int, end: int) -> FloatArray:
        """Return the quaternions of the steps from stamp ``first`` to stamp ``end``."""
        method, increments = self.method, len(self.values) < len(self.times)
        reach = steps.OVERLAP if method.startswith("spline") else int(method == "previous")
        start = max(first - reach, 0)
        times = self.times[start : end + reach + 1]
        values, lengths = self.values[start : start + len(times) - increments], np.diff(times)
        sizes = np.sqrt(np.einsum("ij,ij->i", values, values))
        rates, angles = (sizes / lengths, sizes) if increments else (sizes, sizes[:-1] * lengths)
        self.largest_rate = max(self.largest_rate, rates.max())
        self.largest_turn = max(self.largest_turn, angles.max())
        match method:
            case "spline4" | "spline6":
                order = int(method[-1])
                vectors = steps.splined(
                    times, values, order, self.usual_step, increments=increments
                )
            case "linear":
                vectors = steps.linear(lengths, values[:-1], values[1:])
            case "hold":
                vectors = lengths[:, None] * values[:-1]
            case "previous":
                vectors = steps.previous(lengths, values)
            case "plain":
                vectors = values
            case _:
                if (uneven := abs(lengths / self.usual_step - 1) > _EVEN).any():
                    problem = f"{method} needs even steps, and this one is not. Use spline6."
                    raise SampleError(first + int(uneven.argmax()) + 1, problem)
                return steps.grouped(values, method)
        return np.asarray(exponential(vectors[first - start : end - start]))


def _integrate(
    times: FloatArray, values: FloatArray, method: str, initial: FloatArray, max_gap: float
) -> FloatArray:
    log = _Log(times, values, method, median_step(times))
    refuse_jumps(times, log.usual_step, max_gap)
    attitudes = _accumulate(initial, len(times) - 1, log.turns)
    warn_of_units(log.largest_rate, log.largest_turn)
    return attitudes


def _accumulate(
    initial: FloatArray, count: int, turns: Callable[[int, int], FloatArray]
) -> FloatArray:
    """Return the attitudes, with the scalar last. Their length drifts only by rounding."""
    attitudes = np.empty((count + 1, 4))
    attitudes[0] = initial
    for first in range(0, count, _CHUNK):
        end = min(first + _CHUNK, count)
        chunk = np.ascontiguousarray(turns(first, end).T)
        loops.for_length(loops.chain, count)(chunk, attitudes[first : end + 1])
    return attitudes


def _check_method(method: str, known: Sequence[str]) -> None:
    if method not in known:
        raise unknown_name("method for this kind of input", method, known)


def _quaternion(initial: Rotation | Sequence[float] | None) -> FloatArray:
    """Return a starting attitude with the scalar last."""
    if initial is None:
        return np.array([0.0, 0.0, 0.0, 1.0])
    given = initial.as_quat(scalar_first=True) if hasattr(initial, "as_quat") else initial
    quaternion = np.ravel(given)
    if (
        quaternion.shape != (4,)
        or quaternion.dtype.kind not in "iuf"
        or not abs(np.linalg.norm(quaternion) - 1) < _UNIT_LENGTH
    ):
        raise InputError(
            "The initial attitude must be one Rotation, or a quaternion of length 1 with the "
            f"scalar first, not {given!r:.80}."
        )
    return np.asarray(np.roll(normalize(quaternion), -1))


def _rotation(quaternions: FloatArray) -> Rotation:
    from scipy.spatial.transform import Rotation

    return Rotation.from_quat(quaternions)
