"""What the benchmarks share: their arguments, a stopwatch and Markdown rows."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("robust-svm"))


def arguments(description, **options):
    """The data folder, `--only` to pick cases by name, and further options with their defaults."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="the folder of public data sets")
    parser.add_argument("--only", nargs="+", default=[], help="run only these cases")
    for name, default in options.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    return parser.parse_args()


def chosen(cases, only):
    return [name for name in cases if not only or name in only]


def fastest(job, *given, patience=3.0, most=5):
    """The best time of up to `most` runs, stopping once `patience` seconds are used, and the last result."""
    times = []
    while len(times) < most and sum(times) < patience:
        start = time.perf_counter()
        result = job(*given)
        times.append(time.perf_counter() - start)
    return min(times), result


def run_process(*words):
    """Run a command to its end, and return its peak memory in megabytes."""
    # Measured by a small go-between, because on Linux a child's peak starts from its parent's size.
    timed = ["/usr/bin/time", "--format=%M", *map(str, words)]
    ended = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=True)
    return int(ended.stderr.split()[-1]) / 1024


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )


def header(*cells):
    print()
    row(*cells)
    print("|" + "---|" * len(cells))
