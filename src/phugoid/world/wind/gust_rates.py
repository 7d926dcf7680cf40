"""Angular gust rates: how the air turns around a rigid aircraft.

With u, v and w the gust along the body's axes x, y and z:

    p = ∂w/∂y,  q = −∂w/∂x,  r = ∂v/∂x

The gradients of turbulence grow without bound with its highest wavenumber, whereas an aircraft
averages over its own size. So each is scaled to the variance that MIL-F-8785C gives for a span b:

    p      0.8 (π L / 4b)^(1/3) π² σ² / (8 b L)
    q, r   ∫ Ω² Φ(Ω) / (1 + (l Ω)²) dΩ,  with l = 4b/π and 3b/π, and Φ the spectrum across the path
"""

import math

import numpy as np

from phugoid.errors import ModelError
from phugoid.math import Array, Value, ValueLike, array, dot, sqrt
from phugoid.world.wind.moving_air import MovingAir
from phugoid.world.wind.turbulence import HIGHEST_WAVENUMBER, USUAL_WAVENUMBER, Turbulence
from phugoid.world.wind.waves import Spectrum, unit_gradient

# Waves up to this wavenumber per span have about the standard's pitch rate without any scaling.
_WAVENUMBER_PER_SPAN = 1.75
# The lengths l over which the pitch and the yaw rate are averaged, in spans.
_PITCH_LENGTH = 4 / math.pi
_YAW_LENGTH = 3 / math.pi
# For a small a = l / L, von Kármán's integral is this multiple of a^(2/3) σ² / l².
_KARMAN_TAIL = 0.94647
# In m/s. It gives the path through the air a direction, if only of zero length, at rest.
_LEAST_SPEED = 1e-6
_LEVEL = np.array([1.0, 1.0, 0.0])
_UP = np.array([0.0, 0.0, 1.0])


def resolving_span(turbulence: Turbulence, *, span: float, height: float) -> Turbulence:
    """Return turbulence whose shortest waves suit a wing, unless it has chosen its own.

    Parameters
    ----------
    turbulence
        One with a ``highest_wavenumber`` is returned as it is.
    span
        Of the wing, in m.
    height
        Above the ground, in m.

    Returns
    -------
    Turbulence
        With a ``highest_wavenumber`` of 1.75 vertical scale lengths per span, from 30 to 1000.

    Examples
    --------
    >>> from phugoid.world.wind import Turbulence
    >>> resolving_span(Turbulence(), span=2.5, height=100).highest_wavenumber
    70.0
    """
    if turbulence.highest_wavenumber is not None:
        return turbulence
    length = float(turbulence.scales(height, wind_20ft_m_s=0.0).length_vertical_m)
    wanted = _WAVENUMBER_PER_SPAN * length / span
    highest = min(max(wanted, USUAL_WAVENUMBER), HIGHEST_WAVENUMBER)
    return turbulence.changed(highest_wavenumber=highest)


def gust_rates(
    air: MovingAir, body_to_enu: ValueLike, *, span: Value | None, through_air: ValueLike
) -> Array:
    """Return the air's rates of roll, pitch and yaw, to subtract from those of the body.

    In level flight on any heading, the rates of turbulence have the variances of MIL-F-8785C. For
    von Kármán's spectrum an approximation gives those of q and r: their standard deviations are up
    to 0.7 % too high where the scale length is over 13 spans, and 3.2 % elsewhere. A discrete gust
    changes only along the path, and gives that gradient as it is.

    Parameters
    ----------
    air
        Around the vehicle, with ``flies_level``.
    body_to_enu
        The matrix whose columns are the body's x (forward), y (right) and z (down) axes, each as
        east, north and up.
    span
        Of the wing, in m. With None, only the discrete gusts give rates.
    through_air
        The vehicle's velocity through the air: east, north and up, in m/s.

    Returns
    -------
    Expression or ndarray
        p, q and r in body axes, in rad/s.

    Raises
    ------
    ModelError
        If the air has turbulence for a vehicle that only falls.

    Examples
    --------
    Halfway into an updraught of 2 m/s that builds up over 10 m, the air pitches nose up:

    >>> from phugoid import Model
    >>> from phugoid.world.wind import Gust, MovingAir
    >>> model = Model()
    >>> gust = Gust(velocity_enu_m_s=[0, 0, 2], length_m=10, start_m=-5)
    >>> air = MovingAir(model, [0.0, 0.0, 100.0], gusts=[gust])
    >>> heading_north = [[0, 1, 0], [1, 0, 0], [0, 0, -1]]
    >>> rates = gust_rates(air, heading_north, span=3.0, through_air=[0, 20, 0])
    >>> _ = model.phase("flight", air.rates([0, 20, 0]))
    >>> equations = model.equations()
    >>> at_the_start = equations.function(rates)(0, 0, [], equations.parameters.pack(), [])
    >>> round(float(at_the_start[1]), 3)  # 2 π / (2 × 10)
    0.314
    """
    axes = array(body_to_enu)
    crossing = array(through_air)
    along = crossing / sqrt(dot(crossing, crossing) + _LEAST_SPEED**2)
    rates = _rates_of(array([slope * along for slope in air.gust_slope]), axes)
    if air.turbulence is None or span is None:
        return rates
    return array(rates + _of_turbulence(air, axes, span))


def _rates_of(gradient: Array, axes: Array) -> Array:
    """Return p, q and r of a gradient. Its rows are components, and its columns directions."""
    x, y, z = axes.T
    of_w = z @ gradient
    return array([dot(of_w, y), -dot(of_w, x), dot(y @ gradient, x)])


def _of_turbulence(air: MovingAir, axes: Array, span: Value) -> Array:
    """Add up the rates of the horizontal and of the vertical gust, each by its own scale length.

    In level flight the first gives r, and the second p and q. A bank shares them out otherwise.
    """
    assert air.turbulence is not None
    assert air.scales is not None
    assert air.waves is not None
    if air.vertical_place is None:
        raise ModelError("Gust rates are for wings. Declare the MovingAir with flies_level=True.")
    sd_level, sd_up, level_length, up_length = air.scales
    per_metre = _LEVEL / level_length + _UP / up_length
    east, north, _ = unit_gradient(air.waves, air.place)
    of_level = array([east * per_metre, north * per_metre, np.zeros(3)])
    up = unit_gradient(air.waves, air.vertical_place)[2]
    of_up = array([np.zeros(3), np.zeros(3), up / up_length])

    spectrum = air.turbulence.spectrum
    shear_variance = air.turbulence.waves.shear_variance
    roll = _roll_variance(span / up_length)

    def factors(length: Value) -> Array:
        pitch = _averaged_variance(spectrum, _PITCH_LENGTH * span / length)
        yaw = _averaged_variance(spectrum, _YAW_LENGTH * span / length)
        return array(sqrt(array([roll, pitch, yaw]) * (1 / shear_variance)))

    # The horizontal gust rolls only a banked wing, by its change with height: hence one `roll`.
    from_level = sd_level * factors(level_length) * _rates_of(of_level, axes)
    return array(from_level + sd_up * factors(up_length) * _rates_of(of_up, axes))


def _roll_variance(span: Value) -> Value:
    """Return the variance of p over (σ / L)², for a span in scale lengths."""
    return 0.1 * math.pi**2 * (math.pi / (4 * span)) ** (1 / 3) / span


def _averaged_variance(spectrum: Spectrum, length: Value) -> Value:
    """Return the variance of q or r over (σ / L)², for a length l in scale lengths."""
    if spectrum == "dryden":
        return (3 + 2 * length) / (2 * length * (1 + length) ** 2)
    # The integral has no elementary form. This joins its limits for short and for long lengths.
    tail = _KARMAN_TAIL * length ** (2 / 3)
    return tail / (sqrt(1 + tail * tail) * length * length)
