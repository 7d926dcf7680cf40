"""Scenarios: questions written as data, each answered by one study."""

from phugoid.studies.loading import load, read_result
from phugoid.studies.result import Result
from phugoid.studies.runner import run
from phugoid.studies.study import STUDIES

__all__ = ["STUDIES", "Result", "load", "read_result", "run"]
