"""`Timetable`: how long each leg takes in each wind, and where the vehicle is at a given time."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
import scipy  # its submodules load on first use

from phugoid.math import FloatArray
from phugoid.operation.legs import Indices, Legs

LegWinds: TypeAlias = Callable[[Indices, Indices], tuple[FloatArray, FloatArray]]
"""Gives the east and north wind for records and legs, whose arrays broadcast."""

LEAST_HEADWAY = 0.1
"""A leg cannot be flown at less than this fraction of its airspeed over the ground."""


def headway_in(wind: Sequence[FloatArray], direction: FloatArray, speed: FloatArray) -> FloatArray:
    """Return the speed along a track at an airspeed; 0 if the wind across it is stronger."""
    east, north = wind
    along = east * direction[..., 0] + north * direction[..., 1]
    spare = speed**2 - (east**2 + north**2 - along**2)
    return np.where(spare > 0, along + np.sqrt(np.maximum(spare, 0.0)), 0.0)


def lap_factor(wind_over_airspeed: FloatArray) -> FloatArray:
    """Return how many times longer than in calm a circle over the ground takes."""
    square = np.minimum(wind_over_airspeed, 1 - LEAST_HEADWAY) ** 2
    return np.asarray(2 / np.pi * scipy.special.ellipe(square) / (1 - square))


class Timetable:
    """The times of a route in each of many winds.

    A time for every record and leg would take gigabytes. So it keeps only those at which each of
    about √n runs of legs ends, and works out the run that a sample falls in.

    Attributes
    ----------
    direction
        A unit vector along each leg: true east, north and up. A hover has zeros.
    speed, is_airspeed
        As each leg is flown. One that its climb rate slows keeps its time in any wind.
    duration
        Of the flight in each record, in s; infinite if a leg cannot be flown.
    """

    def __init__(self, legs: Legs, winds: LegWinds, records: int) -> None:
        climb = legs.end[:, 2] - legs.start[:, 2]
        self._slant = np.hypot(legs.ground_length, climb)
        path = np.column_stack([legs.course * legs.ground_length[:, None], climb])
        self.direction = path / np.where(self._slant > 0, self._slant, 1.0)[:, None]
        self.speed = self._slant / legs.duration
        self.is_airspeed = legs.is_airspeed & (self._slant > 0) & np.isclose(self.speed, legs.speed)
        self._calm = legs.duration
        self._winds = winds
        self._count = len(climb)
        self._run = math.isqrt(self._count) + 1
        self._feels_wind = bool(self.is_airspeed.any())

        every = np.arange(records if self._feels_wind else 1)[:, None]
        runs = range(0, self._count, self._run)
        sums = [self.times(every, first + np.arange(self._run)).sum(axis=1) for first in runs]
        self._run_ends = np.cumsum(np.transpose([np.zeros(len(every)), *sums]), axis=1)
        self.duration = np.broadcast_to(self._run_ends[:, -1], records)

    def times(self, record: Indices, leg: Indices) -> FloatArray:
        """Return how long legs take, in s. Those past the last take no time."""
        exists = leg < self._count
        leg = np.minimum(leg, self._count - 1)
        time = self._calm[leg] + np.zeros(np.shape(record))
        if self._feels_wind:
            headway = headway_in(self._winds(record, leg), self.direction[leg], self.speed[leg])
            can_fly = headway > LEAST_HEADWAY * self.speed[leg]
            in_wind = np.where(can_fly, self._slant[leg] / np.where(can_fly, headway, 1.0), np.inf)
            time = np.where(self.is_airspeed[leg], in_wind, time)
        return np.where(exists, time, 0.0)

    def headway(self, record: Indices, leg: Indices) -> FloatArray:
        """Return the speeds along legs that their times rest on, in m/s."""
        return np.asarray(self._slant[leg] / self.times(record, leg))

    def place(self, record: Indices, share: FloatArray) -> tuple[Indices, FloatArray]:
        """Return the leg, and the fraction of it, after a share of the flight's time."""
        rows = np.arange(len(share))
        ends = self._run_ends[record if self._feels_wind else np.zeros_like(record)]
        time = share * ends[:, -1]
        run = (ends[:, 1:-1] <= time[:, None]).sum(axis=1)
        legs = run[:, None] * self._run + np.arange(self._run)
        times = self.times(record[:, None], legs)
        leg_ends = ends[rows, run, None] + times.cumsum(axis=1)
        step = (leg_ends[:, :-1] <= time[:, None]).sum(axis=1)
        step = np.minimum(step, self._count - 1 - legs[:, 0])
        fraction = 1 - (leg_ends[rows, step] - time) / times[rows, step]
        return legs[rows, step], fraction.clip(0, 1)
