import socket
import time

import pytest

from robust_svm_cli.cli import cluster

distributed = pytest.importorskip("distributed")

ON_LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False},
}


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    scratch = str(tmp_path_factory.mktemp("dask"))
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, local_directory=scratch, **ON_LOOPBACK
    ) as running:
        yield running


@pytest.mark.parametrize(
    "line",
    [
        "fit wine.csv --nu 0.2 --mu 0.05",
        "tune moons.csv --nu 0.2,0.3 --mu 0,0.05 --gamma 0.5,1",
        "outliers moons.csv --nu 0.2 --mu 0.05",
        "breakdown moons.csv --nu 0.2 --mu 0.05 --gamma 1",
    ],
)
def test_the_cluster_does_the_work_and_gives_the_local_results(cli, workers, line):
    before = workers.scheduler.n_tasks
    remote = cli(f"{line} --json --scheduler {workers.scheduler_address}").json
    assert workers.scheduler.n_tasks > before
    assert remote == cli(f"{line} --json").json


def test_a_cluster_without_workers_is_refused(cli):
    with distributed.LocalCluster(n_workers=0, **ON_LOOPBACK) as empty:
        assert "no workers" in cli(f"fit wine.csv --scheduler {empty.scheduler_address}", status=2).err


def test_an_address_that_does_not_answer_is_explained(cli, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert "No Dask scheduler answers" in cli(f"fit wine.csv --scheduler {address}", status=2).err


def test_losing_the_scheduler_ends_the_wait(cli, monkeypatch):
    with distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **ON_LOOPBACK) as doomed:

        def wait_for_lost_tasks(*_):
            doomed.close()
            while True:
                time.sleep(0.01)

        monkeypatch.setattr("robust_svm_cli.search.train.train", wait_for_lost_tasks)
        assert "lost part" in cli(f"fit wine.csv --scheduler {doomed.scheduler_address}", status=3).err
