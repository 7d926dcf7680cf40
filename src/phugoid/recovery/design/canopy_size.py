"""`size_canopy`: how large a canopy must be."""

from typing import Any, NamedTuple

import numpy as np

from phugoid.dispersion import Mask
from phugoid.errors import InputError, NoAnswerError
from phugoid.math import FloatArray
from phugoid.recovery import sizing
from phugoid.recovery.canopy import Canopy
from phugoid.recovery.descent import Descent
from phugoid.recovery.design.search import (
    POINTS,
    Design,
    lowest_passing,
    other_drag_area,
    with_canopy,
)
from phugoid.recovery.flights import Flights

_HEAD_HEIGHT = 2.0
# A canopy this many times larger than steady descent asks for is no longer a matter of size.
_MOST_ENLARGEMENT = 4.0


class _SteadySize(NamedTuple):
    """The drag area for steady descent, with the air and the wind that it is for."""

    steady_cds_m2: float
    density_kg_m3: float
    wind_m_s: float


def size_canopy(
    descent: Descent,
    *,
    sink_rate_m_s: float | None = None,
    energy_J: float | None = None,
    drag_coefficient: float | None = None,
    canopy: str | None = None,
) -> Design:
    """Find the smallest canopy that meets a sink rate, an impact energy, or both.

    Steady descent in the landing site's air gives the size, which is enlarged if the flight shows
    that it falls short. It leaves no margin for scatter.

    Parameters
    ----------
    descent
        With a first guess at the canopy.
    sink_rate_m_s
        The most at touchdown.
    energy_J
        The most at touchdown, of the total speed, in the wind at head height.
    drag_coefficient
        Dimensionless, on the nominal area, to give the diameter; by default the present canopy's.
    canopy
        Its name; by default the main one.

    Returns
    -------
    Design
        ``cds_m2`` and any ``diameter_m``; the ``sink_rate_m_s`` and ``energy_total_J`` flown with
        them; and ``steady_cds_m2`` with the ``density_kg_m3`` and ``wind_m_s`` that it is for.

    Examples
    --------
    >>> from phugoid.recovery import AtTime, Canopy, Descent, Inflation
    >>> main = Canopy(name="main", cds_m2=19, diameter_m=5.6, trigger=AtTime(time_s=0.5),
    ...               inflation=Inflation(fill_constant=8))
    >>> descent = Descent(mass_kg=25, height_agl_m=150, airspeed_m_s=24, canopies=[main])
    >>> round(size_canopy(descent, sink_rate_m_s=4)["cds_m2"], 1)  # 2 m g / ρ V²
    25.0
    """
    chosen = descent.canopy(canopy)
    basis = _steady_size(descent, chosen, sink_rate_m_s, energy_J)
    steady = basis.steady_cds_m2
    if drag_coefficient is None and chosen.diameter_m:
        drag_coefficient = chosen.cds_m2 / (np.pi * chosen.diameter_m**2 / 4)

    def sized(area: float | FloatArray) -> dict[str, Any]:
        if drag_coefficient is None:
            return {"cds_m2": area}
        return {"cds_m2": area, "diameter_m": sizing.nominal_diameter(area, drag_coefficient)}

    flights = Flights(with_canopy(descent, chosen.changed(**sized(steady))))

    def impact(areas: FloatArray) -> dict[str, FloatArray]:
        samples = {f"canopies.{chosen.name}.{key}": x for key, x in sized(areas).items()}
        touchdown = flights(samples)["touchdown"]
        return {key: touchdown[key] for key in ("sink_rate_m_s", "energy_total_J")}

    def passes(areas: FloatArray) -> Mask:
        sink_rate, energy = impact(areas).values()
        return (sink_rate <= (sink_rate_m_s or np.inf)) & (energy <= (energy_J or np.inf))

    area = lowest_passing(passes, steady * np.geomspace(1, _MOST_ENLARGEMENT, POINTS))
    if area is None:
        raise NoAnswerError(
            f"Steady descent asks for {steady:.3g} m², but in flight neither that nor "
            f"{_MOST_ENLARGEMENT:g} times as much meets the limit: canopy {chosen.name!r} does not "
            "open in time. Set it off higher."
        )
    size = {key: float(value) for key, value in sized(area).items()}
    values = {"canopy": chosen.name, **size, "drag_coefficient": drag_coefficient}
    values |= {key: float(x[0]) for key, x in impact(np.array([area])).items()}
    values |= basis._asdict()
    areas = area * np.geomspace(0.4, 2.5, 2 * POINTS)
    built = with_canopy(descent, chosen.changed(**size))
    return Design(values, built, {"cds_m2": areas, **impact(areas)})


def _steady_size(
    descent: Descent, canopy: Canopy, sink_rate: float | None, energy: float | None
) -> _SteadySize:
    if sink_rate is None and energy is None:
        raise InputError("Sizing needs sink_rate_m_s or energy_J. Give one, or both.")
    touchdown = descent.fly()["touchdown"]
    mass = descent.mass_kg
    altitude = touchdown["altitude_msl_m"]
    wind = descent.wind.at(altitude + _HEAD_HEIGHT, descent.origin_elevation, _HEAD_HEIGHT)
    wind_speed = float(np.hypot(*wind))
    density = float(descent.atmosphere.at(altitude).density)
    rate = np.inf if sink_rate is None else sink_rate
    if energy is not None:
        rate = min(rate, float(sizing.sink_rate_for_energy(mass, energy, wind=wind_speed)))
    area = sizing.drag_area_for_sink_rate(mass, rate, density=density, gravity=descent.gravity_m_s2)
    area -= other_drag_area(descent, touchdown, canopy)
    if area <= 0:
        raise NoAnswerError(
            f"There is nothing to size: without canopy {canopy.name!r} the vehicle already sinks "
            f"at less than {rate:.3g} m/s. Check the limit and the other drag areas."
        )
    return _SteadySize(area / canopy.all_stages()[-1].area_fraction, density, wind_speed)
