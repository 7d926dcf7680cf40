"""Where and how hard a vehicle lands under parachute."""

from phugoid.studies.common.recovery import RecoveryScenario
from phugoid.studies.recovery.answer import answer
from phugoid.studies.study import Study

STUDY = Study(RecoveryScenario, answer)
