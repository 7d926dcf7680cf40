"""The result of every kind of study can be copied, and sent between processes."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

import phugoid

SCENARIOS = sorted((Path(__file__).parent / "stored" / "0.1.0").glob("*.toml"))


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.stem)
def test_a_copy_has_the_same_values_and_report(scenario):
    result = phugoid.run(scenario)
    for twin in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert twin.to_json() == result.to_json()
        assert twin.report.headlines == result.report.headlines


def test_scenarios_can_be_mapped_over_processes():
    scenarios = [x for x in SCENARIOS if x.stem in ("demo", "published-descent")]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        received = [result.to_json() for result in pool.map(phugoid.run, scenarios)]
    assert len(received) == 2
    assert received == [phugoid.run(scenario).to_json() for scenario in scenarios]
