"""Declare a vehicle's motion once; then fly it, scatter it, trim it, analyse it and optimise it."""

from typing import TYPE_CHECKING

from phugoid.errors import (
    InputError,
    ModelError,
    NoAnswerError,
    PhugoidError,
    PhugoidWarning,
    SimulationError,
)
from phugoid.lazy import on_first_use
from phugoid.version import VERSION

if TYPE_CHECKING:
    from phugoid.engine import Run, Runs, simulate, sweep
    from phugoid.model import Model
    from phugoid.solve import trim
    from phugoid.stability import linearize
    from phugoid.studies import Result, run
else:
    # Imported on first use, so that `phugoid --help` does not wait for the numerical libraries.
    __getattr__, __dir__ = on_first_use(
        globals(),
        {
            "engine": ["Run", "Runs", "simulate", "sweep"],
            "model": ["Model"],
            "solve": ["trim"],
            "stability": ["linearize"],
            "studies": ["Result", "run"],
        },
    )

__version__ = VERSION

__all__ = [
    "InputError",
    "Model",
    "ModelError",
    "NoAnswerError",
    "PhugoidError",
    "PhugoidWarning",
    "Result",
    "Run",
    "Runs",
    "SimulationError",
    "linearize",
    "run",
    "simulate",
    "sweep",
    "trim",
]
