"""The ``boundary`` of a scenario: the area that the vehicle must land in."""

from typing import Self

from pydantic import Field, model_validator

from phugoid.dispersion import Inside
from phugoid.errors import InputError
from phugoid.files import boundary as files
from phugoid.schema import File, Section, Vector2
from phugoid.studies.dispersion.protocol import Site


class BoundarySection(Section):
    """A GeoJSON or KML file, the polygons read from one, or corners in metres from the origin."""

    file: File | None = None
    polygons_lon_lat_deg: list[list[list[Vector2]]] | None = Field(None, min_length=1)
    east_north_m: list[Vector2] | None = Field(None, min_length=3, max_length=files.MAX_VERTICES)

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, given: object) -> object:
        return {"file": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise InputError("give one of file, polygons_lon_lat_deg and east_north_m.")
        return self

    def inlined(self) -> "BoundarySection":
        """Return the boundary with the content of its file in place of the name."""
        if self.file is None:
            return self
        return BoundarySection.model_construct(polygons_lon_lat_deg=files.read_boundary(self.file))

    def area(self, site: Site) -> Inside:
        """Return the limit that the boundary sets on the landing point."""
        polygons, landing = self.inlined().polygons_lon_lat_deg, site.landing or ("east", "north")
        try:
            if polygons is None:
                return Inside(files.polygon_of([self.east_north_m], "east_north_m"), *landing)
            if site.origin_lat_lon is None:
                raise InputError("it is in degrees, so the scenario needs origin_lat_lon_deg.")
            return Inside(files.in_metres(polygons, site.origin_lat_lon, site.elevation), *landing)
        except InputError as error:
            raise InputError(f"limits.boundary: {error}") from None
