"""The areas of an operation's map, for its figure and for its exports alike."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from phugoid.dispersion import Dispersion, Inside
from phugoid.display import AMBER, BLUE, GREEN, GREY, INK, PURPLE, RED, SKY
from phugoid.operation.risk.assessment import OperationAssessment
from phugoid.operation.risk.buffers import widened
from phugoid.operation.risk.exposure import kept_samples
from phugoid.operation.risk.headlines import BUFFER_RULES, rate
from phugoid.operation.risk.limits import LANDING
from phugoid.world.population import M2_PER_KM2

if TYPE_CHECKING:
    from shapely import Geometry

# Landings are counted in squares, of which at most this many hold any.
_DENSITY_CELLS = 2400
_LANDINGS_IN_A_CELL = 20  # at least, on average
_CELL_SIDES = [step * 10.0**power for power in range(6) for step in (1, 2, 5)]


class Layer(NamedTuple):
    """A shape in metres from the origin."""

    name: str
    shape: Geometry
    colour: str
    facts: dict[str, Any]
    is_a_rule: bool = False


def area_layers(assessment: OperationAssessment) -> list[Layer]:
    """Return the flight, the areas that grow from it, and those of the limits."""
    values = assessment.values["operation"]
    layers = _around_the_flight(assessment) if assessment.scene.starts else []
    for name, area in assessment.areas.items():
        judged = values["limits"][name]
        facts = {key: judged[key] for key in ("per_failure", "per_h", "per_flight", "verdict")}
        colour = GREEN if isinstance(area, Inside) else RED
        layers.append(Layer(name.replace("keep_out_", "keep-out zone "), area.shape, colour, facts))
    return layers


def _around_the_flight(assessment: OperationAssessment) -> list[Layer]:
    starts = assessment.scene.starts
    assert starts
    values = assessment.values["operation"]
    flown = starts.geography
    layers = []
    if not starts.core.area:
        layers.append(Layer("route", starts.core, INK, {"length_m": values["length_m"]}))
    if flown.area:
        layers.append(Layer("flight geography", flown, SKY, {"height_m": values["top_height_m"]}))
    rules = values.get("sora", {})
    contingency = rules.get("contingency_m", 0.0)
    if rules:
        facts = {"width_m": contingency, "height_m": rules["contingency_height_m"]}
        layers.append(Layer("contingency volume", widened(flown, contingency), AMBER, facts))
    buffer = values["buffer_m"]
    if (width := buffer["at_accepted_risk"]) is not None:
        name = f"buffer at {rate(buffer['accepted_per_h'])} per hour"
        facts = {"buffer_m": width, "per_h": buffer["accepted_per_h"]}
        layers.append(Layer(name, widened(flown, contingency + width), BLUE, facts))
    for key, name in BUFFER_RULES.items():
        if width := rules.get(key):
            shape = widened(flown, contingency + width)
            layers.append(
                Layer(f"buffer by rule: {name}", shape, PURPLE, {"buffer_m": width}, True)
            )
    if width := rules.get("adjacent_m"):
        shape = widened(flown, contingency + width)
        layers.append(Layer("adjacent area", shape, GREY, {"width_m": width}, True))
    return layers


def density_layers(result: Dispersion) -> list[Layer]:
    """Return where failures land: an area for each half power of ten of their density."""
    import shapely

    weights, (east, north) = kept_samples(result, *LANDING)
    landed = ~np.isnan(east + north) & (weights > 0)
    for side in _CELL_SIDES:
        corners = np.floor(east[landed] / side) + 1j * np.floor(north[landed] / side)
        cells, cell = np.unique(corners, return_inverse=True)
        if len(cells) <= min(_DENSITY_CELLS, max(len(cell) / _LANDINGS_IN_A_CELL, 4)):
            break
    density = np.bincount(cell, weights[landed]) * M2_PER_KM2 / side**2
    classes = np.floor(2 * np.log10(density))
    squares = shapely.box(
        *(side * np.array([cells.real, cells.imag, cells.real + 1, cells.imag + 1]))
    )
    layers = []
    for number in np.unique(classes)[::-1]:
        low = math.pow(10, number / 2)
        facts = {
            "per_failure_and_km2": [low, low * math.sqrt(10)],
            "share_of_failures": float(density[classes == number].sum() * side**2 / M2_PER_KM2),
            "cell_m": side,
        }
        name = f"landings: from {rate(low)} per failure and km²"
        layers.append(Layer(name, shapely.union_all(squares[classes == number]), BLUE, facts))
    return layers
