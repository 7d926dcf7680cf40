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

from typing import Literal, TypeAlias

import numpy as np

from phugoid.errors import InputError, unknown_name
from phugoid.math import (
    Value,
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

# Nearer to a pole than this (in radians), only rounding tells yaw from roll.
_POLE = 1e-14
# Below this squared angle, two terms of the series of the exponential are exact to rounding.
_SMALL_SQUARE = 1e-8


def quaternion_product(left: Value, right: Value) -> Value:
    """Hamilton product: the attitude ``left``, then the turn ``right`` in its body axes."""
    return _stack(*hamilton(_split(left, 4), _split(right, 4)))


def hamilton(left: Value, right: Value) -> tuple[Value, Value, Value, Value]:
    """`quaternion_product` on four separate components, in a form that Numba can compile."""
    a, b, c, d = left
    w, x, y, z = right
    return (
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    )


def conjugate(quaternion: Value) -> Value:
    """The opposite rotation."""
    w, x, y, z = _split(quaternion, 4)
    return _stack(w, -x, -y, -z)


def normalize(quaternion: Value) -> Value:
    """Scale a quaternion to unit length."""
    return array(quaternion) / norm(quaternion)[..., None]


def quaternion_rate(quaternion: Value, body_rates: Value) -> Value:
    """Time derivative ``q (0, w) / 2`` of an attitude, for rates in body axes."""
    return quaternion_product(quaternion, _stack(0.0, *_split(0.5 * array(body_rates), 3)))


def rotate(quaternion: Value, vector: Value) -> Value:
    """Turn a vector from body axes into reference axes. The quaternion may have any length."""
    q = array(quaternion)
    twice = 2 * cross(q[..., 1:], vector) / (q * q).sum(axis=-1)[..., None]
    return array(vector) + q[..., :1] * twice + cross(q[..., 1:], twice)


def to_matrix(quaternion: Value) -> Value:
    """Direction cosines from body to reference axes. The quaternion may have any length."""
    w, x, y, z = _split(quaternion, 4)
    s = 2 / (w * w + x * x + y * y + z * z)
    entries = _stack(
        1 - s * (y * y + z * z), s * (x * y - w * z), s * (x * z + w * y),
        s * (x * y + w * z), 1 - s * (x * x + z * z), s * (y * z - w * x),
        s * (x * z - w * y), s * (y * z + w * x), 1 - s * (x * x + y * y),
    )  # fmt: skip
    return entries.reshape(*entries.shape[:-1], 3, 3)


def from_matrix(matrix: Value) -> Value:
    """Unit quaternion of a rotation matrix, by Shepperd's choice of the largest component."""
    m = array(matrix)
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = (_split(m[..., row, :], 3) for row in range(3))
    # The rows of 4 q q^T; the one with the largest diagonal entry is the best conditioned.
    rows = [
        _stack(1 + xx + yy + zz, zy - yz, xz - zx, yx - xy),
        _stack(zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx),
        _stack(xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy),
        _stack(yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz),
    ]
    best, largest = rows[0], rows[0][..., :1]
    for index in (1, 2, 3):
        diagonal = rows[index][..., index : index + 1]
        best = where(diagonal > largest, rows[index], best)
        largest = where(diagonal > largest, diagonal, largest)
    return normalize(where(best[..., :1] < 0, -best, best))


def exponential(rotation_vector: Value) -> Value:
    """Quaternion of a turn about a vector by its length. It is smooth at zero."""
    x, y, z = _split(rotation_vector, 3)
    square = x * x + y * y + z * z
    small = square < _SMALL_SQUARE
    angle = sqrt(where(small, 1.0, square))
    scale = where(small, 0.5 - square / 48, sin(angle / 2) / angle)
    return _stack(where(small, 1 - square / 8, cos(angle / 2)), scale * x, scale * y, scale * z)


def error_angle(first: Value, second: Value) -> Value:
    """Angle between two attitudes, in [0, pi]. Unlike an arc cosine, it resolves 1e-16 rad."""
    between = quaternion_product(conjugate(first), second)
    return 2 * atan2(norm(between[..., 1:]), absolute(between[..., 0]))


def from_euler(angles: Value, *, axes: Axes = "iso") -> Value:
    """Unit quaternion of yaw, pitch and roll."""
    half = _iso_angles(angles, axes) / 2
    (cy, cp, cr), (sy, sp, sr) = _split(cos(half), 3), _split(sin(half), 3)
    quaternion = _stack(
        cy * cp * cr + sy * sp * sr,
        cy * cp * sr - sy * sp * cr,
        cy * sp * cr + sy * cp * sr,
        sy * cp * cr - cy * sp * sr,
    )
    return from_iso(quaternion, axes=axes)


def to_euler(quaternion: Value, *, axes: Axes = "iso") -> Value:
    """Yaw and roll in [-pi, pi] and pitch in [-pi/2, pi/2]. The quaternion may have any length.

    The angles give the attitude back to rounding, also at and near the poles, where only the sum
    or the difference of yaw and roll is defined. At a pole, roll is zero.
    """
    w, x, y, z = _split(to_iso(quaternion, axes=axes), 4)
    # As complex numbers, these have the arguments (yaw - roll) / 2 and (yaw + roll) / 2.
    minus, plus = _stack(w + y, z - x), _stack(w - y, z + x)
    size_minus, size_plus = norm(minus), norm(plus)
    a, b = _split(where((size_minus < _POLE * size_plus)[..., None], plus, minus), 2)
    c, d = _split(where((size_plus < _POLE * size_minus)[..., None], minus, plus), 2)
    angles = _stack(
        atan2(a * d + b * c, a * c - b * d),
        atan2(2 * (w * y - x * z), size_minus * size_plus),
        atan2(a * d - b * c, a * c + b * d),
    )
    return _iso_angles(angles, axes)


def rates_from_euler(angles: Value, angle_rates: Value, *, axes: Axes = "iso") -> Value:
    """Body rates, given yaw, pitch and roll and their time derivatives."""
    _, pitch, roll = _split(angles, 3)
    yaw_rate, pitch_rate, roll_rate = _split(_iso_angles(angle_rates, axes), 3)
    rates = _stack(
        roll_rate - yaw_rate * sin(pitch),
        pitch_rate * cos(roll) + yaw_rate * cos(pitch) * sin(roll),
        yaw_rate * cos(pitch) * cos(roll) - pitch_rate * sin(roll),
    )
    return from_iso(rates, axes=axes)


def euler_rates(angles: Value, body_rates: Value, *, axes: Axes = "iso") -> Value:
    """Time derivatives of yaw, pitch and roll. They are infinite at a pitch of 90 degrees."""
    _, pitch, roll = _split(angles, 3)
    p, q, r = _split(to_iso(body_rates, axes=axes), 3)
    yaw_rate = (q * sin(roll) + r * cos(roll)) / cos(pitch)
    rates = _stack(yaw_rate, q * cos(roll) - r * sin(roll), p + yaw_rate * sin(pitch))
    return _iso_angles(rates, axes)


def cross_matrix(vector: Value) -> Value:
    """The matrix whose product with ``b`` is ``cross(vector, b)``."""
    x, y, z = _split(vector, 3)
    entries = _stack(0.0, -z, y, z, 0.0, -x, -y, x, 0.0)
    return entries.reshape(*entries.shape[:-1], 3, 3)


def to_iso(value: Value, *, axes: Axes) -> Value:
    """Rewrite a vector or a quaternion, given in ``axes``, in ISO axes."""
    if _is_iso(axes):
        return array(value)
    *same, y, z = _split(value, 3, 4)
    return _stack(*same, z, -y)


def from_iso(value: Value, *, axes: Axes) -> Value:
    """Rewrite a vector or a quaternion, given in ISO axes, in ``axes``."""
    if _is_iso(axes):
        return array(value)
    *same, y, z = _split(value, 3, 4)
    return _stack(*same, -z, y)


def _iso_angles(angles: Value, axes: Axes) -> Value:
    """Convert Euler angles to or from ISO's: only the sense of yaw differs."""
    yaw, pitch, roll = _split(angles, 3)
    return _stack(yaw if _is_iso(axes) else -yaw, pitch, roll)


def _is_iso(axes: Axes) -> bool:
    if axes not in ("iso", "gost"):
        raise unknown_name("system of axes", axes, ("iso", "gost"))
    return axes == "iso"


def _split(value: Value, *sizes: int) -> list[Value]:
    value = array(value)
    if not value.ndim or value.shape[-1] not in sizes:
        raise InputError(
            f"Expected {' or '.join(map(str, sizes))} components along the last axis, "
            f"not the shape {value.shape}."
        )
    return [value[..., index] for index in range(value.shape[-1])]


def _stack(*components: Value) -> Value:
    if is_symbolic(components):
        return array(components)
    # Each component stays contiguous in memory, which makes the next operation on it faster.
    stacked = np.empty((*np.broadcast(*components).shape, len(components)), order="F")
    for index, component in enumerate(components):
        stacked[..., index] = component
    return stacked
