"""What risers, gliding canopies and turbulence add to the results of a descent."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from phugoid.dispersion import Flag, Mask
from phugoid.engine import Runs
from phugoid.math import FloatArray
from phugoid.recovery.canopy import Canopy
from phugoid.recovery.homing import OUT_OF_REACH
from phugoid.recovery.setup import DescentSetup
from phugoid.world.wind import FROZEN_ABOVE, GUSTS_MET

_TOO_SLOW = Flag(
    "turbulence.slow",
    "the steady airspeed was under three standard deviations of the vertical gusts: too slow for "
    "turbulence that is frozen in the air, so the scatter is only rough",
)
_OUT_OF_REACH = Flag(
    "steering.out_of_reach", "the field was beyond the canopy's glide by the time it was full"
)
_BACKWARDS = Flag(
    "steering.backwards",
    "the wind at touchdown was above the canopy's forward speed, so it could only land backwards",
)


def peak_of(runs: Runs, output: str) -> dict[str, FloatArray]:
    """Return the greatest value of a load, and its time if there was any."""
    force, time = runs.maximum(output)
    return {"force_N": force, "time_s": np.where(force > 0, time, np.nan)}


def riser_values(canopies: Sequence[Canopy], runs: Runs) -> dict[str, Any]:
    """Return ``snatch`` and ``recoil_N`` by canopy, if any has them."""
    values: dict[str, Any] = {}
    for name in (canopy.name for canopy in canopies if canopy.riser):
        snatch = peak_of(runs, f"{name}.snatch")
        rate = np.where(snatch["force_N"] > 0, runs.final[f"{name}.stretch_rate"], np.nan)
        values.setdefault("snatch", {})[name] = snatch | {"stretch_rate_m_s": rate}
        if f"{name}.recoil" in runs.final:
            values.setdefault("recoil_N", {})[name] = runs.final[f"{name}.recoil"]
    return values


def riser_tilt(offsets: FloatArray) -> FloatArray:
    """Return the angles from the vertical, in degrees, of offsets that are rows."""
    east, north, up = offsets.T
    return np.asarray(np.degrees(np.arctan2(np.hypot(east, north), up)))


def touchdown_values(descent: DescentSetup, runs: Runs) -> dict[str, FloatArray]:
    """Return the tilt of the riser that carries most, and a gliding canopy's heading and miss."""
    final = runs.final
    values = {}
    if risers := [canopy for canopy in descent.canopies if canopy.riser]:
        areas = np.array([x.cds_m2 * final[f"{x.name}.open_fraction"] for x in risers])
        tilts = np.array([riser_tilt(final[f"{x.name}.offset"]) for x in risers])
        tilt = np.take_along_axis(tilts, areas.argmax(axis=0)[None], axis=0)[0]
        values["riser_tilt_deg"] = np.where(areas.max(axis=0) > 0, tilt, np.nan)
    if canopy := descent.gliding_canopy:
        values["heading_deg"] = np.degrees(final[f"{canopy.name}.heading"]) % 360
    if descent.steering:
        values["miss_m"] = final["steering.miss"]
    return values


def air_flags(descent: DescentSetup, runs: Runs) -> dict[Flag, Mask]:
    """Find the flights whose turbulence or steering a reader must be told of."""
    final = runs.final
    flags = {}
    if "turbulence.crossing_speed" in final:
        flags[_TOO_SLOW] = final["turbulence.crossing_speed"] < FROZEN_ABOVE
    for number in range(len(descent.gusts)):
        text = f"the flight never met gusts[{number}]: check its start"
        flags[Flag(f"gusts[{number}].missed", text)] = final[GUSTS_MET][:, number] == 0
    if descent.steering:
        flags[_OUT_OF_REACH] = final[OUT_OF_REACH] > 0
        flags[_BACKWARDS] = final["wind_speed"] > final["steering.forward_speed"]
    return flags
