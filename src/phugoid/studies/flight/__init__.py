"""A flight of a rigid body or a point mass, from a state or from trim, and perhaps its recovery."""

from phugoid.studies.flight.answer import answer
from phugoid.studies.flight.schema import FlightScenario
from phugoid.studies.study import Study

STUDY = Study(FlightScenario, answer)
