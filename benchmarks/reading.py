"""Reading speed and memory, as ratios to pyarrow and scikit-learn: `python benchmarks/reading.py [MB]`.

Every measurement is a fresh process on a generated file. Imports are not timed. Needs Linux for the memory.
"""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow.csv
import scipy.sparse  # noqa: F401  (loaded here so that no reader is timed loading it)

from robust_svm_cli.columns.reading import read_for_prediction, read_training
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.io.options import ReadOptions

COLUMNS = 50
REPEATS = 5
# Rows are generated once and repeated; neither reader gains from the repeats.
DISTINCT_ROWS = 5_000
NAMES = [f"x{column}" for column in range(COLUMNS)]


def write_files(folder: Path, megabytes: float) -> dict[str, Path]:
    random = np.random.default_rng(0)
    table = libsvm = ""
    for row in random.normal(size=(DISTINCT_ROWS, COLUMNS)):
        label = "+1" if row[0] > 0 else "-1"
        indices = np.sort(random.choice(10_000, COLUMNS, replace=False)) + 1
        table += ",".join(f"{value:.6f}" for value in row) + f",{label}\n"
        libsvm += label + "".join(f" {i}:{value:.6f}" for i, value in zip(indices, row, strict=True)) + "\n"
    header = ",".join([*NAMES, "label"]) + "\n"
    contents = {
        "full.csv": (header, table, 1),
        "tenth.csv": (header, table, 0.1),
        "libsvm": ("", libsvm, 0.25),
    }
    for name, (head, rows, share) in contents.items():
        (folder / name).write_text(head + rows * max(round(share * megabytes * 1e6 / len(rows)), 1))
    return {name: folder / name for name in contents}


def load_reader(name: str) -> Callable[[str], object]:
    if name == "scikit-learn":
        from sklearn.datasets import load_svmlight_file

        return load_svmlight_file
    schema = Schema.for_array(COLUMNS, NAMES)
    return {
        "pyarrow": pyarrow.csv.read_csv,
        "training": lambda path: read_training(path, ReadOptions(), "classify"),
        "prediction": lambda path: sum(
            len(chunk.row_numbers)
            for chunk in read_for_prediction(path, ReadOptions(), schema, "classify", ["-1", "+1"])
        ),
    }[name]


def peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure_here(reader: str, path: str) -> None:
    read = load_reader(reader)
    before, start = peak_bytes(), time.perf_counter()
    read(path)
    print(time.perf_counter() - start, peak_bytes() - before)


def measure(cases: list[tuple[str, Path]]) -> tuple[list[float], list[float]]:
    """Each case's median seconds and added peak memory. Cases take turns, so that noise hits all alike."""
    commands = [[sys.executable, __file__, "--measure", reader, str(path)] for reader, path in cases]
    runs = [[subprocess.check_output(command).split() for command in commands] for _ in range(REPEATS)]
    seconds, memory = np.median(np.array(runs, dtype=float), axis=0).T
    return list(seconds), list(memory)


def main(megabytes: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        full, tenth, libsvm = write_files(Path(folder), megabytes).values()
        array_bytes = (full.read_bytes().count(b"\n") - 1) * COLUMNS * 8
        (theirs, ours, small), memory = measure([("pyarrow", full), ("training", full), ("training", tenth)])
        print(f"CSV, {megabytes:g} MB: {ours:.2f} s, {ours / theirs:.2f} x pyarrow alone ({theirs:.2f} s)")
        print(f"  peak memory: {memory[1] / array_bytes:.2f} x the array")
        print(f"  time: {ours / small:.1f} x that of a tenth of the rows")
        _, memory = measure([("prediction", full), ("prediction", tenth)])
        print(f"  peak memory in prediction: {memory[0] / 1e6:.0f} MB; {memory[1] / 1e6:.0f} MB for a tenth")
        (theirs, ours), _ = measure([("scikit-learn", libsvm), ("training", libsvm)])
        print(
            f"LIBSVM, {megabytes / 4:g} MB: {ours:.2f} s, {ours / theirs:.2f} x scikit-learn ({theirs:.2f} s)"
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure_here(*sys.argv[2:])
    else:
        main(float(sys.argv[1]) if sys.argv[1:] else 200)
