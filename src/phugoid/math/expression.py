"""`Expression`: a symbolic scalar, vector or matrix that behaves like a NumPy array."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NoReturn, TypeAlias, TypeVar

import casadi
import numpy as np
from numpy.typing import NDArray

from phugoid.errors import ModelError

FloatArray: TypeAlias = NDArray[np.float64]

_Item = TypeVar("_Item")


def _method(ufunc: np.ufunc, *, reflected: bool = False) -> Callable[..., Expression]:
    def apply(self: Expression, *others: ValueLike) -> Expression:
        return _apply(ufunc, *others, self) if reflected else _apply(ufunc, self, *others)

    return apply


class Expression:
    """A formula in a model's quantities. It is evaluated later, when the model runs.

    Attributes
    ----------
    sx
        The entries in row-major order, as a dense CasADi column.
    shape
        As in NumPy: ``()`` for a scalar.
    """

    __slots__ = ("shape", "sx")

    def __init__(self, sx: casadi.SX, shape: tuple[int, ...] = ()) -> None:
        self.sx = sx
        self.shape = shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def T(self) -> Expression:  # noqa: N802 - NumPy's name
        return rearrange(np.transpose, self)

    def reshape(self, *shape: Any) -> Expression:
        return rearrange(lambda index: index.reshape(*shape), self)

    def sum(self, axis: int | None = None) -> Expression:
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

    __int__ = __index__ = __float__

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

    __add__, __radd__ = _method(np.add), _method(np.add, reflected=True)
    __sub__, __rsub__ = _method(np.subtract), _method(np.subtract, reflected=True)
    __mul__, __rmul__ = _method(np.multiply), _method(np.multiply, reflected=True)
    __truediv__, __rtruediv__ = _method(np.divide), _method(np.divide, reflected=True)
    __floordiv__ = _method(np.floor_divide)
    __rfloordiv__ = _method(np.floor_divide, reflected=True)
    __mod__, __rmod__ = _method(np.remainder), _method(np.remainder, reflected=True)
    __pow__, __rpow__ = _method(np.power), _method(np.power, reflected=True)
    __matmul__, __rmatmul__ = _method(np.matmul), _method(np.matmul, reflected=True)
    __and__ = __rand__ = _method(np.logical_and)
    __or__ = __ror__ = _method(np.logical_or)
    __neg__, __pos__ = _method(np.negative), _method(np.positive)
    __abs__, __invert__ = _method(np.absolute), _method(np.logical_not)
    __lt__, __le__ = _method(np.less), _method(np.less_equal)
    __gt__, __ge__ = _method(np.greater), _method(np.greater_equal)
    __eq__, __ne__ = _method(np.equal), _method(np.not_equal)  # type: ignore[assignment]


class Comparison(Expression):
    """One where ``left relation right`` holds, else zero. It keeps both sides, for constraints."""

    __slots__ = ("left", "relation", "right")

    def __init__(self, value: Expression, left: Value, relation: str, right: Value) -> None:
        super().__init__(value.sx, value.shape)
        self.left, self.relation, self.right = as_expression(left), relation, as_expression(right)


class Symbol(Expression):
    """A declared quantity, or one entry of it. It can stand wherever its ``name`` can.

    Parameters
    ----------
    expression
        The quantity's symbols; for an output, its formula.
    name
        As declared, or with the position of an entry, as in ``v[2]``.
    """

    __slots__ = ("name",)

    def __init__(self, expression: Expression, name: str) -> None:
        super().__init__(expression.sx, expression.shape)
        self.name = name

    def __getitem__(self, key: Any) -> Expression:
        entry = super().__getitem__(key)
        positions = key if isinstance(key, tuple) else (key,)
        if entry.shape or not all(isinstance(x, int | np.integer) for x in positions):
            return entry
        label = ",".join(str(x % length) for x, length in zip(positions, self.shape, strict=True))
        return Symbol(entry, f"{self.name}[{label}]")


Value: TypeAlias = float | FloatArray | Expression
"""What arithmetic works on: a number, an array or a formula."""

Array: TypeAlias = FloatArray | Expression
"""A vector or matrix, of numbers or of formulas. Unlike a `Value`, it can be indexed."""

ValueLike: TypeAlias = Value | Sequence["ValueLike"]
"""What a caller may give for a `Value`: nested lists too."""

Numbers: TypeAlias = float | FloatArray | Sequence["Numbers"]
"""What a caller may give where formulas are not taken."""

Name: TypeAlias = str | Expression
"""A quantity: its name, or the `Symbol` that declaring it returned."""


ByName: TypeAlias = Mapping[Any, _Item]
"""Anything keyed by `Name`. The keys are untyped, as ``dict[str, ...]`` would not pass otherwise."""


def name_of(quantity: object) -> str:
    """Return the name of a quantity that is given by name or by symbol.

    Parameters
    ----------
    quantity
        A name, or what declaring a quantity returned, or one entry of that.

    Returns
    -------
    str
        The name, such as ``"h"`` or ``"v[2]"``.

    Examples
    --------
    >>> from phugoid import Model
    >>> velocity = Model().state("v", [0.0, 0.0, 0.0])
    >>> name_of(velocity[2]), name_of("h")
    ('v[2]', 'h')
    """
    if isinstance(quantity, str):
        return quantity
    if isinstance(quantity, Symbol):
        return quantity.name
    raise ModelError(
        f"{quantity!r:.60} is not a declared quantity. Give a name, or the symbol that declaring "
        "it returned. To give a formula a name, declare it: model.output('name', formula)."
    )


def names_of(quantities: Name | Iterable[Name]) -> list[str]:
    """Return the names of one quantity or of several.

    Parameters
    ----------
    quantities
        A name or a symbol, or any number of them.

    Returns
    -------
    list of str
        The names, in the order given.

    Examples
    --------
    >>> names_of("h"), names_of(["h", "v"])
    (['h'], ['h', 'v'])
    """
    if isinstance(quantities, str | Expression) or not isinstance(quantities, Iterable):
        return [name_of(quantities)]
    return [name_of(quantity) for quantity in quantities]


def by_name(values: ByName[_Item] | None) -> dict[str, _Item]:
    """Return a mapping with names in place of the symbols among its keys.

    Parameters
    ----------
    values
        Anything, keyed by names or symbols. None counts as empty.

    Returns
    -------
    dict
        The same values, keyed by names.

    Examples
    --------
    >>> from phugoid import Model
    >>> height = Model().state("h")
    >>> by_name({height: 10.0, "v": 0.0})
    {'h': 10.0, 'v': 0.0}
    """
    named: dict[str, _Item] = {}
    for key, value in ({} if values is None else values).items():
        name = name_of(key)
        if name in named:
            raise ModelError(f"{name!r} is given twice, by name or by symbol. Keep one.")
        named[name] = value
    return named


def is_symbolic(value: object) -> bool:
    """Say whether a value is an `Expression` or holds one."""
    if isinstance(value, np.ndarray):
        return value.dtype == object and any(map(is_symbolic, value.flat))
    if isinstance(value, list | tuple):
        return any(map(is_symbolic, value))
    return isinstance(value, Expression)


def as_expression(value: ValueLike) -> Expression:
    """Turn a number, an array or a nested list into an `Expression`."""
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


def join(arrange: Callable[[list[Any]], Any], values: Sequence[ValueLike]) -> Expression:
    """Combine expressions as ``arrange`` combines arrays, by applying it to entry numbers."""
    parts = [as_expression(value) for value in values]
    starts = np.cumsum([0, *(part.size for part in parts)])
    numbered = [
        np.arange(start, start + part.size).reshape(part.shape)
        for start, part in zip(starts, parts, strict=False)
    ]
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
    columns = [
        operand.sx
        if operand.shape in ((), shape)
        else rearrange(lambda index: np.broadcast_to(index, shape), operand).sx
        for operand in operands
    ]
    result = operation(*columns)
    return Expression(result if result.is_dense() else casadi.densify(result), shape)


def _matrix_product(left: Value, right: Value) -> Expression:
    a, b = as_expression(left), as_expression(right)
    if not (1 <= a.ndim <= 2 and 1 <= b.ndim <= 2 and a.shape[-1] == b.shape[0]):
        raise ModelError(f"The shapes {a.shape} and {b.shape} cannot be multiplied with @.")
    inner = b.shape[0]
    # CasADi is column-major, so these are the transposes, multiplied in reverse.
    product = casadi.reshape(b.sx, -1, inner) @ casadi.reshape(a.sx, inner, -1)
    return Expression(casadi.densify(casadi.vec(product)), a.shape[:-1] + b.shape[1:])


def _apply(ufunc: np.ufunc, *values: ValueLike) -> Expression:
    if ufunc is np.matmul:
        return _matrix_product(*values)
    if ufunc not in _OPERATIONS:
        raise ModelError(
            f"numpy.{ufunc.__name__} cannot take a model quantity. Use those of phugoid.math."
        )
    result = elementwise(_OPERATIONS[ufunc], *values)
    if ufunc in _RELATIONS:
        return Comparison(result, values[0], _RELATIONS[ufunc], values[1])
    return result


def _binary(operation: int) -> Callable[..., casadi.SX]:
    """As `casadi.plus` and its like, which spend most of their time choosing among overloads."""
    return functools.partial(casadi.SX.binary, operation)


NUMPY_FUNCTIONS: dict[Any, Callable[..., Any]] = {}
"""NumPy functions that accept expressions. `phugoid.math.functions` fills it."""

_RELATIONS: dict[np.ufunc, str] = {
    np.less: "<", np.less_equal: "<=", np.greater: ">", np.greater_equal: ">=",
    np.equal: "==", np.not_equal: "!=",
}  # fmt: skip

_OPERATIONS: dict[np.ufunc, Callable[..., casadi.SX]] = {
    np.add: _binary(casadi.OP_ADD), np.subtract: _binary(casadi.OP_SUB),
    np.multiply: _binary(casadi.OP_MUL), np.divide: _binary(casadi.OP_DIV),
    np.power: casadi.power, np.float_power: casadi.power,
    np.negative: operator.neg, np.positive: lambda x: x, np.reciprocal: lambda x: 1 / x,
    np.square: lambda x: x * x, np.sqrt: casadi.sqrt, np.hypot: casadi.hypot,
    np.cbrt: lambda x: casadi.sign(x) * casadi.fabs(x) ** (1 / 3),
    np.absolute: casadi.fabs, np.fabs: casadi.fabs, np.sign: casadi.sign,
    np.copysign: casadi.copysign, np.floor: casadi.floor, np.ceil: casadi.ceil,
    np.floor_divide: lambda x, y: casadi.floor(x / y), np.fmod: casadi.fmod,
    np.remainder: lambda x, y: x - y * casadi.floor(x / y),
    np.minimum: casadi.fmin, np.fmin: casadi.fmin, np.maximum: casadi.fmax, np.fmax: casadi.fmax,
    np.exp: casadi.exp, np.expm1: casadi.expm1, np.log: casadi.log, np.log1p: casadi.log1p,
    np.log10: casadi.log10, np.log2: lambda x: casadi.log(x) / math.log(2),
    np.sin: casadi.sin, np.cos: casadi.cos, np.tan: casadi.tan,
    np.arcsin: casadi.asin, np.arccos: casadi.acos, np.arctan: casadi.atan,
    np.arctan2: casadi.atan2, np.sinh: casadi.sinh, np.cosh: casadi.cosh, np.tanh: casadi.tanh,
    np.arcsinh: casadi.asinh, np.arccosh: casadi.acosh, np.arctanh: casadi.atanh,
    np.radians: lambda x: x * (math.pi / 180), np.deg2rad: lambda x: x * (math.pi / 180),
    np.degrees: lambda x: x * (180 / math.pi), np.rad2deg: lambda x: x * (180 / math.pi),
    np.less: casadi.lt, np.less_equal: casadi.le, np.greater: casadi.gt,
    np.greater_equal: casadi.ge, np.equal: casadi.eq, np.not_equal: casadi.ne,
    np.logical_and: casadi.logic_and, np.bitwise_and: casadi.logic_and,
    np.logical_or: casadi.logic_or, np.bitwise_or: casadi.logic_or,
    np.logical_not: casadi.logic_not, np.invert: casadi.logic_not,
}  # fmt: skip

# On np.array([x, y]), an array of objects, NumPy looks for a method named after the function.
for _ufunc in _OPERATIONS:
    setattr(Expression, _ufunc.__name__, _method(_ufunc))
