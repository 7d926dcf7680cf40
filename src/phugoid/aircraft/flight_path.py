"""The point mass in path axes: its states are speed, climb angle and course, in still air."""

import math
from typing import NamedTuple

import numpy as np

from phugoid.aircraft.declarations import add_path_outputs, direction, starting_velocity
from phugoid.aircraft.model import Aircraft
from phugoid.aircraft.point_forces import PointOptions, declare_bank, declare_forces
from phugoid.math import (
    Array,
    Expression,
    Value,
    array,
    atan2,
    cos,
    cross,
    radians,
    sin,
    tan,
    where,
)

# The equations divide by the speed.
_LEAST_SPEED = 1e-3
_EAST = np.array([0.0, 1.0, 0.0])


class _PathStates(NamedTuple):
    altitude: Expression
    speed: Expression
    gamma: Expression  # the climb angle
    course: Value  # in the vertical plane no state, but the direction of that plane


class _GroundTrack(NamedTuple):
    rates: dict[str, Value]  # of the states that say where the vehicle is over the ground
    position: Array  # in site axes
    velocity_ned: Array


def declare_flight_path(model: Aircraft, options: PointOptions) -> None:
    """Declare the states, rates and outputs of the forms ``flight_path`` and ``vertical_plane``."""
    earth = model.earth
    in_plane = model.form == "vertical_plane"
    path = _declare_path_states(model)
    altitude, speed, gamma, course = path
    acceleration = declare_forces(model, options, altitude, speed)
    bank = declare_bank(model, acceleration)
    track = _declare_track(model, path)

    # The acceleration in path axes: along the path, above it, and to its right.
    distance = earth.radius + altitude
    gravity = earth.attraction(distance)
    along = acceleration.along - gravity * sin(gamma)
    upward = acceleration.across * cos(bank) - gravity * cos(gamma)
    rightward = acceleration.across * sin(bank)
    if earth.shape == "sphere":
        upward = upward + speed**2 / distance * cos(gamma)
    if earth.shape == "sphere" and not in_plane:
        latitude = model["latitude"]
        rightward = rightward + (speed * cos(gamma)) ** 2 / distance * sin(course) * tan(latitude)
        apparent = _from_rotation(earth.rotation_rate, distance, latitude, path)
        along, upward, rightward = array([along, upward, rightward]) + apparent

    rates: dict[str, Value] = {
        "altitude": speed * sin(gamma),
        "airspeed": along,
        "gamma": upward / speed,
    }
    if not in_plane:
        rates["course"] = rightward / (speed * cos(gamma))
    model.phase("flight", {**track.rates, **rates, **acceleration.other_rates})
    place = model.site.place(track.position)
    add_path_outputs(model, place, track.velocity_ned, track.velocity_ned)

    heading = radians(model["trim.heading_deg"]) if in_plane else course
    path_axes = [
        direction(heading, gamma),
        direction(heading, gamma + math.pi / 2),
        direction(heading + math.pi / 2, 0.0),
    ]
    model._complete(array([along, upward, rightward]) @ array(path_axes))


def _declare_path_states(model: Aircraft) -> _PathStates:
    velocity = starting_velocity(model)
    first = model.states_at(model["start.altitude_m"], velocity, np.zeros(3), np.zeros(3))
    altitude = model.state("altitude", first["altitude"], unit="m")
    speed = model.state("airspeed", first["airspeed"], unit="m/s", bounds=(_LEAST_SPEED, None))
    gamma = model.state("gamma", first["gamma"], unit="rad")

    course: Value
    if model.start.heading_deg is None:
        course = atan2(velocity[1], velocity[0])
    else:
        course = radians(model.start.heading_deg)
    if model.form == "vertical_plane":
        # The plane is no state, so a trim that turns it does so through its parameter.
        trimmed = radians(model["trim.heading_deg"])
        course = where(trimmed != 0, trimmed, course)
    else:
        course = model.state("course", course, unit="rad")
    return _PathStates(altitude, speed, gamma, course)


def _declare_track(model: Aircraft, path: _PathStates) -> _GroundTrack:
    if model.form == "vertical_plane":
        return _track_by_range(model, path)
    if model.earth.shape == "flat":
        return _track_by_north_and_east(model, path)
    return _track_by_latitude_and_longitude(model, path)


def _track_by_range(model: Aircraft, path: _PathStates) -> _GroundTrack:
    altitude, speed, gamma, course = path
    covered = model.state("range", unit="m")  # at sea level
    if model.earth.shape == "flat":
        position = covered * direction(course, 0.0) + array([0.0, 0.0, -altitude])
        velocity_ned = speed * direction(course, gamma)
        return _GroundTrack({"range": speed * cos(gamma)}, position, velocity_ned)

    radius = model.earth.radius
    distance = radius + altitude
    arc = covered / radius
    position = distance * direction(course, math.pi / 2 - arc) - model.site.origin
    velocity_in_site_axes = speed * direction(course, gamma - arc)
    velocity_ned = model.site.place(position).ned_axes @ velocity_in_site_axes
    return _GroundTrack({"range": speed * cos(gamma) * radius / distance}, position, velocity_ned)


def _track_by_north_and_east(model: Aircraft, path: _PathStates) -> _GroundTrack:
    north = model.state("north", unit="m")
    east = model.state("east", unit="m")
    velocity_ned = path.speed * direction(path.course, path.gamma)
    rates: dict[str, Value] = {"north": velocity_ned[0], "east": velocity_ned[1]}
    return _GroundTrack(rates, array([north, east, -path.altitude]), velocity_ned)


def _track_by_latitude_and_longitude(model: Aircraft, path: _PathStates) -> _GroundTrack:
    latitude = model.state("latitude", radians(model.start.latitude_deg), unit="rad")
    longitude = model.state("longitude", radians(model.start.longitude_deg), unit="rad")
    site = model.site
    distance = model.earth.radius + path.altitude
    turn = longitude - site.longitude
    outward = cos(turn) * cross(_EAST, site.axis) + sin(turn) * _EAST  # from the polar axis
    position = distance * (cos(latitude) * outward + sin(latitude) * site.axis) - site.origin
    velocity_ned = path.speed * direction(path.course, path.gamma)
    rates: dict[str, Value] = {
        "latitude": velocity_ned[0] / distance,
        "longitude": velocity_ned[1] / (distance * cos(latitude)),
    }
    return _GroundTrack(rates, position, velocity_ned)


def _from_rotation(rate: float, distance: Value, latitude: Value, path: _PathStates) -> Array:
    """Return the Coriolis and centrifugal accelerations: along, above and right of the path."""
    angles = array([latitude, path.gamma, path.course])
    sin_latitude, sin_gamma, sin_course = array(sin(angles))
    cos_latitude, cos_gamma, cos_course = array(cos(angles))
    coriolis = array(
        [
            0.0,
            cos_latitude * sin_course,
            sin_latitude * cos_gamma - sin_gamma * cos_latitude * cos_course,
        ]
    )
    centrifugal = array(
        [
            sin_gamma * cos_latitude - cos_gamma * sin_latitude * cos_course,
            cos_gamma * cos_latitude + sin_gamma * sin_latitude * cos_course,
            sin_latitude * sin_course,
        ]
    )
    return 2 * rate * path.speed * coriolis + rate**2 * distance * cos_latitude * centrifugal
