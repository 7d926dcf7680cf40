"""Local east and north against latitude and longitude on WGS84. Angles are in degrees.

All functions take numbers or arrays, and return the same.
"""

import math
from collections.abc import Sequence

import numpy as np

from phugoid.math import FloatArray, Numbers
from phugoid.world.earth import EQUATORIAL_RADIUS, FLATTENING

# Each pass shrinks the miss by (distance / Earth's radius)², so two reach round-off within 100 km.
_PASSES = 3


def to_lat_lon(
    east: Numbers, north: Numbers, origin_lat_lon: Sequence[float], elevation: float = 0.0
) -> tuple[FloatArray, FloatArray]:
    """Return latitude and longitude of points in the tangent plane at an origin.

    The longitude lies in [−180, 180). ``elevation`` is that of the origin, in metres.
    """
    # Bowring's formula, since every landing of a dispersion comes here: pymap3d is far slower.
    east = np.asarray(east, float)
    north = np.asarray(north, float)
    sine = math.sin(math.radians(origin_lat_lon[0]))
    cosine = math.cos(math.radians(origin_lat_lon[0]))
    e2 = FLATTENING * (2 - FLATTENING)
    normal_radius = EQUATORIAL_RADIUS / math.sqrt(1 - e2 * sine**2)
    # In the plane of the origin's meridian: from the polar axis, and from the equator.
    outward = (normal_radius + elevation) * cosine - sine * north
    polar = (normal_radius * (1 - e2) + elevation) * sine + cosine * north

    across = outward**2 + east**2
    along = polar**2 / (1 - e2)
    shift = e2 * EQUATORIAL_RADIUS / ((across + along) * np.sqrt(across + along))
    normal_polar = polar * (1 + shift * along / (1 - e2))
    normal_outward = np.sqrt(across) * (1 - shift * across)
    latitude = np.degrees(np.arctan2(normal_polar, normal_outward))
    longitude = origin_lat_lon[1] + np.degrees(np.arctan2(east, outward))
    return latitude, wrap_longitude(longitude)


def to_east_north(
    latitude: Numbers, longitude: Numbers, origin_lat_lon: Sequence[float], elevation: float = 0.0
) -> tuple[FloatArray, FloatArray]:
    """Return east and north in metres: the inverse of `to_lat_lon`."""
    import pymap3d

    latitude = np.asarray(latitude, float)
    longitude = np.asarray(longitude, float)
    origin_latitude, origin_longitude = origin_lat_lon
    height = elevation + 0 * latitude
    for _ in range(_PASSES):  # the plane lies above the ellipsoid, away from the origin
        east, north, up = pymap3d.geodetic2enu(
            latitude, longitude, height, origin_latitude, origin_longitude, elevation
        )
        height = height - up
    return east, north


def wrap_longitude(longitude: Numbers) -> FloatArray:
    """Return the same longitude within [−180, 180)."""
    wrapped = np.array(longitude, float)
    outside = (wrapped < -180) | (wrapped >= 180)
    wrapped[outside] = _within_a_turn(wrapped[outside] + 180.0) - 180.0
    return wrapped[()]


def bearing(east: Numbers, north: Numbers) -> FloatArray:
    """Return the direction of an offset, clockwise from north, within [0, 360)."""
    return _within_a_turn(np.degrees(np.arctan2(np.asarray(east), np.asarray(north))))


def _within_a_turn(angle: FloatArray) -> FloatArray:
    return angle % 360.0 % 360.0  # the first gives 360 for a tiny negative angle
