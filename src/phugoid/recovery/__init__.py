"""Parachute recovery: where and how hard a vehicle lands, and what to build so that it does.

`Descent` is the way in. ``equations`` makes its model, ``flights`` flies that into ``landings``,
and ``assessment`` adds loads, limits and the dispersion.
"""

from typing import TYPE_CHECKING

from phugoid.lazy import on_first_use
from phugoid.recovery.air_motion import AirMotion as AirMotion
from phugoid.recovery.assessment import Assessment
from phugoid.recovery.assessment import LimitsLike as LimitsLike
from phugoid.recovery.assessment import SettingsLike as SettingsLike
from phugoid.recovery.assessment import assess_recovery as assess_recovery
from phugoid.recovery.assessment import checked_questions as checked_questions
from phugoid.recovery.bounces import Bounces
from phugoid.recovery.bounces import draw_bounces as draw_bounces
from phugoid.recovery.canopy import (
    Canopy,
    DistanceExtraction,
    Inflation,
    MoiseevExtraction,
    Stage,
    TimedExtraction,
)
from phugoid.recovery.contact import CrushContact, SpringContact
from phugoid.recovery.descent import Descent
from phugoid.recovery.drag_factor import DragFactor
from phugoid.recovery.failures import CanopyFailure
from phugoid.recovery.failures import RecoveryDispersion as RecoveryDispersion
from phugoid.recovery.figures import draw_measured_heights as draw_measured_heights
from phugoid.recovery.figures import draw_profile as draw_profile
from phugoid.recovery.figures import draw_timeline as draw_timeline
from phugoid.recovery.figures import draw_track as draw_track
from phugoid.recovery.flights import LOOSE, TIGHT, Flights
from phugoid.recovery.glide import SLOWEST_GLIDE as SLOWEST_GLIDE
from phugoid.recovery.headlines import assumptions as assumptions
from phugoid.recovery.headlines import what_fails as what_fails
from phugoid.recovery.landings import Landing, Landings
from phugoid.recovery.landings import one_sample as one_sample
from phugoid.recovery.limits import LIMITED as LIMITED
from phugoid.recovery.limits import Limits
from phugoid.recovery.limits import check_limits_apply as check_limits_apply
from phugoid.recovery.load_figure import draw_loads as draw_loads
from phugoid.recovery.loads import BothLaws, design_load
from phugoid.recovery.motion import position_rate as position_rate
from phugoid.recovery.packed import ResumedDescent as ResumedDescent
from phugoid.recovery.packed import ResumedFlights as ResumedFlights
from phugoid.recovery.packed import declare_packed as declare_packed
from phugoid.recovery.packed import resumption as resumption
from phugoid.recovery.recoverable import DescentAlone as DescentAlone
from phugoid.recovery.recoverable import Recoverable as Recoverable
from phugoid.recovery.recoverable import believing as believing
from phugoid.recovery.rigging import Ejection, Glide, Riser, Swing
from phugoid.recovery.rigging_figures import draw_glide as draw_glide
from phugoid.recovery.rigging_figures import draw_gusts as draw_gusts
from phugoid.recovery.rigging_figures import draw_snatch as draw_snatch
from phugoid.recovery.rigging_figures import draw_swing as draw_swing
from phugoid.recovery.rigging_headlines import NEAR_THE_GROUND as NEAR_THE_GROUND
from phugoid.recovery.rigging_headlines import kind_rows as kind_rows
from phugoid.recovery.sampling import DescentSubject as DescentSubject
from phugoid.recovery.sampling import sample_tolerance as sample_tolerance
from phugoid.recovery.sampling import uncertain_inputs as uncertain_inputs
from phugoid.recovery.setup import DescentSetup as DescentSetup
from phugoid.recovery.sizing import (
    drag_area_for_sink_rate,
    nominal_diameter,
    sink_rate_for_energy,
    steady_sink_rate,
)
from phugoid.recovery.steering import FieldSteering
from phugoid.recovery.track.comparison import TrackComparison as TrackComparison
from phugoid.recovery.unknown_wind import DRIFT_ABOVE_BEFORE as DRIFT_ABOVE_BEFORE
from phugoid.recovery.vehicle import START_FORMS as START_FORMS
from phugoid.recovery.vehicle import RecoverySystem, Start
from phugoid.world.triggers import NOT_YET as NOT_YET
from phugoid.world.triggers import After, AtAltitude, AtApogee, AtTime, Never

if TYPE_CHECKING:
    from phugoid.recovery.design.canopy_size import size_canopy
    from phugoid.recovery.design.figures import draw_heights_by_speed as draw_heights_by_speed
    from phugoid.recovery.design.figures import draw_reefing as draw_reefing
    from phugoid.recovery.design.figures import draw_size as draw_size
    from phugoid.recovery.design.figures import draw_trigger as draw_trigger
    from phugoid.recovery.design.headlines import design_headlines as design_headlines
    from phugoid.recovery.design.questions import DesignedRecovery, design_recovery
    from phugoid.recovery.design.questions import DesignQuestions as DesignQuestions
    from phugoid.recovery.design.questions import SizeQuestion as SizeQuestion
    from phugoid.recovery.design.reefing import reef_canopy
    from phugoid.recovery.design.release import release_point
    from phugoid.recovery.design.search import Design
    from phugoid.recovery.design.trigger_height import lowest_trigger_height
    from phugoid.recovery.drop_test import MOST_LOG_ROWS as MOST_LOG_ROWS
    from phugoid.recovery.drop_test import Allowances, DropTest, analyse_drop, pool_drops
    from phugoid.recovery.drop_test import CorrectedLog as CorrectedLog
    from phugoid.recovery.drop_test import DropSettings as DropSettings
    from phugoid.recovery.drop_test import LogSettings as LogSettings
    from phugoid.recovery.drop_test import Readings as Readings
    from phugoid.recovery.drop_test import UnsteadyDropError as UnsteadyDropError
    from phugoid.recovery.drop_test import draw_drop_log as draw_drop_log
    from phugoid.recovery.drop_test import draw_drop_residuals as draw_drop_residuals
    from phugoid.recovery.drop_test import draw_fitted_log as draw_fitted_log
    from phugoid.recovery.drop_test import draw_opening as draw_opening
    from phugoid.recovery.drop_test import listed_windows as listed_windows
    from phugoid.recovery.parafoil import Parafoil, rigid_parafoil
    from phugoid.recovery.track.heights import TrackHeights as TrackHeights
    from phugoid.recovery.track.measured import Track
else:
    # A plain descent does not wait for these.
    __getattr__, __dir__ = on_first_use(
        globals(),
        {
            "design.canopy_size": ["size_canopy"],
            "design.figures": [
                "draw_heights_by_speed",
                "draw_reefing",
                "draw_size",
                "draw_trigger",
            ],
            "design.headlines": ["design_headlines"],
            "design.questions": [
                "DesignedRecovery",
                "design_recovery",
                "DesignQuestions",
                "SizeQuestion",
            ],
            "design.reefing": ["reef_canopy"],
            "design.release": ["release_point"],
            "design.search": ["Design"],
            "design.trigger_height": ["lowest_trigger_height"],
            "parafoil": ["Parafoil", "rigid_parafoil"],
            "track.heights": ["TrackHeights"],
            "track.measured": ["Track"],
            "drop_test": [
                "MOST_LOG_ROWS",
                "Allowances",
                "DropTest",
                "analyse_drop",
                "CorrectedLog",
                "DropSettings",
                "UnsteadyDropError",
                "draw_drop_log",
                "draw_drop_residuals",
                "LogSettings",
                "Readings",
                "draw_fitted_log",
                "draw_opening",
                "listed_windows",
                "pool_drops",
            ],
        },
    )

__all__ = [
    "LOOSE",
    "TIGHT",
    "After",
    "Allowances",
    "Assessment",
    "AtAltitude",
    "AtApogee",
    "AtTime",
    "BothLaws",
    "Bounces",
    "Canopy",
    "CanopyFailure",
    "CrushContact",
    "Descent",
    "Design",
    "DesignedRecovery",
    "DistanceExtraction",
    "DragFactor",
    "DropTest",
    "Ejection",
    "FieldSteering",
    "Flights",
    "Glide",
    "Inflation",
    "Landing",
    "Landings",
    "Limits",
    "MoiseevExtraction",
    "Never",
    "Parafoil",
    "RecoverySystem",
    "Riser",
    "SpringContact",
    "Stage",
    "Start",
    "Swing",
    "TimedExtraction",
    "Track",
    "analyse_drop",
    "design_load",
    "design_recovery",
    "drag_area_for_sink_rate",
    "lowest_trigger_height",
    "nominal_diameter",
    "pool_drops",
    "reef_canopy",
    "release_point",
    "rigid_parafoil",
    "sink_rate_for_energy",
    "size_canopy",
    "steady_sink_rate",
]
