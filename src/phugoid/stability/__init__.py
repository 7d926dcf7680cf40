"""Stability and response: linear models, named modes, criteria, and nonlinear verdicts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from phugoid.stability.linear.approximations import (
    Approximation,
    ShortPeriod,
    approximations,
    isolated_roll,
    short_period,
)
from phugoid.stability.linear.criteria import Hurwitz, Mikhailov, hurwitz, mikhailov
from phugoid.stability.linear.decomposition import (
    Cell,
    Decomposition,
    StabilityGrid,
    d_decomposition,
    gain_map,
    stability_grid,
)
from phugoid.stability.linear.handbook import (
    isolated_yaw,
    lateral,
    lateral_coefficients,
    lateral_matrices,
    longitudinal,
    longitudinal_coefficients,
    longitudinal_matrices,
)
from phugoid.stability.linear.linearization import jacobians, linearize
from phugoid.stability.linear.matrices import Matrices
from phugoid.stability.linear.modes import Mode, Modes, modes, modes_of_polynomial
from phugoid.stability.linear.polynomials import characteristic_polynomial
from phugoid.stability.linear.qualities import FlyingQualities, Rating, flying_qualities
from phugoid.stability.linear.response import StepQuality, step_quality, worst_case_gains
from phugoid.stability.linear.roots import RootMargins, RootVerdict, root_margins, root_verdict
from phugoid.stability.linear.transfer import (
    Factor,
    StaticError,
    TimeConstantForm,
    static_error,
    time_constant_form,
)
from phugoid.stability.nonlinear.averaging import (
    Averaging,
    LimitCycle,
    Oscillator,
    average,
    low_thrust_spiral,
    oscillator,
)
from phugoid.stability.nonlinear.bounds import (
    DisturbanceBounds,
    Region,
    disturbance_bounds,
    region_of_attraction,
)
from phugoid.stability.nonlinear.equilibria import FirstApproximation, first_approximation
from phugoid.stability.nonlinear.finite_time import FiniteTime, finite_time
from phugoid.stability.nonlinear.periodic import (
    PeriodicOrbit,
    PoincareSeries,
    periodic_orbit,
    poincare_series,
)
from phugoid.stability.verdicts import Verdict

if TYPE_CHECKING:
    from phugoid.stability.nonlinear.direct_method import (
        Candidate,
        chetaev,
        decrescence,
        definiteness,
        first_integrals,
        lyapunov,
    )
    from phugoid.stability.nonlinear.signs import Definiteness

__all__ = [
    "Approximation",
    "Averaging",
    "Candidate",
    "Cell",
    "Decomposition",
    "Definiteness",
    "DisturbanceBounds",
    "Factor",
    "FiniteTime",
    "FirstApproximation",
    "FlyingQualities",
    "Hurwitz",
    "LimitCycle",
    "Matrices",
    "Mikhailov",
    "Mode",
    "Modes",
    "Oscillator",
    "PeriodicOrbit",
    "PoincareSeries",
    "Rating",
    "Region",
    "RootMargins",
    "RootVerdict",
    "ShortPeriod",
    "StabilityGrid",
    "StaticError",
    "StepQuality",
    "TimeConstantForm",
    "Verdict",
    "approximations",
    "average",
    "characteristic_polynomial",
    "chetaev",
    "d_decomposition",
    "decrescence",
    "definiteness",
    "disturbance_bounds",
    "finite_time",
    "first_approximation",
    "first_integrals",
    "flying_qualities",
    "gain_map",
    "hurwitz",
    "isolated_roll",
    "isolated_yaw",
    "jacobians",
    "lateral",
    "lateral_coefficients",
    "lateral_matrices",
    "linearize",
    "longitudinal",
    "longitudinal_coefficients",
    "longitudinal_matrices",
    "low_thrust_spiral",
    "lyapunov",
    "mikhailov",
    "modes",
    "modes_of_polynomial",
    "oscillator",
    "periodic_orbit",
    "poincare_series",
    "region_of_attraction",
    "root_margins",
    "root_verdict",
    "short_period",
    "stability_grid",
    "static_error",
    "step_quality",
    "time_constant_form",
    "worst_case_gains",
]


def __getattr__(name: str) -> Any:
    """Import the direct method on first use, as it needs SymPy."""
    if name not in __all__:
        raise AttributeError(f"module 'phugoid.stability' has no attribute {name!r}")
    return getattr(import_module("phugoid.stability.nonlinear.direct_method"), name)
