"""How the point below a vehicle moves over the map, on the round Earth.

The map is the plane that touches the ground at the origin; `geodesy` turns its points into degrees.
Away from the origin, true north turns against the map's. And a metre flown at a height passes over
less than a metre of ground. Near the origin both are left out, and the map is simply the ground.
"""

import math
from typing import NamedTuple

from phugoid.math import Array, Value, array, maximum, minimum, sqrt
from phugoid.world.earth import EQUATORIAL_RADIUS, FLATTENING

# What may be left out, as a fraction of the distance flown over the ground.
_NEGLIGIBLE = 5e-4
_FLAT_HEIGHT = _NEGLIGIBLE * EQUATORIAL_RADIUS
# At the equator meridians are parallel. This far out, in m, the map's own stretch begins to count.
_WIDEST_FLAT_RADIUS = 100e3


class MapOrigin(NamedTuple):
    """What follows from the origin's latitude: numbers, or a model's parameters."""

    sine: Value
    cosine: Value
    # Of the sphere that touches the ellipsoid along the origin's parallel, in 1/m. On that sphere,
    # meridians converge as they do on the ellipsoid.
    curvature: Value
    per_flat_radius: Value  # one over the distance to which the Earth counts as flat, in 1/m


def map_origin(latitude_deg: float) -> MapOrigin:
    """Work out the numbers for a latitude."""
    sine = math.sin(math.radians(latitude_deg))
    cosine = math.cos(math.radians(latitude_deg))
    curvature = math.sqrt(1 - FLATTENING * (2 - FLATTENING) * sine**2) / EQUATORIAL_RADIUS
    turn_per_metre = abs(sine / cosine) * curvature
    per_flat_radius = max(turn_per_metre / _NEGLIGIBLE, 1 / _WIDEST_FLAT_RADIUS)
    return MapOrigin(sine, cosine, curvature, per_flat_radius)


def remoteness(origin: MapOrigin, distance_squared: Value, height: Value) -> Value:
    """Return a number that is below 1 where the Earth counts as flat, and grows as a square.

    The distance and the height are from the origin, in m.
    """
    return distance_squared * origin.per_flat_radius**2 + height * height * _FLAT_HEIGHT**-2


def map_velocity(
    origin: MapOrigin, east: Value, north: Value, height: Value, velocity: Array
) -> Array:
    """Return the rates of east and north on the map, and of the height above the origin.

    ``velocity`` is true east, north and up where the vehicle is.
    """
    sine, cosine, curvature, _ = origin
    # In the map's axes, the local vertical is along (x, y, 1) and the polar axis is (0, cos, sin).
    x = east * curvature
    y = north * curvature
    stretch = sqrt(1 + x * x + y * y)
    # Their cross product points to true east, and that of the vertical with it to true north.
    east_x = cosine - sine * y
    east_y = sine * x
    east_z = -cosine * x
    scale = 1 / (sqrt(east_x**2 + east_y**2 + east_z**2) * (1 + height * curvature))
    eastward = scale * stretch * velocity[0]
    northward = scale * velocity[1]
    along_x = eastward * east_x + northward * (y * east_z - east_y)
    along_y = eastward * east_y + northward * (east_x - x * east_z)
    along_z = eastward * east_z + northward * (x * east_y - y * east_x)
    # Follow the vertical back to the map.
    exact = array([along_x - x * along_z, along_y - y * along_z, velocity[2]])

    # It sets in by degrees, so that no landing point jumps as an input changes.
    beyond = remoteness(origin, east * east + north * north, height) - 1
    return array(velocity + minimum(maximum(beyond, 0.0), 1.0) * (exact - velocity))
