"""The kernels that the driver calls, as CasADi graphs over the words of a row."""

from phugoid.engine.kernels.instant import (
    gauge_kernel,
    initial_kernel,
    observe_kernel,
    reset_kernel,
)
from phugoid.engine.kernels.reading import rate_operations
from phugoid.engine.kernels.scan import scan_kernel
from phugoid.engine.kernels.step import step_kernel

__all__ = [
    "gauge_kernel",
    "initial_kernel",
    "observe_kernel",
    "rate_operations",
    "reset_kernel",
    "scan_kernel",
    "step_kernel",
]
