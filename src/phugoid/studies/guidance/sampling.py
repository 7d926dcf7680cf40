"""Results under their names in a scenario, for one approach or for a dispersion's samples."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from phugoid import paths
from phugoid.dispersion import (
    Dispersible,
    DispersionSettings,
    Flag,
    Input,
    Outcomes,
    Requirement,
    Samples,
    Site,
    Subject,
    inputs_of,
)
from phugoid.engine import Run
from phugoid.guidance import Approach, Approaches, Encounter, Outcome
from phugoid.studies.guidance.schema import GuidanceScenario

_TOLERANCE = 1e-8
_DEGREE = math.radians(1)
_UNBOUNDED_LOAD = Flag("load.unbounded", "the load factor is unbounded")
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


def results(approach: Approach | Approaches) -> dict[str, Any]:
    """Return the numbers of one approach, or arrays of them."""
    meeting = approach.meeting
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
        "least_range_m": approach.least_range.value,
        "least_range_time_s": approach.least_range.time,
        "peak_load_factor": approach.peak_load.value,
        "peak_load_time_s": approach.peak_load.time,
    }


class NominalEncounter(Dispersible[GuidanceScenario]):
    """A scenario of one rule, as what a dispersion starts from."""

    def __init__(self, scenario: GuidanceScenario) -> None:
        self.description = scenario

    @property
    def site(self) -> Site:
        return Site(ranked={"meeting.time_s": "time to meet"})

    def subject(
        self,
        variant: GuidanceScenario,
        settings: DispersionSettings,
        limits: Mapping[str, Requirement],
    ) -> Subject:
        return _EncounterSubject(variant.encounter(variant.methods[0]))


class _EncounterSubject:
    """Sweeps an encounter, with its inputs and results under a scenario's keys."""

    def __init__(self, encounter: Encounter) -> None:
        self._encounter = encounter
        parameters = inputs_of(encounter.model, "parameter")
        self.inputs = {
            key: Input(*(number / unit for number in parameters[name]))
            for name, (key, unit) in _KEYS.items()
            if name in parameters
        }

    def _sweep(self, samples: Samples) -> Approaches:
        given = {name: unit * samples[key] for name, (key, unit) in _KEYS.items() if key in samples}
        return self._encounter.sweep(given, tolerance=_TOLERANCE, workers=1, warn=False)

    def fly(self, samples: Samples) -> Outcomes:
        block = self._sweep(samples)
        failed = block.outcome == Outcome.FAILED
        return Outcomes(
            dict(paths.leaves(results(block))),
            failed,
            unfinished=~block.met & ~failed,
            flags={_UNBOUNDED_LOAD: block.met & np.isinf(block.peak_load.value)},
            explain=lambda sample: block[sample].reason,
        )

    def replay(self, samples: Samples) -> Run:
        return self._sweep(samples)[0].run
