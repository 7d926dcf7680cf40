"""The ``gyro`` study: the attitude along a gyro's log."""

from phugoid.studies.gyro.answer import answer
from phugoid.studies.gyro.schema import GyroScenario
from phugoid.studies.study import Study

STUDY = Study(GyroScenario, answer)
