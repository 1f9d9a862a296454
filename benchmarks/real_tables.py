"""The default fit beside a carefully run CatBoost and other peers, on tables that it was not tuned on.

Cases: clean, flipped, rare, regression, one-class, large, and odds, whose sets it was tuned on. Peers get the
columns that our fit keeps.
"""

import time
import warnings
from pathlib import Path

import joblib
import new_tables
import numpy as np
import peers
import tables
from datasets import flip_labels
from reporting import arguments, chosen, header, row
from sklearn.metrics import average_precision_score, log_loss, r2_score, roc_auc_score

from robust_svm_cli import RobustOneClassSVM, RobustSVC, RobustSVR

cached = joblib.Memory(Path(__file__).parents[1] / ".benchmarks", verbose=0).cache


def fitted(train, test, targets, n_jobs=1):
    """Our default model, and both tables without the columns that it left out."""
    model = (RobustSVR if targets.dtype.kind == "f" else RobustSVC)(n_jobs=n_jobs).fit(train, targets)
    kept = model.model_.schema.column_names
    return model, train[kept], test[kept]


def clean(train, test, labels, truth):
    model, *kept = fitted(train, test, labels)
    both = model.predict_proba(test), cached(peers.careful_catboost)(kept[0], labels, kept[1], True)
    return {
        "accuracy": [100 * np.mean(each.argmax(axis=1) == truth) for each in both],
        "100 log loss": [100 * log_loss(truth, each, labels=model.classes_) for each in both],
    }


def flipped(train, test, labels, truth):
    return clean(train, test, flip_labels(labels, 0.2, np.random.default_rng(0))[0], truth)


def rare(train, test, labels, truth):
    model, *kept = fitted(train, test, labels)
    ours, *theirs = (
        100 * roc_auc_score(truth, each[:, 1])
        for each in [model.predict_proba(test)]
        + [cached(peer)(kept[0], labels, kept[1], True) for peer in (peers.careful_catboost, peers.linear)]
    )
    return {
        "AUC, CatBoost": [ours, theirs[0]],
        "logistic": [ours, theirs[1]],
        "the better": [ours, max(theirs)],
    }


def regression(train, test, targets, truth):
    model, *kept = fitted(train, test, targets)
    wild = np.where(np.random.default_rng(0).random(len(targets)) < 0.05, 100.0, 1.0) * targets
    theirs = cached(peers.careful_catboost)(kept[0], targets, kept[1], False)
    ours, spoiled, theirs = (
        100 * max(0, r2_score(truth, each))
        for each in (model.predict(test), fitted(train, test, wild)[0].predict(test), theirs)
    )
    return {"100 R²": [ours, theirs], "ours with 5% of the targets times 100": [spoiled, theirs]}


def one_class(train, test, _, truth):
    scores = [-RobustOneClassSVM(n_jobs=1).fit(train).decision_function(test)]
    scores += [cached(peer)(train, test) for peer in (peers.isolation_forest, peers.nearest_neighbours)]
    found = {}
    for title, measure in (("AUC", roc_auc_score), ("AP", average_precision_score)):
        ours, forest, neighbours = (100 * measure(truth, each) for each in scores)
        found |= {f"{title}, IsolationForest": [ours, forest], f"{title}, neighbours": [ours, neighbours]}
    return found


def large(train, test, targets, truth):
    """Against one default CatBoost fit. Both have every core, so nothing is cached or run beside them."""
    classify, start = targets.dtype.kind != "f", time.perf_counter()
    model, *kept = fitted(train, test, targets, None)
    seconds = time.perf_counter() - start
    theirs, their_seconds = peers.timed_catboost(kept[0], targets, kept[1], classify)
    if not classify:
        scores = [100 * r2_score(truth, each) for each in (model.predict(test), theirs)]
        return {"accuracy or 100 R²": scores, "AUC": [np.nan] * 2, "seconds": [seconds, their_seconds]}
    both = model.predict_proba(test), theirs
    return {
        "accuracy or 100 R²": [100 * np.mean(each.argmax(axis=1) == truth) for each in both],
        "AUC": [100 * roc_auc_score(truth == 1, each[:, 1]) for each in both],
        "seconds": [seconds, their_seconds],
    }


def drawn(kind):
    return lambda _: cached(new_tables.draw)(kind)


def with_anomalies(_):
    jobs = {**drawn("classes")(None), **drawn("rare")(None)}
    return {name: own for name, job in jobs.items() if (own := new_tables.with_anomalies(*job))}


def odds(folder):
    return {
        name: tables.split(*tables.load_anomalies(folder, name), 0, new_tables.ROWS)
        for name in tables.ANOMALIES
    }


CASES = {
    "clean": (clean, drawn("classes")),
    "flipped": (flipped, drawn("classes")),
    "rare": (rare, drawn("rare")),
    "regression": (regression, drawn("values")),
    "one-class": (one_class, with_anomalies),
    "odds": (one_class, odds),
    "large": (large, drawn("large")),
}


def attempt(measure, job):
    warnings.simplefilter("ignore")
    try:
        return measure(*job)
    except ValueError as refusal:
        return str(refusal).partition("\n")[0]


if __name__ == "__main__":
    given = arguments(__doc__)
    fitted(*next(iter(drawn("values")(None).values()))[:3])  # loads the compiled code
    for case in chosen(CASES, given.only):
        measure, jobs = CASES[case][0], CASES[case][1](given.folder)
        runs = joblib.Parallel(1 if case == "large" else -1, return_as="generator")
        results = []
        for (name, job), result in zip(
            jobs.items(), runs(joblib.delayed(attempt)(measure, job) for job in jobs.values()), strict=True
        ):
            if isinstance(result, str):
                row(name, "refused", result)
                continue
            if not results:
                header(f"{case}: ours / the peer", "rows", *result)
            results.append([*result.values()])
            row(name, len(job[0]), *("{:.1f} / {:.1f}".format(*pair) for pair in result.values()))
        row("mean", len(results), *("{:.2f} / {:.2f}".format(*pair) for pair in np.nanmean(results, axis=0)))
        medians = np.nanmedian(np.subtract(*np.moveaxis(results, 2, 0)), axis=0)
        row("median difference", "", *(f"{each:+.2f}" for each in medians))
