"""`Turbulence`: how strong the eddies are, and how large, by the model of MIL-F-8785C.

With h the height in feet, and W20 the mean wind at 20 ft:

    up to 1000 ft    σv = 0.1 W20,  σh = σv y,  Lv = h,  Lh = h y³,  y = (0.177 + 0.000823 h)^−0.4
    from 2000 ft     σh = σv from a table by altitude, and Lh = Lv is fixed
    in between       linear in h
"""

import math
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.math import Array, Symbol, Value, array, clip, maximum
from phugoid.model import MOST_SEED, Model
from phugoid.schema import FaultyKeyError, Section, once
from phugoid.world.wind.base import BaseWind
from phugoid.world.wind.laws import WindProfile, WindSpeed
from phugoid.world.wind.table import TableWind
from phugoid.world.wind.waves import Spectrum, Waves

FOOT = 0.3048
REFERENCE_HEIGHT = 20 * FOOT
"""That of the mean wind which sets the turbulence near the ground, in m."""
GUST_HEIGHT = 10.0
"""That of a forecast's or a report's gust speed, in m."""
PEAK_FACTOR = 3.0
"""The strongest gust of 3 s in an hour lies about this many standard deviations above the mean."""
MOST_MODES = 256
USUAL_WAVENUMBER = 30.0
HIGHEST_WAVENUMBER = 1000.0

_LOW_UP_TO = 1000 * FOOT
_HIGH_FROM = 2000 * FOOT
_VERTICAL_SHARE = 0.1
_HIGH_LENGTH = {"dryden": 1750 * FOOT, "von_karman": 2500 * FOOT}
_LEVELS = ("light", "moderate", "severe")
# The winds at 20 ft that go with those levels are the multiples of this one, in m/s.
_LIGHT_WIND = 15 * 1852 / 3600
# Altitudes in 1000 ft, and for each of `_LEVELS` the standard deviations there in ft/s.
_ALTITUDES = [0.5, 1.75, 3.75, 7.5, 15, 25, 35, 45, 55, 65, 75, 80]
_ALOFT = [
    [6.6, 6.9, 7.4, 6.7, 4.6, 2.7, 0.4, 0, 0, 0, 0, 0],
    [8.6, 9.6, 10.6, 10.1, 8.0, 6.6, 5.0, 4.2, 2.7, 0, 0, 0],
    [15.6, 17.6, 23.0, 23.6, 22.1, 20.0, 16.0, 15.1, 12.1, 7.9, 6.2, 5.1],
]
# Few waves give too heavy tails on a long fall. These serve up to so many scale lengths.
_MODES_FOR_A_FALL = ((10.0, 32), (30.0, 64), (math.inf, 128))
_POINTS_IN_A_FALL = 200


class EddyScales(NamedTuple):
    """How strong and how large the eddies are at one height, or at several.

    Attributes
    ----------
    sd_horizontal_m_s, sd_vertical_m_s
        The standard deviation of each component of the gust.
    length_horizontal_m, length_vertical_m
        The scale lengths.
    """

    sd_horizontal_m_s: Value
    sd_vertical_m_s: Value
    length_horizontal_m: Value
    length_vertical_m: Value


class Turbulence(Section):
    """Random eddies that are frozen in the air, and that a vehicle crosses at its airspeed.

    Each sample of a dispersion flies in a pattern of its own. A single flight has none, unless it
    is given a ``seed``. By default strength and size follow the height as in MIL-F-8785C, which is
    for neutral air over grass: it has no thermals.

    Parameters
    ----------
    wind_20ft_m_s
        The wind at 20 ft that sets the strength: 7.7 is light, 15.4 moderate and 23.2 severe. By
        default each sample's mean wind there, or what the wind's ``gust_m_s`` implies if more.
    aloft
        The strength above 1000 ft: ``"light"``, ``"moderate"`` or ``"severe"``. By default that
        which goes with the wind at 20 ft, interpolated.
    sd_m_s, length_m
        In place of those two: one standard deviation and one scale length, at all heights.
    spectrum
        ``"dryden"`` or ``"von_karman"``.
    modes
        The number of waves in a pattern. By default 32, and 64 or 128 for a fall through more than
        10 or 30 scale lengths.
    highest_wavenumber
        Per scale length, of the shortest wave. By default 30; for a rigid aircraft 1.75 vertical
        scale lengths per span, if that is more.
    lowest_height_m
        Below this height the scales are held.
    seed
        Chooses the pattern of a single flight, or of the nominal one.

    Examples
    --------
    >>> scales = Turbulence(wind_20ft_m_s=5).scales(30.0)
    >>> [round(float(each), 2) for each in scales]
    [0.86, 0.5, 152.46, 30.0]
    """

    wind_20ft_m_s: WindSpeed | None = None
    aloft: Literal["light", "moderate", "severe"] | None = None
    sd_m_s: Annotated[float, Field(ge=0, le=30)] | None = None
    length_m: Annotated[float, Field(ge=1, le=1e5)] | None = None
    spectrum: Spectrum = "dryden"
    modes: Annotated[int, Field(ge=1, le=MOST_MODES)] | None = None
    highest_wavenumber: Annotated[float, Field(ge=1, le=HIGHEST_WAVENUMBER)] | None = None
    lowest_height_m: Annotated[float, Field(ge=1, le=300)] = 10.0
    seed: Annotated[int, Field(ge=0, le=MOST_SEED)] | None = None

    @model_validator(mode="after")
    def _one_strength(self) -> Self:
        for key, other in (("sd_m_s", "length_m"), ("length_m", "sd_m_s")):
            if getattr(self, key) is not None and getattr(self, other) is None:
                raise FaultyKeyError(key, f"needs {other}. Give both, or neither.")
        for key in ("wind_20ft_m_s", "aloft", "lowest_height_m"):
            is_given = getattr(self, key) != type(self).model_fields[key].default
            if self.sd_m_s is not None and is_given:
                raise FaultyKeyError(key, "does not go with sd_m_s, which holds at all heights.")
        return self

    @property
    def waves(self) -> Waves:
        """What makes the waves of a pattern. Its ``variance`` is the share that they keep."""
        return Waves(self.spectrum, self.highest_wavenumber or USUAL_WAVENUMBER)

    def scales(
        self, height: Value, *, altitude: Value | None = None, wind_20ft_m_s: Value | None = None
    ) -> EddyScales:
        """Return the strength and the size of the eddies at a height.

        Parameters
        ----------
        height
            Above the ground, in m: a number or an array.
        altitude
            Above mean sea level, in m; by default the same.
        wind_20ft_m_s
            The wind that sets the strength, if the turbulence has none of its own.

        Returns
        -------
        EddyScales
            ``sd_horizontal_m_s``, ``sd_vertical_m_s``, ``length_horizontal_m`` and
            ``length_vertical_m``.
        """
        wind = wind_20ft_m_s if self.wind_20ft_m_s is None else self.wind_20ft_m_s
        if wind is None and self.sd_m_s is None:
            raise InputError("The scales follow from the wind at 20 ft. Give wind_20ft_m_s.")
        height = array(height)
        return self._scales(None, height, height if altitude is None else array(altitude), wind)

    def _scales(
        self, model: Model | None, height: Value, altitude: Value, wind: Value | None
    ) -> EddyScales:
        """As `scales`. With a model, the fields hold its parameters."""
        if self.sd_m_s is not None:
            assert self.length_m is not None
            return EddyScales(self.sd_m_s, self.sd_m_s, self.length_m, self.length_m)
        assert wind is not None
        low_height = clip(height, self.lowest_height_m, _LOW_UP_TO)
        stretch = _horizontal_stretch(low_height)
        low_sd = _VERTICAL_SHARE * wind
        low = EddyScales(low_sd * stretch, low_sd, low_height * stretch**3, low_height)

        table = (model or Model()).table(
            "turbulence.sd_aloft", np.multiply(_ALTITUDES, 1000 * FOOT), FOOT * np.transpose(_ALOFT)
        )
        weights = self._level_weights(model, wind)
        if isinstance(wind, Symbol):  # it is constant
            weights = array(once(model, "turbulence.level_weights", weights))
        high_sd = table(altitude - height + maximum(height, _HIGH_FROM)) @ weights
        high_length = _HIGH_LENGTH[self.spectrum]
        high = EddyScales(high_sd, high_sd, high_length, high_length)
        share = clip((height - _LOW_UP_TO) * (1 / (_HIGH_FROM - _LOW_UP_TO)), 0.0, 1.0)
        pairs = zip(low, high, strict=True)
        return EddyScales(*(below + share * (above - below) for below, above in pairs))

    def _level_weights(self, model: Model | None, wind: Value) -> Array:
        """Return the weight of each of `_LEVELS` in the strength aloft."""
        if self.aloft is not None:
            return np.array([float(level == self.aloft) for level in _LEVELS])
        count = len(_LEVELS)
        winds = [_LIGHT_WIND * level for level in range(count + 1)]
        weights = np.eye(count + 1, count, k=-1)  # none in a calm
        return (model or Model()).table("turbulence.levels", winds, weights)(wind)

    def _modes_for(self, fall: float) -> int:
        """Return the number of waves for a fall to the ground from a height in m."""
        if self.modes:
            return self.modes
        heights = fall * np.linspace(0.0, 1.0, _POINTS_IN_A_FALL) ** 2  # closest near the ground
        lengths = self.scales(heights, wind_20ft_m_s=0.0).length_vertical_m
        crossed = np.trapezoid(np.ones_like(heights) / np.asarray(lengths), heights)
        return next(modes for most, modes in _MODES_FOR_A_FALL if crossed <= most)


def _horizontal_stretch(height: Value) -> Value:
    """Return y, the horizontal standard deviation over the vertical, up to 1000 ft."""
    return (0.177 + (0.000823 / FOOT) * height) ** -0.4


def turbulence_in(wind: BaseWind, given: Turbulence | bool | None) -> Turbulence | None:
    """Return the turbulence that is flown: as given, or else that of the wind's gust speed."""
    if isinstance(given, Turbulence):
        return given
    if given is None:
        given = gusty_part(wind) is not None
    return Turbulence() if given else None


def gusty_part(wind: BaseWind) -> WindProfile | None:
    """Return the wind as it was given, if that has a gust speed."""
    given = wind.without_error()
    return given if isinstance(given, WindProfile) and given.gust_m_s is not None else None


def mean_under_gust(wind: WindProfile, ground_elevation: float) -> float:
    """Return the mean speed that goes with a wind's gust speed: before any factor, in m/s."""
    unscaled = wind.model_copy(update={"speed_factor": 1.0})
    # The winds of an ensemble's members cancel in part, and its gust is the mean of theirs.
    winds = unscaled._each_member() if isinstance(unscaled, TableWind) else [unscaled]
    velocities = [each.at(ground_elevation + GUST_HEIGHT, ground_elevation) for each in winds]
    return float(np.linalg.norm(velocities, axis=-1).mean())


def wind_for_a_gust(excess: Value) -> Value:
    """Return the wind at 20 ft whose peak gust lies so far above the mean, both in m/s."""
    return excess * (1 / (PEAK_FACTOR * _VERTICAL_SHARE * _horizontal_stretch(GUST_HEIGHT)))
