"""The history of a descent as a table."""

from typing import Any

import numpy as np

from phugoid.engine import Run
from phugoid.recovery.canopy import MoiseevExtraction
from phugoid.recovery.rigging_results import riser_tilt
from phugoid.recovery.setup import DescentSetup

_EVEN_POINTS = 501


def trajectory_columns(descent: DescentSetup, run: Run) -> dict[str, Any]:
    """Return columns by heading, with a row for each step and for evenly spaced times."""
    at = run.at(np.union1d(run.times, np.linspace(run.start_time, run.end_time, _EVEN_POINTS)))
    east, north, altitude = at["position"].T
    columns = {"time_s": at.time, "east_m": east, "north_m": north, "altitude_msl_m": altitude}
    columns |= {"height_agl_m": at["height"], **descent.place(east, north)}
    for index, axis in enumerate(("east", "north", "up")):
        columns[f"velocity_{axis}_m_s"] = at["velocity"][:, index]
    columns |= {"airspeed_m_s": at["airspeed"], "load_factor_g0": at["load_factor"]}
    for canopy in descent.canopies:
        columns[f"{canopy.name}.load_N"] = at[f"{canopy.name}.load"]
        columns[f"{canopy.name}.open_area_fraction"] = at[f"{canopy.name}.open_fraction"]
    eastward, northward, upward = at["velocity"].T
    columns["path_angle_deg"] = np.degrees(np.arctan2(upward, np.hypot(eastward, northward)))
    for canopy in descent.canopies:
        if isinstance(canopy.extraction, MoiseevExtraction):  # no other law follows the length
            columns[f"{canopy.name}.drawn_length_m"] = at[f"{canopy.name}.drawn_length"]
    for canopy in descent.canopies:
        if canopy.riser:
            columns[f"{canopy.name}.riser_tilt_deg"] = riser_tilt(at[f"{canopy.name}.offset"])
        if canopy.glide:
            columns[f"{canopy.name}.heading_deg"] = np.degrees(at[f"{canopy.name}.heading"]) % 360
    if "disturbance" in run.final:
        for index, axis in enumerate(("east", "north", "up")):
            columns[f"gust_{axis}_m_s"] = at["disturbance"][:, index]
    return columns
