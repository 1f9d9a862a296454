"""The other models beside their counterparts. Cases: tasks, linear, thousand, text, default."""

import tracemalloc

import numpy as np
from datasets import flip_labels, for_timing, sparse_text
from reporting import arguments, chosen, fastest, header, row
from scipy import sparse
from scipy.stats import gmean
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, LinearSVC, NuSVC, NuSVR, OneClassSVM

from robust_svm_cli import RampSVC, RobustOneClassSVM, RobustSVC, RobustSVR

CASES = [
    ("multiclass", "vehicle", None),
    ("multiclass", "satellite", None),
    ("multiclass", "letter", None),
    ("multiclass", "11 classes", 990),
    ("multiclass", "60 classes", 6000),
    ("one-class", "satellite", 800),
    ("one-class", "satellite", 5000),
    ("one-class", "letter", None),
    ("regression", "satellite", 800),
    ("regression", "satellite", 5000),
    ("regression", "letter", 12_000),
    ("ramp", "spam", 500),
    ("ramp", "satellite", 5000),
    ("ramp", "letter", None),
]
DEFAULT_CASES = [
    ("two classes", "spam", 1000),
    ("two classes", "splice", 2000),
    ("two classes", "cod-rna", 3000),
    ("multiclass", "satellite", 2000),
    ("regression", "satellite", 1000),
    ("regression", "letter", 3000),
]


def for_task(folder, task, name, rows):
    """A regression predicts the first column from the others."""
    features, labels, gamma = for_timing(folder, name, rows, binary=task != "multiclass")
    if task == "regression":
        return np.ascontiguousarray(features[:, 1:]), features[:, 0], gamma
    return features, labels, gamma


def pair_for(task, rows, gamma, mu):
    """Our estimator and its counterpart; with mu = 0 they solve the same problem."""
    ours, theirs = {"gamma": gamma, "scale": False}, {"gamma": gamma, "cache_size": 2000}
    if task == "multiclass":
        return RobustSVC(nu=0.2, mu=mu, **ours), NuSVC(nu=0.2, break_ties=True, **theirs)
    if task == "one-class":
        return RobustOneClassSVM(nu=0.1, mu=mu, **ours), OneClassSVM(nu=0.1, **theirs)
    if task == "regression":
        return RobustSVR(nu=0.5, mu=mu, C=rows, **ours), NuSVR(nu=0.5, C=1, **theirs)
    return RampSVC(C=1, loss="ramp" if mu else "hinge", **ours), SVC(C=1, **theirs)


def tasks(given):
    header("task", "data", "rows", "seconds", "x scikit-learn", "agreement without trimming")
    for task, name, rows in CASES:
        features, labels, gamma = for_task(given.folder, task, name, rows)
        robust, peer = pair_for(task, len(labels), gamma, 0.05)
        ours, theirs = fastest(robust.fit, features, labels)[0], fastest(peer.fit, features, labels)[0]
        plain, some = pair_for(task, len(labels), gamma, 0)[0].fit(features, labels), features[:3000]
        agreement = np.mean(np.abs(plain.predict(some) - peer.predict(some)) < 0.01)
        row(task, name, f"{len(labels):,}", ours, theirs / ours, f"{agreement:.2%}")


def linear_problem(kind, rng, held_out=20_000):
    """A noisy linear rule with 5% of the training labels flipped; sparse columns are as uneven as words."""
    if kind == "dense":
        features = rng.normal(size=(1_000_000 + held_out, 50))
    else:
        rows, frequency = 200_000 + held_out, 1 / (np.arange(50_000) + 10.0)
        columns = rng.choice(50_000, 50 * rows, p=frequency / frequency.sum()).astype(np.int32)
        starts = np.arange(rows + 1, dtype=np.int32) * 50
        features = sparse.csr_array((rng.uniform(0.05, 0.25, len(columns)), columns, starts), (rows, 50_000))
        features.sum_duplicates()
    signal = features @ rng.normal(size=features.shape[1])
    labels = (signal + 0.2 * signal.std() * rng.normal(size=len(signal)) > np.median(signal)).astype(int)
    return (features[held_out:], flip_labels(labels[held_out:], 0.05, rng)[0]), (
        features[:held_out],
        labels[:held_out],
    )


def linear(given):
    header("linear", "nu, mu", "seconds", "x LinearSVC", "accuracy", "LinearSVC's", "peak memory / data")
    for kind in chosen(["dense", "sparse"], given.sets.split()):
        training, test = linear_problem(kind, np.random.default_rng(0))
        nu, mu = (0.3, 0.05) if kind == "dense" else (0.45, 0.02)
        model = RobustSVC(kernel="linear", nu=nu, mu=mu)
        ours, (theirs, peer) = (
            fastest(model.fit, *training)[0],
            fastest(LinearSVC(loss="hinge").fit, *training),
        )
        tracemalloc.start()
        model.fit(*training)
        size = training[0].nbytes if kind == "dense" else 12 * training[0].nnz
        memory = 1 + tracemalloc.get_traced_memory()[1] / size
        tracemalloc.stop()
        row(
            kind,
            f"{nu}, {mu}",
            ours,
            theirs / ours,
            f"{model.score(*test):.2%}",
            f"{peer.score(*test):.2%}",
            memory,
        )


def thousand(given):
    header("1,000 classes of 10 rows", "seconds", "x NuSVC", "predicting 200 rows, seconds")
    features, labels, gamma = for_timing(given.folder, "1000 classes", 10_000, binary=False)
    robust, peer = pair_for("multiclass", len(labels), gamma, 0.05)
    ours, theirs = (fastest(model.fit, features, labels, most=1)[0] for model in (robust, peer))
    row("parameters given", ours, theirs / ours, fastest(robust.predict, features[:200], most=1)[0])


def text(_given):
    header("77 classes of sparse text", "seconds", "x logistic regression", "accuracy", "its accuracy")
    features, labels = sparse_text(77, 170, np.random.default_rng(0))
    training, test = (features[:10_010], labels[:10_010]), (features[10_010:], labels[10_010:])
    ours, model = fastest(RobustSVC().fit, *training)
    theirs, peer = fastest(LogisticRegression(max_iter=1000).fit, *training)
    row("10,010 x 3,000", ours, theirs / ours, f"{model.score(*test):.2%}", f"{peer.score(*test):.2%}")


def default(given):
    from catboost import CatBoostClassifier, CatBoostRegressor

    header("default fit, search included", "rows", "seconds", "x CatBoost")
    quiet, ratios = {"verbose": False, "allow_writing_files": False}, []
    for task, name, rows in DEFAULT_CASES:
        features, labels = for_task(given.folder, task, name, rows)[:2]
        pair = (RobustSVR, CatBoostRegressor) if task == "regression" else (RobustSVC, CatBoostClassifier)
        ours, theirs = (
            fastest(each.fit, features, labels, most=2)[0] for each in (pair[0](), pair[1](**quiet))
        )
        ratios.append(theirs / ours)
        row(f"{task}, {name}", f"{rows:,}", ours, ratios[-1])
    row("geometric mean", "", "", gmean(ratios))


if __name__ == "__main__":
    given = arguments(__doc__, sets="")
    cases = {case.__name__: case for case in (tasks, linear, thousand, text, default)}
    RobustSVC().fit(*for_timing(given.folder, "spam", 1500)[:2])  # load the compiled code
    for case in chosen(cases, given.only):
        cases[case](given)
