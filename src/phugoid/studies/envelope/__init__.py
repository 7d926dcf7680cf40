"""The airspeeds and altitudes at which an aircraft can fly steadily, and what limits it."""

from phugoid.studies.envelope.answer import answer
from phugoid.studies.envelope.schema import EnvelopeScenario
from phugoid.studies.study import Study

STUDY = Study(EnvelopeScenario, answer)
