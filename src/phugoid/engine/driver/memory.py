"""Typed views of raw memory. The driver allocates nothing, so it needs no Numba at run time."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from phugoid.engine.driver import records as r

Record: TypeAlias = Any
"""A view of one of the records in `records`."""
Floats: TypeAlias = Any
"""A pointer to doubles."""

_Function = TypeVar("_Function", bound=Callable[..., Any])

_BITS_OF_ONE = 1023 << 52

OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract"}}


def compiled(function: _Function) -> _Function:
    """Mark a function as part of the driver."""
    decorate = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)
    return cast(_Function, decorate(function))


def inlined(function: _Function) -> _Function:
    """Mark a function of the driver that is so short, and so often used, that a call would show."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(_Function, numba.njit(**options, **OPTIONS)(function))


def _view(kind: Any, stride: int) -> Any:
    """Make ``view(base, word, index)``: item ``index`` of those ``word`` words past ``base``."""

    def signature(_: Any, base: Any, word: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, __: Any, arguments: Any) -> Any:
            start, words, items = arguments
            if base == types.int64:
                start = builder.inttoptr(start, ir.IntType(8).as_pointer())
            start = builder.bitcast(start, ir.DoubleType().as_pointer())
            offset = builder.add(words, builder.mul(items, items.type(stride)))
            return builder.bitcast(builder.gep(start, [offset]), context.get_value_type(kind))

        return kind(base, types.int64, types.int64), generate

    return intrinsic(signature)


def _record_view(record: Any, stride: int = 0) -> Any:
    return _view(numba.from_dtype(record), stride or r.words(record))


floats = _view(types.CPointer(types.float64), 1)
integers = _view(types.CPointer(types.int64), 1)
job_at, flight_at = _record_view(r.JOB), _record_view(r.FLIGHT)
guard_at, rule_at = _record_view(r.GUARD), _record_view(r.RULE)
locator_at, axis_at = _record_view(r.LOCATOR), _record_view(r.AXIS)
lookup_at, extreme_at = _record_view(r.LOOKUP), _record_view(r.EXTREME, r.EXTREME_WORDS)
sheet_at, queue_at = _record_view(r.SHEET), _record_view(r.QUEUE)


def _call_signature(*_: Any) -> Any:
    def generate(__: Any, builder: Any, ___: Any, arguments: Any) -> None:
        code, rows, count = arguments
        kernel = ir.FunctionType(ir.VoidType(), [rows.type, count.type])
        builder.call(builder.inttoptr(code, kernel.as_pointer()), [rows, count])

    return types.void(types.int64, types.int64, types.int64), generate


call_kernel: Any = intrinsic(lambda context, code, rows, count: _call_signature())
kernel_number = inlined(r.kernel_number)


def _copy_signature(_: Any, source: Any, destination: Any, count: Any) -> Any:
    def generate(__: Any, builder: Any, ___: Any, arguments: Any) -> None:
        cgutils.raw_memcpy(builder, arguments[1], arguments[0], arguments[2], 8)

    return types.void(source, destination, types.int64), generate


def _pairwise(name: str) -> Any:
    """Wrap an LLVM function of two doubles. Python's min and max take twice as long."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        double = ir.DoubleType()
        kind = ir.FunctionType(double, [double, double])
        return builder.call(builder.module.declare_intrinsic(name, [double], kind), arguments)

    return intrinsic(lambda _, x, y: (types.float64(types.float64, types.float64), generate))


copy: Any = intrinsic(_copy_signature)
least, greatest = _pairwise("llvm.minnum"), _pairwise("llvm.maxnum")


@inlined
def rough_power(base: float, exponent: float) -> float:
    """Return ``base ** exponent`` to 6 %: a double's bits are nearly its logarithm."""
    logarithm = int(np.float64(base).view(np.int64)) - _BITS_OF_ONE
    return float(np.int64(_BITS_OF_ONE + int(exponent * logarithm)).view(np.float64))


@inlined
def copy_states(job: Record, flight: Record, source: int, destination: int) -> None:
    """Copy one of the row's state-sized vectors to another."""
    copy(floats(flight, source, 0), floats(flight, destination, 0), job.state_count)


@inlined
def sign_of(value: float, band: float) -> float:
    """Return 1 or -1, or 0 within ``band`` of zero."""
    return math.copysign(1.0, value) if abs(value) > band else 0.0
