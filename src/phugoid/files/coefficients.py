"""Reads a table of aerodynamic coefficients or thrust from CSV."""

import itertools
import math
import re
from typing import Literal

import numpy as np

from phugoid.aircraft import SURFACES, CoefficientTable, read_term
from phugoid.errors import InputError
from phugoid.files.table import Column, Table, read_table
from phugoid.files.text import MEGABYTE, FileName
from phugoid.math import FloatArray
from phugoid.schema.units import convert

__all__ = ["read_coefficients"]

MAX_BYTES = 64 * MEGABYTE

# For each axis, its unit and the names of its column.
_AXES: dict[str, tuple[str | None, tuple[str, ...]]] = {
    "alpha_deg": ("deg", ("alpha", "α", "aoa", "angle of attack")),
    "beta_deg": ("deg", ("beta", "β", "sideslip")),
    "mach": (None, ("mach", "mach number")),
    "altitude_m": ("m", ("altitude", "alt", "height")),
    "airspeed_m_s": ("m/s", ("airspeed", "speed", "tas")),
    **{f"{x}_deg": ("deg", (x, f"d{x[0]}", f"delta {x[0]}", f"δ{x[0]}")) for x in SURFACES},
}
_SIDEWAYS = {"beta_deg", "aileron_deg", "rudder_deg"}
# Any other column that is not understood is refused, since it may be a misspelt coefficient.
_ASIDE = re.compile(r"(remarks?|notes?|comments?|source|run|index|l/d|cl/cd)?", re.I)
_THRUST = re.compile(r"(max|maximum|idle)?[ _]*thrust[ _(\[]*(\w*)[)\]]?", re.I)
_FORCES = {"n": "N", "kn": "kN", "lbf": "lbf", "lb": "lbf", "kgf": "kgf"}
_PER = re.compile(r"(?:1 ?/|per|/) ?(rad|deg)\w*", re.I)
_PLAIN = ("-", "–", "nd", "1")
# Derivatives that are by an angle, and so can be given per degree.
_BY_AN_ANGLE = ("alpha", "beta", *SURFACES)


def read_coefficients(
    file: FileName, *, interpolation: Literal["linear", "smooth"] = "linear"
) -> CoefficientTable:
    """Read a table with one row for each point of a full grid, in any order.

    The axes are columns such as ``alpha (deg)``, ``mach`` or ``elevator_deg``. Each of the others
    is a term (``CL``, ``Cm_q``, ``Cn_beta (1/deg)``), ``thrust (N)`` or ``idle thrust (N)``.
    """
    table = read_table(file, limit=MAX_BYTES)
    found = {key: table.find(*names) for key, (_, names) in _AXES.items()}
    axes = {key: column for key, column in found.items() if column is not None}
    others = [
        x for x in table.columns if x not in axes.values() and not _ASIDE.fullmatch(x.heading)
    ]
    if not axes or not others:
        raise InputError(
            f"{file} needs a column for each axis, such as 'alpha (deg)' or 'mach', and one for "
            f"each coefficient, such as 'CL'. {table.describe()}"
        )
    sideways = axes.keys() & _SIDEWAYS or any(x.is_called(y) for x in others for y in ("CY", "Cn"))
    meanings = [_meaning(table, column, bool(sideways)) for column in others]
    names = {key for key, _ in meanings}
    if len(names) < len(others):
        raise InputError(f"{file} has two columns for one coefficient. {table.describe()}")
    if "Cl" in names and not (sideways or names & {"CL", "CZ"}):
        raise InputError(
            f"{file}: Cl is the rolling moment, but nothing else here is lateral. If it is lift, "
            "write CL; if not, add a column Cn."
        )
    table.load([*axes.values(), *others])
    coordinates = {key: table.numbers(column, _AXES[key][0]) for key, column in axes.items()}
    points, order = _grid(table, coordinates)
    values = {
        key: (table.numbers(column) * factor)[order].tolist()
        for column, (key, factor) in zip(others, meanings, strict=True)
    }
    try:
        return CoefficientTable(axes=points, values=values, interpolation=interpolation)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _meaning(table: Table, column: Column, sideways: bool) -> tuple[str, float]:
    """Return the key of a column of values, and the factor to SI units and radians."""
    place = f"{table.file}, column {column.heading!r:.60}"
    if thrust := _THRUST.fullmatch(column.heading):
        if (unit := _FORCES.get((thrust[2] or column.unit or "").lower())) is None:
            raise InputError(f"{place}: thrust needs its unit, as in 'thrust (N)' or kN or lbf.")
        key = "idle_thrust_N" if (thrust[1] or "").lower() == "idle" else "max_thrust_N"
        return key, float(convert(1.0, unit, "N"))
    name, *rest = re.split(r"\s*[(\[]|[ _](?=per[ _])", column.heading, maxsplit=1)
    unit = rest[0].strip(" )]").replace("_", " ") if rest else column.unit or "-"
    name = re.sub(r"^C_", "C", name.replace(" ", "_"))
    try:
        term = read_term("CL" if name == "cl" and not sideways else name)
    except InputError as error:
        raise InputError(f"{place}: {error} Or remove the column.") from None
    per = _PER.fullmatch(unit)
    per_degree = per is not None and per[1].lower() == "deg"
    if not (per or unit in _PLAIN) or (per_degree and term.variable not in _BY_AN_ANGLE):
        raise InputError(f"{place}: {unit!r:.40} is not a unit for this term. Give it per radian.")
    return "_".join(term).removesuffix("_0"), 180 / math.pi if per_degree else 1.0


def _grid(
    table: Table, coordinates: dict[str, FloatArray]
) -> tuple[dict[str, list[float]], np.ndarray]:
    """Return the axes that have several points, and the rows in order with the last fastest."""
    axes = {key: np.unique(values) for key, values in coordinates.items()}
    rows = np.column_stack(list(coordinates.values()))
    order = np.lexsort(rows.T[::-1])
    if (same := np.flatnonzero((np.diff(rows[order], axis=0) == 0).all(axis=1))).size:
        first, second = order[same[0]], order[same[0] + 1]
        raise table.error(second, f"this point is on line {table.lines[first]} too. Keep one.")
    shape = tuple(map(len, axes.values()))
    if math.prod(shape) != len(rows):
        present = set(map(tuple, rows.tolist()))
        grid = itertools.product(*(points.tolist() for points in axes.values()))
        absent = next(point for point in grid if point not in present)
        where = ", ".join(f"{key} = {x:g}" for key, x in zip(axes, absent, strict=True))
        raise InputError(
            f"{table.file} has no row for {where}. Give one for every combination of the axes' "
            "values, or split the table into several."
        )
    if max(shape) < 2:
        raise InputError(f"{table.file} has only one row. A table needs two or more.")
    return {key: points.tolist() for key, points in axes.items() if len(points) > 1}, order
