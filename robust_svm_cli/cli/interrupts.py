"""Stopping promptly on Ctrl-C or a plain `kill`.

The signal raises KeyboardInterrupt, so that unfinished files are removed on the way out. But compiled code
delays that exception and some callbacks swallow it, so a thread ends the process if it lingers.
"""

import os
import signal
import socket
import sys
import threading
import time

_GRACE_SECONDS = 0.6
_STOPPING = (signal.SIGINT, signal.SIGTERM)
_received: list[int] = []


def watch() -> None:
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    # The interpreter writes each signal's number here at once, whatever the main thread is doing.
    signal.set_wakeup_fd(sender.detach())
    threading.Thread(target=_end_after_grace, args=(receiver,), daemon=True).start()
    for number in _STOPPING:
        if signal.getsignal(number) != signal.SIG_IGN:  # as it is for a script's background jobs
            signal.signal(number, _unwind)


def exit_status() -> int | None:
    """The shell's status for the signal that arrived, if one did."""
    return 128 + _received[0] if _received else None


def _unwind(number: int, _frame: object) -> None:
    if not _received:  # a second Ctrl-C must not cut the clean-up short
        _received.append(number)
        sys.unraisablehook = lambda _: None
        raise KeyboardInterrupt


def _end_after_grace(receiver: socket.socket) -> None:
    while (number := receiver.recv(1)[0]) not in _STOPPING:
        pass
    time.sleep(_GRACE_SECONDS)
    os._exit(128 + number)
