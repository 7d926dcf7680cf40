"""Starts a descent where a flight ends, sample by sample."""

from collections.abc import Mapping

import numpy as np

from phugoid.dispersion import Input, Samples
from phugoid.engine import Run, curve_times
from phugoid.errors import InputError
from phugoid.math import FloatArray
from phugoid.operation.ends import FlightEnds
from phugoid.operation.setup import FlightSetup
from phugoid.recovery import Descent, DescentSetup, Landing

PREFIX = "recovery."
"""Before the descent's own inputs and results, in the paths of a flight."""

# Inputs that the descent has in common with the flight.
_SHARED = ("wind.", "atmosphere.", "ground_elevation_m")
_FROM_THE_FLIGHT = ("position_enu_m", "velocity_enu_m_s", "ground_slope")
# A flight that has hit the ground is handed over this far above it, and so lands at once.
_CLEARANCE = 1e-6


def descent_after(flight: FlightSetup, ends: FlightEnds) -> Descent:
    """Return the descent that starts where the first of some flights ended."""
    if flight.recovery is None:
        raise InputError("There is nothing to hand over to. Give the flight a recovery.")
    start = {key: values[0].tolist() for key, values in _starts(flight, ends).items()}
    return Descent(
        **dict(flight.recovery) | start,
        atmosphere=flight.atmosphere,
        wind=flight.wind,
        ground_elevation_m=flight.ground_elevation_m,
        origin_lat_lon_deg=[flight.start.latitude_deg, flight.start.longitude_deg],
    )


def own_inputs(flight: FlightSetup, descent_inputs: Mapping[str, Input]) -> dict[str, Input]:
    """Return a descent's inputs that do not come from its flight, by the flight's paths."""
    hidden: tuple[str, ...] = _SHARED + _FROM_THE_FLIGHT
    if not _has_own_mass(flight):
        hidden += ("mass_kg",)
    return {PREFIX + path: x for path, x in descent_inputs.items() if not path.startswith(hidden)}


def descent_samples(
    flight: FlightSetup, nominal: DescentSetup, ends: FlightEnds, samples: Samples
) -> Samples:
    """Return the inputs of the descents that follow a block of flights.

    A failed flight may have ended anywhere, so it gets the start of the ``nominal`` descent.
    """
    passed = {
        path.removeprefix(PREFIX): values
        for path, values in samples.items()
        if path.startswith((PREFIX, *_SHARED))
    }
    starts = _starts(flight, ends)
    for key, values in starts.items():
        values[ends.failed] = getattr(nominal, key)
    return passed | starts


def legs(run: Run, landing: Landing | None) -> list[FloatArray]:
    """Return east, north and altitude at `curve_times`: along the flight, and any descent."""
    at = run.at(curve_times(run))
    aloft = np.column_stack([at["east"], at["north"], at["altitude"]])
    if landing is None:
        return [aloft]
    return [aloft, landing.run.at(curve_times(landing.run))["position"]]


def _has_own_mass(flight: FlightSetup) -> bool:
    return flight.recovery is not None and flight.recovery.mass_kg is not None


def _starts(flight: FlightSetup, ends: FlightEnds) -> dict[str, FloatArray]:
    final = ends.values["final"]
    if ends.model.earth.shape == "flat":
        east = final["east_m"]
        north = final["north_m"]
    else:
        east, north = ends.on_the_map()
    altitude = np.maximum(final["altitude_m"], ends.runs.final["ground_elevation"] + _CLEARANCE)
    northward, eastward, down = final["velocity_ned_m_s"]
    starts = {
        "position_enu_m": np.column_stack([east, north, altitude]),
        "velocity_enu_m_s": np.column_stack([eastward, northward, -down]),
    }
    if not _has_own_mass(flight):
        starts["mass_kg"] = ends.runs.final["mass"].copy()
    return starts
