"""Quaternion algebra and Euler angles, for numbers, arrays and expressions alike.

Quaternions are Hamilton's (ij = k), scalar first, and turn body axes into reference axes:
``v_reference = q v_body q*``. Components lie along the last axis, so an array of shape (N, 4) is N
quaternions. Angles are in radians, in the order yaw, pitch, roll.

======== ======================== ================== ============ =============
``axes`` body x, y, z             reference x, y, z  sequence     positive yaw
======== ======================== ================== ============ =============
"iso"    nose, right wing, down   north, east, down  z, y, x      nose right
"gost"   nose, up, right wing     north, up, east    y, z, x      nose left
======== ======================== ================== ============ =============

These are the conventions of ISO 1151 and GOST 20058.
"""

from collections.abc import Sequence
from typing import Literal, TypeAlias, cast

import numpy as np

from phugoid.errors import InputError, unknown_name
from phugoid.math import (
    Array,
    FloatArray,
    Value,
    ValueLike,
    absolute,
    array,
    atan2,
    cos,
    cross,
    is_symbolic,
    norm,
    sin,
    sqrt,
    where,
)

__all__ = [
    "conjugate",
    "cross_matrix",
    "error_angle",
    "euler_rates",
    "exponential",
    "from_euler",
    "from_iso",
    "from_matrix",
    "hamilton",
    "normalize",
    "quaternion_product",
    "quaternion_rate",
    "rates_from_euler",
    "rotate",
    "to_euler",
    "to_iso",
    "to_matrix",
]

Axes: TypeAlias = Literal["iso", "gost"]

# Nearer to a pole than this (in radians), only round-off tells yaw from roll.
_POLE = 1e-14
# Below this squared angle, two terms of the series of the exponential are exact to round-off.
_SMALL_SQUARE = 1e-8


def quaternion_product(left: ValueLike, right: ValueLike) -> Array:
    """Hamilton product: the attitude ``left``, then the turn ``right`` in its body axes.

    Parameters
    ----------
    left, right
        Quaternions, scalar first. Shape (..., 4).

    Returns
    -------
    numpy.ndarray or Expression
        Their product. Shape (..., 4).

    Examples
    --------
    >>> quaternion_product([0, 1, 0, 0], [0, 0, 1, 0]).tolist()  # ij = k
    [0.0, 0.0, 0.0, 1.0]
    """
    return _stack(*hamilton(_split(left, 4), _split(right, 4)))


def hamilton(left: Sequence[Value], right: Sequence[Value]) -> tuple[Value, Value, Value, Value]:
    """`quaternion_product` on four separate components, in a form that Numba can compile.

    Parameters
    ----------
    left, right
        The four components of each, scalar first: numbers, arrays or expressions.

    Returns
    -------
    tuple
        The four components of the product.

    Examples
    --------
    >>> hamilton((0, 1, 0, 0), (0, 0, 1, 0))
    (0, 0, 0, 1)
    """
    a, b, c, d = left
    w, x, y, z = right
    return (
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    )


def conjugate(quaternion: ValueLike) -> Array:
    """Return the opposite rotation.

    Parameters
    ----------
    quaternion
        Scalar first. Shape (..., 4).

    Returns
    -------
    numpy.ndarray or Expression
        The same with its vector part negated.

    Examples
    --------
    >>> conjugate([0.5, 0.5, 0.5, 0.5]).tolist()
    [0.5, -0.5, -0.5, -0.5]
    """
    w, x, y, z = _split(quaternion, 4)
    return _stack(w, -x, -y, -z)


def normalize(quaternion: ValueLike) -> Array:
    """Scale a quaternion to unit length.

    Parameters
    ----------
    quaternion
        Of any length but zero. Shape (..., 4).

    Returns
    -------
    numpy.ndarray or Expression
        The unit quaternion of the same rotation.

    Examples
    --------
    >>> normalize([3, 0, 0, 4]).tolist()
    [0.6, 0.0, 0.0, 0.8]
    """
    return array(quaternion) / _as_column(norm(quaternion))


def quaternion_rate(quaternion: ValueLike, body_rates: ValueLike) -> Array:
    """Return the time derivative ``q (0, w) / 2`` of an attitude, for rates in body axes.

    Parameters
    ----------
    quaternion
        From body to reference axes, scalar first. Shape (..., 4).
    body_rates
        In rad/s, in body axes. Shape (..., 3).

    Returns
    -------
    numpy.ndarray or Expression
        In 1/s. Shape (..., 4).

    Examples
    --------
    >>> quaternion_rate([1, 0, 0, 0], [0, 0, 0.2]).tolist()
    [0.0, 0.0, 0.0, 0.1]
    """
    x, y, z = _split(0.5 * array(body_rates), 3)
    return quaternion_product(quaternion, _stack(0.0, x, y, z))


def rotate(quaternion: ValueLike, vector: ValueLike) -> Array:
    """Turn a vector from body axes into reference axes.

    Parameters
    ----------
    quaternion
        From body to reference axes, scalar first, of any length. Shape (..., 4).
    vector
        In body axes. Shape (..., 3).

    Returns
    -------
    numpy.ndarray or Expression
        The same vector in reference axes.

    Examples
    --------
    After a yaw of 90°, the nose points east.

    >>> rotate([1, 0, 0, 1], [1, 0, 0]).tolist()
    [0.0, 1.0, 0.0]
    """
    q = array(quaternion)
    scalar_part = q[..., :1]
    vector_part = q[..., 1:]
    twice_cross = 2 * cross(vector_part, vector) / _as_column((q * q).sum(axis=-1))
    return array(vector) + scalar_part * twice_cross + cross(vector_part, twice_cross)


def to_matrix(quaternion: ValueLike) -> Array:
    """Return the direction cosines from body to reference axes.

    Parameters
    ----------
    quaternion
        From body to reference axes, scalar first, of any length. Shape (..., 4).

    Returns
    -------
    numpy.ndarray or Expression
        The matrix whose columns are the body axes, in reference axes. Shape (..., 3, 3).

    Examples
    --------
    >>> to_matrix([1, 0, 0, 1]).tolist()  # a yaw of 90°
    [[0.0, -1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 1.0]]
    """
    w, x, y, z = _split(quaternion, 4)
    s = 2 / (w * w + x * x + y * y + z * z)
    entries = _stack(
        1 - s * (y * y + z * z), s * (x * y - w * z), s * (x * z + w * y),
        s * (x * y + w * z), 1 - s * (x * x + z * z), s * (y * z - w * x),
        s * (x * z - w * y), s * (y * z + w * x), 1 - s * (x * x + y * y),
    )  # fmt: skip
    return _as_matrices(entries)


def from_matrix(matrix: ValueLike) -> Array:
    """Return the quaternion of a rotation matrix, by Shepperd's choice of the largest component.

    Parameters
    ----------
    matrix
        Direction cosines from body to reference axes. Shape (..., 3, 3).

    Returns
    -------
    numpy.ndarray or Expression
        The unit quaternion whose scalar, which comes first, is not negative. Shape (..., 4).

    Examples
    --------
    >>> from_matrix([[0, 0, 1], [1, 0, 0], [0, 1, 0]]).tolist()
    [0.5, 0.5, 0.5, 0.5]
    """
    cosines = array(matrix)
    xx, xy, xz = _split(cosines[..., 0, :], 3)
    yx, yy, yz = _split(cosines[..., 1, :], 3)
    zx, zy, zz = _split(cosines[..., 2, :], 3)
    # The rows of 4 q q^T; the one with the largest diagonal entry is the best conditioned.
    rows = [
        _stack(1 + xx + yy + zz, zy - yz, xz - zx, yx - xy),
        _stack(zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx),
        _stack(xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy),
        _stack(yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz),
    ]
    best = rows[0]
    largest: Value = rows[0][..., :1]
    for index in (1, 2, 3):
        diagonal = rows[index][..., index : index + 1]
        best = array(where(diagonal > largest, rows[index], best))
        largest = where(diagonal > largest, diagonal, largest)
    return normalize(where(best[..., :1] < 0, -best, best))


def exponential(rotation_vector: ValueLike) -> Array:
    """Return the quaternion of a turn about a vector by its length. It is smooth at zero.

    Parameters
    ----------
    rotation_vector
        The axis times the angle, in rad. Shape (..., 3).

    Returns
    -------
    numpy.ndarray or Expression
        The unit quaternion, scalar first. Shape (..., 4).

    Examples
    --------
    >>> from math import pi
    >>> exponential([0, 0, 2 * pi / 3]).round(4).tolist()
    [0.5, 0.0, 0.0, 0.866]
    """
    x, y, z = _split(rotation_vector, 3)
    square = x * x + y * y + z * z
    small = square < _SMALL_SQUARE
    angle = sqrt(where(small, 1.0, square))
    scalar = where(small, 1 - square / 8, cos(angle / 2))
    scale = where(small, 0.5 - square / 48, sin(angle / 2) / angle)
    return _stack(scalar, scale * x, scale * y, scale * z)


def error_angle(first: ValueLike, second: ValueLike) -> Value:
    """Return the angle between two attitudes. Unlike an arc cosine, it resolves 1e-16 rad.

    Parameters
    ----------
    first, second
        Quaternions, scalar first, of any length and sign. Shape (..., 4).

    Returns
    -------
    float, numpy.ndarray or Expression
        In rad, within [0, pi].

    Examples
    --------
    >>> print(error_angle([1, 0, 0, 0], [1, 0, 0, 1]).round(4))
    1.5708
    """
    between = quaternion_product(conjugate(first), second)
    return 2 * atan2(norm(between[..., 1:]), absolute(between[..., 0]))


def from_euler(angles: ValueLike, *, axes: Axes = "iso") -> Array:
    """Return the quaternion of yaw, pitch and roll.

    Parameters
    ----------
    angles
        Yaw, pitch and roll, in rad. Shape (..., 3).
    axes
        ``"iso"`` or ``"gost"``.

    Returns
    -------
    numpy.ndarray or Expression
        The unit quaternion from body to reference axes, scalar first. Shape (..., 4).

    Examples
    --------
    >>> from math import pi
    >>> from_euler([pi / 2, 0, pi / 2]).round(6).tolist()
    [0.5, 0.5, 0.5, 0.5]
    """
    halves = _iso_angles(angles, axes) / 2
    cy, cp, cr = _split(cos(halves), 3)
    sy, sp, sr = _split(sin(halves), 3)
    quaternion = _stack(
        cy * cp * cr + sy * sp * sr,
        cy * cp * sr - sy * sp * cr,
        cy * sp * cr + sy * cp * sr,
        sy * cp * cr - cy * sp * sr,
    )
    return from_iso(quaternion, axes=axes)


def to_euler(quaternion: ValueLike, *, axes: Axes = "iso") -> Array:
    """Return the yaw, pitch and roll of a quaternion.

    The angles give the attitude back to round-off, also at and near the poles, where only the sum
    or the difference of yaw and roll is defined. At a pole, roll is zero.

    Parameters
    ----------
    quaternion
        From body to reference axes, scalar first, of any length. Shape (..., 4).
    axes
        ``"iso"`` or ``"gost"``.

    Returns
    -------
    numpy.ndarray or Expression
        In rad: yaw and roll within [-pi, pi], and pitch within [-pi/2, pi/2]. Shape (..., 3).

    Examples
    --------
    >>> import numpy as np
    >>> np.degrees(to_euler([0.5, 0.5, 0.5, 0.5])).round(6).tolist()
    [90.0, 0.0, 90.0]
    """
    w, x, y, z = _split(to_iso(quaternion, axes=axes), 4)
    # As complex numbers, these have the arguments (yaw - roll) / 2 and (yaw + roll) / 2.
    minus = _stack(w + y, z - x)
    plus = _stack(w - y, z + x)
    size_minus = norm(minus)
    size_plus = norm(plus)
    # At a pole one of them vanishes. The other then takes its place, which makes the roll zero.
    a, b = _split(where(_as_column(size_minus) < _POLE * _as_column(size_plus), plus, minus), 2)
    c, d = _split(where(_as_column(size_plus) < _POLE * _as_column(size_minus), minus, plus), 2)
    yaw = atan2(a * d + b * c, a * c - b * d)
    pitch = atan2(2 * (w * y - x * z), size_minus * size_plus)
    roll = atan2(a * d - b * c, a * c + b * d)
    return _iso_angles(_stack(yaw, pitch, roll), axes)


def rates_from_euler(angles: ValueLike, angle_rates: ValueLike, *, axes: Axes = "iso") -> Array:
    """Return the body rates, given yaw, pitch and roll and their time derivatives.

    Parameters
    ----------
    angles
        Yaw, pitch and roll, in rad. Shape (..., 3).
    angle_rates
        Their time derivatives, in rad/s. Shape (..., 3).
    axes
        ``"iso"`` or ``"gost"``.

    Returns
    -------
    numpy.ndarray or Expression
        In rad/s, about the body's x, y and z. Shape (..., 3).

    Examples
    --------
    >>> rates_from_euler([0, 0, 0], [0.1, 0.2, 0.3]).tolist()
    [0.3, 0.2, 0.1]
    """
    _, pitch, roll = _split(angles, 3)
    yaw_rate, pitch_rate, roll_rate = _split(_iso_angles(angle_rates, axes), 3)
    rates = _stack(
        roll_rate - yaw_rate * sin(pitch),
        pitch_rate * cos(roll) + yaw_rate * cos(pitch) * sin(roll),
        yaw_rate * cos(pitch) * cos(roll) - pitch_rate * sin(roll),
    )
    return from_iso(rates, axes=axes)


def euler_rates(angles: ValueLike, body_rates: ValueLike, *, axes: Axes = "iso") -> Array:
    """Return the time derivatives of yaw, pitch and roll.

    Parameters
    ----------
    angles
        Yaw, pitch and roll, in rad. Shape (..., 3).
    body_rates
        In rad/s, in body axes. Shape (..., 3).
    axes
        ``"iso"`` or ``"gost"``.

    Returns
    -------
    numpy.ndarray or Expression
        In rad/s. Those of yaw and roll are infinite at a pitch of 90°. Shape (..., 3).

    Examples
    --------
    >>> euler_rates([0, 0, 0], [0.3, 0.2, 0.1]).tolist()
    [0.1, 0.2, 0.3]
    """
    _, pitch, roll = _split(angles, 3)
    p, q, r = _split(to_iso(body_rates, axes=axes), 3)
    yaw_rate = (q * sin(roll) + r * cos(roll)) / cos(pitch)
    pitch_rate = q * cos(roll) - r * sin(roll)
    roll_rate = p + yaw_rate * sin(pitch)
    return _iso_angles(_stack(yaw_rate, pitch_rate, roll_rate), axes)


def cross_matrix(vector: ValueLike) -> Array:
    """Return the matrix whose product with ``b`` is ``cross(vector, b)``.

    Parameters
    ----------
    vector
        In any axes. Shape (..., 3).

    Returns
    -------
    numpy.ndarray or Expression
        The skew-symmetric matrix, in the same axes. Shape (..., 3, 3).

    Examples
    --------
    >>> cross_matrix([1, 2, 3]).tolist()
    [[0.0, -3.0, 2.0], [3.0, 0.0, -1.0], [-2.0, 1.0, 0.0]]
    """
    x, y, z = _split(vector, 3)
    return _as_matrices(_stack(0.0, -z, y, z, 0.0, -x, -y, x, 0.0))


def to_iso(value: ValueLike, *, axes: Axes) -> Array:
    """Rewrite a vector or a quaternion, given in ``axes``, in ISO axes.

    Parameters
    ----------
    value
        A vector, of shape (..., 3); or a quaternion with the scalar first, of shape (..., 4).
    axes
        Those that it is given in: ``"iso"`` or ``"gost"``.

    Returns
    -------
    numpy.ndarray or Expression
        The same in ISO axes.

    Examples
    --------
    >>> to_iso([1, 2, 3], axes="gost").tolist()
    [1.0, 3.0, -2.0]
    """
    if _is_iso(axes):
        return array(value)
    *unchanged, y, z = _split(value, 3, 4)
    return _stack(*unchanged, z, -y)


def from_iso(value: ValueLike, *, axes: Axes) -> Array:
    """Rewrite a vector or a quaternion, given in ISO axes, in ``axes``.

    Parameters
    ----------
    value
        A vector, of shape (..., 3); or a quaternion with the scalar first, of shape (..., 4).
    axes
        Those wanted: ``"iso"`` or ``"gost"``.

    Returns
    -------
    numpy.ndarray or Expression
        The same in those axes.

    Examples
    --------
    >>> from_iso([1, 3, -2], axes="gost").tolist()
    [1.0, 2.0, 3.0]
    """
    if _is_iso(axes):
        return array(value)
    *unchanged, y, z = _split(value, 3, 4)
    return _stack(*unchanged, -z, y)


def _iso_angles(angles: ValueLike, axes: Axes) -> Array:
    """Convert Euler angles to or from ISO's: only the sense of yaw differs."""
    yaw, pitch, roll = _split(angles, 3)
    return _stack(yaw if _is_iso(axes) else -yaw, pitch, roll)


def _is_iso(axes: Axes) -> bool:
    if axes not in ("iso", "gost"):
        raise unknown_name("system of axes", axes, ("iso", "gost"))
    return axes == "iso"


def _split(value: ValueLike, *sizes: int) -> list[Array]:
    """Return the components along the last axis, whose length must be one of ``sizes``."""
    value = array(value)
    if not value.ndim or value.shape[-1] not in sizes:
        raise InputError(
            f"Expected {' or '.join(map(str, sizes))} components along the last axis, "
            f"not the shape {value.shape}."
        )
    return [value[..., index] for index in range(value.shape[-1])]


def _stack(*components: Value) -> Array:
    """Join components along a new last axis."""
    if is_symbolic(components):
        return array(components)
    # Each component stays contiguous in memory, which makes the next operation on it faster.
    shape = np.broadcast(*cast("tuple[FloatArray, ...]", components)).shape
    stacked = np.empty((*shape, len(components)), order="F")
    for index, component in enumerate(components):
        stacked[..., index] = component
    return stacked


def _as_column(scalars: Value) -> Array:
    """Add a last axis, so that each scalar goes with all the components of its vector."""
    return array(scalars)[..., None]


def _as_matrices(entries: Array) -> Array:
    """Fold nine entries along the last axis, row by row."""
    return entries.reshape((*entries.shape[:-1], 3, 3))
