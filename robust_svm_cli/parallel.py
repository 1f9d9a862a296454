"""The cores and memory that we may use, and sharing work. Results never depend on the number of cores."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future


# A new thread starts from the default, so work nested in a parallel task stays on that task's core.
_cores: ContextVar[int] = ContextVar("cores", default=1)
# Whether joblib's backend in force is a cluster, whose size is not bound by this machine's cores.
cluster_in_use: ContextVar[bool] = ContextVar("cluster_in_use", default=False)
# Every block that is read ahead is held in memory, and one thread has to supply them all.
_MAX_BLOCKS_AHEAD = 8
_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# An entry for each allowed core that is idle. Nested work takes from it, so that none stays idle for long.
_spare: ContextVar[list[None]] = ContextVar("spare cores")
_blas_lock = threading.Lock()
_blas_limits: list[Any] = []


def core_count(jobs: int | None) -> int:
    """None means every core; a negative number counts back from there, as in joblib."""
    available = min([os.process_cpu_count() or 1, *_cpu_quotas()])
    if jobs is None:  # joblib's workers are told their share by this variable
        limit = os.environ.get("OMP_NUM_THREADS", "")
        return min(available, int(limit)) if limit.isdecimal() and int(limit) else available
    return min(jobs, available) if jobs > 0 else max(1, available + 1 + jobs)


@cache
def _cpu_quotas() -> list[int]:
    """A container's share of the processor time, in whole cores."""
    quotas = _cgroup_values("cpu", "cpu.max") + _cgroup_values("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return [-(-quota // period) for quota, period in quotas if quota > 0]


@cache
def memory_limit() -> int:
    """The least of the machine's memory, the container's limit and the process's limit, in bytes."""
    limits = [sys.maxsize]
    if sys.platform != "win32":
        import resource

        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
        limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    for file in ("memory.max", "memory.limit_in_bytes"):
        limits += [limit for (limit,) in _cgroup_values("memory", file)]
    return min(limit for limit in limits if limit > 0)


def _cgroup_values(controller: str, *files: str) -> list[list[int]]:
    """The numbers in `files` for this process's control group and each one above it, in version 1 or 2."""
    found = []
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                root, group = _CGROUPS / (controllers and controller), Path(path.lstrip("/"))
                for folder in (group, *group.parents):
                    # A container sees only the last levels, and "max" means no limit.
                    with suppress(OSError, ValueError):
                        words = " ".join((root / folder / file).read_text() for file in files).split()
                        found.append(list(map(int, words)))
    return found


def start_blas_on_one_thread() -> None:
    """For a process that has not loaded NumPy yet. Finding BLAS later costs more than a small prediction."""
    os.environ.update(OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    _blas_limits.append(None)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@cache
def _pool(_process: int) -> Executor:
    """Keyed by process, since a forked child has none of its parent's threads."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(core_count(-1), thread_name_prefix="robust-svm")


def allowed_cores() -> int:
    return _cores.get()


@contextmanager
def allowing_cores(jobs: int | None) -> Iterator[None]:
    """Let the functions below use this many cores. Outside such a block they use one."""
    count = core_count(jobs)
    tokens = _cores.set(count), _spare.set([None] * (count - 1))
    try:
        yield
    finally:
        _cores.reset(tokens[0])
        _spare.reset(tokens[1])


@contextmanager
def using_cores(jobs: int | None) -> Iterator[None]:
    """`allowing_cores`, with BLAS held to one thread so that the two do not compete."""
    with _blas_lock:
        _blas_limits.append(None if _blas_limits else _blas().limit(limits=1, user_api="blas"))
    try:
        with allowing_cores(jobs):
            yield
    finally:
        with _blas_lock:
            if (limit := _blas_limits.pop()) is not None:
                limit.restore_original_limits()


def spans(size: int, most: int) -> list[slice]:
    """Cut range(size) into nearly equal slices of at most `most`, an even number of them if several."""
    if 0 < size <= most:
        return [slice(0, size)]
    count = -(-size // max(1, most))
    count += count % 2 if 1 < count < size else 0
    return [slice(size * k // count, size * (k + 1) // count) for k in range(count)]


def share[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Run pieces of work that release the GIL. The caller takes part, so Ctrl-C is seen at once.

    A piece returns what it found, or writes to a part of an array that is its alone. It changes nothing else.
    """
    return [work(items[0])] if len(items) == 1 else list(_in_order(work, items))


def _in_order[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Like `map`, with the help of every core that is spare, or becomes so."""
    # Taking from a list or from its iterator is atomic.
    waiting, spare, results = iter(list(enumerate(items))), _spare.get([]), dict[int, Result]()
    helpers: list[Future[None]] = []

    def assist() -> None:
        try:
            for number, item in waiting:
                results[number] = work(item)
        finally:
            spare.append(None)

    given = 0
    try:
        for number, item in waiting:
            with suppress(IndexError):
                while spare and len(helpers) < len(items) - number - 1:
                    spare.pop()
                    helpers.append(_pool(os.getpid()).submit(copy_context().run, assist))
            results[number] = work(item)
            while given in results:
                yield results.pop(given)
                given += 1
    finally:
        deque(waiting, maxlen=0)
    for helper in helpers:
        spare.append(None)  # this core while it waits, or that of a helper that never began
        if not helper.cancel():
            try:
                helper.result()
            finally:
                with suppress(IndexError):
                    spare.pop()
    yield from (results.pop(number) for number in range(given, len(items)))


def map_ahead[Item, Result](work: Callable[[Item], Result], blocks: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, with the next blocks in progress on other threads. A single block starts no thread."""
    remaining, threads = iter(blocks), min(_cores.get(), _MAX_BLOCKS_AHEAD)
    first = list(islice(remaining, 2))
    if min(threads, len(first)) < 2:
        yield from map(work, chain(first, remaining))
        return
    # The pool has a thread for each core, so a block may wait in line only if all of them are ours.
    ahead, context = threads - (threads < core_count(-1)), copy_context()
    yield from _pool(os.getpid()).map(
        lambda block: context.copy().run(work, block), chain(first, remaining), buffersize=ahead
    )


def _on_one_core[Result](task: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
    with using_cores(1):
        return task(*arguments)


def run_tasks[Result](task: Callable[..., Result], arguments: Sequence[tuple[Any, ...]]) -> Iterator[Result]:
    """Yield task(*each) in order: from threads, or from the cluster in use."""
    # Dask serves one thread, so work that is nested in shared work stays here.
    if (
        len(arguments) == 1
        or not cluster_in_use.get()
        or threading.current_thread() is not threading.main_thread()
    ):
        return _in_order(lambda each: task(*each), arguments)
    from joblib import Parallel, delayed

    parallel = Parallel(-1, return_as="generator")
    return parallel(delayed(_on_one_core)(task, each) for each in arguments)
