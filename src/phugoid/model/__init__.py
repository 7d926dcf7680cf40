"""Declaration of models: quantities, tables, phases and events."""

from phugoid.model.cache import Cache as Cache
from phugoid.model.equations import MAX_STATES, Equations
from phugoid.model.model import Model, Phase
from phugoid.model.quantities import (
    STOP,
    Bounds,
    Direction,
    Entry,
    Event,
    Group,
    Quantity,
    as_numbers,
)
from phugoid.model.read_only import ReadOnly as ReadOnly
from phugoid.model.tables import CELL_FIELDS, Outside, Table
from phugoid.model.tables import Axis as Axis
from phugoid.model.tables import Locator as Locator
from phugoid.model.tables import Lookup as Lookup
from phugoid.model.tables import Lookups as Lookups

__all__ = [
    "CELL_FIELDS",
    "MAX_STATES",
    "STOP",
    "Bounds",
    "Direction",
    "Entry",
    "Equations",
    "Event",
    "Group",
    "Model",
    "Outside",
    "Phase",
    "Quantity",
    "Table",
    "as_numbers",
]
