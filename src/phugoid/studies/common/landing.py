"""What a scenario may ask of a landing under parachute: ``[limits]`` and ``[dispersion]``."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from phugoid.dispersion import with_default_wind_error
from phugoid.recovery import Limits, RecoveryDispersion
from phugoid.schema import FaultyKeyError, File
from phugoid.studies.common.dispersion import DispersionTable
from phugoid.studies.study import Scenario
from phugoid.world.boundary import Boundary


class BoundaryTable(Boundary):
    """A boundary, or the name of a GeoJSON or KML file that holds it, with ``name`` in that."""

    file: File | None = None
    name: str | Annotated[list[str], Field(min_length=1)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, given: object) -> object:
        return {"file": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _name_is_in_a_file(self) -> Self:
        if self.name is not None and self.file is None:
            raise FaultyKeyError("name", "chooses an area in a file. Give file, or remove name.")
        return self

    def read(self) -> tuple[Self, list[str]]:
        """Return the boundary with the content of any file, and notes on that."""
        if self.file is None:
            return self, []
        from phugoid.files.boundary import read_areas

        polygons, notes = read_areas(self.file, self.name)
        # The reader has checked them, and they may have 200 000 corners.
        return self.model_construct(polygons_lon_lat_deg=polygons), notes


class LimitsTable(Limits):
    """Limits whose boundary may be in a file."""

    boundary: BoundaryTable | None = None


class LandingDispersionTable(RecoveryDispersion, DispersionTable):
    """With the failure kinds of canopies."""


class LandingQuestions(Scenario):
    """The two tables. Call `with_boundary_read` before the limits are used."""

    limits: LimitsTable | None = None
    dispersion: LandingDispersionTable | None = None

    def with_wind_error_stated(self, wind: object) -> Self:
        """Write out any default wind error, so that a stored result holds the one that it used."""
        if self.dispersion is None:
            return self
        dispersion = with_default_wind_error(self.dispersion, wind)
        return self.model_copy(update={"dispersion": dispersion})

    def with_boundary_read(self) -> tuple[Self, list[str]]:
        """Return the scenario with the content of the boundary's file, and notes on that."""
        if not (self.limits and isinstance(self.limits.boundary, BoundaryTable)):
            return self, []
        boundary, notes = self.limits.boundary.read()
        limits = self.limits.model_copy(update={"boundary": boundary})
        return self.model_copy(update={"limits": limits}), notes
