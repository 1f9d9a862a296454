"""Two-class RBF work in process, beside oneDAL and LIBSVM. Cases: robust, plain, small, predict, laplace."""

import numpy as np
from datasets import for_timing
from reporting import arguments, chosen, fastest, header, row
from scipy.stats import gmean
from sklearn.svm import NuSVC
from sklearnex.svm import NuSVC as OneDalNuSVC

from robust_svm_cli import RobustSVC

# The rows used and nu. The solver's constants were tuned on the first five only.
SETS = {
    "spam": (None, 0.2),
    "letter": (None, 0.3),
    "cod-rna": (None, 0.15),
    "a1a": (None, 0.3),
    "fashion": (8000, 0.15),
    "satellite": (None, 0.15),
    "svmguide1": (None, 0.12),
    "clusters": (20_000, 0.3),
}
MU = 0.05


def agreement(model, peer, features):
    some = features[:5000]
    return f"{(model.predict(some) == peer.predict(some.astype(peer.support_vectors_.dtype))).mean():.2%}"


def fits(given, mu):
    """With mu = 0, nu rises by twice MU, since the flipped rows and as many others then carry dual mass."""
    header(f"mu {mu}", "rows x columns", "seconds", "x oneDAL", "x LIBSVM", "agreement", "times the floor")
    ratios = []
    for name in chosen(SETS, given.sets.split()):
        rows, nu = SETS[name][0], SETS[name][1] + 2 * (MU - mu)
        features, labels, gamma = for_timing(given.folder, name, rows)
        ours, model = fastest(RobustSVC(nu=nu, mu=mu, gamma=gamma, scale=False).fit, features, labels)
        kept = ~model.outlier_mask_
        options = {"nu": nu / kept.mean(), "gamma": gamma, "cache_size": 2000}
        onedal, peer = fastest(OneDalNuSVC(**options).fit, features[kept].astype(np.float32), labels[kept])
        libsvm = np.nan
        if given.libsvm:
            libsvm, peer = fastest(NuSVC(**options).fit, features[kept], labels[kept])
        floor = fastest(model.decision_function, features)[0]
        ratios.append((onedal / ours, libsvm / ours))
        row(
            name,
            "{:,} x {}".format(*features.shape),
            ours,
            *ratios[-1],
            agreement(model, peer, features),
            ours / floor,
        )
    row("geometric mean", "", "", *gmean(ratios), "", "")


def dc_over_nusvc(features, labels, nu, gamma):
    """The alternating algorithm from one start, each step a fresh NuSVC."""
    kept = np.ones(len(labels), bool)
    for _ in range(50):
        model = NuSVC(nu=nu / kept.mean(), gamma=gamma).fit(features[kept], labels[kept])
        margins = model.decision_function(features) * (2 * labels - 1)
        kept, before = margins > np.sort(margins)[int(MU * len(labels)) - 1], kept
        if (kept == before).all():
            break
    return model


def small(given):
    header(
        "small fits", "rows", "milliseconds", "x DC loop over NuSVC", "agreement on the kept rows' problem"
    )
    for name, rows in [("svmguide1", 300), ("spam", 300), ("pima", 768), ("letter", 1000), ("splice", 2000)]:
        features, labels, gamma = for_timing(given.folder, name, rows)
        nu = 0.5 if name == "pima" else 0.3
        ours, model = fastest(RobustSVC(nu=nu, mu=MU, gamma=gamma, scale=False).fit, features, labels)
        theirs, kept = fastest(dc_over_nusvc, features, labels, nu, gamma)[0], ~model.outlier_mask_
        peer = NuSVC(nu=nu / kept.mean(), gamma=gamma).fit(features[kept], labels[kept])
        row(name, rows, 1000 * ours, theirs / ours, agreement(model, peer, features))


def predict(given):
    """LIBSVM's time is that of 2,500 rows, times 20."""
    header("predicting 50,000 rows", "seconds", "x oneDAL", "x LIBSVM", "agreement")
    for name in chosen(["spam", "letter", "cod-rna", "a1a", "fashion"], given.sets.split()):
        features, labels, gamma = for_timing(given.folder, name, 4000 if name == "fashion" else 10_000)
        options, rows = (
            {"nu": SETS[name][1] + 2 * MU, "gamma": gamma},
            np.resize(features, (50_000, features.shape[1])),
        )
        model, libsvm = (
            RobustSVC(mu=0, scale=False, **options).fit(features, labels),
            NuSVC(**options).fit(features, labels),
        )
        onedal = OneDalNuSVC(**options).fit(features.astype(np.float32), labels)
        ours = fastest(model.predict, rows)[0]
        theirs = (
            fastest(onedal.predict, rows.astype(np.float32))[0],
            20 * fastest(libsvm.predict, rows[:2500], most=1)[0],
        )
        row(name, ours, theirs[0] / ours, theirs[1] / ours, agreement(model, libsvm, rows))


def laplace(given):
    """Times are divided by rows times support vectors, which differ between the kernels."""
    header("Laplace", "fit, seconds", "x our RBF fit, for each entry", "the same for prediction")
    ratios = []
    for name in chosen(SETS, given.sets.split()):
        (features, labels, gamma), times = for_timing(given.folder, name, SETS[name][0]), []
        width = np.median(np.abs(features[1:1000] - features[:999]).sum(axis=1))
        for kernel in ({"kernel": "rbf", "gamma": gamma}, {"kernel": "laplace", "gamma": 1 / width}):
            model = RobustSVC(nu=SETS[name][1], mu=MU, scale=False, **kernel)
            seconds = fastest(model.fit, features, labels)[0]
            times.append(np.array([seconds, fastest(model.predict, features)[0]]) / len(model.support_))
        ratios.append(times[0] / times[1])
        row(name, seconds, *ratios[-1])
    row("geometric mean", "", *gmean(ratios))


if __name__ == "__main__":
    given = arguments(__doc__, sets="", libsvm=1)
    cases = {
        "robust": lambda given: fits(given, MU),
        "plain": lambda given: fits(given, 0),
        "small": small,
        "predict": predict,
        "laplace": laplace,
    }
    RobustSVC(nu=0.3, mu=MU, gamma=0.1).fit(*for_timing(given.folder, "spam")[:2])  # load the compiled code
    for case in chosen(cases, given.only):
        cases[case](given)
