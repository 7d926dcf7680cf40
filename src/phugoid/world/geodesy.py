"""Local east and north against latitude and longitude on WGS84. Angles are in degrees."""

import math
from collections.abc import Sequence

import numpy as np

from phugoid.math import Value
from phugoid.world.earth import EQUATORIAL_RADIUS, FLATTENING

# Each pass shrinks the miss by (distance / Earth's radius)², so two reach rounding within 100 km.
_PASSES = 3


def to_lat_lon(
    east: Value, north: Value, origin_lat_lon: Sequence[float], elevation: float = 0.0
) -> tuple[Value, Value]:
    """Return latitude and longitude of points in the tangent plane at an origin.

    The longitude lies in [−180, 180). ``elevation`` is that of the origin, in metres.
    """
    # Bowring's formula, since every landing of a dispersion comes here: pymap3d is far slower.
    east, north = np.asarray(east, float), np.asarray(north, float)
    sine, cosine = (f(math.radians(origin_lat_lon[0])) for f in (math.sin, math.cos))
    e2 = FLATTENING * (2 - FLATTENING)
    normal = EQUATORIAL_RADIUS / math.sqrt(1 - e2 * sine**2)
    outward = (normal + elevation) * cosine - sine * north
    polar = (normal * (1 - e2) + elevation) * sine + cosine * north
    across, along = outward**2 + east**2, polar**2 / (1 - e2)
    shift = e2 * EQUATORIAL_RADIUS / ((across + along) * np.sqrt(across + along))
    rise, run = polar * (1 + shift * along / (1 - e2)), np.sqrt(across) * (1 - shift * across)
    longitude = origin_lat_lon[1] + np.degrees(np.arctan2(east, outward))
    return np.degrees(np.arctan2(rise, run)), wrap_longitude(longitude)


def to_east_north(
    latitude: Value, longitude: Value, origin_lat_lon: Sequence[float], elevation: float = 0.0
) -> tuple[Value, Value]:
    """Return east and north in metres: the inverse of `to_lat_lon`."""
    import pymap3d

    latitude, longitude = np.asarray(latitude, float), np.asarray(longitude, float)
    height = elevation + 0 * latitude
    for _ in range(_PASSES):  # the plane lies above the ellipsoid, away from the origin
        east, north, up = pymap3d.geodetic2enu(
            latitude, longitude, height, *origin_lat_lon, elevation
        )
        height = height - up
    return east, north


def wrap_longitude(longitude: Value) -> Value:
    """Return the same longitude within [−180, 180)."""
    wrapped = np.array(longitude, float)
    outside = (wrapped < -180) | (wrapped >= 180)
    wrapped[outside] = _turn(wrapped[outside] + 180.0) - 180.0
    return wrapped[()]


def bearing(east: Value, north: Value) -> Value:
    """Return the direction of an offset, clockwise from north, within [0, 360)."""
    return _turn(np.degrees(np.arctan2(east, north)))


def _turn(angle: Value) -> Value:
    return angle % 360.0 % 360.0  # the first gives 360 for a tiny negative angle
