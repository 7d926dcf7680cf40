"""Gives the roots of an aircraft the names of its classical modes, for many conditions at once."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from phugoid.math import FloatArray
from phugoid.stability.linear.blocks import Eigensystem
from phugoid.stability.linear.mode import LATERAL, LONGITUDINAL, Mode
from phugoid.stability.linear.polynomials import NEGLIGIBLE

_Mask: TypeAlias = NDArray[np.bool_]
"""A row for each condition. It has a column for each root, or one that holds for all of them."""

# The states whose participation is summed to recognise a motion or a mode.
_GROUPS = {
    "longitudinal": (*LONGITUDINAL, "altitude"),
    "lateral": LATERAL,
    "short_period": ("alpha", "q"),
    "phugoid": ("airspeed", "theta", "altitude"),
    "dutch_roll": ("beta",),
    "roll": ("p",),
}
# A fast and a slow mode whose roots differ in size by less than this are not told apart.
_SEPARATION = 1.5


def participation_by_group(
    states: Sequence[str], participation: FloatArray
) -> dict[str, FloatArray]:
    """Sum each root's participation over the states that mark each motion and each mode."""
    if set(states).isdisjoint(LONGITUDINAL + LATERAL):
        # control.interconnect puts the name of the subsystem before that of each state.
        states = [state.rpartition("_")[2] for state in states]
    members = np.array([[state in group for state in states] for group in _GROUPS.values()], float)
    return dict(zip(_GROUPS, (members @ participation).swapaxes(0, 1), strict=True))


class NamedRoots:
    """The roots of many conditions, a row for each, with those of each classical mode marked.

    ``by_group`` is from `participation_by_group`. It must hold the two motions; a test whose group
    is missing is passed, so that the roots of a polynomial are named by their pattern alone.
    """

    def __init__(
        self, eigen: Eigensystem, states: Sequence[str], by_group: Mapping[str, FloatArray]
    ) -> None:
        self._eigen = eigen
        self._states = states
        self._order = np.lexsort((-eigen.roots.imag, eigen.roots.real, -np.abs(eigen.roots)))
        # Stored column by column, since NumPy is slow to sum along short rows.
        by_falling_size = np.arange(len(eigen.roots)), self._order.T.copy()
        self._roots = eigen.roots[by_falling_size].T
        self._sizes = np.abs(self._roots)
        self._by_group = {name: each[by_falling_size].T for name, each in by_group.items()}
        self._masks = self._longitudinal_masks() | self._lateral_masks()

    def modes(self, condition: int) -> list[Mode]:
        """Return the modes of one condition, the named ones first."""
        roots = self._roots[condition].tolist()
        order = self._order[condition]
        participation = self._eigen.participation[condition][:, order]
        vectors = self._eigen.vectors[condition][:, order]
        found = []
        for name, positions in self._grouped(condition, roots):
            positions.sort(key=lambda k: -roots[k].real)
            own_roots = tuple(roots[k] for k in positions)
            vector = vectors[:, positions[0]]
            found.append(Mode(name, own_roots, self._states, participation[:, positions], vector))
        return found

    def _grouped(self, condition: int, roots: list[complex]) -> list[tuple[str, list[int]]]:
        """Return each mode's name, and the positions of its roots."""
        groups = []
        for name, mask in self._masks.items():
            if positions := np.flatnonzero(mask[condition]).tolist():
                groups.append((name, positions))
        named = {k for _, positions in groups for k in positions}
        unnamed = [k for k in range(len(roots)) if k not in named]
        for k in unnamed:
            if roots[k].imag == 0:
                groups.append(("", [k]))
            elif roots[k].imag > 0:
                conjugates = [j for j in unnamed if roots[j] == roots[k].conjugate()]
                groups.append(("", [k, *conjugates[:1]]))
        return groups

    def _longitudinal_masks(self) -> dict[str, _Mask]:
        """The two largest roots are the short period, and the next pair is the phugoid."""
        members = self._by_group["longitudinal"] > 0.5
        fast = members & (members.cumsum(axis=1) <= 2)
        slow = members & ~fast
        slow_count = _count(slow)
        has_short_period = (
            self._is_pair("short_period", fast) & self._are_apart(fast, slow) & (slow_count <= 3)
        )
        phugoid = slow & ((slow_count == 2) | (self._roots.imag != 0))
        has_phugoid = has_short_period & self._is_pair("phugoid", phugoid)
        masks = {"short_period": fast & has_short_period, "phugoid": phugoid & has_phugoid}
        if "phugoid" in self._by_group:  # a polynomial does not show what a fifth root is
            masks["height"] = slow & ~phugoid & has_phugoid
        return masks

    def _lateral_masks(self) -> dict[str, _Mask]:
        """The one pair is the Dutch roll, the large real root the roll, the small the spiral."""
        members = self._by_group["lateral"] > 0.5
        pair = members & (self._roots.imag != 0)
        real = members & ~pair
        real_count = _count(real)
        roll = real & (real.cumsum(axis=1) == 1)
        spiral = real & ~roll
        has_dutch_roll = (
            (_count(pair) == 2) & (real_count <= 2) & self._leads("dutch_roll", pair, real)
        )
        has_roll_and_spiral = (
            has_dutch_roll
            & (real_count == 2)
            & self._are_apart(roll, spiral)
            & self._leads("roll", roll, spiral)
        )
        return {
            "dutch_roll": pair & has_dutch_roll,
            "roll": roll & has_roll_and_spiral,
            "spiral": spiral & has_roll_and_spiral,
        }

    def _is_pair(self, group: str, chosen: _Mask) -> _Mask:
        """Say whether two roots are chosen that cut no complex pair, and are mostly the group's."""
        is_whole: _Mask = (_count(chosen) == 2) & (_sum(self._roots.imag, chosen) == 0)
        if group not in self._by_group:
            return is_whole
        return is_whole & (_sum(self._by_group[group], chosen) > 1)

    def _are_apart(self, fast: _Mask, slow: _Mask) -> _Mask:
        least = self._sizes.min(axis=1, keepdims=True, where=fast, initial=np.inf)
        return np.asarray(least >= _SEPARATION * _greatest(self._sizes, slow))

    def _leads(self, group: str, first: _Mask, others: _Mask) -> _Mask:
        """Say whether a group takes more part in the ``first`` roots than in the ``others``."""
        participation = self._by_group.get(group, first.astype(np.float64))
        return _greatest(participation, first) > _greatest(participation, others) + NEGLIGIBLE


def _count(chosen: _Mask) -> NDArray[np.intp]:
    return np.asarray(chosen.sum(axis=1, keepdims=True))


def _sum(values: FloatArray, chosen: _Mask) -> FloatArray:
    return np.asarray((values * chosen).sum(axis=1, keepdims=True))


def _greatest(values: FloatArray, chosen: _Mask) -> FloatArray:
    return np.asarray((values * chosen).max(axis=1, keepdims=True))
