"""Steady descent in closed form. All take numbers or arrays, in SI units."""

import numpy as np

from phugoid.errors import InputError, NoAnswerError
from phugoid.math import FloatArray
from phugoid.world.atmosphere import STANDARD_GRAVITY


def steady_sink_rate(
    mass: float | FloatArray,
    drag_area: float | FloatArray,
    *,
    density: float | FloatArray,
    gravity: float | FloatArray = STANDARD_GRAVITY,
) -> float | FloatArray:
    """Return the speed at which drag carries the weight.

    Parameters
    ----------
    mass
        All that descends, in kg.
    drag_area
        Drag coefficient times area, of canopies and body together, in m².
    density
        Of the air, in kg/m³.
    gravity
        In m/s²; by default the standard value.

    Returns
    -------
    float or ndarray
        The sink rate, in m/s.

    Examples
    --------
    >>> print(f"{steady_sink_rate(25, 19, density=1.225):.2f}")
    4.59
    """
    _check_positive(mass=mass, drag_area=drag_area, density=density)
    return np.sqrt(2 * mass * gravity / (density * drag_area))


def drag_area_for_sink_rate(
    mass: float | FloatArray,
    sink_rate: float | FloatArray,
    *,
    density: float | FloatArray,
    gravity: float | FloatArray = STANDARD_GRAVITY,
) -> float | FloatArray:
    """Return the drag area, of canopies and body together, that gives a steady sink rate.

    Parameters
    ----------
    mass
        All that descends, in kg.
    sink_rate
        In m/s.
    density
        Of the air, in kg/m³.
    gravity
        In m/s²; by default the standard value.

    Returns
    -------
    float or ndarray
        Drag coefficient times area, in m².

    Examples
    --------
    >>> drag_area_for_sink_rate(25, 5, density=1.25, gravity=10)
    16.0
    """
    _check_positive(mass=mass, sink_rate=sink_rate, density=density)
    return 2 * mass * gravity / (density * sink_rate**2)


def sink_rate_for_energy(
    mass: float | FloatArray, energy: float | FloatArray, *, wind: float | FloatArray = 0.0
) -> float | FloatArray:
    """Return the sink rate at which a vehicle that drifts with the wind has a kinetic energy.

    Parameters
    ----------
    mass
        All that lands, in kg.
    energy
        The kinetic energy at touchdown, in J.
    wind
        Its speed at the ground, in m/s.

    Returns
    -------
    float or ndarray
        The sink rate, in m/s.

    Raises
    ------
    NoAnswerError
        If the wind alone gives that much.

    Examples
    --------
    >>> print(sink_rate_for_energy(10, 125, wind=3))
    4.0
    """
    _check_positive(mass=mass, energy=energy)
    square = 2 * energy / mass - wind**2
    if np.any(square <= 0):
        worst = np.argmin(square)
        mass, energy, wind = (x.flat[worst] for x in np.broadcast_arrays(mass, energy, wind))
        raise NoAnswerError(
            f"The wind alone breaks the limit of {energy:g} J: drifting at {wind:.3g} m/s, "
            f"{mass:g} kg has {mass * wind**2 / 2:.0f} J under any canopy. Fly in less than "
            f"{np.sqrt(2 * energy / mass):.3g} m/s of wind, or lighten the vehicle."
        )
    return np.sqrt(square)


def nominal_diameter(
    drag_area: float | FloatArray, drag_coefficient: float | FloatArray
) -> float | FloatArray:
    """Return the diameter of a disc with as much cloth as the canopy.

    Parameters
    ----------
    drag_area
        Of the canopy alone, in m².
    drag_coefficient
        Dimensionless, on the area of the cloth and not on the projected one.

    Returns
    -------
    float or ndarray
        The nominal diameter, in m.

    Examples
    --------
    >>> print(f"{nominal_diameter(10.0, 0.8):.2f}")
    3.99
    """
    _check_positive(drag_area=drag_area, drag_coefficient=drag_coefficient)
    return np.sqrt(4 * drag_area / (np.pi * drag_coefficient))


def _check_positive(**values: float | FloatArray) -> None:
    for name, value in values.items():
        if not np.all((np.asarray(value) > 0) & np.isfinite(value)):
            raise InputError(f"{name} must be a finite number above 0, not {value!r:.60}.")
