"""The keys of a stability scenario."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field, create_model, model_serializer, model_validator

from phugoid.errors import InputError
from phugoid.math import FloatArray
from phugoid.schema import FaultyKeyError, Positive, Section, Vector2
from phugoid.schema.units import read_quantity, unit_of_key
from phugoid.stability import (
    LATERAL_COEFFICIENTS,
    LONGITUDINAL_COEFFICIENTS,
    MAX_DEGREE,
    AircraftClass,
    Category,
    MotionKind,
)
from phugoid.studies.common.aircraft import AircraftSections, SteadyAirSections, VehicleSection
from phugoid.studies.study import Scenario

MAX_SWEEP = 5000
# Far beyond any vehicle, and small enough that products of a dozen of them are still floats.
Coefficient = Annotated[float, Field(ge=-1e12, le=1e12)]
Coefficients = Annotated[list[Coefficient], Field(min_length=1, max_length=MAX_DEGREE + 1)]
Angle = Annotated[float, Field(gt=-90, lt=90)]
_COEFFICIENT_KEYS = (*LONGITUDINAL_COEFFICIENTS, *LATERAL_COEFFICIENTS)


class _HandbookSection(Section):
    """A table of the handbook's dynamic coefficients."""

    def coefficients(self) -> dict[str, float]:
        """Return those that are given."""
        return {key: x for key, x in self if key in _COEFFICIENT_KEYS and x is not None}

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not any(self.coefficients().values()):
            first = next(key for key, _ in self if key in _COEFFICIENT_KEYS)
            raise InputError(f"give the dynamic coefficients, such as {first}.")
        return self


class _Longitudinal(_HandbookSection):
    airspeed_m_s: Positive | None = None
    gravity_m_s2: Positive | None = None


class _Lateral(_HandbookSection):
    alpha0_deg: Angle = 0.0
    path0_deg: Angle = 0.0


def _with_coefficients(base: type[Section], names: tuple[str, ...]) -> type[Section]:
    """Add an optional key for each of the coefficients to a table."""
    fields: dict[str, Any] = dict.fromkeys(names, (Coefficient | None, None))
    return create_model(base.__name__.lstrip("_"), __base__=base, **fields)


if TYPE_CHECKING:
    Longitudinal = _Longitudinal
    Lateral = _Lateral
else:
    Longitudinal = _with_coefficients(_Longitudinal, LONGITUDINAL_COEFFICIENTS)
    Lateral = _with_coefficients(_Lateral, LATERAL_COEFFICIENTS)


class PolynomialSection(Section):
    """A characteristic polynomial, highest power first. Its ``motion`` names the modes."""

    coefficients: Coefficients
    motion: MotionKind | None = None


class QualitiesSection(Section):
    """What the aircraft is rated as, by MIL-F-8785C."""

    aircraft_class: AircraftClass
    category: Category
    combat: bool = False


class ResponsesSection(Section):
    """The band for settling, and the deflection for the manoeuvre limits."""

    band: Annotated[float, Field(ge=1e-6, lt=1)] = 0.05
    elevator_limit_deg: Positive | None = None


class ModeSweepSection(Section):
    """The values of one key: a list, or ``count`` of them from ``low`` to ``high``."""

    key: str = Field(max_length=200)
    values: list[Coefficient] | None = Field(None, min_length=2, max_length=MAX_SWEEP)
    low: Coefficient | None = None
    high: Coefficient | None = None
    count: int = Field(41, ge=2, le=MAX_SWEEP)

    @model_validator(mode="before")
    @classmethod
    def _in_the_unit_of_the_key(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        key = next((x for name, x in given.items() if str(name).lower() == "key"), "")
        unit = unit_of_key(str(key).partition("[")[0])

        def read(value: Any) -> Any:
            return read_quantity(value, unit) if isinstance(value, str) else value

        converted = dict(given)
        for name, value in given.items():
            if str(name).lower() in ("values", "low", "high"):
                converted[name] = list(map(read, value)) if isinstance(value, list) else read(value)
        return converted

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        given = {key for key in ("values", "low", "high") if getattr(self, key) is not None}
        if given not in ({"values"}, {"low", "high"}):
            raise InputError("give either low and high, or values.")
        return self

    def numbers(self) -> FloatArray:
        """Return the values, rising and each once."""
        return np.unique(self.values or np.linspace(self.low or 0, self.high or 0, self.count))


class GainMapSection(Section):
    """Two gains from ``outputs`` to an ``input``, or A·P + B·Q added to the ``[polynomial]``."""

    input: str | None = None
    outputs: Annotated[list[str], Field(min_length=2, max_length=2)] | None = None
    P: Coefficients | None = None
    Q: Coefficients | None = None
    ranges: Annotated[list[Vector2], Field(min_length=2, max_length=2)]

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if not all(-1e12 <= low < high <= 1e12 for low, high in self.ranges):
            raise FaultyKeyError("ranges", "each must rise, as in [[-1, 3], [0, 5]].")
        return self


class StabilityScenario(SteadyAirSections, Scenario):
    """A trimmed vehicle, the handbook's coefficients or a polynomial, and what is asked of it."""

    vehicle: VehicleSection | None = None  # type: ignore[assignment]
    longitudinal: Longitudinal | None = None
    lateral: Lateral | None = None
    polynomial: PolynomialSection | None = None
    feedback: dict[str, dict[str, Coefficient]] | None = None
    flying_qualities: QualitiesSection | None = None
    responses: ResponsesSection = ResponsesSection()
    sweep: ModeSweepSection | None = None
    gain_map: GainMapSection | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        sources = self.vehicle, self.longitudinal or self.lateral, self.polynomial
        if sum(source is not None for source in sources) != 1:
            raise InputError(
                "give one of: [longitudinal] and [lateral] coefficients, a [vehicle] with [trim], "
                "or a [polynomial]."
            )
        if self.vehicle is None:
            if unused := self.model_fields_set & AircraftSections.model_fields.keys():
                raise FaultyKeyError(min(unused), "goes with a [vehicle]. Remove it.")
        elif self.trim is None:
            raise FaultyKeyError("trim", "this table is needed, with the airspeed. Add it.")
        elif self.motion != "rigid_body":
            raise FaultyKeyError("motion", "modes are those of a rigid body. Remove this key.")
        return self

    @model_validator(mode="after")
    def _questions_suit_the_source(self) -> Self:
        for key in ("feedback", "flying_qualities"):
            if self.polynomial and getattr(self, key) is not None:
                raise FaultyKeyError(key, "needs states, which a [polynomial] lacks. Remove it.")
        if self.gain_map is not None:
            first, second = ("P", "Q") if self.polynomial else ("input", "outputs")
            if {key for key, x in self.gain_map if x is not None} != {first, second, "ranges"}:
                raise FaultyKeyError("gain_map", f"takes {first} and {second} here.")
        return self

    @model_serializer(mode="wrap")
    def _without_unused_defaults(self, dump: Any) -> Any:
        unused = AircraftSections.model_fields if self.vehicle is None else ()
        return {key: value for key, value in dump(self).items() if key not in unused}
