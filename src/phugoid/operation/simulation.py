"""`FlightSimulation`: a flight's aircraft, ready to be flown once or many times."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from phugoid.aircraft import TRIM_KEYS, Aircraft, declare_laws, starting_steadily, trim_flights
from phugoid.dispersion import Input, Samples, block_size, inputs_of
from phugoid.engine import Options, Status, sweep
from phugoid.errors import InputError
from phugoid.math import Expression, FloatArray
from phugoid.operation.ends import EXTREMES, FlightEnds
from phugoid.operation.flying_on import (
    LATER_LOAD_FACTOR,
    PREFIX,
    declare_drift_above,
    declare_flying_on,
)
from phugoid.operation.setup import LONGEST_FLIGHT, EngineFailure, FlightSetup
from phugoid.solve import Trims

OF_THE_AIR = ("wind.", "turbulence.", "gusts[")
"""How the paths of the numbers that move the air begin."""

# Parameters that are no keys of a scenario, or that follow from others.
_INTERNAL = ("trim.", "held.", "travel.", "first.", "vehicle.max_", "wind.lowest_level")
# The stiff method takes seconds to compile, so a flight of no more steps than this does without it.
_EXPLICIT_STEPS = 5000
# A flight is given up after this many steps,
_PROBING_STEPS = 20_000
# if the later half of them gained less than this fraction of the time flown. At that pace, the
# engine's million steps would not even double it.
_STUCK = 0.01
_PLACE = {"start.latitude_deg", "start.longitude_deg"}


class FlightSimulation:
    """The model with its control laws, built once to fly blocks of samples.

    Calling it with arrays of inputs by dotted path flies them; without any, the nominal case.
    ``varied`` lists those paths. With a recovery, each flies on past its hand-over until a canopy
    pulls.
    """

    def __init__(self, flight: FlightSetup, varied: Iterable[str] = ()) -> None:
        self.flight = flight
        self.tolerance = flight.tolerance
        self.aircraft = aircraft = flight.aircraft(varied=varied)
        if flight.trim is None:
            self.model = aircraft.copy()
        else:
            self.model = starting_steadily(aircraft, by_mach=flight.trim.mach is not None)
        self._laws = declare_laws(self.model, flight.controls, trimmed=flight.trim is not None)
        glide_is_over = None
        if flight.engine_failure is not None:
            glide_is_over = _add_engine_failure(self.model, flight.engine_failure)
        self.model.report({"mass": (aircraft.vehicle.mass_kg, "kg")})
        self.model.report({"ground_elevation": (aircraft.ground_elevation, "m")})
        watched = [name for name, _ in EXTREMES.values()]
        if flight.recovery is not None:
            declare_flying_on(self.model, flight.recovery, flight.duration_s, glide_is_over)
            declare_drift_above(self.model, flight.wind)
            watched.append(LATER_LOAD_FACTOR)
        elif glide_is_over is not None:
            self.model.event(
                "end_of_glide", glide_is_over, direction="rising", then="stop", at_start=True
            )
        self._extremes = list(dict.fromkeys([*watched, *aircraft.ranges, *aircraft.limits]))

    @cached_property
    def inputs(self) -> dict[str, Input]:
        """Every number that samples may set, by dotted path."""
        flight = self.flight
        hidden = [*_INTERNAL, PREFIX]  # the descent lists those of the recovery
        if flight.trim is not None:
            hidden.append("start.velocity")
        if flight.trim is not None or flight.motion != "rigid_body":
            hidden += ["start.attitude", "start.body_rates"]
        if flight.start.altitude_m is None:
            hidden.append("start.altitude_m")
        parameters = inputs_of(self.model, "parameter")
        inputs = {path: x for path, x in parameters.items() if not path.startswith(tuple(hidden))}
        if flight.trim is not None:
            for key, value in flight.trim:
                if value is not None:
                    inputs[f"trim.{key}"] = Input(value, *flight.trim.bounds(key))
        for path, (value, bounds) in flight.wind.level_inputs().items():
            inputs[path] = Input(value, *bounds)
        inputs["duration_s"] = Input(flight.duration_s, 0.0, LONGEST_FLIGHT)
        return inputs

    def __call__(self, samples: Samples) -> FlightEnds:
        return self._simulate(samples, self._stepping)

    def nominal(self) -> FlightEnds:
        """Fly without scatter. Of a flight that runs out of steps, only the first are kept."""
        ends = self({})
        if ends.runs.status[0] == Status.STEP_LIMIT:
            return self._simulate({}, self._stepping | Options(max_steps=_PROBING_STEPS))
        return ends

    @cached_property
    def _stepping(self) -> Options:
        """Choose by the nominal flight, so that no sample's result depends on another's."""
        method = self.flight.method
        if method == "auto":
            explicit = self._simulate({}, Options(method="dop853", max_steps=_EXPLICIT_STEPS))
            if explicit.runs.status[0] != Status.STEP_LIMIT:
                return Options(method="dop853")
        probing = Options(method=method, max_steps=_PROBING_STEPS)
        run = self._simulate({}, probing).runs.replay(0)
        gained = run.end_time - run.times[len(run.times) // 2]
        is_stuck = run.status == Status.STEP_LIMIT and gained < _STUCK * run.end_time
        return probing if is_stuck else Options(method=method)

    def _simulate(self, samples: Samples, stepping: Options) -> FlightEnds:
        flight = self.flight
        count = block_size(samples)
        swept = {path: values for path, values in samples.items() if self._is_swept(path)}
        until = samples.get("duration_s", np.full(count, flight.duration_s))
        if flight.recovery is not None:  # its event time_limit comes well before this
            until = until + 2 * flight.recovery.time_limit_s
        trims = self._trims(samples)
        if trims is not None:
            swept |= self._starting_from(trims, count)
            until = np.where(trims.failed, 0.0, until)
        options = stepping | Options(
            controls=self._laws, rtol=self.tolerance, atol=self.tolerance, extremes=self._extremes
        )
        runs = sweep(
            self.model,
            flight.wind.swept(swept) | {"until": until},
            until=flight.duration_s,
            workers=1,
            warn=False,
            check_inputs=False,
            **options,
        )
        ends = FlightEnds(flight, self.model, runs, trims)
        if _PLACE & samples.keys():  # east and north count from the nominal start, not each one's
            for state in (ends.values["final"], ends.last):
                state["east_m"], state["north_m"] = ends.on_the_map(state)
        return ends

    def _is_swept(self, path: str) -> bool:
        if path == "duration_s" or path.startswith((PREFIX, "gusts[")):  # some are the descent's
            return path in self.model.equations().parameters
        return not path.startswith("trim.")

    def _trims(self, samples: Samples) -> Trims | None:
        """Trim each sample. A trim is relative to the air, so the wind plays no part."""
        if self.flight.trim is None:
            return None
        parameters = self.aircraft.equations().parameters
        changes = {
            path: values
            for path, values in samples.items()
            if path.startswith("trim.") or (path in parameters and not path.startswith(OF_THE_AIR))
        }
        return trim_flights(self.aircraft, self.flight.trim, changes)

    def _starting_from(self, trims: Trims, count: int) -> dict[str, FloatArray]:
        """Return the parameters with which each sample starts in its trim."""
        names = {name: name for name in ("start.altitude_m", *(f"trim.{x}" for x in TRIM_KEYS))}
        names |= {f"held.{control}": control for control in self._laws}
        return {parameter: np.broadcast_to(trims[x], count) for parameter, x in names.items()}


def _add_engine_failure(model: Aircraft, failure: EngineFailure) -> Expression | None:
    """Return the guard that rises through zero when the glide is over, if it has an end."""
    if "engine_running" not in model.quantities:
        raise InputError("engine_failure: the vehicle has no engine. Add [vehicle.engine].")
    since = model.time - model.parameter("engine_failure.time_s", failure.time_s, bounds=(0, None))
    stop = {"engine_running": 0.0}
    model.event("engine_failure", since, direction="rising", reset=stop, once=True, at_start=True)
    if failure.glide_s is None:
        return None
    return since - model.parameter("engine_failure.glide_s", failure.glide_s, bounds=(0, None))
