"""States and trims under the keys of a result."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from phugoid.aircraft.controls import control_key
from phugoid.aircraft.model import Aircraft
from phugoid.math import FloatArray, Value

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
    values |= {"north_m": at["north"], "east_m": at["east"]}
    values |= {"airspeed_m_s": at["airspeed"], "mach": at["mach"]}
    angles = {"alpha": "alpha", "beta": "beta", "climb": "gamma", "course": "course"}
    values |= {f"{key}_deg": at[name] * DEGREES for key, name in angles.items()}
    values |= {"load_factor": at["load_factor"], "thrust_N": at["thrust"]}
    return values | {k: at[x] for k, x in (("mass_kg", "mass"), ("range_m", "range")) if x in at}


def trim_values(model: Aircraft, trims: Any) -> dict[str, Value]:
    """Return one trim, or arrays of them, under the keys of a result."""
    values = {"airspeed_m_s": trims["airspeed"], "mach": trims["mach"]}
    angles = {"alpha": "alpha", "climb": "gamma"}
    if model.form == "rigid_body":
        angles |= {"beta": "beta", "pitch": "theta", "bank": "phi"}
    values |= {f"{key}_deg": trims[name] * DEGREES for key, name in angles.items()}
    values["turn_rate_deg_s"] = trims["trim.turn_rate_deg_s"]
    for name in model.equations().controls:
        key, factor = control_key(name)
        values[key] = trims[name] / factor
    return values | {"thrust_N": trims["thrust"], "load_factor": trims["load_factor"]}
