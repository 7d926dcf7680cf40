"""Frozen turbulence as a sum of waves: isotropic, with unit variance and unit scale length.

Waves are smooth, serve a flight of any length and direction, and have gradients. Their wavenumbers
are stratified in asinh k, so that a few of them cover both the large eddies and the small.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from phugoid.math import Array, FloatArray, array, cos, sin

Spectrum: TypeAlias = Literal["dryden", "von_karman"]

UNIFORMS_PER_WAVE = 5
# Von Kármán's spectrum is written in this multiple of the wavenumber.
_KARMAN_FACTOR = 1.339
_QUADRATURE_POINTS = 200


def energy(spectrum: Spectrum, wavenumber: FloatArray) -> FloatArray:
    """Return the energy spectrum E(k), whose integral is 3/2."""
    if spectrum == "dryden":
        square = wavenumber * wavenumber
        return np.asarray((8 / np.pi) * square * square / (1 + square) ** 3)
    square = (_KARMAN_FACTOR * wavenumber) ** 2
    return np.asarray(55 / (9 * np.pi) * square * square / (1 + square) ** (17 / 6))


@dataclass(frozen=True)
class Waves:
    """Turns uniform numbers into waves. Each has a wave vector, an amplitude and a phase.

    Attributes
    ----------
    highest_wavenumber
        Per scale length. The variance beyond it is left out: to put it into the longer waves would
        inflate the drift.
    """

    spectrum: Spectrum
    highest_wavenumber: float

    def __call__(self, uniforms: FloatArray) -> FloatArray:
        """Take five numbers a wave along the last axis, and give its seven."""
        count = uniforms.shape[-2]
        in_stratum, polar, *turns = np.ascontiguousarray(np.moveaxis(uniforms, -1, 0))
        azimuth, twist, phase = (2 * np.pi * each for each in turns)
        span = np.arcsinh(self.highest_wavenumber)
        wavenumber = np.sinh(span * (np.arange(count) + in_stratum) / count)
        width = span * np.sqrt(1 + wavenumber * wavenumber) / count
        amplitude = np.sqrt(4 * energy(self.spectrum, wavenumber) * width)

        up = 2 * polar - 1
        level = np.sqrt(1 - up * up)
        east = np.cos(azimuth)
        north = np.sin(azimuth)
        # Air is incompressible, so it moves across the wave vector.
        steep = amplitude * np.cos(twist)
        flat = amplitude * np.sin(twist)
        columns = [
            wavenumber * level * east,
            wavenumber * level * north,
            wavenumber * up,
            steep * up * east - flat * north,
            steep * up * north + flat * east,
            -steep * level,
            phase,
        ]
        return np.stack(columns, axis=-1)

    def _moment(self, order: int) -> float:
        """Return the integral of k^order E(k) over the wavenumbers that are kept."""
        points, weights = np.polynomial.legendre.leggauss(_QUADRATURE_POINTS)
        half = np.arcsinh(self.highest_wavenumber) / 2
        stretched = half * (points + 1)
        wavenumber = np.sinh(stretched)
        density = wavenumber**order * energy(self.spectrum, wavenumber) * np.cosh(stretched)
        return float(half * weights @ density)

    @property
    def variance(self) -> float:
        """Of each component: the share of the spectrum's that is kept."""
        return 2 / 3 * self._moment(0)

    @property
    def shear_variance(self) -> float:
        """Of the gradient of any component across its own direction."""
        return 4 / 15 * self._moment(2)


def _angles(waves: Array, place: Array) -> Array:
    return array(waves[..., :3] @ place + waves[..., 6])


def unit_field(waves: Array, place: Array) -> Array:
    """Return the field's three components at a place, which is in scale lengths."""
    return array(cos(_angles(waves, place)) @ waves[..., 3:6])


def unit_gradient(waves: Array, place: Array) -> Array:
    """Return the field's gradient: a row for each component, and a column for each direction."""
    slopes = -sin(_angles(waves, place))
    return array([(slopes * waves[..., 3 + row]) @ waves[..., :3] for row in range(3)])
