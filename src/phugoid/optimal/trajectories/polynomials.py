"""Polynomials on an interval from 0 to 1, given by their values at right Radau points."""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre

from phugoid.math import FloatArray


def _legendre(at: float | FloatArray, count: int) -> FloatArray:
    """Return the first Legendre polynomials, along a last axis added to ``at``."""
    values = legendre.legvander(2 * np.ravel(at) - 1.0, count - 1)
    return np.asarray(values.reshape(*np.shape(at), count), dtype=float)


@functools.cache
def _to_series(points: tuple[float, ...]) -> FloatArray:
    """Return the matrix that gives Legendre coefficients from values at the points."""
    return np.asarray(np.linalg.inv(_legendre(np.array(points), len(points))), dtype=float)


def basis(points: FloatArray, at: float | FloatArray) -> FloatArray:
    """Return the Lagrange polynomials through ``points``, along a last axis added to ``at``."""
    return _legendre(at, len(points)) @ _to_series(tuple(points))


@dataclass(frozen=True)
class Radau:
    """A Radau IIA rule."""

    nodes: FloatArray  # the last is 1
    weights: FloatArray  # of the quadrature; they sum to 1
    support: FloatArray  # zero and the nodes: where a state's polynomial is given
    slopes: FloatArray  # gives a polynomial's slopes at the nodes from its values on the support
    integrals: FloatArray  # gives the integrals from 0 to each node from values at the nodes


@functools.cache
def radau(degree: int) -> Radau:
    """Return the rule with ``degree`` nodes."""
    roots = legendre.legroots([0.0] * (degree - 1) + [-1.0, 1.0])
    nodes = np.append((np.sort(roots.real)[:-1] + 1) / 2, 1.0)
    support = np.append(0.0, nodes)
    slopes = 2 * _legendre(nodes, degree) @ legendre.legder(_to_series(tuple(support)))
    integrals = np.asarray(np.linalg.inv(slopes[:, 1:]), dtype=float)
    return Radau(nodes, integrals[-1], support, slopes, integrals)


def beyond_degree(nodes: FloatArray, degree: int) -> FloatArray:
    """Return rows that vanish on the values of every polynomial of at most ``degree``."""
    return _to_series(tuple(nodes))[degree + 1 :]
