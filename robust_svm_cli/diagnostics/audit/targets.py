"""Wrong regression targets. A right one is the held-out prediction plus noise, whose level varies by row.

The noise has Johnson's S_U distribution, which runs from Gaussian to log-normal, so skewed targets are not
doubted for their tail. An error is another row's target, or a wild value of one of several sizes.
"""

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.diagnostics.audit.judges import Panel
from robust_svm_cli.diagnostics.audit.posterior import Density, Gradient, NoiseModel, posterior
from robust_svm_cli.diagnostics.audit.trimmed_line import trimmed_line
from robust_svm_cli.diagnostics.audit.verdict import Verdict
from robust_svm_cli.training.prepare import scaled_targets

# Held-out fits are loose, so residuals below this share of the target's spread are their own error.
_RESOLUTION = 0.02
# In fewer rows a few bad ones would pass for a noisy region, so one noise level and one blend serve all.
_FEW_ROWS = 100
# An opinion counts in inverse proportion to this power of its typical error.
_SHARPNESS = 6.0
# The priors, as mean and deviation: the log weight of the tails, the skew, and each noise level's log share.
_TAILS, _SKEW, _LEVEL = (-1.2, 0.4), (0.0, 1.0), (-1.0, 2.0)
# The chance that a right target is like a mate's, and not like the row's own prediction.
_STRAY = 0.02
# Real noise fits no formula, and a flat prior would put the misfit down to errors.
_USUAL_RATE = 0.05
# Wild targets, as the mean and deviation of asinh(distance from the median, in spreads).
_WILD = np.array([[2.3, 0.7], [4.0, 1.2], [8.0, 4.0]])
_PREDICTED = 3.0  # standard errors of a rank correlation


def judge_targets(panel: Panel) -> Verdict:
    center, spread = panel.sample.target_center, panel.sample.target_spread
    given = np.asarray(panel.data.targets)
    targets, ranks = scaled_targets(given, center, spread).clip(-1e9, 1e9), _ranks(given)
    # Ranks ignore wild targets, while sizes show where a rare group with large ones begins.
    mates = np.ascontiguousarray(panel.mates([ranks, np.arcsinh(targets)]))
    svms = ((panel.opinions[:, :, 0] - center) / spread).clip(-1e9, 1e9)
    opinions, few = [*svms, _among(mates, targets, 0.35, 0.65)], len(panel.order) < _FEW_ROWS
    line = None
    if panel.model.settings.kernel == "linear":
        line = trimmed_line(panel.near.dense, targets, panel.order, _RESOLUTION)
        opinions += [line.predicted] if line else []
    predicted = _blend(np.array(opinions), targets, None if few else mates)
    residuals = targets - predicted
    nearby: Floats = np.zeros(len(targets))
    levels = np.full((1, len(targets)), np.median(np.abs(residuals)))
    if not few:
        levels = np.vstack([levels, _among(mates, np.abs(residuals), 0.6, 0.85)])
        nearby = _density_among(mates, predicted, levels.sum(axis=0) + _RESOLUTION, targets)
        # Where the data thins out, the opinions part, and all of them guess.
        sparseness = (panel.near.distances / (np.median(panel.near.distances) or np.inf)).clip(max=10) ** 2
        levels = np.vstack([levels, np.std(opinions, axis=0), levels[0] * sparseness / 4])

    errors = np.copysign(np.hypot(residuals, _RESOLUTION), residuals)
    model = _noise_model(errors, levels, nearby, _kinds_of_error(targets))
    wrong, interval, parameters = posterior(model, panel.weights, panel.order, panel.independence)
    deviation = _RESOLUTION + np.exp(parameters[2:]) @ levels
    if line and few:
        wrong = np.maximum(wrong, line.doubt)
    return Verdict(
        wrong,
        interval if _are_predicted(ranks, opinions) else None,
        residuals * spread,
        np.abs(residuals) / deviation,
        predicted * spread + center,
        lambda rows, others: abs(targets[others] - targets[rows, None]) < abs(residuals[rows, None]) / 2,
        deviation * spread,
    )


def _are_predicted(ranks: Floats, opinions: list[Floats]) -> bool:
    covariance = max((_ranks(each) - 0.5) @ (ranks - 0.5) for each in opinions) / len(ranks)
    return bool(covariance * 12**0.5 > ranks.std() * min(_PREDICTED / len(ranks) ** 0.5, 0.5))


def _ranks(values: Floats) -> Floats:
    """From 0 to 1, and equal for equal values."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / (2 * len(values))


def _among(mates: Indices, values: Floats, low: float, high: float) -> Floats:
    """For each row, the mean of its mates' values between two quantiles."""
    ordered = np.sort(values.astype(np.float32)[mates], axis=1)
    return ordered[:, int(low * mates.shape[1]) : int(high * mates.shape[1])].mean(axis=1, dtype=float)


def _blend(opinions: Floats, targets: Floats, mates: Indices | None) -> Floats:
    """Each row follows the opinions that serve its mates best: an SVR may have dropped a whole rare group."""
    errors = np.log(_RESOLUTION + np.abs(targets - opinions))  # which wild targets hardly move
    if mates is None:
        return opinions[errors.sum(axis=1).argmin()]
    typical = np.array([each.astype(np.float32)[mates].mean(axis=1) for each in errors])
    says = np.exp(-_SHARPNESS * (typical - typical.min(axis=0)))
    return (says * opinions).sum(axis=0) / says.sum(axis=0)


def _density_among(mates: Indices, predicted: Floats, deviations: Floats, targets: Floats) -> Floats:
    """Of each row's target, if drawn as one of its mates' was. At a step, both sides are plausible."""
    density = np.zeros(len(targets))
    for mate in mates.T:
        density += _normal((targets - predicted[mate]) / deviations[mate]) / deviations[mate]
    return density / mates.shape[1]


def _kinds_of_error(targets: Floats) -> Floats:
    """The ordinary targets get a smooth density, or their shape alone would make them look like errors."""
    sizes, (mean, deviation) = np.arcsinh(targets), _WILD.T[:, :, None]
    wild = _normal((np.abs(sizes) - mean) / deviation) / (2 * deviation)
    return np.vstack([_normal(sizes), wild]) / np.hypot(1, targets)


def _normal(values: Floats) -> Floats:
    return np.exp(-(values**2) / 2) / np.sqrt(2 * np.pi)


def _noise_model(errors: Floats, levels: Floats, nearby: Floats, kinds: Floats) -> NoiseModel:
    """(asinh(tails * error / deviation * hypot(1, skew) + skew) - asinh(skew)) / tails is standard normal."""

    def density_of(rows: Indices) -> Density:
        error, level, stray = errors[rows], levels[:, rows], _STRAY * nearby[rows]

        def density(parameters: Floats) -> tuple[Floats, Gradient]:
            tails, skew, shares = np.exp(parameters[0]), parameters[1], np.exp(parameters[2:])
            deviation, stretch = _RESOLUTION + shares @ level, np.hypot(1, skew)
            scaled = tails * stretch * error / deviation
            length = np.hypot(1, scaled + skew)
            normal = (np.arcsinh(scaled + skew) - np.arcsinh(skew)) / tails

            own = (1 - _STRAY) * _normal(normal) * stretch / (length * deviation)

            def gradient(counts: Floats) -> Floats:
                counts = counts * own / (own + stray + 1e-300)
                slope, lean = -(normal / tails + (scaled + skew) / length) / length, skew / stretch**2
                by_tails = slope * scaled + normal**2
                by_skew = slope * (1 + scaled * lean) + normal / (tails * stretch) + lean
                by_shares = shares * (level @ (counts * -(slope * scaled + 1) / deviation))
                return np.array([counts @ by_tails, counts @ by_skew, *by_shares])

            return own + stray, gradient

        return density

    usual, spread = np.array([_TAILS, _SKEW, *[_LEVEL] * len(levels)]).T
    return NoiseModel(density_of, usual, spread, usual - 5 * spread, kinds, _USUAL_RATE)
