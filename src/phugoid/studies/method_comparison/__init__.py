"""Which fixed-step method integrates a scenario to a tolerance at the least cost."""

from phugoid.studies.method_comparison.answer import answer
from phugoid.studies.method_comparison.schema import ComparisonScenario
from phugoid.studies.study import Study

STUDY = Study(ComparisonScenario, answer)
