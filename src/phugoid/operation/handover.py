"""Starts a descent where an aircraft stops flying, sample by sample.

That is at the first line stretch. If the ground comes first, the descent starts there and lands at
once, so that every landing has the same results.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from phugoid.aircraft import Aircraft, Steady, trim_flights
from phugoid.dispersion import Input, Samples
from phugoid.engine import Run, curve_times
from phugoid.errors import InputError
from phugoid.math import FloatArray
from phugoid.operation.ends import FlightEnds
from phugoid.operation.flying_on import LATER_LOAD_FACTOR, PREFIX
from phugoid.operation.setup import FlightSetup, Recovery
from phugoid.operation.simulation import OF_THE_AIR
from phugoid.operation.through_the_air import air_resumption, gusts_from
from phugoid.recovery import Descent, Landing, ResumedDescent, ResumedFlights, resumption
from phugoid.schema import validated

# Inputs that the descent has in common with the flight.
_SHARED = (*OF_THE_AIR, "atmosphere.", "ground_elevation_m")
_FROM_THE_FLIGHT = ("position_enu_m", "velocity_enu_m_s", "ground_slope")
# A flight that has hit the ground is handed over this far above it, and so lands at once.
_CLEARANCE = 1e-6
# The descent has the flight's defaults for these, and says so in its headlines.
_MAY_BE_ASSUMED = ("wind", "ground_elevation_m")


def flights_after(
    flight: FlightSetup, ends: FlightEnds, varied: Iterable[str] = ()
) -> ResumedFlights:
    """Return the descent that follows the first of some flights, ready to follow any of them."""
    keys = _descent_keys(flight, ends, _starts(flight, ends, {}))
    try:
        descent = validated(ResumedDescent, keys)
    except InputError as error:
        raise InputError(f"{PREFIX}{error}") from None
    return ResumedFlights(descent, _resumption(flight, ends, {}), varied=varied)


def descent_samples(flight: FlightSetup, ends: FlightEnds, samples: Samples) -> Samples:
    """Return the inputs of the descents that follow a block of flights."""
    passed = {
        path.removeprefix(PREFIX): values
        for path, values in samples.items()
        if path.startswith((PREFIX, *_SHARED))
    }
    return passed | _starts(flight, ends, samples) | _resumption(flight, ends, samples)


def own_inputs(flight: FlightSetup, descent_inputs: Mapping[str, Input]) -> dict[str, Input]:
    """Return a descent's inputs that do not come from its flight, by the flight's paths."""
    hidden = (*_SHARED, *_FROM_THE_FLIGHT, "mass_kg")
    inputs = {path: x for path, x in descent_inputs.items() if not path.startswith(hidden)}
    if own_mass := _recovery(flight).mass_kg:
        inputs["mass_kg"] = descent_inputs["mass_kg"]._replace(nominal=own_mass)
    # The delay of a gust after a canopy's event is a number that only the descent has.
    delays = {
        path: x
        for path, x in descent_inputs.items()
        if path.startswith("gusts[") and path.endswith(".delay_s")
    }
    return {PREFIX + path: x for path, x in inputs.items()} | delays


def descent_from_the_hand_over(
    flight: FlightSetup, aircraft: Aircraft, ends: FlightEnds, run: Run
) -> Descent:
    """Return the first flight's recovery on its own, with a steady glide for the aircraft."""
    final = ends.values["final"]
    starts = _place_and_velocity(ends, final)
    starts["mass_kg"] = np.array([_recovery(flight).mass_kg or final["mass_kg"][0]])
    keys = _descent_keys(flight, ends, starts)
    if flight.gusts:
        keys["gusts"] = gusts_from(flight.gusts, run, final["time_s"][0])
    descent = Descent(**keys)
    try:
        glide = Steady(
            airspeed_m_s=final["airspeed_m_s"][0], altitude_m=final["altitude_m"][0], throttle=0
        )
        trim = trim_flights(aircraft, glide, {"vehicle.mass_kg": final["mass_kg"][:1]}).point(0)
        if trim.failed or trim["gamma"] >= 0:
            return descent
        return descent.changed(glide_ratio=-1 / math.tan(trim["gamma"]))
    except InputError:  # it has no lift to control, or its motion is nothing like a glide
        return descent


def legs(run: Run, landing: Landing | None) -> list[FloatArray]:
    """Return east, north and altitude at `curve_times`: along the flight, and any descent."""
    at = run.at(curve_times(run))
    aloft = np.column_stack([at["east"], at["north"], at["altitude"]])
    if landing is None:
        return [aloft]
    return [aloft, landing.run.at(curve_times(landing.run))["position"]]


def _recovery(flight: FlightSetup) -> Recovery:
    if flight.recovery is None:
        raise InputError("There is nothing to hand over to. Give the flight a recovery.")
    return flight.recovery


def _descent_keys(flight: FlightSetup, ends: FlightEnds, starts: Samples) -> dict[str, Any]:
    """Return the keys of the descent from the first of some starts."""
    return {
        **dict(_recovery(flight)),
        **{key: values[0].tolist() for key, values in starts.items()},
        "atmosphere": flight.atmosphere,
        "turbulence": ends.model.turbulence or flight.turbulence,
        "gusts": flight.gusts,
        **{key: getattr(flight, key) for key in _MAY_BE_ASSUMED if key in flight.model_fields_set},
        "origin_lat_lon_deg": [flight.start.latitude_deg, flight.start.longitude_deg],
    }


def _place_and_velocity(ends: FlightEnds, state: Mapping[str, Any]) -> dict[str, FloatArray]:
    lowest = ends.runs.final["ground_elevation"] + _CLEARANCE
    northward, eastward, down = state["velocity_ned_m_s"]
    altitude = np.maximum(state["altitude_m"], lowest)
    return {
        "position_enu_m": np.column_stack([*ends.under_the_descent(state), altitude]),
        "velocity_enu_m_s": np.column_stack([eastward, northward, -down]),
    }


def _starts(flight: FlightSetup, ends: FlightEnds, samples: Samples) -> dict[str, FloatArray]:
    starts = _place_and_velocity(ends, ends.last)
    mass = ends.last["mass_kg"]
    if own_mass := _recovery(flight).mass_kg:  # an aircraft that no canopy holds arrives whole
        mass = np.where(ends.on_the_ground, mass, samples.get(f"{PREFIX}mass_kg", own_mass))
    # A failed flight may have ended anywhere. Any start that lands at once serves in its place.
    failed = ends.failed
    starts["position_enu_m"][failed] = 0.0
    starts["position_enu_m"][failed, 2] = ends.runs.final["ground_elevation"][failed] + _CLEARANCE
    starts["velocity_enu_m_s"][failed] = [0.0, 0.0, -1.0]
    return starts | {"mass_kg": np.where(failed, flight.vehicle.mass_kg, mass)}


def _resumption(flight: FlightSetup, ends: FlightEnds, drawn: Samples) -> dict[str, FloatArray]:
    recovery = _recovery(flight)
    runs = ends.runs
    final = ends.values["final"]
    extremes = runs.maximum(LATER_LOAD_FACTOR).value, -runs.minimum(LATER_LOAD_FACTOR).value
    samples = resumption(
        recovery.canopies,
        runs.final,
        began=final["time_s"],
        ended=runs.end_time,
        start_place=np.column_stack(ends.under_the_descent(final)),
        load_factor=np.maximum(*extremes),
    )
    samples |= air_resumption(ends, drawn)
    samples["time"] = np.where(ends.still_flying, recovery.time_limit_s, samples["time"])
    for values in samples.values():
        values[ends.failed] = 0.0
    return samples
