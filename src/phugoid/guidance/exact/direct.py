"""Direct guidance, to a straight-flying target (1.142 to 1.145).

The ``lead_speed`` is above zero, and with the pursuer's speed exceeds the target's.
"""

import numpy as np
from numpy import cos, sin

from phugoid.guidance.exact.common import Reals, Start, piecewise, time_by_quadrature

__all__ = ["range_at", "terminal_exponent", "time_at", "time_to_station"]


@piecewise
def range_at(start: Start, aspect: Reals, lead_speed: Reals) -> Reals:
    """Return the range at an aspect.

    Parameters
    ----------
    start
        The state at time 0.
    aspect
        In rad, counted on from the first without wrapping.
    lead_speed
        The setting of `guidance.direct`, in m/s.

    Returns
    -------
    float or numpy.ndarray
        The range, in m.
    """
    k = start.ratio
    factor = _lead_factor(start, lead_speed)

    def antiderivative(q: Reals) -> Reals:
        lead_cosine = np.sqrt(1 - (factor * sin(q)) ** 2)
        # The inverse hyperbolic tangent of cos(q) / lead_cosine, in a form exact near the ends.
        artanh = np.arcsinh(cos(q) / (np.sqrt(1 - factor**2) * np.abs(sin(q))))
        logarithm = np.log(lead_cosine + factor * cos(q))
        return np.asarray(np.log(np.abs(sin(q))) + k * (factor * logarithm - artanh))

    change = antiderivative(start.aspect) - antiderivative(aspect)
    return start.range * np.exp(change / (1 - k * factor))


@piecewise
def time_at(start: Start, aspect: Reals, lead_speed: Reals) -> Reals:
    """Return the time at which an aspect is reached, by quadrature.

    Parameters
    ----------
    start
        The state at time 0.
    aspect
        In rad, counted on from the first without wrapping.
    lead_speed
        The setting of `guidance.direct`, in m/s.

    Returns
    -------
    float or numpy.ndarray
        The time, in s.
    """
    return time_by_quadrature(_time_per_aspect, start, aspect, lead_speed)


@piecewise
def terminal_exponent(start: Start, lead_speed: Reals) -> Reals:
    """Return the power of the range that the load follows at the end.

    Parameters
    ----------
    start
        The state at time 0.
    lead_speed
        The setting of `guidance.direct`, in m/s.

    Returns
    -------
    float or numpy.ndarray
        The exponent. Below zero the load grows without bound. NaN without a meeting.

    Examples
    --------
    >>> from phugoid.guidance.exact import Start
    >>> print(terminal_exponent(Start(3000.0, 1.0, 150.0, 100.0), lead_speed=50.0))
    -0.5
    """
    k = start.ratio
    return np.where(k > 1, (2 - k - k * _lead_factor(start, lead_speed)) / (k - 1), np.nan)


@piecewise
def time_to_station(start: Start, distance: Reals) -> Reals:
    """Return how long a faster pursuer flies straight to have the target that far dead ahead.

    Parameters
    ----------
    start
        The state at time 0.
    distance
        The range wanted, in m.

    Returns
    -------
    float or numpy.ndarray
        The time, in s; NaN if the pursuer is not the faster, or starts closer than that.

    Examples
    --------
    >>> from math import pi
    >>> from phugoid.guidance.exact import Start
    >>> print(time_to_station(Start(1000.0, pi, 150.0, 100.0), distance=200.0).round(6))
    16.0
    """
    # The time solves a t^2 + 2 b t = c.
    a = start.speed**2 - start.target_speed**2
    b = start.speed * distance + start.range * start.target_speed * cos(start.aspect)
    c = start.range**2 - distance**2
    time = (np.sqrt(b**2 + a * c) - b) / a
    return np.where((a > 0) & (start.range >= distance), time, np.nan)


def _lead_factor(start: Start, lead_speed: Reals) -> Reals:
    """Return the sine of the lead over the sine of the aspect."""
    return start.target_speed / (start.speed + lead_speed)


def _time_per_aspect(start: Start, aspect: Reals, lead_speed: Reals) -> Reals:
    cross_speed = (start.target_speed - start.speed * _lead_factor(start, lead_speed)) * sin(aspect)
    return range_at(start, aspect, lead_speed) / cross_speed
