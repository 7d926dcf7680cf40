"""The usual estimate of a buffer, to set beside the simulated drift."""

import math

import numpy as np

from phugoid.recovery.landings import Landing


def rule_of_thumb_drift(landing: Landing) -> float | None:
    """Return speed × time to open + strongest wind × height / sink rate, in m.

    There is none unless a canopy opens and there is air and weight for a steady descent.
    """
    descent = landing.descent
    if descent.gliding_canopy:  # the rule is for what drifts
        return None
    # A pilot chute opens at once, and is not what the rule waits for.
    awaited = {f"{x.name}.full" for x in descent.canopies if x.inflation.law != "instant"}
    awaited.add(f"{descent.main_name}.full")
    opening_times = [
        event["time_s"] for name, event in landing["events"].items() if name in awaited
    ]
    run = landing.run
    drag_constant = run.final["drag_constant"]
    if not (opening_times and drag_constant and descent.gravity_m_s2):
        return None
    sink_rate = math.sqrt(descent.gravity_m_s2 / drag_constant)
    heights = run["height"]
    winds = descent.wind.at(run["position[2]"], descent.origin_elevation, heights)
    throw = math.hypot(*run["velocity"][0, :2]) * opening_times[0]
    return float(throw + np.hypot(*winds.T).max() * heights[0] / sink_rate)
