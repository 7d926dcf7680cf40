"""A whole flight: an aircraft from its trim or start, a failure, and the hand-over to its canopies.

`Flight` is the way in. ``simulation`` flies the aircraft, and ``flying_on`` keeps it flying past
the hand-over until a canopy pulls. ``handover`` starts a descent there, and ``assessment`` passes
that on to the one assessment of a recovery.
"""

from phugoid.operation.assessment import FlightAssessment
from phugoid.operation.assessment import assess_flight as assess_flight
from phugoid.operation.assessment import check_flight_limits as check_flight_limits
from phugoid.operation.figures import draw_histories as draw_histories
from phugoid.operation.figures import draw_path as draw_path
from phugoid.operation.figures import event_labels as event_labels
from phugoid.operation.figures import gust_panels as gust_panels
from phugoid.operation.figures import has_pulled as has_pulled
from phugoid.operation.figures import history_panels as history_panels
from phugoid.operation.flight import Flight
from phugoid.operation.headlines import AT_THE_START as AT_THE_START
from phugoid.operation.legs import MAX_LEGS as MAX_LEGS
from phugoid.operation.legs import Legs
from phugoid.operation.route import Datum as Datum
from phugoid.operation.route import Route, Waypoint
from phugoid.operation.route import SpeedKind as SpeedKind
from phugoid.operation.setup import EngineFailure, Recovery
from phugoid.operation.setup import FlightSetup as FlightSetup
from phugoid.operation.volume import AreaSampler as AreaSampler
from phugoid.operation.volume import Volume

__all__ = [
    "EngineFailure",
    "Flight",
    "FlightAssessment",
    "Legs",
    "Recovery",
    "Route",
    "Volume",
    "Waypoint",
]
