"""Each task's default fit with 5% gross outliers, beside its scikit-learn counterpart.

Beside an RBF counterpart our kernel is auto. Loss is measured from the counterpart's fit on the clean rows.
Classifiers are scored by accuracy, regression by R^2, and one-class by the share of held-out rows and fresh
outliers that it tells apart.
"""

import warnings

import numpy as np
from datasets import flip_labels, load, load_binary
from reporting import arguments, header, row
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, NuSVR, OneClassSVM

from robust_svm_cli import RampSVC, RobustOneClassSVM, RobustSVC, RobustSVR

CASES = [
    *(("multiclass", name, kernel) for name in ("satellite", "vehicle") for kernel in ("rbf", "linear")),
    *(("ramp", name, kernel) for name, kernel in (("satellite", "rbf"), ("breast-cancer", "linear"))),
    *(("regression", "ozone", kernel) for kernel in ("rbf", "linear")),
    *(("one-class", name, "rbf") for name in ("satellite", "vehicle")),
]
OURS = {"multiclass": RobustSVC, "ramp": RampSVC, "regression": RobustSVR, "one-class": RobustOneClassSVM}
SHARE, SIZE = 0.05, 30  # of the rows, and in standard deviations


def counterpart(task, kernel, width):
    if task == "one-class":
        return make_pipeline(StandardScaler(), OneClassSVM(nu=0.07))
    grid = {"C": [0.01, 0.1, 1, 10]}
    if kernel == "rbf":
        grid = {"C": [1, 10, 100], "gamma": np.array([0.1, 0.3, 1, 3]) / width}
    model = (NuSVR if task == "regression" else SVC)(kernel=kernel, max_iter=100_000)
    return make_pipeline(StandardScaler(), GridSearchCV(model, grid, cv=3, n_jobs=2))


def far_cluster(count, width, rng):
    return SIZE / 10 + 0.1 * rng.normal(size=(count, width))


def spoil(task, features, labels, rng):
    features, labels = features.copy(), labels.copy()
    if task in ("multiclass", "ramp"):
        labels, rows = flip_labels(labels, SHARE, rng)
    else:
        rows = rng.choice(len(labels), int(SHARE * len(labels)), replace=False)
    if task == "one-class":
        features[rows] = far_cluster(len(rows), features.shape[1], rng)
    elif task == "regression":  # half leverage rows, half wild targets
        features[rows[::2]] *= SIZE
        labels[rows] = labels.mean() - SIZE * (labels[rows] - labels.mean())
    else:
        features[rows] *= SIZE
    return features, labels


def scores(folder, task, name, kernel, seed):
    rng = np.random.default_rng(seed)
    features, labels = (load_binary if task == "ramp" else load)(folder, name)
    features = StandardScaler().fit_transform(features)
    size = min(1500, int(0.7 * len(labels)))
    train, test, given, truth = train_test_split(features, labels, train_size=size, random_state=seed)
    spoiled, peer = spoil(task, train, given, rng), counterpart(task, kernel, train.shape[1])

    def score(model):
        if task != "one-class":
            return 100 * model.score(test, truth)
        rows = np.vstack([test, far_cluster(100, test.shape[1], rng)])
        return 100 * balanced_accuracy_score(np.repeat([1, -1], [len(test), 100]), model.predict(rows))

    return (
        score(OURS[task](kernel="auto" if kernel == "rbf" else kernel).fit(*spoiled)),
        score(peer.fit(*spoiled)),
        score(peer.fit(train, given)),
    )


if __name__ == "__main__":
    given = arguments(__doc__, seeds=3)
    warnings.simplefilter("ignore")
    header("task", "data", "kernel", "robust-svm", "counterpart", "counterpart, clean", "share of its loss")
    for case in CASES:
        if not given.only or case[0] in given.only:
            ours, theirs, clean = np.mean(
                [scores(given.folder, *case, seed) for seed in range(given.seeds)], axis=0
            )
            row(
                *case,
                f"{ours:.1f}",
                f"{theirs:.1f}",
                f"{clean:.1f}",
                f"{(clean - ours) / (clean - theirs):.0%}",
            )
