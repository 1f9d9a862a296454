"""How well `outliers` finds planted errors, on the corpus's tables. Work on `--half work`; report `finish`.

Parts: labels, beside cleanlab over a random forest; cells, beside three detectors; targets; speed.
"""

import warnings
from pathlib import Path

import corpus_jobs
import joblib
import numpy as np
import pandas as pd
import tables
from cleanlab.filter import find_label_issues
from datasets import flip_labels, load
from reporting import arguments, fastest, header, row
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import LocalOutlierFactor

from robust_svm_cli import RobustSVC, find_outliers

ROWS, FLIPPED, WRONG_CELLS, WRONG_TARGETS = 1000, 0.1, 0.03, 0.05
cached = joblib.Memory(Path(__file__).parents[1] / ".benchmarks", verbose=0).cache


def for_each(measure, half, is_wanted):
    """A frame of the records that `measure` gives for each table. A table that is refused has none."""

    def attempt(job):
        warnings.simplefilter("ignore")
        try:
            return [
                each | {"table": job.name}
                for each in measure(job.train[:ROWS].reset_index(drop=True), job.target)
            ]
        except ValueError:
            return []

    jobs = [
        job for job in cached(corpus_jobs.jobs)() if corpus_jobs.half_of(job.name) == half and is_wanted(job)
    ]
    return pd.DataFrame(
        [each for own in joblib.Parallel(-1)(map(joblib.delayed(attempt), jobs)) for each in own]
    )


def means(title, results, columns):
    header(title, "tables", *columns)
    for kind, own in results.groupby("kind", sort=False):
        row(kind, len(own), *(f"{100 * own[column].mean():.1f}" for column in columns))


def is_listed(found):
    return np.isin(np.arange(found.rows), found.indices)


def cleanlab_audit(features, labels):
    """The forest's held-out probabilities, and the rows that cleanlab lists."""
    forest, folds = RandomForestClassifier(random_state=0), StratifiedKFold(5, shuffle=True, random_state=0)
    chances = cross_val_predict(forest, features, labels, cv=folds, method="predict_proba")
    return chances, find_label_issues(labels, chances, n_jobs=1)


def spoiled_labels(labels, chances, rng):
    yield "nothing", labels
    yield "at random", flip_labels(labels, FLIPPED, rng)[0]
    second, first = np.argsort(np.bincount(labels))[-2:]
    own = np.flatnonzero(labels == first)
    chosen = rng.choice(own, min(int(FLIPPED * len(labels)), len(own) // 3), replace=False)
    yield "one way", np.where(np.isin(np.arange(len(labels)), chosen), second, labels)
    if (classes := labels.max() + 1) > 2:
        confusion = np.array([chances[labels == code].mean(axis=0) for code in range(classes)])
        alike = (confusion - np.eye(classes)).argmax(axis=1)
        yield "to a look-alike", np.where(rng.random(len(labels)) < FLIPPED, alike[labels], labels)


def label_results(table, target):
    labels = np.unique(table.pop(target).astype(str), return_inverse=True)[1]
    first = find_outliers(table, labels, n_jobs=1)
    kept = [name for name in first._data.schema.column_names if name not in first.left_out]
    (features,) = tables.as_numbers(table[kept].replace([-np.inf, np.inf], np.nan))
    for kind, given in spoiled_labels(
        labels, cached(cleanlab_audit)(features, labels)[0], np.random.default_rng(0)
    ):
        found = first if kind == "nothing" else find_outliers(table[kept], given, n_jobs=1)
        (chances, listed), bad = cached(cleanlab_audit)(features, given), given != labels
        low, high = found.wrong_labels_interval or (np.nan, np.nan)
        yield {
            "kind": kind,
            "AP": average_precision_score(bad, found.label_suspicion),
            "AP with cells": average_precision_score(bad, found.suspicion),
            "cleanlab's AP": average_precision_score(bad, -chances[np.arange(len(bad)), given]),
            "F1": f1_score(bad, is_listed(found)),
            "cleanlab's F1": f1_score(bad, listed),
            "listed": is_listed(found).mean(),
            "cleanlab lists": listed.mean(),
            "interval holds": float(low <= bad.sum() <= high) if found.judged else np.nan,
            "rows": (bad, found.suspicion, ~found.keep),
        }


def labels(given):
    results = for_each(label_results, given.half, lambda job: job.task == "classify")
    means("labels flipped", results, list(results)[1:9])
    bad, _, removed = np.hstack(results.rows[results.kind != "nothing"].tolist())
    print(f"\nOf the rows removed, {bad @ removed / removed.sum():.1%} were flipped.", end=" ")
    print(f"Of the flips, {bad @ removed / bad.sum():.1%} were removed.")
    header("suspicion", "rows", "mean", "share that was flipped")
    bad, suspicion, _ = np.hstack(results.rows.tolist())
    for low, high in zip(edges := [0, 0.1, 0.2, 0.35, 0.5, 0.75, 0.9], [*edges[1:], 1.01], strict=True):
        own = (low <= suspicion) & (suspicion < high)
        row(f"from {low}", int(own.sum()), f"{suspicion[own].mean():.2f}", f"{bad[own].mean():.2f}")


def measured_columns(table):
    return [name for name in table if table[name].dtype.kind in "iuf" and table[name].nunique() > 20]


def detectors(numbers):
    rows = (numbers - numbers.mean(axis=0)) / (numbers.std(axis=0) + 1e-12)
    return {
        "IsolationForest": -IsolationForest(random_state=0).fit(rows).score_samples(rows),
        "LOF": -LocalOutlierFactor().fit(rows).negative_outlier_factor_,
        "Mahalanobis": np.vecdot(rows @ np.linalg.pinv(np.cov(rows.T)), rows),
    }


WHOLE = "every number, ten times as far out"
ERRORS = {
    "times 10": lambda values, rng: 10 * values,
    "zero": lambda values, rng: 0 * values,
    "another row's": lambda values, rng: rng.permutation(values),
}


def cell_results(table, _):
    names = measured_columns(table)
    true = table[names].to_numpy(float)
    for kind, spoil in (
        ERRORS | {WHOLE: lambda values, _: 10 * values - 9 * np.nanmean(values, axis=0)}
    ).items():
        rng = np.random.default_rng(0)
        at, values = rng.integers(len(names), size=len(true)), spoil(true, rng)
        places = (at[:, None] == np.arange(len(names))) | (kind == WHOLE)
        changed = (rng.random((len(true), 1)) < WRONG_CELLS) & places
        changed &= np.isfinite(true + values) & (values != true)
        if not (bad := changed.any(axis=1)).any():
            continue
        spoiled = table.assign(**dict(zip(names, np.where(changed, values, true).T, strict=True)))
        found = find_outliers(spoiled, task="one-class", n_jobs=1)
        blamed = [
            each["column"] == names[at[each["row"] - 1]] for each in found.suspects if bad[each["row"] - 1]
        ]
        peers = cached(detectors)(
            *tables.as_numbers(spoiled.select_dtypes("number").replace([-np.inf, np.inf], np.nan))
        )
        yield {
            "kind": kind,
            "AP": average_precision_score(bad, found.cell_suspicion),
            **{name: average_precision_score(bad, scores) for name, scores in peers.items()},
            "found": len(blamed) / bad.sum(),
            "of those, the right column": np.mean(blamed) if blamed and kind != WHOLE else np.nan,
            "true rows listed": (found.cell_suspicion[~bad] >= 0.2).mean(),
        }


def cells(given):
    results = for_each(cell_results, given.half, lambda job: len(measured_columns(job.train[:ROWS])) >= 3)
    means("a wrong cell", results, list(results)[1:-1])


def target_results(table, target):
    true = table.pop(target).to_numpy(float)
    shifted = {
        "3 deviations off": lambda values, rng: values + rng.choice([-3, 3], len(values)) * values.std()
    }
    for kind, spoil in ({"nothing": lambda values, _: values} | ERRORS | shifted).items():
        rng = np.random.default_rng(0)
        given = np.where(rng.random(len(true)) < WRONG_TARGETS, spoil(true, rng), true)
        bad, found = given != true, find_outliers(table, given, task="regress", n_jobs=1)
        low, high = found.wrong_labels_interval or (np.nan, np.nan)
        yield {
            "kind": kind,
            "AP": average_precision_score(bad, found.label_suspicion),
            "F1": f1_score(bad, is_listed(found)),
            "wrong ones removed": (~found.keep[bad]).mean() if bad.any() else np.nan,
            "true ones removed": (~found.keep[~bad]).mean(),
            "true ones listed": is_listed(found)[~bad].mean(),
            "interval holds": float(low <= bad.sum() <= high) if found.judged else np.nan,
        }


def targets(given):
    results = for_each(
        target_results, given.half, lambda job: job.task == "regress" and corpus_jobs.draw(job.name) % 2
    )
    means("wrong targets", results, list(results)[1:-1])


def timed_tables(folder):
    rng = np.random.default_rng(0)
    for entry, rows in (
        ("spam.csv type", 1000),
        ("tables/wa_churn.csv.gz churn", 7000),
        ("LetterRecognition.csv lettr", 20_000),
    ):
        table, labels = tables.load_table(folder, entry)
        some = rng.permutation(len(table))[:rows]
        yield tables.name_of(entry), table.iloc[some], labels[some]
    features = rng.normal(size=(100_000, 20))
    yield (
        "generated",
        features,
        features[:, 0] * features[:, 1] + features[:, 2] + rng.normal(size=100_000) > 0,
    )
    classes = np.arange(5000) % 100
    yield "100 classes", features[:5000] + rng.normal(size=(100, 20))[classes], classes
    codes = rng.integers(3000, size=10_000)
    shops = pd.DataFrame(features[:10_000, :8]).assign(shop=[f"shop {code}" for code in codes])
    yield "3,000 categories", shops, features[:10_000, 0] + rng.normal(size=3000)[codes] > 0
    yield "Fashion-MNIST", *(part[:4000] for part in load(folder, "fashion"))


def speed(given):
    header("table", "rows", "columns", "outliers, s", "fit, s", "ratio")
    for name, table, true in timed_tables(given.folder):
        noisy = flip_labels(np.unique(true, return_inverse=True)[1], FLIPPED, np.random.default_rng(0))[0]
        ours, fit = (fastest(job, table, noisy, most=2)[0] for job in (find_outliers, RobustSVC().fit))
        row(name, *table.shape, ours, fit, ours / fit)


if __name__ == "__main__":
    options = arguments(__doc__, half="finish")
    warnings.simplefilter("ignore")
    for part in (labels, cells, targets, speed):
        if not options.only or part.__name__ in options.only:
            part(options)
