"""What to build, and where to release. Each answer is found, or confirmed, by flying it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phugoid.display import fields_repr
from phugoid.errors import InputError, NoAnswerError
from phugoid.math import FloatArray, Value
from phugoid.recovery import sizing
from phugoid.recovery.canopy import After, AtAltitude, Canopy, Stage
from phugoid.recovery.descent import Descent
from phugoid.recovery.flights import Flights, Landings
from phugoid.recovery.loads import BothLaws, design_load

# A search flies a grid and zooms in, so it copes with jumps and always ends on a case that passed.
_POINTS, _ZOOMS = 33, 5
_REEFING_POINTS = 48
_HEAD_HEIGHT = 2.0
# A canopy this many times larger than steady descent asks for is no longer a matter of size.
_MOST_ENLARGEMENT = 4.0
_LEAST_FRACTION, _MOST_FRACTION = 0.005, 0.95
_SHORTEST_DELAY, _LONGEST_DELAY = 0.02, 60.0
_LOWEST_START, _HIGHEST_START = 0.01, 5000.0
_MOST_AIMS, _MISS = 40, 1e-3


@dataclass(frozen=True)
class Design:
    """The answer to one question. ``design["cds_m2"]`` reads its values.

    Attributes
    ----------
    values
        The answer, by the keys of a result.
    descent
        The descent with the answer built in.
    trials
        Arrays of the cases that were flown around the answer, to draw.
    """

    values: dict[str, Any]
    descent: Descent = field(repr=False)
    trials: dict[str, FloatArray] = field(repr=False, default_factory=dict)

    def __getitem__(self, key: str) -> Any:
        return self.values[key]

    __repr__ = fields_repr


def _with_canopy(descent: Descent, canopy: Canopy) -> Descent:
    return descent.changed(
        canopies=[canopy if x.name == canopy.name else x for x in descent.canopies]
    )


def _threshold(passes: Callable[[FloatArray], NDArray[np.bool_]], grid: FloatArray) -> float | None:
    """Return the lowest value of the highest unbroken range that passes; None if none does."""
    for _ in range(_ZOOMS):
        passed = passes(grid)
        if not passed.any():
            return None
        failed = np.flatnonzero(~passed[: np.flatnonzero(passed)[-1]])
        if not failed.size:
            return float(grid[0])
        grid = np.linspace(grid[failed[-1]], grid[failed[-1] + 1], _POINTS)
    return float(grid[-1])


def _open_area(descent: Descent, touchdown: Mapping[str, Any], leaving_out: Canopy) -> Value:
    """Return the drag area at touchdown of the body and of the other canopies."""
    others = (x for x in descent.canopies if x.name != leaving_out.name)
    return descent.body_cds_m2 + sum(
        x.cds_m2 * touchdown["open_area_fraction"][x.name] for x in others
    )


def _steady_size(
    descent: Descent, canopy: Canopy, sink_rate: float | None, energy: float | None
) -> dict[str, float]:
    """Return the canopy's drag area for steady descent, with the air and wind that it is for."""
    if sink_rate is None and energy is None:
        raise InputError("Sizing needs sink_rate_m_s or energy_J. Give one, or both.")
    touchdown, mass = descent.fly()["touchdown"], descent.mass_kg
    altitude = touchdown["altitude_msl_m"]
    wind = descent.wind.at(altitude + _HEAD_HEIGHT, descent.origin_elevation, _HEAD_HEIGHT)
    speed, density = float(np.hypot(*wind)), float(descent.atmosphere.at(altitude).density)
    rate = np.inf if sink_rate is None else sink_rate
    if energy is not None:
        rate = min(rate, float(sizing.sink_rate_for_energy(mass, energy, wind=speed)))
    area = sizing.drag_area_for_sink_rate(mass, rate, density=density, gravity=descent.gravity_m_s2)
    area -= _open_area(descent, touchdown, canopy)
    if area <= 0:
        raise NoAnswerError(
            f"There is nothing to size: without canopy {canopy.name!r} the vehicle already sinks "
            f"at less than {rate:.3g} m/s. Check the limit and the other drag areas."
        )
    area /= canopy.all_stages()[-1].area_fraction
    return {"steady_cds_m2": area, "density_kg_m3": density, "wind_m_s": speed}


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
    that it falls short. The energy is that of the total speed, in the wind at head height.

    Parameters
    ----------
    drag_coefficient
        On the nominal area, to give the diameter; by default that of the present canopy.
    canopy
        By default the main one.
    """
    chosen = descent.canopy(canopy)
    basis = _steady_size(descent, chosen, sink_rate_m_s, energy_J)
    steady = basis["steady_cds_m2"]
    if drag_coefficient is None and chosen.diameter_m:
        drag_coefficient = chosen.cds_m2 / (np.pi * chosen.diameter_m**2 / 4)

    def sized(area: Value) -> dict[str, Value]:
        if drag_coefficient is None:
            return {"cds_m2": area}
        return {"cds_m2": area, "diameter_m": sizing.nominal_diameter(area, drag_coefficient)}

    flights = Flights(_with_canopy(descent, chosen.changed(**sized(steady))))

    def impact(areas: FloatArray) -> dict[str, FloatArray]:
        flown = flights({f"canopies.{chosen.name}.{k}": x for k, x in sized(areas).items()})
        return {key: flown["touchdown"][key] for key in ("sink_rate_m_s", "energy_total_J")}

    def passes(areas: FloatArray) -> NDArray[np.bool_]:
        sink, energy = impact(areas).values()
        return (sink <= (sink_rate_m_s or np.inf)) & (energy <= (energy_J or np.inf))

    area = _threshold(passes, steady * np.geomspace(1, _MOST_ENLARGEMENT, _POINTS))
    if area is None:
        raise NoAnswerError(
            f"Steady descent asks for {steady:.3g} m², but in flight neither that nor "
            f"{_MOST_ENLARGEMENT:g} times as much meets the limit: canopy {chosen.name!r} does not "
            "open in time. Set it off higher."
        )
    answer = {key: float(value) for key, value in sized(area).items()}
    values = {"canopy": chosen.name, **answer, "drag_coefficient": drag_coefficient}
    values |= {key: float(x[0]) for key, x in impact(np.array([area])).items()}
    areas = area * np.geomspace(0.4, 2.5, 2 * _POINTS)
    built = _with_canopy(descent, chosen.changed(**answer))
    return Design(values | basis, built, {"cds_m2": areas, **impact(areas)})


def reef_canopy(descent: Descent, *, load_N: float, canopy: str | None = None) -> Design:
    """Find the one reefed stage that keeps a canopy's design load within a limit.

    Of the area fractions and cutter delays that do so, and that let the reefed stage fill before
    the cutter fires, the one that loses least height is chosen. The load is that of `design_load`.
    If none is needed, ``area_fraction`` and ``cutter_delay_s`` are None.
    """
    chosen = descent.canopy(canopy)
    first, last = ((chosen.stages or [Stage(area_fraction=1.0)])[end] for end in (0, -1))
    whole = chosen.changed(stages=[last.changed(cutter_delay_s=None)] if chosen.stages else [])
    plain = _with_canopy(descent, whole)
    unreefed = design_load(plain)["design_load"].get(chosen.name, {}).get("force_N")
    if unreefed is None:
        raise NoAnswerError(f"Canopy {chosen.name!r} never opens. Check its trigger.")
    values = {"canopy": chosen.name, "unreefed_design_load_N": unreefed}
    if unreefed <= load_N:
        nothing = {"area_fraction": None, "cutter_delay_s": None, "design_load_N": unreefed}
        return Design(values | nothing, plain)

    def reefed(area_fraction: float, cutter_delay_s: float) -> Descent:
        stages = [
            first.changed(area_fraction=area_fraction),
            last.changed(cutter_delay_s=cutter_delay_s),
        ]
        return _with_canopy(descent, chosen.changed(stages=stages))

    both = BothLaws(Flights(reefed(_LEAST_FRACTION, _LONGEST_DELAY)))
    ranges = [
        (_LEAST_FRACTION, _MOST_FRACTION * last.area_fraction),
        (_SHORTEST_DELAY, _LONGEST_DELAY),
    ]
    axes = [np.geomspace(*ends, _REEFING_POINTS) for ends in ranges]
    trials = tried = _reefing_trials(both, chosen.name, axes)
    if not np.any(trials["design_load_N"] <= load_N):
        least = np.fmin.reduce(trials["design_load_N"], axis=None)
        raise NoAnswerError(
            f"No single reefed stage keeps the design load of {chosen.name!r} within {load_N:g} N"
            + (
                f": the least is about {least:.0f} N"
                if least > 0
                else " and opens above the ground"
            )
            + ". Slow the vehicle with a drogue, open higher, or add a further stage."
        )
    for zoom in range(1, _ZOOMS + 1):
        lost = np.where(tried["design_load_N"] <= load_N, tried["height_lost_m"], np.inf)
        best = {key: float(x.flat[np.argmin(lost)]) for key, x in tried.items()}
        if zoom < _ZOOMS:  # each grid has the best so far at its middle
            spread = np.exp(np.linspace(-1, 1, _POINTS // 2 + 1) / 3**zoom)
            centres = best["area_fraction"], best["cutter_delay_s"]
            axes = [np.clip(x * spread, *ends) for x, ends in zip(centres, ranges, strict=True)]
            tried = _reefing_trials(both, chosen.name, axes)
    return Design(values | best, reefed(best["area_fraction"], best["cutter_delay_s"]), trials)


def _reefing_trials(both: BothLaws, name: str, axes: Sequence[FloatArray]) -> dict[str, FloatArray]:
    """Fly a grid of fractions and delays. Where a stage does not fill in time, the load is NaN.

    They have three figures, so that the answer holds as it is printed.
    """
    fraction, delay = np.meshgrid(*(np.unique([float(f"{x:.3g}") for x in axis]) for axis in axes))
    flown = both(
        {
            f"canopies.{name}.stages[0].area_fraction": fraction.ravel(),
            f"canopies.{name}.stages[1].cutter_delay_s": delay.ravel(),
        }
    )
    loads = both.design_loads(flown)["design_load"]
    load = np.max([loads[f"{name}.stage_{number}"]["force_N"] for number in (1, 2)], axis=0)
    lost = np.max([x["height_lost_m"][name] for x in flown.values()], axis=0)
    filled = np.max([x["events"][f"{name}.stage_1_full"]["time_s"] for x in flown.values()], axis=0)
    load = np.where(np.isfinite(lost + filled), load, np.nan)
    found = {"design_load_N": load.reshape(delay.shape), "height_lost_m": lost.reshape(delay.shape)}
    return {"area_fraction": fraction, "cutter_delay_s": delay, **found}


def lowest_trigger_height(
    descent: Descent, *, margin: float = 0.1, canopy: str | None = None
) -> Design:
    """Find the lowest height over the ground at which the recovery can be set off.

    From there, under both fill laws, the canopy is full before touchdown and the vehicle sinks no
    more than ``margin`` faster than in steady descent. The trigger meant is the first of the chain
    that leads to the canopy. If it is an altitude, its setting is lowered; otherwise the start is.
    """
    chosen = first = descent.canopy(canopy)
    trigger, step = first.trigger, "trigger"
    while isinstance(trigger, After):
        name, _, step = trigger.event.partition(".")
        first, step = descent.canopy(name), step if step == "cut_away" else "trigger"
        trigger = getattr(first, step)
    event, nominal = f"{first.name}.{step}", descent.fly()
    if event not in nominal["events"]:
        raise NoAnswerError(f"{event} never fires, so it has no lowest height. Check it.")
    east, north, start = nominal.run.final["start"].tolist()

    def lowered(height: float) -> Descent:
        if isinstance(trigger, AtAltitude):
            return _with_canopy(descent, first.changed(**{step: AtAltitude(height_agl_m=height)}))
        return descent.changed(position_enu_m=None, east_m=east, north_m=north, height_agl_m=height)

    path, top = "height_agl_m", max(start, _HIGHEST_START)
    if isinstance(trigger, AtAltitude):
        path, top = f"canopies.{event}.height_agl_m", max(nominal.run["height"].max(), 1.0)
    both = BothLaws(Flights(lowered(start)))

    def passes(heights: FloatArray) -> NDArray[np.bool_]:
        safe = [_settled(x, chosen, margin) for x in both({path: heights}).values()]
        return np.asarray(np.all(safe, axis=0))

    lowest = _threshold(passes, np.geomspace(_LOWEST_START, top, 4 * _POINTS))
    if lowest is None:
        raise NoAnswerError(
            f"Even from {top:.0f} m, canopy {chosen.name!r} is not full and settled at touchdown. "
            "Start higher, shorten the delays, or widen the margin."
        )
    built = lowered(lowest)
    at_lowest = built.fly()
    values = {"canopy": chosen.name, "event": event, "margin": margin, "setting": path}
    values |= {"setting_m": lowest, "sink_rate_m_s": at_lowest["touchdown"]["sink_rate_m_s"]}
    for key, landing in (("height_agl_m", at_lowest), ("present_height_agl_m", nominal)):
        values[key] = float(landing.run.at(landing["events"][event]["time_s"])["height"])
    heights = np.linspace(_LOWEST_START, min(2 * lowest + 1, top), 4 * _POINTS)
    sinks = {str(law): x["touchdown"]["sink_rate_m_s"] for law, x in both({path: heights}).items()}
    return Design(values, built, {"setting_m": heights, **sinks})


def _settled(landings: Landings, canopy: Canopy, margin: float) -> Value:
    descent, touchdown = landings.descent, landings["touchdown"]
    own = canopy.cds_m2 * touchdown["open_area_fraction"][canopy.name]
    density = descent.atmosphere.at(touchdown["altitude_msl_m"]).density
    area = own + _open_area(descent, touchdown, canopy)
    drag = density * area * (touchdown["sink_rate_m_s"] / (1 + margin)) ** 2 / 2
    full = np.isfinite(landings["events"][f"{canopy.name}.full"]["time_s"])
    return full & (drag <= descent.mass_kg * descent.gravity_m_s2)


def release_point(descent: Descent, *, east_m: float = 0.0, north_m: float = 0.0) -> Design:
    """Find where to start so as to land on a spot. Height, speed and heading stay as given."""
    flights, target = Flights(descent), np.array([east_m, north_m])
    paths = ["position_enu_m[0]", "position_enu_m[1]"]
    start = np.array(
        (descent.position_enu_m or [descent.east_m or 0.0, descent.north_m or 0.0])[:2]
    )
    if descent.position_enu_m is None:
        paths = ["east_m", "north_m"]

    def fly(point: FloatArray) -> tuple[FloatArray, Landings]:
        flown = flights(dict(zip(paths, point[:, None], strict=True)))
        if not flown.runs.stopped[0]:
            raise NoAnswerError(
                f"From {point[0]:.0f} m east, {point[1]:.0f} m north: {flown.explain(0)}"
            )
        return flown.runs.final["position"][0, :2] - target, flown

    # Broyden's method. Over level ground its first step, the target minus the drift, is exact.
    slope, (miss, flown) = np.eye(2), fly(start)
    for _ in range(_MOST_AIMS):
        if np.hypot(*miss) < _MISS:
            break
        step = -np.linalg.lstsq(slope, miss)[0]
        start, before = start + step, miss
        miss, flown = fly(start)
        slope += np.outer(miss - before - slope @ step, step) / max(step @ step, _MISS**4)
    else:
        raise NoAnswerError(
            f"No release point was found: the last try missed by {np.hypot(*miss):.0f} m. Higher "
            "ground may shield the spot in this wind. Choose another spot, or another heading."
        )
    if not flown.landed[0]:
        raise NoAnswerError(flown.explain(0))
    east, north = start.tolist()
    altitude, height = (
        float(flown.one(0).run.at(0.0)["position"][2]),
        flown.runs.final["start"][0, 2],
    )
    values = {"east_m": east, "north_m": north, "altitude_msl_m": altitude}
    values |= {"height_agl_m": float(height), "target_en_m": [east_m, north_m]}
    values |= descent.place(east, north)
    if descent.position_enu_m is None:
        return Design(values, descent.changed(east_m=east, north_m=north))
    return Design(values, descent.changed(position_enu_m=[east, north, altitude]))
