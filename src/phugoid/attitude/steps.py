"""The algorithms. Each gives the turn of every step, in the body axes at the step's start.

``lengths`` are the durations of the steps. Rates, increments and rotation vectors have a row each.
"""

import itertools

import numpy as np

from phugoid.attitude import loops
from phugoid.math import FloatArray
from phugoid.world.rotations import conjugate, exponential, quaternion_product

OVERLAP = 64
"""A stamp's pull on a spline falls by more than half with each step, so this far off it is nil."""

GROUP_SIZES = {"two_sample": 2, "miller3": 3, "compressed3": 3, "compressed4": 4, "compressed5": 5}
"""How many increments each of the classical rules takes at a time."""

# Ignagni's compressed rules, by the number of increments: the weights of all but the last.
_COMPRESSED_WEIGHTS = {
    1: (),
    2: (2 / 3,),
    3: (9 / 20, 27 / 20),
    4: (54 / 105, 92 / 105, 214 / 105),
    5: (250 / 504, 525 / 504, 650 / 504, 1375 / 504),
}
# In median steps. A spline across a shorter or longer step than these swings wildly.
_SHORTEST_IN_A_SPLINE = 0.25
_LONGEST_IN_A_SPLINE = 2.5
# A spline needs as many stamps as its order, and this is the lowest.
_LOWEST_ORDER = 4
# Steps of a spline fitted at a time, so that its matrix stays in the processor's cache.
_WINDOW = 1960


def magnus(lengths: FloatArray, rates: FloatArray) -> FloatArray:
    """Rotation vectors from the rates at two or three Gauss nodes, of shape (nodes, steps, 3)."""
    order = 2 * len(rates)
    terms = np.tensordot(loops.MAGNUS_TERMS[order], rates.transpose(0, 2, 1) * lengths, 1)
    if order == 6:
        return np.array(loops.magnus6(terms[0], terms[1], terms[2])).T
    return np.array(loops.magnus4(terms[0], terms[1])).T


def linear(lengths: FloatArray, before: FloatArray, after: FloatArray) -> FloatArray:
    """Rotation vectors for a rate that changes linearly within each step."""
    h = lengths[:, None]
    return h / 2 * (before + after) + h * h / 12 * _cross(before, after)


def previous(lengths: FloatArray, increments: FloatArray) -> FloatArray:
    """Savage's correction from the increment before. On even steps its factor is 1/12."""
    last = lengths[:-1, None]
    this = lengths[1:, None]
    vectors = increments.copy()
    vectors[1:] += this**2 / (6 * last * (last + this)) * _cross(increments[:-1], increments[1:])
    return vectors


def splined(
    times: FloatArray, values: FloatArray, order: int, usual_step: float, *, increments: bool
) -> FloatArray:
    """Rotation vectors by a spline and a Magnus method, broken at irregular steps.

    Pieces too short for the order take the next lower one; the rest is `linear`, or uncorrected.
    """
    lengths = np.diff(times)
    too_short = lengths < _SHORTEST_IN_A_SPLINE * usual_step
    too_long = lengths > _LONGEST_IN_A_SPLINE * usual_step
    breaks = np.flatnonzero(too_short | too_long)
    # The running sum of the increments has a value at each stamp, and its slope is the rate.
    at_stamps = np.cumsum(np.vstack([np.zeros(3), values]), axis=0) if increments else values

    vectors = np.empty((3, len(lengths)))
    steps_left_over = breaks.tolist()
    for first, end in itertools.pairwise([0, *(breaks + 1).tolist(), len(times)]):
        if end - first < _LOWEST_ORDER:
            steps_left_over.extend(range(first, end - 1))
            continue
        usable_order = order if end - first >= order else _LOWEST_ORDER
        loop = loops.for_length(loops.spline_loop(usable_order), len(times))
        weights = loops.spline_weights(usable_order, slope=increments)
        for start in range(first, end - 1, _WINDOW):
            stop = min(start + _WINDOW, end - 1)
            low = max(start - OVERLAP, first)
            high = min(stop + OVERLAP + 1, end)
            turns = np.empty((3, high - low - 1))
            # Copies are contiguous and writable, so one compiled version serves every input.
            loop(times[low:high].copy(), at_stamps[low:high].copy(), weights, increments, turns)
            vectors[:, start:stop] = turns[:, start - low : stop - low]

    if steps_left_over:
        left = np.array(steps_left_over)
        if increments:
            vectors.T[left] = values[left]
        else:
            vectors.T[left] = linear(lengths[left], values[left], values[left + 1])
    return vectors.T


def grouped(increments: FloatArray, method: str) -> FloatArray:
    """Quaternions of steps whose product over each group is the rule's turn for that group.

    The classical rules say nothing about the stamps inside a group. Those are reached by a
    two-sample correction whose error is not carried on. Leftovers form a smaller group.
    """
    size = GROUP_SIZES[method]
    in_whole_groups = len(increments) // size * size
    whole_groups = increments[:in_whole_groups].reshape(-1, size, 3)
    last_group = increments[None, in_whole_groups:]
    return np.vstack([_group_turns(x, method) for x in (whole_groups, last_group) if x.size])


def _group_turns(groups: FloatArray, method: str) -> FloatArray:
    """Quaternions of the steps, from increments of shape (groups, size of a group, 3)."""
    members = list(groups.transpose(1, 0, 2))
    inner_turns = [
        exponential(this + _cross(this, after) / 12) for this, after in itertools.pairwise(members)
    ]
    last_turn = exponential(groups.sum(axis=1) + _coning_correction(members, method))
    for turn in inner_turns:
        last_turn = quaternion_product(conjugate(turn), last_turn)
    turns = [np.asarray(turn) for turn in (*inner_turns, last_turn)]
    return np.stack(turns, axis=1).reshape(-1, 4)


def _coning_correction(members: list[FloatArray], method: str) -> FloatArray:
    if method == "miller3" and len(members) == 3:
        first, second, third = members
        return 9 / 20 * _cross(first, third) + 27 / 40 * _cross(second, third - first)
    weighted = np.zeros_like(members[0])
    for weight, member in zip(_COMPRESSED_WEIGHTS[len(members)], members[:-1], strict=True):
        weighted += weight * member
    return _cross(weighted, members[-1])


def _cross(a: FloatArray, b: FloatArray) -> FloatArray:
    return np.array(loops.cross(a.T, b.T)).T
