"""Runs on a real Dask scheduler with two worker processes, all on loopback."""

import multiprocessing
import os
import signal
import socket
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import phugoid
from phugoid import InputError, examples, simulate, sweep
from phugoid.dispersion import Limit, Normal, Profile, disperse
from phugoid.dispersion.sampling import BLOCK
from phugoid.engine import remote

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


def assert_sweeps_agree(model, executor):
    generator = np.random.default_rng(0)
    samples = {"sink": generator.uniform(1, 9, 300), "gusts": generator.normal(size=(300, 6))}
    options = {"until": 60, "extremes": ["place[0]"], "parameters": {"wind": [1, 2]}}
    here, there = (sweep(model, samples, **options, executor=x) for x in (None, executor))
    assert here.to_frame().equals(there.to_frame())
    assert there.replay(7).end_time == here.end_time[7]


def test_a_sweep_gives_the_same_numbers_on_a_cluster(drifter, client):
    assert_sweeps_agree(drifter, client)


def test_a_sweep_gives_the_same_numbers_in_a_process_pool(drifter):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert_sweeps_agree(drifter, pool)


def test_a_scenario_gives_the_same_result_on_a_cluster(client):
    file, settings = examples.path("demo"), {"dispersion.samples": BLOCK + 500}
    settings["dispersion.failures"] = [
        {"name": "heavy", "set": {"mass_kg": 50}, "probability": 0.1}
    ]
    settings["limits.boundary.east_north_m"] = [[0, -300], [300, -300], [300, 0], [0, 0]]
    there = phugoid.run(file, settings=settings, cluster=client.scheduler.address)
    assert there.to_json() == phugoid.run(file, settings=settings, workers=1).to_json()


def test_a_worker_killed_in_mid_run_changes_nothing(drifter, client):
    def run(**options):
        given = {"wind[0]": Normal(sd=1), "gusts": Profile(sd=1, length=30)}
        limits = {"far": Limit("place[0]", 120)}
        result = disperse(drifter, given, until=99, samples=40 * BLOCK, limits=limits, **options)
        return result.statistics, result.limits

    def kill_one(done, total):
        if done == 2 * BLOCK:
            os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))

    victim = min(client.run(os.getpid).values())
    assert run(executor=client, progress=kill_one) == run()
    assert victim not in client.run(os.getpid).values()


def test_an_address_without_a_scheduler_is_bad_input(monkeypatch):
    monkeypatch.setattr(remote, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(InputError, match="No Dask scheduler"), remote.cluster_at(address):
            pass


def test_a_run_can_be_repeated_in_another_process(drifter):
    run = simulate(drifter, until=1)
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        again = pool.submit(run.again).result()
    assert again.final["h"] == run.final["h"] == pytest.approx(95)
