"""From a failure to the termination of the flight: the vehicle keeps its speed on a straight path.

It is a model of its own, since it needs what only a model has: each sample's true wind, for the
speed over the ground, and the ground along the way.
"""

from typing import NamedTuple

import numpy as np

from phugoid.dispersion import Mask, Samples
from phugoid.engine import sweep
from phugoid.math import FloatArray, Value, array, dot, maximum, sqrt
from phugoid.model import Model
from phugoid.operation.risk.starts import Moments
from phugoid.recovery import DescentSetup, position_rate

LEAST_HEIGHT = 1e-3
"""A vehicle that is on the ground starts this far above it, in m, so that it meets it."""
# Keeps a ratio finite where the wind is along the track, in m²/s².
_FLOOR = 1e-12
_TOLERANCE = 1e-8


class Terminated(NamedTuple):
    """The vehicle where the flight is terminated, or where it met the ground before that."""

    east: FloatArray
    north: FloatArray
    height: FloatArray
    velocity: FloatArray  # over the ground: a row of true east, north and up
    wind: FloatArray  # where it failed
    met_the_ground: Mask


class FlyingOn:
    """Flies blocks of samples in the wind and over the ground of a descent."""

    def __init__(self, descent: DescentSetup) -> None:
        self._wind = descent.wind
        self._model = model = Model("flying on")
        used = () if descent.terrain else ("ground_elevation_m", "ground_slope")
        unused = type(descent).model_fields.keys() - used
        given = descent.declared(model, "", vectors=["ground_slope"], fixed=unused)
        surface = given.surface(model)
        elevation: Value = given.ground_elevation_m
        if descent.terrain:
            elevation = model.parameter("terrain.origin_elevation", descent.origin_elevation)

        east, north, above = model.parameter("failure", [0.0, 0.0, 1.0], unit="m")
        position = model.state("position", [east, north, surface(east, north) + above], unit="m")
        height = model.output("height", position[2] - surface(position[0], position[1]), unit="m")
        field = descent.wind.declare(model)
        wind = field.velocity(position, ground_elevation=elevation, height=height)
        wind = array([wind[0], wind[1], 0.0])  # an autopilot holds its height in rising air
        model.mode("wind", wind, unit="m/s")

        direction = model.parameter("direction", [0.0, 1.0, 0.0])
        speed = model.parameter("speed", 0.0, unit="m/s")
        felt = model.parameter("is_airspeed", 0.0) * wind
        along = dot(felt, direction)
        across = felt - along * direction
        across_squared = dot(across, across) + _FLOOR
        headway = along + sqrt(maximum(speed**2 - across_squared, 0.0))
        blown_aside = across * maximum(1 - speed / sqrt(across_squared), 0.0)
        model.mode("velocity", headway * direction + blown_aside, unit="m/s")

        # Time runs from 0 to 1, so that all samples end together.
        duration = model.parameter("duration", 0.0, unit="s")
        model.phase("flying on", {"position": duration * position_rate(model, given)})
        model.event("ground", height, direction="falling", then="stop")
        model.equations()

    def __call__(self, moments: Moments, duration: FloatArray, samples: Samples) -> Terminated:
        """Fly on for so many seconds. ``samples`` are those of the descent, for wind and ground."""
        model = self._model
        known = {*model.quantities, *model.tables}
        swept = {
            path: values
            for path, values in self._wind.swept(samples).items()
            if path.partition("[")[0] in known
        }
        height = np.maximum(moments.height, LEAST_HEIGHT)
        swept |= {
            "failure": np.column_stack([moments.east, moments.north, height]),
            "direction": moments.direction,
            "speed": moments.speed,
            "is_airspeed": moments.is_airspeed.astype(float),
            "duration": duration,
        }
        runs = sweep(
            model,
            swept,
            until=1.0,
            workers=1,
            warn=False,
            check_inputs=False,
            method="dopri5",
            rtol=_TOLERANCE,
            atol=LEAST_HEIGHT,
        )
        final = runs.final
        east, north, _ = final["position"].T
        height = np.maximum(final["height"], LEAST_HEIGHT)
        return Terminated(east, north, height, final["velocity"], final["wind"], runs.stopped)
