"""From body rates to attitude: gyro integration, and the drift of kinematic equations.

Attitudes turn body axes into reference axes, and rates are in body axes.
"""

from phugoid.attitude.drift import MAX_STEPS as MAX_STEPS
from phugoid.attitude.drift import SAMPLED_METHODS, Drift, measure_drift
from phugoid.attitude.integration import (
    AttitudeStream,
    integrate_function,
    integrate_increments,
    integrate_rates,
    still_bias,
)
from phugoid.attitude.kinematics import kinematics
from phugoid.attitude.motion import Coning, Harmonic, Motion
from phugoid.attitude.samples import MAX_GAP as MAX_GAP
from phugoid.attitude.samples import Gap, SampleError, find_gaps
from phugoid.attitude.samples import as_times as as_times
from phugoid.attitude.samples import as_vectors as as_vectors
from phugoid.attitude.samples import median_step as median_step

__all__ = [
    "SAMPLED_METHODS",
    "AttitudeStream",
    "Coning",
    "Drift",
    "Gap",
    "Harmonic",
    "Motion",
    "SampleError",
    "find_gaps",
    "integrate_function",
    "integrate_increments",
    "integrate_rates",
    "kinematics",
    "measure_drift",
    "still_bias",
]
