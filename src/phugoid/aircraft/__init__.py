"""Aircraft as point masses and rigid bodies: their description, models, trim and envelope."""

from phugoid.aircraft.airflow import Airflow
from phugoid.aircraft.controls import Controls as Controls
from phugoid.aircraft.controls import control_key as control_key
from phugoid.aircraft.controls import declare_laws as declare_laws
from phugoid.aircraft.edges import END_OF_SWEEP as END_OF_SWEEP
from phugoid.aircraft.edges import Edge
from phugoid.aircraft.envelope import Envelope, flight_envelope
from phugoid.aircraft.figures import ENVELOPE_SIZE as ENVELOPE_SIZE
from phugoid.aircraft.figures import draw_envelope as draw_envelope
from phugoid.aircraft.figures import draw_envelope_maps as draw_envelope_maps
from phugoid.aircraft.handbook import handbook_climb
from phugoid.aircraft.library import VEHICLES as VEHICLES
from phugoid.aircraft.library import boeing_747, handbook_aeroplane, small_uav
from phugoid.aircraft.limits import beyond_ranges as beyond_ranges
from phugoid.aircraft.limits import in_words as in_words
from phugoid.aircraft.limits import why_untrimmed as why_untrimmed
from phugoid.aircraft.loads import USUAL_RANGE as USUAL_RANGE
from phugoid.aircraft.model import TRIM_KEYS as TRIM_KEYS
from phugoid.aircraft.model import Aircraft
from phugoid.aircraft.point import point_mass
from phugoid.aircraft.point_forces import Steering as Steering
from phugoid.aircraft.results import envelope_values as envelope_values
from phugoid.aircraft.results import state_values as state_values
from phugoid.aircraft.results import trim_values as trim_values
from phugoid.aircraft.rigid import rigid_body
from phugoid.aircraft.setup import AircraftSetup as AircraftSetup
from phugoid.aircraft.setup import MeanAirSetup as MeanAirSetup
from phugoid.aircraft.setup import vehicle_notes as vehicle_notes
from phugoid.aircraft.signals import doublet, step
from phugoid.aircraft.start import Start
from phugoid.aircraft.steady import Steady, trim_flights
from phugoid.aircraft.steady_solver import starting_steadily as starting_steadily
from phugoid.aircraft.terms import SURFACES as SURFACES
from phugoid.aircraft.terms import read_term as read_term
from phugoid.aircraft.trimming import trim_flight
from phugoid.aircraft.vehicle import CoefficientTable, Engine, Surface, Vehicle
from phugoid.world.earth import Earth

__all__ = [
    "Aircraft",
    "Airflow",
    "CoefficientTable",
    "Earth",
    "Edge",
    "Engine",
    "Envelope",
    "Start",
    "Steady",
    "Surface",
    "Vehicle",
    "boeing_747",
    "doublet",
    "flight_envelope",
    "handbook_aeroplane",
    "handbook_climb",
    "point_mass",
    "rigid_body",
    "small_uav",
    "step",
    "trim_flight",
    "trim_flights",
]
