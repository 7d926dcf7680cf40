"""`size_canopy`: how large a canopy must be."""

import math
from typing import Any, NamedTuple

import numpy as np

from phugoid.dispersion import Mask, Samples
from phugoid.display import format_amount
from phugoid.errors import InputError, NoAnswerError
from phugoid.math import FloatArray
from phugoid.recovery import sizing
from phugoid.recovery.assessment import LimitsLike, SettingsLike
from phugoid.recovery.canopy import Canopy
from phugoid.recovery.descent import Descent
from phugoid.recovery.design.needs import SearchRange
from phugoid.recovery.design.search import (
    POINTS,
    Design,
    Goal,
    Variable,
    limit_goal,
    lowest_passing,
    with_canopy,
)
from phugoid.recovery.design.uncertainty import Uncertainty
from phugoid.recovery.flights import Flights

_HEAD_HEIGHT = 2.0
# Most answers lie within this many times the size for steady descent, which is searched first.
_USUAL_ENLARGEMENT = 4.0
# The largest canopy sinks at this fraction of the speed that a limit allows. Sinking then takes
# 0.25 % of an energy limit, so it is the horizontal speed that breaks it.
_SLOWEST_SINK_FRACTION = 0.05
_SIZE_KEYS = ("cds_m2", "diameter_m", "projected_diameter_m")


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
    dispersion: SettingsLike | None = None,
    limits: LimitsLike | None = None,
    workers: int | None = None,
) -> Design:
    """Find the smallest canopy that meets a sink rate, an impact energy, or both.

    Steady descent in the landing site's air gives the size, which is enlarged if the flight shows
    that it falls short. With a dispersion it is enlarged until each limit passes.

    Parameters
    ----------
    descent
        With a first guess at the canopy.
    sink_rate_m_s
        The most at touchdown.
    energy_J
        The most at touchdown, of the total speed, in the wind at head height.
    drag_coefficient
        Dimensionless, to give the diameter; by default the present canopy's. It is on the nominal
        area, unless the canopy is given by its projected diameter.
    canopy
        Its name; by default the main one.
    dispersion, limits, workers
        As for `Descent.assess`. Of the limits, the accepted risk is used.

    Returns
    -------
    Design
        ``cds_m2`` and any ``diameter_m``; the ``sink_rate_m_s`` and ``energy_total_J`` flown with
        them; and ``steady_cds_m2`` with the ``density_kg_m3`` and ``wind_m_s`` that it is for. With
        a dispersion, also the ``nominal`` answer, and the evidence for each limit in ``at_risk``.

    Examples
    --------
    >>> from phugoid.recovery import AtTime, Canopy, Descent, Inflation
    >>> main = Canopy(name="main", cds_m2=19, diameter_m=5.6, trigger=AtTime(time_s=0.5),
    ...               inflation=Inflation(fill_constant=8))
    >>> descent = Descent(mass_kg=25, height_agl_m=150, airspeed_m_s=24, canopies=[main])
    >>> round(size_canopy(descent, sink_rate_m_s=4)["cds_m2"], 1)  # 2 m g / ρ V²
    25.0
    >>> scatter = {"inputs": {"mass_kg": {"distribution": "uniform", "low": 20, "high": 30}}}
    >>> round(size_canopy(descent, sink_rate_m_s=4, dispersion=scatter)["cds_m2"])
    30
    """
    uncertainty = Uncertainty.of(descent, limits, dispersion, workers)
    if uncertainty is None and any(each.swing for each in descent.canopies):
        raise InputError(
            "A canopy with a swing lands at a random phase of it, so one flight cannot size it. "
            "Add a dispersion, which needs no inputs, or remove the swing."
        )
    goals = size_goals(sink_rate_m_s, energy_J)
    chosen = descent.canopy(canopy)
    basis = _steady_size(descent, chosen, sink_rate_m_s, energy_J)
    drag_coefficient = drag_coefficient or _coefficient_of(chosen)
    size = _size_variable(descent, chosen, drag_coefficient)
    flights = Flights(size.built(basis.steady_cds_m2))
    largest = _largest_area(descent, basis, sink_rate_m_s, energy_J)
    area = _nominal_area(flights, size, goals, basis.steady_cds_m2, largest, chosen)

    def impact(areas: FloatArray) -> dict[str, FloatArray]:
        touchdown = flights(size.inputs(areas))["touchdown"]
        return {key: touchdown[key] for key in ("sink_rate_m_s", "energy_total_J")}

    def described(area: float) -> dict[str, float]:
        sized = size.built(area).canopy(chosen.name)
        found = {key: getattr(sized, key) for key in _SIZE_KEYS if getattr(sized, key)}
        return found | {key: float(x[0]) for key, x in impact(np.array([area])).items()}

    values: dict[str, Any] = {"canopy": chosen.name, **described(area)}
    values |= {"drag_coefficient": drag_coefficient, **basis._asdict()}
    if uncertainty:
        values["nominal"] = described(area)
        largest = max(largest, _USUAL_ENLARGEMENT * area)
        answers = {
            goal.key: uncertainty.answer(SearchRange(goal, size, area, largest)) for goal in goals
        }
        area = max(answer.value for answer in answers.values())
        values |= described(area)
        values["at_risk"] = {key: answer.at_risk for key, answer in answers.items()}
        for goal in goals:
            if answers[goal.key].value < area:  # the other limit decided
                values["at_risk"][goal.key] |= uncertainty.judged(size.built(area), goal)
    areas = area * np.geomspace(0.4, 2.5, 2 * POINTS)
    built = size.built(area)
    trials = {"cds_m2": areas, **impact(areas)}
    return Design(values, built, trials, uncertainty.around(built) if uncertainty else None)


def size_goals(sink_rate: float | None, energy: float | None) -> list[Goal]:
    """Return the limits that a size is to meet."""
    if sink_rate is None and energy is None:
        raise InputError("Sizing needs sink_rate_m_s or energy_J. Give one, or both.")
    given = {"sink_rate_m_s": sink_rate, "energy_J": energy}
    return [limit_goal(key, most) for key, most in given.items() if most is not None]


def _quoted_diameter(canopy: Canopy) -> float | None:
    """Return the diameter that the canopy's drag coefficient refers to."""
    return canopy.projected_diameter_m or canopy.diameter_m


def _coefficient_of(canopy: Canopy) -> float | None:
    diameter = _quoted_diameter(canopy)
    if canopy.drag_coefficient or diameter is None:
        return canopy.drag_coefficient
    return canopy.cds_m2 / (np.pi * diameter**2 / 4)


def _size_variable(descent: Descent, canopy: Canopy, coefficient: float | None) -> Variable:
    """Return the drag area, which the diameter follows if there is a drag coefficient."""
    nominal_over_quoted = (canopy.diameter_m or 1.0) / (_quoted_diameter(canopy) or 1.0)

    def sized(area: float | FloatArray) -> dict[str, Any]:
        if coefficient is None:
            return {"cds_m2": area}
        diameter = nominal_over_quoted * sizing.nominal_diameter(area, coefficient)
        return {"cds_m2": area, "diameter_m": diameter}

    def inputs(areas: FloatArray) -> Samples:
        return {f"canopies.{canopy.name}.{key}": x for key, x in sized(areas).items()}

    def built(area: float) -> Descent:
        return with_canopy(descent, canopy.changed(**sized(area)))

    return Variable(inputs, built, "size", "m²")


def _largest_area(
    descent: Descent, basis: _SteadySize, sink_rate: float | None, energy: float | None
) -> float:
    """Return the drag area at which a search ends, since hardly any sink rate is left to lose."""
    mass = descent.mass_kg
    allowed = np.inf if sink_rate is None else sink_rate
    if energy is not None:
        allowed = min(allowed, float(sizing.sink_rate_for_energy(mass, energy, wind=0.0)))
    slowest = _SLOWEST_SINK_FRACTION * allowed
    area = sizing.drag_area_for_sink_rate(
        mass, slowest, density=basis.density_kg_m3, gravity=descent.gravity_m_s2
    )
    return max(float(area), _USUAL_ENLARGEMENT * basis.steady_cds_m2)


def _nominal_area(
    flights: Flights,
    size: Variable,
    goals: list[Goal],
    steady: float,
    largest: float,
    canopy: Canopy,
) -> float:
    judges = [goal.judge(flights) for goal in goals]

    def passes(areas: FloatArray) -> Mask:
        return np.asarray(np.all([judge(size.inputs(areas)) for judge in judges], axis=0))

    for most in (_USUAL_ENLARGEMENT * steady, largest):
        area = lowest_passing(passes, np.geomspace(steady, most, POINTS))
        if area is not None:
            return area
    why = "does not open in time. Set it off higher."
    if (getattr(flights.descent.wind, "up_m_s", None) or 0.0) < 0 or flights.descent.gusts:
        why = "opens too late, or wind.up_m_s or a gust breaks the limit on its own. Check both."
    if f"{canopy.name}.torn" in flights.one()["events"]:
        why = "tears off. Reef it, or raise its rated_load_N."
    raise NoAnswerError(
        f"Steady descent asks for {steady:.3g} m², but in flight no size up to "
        f"{format_amount(largest, 'm²')} was found that meets the limit: canopy {canopy.name!r} "
        f"{why}"
    )


def _steady_size(
    descent: Descent, canopy: Canopy, sink_rate: float | None, energy: float | None
) -> _SteadySize:
    landing = descent.fly()
    touchdown = landing["touchdown"]
    mass = descent.mass_kg
    altitude = touchdown["altitude_msl_m"]
    wind = descent.wind.at(altitude + _HEAD_HEIGHT, descent.origin_elevation, _HEAD_HEIGHT)
    wind_speed = float(np.hypot(*wind))
    density = float(descent.atmosphere.at(altitude).density)
    rate = np.inf if sink_rate is None else sink_rate
    # Along a glide, the airspeed is this many times the sink rate, and lift multiplies the drag so.
    slant = math.hypot(1, canopy.glide.glide_ratio) if canopy.glide else 1.0
    if energy is not None:  # a glide may head into the wind, so the flight has to show what it adds
        wind_met = 0.0 if canopy.glide else wind_speed
        rate = min(rate, float(sizing.sink_rate_for_energy(mass, energy, wind=wind_met)) / slant)
    area = sizing.drag_area_for_sink_rate(mass, rate, density=density, gravity=descent.gravity_m_s2)
    opened = touchdown["open_area_fraction"]
    others = [other for other in descent.canopies if other.name != canopy.name]
    area /= slant**3
    if canopy.glide is None:  # other drag steepens a glide, and may raise its sink rate
        area -= descent.body_cds_m2 + sum(other.cds_m2 * opened[other.name] for other in others)
    if area <= 0:
        raise NoAnswerError(
            f"There is nothing to size: without canopy {canopy.name!r} the vehicle already sinks "
            f"at less than {rate:.3g} m/s. Check the limit and the other drag areas."
        )
    fraction = canopy.all_stages()[-1].area_fraction
    if f"{canopy.name}.full" in landing["events"]:
        fraction = opened[canopy.name] or fraction  # with any drag factor
    return _SteadySize(float(area / fraction), density, wind_speed)
