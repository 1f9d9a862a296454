"""Stopping promptly on Ctrl-C, a plain `kill` or a closed terminal.

OSQP and Arrow install SIGINT handlers of their own, and OSQP's can lose the signal. So it is blocked, and
one thread waits for it. That thread raises KeyboardInterrupt in the main one, so that unfinished files are
removed on the way out. Compiled code delays that exception and some callbacks swallow it, so the thread also
removes them and ends the process if it lingers.
"""

import os
import signal
import sys
import threading
import time

from robust_svm_cli.io.output import remove_unfinished

_GRACE_SECONDS = 0.6
_received: list[int] = []


def watch() -> None:
    """Call this before any thread starts, so that all inherit the blocked signals."""
    if sys.platform == "win32":
        return
    # A script's background jobs are meant to ignore Ctrl-C, and a job under nohup to ignore SIGHUP.
    wanted = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    stopping = [each for each in wanted if signal.getsignal(each) != signal.SIG_IGN]
    signal.signal(signal.SIGUSR1, signal.default_int_handler)
    signal.pthread_sigmask(signal.SIG_BLOCK, stopping)
    threading.Thread(target=_stop_on, args=(stopping, threading.get_ident()), daemon=True).start()


def exit_status() -> int | None:
    """The shell's status for the signal that arrived, if one did."""
    return 128 + _received[0] if _received else None


def _stop_on(stopping: list[signal.Signals], main_thread: int) -> None:
    number = signal.sigwait(stopping)
    _received.append(number)
    sys.unraisablehook = lambda _: None
    signal.pthread_kill(main_thread, signal.SIGUSR1)
    time.sleep(_GRACE_SECONDS)
    remove_unfinished()
    os._exit(128 + number)
