"""Regenerate the sample files: `python sample_data/make.py [FOLDER]`. Prints the planted ids."""

import csv
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.model_selection import train_test_split

SEED = 0


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows([f"{cell:.6g}" if isinstance(cell, float) else cell for cell in row] for row in rows)


def report(what: str, rows: np.ndarray, prefix: str = "") -> None:
    print(f"{what}:", " ".join(f"{prefix}{row + 1:03}" if prefix else str(row + 1) for row in sorted(rows)))


def breast_cancer(folder: Path, random: np.random.Generator) -> None:
    data = datasets.load_breast_cancer()
    values, classes = data.data.copy(), data.target.copy()
    train, test = train_test_split(
        np.arange(len(classes)), test_size=0.3, stratify=classes, random_state=SEED
    )
    slipped = random.choice(train, 26, replace=False)
    flipped = random.choice(np.setdiff1d(train, slipped), 6, replace=False)
    values[slipped] *= random.choice([10, 100], (len(slipped), 1))
    classes[np.concatenate([slipped, flipped])] ^= 1
    header = ["id", *(name.replace(" ", "_") for name in data.feature_names), "diagnosis"]
    for name, part in (("dirty", train), ("test", test)):
        rows = ([f"P{row + 1:03}", *values[row], data.target_names[classes[row]]] for row in sorted(part))
        write_table(folder / f"breast_cancer_{name}.csv", header, rows)
    report("breast cancer, unit slips", slipped, "P")
    report("breast cancer, flipped", flipped, "P")


def moons(folder: Path, random: np.random.Generator) -> None:
    points, classes = datasets.make_moons(300, noise=0.15, random_state=SEED)
    flipped = random.choice(len(classes), 15, replace=False)
    classes[flipped] ^= 1
    rows = ([*point, ("upper", "lower")[code]] for point, code in zip(points.round(4), classes, strict=True))
    write_table(folder / "moons.csv", ["x1", "x2", "label"], rows)
    report("moons, flipped", flipped)


def wine(folder: Path, random: np.random.Generator) -> None:
    data = datasets.load_wine()
    rows = (
        [*data.data[row], f"cultivar_{data.target[row] + 1}"] for row in random.permutation(len(data.target))
    )
    write_table(folder / "wine.csv", [*data.feature_names, "class"], rows)


def sensors(folder: Path, random: np.random.Generator) -> None:
    load = random.normal(size=(400, 1))
    readings = 0.6 * load + 0.8 * random.normal(size=(400, 3))
    faulty = random.choice(len(readings), 20, replace=False)
    readings[faulty] = random.normal([7, -6, 8], 0.1, (len(faulty), 3))
    readings = readings * [2.0, 0.15, 0.3] + [65.0, 4.2, 2.5]
    write_table(folder / "sensors.csv", ["temperature", "pressure", "vibration"], readings.round(3))
    report("sensors, far cluster", faulty)


def line(folder: Path, random: np.random.Generator) -> None:
    x = random.uniform(0, 10, 200)
    y = 2 * x + 1 + random.normal(0, 0.5, len(x))
    leverage, wild = np.split(random.choice(len(x), 9, replace=False), [5])
    x[leverage] = random.uniform(150, 200, len(leverage))
    y[leverage] = -2 * x[leverage]
    y[wild] *= 100
    write_table(folder / "line.csv", ["x", "y"], np.column_stack([x, y]).round(3))
    report("line, leverage", leverage)
    report("line, wild y", wild)


def sparse(folder: Path, random: np.random.Generator) -> None:
    """Word counts of short documents on two topics, each with its own 30 favourite words out of 200."""
    signs = random.choice([-1, 1], 300)
    flipped = random.choice(len(signs), 12, replace=False)
    with (folder / "sparse.libsvm").open("w", newline="") as file:
        for row, sign in enumerate(signs):
            rates = np.full(200, 0.03)
            rates[(sign > 0) * 30 :][:30] = 0.2
            counts = random.poisson(rates)
            pairs = " ".join(f"{index + 1}:{counts[index]}" for index in np.flatnonzero(counts))
            file.write(f"{-sign if row in flipped else sign:+d} {pairs}\n")
    report("sparse, flipped", flipped)


if __name__ == "__main__":
    destination = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    for make in (breast_cancer, moons, wine, sensors, line, sparse):
        make(destination, np.random.default_rng(SEED))
