"""The Earth's shape, rotation and gravitation.

Motion is written in *site axes*: north, east and down at one point at sea level, fixed to the Earth
and not bent with it. They are Earth-centred axes, turned and shifted, so they hold all round the
globe and at the poles; but coordinates stay small, and a relative tolerance means the same on a
round Earth as on a flat one.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from phugoid.errors import InputError
from phugoid.math import Value, array, atan2, cos, cross, dot, norm, sin, sqrt
from phugoid.model import Model
from phugoid.schema import NonNegative, Positive, Section, once
from phugoid.world.atmosphere import STANDARD_GRAVITY

EQUATORIAL_RADIUS = 6_378_137.0
FLATTENING = 1 / 298.257223563
ROTATION_RATE = 7.292115e-5
GRAVITATIONAL_PARAMETER = 3.986004418e14
J2 = 1.08262982e-3
MEAN_RADIUS = 6_371_007.1809
"""Of the sphere with the ellipsoid's area. All of these are those of WGS-84, in SI units."""

_USUAL_GRAVITY = {"wgs84": "j2", "sphere": "inverse_square", "flat": "constant"}
_DOWN = np.array([0.0, 0.0, 1.0])
# Right over a pole there is no east, so the site's own is mixed in with this weight.
_SITE_EAST = np.array([0.0, 1e-13, 0.0])


class Earth(Section):
    """Three separate choices: shape, rotation and gravitation.

    Attributes
    ----------
    rotating
        By default a round Earth rotates and a flat one does not. On a flat Earth, rotation adds the
        Coriolis force alone.
    gravity
        By default ``"j2"`` on the ellipsoid, ``"inverse_square"`` on a sphere, else ``"constant"``.
    gravity_m_s2
        The constant value (9.80665), or that of the inverse-square law at sea level.
    radius_m
        Of a sphere; by default that with the ellipsoid's area.
    """

    shape: Literal["wgs84", "sphere", "flat"] = "wgs84"
    rotating: bool | None = None
    gravity: Literal["j2", "inverse_square", "constant"] | None = None
    gravity_m_s2: NonNegative | None = None
    radius_m: Positive | None = None

    @model_validator(mode="after")
    def _resolved(self) -> Self:
        given = vars(self)  # the fields are frozen
        if self.rotating is None:
            given["rotating"] = self.shape != "flat"
        if self.gravity is None:
            given["gravity"] = _USUAL_GRAVITY[self.shape]
        if self.gravity == "constant" and self.gravity_m_s2 is None:
            given["gravity_m_s2"] = STANDARD_GRAVITY
        if self.gravity == "j2" and self.gravity_m_s2 is not None:
            raise InputError('gravity_m_s2 does not go with "j2". Add gravity = "constant".')
        if self.shape != "sphere" and self.radius_m is not None:
            raise InputError('radius_m is that of a sphere. Add shape = "sphere", or remove it.')
        return self

    @property
    def radius(self) -> Value:
        """At the equator, in m. A flat Earth has one too, for gravitation and for latitude."""
        if self.shape == "sphere":
            return MEAN_RADIUS if self.radius_m is None else self.radius_m
        return EQUATORIAL_RADIUS

    @property
    def eccentricity_squared(self) -> float:
        return 0.0 if self.shape == "sphere" else FLATTENING * (2 - FLATTENING)

    @property
    def rotation_rate(self) -> float:
        return ROTATION_RATE if self.rotating else 0.0

    def attraction(self, distance: Value) -> Value:
        """Return the inverse-square or constant gravitation at a distance from the centre."""
        if self.gravity == "constant":
            return self.gravity_m_s2
        if self.gravity_m_s2 is None:
            return GRAVITATIONAL_PARAMETER / distance**2
        return self.gravity_m_s2 * (self.radius / distance) ** 2

    def site(self, latitude: Value, longitude: Value, *, model: Model | None = None) -> "Site":
        """Return the site axes at a geodetic latitude and longitude, in radians.

        With a ``model``, what depends on the latitude alone is kept in its mode ``earth.site``.
        """
        sine, cosine, e2 = sin(latitude), cos(latitude), self.eccentricity_squared
        root = sqrt(1 - e2 * sine**2)
        normal = self.radius / root
        numbers = array([cosine, -sine, -normal * e2 * sine * cosine, -self.radius * root])
        steers = self.shape != "flat" or self.rotating or self.gravity != "constant"
        x, z, north, down = once(model if steers else None, "earth.site", numbers)
        return Site(self, longitude, array([x, 0.0, z]), array([north, 0.0, down]))


@dataclass(frozen=True, eq=False)
class Site:
    """Site axes; see `Earth.site`. In them, ``axis`` points to the north pole.

    ``origin`` is the site as seen from the Earth's centre.
    """

    earth: Earth
    longitude: Value
    axis: Value
    origin: Value

    @property
    def spin(self) -> Value:
        """The Earth's angular velocity."""
        return self.earth.rotation_rate * self.axis

    def place(self, position: Value) -> "Place":
        return Place(self, array(position))

    def transport_rate(self, altitude: Value, velocity_ned: Value) -> Value:
        """Return how fast north, east and down turn for a vehicle that passes over the site."""
        if self.earth.shape == "flat":
            return np.zeros(3)
        cosine, sine, e2 = self.axis[0], -self.axis[2], self.earth.eccentricity_squared
        square = 1 - e2 * sine**2
        normal = self.earth.radius / sqrt(square)
        eastward = velocity_ned[1] / (normal + altitude)
        northward = velocity_ned[0] / (normal * (1 - e2) / square + altitude)
        return array([eastward, -northward, -eastward * sine / cosine])


@dataclass(frozen=True, eq=False)
class Place:
    """The Earth as seen from one position. Vectors are in site axes; numbers or expressions."""

    site: Site
    position: Value

    @cached_property
    def from_centre(self) -> Value:
        return self.site.origin + self.position

    @cached_property
    def up(self) -> Value:
        """The unit normal of the surface below."""
        earth = self.site.earth
        if earth.shape == "flat":
            return -_DOWN
        return _normal(self.site, self.from_centre)

    @cached_property
    def altitude(self) -> Value:
        """Above sea level, along the normal. There is no geoid."""
        earth = self.site.earth
        if earth.shape == "flat":
            return -self.position[2]
        # The surface falls away from the site with the square of the turn of its normal. Taking
        # the radius from the distance instead would leave 1e-9 m of rounding.
        axis, e2 = self.site.axis, earth.eccentricity_squared
        root = sqrt(1 - e2 * dot(self.up, axis) ** 2)
        turn = self.up / root - earth.radius / self.site.origin[2] * _DOWN
        square = dot(turn, turn) - e2 * dot(turn, axis) ** 2
        return dot(self.position, self.up) - earth.radius / 2 * root * square

    @cached_property
    def ned_axes(self) -> Value:
        """Local north, east and down, as the rows of a matrix."""
        if self.site.earth.shape == "flat":
            return np.eye(3)
        east = cross(self.site.axis, self.up) + _SITE_EAST
        east = east - dot(east, self.up) * self.up
        east = east / sqrt(dot(east, east))
        return array([cross(self.up, east), east, -self.up])

    @cached_property
    def latitude_longitude(self) -> tuple[Value, Value]:
        """Geodetic, in radians. A flat Earth is taken as the plane that touches at the site."""
        site, up = self.site, self.up
        if site.earth.shape == "flat":
            up = _normal(site, site.origin + self.position * np.array([1.0, 1.0, 0.0]))
        x, y, z = self._earth_fixed(up)
        return atan2(z, norm([x, y])), atan2(y, x)

    @property
    def earth_centred(self) -> Value:
        """The position with x through latitude and longitude 0, and z through the north pole."""
        return self._earth_fixed(self.from_centre)

    def _earth_fixed(self, vector: Value) -> Value:
        axis, sine, cosine = self.site.axis, sin(self.site.longitude), cos(self.site.longitude)
        outward, east = axis[2] * vector[0] - axis[0] * vector[2], vector[1]
        x, y = cosine * outward - sine * east, sine * outward + cosine * east
        return array([x, y, dot(axis, vector)])

    @cached_property
    def gravitation(self) -> Value:
        """The attraction alone, without the centrifugal part."""
        earth, axis = self.site.earth, self.site.axis
        if earth.gravity == "constant":
            return -self.up * earth.gravity_m_s2
        flat = earth.shape == "flat"
        r = self.site.origin + self.position * _DOWN if flat else self.from_centre
        square = dot(r, r)
        distance, pull = sqrt(square), r
        if earth.gravity == "j2":
            k, z = 1.5 * J2 * earth.radius**2 / square, dot(r, axis)
            pull = (1 + k * (1 - 5 * z * z / square)) * r + 2 * k * z * axis
        field = -earth.attraction(distance) / distance * pull
        return norm(field) * _DOWN if flat else field

    def free_fall(self, velocity: Value) -> Value:
        """Return the acceleration, relative to the Earth, of a body on which no force acts."""
        spin = self.site.spin
        carried = 0.0 if self.site.earth.shape == "flat" else cross(spin, self.from_centre)
        return self.gravitation - cross(spin, 2 * array(velocity) + carried)


def _normal(site: Site, from_centre: Value) -> Value:
    """Return the ellipsoid's normal by Bowring's formula (Survey Review 23, 1976).

    It is written without angles, and never divides by the distance from the polar axis.
    """
    radius, e2 = site.earth.radius, site.earth.eccentricity_squared
    if e2:
        z = dot(from_centre, site.axis)
        outward = from_centre - z * site.axis
        across, along = dot(outward, outward), z * z / (1 - e2)
        shift = e2 * radius / ((across + along) * sqrt(across + along))
        from_centre = (1 - shift * across) * outward + (
            1 + shift * along / (1 - e2)
        ) * z * site.axis
    return from_centre / sqrt(dot(from_centre, from_centre))
