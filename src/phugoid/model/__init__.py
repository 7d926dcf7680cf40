"""Declaration of models: quantities, tables, phases and events."""

from phugoid.model.axes import CELL_FIELDS as CELL_FIELDS
from phugoid.model.axes import Axis as Axis
from phugoid.model.axes import Locator as Locator
from phugoid.model.axes import Outside as Outside
from phugoid.model.cache import Cache as Cache
from phugoid.model.equations import MAX_STATES as MAX_STATES
from phugoid.model.equations import Equations
from phugoid.model.groups import Entry, Group
from phugoid.model.model import LinearSource as LinearSource
from phugoid.model.model import Model, Phase
from phugoid.model.quantities import STOP as STOP
from phugoid.model.quantities import Bounds as Bounds
from phugoid.model.quantities import Direction as Direction
from phugoid.model.quantities import Event, Quantity
from phugoid.model.quantities import as_numbers as as_numbers
from phugoid.model.read_only import ReadOnly as ReadOnly
from phugoid.model.read_only import ReadOnlyList as ReadOnlyList
from phugoid.model.seeds import MOST_SEED as MOST_SEED
from phugoid.model.seeds import NO_SEED as NO_SEED
from phugoid.model.seeds import RandomValues as RandomValues
from phugoid.model.tables import Lookup as Lookup
from phugoid.model.tables import Lookups as Lookups
from phugoid.model.tables import Table

__all__ = ["Entry", "Equations", "Event", "Group", "Model", "Phase", "Quantity", "Table"]
