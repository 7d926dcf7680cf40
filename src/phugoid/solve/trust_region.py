"""The default root finder: Newton's method in a trust region, within bounds, for many cases.

Where Newton's step is too long or does not exist, it is bent towards steepest descent (Moré, The
Levenberg-Marquardt algorithm: implementation and theory, 1978). No case affects another.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from phugoid.math import FloatArray, Value
from phugoid.solve.status import RootStatus

Cases: TypeAlias = NDArray[np.intp]
Evaluate: TypeAlias = Callable[[FloatArray, Cases], tuple[FloatArray, FloatArray]]
"""From the unknowns of some cases, and their numbers, to residuals and Jacobians."""

_Manner: TypeAlias = Literal["plain", "wary", "leaping"]
"""Restarts take turns. A wary one keeps off flat ground, as beyond a table that holds its end
value; a leaping one takes its first steps in full, uphill or not, to get out of a false valley."""

EPSILON = float(np.finfo(float).eps)
TOLERANCE = 1e-10
MAX_ITERATIONS = 100

_STATUSES = np.array(list(RootStatus))
_CODE = {status: code for code, status in enumerate(RootStatus)}
# The search aims at this share of an unknown's scale, in case the unknown is far smaller than that.
_FINE = 1e-4
# A step that promises less than this share of the squared residual is not worth taking.
_LEAST_PROMISE = 1e-9
# Shares of the promised gain below which the region shrinks, and above which it grows.
_POOR_GAIN, _GOOD_GAIN = 0.25, 0.75
# Further starts, in units of each unknown's size, for cases that fail from the guess.
_RESTART_SHIFTS = (0.1, -0.3, 1.0, -1.0, 3.0, -3.0, 10.0, -10.0)
_LEAPS = 12
# A share of an unknown's size that is far above the tolerance, and below any feature of a model.
_BESIDE = 1e-6
_DAMPING_PASSES = 6
# No scaled column is longer than one, so if they span this volume no singular value is tiny.
_FAIR_VOLUME = 1e-8


@dataclass(frozen=True)
class Search:
    """Equations and limits.

    Attributes
    ----------
    low, high, scale
        For each unknown: its bounds, and the size below which its errors count as absolute.
    tolerance
        An equation is met if changing the unknowns by this share of their size would explain its
        residual. So the equations' units do not matter.
    noise
        From the unknowns of some cases, and their numbers, to residuals that are mere rounding.
    accepted
        Called with the unknowns and residuals of the cases that have just moved.
    restarts
        Whether to try other starts, which is futile if only the root near the guess is wanted.
    """

    evaluate: Evaluate
    low: FloatArray
    high: FloatArray
    scale: FloatArray
    tolerance: float = TOLERANCE
    max_iterations: int = MAX_ITERATIONS
    noise: Callable[[FloatArray, Cases], FloatArray] | None = None
    accepted: Callable[[FloatArray, FloatArray], object] | None = None
    restarts: bool = True


@dataclass
class Found:
    """The best point of each case. ``misses`` are the residuals made free of units."""

    x: FloatArray
    residuals: FloatArray
    weights: FloatArray
    codes: NDArray[np.intp]
    iterations: NDArray[np.intp]

    @property
    def status(self) -> NDArray[np.str_]:
        return _STATUSES[self.codes]

    @property
    def misses(self) -> FloatArray:
        return np.asarray(np.nan_to_num(np.abs(self.residuals), nan=np.inf) * self.weights)

    def carry_on(self, rows: Cases, later: "Found") -> None:
        """Take over the results of a search that went on from some rows."""
        later.iterations += self.iterations[rows]
        for name, values in vars(later).items():
            getattr(self, name)[rows] = values


def default_scale(low: FloatArray, high: FloatArray) -> FloatArray:
    """Return one for each unknown, or the width of its bounds if that is less."""
    return np.where(high > low, np.minimum(high - low, 1.0), 1.0)


def find_roots(search: Search, guess: FloatArray) -> Found:
    """Solve from a row of ``guess`` for each case; where that fails, from a few other starts."""
    with np.errstate(all="ignore"):
        guess = np.clip(guess, search.low, search.high)
        best = _descend(search, guess, np.arange(len(guess)))
        _leave_poles(search, guess, best)
        for attempt in range(len(_RESTART_SHIFTS) * search.restarts):
            # A limit is a believable reason for failure, so it is challenged only once.
            settled = _CODE[RootStatus.AT_LIMIT if attempt else RootStatus.CONVERGED]
            cases = np.flatnonzero(best.codes > settled)
            if not cases.size:
                break
            start = _restart(search, guess[cases], attempt)
            other = _descend(search, start, cases, "leaping" if attempt % 2 else "wary")
            other.weights = best.weights[cases]
            closer = _squared(other.misses) < 0.5 * _squared(best.misses[cases])
            better = closer | (other.codes == _CODE[RootStatus.CONVERGED])
            best.iterations[cases] += other.iterations
            for name in ("x", "residuals", "codes"):
                getattr(best, name)[cases[better]] = getattr(other, name)[better]
    return best


def beside(x: FloatArray, scale: FloatArray, low: FloatArray, high: FloatArray) -> FloatArray:
    """Return a point within the bounds, near enough to tell a root at ``x`` from a pole."""
    step = _BESIDE * np.maximum(np.abs(x), scale)
    return np.clip(np.where(x + step > high, x - step, x + step), low, high)


def _leave_poles(search: Search, guess: FloatArray, best: Found) -> None:
    """Start again beside a guess that sits on a pole, whose slope explains any residual."""
    stayed = (np.abs(best.x - guess) <= _BESIDE * _sizes(search, guess)).all(axis=1)
    cases = np.flatnonzero(stayed & (best.codes == _CODE[RootStatus.CONVERGED]))
    if (cases := cases[best.residuals[cases].any(axis=1)]).size:
        start = beside(best.x[cases], search.scale, search.low, search.high)
        poles = falls_away(best.residuals[cases], search.evaluate(start, cases)[0])
        if poles.any():
            best.carry_on(cases[poles], _descend(search, start[poles], cases[poles]))


def falls_away(residuals: FloatArray, near: FloatArray) -> Value:
    """Say whether residuals are far smaller `beside` a point. Beside a root they are larger."""
    return np.abs(near).max(axis=-1) < _BESIDE**0.5 * np.abs(residuals).max(axis=-1)


def _restart(search: Search, guess: FloatArray, attempt: int) -> FloatArray:
    """Return another start. Unknowns move unequally, which breaks any symmetry of the guess."""
    uneven = np.random.default_rng(attempt).random(guess.shape[1])
    shifted = guess + _RESTART_SHIFTS[attempt] * (0.5 + uneven) * _sizes(search, guess)
    inside = search.low + (search.high - search.low) * (uneven if attempt else 0.5)
    return np.clip(np.where(np.isfinite(inside), inside, shifted), search.low, search.high)


def _sizes(search: Search, x: FloatArray, share: float = 1.0) -> FloatArray:
    return np.maximum(np.abs(x), share * search.scale)


def _times(matrices: FloatArray, vectors: FloatArray) -> FloatArray:
    return np.asarray(np.einsum("cij,cj->ci", matrices, vectors))


def _squared(vectors: FloatArray) -> FloatArray:
    """Return the squared length along the second axis."""
    return np.asarray(np.einsum("ci...,ci...->c...", vectors, vectors))


def _quick(rows: Cases, count: int) -> Cases | slice:
    """Return an index of rising rows that copies nothing if they are all there are."""
    return slice(None) if len(rows) == count else rows


def _evaluate(search: Search, x: FloatArray, cases: Cases) -> tuple[FloatArray, FloatArray]:
    residuals, jacobian = search.evaluate(x, cases)
    return residuals.copy(), np.where(np.isfinite(jacobian), jacobian, 0.0)


def _descend(search: Search, start: FloatArray, cases: Cases, manner: _Manner = "plain") -> Found:
    x = start.copy()
    f, jacobian = _evaluate(search, x, cases)
    noise = np.zeros_like(f) if search.noise is None else search.noise(x, cases)
    first_reach = _times(np.abs(jacobian), _sizes(search, x)) + noise / search.tolerance
    first_reach[first_reach == 0] = 1.0
    codes = np.full(len(x), _CODE[RootStatus.ITERATION_LIMIT])
    found = Found(x, f, 1 / first_reach, codes, np.zeros(len(x), np.intp))

    def excess(chosen: Cases, share: float) -> FloatArray:
        rows = _quick(chosen, len(x))
        # The first reach caps the present one, which grows without bound near a pole.
        reach = _times(np.abs(jacobian[rows]), _sizes(search, x[rows], share))
        allowed = search.tolerance * np.minimum(reach, first_reach[rows]) + 8 * EPSILON * reach
        return np.asarray(np.abs(f[rows]) - allowed)

    def met(chosen: Cases, share: float) -> Value:
        return (excess(chosen, share) <= noise[_quick(chosen, len(x))]).all(axis=1)

    codes[~np.isfinite(f).all(axis=1)] = _CODE[RootStatus.NON_FINITE]
    radius, metric = np.full(len(x), np.inf), np.zeros_like(x)
    live = np.flatnonzero(codes != _CODE[RootStatus.NON_FINITE])
    for iteration in range(search.max_iterations):
        live = live[~met(live, _FINE)]
        if not live.size:
            break
        at = _quick(live, len(x))
        weights = found.weights[at]
        miss, slope = f[at] * weights, jacobian[at] * weights[:, :, None]
        metric[at] = np.maximum(metric[at], np.sqrt(_squared(slope)))
        trial = _bounded_step(search, x[at], miss, slope, metric[at], radius[at])
        step, cost = trial - x[at], _squared(miss)
        promise = cost - _squared(miss + _times(slope, step))
        new_f, new_jacobian = _evaluate(search, trial, cases[at])
        gain = cost - _squared(new_f * weights)
        if manner == "leaping" and iteration < _LEAPS:
            gain[np.isfinite(gain)] = np.inf
        elif manner == "wary":
            gain[_flattens(jacobian[at], new_jacobian) & (gain < cost)] = 0.0
        good, length = gain > 0, np.sqrt(_squared(step * metric[at]))
        grown = np.maximum(radius[at], 2 * length * (gain > _GOOD_GAIN * promise))
        radius[at] = np.where(good & (gain > _POOR_GAIN * promise), grown, length / (4 - 2 * good))
        moved, kept = _quick(live[good], len(x)), _quick(np.flatnonzero(good), len(good))
        x[moved], f[moved], jacobian[moved] = trial[kept], new_f[kept], new_jacobian[kept]
        found.iterations[at] += 1
        if search.accepted:
            search.accepted(trial[kept], new_f[kept])
        ended = ~(np.abs(promise) > _LEAST_PROMISE * cost)
        if not good.all():
            ended |= ~good & met(live, 1.0)
        codes[live[ended]] = _CODE[RootStatus.STALLED]
        live = live[~ended]
    limited = ((x <= search.low) | (x >= search.high)).any(axis=1)
    codes[limited & (codes != _CODE[RootStatus.NON_FINITE])] = _CODE[RootStatus.AT_LIMIT]
    left = excess(np.arange(len(x)), 1.0)
    converged = (left <= noise).all(axis=1)
    codes[converged] = _CODE[RootStatus.CONVERGED]
    if search.noise and (rows := np.flatnonzero(converged & (left > 0).any(axis=1))).size:
        # The terms, and so their rounding, may have been far larger at the start.
        rows = rows[(left[rows] > search.noise(x[rows], cases[rows])).any(axis=1)]
        if (rows := rows[found.iterations[rows] > 0]).size:
            rest = replace(search, max_iterations=search.max_iterations - 1)
            found.carry_on(rows, _descend(rest, x[rows], cases[rows]))
    return found


def _flattens(old: Value, new: Value) -> Value:
    """Say whether an equation or an unknown has lost all its slope."""
    rows, columns = ((old.any(axis) & ~new.any(axis)).any(axis=1) for axis in (2, 1))
    return rows | columns


def _bounded_step(
    search: Search,
    x: FloatArray,
    miss: FloatArray,
    slope: FloatArray,
    metric: FloatArray,
    radius: FloatArray,
) -> FloatArray:
    """Return the next point. An unknown that meets a bound stays there, and the others adapt."""
    units = np.where(metric > 0, 1 / metric, 0.0)
    uphill = _times(slope.swapaxes(1, 2), miss)
    units[((x <= search.low) & (uphill > 0)) | ((x >= search.high) & (uphill < 0))] = 0.0
    wanted = x + units * _step(slope * units[:, None, :], miss, radius)
    trial = np.clip(wanted, search.low, search.high)
    cut = trial != wanted
    if (rows := np.flatnonzero(cut.any(axis=1))).size:
        pinned, units = np.where(cut, trial, x)[rows], np.where(cut, 0.0, units)[rows]
        left = miss[rows] + _times(slope[rows], pinned - x[rows])
        step = units * _damped_step(slope[rows] * units[:, None, :], left, radius[rows])
        trial[rows] = np.clip(pinned + step, search.low, search.high)
    return trial


def _step(slope: FloatArray, miss: FloatArray, radius: FloatArray) -> FloatArray:
    """As `_damped_step`, but far quicker where Newton's own step is sound and short enough."""
    # Gram-Schmidt on the columns and the miss together is stable without pivoting (Björck, 1967).
    columns, count = np.vstack([slope.T, -miss.T[None]]).copy(order="C"), slope.shape[2]
    triangle = np.zeros((count, count + 1, len(slope)))
    for k in range(count):
        products = (columns[k] * columns[k:]).sum(axis=1)
        triangle[k, k:] = products / products[0]
        columns[k + 1 :] -= triangle[k, k + 1 :, None] * columns[k]
    for k in range(count - 1, 0, -1):
        triangle[:k, count] -= triangle[:k, k] * triangle[k, count]
    step = triangle[:, count].T
    volume = np.sqrt(np.square(columns[:count]).sum(axis=1).prod(axis=0))
    hard = ~((volume > _FAIR_VOLUME) & (np.sqrt(_squared(step)) <= radius))
    if hard.any():
        step[hard] = _damped_step(slope[hard], miss[hard], radius[hard])
    return step


def _damped_step(slope: FloatArray, miss: FloatArray, radius: FloatArray) -> FloatArray:
    """Minimise ``|miss + slope @ step|`` over steps of at most about ``radius``."""
    left, singular, right = np.linalg.svd(np.nan_to_num(slope), full_matrices=False)
    usable = singular > 8 * EPSILON * singular[:, :1]
    pull = -(left * miss[:, :, None]).sum(axis=1) * singular * usable
    squares = np.where(usable, np.square(singular), 1.0)
    for _ in range(_DAMPING_PASSES):
        parts = np.square(pull / squares)
        length = np.sqrt(parts.sum(axis=1))
        if not (long := length > 1.1 * radius).any():
            break
        damping = (length / radius - 1) * length**2 / (parts / squares).sum(axis=1)
        squares = squares + np.where(long, damping, 0.0)[:, None]
    return np.asarray((right * (pull / squares)[:, :, None]).sum(axis=1))
