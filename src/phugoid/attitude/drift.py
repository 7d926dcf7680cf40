"""How far an algorithm drifts from a motion that is known exactly."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from phugoid.attitude import integration
from phugoid.attitude.kinematics import POLE_MARGIN_DEG, Form, kinematics
from phugoid.attitude.motion import Motion
from phugoid.errors import InputError, NoAnswerError, PhugoidWarning
from phugoid.math import FloatArray
from phugoid.paths import PathAccess
from phugoid.world import rotations

if TYPE_CHECKING:
    import pandas

MAX_STEPS = 1_000_000
"""Every step is kept, so this bounds the memory."""

SAMPLED_METHODS = (
    *integration.FUNCTION_METHODS,
    *(f"rates_{name}" for name in integration.RATE_METHODS),
    *(f"increments_{name}" for name in integration.INCREMENT_METHODS),
)
"""The methods that `measure_drift` takes besides the engine's. They have no kinematic form."""

# A duration within this many steps of a whole number of them is that number.
_WHOLE = 1e-6


@dataclass(frozen=True, repr=False, eq=False)
class Drift(PathAccess):
    """The outcome of one method on one motion.

    Attributes
    ----------
    motion
        The true motion.
    method
        The name of the method.
    form
        The kinematic form; ``"quaternion"`` for each of `SAMPLED_METHODS`.
    times
        The ends of the steps, from 0, in s. Shape (N,).
    attitude
        Unit quaternions at those times, scalar first. Shape (N, 4).
    states
        What was integrated, as it stands: quaternions, matrices of shape (N, 3, 3), or angles.
    """

    motion: Motion
    method: str
    form: Form
    times: FloatArray
    attitude: FloatArray
    states: FloatArray

    @cached_property
    def errors(self) -> FloatArray:
        """The angle from the true attitude at each time, in rad."""
        return np.asarray(rotations.error_angle(self.motion.attitude(self.times), self.attitude))

    @property
    def max_error(self) -> float:
        """The largest of `errors`, in rad."""
        return float(self.errors.max())

    @cached_property
    def angle_errors(self) -> FloatArray:
        """Computed less true yaw, pitch and roll, in rad within (-pi, pi]. Shape (N, 3)."""
        true = rotations.to_euler(self.motion.attitude(self.times), axes=self.motion.axes)
        computed = rotations.to_euler(self.attitude, axes=self.motion.axes)
        difference = np.asarray(computed - true)
        whole_turns = np.ceil(difference / (2 * np.pi) - 0.5)
        return np.asarray(difference - 2 * np.pi * whole_turns)

    @property
    def final_defect(self) -> float | None:
        """At the end, the quaternion's norm less 1, or the largest entry of ``|C^T C - I|``.

        None for the Euler form, whose angles always make a rotation.
        """
        last = self.states[-1]
        if self.form == "quaternion":
            return float(np.linalg.norm(last) - 1)
        if self.form == "poisson":
            return float(abs(last.T @ last - np.eye(3)).max())
        return None

    def to_frame(self) -> pandas.DataFrame:
        """Return a table with a row for each of ``times``.

        Returns
        -------
        pandas.DataFrame
            ``time`` in s; and ``error``, ``yaw_error``, ``pitch_error`` and ``roll_error`` in rad.
        """
        import pandas

        return pandas.DataFrame(
            np.column_stack([self.times, self.errors, self.angle_errors]),
            columns=["time", "error", "yaw_error", "pitch_error", "roll_error"],
        )

    def __repr__(self) -> str:
        steps = len(self.times) - 1
        return f"<Drift of {self.method} in {steps} steps: at most {self.max_error:.4g} rad>"


def measure_drift(
    motion: Motion, method: str, *, duration: float, step: float, form: Form = "quaternion"
) -> Drift:
    """Integrate a motion's exact rates with a fixed step, and compare with its exact attitude.

    Parameters
    ----------
    motion
        Such as `Harmonic` or `Coning`.
    method
        One of the engine's, such as ``"rk4"``; or one of `SAMPLED_METHODS`, which are
        ``"magnus4"``, ``"magnus6"``, and the gyro algorithms on exact samples, such as
        ``"rates_spline6"`` or ``"increments_miller3"``.
    duration
        In s.
    step
        In s. If it does not divide the duration, the last one is shorter. At most a million are
        taken.
    form
        The `kinematics` that a method of the engine integrates: ``"quaternion"``, ``"poisson"`` or
        ``"euler"``.

    Returns
    -------
    Drift
        The attitudes and their errors, at the end of every step.

    Raises
    ------
    NoAnswerError
        If the Euler form meets a pole, or the method diverges.

    Examples
    --------
    Uncorrected for coning, increments drift by frequency³ step² sin²(half_angle) / 12 each second.

    >>> from math import pi
    >>> from phugoid.attitude import Coning
    >>> cone = Coning(half_angle=0.1, frequency=2 * pi)
    >>> drift = measure_drift(cone, "increments_plain", duration=1.0, step=0.01)
    >>> f"{drift.max_error:.1e}"
    '2.1e-05'
    """
    if not (duration > 0 and 0 < step < math.inf and duration / step <= MAX_STEPS + _WHOLE):
        raise InputError(
            f"A duration of {duration:g} s in steps of {step:g} s cannot be run: both must be "
            f"positive, and make at most {MAX_STEPS} steps."
        )
    step_count = max(math.ceil(duration / step - _WHOLE), 1)
    times = np.append(step * np.arange(step_count), duration)
    if method in SAMPLED_METHODS:
        attitude = _integrate_exact_samples(motion, method, times)
        return Drift(motion, method, "quaternion", times, attitude, attitude)
    states = _simulate_states(motion, method, form, times, step)
    attitude = _attitudes_of(states, form, motion.axes)
    if not np.isfinite(attitude).all():
        raise NoAnswerError(f"{method} diverges at a step of {step:g} s. Use a shorter one.")
    return Drift(motion, method, form, times, attitude, states)


def _integrate_exact_samples(motion: Motion, name: str, times: FloatArray) -> FloatArray:
    kind, _, method = name.partition("_")
    start = np.asarray(motion.attitude(0.0))
    with warnings.catch_warnings(action="ignore", category=PhugoidWarning):  # the units are right
        if kind == "rates":
            rates = np.asarray(motion.rates(times))
            found = integration.integrate_rates(times, rates, initial=start, method=method)
        elif kind == "increments":
            turns = motion.increments(times)
            found = integration.integrate_increments(times, turns, initial=start, method=method)
        else:
            found = integration.integrate_function(times, motion.rates, initial=start, method=name)
    return np.asarray(found.as_quat(scalar_first=True))


def _simulate_states(
    motion: Motion, method: str, form: Form, times: FloatArray, step: float
) -> FloatArray:
    from phugoid.engine import simulate  # slow to load, and a gyro's log does not need it

    run = simulate(kinematics(motion, form), until=float(times[-1]), method=method, step=step)
    if run.events:
        raise NoAnswerError(
            f"Pitch comes within {POLE_MARGIN_DEG:g}° of the vertical at t = {run.end_time:.4g} s, "
            "where Euler angles have no finite rates. Use the quaternion form."
        )
    history = run.at(times)
    if form == "euler":
        return np.asarray(history["angles"])
    if form == "poisson":
        return np.asarray(history["matrix"]).reshape(-1, 3, 3)
    return np.asarray(history["quaternion"])


def _attitudes_of(states: FloatArray, form: Form, axes: rotations.Axes) -> FloatArray:
    """Return the unit quaternions nearest to the states of a kinematic form."""
    if form == "euler":
        return np.asarray(rotations.from_euler(states, axes=axes))
    if form == "poisson":
        left, _, right = np.linalg.svd(states)  # their product is the nearest rotation
        return np.asarray(rotations.from_matrix(left @ right))
    largest = abs(states).max(axis=1, keepdims=True)  # the norm of a diverging one may overflow
    return np.asarray(rotations.normalize(states / largest))
