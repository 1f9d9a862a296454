"""Unknown numbers: missing cells, sentinels, and at prediction codes far from the training values.

This works on the feature matrix, so tables, arrays and sparse data share it. An unknown number becomes the
training median, and where training had enough of them, one more feature says that it was unknown. Where it
was unknown in several ways, further ones say by which sentinel.
"""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cache, cached_property
from itertools import chain

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask, Matrix, is_sparse, to_dense
from robust_svm_cli.columns.encoders.findings import CODE, FAR, Findings
from robust_svm_cli.columns.encoders.sentinels import are_codes, find_sentinels
from robust_svm_cli.errors import InputError

# With fewer missing cells than this, nothing can be learnt about being missing.
MIN_GAPS = 5
# This many training ranges outside the training range, a code is unknown and any other number is clipped.
ABSURD_RANGES = 100
# A column without gaps needs its median only for later files, so a sample will do.
_SAMPLE_VALUES, _MIN_SAMPLE_ROWS = 2**14, 256
# NumPy reduces over rows quickly only if they are long, so short ones are laid end to end.
_LONG_ROW = 1_024


@dataclass(frozen=True, eq=False)
class Gaps:
    features: Indices  # those that are measured one by one, in rising order
    # One entry for each of them, and a last one for all the others.
    fill: Floats
    low: Floats
    high: Floats
    sentinels: tuple[tuple[int, float], ...] = ()  # a feature and a value
    # Each indicator's feature. A feature's first is for any unknown number, and the others for its sentinels.
    flagged: tuple[int, ...] = ()
    clips: bool = False  # if not, every number beyond `low` or `high` is unknown

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Gaps) and all(
            map(np.array_equal, astuple(self), astuple(other), strict=True)
        )

    @classmethod
    def of_fills(cls, features: Sequence[int], fills: Sequence[float]) -> Gaps:
        """Missing cells are filled, and nothing else is unknown."""
        endless = np.full(len(fills) + 1, np.inf)
        return cls(np.array(features, np.int64), np.array([*fills, 0.0]), -endless, endless)

    @classmethod
    def fit(
        cls,
        raw: Matrix,
        features: Indices,
        sources: Indices,
        has_labels: bool,
        doubted: Mask | bool,
    ) -> tuple[Gaps, dict[tuple[int, float], int], bool]:
        """Also gives the count of each sentinel, and whether `raw` is free of unknown numbers.

        Features of one source share an indicator. Sentinels are looked for in the `doubted` features.
        If that is False, only NaN is ever unknown.
        """
        least, most = _extremes(raw)
        _refuse_infinity(raw, least, most)
        low = np.append(least[features], np.fmin.reduce(least))
        high = np.append(most[features], np.fmax.reduce(most))
        sample = raw[:: -(-raw.shape[0] // max(_SAMPLE_VALUES // (len(features) + 1), _MIN_SAMPLE_ROWS))]
        sample = np.array(to_dense(sample[:, features]).T, order="C")
        sample.sort()
        low[-1], high[-1] = np.fmin(low[-1], 0), np.fmax(high[-1], 0)
        fill = np.append(_middle(sample), 0.0)
        column, found = _column_reader(raw), {}
        if doubted is not False:
            # One wild value beyond a sentinel hides it from the extremes, but not from these quantiles.
            near_ends = sample[:, (np.array([0.005, 0.03, 0.97, 0.995]) * sample.shape[1]).astype(int)]
            is_suspect = are_codes(np.column_stack([low[:-1], high[:-1], near_ends])).any(axis=1)
            found = find_sentinels(column, features[doubted & (is_suspect | np.isnan(low[:-1]))], has_labels)
        gaps, flagged = cls(features, fill, low, high, tuple(found), clips=True), dict[int, list[int]]()
        for slot in np.flatnonzero(np.isnan(low[:-1]) | gaps._has_sentinels[:-1]):
            values = column(feature := int(features[slot]))
            known = np.sort(values[~np.isnan(values) & ~gaps._are_sentinels(values, slot)])
            fill[slot], low[slot], high[slot] = (
                (_middle(known), known[0], known[-1]) if len(known) else (0, 0, 0)
            )
            if len(known) and len(values) - len(known) >= MIN_GAPS:
                kinds = sum(at == feature for at, _ in found) + np.isnan(values).any()
                flagged.setdefault(sources[slot], [feature] * kinds)
        with np.errstate(over="ignore"):
            # A constant column has no range to judge by.
            reach = np.where((doubted is not False) & (high > low), ABSURD_RANGES * (high - low), np.inf)
            low, high = low - reach, high + reach
        unchanged = not found and not np.isnan(least).any()
        return replace(gaps, low=low, high=high, flagged=tuple(chain(*flagged.values()))), found, unchanged

    def apply(self, raw: Matrix, findings: Findings, name_of: Callable[[int], str]) -> Matrix:
        """Finite features, with the indicators last. `raw` is not changed."""
        slots = self.slots(raw.shape[1])
        if is_sparse(raw):
            slots = slots[raw.indices]
            (entries,) = self._are_unknown(raw.data, slots).nonzero()
            rows, features = raw.indptr.searchsorted(entries, "right") - 1, raw.indices[entries]
            values, slots = raw.data[entries], slots[entries]
        else:
            least, most = _extremes(raw)
            is_clean = (least >= self.low[slots]) & (most <= self.high[slots]) & ~self._has_sentinels[slots]
            _refuse_infinity(raw, least, most)
            if is_clean.all() and not self.flagged:
                return raw
            (doubted,) = (~is_clean).nonzero()
            rows, places = self._are_unknown(raw[:, doubted], slots[doubted]).nonzero()
            features = doubted[places]
            slots = slots[features]
            values = raw[rows, features]
        if not len(rows) and not self.flagged:
            return raw
        is_clipped = self.clips & ~np.isnan(values) & ~are_codes(values, or_round=False)
        is_clipped &= ~self._are_sentinels(values, slots)
        stand_ins = np.where(is_clipped, values.clip(self.low[slots], self.high[slots]), self.fill[slots])
        self._tell(findings, name_of, rows, features, values, slots, is_clipped)
        indicators = np.zeros((raw.shape[0], len(self.flagged)), bool)
        is_flagged = np.isin(features, self.flagged) & ~is_clipped
        indicators[rows[is_flagged], np.searchsorted(self.flagged, features[is_flagged])] = True
        for at, code in self.codes_of_indicators.items():
            is_code = (features == self.flagged[at]) & (
                values.clip(-1e38, 1e38).astype(np.float32) == np.float32(code)
            )
            indicators[rows[is_code], at] = True
        if not is_sparse(raw):
            filled = np.hstack([raw, indicators])
            filled[rows, features] = stand_ins
            return filled
        from scipy import sparse

        filled = raw.copy()
        filled.data[entries] = stand_ins
        filled.eliminate_zeros()
        return sparse.hstack([filled, sparse.csr_array(indicators)], "csr") if self.flagged else filled

    @cached_property
    def codes_of_indicators(self) -> dict[int, float]:
        """Of those that stand for one sentinel."""
        found: dict[int, float] = {}
        for feature in set(self.flagged):
            first = self.flagged.index(feature)
            codes = [code for at, code in self.sentinels if at == feature]
            found.update(zip(range(first + 1, first + self.flagged.count(feature)), codes, strict=False))
        return found

    @property
    def bounded(self) -> bool:
        return bool(np.isfinite(self.high).any())

    def fits(self, width: int) -> bool:
        """Whether these can be the gaps of `width` features."""
        features = self.features
        return (
            features.ndim == 1
            and features.dtype.kind == "i"
            and bool((np.diff(features, prepend=-1, append=width) > 0).all())
            and all(array.shape == (len(features) + 1,) for array in (self.fill, self.low, self.high))
            and bool((np.isfinite(self.fill) & (self.low <= self.high)).all())
            and list(self.flagged) == sorted(self.flagged)
            and len(self.codes_of_indicators) == len(self.flagged) - len(set(self.flagged))
            and set(features.tolist()) >= {*self.flagged, *(feature for feature, _ in self.sentinels)}
        )

    def _tell(
        self,
        findings: Findings,
        name_of: Callable[[int], str],
        rows: Indices,
        features: Indices,
        values: Floats,
        slots: Indices,
        is_clipped: Mask,
    ) -> None:
        findings.unknown = rows, features, values
        is_absurd = ~np.isnan(values) & ~self._are_sentinels(values, slots)
        order = np.argsort(features, kind="stable")
        distinct, starts = np.unique(features[order], return_index=True)
        by_name: dict[str, list[Indices]] = {}
        for feature, entries in zip(distinct.tolist(), np.split(order, starts[1:]), strict=False):
            by_name.setdefault(name_of(feature), []).append(entries)
        for name, parts in by_name.items():
            entries = np.concatenate(parts)
            findings.filled[name] += len(np.unique(rows[entries[~is_absurd[entries]]]))
            for fault, kind in ((FAR, is_clipped), (CODE, is_absurd & ~is_clipped)):
                if len(odd := entries[kind[entries]]):
                    findings.add(name, fault, np.unique(rows[odd]), f"{values[odd[0]]:.10g}")

    def _are_unknown(self, values: Floats, slots: Indices) -> Mask:
        is_within = (values >= self.low[slots]) & (values <= self.high[slots])
        return ~is_within | self._are_sentinels(values, slots)

    def _are_sentinels(self, values: Floats, slots: Indices | np.integer) -> Mask:
        found = np.zeros(values.shape, bool)
        for code, has_it in self._codes.items():
            with np.errstate(over="ignore"):
                found |= has_it[slots] & (values.astype(np.float32) == np.float32(code))
        return found

    @cached_property
    def _codes(self) -> dict[float, Mask]:
        """For each sentinel value, the slots that have it."""
        codes: dict[float, Mask] = {}
        for feature, code in self.sentinels:
            codes.setdefault(code, np.zeros(len(self.fill), bool))[self.features.searchsorted(feature)] = True
        return codes

    @cached_property
    def _has_sentinels(self) -> Mask:
        return np.any([np.zeros(len(self.fill), bool), *self._codes.values()], axis=0)

    def slots(self, width: int) -> Indices:
        """Each feature's place in `fill`, `low` and `high`."""
        slots = np.full(width, len(self.features), np.int32)
        slots[self.features] = np.arange(len(self.features))
        return slots


def _extremes(raw: Matrix) -> tuple[Floats, Floats]:
    """Each column's least and greatest value; NaN if it has one."""
    size, width = raw.shape
    if is_sparse(raw):
        has_zero = np.bincount(raw.indices, minlength=width) < size
        least, most = np.where(has_zero, 0, np.inf), np.where(has_zero, 0, -np.inf)
        with np.errstate(invalid="ignore"):
            np.minimum.at(least, raw.indices, raw.data)
            np.maximum.at(most, raw.indices, raw.data)
        return least, most
    fold = _LONG_ROW // width
    if 1 < fold < size // 8:
        long, rest = raw[: size - size % fold].reshape(-1, fold * width), raw[size - size % fold :]
        raw = np.vstack([long.min(axis=0).reshape(fold, -1), long.max(axis=0).reshape(fold, -1), rest])
    return raw.min(axis=0), raw.max(axis=0)


def _refuse_infinity(raw: Matrix, least: Floats, most: Floats) -> None:
    """The extremes are at hand, so an array needs no pass of its own for this."""
    is_finite = np.isfinite(least).all() and np.isfinite(most).all()
    if not is_finite and np.isinf(raw.data if is_sparse(raw) else raw).any():
        raise InputError("Input X contains infinity. Correct such cells, or make them NaN.")


def _column_reader(raw: Matrix) -> Callable[[int], Floats]:
    if not is_sparse(raw):
        return lambda feature: raw[:, feature].copy()
    by_columns = cache(raw.tocsc)
    return lambda feature: by_columns()[:, [feature]].toarray()[:, 0]


def _middle(ordered: Floats) -> Floats:
    """The median along the last axis. Halved first, since the sum of two huge values overflows."""
    size = ordered.shape[-1]
    return ordered[..., (size - 1) // 2] / 2 + ordered[..., size // 2] / 2
