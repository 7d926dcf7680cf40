"""`FlightEnds`: how a block of flights ended, as the figures of a result."""

import math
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
from phugoid.operation.setup import FlightSetup
from phugoid.recovery import one_sample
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


class FlightEnds:
    """How a block of flights ended.

    Attributes
    ----------
    values
        The figures of a result, as nested dictionaries and lists of arrays.
    failed
        Whether a flight had no trim, could not be integrated, or left its equations' reach.
    on_the_ground
        Whether it ended by meeting the ground.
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
        self.values: dict[str, Any] = {
            "final": state_values(runs.final) | {"time_s": runs.end_time},
            "events": {name: {"time_s": time} for name, time in times.items()},
            "maximum": {},
            "minimum": {},
        }
        for key, (output, factor) in EXTREMES.items():
            self.values["maximum"][key] = runs.maximum(output).value * factor
            self.values["minimum"][key] = runs.minimum(output).value * factor
        if trims is not None:
            found = trim_values(model, trims)
            self.values["trim"] = {key: np.broadcast_to(x, len(runs)) for key, x in found.items()}

    def first_values(self) -> dict[str, Any]:
        """Return the figures of the first flight, with the events that happened and its ending."""
        values: dict[str, Any] = one_sample(self.values, 0)
        events = {name: x for name, x in values["events"].items() if math.isfinite(x["time_s"])}
        values["events"] = events
        if self.failed[0]:
            values["ended_by"] = "failure"
        elif "ground" in events:
            values["ended_by"] = "ground"
        elif "end_of_glide" in events:
            values["ended_by"] = "end_of_glide"
        else:
            values["ended_by"] = "duration"
        return values

    def on_the_map(self) -> tuple[FloatArray, FloatArray]:
        """Return east and north of the ends, in the plane of the ground at the nominal start."""
        final = self.values["final"]
        origin = [self._flight.start.latitude_deg, self._flight.start.longitude_deg]
        elevation = self._flight.ground_elevation_m
        return to_east_north(final["latitude_deg"], final["longitude_deg"], origin, elevation)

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
        if not (self.failed[sample] or self.on_the_ground[sample]):
            return "The aircraft is still in the air at the end. Raise duration_s."
        return self.runs.message(sample)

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
