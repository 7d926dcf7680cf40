"""One moving point steers for another, by one rule or by several side by side."""

from phugoid.studies.guidance.answer import answer
from phugoid.studies.guidance.schema import GuidanceScenario
from phugoid.studies.study import Study

STUDY = Study(GuidanceScenario, answer)
