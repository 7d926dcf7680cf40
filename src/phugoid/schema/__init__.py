"""Checked input. One class serves a Python user and the table of a scenario with the same keys."""

from phugoid.schema.faults import FaultyKeyError
from phugoid.schema.numbers import in_ascii as in_ascii
from phugoid.schema.numbers import shown_decimal_marks as shown_decimal_marks
from phugoid.schema.numbers import spell_number as spell_number
from phugoid.schema.section import Section, once, validated
from phugoid.schema.values import Angle, Distance, File, NonNegative, Positive, Vector2, Vector3
from phugoid.schema.values import RowsOfNumbers as RowsOfNumbers
from phugoid.schema.values import plain as plain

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
