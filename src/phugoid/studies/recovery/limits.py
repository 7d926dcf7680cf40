"""The ``[limits]`` table: the user's own bounds on a landing, and how one flight meets them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import Field

from phugoid import paths
from phugoid.dispersion import Inside
from phugoid.schema import Positive, Section
from phugoid.studies.dispersion import BoundarySection


class Subject(NamedTuple):
    """What a limit bounds: its name in a report, its unit, and its path in a result."""

    label: str
    unit: str
    path: str


SUBJECTS = {
    "load_N": Subject("Peak riser load", "N", "peak_load_N"),
    "design_load_N": Subject("Design load", "N", "design_load_N"),
    "load_factor": Subject("Load factor", "g", "peak_load_factor_g0"),
    "energy_J": Subject("Impact energy", "J", "touchdown.energy_total_J"),
    "vertical_energy_J": Subject("Vertical impact energy", "J", "touchdown.energy_vertical_J"),
    "sink_rate_m_s": Subject("Sink rate", "m/s", "touchdown.sink_rate_m_s"),
    "impact_speed_m_s": Subject("Impact speed", "m/s", "touchdown.ground_speed_3d_m_s"),
    "contact_load_factor": Subject("Contact load factor", "g", "contact.load_factor_g0"),
    "height_lost_m": Subject("Height lost", "m", "height_lost_m.{main}"),
    "drift_m": Subject("Drift", "m", "touchdown.drift_m"),
}


class Limits(Section):
    """Upper bounds. In a dispersion, ``accepted_risk`` is how likely each may be to break."""

    load_N: Positive | None = None
    design_load_N: Positive | None = None
    load_factor: Positive | None = None
    energy_J: Positive | None = None
    vertical_energy_J: Positive | None = None
    sink_rate_m_s: Positive | None = None
    impact_speed_m_s: Positive | None = None
    contact_load_factor: Positive | None = None
    height_lost_m: Positive | None = None
    drift_m: Positive | None = None
    boundary: BoundarySection | None = None
    accepted_risk: float = Field(default=0.01, gt=0, lt=1)

    def ceilings(self, main: str) -> dict[str, tuple[str, float]]:
        """Return the path and the bound of each limit that is set. ``main`` names a canopy."""
        return {
            key: (subject.path.replace("{main}", main), most)
            for key, subject in SUBJECTS.items()
            if (most := getattr(self, key)) is not None
        }

    def verdicts(
        self, values: Mapping[str, Any], main: str, area: Inside | None
    ) -> dict[str, dict[str, Any]]:
        """Judge a flight that landed. A value that it lacks, being NaN, does not pass."""
        verdicts = {
            key: {"limit": most, "value": value, "passed": value <= most}
            for key, (path, most) in self.ceilings(main).items()
            for value in [paths.get(values, path)]
        }
        if area:
            at = values["touchdown"]
            verdicts["boundary"] = {"passed": bool(area.contains(at["east_m"], at["north_m"]))}
        return verdicts
