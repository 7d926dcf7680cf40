"""Flies a scenario's aircraft, once or many times, and gathers the figures of a result."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phugoid.aircraft import (
    TRIM_KEYS,
    Aircraft,
    beyond_ranges,
    declare_laws,
    in_words,
    starting_steadily,
    state_values,
    trim_flights,
    trim_values,
    why_untrimmed,
)
from phugoid.dispersion import Input, Samples
from phugoid.dispersion.outcomes import inputs_of
from phugoid.engine import Options, Runs, Status, sweep
from phugoid.errors import InputError
from phugoid.math import FloatArray, Value, norm
from phugoid.solve import Trims
from phugoid.studies.flight.schema import FlightScenario
from phugoid.world.geodesy import to_east_north

DEGREES = 180 / np.pi
EXTREMES = {
    "altitude_m": ("altitude", 1.0),
    "airspeed_m_s": ("airspeed", 1.0),
    "alpha_deg": ("alpha", DEGREES),
    "load_factor": ("load_factor", 1.0),
}
"""For each key under ``maximum`` and ``minimum``, its output and the factor to the key's unit."""

# Parameters that are no keys of a scenario, or that follow from others.
_INTERNAL = ("trim.", "held.", "travel.", "first.", "vehicle.max_", "wind.lowest_level")
# The stiff method takes seconds to compile, so a flight of no more steps than this does without it.
_EXPLICIT_STEPS = 5000
# A flight is given up after this many steps if the later half of them gained less than this share
# of the time flown: at that pace, the engine's million steps would not even double it.
_PROBING_STEPS, _STUCK = 20_000, 0.01
_TUMBLING = 20.0  # rad/s, beyond any aircraft under control
_DEAD_ENDS = {
    "vertical": "the point mass moves vertically, where its lift has no direction. Use motion = "
    '"vertical_plane" or "rigid_body".',
    "stall": "no angle of attack gives the load factor. Lower it, or steer by alpha.",
}
_PLACE = {"start.latitude_deg", "start.longitude_deg"}
_Mask = NDArray[np.bool_]


class Flights:
    """A scenario's model with its control laws, built once to fly blocks of samples."""

    def __init__(self, scenario: FlightScenario, error_heights: Value = None) -> None:
        self.scenario, self.tolerance, trim = scenario, scenario.tolerance, scenario.trim
        varied = scenario.dispersion.inputs if scenario.dispersion else {}
        windy = any(path.lower().startswith("wind.") for path in varied)
        self.aircraft = aircraft = scenario.aircraft(windy=windy)
        by_mach = trim is not None and trim.mach is not None
        self.model = starting_steadily(aircraft, by_mach=by_mach) if trim else aircraft.copy()
        self.laws = declare_laws(self.model, scenario.controls, trimmed=trim is not None)
        if scenario.engine_failure is not None:
            _add_failure(self.model, scenario)
        self.model.report({"mass": (aircraft.vehicle.mass_kg, "kg")})
        self.model.report({"ground_elevation": (aircraft.ground_elevation, "m")})
        watched = [name for name, _ in EXTREMES.values()]
        self.tracked = list(dict.fromkeys([*watched, *aircraft.ranges, *aircraft.limits]))

    @cached_property
    def _stepping(self) -> Options:
        """Choose by the nominal flight, so that no sample's result depends on another's."""
        method = self.scenario.method
        if method == "auto":
            explicit = self._flown({}, Options(method="dop853", max_steps=_EXPLICIT_STEPS))
            if explicit.runs.status[0] != Status.STEP_LIMIT:
                return Options(method="dop853")
        probing = Options(method=method, max_steps=_PROBING_STEPS)
        run = self._flown({}, probing).runs.replay(0)
        gained = run.end_time - run.times[len(run.times) // 2]
        stuck = run.status == Status.STEP_LIMIT and gained < _STUCK * run.end_time
        return probing if stuck else Options(method=method)

    @cached_property
    def inputs(self) -> dict[str, Input]:
        """Every number that samples may set, by dotted path."""
        scenario, trim = self.scenario, self.scenario.trim
        hidden = _INTERNAL + ("start.velocity",) * (trim is not None)
        if trim or scenario.motion != "rigid_body":
            hidden += ("start.attitude", "start.body_rates")
        hidden += ("start.altitude_m",) * (scenario.start.altitude_m is None)
        parameters = inputs_of(self.model, "parameter")
        inputs = {path: x for path, x in parameters.items() if not path.startswith(hidden)}
        for key, value in trim or ():
            if trim and value is not None:
                inputs[f"trim.{key}"] = Input(value, *trim.bounds(key))
        levels = scenario.weather[1].level_inputs()
        inputs |= {path: Input(value, *bounds) for path, (value, bounds) in levels.items()}
        return inputs | {"duration_s": Input(scenario.duration_s, 0.0, 1e6)}

    def __call__(self, samples: Samples) -> "Flown":
        """Fly arrays of inputs, given by dotted path. Without any, fly the nominal case."""
        return self._flown(samples, self._stepping)

    def _flown(self, samples: Samples, stepping: Options) -> "Flown":
        scenario, count = self.scenario, max(map(len, samples.values()), default=1)
        swept = {path: x for path, x in samples.items() if not path.startswith("trim.")}
        until = swept.pop("duration_s", np.full(count, scenario.duration_s))
        trims = None
        if scenario.trim is not None:
            known = self.aircraft.equations().parameters
            changes = {
                path: values
                for path, values in samples.items()
                if path.startswith("trim.") or (path in known and not path.startswith("wind."))
            }
            trims = trim_flights(self.aircraft, scenario.trim, changes)
            names = {x: x for x in ("start.altitude_m", *(f"trim.{key}" for key in TRIM_KEYS))}
            names |= {f"held.{name}": name for name in self.laws}
            swept |= {x: np.broadcast_to(trims[name], count) for x, name in names.items()}
            until = np.where(trims.failed, 0.0, until)
        options = stepping | Options(
            controls=self.laws, rtol=self.tolerance, atol=self.tolerance, extremes=self.tracked
        )
        swept = scenario.weather[1].swept(swept) | {"until": until}
        runs = sweep(self.model, swept, until=scenario.duration_s, workers=1, warn=False, **options)
        flown = Flown(self, runs, trims)
        if _PLACE & samples.keys():  # east and north count from the nominal start, not each one's
            flown.values["final"]["east_m"], flown.values["final"]["north_m"] = flown.on_the_map()
        return flown


def _add_failure(model: Aircraft, scenario: FlightScenario) -> None:
    failure = scenario.engine_failure
    if failure is None or "engine_running" not in model.quantities:
        raise InputError("engine_failure: the vehicle has no engine. Add [vehicle.engine].")
    since = model.time - model.parameter("engine_failure.time_s", failure.time_s, bounds=(0, None))
    stop = {"engine_running": 0.0}
    model.event("engine_failure", since, direction="rising", reset=stop, once=True, at_start=True)
    if failure.glide_s is not None:
        glide = model.parameter("engine_failure.glide_s", failure.glide_s, bounds=(0, None))
        model.event("end_of_glide", since - glide, direction="rising", then="stop", at_start=True)


class Flown:
    """How a block of flights ended.

    Attributes
    ----------
    values
        The figures of a result, as nested dictionaries and lists of arrays.
    failed
        Whether a flight had no trim, could not be integrated, or left its equations' reach.
    """

    def __init__(self, flights: Flights, runs: Runs, trims: Trims | None) -> None:
        self.model, self.runs, self._scenario = flights.model, runs, flights.scenario
        events = {event.name: runs.event_time(event.name) for event in self.model.events}
        self.on_the_ground: _Mask = np.isfinite(events["ground"])
        self._dead_ends = {x: np.isfinite(events.pop(x)) for x in _DEAD_ENDS if x in events}
        self._untrimmed = np.broadcast_to("" if trims is None else why_untrimmed(trims), len(runs))
        self.failed: _Mask = np.any(
            [runs.failed, self._untrimmed != "", *self._dead_ends.values()], 0
        )
        self.values: dict[str, Any] = {
            "final": state_values(runs.final) | {"time_s": runs.end_time},
            "events": {name: {"time_s": time} for name, time in events.items()},
            "maximum": {k: runs.maximum(x).value * size for k, (x, size) in EXTREMES.items()},
            "minimum": {k: runs.minimum(x).value * size for k, (x, size) in EXTREMES.items()},
        }
        if trims is not None:
            found = trim_values(self.model, trims)
            self.values["trim"] = {k: np.broadcast_to(x, len(runs)) for k, x in found.items()}

    def on_the_map(self) -> tuple[FloatArray, FloatArray]:
        """Return east and north of the ends, in the plane of the ground at the nominal start."""
        final, start = self.values["final"], self._scenario.start
        origin = [start.latitude_deg, start.longitude_deg]
        elevation = self._scenario.ground_elevation_m
        return to_east_north(final["latitude_deg"], final["longitude_deg"], origin, elevation)

    def beyond(self) -> Mapping[tuple[str, str], _Mask]:
        """Return the flights that passed the vehicle's data or limits; see `beyond_ranges`."""
        least, greatest = self.runs.minimum, self.runs.maximum
        return beyond_ranges(self.model, lambda x: least(x).value, lambda x: greatest(x).value)

    def flags(self) -> dict[str, _Mask]:
        """Return the flights that a reader must be told of, by what happened in them."""
        return {
            f"the {in_words(name)} passed the vehicle's {kind}": passed & ~self.failed
            for (kind, name), passed in self.beyond().items()
        }

    def explain(self, sample: int) -> str:
        """Say why a flight failed, or has not landed."""
        if self._untrimmed[sample]:
            return f"There is no trim: it is limited by {self._untrimmed[sample]}."
        for name, reached in self._dead_ends.items():
            if reached[sample]:
                return f"At {self.runs.end_time[sample]:.4g} s {_DEAD_ENDS[name]}"
        if self.runs.status[sample] == Status.STEP_LIMIT:
            return self._too_fast(sample)
        if not (self.failed[sample] or self.on_the_ground[sample]):
            return "The aircraft is still in the air at the end. Raise duration_s."
        return self.runs.message(sample)

    def _too_fast(self, sample: int) -> str:
        final, cause = self.runs.final, "some motion is far faster than the flight"
        if "body_rates" in final and (rate := norm(final["body_rates"][sample])) > _TUMBLING:
            cause = f"the vehicle tumbles at {rate * DEGREES:.0f} °/s"
        remedy = "shorten duration_s" if self._scenario.method == "auto" else 'set method = "auto"'
        return (
            f"The steps ran out at {self.runs.end_time[sample]:.4g} s: {cause}. Check the units of "
            f"the vehicle's lengths, inertia and lags, and the signs of its damping. If they are "
            f"right, {remedy}."
        )
