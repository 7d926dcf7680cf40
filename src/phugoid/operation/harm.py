"""What an impact does to people: the ground on which one is hit, and the chance that one dies."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.math import FloatArray, Numbers
from phugoid.schema import FaultyKeyError, NonNegative, Positive, Section

RULES_GRAVITY = 9.81
"""In m/s², rounded as the rules of thumb have it."""

_RESTITUTION = 0.65
_FRICTION = 0.75
_PERSON_HEIGHT = 1.8
_PERSON_RADIUS = 0.3
_LETHAL_SLIDE_ENERGY = 290.0
_SMALL_SIZE = 1.0
_LEAST_ANGLE_DEG = 1.0  # a level path would sweep an endless area
_HALF_LETHAL_ENERGY = 1e6
_THRESHOLD_ENERGY = 34.0


def critical_area(
    size: Numbers,
    mass: Numbers,
    speed: Numbers,
    angle_deg: Numbers,
    *,
    restitution: float = _RESTITUTION,
    friction: float = _FRICTION,
    obstacle_factor: float = 1.0,
    person_height: float = _PERSON_HEIGHT,
    person_radius: float = _PERSON_RADIUS,
    lethal_energy: float = _LETHAL_SLIDE_ENERGY,
    small_size: float = _SMALL_SIZE,
    least_angle_deg: float = _LEAST_ANGLE_DEG,
    gravity: float = RULES_GRAVITY,
) -> FloatArray:
    """Return the ground on which a standing person is hit, by the model of SORA's Annex F.

    The vehicle sweeps a strip while it descends from head height, and while it slides.

    Parameters
    ----------
    size
        The vehicle's largest dimension, in m. This and the next three are numbers or arrays.
    mass
        In kg.
    speed
        Of the impact, over the ground, in m/s.
    angle_deg
        Of the path below the horizontal; 90 is straight down.
    restitution
        The fraction of the horizontal speed with which the slide starts.
    friction
        The ratio of the slide's braking force to the weight.
    obstacle_factor
        A factor on the area, for obstacles that stop the vehicle.
    person_height, person_radius
        In m.
    lethal_energy
        The kinetic energy below which a slide no longer counts, in J.
    small_size
        Up to this size, in m, there is no slide, and half the circle at the impact counts.
    least_angle_deg
        A flatter path is taken to be this steep.
    gravity
        In m/s².

    Returns
    -------
    float or numpy.ndarray
        The area, in m².

    Raises
    ------
    InputError
        If a size, a mass or the friction is not positive, or a speed is negative.

    Examples
    --------
    >>> round(float(critical_area(3, 50, 35, 35)), 1)
    101.6
    """
    size = np.asarray(size, float)
    mass = np.asarray(mass, float)
    speed = np.asarray(speed, float)
    if (size <= 0).any() or (mass <= 0).any() or (speed < 0).any() or friction <= 0:
        raise InputError("Give a positive size, mass and friction, and a speed of 0 or more.")
    angle = np.radians(np.clip(np.asarray(angle_deg, float), least_angle_deg, 90))
    radius = person_radius + size / 2
    glide = person_height / np.tan(angle)
    slide_speed = restitution * speed * np.cos(angle)
    slide = np.maximum(0, slide_speed**2 - 2 * lethal_energy / mass) / (2 * friction * gravity)
    if_small = 2 * radius * glide + np.pi * radius**2 / 2
    if_large = 2 * radius * (glide + slide) + np.pi * radius**2
    area: FloatArray = np.where(size <= small_size, if_small, if_large)
    return obstacle_factor * area


def lethality(
    energy: Numbers,
    shelter: float,
    *,
    half_lethal_energy: float = _HALF_LETHAL_ENERGY,
    threshold_energy: float = _THRESHOLD_ENERGY,
) -> FloatArray:
    """Return the chance that a person who is hit dies: 1 / (1 + √(α/β) (β/K)^(1/(4σ))).

    Parameters
    ----------
    energy
        K, the kinetic energy of the impact, in J: a number or an array.
    shelter
        σ, dimensionless: near 0 in the open, and at most 1.
    half_lethal_energy
        α, which kills one in two at a shelter of 0.5, in J.
    threshold_energy
        β, above which an impact kills as the shelter tends to 0, in J.

    Returns
    -------
    float or numpy.ndarray
        The probability.

    Raises
    ------
    InputError
        If the shelter is out of range, or an energy is negative.

    Examples
    --------
    >>> round(float(lethality(1e6, 0.5)), 3)
    0.5
    """
    energy = np.asarray(energy, float)
    if not 0 < shelter <= 1 or (energy < 0).any():
        raise InputError("Give a shelter above 0 and at most 1, and an energy of 0 or more.")
    with np.errstate(divide="ignore", over="ignore"):  # infinite odds are a chance of 0
        shortfall = (threshold_energy / energy) ** (1 / (4 * shelter))
        odds_of_living = np.sqrt(half_lethal_energy / threshold_energy) * shortfall
    chance: FloatArray = 1 / (1 + odds_of_living)
    return chance


class Harm(Section):
    """The constants of `critical_area` and `lethality`, and how many people are in the open.

    Parameters
    ----------
    size_m
        The vehicle's largest dimension.
    restitution
        The fraction of the horizontal speed with which the slide starts.
    friction
        The ratio of the slide's braking force to the weight.
    obstacle_factor
        A factor on the critical area, for obstacles that stop the vehicle.
    exposed_share
        The fraction of people who can be hit. It is part of neither method's result.
    shelter
        Dimensionless: near 0 in the open, and at most 1. Without it, everyone who is hit dies.
    person_height_m, person_radius_m
        Of a standing person.
    lethal_slide_energy_J
        The kinetic energy below which a slide no longer counts.
    small_size_m
        Up to this size there is no slide, and half the circle at the impact counts.
    least_angle_deg
        A flatter impact is taken to be this steep.
    slide_gravity_m_s2
        Gravity, in the slide's friction alone.
    half_lethal_energy_J, threshold_energy_J
        α and β of `lethality`. They need ``shelter``.

    Examples
    --------
    >>> round(float(Harm(size_m=2.5).area(25, 7, 45)), 1)
    13.1
    """

    size_m: Positive | None = None
    restitution: float = Field(_RESTITUTION, ge=0, le=1)
    friction: Positive = _FRICTION
    obstacle_factor: float = Field(1.0, gt=0, le=1)
    exposed_share: float = Field(1.0, ge=0, le=1)
    shelter: float | None = Field(None, gt=0, le=1)
    person_height_m: Positive = _PERSON_HEIGHT
    person_radius_m: Positive = _PERSON_RADIUS
    lethal_slide_energy_J: NonNegative = _LETHAL_SLIDE_ENERGY
    small_size_m: NonNegative = _SMALL_SIZE
    least_angle_deg: float = Field(_LEAST_ANGLE_DEG, gt=0, le=90)
    slide_gravity_m_s2: Positive = RULES_GRAVITY
    half_lethal_energy_J: Positive = _HALF_LETHAL_ENERGY
    threshold_energy_J: Positive = _THRESHOLD_ENERGY

    @model_validator(mode="after")
    def _curve_is_used(self) -> Self:
        for key in ("half_lethal_energy_J", "threshold_energy_J"):
            if self.shelter is None and getattr(self, key) != Harm.model_fields[key].default:
                raise FaultyKeyError(
                    key, "without shelter, everyone who is hit dies. Add shelter, or remove this."
                )
        return self

    def area(self, mass: Numbers, speed: Numbers, angle_deg: Numbers) -> FloatArray:
        """Return the critical area of impacts.

        Parameters
        ----------
        mass, speed, angle_deg
            As for `critical_area`: in kg, in m/s and below the horizontal.

        Returns
        -------
        float or numpy.ndarray
            In m².
        """
        if self.size_m is None:
            raise InputError("The critical area needs the vehicle's largest dimension. Add size_m.")
        return critical_area(
            self.size_m,
            mass,
            speed,
            angle_deg,
            restitution=self.restitution,
            friction=self.friction,
            obstacle_factor=self.obstacle_factor,
            person_height=self.person_height_m,
            person_radius=self.person_radius_m,
            lethal_energy=self.lethal_slide_energy_J,
            small_size=self.small_size_m,
            least_angle_deg=self.least_angle_deg,
            gravity=self.slide_gravity_m_s2,
        )

    def chance_of_death(self, energy: Numbers) -> FloatArray:
        """Return the chance that a person who is hit dies.

        Parameters
        ----------
        energy
            The kinetic energy of the impact, in J: a number or an array.

        Returns
        -------
        float or numpy.ndarray
            By `lethality`, or 1 without ``shelter``.
        """
        if self.shelter is None:
            return np.ones_like(energy, float)[()]
        return lethality(
            energy,
            self.shelter,
            half_lethal_energy=self.half_lethal_energy_J,
            threshold_energy=self.threshold_energy_J,
        )
