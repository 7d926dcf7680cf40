"""How wrong an integration is: Runge's estimate for one run, and comparisons of methods."""

from phugoid.accuracy.comparison import DEFAULT_METHODS as DEFAULT_METHODS
from phugoid.accuracy.comparison import DEFAULT_TOLERANCE as DEFAULT_TOLERANCE
from phugoid.accuracy.comparison import Comparison, compare_methods
from phugoid.accuracy.figures import COMPARISON_SIZE as COMPARISON_SIZE
from phugoid.accuracy.figures import draw_comparison as draw_comparison
from phugoid.accuracy.first_step import search_first_step
from phugoid.accuracy.runge import runge_error
from phugoid.accuracy.series import MOST_STEPS as MOST_STEPS
from phugoid.accuracy.series import Series, Trial

__all__ = ["Comparison", "Series", "Trial", "compare_methods", "runge_error", "search_first_step"]
