"""Starts a recovery where a flight ends, sample by sample."""

from collections.abc import Iterable

import numpy as np

from phugoid import recovery
from phugoid.dispersion import Input, Samples
from phugoid.engine import Run, curve_times
from phugoid.math import FloatArray, Value
from phugoid.studies.flight.flying import Flown
from phugoid.studies.flight.schema import FlightScenario
from phugoid.studies.recovery.sampling import uncertain_inputs

PREFIX = "recovery."
SHARED = ("wind.", "atmosphere.", "ground_elevation_m")
"""Inputs that the descent has in common with the flight."""

# A flight that has hit the ground is handed over this far above it, and so lands at once.
_CLEARANCE = 1e-6
_FROM_THE_FLIGHT = ("position_enu_m", "velocity_enu_m_s", "ground_slope")


def legs(run: Run, landing: recovery.Landing | None) -> list[FloatArray]:
    """Return east, north and altitude at `curve_times`: along the flight, and any descent."""
    at = run.at(curve_times(run))
    flight = np.column_stack([at["east"], at["north"], at["altitude"]])
    if landing is None:
        return [flight]
    return [flight, landing.run.at(curve_times(landing.run))["position"]]


class Handover:
    """The descent that follows a scenario's nominal flight, ready for other samples too."""

    def __init__(
        self,
        scenario: FlightScenario,
        nominal: Flown,
        *,
        varied: Iterable[str] = (),
        error_heights: Value = None,
    ) -> None:
        assert scenario.recovery is not None
        self._own_mass = scenario.recovery.mass_kg is not None
        atmosphere, wind = scenario.weather
        descent = recovery.Descent(
            **scenario.recovery.model_dump(exclude_none=True),
            **{key: values[0].tolist() for key, values in self._start(nominal).items()},
            atmosphere=atmosphere,
            wind=wind,
            ground_elevation_m=scenario.ground_elevation_m,
            origin_lat_lon_deg=[scenario.start.latitude_deg, scenario.start.longitude_deg],
        )
        own = [path.removeprefix(PREFIX) for path in varied if path.startswith(PREFIX)]
        self.flights = recovery.Flights(descent, varied=own, error_heights=error_heights)

    @property
    def inputs(self) -> dict[str, Input]:
        """The numbers of ``[recovery]`` that samples may set, by dotted path."""
        hidden = SHARED + _FROM_THE_FLIGHT + ("mass_kg",) * (not self._own_mass)
        known = uncertain_inputs(self.flights)
        return {PREFIX + path: x for path, x in known.items() if not path.startswith(hidden)}

    def samples(self, flown: Flown, samples: Samples) -> Samples:
        """Return the inputs of the descents that follow a block of flights."""
        passed = {
            path.removeprefix(PREFIX): values
            for path, values in samples.items()
            if path.startswith((PREFIX, *SHARED))
        }
        start, descent = self._start(flown), self.flights.descent
        for key, values in start.items():  # a failed flight may have ended anywhere
            values[flown.failed] = getattr(descent, key)
        return passed | start

    def _start(self, flown: Flown) -> dict[str, FloatArray]:
        final = flown.values["final"]
        flat = flown.model.earth.shape == "flat"
        east, north = (final["east_m"], final["north_m"]) if flat else flown.on_the_map()
        ground = flown.runs.final["ground_elevation"]
        altitude = np.maximum(final["altitude_m"], ground + _CLEARANCE)
        northward, eastward, down = final["velocity_ned_m_s"]
        start = {
            "position_enu_m": np.column_stack([east, north, altitude]),
            "velocity_enu_m_s": np.column_stack([eastward, northward, -down]),
        }
        return start if self._own_mass else start | {"mass_kg": flown.runs.final["mass"].copy()}
