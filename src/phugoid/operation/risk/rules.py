"""The rules of thumb for an operation, with the figures that they lack taken from its flights."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from phugoid.dispersion import NORMAL, Dispersion
from phugoid.engine import curve_times
from phugoid.operation.risk.buffers import widened
from phugoid.operation.risk.exposure import mean_over_failures
from phugoid.operation.risk.nominal import Failures
from phugoid.operation.sora import Sora
from phugoid.recovery import After, AtAltitude, Landing

# ASTM F3322 counts a descent as steady within this fraction of its final sink rate.
_STEADY = 0.1
# A failure is flown from this high, in m, so that the ground does not cut its opening short.
_AMPLE_HEIGHT = 500.0
_HEIGHTS_OF_THE_WIND = 50
_NEARLY_ALL = 0.99


class Opening:
    """How the main canopy opens after a failure, at the flight's least and greatest speed.

    Attributes
    ----------
    height
        The most that is lost until the descent is steady, in m.
    time
        The longest from the termination until the canopy is full, in s.
    sink_rate
        The steady one at the ground, in m/s.
    """

    def __init__(self, nominal: Failures) -> None:
        self.height = self.time = self.sink_rate = None
        descent = nominal.flights.descent
        starts = nominal.scene.starts
        if not (starts and descent.canopies):
            return
        speeds = {float(starts.speeds.min()), float(starts.speeds.max())}
        if descent.velocity_enu_m_s is None:  # it glides, at a speed of its own
            changes: list[dict[str, float]] = [{}]
        else:
            names = [f"velocity_enu_m_s[{axis}]" for axis in range(3)]
            changes = [dict(zip(names, (0.0, speed, 0.0), strict=True)) for speed in speeds]
        height = {"height_agl_m": max(starts.top_height, _AMPLE_HEIGHT)}
        landings = [nominal.flights.one(height | each) for each in changes]
        full = [each["events"].get(f"{descent.main_name}.full") for each in landings]
        if not all(full):
            return
        self.sink_rate = float(_steady_sink_rates(landings[0])[1][-1])
        # A canopy that waits for a height takes no set time, and loses no set height.
        if not _waits_for_a_height(nominal):
            self.time = max(event["time_s"] for event in full)
            self.height = max(map(_height_to_steady, landings))


def _waits_for_a_height(nominal: Failures) -> bool:
    descent = nominal.flights.descent
    trigger = descent.canopy().trigger
    for _ in descent.canopies:
        if isinstance(trigger, After):
            trigger = descent.canopy(trigger.event.partition(".")[0]).trigger
    return isinstance(trigger, AtAltitude)


def _steady_sink_rates(landing: Landing) -> tuple[Any, Any]:
    """Return the history, and the sink rate at which the areas of each moment carry the weight."""
    history = landing.run.at(curve_times(landing.run))
    with np.errstate(divide="ignore"):
        steady = np.sqrt(landing.descent.gravity_m_s2 / history["drag_constant"])
    return history, steady * (history["sink_share"] if landing.descent.gliding_canopy else 1.0)


def _height_to_steady(landing: Landing) -> float:
    history, steady = _steady_sink_rates(landing)
    full = landing["events"][f"{landing.descent.main_name}.full"]["time_s"]
    is_steady = abs(-history["velocity[2]"] - steady) <= _STEADY * steady
    is_steady &= curve_times(landing.run) >= full
    first = min(np.flatnonzero(~is_steady).max(initial=-1) + 1, len(steady) - 1)
    altitude = history["position[2]"]
    return float(altitude[0] - altitude[first])


def completed(sora: Sora, nominal: Failures, opening: Opening, result: Dispersion) -> Sora:
    """Return the rules with the figures that the user left to the flight."""
    starts = nominal.scene.starts
    assert starts
    normal = result.cases[NORMAL]

    def with_drawn(planned: float, path: str) -> float:
        """Return a planned figure, or that which nearly all samples keep to if it is more."""
        drawn = normal.kept(path)
        drawn = drawn[~np.isnan(drawn)]
        return max(planned, float(np.quantile(drawn, _NEARLY_ALL))) if len(drawn) else planned

    wind = _strongest_wind(nominal)
    if any(path.startswith("wind") for path in result.plan.draws.marginals):
        wind = with_drawn(wind, "operation.wind_m_s")
    found = {
        "top_speed_m_s": with_drawn(float(starts.speeds.max()), "operation.speed_at_failure_m_s"),
        "opening_s": opening.time,
        "sink_rate_m_s": opening.sink_rate,
        "wind_m_s": wind,
        "glide_ratio": nominal.flights.descent.glide_ratio,
    }
    return sora.changed(**{key: x for key, x in found.items() if getattr(sora, key) is None})


def _strongest_wind(nominal: Failures) -> float:
    """Return the strongest mean wind in which it flies, at any height up to its own."""
    scene = nominal.scene
    heights = np.linspace(0.0, scene.top_height, _HEIGHTS_OF_THE_WIND)
    if scene.days:
        winds = (scene.days.records.wind_at(x)[scene.chances > 0] for x in heights)
        return max(float(np.hypot(*wind.T).max()) for wind in winds)
    ground = scene.setup.origin_elevation
    return float(np.hypot(*scene.setup.wind.at(ground + heights, ground).T).max())


def distance_values(sora: Sora, nominal: Failures) -> dict[str, Any]:
    """Return what the formulas give, with the figures that went into them."""
    scene = nominal.scene
    size = scene.setup.operation.size_m
    assert size
    taken = ("top_speed_m_s", "opening_s", "sink_rate_m_s", "wind_m_s", "glide_ratio")
    figures = {key: getattr(sora, key) for key in taken} | {"height_m": scene.top_height}
    if sora.sink_rate_m_s and sora.wind_m_s is not None:
        figures["drifting_speed_m_s"] = math.hypot(sora.sink_rate_m_s, sora.wind_m_s)
    return figures | asdict(sora.distances(size_m=size, height_m=scene.top_height))


def class_values(
    sora: Sora, nominal: Failures, result: Dispersion, values: dict[str, Any]
) -> dict[str, Any]:
    """Return the ground class. ``values`` holds the rules' distances and the simulated buffer."""
    scene = nominal.scene
    size = scene.setup.operation.size_m
    assert size
    assert scene.starts
    rules = values["sora"]
    formula = rules["parachute_m"] or rules["glide_m"] or rules["one_to_one_m"]
    buffer = max(formula, values["buffer_m"]["at_accepted_risk"] or 0.0)
    found: dict[str, Any] = {"class_buffer_m": buffer}
    density = math.nan
    if scene.population:
        area = widened(scene.starts.geography, rules["contingency_m"] + buffer)
        density = scene.population.densest(area, over_m=sora.mean_over_m)
        critical = mean_over_failures(result, "operation.critical_area_m2")
        table_area = sora.table_area(size_m=size)
        found |= {
            "densest_cell_per_km2": scene.population.densest(area),
            "densest_mean_per_km2": density,
            "continuous_class": sora.continuous_class(density_per_km2=density, area_m2=critical),
            "lethal_area_ratio": table_area
            and mean_over_failures(result, "operation.lethal_area_m2") / table_area,
        }
    mass = scene.setup.mass_kg
    return found | {"igrc": sora.ground_class(size_m=size, mass_kg=mass, density_per_km2=density)}
