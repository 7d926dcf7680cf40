"""Maps of the values of two parameters for which a system is stable."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from phugoid.display import fields_repr
from phugoid.errors import InputError
from phugoid.math import FloatArray, Value
from phugoid.stability.linear.polynomials import (
    NEGLIGIBLE,
    coefficients,
    on_imaginary_axis,
    transfer_polynomials,
)
from phugoid.stability.linear.roots import root_verdict
from phugoid.stability.verdicts import Verdict, finite

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# In widths of the window: the most that a chord strays from the curve, and the length by which
# ends are drawn on, so that they cut the lines on which they lie.
_SAG, _OVERRUN = 1e-6, 1e-4
_SEED_POINTS, _REFINEMENTS = 200, 30
# A double root of a polynomial is found to about this share.
_DOUBLE_ROOT = 1e-6
_MOST_GRID_POINTS = 1_000_000


@dataclass(frozen=True)
class Cell:
    """A part of the window that no boundary crosses.

    Attributes
    ----------
    outline, point
        A Shapely polygon, and the point well inside it at which the roots were counted.
    """

    outline: Any = field(repr=False)
    point: tuple[float, float]
    unstable_roots: int
    stable: bool

    __repr__ = fields_repr


@dataclass(frozen=True, repr=False)
class Decomposition(Verdict):
    """The plane of A and B, cut where a root of A·P + B·Q + S crosses the imaginary axis.

    Attributes
    ----------
    curves, lines
        Arrays of points (A, B): where a pair crosses, with ω rising, and the singular lines.
    """

    polynomials: tuple[FloatArray, FloatArray, FloatArray]
    window: FloatArray
    names: tuple[str, str]
    curves: Sequence[FloatArray]
    lines: Sequence[FloatArray]
    cells: Sequence[Cell]

    def boundary(self, frequencies: Value) -> FloatArray:
        """Return A, B and the determinant Δ, along the last axis, for a root at each jω.

        With ω rising, the side with two fewer unstable roots is the left where Δ > 0.
        """
        omega = finite("frequencies", frequencies)
        a, b, delta = (np.polyval(x, omega**2) for x in _determinants(self.polynomials))
        return np.stack([a / delta, b / delta, omega * delta], axis=-1)

    def at(self, first: float, second: float) -> Verdict:
        """Judge one pair of values by its roots."""
        return root_verdict(np.array([first, second, 1.0]) @ np.array(self.polynomials))

    def plot(self) -> Figure:
        """Draw the cells, each with its count of unstable roots."""
        from phugoid.stability.linear.figures import draw_decomposition, plot

        return plot(draw_decomposition, self)


def d_decomposition(
    P: Value, Q: Value, S: Value, *, window: Value, names: tuple[str, str] = ("A", "B")
) -> Decomposition:
    """Map the stability of A·P(s) + B·Q(s) + S(s) by Neimark's D-decomposition, (2.30) to (2.38).

    Parameters
    ----------
    window
        ``((least A, most A), (least B, most B))``.
    """
    import shapely

    given = [
        coefficients(name, x, least_degree=0) for name, x in zip("PQS", (P, Q, S), strict=True)
    ]
    length = max(map(len, given))
    p, q, s = (np.pad(x, (length - len(x), 0)) for x in given)
    box = finite("window", window)
    if box.shape != (2, 2) or not (box[:, 0] < box[:, 1]).all():
        raise InputError("The window must be two rising ranges, as in ((0, 5), (-1, 1)).")
    if length < 2 or not (p.any() and q.any()):
        raise InputError("Both parameters must enter a polynomial of degree 1 or more.")
    # Work in a unit square, so that every tolerance is a share of the window.
    corner, size = box[:, 0], box[:, 1] - box[:, 0]
    unit = p * size[0], q * size[1], s + corner[0] * p + corner[1] * q
    curves, lines = _curves(unit), _singular_lines(unit)
    square = shapely.box(0, 0, 1, 1)
    edges = [square.exterior, *(shapely.LineString(_overrun(x)) for x in [*curves, *lines])]
    cells = []
    for face in shapely.polygonize([shapely.union_all(edges)]).geoms:
        inside = shapely.get_point(shapely.maximum_inscribed_circle(face), 0)
        if square.contains(inside) and face.area > _SAG * face.length:
            first, second = corner + size * [inside.x, inside.y]
            verdict = root_verdict(first * p + second * q + s)
            outline = shapely.transform(face, lambda points: corner + size * points)
            point, stable = (float(first), float(second)), verdict.conclusion == "stable"
            cells.append(Cell(outline, point, verdict.unstable_roots, stable))
    share = sum(cell.outline.area for cell in cells if cell.stable) / size.prod()
    conclusion = "stable region found" if share else "no stable region"
    reason = f"{share:.1%} of the window is stable; boundaries are drawn to {_SAG:g} of its width."
    curves, lines = ([corner + size * points for points in group] for group in (curves, lines))
    return Decomposition(
        conclusion, "numerical", reason, (p, q, s), box, names, curves, lines, cells
    )


def gain_map(system: Any, *, input: str, outputs: Sequence[str], window: Value) -> Decomposition:
    """Map the gains for which ``input = A·outputs[0] + B·outputs[1]`` makes a system stable."""
    if isinstance(outputs, str) or len(outputs) != 2 or outputs[0] == outputs[1]:
        raise InputError("Name two different outputs to feed back, as in ['q', 'theta'].")
    (first, below), (second, _) = (transfer_polynomials(system, input, x) for x in outputs)
    for name, numerator in zip(outputs, (first, second), strict=True):
        if not numerator.any():
            raise InputError(f"{input!r} does not move {name!r}. Feed back another output.")
    names = f"{input} per {outputs[0]}", f"{input} per {outputs[1]}"
    return d_decomposition(-first, -second, below, window=window, names=names)


def _determinants(polynomials: Sequence[FloatArray]) -> list[FloatArray]:
    """Return Cramer's determinants for A and for B, and Δ, over ω, as polynomials in ω²."""
    p, q, s = map(on_imaginary_axis, polynomials)

    def cross(left: Any, right: Any) -> FloatArray:
        one, other = np.convolve(left[0], right[1]), np.convolve(left[1], right[0])
        cancelled = np.abs(one - other) <= 1e-3 * NEGLIGIBLE * (np.abs(one) + np.abs(other))
        return np.where(cancelled, 0.0, one - other)

    return [cross(q, s), cross(s, p), cross(p, q)]


def _positive_roots(polynomial: Value) -> list[float]:
    roots = np.roots(polynomial)
    return sorted(s.real for s in roots if s.real > 0 and abs(s.imag) <= _DOUBLE_ROOT * s.real)


def _curves(polynomials: Sequence[FloatArray]) -> list[FloatArray]:
    """Return the pieces of the curve that lie in the unit square."""
    a, b, delta = _determinants(polynomials)
    if not delta.any():
        return []

    def points(logarithms: FloatArray) -> FloatArray:
        squares = np.exp(logarithms)
        return np.column_stack(
            [np.polyval(x, squares) / np.polyval(delta, squares) for x in (a, b)]
        )

    # The curve leaves the square only at these ω², and turns only near the others.
    limits = [delta, a, b, np.polysub(a, delta), np.polysub(b, delta)]
    marks = np.log(np.abs(np.concatenate([[1.0], *(np.roots(np.trim_zeros(x)) for x in limits)])))
    cuts = np.log([x for limit in limits for x in _positive_roots(limit)])
    ends = np.unique([marks.min() - 16, *cuts, marks.max() + 16])
    pieces = []
    for low, high in itertools.pairwise(ends):
        middle = points(np.array([(low + high) / 2])) if high - low > 10 * NEGLIGIBLE else np.inf
        if np.all(np.abs(middle - 0.5) <= 0.5 + NEGLIGIBLE):
            inset = NEGLIGIBLE * min(high - low, 1.0)
            even = np.linspace(low + inset, high - inset, _SEED_POINTS)
            seeds = np.union1d(even, marks[(marks > even[0]) & (marks < even[-1])])
            pieces.append(_traced(points, seeds))
    return [piece for piece in pieces if np.ptp(piece, axis=0).max() > _SAG]


def _traced(points: Callable[[FloatArray], FloatArray], places: FloatArray) -> FloatArray:
    """Halve the steps along a curve until its chords follow it."""
    for _ in range(_REFINEMENTS):
        line, middles = points(places), (places[:-1] + places[1:]) / 2
        chords, offsets = np.diff(line, axis=0), points(middles) - line[:-1]
        along = (offsets * chords).sum(axis=1) / ((chords**2).sum(axis=1) + _SAG**4)
        coarse = np.hypot(*(offsets - np.clip(along, 0, 1)[:, None] * chords).T) > _SAG
        if not coarse.any() or len(places) > _MOST_GRID_POINTS // 10:
            break
        places = np.union1d(places, middles[coarse])
    return np.compress(np.isfinite(line).all(axis=1), line, axis=0)


def _overrun(line: FloatArray) -> FloatArray:
    def beyond(points: FloatArray) -> FloatArray:
        distances = np.hypot(*(points - points[0]).T)
        inner = np.argmax(distances >= min(_SAG, distances.max()))
        return np.asarray(points[0] + _OVERRUN * (points[0] - points[inner]) / distances[inner])

    return np.vstack([beyond(line), line, beyond(line[::-1])])


def _singular_lines(polynomials: Sequence[FloatArray]) -> list[FloatArray]:
    """Return where a root passes through zero or infinity, or stays at one jω along a line."""
    table, determinants = np.array(polynomials), _determinants(polynomials)
    used = np.flatnonzero(table.any(axis=0))
    equations = [table[:, used[0]], table[:, used[-1]]]
    leading = next((x for x in determinants[::-1] if x.any()), None)
    if leading is None:
        raise InputError(
            "Roots stay on the imaginary axis over whole areas, so there are no boundaries to "
            "draw. Add the damping that the polynomial lacks, or use stability_grid."
        )
    for square in _positive_roots(leading):
        sizes = [(np.polyval(x, square), np.polyval(np.abs(x), square)) for x in determinants]
        if all(abs(value) <= _DOUBLE_ROOT * bound for value, bound in sizes):
            values = np.array([np.polyval(x, 1j * np.sqrt(square)) for x in polynomials])
            equations.append(max(values.real, values.imag, key=lambda x: np.hypot(*x[:2])))
    lines = []
    for *normal, constant in equations:
        if length := np.hypot(*normal):
            across = np.array(normal) / length
            distance = across.sum() / 2 + constant / length  # of the square's centre
            if abs(distance) <= np.abs(across).sum() / 2 + _OVERRUN:  # it meets the square
                along = np.array([-across[1], across[0]])
                lines.append(0.5 - distance * across + np.outer([-1, 1], along))
    return lines


@dataclass(frozen=True, repr=False)
class StabilityGrid(Verdict):
    """The greatest real part of a root, ``growth[i, j]`` at ``first[i]`` and ``second[j]``."""

    first: FloatArray
    second: FloatArray
    growth: FloatArray

    def plot(self) -> Figure:
        """Draw contours of the growth rate."""
        from phugoid.stability.linear.figures import draw_grid, plot

        return plot(draw_grid, self)


def stability_grid(
    system: Callable[[float, float], Any], first: Value, second: Value
) -> StabilityGrid:
    """Map stability on a grid, where two parameters do not enter the polynomial linearly.

    ``system(a, b)`` returns a polynomial, a matrix or a linear system.
    """
    a, b = finite("first", first), finite("second", second)
    if a.ndim != 1 or b.ndim != 1 or not 0 < a.size * b.size <= _MOST_GRID_POINTS:
        raise InputError(f"Give two lists of values, for at most {_MOST_GRID_POINTS} points.")
    verdicts = (root_verdict(system(x, y)) for x in a.tolist() for y in b.tolist())
    growth, stable = np.array([(v.roots.real.max(), v.conclusion == "stable") for v in verdicts]).T
    conclusion = "stable points found" if stable.any() else "no stable point found"
    reason = f"{stable.sum():.0f} of {stable.size} points are stable; none between was tried."
    return StabilityGrid(conclusion, "sampled", reason, a, b, growth.reshape(a.size, b.size))
