"""What canopy to build, how to reef it, how low to trigger it, and where to release."""

from phugoid.studies.recovery_design.answer import answer
from phugoid.studies.recovery_design.schema import DesignScenario
from phugoid.studies.study import Study

STUDY = Study(DesignScenario, answer)
