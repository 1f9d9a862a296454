"""What only a real process shows: signals, pipes and terminals."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")

COMMAND = [sys.executable, "-m", "robust_svm_cli"]
MOONS = "fit moons.csv --nu 0.2 --mu 0.05 --gamma 1"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def start(command, **streams):
    # A test run in the background inherits an ignored SIGINT, and would hand that on.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen(command, **PIPES | streams)
    finally:
        signal.signal(signal.SIGINT, previous)


def test_ctrl_c_stops_a_fit_and_keeps_the_earlier_model(cli):
    cli(MOONS)
    earlier = Path("moons.joblib").read_bytes()
    with start([*COMMAND, "tune", "moons.csv", "--folds", "100"]) as process:
        assert process.stderr.readline().startswith(b"note:")
        process.send_signal(signal.SIGINT)
        assert process.communicate() == (b"", b"")
    assert process.returncode == 130 and Path("moons.joblib").read_bytes() == earlier


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_removes_the_unfinished_output(cli, folder, number):
    cli(MOONS)
    os.mkfifo("rows")
    # The pipe opens once `predict` reads it, which is after it has begun its output.
    with start([*COMMAND, "predict", "moons.joblib", "rows", "-o", "out.csv"]) as process, open("rows", "w"):
        assert list(folder.glob(".*"))
        process.send_signal(number)
        assert process.communicate() == (b"", b"")
    assert process.returncode == 128 + number
    assert not list(folder.glob(".*")) and not Path("out.csv").exists()


def test_ctrl_c_ends_work_that_swallows_it():
    stubborn = """
import time
from robust_svm_cli.cli import signals
signals.watch()
try:
    print(flush=True)
    time.sleep(30)
except KeyboardInterrupt:
    time.sleep(30)
"""
    with start([sys.executable, "-c", stubborn]) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130


@pytest.mark.parametrize("line", ["predict moons.joblib moons.csv", "grid --ratio 0.3", "--help"])
def test_a_closed_pipe_is_quiet(cli, line):
    cli(MOONS)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as closed, start([*COMMAND, *line.split()], stdout=closed) as process:
        assert process.communicate()[1] == b""
    assert process.returncode == 0


def test_rows_can_come_through_standard_input(cli):
    cli(MOONS)
    with start([*COMMAND, "predict", "moons.joblib", "-"]) as process:
        out, err = process.communicate(Path("moons.csv").read_bytes())
    assert out.decode() == cli("predict moons.joblib moons.csv").out and b"\x1b" not in err


def test_a_terminal_shows_progress_while_work_lasts(cli):
    cli(MOONS)
    screen, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80"}
    with start([*COMMAND, "predict", "moons.joblib", "-"], stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        while b"Reading the data" not in shown:
            shown += os.read(screen, 1024)
        assert process.communicate(b"x1,x2\n0,1\n")[0] == b"prediction\nupper\n"
    os.close(screen)
