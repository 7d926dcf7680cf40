"""The drag area of a parachute, from the heights logged in a drop test."""

from phugoid.studies.drop_test.answer import answer
from phugoid.studies.drop_test.schema import DropTestScenario
from phugoid.studies.study import Study

STUDY = Study(DropTestScenario, answer)
