"""The default fit on contaminated training rows, beside tuned SVCs, cleanlab and an oracle."""

import warnings
from itertools import product

import joblib
import numpy as np
from cleanlab.filter import find_label_issues
from datasets import CONTAMINATIONS, contaminate, load_binary
from reporting import arguments, header, row
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler, StandardScaler
from sklearn.svm import SVC

from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.diagnostics.audit.ranking import rank_suspects
from robust_svm_cli.progress import SILENT
from robust_svm_cli.search.train import train
from robust_svm_cli.settings import Settings

SETS = [
    "spam",
    "pima",
    "breast-cancer",
    "votes",
    "heart",
    "splice",
    "svmguide1",
    "a1a",
    "satellite",
    "cod-rna",
    "sonar",
    "vehicle",
    "letter",
]
KERNELS = ["linear", "rbf"]
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
PEERS = ["tuned SVC", "with RobustScaler", "with cleanlab", "oracle"]


def spoiled_split(folder, name, kind, seed):
    """At most 700 standardised and contaminated training rows, and untouched test rows."""
    features, labels = load_binary(folder, name)
    size = min(700, int(0.7 * len(labels)))
    split = train_test_split(
        features,
        labels,
        train_size=size,
        test_size=min(3000, len(labels) - size),
        stratify=labels,
        random_state=seed,
    )
    scaler = StandardScaler().fit(split[0])
    training = contaminate(scaler.transform(split[0]), split[2], kind, np.random.default_rng(seed))
    return training, (scaler.transform(split[1]), split[3])


def tuned_svc(features, labels, kernel, scaler):
    grid = {"C": [0.01, 0.1, 1, 10]}
    if kernel == "rbf":
        grid = {"C": [0.1, 1, 10, 100], "gamma": np.array([0.03, 0.1, 0.3, 1, 3]) / features.shape[1]}
    # Without a limit, LIBSVM runs for minutes on rows of 999.
    search = GridSearchCV(SVC(kernel=kernel, max_iter=100_000), grid, cv=FOLDS)
    return make_pipeline(scaler, search).fit(features, labels)


def peers(training, test, kernel):
    """The accuracy of each of PEERS, and the tuned SVC's out-of-fold margins."""
    warnings.simplefilter("ignore")
    features, labels, bad = training
    plain = tuned_svc(features, labels, kernel, StandardScaler())
    winner = make_pipeline(StandardScaler(), plain[-1].best_estimator_)
    scores = cross_val_predict(winner, features, labels, cv=FOLDS, method="decision_function")[:, None]
    trusted = ~find_label_issues(
        labels, LogisticRegression().fit(scores, labels).predict_proba(scores), n_jobs=1
    )
    good = np.delete(np.arange(len(labels)), bad)
    accuracies = [
        plain.score(*test),
        tuned_svc(features, labels, kernel, RobustScaler()).score(*test),
        winner.fit(features[trusted], labels[trusted]).score(*test),
    ]
    oracle = (
        tuned_svc(features[good], labels[good], kernel, StandardScaler()).score(*test)
        if len(bad)
        else accuracies[0]
    )
    return [*accuracies, oracle], np.where(labels, scores[:, 0], -scores[:, 0])


def measure(folder, name, kernel, kind, seed, cache):
    """Our accuracy, the peers', and both average precisions at finding the bad rows."""
    training, test = spoiled_split(folder, name, kind, seed)
    features, labels, bad = training
    accuracies, margins = joblib.Memory(cache or None, verbose=0).cache(peers)(training, test, kernel)
    data = Dataset(
        np.ascontiguousarray(features),
        labels,
        np.arange(len(labels)) + 1,
        Schema.for_array(features.shape[1]),
        ["0", "1"],
    )
    settings = Settings(kernel=kernel, jobs=1)
    trained = train(data, settings)
    ours = (trained.model.read(trained.model.predictions, test[0], 1) == test[1]).mean()
    precisions = [np.nan, np.nan]
    if kind in ("flip", "far"):
        suspicion = rank_suspects(data, trained, settings, SILENT).suspicion
        precisions = [
            average_precision_score(np.isin(np.arange(len(labels)), bad), each)
            for each in (suspicion, -margins)
        ]
    return 100 * np.array([ours, *accuracies, *precisions])


def main():
    given = arguments(__doc__, seeds=3, jobs=2, cache="")
    names = given.only or SETS
    cells = list(product(names, KERNELS, CONTAMINATIONS, range(given.seeds)))
    results = joblib.Parallel(given.jobs)(
        joblib.delayed(measure)(given.folder, *cell, given.cache) for cell in cells
    )
    by_set = np.reshape(results, (len(names), len(KERNELS), len(CONTAMINATIONS), given.seeds, -1)).mean(
        axis=3
    )
    means = by_set.mean(axis=0)
    header("kernel", "contamination", "robust-svm", *PEERS, "suspects: ours", "suspects: SVC margins")
    for (k, kernel), (c, kind) in product(enumerate(KERNELS), enumerate(CONTAMINATIONS)):
        row(kernel, kind, *(f"{value:.1f}".replace("nan", "") for value in means[k, c]))
    ours, plain, _, _, oracle = means[:, 1:, :5].mean(axis=(0, 1))
    share, lead = (oracle - ours) / (oracle - plain), by_set[..., 0] - by_set[..., 1]
    print(f"\nLoss against the oracle: {oracle - ours:.2f} points, {share:.0%} of the tuned SVC's.")
    print(f"Of {lead.size} single-set cells, {(lead > 0.5).sum()} are over 0.5 points ahead of it. Behind:")
    for n, k, c in np.argwhere(lead < -0.5):
        print(f"  {names[n]}, {KERNELS[k]}, {CONTAMINATIONS[c]}: {lead[n, k, c]:.1f}")


if __name__ == "__main__":
    main()
