"""Compiles the driver with Numba, once for each installation and processor."""

import ctypes
import functools
import logging
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from phugoid.engine.codegen import machine
from phugoid.engine.methods.linear import FACTOR, SOLVE
from phugoid.model import CELL_FIELDS

_log = logging.getLogger("phugoid")
# Numba's own calling convention: a status comes back, and the result goes through a pointer.
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)


@functools.cache
def driver() -> Callable[[int, int, int], int]:
    """Return `scheduler.run_job` as ``call(address of the result, 0, address of the job)``.

    It releases the GIL.
    """
    return _SIGNATURE(_entry_point("scheduler", "run_job"))


@functools.cache
def linear_solver() -> int:
    """Return the address of `elimination.eliminate`, for kernels to call."""
    return _entry_point("elimination", "eliminate")


def _entry_point(module: str, function: str) -> int:
    """Return the address of a function of the driver that takes one address."""

    def write(name: str) -> str:
        _log.info("Compiling the engine for this processor. This happens once.")
        # Importing Numba is slow, and only a cold cache needs it.
        import numba

        from phugoid.engine.driver.memory import NUMBA_OPTIONS

        source = getattr(import_module(f"phugoid.engine.driver.{module}"), function)
        wrapper = numba.cfunc("int64(int64)", **NUMBA_OPTIONS)(source)
        return str(wrapper.inspect_llvm().replace(wrapper.native_name.removeprefix("cfunc."), name))

    sources = machine.source_digest(Path(__file__).parent.glob("*.py"))
    borrowed = CELL_FIELDS, FACTOR, SOLVE  # all that the driver takes from other packages
    return machine.load(f"{function} {sources} {borrowed}", write, entry_only=True)
