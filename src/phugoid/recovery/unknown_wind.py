"""The drift that flights make beyond the wind's levels, where nobody has said what blows."""

from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from phugoid.dispersion import Mask
from phugoid.engine import Runs
from phugoid.math import FloatArray, Value, maximum, where
from phugoid.model import Model
from phugoid.recovery.motion import origin_elevation
from phugoid.recovery.setup import DescentSetup
from phugoid.world.wind import LEVELS_TABLE, Side, TableWind

DRIFT_ABOVE_BEFORE = "drift_above_before"
"""The quantity that holds what an aircraft drifted above the levels before its descent, in m."""
# With more than this share of its drift made there, a flight has no landing point...
_MOST_SHARE = 0.1
# ...unless that is under this many metres, as when a throw against the wind leaves little drift.
_LEAST_DRIFT = 10.0
# A lowest level within this many metres of the ground stands for the wind below it.
_NEAR_THE_GROUND = 100.0
_SIDES: tuple[Side, ...] = ("above", "below")
# A surface wind is a level this many metres above the origin's ground.
_SURFACE_WIND_HEIGHT = 10.0
_REMEDY_ABOVE = (
    'Give levels that reach higher, or say what blows there: wind.above = "hold" for the '
    "highest level's wind, or wind.above = { speed_m_s = ..., from_deg = ... }."
)
_WHAT_BLOWS_BELOW = (
    'what blows there: wind.roughness_m for a logarithmic profile, or wind.below = "hold".'
)


class UnknownDrift(NamedTuple):
    """For each flight of a block, in m."""

    by_side: dict[Side, FloatArray]  # what may be made beyond the levels; see `_declare_drift`
    total: FloatArray  # from the start to the end; of a glide, no more than the wind makes
    end_altitude: FloatArray  # for levels that follow the terrain, as if that were level

    @property
    def is_too_much(self) -> Mask:
        unknown = sum(self.by_side.values())
        return np.asarray(unknown > np.maximum(_MOST_SHARE * self.total, _LEAST_DRIFT))

    def explain(self, descent: DescentSetup, sample: int) -> str:
        """Give the figures of a flight that has too much, and the remedy."""
        side = max(self.by_side, key=lambda each: self.by_side[each][sample])
        ground = descent.origin_elevation
        lowest, highest = descent.wind.extent(ground)
        reach = f"up to {highest - ground:.0f}"
        remedy = _REMEDY_ABOVE
        if side == "below":
            # The remedy must serve all flights, so the lowest landing decides.
            ends = self.end_altitude[self.is_too_much & (self.by_side[side] > 0)]
            remedy = _remedy_below(descent, ground - ends.min(initial=ground))
            reach = f"down to {lowest - ground:.0f}"
        datum = "the ground" if descent.wind._follows_terrain else "the origin's ground"
        return (
            f"The wind is known only {reach} m above {datum}. Beyond that, it may "
            f"carry the vehicle {_distance(self.by_side[side][sample])}, in a drift of "
            f"{_distance(self.total[sample])}, so there is no landing point. {remedy}"
        )


def _remedy_below(descent: DescentSetup, fall: float) -> str:
    """``fall`` is how far under the origin's ground the vehicle lands, in m."""
    if fall + _SURFACE_WIND_HEIGHT > _NEAR_THE_GROUND:
        return (
            f"The ground falls away: the vehicle lands as much as {fall:.0f} m below the origin's "
            f"ground, and so below the levels. Say {_WHAT_BLOWS_BELOW}"
        )
    wind = descent.wind
    assert isinstance(wind, TableWind)  # no other has levels
    remedy = (
        "Give a lower level (for a file, wind.surface_speed_m_s and wind.surface_from_deg), or "
        f"say {_WHAT_BLOWS_BELOW}"
    )
    if wind.kind == "track":
        remedy = f"Say {_WHAT_BLOWS_BELOW}"
    if wind.datum == "msl" and not descent.terrain and descent.origin_elevation == 0:
        return (
            "The ground is taken to be at sea level: give the site's ground_elevation_m. Only if "
            f"that is 0: {remedy[0].lower()}{remedy[1:]}"
        )
    return remedy


def _distance(metres: float) -> str:
    return f"{metres / 1000:.0f} km" if metres >= 10_000 else f"{metres:.0f} m"


def unknown_drift(
    descent: DescentSetup, runs: Runs, fly_again: Callable[[Mask], Runs]
) -> UnknownDrift | None:
    """Measure it for the runs that left the levels. Return None if there are none.

    ``fly_again`` flies some of them with `declare_unknown_drift`, so that the others pay nothing.
    It leaves out the wind's error: a sample whose error cancels its drift lacks no more of the wind
    than any other.
    """
    sides = _open_sides(descent)
    if not sides:
        return None
    final = runs.final
    below, above = runs.outside_table(LEVELS_TABLE).T
    lowest, _ = descent.wind.extent(descent.origin_elevation)
    end = final["position[2]"]
    if descent.wind._follows_terrain:
        end = descent.origin_elevation + final["height"]
    left = {"above": above, "below": below & (lowest - end > _NEAR_THE_GROUND)}
    measured = runs.stopped & np.any([left[side] for side in sides], axis=0)
    by_side = {side: np.zeros(len(runs)) for side in sides}
    moved = final["position"][:, :2] - final["start"][:, :2]
    if measured.any():
        again = fly_again(measured)
        moved[measured] = again.final["position"][:, :2] - again.final["start"][:, :2]
        for side, drift in by_side.items():
            drift[measured] = np.where(left[side][measured], again.final[f"drift_{side}"], 0.0)
    if DRIFT_ABOVE_BEFORE in final and "above" in by_side:
        by_side["above"] += final[DRIFT_ABOVE_BEFORE]
    if not any(drift.any() for drift in by_side.values()):
        return None
    east, north = moved.T
    # A long glide would hide a drift that is mostly unknown.
    by_wind = np.maximum(descent.wind._mean_speed() * runs.end_time, sum(by_side.values()))
    total = np.hypot(east, north)
    is_flown = descent.glide_ratio or descent.gliding_canopy or DRIFT_ABOVE_BEFORE in final
    if is_flown:
        total = np.minimum(total, by_wind)
    return UnknownDrift(by_side, total, end)


def declare_unknown_drift(model: Model, descent: DescentSetup) -> None:
    """Add to a descent's model what `unknown_drift` reads."""
    mean_speed = model.parameter("mean_wind_speed", descent.wind._mean_speed(), unit="m/s")
    for side in _open_sides(descent):
        _declare_drift(model, descent, side, mean_speed)


def _open_sides(descent: DescentSetup) -> list[Side]:
    """Return the sides of the wind's levels of which the user has said nothing."""
    wind = descent.wind
    has_levels = np.isfinite(wind.extent()).all()
    return [side for side in _SIDES if has_levels and wind._extension(side) is None]


def _declare_drift(model: Model, descent: DescentSetup, side: Side, mean_speed: Value) -> None:
    """Declare the output ``drift_SIDE``: the time beyond that end, times the wind at that end.

    A calm end says nothing of what lies beyond, so the levels' mean speed counts if it is greater.
    """
    elevation = cast(float, origin_elevation(model, descent))  # it is only added to the heights
    lowest, highest = descent.wind.extent(elevation)
    outward = 1.0 if side == "above" else -1.0
    altitude: Value = model["position"][2]
    if descent.wind._follows_terrain:
        altitude = elevation + model["height"]
    beyond: Value = outward * (altitude - (highest if side == "above" else lowest))
    time = model.time
    wind_speed = maximum(model["wind_speed"], mean_speed)
    earlier = model.mode(f"earlier_drift_{side}", unit="m")
    crossed = model.mode(f"crossed_{side}", time, unit="s")
    so_far = earlier + wind_speed * (time - crossed)
    model.event(f"leaves_{side}", beyond, direction="rising", reset={crossed: time})
    model.event(f"returns_{side}", beyond, direction="falling", reset={earlier: so_far})
    model.output(f"drift_{side}", where(beyond > 0, so_far, earlier), unit="m")
