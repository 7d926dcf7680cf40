"""A vehicle whose landings have closed forms: it drifts with the wind, and sinks at 1 m/s."""

import numpy as np
from scipy.stats import norm

GRAVITY = 100.0  # so that it takes a hundredth of a second to reach that state
SINKER = {
    "mass_kg": 10,
    "body_cds_m2": 2 * 10 * GRAVITY / 1.225,
    "canopies": [],
    "gravity_m_s2": GRAVITY,
    "atmosphere": {"type": "constant", "density_kg_m3": 1.225},
}
HEIGHT = 20.0


def scatter(drift_sd):
    """The settings under which each component of the drift is normal."""
    return {"wind_error": {"sd_m_s": drift_sd / HEIGHT, "correlation_length_m": 1e9}}


def along(points, **keys):
    flight = {"speed_m_s": 1, "height_agl_m": HEIGHT, "failure_rate_per_h": 1e-3}
    return flight | {"route": {"east_north_m": points}} | keys


def box(west, east, south, north):
    return {"east_north_m": [[west, south], [east, south], [east, north], [west, north]]}


def psi(x):
    return norm.pdf(x) - x * norm.sf(x)


def beyond_a_corridor(length, half_width, margin, sd):
    side = 2 * norm.sf(half_width / sd)
    ends = 2 * sd / length * (psi(margin / sd) - psi((margin + length) / sd))
    return side + ends - side * ends


def in_a_zone(length, zone, sd):
    x0, x1, y0, y1 = np.array(zone) / sd
    ends = psi(x0 - length / sd) - psi(x0) - psi(x1 - length / sd) + psi(x1)
    return (norm.sf(y0) - norm.sf(y1)) * sd / length * ends
