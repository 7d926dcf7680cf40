"""What a scenario may ask of a landing under parachute: ``[limits]`` and ``[dispersion]``."""

from typing import Self

from pydantic import model_validator

from phugoid.recovery import Limits, RecoveryDispersion
from phugoid.schema import File
from phugoid.studies.common.dispersion import DispersionTable
from phugoid.studies.study import Scenario
from phugoid.world.boundary import Boundary


class BoundaryTable(Boundary):
    """A boundary, or the name of a GeoJSON or KML file that holds it."""

    file: File | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, given: object) -> object:
        return {"file": given} if isinstance(given, str) else given


class LimitsTable(Limits):
    """Limits whose boundary may be in a file."""

    boundary: BoundaryTable | None = None


class LandingDispersionTable(RecoveryDispersion, DispersionTable):
    """With the failure kinds of canopies."""


class LandingQuestions(Scenario):
    """The two tables. Call `with_boundary_read` before the limits are used."""

    limits: LimitsTable | None = None
    dispersion: LandingDispersionTable | None = None

    def with_boundary_read(self) -> Self:
        """Return the scenario with the content of the boundary's file in place of its name."""
        if not (self.limits and self.limits.boundary and self.limits.boundary.file):
            return self
        from phugoid.files.boundary import read_boundary

        # The reader has checked them, and they may have 200 000 corners.
        polygons = read_boundary(self.limits.boundary.file)
        boundary = BoundaryTable.model_construct(polygons_lon_lat_deg=polygons)
        limits = self.limits.model_copy(update={"boundary": boundary})
        return self.model_copy(update={"limits": limits})
