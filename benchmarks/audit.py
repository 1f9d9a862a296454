"""How well `outliers` finds wrong labels and far rows, beside cleanlab over a random forest."""

import warnings

import numpy as np
import tables
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from joblib import Memory
from reporting import arguments, fastest, header, row
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from robust_svm_cli import RobustSVC, find_outliers

SHARE = 0.1
TIMED = [("spam.csv type", 1000), ("tables/wa_churn.csv.gz churn", 1000), ("Satellite.csv classes", 6435)]
TIMED += [
    ("LetterRecognition.csv lettr", 20_000),
    ("Shuttle.csv Class", 50_000),
    ("DAAG/nassCDS dead caseid", 25_000),
]


def untouched(table, labels, rng):
    return table, labels, np.zeros(len(labels), bool)


def flipped(table, labels, rng):
    bad, classes = rng.permutation(len(labels)) < SHARE * len(labels), labels.max() + 1
    return table, (labels + bad * rng.integers(1, classes, len(labels))) % classes, bad


def one_way(table, labels, rng):
    """Rows of the largest class get the label of the next largest."""
    second, first = np.argsort(np.bincount(labels))[-2:]
    chosen = rng.choice(np.flatnonzero(labels == first), int(SHARE * len(labels)), replace=False)
    bad = np.isin(np.arange(len(labels)), chosen)
    return table, np.where(bad, second, labels), bad


def far(table, labels, rng):
    """As `one_way`, and the rows' numbers lie ten times as far from the columns' means."""
    _, labels, bad = one_way(table, labels, rng)
    numbers = table.select_dtypes("number").astype(float)
    moved = numbers + 9 * bad[:, None] * (numbers - numbers.mean())
    return table.assign(**moved), labels, bad


def sampled(folder, entry, rows, seed):
    table, targets = tables.load_table(folder, entry)
    # Not the errors' random numbers, or the same permutation would put them in the file's first rows.
    some = np.random.default_rng([seed, 1]).permutation(len(table))[:rows]
    return table.iloc[some].reset_index(drop=True), targets[some]


def cleanlab_audit(features, labels, jobs=1):
    """Each row's suspicion, and whether it is listed."""
    forest = RandomForestClassifier(random_state=0, n_jobs=jobs)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    chances = cross_val_predict(forest, features, labels, cv=folds, method="predict_proba")
    return 1 - get_label_quality_scores(labels, chances), find_label_issues(labels, chances, n_jobs=1)


def label_quality(folder, entries, rows, seeds, peer):
    measures = [
        "AP flipped",
        "AP one way",
        "F1 flipped",
        "F1 one way",
        "rarest listed",
        "rarest removed",
        "AP far",
    ]
    header("table", *(f"{measure}: ours / cleanlab" for measure in measures))
    results = []
    for entry in entries:
        runs = [measured(*sampled(folder, entry, rows, seed), seed, peer) for seed in range(seeds)]
        results.append(np.mean(runs, axis=0))
        row(tables.name_of(entry), *in_pairs(results[-1]))
    row("mean", *in_pairs(np.nanmean(results, axis=0)))


def in_pairs(results):
    return [f"{100 * ours:.1f} / {100 * theirs:.1f}" for ours, theirs in results]


def measured(table, targets, seed, peer):
    """Measures by tools. Cleanlab removes what it lists."""
    labels = np.unique(targets, return_inverse=True)[1]

    def audits(spoil):
        features, given, bad = spoil(table, labels, np.random.default_rng(seed))
        ours, (suspicion, listed) = find_outliers(features, given), peer(*tables.as_numbers(features), given)
        doubted = np.isin(np.arange(len(bad)), ours.indices)
        return [(bad, ours.suspicion, doubted, ~ours.keep), (bad, suspicion, listed, listed)]

    def precision(results):
        return [average_precision_score(bad, suspicion) for bad, suspicion, *_ in results]

    noisy, clean, rarest = (
        [audits(flipped), audits(one_way)],
        audits(untouched),
        labels == np.bincount(labels).argmin(),
    )
    # Without a few measured columns no row can be far.
    movable = (table.select_dtypes("number").nunique() > 2).sum() >= 3
    return [
        *map(precision, noisy),
        *([f1_score(bad, listed) for bad, _, listed, _ in results] for results in noisy),
        [listed[rarest].mean() for *_, listed, _ in clean],
        [removed[rarest].mean() for *_, removed in clean],
        precision(audits(far)) if movable else [np.nan] * 2,
    ]


def target_quality(folder, entries, rows):
    errors = {
        "times 10": lambda targets, rng: 10 * targets,
        "shifted by 3 deviations": lambda targets, rng: (
            targets + rng.choice([-3, 3], len(targets)) * targets.std()
        ),
        "another row's": lambda targets, rng: rng.permutation(targets),
    }
    header("table", *(f"5% {name}: AP / F1" for name in errors), "no errors: listed / removed")
    results = []
    for entry in entries:
        table, targets = sampled(folder, entry, rows, 0)
        results.append([])
        for spoil in errors.values():
            rng = np.random.default_rng(0)
            given = np.where(rng.random(len(targets)) < 0.05, spoil(targets, rng), targets)
            bad, found = given != targets, find_outliers(table, given, task="regress")
            listed = np.isin(np.arange(len(bad)), found.indices)
            results[-1].append([average_precision_score(bad, found.suspicion), f1_score(bad, listed)])
        found = find_outliers(table, targets, task="regress")
        results[-1].append([found.doubted / found.rows, found.removed / found.rows])
        row(tables.name_of(entry), *in_pairs(results[-1]))
    row("mean", *in_pairs(np.mean(results, axis=0)))


def speed(folder, only):
    """Both tools use every core."""
    header("table", "rows", "outliers, s", "cleanlab, s", "ratio")
    for entry, rows in TIMED:
        if only and tables.name_of(entry) not in only:
            continue
        table, targets = sampled(folder, entry, rows, 0)
        _, labels, _ = flipped(table, np.unique(targets, return_inverse=True)[1], np.random.default_rng(0))
        (features,) = tables.as_numbers(table)
        find_outliers(features[:300], labels[:300] % 2)  # loads the compiled code
        ours = fastest(find_outliers, features, labels, patience=1)[0]
        # On a small table the forest is faster without threads.
        theirs = min(
            fastest(cleanlab_audit, features, labels, jobs, most=1)[0]
            for jobs in (-1, 1)[: 1 + (rows < 2000)]
        )
        row(tables.name_of(entry), rows, ours, theirs, ours / theirs)


def many_classes():
    rng, labels = np.random.default_rng(0), np.arange(3000) % 100
    features = rng.normal(size=(3000, 20)) + rng.normal(size=(100, 20))[labels]
    RobustSVC().fit(features[labels < 3], labels[labels < 3])  # loads the compiled code
    ours, fit = (fastest(job, features, labels)[0] for job in (find_outliers, RobustSVC().fit))
    header("classes", "rows", "outliers, s", "fit, s", "ratio")
    row(100, 3000, ours, fit, ours / fit)


if __name__ == "__main__":
    given = arguments(__doc__, part="labels", half="unseen", rows=1000, seeds=2, cache="")
    warnings.simplefilter("ignore")
    cached = Memory(given.cache or None, verbose=0).cache(cleanlab_audit)

    def entries(kind):
        return [entry for entry in kind[given.half] if not given.only or tables.name_of(entry) in given.only]

    {
        "labels": lambda: label_quality(
            given.folder, entries(tables.CLASSIFICATION), given.rows, given.seeds, cached
        ),
        "rare": lambda: label_quality(given.folder, entries(tables.RARE), given.rows, given.seeds, cached),
        "targets": lambda: target_quality(given.folder, entries(tables.REGRESSION), given.rows),
        "speed": lambda: speed(given.folder, given.only),
        "classes": many_classes,
    }[given.part]()
