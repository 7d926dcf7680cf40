"""The tools that the driver is written with: decorators, and typed views of raw memory.

The driver allocates nothing, so its machine code needs no Numba at run time. It works on memory
that Python has laid out, through the ``..._at`` functions here. Each is one pointer addition, and
checks no bounds. Its first argument is an address, a pointer or a record.
"""

import math
from collections.abc import Callable
from typing import Any, Protocol, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from phugoid.engine.driver import codes, records
from phugoid.engine.driver.records import (
    AxisRecord,
    BufferRecord,
    DeclarationRecord,
    ExtremeRecord,
    GuardRecord,
    JobRecord,
    LocatorRecord,
    LookupRecord,
    QueueRecord,
    SampleRecord,
)

_Function = TypeVar("_Function", bound=Callable[..., Any])

_BITS_OF_ONE = 1023 << 52

# No reference counting; division by zero gives infinity; a multiplication and an addition may fuse.
NUMBA_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract"}}
_NO_WRAPPERS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


class FloatPointer(Protocol):
    """A pointer to doubles."""

    def __getitem__(self, index: int, /) -> float: ...
    def __setitem__(self, index: int, value: float, /) -> None: ...


class IntegerPointer(Protocol):
    """A pointer to 64-bit integers."""

    def __getitem__(self, index: int, /) -> int: ...
    def __setitem__(self, index: int, value: int, /) -> None: ...


def compiled(function: _Function) -> _Function:
    """Mark a function as part of the driver."""
    return cast(_Function, numba.njit(**_NO_WRAPPERS, **NUMBA_OPTIONS)(function))


def inlined(function: _Function) -> _Function:
    """Mark a function of the driver that is so short, and so often used, that a call would show."""
    return cast(_Function, numba.njit(forceinline=True, **_NO_WRAPPERS, **NUMBA_OPTIONS)(function))


# A Numba intrinsic is called with the types of its arguments. It returns its signature, and a
# function that writes its LLVM instructions.


def _pointer(context: Any, builder: Any, signature: Any, base: Any, words: Any) -> Any:
    """Write the instructions for a view, of the signature's result type, ``words`` past a base."""
    if signature.args[0] == types.int64:
        base = builder.inttoptr(base, ir.IntType(8).as_pointer())
    base = builder.bitcast(base, ir.DoubleType().as_pointer())
    view_type = context.get_value_type(signature.return_type)
    return builder.bitcast(builder.gep(base, [words]), view_type)


def _array_view(view_type: Any, item_words: int) -> Any:
    """Make ``view(base, index)``, for the items of an array that starts at ``base``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        base, index = arguments
        words = builder.mul(index, index.type(item_words))
        return _pointer(context, builder, signature, base, words)

    return intrinsic(lambda _, base, index: (view_type(base, types.int64), generate))


def _record_array_view(record: np.dtype[np.void]) -> Any:
    return _array_view(numba.from_dtype(record), records.words(record))


def _row_view(record: np.dtype[np.void], item_words: int = 0) -> Any:
    """Make ``view(sample, position, index)``, for records that start at a position of a row."""
    view_type = numba.from_dtype(record)
    stride = item_words or records.words(record)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sample, position, index = arguments
        words = builder.add(position, builder.mul(index, index.type(stride)))
        return _pointer(context, builder, signature, sample, words)

    def typed(_: Any, sample: Any, position: Any, index: Any) -> Any:
        return view_type(sample, types.int64, types.int64), generate

    return intrinsic(typed)


def _record_view(record: np.dtype[np.void]) -> Any:
    """Make ``view(address)``, for a single record."""
    view_type = numba.from_dtype(record)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _pointer(context, builder, signature, arguments[0], ir.IntType(64)(0))

    return intrinsic(lambda _, address: (view_type(types.int64), generate))


# (base, position): the words from that position on.
floats_at: Callable[[object, int], FloatPointer] = _array_view(types.CPointer(types.float64), 1)
integers_at: Callable[[object, int], IntegerPointer] = _array_view(types.CPointer(types.int64), 1)

# (address)
job_at: Callable[[int], JobRecord] = _record_view(records.JOB)
sample_at: Callable[[int], SampleRecord] = _record_view(records.SAMPLE)

# (address of the first, index): records that all samples share.
declaration_at: Callable[[int, int], DeclarationRecord] = _record_array_view(records.DECLARATION)
axis_at: Callable[[int, int], AxisRecord] = _record_array_view(records.AXIS)
lookup_at: Callable[[int, int], LookupRecord] = _record_array_view(records.LOOKUP)
buffer_at: Callable[[int, int], BufferRecord] = _record_array_view(records.BUFFER)
queue_at: Callable[[int, int], QueueRecord] = _record_array_view(records.QUEUE)

# (sample, position of the first in the row, index): records of one sample.
guard_at: Callable[[SampleRecord, int, int], GuardRecord] = _row_view(records.GUARD)
locator_at: Callable[[SampleRecord, int, int], LocatorRecord] = _row_view(records.LOCATOR)
extreme_at: Callable[[SampleRecord, int, int], ExtremeRecord] = _row_view(
    records.EXTREME, records.EXTREME_WORDS
)


def _call_kernel(_: Any, address: Any, rows: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, rows, count = arguments
        kernel = ir.FunctionType(ir.VoidType(), [rows.type, count.type])
        builder.call(builder.inttoptr(address, kernel.as_pointer()), [rows, count])

    return types.void(types.int64, types.int64, types.int64), generate


def _copy_words(_: Any, source: Any, destination: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, destination, count = arguments
        cgutils.raw_memcpy(builder, destination, source, count, records.WORD_BYTES)

    return types.void(source, destination, types.int64), generate


def _llvm_function(name: str) -> Any:
    """Wrap one of LLVM's functions of two doubles."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        double = ir.DoubleType()
        kind = ir.FunctionType(double, [double, double])
        return builder.call(builder.module.declare_intrinsic(name, [double], kind), arguments)

    return intrinsic(lambda _, x, y: (types.float64(types.float64, types.float64), generate))


# (the kernel's address, the address of an array of rows' addresses, their count)
call_kernel: Callable[[int, int, int], None] = intrinsic(_call_kernel)
# (source, destination, count)
copy_words: Callable[[FloatPointer, FloatPointer, int], None] = intrinsic(_copy_words)
# As in C, these pass over a NaN. Python's min and max take twice as long.
fmin: Callable[[float, float], float] = _llvm_function("llvm.minnum")
fmax: Callable[[float, float], float] = _llvm_function("llvm.maxnum")

kernel_number = inlined(codes.kernel_number)


@inlined
def rough_power(base: float, exponent: float) -> float:
    """Return ``base ** exponent`` to 6 %: a double's bits are nearly its logarithm."""
    logarithm = int(np.float64(base).view(np.int64)) - _BITS_OF_ONE
    return float(np.int64(_BITS_OF_ONE + int(exponent * logarithm)).view(np.float64))


@inlined
def sign_of(value: float, band: float) -> float:
    """Return 1 or -1; or 0 within ``band`` of zero, and for a NaN."""
    return math.copysign(1.0, value) if abs(value) > band else 0.0
