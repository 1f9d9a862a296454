"""Whole processes. Cases: svm-train, search, start-up, small, tenfold, classes, wide.

Needs `svm-train` and GNU time (Debian's libsvm-tools and time).
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from datasets import flip_labels, for_timing, generated
from reporting import COMMAND, arguments, chosen, fastest, header, row, run_process
from sklearn.datasets import dump_svmlight_file

GRID_SEARCH = """
import sys, pandas
from sklearn import model_selection, pipeline, preprocessing, svm
table = pandas.read_csv(sys.argv[1])
grid = {"svc__C": [0.1, 1, 10, 100], "svc__gamma": [0.0005, 0.002, 0.005, 0.02, 0.05]}
model = pipeline.make_pipeline(preprocessing.StandardScaler(), svm.SVC())
model_selection.GridSearchCV(model, grid, cv=5, n_jobs=2).fit(table.iloc[:, :-1], table.iloc[:, -1])
"""
ONE_SVC = """
import sys, pandas
from sklearn.svm import SVC
table = pandas.read_csv(sys.argv[1])
SVC().fit(table.iloc[:, :-1], table.iloc[:, -1])
"""
USUAL_ROWS = 3000
MOONS = Path(__file__).parent.parent / "sample_data" / "moons.csv"


def write(path, features, labels):
    pd.DataFrame(features).add_prefix("x").assign(label=labels).to_csv(path, index=False)


def beside_svm_train(folder, scratch):
    header("fit command", "seconds", "x svm-train", "agreement", "peak MB")
    data, kept_data, model, peer = (scratch / name for name in ("all.csv", "kept", "model.joblib", "peer"))
    for name, nu in (("letter", 0.3), ("cod-rna", 0.15)):
        features, labels, gamma = for_timing(folder, name)
        write(data, features, labels)
        fit = (COMMAND, "fit", data, "-o", model, "--nu", nu, "--mu", 0.05, "--gamma", gamma, "--no-scale")
        dropped = json.loads(subprocess.check_output([*map(str, fit), "--json"]))["dropped"]
        kept = np.delete(np.arange(len(labels)), np.array(dropped) - 1)
        dump_svmlight_file(features[kept], labels[kept], str(kept_data), zero_based=False)
        ours, memory = fastest(run_process, *fit)
        options = ("-s", 1, "-n", nu * len(labels) / len(kept), "-g", gamma, "-m", 2000)
        theirs = fastest(run_process, "svm-train", *options, kept_data, peer)[0]
        run_process("svm-predict", kept_data, peer, scratch / "theirs")
        run_process(COMMAND, "predict", model, data, "-o", scratch / "ours.csv")
        same = pd.read_csv(scratch / "ours.csv")["prediction"].to_numpy()[kept] == np.loadtxt(
            scratch / "theirs"
        )
        row(name, ours, theirs / ours, f"{same.mean():.2%}", round(memory))


def beside_grid_search(folder, scratch):
    header("default fit", "seconds", "x GridSearchCV script", "breakdown, seconds", "outliers, seconds")
    spam, data = pd.read_csv(folder / "spam.csv").sample(frac=1, random_state=0), scratch / "spam.csv"
    for rows in (600, len(spam)):
        spam[:rows].to_csv(data, index=False)
        ours = fastest(run_process, COMMAND, "fit", data, "-o", scratch / "model.joblib", patience=6)[0]
        theirs = fastest(run_process, sys.executable, "-c", GRID_SEARCH, data, patience=6)[0]
        others = (
            fastest(run_process, COMMAND, command, data, most=1)[0] for command in ("breakdown", "outliers")
        )
        row(f"spam, {rows:,} rows", ours, theirs / ours, *others)


def start_up(_folder, scratch):
    header("start-up", "seconds", "compared with", "its seconds")
    data, model = MOONS, scratch / "moons.joblib"
    fit = ("fit", data, "-o", model, "--nu", 0.3, "--mu", 0.05, "--gamma", 1)
    for name, words, imports in (
        ("--help", ["--help"], "numpy, typer, rich.table"),
        ("grid --ratio", ["grid", "--ratio", 0.4], "numpy, typer, rich.table"),
        ("fit, 300 rows, parameters given", fit, "sklearn.svm"),
        ("predict, 300 rows", ["predict", model, data], "sklearn.svm"),
    ):
        theirs = fastest(run_process, sys.executable, "-c", f"import {imports}")[0]
        row(f"`{name}`", fastest(run_process, COMMAND, *words)[0], f"`import {imports}`", theirs)


def small(_folder, scratch):
    header("`fit`, 300 rows", "seconds", "x a script with pandas and one SVC")
    theirs = fastest(run_process, sys.executable, "-c", ONE_SVC, MOONS, patience=6)[0]
    default = (COMMAND, "fit", MOONS, "-o", scratch / "moons.joblib")
    for name, fit in (
        ("default", default),
        ("parameters given", (*default, "--nu", 0.3, "--mu", 0.05, "--gamma", 1)),
    ):
        ours = fastest(run_process, *fit, patience=6)[0]
        row(name, ours, theirs / ours)
    ours = fastest(run_process, "env", f"NUMBA_CACHE_DIR={scratch / 'empty'}", *default, most=1)[0]
    row("default, with nothing compiled", ours, theirs / ours)


def tenfold(_folder, scratch, wide=False):
    """Each command with its defaults, on a usual table and on ten times its rows."""
    header("command, 30 columns", "3,000 rows: seconds", "peak MB", "30,000 rows: seconds", "peak MB")
    data, model, review, out = (
        scratch / name for name in ("rows.csv", "rows.joblib", "review.csv", "out.csv")
    )
    commands = {
        "fit": (data, "-o", model),
        "predict": (model, data, "-o", out),
        "inspect": (model,),
        "explain": (model, data),
        "export": (model, "-o", scratch / "rows.onnx"),
        "outliers": (data, "-o", review),
        "correct": (data, review, "-o", scratch / "corrected.csv"),
        "breakdown": (data,),
        "grid": (data,),
    }
    if wide:  # these take minutes
        commands = {"sweep": (data,), "tune": (data, "-o", model)}
    results, rng = {name: [] for name in commands}, np.random.default_rng(0)
    for rows in (USUAL_ROWS, 10 * USUAL_ROWS):
        features, labels = generated(rows, 30, rng)
        write(data, features.round(4), flip_labels(labels, 0.05, rng)[0])
        for name, words in commands.items():
            if name == "correct":
                pd.read_csv(review).assign(corrected="drop").to_csv(review, index=False)
            seconds, memory = fastest(run_process, COMMAND, name, *words, most=1)
            results[name] += [seconds, round(memory)]
        for written in scratch.glob("*.csv"):
            written.unlink()
    for name, figures in results.items():
        row(f"`{name}`", *figures)


def classes(folder, scratch):
    header("100 classes of 50 rows", "seconds", "times `fit`", "peak MB")
    features, labels, _ = for_timing(folder, "100 classes", 5000, binary=False)
    write(data := scratch / "classes.csv", features, [f"c{label}" for label in labels])
    fit, memory = fastest(run_process, COMMAND, "fit", data, "-o", scratch / "classes.joblib", most=2)
    row("`fit`", fit, "", round(memory))
    for name in ("outliers", "breakdown"):
        seconds, memory = fastest(run_process, COMMAND, name, data, most=1)
        row(f"`{name}`", seconds, seconds / fit, round(memory))


if __name__ == "__main__":
    given = arguments(__doc__)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    cases = {"svm-train": beside_svm_train, "search": beside_grid_search, "start-up": start_up}
    cases |= {case.__name__: case for case in (small, tenfold, classes)}
    cases["wide"] = partial(tenfold, wide=True)
    with tempfile.TemporaryDirectory() as scratch:
        for case in chosen(cases, given.only):
            cases[case](given.folder, Path(scratch))
