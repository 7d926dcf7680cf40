"""`FlightEnds`: how a block of flights ended, as the figures of a result."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from phugoid.aircraft import (
    Aircraft,
    beyond_ranges,
    in_words,
    state_values,
    trim_values,
    why_untrimmed,
)
from phugoid.dispersion import Flag, Mask
from phugoid.engine import Runs, Status
from phugoid.math import FloatArray
from phugoid.operation.flying_on import HAND_OVER
from phugoid.operation.setup import FlightSetup
from phugoid.recovery import NOT_YET, one_sample
from phugoid.solve import Trims
from phugoid.world.geodesy import to_east_north

_DEGREES = 180 / np.pi
EXTREMES = {
    "altitude_m": ("altitude", 1.0),
    "airspeed_m_s": ("airspeed", 1.0),
    "alpha_deg": ("alpha", _DEGREES),
    "load_factor": ("load_factor", 1.0),
}
"""For each key under ``maximum`` and ``minimum``, its output and the factor to the key's unit."""

_TUMBLING = 20.0  # rad/s, beyond any aircraft under control
# The events at which a point mass leaves the reach of its equations.
_DEAD_ENDS = {
    "vertical": "the point mass moves vertically, where its lift has no direction. Use motion = "
    '"vertical_plane" or "rigid_body".',
    "stall": "no angle of attack gives the load factor. Lower it, or steer by alpha.",
}
# These serve a recovery, and are no news. Nor are the canopies' own, which the recovery reports.
_UNREPORTED = ("apogee", "end_of_duration", "time_limit")


def _event_key(name: str) -> str:
    """Return an event's key in a result. In a path, ``gusts[0]`` would mean an entry of a list."""
    return name.replace("gusts[", "gust_").removesuffix("]")


class FlightEnds:
    """How a block of flights ended.

    Attributes
    ----------
    values
        The figures of a result, as nested dictionaries and lists of arrays. ``final`` is the
        state at any hand-over.
    last
        The same keys as ``final``, where the aircraft stopped flying.
    failed
        Whether a flight had no trim, could not be integrated, or left its equations' reach.
    on_the_ground
        Whether it ended by meeting the ground.
    handed_over
        Whether it got as far as the hand-over to a recovery.
    still_flying
        Whether it was in the air, with no canopy pulling, at the recovery's time limit.
    """

    def __init__(
        self, flight: FlightSetup, model: Aircraft, runs: Runs, trims: Trims | None
    ) -> None:
        self.model = model
        self.runs = runs
        self._flight = flight
        times = {event.name: runs.event_time(event.name) for event in model.events}
        self.on_the_ground: Mask = np.isfinite(times["ground"])
        self._dead_ends = {x: np.isfinite(times.pop(x)) for x in _DEAD_ENDS if x in times}
        self._untrimmed = np.broadcast_to("" if trims is None else why_untrimmed(trims), len(runs))
        causes = [runs.failed, self._untrimmed != "", *self._dead_ends.values()]
        self.failed: Mask = np.any(causes, axis=0)
        self.last = state_values(runs.final) | {"time_s": runs.end_time}
        final = dict(self.last)
        self.handed_over: Mask = np.zeros(len(runs), bool)
        self.still_flying: Mask = np.zeros(len(runs), bool)
        if flight.recovery is not None:
            self.handed_over = runs.final[f"{HAND_OVER}time_s"] < NOT_YET
            self.still_flying = np.isfinite(times["time_limit"])
            final = {key: self._at_the_hand_over(key) for key in final}
        final["ground_speed_3d_m_s"] = np.linalg.norm(final["velocity_ned_m_s"], axis=0)
        reported = [name for name in times if name not in _UNREPORTED and "." not in name]
        self.values: dict[str, Any] = {
            "final": final,
            "events": {_event_key(name): {"time_s": times[name]} for name in reported},
            "maximum": {},
            "minimum": {},
        }
        for key, (output, factor) in EXTREMES.items():
            self.values["maximum"][key] = runs.maximum(output).value * factor
            self.values["minimum"][key] = runs.minimum(output).value * factor
        if trims is not None:
            found = trim_values(model, trims)
            self.values["trim"] = {key: np.broadcast_to(x, len(runs)) for key, x in found.items()}

    def _at_the_hand_over(self, key: str) -> FloatArray | list[FloatArray]:
        """Return one entry of ``final``. A flight that ended before has its last state there."""
        values = np.where(self.handed_over, self.runs.final[HAND_OVER + key].T, self.last[key])
        return values if values.ndim == 1 else list(values)

    def first_values(self) -> dict[str, Any]:
        """Return the figures of the first flight, with the events that happened and its ending."""
        values: dict[str, Any] = one_sample(self.values, 0)
        events = {name: x for name, x in values["events"].items() if math.isfinite(x["time_s"])}
        values["events"] = events
        if self.failed[0] and not self.handed_over[0]:
            values["ended_by"] = "failure"
        elif self.on_the_ground[0] and not self.handed_over[0]:
            values["ended_by"] = "ground"
        elif "end_of_glide" in events:
            values["ended_by"] = "end_of_glide"
        else:
            values["ended_by"] = "duration"
        return values

    def on_the_map(self, state: Mapping[str, Any]) -> tuple[FloatArray, FloatArray]:
        """Return east and north of ``final`` or ``last``, on the ground at the nominal start."""
        origin = [self._flight.start.latitude_deg, self._flight.start.longitude_deg]
        elevation = self._flight.ground_elevation_m
        return to_east_north(state["latitude_deg"], state["longitude_deg"], origin, elevation)

    def under_the_descent(self, state: Mapping[str, Any]) -> tuple[FloatArray, FloatArray]:
        """Return east and north of ``final`` or ``last``, over a descent's flat Earth."""
        if self.model.earth.shape == "flat":
            return state["east_m"], state["north_m"]
        return self.on_the_map(state)

    def beyond(self) -> dict[tuple[str, str], Mask]:
        """Return the flights that passed the vehicle's data or limits; see `beyond_ranges`."""
        runs = self.runs
        passed = beyond_ranges(
            self.model, lambda name: runs.minimum(name).value, lambda name: runs.maximum(name).value
        )
        return {key: np.asarray(mask) for key, mask in passed.items()}

    def flags(self) -> dict[Flag, Mask]:
        """Return the flights that a reader must be told of."""
        flags = {}
        for (kind, name), passed in self.beyond().items():
            flag = Flag(
                f"{name}.beyond_{kind}", f"the {in_words(name)} passed the vehicle's {kind}"
            )
            flags[flag] = passed & ~self.failed
        for control in self.model.equations().controls.quantities:
            if np.isfinite([control.low, control.high]).any():
                words = f"the {in_words(control.name)} was commanded beyond its range"
                held = self.runs.saturated(control.name).any(axis=1)
                flags[Flag(f"{control.name}.saturated", words)] = held & ~self.failed
        return flags

    def explain(self, sample: int) -> str:
        """Say why a flight failed, or has not landed."""
        if self._untrimmed[sample]:
            return f"There is no trim: it is limited by {self._untrimmed[sample]}."
        for name, reached in self._dead_ends.items():
            if reached[sample]:
                return f"At {self.runs.end_time[sample]:.4g} s {_DEAD_ENDS[name]}"
        if self.runs.status[sample] == Status.STEP_LIMIT:
            return self._too_fast(sample)
        if self.still_flying[sample]:
            return self._flies_on(sample)
        if not (self.failed[sample] or self.on_the_ground[sample]):
            return "The aircraft is still in the air at the end. Raise duration_s."
        return f"{self.runs.reason(sample)} Check the sizes and units of the vehicle's data."

    def _flies_on(self, sample: int) -> str:
        waited = self.last["time_s"][sample] - self.values["final"]["time_s"][sample]
        remedy = "Raise recovery.time_limit_s"
        if self.last["thrust_N"][sample] > 0:
            remedy = "Its engine still runs: add [engine_failure], or close the throttle"
        return (
            f"No canopy has pulled {waited:g} s after the hand-over, and the aircraft flies on at "
            f"an altitude of {self.last['altitude_m'][sample]:.0f} m. There is no landing point. "
            f"{remedy}."
        )

    def _too_fast(self, sample: int) -> str:
        cause = "some motion is far faster than the flight"
        if "body_rates" in self.runs.final:
            rate = np.linalg.norm(self.runs.final["body_rates"][sample])
            if rate > _TUMBLING:
                cause = f"the vehicle tumbles at {rate * _DEGREES:.0f} °/s"
        remedy = "shorten duration_s" if self._flight.method == "auto" else 'set method = "auto"'
        return (
            f"The steps ran out at {self.runs.end_time[sample]:.4g} s: {cause}. Check the units of "
            f"the vehicle's lengths, inertia and lags, and the signs of its damping. If they are "
            f"right, {remedy}."
        )
