"""Parachute recovery: where and how hard a vehicle lands, and what to build so that it does."""

from phugoid.recovery.canopy import (
    After,
    AtAltitude,
    AtApogee,
    AtTime,
    Canopy,
    DistanceExtraction,
    Inflation,
    MoiseevExtraction,
    Never,
    Stage,
    TimedExtraction,
)
from phugoid.recovery.contact import CrushContact, SpringContact
from phugoid.recovery.descent import Descent
from phugoid.recovery.design import (
    Design,
    lowest_trigger_height,
    reef_canopy,
    release_point,
    size_canopy,
)
from phugoid.recovery.drop_test import MOST_LOG_ROWS as MOST_LOG_ROWS
from phugoid.recovery.drop_test import Allowances, DropTest, analyse_drop
from phugoid.recovery.drop_test import CorrectedLog as CorrectedLog
from phugoid.recovery.drop_test import DropSettings as DropSettings
from phugoid.recovery.drop_test import UnsteadyDropError as UnsteadyDropError
from phugoid.recovery.drop_test import draw_drop_log as draw_drop_log
from phugoid.recovery.drop_test import draw_drop_residuals as draw_drop_residuals
from phugoid.recovery.drop_test import shortened_log as shortened_log
from phugoid.recovery.flights import LOOSE, TIGHT, Flights, Landing, Landings
from phugoid.recovery.loads import BothLaws, design_load
from phugoid.recovery.sizing import (
    drag_area_for_sink_rate,
    nominal_diameter,
    sink_rate_for_energy,
    steady_sink_rate,
)
from phugoid.recovery.vehicle import RecoverySystem, Start

__all__ = [
    "LOOSE",
    "TIGHT",
    "After",
    "Allowances",
    "AtAltitude",
    "AtApogee",
    "AtTime",
    "BothLaws",
    "Canopy",
    "CrushContact",
    "Descent",
    "Design",
    "DistanceExtraction",
    "DropTest",
    "Flights",
    "Inflation",
    "Landing",
    "Landings",
    "MoiseevExtraction",
    "Never",
    "RecoverySystem",
    "SpringContact",
    "Stage",
    "Start",
    "TimedExtraction",
    "analyse_drop",
    "design_load",
    "drag_area_for_sink_rate",
    "lowest_trigger_height",
    "nominal_diameter",
    "reef_canopy",
    "release_point",
    "sink_rate_for_energy",
    "size_canopy",
    "steady_sink_rate",
]
