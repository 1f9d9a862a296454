"""Threads stay within --jobs, and defaults within a container's limits."""

import os
import threading
import time

import pytest

from robust_svm_cli import parallel

V1, V2 = "4:memory:/jobs/7\n2:cpu,cpuacct:/jobs/7\n0::/\n", "0::/jobs/7\n"
GIVEN = {
    "version 2": (V2, {"jobs/7/cpu.max": "250000 100000", "jobs/7/memory.max": "5000"}),
    "a limit on the parent": (
        V2,
        {"jobs/7/cpu.max": "max 100000", "jobs/cpu.max": "300000 100000", "jobs/memory.max": "5000"},
    ),
    "version 1, seen from inside": (
        V1,
        {
            "cpu/cpu.cfs_quota_us": "150000",
            "cpu/cpu.cfs_period_us": "50000",
            "cpu/jobs/cpu.cfs_quota_us": "-1",
            "cpu/jobs/cpu.cfs_period_us": "100000",
            "memory/memory.limit_in_bytes": "5000",
        },
    ),
}


@pytest.fixture
def large_machine(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 16)
    monkeypatch.setattr(parallel, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(parallel, "_CGROUPS", tmp_path)
    for cached in ("_cpu_quotas", "memory_limit", "_pool"):
        monkeypatch.setattr(parallel, cached, parallel.cache(getattr(parallel, cached).__wrapped__))
    return tmp_path


@pytest.mark.parametrize("case", GIVEN)
def test_a_container_bounds_cores_and_memory(large_machine, case):
    membership, files = GIVEN[case]
    for name, text in {"membership": membership, **files}.items():
        (large_machine / name).parent.mkdir(parents=True, exist_ok=True)
        (large_machine / name).write_text(text.strip() + "\n")
    assert [parallel.core_count(jobs) for jobs in (None, 8, 2, -2)] == [3, 3, 2, 2]
    assert parallel.memory_limit() == 5000


@pytest.mark.parametrize("jobs", [1, 3])
def test_reading_ahead_keeps_to_the_cores_allowed(large_machine, jobs):
    running, counts, threads = set(), [], set()

    def work(block):
        running.add(block)
        counts.append(len(running))
        threads.add(threading.get_ident())
        time.sleep(0.002)
        running.remove(block)
        return block

    with parallel.allowing_cores(jobs):
        assert list(parallel.map_ahead(work, range(30))) == list(range(30))
    assert max(counts) <= jobs
    assert (threads == {threading.get_ident()}) == (jobs == 1)


def test_the_share_that_joblib_gives_its_workers_is_the_default(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert parallel.core_count(None) == 1
