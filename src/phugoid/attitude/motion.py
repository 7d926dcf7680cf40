"""Motions whose attitude and rates are known exactly, to measure algorithms against."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from phugoid.errors import InputError
from phugoid.math import Array, FloatArray, Numbers, Value, ValueLike, array, cos, sin
from phugoid.model import Model
from phugoid.world.rotations import Axes, from_euler, rates_from_euler

# Exact to round-off for any step that is short enough to integrate with.
_QUADRATURE_POINTS = 8


@dataclass(frozen=True, kw_only=True)
class Motion(ABC):
    """A law of attitude. Times may be numbers, arrays or an expression.

    For a law of your own, derive a frozen dataclass whose fields are its numbers, and write
    `attitude` and `rates` with the functions of `phugoid.math`.

    Parameters
    ----------
    axes
        The convention of the axes and of the Euler angles: ``"iso"`` or ``"gost"``.
    """

    axes: Axes = "iso"

    @abstractmethod
    def attitude(self, time: ValueLike) -> Array:
        """Return the quaternion from body to reference axes.

        Parameters
        ----------
        time
            In s.

        Returns
        -------
        numpy.ndarray or Expression
            Unit quaternions, scalar first, along a new last axis.
        """

    @abstractmethod
    def rates(self, time: ValueLike) -> Array:
        """Return the body rates.

        Parameters
        ----------
        time
            In s.

        Returns
        -------
        numpy.ndarray or Expression
            In rad/s, in body axes, along a new last axis.
        """

    def increments(self, times: Numbers) -> FloatArray:
        """Return the integral of the rates from each time to the next, as an ideal gyro reports.

        Parameters
        ----------
        times
            In s. Shape (N,).

        Returns
        -------
        numpy.ndarray
            In rad, in body axes. Shape (N - 1, 3).
        """
        stamps = array(times)
        half_steps = np.diff(stamps) / 2
        nodes, weights = np.polynomial.legendre.leggauss(_QUADRATURE_POINTS)
        total = sum(
            weight * self.rates(stamps[:-1] + (1 + node) * half_steps)
            for node, weight in zip(nodes, weights, strict=True)
        )
        return np.asarray(half_steps[:, None] * total)


def with_parameters(motion: Motion, model: Model) -> Motion:
    """Return the same law with each of its numbers declared as a parameter of a model."""
    names = [field.name for field in fields(motion) if field.name != "axes"]
    symbols: dict[str, Any] = {
        name: model.parameter(f"motion.{name}", getattr(motion, name)) for name in names
    }
    return replace(motion, **symbols)


@dataclass(frozen=True, kw_only=True)
class Harmonic(Motion):
    """Each angle is ``offset + rate t + amplitude sin(frequency t + phase)``.

    Each of the five is (yaw, pitch, roll), and zero by default.

    Parameters
    ----------
    axes
        The convention of the axes and of the Euler angles: ``"iso"`` or ``"gost"``.
    offset, amplitude, phase
        In rad.
    rate, frequency
        In rad/s.

    Examples
    --------
    >>> turn = Harmonic(rate=[0.25, 0, 0])
    >>> turn.angles(2.0).tolist(), turn.rates(2.0).tolist()
    ([0.5, 0.0, 0.0], [0.0, 0.0, 0.25])
    """

    offset: ValueLike = (0.0, 0.0, 0.0)
    rate: ValueLike = (0.0, 0.0, 0.0)
    amplitude: ValueLike = (0.0, 0.0, 0.0)
    frequency: ValueLike = (0.0, 0.0, 0.0)
    phase: ValueLike = (0.0, 0.0, 0.0)

    def __post_init__(self) -> None:
        for name in ("offset", "rate", "amplitude", "frequency", "phase"):
            value = array(getattr(self, name))
            if value.shape != (3,):
                raise InputError(f"{name} must be three numbers: yaw, pitch and roll.")
            object.__setattr__(self, name, value)

    def angles(self, time: ValueLike) -> Array:
        """Return yaw, pitch and roll.

        Parameters
        ----------
        time
            In s.

        Returns
        -------
        numpy.ndarray or Expression
            In rad, not wrapped, along a new last axis.
        """
        t = array(time)[..., None]
        steady = array(self.offset) + array(self.rate) * t
        return steady + array(self.amplitude) * sin(self._wave_phase(time))

    def attitude(self, time: ValueLike) -> Array:
        return from_euler(self.angles(time), axes=self.axes)

    def rates(self, time: ValueLike) -> Array:
        peak_rates = array(self.amplitude) * array(self.frequency)
        angle_rates = array(self.rate) + peak_rates * cos(self._wave_phase(time))
        return rates_from_euler(self.angles(time), angle_rates, axes=self.axes)

    def _wave_phase(self, time: ValueLike) -> Array:
        return array(self.frequency) * array(time)[..., None] + array(self.phase)


@dataclass(frozen=True, kw_only=True)
class Coning(Motion):
    """The body's x axis goes round a cone, which is the hardest motion for a gyro algorithm.

    Parameters
    ----------
    axes
        The convention of the Euler angles in which errors are given: ``"iso"`` or ``"gost"``.
    half_angle
        Between the body's x axis and the reference's, in rad.
    frequency
        At which it goes round, in rad/s.

    Examples
    --------
    The rate about x is steady, at ``-frequency (1 - cos(half_angle))``.

    >>> from math import pi
    >>> print(Coning(half_angle=pi / 3, frequency=2.0).rates(0.3)[0].round(6))
    -1.0
    """

    half_angle: Value
    frequency: Value

    def attitude(self, time: ValueLike) -> Array:
        turned = self.frequency * array(time)[..., None]
        scalar, _, y, z = np.eye(4)
        tilt_axis = cos(turned) * y + sin(turned) * z
        return array(cos(self.half_angle / 2) * scalar + sin(self.half_angle / 2) * tilt_axis)

    def rates(self, time: ValueLike) -> Array:
        turned = self.frequency * array(time)[..., None]
        x, y, z = np.eye(3)
        across = sin(self.half_angle) * (cos(turned) * z - sin(turned) * y)
        along = 2 * sin(self.half_angle / 2) ** 2 * x
        return array(self.frequency * (across - along))
