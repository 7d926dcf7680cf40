"""Figures of a linear system's response, from its exact solution instead of a grid."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from phugoid.display import fields_repr
from phugoid.errors import InputError, NoAnswerError
from phugoid.math import FloatArray
from phugoid.stability.linear.matrices import as_matrices
from phugoid.stability.linear.roots import root_verdict
from phugoid.stability.linear.transfer import TimeConstantForm, stable_form
from phugoid.stability.verdicts import positive

# After this many time constants a mode is below rounding, even if repeated several times.
_LIFETIME = 45.0
# The fastest living mode turns by this angle in a step of the grid that brackets zeros.
_STEP_ANGLE = 0.2
_MOST_POINTS = 3_000_000
_HALVINGS = 48
# An overshoot below this share of the final value is rounding.
_NOISE = 1e-12


class FreeMotion:
    """The motion e^(At)·start of a stable system, until it has died away."""

    def __init__(self, A: FloatArray, start: FloatArray) -> None:
        from scipy.linalg import expm

        self.A, self.start, self._expm = A, start, expm
        roots = np.linalg.eigvals(A)
        lives = _LIFETIME / -roots.real
        self.end = float(lives.max())
        self._stretches: list[tuple[float, float, FloatArray]] = []
        time = 0.0
        for end in np.unique(lives):
            count = math.ceil((end - time) * np.abs(roots[lives >= end]).max() / _STEP_ANGLE)
            if count > _MOST_POINTS:
                raise NoAnswerError(
                    "A mode is so lightly damped that it lasts over 100 000 cycles, too many to "
                    "follow. Treat it as undamped."
                )
            step, states = (end - time) / count, self.at(time)[None]
            while len(states) <= count:
                later = states[: count + 1 - len(states)] @ expm(A * step * len(states)).T
                states = np.vstack([states, later])
            self._stretches.append((time, step, states))
            time = end

    def at(self, time: float) -> FloatArray:
        return np.asarray(self._expm(self.A * time) @ self.start)

    def zeros(self, row: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the times at which row·x changes sign, and the states there."""
        all_times, all_states = [], []
        for first, step, grid in self._stretches:
            above = grid @ row > 0
            before = np.flatnonzero(above[:-1] != above[1:])
            times, states = first + step * before, grid[before]
            # All brackets are equally wide, so one exponential halves them all.
            for width in step / 2.0 ** np.arange(1, _HALVINGS if before.size else 0):
                middle = states @ self._expm(self.A * width).T
                short = (middle @ row > 0) == above[before]
                times, states = times + width * short, np.where(short[:, None], middle, states)
            all_times.append(times)
            all_states.append(states)
        return np.concatenate(all_times), np.vstack(all_states)

    def time_of(self, row: FloatArray, level: float, early: float, late: float) -> float:
        """Return when row·x passes a level, on a stretch where it is monotone."""
        side = row @ self.at(early) > level
        for _ in range(_HALVINGS + 12):
            middle = (early + late) / 2
            stays = (row @ self.at(middle) > level) == side
            early, late = (middle, late) if stays else (early, middle)
        return float(late)


@dataclass(frozen=True)
class StepQuality:
    """Figures of a step response h(t), in terms of its relative error e = h/K − 1.

    Attributes
    ----------
    final_value
        The gain K.
    overshoot, peak_time
        The greatest e, as a fraction, and its time. The time is None without overshoot.
    undershoot
        The greatest excursion the wrong way, as a fraction of K.
    first_reach_time
        When h first equals K; None if it never does.
    settling_time, oscillation_count
        When e last leaves the band, and the number of peaks above K before then.
    error_integral, squared_error_integral
        The handbook's I1 = −∫e dt and I2 = ∫e² dt, in seconds.
    """

    final_value: float
    overshoot: float
    undershoot: float
    peak_time: float | None
    first_reach_time: float | None
    settling_time: float
    oscillation_count: int
    error_integral: float
    squared_error_integral: float

    __repr__ = fields_repr


def step_quality(
    system: Any, *, input: str | None = None, output: str | None = None, band: float = 0.05
) -> StepQuality:
    """Measure the step response of a linear system, or of ``(numerator, denominator)``.

    Raises
    ------
    NoAnswerError
        If the response is unstable, integrates, or returns to zero.
    """
    from scipy.linalg import solve_continuous_lyapunov

    if not _NOISE < positive("band", band) < 1:
        raise InputError(f"band is a fraction of the final value, such as 0.05, not {band:g}.")
    form = stable_form(system, input, output)
    if form.integrators < 0 or form.gain == 0:
        raise NoAnswerError("The response returns to zero, so nothing is measured against it.")
    A, start, row = _error_system(form)
    if not A.size:
        return StepQuality(form.gain, 0.0, 0.0, None, 0.0, 0.0, 0, 0.0, 0.0)
    motion = FreeMotion(A, start)
    turns, states = motion.zeros(row @ A)
    # The error is monotone between these times.
    times = np.concatenate([[0.0], turns, [motion.end]])
    errors = np.concatenate([[row @ start], states @ row, [0.0]])
    errors[np.abs(errors) <= _NOISE] = 0.0
    peak, reach, settling = int(errors.argmax()), None, 0.0
    if errors[0] == 0:
        reach = 0.0
    elif (across := np.flatnonzero(errors * errors[0] < 0)).size:
        reach = motion.time_of(row, 0.0, *times[across[0] - 1 : across[0] + 1])
    if (outside := np.flatnonzero(np.abs(errors) > band)).size:
        last = outside[-1]
        settling = motion.time_of(row, math.copysign(band, errors[last]), *times[last : last + 2])
    crests = (states @ (row @ A @ A) < 0) & (errors[1:-1] > 0) & (turns < settling) & (turns > 0)
    wrong_way = float(-1 - errors.min())
    return StepQuality(
        final_value=form.gain,
        overshoot=float(errors[peak]),
        undershoot=wrong_way if wrong_way > _NOISE else 0.0,
        peak_time=float(times[peak]) if errors[peak] > 0 else None,
        first_reach_time=reach,
        settling_time=settling,
        oscillation_count=int(crests.sum()),
        error_integral=float(row @ np.linalg.solve(A, start)),
        squared_error_integral=float(
            start @ solve_continuous_lyapunov(A.T, -np.outer(row, row)) @ start
        ),
    )


def _error_system(form: TimeConstantForm) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return A, start and row such that e(t) = row·e^(At)·start, the inverse of (Y/K − 1)/s."""
    from scipy.linalg import companion, matrix_balance

    above, below = form.polynomials()
    if len(above) > len(below):
        raise NoAnswerError("The response starts with an impulse: it has more zeros than poles.")
    if len(below) == 1:
        return np.zeros((0, 0)), np.zeros(0), np.zeros(0)
    row = np.polysub(above / form.gain, below)[:-1] / below[0]
    with np.errstate(invalid="ignore"):  # SciPy casts huge scales for a permutation not used here
        A, (scale, _) = matrix_balance(companion(below), permute=False, separate=True)
    return A, np.eye(len(A))[0] / scale, row * scale


def worst_case_gains(system: Any) -> FloatArray:
    """Return the most that an input within ±1 can move each output from rest, by output and input.

    This is |D| + ∫|impulse response| dt. A bang-bang input approaches it, and it exceeds the peak
    of the frequency response.
    """
    matrices = as_matrices(system)
    if (verdict := root_verdict(matrices)).conclusion != "stable":
        raise NoAnswerError(f"Only a stable system has a bounded response. This one is {verdict}")
    gains = np.abs(matrices.D)
    for column, start in enumerate(matrices.B.T if matrices.A.size else []):
        motion = FreeMotion(matrices.A, start)
        for line, row in enumerate(matrices.C):
            states = np.vstack([start, motion.zeros(row)[1], 0 * start])
            integrals = states @ np.linalg.solve(matrices.A.T, row)
            gains[line, column] += np.abs(np.diff(integrals)).sum()
    return gains
