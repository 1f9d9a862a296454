"""Running a command's independent fits on a Dask cluster."""

import _thread
import logging
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from robust_svm_cli.errors import InputError, NoUsableFitError
from robust_svm_cli.io.issues import counted
from robust_svm_cli.progress import Progress

_CONNECT_SECONDS = 5


@contextmanager
def on_cluster(address: str, progress: Progress) -> Iterator[None]:
    """Make the cluster joblib's backend, which is where `parallel.run_tasks` sends its tasks."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask. Install it with: pip install 'robust-svm[cluster]'"
        ) from error
    from concurrent.futures import CancelledError

    from joblib import parallel_config

    from robust_svm_cli.parallel import cluster_in_use

    # Dask logs a traceback for failures that are reported below, and gives advice meant for programmers.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", "Sending large graph")
    progress.step("Connecting to the cluster")
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). "
            "Give --scheduler the address that `dask scheduler` prints."
        ) from error
    with client:
        if not (threads := client.nthreads()):
            raise InputError(f"The cluster at {address} has no workers. Start one: dask worker {address}")
        progress.note(
            f"searches, attacks and many pairs of classes run on {counted(len(threads), 'Dask worker')}; "
            "any single fit runs here"
            if sum(threads.values()) > 1
            else "the cluster has only one thread, so all the work runs here"
        )
        token = cluster_in_use.set(True)
        try:
            with _while_connected(client), parallel_config(backend="dask"):
                yield
        except Exception as error:
            if client.status == "running" and not isinstance(error, KilledWorker | CancelledError):
                raise
            raise NoUsableFitError(
                f"The cluster at {address} lost part of the work. See its logs, or leave out --scheduler."
            ) from error
        finally:
            cluster_in_use.reset(token)


@contextmanager
def _while_connected(client: Any) -> Iterator[None]:
    """Raise in the main thread if the scheduler goes, since joblib would wait for its tasks for ever."""
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(0.2):
            if client.status != "running":
                _thread.interrupt_main(signal.SIGTERM)
                return

    def give_up(*_: object) -> None:
        raise ConnectionError

    previous = signal.signal(signal.SIGTERM, give_up)
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
        signal.signal(signal.SIGTERM, previous)
