"""Sharing work between cores. Results never depend on how many there are."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# A new thread starts from the default, so work nested in a parallel task stays on that task's core.
_cores: ContextVar[int] = ContextVar("cores", default=1)
_blas_lock = threading.Lock()
_blas_limits: list[Any] = []


def core_count(jobs: int | None) -> int:
    """None means every core; a negative number counts back from there, as in joblib."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if jobs is None:
        return available
    return min(jobs, available) if jobs > 0 else max(1, available + 1 + jobs)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """Keyed by process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(core_count(None), thread_name_prefix="robust-svm")


@contextmanager
def using_cores(jobs: int | None) -> Iterator[None]:
    """Let `share` use this many cores, with BLAS held to one thread so that the two do not compete."""
    with _blas_lock:
        _blas_limits.append(None if _blas_limits else _blas().limit(limits=1, user_api="blas"))
    token = _cores.set(core_count(jobs))
    try:
        yield
    finally:
        _cores.reset(token)
        with _blas_lock:
            if (limit := _blas_limits.pop()) is not None:
                limit.restore_original_limits()


def spans(size: int, most: int) -> list[slice]:
    """Cut range(size) into nearly equal slices of at most `most`, an even number of them if several."""
    count = -(-size // max(1, most))
    count += count % 2 if 1 < count < size else 0
    return [slice(size * k // count, size * (k + 1) // count) for k in range(count)]


def share(work: Callable[[Item], object], items: Sequence[Item]) -> None:
    """Run short pieces of work that release the GIL. The caller takes part, so Ctrl-C is seen at once."""
    waiting = list(reversed(items))

    def drain() -> None:
        while waiting:
            try:
                item = waiting.pop()
            except IndexError:  # another thread took the last one
                return
            work(item)

    helpers = [_pool(os.getpid()).submit(drain) for _ in range(min(_cores.get(), len(items)) - 1)]
    try:
        drain()
    finally:
        waiting.clear()
    for helper in helpers:
        if not helper.cancel():
            helper.result()


def _on_one_core(task: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
    with using_cores(1):
        return task(*arguments)


def run_tasks(task: Callable[..., Result], arguments: Sequence[tuple[Any, ...]]) -> Iterator[Result]:
    """Yield task(*each) in order: from threads, or from the joblib backend in force, such as Dask's."""
    if len(arguments) == 1 or (_cores.get() == 1 and not _backend_chosen()):
        return (task(*each) for each in arguments)
    from joblib import Parallel, delayed

    parallel = Parallel(-1 if _backend_chosen() else _cores.get(), prefer="threads", return_as="generator")
    return parallel(delayed(_on_one_core)(task, each) for each in arguments)


def _backend_chosen() -> bool:
    from joblib.parallel import get_active_backend

    return type(get_active_backend()[0]).__name__ == "DaskDistributedBackend"
