"""Declare a vehicle's motion once; then fly it, scatter it, trim it, analyse it and optimise it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from phugoid.errors import (
    InputError,
    ModelError,
    NoAnswerError,
    PhugoidError,
    PhugoidWarning,
    SimulationError,
)
from phugoid.version import VERSION

if TYPE_CHECKING:
    from phugoid.engine import Run, Runs, simulate, sweep
    from phugoid.model import Model
    from phugoid.solve import trim
    from phugoid.stability import linearize
    from phugoid.studies import Result, run

__version__ = VERSION

# Imported on first use, so that `phugoid --help` does not wait for the numerical libraries.
_HOMES = {
    "Model": "model",
    "Result": "studies",
    "Run": "engine",
    "Runs": "engine",
    "linearize": "stability",
    "run": "studies",
    "simulate": "engine",
    "sweep": "engine",
    "trim": "solve",
}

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


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'phugoid' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"phugoid.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
