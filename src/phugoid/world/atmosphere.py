"""The air at rest: the U.S. Standard Atmosphere 1976, a constant one, or measured levels.

Altitudes are geometric, in metres above mean sea level. The air is dry.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.math import FloatArray, Value, array, clip, exp, log, sqrt, where
from phugoid.model import Model
from phugoid.schema import Section

__all__ = [
    "Air",
    "ConstantAtmosphere",
    "MeasuredAtmosphere",
    "StandardAtmosphere",
    "check_levels",
    "geometric_altitude",
    "geopotential_height",
    "log_pressure",
]

STANDARD_GRAVITY = 9.80665
GAS_CONSTANT = 8314.32 / 28.9644
"""Of dry air, J/(kg K), with the standard's own constants."""
MOST_LEVELS = 20_000
"""A radiosonde that reports each second gives about 7000."""

_RADIUS = 6_356_766.0
_HEAT_RATIO = 1.4
_SEA_LEVEL_TEMPERATURE, _SEA_LEVEL_PRESSURE = 288.15, 101_325.0
# Geopotential base and temperature gradient of each layer. The standard's layers end at 86 km;
# the last one here lets the air fade away above that.
_LAYERS = (
    (0.0, -6.5e-3), (11e3, 0.0), (20e3, 1e-3), (32e3, 2.8e-3),
    (47e3, 0.0), (51e3, -2.8e-3), (71e3, -2e-3), (84_852.0, 0.0),
)  # fmt: skip
_LOWEST, _STANDARD_TOP, _HIGHEST = -5e3, 86e3, 200e3
# With these, the polynomials that a model flies through meet the formulas to 1e-10.
_PRESSURE_TERMS, _TEMPERATURE_TERMS, _CELL_HEIGHT = 9, 4, 5e3
_EXTENSION_STEP = 1e3

_Offset = Annotated[float, Field(ge=-100, le=100)]
_Temperature = Annotated[float, Field(ge=120, le=1000)]


@dataclass(frozen=True)
class Air:
    """Temperature in K and density in kg/m³, and what follows. Numbers, arrays or expressions."""

    temperature: Value
    density: Value

    @classmethod
    def at_pressure(cls, temperature: Value, pressure: Value) -> Self:
        return cls(temperature, pressure / (GAS_CONSTANT * temperature))

    @property
    def pressure(self) -> Value:
        """In Pa."""
        return self.density * GAS_CONSTANT * self.temperature

    @property
    def speed_of_sound(self) -> Value:
        """In m/s."""
        return sqrt(_HEAT_RATIO * GAS_CONSTANT * self.temperature)

    @property
    def viscosity(self) -> Value:
        """Dynamic, in Pa s, by Sutherland's law."""
        return 1.458e-6 * self.temperature * sqrt(self.temperature) / (self.temperature + 110.4)


def geopotential_height(altitude: Value) -> Value:
    """Convert a geometric altitude above sea level, in metres."""
    return _RADIUS * altitude / (_RADIUS + altitude)


def geometric_altitude(geopotential: Value) -> Value:
    """Convert a geopotential height, as soundings give it, to metres above sea level."""
    return _RADIUS * geopotential / (_RADIUS - geopotential)


def _climb(temperature: Value, gradient: Value, rise: Value) -> tuple[Value, Value]:
    """Return the temperature after a geopotential rise, and the ratio of pressures."""
    level, top = gradient == 0, temperature + gradient * rise
    integral = where(level, rise / temperature, log(top / temperature) / where(level, 1, gradient))
    return top, exp(-STANDARD_GRAVITY / GAS_CONSTANT * integral)


@functools.cache
def _layer_bases() -> FloatArray:
    """Return height, gradient, temperature and pressure at the base of each layer."""
    rows = [(*_LAYERS[0], _SEA_LEVEL_TEMPERATURE, _SEA_LEVEL_PRESSURE)]
    for height, gradient in _LAYERS[1:]:
        below, lapse, temperature, pressure = rows[-1]
        temperature, ratio = _climb(temperature, lapse, height - below)
        rows.append((height, gradient, temperature, pressure * ratio))
    return np.array(rows)


def _standard(altitude: Value) -> tuple[Value, Value]:
    """Return the standard temperature and pressure."""
    height = geopotential_height(clip(array(altitude), _LOWEST, _HIGHEST))
    layer = list(_layer_bases()[0])
    for row in _layer_bases()[1:]:
        layer = [where(height >= row[0], new, old) for new, old in zip(row, layer, strict=True)]
    base, gradient, temperature, pressure = layer
    temperature, ratio = _climb(temperature, gradient, height - base)
    return temperature, pressure * ratio


@functools.cache
def _standard_cells() -> tuple[FloatArray, FloatArray]:
    """Return the cells' lower edges, and for each its centre and polynomials for T and p / R."""
    tops = [*geometric_altitude(_layer_bases()[1:, 0]), _HIGHEST]
    edges = [_LOWEST, tops[0]]  # the whole troposphere is one cell, so low flights meet no edge
    for top in tops[1:]:
        edges += list(np.linspace(edges[-1], top, int((top - edges[-1]) // _CELL_HEIGHT) + 2)[1:])
    centres, halves = (np.array(edges[1:]) + edges[:-1]) / 2, np.diff(edges) / 2
    columns = [np.concatenate([[_LOWEST], centres, [_HIGHEST]])[:, None]]
    for which, terms in enumerate((_TEMPERATURE_TERMS, _PRESSURE_TERMS)):
        nodes = np.polynomial.chebyshev.chebpts1(terms)
        values = _standard(centres + np.outer(nodes, halves))[which]
        inside = np.linalg.solve(np.vander(nodes), values).T / np.vander(halves, terms)
        held = np.zeros((2, terms))
        held[:, -1] = _standard([_LOWEST, _HIGHEST])[which]
        columns.append(np.vstack([held[0], inside, held[1]]) / (1, GAS_CONSTANT)[which])
    return np.array([2 * _LOWEST, *edges]), np.hstack(columns)


class StandardAtmosphere(Section):
    """The U.S. Standard Atmosphere 1976, valid from −5 km to 86 km.

    The offset changes temperature and density, and leaves pressure as it is.
    """

    type: Literal["isa"] = "isa"
    temperature_offset_K: _Offset = 0.0

    @property
    def extent(self) -> tuple[float, float]:
        """The altitudes between which the values are known, and not extended."""
        return _LOWEST, _STANDARD_TOP

    def at(self, altitude: Value) -> Air:
        """Return the air at altitudes: numbers, arrays or an expression."""
        temperature, pressure = _standard(altitude)
        return Air.at_pressure(temperature + self.temperature_offset_K, pressure)

    def declare(self, model: Model) -> Callable[[Value], Air]:
        """Add the parameters ``atmosphere.*`` to a model, and return its fast form of `at`."""
        offset = self.declared(model, "atmosphere").temperature_offset_K
        cells = model.table("atmosphere.layers", *_standard_cells(), interpolation="previous")

        def at(altitude: Value) -> Air:
            centre, *terms = cells(altitude)
            terms[_TEMPERATURE_TERMS - 1] += offset
            rise = altitude - centre
            temperature, product = (
                functools.reduce(lambda total, term: total * rise + term, each)
                for each in (terms[:_TEMPERATURE_TERMS], terms[_TEMPERATURE_TERMS:])
            )
            return Air(temperature, product / temperature)

        return at


class ConstantAtmosphere(Section):
    """The same air at every altitude."""

    type: Literal["constant"] = "constant"
    density_kg_m3: Annotated[float, Field(ge=0)] = 1.225
    temperature_K: _Temperature = _SEA_LEVEL_TEMPERATURE

    @model_validator(mode="after")
    def _density_is_meant(self) -> Self:
        if {"temperature_K", "density_kg_m3"} & self.model_fields_set == {"temperature_K"}:
            raise InputError(
                "temperature_K does not set the density. Give density_kg_m3 too, or use the "
                "standard atmosphere with temperature_offset_K."
            )
        return self

    @property
    def extent(self) -> tuple[float, float]:
        return -np.inf, np.inf

    def at(self, altitude: Value) -> Air:
        """See `StandardAtmosphere.at`."""
        nothing = 0 * array(altitude)
        return Air(self.temperature_K + nothing, self.density_kg_m3 + nothing)

    def declare(self, model: Model) -> Callable[[Value], Air]:
        """See `StandardAtmosphere.declare`."""
        return self.declared(model, "atmosphere").at


class MeasuredAtmosphere(Section):
    """Measured levels, between which temperature and the logarithm of pressure are linear.

    Beyond the levels, temperature keeps its distance from the standard one and pressure follows
    from the weight of the air. Without pressures, the lowest level has the standard one.
    """

    type: Literal["profile"] = "profile"
    altitude_msl_m: list[Annotated[float, Field(gt=_LOWEST, lt=_HIGHEST)]] = Field(
        min_length=1, max_length=MOST_LEVELS
    )
    temperature_K: list[_Temperature]
    pressure_Pa: list[Annotated[float, Field(gt=0, le=2e5)]] | None = None
    temperature_offset_K: _Offset = 0.0
    source: str | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_levels(self, "altitude_msl_m", "temperature_K", "pressure_Pa")
        if self.pressure_Pa:
            ratio = self.pressure_Pa / _standard(self.altitude_msl_m)[1]
            if not 0.5 < np.median(ratio) < 2:
                raise InputError(
                    f"pressure_Pa is {np.median(ratio):.3g} times the standard pressure at these "
                    'altitudes. Give it in Pa, or with its unit, as in "850 hPa".'
                )
        return self

    @property
    def extent(self) -> tuple[float, float]:
        return min(self.altitude_msl_m), max(self.altitude_msl_m)

    def _levels(self) -> tuple[FloatArray, FloatArray]:
        """Return altitudes, and temperature and log pressure there, with the extensions."""
        order = np.argsort(self.altitude_msl_m)
        measured, (low, high) = np.take(self.altitude_msl_m, order), self.extent
        below = np.arange(low, _LOWEST - _EXTENSION_STEP, -_EXTENSION_STEP)[:0:-1]
        above = np.arange(high, _HIGHEST + _EXTENSION_STEP, _EXTENSION_STEP)[1:]
        altitudes = np.concatenate([below, measured, above])
        excess = np.take(self.temperature_K, order) - _standard(measured)[0]
        temperature = _standard(altitudes)[0] + np.interp(altitudes, measured, excess)
        known = np.take(self.pressure_Pa, order) if self.pressure_Pa else _standard([low])[1]
        logarithm = log_pressure(altitudes, temperature, measured[: len(known)], np.log(known))
        return altitudes, np.column_stack([temperature, logarithm])

    def at(self, altitude: Value) -> Air:
        """Return the air at altitudes: numbers or arrays."""
        altitudes, values = self._levels()
        temperature, logarithm = (np.interp(altitude, altitudes, each) for each in values.T)
        return Air.at_pressure(temperature + self.temperature_offset_K, exp(logarithm))

    def declare(self, model: Model) -> Callable[[Value], Air]:
        """See `StandardAtmosphere.declare`."""
        offset = self.declared(model, "atmosphere").temperature_offset_K
        levels = model.table("atmosphere.levels", *self._levels())

        def at(altitude: Value) -> Air:
            temperature, logarithm = levels(altitude)
            return Air.at_pressure(temperature + offset, exp(logarithm))

        return at


Atmosphere: TypeAlias = StandardAtmosphere | ConstantAtmosphere | MeasuredAtmosphere


def log_pressure(
    altitudes: FloatArray, temperature: FloatArray, known_at: FloatArray, known: FloatArray
) -> FloatArray:
    """Return ln(pressure) at rising altitudes with temperatures, from the weight of the air.

    It passes through the ``known`` logarithms, at the rising altitudes ``known_at``.
    """
    every = np.union1d(altitudes, known_at)
    temperature = np.interp(every, altitudes, temperature)
    mean = (temperature[1:] + temperature[:-1]) / 2
    falls = STANDARD_GRAVITY / GAS_CONSTANT * np.diff(geopotential_height(every)) / mean
    weighed = -np.concatenate([[0.0], np.cumsum(falls)])
    shift = np.interp(every, known_at, known - np.interp(known_at, every, weighed))
    return np.asarray(np.interp(altitudes, every, weighed + shift))


def check_levels(profile: Section, heights: str, *others: str) -> None:
    """Refuse a profile whose lists differ in length, or that has a height twice."""
    levels = getattr(profile, heights)
    for key in others:
        if (values := getattr(profile, key)) is not None and len(values) != len(levels):
            raise InputError(
                f"{heights} has {len(levels)} entries but {key} has {len(values)}. "
                "Give one for each level."
            )
    ordered = np.sort(levels)
    if (repeated := ordered[1:][np.diff(ordered) == 0]).size:
        raise InputError(f"{heights} has {repeated[0]:g} twice. Keep one level at each height.")
