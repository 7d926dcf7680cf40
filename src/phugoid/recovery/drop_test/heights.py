"""From the heights that a logger shows to true altitudes, and the air at them."""

from dataclasses import dataclass

import numpy as np

from phugoid.errors import InputError
from phugoid.math import FloatArray, Numbers
from phugoid.recovery.drop_test.settings import DropSettings
from phugoid.recovery.drop_test.window import LEAST_ROWS, running_median
from phugoid.world.atmosphere import (
    Atmosphere,
    ConstantAtmosphere,
    MeasuredAtmosphere,
    StandardAtmosphere,
    geometric_altitude,
    geopotential_height,
)

# No drop test lies beyond these altitudes, in m, or lasts so long.
_LOWEST = -1000.0
_HIGHEST = 60_000.0
_LONGEST_SECONDS = 1e7
# A log that goes further than this under the ground has the wrong datum or elevation.
_DEEPEST = 200.0
# Temperature and the logarithm of pressure are all but linear between this many levels.
_BAROMETER_LEVELS = 101
_BAROMETER_PASSES = 4
_DENSITY_LEVELS = 200


@dataclass(frozen=True)
class CorrectedLog:
    """A drop test's log in true altitudes."""

    times: FloatArray  # in s
    altitudes: FloatArray  # above sea level, in m
    ground_elevation: float  # in m
    atmosphere: Atmosphere  # for a barometer's log, with the pressures that it measured

    @property
    def heights(self) -> FloatArray:
        """Above the ground, in m."""
        return self.altitudes - self.ground_elevation

    def density_at(self, altitude: Numbers) -> FloatArray:
        return np.asarray(self.atmosphere.at(altitude).density)

    def straightened(self) -> FloatArray:
        """Return heights in which a steady descent is straight, though the air thickens."""
        levels = np.linspace(self.altitudes.min(), self.altitudes.max(), _DENSITY_LEVELS)
        density = self.density_at(levels)
        stretched = np.cumsum(np.sqrt(density / density[0])) * (levels[1] - levels[0])
        return np.asarray(np.interp(self.altitudes, levels, stretched))


def corrected_log(
    times: FloatArray, heights: FloatArray, settings: DropSettings, atmosphere: Atmosphere
) -> CorrectedLog:
    """Refer the heights to sea level, and correct those of a barometer for the temperature."""
    if len(times) < LEAST_ROWS or not 0 < np.ptp(times) < _LONGEST_SECONDS:
        raise InputError(
            f"The log needs at least {LEAST_ROWS} heights, spread over less than "
            f"{_LONGEST_SECONDS:g} s; it has {len(times)}. Check its columns and their units."
        )
    _check_datum_and_source(settings, atmosphere)
    ground = settings.ground_elevation_m
    if settings.height_datum == "msl":
        heights = heights - ground

    smooth = running_median(heights)
    lowest = smooth.min()
    highest = smooth.max()
    if lowest < -_DEEPEST or highest + ground > _HIGHEST:
        raise InputError(
            f"The log runs from {lowest:.0f} m to {highest:.0f} m above the ground, which no drop "
            "test does. Check the unit of its heights, height_datum and ground_elevation_m."
        )
    # An outlier stays one, but within the altitudes at which the air is known.
    heights = np.clip(heights, max(lowest - _DEEPEST, _LOWEST - ground), highest + _DEEPEST)
    densities = np.asarray(atmosphere.at(ground + np.array([lowest, highest])).density)
    if not (densities > 0).all():
        raise InputError("atmosphere.density_kg_m3: must be above zero for a drop test.")

    if settings.height_source == "barometric":
        altitudes, atmosphere = _from_barometer(heights, atmosphere, ground)
    else:
        altitudes = ground + heights
    return CorrectedLog(times, altitudes, ground, atmosphere)


def _check_datum_and_source(settings: DropSettings, atmosphere: Atmosphere) -> None:
    """Ask for each where it changes the result."""
    if settings.height_datum is None and settings.ground_elevation_m:
        raise InputError(
            'height_datum is needed: "agl" if the heights are above the ground, "msl" if they are '
            "above sea level."
        )
    is_standard = isinstance(atmosphere, StandardAtmosphere) and not atmosphere.temperature_offset_K
    if settings.height_source is None and not is_standard:
        raise InputError(
            'height_source is needed in air that is not standard: "barometric" for an altimeter, '
            'whose heights are then corrected, or "geometric" for GNSS, radar or lidar.'
        )


def _from_barometer(
    readings: FloatArray, atmosphere: Atmosphere, ground: float
) -> tuple[FloatArray, Atmosphere]:
    """Return true altitudes, and the air there, for pressure heights above the ground.

    An altimeter turns pressure into height by the standard atmosphere. In air that is warmer, each
    of its metres is longer by the ratio of the temperatures.
    """
    from phugoid.solve import find_root  # at the top, it would slow the start of every recovery

    standard = StandardAtmosphere()
    ground_pressure = atmosphere.at(ground).pressure
    root = find_root(lambda z: standard.at(z).pressure - ground_pressure, ground, scale=1e3)
    ground_pressure_height = geopotential_height(root.x)
    shown = np.linspace(min(readings.min(), 0.0), max(readings.max(), 1.0), _BAROMETER_LEVELS)
    assumed = standard.at(geometric_altitude(ground_pressure_height + shown))

    altitudes = ground + shown
    for _ in range(_BAROMETER_PASSES):  # the temperature depends a little on the altitude sought
        stretch = np.asarray(atmosphere.at(altitudes).temperature / assumed.temperature)
        steps = np.diff(shown) * (stretch[1:] + stretch[:-1]) / 2
        rise = np.concatenate([[0.0], np.cumsum(steps)])
        rise_at_ground = np.interp(0, shown, rise)
        altitudes = geometric_altitude(geopotential_height(ground) + rise - rise_at_ground)
    if not isinstance(atmosphere, ConstantAtmosphere):
        atmosphere = MeasuredAtmosphere(
            altitude_msl_m=altitudes.tolist(),
            temperature_K=np.asarray(atmosphere.at(altitudes).temperature).tolist(),
            pressure_Pa=np.asarray(assumed.pressure).tolist(),
        )
    return np.interp(readings, shown, altitudes), atmosphere
