"""Modes, criteria, responses and flying qualities of an aircraft or of a linear system."""

from phugoid.studies.stability.answer import answer
from phugoid.studies.stability.schema import StabilityScenario
from phugoid.studies.study import Study

STUDY = Study(StabilityScenario, answer)
