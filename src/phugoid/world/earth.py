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
from phugoid.math import Array, Value, ValueLike, array, atan2, cos, cross, dot, norm, sin, sqrt
from phugoid.model import Model
from phugoid.schema import NonNegative, Positive, Section, once
from phugoid.world.atmosphere import STANDARD_GRAVITY

# Those of WGS-84, in SI units.
EQUATORIAL_RADIUS = 6_378_137.0
FLATTENING = 1 / 298.257223563
ROTATION_RATE = 7.292115e-5
GRAVITATIONAL_PARAMETER = 3.986004418e14
J2 = 1.08262982e-3
MEAN_RADIUS = 6_371_007.1809  # of the sphere with the ellipsoid's area

_USUAL_GRAVITY = {"wgs84": "j2", "sphere": "inverse_square", "flat": "constant"}
_DOWN = np.array([0.0, 0.0, 1.0])
_LEVEL = np.array([1.0, 1.0, 0.0])
# Right over a pole there is no east, so the site's own is mixed in with this weight.
_SITE_EAST = np.array([0.0, 1e-13, 0.0])


class Earth(Section):
    """Three separate choices: shape, rotation and gravitation.

    Parameters
    ----------
    shape
        The ``"wgs84"`` ellipsoid, a ``"sphere"``, or ``"flat"``.
    rotating
        By default a round Earth rotates and a flat one does not. On a flat Earth, rotation adds the
        Coriolis force alone.
    gravity
        By default ``"j2"`` on the ellipsoid, ``"inverse_square"`` on a sphere, else ``"constant"``.
        It is the attraction alone; a rotating round Earth adds the centrifugal part.
    gravity_m_s2
        The constant value (9.80665), or that of the inverse-square law at sea level.
    radius_m
        Of a sphere; by default that with the ellipsoid's area.

    Examples
    --------
    >>> flat = Earth(shape="flat")
    >>> flat.rotating, flat.gravity, flat.gravity_m_s2
    (False, 'constant', 9.80665)
    """

    shape: Literal["wgs84", "sphere", "flat"] = "wgs84"
    rotating: bool | None = None
    gravity: Literal["j2", "inverse_square", "constant"] | None = None
    gravity_m_s2: NonNegative | None = None
    radius_m: Positive | None = None

    @model_validator(mode="after")
    def _resolved(self) -> Self:
        fields = vars(self)  # written directly, as they are frozen
        if self.rotating is None:
            fields["rotating"] = self.shape != "flat"
        if self.gravity is None:
            fields["gravity"] = _USUAL_GRAVITY[self.shape]
        if self.gravity == "constant" and self.gravity_m_s2 is None:
            fields["gravity_m_s2"] = STANDARD_GRAVITY
        if self.gravity == "j2" and self.gravity_m_s2 is not None:
            raise InputError('gravity_m_s2 does not go with "j2". Add gravity = "constant".')
        if self.shape != "sphere" and self.radius_m is not None:
            raise InputError('radius_m is that of a sphere. Add shape = "sphere", or remove it.')
        return self

    @property
    def radius(self) -> Value:
        """At the equator, in m. A flat Earth has one too, for gravitation and for latitude."""
        if self.shape != "sphere":
            return EQUATORIAL_RADIUS
        return MEAN_RADIUS if self.radius_m is None else self.radius_m

    @property
    def eccentricity_squared(self) -> float:
        """Of a meridian: zero on a sphere, else that of WGS-84."""
        return 0.0 if self.shape == "sphere" else FLATTENING * (2 - FLATTENING)

    @property
    def rotation_rate(self) -> float:
        """In rad/s; zero if the Earth is at rest."""
        return ROTATION_RATE if self.rotating else 0.0

    def attraction(self, distance: Value) -> Value:
        """Return the inverse-square or constant gravitation, without the J2 term.

        Parameters
        ----------
        distance
            From the Earth's centre, in m.

        Returns
        -------
        float, ndarray or Expression
            The size of the acceleration, in m/s².
        """
        if self.gravity_m_s2 is None:
            return GRAVITATIONAL_PARAMETER / distance**2
        if self.gravity == "constant":
            return self.gravity_m_s2
        return self.gravity_m_s2 * (self.radius / distance) ** 2

    def site(self, latitude: Value, longitude: Value, *, model: Model | None = None) -> "SiteAxes":
        """Return the north, east and down axes of a point at sea level.

        Parameters
        ----------
        latitude, longitude
            Geodetic, in rad: numbers or expressions.
        model
            If given, what depends on the latitude alone is kept in its mode ``earth.site``, and so
            is worked out once in a run.

        Returns
        -------
        SiteAxes
            Its ``place(position)`` gives the altitude, the local axes and the gravitation there.
        """
        sine = sin(latitude)
        cosine = cos(latitude)
        e2 = self.eccentricity_squared
        root = sqrt(1 - e2 * sine**2)
        normal_radius = self.radius / root
        constants = array([cosine, -sine, -normal_radius * e2 * sine * cosine, -self.radius * root])
        if self.shape != "flat" or self.rotating or self.gravity != "constant":
            # Otherwise no rate depends on the latitude, and a mode would save nothing.
            constants = array(once(model, "earth.site", constants))
        axis_north, axis_down, origin_north, origin_down = constants
        axis = array([axis_north, 0.0, axis_down])
        return SiteAxes(self, longitude, axis, array([origin_north, 0.0, origin_down]))


@dataclass(frozen=True, eq=False)
class SiteAxes:
    """North, east and down at one point at sea level; see `Earth.site`."""

    earth: Earth
    longitude: Value  # in rad
    axis: Array  # the unit vector along the Earth's axis, towards the north pole
    origin: Array  # the site as seen from the Earth's centre, in m

    @property
    def spin(self) -> Array:
        """The Earth's angular velocity."""
        return self.earth.rotation_rate * self.axis

    def place(self, position: ValueLike) -> "EarthPlace":
        """Return the Earth as seen from a position in these axes."""
        return EarthPlace(self, array(position))

    def transport_rate(self, altitude: Value, velocity_ned: Array) -> Array:
        """Return how fast north, east and down turn for a vehicle that passes over the site."""
        if self.earth.shape == "flat":
            return np.zeros(3)
        cos_latitude = self.axis[0]
        sin_latitude = -self.axis[2]
        e2 = self.earth.eccentricity_squared
        square = 1 - e2 * sin_latitude**2
        normal_radius = self.earth.radius / sqrt(square)
        meridian_radius = normal_radius * (1 - e2) / square
        eastward = velocity_ned[1] / (normal_radius + altitude)
        northward = velocity_ned[0] / (meridian_radius + altitude)
        return array([eastward, -northward, -eastward * sin_latitude / cos_latitude])


@dataclass(frozen=True, eq=False)
class EarthPlace:
    """The Earth as seen from one position. Vectors are in site axes; numbers or expressions."""

    site: SiteAxes
    position: Array  # from the site, in m

    @property
    def _is_flat(self) -> bool:
        return self.site.earth.shape == "flat"

    @cached_property
    def from_centre(self) -> Array:
        """The position as seen from the Earth's centre."""
        return self.site.origin + self.position

    @cached_property
    def up(self) -> Array:
        """The unit normal of the surface below."""
        if self._is_flat:
            return -_DOWN
        return _normal(self.site, self.from_centre)

    @cached_property
    def altitude(self) -> Value:
        """Above sea level, along the normal. There is no geoid."""
        if self._is_flat:
            return -self.position[2]
        # The surface falls away from the site with the square of the turn of its normal. Taking
        # the radius from the distance instead would leave 1e-9 m of round-off.
        earth = self.site.earth
        axis = self.site.axis
        e2 = earth.eccentricity_squared
        root = sqrt(1 - e2 * dot(self.up, axis) ** 2)
        turn = self.up / root - earth.radius / self.site.origin[2] * _DOWN
        square = dot(turn, turn) - e2 * dot(turn, axis) ** 2
        return dot(self.position, self.up) - earth.radius / 2 * root * square

    @cached_property
    def ned_axes(self) -> Array:
        """Local north, east and down, as the rows of a matrix."""
        if self._is_flat:
            return np.eye(3)
        east = cross(self.site.axis, self.up) + _SITE_EAST
        east = east - dot(east, self.up) * self.up
        east = east / sqrt(dot(east, east))
        return array([cross(self.up, east), east, -self.up])

    @cached_property
    def latitude_longitude(self) -> tuple[Value, Value]:
        """Geodetic, in radians. A flat Earth is taken as the plane that touches at the site."""
        up = self.up
        if self._is_flat:
            up = _normal(self.site, self.site.origin + self.position * _LEVEL)
        x, y, z = self._earth_fixed(up)
        return atan2(z, norm([x, y])), atan2(y, x)

    @property
    def earth_centred(self) -> Array:
        """The position with x through latitude and longitude 0, and z through the north pole."""
        return self._earth_fixed(self.from_centre)

    def _earth_fixed(self, vector: Array) -> Array:
        """Turn a vector from site axes into those of `earth_centred`."""
        axis = self.site.axis
        sine = sin(self.site.longitude)
        cosine = cos(self.site.longitude)
        outward = axis[2] * vector[0] - axis[0] * vector[2]  # from the polar axis
        east = vector[1]
        x = cosine * outward - sine * east
        y = sine * outward + cosine * east
        return array([x, y, dot(axis, vector)])

    @cached_property
    def gravitation(self) -> Array:
        """The attraction alone, without the centrifugal part."""
        earth = self.site.earth
        if earth.gravity == "constant":
            return -self.up * earth.attraction(earth.radius)
        if self._is_flat:
            over_the_site = self.site.origin + self.position * _DOWN
            return array(norm(_central_field(self.site, over_the_site)) * _DOWN)
        return _central_field(self.site, self.from_centre)

    def free_fall(self, velocity: ValueLike) -> Array:
        """Return the acceleration, relative to the Earth, of a body on which no force acts."""
        spin = self.site.spin
        carried = 0.0 if self._is_flat else cross(spin, self.from_centre)
        return self.gravitation - cross(spin, 2 * array(velocity) + carried)


def _central_field(site: SiteAxes, from_centre: Array) -> Array:
    """Return the inverse-square attraction, with the J2 term if the Earth has it."""
    earth = site.earth
    square = dot(from_centre, from_centre)
    distance = sqrt(square)
    pull = from_centre
    if earth.gravity == "j2":
        oblateness = 1.5 * J2 * earth.radius**2 / square
        polar = dot(from_centre, site.axis)
        radial_factor = 1 + oblateness * (1 - 5 * polar * polar / square)
        pull = radial_factor * from_centre + 2 * oblateness * polar * site.axis
    return -earth.attraction(distance) / distance * pull


def _normal(site: SiteAxes, from_centre: Array) -> Array:
    """Return the ellipsoid's normal by Bowring's formula (Survey Review 23, 1976).

    It is written without angles, and never divides by the distance from the polar axis.
    """
    e2 = site.earth.eccentricity_squared
    normal = from_centre
    if e2:
        polar = dot(from_centre, site.axis)
        outward = from_centre - polar * site.axis
        across = dot(outward, outward)
        along = polar * polar / (1 - e2)
        shift = e2 * site.earth.radius / ((across + along) * sqrt(across + along))
        outward_part = (1 - shift * across) * outward
        polar_part = (1 + shift * along / (1 - e2)) * polar * site.axis
        normal = outward_part + polar_part
    return normal / sqrt(dot(normal, normal))
