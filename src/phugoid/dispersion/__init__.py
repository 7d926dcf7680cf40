"""Dispersion of any model: uncertain inputs in, statistics and probabilities out.

`entry` holds `disperse`. `scatter` is its like for a descent, a flight or an encounter, which
``described`` plans. Both make a `plan`, whose blocks ``execution`` flies into a `result`.
"""

from phugoid.dispersion.chapters import further_chapters as further_chapters
from phugoid.dispersion.chapters import landing_chapter as landing_chapter
from phugoid.dispersion.choice import Choice
from phugoid.dispersion.described import Dispersible as Dispersible
from phugoid.dispersion.described import Site as Site
from phugoid.dispersion.described import plan_dispersion as plan_dispersion
from phugoid.dispersion.distributions import Distribution as Distribution
from phugoid.dispersion.distributions import (
    LogNormal,
    Normal,
    Place,
    Profile,
    Triangular,
    Truncated,
    Uniform,
)
from phugoid.dispersion.entry import disperse
from phugoid.dispersion.execution import Execution as Execution
from phugoid.dispersion.failures import NORMAL as NORMAL
from phugoid.dispersion.failures import CaseName as CaseName
from phugoid.dispersion.failures import Failure
from phugoid.dispersion.failures import changes_by_path as changes_by_path
from phugoid.dispersion.landing_map import DOTS as DOTS
from phugoid.dispersion.landing_map import MAP_SIZE as MAP_SIZE
from phugoid.dispersion.landing_map import MeasuredPath as MeasuredPath
from phugoid.dispersion.landing_map import draw_area as draw_area
from phugoid.dispersion.probability import ACCEPTED_RISK as ACCEPTED_RISK
from phugoid.dispersion.probability import Bound, Probability
from phugoid.dispersion.probability import risk_of as risk_of
from phugoid.dispersion.probability import verdict_of as verdict_of
from phugoid.dispersion.ranking import Ranking
from phugoid.dispersion.rare.breaking import Breaking
from phugoid.dispersion.rare.likeliest import Likeliest
from phugoid.dispersion.regions import Cloud, Ellipse, Region
from phugoid.dispersion.replay import Replay as Replay
from phugoid.dispersion.requirements import Inside, Limit, Outside
from phugoid.dispersion.requirements import Requirement as Requirement
from phugoid.dispersion.result import Dispersion
from phugoid.dispersion.sampling import RELATIVE_PRECISION as RELATIVE_PRECISION
from phugoid.dispersion.sampling import Sampling as Sampling
from phugoid.dispersion.scattering import Scatter as Scatter
from phugoid.dispersion.scattering import scatter as scatter
from phugoid.dispersion.scores import Scores as Scores
from phugoid.dispersion.settings import LOCATION_KEYS as LOCATION_KEYS
from phugoid.dispersion.settings import MAX_FAILURES as MAX_FAILURES
from phugoid.dispersion.settings import DispersionSettings
from phugoid.dispersion.settings import widest_spread as widest_spread
from phugoid.dispersion.settings import with_default_wind_error as with_default_wind_error
from phugoid.dispersion.sobol_indices import SobolIndices
from phugoid.dispersion.spelling import Spelling as Spelling
from phugoid.dispersion.spread import Spread as Spread
from phugoid.dispersion.spread import values_by_case as values_by_case
from phugoid.dispersion.spread import worst_case_of as worst_case_of
from phugoid.dispersion.statistics import Statistics
from phugoid.dispersion.subject import Flag, Flyer, Input, Outcomes, Samples, Subject, inputs_of
from phugoid.dispersion.subject import History as History
from phugoid.dispersion.subject import Mask as Mask
from phugoid.dispersion.subject import block_size as block_size
from phugoid.dispersion.subject import completing as completing
from phugoid.dispersion.summary import Summary as Summary
from phugoid.dispersion.wind_error import WindError
from phugoid.dispersion.wind_error import member_draw as member_draw
from phugoid.dispersion.wording import WordedNumber as WordedNumber
from phugoid.dispersion.wording import table_of as table_of

__all__ = [
    "Bound",
    "Breaking",
    "Choice",
    "Cloud",
    "Dispersion",
    "DispersionSettings",
    "Ellipse",
    "Failure",
    "Flag",
    "Flyer",
    "Input",
    "Inside",
    "Likeliest",
    "Limit",
    "LogNormal",
    "Normal",
    "Outcomes",
    "Outside",
    "Place",
    "Probability",
    "Profile",
    "Ranking",
    "Region",
    "Samples",
    "SobolIndices",
    "Statistics",
    "Subject",
    "Triangular",
    "Truncated",
    "Uniform",
    "WindError",
    "disperse",
    "inputs_of",
]
