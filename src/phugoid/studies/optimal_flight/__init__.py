"""The quickest or thriftiest climb, or the longest glide, of a point-mass aircraft."""

from phugoid.studies.optimal_flight.answer import answer
from phugoid.studies.optimal_flight.schema import OptimalFlightScenario
from phugoid.studies.study import Study

STUDY = Study(OptimalFlightScenario, answer)
