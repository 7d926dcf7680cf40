"""`Tether`: a canopy as a point mass of its own, on an elastic riser.

With e the unit vector from the vehicle to the canopy, x their distance less the riser's length, va
the canopy's velocity through the air, and Ap the drag area of its pack:

    T = max(0, k x + c dx/dt) while x > 0        c = 2 ζ √(k μ), with μ the reduced mass
    (mc + M) dvc/dt = mc g + F − (ρ |va| Ap (1 − A / CdS) / 2 + dM/dt) va − T e

F is the drag −ρ |va| A va / 2. A canopy that swings has its axis along e once it is full. With
u = −va·e, p = va + u e and sin α = |p| / |va|, the normal force is the cubic of White and Wolf:

    F = (ρ A / 2) (u |u| e − |va|² (cn − (cn·e) e))        dcn/dt = |va| (f p / |va| − cn) / ℓ
    f = κ (sin²α − sin²α0) / (2 sin²α0), or κ if α0 = 0

The axial force depends on u alone, so the steady sink rate is the same at any α0.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy  # its submodules load on first use

from phugoid.math import (
    Array,
    Expression,
    FloatArray,
    Value,
    absolute,
    array,
    dot,
    maximum,
    norm,
    radians,
    sin,
    sqrt,
    where,
)
from phugoid.model import Model
from phugoid.recovery.air_motion import AirMotion, is_zero
from phugoid.recovery.canopy import Canopy
from phugoid.recovery.rigging import Ejection, Swing
from phugoid.schema import once

RECOIL_OWED = "recoil_owed"
"""The mode that adds up the velocity which ejections would take from an aircraft, in m/s."""

_UP = np.array([0.0, 0.0, 1.0])
# Keeps a direction finite where a vector vanishes, and is lost in round-off elsewhere.
_TINY = 1e-9
# A swinging canopy's pack leaves askew by this standard deviation, in rad; or, if it is not thrown,
# with this one of speed, in m/s. Any disturbance of that order grows into the same motion.
_ASKEW = math.radians(5)
_NUDGE = 0.5


class CanopyAreas(NamedTuple):
    """How far a canopy is open."""

    drag_area: Value  # in m², with any drag factor
    open_share: Value  # of its full area
    apparent_mass: Value
    mass_rate: Value
    is_full: Expression


def _askew_and_veer(uniforms: FloatArray) -> FloatArray:
    """Return three standard normal numbers, and an angle."""
    normal = scipy.special.ndtri(uniforms[:, :3].clip(_TINY, 1 - _TINY))
    return np.column_stack([normal, 2 * np.pi * uniforms[:, 3]])


def _length(vector: Array) -> Value:
    return sqrt(dot(vector, vector) + _TINY**2)


class Tether:
    """Declares the states of a canopy that has a riser. Its numbers are already parameters.

    ``is_out`` says whether it is released and still attached, and ``bare_mass`` is the vehicle's
    without any canopy. ``path`` begins the names of its parameters.

    Attributes
    ----------
    air_velocity, airspeed, path
        The canopy's own, through the air; while it is packed, the first two are the vehicle's.
    stretch, stretch_rate
        The distance less the riser's length, and its rate.
    veer
        If it swings, a sample's own angle in rad; see ``veering``.
    tension, pull
        The riser's load in N, and its force on the vehicle.
    """

    def __init__(
        self,
        model: Model,
        canopy: Canopy,
        motion: AirMotion,
        is_out: Expression,
        bare_mass: Value,
        path: str,
    ) -> None:
        assert canopy.riser is not None
        assert canopy.mass_kg is not None
        self._model = model
        self._canopy = canopy
        self._motion = motion
        self._is_out = is_out
        self._mass = canopy.mass_kg
        self._askew = None
        if canopy.swing:
            seed = canopy.swing.seed
            drawn = model.random(f"{path}.swing", (4,), _askew_and_veer, seed=seed)
            self._askew = drawn[:3]
            self.veer = drawn[3]
        # The offset is the state: a tolerance on kilometres would lose a stretch of centimetres.
        self._offset = model.state(self._name("offset"), np.zeros(3), unit="m")
        self._velocity = model.state(self._name("velocity"), np.zeros(3), unit="m/s")
        self.path: Value | None = None
        if canopy.inflation.law == "fill_distance":
            self.path = model.state(self._name("path"), unit="m")

        wind: Array = motion.velocity - motion.air_velocity
        if motion.wind_near:
            wind = motion.wind_near(self._offset)
        self.air_velocity = array(where(is_out, self._velocity - wind, motion.air_velocity))
        self.airspeed = norm(self.air_velocity)

        distance = _length(self._offset)
        self._axis = self._offset * (1 / distance)
        self.stretch = distance - canopy.riser.length_m
        self.stretch_rate = dot(self._axis, self._velocity - motion.velocity)
        reduced_mass = self._mass * bare_mass / (self._mass + bare_mass)
        stiffness = canopy.riser.stiffness
        damping = 2 * canopy.riser.damping_ratio * sqrt(stiffness * reduced_mass)
        stiffness, damping = array(once(model, self._name("spring"), array([stiffness, damping])))
        is_taut = is_out & (self.stretch > 0)
        # A slack riser gets a value that is well clear of the switch, which then ends no step.
        force = where(is_taut, stiffness * self.stretch + damping * self.stretch_rate, -1.0)
        self.tension = maximum(force, 0.0)
        self.pull = self.tension * self._axis

    def _name(self, part: str) -> str:
        return f"{self._canopy.name}.{part}"

    def at_release(self, mass: Value) -> dict[str, Value]:
        """Return the resets of the ejection from a vehicle that has this mass with the pack."""
        motion = self._motion
        share = self._mass / mass
        resets: dict[str, Value] = {}
        throw: Value = np.zeros(3) if self._askew is None else _NUDGE * self._askew
        if ejection := self._canopy.ejection:
            reduced_mass = self._mass * (1 - share)
            speed = _ejection_speed(ejection, reduced_mass)
            throw = speed * self._direction(ejection)
            if ejection.stroke_m is not None:
                self._model.mode(self._name("recoil"), unit="N")
                resets[self._name("recoil")] = reduced_mass * speed**2 / (2 * ejection.stroke_m)
        recoil = share * throw
        resets[self._name("velocity")] = motion.velocity - recoil + throw
        if motion.can_recoil:
            resets["velocity"] = motion.velocity - recoil
        else:
            resets[RECOIL_OWED] = self._model[RECOIL_OWED] + recoil
        return resets

    def _direction(self, ejection: Ejection) -> Array:
        direction: Array = _UP
        if ejection.direction_enu is not None:
            direction = array(ejection.direction_enu)
        elif ejection.direction == "aft":
            direction = 1e3 * _TINY * _UP - self._motion.air_velocity  # up, in a calm hover
        direction = direction / norm(direction)
        if self._askew is None:
            return direction
        direction = direction + _ASKEW * (self._askew - dot(self._askew, direction) * direction)
        return array(direction / norm(direction))

    def rates(self, areas: CanopyAreas) -> dict[str, Value]:
        """Return the rates of the canopy's states. Call it once."""
        motion = self._motion
        flow = 0.5 * motion.density * self.airspeed
        force = -flow * areas.drag_area * self.air_velocity
        rates: dict[str, Value] = {}
        if self._canopy.swing:
            per_area, rates = self._swing(self._canopy.swing, areas.is_full)
            force = where(areas.is_full, 0.5 * motion.density * areas.drag_area * per_area, force)
        pack_area = self._canopy.pack_cds_m2 * (1 - areas.open_share)
        force = force - (flow * pack_area + areas.mass_rate) * self.air_velocity - self.pull
        weight = array([0.0, 0.0, -self._mass * motion.gravity])
        rates[self._name("velocity")] = (force + weight) * (1 / (self._mass + areas.apparent_mass))
        rates[self._name("offset")] = self._velocity - motion.velocity
        if self.path is not None:
            rates[self._name("path")] = self.airspeed
        return {name: where(self._is_out, rate, 0.0) for name, rate in rates.items()}

    def turned(self, turn: Callable[[Array], Array], wind: Array) -> dict[str, Value]:
        """Return the resets that turn the canopy around the vehicle, and its motion in the air."""
        lagging = self._name("normal_force")
        resets: dict[str, Value] = {
            self._name("offset"): turn(self._offset),
            self._name("velocity"): wind + turn(self._velocity - wind),
        }
        if lagging in self._model.quantities:
            resets[lagging] = turn(self._model[lagging])
        return resets

    def _swing(self, swing: Swing, is_full: Expression) -> tuple[Array, dict[str, Value]]:
        """Return the force over ρ A / 2, and the rate of the normal force if that lags."""
        axis = self._axis
        axial = -dot(self.air_velocity, axis)
        across = self.air_velocity + axial * axis
        speed = self.airspeed + _TINY
        sideways = across * (1 / speed)  # of the size sin α
        slope: Value = swing.normal_slope
        if not is_zero(swing.trim_angle_deg):
            steepness = slope / (2 * sin(radians(swing.trim_angle_deg)) ** 2)
            steepness = once(self._model, self._name("normal_steepness"), steepness)
            slope = steepness * dot(sideways, sideways) - slope / 2
        normal: Value = slope * sideways
        rates: dict[str, Value] = {}
        if not is_zero(swing.lag_m):
            name = self._name("normal_force")
            lagging = self._model.state(name, np.zeros(3))
            has_lag = array(swing.lag_m) > 0
            pace = speed * (1 / where(has_lag, swing.lag_m, 1.0))
            rates[name] = where(is_full, pace * (normal - lagging), 0.0)
            normal = where(has_lag, lagging - dot(lagging, axis) * axis, normal)
        return array(axial * absolute(axial) * axis - speed**2 * normal), rates


def _ejection_speed(ejection: Ejection, reduced_mass: Value) -> Value:
    if ejection.speed_m_s is not None:
        return ejection.speed_m_s
    assert ejection.energy_J is not None
    return sqrt(2 * ejection.energy_J / reduced_mass)
