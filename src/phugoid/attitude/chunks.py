"""Applies an algorithm to a log a chunk at a time, and chains the turns into attitudes.

Attitudes are quaternions with the scalar last here, which is how SciPy stores them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from phugoid.attitude import loops, steps
from phugoid.attitude.samples import SampleError
from phugoid.errors import InputError
from phugoid.math import FloatArray, Numbers
from phugoid.world.rotations import exponential, normalize

if TYPE_CHECKING:
    from scipy.spatial.transform import Rotation

# Steps worked on at a time, to stay in the processor's cache. Every group size divides it.
_CHUNK = 15_360
# How many steps beyond a chunk a method looks, on either side.
_MARGINS = {"spline6": steps.OVERLAP, "spline4": steps.OVERLAP, "previous": 1}
_SPLINE_ORDERS = {"spline6": 6, "spline4": 4}
# In median steps. The rules for groups of increments lose their order on steps more uneven.
_EVEN = 0.01
# Quaternions typed to three decimals pass; angles typed in their place do not.
_UNIT_LENGTH = 0.01


class SampledTurns:
    """The turns of a log's steps, by one method.

    Parameters
    ----------
    times, values
        Checked samples: one rate for each stamp, or one increment for each step.
    usual_step
        The median step, in s, which splines and the rules for groups need.

    Attributes
    ----------
    largest_rate, largest_turn
        Of the steps worked out so far, in rad/s and in rad.
    """

    def __init__(
        self, times: FloatArray, values: FloatArray, method: str, usual_step: float
    ) -> None:
        self._times = times
        self._values = values
        self._method = method
        self._usual_step = usual_step
        self._are_increments = len(values) < len(times)
        self.largest_rate = 0.0
        self.largest_turn = 0.0

    def between(self, first: int, end: int) -> FloatArray:
        """Return the quaternions, scalar first, of the steps from one stamp to another."""
        margin = _MARGINS.get(self._method, 0)
        start = max(first - margin, 0)
        times = self._times[start : end + margin + 1]
        lengths = np.diff(times)
        rows = len(lengths) if self._are_increments else len(times)
        values = self._values[start : start + rows]
        self._note_largest(lengths, values)
        if self._method in steps.GROUP_SIZES:
            self._require_even(lengths, first)
            return steps.grouped(values, self._method)
        vectors = self._rotation_vectors(times, lengths, values)
        return np.asarray(exponential(vectors[first - start : end - start]))

    def _rotation_vectors(
        self, times: FloatArray, lengths: FloatArray, values: FloatArray
    ) -> FloatArray:
        match self._method:
            case "linear":
                return steps.linear(lengths, values[:-1], values[1:])
            case "hold":
                return lengths[:, None] * values[:-1]
            case "previous":
                return steps.previous(lengths, values)
            case "plain":
                return values
        order = _SPLINE_ORDERS[self._method]
        return steps.splined(
            times, values, order, self._usual_step, increments=self._are_increments
        )

    def _note_largest(self, lengths: FloatArray, values: FloatArray) -> None:
        sizes = np.sqrt(np.einsum("ij,ij->i", values, values))
        if self._are_increments:
            rates = sizes / lengths
            angles = sizes
        else:
            rates = sizes
            angles = sizes[:-1] * lengths
        self.largest_rate = max(self.largest_rate, rates.max())
        self.largest_turn = max(self.largest_turn, angles.max())

    def _require_even(self, lengths: FloatArray, first: int) -> None:
        uneven = abs(lengths / self._usual_step - 1) > _EVEN
        if uneven.any():
            problem = f"{self._method} needs even steps, and this one is not. Use spline6."
            raise SampleError(first + int(uneven.argmax()) + 1, problem)


def accumulate(
    initial: FloatArray, turns_between: Callable[[int, int], FloatArray], first: int, last: int
) -> FloatArray:
    """Return the attitudes from one stamp to another. Their length drifts only by round-off."""
    step_count = last - first
    attitudes = np.empty((step_count + 1, 4))
    attitudes[0] = initial
    chain = loops.for_length(loops.chain, step_count)
    for start in range(first, last, _CHUNK):
        end = min(start + _CHUNK, last)
        turns = np.ascontiguousarray(turns_between(start, end).T)
        chain(turns, attitudes[start - first : end - first + 1])
    return attitudes


def initial_quaternion(initial: Rotation | Numbers | None) -> FloatArray:
    """Check the starting attitude that a user gave, and return it with the scalar last."""
    if initial is None:
        return np.array([0.0, 0.0, 0.0, 1.0])
    given: Any = initial.as_quat(scalar_first=True) if hasattr(initial, "as_quat") else initial
    quaternion = np.ravel(given)
    is_four_numbers = quaternion.shape == (4,) and quaternion.dtype.kind in "iuf"
    if not (is_four_numbers and abs(np.linalg.norm(quaternion) - 1) < _UNIT_LENGTH):
        raise InputError(
            "The initial attitude must be one Rotation, or a quaternion of length 1 with the "
            f"scalar first, not {given!r:.80}."
        )
    return np.roll(np.asarray(normalize(quaternion)), -1)


def as_rotation(attitudes: FloatArray) -> Rotation:
    from scipy.spatial.transform import Rotation

    return Rotation.from_quat(attitudes)
