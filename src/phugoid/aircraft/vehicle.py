"""`Vehicle`: mass, geometry, aerodynamics, engine and control surfaces."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from phugoid.aircraft.terms import AXES, THRUST_COLUMNS, AeroTerm, check_terms, read_term
from phugoid.errors import InputError, unknown_name
from phugoid.math import Array, FloatArray, Value, ValueLike, array
from phugoid.schema import NonNegative, Positive, Section, Vector2, Vector3

MOST_AXES = 5
MOST_TABLE_VALUES = 2_000_000


class Surface(Section):
    """The travel of a control surface, and its actuator: a first-order lag with a top rate.

    Parameters
    ----------
    limits_deg
        The least and the greatest deflection; by default 30° either way.
    lag_s
        The actuator's time constant. Without it, the surface follows its command at once.
    rate_deg_s
        The actuator's top rate. It needs ``lag_s``.

    Examples
    --------
    >>> Surface(limits_deg=[-25, 20], lag_s="50 ms").lag_s
    0.05
    """

    limits_deg: Vector2 = Field(default_factory=lambda: [-30.0, 30.0])
    lag_s: Positive | None = None
    rate_deg_s: Positive | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.limits_deg[0] < self.limits_deg[1]:
            raise InputError("limits_deg must rise, as in [-25, 25].")
        if self.rate_deg_s is not None and self.lag_s is None:
            raise InputError("rate_deg_s needs the actuator's lag too. Add lag_s, such as 0.05.")
        return self


class Engine(Section):
    """Thrust, in proportion to a throttle from 0 to 1.

    Parameters
    ----------
    max_thrust_N
        At rest and at the reference density. A table may give it instead.
    density_exponent
        Thrust follows the ratio of the density to the reference one to this power. By default it
        does not depend on the density.
    reference_density_kg_m3
        By default the standard one at sea level.
    zero_thrust_speed_m_s
        As with a fixed-pitch propeller, thrust falls in a straight line to nothing at this speed.
    angle_deg, position_m
        The thrust line: upwards from body x, and through a point given from the centre of mass.
    lag_s
        Of thrust behind the throttle.
    fuel_consumption_kg_N_s
        The fuel flow for each newton of thrust. Only a point mass grows lighter.

    Examples
    --------
    >>> propeller = Engine(max_thrust_N="10 lbf", density_exponent=1, zero_thrust_speed_m_s=52)
    >>> round(propeller.max_thrust_N, 2)
    44.48
    """

    max_thrust_N: NonNegative | None = None
    density_exponent: NonNegative | None = None
    reference_density_kg_m3: Positive = 1.225
    zero_thrust_speed_m_s: Positive | None = None
    angle_deg: float = 0.0
    position_m: Vector3 | None = None
    lag_s: Positive | None = None
    fuel_consumption_kg_N_s: NonNegative = 0.0


class CoefficientTable(Section):
    """Aerodynamic terms or thrust on a grid. Beyond the grid, the edge values hold.

    Parameters
    ----------
    axes
        Rising breakpoints by key: ``alpha_deg``, ``beta_deg``, ``mach``, ``altitude_m``,
        ``airspeed_m_s``, ``elevator_deg``, ``aileron_deg``, ``rudder_deg`` or ``flap_deg``. There
        may be five.
    values
        By term (``CL``, ``Cm_q``, ...; per radian), ``max_thrust_N`` or ``idle_thrust_N``: nested
        lists in the order of the axes, or one list with the last axis fastest.
    interpolation
        ``"linear"``, or ``"smooth"`` for a cubic spline.

    Examples
    --------
    >>> polar = CoefficientTable(
    ...     axes={"alpha_deg": [0, 10], "mach": [0.2, 0.6]},
    ...     values={"CL": [[0.25, 0.30], [1.15, 1.35]]},
    ... )
    >>> polar.values["CL"][1][0]  # at 10° and Mach 0.2
    1.15
    """

    axes: dict[str, list[float]] = Field(min_length=1, max_length=MOST_AXES)
    values: dict[str, list[float] | list[list[float]] | list[list[list[float]]]] = Field(
        min_length=1
    )
    interpolation: Literal["linear", "smooth"] = "linear"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key, points in self.axes.items():
            if key not in AXES:
                raise unknown_name("axis", key, AXES)
            if len(points) < 2 or min(np.diff(points)) <= 0:
                raise InputError(f"the axis {key} needs two or more numbers, in rising order.")
        shape = _grid_shape(self)
        if math.prod(shape) * len(self.values) > MOST_TABLE_VALUES:
            raise InputError(f"a table may hold {MOST_TABLE_VALUES} values. Use a coarser grid.")
        self._check_slopes()
        for key, values in self.values.items():
            if np.array(values, dtype=object).shape not in (shape, (math.prod(shape),)):
                raise InputError(
                    f"{key} needs {' by '.join(map(str, shape))} values, one for each point of "
                    f"{' by '.join(self.axes)}."
                )
        return self

    def _check_slopes(self) -> None:
        """Refuse a slope along an axis beside the coefficient itself, as CL_alpha beside CL."""
        key_of = check_terms(key for key in self.values if key not in THRUST_COLUMNS)
        variables = {AXES[key].name for key in self.axes}
        for term, key in key_of.items():
            whole = key_of.get(AeroTerm(term.coefficient, "0"))
            if whole and term.variable in variables:
                raise InputError(
                    f"{whole!r} already varies with {term.variable}, so {key!r} would add its "
                    "slope a second time. Remove one."
                )


def _grid_shape(table: CoefficientTable) -> tuple[int, ...]:
    return tuple(len(points) for points in table.axes.values())


def table_grid(table: CoefficientTable) -> FloatArray:
    """Return a table's values with one dimension for each axis, and the terms along the last."""
    shape = _grid_shape(table)
    return np.stack([np.reshape(values, shape) for values in table.values.values()], axis=-1)


class Vehicle(Section):
    """An aircraft, or any other body in the air. Body axes are x forward, y right and z down.

    What ``coefficients``, ``tables`` and ``loads`` give is added up. All but the mass may be left
    out, as long as nothing uses it.

    Parameters
    ----------
    name
        For reports and messages.
    mass_kg
        At the start, with the fuel.
    inertia_kg_m2
        ``[Ixx, Iyy, Izz]``, ``[Ixx, Iyy, Izz, Ixz]`` with Ixz the integral of x z dm, or the whole
        tensor, which holds -Ixz. A point mass needs none.
    area_m2, span_m, chord_m
        The reference sizes of the coefficients: the span for roll and yaw, the chord for pitch.
    centre_of_mass_m
        From the point that the moment coefficients refer to.
    coefficients
        Stability derivatives by name, per radian. ``CL``, ``CD``, ``CX``, ``CY``, ``CZ``, ``Cl``,
        ``Cm`` or ``Cn`` is followed by ``_0``, ``_alpha``, ``_alpha2``, ``_alpha3``, ``_beta``,
        ``_beta2``, ``_mach``, ``_u``, ``_p``, ``_q``, ``_r``, ``_alphadot``, ``_de``, ``_da``,
        ``_dr`` or ``_df``; ``CD_CL2`` is induced drag. Rates are scaled by span or chord over 2V.
    reference_airspeed_m_s
        V0 in u = (V - V0) / V0.
    tables
        Each a `CoefficientTable`.
    loads
        A function of an `Airflow` that returns coefficients by name (``"CL"``, ``"Cm"``, ...), and
        perhaps ``"thrust"`` (N; along body x, or a vector) and ``"thrust_moment"`` (N m, about the
        centre of mass). It is called once, with expressions.
    engine
        An `Engine`. Without thrust the vehicle glides or falls.
    fuel_kg
        The part of the mass that a point mass can burn.
    elevator, aileron, rudder, flap
        Each a `Surface`. By default it follows at once, up to 30° either way, or 60° for the flap.
    alpha_range_deg, beta_range_deg
        Where the aerodynamics holds. By default the range of the tables, or else 20° either way.
    lift_coefficient_range
        The same for a point mass that has only a polar.
    max_airspeed_m_s, max_mach, max_dynamic_pressure_Pa
        Limits that an envelope respects and that a flight reports on. The airspeed is the true one,
        and the Mach number its ratio to the speed of sound.

    Examples
    --------
    A glider whose best ratio of lift to drag is 1 / (2 √(0.02 × 0.02)) = 25:

    >>> from phugoid.aircraft import Earth, Steady, point_mass, trim_flight
    >>> glider = Vehicle(mass_kg=400, area_m2=16, coefficients={"CD_0": 0.02, "CD_CL2": 0.02})
    >>> model = point_mass(glider, earth=Earth(shape="flat"))
    >>> point = trim_flight(model, Steady(airspeed_m_s=20))
    >>> round(point["lift_coefficient"] / point["drag_coefficient"], 2)
    25.0
    """

    name: str = Field(default="aircraft", max_length=200)
    mass_kg: Positive
    inertia_kg_m2: list[float] | list[list[float]] | None = None
    area_m2: NonNegative | None = None
    span_m: Positive | None = None
    chord_m: Positive | None = None
    centre_of_mass_m: Vector3 | None = None
    coefficients: dict[str, float] = Field(default_factory=dict)
    reference_airspeed_m_s: Positive | None = None
    tables: list[CoefficientTable] = Field(default_factory=list, max_length=100)
    loads: Callable[[Any], Mapping[str, ValueLike]] | None = Field(default=None, exclude=True)
    engine: Engine | None = None
    fuel_kg: NonNegative | None = None
    elevator: Surface | None = None
    aileron: Surface | None = None
    rudder: Surface | None = None
    flap: Surface | None = None
    alpha_range_deg: Vector2 | None = None
    beta_range_deg: Vector2 | None = None
    lift_coefficient_range: Vector2 | None = None
    max_airspeed_m_s: Positive | None = None
    max_mach: Positive | None = None
    max_dynamic_pressure_Pa: Positive | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_terms(self.coefficients)
        if self.inertia_kg_m2 is not None:
            _check_inertia(self.inertia_kg_m2)
        for key in ("alpha_range_deg", "beta_range_deg", "lift_coefficient_range"):
            ends = getattr(self, key)
            if ends and not ends[0] < ends[1]:
                raise InputError(f"{key} must be the least value, then the greatest.")
        # A scenario's vehicle may leave its mass to a DAVE-ML file.
        if self.fuel_kg is not None and self.mass_kg is not None and self.fuel_kg >= self.mass_kg:
            raise InputError("fuel_kg is a part of mass_kg, so it must be less.")
        return self


def nonzero_terms(vehicle: Vehicle) -> list[AeroTerm]:
    """Return the terms, typed or in tables, that are not just zero."""
    keys = [key for key, number in vehicle.coefficients.items() if number]
    for table in vehicle.tables:
        keys += [key for key, values in table.values.items() if np.any(values)]
    return [read_term(key) for key in keys if key not in THRUST_COLUMNS]


def has_powers_of(vehicle: Vehicle, angle: str) -> bool:
    """Say whether any term multiplies ``"alpha"`` or ``"beta"``, or a power of it."""
    powers = (angle, f"{angle}2", f"{angle}3")
    return any(term.variable in powers for term in nonzero_terms(vehicle))


def required(vehicle: Vehicle, key: str, reason: str) -> Value:
    """Return a value that may have been left out, or say why it must not be."""
    value: Value | None = getattr(vehicle, key)
    if value is None:
        raise InputError(f"vehicle.{key} is needed {reason}. Add it.")
    return value


def inertia_tensor(given: ValueLike) -> Array:
    """Return the 3 by 3 tensor for any of the forms that `Vehicle` takes."""
    entries = array(given)
    if entries.ndim == 2:  # only the upper triangle is read, so that it stays symmetric
        return array([[entries[min(i, j), max(i, j)] for j in range(3)] for i in range(3)])
    product = -entries[3] if len(entries) == 4 else 0.0
    return array([[entries[0], 0.0, product], [0.0, entries[1], 0.0], [product, 0.0, entries[2]]])


def _check_inertia(given: list[float] | list[list[float]]) -> None:
    if np.array(given, dtype=object).shape not in ((3,), (4,), (3, 3)):
        raise InputError(
            "inertia_kg_m2 must be [Ixx, Iyy, Izz], [Ixx, Iyy, Izz, Ixz], or a 3 by 3 tensor."
        )
    if np.ndim(given) == 2 and not np.allclose(given, np.transpose(given), atol=0):
        raise InputError("inertia_kg_m2 must be a symmetric tensor. Check its products.")
    if np.linalg.eigvalsh(np.asarray(inertia_tensor(given)))[0] <= 0:
        raise InputError(
            "inertia_kg_m2 is not that of a body: every principal moment must be above zero."
        )
