"""A recovery scenario with an ``[operation]``: a failure anywhere on a flight, on any day."""

from phugoid.studies.operation.answer import answer
from phugoid.studies.operation.schema import OperationScenario
from phugoid.studies.study import Study

STUDY = Study(OperationScenario, answer)
