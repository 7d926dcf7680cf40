"""`WindCorrection`: how far the true wind is from the forecast, as a wind of its own."""

import numpy as np

from phugoid.model import Model
from phugoid.world.wind.base import BaseWind, Components, WindFormula, WindPoint

ERROR_TABLE = "wind.error"


class WindCorrection(BaseWind):
    """A horizontal wind that is zero until a run gives values to the table ``wind.error``.

    Those have a row of east and north for each of ``height_m``, counted from the origin's ground.
    """

    height_m: list[float]

    def _formula(self, model: Model | None) -> WindFormula:
        zeros = np.zeros((len(self.height_m), 2))
        table = (model or Model()).table(ERROR_TABLE, self.height_m, zeros)

        def formula(point: WindPoint) -> Components:
            error = table(point.altitude - point.ground_elevation)
            return error[..., 0], error[..., 1], 0.0

        return formula
