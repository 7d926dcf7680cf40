"""`Vehicle`: mass, geometry, aerodynamics, engine and control surfaces."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from phugoid.aircraft.terms import AXES, THRUST_COLUMNS, Term, check_terms, read_term
from phugoid.errors import InputError, unknown_name
from phugoid.math import FloatArray, Value, array
from phugoid.schema import NonNegative, Positive, Section, Vector2, Vector3

MOST_AXES = 5
MOST_TABLE_VALUES = 2_000_000


class Surface(Section):
    """The travel of a control surface, and its actuator: a first-order lag with a top rate."""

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

    Attributes
    ----------
    max_thrust_N
        At rest and at the reference density. A table may give it instead.
    density_exponent
        Thrust follows the density to this power.
    zero_thrust_speed_m_s
        As with a fixed-pitch propeller, thrust falls in a straight line to nothing at this speed.
    angle_deg, position_m
        The thrust line: upwards from body x, and through a point given from the centre of mass.
    lag_s
        Of thrust behind the throttle.
    fuel_consumption_kg_N_s
        Only a point mass grows lighter.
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

    Attributes
    ----------
    axes
        Rising breakpoints by key: ``alpha_deg``, ``beta_deg``, ``mach``, ``altitude_m``,
        ``airspeed_m_s``, ``elevator_deg``, ``aileron_deg``, ``rudder_deg`` or ``flap_deg``.
    values
        By term (``CL``, ``Cm_q``, ...), ``max_thrust_N`` or ``idle_thrust_N``: nested lists in the
        order of the axes, or one list with the last axis fastest.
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
        if math.prod(map(len, self.axes.values())) * len(self.values) > MOST_TABLE_VALUES:
            raise InputError(f"a table may hold {MOST_TABLE_VALUES} values. Use a coarser grid.")
        terms = check_terms(key for key in self.values if key not in THRUST_COLUMNS)
        variables = {AXES[key][0] for key in self.axes}
        for term, key in terms.items():
            if term.variable in variables and (whole := terms.get(term._replace(variable="0"))):
                raise InputError(
                    f"{whole!r} already varies with {term.variable}, so {key!r} would add its "
                    "slope a second time. Remove one."
                )
        self.grid()
        return self

    def grid(self) -> FloatArray:
        """Return the values with one dimension for each axis, and the terms along the last."""
        shape, columns = tuple(map(len, self.axes.values())), []
        for key, values in self.values.items():
            if np.array(values, dtype=object).shape not in (shape, (math.prod(shape),)):
                raise InputError(
                    f"{key} needs {' by '.join(map(str, shape))} values, one for each point of "
                    f"{' by '.join(self.axes)}."
                )
            columns.append(np.reshape(values, shape))
        return np.stack(columns, axis=-1)


class Vehicle(Section):
    """An aircraft, or any other body in the air. Body axes are x forward, y right and z down.

    What ``coefficients``, ``tables`` and ``loads`` give is added up.

    Attributes
    ----------
    inertia_kg_m2
        ``[Ixx, Iyy, Izz]``, ``[Ixx, Iyy, Izz, Ixz]`` with Ixz the integral of x z dm, or the whole
        tensor, which holds -Ixz. A point mass needs none.
    centre_of_mass_m
        From the point that the moment coefficients refer to.
    coefficients
        Stability derivatives by name, per radian. ``CL``, ``CD``, ``CX``, ``CY``, ``CZ``, ``Cl``,
        ``Cm`` or ``Cn`` is followed by ``_0``, ``_alpha``, ``_alpha2``, ``_alpha3``, ``_beta``,
        ``_beta2``, ``_mach``, ``_u``, ``_p``, ``_q``, ``_r``, ``_alphadot``, ``_de``, ``_da``,
        ``_dr`` or ``_df``; ``CD_CL2`` is induced drag. Rates are scaled by span or chord over 2V.
    reference_airspeed_m_s
        V0 in u = (V - V0) / V0.
    loads
        A function of an `Airflow` that returns coefficients by name (``"CL"``, ``"Cm"``, ...), and
        perhaps ``"thrust"`` (N; along body x, or a vector) and ``"thrust_moment"`` (N m, about the
        centre of mass). It is called once, with expressions.
    alpha_range_deg, beta_range_deg
        Where the aerodynamics holds. By default the range of the tables, or else 20° either way.
    lift_coefficient_range
        The same for a point mass that has only a polar.
    fuel_kg
        The part of the mass that a point mass can burn.
    max_airspeed_m_s, max_mach, max_dynamic_pressure_Pa
        Limits that an envelope respects and that a flight reports on.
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
    loads: Callable[[Any], Mapping[str, Value]] | None = Field(default=None, exclude=True)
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
            if (ends := getattr(self, key)) and not ends[0] < ends[1]:
                raise InputError(f"{key} must be the least value, then the greatest.")
        if self.fuel_kg is not None and self.mass_kg is not None and self.fuel_kg >= self.mass_kg:
            raise InputError("fuel_kg is a part of mass_kg, so it must be less.")
        return self

    def terms(self) -> list[Term]:
        """Return the terms, typed or in tables, that are not just zero."""
        given = [*self.coefficients.items(), *(x for t in self.tables for x in t.values.items())]
        return [read_term(key) for key, x in given if key not in THRUST_COLUMNS and np.any(x)]

    def has_powers_of(self, angle: str) -> bool:
        """Say whether any term multiplies ``"alpha"`` or ``"beta"``, or a power of it."""
        return any(term.variable.rstrip("23") == angle for term in self.terms())

    def needs(self, key: str, reason: str) -> Value:
        """Return a value that may have been left out, or say why it must not be."""
        if (value := getattr(self, key)) is None:
            raise InputError(f"vehicle.{key} is needed {reason}. Add it.")
        return value


def inertia_tensor(given: Value) -> Value:
    """Return the 3 by 3 tensor for any of the forms that `Vehicle` takes."""
    given = array(given)
    if given.ndim == 2:
        return array([[given[min(i, j), max(i, j)] for j in range(3)] for i in range(3)])
    product = -given[3] if len(given) == 4 else 0.0
    return array([[given[0], 0.0, product], [0.0, given[1], 0.0], [product, 0.0, given[2]]])


def _check_inertia(given: Value) -> None:
    if np.array(given, dtype=object).shape not in ((3,), (4,), (3, 3)):
        raise InputError(
            "inertia_kg_m2 must be [Ixx, Iyy, Izz], [Ixx, Iyy, Izz, Ixz], or a 3 by 3 tensor."
        )
    if np.ndim(given) == 2 and not np.allclose(given, np.transpose(given), atol=0):
        raise InputError("inertia_kg_m2 must be a symmetric tensor. Check its products.")
    if np.linalg.eigvalsh(inertia_tensor(given))[0] <= 0:
        raise InputError(
            "inertia_kg_m2 is not that of a body: every principal moment must be above zero."
        )
