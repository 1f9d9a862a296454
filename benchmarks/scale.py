"""Time and memory on many rows. Cases: exact, landmarks, default, catboost, approximation."""

import tracemalloc

import numpy as np
from catboost import CatBoostClassifier
from datasets import flip_labels, generated, load
from reporting import arguments, chosen, fastest, header, row
from sklearn.model_selection import train_test_split

from robust_svm_cli import RobustSVC

GIVEN = {"nu": 0.3, "mu": 0.05, "gamma": 0.02}
CASES = {
    "exact": (250_000, GIVEN),
    "landmarks": (1_000_000, GIVEN | {"landmarks": 500}),
    "default": (1_000_000, {}),
    "catboost": (1_000_000, {"verbose": False, "allow_writing_files": False}),
}


def many_rows(name):
    rows, options = CASES[name]
    rng = np.random.default_rng(0)
    features, labels = generated(rows + 20_000, 30, rng)
    tracemalloc.start()
    model = CatBoostClassifier(**options) if name == "catboost" else RobustSVC(**options)
    seconds, model = fastest(model.fit, features[:rows], flip_labels(labels[:rows], 0.05, rng)[0], most=1)
    megabytes = round(tracemalloc.get_traced_memory()[1] / 1e6)
    tracemalloc.stop()
    row(
        name,
        f"{rows:,} x 30",
        seconds,
        f"{megabytes:,}",
        f"{model.score(features[rows:], labels[rows:]):.2%}",
    )


def approximation(folder):
    train, test, labels, truth = train_test_split(*load(folder, "cod-rna"), test_size=0.2, random_state=0)
    labels = flip_labels(labels, 0.05, np.random.default_rng(0))[0]
    for landmarks in (None, 500):
        seconds, model = fastest(
            RobustSVC(nu=0.15, mu=0.05, gamma=0.08, landmarks=landmarks).fit, train, labels
        )
        name = f"cod-rna, {landmarks} landmarks" if landmarks else "cod-rna, exact"
        row(name, f"{len(train):,} x 8", seconds, "", f"{model.score(test, truth):.2%}")


if __name__ == "__main__":
    given = arguments(__doc__)
    for landmarks in (None, 500):  # load the compiled code
        RobustSVC(landmarks=landmarks, **GIVEN).fit(*generated(3000, 30, np.random.default_rng(1)))
    header("fit", "rows x columns", "seconds", "peak MB beyond the data", "test accuracy")
    for case in chosen([*CASES, "approximation"], given.only):
        many_rows(case) if case in CASES else approximation(given.folder)
