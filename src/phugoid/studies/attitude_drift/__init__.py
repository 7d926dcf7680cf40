"""The ``attitude-drift`` study: how far integration methods drift from a known motion."""

from phugoid.studies.attitude_drift.answer import answer
from phugoid.studies.attitude_drift.schema import DriftScenario
from phugoid.studies.study import Study

STUDY = Study(DriftScenario, answer)
