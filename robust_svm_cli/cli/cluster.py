"""Running a command's independent fits on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from robust_svm_cli.errors import InputError, NoUsableFitError
from robust_svm_cli.progress import Progress

_CONNECT_SECONDS = 5


@contextmanager
def on_cluster(address: str, progress: Progress) -> Iterator[None]:
    """Make the cluster joblib's backend, which is where `threads.run_tasks` sends its tasks."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask. Install it with: pip install 'robust-svm[cluster]'"
        ) from error
    from concurrent.futures import CancelledError

    from joblib import parallel_config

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
            f"validation, pairs of classes and attacks run on the cluster's {sum(threads.values())} threads; "
            "any single fit runs here"
        )
        try:
            with parallel_config(backend="dask"):
                yield
        except (KilledWorker, CancelledError) as error:
            raise NoUsableFitError(
                f"The cluster at {address} lost part of the work. See its logs, or leave out --scheduler."
            ) from error
