"""`Expression`: a symbolic scalar, vector or matrix that behaves like a NumPy array."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, TypeAlias, overload

import casadi
import numpy as np
from numpy.typing import NDArray

from phugoid.errors import ModelError
from phugoid.math.operations import OPERATIONS, RELATIONS

NUMPY_FUNCTIONS: dict[Any, Callable[..., Any]] = {}
"""NumPy's functions that accept expressions. `phugoid.math.numpy_functions` fills it."""

_METHOD_DOCSTRING = """Apply `numpy.{name}`, which looks for this method in an array of objects.

Parameters
----------
*others
    Its further arguments, if it has any.

Returns
-------
Expression
    The result, entry by entry.
"""


def _method(ufunc: np.ufunc) -> Callable[..., Expression]:
    """Make a method that applies one of NumPy's functions, with the expression first."""

    def apply(self: Expression, *others: ValueLike) -> Expression:
        return _apply(ufunc, self, *others)

    apply.__doc__ = _METHOD_DOCSTRING.format(name=ufunc.__name__)
    return apply


def _reflected_method(ufunc: np.ufunc) -> Callable[..., Expression]:
    """Make the method that Python calls when the expression stands right of an operator."""

    def apply(self: Expression, left: ValueLike) -> Expression:
        return _apply(ufunc, left, self)

    return apply


class Expression:
    """A formula in a model's quantities. It is evaluated later, when the model runs.

    Declaring a quantity returns one. It takes Python's operators, ``@``, indexing, most NumPy
    functions and those of `phugoid.math`, and broadcasts as an array does. It has no value yet, so
    write `where` for ``if``, and ``&``, ``|`` and ``~`` for ``and``, ``or`` and ``not``.

    Parameters
    ----------
    sx
        The entries in row-major order, as a dense CasADi column. Kept as the attribute ``sx``.
    shape
        As in NumPy: ``()`` for a scalar. Kept as the attribute ``shape``.

    Examples
    --------
    >>> from phugoid import Model
    >>> velocity = Model().state("v", [3.0, 4.0])
    >>> velocity.shape
    (2,)
    >>> velocity[0] + velocity[1]
    Expression((v_0+v_1))
    """

    __slots__ = ("shape", "sx")

    def __init__(self, sx: casadi.SX, shape: tuple[int, ...] = ()) -> None:
        self.sx = sx
        self.shape = shape

    @property
    def size(self) -> int:
        """The number of entries."""
        return math.prod(self.shape)

    @property
    def ndim(self) -> int:
        """The number of axes: 0 for a scalar, 1 for a vector, 2 for a matrix."""
        return len(self.shape)

    @property
    def T(self) -> Expression:  # noqa: N802 - NumPy's name
        """The transpose."""
        return rearrange(np.transpose, self)

    def reshape(self, *shape: Any) -> Expression:
        """Lay the entries out in another shape, in row-major order.

        Parameters
        ----------
        *shape
            The length of each axis, or a tuple of them. One may be -1, for whatever remains.

        Returns
        -------
        Expression
            The same entries in that shape.
        """
        return rearrange(lambda index: index.reshape(*shape), self)

    def sum(self, axis: int | None = None) -> Expression:
        """Add entries up.

        Parameters
        ----------
        axis
            The axis to add along. By default all entries are added.

        Returns
        -------
        Expression
            The sum, which lacks that axis.
        """
        if axis is None or self.ndim == 1:
            return Expression(casadi.densify(casadi.sum1(self.sx)))
        first, *others = rearrange(lambda index: np.moveaxis(index, axis, 0), self)
        return sum(others, first)

    def __getitem__(self, key: Any) -> Expression:
        if type(key) is int and self.ndim == 1 and 0 <= key < self.shape[0]:
            return Expression(self.sx.nz[key])  # by far the commonest, and ten times as quick
        return rearrange(lambda index: index[key], self)

    def __len__(self) -> int:
        if not self.shape:
            raise ModelError("This quantity is a scalar. Declare it with a list to get a vector.")
        return self.shape[0]

    def __iter__(self) -> Iterator[Expression]:
        return (self[row] for row in range(len(self)))

    def __float__(self) -> NoReturn:
        raise ModelError(
            "A model quantity has no number until the model runs, so Python's math module, "
            "float() and int() cannot take it. Use phugoid.math: `from phugoid.math import sin`, "
            "then sin(x). Build vectors with phugoid.math.array([x, y])."
        )

    __int__ = __float__
    __index__ = __float__

    def __bool__(self) -> NoReturn:
        raise ModelError(
            "A model quantity has no value until the model runs, so `if`, `and`, `or`, `not`, "
            "min() and max() cannot take it. Use phugoid.math.where(x > 0, a, b), minimum and "
            "maximum, and join conditions as (a < x) & (x < b), with | for or and ~ for not."
        )

    def __repr__(self) -> str:
        return f"Expression({self.sx})"

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Value, **options: Any) -> Any:
        if method != "__call__" or options:
            raise ModelError(
                f"numpy.{ufunc.__name__} cannot store a model quantity in an array of numbers or "
                "reduce it. Write `a = a + x` instead of `a += x`."
            )
        return _apply(ufunc, *inputs)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function not in NUMPY_FUNCTIONS:
            raise ModelError(
                f"numpy.{function.__name__} cannot take a model quantity. Use the functions of "
                "phugoid.math, and model.table(...) to interpolate."
            )
        return NUMPY_FUNCTIONS[function](*arguments, **options)

    def __hash__(self) -> int:
        return id(self)

    __add__ = _method(np.add)
    __radd__ = _reflected_method(np.add)
    __sub__ = _method(np.subtract)
    __rsub__ = _reflected_method(np.subtract)
    __mul__ = _method(np.multiply)
    __rmul__ = _reflected_method(np.multiply)
    __truediv__ = _method(np.divide)
    __rtruediv__ = _reflected_method(np.divide)
    __floordiv__ = _method(np.floor_divide)
    __rfloordiv__ = _reflected_method(np.floor_divide)
    __mod__ = _method(np.remainder)
    __rmod__ = _reflected_method(np.remainder)
    __pow__ = _method(np.power)
    __rpow__ = _reflected_method(np.power)
    __matmul__ = _method(np.matmul)
    __rmatmul__ = _reflected_method(np.matmul)
    __and__ = _method(np.logical_and)
    __rand__ = _method(np.logical_and)
    __or__ = _method(np.logical_or)
    __ror__ = _method(np.logical_or)
    __invert__ = _method(np.logical_not)
    __neg__ = _method(np.negative)
    __pos__ = _method(np.positive)
    __abs__ = _method(np.absolute)
    __lt__ = _method(np.less)
    __le__ = _method(np.less_equal)
    __gt__ = _method(np.greater)
    __ge__ = _method(np.greater_equal)
    __eq__ = _method(np.equal)  # type: ignore[assignment]
    __ne__ = _method(np.not_equal)  # type: ignore[assignment]


# On np.array([x, y]), an array of objects, NumPy looks for a method named after the function.
for _ufunc in OPERATIONS:
    setattr(Expression, _ufunc.__name__, _method(_ufunc))


class Comparison(Expression):
    """One where ``left relation right`` holds, else zero. It keeps both sides, for constraints.

    Comparing an `Expression` with ``<``, ``<=``, ``>``, ``>=``, ``==`` or ``!=`` returns one.

    Attributes
    ----------
    left, right
        The two sides, each an `Expression`. Python reads ``2 >= x`` as ``x <= 2``.
    relation
        The operator between them, such as ``"<="``.

    Examples
    --------
    >>> from phugoid import Model
    >>> low = Model().state("h") < 10
    >>> low.left, low.relation, low.right
    (Expression(h), '<', Expression(10))
    """

    __slots__ = ("left", "relation", "right")

    def __init__(self, value: Expression, left: ValueLike, relation: str, right: ValueLike) -> None:
        super().__init__(value.sx, value.shape)
        self.left = as_expression(left)
        self.relation = relation
        self.right = as_expression(right)


FloatArray: TypeAlias = NDArray[np.float64]
"""An array of numbers."""

Value: TypeAlias = float | FloatArray | Expression
"""What arithmetic works on: a number, an array or a formula."""

Array: TypeAlias = FloatArray | Expression
"""A vector or matrix, of numbers or of formulas. Unlike a `Value`, it can be indexed."""

ValueLike: TypeAlias = Value | Sequence["ValueLike"]
"""What a caller may give for a `Value`: nested lists too."""

Numbers: TypeAlias = float | FloatArray | Sequence["Numbers"]
"""What a caller may give where formulas are not taken."""


def is_symbolic(value: object) -> bool:
    """Say whether a value is an `Expression` or holds one.

    Parameters
    ----------
    value
        Anything. Lists, tuples and arrays of objects are searched to any depth.

    Returns
    -------
    bool
        False if it is made of numbers alone.

    Examples
    --------
    >>> from phugoid import Model
    >>> is_symbolic([0.0, Model().state("h")]), is_symbolic([0.0, 1.0])
    (True, False)
    """
    if isinstance(value, np.ndarray):
        return value.dtype == object and any(map(is_symbolic, value.flat))
    if isinstance(value, list | tuple):
        return any(map(is_symbolic, value))
    return isinstance(value, Expression)


def as_expression(value: ValueLike) -> Expression:
    """Turn a number, an array or a nested list into an `Expression`.

    Parameters
    ----------
    value
        Numbers, expressions, or both. An `Expression` is returned as it is.

    Returns
    -------
    Expression
        Of the same shape.

    Raises
    ------
    ModelError
        If the value holds anything else, such as text.

    Examples
    --------
    >>> as_expression([1, 2])
    Expression([1, 2])
    """
    if isinstance(value, Expression):
        return value
    if isinstance(value, int | float):
        return Expression(casadi.SX(float(value)))
    if is_symbolic(value):
        return join(np.stack, list(value))
    numbers = np.asarray(value)
    if numbers.dtype.kind not in "biuf":
        raise ModelError(f"Expected a number or a formula of model quantities, not {value!r}.")
    return Expression(casadi.SX(casadi.DM(numbers.astype(float).ravel())), numbers.shape)


@overload
def array(value: Expression) -> Expression: ...
@overload
def array(value: Numbers) -> FloatArray: ...
@overload
def array(value: ValueLike) -> Array: ...
def array(value: ValueLike) -> Array:
    """Make a vector or matrix: an `Expression` if any entry is one, else a NumPy array.

    Parameters
    ----------
    value
        A list of entries, or of rows of equal length.

    Returns
    -------
    Expression or ndarray
        The entries, as formulas or as floats.

    Examples
    --------
    >>> from phugoid import Model
    >>> array([1, 2])
    array([1., 2.])
    >>> array([1, Model().state("h")])
    Expression([1, h])
    """
    return as_expression(value) if is_symbolic(value) else np.asarray(value, dtype=float)


def join(arrange: Callable[[list[Any]], Any], values: Sequence[ValueLike]) -> Expression:
    """Combine expressions as ``arrange`` combines arrays.

    All their entries are numbered. NumPy arranges those numbers, and the entries follow.
    """
    parts = [as_expression(value) for value in values]
    numbered = []
    start = 0
    for part in parts:
        numbered.append(np.arange(start, start + part.size).reshape(part.shape))
        start += part.size
    index = np.asarray(arrange(numbered))
    entries = parts[0].sx if len(parts) == 1 else casadi.vertcat(*(part.sx for part in parts))
    return Expression(entries[index.ravel().tolist(), 0], index.shape)


def rearrange(arrange: Callable[[Any], Any], value: ValueLike) -> Expression:
    """Pick or reorder the entries of one expression as ``arrange`` does those of an array."""
    return join(lambda parts: arrange(parts[0]), [value])


def elementwise(operation: Callable[..., casadi.SX], *values: ValueLike) -> Expression:
    """Apply a CasADi operation entry by entry, with NumPy's broadcasting."""
    operands = [as_expression(value) for value in values]
    shapes = [operand.shape for operand in operands]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise ModelError(f"The shapes {' and '.join(map(str, shapes))} do not match.") from None
    columns = []
    for operand in operands:
        if operand.shape not in ((), shape):  # CasADi itself spreads only a scalar
            operand = rearrange(lambda index: np.broadcast_to(index, shape), operand)
        columns.append(operand.sx)
    result = operation(*columns)
    return Expression(result if result.is_dense() else casadi.densify(result), shape)


def _matrix_product(left: ValueLike, right: ValueLike) -> Expression:
    a = as_expression(left)
    b = as_expression(right)
    if not (1 <= a.ndim <= 2 and 1 <= b.ndim <= 2 and a.shape[-1] == b.shape[0]):
        raise ModelError(f"The shapes {a.shape} and {b.shape} cannot be multiplied with @.")
    inner = b.shape[0]
    # CasADi is column-major, so these are the transposes, multiplied in reverse.
    product = casadi.reshape(b.sx, -1, inner) @ casadi.reshape(a.sx, inner, -1)
    return Expression(casadi.densify(casadi.vec(product)), a.shape[:-1] + b.shape[1:])


def _apply(ufunc: np.ufunc, *values: ValueLike) -> Expression:
    if ufunc is np.matmul:
        return _matrix_product(*values)
    if ufunc not in OPERATIONS:
        raise ModelError(
            f"numpy.{ufunc.__name__} cannot take a model quantity. Use those of phugoid.math."
        )
    result = elementwise(OPERATIONS[ufunc], *values)
    if ufunc in RELATIONS:
        return Comparison(result, values[0], RELATIONS[ufunc], values[1])
    return result
