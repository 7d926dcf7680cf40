"""Reads a table of aerodynamic coefficients or thrust from CSV."""

import itertools
import math
import re
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phugoid.aircraft import SURFACES, CoefficientTable, read_term
from phugoid.errors import InputError
from phugoid.files.table import DelimitedTable, TableColumn, read_table
from phugoid.files.text import MEGABYTE, FileName
from phugoid.math import FloatArray
from phugoid.schema.units import convert, unit_of_key

__all__ = ["read_coefficients"]

MAX_BYTES = 64 * MEGABYTE

# What the column of each axis may be called.
_AXIS_NAMES: dict[str, tuple[str, ...]] = {
    "alpha_deg": ("alpha", "α", "aoa", "angle of attack"),
    "beta_deg": ("beta", "β", "sideslip"),
    "mach": ("mach", "mach number"),
    "altitude_m": ("altitude", "alt", "height"),
    "airspeed_m_s": ("airspeed", "speed", "tas"),
    **{f"{x}_deg": (x, f"d{x[0]}", f"delta {x[0]}", f"δ{x[0]}") for x in SURFACES},
}
_LATERAL_AXES = {"beta_deg", "aileron_deg", "rudder_deg"}
# Any other column that is not understood is refused, since it may be a misspelt coefficient.
_IGNORED = re.compile(r"(remarks?|notes?|comments?|source|run|index|l/d|cl/cd)?", re.IGNORECASE)
_THRUST = re.compile(
    r"(?P<setting>max|maximum|idle|)[ _]*thrust[ _(\[]*(?P<unit>\w*)[)\]]?", re.IGNORECASE
)
_START_OF_UNIT = re.compile(r"\s*[(\[]|[ _](?=per[ _])")
_PER_ANGLE = re.compile(r"(?:1 ?/|per|/) ?(?P<unit>rad|deg)\w*", re.IGNORECASE)
_DIMENSIONLESS = ("-", "–", "nd", "1")
# Derivatives by these can be given per degree.
_ANGLES = ("alpha", "beta", *SURFACES)


class _ColumnMeaning(NamedTuple):
    key: str  # in `CoefficientTable.values`
    factor: float  # to SI units and radians


def read_coefficients(
    file: FileName, *, interpolation: Literal["linear", "smooth"] = "linear"
) -> CoefficientTable:
    """Read a table with one row for each point of a full grid, in any order.

    Parameters
    ----------
    file
        A table of at most 64 MB. The axes are columns such as ``alpha (deg)``, ``mach`` or
        ``elevator_deg``. Each of the others is a term (``CL``, ``Cm_q``, ``Cn_beta (1/deg)``),
        ``thrust (N)`` or ``idle thrust (N)``. Derivatives are per radian unless a heading says.
    interpolation
        Between the points: ``"linear"``, or ``"smooth"`` for a cubic spline.

    Returns
    -------
    CoefficientTable
        With derivatives per radian and thrust in N, for the ``tables`` of a `Vehicle`.

    Raises
    ------
    InputError
        If a column is not understood, or a point of the grid is missing or given twice.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("polar.csv").write_text("alpha (deg),CL,CD\\n10,1.1,0.09\\n0,0.2,0.03\\n")
    >>> polar = read_coefficients("polar.csv")
    >>> polar.axes, polar.values["CL"]
    ({'alpha_deg': [0.0, 10.0]}, [0.2, 1.1])
    """
    table = read_table(file, limit=MAX_BYTES)
    axes = {key: column for key, names in _AXIS_NAMES.items() if (column := table.find(*names))}
    others = [
        column
        for column in table.columns
        if column not in axes.values() and not _IGNORED.fullmatch(column.heading)
    ]
    if not axes or not others:
        raise InputError(
            f"{file} needs a column for each axis, such as 'alpha (deg)' or 'mach', and one for "
            f"each coefficient, such as 'CL'. {table.describe()}"
        )
    meanings = _meanings(table, others, has_lateral_axis=not _LATERAL_AXES.isdisjoint(axes))
    table.load([*axes.values(), *others])
    coordinates = {key: table.numbers(column, unit_of_key(key)) for key, column in axes.items()}
    order = _order_of_rows(table, coordinates)
    points = _grid_points(table, coordinates)
    values = {
        meaning.key: (table.numbers(column) * meaning.factor)[order].tolist()
        for column, meaning in meanings.items()
    }
    try:
        return CoefficientTable(axes=points, values=values, interpolation=interpolation)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _meanings(
    table: DelimitedTable, columns: list[TableColumn], *, has_lateral_axis: bool
) -> dict[TableColumn, _ColumnMeaning]:
    is_lateral = has_lateral_axis or any(column.is_called("CY", "Cn") for column in columns)
    meanings = {}
    for column in columns:
        try:
            meanings[column] = _as_thrust(column) or _as_term(column, is_lateral)
        except InputError as error:
            raise InputError(f"{table.file}, column {column.heading!r:.60}: {error}") from None
    keys = {meaning.key for meaning in meanings.values()}
    if len(keys) < len(columns):
        raise InputError(f"{table.file} has two columns for one coefficient. {table.describe()}")
    if "Cl" in keys and not is_lateral and keys.isdisjoint({"CL", "CZ"}):
        raise InputError(
            f"{table.file}: Cl is the rolling moment, but nothing else here is lateral. If it is "
            "lift, write CL; if not, add a column Cn."
        )
    return meanings


def _as_thrust(column: TableColumn) -> _ColumnMeaning | None:
    heading = _THRUST.fullmatch(column.heading)
    if heading is None:
        return None
    try:
        factor = convert(1.0, heading["unit"] or column.unit or "", "N")
    except InputError:
        raise InputError("thrust needs its unit, as in 'thrust (N)' or kN or lbf.") from None
    is_idle = heading["setting"].lower() == "idle"
    return _ColumnMeaning("idle_thrust_N" if is_idle else "max_thrust_N", factor)


def _as_term(column: TableColumn, is_lateral: bool) -> _ColumnMeaning:
    # Letter case tells CL from Cl, so the heading is read and not the column's name.
    name, *after = _START_OF_UNIT.split(column.heading, maxsplit=1)
    unit = after[0].strip(" )]").replace("_", " ") if after else column.unit
    name = re.sub(r"^C_", "C", name.replace(" ", "_"))
    if name == "cl" and not is_lateral:
        name = "CL"
    try:
        term = read_term(name)
    except InputError as error:
        raise InputError(f"{error} Or remove the column.") from None
    key = "_".join(term).removesuffix("_0")
    if unit is None or unit in _DIMENSIONLESS:
        return _ColumnMeaning(key, 1.0)
    per_angle = _PER_ANGLE.fullmatch(unit)
    if per_angle and per_angle["unit"].lower() == "rad":
        return _ColumnMeaning(key, 1.0)
    if per_angle and term.variable in _ANGLES:
        return _ColumnMeaning(key, 180 / math.pi)
    raise InputError(f"{unit!r:.40} is not a unit for this term. Give it per radian.")


def _order_of_rows(table: DelimitedTable, coordinates: dict[str, FloatArray]) -> NDArray[np.intp]:
    """Sort the rows with the last axis changing fastest, and refuse a point that comes twice."""
    points = np.column_stack(list(coordinates.values()))
    order = np.lexsort(points.T[::-1])
    repeats = np.flatnonzero((np.diff(points[order], axis=0) == 0).all(axis=1))
    if repeats.size:
        first = order[repeats[0]]
        second = order[repeats[0] + 1]
        raise table.error(second, f"this point is on line {table.lines[first]} too. Keep one.")
    return order


def _grid_points(
    table: DelimitedTable, coordinates: dict[str, FloatArray]
) -> dict[str, list[float]]:
    """Return the axes that have several points, and refuse a grid that is not full."""
    axes = {key: np.unique(values).tolist() for key, values in coordinates.items()}
    if math.prod(map(len, axes.values())) != len(table):
        present = set(zip(*coordinates.values(), strict=True))
        absent = next(point for point in itertools.product(*axes.values()) if point not in present)
        where = ", ".join(f"{key} = {value:g}" for key, value in zip(axes, absent, strict=True))
        raise InputError(
            f"{table.file} has no row for {where}. Give one for every combination of the axes' "
            "values, or split the table into several."
        )
    if len(table) < 2:
        raise InputError(f"{table.file} has only one row. A table needs two or more.")
    return {key: points for key, points in axes.items() if len(points) > 1}
