"""A recovery scenario with a ``[design]`` table of questions."""

from typing import Self

from pydantic import model_validator

from phugoid.errors import InputError
from phugoid.recovery import DesignQuestions
from phugoid.schema import FaultyKeyError
from phugoid.studies.common.recovery import RecoveryScenario


class DesignScenario(RecoveryScenario):
    """One descent, and what is to be designed for it."""

    design: DesignQuestions

    @model_validator(mode="after")
    def _can_be_asked(self) -> Self:
        asked = self.design
        if asked.canopy or asked.size or asked.reefing or asked.trigger:
            try:
                self.canopy(asked.canopy)
            except InputError as error:
                raise FaultyKeyError("design.canopy", str(error)) from None
        if asked.release and asked.release.latitude_deg is not None and not self.origin_lat_lon_deg:
            raise FaultyKeyError("design.release", "a spot in degrees needs origin_lat_lon_deg.")
        return self
