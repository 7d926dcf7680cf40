"""The heights that a design can lower, and what makes one safe."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from phugoid.dispersion import Mask, Samples
from phugoid.display import format_percent
from phugoid.math import FloatArray
from phugoid.recovery.canopy import Canopy, Law
from phugoid.recovery.descent import Descent
from phugoid.recovery.design.needs import SearchRange
from phugoid.recovery.design.search import (
    POINTS,
    Goal,
    Judge,
    Variable,
    happened,
    lowest_passing,
    with_canopy,
)
from phugoid.recovery.flights import Flights
from phugoid.recovery.landings import Landing, Landings
from phugoid.recovery.loads import BothLaws
from phugoid.recovery.rigging import Glide
from phugoid.recovery.sampling import uncertain_inputs
from phugoid.recovery.setup import DescentSetup
from phugoid.world.wind import turbulence_in

LOWEST = 0.01
"""The least height that is searched, in m."""

# Shear keeps a settled vehicle some per cent faster through the air than it sinks.
_LEAST_AIRSPEED_MARGIN = 0.1


class LowestHeight(NamedTuple):
    """The lowest safe value of a height, in m."""

    value: float
    nominal: float
    at_risk: dict[str, Any] | None
    goal: Goal  # the one that asks for most
    unmet: tuple[str, ...] = ()  # the keys of the limits that no height is shown to meet


@dataclass(frozen=True)
class Height:
    """The start or an altitude trigger, as a height over the ground in m.

    Attributes
    ----------
    present, highest
        The scenario's, and the greatest that is searched.
    path, ground
        What a result calls the setting, and the value of that at ground level.
    """

    variable: Variable
    present: float
    highest: float
    path: str
    ground: float = 0.0

    def search(self, goal: Goal, judge: Judge) -> SearchRange | None:
        """Return the range upwards from the lowest that is safe without scatter, if any is."""

        def passes(heights: FloatArray) -> Mask:
            return judge(self.variable.inputs(heights))

        lowest = lowest_passing(passes, np.geomspace(LOWEST, self.highest, 4 * POINTS))
        if lowest is None:
            return None
        return SearchRange(goal, self.variable, lowest, self.highest, self.present)


def start_height(descent: Descent, highest: float) -> Height:
    """Return the start's height. It stays in the form that any distribution is written for."""
    words = "height of the start"
    present = descent.start_height
    if descent.position_enu_m is None:
        variable = Variable(
            lambda heights: {"height_agl_m": heights},
            lambda height: descent.changed(height_agl_m=height),
            words,
            "m",
        )
    else:
        east, north, _ = descent.position_enu_m
        ground = descent._ground_at_start()
        variable = Variable(
            lambda heights: {"position_enu_m[2]": ground + heights},
            lambda height: descent.changed(position_enu_m=[east, north, ground + height]),
            words,
            "m",
        )
    return Height(variable, present, max(present, highest, 1.0), "height_agl_m")


def altitude_setting(descent: Descent, canopy: Canopy, step: str, landing: Landing) -> Height:
    """Return the setting of a canopy's trigger or cut-away. It keeps its kind of altimeter."""
    trigger = getattr(canopy, step)
    key, setting = next((key, x) for key, x in trigger if isinstance(x, float))
    path = f"canopies.{canopy.name}.{step}.{key}"
    elevation = landing["touchdown"]["altitude_msl_m"]
    ground = {
        "height_agl_m": 0.0,
        "height_above_origin_m": elevation - descent.origin_elevation,
        "altitude_msl_m": elevation,
    }[key]
    heights = landing.run["height"]
    if key != "height_agl_m":
        heights = landing.run["position[2]"] - elevation

    def built(height: float) -> Descent:
        lowered = trigger.changed(**{key: ground + height})
        return with_canopy(descent, canopy.changed(**{step: lowered}))

    variable = Variable(lambda heights: {path: ground + heights}, built, "trigger height", "m")
    return Height(variable, setting - ground, max(float(heights.max()), 1.0), path, ground)


def settling_goal(
    descent: Descent, canopy: Canopy, margin: float, laws: Sequence[Law] | None = None
) -> Goal:
    """Return the goal of landing settled under a canopy, or under a reserve in its place.

    It holds under ``laws``; by default under all that a design load covers.
    """
    if canopy.cut_away:
        canopy = descent.canopy()
    carriers = [x for x in descent.canopies if x is canopy or not descent._is_planned_to_open(x)]

    def judge(flights: Flights) -> Judge:
        both = BothLaws(flights)
        steadied = _steadied(flights.descent)
        calm = both if steadied is flights.descent else BothLaws(flights.like(steadied))
        calm_inputs = uncertain_inputs(calm.flights["fill_time"])
        left_out = uncertain_inputs(flights).keys() - calm_inputs.keys()

        def is_safe(samples: Samples) -> Mask:
            kept = {path: values for path, values in samples.items() if path not in left_out}
            safe = []
            for law in laws or both.flights:
                landings = both.flights[law](samples)
                safe.append(_is_carried(landings, carriers))
                if calm is not both:
                    landings = calm.flights[law](kept)
                safe.append(_has_settled(landings, margin))
            return np.asarray(np.all(safe, axis=0))

        return is_safe

    words = f"the landing within {format_percent(margin)} of steady descent under a full canopy"
    return Goal("default", words, judge)


def _steadied(descent: DescentSetup) -> DescentSetup:
    """Return the descent without what keeps it from settling: rough air, a swing or controls."""
    canopies = []
    for canopy in descent.canopies:
        straight = canopy.glide and Glide(glide_ratio=canopy.glide.glide_ratio)
        canopies.append(canopy.model_copy(update={"swing": None, "glide": straight}))
    is_rough = turbulence_in(descent.wind, descent.turbulence) or descent.gusts
    if canopies == descent.canopies and not is_rough:
        return descent
    calm = {"canopies": canopies, "steering": None, "turbulence": False, "gusts": []}
    return descent.model_copy(update=calm)


def _is_carried(landings: Landings, carriers: list[Canopy]) -> Mask:
    """Say whether one of some canopies is full and attached at touchdown, and is no streamer."""
    carried = np.zeros(len(landings), bool)
    planned = {canopy.name: canopy.all_stages()[-1].area_fraction for canopy in carriers}
    for canopy in landings.descent.canopies:
        if canopy.all_stages()[-1].area_fraction >= planned.get(canopy.name, np.inf):
            is_attached = landings["touchdown"]["open_area_fraction"][canopy.name] > 0
            carried |= is_attached & happened(landings, f"{canopy.name}.full")
    return carried


def _has_settled(landings: Landings, margin: float) -> Mask:
    """Say whether sink rate and airspeed are near the speed at which drag carries the weight."""
    final = landings.runs.final
    sink_rate = landings["touchdown"]["sink_rate_m_s"]
    if "wind.up_m_s" in landings._model.quantities:  # through the air
        sink_rate = sink_rate + landings._input("wind.up_m_s")
    if "sink_share" in final:  # as the airspeed of a steady glide that sinks so fast
        sink_rate = sink_rate / np.maximum(final["sink_share"], np.finfo(float).eps)
    airspeed = final["airspeed"]
    for name in (canopy.name for canopy in landings.descent.canopies if canopy.riser):
        # In shear, a vehicle that hangs still under its canopy is towed through the air.
        airspeed = np.where(final[f"{name}.open_fraction"] > 0, final[f"{name}.airspeed"], airspeed)
    slower = np.maximum(
        sink_rate / (1 + margin), airspeed / (1 + max(margin, _LEAST_AIRSPEED_MARGIN))
    )
    deceleration = landings.runs.final["drag_constant"] * slower**2
    return np.asarray(deceleration <= landings._input("gravity_m_s2"))
