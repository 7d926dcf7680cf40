"""The two loops that NumPy cannot vectorise, and the formulas inside them.

They are plain Python, run as such on a short log and compiled by Numba for a long one. Numba
notices a change only in the file of the loop that it has cached, so the stages stay in this one.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from phugoid.math import FloatArray
from phugoid.world.rotations import hamilton

Triple: TypeAlias = Any
"""The x, y and z of a vector: three numbers, or three arrays."""

GAUSS_NODES = {
    4: 0.5 + math.sqrt(3) / 6 * np.array([-1, 1]),
    6: 0.5 + math.sqrt(15) / 10 * np.array([-1, 0, 1]),
}
"""Where in a step the Magnus method of each order needs the rate."""

MAGNUS_TERMS = {
    4: np.array([[1, 1], [-1, 1]]) * [[1 / 2], [math.sqrt(3)]],
    6: np.array([[0, 1, 0], [-1, 0, 1], [1, -2, 1]]) * [[1], [math.sqrt(15) / 3], [10 / 3]],
}
"""Turns the rates at those nodes, times the step, into the method's arguments."""

# Up to this many stamps the interpreter is done before Numba would have loaded.
_FEW_STAMPS = 500


def for_length(loop: Callable[..., None], stamps: int) -> Callable[..., None]:
    """Return a loop in the form that is faster for so many stamps."""
    return loop if stamps <= _FEW_STAMPS else _compiled(loop)


@functools.cache
def _compiled(loop: Callable[..., None]) -> Any:
    jit = _numba().njit
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    if loop is not chain:  # which must give the same bits either way, for streams
        options["fastmath"] = {"contract"}
    try:
        return jit(loop, cache=True, **options)
    except RuntimeError:  # there is no folder that the cache could be written to
        return jit(loop, **options)


@functools.cache
def _numba() -> Any:
    """Import Numba, and let the loops call the functions below."""
    import numba.extending

    for formula in (hamilton, cross, _add_scaled, magnus4, magnus6, _first_b_spline):
        numba.extending.register_jitable(forceinline=True)(formula)
    for stage in (_knots, _inverse_widths, _b_splines, _coefficients, _derivatives, _magnus_turns):
        _register_with_constant_order(numba, stage)
    return numba


def _register_with_constant_order(numba: Any, stage: Callable[..., object]) -> None:
    """Do as `register_jitable` does, but have the stage compiled for each value of ``order``."""

    def implementation(*_: object) -> Callable[..., object]:
        return stage

    options = {"error_model": "numpy", "no_cpython_wrapper": True}
    overload = numba.extending.overload(stage, options, strict=False, prefer_literal=True)
    overload(implementation)


def chain(turns: FloatArray, attitudes: FloatArray) -> None:
    """Apply turns, of shape (4, N), one after another to the first of N + 1 attitudes.

    Turns have the scalar first. Attitudes have it last, as SciPy stores them.
    """
    x = attitudes[0, 0]
    y = attitudes[0, 1]
    z = attitudes[0, 2]
    w = attitudes[0, 3]
    for i in range(turns.shape[1]):
        w, x, y, z = hamilton((w, x, y, z), (turns[0, i], turns[1, i], turns[2, i], turns[3, i]))
        attitudes[i + 1, 0] = x
        attitudes[i + 1, 1] = y
        attitudes[i + 1, 2] = z
        attitudes[i + 1, 3] = w


def cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def _add_scaled(a: Triple, factor: float, b: Triple) -> Triple:
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


def magnus4(mean: Triple, slope: Triple) -> Triple:
    """A step's rotation vector, from the terms that `MAGNUS_TERMS` forms of the rate."""
    return _add_scaled(mean, 1 / 12, cross(mean, slope))


def magnus6(a1: Triple, a2: Triple, a3: Triple) -> Triple:
    """As `magnus4`. Blanes, Casas, Oteo and Ros, Physics Reports 470 (2009), for body rates."""
    c1 = cross(a2, a1)
    left = _add_scaled(a2, 1 / 60, cross(a1, _add_scaled(c1, 2.0, a3)))
    right = _add_scaled(_add_scaled(c1, -20.0, a1), -1.0, a3)
    return _add_scaled(_add_scaled(a1, 1 / 12, a3), 1 / 240, cross(left, right))


@functools.cache
def spline_weights(order: int, *, slope: bool) -> FloatArray:
    """Magnus terms from a spline's derivatives at a step's two ends, for a step of length 1.

    The rate is the spline itself or, with ``slope``, its first derivative.
    """
    powers = [np.polynomial.Polynomial.basis(power) for power in range(order)]
    at_ends = [[p.deriv(k)(end) for p in powers] for k in range(order // 2) for end in (0, 1)]
    rate_at_nodes = np.array([p.deriv(int(slope))(GAUSS_NODES[order]) for p in powers]).T
    return np.asarray(MAGNUS_TERMS[order] @ rate_at_nodes @ np.linalg.inv(at_ends))


@functools.cache
def spline_loop(order: int) -> Callable[..., None]:
    """The loop for a not-a-knot spline and the Magnus method of an order, 4 or 6.

    SciPy's `make_interp_spline` gives the same spline, but alone costs several times as much. The
    order is a constant of the loop, so that the short loops inside it are unrolled.
    """

    def loop(
        times: FloatArray, values: FloatArray, weights: FloatArray, slope: bool, turns: FloatArray
    ) -> None:
        """Fill ``turns`` for rates, or with ``slope`` for the running sum of increments."""
        knots = _knots(order, times)
        inverse_widths = _inverse_widths(order, knots)
        b_splines = _b_splines(order, times, knots, inverse_widths)
        coefficients = _coefficients(order, b_splines[0], values)
        derivatives = _derivatives(order, values, coefficients, b_splines, inverse_widths)
        _magnus_turns(order, times, derivatives, weights, slope, turns)

    # Each order gets its own cache file, so that processes compiling at once cannot mix them up.
    loop.__qualname__ = f"spline{order}"
    return loop


def _first_b_spline(order: int, count: int, stamp: int) -> int:
    """The first of the ``order`` B-splines that are not zero at one of ``count`` stamps."""
    return max(min(stamp + order // 2, count - 1) - (order - 1), 0)


def _knots(order: int, times: FloatArray) -> FloatArray:
    """Each end ``order`` times, and between them the stamps but those next to the ends."""
    count = len(times)
    knots = np.empty(count + order)
    for i in range(order):
        knots[i] = times[0]
        knots[count + i] = times[count - 1]
    for i in range(order, count):
        knots[i] = times[i - order // 2]
    return knots


def _inverse_widths(order: int, knots: FloatArray) -> FloatArray:
    """Entry [i, j] is one over the distance from knot i to knot i + j; 0 where they coincide."""
    inverse_widths = np.zeros((len(knots), order))
    for i in range(1, len(knots) - order):
        for j in range(1, order):
            if knots[i + j] > knots[i]:
                inverse_widths[i, j] = 1 / (knots[i + j] - knots[i])
    return inverse_widths


def _b_splines(
    order: int, times: FloatArray, knots: FloatArray, inverse_widths: FloatArray
) -> FloatArray:
    """The B-splines that are not zero at each stamp, by the recurrence of Cox and de Boor.

    Entry [k, i] holds those at stamp i whose degree is k below the spline's, for its derivative k.
    """
    count = len(times)
    b_splines = np.empty((order // 2, count, order))
    work = np.empty(order)
    for i in range(count):
        first = _first_b_spline(order, count, i)
        work[0] = 1.0
        for degree in range(1, order):
            carried = 0.0
            for j in range(degree):
                left = first + order + j - degree
                scaled = work[j] * inverse_widths[left, degree]
                work[j] = carried + (knots[left + degree] - times[i]) * scaled
                carried = (times[i] - knots[left]) * scaled
            work[degree] = carried
            if degree >= order // 2:
                for j in range(order):
                    b_splines[order - 1 - degree, i, j] = work[j]
    return b_splines


def _coefficients(order: int, band: FloatArray, values: FloatArray) -> FloatArray:
    """Solve for the spline through the values, by Gaussian elimination. It overwrites ``band``.

    Row i of ``band`` starts at the column `_first_b_spline` of i. The matrix is totally positive,
    so it needs no pivoting.
    """
    count = len(values)
    solution = values.copy()
    for i in range(count):
        first = _first_b_spline(order, count, i)
        for above in range(first, i):
            first_above = _first_b_spline(order, count, above)
            factor = band[i, above - first]
            for j in range(above + 1 - first_above, order):
                band[i, j + first_above - first] -= factor * band[above, j]
            for axis in range(3):
                solution[i, axis] -= factor * solution[above, axis]
        inverse_pivot = 1 / band[i, i - first]
        for j in range(order):
            band[i, j] *= inverse_pivot
        for axis in range(3):
            solution[i, axis] *= inverse_pivot
    for i in range(count - 1, -1, -1):
        first = _first_b_spline(order, count, i)
        for j in range(i + 1 - first, order):
            for axis in range(3):
                solution[i, axis] -= band[i, j] * solution[first + j, axis]
    return solution


def _derivatives(
    order: int,
    values: FloatArray,
    coefficients: FloatArray,
    b_splines: FloatArray,
    inverse_widths: FloatArray,
) -> FloatArray:
    """Entry [k, axis, i] is the spline's derivative k at stamp i. Overwrites the coefficients."""
    count = len(values)
    derivatives = np.empty((order // 2, 3, count))
    for i in range(count):
        for axis in range(3):
            derivatives[0, axis, i] = values[i, axis]
    for k in range(1, order // 2):
        for i in range(count - k):  # the coefficients of derivative k, from those of the one before
            for axis in range(3):
                rise = coefficients[i + 1, axis] - coefficients[i, axis]
                coefficients[i, axis] = (order - k) * inverse_widths[i + k, order - k] * rise
        for i in range(count):
            first = _first_b_spline(order, count, i)
            for axis in range(3):
                total = 0.0
                for j in range(order - k):
                    total += b_splines[k, i, j] * coefficients[first + j, axis]
                derivatives[k, axis, i] = total
    return derivatives


def _magnus_turns(
    order: int,
    times: FloatArray,
    derivatives: FloatArray,
    weights: FloatArray,
    slope: bool,
    turns: FloatArray,
) -> None:
    """Fill ``turns``, of shape (3, steps), with rotation vectors. See `spline_weights`."""

    def component(term: int, axis: int, i: int) -> float:
        step = times[i + 1] - times[i]
        scale = 1.0 if slope else step
        total = 0.0
        for k in range(order // 2):
            before = derivatives[k, axis, i]
            after = derivatives[k, axis, i + 1]
            total += scale * (weights[term, 2 * k] * before + weights[term, 2 * k + 1] * after)
            scale *= step
        return total

    def magnus_term(term: int, i: int) -> Triple:
        return component(term, 0, i), component(term, 1, i), component(term, 2, i)

    for i in range(len(times) - 1):
        a1 = magnus_term(0, i)
        a2 = magnus_term(1, i)
        turn = magnus6(a1, a2, magnus_term(2, i)) if order == 6 else magnus4(a1, a2)
        turns[0, i], turns[1, i], turns[2, i] = turn
