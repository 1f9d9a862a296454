"""Notes and the progress line, on standard error."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from typing import Any

from robust_svm_cli.cli import terminal
from robust_svm_cli.cli.options import Output
from robust_svm_cli.progress import Progress

# Work that ends sooner shows no progress, and does not load Rich for it.
_PATIENCE_SECONDS = 0.5
_REDRAWS_PER_SECOND = 5


class Status(Progress):
    """`step` only records. The line is drawn from another thread, so it moves during long steps too."""

    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet
        self._started = time.monotonic()
        self._latest: tuple[str, int, int | None] = ("Starting", 0, None)

    def step(self, label: str, done: int = 0, total: int | None = None) -> None:
        self._latest = label, done, total

    def note(self, text: str) -> None:
        if not self._quiet:
            terminal.message("note", text)

    def warn(self, text: str) -> None:
        terminal.message("warning", text)

    @contextmanager
    def showing(self) -> Iterator[None]:
        if self._quiet or not terminal.is_terminal(sys.stderr):
            yield
            return
        finished = threading.Event()
        painter = threading.Thread(target=self._paint, args=(finished,), daemon=True)
        painter.start()
        try:
            yield
        finally:
            finished.set()
            painter.join()

    def _paint(self, finished: threading.Event) -> None:
        if finished.wait(_PATIENCE_SECONDS):
            return
        from rich.console import Console
        from rich.live import Live

        console = Console(stderr=True, markup=False, highlight=False)
        with Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False) as live:
            console.show_cursor()  # or a killed process would leave it hidden
            while not finished.is_set():
                live.update(self._line(), refresh=True)
                finished.wait(1 / _REDRAWS_PER_SECOND)

    def _line(self) -> Any:
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        label, done, total = self._latest
        count = f"{done:,}/{total:,}  " if total else ""
        line = Table.grid(padding=(0, 2))
        line.add_row(
            ProgressBar(total, done, width=24),
            terminal.harmless(label),
            f"{count}{time.monotonic() - self._started:.0f} s",
        )
        return line


@contextmanager
def working(output: Output, scheduler: str | None = None) -> Iterator[Status]:
    """Show progress during the block, and run its independent fits on the cluster if one is named."""
    from robust_svm_cli.cli.cluster import on_cluster

    status = Status(output.quiet)
    cluster = nullcontext() if scheduler is None else on_cluster(scheduler, status)
    # OSQP reports an interrupt on standard output, which is for the results that follow the work.
    with status.showing(), cluster, redirect_stdout(None):
        yield status
