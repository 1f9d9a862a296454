"""The default fit on contaminated training rows, beside a tuned SVC and the same SVC without the bad rows."""

import warnings
from itertools import product

import joblib
import numpy as np
from datasets import CONTAMINATIONS, contaminate, load_binary
from reporting import arguments, header, row
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from robust_svm_cli import RobustSVC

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
KERNELS = ["linear", "rbf"]  # of the SVC; beside its RBF, ours is the default
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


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


def tuned_svc(features, labels, kernel):
    grid = {"C": [0.01, 0.1, 1, 10]}
    if kernel == "rbf":
        grid = {"C": [0.1, 1, 10, 100], "gamma": np.array([0.03, 0.1, 0.3, 1, 3]) / features.shape[1]}
    # Without a limit, LIBSVM runs for minutes on rows of 999.
    search = GridSearchCV(SVC(kernel=kernel, max_iter=100_000), grid, cv=FOLDS)
    return make_pipeline(StandardScaler(), search).fit(features, labels)


def peers(training, test, kernel):
    """The accuracy of the tuned SVC, and of the oracle."""
    features, labels, bad = training
    plain, good = tuned_svc(features, labels, kernel).score(*test), np.delete(np.arange(len(labels)), bad)
    return plain, tuned_svc(features[good], labels[good], kernel).score(*test) if len(bad) else plain


def measure(folder, name, kernel, kind, seed, cache):
    warnings.simplefilter("ignore")
    training, test = spoiled_split(folder, name, kind, seed)
    ours = RobustSVC(kernel="auto" if kernel == "rbf" else kernel, n_jobs=1).fit(*training[:2]).score(*test)
    return 100 * np.array(
        [ours, *joblib.Memory(cache or None, verbose=0).cache(peers)(training, test, kernel)]
    )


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
    header("kernel", "contamination", "robust-svm", "tuned SVC", "oracle")
    for (k, kernel), (c, kind) in product(enumerate(KERNELS), enumerate(CONTAMINATIONS)):
        row(kernel, kind, *(f"{value:.1f}" for value in means[k, c]))
    ours, plain, oracle = means[:, 1:].mean(axis=(0, 1))
    share, lead = (oracle - ours) / (oracle - plain), by_set[..., 0] - by_set[..., 1]
    print(f"\nLoss against the oracle: {oracle - ours:.2f} points, {share:.0%} of the tuned SVC's.")
    print(f"Of {lead.size} single-set cells, {(lead > 0.5).sum()} are over 0.5 points ahead of it. Behind:")
    for n, k, c in np.argwhere(lead < -0.5):
        print(f"  {names[n]}, {KERNELS[k]}, {CONTAMINATIONS[c]}: {lead[n, k, c]:.1f}")


if __name__ == "__main__":
    main()
