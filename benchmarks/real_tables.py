"""The default fit on public tables, beside CatBoost and the other peers.

Cases: clean, flipped, rare, regression, one-class. `--cache FOLDER` keeps the peers' predictions.
"""

import time
import warnings

import joblib
import numpy as np
import peers
import tables
from datasets import flip_labels
from reporting import arguments, chosen, header, row
from sklearn.metrics import average_precision_score, log_loss, r2_score, roc_auc_score

from robust_svm_cli import RobustOneClassSVM, RobustSVC, RobustSVR

ROWS, ROWS_WITH_A_RARE_CLASS = 2000, 3000


def labelled_split(folder, entry, seed, most):
    table, labels = tables.load_table(folder, entry)
    return tables.split(table, np.unique(labels, return_inverse=True)[1], seed, most)


def accuracy(folder, entry, seed, cached, flipped=0.0):
    train, test, labels, truth = labelled_split(folder, entry, seed, ROWS)
    labels = flip_labels(labels, flipped, np.random.default_rng(seed))[0]
    theirs = cached(peers.catboost)(train, labels, test, True).argmax(axis=1)
    ours = RobustSVC(n_jobs=1).fit(train, labels).predict(test)
    return {"robust-svm": 100 * np.mean(ours == truth), "CatBoost": 100 * np.mean(theirs == truth)}


def flipped_accuracy(*given):
    return accuracy(*given, flipped=0.2)


def rare(folder, entry, seed, cached):
    train, test, labels, truth = labelled_split(folder, entry, seed, ROWS_WITH_A_RARE_CLASS)
    chances = {
        "CatBoost": cached(peers.catboost)(train, labels, test, True),
        "logistic": cached(peers.logistic)(train, labels, test),
        "robust-svm": RobustSVC(probability=True, n_jobs=1).fit(train, labels).predict_proba(test),
    }
    aucs = {f"AUC, {name}": 100 * roc_auc_score(truth, each[:, 1]) for name, each in chances.items()}
    *theirs, ours = (log_loss(truth, each) for each in chances.values())
    best = max(aucs["AUC, CatBoost"], aucs["AUC, logistic"])
    return aucs | {"the better peer": best, "log loss, % above it": 100 * (ours / min(theirs) - 1)}


def regression(folder, entry, seed, cached):
    train, test, targets, truth = tables.split(*tables.load_table(folder, entry), seed, ROWS, stratify=False)
    theirs = cached(peers.catboost)(train, targets.astype(float), test, False)
    wild = np.where(np.random.default_rng(seed).random(len(targets)) < 0.05, 100.0, 1.0) * targets
    ours, spoiled = (RobustSVR(n_jobs=1).fit(train, each).predict(test) for each in (targets, wild))
    return {
        "100 R², robust-svm": 100 * r2_score(truth, ours),
        "CatBoost": 100 * r2_score(truth, theirs),
        "robust-svm, 5% of targets times 100": 100 * r2_score(truth, spoiled),
        "total, % off": 100 * abs(ours.sum() / truth.sum() - 1),
    }


def one_class(folder, name, seed, cached):
    train, test, _, truth = tables.split(*tables.load_anomalies(folder, name), seed, ROWS)
    scores = {
        "robust-svm": -RobustOneClassSVM(n_jobs=1).fit(train).decision_function(test),
        "IsolationForest": cached(peers.isolation_forest)(train, test),
        "neighbours": cached(peers.nearest_neighbours)(train, test),
    }
    return {
        f"{title}, {model}": 100 * measure(truth, each)
        for title, measure in (("AUC", roc_auc_score), ("AP", average_precision_score))
        for model, each in scores.items()
    }


CASES = {
    "clean": (accuracy, tables.CLASSIFICATION),
    "flipped": (flipped_accuracy, tables.CLASSIFICATION),
    "rare": (rare, tables.RARE),
    "regression": (regression, tables.REGRESSION),
    "one-class": (one_class, tables.ANOMALIES),
}


def measure(case, given, entry):
    warnings.simplefilter("ignore")
    cached, start = joblib.Memory(given.cache or None, verbose=0).cache, time.process_time()
    runs = [CASES[case][0](given.folder, entry, seed, cached) for seed in range(given.seeds)]
    means = {title: np.mean([run[title] for run in runs]) for title in runs[0]}
    return means | {"CPU seconds": (time.process_time() - start) / given.seeds}


if __name__ == "__main__":
    given = arguments(__doc__, halves="tuning unseen", seeds=2, jobs=2, cache="")
    for case in chosen(CASES, given.only):
        for half in given.halves.split():
            entries = CASES[case][1][half]
            results = joblib.Parallel(given.jobs)(joblib.delayed(measure)(case, given, e) for e in entries)
            header(f"{case}, {half}", *results[0])
            for entry, result in zip(entries, results, strict=True):
                row(tables.name_of(entry), *(f"{value:.1f}" for value in result.values()))
            row(
                "mean", *(f"{value:.2f}" for value in np.mean([[*each.values()] for each in results], axis=0))
            )
