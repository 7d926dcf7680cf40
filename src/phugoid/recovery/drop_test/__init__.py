"""The drag area of a parachute, from the heights logged in a drop test.

`analyse_drop` corrects the heights (`heights`), finds the steady descent in them (`window`), fits a
simulated descent to that (`fitting`), and says how well the drag area is known (`analysis`).
"""

from phugoid.recovery.drop_test.analysis import analyse_drop
from phugoid.recovery.drop_test.figures import draw_drop_log, draw_drop_residuals
from phugoid.recovery.drop_test.fitting import UnsteadyDropError
from phugoid.recovery.drop_test.heights import CorrectedLog
from phugoid.recovery.drop_test.result import DropTest
from phugoid.recovery.drop_test.settings import Allowances, DropSettings
from phugoid.recovery.drop_test.window import MOST_LOG_ROWS, shortened_log

__all__ = [
    "MOST_LOG_ROWS",
    "Allowances",
    "CorrectedLog",
    "DropSettings",
    "DropTest",
    "UnsteadyDropError",
    "analyse_drop",
    "draw_drop_log",
    "draw_drop_residuals",
    "shortened_log",
]
