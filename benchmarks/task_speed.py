"""The other models beside their scikit-learn counterparts, with parameters given. Cases: tasks, linear."""

import tracemalloc

import numpy as np
from datasets import flip_labels, for_timing
from reporting import arguments, chosen, fastest, header, row
from scipy import sparse
from sklearn.svm import SVC, LinearSVC, NuSVC, NuSVR, OneClassSVM

from robust_svm_cli import RampSVC, RobustOneClassSVM, RobustSVC, RobustSVR

CASES = [
    ("multiclass", "vehicle", None),
    ("multiclass", "satellite", None),
    ("multiclass", "letter", None),
    ("multiclass", "60 classes", 6000),
    ("one-class", "satellite", 500),
    ("one-class", "satellite", 5000),
    ("one-class", "letter", None),
    ("regression", "satellite", 500),
    ("regression", "satellite", 5000),
    ("regression", "letter", 12_000),
    ("ramp", "spam", 500),
    ("ramp", "satellite", 5000),
    ("ramp", "letter", None),
]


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
        features, labels, gamma = for_timing(given.folder, name, rows, binary=task != "multiclass")
        if task == "regression":  # the first column from the others
            features, labels = np.ascontiguousarray(features[:, 1:]), features[:, 0]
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


if __name__ == "__main__":
    given, cases = arguments(__doc__, sets=""), {"tasks": tasks, "linear": linear}
    for case in chosen(cases, given.only):
        cases[case](given)
