"""Checked input. One class serves a Python user and the table of a scenario with the same keys."""

from phugoid.schema.faults import FaultyKeyError
from phugoid.schema.section import Section, once, validated
from phugoid.schema.values import Angle, Distance, File, NonNegative, Positive, Vector2, Vector3

__all__ = [
    "Angle",
    "Distance",
    "FaultyKeyError",
    "File",
    "NonNegative",
    "Positive",
    "Section",
    "Vector2",
    "Vector3",
    "once",
    "validated",
]
