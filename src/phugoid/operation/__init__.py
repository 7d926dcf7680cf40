"""A whole flight: an aircraft from its trim or start, a failure, and the hand-over to its canopies.

`Flight` is the way in. ``simulation`` flies the aircraft, and ``flying_on`` keeps it flying past
the hand-over until a canopy pulls. ``handover`` starts a descent there, and ``assessment`` passes
that on to the one assessment of a recovery.

`SafetyCase` is the way in to a failure anywhere on a ``route`` or in a ``volume``; see ``risk``.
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
from phugoid.operation.harm import Harm, critical_area, lethality
from phugoid.operation.headlines import AT_THE_START as AT_THE_START
from phugoid.operation.legs import MAX_LEGS as MAX_LEGS
from phugoid.operation.legs import Legs
from phugoid.operation.risk.assessment import OperationAssessment
from phugoid.operation.risk.assessment import assess_operation as assess_operation
from phugoid.operation.risk.figures import draw_along_the_route as draw_along_the_route
from phugoid.operation.risk.figures import draw_buffer as draw_buffer
from phugoid.operation.risk.figures import draw_go_no_go as draw_go_no_go
from phugoid.operation.risk.figures import draw_operation as draw_operation
from phugoid.operation.risk.figures import risks_along as risks_along
from phugoid.operation.risk.headlines import BUFFER_RULES as BUFFER_RULES
from phugoid.operation.risk.headlines import HARM_LABELS as HARM_LABELS
from phugoid.operation.risk.headlines import limit_label as limit_label
from phugoid.operation.risk.headlines import rate as rate
from phugoid.operation.risk.layers import area_layers as area_layers
from phugoid.operation.risk.layers import density_layers as density_layers
from phugoid.operation.risk.limits import MOST_ZONES as MOST_ZONES
from phugoid.operation.risk.limits import OperationLimits
from phugoid.operation.risk.safety_case import SafetyCase
from phugoid.operation.risk.scene import Scene as Scene
from phugoid.operation.risk.scene import bounds_of as bounds_of
from phugoid.operation.risk.scene import placed as placed
from phugoid.operation.risk.setup import FlyingHours as FlyingHours
from phugoid.operation.risk.setup import FlyingWeather, GlidePath, Operation
from phugoid.operation.risk.setup import StartOfAnOperation as StartOfAnOperation
from phugoid.operation.route import Datum as Datum
from phugoid.operation.route import Route, Waypoint
from phugoid.operation.route import SpeedKind as SpeedKind
from phugoid.operation.setup import EngineFailure, Recovery
from phugoid.operation.setup import FlightSetup as FlightSetup
from phugoid.operation.sora import Sora, SoraDistances
from phugoid.operation.volume import AreaSampler as AreaSampler
from phugoid.operation.volume import Volume

__all__ = [
    "EngineFailure",
    "Flight",
    "FlightAssessment",
    "FlyingWeather",
    "GlidePath",
    "Harm",
    "Legs",
    "Operation",
    "OperationAssessment",
    "OperationLimits",
    "Recovery",
    "Route",
    "SafetyCase",
    "Sora",
    "SoraDistances",
    "Volume",
    "Waypoint",
    "critical_area",
    "lethality",
]
