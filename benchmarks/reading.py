"""Reading each format, as ratios to pandas: `python benchmarks/reading.py [FOLDER [FORMAT ...]]`.

Both sides end with a matrix of features and coded labels. For LIBSVM the peer is scikit-learn, and for ARFF
SciPy. Every measurement is a fresh process, whose imports are not timed. Generated files are kept in FOLDER.
Needs Linux for the memory.
"""

import io
import re
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import numpy as np

SIZES = (100_000, 1_000_000)
NAMES = [f"x{column}" for column in range(10)]
FORMATS = ("csv", "libsvm", "parquet", "parts", "jsonl", "arff", "xlsx")
# A reading is repeated, and the best time kept, until this much time has gone.
SECONDS = 1.0


def write(path: Path, rows: int) -> None:
    import pandas as pd

    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, len(NAMES))).round(6), columns=NAMES)
    frame["label"] = np.where(frame.x0 > 0, "good", "bad")
    lines = frame.itertuples(index=False, name=None)
    match path.suffix[1:]:
        case "parquet":
            frame.to_parquet(path)
        case "parts":
            frame.assign(shop=np.arange(rows) % 10).to_parquet(path, partition_cols=["shop"])
        case "jsonl":
            frame.to_json(path, orient="records", lines=True)
        case "libsvm":
            form = " ".join(f"{index}:%r" for index in range(1, len(NAMES) + 1))
            path.write_text("".join(f"{int(row[-1] == 'good')} {form % row[:-1]}\n" for row in lines))
        case "xlsx":
            write_workbook(path, frame)
        case kind:
            attributes = "".join(f"@attribute {name} real\n" for name in NAMES)
            arff = f"@relation r\n{attributes}@attribute label {{bad,good}}\n@data\n"
            form = "%r," * len(NAMES) + "%s\n"
            head = arff if kind == "arff" else ",".join(frame) + "\n"
            path.write_text(head + "".join(form % row for row in lines))


def write_workbook(path: Path, frame) -> None:
    """The header by pandas, and the rows as XML, since its writers would take minutes."""
    frame.head(0).to_excel(empty := io.BytesIO(), index=False, engine="openpyxl")
    numbers = "".join(f'<c r="{letter}{{0}}"><v>{{{n}}}</v></c>' for n, letter in enumerate("ABCDEFGHIJ", 1))
    form = '<row r="{0}">' + numbers + '<c r="K{0}" t="inlineStr"><is><t>{11}</t></is></c></row>'
    rows = "".join(form.format(n, *row) for n, row in enumerate(frame.itertuples(index=False), 2)).encode()
    with zipfile.ZipFile(empty) as parts, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, True, 1) as book:
        for name in parts.namelist():
            content = parts.read(name).replace(b"A1:K1", b"A1:K%d" % (len(frame) + 1))
            book.writestr(name, content.replace(b"</sheetData>", rows + b"</sheetData>"))


def our_reader(kind: str) -> Callable[[str], object]:
    from robust_svm_cli.columns.reading import read_training
    from robust_svm_cli.io.options import ReadOptions
    from robust_svm_cli.parallel import allowing_cores

    import_module("scipy.sparse")
    import_module("robust_svm_cli.io.formats." + {"parts": "parquet", "xlsx": "excel"}.get(kind, kind))

    def read(path: str) -> object:
        with allowing_cores(None):
            return read_training(path, ReadOptions(), "classify")

    return read


def peer_reader(kind: str) -> Callable[[str], object]:
    if kind == "libsvm":
        return import_module("sklearn.datasets").load_svmlight_file
    import pandas as pd
    from scipy.io.arff import loadarff

    import_module("pyarrow.dataset")
    load = {
        "csv": pd.read_csv,
        "jsonl": lambda path: pd.read_json(path, lines=True),
        "arff": lambda path: pd.DataFrame(loadarff(path)[0]),
        "xlsx": lambda path: pd.read_excel(path, engine="calamine"),
    }.get(kind, pd.read_parquet)

    def read(path: str) -> object:
        frame = load(path)
        return pd.factorize(frame.pop("label")), np.ascontiguousarray(frame.to_numpy(float))

    return read


def peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure_here(side: str, path: str) -> None:
    read = (our_reader if side == "ours" else peer_reader)(Path(path).suffix[1:])
    before, times, memory = peak_bytes(), [], 0
    while sum(times) < SECONDS and len(times) < 5:
        start = time.perf_counter()
        read(path)
        times.append(time.perf_counter() - start)
        memory = memory or peak_bytes() - before
    print(min(times), memory / 1e6)


def measure(side: str, path: Path) -> list[float]:
    return list(
        map(float, subprocess.check_output([sys.executable, __file__, "--measure", side, path]).split())
    )


def main(folder: Path, kinds: list[str]) -> None:
    print("| format | rows | seconds | peer | times faster | added memory, MB | peer |\n" + "|---" * 7 + "|")
    for kind in kinds:
        for rows in SIZES:
            if not (path := folder / f"{rows}.{kind}").exists():
                write(path, rows)
            (ours, memory), (peer, peer_memory) = measure("ours", path), measure("peer", path)
            figures = f"{ours:.3f} | {peer:.3f} | {peer / ours:.1f} | {memory:.0f} | {peer_memory:.0f}"
            print(f"| {kind} | {rows:,} | {figures} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure_here(*sys.argv[2:])
    else:
        with tempfile.TemporaryDirectory() as temporary:
            main(Path(sys.argv[1] if sys.argv[1:] else temporary), sys.argv[2:] or list(FORMATS))
