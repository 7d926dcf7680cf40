"""Root finding, trim, sensitivities, boundary-value problems and fitting, for any model."""

from phugoid.solve.batched import Batched
from phugoid.solve.fitting import Fit, fit
from phugoid.solve.roots import Root, RootError, find_fixed_point, find_root
from phugoid.solve.sensitivity import Sensitivities, sensitivities
from phugoid.solve.shooting import ShootingError, Shot, shoot
from phugoid.solve.status import RootStatus
from phugoid.solve.strategies import STRATEGIES, Newton, Secant
from phugoid.solve.trim_results import Trim, TrimError, Trims
from phugoid.solve.trimming import Trimmer, trim
from phugoid.solve.trust_region import Search as Search
from phugoid.solve.trust_region import find_roots as find_roots
from phugoid.solve.unknowns import positions as positions
from phugoid.solve.user_equations import RootOptions

__all__ = [
    "STRATEGIES",
    "Batched",
    "Fit",
    "Newton",
    "Root",
    "RootError",
    "RootOptions",
    "RootStatus",
    "Secant",
    "Sensitivities",
    "ShootingError",
    "Shot",
    "Trim",
    "TrimError",
    "Trimmer",
    "Trims",
    "find_fixed_point",
    "find_root",
    "fit",
    "sensitivities",
    "shoot",
    "trim",
]
