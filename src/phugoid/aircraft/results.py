"""States, trims and envelopes under the keys of a result, in the units that the keys end in."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from phugoid.aircraft.controls import control_key
from phugoid.aircraft.envelope import Envelope, excess_power, on_the_grid
from phugoid.aircraft.model import Aircraft
from phugoid.math import FloatArray
from phugoid.solve import Trim, Trims

DEGREES = 180 / np.pi


def state_values(at: Mapping[str, FloatArray]) -> dict[str, Any]:
    """Return a snapshot of arrays under the keys of a result; a vector is a list of arrays."""
    values: dict[str, Any] = {
        "latitude_deg": at["latitude"] * DEGREES,
        "longitude_deg": at["longitude"] * DEGREES,
        "altitude_m": at["altitude"],
        "velocity_ned_m_s": list(at["velocity_ned"].T),
    }
    if "body_rates" in at:
        values["attitude_deg"] = [at[name] * DEGREES for name in ("psi", "theta", "phi")]
        values["body_rates_deg_s"] = list(at["body_rates"].T * DEGREES)
    values |= {
        "north_m": at["north"],
        "east_m": at["east"],
        "airspeed_m_s": at["airspeed"],
        "mach": at["mach"],
        "alpha_deg": at["alpha"] * DEGREES,
        "beta_deg": at["beta"] * DEGREES,
        "climb_deg": at["gamma"] * DEGREES,
        "course_deg": at["course"] * DEGREES,
        "load_factor": at["load_factor"],
        "thrust_N": at["thrust"],
    }
    if "mass" in at:
        values["mass_kg"] = at["mass"]
    if "range" in at:
        values["range_m"] = at["range"]
    return values


def trim_values(model: Aircraft, trims: Trim | Trims) -> dict[str, FloatArray]:
    """Return one trim, or arrays of them, under the keys of a result."""
    values = {
        "airspeed_m_s": trims["airspeed"],
        "mach": trims["mach"],
        "alpha_deg": trims["alpha"] * DEGREES,
        "climb_deg": trims["gamma"] * DEGREES,
    }
    if model.form == "rigid_body":
        values["beta_deg"] = trims["beta"] * DEGREES
        values["pitch_deg"] = trims["theta"] * DEGREES
        values["bank_deg"] = trims["phi"] * DEGREES
    values["turn_rate_deg_s"] = trims["trim.turn_rate_deg_s"]
    for name in model.equations().controls:
        key, to_model = control_key(name)
        values[key] = trims[name] / to_model
    values["thrust_N"] = trims["thrust"]
    values["load_factor"] = trims["load_factor"]
    return values


def envelope_values(model: Aircraft, envelope: Envelope) -> dict[str, FloatArray]:
    """Return the trims and any excess power on an envelope's grid, with NaN outside."""
    values = trim_values(model, envelope.trims)
    del values["airspeed_m_s"]  # it is an axis of the grid
    if "throttle" in values:
        values["excess_power_m_s"] = excess_power(model, envelope.trims)
    return {key: on_the_grid(envelope, column) for key, column in values.items()}
