"""The kernel that fits polynomials to guards and tracked values along a stretch of a step."""

import itertools
import math
import operator
from collections.abc import Sequence

import casadi
import numpy as np
from casadi import SX

from phugoid.engine.codegen.emit import Kernel
from phugoid.engine.driver import records as r
from phugoid.engine.kernels.reading import Formulas, Reader
from phugoid.engine.layout import RowLayout
from phugoid.engine.methods import Method
from phugoid.engine.methods.base import combine, interpolate
from phugoid.engine.system import System

_DEGREE, _POWERS = r.SAMPLES - 1, np.arange(r.SAMPLES)
_NODES = (1 - np.cos(np.pi * _POWERS / _DEGREE)) / 2
_TO_CONTROL_POINTS = np.linalg.inv(
    [[math.comb(_DEGREE, k) * x**k * (1 - x) ** (_DEGREE - k) for k in _POWERS] for x in _NODES]
)
_TO_CHEBYSHEV = np.linalg.inv(np.polynomial.chebyshev.chebvander(2 * _NODES - 1, _DEGREE))


def scan_kernel(system: System, layout: RowLayout, method: Method, tracked: SX) -> Kernel:
    """Give the control points, in Bernstein form, of the values that the step flagged.

    Those of an affine guard follow exactly from those of the states, if a fit has the degree
    for them. Others are fitted to samples.
    """
    read, count = Reader(system, layout), len(layout.state)
    start_time, step, left, right = read.fields("start_time", "step", "left", "right")
    start, end = read(layout.start), read(layout.end)
    bends = [read(layout.bends[k * count : (k + 1) * count]) for k in range(method.bend_count)]

    def along(formulas: SX, name: str, nodes: np.ndarray, inner: Sequence[SX] = ()) -> list[SX]:
        shares = [left, *(left + float(x) * (right - left) for x in nodes[1:-1]), right]
        states = [interpolate(start, end, bends, share) for share in shares]
        states[1 : 1 + len(inner)] = inner
        at = Formulas(name, system, formulas)
        return [at(start_time + x * step, state) for x, state in zip(shares, states, strict=True)]

    fits: dict[int, SX] = {}
    places = layout.fits.reshape(-1, r.FIT_WORDS)
    if method.bend_count < _DEGREE and (straight := np.flatnonzero(system.affine).tolist()):
        inner = _inner_control_points(start, end, bends, left, right)
        points = along(system.guards[straight, 0], "straight", _POWERS / _DEGREE, inner)
        fits |= dict(zip(straight, casadi.vertsplit(casadi.horzcat(*points)), strict=True))
    if curved := [k for k in range(len(places)) if k not in fits]:
        fitted = _fitted(along(system.guards[curved, 0], "curved", _NODES))
        fits |= dict(zip(curved, casadi.vertsplit(fitted), strict=True))
    near = read(layout.near)
    optional = [(near[k], [(fit, places[k, : fit.numel()])]) for k, fit in fits.items()]
    if tracked.numel():
        peaks = [(_fitted(along(tracked, "tracked", _NODES)).T, layout.extreme_fits())]
        optional.append((casadi.sum1(read(layout.extreme("near"))), peaks))
    return Kernel(read.reads, [], optional)  # type: ignore[arg-type]


def _fitted(samples: Sequence[SX]) -> SX:
    """Return a line of `records.FIT_WORDS` for each value that was sampled at the nodes."""
    first, rises = samples[0], [sample - samples[0] for sample in samples[1:]]
    inner = [first + combine(row[1:], rises) for row in _TO_CONTROL_POINTS[1:-1].tolist()]
    # The last two Chebyshev terms show the error; one of them may vanish by symmetry.
    before, last = (casadi.fabs(combine(row[1:], rises)) for row in _TO_CHEBYSHEV[-2:].tolist())
    return casadi.horzcat(first, *inner, samples[-1], last + 0.2 * before)


def _inner_control_points(start: SX, end: SX, bends: Sequence[SX], left: SX, right: SX) -> list[SX]:
    """Return those of the interpolant between two shares, but for the first and the last."""
    terms = [start, *(now - before for now, before in zip([*bends, 0], [0, *bends], strict=True))]
    terms[1] = terms[1] + (end - start)
    for settled in range(len(terms) - 1):  # move the origin of the powers to ``left``
        for k in reversed(range(settled, len(terms) - 1)):
            terms[k] = terms[k] + left * terms[k + 1]
    widths = itertools.accumulate([right - left] * (len(terms) - 1), operator.mul)
    rises = [term * width for term, width in zip(terms[1:], widths, strict=True)]
    powers = range(1, len(terms))
    return [
        terms[0] + combine([math.comb(point, k) / math.comb(_DEGREE, k) for k in powers], rises)
        for point in range(1, _DEGREE)
    ]
