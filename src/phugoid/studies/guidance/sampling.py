"""Results under their names in a scenario, for one approach or for a dispersion's samples."""

import math
from typing import Any

import numpy as np

from phugoid import paths
from phugoid.dispersion import Input, Outcomes, Samples
from phugoid.dispersion.outcomes import inputs_of
from phugoid.guidance import Approach, Approaches, Outcome
from phugoid.math import FloatArray
from phugoid.studies.dispersion import Flyer
from phugoid.studies.guidance.schema import GuidanceScenario

_TOLERANCE = 1e-8
_DEGREE = math.radians(1)
# The key of each parameter of the model, and that key's unit in the model's.
_KEYS = {
    "pursuer.position[0]": ("pursuer.position_m[0]", 1.0),
    "pursuer.position[1]": ("pursuer.position_m[1]", 1.0),
    "pursuer.speed": ("pursuer.speed_m_s", 1.0),
    "pursuer.heading": ("pursuer.heading_deg", _DEGREE),
    "target.position[0]": ("target.position_m[0]", 1.0),
    "target.position[1]": ("target.position_m[1]", 1.0),
    "target.speed": ("target.speed_m_s", 1.0),
    "target.heading": ("target.heading_deg", _DEGREE),
    "target.turn_rate": ("target.turn_rate_deg_s", _DEGREE),
    "lead_angle": ("lead_angle_deg", _DEGREE),
    "gain": ("gain", 1.0),
    "lead_speed": ("lead_speed_m_s", 1.0),
}


def results(flown: Approach | Approaches) -> dict[str, Any]:
    """Return the numbers of one approach, or arrays of them."""
    meeting = flown.meeting
    return {
        "meeting": meeting
        and {
            "time_s": meeting.time,
            "position_m": list(meeting.position.T),
            "aspect_deg": np.degrees(meeting.aspect),
            "heading_deg": np.degrees(meeting.heading),
            "closing_speed_m_s": meeting.closing_speed,
            "sight_rate_deg_s": np.degrees(meeting.sight_rate),
            "curvature_per_m": meeting.curvature,
            "load_factor": meeting.load_factor,
        },
        "least_range_m": flown.least_range.value,
        "least_range_time_s": flown.least_range.time,
        "peak_load_factor": flown.peak_load.value,
        "peak_load_time_s": flown.peak_load.time,
    }


def prepare(scenario: GuidanceScenario, error_heights: FloatArray | None) -> Flyer:
    """Make a scenario ready to fly many times."""
    encounter = scenario.encounter(scenario.methods[0])
    known = inputs_of(encounter.model, "parameter")
    keys = {name: pair for name, pair in _KEYS.items() if name in known}
    inputs = {key: Input(*(x / unit for x in known[name])) for name, (key, unit) in keys.items()}

    def flown(samples: Samples) -> Approaches:
        given = {name: unit * samples[key] for name, (key, unit) in keys.items() if key in samples}
        return encounter.sweep(given, tolerance=_TOLERANCE, workers=1, warn=False)

    def fly(samples: Samples) -> Outcomes:
        block = flown(samples)
        failed = block.outcome == Outcome.FAILED
        return Outcomes(
            dict(paths.leaves(results(block))),
            failed,
            unfinished=~block.met & ~failed,
            flags={"the load factor is unbounded": block.met & np.isinf(block.peak_load.value)},
            explain=lambda sample: block[sample].reason,
        )

    return Flyer(inputs, fly, lambda samples: flown(samples)[0].run)
